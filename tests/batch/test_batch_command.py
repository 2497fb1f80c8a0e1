"""`shrink batch` from outside."""

import json
import os
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from batch.batch_support import batch, command, needs_sandbox, processes_naming, report, wait_for, write

from shrink.batch.store import Store

pytestmark = needs_sandbox
TILES = "import os\nsizes = {'a': 1}\nprint(os.sep)\nprint(sizes['tile%d'])"
KEY_ERROR = "KeyError: 'tile1'"
REPORTS = {
    "first.md": report(TILES % 1, KEY_ERROR),
    "same.md": report(f"import math\nprint(math.pi)\n{TILES % 2}", "KeyError: 'tile2'"),
    "bare.py": "import os\nprint(os.sep)\nint('x')\n",
    "generated.py": "exec('buf%d' % 7)\n",
    "second-snippet.md": report(TILES % 1, KEY_ERROR).replace("tile1'])", "a'])") + report(TILES % 1),
    "fixed.md": report("import os\nprint(os.sep)", KEY_ERROR),
    "other.md": report("import os\nprint(1 / 0)", KEY_ERROR),
    "package.md": report("import tiles_of_nowhere\ntiles_of_nowhere.run()"),
    "tool.md": "```mlir\nmodule {\n}\n```\nRun `nowhere-opt --cse a.mlir`.",
    "gpu.md": report("import os\nraise RuntimeError('Found no NVIDIA driver on your system')", KEY_ERROR),
    "no-command.md": "```mlir\nmodule {\n}\n```",
    "question.md": "Is it meant to be slow?",
    "broken.zip": "PK",
    "greedy.md": report("import time\ndata = b'x' * (700 << 20)\ntime.sleep(100)", KEY_ERROR),
}
OPTIONS = ("--jobs", 2, "--budget", 60, "--memory", 0.5)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("reports"), REPORTS)
    return folder, batch(folder, "-o", folder / "out", *OPTIONS)


def test_each_item_gets_its_status_and_reason(done):
    expected = {
        "first.md": ("reduced", "tokens"),
        "same.md": ("reduced", "tokens"),
        "bare.py": ("reduced", "tokens"),
        "generated.py": ("reduced", "tokens"),
        "second-snippet.md": ("reduced", "tokens"),
        "fixed.md": ("not-reproduced", "without failing"),
        "other.md": ("different-failure", "ZeroDivisionError"),
        "package.md": ("needs-tool", "tiles_of_nowhere"),
        "tool.md": ("needs-tool", "nowhere-opt"),
        "gpu.md": ("needs-gpu", "no NVIDIA driver"),
        "no-command.md": ("no-reproducer", "no command"),
        "question.md": ("no-reproducer", "shows no"),
        "broken.zip": ("unreadable", "cannot be unpacked"),
        "greedy.md": ("error", "--memory"),
    }
    items = done[1]
    assert {name: it["status"] for name, it in items.items()} == {name: it[0] for name, it in expected.items()}
    for name, (_, reason) in expected.items():
        assert reason in items[name]["reason"]
        assert Path(items[name]["folder"], "status.md").is_file()


def test_results_are_smaller_and_fail_in_the_same_way(done):
    item = done[1]["same.md"]
    assert item["tokens_after"] < item["tokens_before"] / 2
    assert "KeyError: 'tile" in subprocess.run([sys.executable, item["output"]], capture_output=True, text=True).stderr
    assert Path(item["report"]).is_file()


def test_the_same_error_makes_a_duplicate(done):
    items = done[1]
    assert items["first.md"]["group"] == items["same.md"]["group"] != items["bare.py"]["group"]
    assert [items[it]["duplicate_of"] for it in ("first.md", "same.md", "bare.py")] == [
        None,
        items["first.md"]["source"],
        None,
    ]


def test_running_again_redoes_only_what_changed(done, tmp_path):
    folder, before = done
    assert batch(folder, "-o", folder / "out", *OPTIONS) == before
    write(folder, {"fixed.md": REPORTS["first.md"]})
    after = batch(folder, "-o", folder / "out", *OPTIONS)
    assert after["fixed.md"]["status"] == "reduced"
    assert [name for name in before if before[name] != after[name]] == ["fixed.md"]


def test_a_manifest_sets_command_signature_and_interpreter(tmp_path):
    (tmp_path / "tools/bin").mkdir(parents=True)
    tool = tmp_path / "tools/bin/tile-check"
    tool.write_text('#!/bin/sh\ngrep -q bad "$1" && echo "error: bad tile" && exit 1\nexit 0\n')
    tool.chmod(0o755)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    next(tmp_path.glob("env/lib/*/site-packages")).joinpath("only_here.py").write_text("def f():\n    return 1 / 0\n")
    entries = {
        "*.ptx": {"run": "tile-check\xa0{}", "target": None, "signature": "bad tile"},
        "b.md": {"python": "../env/bin/python", "signature": "Zero.*Error", "regex": True},
        "c.md": {"python": "../absent/python"},
    }
    files = {"a.ptx": "good\nbad\ngood\n", "b.md": report("import only_here\nonly_here.f()", KEY_ERROR)}
    folder = write(tmp_path / "in", {**files, "c.md": files["b.md"], "m.json": json.dumps({"items": entries})})
    arguments = (folder, "-o", tmp_path / "out", "--manifest", folder / "m.json")
    environment = {**os.environ, "PATH": f"{tool.parent}:{os.environ['PATH']}"}
    items = batch(*arguments, env=environment)
    assert {name: it["status"] for name, it in items.items()} == {
        "a.ptx": "needs-tool",
        "b.md": "reduced",
        "c.md": "needs-tool",
    }
    assert f"--allow-read {tmp_path / 'tools'}" in items["a.ptx"]["reason"]
    items = batch(*arguments, "--allow-read", tmp_path / "tools")
    assert Path(items["a.ptx"]["output"]).read_text().strip() == "bad"


def test_an_item_cannot_write_outside_or_replace_shrink(tmp_path):
    code = (
        f"import contextlib\nwith contextlib.suppress(OSError): open({str(tmp_path / 'marker')!r}, 'w')\nimport click"
    )
    files = {"a.md": report(code) + f"$ python a.py; touch {tmp_path}/marker\n\nclick.py:\n```python\nx = 1\n```"}
    assert batch(write(tmp_path / "in", files), "-o", tmp_path / "out")["a.md"]["status"] == "not-reproduced"
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_batch_leaves_no_process_and_goes_on(tmp_path, ending):
    name = f"r{uuid.uuid4().hex}"
    slow = "import os, time\nprint(os.sep)\ntime.sleep(0.1)\n{}['tile1']\n"
    folder = write(
        tmp_path / "in", {"big.md": report(f"# {'long ' * 99}\n{{}}['tile1']", KEY_ERROR), f"{name}.py": slow}
    )
    arguments = (folder, "-o", tmp_path / "out", "--jobs", 1)
    with subprocess.Popen(command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: list(tmp_path.glob(f"out/*/{name}.min.py")))
        process.send_signal(ending)
    assert process.returncode == (130 if ending == signal.SIGTERM else -9)
    wait_for(lambda: not processes_naming(name))
    (first,) = tmp_path.glob("out/big*/repro.min.py")
    written = first.stat().st_mtime_ns
    assert {item["status"] for item in batch(*arguments).values()} == {"reduced"}
    assert first.stat().st_mtime_ns == written


def test_a_larger_budget_goes_on_with_the_version_of_the_tool_that_failed(tmp_path):
    (tmp_path / "bin").mkdir()
    for version, body in ((2, "exit 0"), (1, 'sleep 0.1; grep -q bad "$1" && echo "error: bad tile" && exit 1')):
        (tmp_path / f"bin/tilec-{version}").write_text(f"#!/bin/sh\n{body}\nexit 0\n")
        (tmp_path / f"bin/tilec-{version}").chmod(0o755)
    folder = write(tmp_path / "in", {"a.ptx": "good\nbad\ngood\n", "a.log": "$ tilec a.ptx\nerror: bad tile\n"})
    arguments = (folder, "-o", tmp_path / "out", "--allow-read", tmp_path / "bin", "--jobs", 1)
    (tmp_path / "bin/tilec-2").rename(tmp_path / "later")
    assert batch(*arguments, "--budget", 0.1)["a.ptx"]["finished"] is False
    (tmp_path / "later").rename(tmp_path / "bin/tilec-2")
    item = batch(*arguments, "--budget", 100)["a.ptx"]
    assert (item["command"], Path(item["output"]).read_text().strip()) == ("tilec-1 {}", "bad")


def test_an_item_that_never_ends_is_an_error(tmp_path):
    folder = write(tmp_path / "in", {"a.py": "import time\ntime.sleep(1000)\n"})
    item = batch(folder, "-o", tmp_path / "out", "--timeout", 0.5, "--budget", 1)["a.py"]
    assert (item["status"], "--hang" in item["reason"]) == ("error", True)


def refusal(*arguments, **options):
    ended = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
    assert ended.returncode == 2
    assert "Traceback" not in ended.stderr
    return ended.stderr


def test_without_a_sandbox_it_refuses_unless_told(tmp_path):
    folder = write(tmp_path / "in", {"a.md": REPORTS["fixed.md"]})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sh").symlink_to(shutil.which("sh"))
    environment = {**os.environ, "PATH": str(tmp_path / "bin")}
    assert "--no-sandbox" in refusal(folder, "-o", tmp_path / "out", env=environment)
    assert batch(folder, "-o", tmp_path / "out", "--no-sandbox", env=environment)["a.md"]["status"] == "not-reproduced"


@pytest.mark.parametrize(
    ("manifest", "reason"),
    [
        ("{", "Expecting"),
        ("[]", "should look like"),
        ('{"version": 2, "items": {}}', "reads version 1"),
        ('{"items": {"a": {"command": "x"}}}', "The keys are run"),
        ('{"items": {"a": {"budget": true}}}', "number of seconds"),
        ('{"items": {"a": {"budget": NaN}}}', "above zero"),
        ('{"items": {"a": {"signature": "(", "regex": true}}}', "unterminated"),
    ],
)
def test_a_bad_manifest_is_explained(tmp_path, manifest, reason):
    write(tmp_path, {"m.json": manifest})
    assert reason in refusal("a.md", "-o", tmp_path / "out", "--manifest", tmp_path / "m.json")


def test_an_output_folder_that_is_taken_is_refused(tmp_path):
    with Store(tmp_path / "busy").locked():
        assert "another batch" in refusal("a.md", "-o", tmp_path / "busy")
    assert "did not write" in refusal("a.md", "-o", write(tmp_path / "site", {"index.html": "mine"}))
    assert "both a source" in refusal(tmp_path, "-o", tmp_path)


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="mlir-opt-22 is not installed")
def test_a_real_mlir_bug_is_reduced_from_a_prefixed_log(tmp_path):
    module = """\
func.func @f(%n: i32, %m: memref<?xf32>, %v: f32) {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %w = arith.addf %v, %v : f32
  scf.for %i = %c0 to %n step %c4 : i32 {
    %j = arith.index_cast %i : i32 to index
    memref.store %w, %m[%j] : memref<?xf32>
  }
  return
}
"""
    (tmp_path / "a.mlir").write_text(module)
    crash = ["mlir-opt-22", "--cse", "--scf-for-loop-peeling", "a.mlir", "--mlir-pass-pipeline-crash-reproducer=r.mlir"]
    log = subprocess.run(crash, cwd=tmp_path, capture_output=True, text=True).stderr + (tmp_path / "r.mlir").read_text()
    lines = (f"[10:00:{number:02}] [stderr] {line}\n" for number, line in enumerate(log.splitlines()))
    write(tmp_path, {"ci.log": "".join(lines)})
    item = batch(tmp_path / "ci.log", "-o", tmp_path / "out", "--jobs", 1, "--budget", 60)["ci.log"]
    assert (item["status"], "affine.apply" in item["error"]) == ("reduced", True)
    assert "addf" not in Path(item["output"]).read_text()


def test_a_dropped_api_is_named(tmp_path):
    pytest.importorskip("triton")
    code = "import triton\nimport triton.language as tl\ntriton.compile(None, signature='*i1')\ntl.math.gone(1)"
    item = batch(write(tmp_path / "in", {"a.md": report(code)}), "-o", tmp_path / "out")["a.md"]
    assert item["status"] == "different-failure"
    assert "triton.compile() takes no signature" in item["reason"]
    assert "has no triton.language.math.gone" in item["reason"]
