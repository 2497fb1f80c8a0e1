"""Every edit of a graph gives a valid, simpler program, and the search finds the operations that matter."""

import builtins
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")

from shrink.core.case import Case  # noqa: E402
from shrink.core.edits import Replacement  # noqa: E402
from shrink.engine.search import Search  # noqa: E402
from shrink.guest.probes.shape_trace import trace_shapes  # noqa: E402
from shrink.interesting.predicate import Verdict  # noqa: E402
from shrink.interesting.rejection import Reason, Rejection  # noqa: E402
from shrink.passes.graph.first_cuts import around_suspects, single_outputs  # noqa: E402
from shrink.passes.graph.form import CUT, Comparison, Graph, Step, comparing, differentiated  # noqa: E402
from shrink.passes.graph.inputs import Value, input_source  # noqa: E402
from shrink.passes.graph.script import graph_case, shape_trace_case  # noqa: E402
from shrink.passes.graph.steps import SPELLING, STRUCTURE, Graphs, keep_slice  # noqa: E402
from shrink.stages.graph.recording import with_shape_trace  # noqa: E402

LIKE = Case("graph.py", "", "python {}")
OPERATIONS = [
    "torch.ops.aten.add.Tensor({}, {})",
    "torch.ops.aten.mm.default({}, {})",
    "torch.ops.aten.permute.default({}, [1, 0])",
    "torch.ops.aten._softmax.default({}, -1, False)",
    "torch.where({0} > 0, {0}, {1})",
    "{}[{}.argmax(0)]",
    "torch.ops.aten.sum.dim_IntList({}, [1], True).expand(4, 4)",
    "{}.clone().mul_({})",
]


@pytest.fixture
def shape_traced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(builtins, "trace_shapes", trace_shapes, raising=False)
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)

    def traced(graph):
        run(shape_trace_case(graph, LIKE, respell=True))
        return with_shape_trace(graph, {it.name: it.read_bytes() for it in tmp_path.glob("graph-*")})

    return traced


def run(case):
    for name, content in case.files.items():
        with open(name, "wb") as file:
            file.write(content)
    exec(compile(case.text, case.name, "exec"), {})


def random_graph(seed, length):
    chance, value = random.Random(seed), Value(True, None, (4, 4), (4, 1), grad=True)
    steps = [Step("input", input_source(value, "similar"), name, value=value) for name in ("a", "b")]
    for index in range(length):
        operands = steps[-1].name, chance.choice(steps).name
        steps.append(Step("operation", chance.choice(OPERATIONS).format(*operands), f"v{index}"))
    return Graph((*steps, Step("output", steps[-1].name)))


@pytest.mark.parametrize("seed", range(6))
def test_every_edit_gives_a_program_that_runs(seed, shape_traced):
    graph = shape_traced(random_graph(seed, 26 if seed == 5 else 8))
    graph = comparing(graph, Comparison("torch.testing.assert_close")) if seed % 3 else graph
    graph = differentiated(graph) if seed > 2 else graph
    language = Graphs(lambda it: graph_case(it, LIKE)).pass_set([*STRUCTURE, *SPELLING])
    edits = [edit for definition in language.passes for edit in definition.edits(graph)]
    cases = [case for edit in edits for case in language.build(graph, edit)]
    assert len(cases) > 20
    for case in cases:
        run(case)


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_around_a_suspect_grow_and_run(seed, shape_traced):
    graph = replace(shape_traced(random_graph(seed, 40)), suspects=("v20",))
    parts = [graph.edited(edit.replacements) for edit in around_suspects(graph)]
    assert [len(it.of("operation")) for it in parts] == [1, 5, 17]
    for part in parts:
        assert part.named["v20"].kind == "operation"
        run(graph_case(part, LIKE))


@pytest.mark.parametrize("length", [401, 480, 496, 497])
def test_any_sixteen_operations_in_a_row_lie_in_one_slice_of_a_huge_graph(length):
    value = Value(True, None, (2,), (1,))
    steps = [Step("operation", f"v{it}.sin()", f"v{it + 1}", value=value) for it in range(length)]
    graph = Graph((Step("input", "torch.randn(2)", "v0", value=value), *steps, Step("output", f"v{length}")))
    slices = [{it.name for it in graph.edited(edit.replacements).of("operation")} for edit in keep_slice(graph)]
    assert max(map(len, slices)) == 96 and sum(map(len, slices)) < 1.25 * length
    for start in range(length - 15):
        assert any(it.issuperset(step.name for step in steps[start : start + 16]) for it in slices)


def test_a_part_keeps_the_sizes_that_it_computes(shape_traced):
    graph = random_graph(0, 8).without("output")
    sizes = Step("operation", "a.size(0)", "size"), Step("operation", "size // 2", "half")
    graph = shape_traced(graph.adding(*sizes, Step("operation", "v7[:half]", "last"), Step("output", "last")))
    graph = replace(graph, suspects=("last",))
    part = graph.edited(next(around_suspects(graph)).replacements)
    assert [it.name for it in part.of("operation")] == ["size", "half", "last"]


def test_an_output_alone_keeps_the_writes_to_its_memory_and_no_others(shape_traced):
    value = Value(True, None, (4,), (1,))
    steps = [Step("input", "torch.randn(4)", name, value=value) for name in ("cache", "log", "v0")]
    steps += [Step("operation", "cache[:2]", "head"), Step("operation", "head.add_(1)", "effect", effect=True)]
    steps += [Step("operation", f"v{n}.sin()", f"v{n + 1}") for n in range(6)]
    steps += [Step("operation", "log.copy_(v6)", "effect_1", effect=True), Step("output", "v6")]
    graph = comparing(shape_traced(Graph(tuple(steps))), Comparison("torch.testing.assert_close"))
    [alone] = [graph.edited(edit.replacements) for edit in single_outputs(graph)]
    assert [step.source for step in alone.of("operation", "output")] == ["cache[:2]", "head.add_(1)", "cache"]


@pytest.mark.parametrize("seed", range(5))
def test_two_neighbours_among_500_operations_are_found_in_few_runs(seed):
    value, at = Value(True, None, (2,), (1,)), random.Random(seed).randrange(499)
    steps = [Step("input", "torch.randn(2)", "v0", value=value)]
    for index in range(500):
        method = {at: "first", at + 1: "second"}.get(index, "other")
        steps.append(Step("operation", f"v{index}.{method}()", f"v{index + 1}", value=value))
    graphs, tried = Graphs(lambda it: graph_case(it, LIKE)), set()

    def try_candidate(case, cancel):
        tried.add(case.digest)
        return Verdict(None if "first" in case.text and "second" in case.text else Rejection(Reason.OTHER_FAILURE))

    subject = SimpleNamespace(slots=1, has_runs_left=True, try_candidate=try_candidate, working_on=lambda what: None)
    subject.current = graphs.case(Graph((*steps, Step("output", "v500"))))
    subject.accept = lambda case, verdict: setattr(subject, "current", case)
    Search(subject, graphs.pass_set(STRUCTURE)).run(retry=False)
    assert len(graphs.graph(subject.current).of("operation")) == 2
    assert len(tried) < 35


@pytest.mark.parametrize(
    ("source", "spelling"),
    [
        ("torch.ops.aten.sum.dim_IntList(x, [1], True)", "x.sum(1, True)"),
        ("torch.ops.aten.sub.Tensor(x, x)", "x - x"),
        ("torch.ops.aten.slice.Tensor(x, 1, 1, 9223372036854775807)", "x[:, 1:]"),
        ("torch.ops.aten.permute.default(x, [1, 0])", "x.T"),
        ("torch.ops.prims.convert_element_type.default(x, torch.int32)", "x.int()"),
        ("torch.ops.aten.add.Tensor(x, x, alpha=2)", "x.add(x, alpha=2)"),
    ],
)
def test_operations_get_the_spelling_that_people_use(source, spelling, shape_traced):
    graph = Graph((Step("input", "torch.randn(3, 4)", "x"), Step("operation", source, "y"), Step("output", "y")))
    assert shape_traced(graph).named["y"].spelling == spelling


@pytest.mark.parametrize(
    "tensor",
    [
        lambda: torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),
        lambda: torch.randn(9, 8)[2:, ::2],
        lambda: torch.randn(1, 12).expand(4, 12),
        lambda: torch.rand(20, dtype=torch.bfloat16) * 50 + 100,
        lambda: torch.randint(-3, 90, (5, 5), dtype=torch.int16),
        lambda: torch.full((4, 4), -torch.inf).triu(1),
        lambda: torch.randn(4, 4) > 0,
        lambda: torch.tensor(2.5),
        lambda: torch.zeros(0, 3),
        lambda: torch.randn(12, dtype=torch.complex64),
    ],
)
def test_an_input_stands_for_the_value_that_was_seen(tensor, shape_traced):
    from shrink.guest.graph_values import Describer

    real, describer = tensor(), Describer("", floats=False)
    value = Value.read(describer.describe("x", real), describer.files)
    if value.data:
        with open(value.file, "wb") as file:
            file.write(value.data)
    made = eval(input_source(value, "similar"))
    assert (made.shape, made.dtype, made.stride()) == (real.shape, real.dtype, real.stride())
    if not real.is_floating_point() or not real.isfinite().all():
        assert made.equal(real)
    elif real.numel() and real.min() > 0:
        assert made.min() > 0


def test_random_operations_do_not_reach_a_comparison(shape_traced):
    steps = [Step("input", "torch.ones(9)", "x"), Step("operation", "torch.rand_like(x)", "noise")]
    graph = shape_traced(Graph((*steps, Step("operation", "x + noise", "y"), Step("output", "y"))))
    assert [it.name for it in comparing(graph, Comparison("torch.equal")).of("operation")] == ["y"]


def test_a_size_that_is_cut_with_a_tensor_stays_symbolic_and_alone_becomes_a_number(shape_traced):
    value = Value(True, None, (5, 6), (6, 1))
    sources = {"n": "a.size(0)", "b": "a.sin()", "c": "b.view(n, 2, 3)"}
    operations = [Step("operation", source, name) for name, source in sources.items()]
    graph = Graph((Step("input", input_source(value, "similar"), "a", value=value), *operations, Step("output", "c")))
    graph = shape_traced(graph)
    both, alone = (graph.edited([Replacement(1, end, CUT)]) for end in (3, 2))
    assert (both.named["n"].source, "a" in both.named) == ("b.size(0)", False)
    assert alone.named["c"].source == "b.view(5, 2, 3)"
    run(graph_case(both, LIKE))
