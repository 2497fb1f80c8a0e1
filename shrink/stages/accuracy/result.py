"""Keeps the result of a reduction beyond rounding. A cut can make a tie, or a sum that cancels."""

from __future__ import annotations

import re
import weakref
from bisect import bisect_left
from contextlib import suppress

from shrink.core.case import Case
from shrink.core.command import python_call
from shrink.engine.session import Session
from shrink.interesting.controls import compiles_graphs
from shrink.interesting.failures import Kind
from shrink.interesting.predicate import Check
from shrink.stages.accuracy.judging import Judged, as_rounding, check_settings, figures, judge, judging_job
from shrink.stages.accuracy.sites import CHECKS, Sites

OUR_TOLERANCES = {"tolerances": "shrink's"}
"""The facts of a script whose comparison shrink wrote."""
_NAME = "an fp64 run, by which the difference is beyond rounding"
_USES_COMPILER = re.compile(r"\.compile\b|\bexport\(|\btriton\b")
_TOLERANCES = re.compile(r", [ra]tol=[\d.e-]+, [ra]tol=[\d.e-]+")
_judged: weakref.WeakKeyDictionary[Session, dict[str, Judged]] = weakref.WeakKeyDictionary()


def _can_judge(session: Session) -> bool:
    options, case = session.options, session.current
    if session.failure.kind is not Kind.MISMATCH or options.control or options.test or options.target:
        return False
    if python_call(case) is None or "torch" not in case.text:
        return False
    with suppress(SyntaxError, RecursionError):
        return bool(_USES_COMPILER.search(case.text) and Sites(case.text, CHECKS).sites)
    return False


def _judge(session: Session, case: Case) -> Judged:
    known = _judged.setdefault(session, {})
    if case.digest not in known:
        known[case.digest] = judge(case, CHECKS, session.run, **check_settings(case))
    return known[case.digest]


def step_back_from_rounding(session: Session) -> bool:
    """Whether the current case was only rounding, unlike the input. Each candidate is then judged, at two more runs."""
    if not (_can_judge(session) and (finding := _judge(session, session.current).rounding)):
        return False
    good, bad = next(at for at, it in enumerate(session.history) if python_call(it)), len(session.history) - 1
    if not _judge(session, session.history[good]).wrong:
        session.note(f"Take care, {as_rounding(finding)}")
        return False
    history = session.history
    first_rounding = bisect_left(history, True, good + 1, bad, key=lambda it: bool(_judge(session, it).rounding))
    session.go_back_to(first_rounding - 1)
    session.note("A step left a difference that is only rounding. Stepping back, and judging each step by an fp64 run.")
    check = Check(_NAME, lambda it: judging_job(it, CHECKS, session.run, is_control=True, **check_settings(it))[0])
    return all(it.name != _NAME for it in session.predicate.checks) and session.require(check)


def drop_tolerances(session: Session) -> None:
    """They kept rounding out of a large case. A small one is mostly within the defaults, once its bug is fixed."""
    case, options = session.current, session.options
    are_ours = session.original.facts == OUR_TOLERANCES or (options.wrong and options.captured)
    # A kernel of the user's may be meant to be less exact than its reference.
    is_inductors = compiles_graphs(case) and "triton" not in case.text
    if not ((are_ours or is_inductors) and _TOLERANCES.search(case.text) and _can_judge(session)):
        return
    judged = _judge(session, case)
    if judged.wrong and not any(it.finding.needs_tolerance for it in judged.reports):
        session.offer(case.with_text(_TOLERANCES.sub("", case.text)))


def note_figures(session: Session) -> None:
    for report in _judge(session, session.current).wrong[:1] if _can_judge(session) else ():
        if report.finding.difference and not check_settings(session.current)["alone"]:
            session.note(f"The result's difference is beyond rounding. {figures(report.finding)}")
