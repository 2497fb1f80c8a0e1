"""The standalone files that a capture gives, the likeliest first."""

from __future__ import annotations

import itertools
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from shrink.core.case import Case
from shrink.core.options import Options
from shrink.interesting.controls import EAGER
from shrink.interesting.failures import POISONS_CONTEXT, Kind
from shrink.interesting.own_checks import is_wrong_result
from shrink.interesting.rejection import Reason, Rejection
from shrink.interesting.signature import Signature, observe, shown_failure
from shrink.interesting.tracebacks import INPUT
from shrink.passes.graph.first_cuts import around_suspects
from shrink.passes.graph.form import Comparison, Graph
from shrink.passes.graph.script import graph_case
from shrink.runners.job import Job, Outcome
from shrink.stages.capture import ir
from shrink.stages.capture.failure import shows
from shrink.stages.capture.recorded import Incident, Process, Recorded
from shrink.stages.graph.recording import (
    GRAPHS_PASSED,
    RecordedGraphs,
    comparison_of,
    latest_first,
    shape_traced,
    unfinished,
)
from shrink.stages.kernel.recording import kernels_of, without_misleading

SLICE, WHOLE_PROGRAM = "a slice of its Python code", "its whole program in one file"
_MOST_INCIDENTS, _MOST_KERNELS = 4, 24
_LARGE_GRAPH = 24
_WHOLE_NUMBER = re.compile(r"(?<![^\s(\[{,])-?\d+(?![\w./-])")
_ENTRIES = {
    "aoti": "the graph that it gave to AOTInductor",
    "core": "an exported graph",
    "save": "an exported graph",
    "fake": "a graph that Inductor lowered",
    "symbolic": "a graph that Inductor lowered",
}


@dataclass(frozen=True)
class Candidate:
    case: Case
    what: str
    """What of the command it is, as in "the launch of the Triton kernel add"."""
    in_other_words: bool = False
    """A tool stands for a library, which words an error in its own way and prints no stack."""
    doubt: str = ""
    """A sentence for the report."""

    def rejection_reason(self, signature: Signature, replay: Outcome) -> Rejection | None:
        replay = replace(replay, stderr=_with_modules(replay.stderr, signature.failure.message))
        reason, failure = signature.rejection_reason(self.case, replay), signature.failure
        if not reason:
            return self._judges_other_values(signature, replay)
        for other in observe(self.case, replay)[1][:1]:
            if other.kind is not failure.kind:
                break
            if self.in_other_words and other.message.removeprefix("error: ") in failure.message:
                return None
            # It crashes, or is stuck, in the project's same function, which is now the file's own.
            place = failure.stack[0] if failure.stack else failure.family
            if other.stack[:1] == (f"{INPUT} {place}",) and (replay.timed_out or other.message == failure.message):
                return None
        return reason

    def _judges_other_values(self, signature: Signature, replay: Outcome) -> Rejection | None:
        """The project's own check fails on any wrong value. Only floats may differ, since they are often random."""
        shown = shown_failure(signature, self.case, replay)
        if shown.kind is Kind.EXCEPTION and shown.frames and is_wrong_result(shown, self.case.text, Path()):
            wanted, found = (_WHOLE_NUMBER.findall(it.message) for it in (signature.failure, shown))
            if wanted != found:
                return Rejection(Reason.OTHER_FAILURE, shown.message)
        return None


def _with_modules(output: str, message: str) -> str:
    """What the message names with its module, as in `<class 'shop.Cart'>`, is in a slice's main module."""
    for name in re.finditer(r"(?:\w+\.)+(\w+)", message):
        output = re.sub(rf"\b__main__\.{name[1]}\b", name[0], output)
    return output


def suspects(recorded: Recorded, signature: Signature) -> list[Incident]:
    """The incidents that show the failure, and then the ends of the processes, since a crash raises nothing."""
    shown = sorted((it for it in recorded.incidents if shows(it, signature)), key=lambda it: not it.fatal)
    ends = sorted((it.end for it in recorded.processes if it.end.events), key=lambda it: (not it.fatal, -it.time))
    if signature.failure.kind in (Kind.EXCEPTION, Kind.MISMATCH) and shown:
        ends = []
    # The parent of a worker that failed raises the same error, but has compiled nothing.
    return sorted([*shown, *ends], key=lambda it: not (it.events or it.tool))[:_MOST_INCIDENTS]


class Candidates:
    def __init__(
        self,
        signature: Signature,
        name: str,
        options: Options,
        run: Callable[[Job], Outcome],
        warm_up: Callable[[Case], None] = lambda case: None,
    ) -> None:
        self.signature, self.options, self.run = signature, options, run
        self.warm_up = warm_up
        self.stem = name.removesuffix(".py")
        self.like = Case(name, "", "python {}", target=options.target)
        self._has_compared_graphs = False

    def of(self, recorded: Recorded, words: Sequence[str], output: str) -> Iterator[Candidate]:
        """`words` and `output` are the command's."""
        yield from self.compiled(recorded)
        yield from map(_tool_input, ir.calls_in([*ir.crashed_calls(output), words], self.stem))
        yield from self.sliced(recorded)

    def sliced(self, recorded: Recorded) -> Iterator[Candidate]:
        """The code that ran: the failing call, then its callers, and last the whole program."""
        # Not before it is needed, since LibCST alone takes a second.
        from shrink.stages.project.slicing import Imports, standalone_scripts

        processes = [it.process for it in suspects(recorded, self.signature)]
        machine = [it for first in processes[:1] for it in variables_of(first, "machine")]
        message = self.signature.failure.message
        # Only where eager mode is a control can the search remove a library's calls from a check.
        has_compiled = any(name.startswith("graph-") for process in processes for name in process)
        imports: Imports = "first for a check" if has_compiled else "after each call"
        facts = {GRAPHS_PASSED: "yes"} if self._has_compared_graphs else {}
        for case in standalone_scripts(recorded.folder, self.like.name, message, self.options.output, imports):
            what = WHOLE_PROGRAM if case.facts["slice"] == "program" else SLICE
            command = " ".join([*machine, case.command])
            yield Candidate(
                replace(case, command=command, target=self.like.target, facts={**case.facts, **facts}), what
            )

    def compiled(self, recorded: Recorded) -> Iterator[Candidate]:
        """What a compiler was seen to work on."""
        seen = set()
        for candidate in itertools.chain(*map(self._of_incident, suspects(recorded, self.signature))):
            if candidate.case.digest not in seen:
                seen.add(candidate.case.digest)
                yield candidate

    def _of_incident(self, incident: Incident) -> Iterator[Candidate]:
        yield from map(_tool_input, ir.recorded_call(incident, self.stem))
        for number in self._suspected(incident)[:1]:
            if record := incident.process.json(f"ir-{number}.json"):
                for case in ir.pipeline_run(record, self.stem):
                    yield Candidate(case, "the module that it gave to MLIR's Python bindings", in_other_words=True)
        machine, settings = (variables_of(incident.process, kind) for kind in ("machine", "settings"))
        # The interpreter's own errors cannot be had without it.
        for variables in [settings] if "TRITON_INTERPRET=1" in settings or not settings else [[], settings]:
            like = replace(self.like, command=" ".join([*machine, *variables, self.like.command]))
            for candidate in itertools.chain(self._kernels(incident, like), self._graphs(incident, like)):
                yield replace(candidate, case=replace(candidate.case, level="script"))

    def _suspected(self, incident: Incident) -> list[int]:
        """An exception comes from work that did not end. A GPU's fault, a crash or a wrong value can come later."""
        under_way = unfinished(incident.events)
        if self.signature.failure.kind is Kind.EXCEPTION:
            return under_way
        return list(dict.fromkeys([*under_way, *latest_first(incident.events)]))

    def _kernels(self, incident: Incident, like: Case) -> Iterator[Candidate]:
        # Whether a kernel's result is wrong, only the code that judged it can tell.
        if self.signature.failure.kind is Kind.MISMATCH or not self.options.reaches("kernel"):
            return
        records = filter(None, (incident.process.json(f"kernel-{it}.json") for it in self._suspected(incident)))
        has_graph = any(f"graph-{number}.json" in incident.process for number, _ in set(incident.events))
        for record in itertools.islice(records, _MOST_KERNELS):
            # The graph comes first for Inductor's kernels, so that the reduction can tell whose bug it is.
            if not (record["generated"] and has_graph):
                what = f"the {'launch' if 'grid' in record else 'compile'} of the Triton kernel {record['name']}"
                forms, kind = kernels_of(record, incident.process, like), self.signature.failure.kind
                for kernel in without_misleading(forms, kind, lambda check, it: not self.run(check.job(it)).passed):
                    yield Candidate(kernel.case, what)

    def _graphs(self, incident: Incident, like: Case) -> Iterator[Candidate]:
        failure, comparison = self.signature.failure, None
        if failure.kind is Kind.MISMATCH:
            recorded, message = incident.comparison, failure.message.partition(": ")[2]
            comparison = comparison_of(recorded, message) if recorded else Comparison("torch.testing.assert_close")
        suspected = set(self._suspected(incident))
        graphs = RecordedGraphs(incident.process, incident.events, lambda it: shape_traced(it, like, self.run))
        # A package of AOTInductor's runs unseen, so its graph may be the cause of any later error.
        is_packaged = any(record.get("entry") == "aoti" for record in graphs.records.values())
        if self.options.reaches("graph") and (is_packaged or suspected.intersection(graphs.records)):
            # Or the shape trace would start a server of its own, without Inductor.
            self.warm_up(like.with_text("import torch\ntorch.compile"))
            for number, graph in enumerate(graphs.forms(comparison, shows_late=failure.kind in POISONS_CONTEXT)):
                what = _ENTRIES.get(graph.entry.split()[0], "a graph that torch.compile captured")
                if not (number or comparison):
                    yield from (Candidate(it, f"a part of {what}") for it in self._parts(graph, like))
                self._has_compared_graphs |= comparison is not None
                yield Candidate(graph_case(graph, like), what)

    def _parts(self, graph: Graph, like: Case) -> Iterator[Case]:
        """Around the operations that the compiler failed at, so that a large graph need not be compiled again."""
        for cut in around_suspects(graph) if len(graph.of("operation")) > _LARGE_GRAPH else ():
            part = graph_case(graph.edited(cut.replacements), like)
            # Its inputs are made up, and could cause such an error by themselves.
            if self.run(EAGER.job(part)).passed:
                yield part


def _tool_input(case: Case) -> Candidate:
    return Candidate(case, f"the input of {os.path.basename(shlex.split(case.command)[0])}")


def variables_of(process: Process, kind: str) -> list[str]:
    """Those that the command set. A replay has shrink's own environment anyway."""
    variables = process.facts.get(kind, {}).items()
    return [f"{name}={shlex.quote(value)}" for name, value in variables if os.environ.get(name) != value]
