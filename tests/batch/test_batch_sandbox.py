"""What code in the sandbox can see and use. Everything that it tries is harmless, and on the test's own files."""

import json
import os
import socket
import sys
import threading
import uuid
from dataclasses import replace

import pytest
from batch.batch_support import needs_sandbox, processes_naming

from shrink.batch.private_folder import disarm
from shrink.batch.sandboxed import SandboxedShrink
from shrink.core.errors import Cause, InputError
from shrink.runners.job import Cancelled
from shrink.runners.resources import visible_gpus
from shrink.runners.sandbox import isolation as sandbox_module
from shrink.runners.sandbox.isolation import Isolation
from shrink.runners.sandbox.limits import Limits, Watcher
from shrink.runners.sandbox.policy import Policy

pytestmark = needs_sandbox
LIMITS = Limits(memory=200 << 20, processes=20, disk=8 << 20, seconds=100)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "item").mkdir()

    def run(code, limits=LIMITS, allow_read=(), confined=True, stop=None, **options):
        sandbox = Isolation(Policy(confined, tuple(allow_read)))
        watcher = Watcher(stop or threading.Event(), **options)
        return sandbox.run([sys.executable, "-c", code], tmp_path / "item", limits, watcher)

    return run


def test_only_the_items_folder_and_scratch_space_are_writable(run, tmp_path):
    (tmp_path / "tools").mkdir()
    places = [".", "/tmp", "/dev/shm", str(tmp_path / "tools"), "/", "/dev"]
    code = f"""
import json, tempfile
def writable(place):
    try:
        tempfile.NamedTemporaryFile(dir=place).close()
        return True
    except OSError:
        return False
print(json.dumps([writable(place) for place in {places!r}]))
open("result", "w").write("kept")
"""
    assert json.loads(run(code, allow_read=[str(tmp_path / "tools")]).stdout) == [True] * 3 + [False] * 3
    assert (tmp_path / "item/result").read_text() == "kept"


def test_the_system_and_the_interpreter_are_read_only(run):
    code = "import os, sys; print([bool(os.statvfs(it).f_flag & os.ST_RDONLY) for it in ('/usr', sys.prefix)])"
    assert run(code).stdout == "[True, True]\n"


def test_the_home_folder_and_the_callers_variables_are_hidden(run, tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/notes").write_text("private")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MADE_UP_TOKEN", "private")
    code = f"import os; print(os.path.exists({str(tmp_path / 'home/notes')!r}), 'MADE_UP_TOKEN' in os.environ)"
    assert run(code).stdout == "False False\n"
    assert run(code, allow_read=[str(tmp_path / "home")]).stdout == "True False\n"
    assert run(code, confined=False).stdout == "True False\n"


def test_an_interpreter_in_the_home_folder_does_not_bring_all_of_it(tmp_path, monkeypatch):
    for name in ("lib", "notes"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(
        sandbox_module, "_interpreter", lambda _: sandbox_module._Interpreter((str(tmp_path),), "", True)
    )
    sandbox = Isolation(Policy(isolated=True))
    assert sandbox.shows(str(tmp_path / "lib"))
    assert not sandbox.shows(str(tmp_path / "notes"))


def test_a_home_folder_inside_the_system_is_hidden_too(run, tmp_path, monkeypatch):
    home = tmp_path / "opt/ada"
    (home / "tools").mkdir(parents=True)
    (home / "notes").write_text("private")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(sandbox_module, "_SYSTEM", (*sandbox_module._SYSTEM, str(home.parent)))
    code = f"import os; print(sorted(os.listdir({str(home)!r})))"
    assert run(code, allow_read=[str(home / "tools")]).stdout == "['tools']\n"
    assert run(code, allow_read=[str(home)]).stdout == "['notes', 'tools']\n"


def test_packages_installed_beside_shrink_are_shown_but_not_the_rest_of_a_checkout(tmp_path, monkeypatch):
    (tmp_path / "shrink").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(sandbox_module, "_PACKAGE", tmp_path / "shrink")
    monkeypatch.setattr(sandbox_module, "_interpreter", sandbox_module._interpreter.__wrapped__)
    assert Isolation(Policy(isolated=True)).shows(str(tmp_path / "click"))
    (tmp_path / "pyproject.toml").touch()
    assert not Isolation(Policy(isolated=True)).shows(str(tmp_path / "notes"))


@pytest.mark.gpu
@pytest.mark.skipif(not visible_gpus(), reason="there is no GPU")
def test_the_gpu_is_passed_in(run):
    code = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    assert run(code, replace(LIMITS, memory=2 << 30)).stdout == "0\n"


def test_there_is_no_network(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; print(socket.socket().connect_ex({server.getsockname()!r}) == 0)"
        assert run(code).stdout == "False\n"
        assert run(code, confined=False).stdout == "True\n"


@pytest.mark.parametrize(
    ("code", "flag"),
    [
        ("data = b'x' * (300 << 20)", "--memory"),
        ("import os\nfor _ in range(5): os.fork()", "--processes"),
        ("for n in range(9): open(f'{n}', 'wb').write(b'x' * (1 << 20))", "--disk"),
        ("for n in range(7): open(f'/tmp/{n}', 'wb').write(b'x' * (1 << 20))\nprint('x' * (2 << 20))", "--disk"),
    ],
)
def test_each_limit_ends_the_item(run, code, flag):
    assert flag in run(f"{code}\nimport time; time.sleep(100)").limit


@pytest.mark.parametrize("confined", [True, False])
def test_the_time_limit_leaves_no_process(run, confined):
    marker = uuid.uuid4().hex
    code = f"import os, time\nif os.fork() == 0: os.setsid()\ntime.sleep(100)  # {marker}"
    assert "--time-limit" in run(code, replace(LIMITS, seconds=1), confined=confined).limit
    assert not processes_naming(marker)


def test_a_greedy_candidate_is_ended_alone(run):
    code = "import os, time\nif os.fork() == 0: data = b'x' * (300 << 20); time.sleep(100)\nprint(os.wait()[1])"
    ended = run(code, expendable=lambda: True)
    assert (ended.limit, ended.stdout) == (None, "9\n")


def test_an_item_can_be_stopped_and_reports_its_progress(run):
    stop = threading.Event()
    code = "import sys, time; print('halfway', file=sys.stderr); time.sleep(100)"
    with pytest.raises(Cancelled):
        run(code, stop=stop, tell=lambda line: line == "halfway" and stop.set())


def test_the_cpu_time_of_detached_processes_counts(run):
    code = """
import os, time
read, write = os.pipe()
if os.fork() == 0:
    os.fork()
    while time.process_time() < 0.2: pass
    os._exit(0)
os.close(write)
os.read(read, 1)
"""
    assert run(code).cpu_seconds >= 0.4


def test_links_and_pipes_that_an_item_leaves_are_removed(run, tmp_path):
    (tmp_path / "private").write_text("private")
    run(f"import os; os.symlink({str(tmp_path / 'private')!r}, 'a'); os.mkfifo('b'); open('c', 'w'); os.chmod('.', 0)")
    disarm(tmp_path / "item")
    assert os.listdir(tmp_path / "item") == ["c"]
    assert (tmp_path / "private").read_text() == "private"


def test_an_error_keeps_its_cause_on_its_way_out(tmp_path):
    (tmp_path / "a.mlir").write_text("// RUN: no-such-opt %s\nmodule {}\n")
    limits = Limits(memory=2 << 30, processes=100, disk=100 << 20, seconds=100)
    with pytest.raises(InputError) as raised:
        SandboxedShrink(Isolation(Policy(isolated=True)), limits, print).reduce(tmp_path / "a.mlir", {})
    assert raised.value.cause is Cause.MISSING_TOOL
