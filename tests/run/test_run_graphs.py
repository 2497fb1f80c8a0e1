"""Graphs from real pytest, torchrun and AOTInductor runs, and from workers that fail in every phase."""

import json
import re
import shutil
import threading
from contextlib import closing
from dataclasses import replace

import pytest

pytest.importorskip("torch")

from pytorch.forked import session_for
from pytorch.programs import real_bugs
from run.run_support import ENVIRONMENT, capture
from support import ROOT, shrink_command, write

from shrink.core.case import Case
from shrink.core.profile import Profile
from shrink.core.traces import traces_at
from shrink.interesting.controls import EAGER
from shrink.runners.job import Job
from shrink.runners.local import LocalRunner, Setup
from shrink.stages.capture import stage
from shrink.stages.traces.suspects import suspects_in

pytestmark = real_bugs
PATTERN = "Not all inputs to pattern found"

OPERATORS = """
import torch

@torch.library.custom_op("shop::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    if x.numel() == 7:
        raise ValueError("seven is unlucky")
    return x * 2

@twice.register_fake
def _(x):
    return torch.empty_like(x)
"""
WORKERS = """
import multiprocessing, sys
import torch, torch._dynamo, torch._inductor.compile_fx
from operators import twice

def late():
    lookup = torch.compile(lambda table, rows: table[rows].cos(), backend="aot_eager")
    for step in range(3001):
        lookup(torch.randn(10, 4), torch.tensor([step // 300, 3]))

def recompile():
    f = torch.compile(lambda x: x.to(torch.int8).view(torch.int32), backend="eager")
    for size in (8, 12, 16):
        f(torch.ones(size))
    torch.compile(lambda x: x.tanh()[torch.randperm(x.size(0))], dynamic=True)(torch.randn(5, 2))

def backward():
    class Guided(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.sin())
        backward = staticmethod(lambda ctx, gradient: torch.linalg.inv(gradient * 0))
    loss = torch.compile(lambda x: Guided.apply(x), backend="aot_eager")(torch.ones(2, 2, requires_grad=True)).sum()
    torch.compile(lambda x: x + 1, backend="eager")(torch.ones(2))
    loss.backward()

def beside_an_operator():
    def f(x):
        i, m = torch.arange(8), torch.ones(8, 8)
        m[i, i[:, None]] = 0
        return twice((twice(x) + m).softmax(1))
    torch.compile(f)(torch.ones(8, 8))

def in_a_large_graph():
    def f(x):
        for _ in range(30):
            x = x.cos()
        return torch.nn.functional.adaptive_avg_pool2d(x, (2, x.shape[-1] // 5))
    torch.compile(f, dynamic=True)(torch.rand(1, 3, 72))

def inside_an_operator():
    torch.compile(lambda x: twice(x.sin()), backend="aot_eager")(torch.ones(7))

def wrong():
    torch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"
    x, tolerance = torch.randn(4), 0.125
    assert torch.allclose(torch.compile(torch.relu)(x), x.relu(), atol=tolerance), "relu is off"

for work in sys.argv[1:]:
    worker = multiprocessing.get_context("fork").Process(target=globals()[work])
    worker.start()
    worker.join()
sys.exit("a worker failed")
"""


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    write(folder / "operators.py", OPERATORS)
    write(folder / "workers.py", WORKERS)
    names = re.findall(r"^def (\w+)", WORKERS, re.M)
    return capture(folder, "python", "workers.py", *names, TORCH_TRACE=str(folder / "trace"))


def test_the_first_process_to_fail_is_the_failure(workers):
    assert "out of bounds" in workers.signature().failure.message


def test_a_failure_in_step_3000_keeps_that_step_s_indices_and_few_files(workers):
    assert "torch.tensor([10, 3])" in workers.replayed().text
    assert max(map(len, workers.recorded.processes)) < 20


def test_a_later_graph_with_dynamic_sizes_is_the_one_taken(workers):
    text = workers.replayed(PATTERN).text
    assert "dynamic=True" in text and "int8" not in text


def test_of_a_large_graph_the_part_that_failed_comes_first(workers):
    assert "cos" not in workers.replayed("truth value of Relational").text


def test_a_backward_pass_is_found_after_other_graphs_have_run(workers):
    assert ".backward()" in workers.replayed("singular").text


def test_a_custom_operator_that_is_not_needed_becomes_an_input(workers):
    assert "shop" not in workers.replayed("KeyError").text


def test_a_custom_operator_that_is_needed_brings_its_definition(workers):
    assert 'custom_op("shop::twice"' in workers.replayed("unlucky").text


def test_a_wrong_result_is_compared_with_eager_mode_at_the_user_s_tolerance(workers):
    assert re.search(r"assert torch.allclose\(torch.compile\(f\).*atol=0.125", workers.replayed("relu is off").text)


@pytest.mark.parametrize("error", [PATTERN, "KeyError"])
def test_a_torch_trace_gives_the_graph_that_failed(workers, error):
    """The first fails before Inductor writes its script. The second's script needs an operator of the user's."""
    traces = traces_at(workers.recorded.folder.parent / "trace")
    suspects = suspects_in(traces, Case("repro.py", "", "python {}"), [re.compile(error)])
    assert any(not expected.rejection_reason(it.case, workers.run(Job(it.case))) for it, expected in suspects)


@pytest.mark.slow
def test_a_test_of_a_package_becomes_one_file(tmp_path):
    project = shutil.copytree(ROOT / "benchmarks" / "projects" / "trainer", tmp_path / "project")
    write(project / "cfg.yaml", (project / "cfg.yaml").read_text().replace("depth: 2", "depth: 0"))
    pytest.importorskip("yaml")
    command = ["pytest", "--tb=no", "-p", "no:cacheprovider", "-k", "mixup", "--basetemp", tmp_path / "base"]
    environment = {**ENVIRONMENT, "PYTHONDONTWRITEBYTECODE": "1"}
    before = set(project.rglob("*"))
    done = shrink_command("run", "--json", "-o", "../bug.py", "--", *command, cwd=project, env=environment)
    result = json.loads(done.stdout)
    assert result.get("tokens_after", 99) <= 27 * 1.5, done.stderr
    assert PATTERN in result["signature"] and done.stderr.count("1 failed") == 1
    assert "It comes from the command pytest, as a graph" in (tmp_path / "bug.md").read_text()
    assert set(project.rglob("*")) == before and not list(tmp_path.glob(".*"))


def test_one_rank_fails_while_the_other_waits_in_a_collective(tmp_path):
    write(
        tmp_path / "train.py",
        """
        import torch, torch.distributed as dist
        from torch.distributed._functional_collectives import all_reduce
        from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

        dist.init_process_group("gloo")
        sharded = distribute_tensor(torch.randn(8, 4), init_device_mesh("cpu", (2,)), [Shard(0)])
        if dist.get_rank() == 1:
            # To look at this input's values would take both ranks.
            torch.compile(torch.cos, backend="eager")(sharded)
            torch.compile(lambda x: all_reduce(x[torch.randperm(4)], "sum", dist.group.WORLD).sin())(torch.ones(4))
        dist.barrier()
        """,
    )
    torchrun = ["torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2", "train.py"]
    ranks = capture(tmp_path, *torchrun, GLOO_SOCKET_IFNAME="lo")
    assert PATTERN in ranks.signature().failure.message
    assert "c10d" not in ranks.replayed().text
    with_group = next(it.case for it in ranks.candidates(run=ranks.run) if "c10d" in it.case.text)
    assert 'init_process_group("fake", rank=1, world_size=2' in with_group.text
    assert ranks.signature().rejection_reason(with_group, ranks.run(Job(with_group))) is None


def test_aotinductor_is_called_as_the_command_called_it_with_eager_mode_as_the_control(tmp_path):
    shutil.copy(ROOT / "benchmarks" / "projects" / "aoti-tagger" / "deploy.py", tmp_path)
    deploy = capture(tmp_path, "python", "deploy.py")
    assert not deploy.recorded.reasons()
    case = deploy.replayed()
    assert "aoti_compile_and_package(torch.export.export(M()" in case.text and "Tagger" not in case.text
    assert deploy.run(EAGER.job(case)).passed
    assert not deploy.run(EAGER.job(case.with_text(case.text.replace("softmax.int", "glu.out")))).passed


def test_a_file_that_runs_under_a_launcher_is_captured_too(tmp_path):
    program = (
        "import torch\ntorch.compile(lambda x, at: x.cos()[at], backend='eager')(torch.ones(3), torch.tensor([9]))"
    )
    session = session_for(write(tmp_path / "lookup.py", program))
    session.current = replace(session.current, command="nice python {}", profile=Profile(python_processes=1, graphs=1))
    with closing(LocalRunner(Setup(jobs=1))) as runner:
        forked = session.run
        session.run = lambda job: runner.run(job, threading.Event()) if job.cold else forked(job)
        stage.capture(session)
    assert session.current.command == "python {}" and "def f(" in session.current.text
