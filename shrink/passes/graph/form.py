"""A PyTorch graph as a list of steps, and what an edit does to it.

An edit of a graph counts steps where an edit of a text counts characters: a replacement covers some steps, and its
text says what becomes of them.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from shrink.core.edits import Replacement
from shrink.passes.graph.inputs import Fidelity, Value, input_source

DROP = ""
CUT = "cut"
"""Operations become inputs of the same shape."""
END = "end"
"""Operations go, with all that follow, and the graph returns what is left unused."""
USE = "use "
"""Followed by the name that takes the step's place."""
WRITE = "write "
"""Followed by the step's new source."""

# Strings and attributes match first, so that only variables reach the group. `name=` is a keyword.
_VARIABLE = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\.\w+|\b([A-Za-z_]\w*)\b(?!=[^=])""")
_MODE = re.compile(r"_(enter|exit)_(autocast|inference_mode)|set_grad_enabled")
_UNINITIALISED = re.compile(r"[._]empty")

Kind = Literal["setting", "option", "context", "gradient", "input", "mark", "operation", "output"]


def rename(source: str, names: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda match: names.get(match[1], match[0]), source)


@dataclass(frozen=True)
class Step:
    kind: Kind
    source: str
    """An expression, or a statement for a setting, a mark or an effect. A context is the head of a block."""
    name: str = ""
    effect: bool = False
    """An operation that is there for what it does, such as `x[0] = y`. Its name is only a label."""
    value: Value = Value()  # noqa: RUF009
    writes: tuple[str, ...] = ()
    random: bool = False
    constant: bool = False
    """An input that an exported module holds, as it holds its weights."""
    spelling: str = ""
    """A shorter source that gives the same in eager mode."""

    @cached_property
    def uses(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for name in _VARIABLE.findall(self.source) if name))

    @property
    def statement(self) -> str:
        return f"{self.name} = {self.source}" if self.name and not self.effect else self.source

    @property
    def sets_mode(self) -> bool:
        """Whether it switches autocast or gradients on or off for the operations that follow."""
        return self.kind == "operation" and _MODE.search(self.source) is not None

    @property
    def label(self) -> str:
        return self.name or self.source


class Definition(NamedTuple):
    """Top-level source that the script needs for as long as it mentions `word`."""

    word: str
    source: str


class Comparison(NamedTuple):
    """How the original script tells that a result is wrong."""

    function: str
    keywords: tuple[str, ...] = ()
    otherwise: str = ""
    """For a function that returns False: the statement that fails, with `{}` for the call."""
    of_memory: bool = False
    """Whether what is compared is which inputs and outputs share their memory."""


@dataclass(frozen=True)
class Graph:
    steps: tuple[Step, ...]
    definitions: tuple[Definition, ...] = ()
    comparison: Comparison | None = None
    fidelity: Fidelity = "similar"
    entry: str = "compile"
    """`torch.compile`; "fake" or "symbolic" tracing straight into Inductor; or a key of `exported.CALLS`."""
    suspects: tuple[str, ...] = ()
    """The operations that the compiler was working on when it failed."""

    @property
    def skips_dynamo(self) -> bool:
        return self.entry in ("fake", "symbolic")

    def of(self, *kinds: Kind) -> list[Step]:
        return [step for step in self.steps if step.kind in kinds]

    def indexed(self, *kinds: Kind) -> list[tuple[int, Step]]:
        return [(index, step) for index, step in enumerate(self.steps) if step.kind in kinds]

    @cached_property
    def named(self) -> dict[str, Step]:
        return {step.name: step for step in self.steps if step.name and not step.effect}

    @cached_property
    def mutated(self) -> list[str]:
        """The inputs that an operation writes to, directly or through a view."""
        storages = {self.named[name].value.storage for step in self.steps for name in step.writes if name in self.named}
        return [step.name for step in self.of("input") if step.value.storage in storages - {None}]

    def adding(self, *steps: Step) -> Graph:
        return replace(self, steps=(*self.steps, *steps))

    def without(self, kind: Kind) -> Graph:
        return replace(self, steps=tuple(step for step in self.steps if step.kind != kind))

    def edited(self, replacements: Iterable[Replacement], fidelity: Fidelity | None = None) -> Graph:
        """With whatever is then dead swept away."""
        orders = {index: text for start, end, text in replacements for index in range(start, end)}
        orders.update(_sizes_read_again(self.steps, orders))
        steps = list(_follow(self.steps, orders, fidelity or self.fidelity))
        if END in orders.values():
            steps += _unused_results(steps)
        return replace(self, steps=_without_dead_steps(steps))


def comparing(graph: Graph, comparison: Comparison) -> Graph:
    """What a graph writes to is a result too. What differs from run to run becomes an input of both sides."""
    seeded = any("fallback_random" in step.source for step in graph.of("setting", "option"))
    unstable = [
        Replacement(index, index + 1, CUT)
        for index, step in graph.indexed("operation")
        if (step.random and not seeded) or _UNINITIALISED.search(step.source)
    ]
    graph = graph.adding(*(Step("output", name) for name in graph.mutated))
    return replace(graph, comparison=comparison).edited(unstable)


def without_higher_order(graph: Graph) -> Graph:
    """Dynamo cannot trace most higher-order operators again, so their results become inputs."""
    tuples = {step.name for step in graph.of("operation") if "higher_order" in step.source and not step.value.is_tensor}
    cuts = [index for index, it in graph.indexed("operation") if "higher_order" in it.source or tuples & {*it.uses}]
    return graph.edited(Replacement(index, index + 1, CUT) for index in cuts)


def differentiated(graph: Graph, gradient: str = "") -> Graph:
    """With a backward pass, if any output has a gradient. The one that goes in is "sum", "random" or "hollow"."""
    values = {step: graph.named[step.source].value for step in graph.of("output")}
    outputs = [step for step, value in values.items() if value.grad or not value.known]
    if not outputs:
        return graph
    step = Step("gradient", gradient or ("random" if graph.comparison else "sum"))
    return graph.without("output").adding(*outputs, step).edited(())


def _sizes_read_again(steps: Sequence[Step], orders: Mapping[int, str]) -> dict[int, str]:
    """Cut, a symbolic size would become a constant. So it is read from the last tensor that is cut with it."""
    cut = {at: it for at, it in enumerate(steps) if orders.get(at) == CUT and it.kind == "operation" and not it.effect}
    sizes = {
        str(size): f"{step.name}.size({axis})"
        for step in cut.values()
        for axis, size in enumerate(step.value.shape or ())
        if size > 1
    }
    return {at: WRITE + sizes[it.value.literal] for at, it in cut.items() if it.value.literal in sizes}


def _follow(steps: Sequence[Step], orders: Mapping[int, str], fidelity: Fidelity) -> Iterator[Step]:
    renamed: dict[str, str] = {}
    ended: set[str] = set()
    for index, step in enumerate(steps):
        order = orders.get(index)
        if (order in (CUT, END) and step.kind != "operation") or (order == CUT and step.sets_mode):
            order = None
        if order == END or ended.intersection(step.uses):
            ended.add(step.name)
        elif order == DROP or (order == CUT and step.effect):
            pass
        elif order == CUT and step.value.is_tensor:
            yield Step("input", input_source(step.value, fidelity), step.name, value=step.value)
        elif order == CUT and step.value.literal:
            renamed[step.name] = step.value.literal
        elif order and order.startswith(USE):
            renamed[step.name] = rename(order.removeprefix(USE), renamed)
        elif order and order.startswith(WRITE):
            yield replace(step, source=rename(order.removeprefix(WRITE), renamed), spelling="")
        elif renamed.keys().isdisjoint(step.uses):
            yield step
        elif step.kind != "mark":
            writes = tuple(renamed.get(name, name) for name in step.writes)
            source, spelling = rename(step.source, renamed), rename(step.spelling, renamed)
            yield replace(step, source=source, spelling=spelling, writes=writes)


def _unused_results(steps: Sequence[Step]) -> list[Step]:
    used = {step.source for step in steps if step.kind == "output"}
    results: list[str] = []
    for step in reversed([step for step in steps if step.kind == "operation"]):
        if step.effect:
            results += [name for name in step.writes if name not in used]
        elif step.name not in used:
            if step.value.known and not step.value.is_tensor:
                continue
            results.append(step.name)
        used.update(step.uses)
    return [Step("output", name) for name in reversed(results)]


def _without_dead_steps(steps: Sequence[Step]) -> tuple[Step, ...]:
    inputs = {step.name for step in steps if step.kind == "input"}
    live = {step.source for step in steps if step.kind == "output"} - inputs
    for step in reversed(steps):
        if step.effect or step.name in live:
            live.update(step.uses, [step.name])
    kept, returned = [], set()
    for step in steps:
        if step.kind == "output":
            if step.source in live and step.source not in returned:
                returned.add(step.source)
                kept.append(step)
        elif step.kind == "mark":
            if live.intersection(inputs, step.uses):
                kept.append(step)
        elif not step.name or step.name in live:
            kept.append(step)
    return tuple(kept)
