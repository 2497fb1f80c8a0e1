"""Real bugs of Triton 3.6, with no GPU."""

import shutil
import threading
from contextlib import closing

import pytest
from support import EXAMPLES, ROOT, code_tokens, needs_triton_36, rerun, write

import shrink
from shrink.core.case import Case
from shrink.guest.probes import kernels
from shrink.interesting import controls
from shrink.interesting.failures import Kind
from shrink.interesting.flaky import Repeats
from shrink.interesting.predicate import Memory, Predicate
from shrink.interesting.signature import describe
from shrink.runners.job import Job, Outcome
from shrink.runners.local import LocalRunner, Setup

pytestmark = needs_triton_36
HEAD = "import torch\nimport triton\nimport triton.language as tl\nfrom triton.language.extra import libdevice\n"


def test_the_demo_runs_once_and_ends_at_its_reference_with_its_ir_and_what_matters(tmp_path, monkeypatch):
    file = shutil.copy(EXAMPLES / "triton-fp8-scale/input.py", tmp_path)
    texts, run = [], LocalRunner.run
    monkeypatch.setattr(LocalRunner, "run", lambda self, job, stop: texts.append(job.case.text) or run(self, job, stop))
    result = shrink.reduce(file, jobs=1)
    assert texts.count((EXAMPLES / "triton-fp8-scale/input.py").read_text()) == 1
    assert result.tokens_after <= 1.15 * code_tokens(EXAMPLES / "triton-fp8-scale/reference.py")
    assert result.runs <= 300 and "'llvm.fmul' op operand" in rerun(result).stderr
    assert result.levels == ("script", "kernel", "ir")
    assert "arith.mulf" in result.extras[0].path.read_text()
    assert any('"*fp32"' in diff for diff in result.what_matters)


def test_launches_are_recorded_only_until_the_recorders_time_is_spent(tmp_path):
    recorder = kernels._Recorder(tmp_path, seconds=1e-9)
    for _ in range(3):
        with recorder.launching(None, {}, (1,), {}, False):
            pass
    assert [it.name for it in tmp_path.glob("*.json")] == ["kernel-1.json"]


def test_target_reduces_a_cuda_script_to_a_compile_that_anyone_can_run(tmp_path):
    script = """
@triton.jit
def scale(x_ptr, gain_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, at < n)
    tl.store(x_ptr + at, x * tl.load(gain_ptr + at, at < n), at < n)

for dtype in (torch.float32, torch.bfloat16):
    x = torch.ones(1000, device="cuda", dtype=dtype)
    scale[lambda meta: (triton.cdiv(1000, meta["BLOCK"]),)](x, x.cuda() * 2, 1000, BLOCK=128)
    torch.cuda.synchronize()
    torch.testing.assert_close(x, torch.full_like(x, 2))
"""
    result = shrink.reduce(write(tmp_path / "launch.py", HEAD + script), target="gfx1030", level="kernel", jobs=1)
    assert "torch" not in result.output.read_text() and result.tokens_after <= 90
    assert "LLVM ERROR: Cannot select" in rerun(result).stderr


@pytest.mark.slow
def test_a_gluon_kernel_is_taken_out_of_its_script_with_its_layouts(tmp_path):
    folder = ROOT / "benchmarks/cases/triton-tile-dropout"
    result = shrink.reduce(shutil.copy(folder / "input.py", tmp_path), level="kernel")
    assert result.levels == ("script", "kernel") and "getNumInDims" in rerun(result).stderr
    assert result.tokens_after <= 1.3 * code_tokens(folder / "reference.py")


@pytest.mark.slow
def test_another_crash_on_the_way_is_saved(tmp_path):
    text = (EXAMPLES / "triton-loop-sum/reference.py").read_text()
    text = text.replace("total * total", "total.to(tl.float8e4nv) * (total + 1).to(tl.float8e4nv)")
    result = shrink.reduce(write(tmp_path / "two.py", text), level="script", jobs=1)
    (other,) = result.extras
    assert "hasOneUse" in result.signature and "llvm.fmul" in other.what and "float8e4nv" in other.path.read_text()
    assert other.path.name in result.report.read_text()


@pytest.fixture(scope="module")
def control():
    runner = LocalRunner(Setup(jobs=1))

    def run(check, *lines, launch="k[1,](x, 8, debug=True)"):
        body = "".join(f"    {line}\n" for line in ("i = tl.arange(0, 8)", *lines))
        text = f"{HEAD}@triton.jit\ndef k(p, n):\n{body}x = torch.ones(8, device='cuda')\n{launch}\n"
        job = check(Case("k.py", text, "python {}"))
        outcome = runner.run(job, threading.Event())
        return describe(job.case, outcome), outcome.files

    yield run
    runner.close()


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("tl.store(p + i, tl.load(p + i) + 1)", None),
        ("tl.store(p + i + 1, 0, i < 7)", None),
        ("for j in range(n): tl.store(p + j, libdevice.tanh(tl.load(p + j)))", None),
        ("tl.store(p + i + 1, 0)", "line 8 stores element 8 of a tensor that has 8"),
        ("tl.store(p, tl.load(p - 1))", "line 8 loads element -1"),
        ("tl.store((p.to(tl.pointer_type(tl.int8)) + 1).to(p.dtype), 0)", "not a multiple of 4"),
        ("tl.store(p + tl.multiple_of(i + 1, 4), 0, i < 2)", "promises a multiple"),
        ("tl.store(p + i, i // (n - 8))", "divides by zero"),
    ],
)
def test_the_interpreter_checks_every_active_lane(control, line, fault):
    said, _ = control(controls.BOUNDS.job, line)
    assert said is None if fault is None else fault in said


def test_a_kernel_that_is_wrong_must_stay_wrong_in_the_same_way(control):
    same = controls.same_fault("loads element 300 of a tensor that has 256")
    lines = ("tl.store(p + i + 1, 0)", "tl.store(p + tl.multiple_of(i + 1, 4), 0, i < 2)", "tl.store(p + i, 0)")
    runs = iter([Outcome(int(bool(said)), stderr=said or "") for said, _ in (control(same.job, it) for it in lines)])
    predicate = Predicate(lambda job, cancel: next(runs), None, Repeats(), Memory())
    failures = [predicate.try_check(same, Case("k.py", line, "python {}")) for line in lines]
    assert [it is None for it in failures] == [True, False, False]


def test_a_wrong_result_may_not_come_from_a_race_or_from_uninitialised_memory(control):
    assert "different values at one address" in control(controls.RACES.job, "tl.store(p + i // 2, i)")[0]
    launch = "torch.testing.assert_close(torch.empty(1), torch.empty(1))"
    assert "not close" in control(controls.RACES.job, launch=launch)[0]


def test_a_tripped_assert_is_held_to_its_lanes(control):
    lines = ("tl.device_assert(i * 2 + 0 < n, 'in range')", "tl.store(p + i * 2, 0)")
    same = controls.same_lanes(control(controls.lanes_job, *lines)[1]["lanes"]).job
    assert control(same, "tl.device_assert(i < 4, 'in range')")[0] is None
    assert "other lanes" in control(same, "tl.device_assert(i + 9 < n, 'in range')")[0]


def test_a_compile_for_amd_can_stop_before_llvm():
    text = (EXAMPLES / "triton-amd-attention/reference.py").read_text()
    healthy = text.replace('"num_stages": 4', '"num_stages": 1')
    runner = LocalRunner(Setup(jobs=1))

    def run(text, *stops):
        job = Job(Case("k.py", f"{text}print('compiled')", "python {}"), 120, stop_at=stops)
        return runner.run(job, threading.Event())

    try:
        failing, stopped, whole = run(text), run(healthy, "triton lowers to LLVM"), run(healthy)
    finally:
        runner.close()
    assert not failing.passed and failing.reached == ()
    assert stopped.passed and not stopped.stdout
    assert whole.stdout == "compiled\n" and "triton lowers to LLVM" in whole.reached


@pytest.mark.slow
def test_a_gathered_block_that_is_converted_and_summed_becomes_one_scalar(tmp_path):
    script = """
@triton.jit
def k(at, p):
    x = tl.load(p + tl.load(at + tl.arange(0, 1))).to(tl.float8e4nv)
    tl.store(p, tl.sum(x * x))

source = triton.compiler.ASTSource(k, {"at": "*i64", "p": "*fp32"})
triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32))
"""
    result = shrink.reduce(
        write(tmp_path / "k.py", HEAD.replace("import torch\n", "") + script), level="kernel", jobs=1
    )
    assert '{"p": "*fp8e4nv"}' in result.output.read_text() and "tl.sum" not in result.output.read_text()
    assert result.tokens_after <= code_tokens(EXAMPLES / "triton-fp8-scale/reference.py")


INTERPRETED = """\
import os
os.environ["TRITON_INTERPRET"] = "1"
import torch, triton
import triton.language as tl


@triton.jit
def kernel(p):
    tl.store(p, VALUE)


kernel[1,](torch.ones(1))
"""


@pytest.mark.parametrize("value, passes", [("1", True), ("len(1)", False)])
def test_an_error_in_the_interpreter_counts_only_for_a_kernel_that_compiles(value, passes):
    case = Case("a.py", INTERPRETED.replace("VALUE", value), "python {}")
    (check,) = controls.controls_for(case, Kind.EXCEPTION)
    with closing(LocalRunner(Setup(jobs=1))) as runner:
        assert runner.run(check.job(case), threading.Event()).passed is passes
