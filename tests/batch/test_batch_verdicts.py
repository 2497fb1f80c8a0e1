"""Which trial of a report becomes its row, and on which GPU it runs."""

import fcntl
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from batch.batch_support import batch, needs_sandbox, report, write
from support import needs, needs_triton_36

from shrink.batch import diagnosis
from shrink.core.result import Result
from shrink.runners import resources
from shrink.runners.sandbox.isolation import Isolation
from shrink.runners.sandbox.limits import Limits, Watcher
from shrink.runners.sandbox.policy import Policy

pytestmark = needs_sandbox
FUSION = """\
With a debug build, `mlir-opt --affine-loop-fusion copy.mlir` stops on this file:

```mlir
#same = affine_map<(i) -> (i)>
#next =affine_map<(i) -> (i + 1)>
func.func @copy(%v: f32, %buf: memref<48xf32, #gpu.address_space<workgroup>>) {
  affine.for %i = 0 to 48 {
    affine.store %v, %buf[%i] : memref<48xf32, #gpu.address_space<workgroup>>
  }
  affine.for %i = 8 to 24 {
    %j = affine.apply #same(%i)
    %x = affine.load %buf[%j] : memref<48xf32, #gpu.address_space<workgroup>>
  }
  return
}
```

```
mlir-opt: BuiltinTypes.cpp:500: unsigned int getMemorySpaceAsInt(Attribute): Assertion `isa<IntegerAttr>(space)' failed.
```
"""
HINT = """\
import torch
import triton
import triton.language as tl

@triton.jit
def fill(out, WIDTH: tl.constexpr):
    lanes = tl.max_contiguous(tl.arange(0, WIDTH), -2)
    tl.store(out + lanes, 3.0)

fill[(1,)](torch.zeros(64, device="cuda"), WIDTH=64)"""


@needs("mlir-opt-19")
@needs("mlir-opt-22")
def test_an_assertion_is_the_segfault_of_a_release_build_and_the_row_names_both_versions(tmp_path, monkeypatch):
    monkeypatch.delenv("SHRINK_NO_BLAME")
    item = batch(write(tmp_path / "in", {"a.md": FUSION}), "-o", tmp_path / "out", "-j", 1, "--budget", 60)["a.md"]
    assert (item["status"], item["error"]) == ("reduced", "Segmentation fault")
    assert item["reason"].startswith("it fails with mlir-opt-19 and passes with mlir-opt-22: from ")
    assert "affine-loop-fusion" in item["culprit"]["name"]
    assert item["site"] is None, "its innermost frame has a name"
    assert "#next" in Path(item["input"]).read_text()
    assert (
        subprocess.run(["mlir-opt-19", "--affine-loop-fusion", item["output"]], capture_output=True).returncode == -11
    )


@needs("mlir-opt-22")
def test_without_a_quoted_error_a_complaint_about_the_code_is_not_reduced(tmp_path):
    pages = {
        "cut.txt": "Run mlir-opt-22 --cse a.mlir on\nfunc.func @f() {\n  call @g() : () -> ()\n  return\n}\n",
        "whole.md": "Run `mlir-opt-22 --cse a.mlir` on\n```\nfunc.func @f(%a: !tile) {\n  return\n}\n```",
    }
    items = batch(write(tmp_path / "in", pages), "-o", tmp_path / "out", "-j", 1)
    assert {item["status"] for item in items.values()} == {"different-failure"}
    assert "cut out or repaired" in items["cut.txt"]["reason"]
    assert "cannot parse" in items["whole.md"]["reason"]


@needs_triton_36
@pytest.mark.skipif(bool(resources.visible_gpus()), reason="needs a machine without a GPU")
@pytest.mark.slow
def test_a_crash_of_the_compiler_needs_only_the_target_that_the_report_names(tmp_path):
    pytest.importorskip("torch")
    page = report(HINT, "RuntimeError: PassManager::run failed") + "\nGPU 0: NVIDIA H100 80GB HBM3\n"
    item = batch(write(tmp_path / "in", {"a.md": page}), "-o", tmp_path / "out", "-j", 1, "--budget", 1)["a.md"]
    assert (item["status"], "compiled for sm_90" in " ".join(item["notes"])) == ("reduced", True)
    assert "blame" not in " ".join(item["notes"]), "SHRINK_NO_BLAME holds in the sandbox too"


@pytest.mark.parametrize(("after", "status"), [(9, "reduced"), (11, "reproduced")])
def test_a_result_that_grew_is_not_called_reduced(after, status):
    result = Result(None, None, "", "", "", 10, after, runs=1, seconds=1, finished=True, verified=True)
    assert diagnosis.of_result(result).status == status


@pytest.fixture
def cards(tmp_path, monkeypatch):
    """Three that only a stand-in for nvidia-smi knows of. Gives their locks."""
    names = [f"GPU-{uuid.uuid4()}" for _ in range(3)]
    rows = "".join(f"echo '{index}, {name}, made up, 80000, Default'\n" for index, name in enumerate(names))
    (write(tmp_path / "bin", {"nvidia-smi": f"#!/bin/sh\n{rows}"}) / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,1")
    resources.installed_gpus.cache_clear()
    locks = [Path(f"/tmp/shrink-gpu-{name}.lock") for name in names]
    yield locks
    resources.installed_gpus.cache_clear()
    for lock in locks:
        lock.unlink(missing_ok=True)


@pytest.mark.parametrize(("flags", "used"), [((), ["on 2", "on 2"]), (("--gpus", 2), ["on 1", "on 2"])])
def test_a_batch_uses_one_gpu_unless_asked_for_more(tmp_path, cards, flags, used):
    code = "import os\ndevice = 'cuda'\nraise ValueError('on ' + os.environ['CUDA_VISIBLE_DEVICES'])"
    folder = write(tmp_path / "in", dict.fromkeys(("a.md", "b.md"), report(code, "KeyError: 'tile'")))
    items = batch(folder, "-o", tmp_path / "out", "-j", 2, *flags)
    assert sorted(item["reason"][-4:] for item in items.values()) == used


def test_the_sandbox_shares_the_locks_against_device_asserts(tmp_path, cards):
    code = """
import threading
from shrink.runners import gpus, job, resources
given_up = threading.Event()
given_up.set()
for gpu in resources.visible_gpus():
    try:
        with gpus.assert_lock([gpu], given_up):
            print("free")
    except job.Cancelled:
        print("held")
"""
    sandbox, limits = Isolation(Policy(isolated=True)), Limits(1 << 30, 20, 8 << 20, 100)
    with cards[2].open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        ended = sandbox.run([sys.executable, "-c", code], tmp_path, limits, Watcher())
    assert ended.stdout.split() == ["held", "free"]
