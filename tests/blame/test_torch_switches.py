"""Blame with the real PyTorch, on real bugs."""

import importlib
import re

import pytest

pytest.importorskip("torch")

from pytorch.forked import session_for
from pytorch.programs import real_bugs
from support import ROOT

from shrink.blame import culprit
from shrink.engine.ablation import Ablation
from shrink.guest.compat import torch_switches as parts
from shrink.runners.job import Job
from shrink.stages import first_stage
from shrink.stages.graph.switches import switches
from shrink.stages.graph.switches.trials import Switch, probed, seen_in

CASES = ROOT / "benchmarks/cases"


def blame(session):
    case = session.current
    return culprit.find(Ablation(session, case, session.baseline), first_stage(case))


@real_bugs
@pytest.mark.parametrize(
    ("case", "component", "workaround", "line"),
    [
        ("torch-layer-budget", "Dynamo", "automatic_dynamic_shapes = False", "budget in range(6)"),
        ("torch-bounded-history", "Dynamo", "DequeVariable.__init__", "frames.append"),
        ("torch-compact-cache", "Inductor", "make_fallback(torch.ops.aten.where,", ""),
        ("torch-slot-attention", "Inductor", "'_sfdp_pattern_'", "softmax(dim=-2)"),
    ],
)
def test_a_real_bug_gets_its_true_culprit_and_the_narrowest_workaround(case, component, workaround, line):
    session = session_for(CASES / case / "reference.py")
    found = blame(session)
    truth = re.search(r"(?m)^culprit = '(.*)'$", (CASES / case / "case.toml").read_text())[1]
    assert found.component == component
    assert re.search(truth, found.name)
    assert workaround in found.workaround
    assert re.fullmatch(rf"reference\.py:\d+: .*{re.escape(line)}.*" if line else "", "".join(found.source_lines))
    # No cache has kept the code of a run that passed.
    assert not session.run(Job(session.current)).passed


@real_bugs
@pytest.mark.slow
@pytest.mark.parametrize(
    "case", ["torch-event-forecaster", "torch-river-runoff", "torch-spectra-library", "torch-recipe-tags"]
)
def test_a_real_bug_outside_the_lowerings_that_have_a_switch_gets_its_true_culprit(case):
    folder = CASES / case
    truth = re.search(r"(?m)^culprit = '(.*)'$", (folder / "case.toml").read_text())[1]
    assert re.search(truth, blame(session_for(folder / "reference.py")).name)


@real_bugs
@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        "torch-abandoned-generator",
        "torch-dial-reader",
        "torch-hashing-segfault",
        "torch-langevin-sampler",
        "torch-plate-cooling",
        "torch-shape-field",
        "torch-spiking-tangents",
    ],
)
def test_a_real_bug_that_shows_far_from_its_cause_gets_its_true_culprit(case):
    folder = CASES / case
    truth = re.search(r"(?m)^culprit = '(.*)'$", (folder / "case.toml").read_text())[1]
    assert re.search(truth, name_for(folder / "reference.py"))


def name_for(file):
    session = session_for(file)
    return switches(Ablation(session, session.current, session.baseline)).name


COMPARED = """\
import torch

def f(x):
    {body}

x = torch.ones(1, 2, 2, 2).to(memory_format=torch.channels_last)
g = torch.compile(f, backend="eager")
{before}
torch.testing.assert_close(g(x), f(x))
"""
CONSUMES = "items = iter([0, 1, 2]); any(items); x = x + len(list(items))"


@real_bugs
@pytest.mark.parametrize(
    ("body", "before", "name"),
    [
        pytest.param(
            f"{CONSUMES}; return x",
            "",
            "tracing of any() (PolyfilledFunctionVariable on ListIteratorVariable)",
            marks=pytest.mark.slow,
        ),
        # The error is raised in the view.
        ("return torch.nn.functional.logsigmoid(x).view(-1)", "", "fake kernel of aten.log_sigmoid_forward"),
        ("return 1 / (x * zero)", "zero = 0.0; g(x); zero = -0.0", "reuse of compiled code (guards)"),
        # In a loop, a graph break at any call leaves the whole function to Python.
        pytest.param(f"for _ in (1, 2): {CONSUMES}\n    return x", "", "", marks=pytest.mark.slow),
    ],
)
def test_a_bug_of_tracing_is_named_only_by_what_cures_it_alone(body, before, name, tmp_path):
    (tmp_path / "a.py").write_text(COMPARED.format(body=body, before=before))
    assert name_for(tmp_path / "a.py") == name


@real_bugs
@pytest.mark.slow
def test_an_operator_that_trips_over_a_leaked_tensor_is_not_named():
    assert name_for(CASES / "torch-lens-calibration/reference.py") == ""


def test_a_cached_graph_is_compiled_again_and_a_mode_cannot_switch_a_setting_back_on(tmp_path):
    text = "import torch\ntorch.compile(lambda x: x.t(), options={'memory_planning': True})(torch.ones(2, 2))\n1 / 0\n"
    (tmp_path / "a.py").write_text(text)
    session, planning = session_for(tmp_path / "a.py"), Switch(parts.SETTING, "memory planning")
    assert planning in seen_in(session.run(probed(session.current)))
    seen = seen_in(session.run(probed(session.current, off=[(planning.kind, planning.name)])))
    assert planning not in seen
    assert Switch(parts.SETTING, "buffer reuse") in seen


def test_a_script_that_no_longer_compiles_has_no_switches(tmp_path):
    (tmp_path / "a.py").write_text("import torch\ntorch.compile\n1 / 0\n")
    session = session_for(tmp_path / "a.py")
    assert blame(session) is None


@real_bugs
def test_every_setting_and_fusion_exists():
    entries = [(it.component, entry) for it in parts.SETTINGS.values() for entry in it.off]
    for component, entry in entries + [(name, entry) for name, off in parts.NO_CACHES.items() for entry in off]:
        assert entry in importlib.import_module(parts.CONFIGS[component])._config
    for fusion in parts.FUSIONS.values():
        assert hasattr(getattr(importlib.import_module(fusion.module), fusion.owner), fusion.method)
