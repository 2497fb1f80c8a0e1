"""A Python script as the user wrote it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import replace

from shrink.core.case import Case
from shrink.core.command import python_call
from shrink.core.errors import InputError
from shrink.core.files import members
from shrink.core.languages import NEWER_SYNTAX
from shrink.core.options import Options
from shrink.engine.session import Session
from shrink.interesting.controls import EAGER, EAGER_DEFINED, compiles_graphs
from shrink.interesting.failures import Kind
from shrink.passes.python import guards, layout
from shrink.passes.python.analysis.program import Program
from shrink.passes.python.near_misses import near_misses
from shrink.passes.text import TEXT
from shrink.runners.executor import Executor
from shrink.stages.accuracy.result import note_figures
from shrink.stages.further_files import drop_members
from shrink.stages.graph.dumps import prepare_dump
from shrink.stages.kernel.recording import kernels_job, may_have_kernels
from shrink.stages.project.files import other_imports, with_versions
from shrink.stages.script.backend import lower_backend
from shrink.stages.script.coarse import cut_coarsely, halve
from shrink.stages.script.controls import Controls, interpreted_forms
from shrink.stages.script.search import PythonSearch, can_capture, can_probe, install_controls, syntax_error, tidy
from shrink.stages.stage import Stage

_LARGEST_SCRIPT = 32 << 20
# A result this large is one that the budget cut short, and laying it out would overrun that.
_MOST_LAID_OUT = 10_000


def prepare(case: Case, options: Options) -> Case:
    if len(case.text) > _LARGEST_SCRIPT:
        raise InputError(f"{case.name} is larger than the limit for Python, {_LARGEST_SCRIPT >> 20} MiB")
    case = replace(case, command=case.command or " ".join(["python {}", *map(shlex.quote, options.args)]))
    if options.target and not python_call(case):
        raise InputError("--target needs the command to be `python {}`, with arguments or variables at most")
    return prepare_dump(replace(case, target=options.target), options.file.parent)


def look_ahead(case: Case, executor: Executor) -> None:
    """These are guesses, since the failure may not be known yet."""
    options = executor.options
    if not (may_have_kernels(case) or compiles_graphs(case)) or not can_capture(case, options):
        return
    compares = bool(guards.comparisons(Program(case.text)))
    # On a GPU these runs take turns, and a kernel that faults needs no eager mode.
    if compiles_graphs(case) and options.reaches("graph") and (compares or not executor.on_gpu(case)):
        executor.prefetch([(EAGER_DEFINED if compares else EAGER).job(case)], spare=1)
    if may_have_kernels(case):
        for form in interpreted_forms(case):
            executor.runner.prepare(form)
        if options.reaches("kernel") and (compares or not is_recorded(case, options)):
            executor.prefetch([kernels_job(case)])


def is_recorded(case: Case, options: Options) -> bool:
    return can_probe(case, options) and options.reaches("graph") and not case.target


def first_cuts(session: Session) -> None:
    # Also ahead of the search, which the budget may end.
    drop_members(session)
    halve(session)


def reduce(session: Session) -> None:
    cut_coarsely(session)
    if problem := syntax_error(session.current.text):
        _reduce_as_text(session, problem)
        return
    search = session.attached(PythonSearch)
    if can_capture(session.current, session.options) and not may_have_kernels(session.current):
        lower_backend(session)
    tidy(session)
    search.run()


def _reduce_as_text(session: Session, problem: str) -> None:
    is_the_failure = session.failure.message.startswith(("SyntaxError", "IndentationError", "TabError"))
    if is_the_failure and not session.options.signature:
        raise InputError(f"{session.current.name} is not valid Python: {problem}")
    advice = "" if is_the_failure or not problem.startswith("line") else f" {NEWER_SYNTAX}"
    session.note(f"shrink cannot parse this file ({problem}), so it reduces it as plain text.{advice}")
    session.search(TEXT)


def explain(session: Session) -> None:
    controls = session.attached(Controls)
    if can_probe(session.current, session.options) and not controls.install() and controls.failure:
        if fault := controls.kernels_fault(session.current):
            session.note(f"In the result, {fault}.")
        else:
            session.note(f"No control was available: {controls.failure}")
    if controls.kind is Kind.MISMATCH and not session.predicate.checks:
        session.note(
            "This is a wrong result, and almost any edit would make its check fail for another reason. So only "
            "code that the check does not depend on was removed. Give --control, a command under which the "
            "script passes, to go further."
        )
    note_figures(session)
    if packages := _outside_imports(session.current):
        session.note(f"The result still imports {', '.join(with_versions(packages, session.current, session.run))}.")
    if session.current.target:
        session.note(f"The result still needs a GPU, or: shrink --check --target {session.current.target}")


def _outside_imports(case: Case) -> list[str]:
    modules = [text for name, text in case.further_texts.items() if name.endswith(".py")]
    imported = {it for text in [case.text, *modules] if not syntax_error(text) for it in other_imports(text)}
    archived = {part.removesuffix(".py") for name in members(case.files) for part in name.split("/")}
    return sorted(imported - ({".", *archived} if archived else set()))


def present(session: Session) -> Iterator[Case]:
    if session.current.tokens < _MOST_LAID_OUT and not syntax_error(session.current.text):
        yield session.current.with_text(layout.readable(session.current.text))


STAGE = Stage(
    controls=install_controls,
    reduce=reduce,
    prepare=prepare,
    is_recorded=is_recorded,
    look_ahead=look_ahead,
    first_cuts=first_cuts,
    explain=explain,
    present=present,
    near_misses=near_misses,
)
