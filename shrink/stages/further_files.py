"""Reduces the files that go with the main one: first to the fewest, then each with the passes of its language."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from shrink.core import files
from shrink.core.case import Case
from shrink.core.edits import Edit, PassSet, View
from shrink.engine.session import Session
from shrink.interesting.failures import Kind
from shrink.interesting.own_checks import is_wrong_result
from shrink.interesting.signature import SameWords, shown_failure
from shrink.passes.text import HALVES, TEXT
from shrink.runners.job import Job

# Where the failure needs most of a table, each of its lines and tokens would cost a run.
_RUNS_FOR_DATA = 100


def reduce_further_files(session: Session) -> bool:
    """Whether it gained."""
    before = session.current
    drop_members(session)
    if session.current.further_texts and may_edit(session):
        for name in session.current.further_texts:
            if name.endswith(".py"):
                _reduce_module(session, name)
            else:
                _reduce_data(session, name)
        drop_members(session)
    return session.current.simpler_than(before)


def may_edit(session: Session) -> bool:
    """The guards of a check, of a loop and of a kernel see one file at a time, so they cannot vouch for an edit."""
    is_guarded = session.failure.kind in (Kind.HANG, Kind.TEST, Kind.SLOWDOWN) or _is_a_check(session)
    return not (is_guarded or session.executor.on_gpu(session.current))


def drop_members(session: Session) -> None:
    """An archive holds the user's own files, so none may stay there that the failure does without."""
    if not (names := list(files.members(session.current.files))):
        return
    groups = [names]
    # A check fails on almost any other data.
    with _in_the_same_words(session) if _is_a_check(session) else nullcontext():
        while groups:
            group = groups.pop()
            if not session.adopt(session.current.with_files(dict.fromkeys(group))) and (half := len(group) // 2):
                groups += [group[:half], group[half:]]


def _reduce_module(session: Session, name: str) -> None:
    # Not before it is needed, since LibCST alone takes a second.
    from shrink.passes.python import PYTHON, layout
    from shrink.stages.script.search import syntax_error

    text = session.current.further_texts.get(name, "")
    if not text or syntax_error(text):
        return
    if (plain := layout.plain(text)) != text:
        session.adopt(session.current.with_files({name: plain}))
    _search_in(session, name, PYTHON)


def _reduce_data(session: Session, name: str) -> None:
    # Damaged data gives many an error that differs from the bug's only in the value or the place that it names.
    with nullcontext() if session.options.signature else _in_the_same_words(session):
        _search_in(session, name, HALVES)
        _search_in(session, name, TEXT, _RUNS_FOR_DATA)


def _search_in(session: Session, name: str, passes: PassSet[View], most_runs: float = math.inf) -> None:
    """The passes see the file as a case of its own, and each of their candidates is put back in its place."""
    whole = session.current
    facts = {"failure": session.failure.kind.value, "message": session.failure.message}

    def parse(case: Case) -> View:
        return passes.parse(Case(name.rpartition("/")[2], case.further_texts.get(name, ""), "", facts=facts))

    def build(view: View, edit: Edit) -> Iterator[Case]:
        return (whole.with_files({name: candidate.text}) for candidate in passes.build(view, edit))

    session.search(replace(passes, parse=parse, build=build), most_runs=most_runs)


def _is_a_check(session: Session) -> bool:
    return is_wrong_result(session.failure, session.original.text, session.options.file.parent)


@contextmanager
def _in_the_same_words(session: Session) -> Iterator[None]:
    predicate, case = session.predicate, session.current
    usual = predicate.signature
    outcome = session.baseline if case is session.original else session.run(Job(case))
    predicate.signature = SameWords(usual, shown_failure(usual, case, outcome).message)
    try:
        yield
    finally:
        predicate.signature = usual
