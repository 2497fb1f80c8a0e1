"""Passes over a PyTorch graph. They know the type of every value, so nearly every candidate is a valid program."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from shrink.core.case import Case, count_tokens
from shrink.core.edits import Edit, Pass, PassSet, Replacement, Span, combine
from shrink.passes.graph.form import CUT, DROP, END, USE, WRITE, Graph
from shrink.passes.graph.inputs import Value, counting, filled, input_source, random_integers, with_method
from shrink.passes.python.analysis.calls import LIGHT_BACKEND

# Above this many operations a run is slow, so it pays to spend more runs on smaller candidates.
_LARGE = 24
# A failure that needs no more operations in a row than the overlap lies whole in some slice.
_HUGE, _SLICE, _OVERLAP = 400, 96, 16
_CHOOSES = re.compile(r"(?<!soft)(?<!a)max|(?<!a)min|sort|topk|median|mode\b|kthvalue|unique")
_GRAD = ".requires_grad_()"


def _one(name: str, index: int, order: str) -> Edit:
    return Edit.replace(name, Span(index, index + 1), order)


def _positions(graph: Graph) -> list[int]:
    return [index for index, _ in graph.indexed("operation")]


def drop_settings(graph: Graph) -> Iterator[Edit]:
    """Config lines, options of `torch.compile`, contexts and marks."""
    for index, step in graph.indexed("setting", "option", "context", "mark"):
        # Without it, random numbers differ between eager and compiled code by design.
        seeds = graph.comparison and "fallback_random" in step.source and any(it.random for it in graph.steps)
        # Such a backend tells whose bug it is. It goes last, with a note for the report.
        if not seeds and not re.match(f"backend={LIGHT_BACKEND}", step.source):
            yield _one(f"drop {step.label}", index, DROP)


def drop_all_settings(graph: Graph) -> Iterator[Edit]:
    """One try while the graph is large. Which of them matters is cheaper to find out later."""
    if edits := list(drop_settings(graph)):
        yield Edit("drop all settings", combine(edits, 0)[0].replacements)


def make_up_data(graph: Graph) -> Iterator[Edit]:
    """One try without any recorded file, so that no early result holds real data that it does not need."""
    loaded = [(index, step.value) for index, step in graph.indexed("input") if "torch.load" in step.source]
    sources = {index: input_source(replace(value, data=None), "similar") for index, value in loaded}
    if sources:
        yield Edit("make up all data", tuple(Replacement(at, at + 1, WRITE + it) for at, it in sources.items()))


def keep_slice(graph: Graph) -> Iterator[Edit]:
    """Keep one short run of a huge graph's operations. Compiling each in turn costs less than bisecting does."""
    at = _positions(graph)
    if len(at) > _HUGE:
        for start in range(0, len(at) - _OVERLAP, _SLICE - _OVERLAP):
            yield _keeping(graph, at[start : start + _SLICE])


def keep_half(graph: Graph) -> Iterator[Edit]:
    """Keep one half of a large graph's operations."""
    at = _positions(graph)
    if len(at) > _LARGE:
        half = len(at) // 2
        for start in (half, 0, half // 2):
            yield _keeping(graph, at[start : start + half + 1])


def _keeping(graph: Graph, positions: list[int]) -> Edit:
    first, last = positions[0], positions[-1]
    name = f"keep {graph.steps[first].name} to {graph.steps[last].name}"
    return Edit(name, (Replacement(0, first, CUT), Replacement(last + 1, len(graph.steps), END)))


def end_early(graph: Graph) -> Iterator[Edit]:
    """Find the first operation after which the failure is there."""
    for index, step in graph.indexed("operation")[:-1]:
        if step.effect or not step.value.known or (step.value.grad if graph.of("gradient") else step.value.is_tensor):
            yield Edit.replace(f"end at {step.name}", Span(index + 1, len(graph.steps)), END, group="end")


def drop_outputs(graph: Graph) -> Iterator[Edit]:
    """Stop returning a value."""
    outputs = graph.indexed("output")
    if len(outputs) > 1:
        order = {step.name: index for index, step in enumerate(graph.steps)}
        for index, step in sorted(outputs, key=lambda it: order[it[1].source]):
            yield _one(f"do not return {step.source}", index, DROP)


def start_late(graph: Graph) -> Iterator[Edit]:
    """Keep only the last 2, 4, 8, ... operations. In a small graph, single cuts cost no more."""
    at = _positions(graph)
    for power in range(1, (len(at) - 1).bit_length() if len(at) > _LARGE // 2 else 0):
        name = f"start at {graph.steps[at[-(1 << power)]].name}"
        yield Edit.replace(name, Span(0, at[-(1 << power)]), CUT, group="start")


def cut_producers(graph: Graph) -> Iterator[Edit]:
    """Replace a value by an input, consumers first. Drop an effect."""
    returned = {step.source for step in graph.of("output")}
    for index, step in reversed(graph.indexed("operation")):
        if step.effect or ((step.value.is_tensor or step.value.literal) and step.name not in returned):
            yield _one(f"cut {step.name}", index, DROP if step.effect else CUT)


def cut_first_layer(graph: Graph) -> Iterator[Edit]:
    """Cut at once all that is made from one input. A pattern may need its operands alike, all transposed or none."""
    inputs, returned = {step.name for step in graph.of("input")}, {step.source for step in graph.of("output")}
    cuts = [
        Replacement(index, index + 1, CUT)
        for index, step in graph.indexed("operation")
        for operands in [graph.named.keys() & step.uses]
        if len(operands) == 1 and operands <= inputs and step.value.is_tensor and step.name not in returned
    ]
    if len(cuts) > 1:
        yield Edit(f"cut {len(cuts)} operations on inputs, from {graph.steps[cuts[0].start].name}", tuple(cuts))


def bypass_operations(graph: Graph) -> Iterator[Edit]:
    """Replace a value by an operand of its type."""
    for index, step in reversed(graph.indexed("operation")):
        for name in step.uses:
            if step.value.is_tensor and name in graph.named and graph.named[name].value.type == step.value.type:
                yield _one(f"{name} for {step.name}", index, USE + name)


def use_any_operation(graph: Graph) -> Iterator[Edit]:
    """Where the failure needs a kernel but not this one, a sine does, and the other operands go."""
    for index, step in graph.indexed("operation") if len(graph.of("operation")) <= _LARGE else ():
        operands = [graph.named[name] for name in step.uses if name in graph.named]
        is_last = not any(step.name in it.uses for it in graph.of("operation"))
        fitting = [it for it in operands if it.value.is_float and (is_last or it.value.type == step.value.type)]
        if len(operands) > 1 and fitting and step.value.is_tensor and not step.writes:
            operand = next((it for it in fitting if it.value.grad), fitting[0])
            yield _one(f"a sine for {step.name}", index, f"{WRITE}{operand.name}.sin()")


def simplify_gradient(graph: Graph) -> Iterator[Edit]:
    """Drop the backward pass, or differentiate the outputs' sum."""
    for index, step in graph.indexed("gradient"):
        yield _one("forward only", index, DROP)
        if step.source != "sum":
            yield _one("differentiate the sum", index, WRITE + "sum")


def respell_operations(graph: Graph) -> Iterator[Edit]:
    """Write an operation in the shorter form that a shape trace found for it."""
    for index, step in graph.indexed("operation"):
        if step.spelling and step.spelling != step.source:
            yield _one(f"respell {step.name}", index, WRITE + step.spelling)


def _plainer(graph: Graph, value: Value) -> Iterator[str]:
    if not value.is_float:
        yield from (filled(function, value) for function in ("zeros", "ones"))
        if value.low is not None and value.low < 0:
            # Such a number is mostly a mark, as for padding.
            yield input_source(replace(value, high=value.low), "similar")
        yield from [counting(value)] * (len(value.shape or ()) == 1)
        yield random_integers(value)
        return
    if not has_ties(graph):
        yield filled("ones", value)
    yield filled("randn" if value.low is None or value.low < 0 else "rand", value)
    yield input_source(replace(value, grad=False), "similar")


def has_ties(graph: Graph) -> bool:
    """Whether the two sides of a comparison might choose differently among equal values, and both be right."""
    return graph.comparison is not None and any(_CHOOSES.search(step.source) for step in graph.of("operation"))


def simplify_inputs(graph: Graph) -> Iterator[Edit]:
    """Plain constructors for recorded data, scales, layouts and `requires_grad`."""
    for index, step in graph.indexed("input"):
        if step.value.is_tensor:
            sources = list(dict.fromkeys(_plainer(graph, step.value)))
            if step.source.endswith(_GRAD):
                sources = [*(with_method(it, _GRAD[1:]) for it in sources), step.source.removesuffix(_GRAD)]
            for source in sources:
                # Without random numbers the seed goes too, and without the file its data.
                drops = any(word in step.source and word not in source for word in ("torch.rand", "torch.load"))
                if drops or count_tokens(source) < count_tokens(step.source):
                    yield _one(f"{step.name} = {source}", index, WRITE + source)


def merge_inputs(graph: Graph) -> Iterator[Edit]:
    """Replace an input by an earlier one of its type."""
    first: dict[object, str] = {}
    for index, step in graph.indexed("input"):
        if step.value.is_tensor and first.setdefault(step.value.type, step.name) != step.name:
            yield _one(f"{first[step.value.type]} for {step.name}", index, USE + first[step.value.type])


# These write no new operation, so they also serve for a live graph.
STRUCTURE: Sequence[Pass[Graph]] = (
    Pass(keep_slice, phase=0, share=0),
    Pass(drop_all_settings, phase=1),
    Pass(make_up_data, phase=1),
    Pass(keep_half, phase=2, share=0),
    Pass(end_early, phase=3),
    Pass(drop_outputs, phase=4, share=0.5),
    Pass(start_late, phase=5),
    Pass(cut_producers, phase=6, share=0),
    Pass(cut_first_layer, phase=7, share=0),
    Pass(bypass_operations, phase=7),
    Pass(simplify_gradient, phase=7, share=0),
    Pass(drop_settings, phase=7, share=0.5),
)
SPELLING: Sequence[Pass[Graph]] = (
    Pass(respell_operations, phase=0, share=1),
    Pass(simplify_inputs, phase=1, share=1),
    Pass(merge_inputs, phase=2, share=1),
    Pass(use_any_operation, phase=3, share=0),
)


class Graphs:
    """Turns graphs into cases, and remembers the graph of each, as a script does not say what its values were."""

    def __init__(self, render: Callable[[Graph], Case]) -> None:
        self._render = render
        self._graphs: dict[str, Graph] = {}

    def case(self, graph: Graph) -> Case:
        case = self._render(graph)
        self._graphs[case.digest] = graph
        return case

    def graph(self, case: Case) -> Graph:
        return self._graphs.get(case.digest, Graph(()))

    def cases(self, graph: Graph, edits: Iterable[Edit]) -> list[Case]:
        return [case for edit in edits for case in self._build(graph, edit)]

    def pass_set(self, passes: Sequence[Pass[Graph]]) -> PassSet[Graph]:
        return PassSet(self.graph, passes, self._build)

    def _build(self, graph: Graph, edit: Edit) -> Iterator[Case]:
        edited = graph.edited(edit.replacements)
        if not edited.of("operation") or (graph.comparison and not edited.of("output")):
            return
        if not self._render(edited).simpler_than(self._render(graph)):
            # A faithful input can be longer than the operations that it replaces.
            edited = graph.edited(edit.replacements, "plain")
        if edited.steps != graph.steps:
            yield self.case(edited)
