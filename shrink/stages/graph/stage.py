"""From a script that uses `torch.compile`, or one of PyTorch's dumps, to the one graph that fails, and then less."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from shrink.core.case import Case
from shrink.core.edits import Edit
from shrink.guest.compat import torch_private
from shrink.guest.first_run import COMPARISON_FILE, REACHED_FILE
from shrink.guest.recorder.log import EVENTS_FILE, REASONS_FILE
from shrink.interesting.controls import compiles_graphs
from shrink.interesting.failures import Kind
from shrink.passes.graph.first_cuts import around_suspects, single_outputs
from shrink.passes.graph.form import Comparison, Graph
from shrink.passes.graph.private import adds_private_api
from shrink.passes.graph.reader import module_text
from shrink.passes.graph.script import graph_case
from shrink.passes.graph.shapes import SHAPES
from shrink.passes.graph.steps import SPELLING, STRUCTURE, Graphs, keep_half, keep_slice
from shrink.runners.job import Job
from shrink.stages.graph.dumps import is_dump, lowers_its_inputs
from shrink.stages.graph.recording import (
    GRAPHS_PASSED,
    RecordedGraphs,
    comparison_of,
    events_in,
    shape_traced,
    unfinished,
)
from shrink.stages.graph.switches import switches
from shrink.stages.graph.switches.trials import probed
from shrink.stages.kernel.recording import may_have_kernels
from shrink.stages.project.files import other_imports
from shrink.stages.script.backend import lower_backend
from shrink.stages.script.search import PythonSearch, can_capture, install_controls, tidy
from shrink.stages.stage import Stage

if TYPE_CHECKING:
    from shrink.engine.session import Session

# On `--resume`, a graph that is already this small is left to the general passes.
_REDUCED_TOKENS = 400
_MOST_RESPELLED = 100
_LONGEST_QUOTE = 120
_LIKELY_FORMS = 2
_NEEDS_PRIVATE_APIS = "The failing graph needs private APIs of PyTorch, so the script was reduced instead."
# The general passes take about half of a reduced graph's tokens.
_MOST_GROWTH = 2
# Dynamo adds this to an error that comes before there is a graph.
_WHILE_TRACING = "\nfrom user code:"
# How `assert_close` begins for a wrong type, shape or stride.
_OTHER_ATTRIBUTE = "AssertionError: The values for attribute"


def capture(session: Session) -> bool:
    """Adopts the failing graph as a script of its own, and makes the large cuts. False if the script stays."""
    case = session.current
    if not compiles_graphs(case) or not can_capture(case, session.options):
        return False
    if case.level != "script" and (case.level != "graph" or case.tokens < _REDUCED_TOKENS):
        return False
    session.attached(PythonSearch)
    install_controls(session)
    wrong_result = session.failure.kind is Kind.MISMATCH or _OTHER_ATTRIBUTE in session.failure.message
    recording = _recording(session, wrong_result)
    if _WHILE_TRACING in session.baseline.stderr and not unfinished(recording.events):
        return False
    comparison = _comparison(session, recording) if wrong_result else None
    if wrong_result and comparison is None:
        return False
    graphs = Graphs(lambda graph: graph_case(graph, case))
    script = case if _stands_alone(case) else None
    forms = (it for it in recording.forms(comparison) if not (script and _is_private_for_good(it)))
    was_private = False
    for number, graph in enumerate(forms):
        # A failure that stays when the graphs run eagerly is Dynamo's own, and no further form will show it.
        if number == _LIKELY_FORMS and script and not may_have_kernels(case) and lower_backend(session, ["eager"]):
            return False
        # The likeliest are worth a second try, since the command's may have been recorded without their data.
        if number == _LIKELY_FORMS and GRAPHS_PASSED in case.facts:
            return False
        cuts = _first_cuts(session, graph, recording) if not number and session.predicate.checks else []
        # A transform's steps come in pairs that no cut keeps together. The lowered graph, a later form, has none.
        parts, whole = (_public(it, script) for it in (graphs.cases(graph, cuts), [graphs.case(graph)]))
        was_private |= not whole
        if session.adopt_any(parts) or any(map(session.adopt, whole)):
            install_controls(session)
            session.search(graphs.pass_set(STRUCTURE), retry=False)
            _simplify(session, graphs)
            if script and adds_private_api(session.current.text, script.text) and session.adopt(script):
                session.note(_NEEDS_PRIVATE_APIS)
                return False
            # A few lines of a script can stand for many operations that all matter.
            return session.current.tokens <= case.tokens * _MOST_GROWTH or not session.adopt(case)
    if was_private:
        session.note(_NEEDS_PRIVATE_APIS)
    for reason in recording.files.get(REASONS_FILE, b"").decode(errors="replace").splitlines():
        session.note(f"A graph could not be recorded: {reason}. Reducing the script instead.")
    return False


def _stands_alone(case: Case) -> bool:
    """Whether it is the user's own script, and could be posted without its graph being taken out."""
    return case.level == "script" and not is_dump(case) and not other_imports(case.text)


def _is_private_for_good(graph: Graph) -> bool:
    """A form keeps its higher-order operators only when those without them have passed."""
    return graph.skips_dynamo or any("higher_order" in step.source for step in graph.of("operation"))


def _public(cases: list[Case], script: Case | None) -> list[Case]:
    return [it for it in cases if not (script and adds_private_api(it.text, script.text, for_good=True))]


def _first_cuts(session: Session, graph: Graph, recording: RecordedGraphs) -> list[Edit]:
    slices = list(keep_slice(graph))
    if not graph.comparison:
        return [*(list(around_suspects(graph)) or slices), *keep_half(graph)]
    # With no message to know it by, a wrong result must be shown to be this graph's before a part may stand for it.
    # It is, if the script is right while its only graph runs eagerly. That costs far less than a compile.
    is_shown = slices and recording.has_one_graph and session.run(probed(session.current, backend="eager")).passed
    return [*single_outputs(graph), *(slices if is_shown else ())]


def _simplify(session: Session, graphs: Graphs) -> None:
    """A graph whose structure has been cut."""
    graph = graphs.graph(session.current)
    if graph.comparison and not graph.of("gradient"):
        _note_first_difference(session, graph)
    # The same script, now with spellings.
    respell = len(graph.of("operation")) <= _MOST_RESPELLED
    graphs.case(shape_traced(graph, session.current, session.run, respell=respell))
    session.search(graphs.pass_set(SPELLING), retry=False)
    if graph.of("gradient") and not graph.comparison:
        _try_backward_alone(session, graphs)
    # These leave the recorded types out of date, so they come last.
    session.search(graphs.pass_set(SHAPES), retry=False)


def _note_first_difference(session: Session, graph: Graph) -> None:
    """The search has ended the graph as early as it stays wrong."""
    *before, last = graph.of("operation")
    after = f", when it is compiled together with {len(before)} before it" if before else ""
    session.note(f"The first operation whose result differs is `{last.statement[:_LONGEST_QUOTE]}`{after}.")


def _try_backward_alone(session: Session, graphs: Graphs) -> None:
    """The backward graph's own operations may fail with no autograd at all, and be fewer."""
    graph = _recording(session, with_comparison=False).last_lowered()
    if graph and (side := session.branch(graphs.case(graph))):
        side.search(graphs.pass_set(STRUCTURE), retry=False)
        _simplify(side, graphs)
        session.offer(side.current)


def sources_near(case: Case, folder: Path) -> Callable[[str], str]:
    """A job's folder is gone, but it held only the case and what lies beside the input."""

    def source_of(file: str) -> str:
        name = Path(file).name
        return case.text if name == case.name else module_text(file) or module_text(folder / name)

    return source_of


def _recording(session: Session, with_comparison: bool) -> RecordedGraphs:
    """That of the first run, where it will do. Or else what the probes write in another."""
    case, files = session.current, session.baseline.files
    source_of = sources_near(case, session.options.file.parent)
    is_whole = REACHED_FILE in files and (COMPARISON_FILE in files or not with_comparison)
    # A dump's harness may trace with fake tensors, or call Dynamo in a way of its own.
    if case.digest != session.original.digest or not is_whole or (is_dump(case) and not lowers_its_inputs(case)):
        probes = ("graphs", "graphs_comparison") if with_comparison else ("graphs",)
        files = session.run(Job(case, probes=probes, collect=("graph-*", EVENTS_FILE, REASONS_FILE))).files
    return RecordedGraphs(
        files, events_in(files), lambda graph: shape_traced(graph, case, session.run), source_of, is_dump(case)
    )


def _comparison(session: Session, recording: RecordedGraphs) -> Comparison | None:
    message = _message(session.baseline.stderr)
    if is_dump(session.current):
        failing = f"if not {{}}:\n    raise {torch_private.ACCURACY_ERROR}({message!r})"
        return Comparison("torch.allclose", ("rtol=0.001", "atol=0.001", "equal_nan=True"), failing)
    recorded = recording.files.get(COMPARISON_FILE)
    return comparison_of(json.loads(recorded), message) if recorded else None


def _message(stderr: str) -> str:
    found = re.findall(r"^[\w.]+Error(?:: (.*))?$", stderr, re.MULTILINE)
    return found[-1] if found else ""


def _reduce_as_python(session: Session) -> None:
    tidy(session)
    session.attached(PythonSearch).run()


STAGE = Stage(capture, controls=install_controls, reduce=_reduce_as_python, switches=switches)
