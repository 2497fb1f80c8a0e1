"""From a script that imports a project's modules, or libraries, to one that stands alone."""

from __future__ import annotations

import ast
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from shrink.core.case import Case, count_tokens
from shrink.core.command import Command, command_of
from shrink.core.languages import NEWER_SYNTAX
from shrink.engine.session import Session
from shrink.interesting.controls import compiles_graphs
from shrink.interesting.failures import Kind
from shrink.passes.project.modules import CannotJoin, joined
from shrink.runners.job import Job
from shrink.stages.project.data import stem_for_copies
from shrink.stages.project.files import Project, other_imports
from shrink.stages.project.slicing import Records, distinct
from shrink.stages.script import stage as script
from shrink.stages.script.controls import Controls
from shrink.stages.script.search import can_capture, install_controls, syntax_error

_STOP = "raise RuntimeError('all is imported')"


def capture(session: Session) -> bool:
    before = session.current
    if syntax_error(before.text) or not other_imports(before.text):
        return False
    _join_modules(session, {})
    may_gain = other_imports(session.current.text) or (before.level == "script" and _raises(session))
    if may_gain and can_capture(session.current, session.options) and not session.attached(_Libraries).wait():
        _slice(session)
    return session.current is not before


class _Libraries:
    """Copying a library's code is put off where the search may well remove its import first.

    A wrong result allows no coarse cuts, so a library that has no part in it would be slow to remove. And a command's
    slice has an import because the same call with the library's code did not fail alike.
    """

    def __init__(self, session: Session) -> None:
        self.session, self._have_waited = session, False

    def wait(self) -> bool:
        """Whether the script is first searched with its imports, which a control lets the search replace by values."""
        case, is_first = self.session.current, not self._have_waited
        self._have_waited = True
        if not (is_first and other_imports(case.text) and compiles_graphs(case)):
            return False
        is_wrong_result = self.session.attached(Controls).kind is Kind.MISMATCH
        return (is_wrong_result or case.facts.get("slice") == "call") and install_controls(self.session)


def _join_modules(session: Session, loaded: Mapping[str, str | None]) -> None:
    """Puts the whole of each project module that the script imports into it."""
    case, file = session.current, session.options.file.resolve()
    variables = {**os.environ, **dict(command_of(case).environment)}
    search_path: list[str | Path] = [file.parent, *filter(None, variables.get("PYTHONPATH", "").split(os.pathsep))]
    project = Project(Path.cwd(), search_path, loaded)
    try:
        text = joined(case.text, lambda name: None if project.locate(name) == file else project.find(name))
    except CannotJoin as reason:
        session.note(f"The project's modules were not put into one file, as {reason}.")
        return
    if syntax_error(text):
        session.note(f"The project's modules were not put into one file, as shrink cannot parse them. {NEWER_SYNTAX}")
    elif text != case.text and not _holds_the_control(session, text):
        session.adopt(_taking_in(case, text, {}))


def _slice(session: Session) -> None:
    """Adopts the failing call with the code that it needs, if that has fewer imports or is smaller."""
    case, imports = session.current, other_imports(session.current.text)
    session.working_on("slicing the code")
    install_controls(session)
    probed = case if _raises(session) else case.with_text(_stopped_after_imports(case.text))
    records = Records(session.run(Job(probed, fresh=True, probes=("frames",), collect=("frames-*",))).files)
    for text, files in distinct(records.calls(stem_for_copies(session.options), "last")):
        sliced, left = _taking_in(case, text.replace(_STOP, ""), files), other_imports(text)
        is_better = len(left) < len(imports) or (left == imports and sliced.simpler_than(case))
        if (
            is_better
            and not _holds_the_control(session, text)
            and not session.precheck_failure(sliced)
            and session.adopt(sliced)
        ):
            return
    # The run has shown where modules are that the script finds in its own way.
    _join_modules(session, records.modules)


def _holds_the_control(session: Session, text: str) -> bool:
    """Code that reads a variable which --control sets is the code under test. Edited, it could differ in any way."""
    variables = dict(Command.parse(session.options.control or "").environment)
    return any(name in text and name not in session.current.text for name in variables)


def _raises(session: Session) -> bool:
    return session.failure.kind in (Kind.EXCEPTION, Kind.MISMATCH)


def _stopped_after_imports(text: str) -> str:
    """A crash or a hang leaves no record, but the code that the script imports can be had without it."""
    imports = [it for it in ast.parse(text).body if isinstance(it, ast.Import | ast.ImportFrom)]
    lines, end = text.split("\n"), max((it.end_lineno or 0 for it in imports), default=0)
    return "\n".join([*lines[:end], _STOP, *lines[end:]])


def _taking_in(case: Case, text: str, files: Mapping[str, bytes]) -> Case:
    taken = case.taken_tokens + count_tokens(text)
    return replace(case, files={**case.files, **files}, taken_tokens=taken).with_text(text)


# What is left of a script after the search may need less of a library than the whole did.
STAGE = replace(script.STAGE, capture=capture, captures_again=True)
