"""`torch.compile(backend="shrink")`, with real Inductor on the CPU."""

import os
import signal
import subprocess
import sys

import pytest

pytest.importorskip("torch")

from pytorch.forked import lowered, run_in
from pytorch.programs import BROKEN_BACKWARD, BROKEN_RELU, SEGFAULT, SHIFT, SHUFFLE, real_bugs, script
from support import ROOT

from shrink.core.case import count_tokens
from shrink.core.errors import Unverified
from shrink.pytorch.saved import SavedGraph
from shrink.stages.script.backend import drop_backend

HEALTHY = """
import os
model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh())
x = torch.randn(3, 4)
def step(function):
    result = function(x)
    return result, torch.autograd.grad(result.sum(), list(model.parameters()))
compiled = COMPILE(model)
for _ in range(2):
    torch.testing.assert_close(step(compiled), step(model))
    assert not os.listdir("shrink_out")
"""
# The backend is given as a function, so that this needs no installed entry point.
ON_GPU = """
import torch
from shrink.pytorch.backend import compile_graph
x = torch.randn(4, 8, device="cuda")
model = torch.nn.Sequential(torch.nn.LayerNorm(8), torch.nn.Tanh()).cuda()
result = torch.compile(model, backend=compile_graph)(x)
result.sum().backward()
torch.testing.assert_close(result, model(x), rtol=1e-3, atol=1e-3)
print("healthy")
options = {"shrink_budget": 5, "triton.inject_relu_bug_TESTING_ONLY": "refused by the code generator"}
torch.compile(lambda x: x.sin().relu().cos(), backend=compile_graph, options=options)(x)
"""


@pytest.fixture
def unreduced(monkeypatch):
    """One test runs a whole reduction. The others look at what it would be given."""

    def stop(saved, *flags):
        saved.keep()
        raise Unverified("not in this test")

    monkeypatch.setattr(SavedGraph, "reduce", stop)


def run(folder, program, **options):
    return run_in(folder, script(folder, program, options=f"backend='shrink', options={options}").name)


def run_saved(folder):
    [saved] = folder.glob("shrink_out/graph_*.py")
    assert "shrink" not in saved.read_text()
    return run_in(saved.parent, saved.name)


@pytest.mark.parametrize("accuracy", [False, True])
def test_a_healthy_model_gives_its_results_and_leaves_nothing(accuracy, tmp_path, unreduced):
    status, log = run(tmp_path, HEALTHY, shrink_accuracy=accuracy)
    assert status == 0, log
    assert [it.name for it in tmp_path.iterdir()] == ["model.py"]


@real_bugs
def test_a_failure_is_reduced_and_raised_with_the_path(tmp_path):
    status, log = run(tmp_path, SHUFFLE, shrink_dir="bugs")
    [result] = tmp_path.glob("bugs/*.min.py")
    error = log[log.rindex("BackendCompilerFailed") :]
    assert status == 1 and "Not all inputs to pattern" in error and f"bugs/{result.name}" in error
    assert count_tokens(result.read_text()) <= 35 and "shrink" not in result.read_text()
    assert "Not all inputs to pattern" in result.with_suffix(".md").read_text()


def test_options_reach_inductor_and_the_saved_graph(tmp_path, unreduced):
    program = "COMPILE(torch.relu)(torch.ones(2))"
    status, log = run(tmp_path, program, **{"cpp.inject_relu_bug_TESTING_ONLY": "compile_error"})
    assert status == 1 and "CppCompileError" in log
    assert "CppCompileError" in run_saved(tmp_path)[1]


def test_a_mode_reaches_inductor(tmp_path):
    program = "COMPILE(torch.relu)(torch.ones(2))"
    log = run_in(tmp_path, script(tmp_path, program, options="backend='shrink', mode='fastest'").name)[1]
    assert "Unrecognized mode=fastest" in log


def test_a_misspelt_option_is_named(tmp_path):
    assert "no option 'shrink_folder'" in run(tmp_path, "COMPILE(torch.sin)(torch.ones(2))", shrink_folder="a")[1]


def test_a_folder_that_cannot_be_made_does_not_stop_the_model(tmp_path):
    status, log = run(tmp_path, "COMPILE(lambda x: x.sin() + 1)(torch.zeros(2))", shrink_dir="model.py/out")
    assert status == 0 and "cannot save this graph" in log


def test_a_backward_graph_that_does_not_compile_is_saved(tmp_path, unreduced):
    status, log = run(tmp_path, BROKEN_BACKWARD.format(how="compile_error"))
    assert status == 1 and "shrink saved the graph as" in log[log.rindex("InductorError") :]
    assert "CppCompileError" in run_saved(tmp_path)[1]


@real_bugs
def test_after_a_segfault_the_saved_graph_crashes_too(tmp_path):
    assert run(tmp_path, SEGFAULT)[0] == -signal.SIGSEGV
    assert run_saved(tmp_path)[0] == -signal.SIGSEGV


@pytest.mark.parametrize(
    ("program", "what"),
    [
        pytest.param(SHIFT, "results", marks=real_bugs, id="mutation"),
        pytest.param(BROKEN_RELU.format(how="accuracy"), "results", id="forward"),
        pytest.param(BROKEN_BACKWARD.format(how="accuracy"), "gradients", id="backward"),
    ],
)
def test_a_wrong_result_is_caught_and_saved_with_its_comparison(program, what, tmp_path, unreduced):
    status, log = run(tmp_path, program, shrink_accuracy=True)
    assert status == 1 and f"WrongResult: The {what} of a compiled graph differ" in log
    assert "Tensor-likes are not close" in run_saved(tmp_path)[1]


@pytest.mark.slow
def test_the_backend_that_the_input_named_stays_until_the_report_can_name_it(tmp_path):
    program = "COMPILE(lambda x: (x * 2).unfold(0, 3, 1).mul_(3))(torch.ones(6))"
    session = lowered(script(tmp_path, program, options="backend='aot_eager', dynamic=False"))
    assert session.current.level == "graph" and "aot_eager" in session.current.text
    drop_backend(session)
    assert "backend" not in session.current.text
    assert 'backend="aot_eager" too' in session.listener.note.call_args[0][0]


@pytest.mark.gpu
def test_a_cuda_model_runs_and_one_that_does_not_compile_is_reduced(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_COMPILE_THREADS", "1")
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    (tmp_path / "model.py").write_text(ON_GPU)
    ended = subprocess.run([sys.executable, "model.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert ended.returncode == 1 and "healthy" in ended.stdout, ended.stderr
    assert "shrink wrote a small reproducer" in ended.stderr, ended.stderr
    [result] = tmp_path.glob("shrink_out/*.min.py")
    assert "relu" in result.read_text() and "cuda" in result.read_text()
