"""The one list of stages, and the way down it. A new stage is a module with a `STAGE`, and a line in the list."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shrink.core.languages import language_of

if TYPE_CHECKING:
    from shrink.core.case import Case
    from shrink.engine.session import Session
    from shrink.stages.stage import Stage


@dataclass(frozen=True)
class Listed:
    module: str
    """Below `shrink.stages`. It is imported only when it is needed, since LibCST alone takes a second."""
    level: str
    """What `--level` and the report call it."""
    inputs: tuple[str, ...] = ()
    """The languages whose files begin here."""
    follows: tuple[str, ...] = ()
    """The modules of the stages that it can be captured from."""

    @property
    def stage(self) -> Stage:
        stage: Stage = importlib.import_module(f"shrink.stages.{self.module}").STAGE
        return stage


_SCRIPT, _PROJECT, _GRAPH, _KERNEL = "script.stage", "project.stage", "graph.stage", "kernel.stage"
STAGES = (
    Listed(_SCRIPT, "script", inputs=("python",)),
    # Here, so that it is the last resort: one file is better than several.
    Listed("project.copies", "script", follows=(_SCRIPT, _PROJECT)),
    Listed(_PROJECT, "script", follows=(_SCRIPT, _PROJECT)),
    # A large graph that was saved or captured is read again, for the cuts that only its record allows.
    Listed(_GRAPH, "graph", follows=(_SCRIPT, _GRAPH)),
    Listed(_KERNEL, "kernel", follows=(_SCRIPT, _PROJECT, _GRAPH)),
    Listed("capture.stage", "script", follows=(_SCRIPT,)),
    Listed("triton_ir", "ir", follows=(_KERNEL,)),
    Listed("mlir.stage", "ir", inputs=("mlir",)),
    Listed("llvm", "ir", inputs=("llvm",)),
    Listed("cpp", "script", inputs=("cpp",)),
    Listed("cpp_headers", "script", follows=("cpp",)),
    Listed("text", "script", inputs=("text", "ptx")),
)
"""From the user's form to the compiler's. Of several stages that could be captured, the last is tried first."""

_BY_CONTENT = {
    "mlir": r'\AML.R|^\s*(module\b.*\{|"builtin\.module"|(func|tt|util|llvm)\.func\b.*@)',
    "python": r"\A#!.*python|^(import (torch|triton)\b|from (torch|triton)\b.* import )",
}


def first_stage(case: Case) -> Listed:
    """Where a file begins: by its suffix or, if that says nothing, by its content."""
    language = language_of(case.suffix)
    if language == "text":
        start = case.text[: 1 << 16]
        language = next((name for name, pattern in _BY_CONTENT.items() if re.search(pattern, start, re.M)), language)
    return next(it for it in STAGES if language in it.inputs)


def descend(session: Session, first: Listed) -> None:
    """Goes to the lowest stage at which the failure shows, and reduces it there. A run is cheaper at each."""
    from shrink.engine.interrupts import passes_interrupted

    with session.attachments(), passes_interrupted(session.executor):
        first.stage.first_cuts(session)
        current = _stage_of(session.current, first)
        current = _capture(session, (it for it in _followers(session, current) if it.stage.captures_first)) or current
        while True:
            _reduce(session, current.stage)
            lower = _capture(session, (it for it in _followers(session, current) if it.stage.captures_again))
            if lower is None:
                break
            current = lower
        session.on_settled()
        for follower in _followers(session, current):
            follower.stage.save_beside(session)
        first.stage.explain(session)


def reachable(first: Listed) -> list[Listed]:
    """The stage and all that can follow it, from the top."""
    reached = [first]
    for listed in STAGES:
        if listed is not first and any(it.module in listed.follows for it in reached):
            reached.append(listed)
    return reached


def _stage_of(case: Case, first: Listed) -> Listed:
    """A search that is resumed may have gone down already."""
    return next((it for it in reachable(first) if it.level == case.level), first)


def _followers(session: Session, above: Listed) -> list[Listed]:
    return [it for it in reversed(STAGES) if above.module in it.follows and session.options.reaches(it.level)]


def _capture(session: Session, stages: Iterable[Listed]) -> Listed | None:
    language = language_of(session.current.suffix)
    captured = next((it for it in stages if it.stage.capture(session)), None)
    assert language_of(session.current.suffix) == language, "a capture must keep the language; see save_beside"
    return captured


def _reduce(session: Session, stage: Stage) -> None:
    from shrink.stages.further_files import reduce_further_files

    while True:
        stage.controls(session)
        for passes in stage.passes:
            session.search(passes)
        stage.reduce(session)
        # What has gone from the other files may be all that held some of the main one.
        if not reduce_further_files(session):
            return
