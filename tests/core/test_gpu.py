"""On an sm_90 GPU, with Triton 3.6."""

import threading

import pytest
from support import EXAMPLES, needs_triton_36, write

import shrink
from shrink.core.case import Case
from shrink.runners.job import Job
from shrink.runners.local import LocalRunner, Setup

pytestmark = [pytest.mark.gpu, needs_triton_36]
MISALIGNED = (EXAMPLES / "gpu-model/reference.py").read_text()
HEALTHY = MISALIGNED.replace("pos % (4 << pos // 16)", "pos")


def test_a_healthy_context_is_reused_and_a_poisoned_one_is_not():
    runner = LocalRunner(Setup(jobs=1))
    try:
        texts = (HEALTHY, HEALTHY, MISALIGNED, HEALTHY)
        outcomes = [runner.run(Job(Case("k.py", it, "python {}"), 120), threading.Event()) for it in texts]
    finally:
        runner.close()
    assert [it.passed for it in outcomes] == [True, True, False, True]
    assert [it.reused for it in outcomes] == [False, True, True, False]


def test_a_crash_that_an_earlier_job_has_left_behind_does_not_count():
    leaves = f"{HEALTHY}import sys\nsys.is_corrupt = True\n"
    meets = f"{HEALTHY}import os, sys\nif hasattr(sys, 'is_corrupt'):\n    os.abort()\n"
    runner = LocalRunner(Setup(jobs=1))
    try:
        outcomes = [runner.run(Job(Case("k.py", it, "python {}"), 120), threading.Event()) for it in (leaves, meets)]
    finally:
        runner.close()
    assert [(it.passed, it.attempts) for it in outcomes] == [(True, 1), (True, 2)]


def test_a_context_is_reused_after_inductor_has_compiled_in_it_but_not_after_a_setting_has_changed():
    compiles = "import torch\ntorch.compile(torch.sin)(torch.ones(2, device='cuda'))\n"
    runner = LocalRunner(Setup(jobs=1))
    try:
        texts = (compiles, f"{compiles}torch._inductor.config.max_autotune = True\n", compiles)
        jobs = [Job(Case("k.py", it, "python {}", level="graph"), 120) for it in texts]
        outcomes = [runner.run(job, threading.Event()) for job in jobs]
    finally:
        runner.close()
    assert [(it.passed, it.reused) for it in outcomes] == [(True, False), (True, True), (True, False)]


def test_a_kernel_that_is_itself_wrong_is_named_with_its_line(tmp_path):
    text = HEALTHY.replace("tl.store(ptr + ", "tl.store(ptr + (1 << 40) + ")
    result = shrink.reduce(write(tmp_path / "wild.py", text), signature="illegal memory access", jobs=2)
    assert any("The kernel itself is wrong" in note and "tl.store" in note for note in result.notes)


def test_a_gluon_launch_that_faults_is_taken_out_with_its_layout(tmp_path):
    script = """
        import torch
        from triton.experimental import gluon
        from triton.experimental.gluon import language as gl

        @gluon.jit
        def fill(ptr, start, layout: gl.constexpr):
            gl.store(ptr + start + gl.arange(0, 128, layout), 1.0)

        for start in (0, 1 << 40):
            fill[1,](torch.ones(128, device="cuda"), start, gl.BlockedLayout([1], [32], [4], [0]))
        torch.cuda.synchronize()
    """
    result = shrink.reduce(write(tmp_path / "wild.py", script), signature="illegal memory access", jobs=2, budget=25)
    assert result.levels == ("script", "kernel") and "gluon.jit" in result.output.read_text()
