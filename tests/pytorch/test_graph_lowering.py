"""From scripts and PyTorch's dumps to one small graph, with real Inductor."""

import re
import shutil

import pytest

pytest.importorskip("torch")

from pytorch.forked import lowered, run_in, session_for
from pytorch.programs import BROKEN_BACKWARD, BROKEN_RELU, SEGFAULT, SHIFT, real_bugs, script

from shrink.guest.compat import torch_private
from shrink.interesting.controls import EAGER
from shrink.stages.graph import stage as lowering


@pytest.fixture
def uncut(monkeypatch):
    """Where the form is what is tested, the search would only cost time."""
    monkeypatch.setattr(lowering, "STRUCTURE", ())
    monkeypatch.setattr(lowering, "_simplify", lambda *_: None)
    monkeypatch.setattr(lowering, "_MOST_GROWTH", 100)


def dump(folder, program, after, level, name):
    settings = {"debug_dir_root": str(folder), "repro_after": after, "repro_level": level}
    before = "\n".join(f"torch._dynamo.config.{key} = {value!r}" for key, value in settings.items())
    run_in(folder, script(folder, program, before=before).name)
    return next(folder.rglob(name))


@pytest.fixture(autouse=True)
def no_settings_of_the_test_run(monkeypatch):
    """PyTorch writes each of its variables into a dump."""
    monkeypatch.delenv("TORCHINDUCTOR_VEC_ISA_OK", raising=False)


def assert_plain_graph(session):
    assert session.current.level == "graph"
    assert [check.name for check in session.predicate.checks] == [EAGER.name]
    assert "torch.compile(f" in session.current.text
    assert not re.search(r"repro|reader|environ|/tmp|nn\.Module", session.current.text)


@real_bugs
def test_a_wrong_result_keeps_its_tolerances_and_gets_fresh_inputs_for_each_side(tmp_path, uncut):
    session = lowered(script(tmp_path, SHIFT))
    assert_plain_graph(session)
    assert "assert_close(run(torch.compile(f)), run(f), rtol=0.01, atol=0.02)" in session.current.text


@real_bugs
def test_the_graph_is_found_when_the_process_dies_in_its_backward_pass(tmp_path, uncut):
    session = lowered(script(tmp_path, SEGFAULT))
    assert session.failure.message == "Segmentation fault"
    assert_plain_graph(session)


@real_bugs
def test_an_operation_that_fails_on_fake_tensors_gives_the_graph_up_to_it(tmp_path, uncut):
    (tmp_path / "model.py").write_text(
        "import torch\n"
        "layers = [torch.nn.ReLU(), lambda x: torch.nn.functional.max_unpool2d(x, x.long(), 1)]\n"
        "@torch.compile\n"
        "def model(x):\n"
        "    for layer in layers:\n"
        "        x = layer(x)\n"
        "    return x.permute(0, 2, 3, 1).view(-1).cos()\n"
        "model(torch.zeros(1, 2, 2, 2).permute(0, 3, 1, 2))\n"
    )
    session = lowered(tmp_path / "model.py")
    assert session.failure.family.endswith("for ValueError Cannot view a tensor")
    assert_plain_graph(session)
    assert "view(-1)" in session.current.text and "cos" not in session.current.text


@pytest.mark.slow
def test_a_backward_graph_that_fails_by_itself_needs_no_autograd(tmp_path, monkeypatch):
    for passes in ("STRUCTURE", "SPELLING", "SHAPES"):
        monkeypatch.setattr(lowering, passes, ())
    session = lowered(script(tmp_path, BROKEN_BACKWARD.format(how="compile_error")))
    assert_plain_graph(session)
    assert "relu" in session.current.text and not re.search("requires_grad|autograd|backward", session.current.text)


@pytest.mark.parametrize(
    ("function", "growth", "why"),
    [("lambda x: sum(x * n for n in range(12))", 2, None), ("torch.func.jacfwd(torch.sin)", 100, "private APIs")],
)
def test_a_script_stays_if_its_graph_is_much_longer_or_private(function, growth, why, tmp_path, uncut, monkeypatch):
    monkeypatch.setattr(lowering, "_MOST_GROWTH", growth)
    monkeypatch.setattr(lowering, "_first_cuts", lambda *_: [])
    program = f"torch.compile({function}, backend=backend)(torch.ones(2))"
    session = lowered(script(tmp_path, program, before="def backend(graph, inputs):\n    return {}[1]"))
    assert ("graph" in session.findings.levels) == (not why) and session.current is session.original
    assert [why in call[0][0] for call in session.listener.note.call_args_list] == [True] * bool(why)


@pytest.mark.parametrize("backward", [False, True])
def test_the_search_begins_at_the_operation_that_the_compiler_failed_at(backward, tmp_path):
    """The derivative of `sinh` is `cosh`."""
    lowering_fails = "import torch._inductor.lowering as L\nL.lowerings[torch.ops.aten.cosh.default] = lambda x: {}[1]"
    layers = "\n".join(
        f"    x = x.{'sinh' if backward else 'cosh'}()" if n == 17 else "    x = x + 1" for n in range(40)
    )
    program = f"def model(x):\n{layers}\n    return x\n"
    program += f"torch.compile(model)(torch.ones(2, requires_grad={backward})).sum().backward()"
    file = script(tmp_path, program, before=lowering_fails)
    session = session_for(file)
    recording = lowering._recording(session, with_comparison=False)
    graph = next(recording.forms(None))
    first = graph.edited(next(iter(lowering._first_cuts(session, graph, recording))).replacements)
    assert [step.source.partition(".")[2] for step in first.of("operation")] == ["sinh()" if backward else "cosh()"]


def test_the_eager_control_runs_a_cond_whose_branches_close_over_a_weight(tmp_path):
    program = """
x, w = (torch.ones(2, requires_grad=True) for _ in range(2))
f = torch.compile(lambda x: torch.cond(x.sum() > 0, lambda x: x * w, lambda x: x + w, (x,)), backend=lambda *_: {}[1])
f(x).sum().backward()
assert w.grad.tolist() == [1, 1]
"""
    assert run_in(tmp_path, script(tmp_path, program).name, probes=["eager"])[0] == 0


def test_a_failure_of_dynamo_stays_at_the_script_level(tmp_path):
    program = "COMPILE(lambda x: torch._dynamo.graph_break())(torch.ones(2))"
    session = lowered(script(tmp_path, program, options="fullgraph=True"))
    assert session.current is session.original
    assert session.executor.runs == 3


def test_without_a_private_api_the_script_is_kept_and_the_report_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr(torch_private, "_CONFIGS", ("torch._moved_elsewhere",))
    program = "torch.compile(torch.sin, backend=lambda graph, inputs: {}[1])(torch.ones(2))"
    session = lowered(script(tmp_path, program))
    assert session.current is session.original
    assert "this PyTorch has no torch._moved_elsewhere" in session.listener.note.call_args[0][0]


@pytest.mark.parametrize(
    ("after", "level", "name"),
    [("aot", 1, "repro.py"), ("aot", 2, "minifier_launcher.py"), ("dynamo", 2, "minifier_launcher.py")],
)
@pytest.mark.slow
def test_a_dump_loses_its_harness(after, level, name, tmp_path, uncut):
    assert_plain_graph(lowered(dump(tmp_path, BROKEN_RELU.format(how="compile_error"), after, level, name)))


def test_saved_tensors_are_found_after_their_folder_has_moved(tmp_path, uncut):
    (first := tmp_path / "first").mkdir()
    launcher = dump(first, BROKEN_RELU.format(how="accuracy"), "aot", 4, "minifier_launcher.py")
    moved = shutil.move(launcher.parent, tmp_path / "moved")
    session = lowered(moved / launcher.name)
    assert session.failure.kind == "mismatch"
    assert_plain_graph(session)
    # Without the saved tensors, the indices would be zeros, which need no file.
    assert len(session.current.files) == 1 and "torch.load" in session.current.text


def test_a_dump_that_eager_mode_rejects_too_has_no_control(tmp_path):
    launcher = dump(tmp_path, BROKEN_RELU.format(how="compile_error"), "aot", 2, "minifier_launcher.py")
    session = session_for(launcher)
    assert not session.predicate.try_check(EAGER, session.current)
    broken = session.current.with_text(session.current.text.replace("aten.cos.default", "aten.linalg_inv.default"))
    assert "square" in session.predicate.try_check(EAGER, broken).message
