"""From what the recorder wrote of a process's graphs to the scripts that may fail as it did."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from shrink.core.case import Case
from shrink.core.json_lines import json_lines
from shrink.guest.recorder.log import EVENTS_FILE, FAILING_NODES, REASONS_FILE, STARTS, read_events
from shrink.passes.graph.form import Comparison, Graph, Step, comparing, differentiated, without_higher_order
from shrink.passes.graph.inputs import Fidelity, Value
from shrink.passes.graph.operators import without_operators
from shrink.passes.graph.reader import Record, module_text, read_graph
from shrink.passes.graph.script import shape_trace_case
from shrink.runners.job import Job, Outcome

Events = Sequence[tuple[int, str]]
"""Each record's number with what happened to it, oldest first."""

GRAPHS_PASSED = "graphs passed"
"""The fact of a slice whose command's graphs have all been compared with eager mode."""

# A wrong result can come from any graph, so each is tried, the latest first.
_MOST_SUSPECTS = 12


def events_in(files: Mapping[str, bytes]) -> Events:
    return [(number, event) for _, number, event in read_events(files.get(EVENTS_FILE, b""))]


def latest_first(events: Events) -> list[int]:
    return list(dict.fromkeys(number for number, _ in reversed(events)))


def unfinished(events: Events) -> list[int]:
    last = dict(events)
    return [number for number in latest_first(events) if last[number] in STARTS]


def comparison_of(recorded: Mapping[str, Any], message: str) -> Comparison:
    keywords = tuple(f"{name}={value}" for name, value in recorded["keywords"].items())
    if "assert" in recorded["function"]:
        return Comparison(recorded["function"], keywords)
    return Comparison(recorded["function"], keywords, f"assert {{}}, {message!r}" if message else "assert {}")


def shape_traced(graph: Graph, like: Case, run: Callable[[Job], Outcome], *, respell: bool = False) -> Graph:
    """One eager run tells the type and contents of each value, and what each operation writes to."""
    job = Job(shape_trace_case(graph, like, respell=respell), probes=("shape_trace",), collect=("graph-*",))
    return with_shape_trace(graph, run(job).files)


def with_shape_trace(graph: Graph, files: Mapping[str, bytes]) -> Graph:
    lines = {line["name"]: line for line in json_lines(files.get("graph-shapes", b""))}

    def informed(step: Step) -> Step:
        if step.name not in lines:
            return step
        line = lines[step.name]
        value = Value.read(line["value"], files)
        if step.kind == "input":
            return replace(step, value=replace(step.value, storage=value.storage))
        spelling = line["spelling"] if step.effect else line["spelling"].partition(" = ")[2]
        return replace(step, value=value, writes=tuple(line["writes"]), random=line["random"], spelling=spelling)

    return replace(graph, steps=tuple(informed(step) for step in graph.steps))


@dataclass
class RecordedGraphs:
    files: Mapping[str, bytes]
    events: Events
    trace: Callable[[Graph], Graph]
    """Adds the types of a graph's values."""
    source_of: Callable[[str], str] = module_text
    has_real_data: bool = False
    """Whether the recorded inputs are worth a try even for a graph that never ran."""

    @cached_property
    def records(self) -> dict[int, Record]:
        """The latest first. A crash may have cut one off."""
        texts = {number: self.files.get(f"graph-{number}.json", b"") for number in latest_first(self.events)}
        return {number: json.loads(text) for number, text in texts.items() if text.endswith(b"}")}

    @property
    def has_one_graph(self) -> bool:
        return len(self._at("torch")) == 1 and not self.files.get(REASONS_FILE)

    def forms(self, comparison: Comparison | None, *, shows_late: bool = False) -> Iterator[Graph]:
        """The scripts worth trying, the likeliest and shortest first. A GPU's fault may show in a later graph."""
        suspects = self._at("torch")[:_MOST_SUSPECTS]
        if not (comparison or shows_late):
            suspects = [it for it in unfinished(self.events) if it in suspects][:2] or suspects[:1]
        for number in suspects:
            yield from self._variants(number, "similar", comparison)
        for number in suspects:
            if (number, "forward") in self.events or self.has_real_data or "entry" in self.records[number]:
                yield from self._variants(number, "exact", comparison)
        has_backward = any(event == "backward" for _, event in self.events)
        for number in self._at("aten")[: 2 if comparison or has_backward else 1]:
            yield from self._variants(number, "similar", comparison)
            if self.has_real_data:
                yield from self._variants(number, "exact", comparison)

    def last_lowered(self) -> Graph | None:
        return next((form for it in self._at("aten")[:1] for form in self._variants(it, "similar", None)), None)

    def _at(self, level: str) -> list[int]:
        return [number for number, record in self.records.items() if record["level"] == level]

    def _variants(self, number: int, fidelity: Fidelity, comparison: Comparison | None) -> Iterator[Graph]:
        record, prefix = self.records[number], f"graph-{number}-"
        tensors = {name.removeprefix(prefix): self.files[name] for name in self.files if name.startswith(prefix)}
        suspects = tensors.get(FAILING_NODES, b"").decode(errors="replace").split()
        whole = read_graph({**record, "suspects": suspects}, tensors, self.source_of, fidelity)
        plain = without_operators(whole, record)
        for graph in [whole] if plain == whole else [plain, whole]:
            graph = self.trace(graph)
            if comparison:
                graph = comparing(graph, comparison)
            if not graph.of("operation") or (comparison and not graph.of("output")):
                continue
            if "entry" in record:
                yield from _exported(graph, record)
            else:
                yield from self._compiled(without_higher_order(graph) if record["level"] == "torch" else graph, number)

    def _compiled(self, graph: Graph, number: int) -> Iterator[Graph]:
        record, forms = self.records[number], [graph]
        if record["dynamic"] and "dynamic" not in record["options"]:
            # Unlike marks, this also covers the inputs that cuts will add.
            forms = [graph.without("mark").adding(Step("option", "dynamic=True")), *forms[: bool(graph.of("mark"))]]
        for form in forms:
            backward = (number, "backward") in self.events
            # A wrong result nearly always gives wrong gradients too.
            if (number, "hollow gradient") in self.events:
                yield differentiated(form, "hollow")
            if backward:
                yield differentiated(form)
            if graph.comparison or not backward:
                yield form
        if self.events.count((number, "forward")) > 1 and graph.fidelity == "exact":
            # CUDA graphs are recorded in the second call and replayed from the third.
            yield forms[0].adding(Step("context", "for _ in range(3):"))
        if record["level"] == "aten":
            yield replace(graph.without("mark"), entry="symbolic" if record["dynamic"] else "fake")


def _exported(graph: Graph, record: Record) -> Iterator[Graph]:
    """Weights that are inputs are shorter to write, but AOTInductor folds those that are constants."""
    entries = [record["entry"]]
    if record["entry"] == "aoti":
        entries = ["aoti run"] if graph.comparison else ["aoti", "aoti run"]
    elif graph.comparison:
        return
    as_inputs = replace(graph, steps=tuple(replace(step, constant=False) for step in graph.steps))
    for form in [graph] if as_inputs == graph else [as_inputs, graph]:
        yield from (replace(form, entry=entry) for entry in entries)
