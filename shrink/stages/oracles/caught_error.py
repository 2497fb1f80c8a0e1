"""Lets through an error that a script catches, and then only prints or puts in its own words.

Those words are the same for any error, so a reduction that kept only them could end at another bug.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from shrink.core.case import Case
from shrink.core.command import python_call
from shrink.core.edits import Replacement, splice
from shrink.core.json_lines import json_lines
from shrink.guest.probes import caught
from shrink.interesting import baseline
from shrink.interesting.failures import Failure, Kind, identify
from shrink.interesting.own_checks import is_wrong_result
from shrink.interesting.signature import first_failure, observe
from shrink.interesting.wording import normalise
from shrink.passes.python.analysis.program import Program
from shrink.passes.python.analysis.source import callee
from shrink.runners.executor import Executor
from shrink.runners.job import Job, Outcome
from shrink.stages.oracles import Rewritten
from shrink.stages.script.search import syntax_error

_EXITS = ("exit", "_exit", "quit", "fail")


@dataclass(frozen=True)
class _Caught:
    lines: list[int]
    """That of the handler, and then those of the calls that led to it."""
    is_compilers: bool
    words: list[str]
    traceback: str


def failing_form(case: Case, outcome: Outcome, executor: Executor) -> Rewritten | None:
    options, patterns = executor.options, baseline.patterns(executor.options)
    uses_a_compiler = outcome.profile is not None and outcome.profile.uses_a_compiler
    if "except" not in case.text or not python_call(case) or not (uses_a_compiler or patterns):
        return None
    failure = first_failure(case, outcome)
    is_own = failure is None or is_wrong_result(failure, case.text, options.file.parent)
    if not is_own or (failure and failure.kind is Kind.MISMATCH) or options.wrong or syntax_error(case.text):
        return None
    program = Program(case.text)
    handlers = program.all(ast.ExceptHandler)

    def is_meant(error: _Caught, handler: ast.ExceptHandler) -> bool:
        """Any error that the signature names, or a compiler's that the script's own words stand for."""
        said = identify(error.traceback, 1)
        if patterns and said and all(it.search(said.detail) for it in patterns):
            return True
        if not error.is_compilers or not all(it.search(outcome.output) for it in patterns):
            return False
        if failure:
            return _gives_up(handler) or not (patterns or _falls_back(handler))
        return not patterns and any(it in outcome.output for it in error.words)

    for error in reversed(_caught_in(case, program, executor)):
        handler = max((it for it in handlers if it.lineno <= error.lines[0]), key=lambda it: it.lineno)
        if not is_meant(error, handler):
            continue
        form = case.with_text(splice(case.text, _raising(program, error.lines)))
        if _shows(observe(form, executor.run(Job(form, fresh=True)))[1], error):
            return Rewritten(form, f"Line {handler.lineno} catches an error, so shrink lets that through.")
    return None


def _caught_in(case: Case, program: Program, executor: Executor) -> list[_Caught]:
    """The first that each handler caught."""
    watched = []
    for handler in program.all(ast.ExceptHandler):
        if handler.type:
            watched.append(Replacement(*program.span(handler.type), f"{caught.FUNCTION}({program.code(handler.type)})"))
        else:
            end = program.span(handler).start + len("except")
            watched.append(Replacement(end, end, f" {caught.FUNCTION}(BaseException)"))
    if not watched:
        return []
    job = Job(case.with_text(splice(case.text, watched)), probes=("caught",), collect=(caught.FILE,))
    return [_Caught(**it) for it in json_lines(executor.run(job).files.get(caught.FILE, b""))]


def _gives_up(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    if isinstance(last, ast.Expr):
        return isinstance(last.value, ast.Call) and callee(last.value) in _EXITS
    return isinstance(last, ast.Raise | ast.Assert)


def _falls_back(handler: ast.ExceptHandler) -> bool:
    """Whether it computes a value in another way. A later failure may then have a cause of its own."""
    values = (it.value for it in ast.walk(handler) if isinstance(it, ast.Assign | ast.Return) and it.value)
    names = ({it.id for it in ast.walk(value) if isinstance(it, ast.Name)} for value in values)
    return any(used and handler.name not in used for used in names)


def _raising(program: Program, lines: list[int]) -> Iterator[Replacement]:
    """Each handler that the error would meet on its way out raises it again."""
    for statement in program.all(ast.Try):
        if any(statement.lineno <= line <= (statement.end_lineno or 0) for line in lines):
            for body in (it.body for it in statement.handlers):
                yield Replacement(program.span(body[0]).start, program.span(body[-1]).end, "raise")


def _shows(found: list[Failure], error: _Caught) -> bool:
    wanted = identify(error.traceback, 1)
    return wanted is not None and any(normalise(it.message) == normalise(wanted.message) for it in found)
