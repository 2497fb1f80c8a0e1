"""The search over PyTorch's switches, against a stand-in compiler whose fault is known. It covers what needs a GPU."""

import itertools
import json
import statistics
from types import SimpleNamespace

import pytest

from shrink.core.blame import Effect
from shrink.core.case import Case
from shrink.engine.ablation import Ablation
from shrink.guest.probes.torch_switches import FILE
from shrink.interesting.failures import Failure, Kind
from shrink.runners.job import Outcome
from shrink.stages.graph.switches import switches
from shrink.stages.graph.switches.places import place_of, quoted_user_line
from shrink.stages.graph.switches.trials import Switch

PARTS = [
    *(("decomposition", f"aten.split{it}", "") for it in range(5)),
    *(("pass", f"pass{it}", "") for it in range(3)),
    *(("pattern", f"pattern{it}", "pass_pattern_0") for it in range(4)),
    *(("lowering", f"aten.reduce{it}", "") for it in range(9)),
    ("setting", "index propagation", ""),
    ("fusion", "horizontal fusion", ""),
    ("setting", "C++ vectorisation", ""),
    ("setting", "CUDA graphs", ""),
]
ADD = ("lowering", "aten.add", "pointwise")
TRITON_ERROR = 'Traceback (most recent call last):\n  File "/x/triton/compiler/compiler.py", line 3, in f\nKeyError: 1'


class StandIn(Ablation):
    """Fails whenever all of `needs` are on."""

    def __init__(self, *needs, kind=Kind.MISMATCH, device="cpu", output="", in_eager=False, views=()):
        case, outcome = Case("a.py", "import torch\ntorch.compile(f)\n", "python {}"), Outcome(1, stderr=output)
        super().__init__(SimpleNamespace(failure=Failure(kind, ""), baseline=outcome, original=case), case, outcome)
        self.needs, self.device, self.in_eager, self.views, self.runs = needs, device, in_eager, views, 0

    def judge(self, job):
        self.runs += 1
        if job.probes[0] == "eager":
            return Effect.FAILS if self.in_eager else Effect.PASSES, Outcome(0)
        request = json.loads(job.probes[0].partition(":")[2])
        off, kinds_off = request.get("off", []), request.get("kinds_off", [])
        on = [it for it in (*PARTS, ADD, *self.views) if list(it[:2]) not in off and it[0] not in kinds_off]
        components = ["Dynamo", "AOTAutograd", "Inductor"]
        if backend := request.get("backend"):
            on, components = [it for it in on if it[0] == "decomposition" and "decomp" in backend], ["Dynamo"]
        events = [*(("component", it, "") for it in components), ("device", self.device, ""), *on]
        outcome = Outcome(0, files={FILE: "\n".join(json.dumps([*it, ""]) for it in events).encode()})
        fails = all(it in on for it in self.needs) and bool(self.needs or not backend)
        return Effect.FAILS if fails else Effect.PASSES, outcome


def test_of_any_two_parts_that_a_failure_needs_the_later_is_named_in_few_runs():
    runs = []
    for earlier, later in itertools.combinations(PARTS, 2):
        ablation = StandIn(earlier, later)
        first, _, second = switches(ablation).name.partition(", with ")
        assert first == str(Switch(*later))
        if second:
            assert second.endswith(earlier[1])
            assert earlier[0] == later[0] or (earlier[0], later[0]) == ("pass", "pattern")
        runs.append(ablation.runs)
    assert statistics.median(runs) <= 16


def test_a_failure_that_needs_no_switch_gets_no_name_but_a_workaround():
    ablation = StandIn()
    finding = switches(ablation)
    assert (finding.component, finding.name) == ("Inductor", "")
    assert 'force_backend="aot_eager"' in finding.workarounds[0].python
    assert any(it.change.startswith("Inductor without passes") and it.effect is Effect.FAILS for it in ablation.trials)


def test_an_operator_that_only_makes_a_kernel_is_not_named():
    finding = switches(StandIn(ADD))
    assert (finding.name, finding.goes_away_without) == ("", ("lowering of aten.add",))
    assert switches(StandIn(ADD, PARTS[12])).name == "lowering of aten.reduce0"


@pytest.mark.parametrize(
    ("needs", "later", "name"),
    [(ADD, "expand", "aten.unfold"), (ADD, "as_strided", "aten.as_strided"), (PARTS[12], "expand", "aten.reduce0")],
)
def test_a_view_is_named_where_the_other_lowerings_only_feed_it(needs, later, name):
    views = [("view", f"aten.{it}", "") for it in ("unfold", later)]
    assert switches(StandIn(needs, views[0], views=views)).name == f"lowering of {name}"


@pytest.mark.parametrize(
    ("guilty", "kind", "output", "name", "look_below"),
    [
        (PARTS[12], Kind.GPU_FAULT, "", "", True),
        (PARTS[12], Kind.EXCEPTION, TRITON_ERROR, "", True),
        (PARTS[12], Kind.DEVICE_ASSERT, "", "lowering of aten.reduce0", True),
        (PARTS[5], Kind.GPU_FAULT, "", "pass pass0", False),
        (PARTS[-1], Kind.GPU_FAULT, "", "CUDA graphs", False),
    ],
)
def test_on_a_gpu_a_switch_that_may_only_hide_a_bug_of_triton_is_not_named(guilty, kind, output, name, look_below):
    finding = switches(StandIn(guilty, kind=kind, device="cuda", output=output))
    assert (finding.name, finding.look_below) == (name, look_below)


def test_a_lowering_that_trusts_a_wrong_fake_kernel_leaves_the_blame_to_that():
    class Mispredicting(StandIn):
        def judge(self, job):
            effect, outcome = super().judge(job)
            if effect is Effect.PASSES and '"lowering"' in job.probes[0] and "checks_layouts" not in job.probes[0]:
                error = "AssertionError: expected size 2==2, stride 1==0 at dim=0\nError in op: torch.ops.aten.reduce0"
                return Effect.UNKNOWN, Outcome(1, stderr=error)
            return effect, outcome

    assert switches(Mispredicting(PARTS[12])).name == "fake kernel of aten.reduce0"


def test_a_failure_of_eager_mode_is_not_the_compilers():
    finding = switches(StandIn(in_eager=True))
    assert (finding.component, finding.name, finding.tracker, finding.workarounds) == ("Eager PyTorch", "", "", ())


def traceback(*frames, error="KeyError: 1"):
    lines = (f'  File "/venv/torch/{file}", line 1, in {function}\n    code\n' for file, function in frames)
    return f"Traceback (most recent call last):\n{''.join(lines)}{error}\n"


def test_an_error_from_a_helper_is_its_callers():
    text = traceback(("_dynamo/variables/lists.py", "count"), ("_dynamo/variables/base.py", "as_python_constant"))
    assert place_of(text, Kind.EXCEPTION).name_in("Dynamo") == "count"


def test_a_function_that_only_reports_a_fault_is_not_named():
    late = traceback(("_dynamo/variables/lists.py", "count"), ("_dynamo/symbolic_convert.py", "step"))
    assert place_of(late, Kind.EXCEPTION).name_in("Dynamo") == ""
    waiting = traceback(("_inductor/cudagraph_trees.py", "run"))
    assert place_of(waiting, Kind.GPU_FAULT).name_in("Inductor") == ""
    assert place_of(waiting, Kind.EXCEPTION).name_in("Inductor") == "run"


def test_the_users_line_is_the_innermost_that_is_not_pytorchs():
    stack = [("/p/train.py", 9, "model(x)"), ("/p/net.py", 4, "self.norm(x)"), ("/venv/torch/nn/a.py", 1, "F.f(x)")]
    quoted = "".join(f'  File "{file}", line {line}, in f\n    {code}\n' for file, line, code in stack)
    assert quoted_user_line(f"KeyError: 1\n\nfrom user code:\n {quoted}\nSet it.") == "net.py:4: self.norm(x)"
    assert quoted_user_line(quoted) == ""


@pytest.mark.parametrize(("operator", "tracker"), [("aten.flip", "pytorch/pytorch"), ("mine.flip", "")])
def test_a_failed_check_of_strides_names_the_operators_fake_kernel(operator, tracker):
    error = f"AssertionError: expected size 3==3, stride 1==4 at dim=0\nError in op: torch.ops.{operator}.default\n"
    finding = switches(StandIn(kind=Kind.EXCEPTION, output=error))
    assert (finding.name, finding.tracker) == (f"fake kernel of {operator}", tracker)


def lowering_error(target):
    return f"InductorError: LoweringException: KeyError: 1\nand more\n  target: {target}\n  args[0]: 1\n"


@pytest.mark.parametrize(
    ("needs", "target", "name"),
    [
        ([PARTS[12]], "flex_attention", "lowering of flex_attention"),
        ([PARTS[12]], "aten.view.default", "lowering of aten.view"),
        ([PARTS[12]], "aten.reduce0.default", "lowering of aten.reduce0"),
        ([PARTS[5]], "flex_attention", "pass pass0"),
        ([], "flex_attention", "lowering of flex_attention"),
        ([], "aten._local_scalar_dense.default", ""),
    ],
)
def test_a_lowering_that_raises_is_named_and_not_that_of_its_operand(needs, target, name):
    assert switches(StandIn(*needs, kind=Kind.EXCEPTION, output=lowering_error(target))).name == name


@pytest.mark.parametrize(("function", "name"), [("decompose_scan", "pass decompose_scan"), ("remove_noops", "")])
def test_a_pass_that_no_run_can_leave_out_is_named_where_it_raises(function, name):
    observer = ("fx/passes/graph_transform_observer.py", "apply_gm_pass")
    output = traceback(observer, ("_inductor/fx_passes/post_grad.py", function), ("_subclasses/fake_impls.py", "item"))
    assert switches(StandIn(kind=Kind.EXCEPTION, output=output)).name == name
