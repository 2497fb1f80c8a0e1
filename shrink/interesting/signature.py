"""Whether one run shows the same failure as the input did."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from shrink.core.case import Case
from shrink.interesting import tracebacks, wrappers
from shrink.interesting.crash_stacks import crash_stack
from shrink.interesting.evidence import evidence
from shrink.interesting.failures import Failure, Kind, failures
from shrink.interesting.rejection import Reason, Rejection
from shrink.interesting.wording import normalise
from shrink.runners.job import Outcome

TIMED_OUT, _OVER_MEMORY = "no end in the time allowed", "it took far more memory than the input"
_DIFFERENCE = re.compile(r"(absolute|relative) difference[^:\n]*: (nan|inf|[\d.e+-]+)", re.I)
# Differences above these are not rounding in any common precision.
_BEYOND_ROUNDING = {"absolute": 0.01, "relative": 0.02}


class Signature(Protocol):
    @property
    def failure(self) -> Failure: ...

    def rejection_reason(self, case: Case, outcome: Outcome) -> Rejection | None:
        """Why the run does not show the failure, or None when it does."""


def observe(case: Case, outcome: Outcome, *, echoes: bool = False) -> tuple[str, list[Failure]]:
    """A run's evidence and failures. A failing run has at least one."""
    text = evidence(outcome.output, case.name, "" if echoes else case.text)
    if compared := outcome.comparison:
        return text, [Failure(Kind(compared.kind), compared.message, compared.family)]
    if outcome.timed_out:
        return text, [Failure(Kind.HANG, TIMED_OUT, stack=tuple(crash_stack(text)))]
    if outcome.passed:
        return text, []
    if outcome.over_memory:
        return text, [Failure(Kind.EXIT, _OVER_MEMORY)]
    found = failures(text, outcome.status, case.text if case.suffix == ".py" else "")
    if not found:
        streams = (wrappers.inner_logs(evidence(it, case.name))[0] for it in (outcome.stderr, outcome.stdout))
        said = next(filter(None, map(str.strip, streams)), "")
        last = said.splitlines()[-1].strip() if said else f"exit status {outcome.status}"
        found = [Failure(Kind.EXIT, last, f"status {outcome.status}")]
    return text, found


def first_failure(case: Case, outcome: Outcome) -> Failure | None:
    """The most telling one, or None when the run passed."""
    return next(iter(observe(case, outcome)[1]), None)


def describe(case: Case, outcome: Outcome) -> str | None:
    failure = first_failure(case, outcome)
    return failure.message if failure else None


@dataclass(frozen=True)
class SameFailure:
    failure: Failure
    patterns: tuple[re.Pattern[str], ...] = ()
    """The user's. Without any, the failure's own wording must come back."""
    anchored: tuple[re.Pattern[str], ...] = ()
    """Those that matched inside the failure's own text, and so must again."""
    cause: Failure | None = None
    """A more telling failure that came with it, as an assertion comes with `PassManager::run failed`."""
    echoes: bool = False
    """Whether the input itself prints the text that the user looks for."""
    differences: tuple[tuple[str, float], ...] = ()
    comes_first: bool = False
    """Whether it was the first diagnostic. After another, it may be only a consequence."""
    bounds: tuple[float, float] | None = None
    """How far a candidate's greatest difference may be from the input's, as factors."""
    varies: bool = False
    """Whether the input's own difference changes from run to run, as with random numbers that have no seed."""
    moved: bool = False
    """Whether the function that raises it has moved into the case from a module, so that it may be inlined."""

    @staticmethod
    def learn(case: Case, outcome: Outcome, patterns: Sequence[re.Pattern[str]]) -> SameFailure | None:
        if outcome.passed or outcome.timed_out:
            return None
        for echoes in (False, True):
            text, found = observe(case, outcome, echoes=echoes)
            if all(_shows(pattern, text, found) for pattern in patterns):
                break
        else:
            return None
        failure = next((it for it in found if any(pattern.search(it.detail) for pattern in patterns)), found[0])
        anchored = tuple(pattern for pattern in patterns if pattern.search(failure.detail))
        if failure.kind is Kind.EXCEPTION and found[0].kind in (Kind.GPU_FAULT, Kind.DEVICE_ASSERT):
            # Which exception reports a GPU's fault, if any does, is a matter of timing.
            failure, anchored = found[0], ()
        if failure.kind is Kind.CRASH and patterns and not anchored:
            # The user has named the frames that matter.
            failure = replace(failure, family="", site="")
        cause = found[0] if found[0].kind != failure.kind else None
        return SameFailure(
            failure,
            tuple(patterns),
            anchored,
            cause,
            echoes,
            _differences(failure),
            failure is _first_diagnostic(found),
        )

    def rejection_reason(self, case: Case, outcome: Outcome) -> Rejection | None:
        if outcome.passed:
            return Rejection(Reason.PASSES)
        text, found = observe(case, outcome, echoes=self.echoes)
        same = next((it for it in found if self.is_same(it)), None)
        caused = self.cause is None or any(it.key == self.cause.key for it in found)
        in_order = not self.comes_first or same is _first_diagnostic(found)
        if not (same and caused and in_order and all(_shows(pattern, text, found) for pattern in self.patterns)):
            return Rejection(Reason.OTHER_FAILURE, found[0].message)
        original, candidate = dict(self.differences), dict(_differences(same))
        if self.bounds and 0 < original.get("absolute", 0) < math.inf:
            least, most = (original["absolute"] * factor for factor in self.bounds)
            if not least <= candidate.get("absolute", 0) <= most:
                return Rejection(Reason.OTHER_MISMATCH)
        return rounding(original, candidate)

    def given_repeats(self, case: Case, outcomes: Sequence[Outcome]) -> SameFailure:
        """With what further runs of the input show."""
        others = (SameFailure.learn(case, it, self.patterns) for it in outcomes)
        return replace(self, varies=any(it and it.differences != self.differences for it in others))

    def following(self, case: Case, outcome: Outcome) -> SameFailure:
        """The signature for the candidates of a case that has shown this one."""
        if self.moved or not self.failure.function or self.failure.raised_by_input:
            return self
        return replace(self, moved=True) if any(map(self._has_moved, observe(case, outcome)[1])) else self

    def _has_moved(self, other: Failure) -> bool:
        ours = self.failure
        # A function may get a longer name when it moves, to keep it apart from another.
        same_function = bool(ours.function) and (self.moved or ours.function in other.function)
        return same_function and other.raised_by_input and normalise(other.message) == normalise(ours.message)

    def is_same(self, other: Failure) -> bool:
        if self._has_moved(other) and not self.failure.raised_by_input:
            return True
        # A process with a corrupt stack may die while it prints it, and so say nothing of its place.
        if (other.site or other.stack) and self.failure.site not in ("", other.site):
            return False
        if not self.patterns:
            return other.key == self.failure.key
        related = other.kind == self.failure.kind and self.failure.family in ("", other.family)
        if related and not self.anchored and other.kind in (Kind.EXCEPTION, Kind.DIAGNOSTIC):
            return normalise(other.message) == normalise(self.failure.message)
        return related and all(pattern.search(other.detail) for pattern in self.anchored)


def shown_failure(signature: Signature, case: Case, outcome: Outcome) -> Failure:
    """In this run's own words, with its own shapes, names and numbers."""
    wanted = signature.failure
    found = [it for it in observe(case, outcome)[1] if it.kind is wanted.kind and it.kind is not Kind.HANG]
    if isinstance(signature, SameFailure):
        return next(filter(signature.is_same, found), wanted)
    return next((it for it in found if it.key == wanted.key), wanted)


@dataclass(frozen=True)
class SameWords:
    """Stricter than another signature: the message must stay as it is, with its numbers and names."""

    usual: Signature
    message: str

    @property
    def failure(self) -> Failure:
        return self.usual.failure

    def rejection_reason(self, case: Case, outcome: Outcome) -> Rejection | None:
        if rejection := self.usual.rejection_reason(case, outcome):
            return rejection
        shown = shown_failure(self.usual, case, outcome).message
        return None if shown == self.message else Rejection(Reason.OTHER_FAILURE, shown)


def _first_diagnostic(found: list[Failure]) -> Failure | None:
    return next((it for it in found if it.kind is Kind.DIAGNOSTIC), None)


def _shows(pattern: re.Pattern[str], text: str, found: list[Failure]) -> bool:
    return bool(pattern.search(text) or any(pattern.search(it.detail) for it in found))


def _differences(failure: Failure) -> tuple[tuple[str, float], ...]:
    found = _DIFFERENCE.findall(failure.detail) if failure.kind is Kind.MISMATCH else []
    return tuple((which.lower(), float(size.rstrip("."))) for which, size in found)


def rounding(original: dict[str, float], candidate: dict[str, float]) -> Rejection | None:
    """Objects to a mismatch that has become a matter of rounding, or of overflow."""
    if math.isfinite(original.get("absolute", math.nan)) and not math.isfinite(candidate.get("absolute", 0)):
        return Rejection(Reason.NOT_FINITE)
    for which, size in candidate.items():
        if size < min(original.get(which, 0) / 10, _BEYOND_ROUNDING[which]):
            return Rejection(Reason.ROUNDING)
    return None


@dataclass(frozen=True)
class Hang:
    failure: Failure
    patterns: tuple[re.Pattern[str], ...]

    @staticmethod
    def learn(case: Case, outcomes: Sequence[Outcome], patterns: Sequence[re.Pattern[str]]) -> Hang:
        """The place is the innermost function that every stuck run was in."""
        stacks = [observe(case, outcome)[1][0].stack for outcome in outcomes if outcome.timed_out]
        place = next((name for name in stacks[0] if all(name in stack for stack in stacks)), "")
        shown = place.replace(f"{tracebacks.INPUT} ", "")
        return Hang(Failure(Kind.HANG, f"stuck in {shown}" if place else "stuck", place), tuple(patterns))

    def rejection_reason(self, case: Case, outcome: Outcome) -> Rejection | None:
        text, found = observe(case, outcome)
        if not outcome.timed_out:
            return Rejection(Reason.PASSES) if outcome.passed else Rejection(Reason.OTHER_FAILURE, found[0].message)
        place, stack = self.failure.family, found[0].stack
        # Any loop that an edit makes endless is inside the input's outer functions too.
        own = next((name for name in stack if name.startswith(tracebacks.INPUT)), None)
        there = not place or (own == place if place.startswith(tracebacks.INPUT) else place in stack)
        return None if there and all(it.search(text) for it in self.patterns) else Rejection(Reason.STUCK_ELSEWHERE)


@dataclass(frozen=True)
class ScriptAgrees:
    """C-Reduce's contract: exit status 0 means interesting."""

    patterns: tuple[re.Pattern[str], ...]

    @property
    def failure(self) -> Failure:
        return Failure(Kind.TEST, "the test script exits with 0")

    def rejection_reason(self, case: Case, outcome: Outcome) -> Rejection | None:
        if not outcome.passed:
            return Rejection(
                Reason.SCRIPT_DISAGREES, "timed out" if outcome.timed_out else f"exits with {outcome.status}"
            )
        text = evidence(outcome.output, case.name)
        shown = all(it.search(text) for it in self.patterns)
        return None if shown else Rejection(Reason.SCRIPT_DISAGREES, "does not print the signature")
