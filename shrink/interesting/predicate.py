"""The verdict on a case: the same failure, often enough, and every check passed."""

from __future__ import annotations

import hashlib
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from shrink.core.case import Case
from shrink.interesting.failures import Failure, Kind
from shrink.interesting.flaky import Repeats, Tally
from shrink.interesting.rejection import Reason, Rejection
from shrink.interesting.signature import Signature, first_failure, observe
from shrink.runners.job import Job, Outcome

_MOST_OTHER_CRASHES = 10
Run = Callable[[Job, threading.Event | None], Outcome]


@dataclass(frozen=True)
class Check:
    """A run that must pass: a verifier or a control."""

    name: str
    job: Callable[[Case], Job]
    expected: re.Pattern[str] | None = None
    """For a run that must find the same fault as it did in the input: the message of that fault."""
    implied: bool = False
    """Whether the verdict's own runs include it, as a pair includes its reference."""


@dataclass(frozen=True)
class Verdict:
    """True when the case is interesting."""

    rejection: Rejection | None = None
    outcome: Outcome | None = None
    """None when the verdict was remembered."""

    def __bool__(self) -> bool:
        return self.rejection is None

    def __str__(self) -> str:
        return str(self.rejection or "interesting")


@dataclass
class Memory:
    """What has been run. `write` is told of each new entry, for `--resume`, but never of what a run printed."""

    tests: dict[str, tuple[Tally, Rejection | None]] = field(default_factory=dict)
    """With the last reason why a run of the case was rejected."""
    checks: dict[str, Failure | None] = field(default_factory=dict)
    """How a check failed on a case."""
    write: Callable[[dict[str, object]], None] = lambda entry: None

    def note_test(self, case: Case, tally: Tally, rejection: Rejection | None) -> None:
        self.tests[case.digest] = (tally, rejection)
        reason = rejection and rejection.reason.name
        self.write({"test": case.digest, "hits": tally.hits, "runs": tally.runs, "rejection": reason})

    def note_check(self, key: str, failure: Failure | None) -> None:
        self.checks[key] = failure
        if failure is None:
            self.write({"passed": key})


@dataclass
class Predicate:
    run: Run
    signature: Signature
    repeats: Repeats
    memory: Memory
    checks: list[Check] = field(default_factory=list)
    others: dict[str, tuple[Failure, Case]] = field(default_factory=dict)
    """Other crashes met on the way, each with the smallest case that showed it."""

    def judge(self, job: Job, cancel: threading.Event | None = None) -> Verdict:
        case, outcome = job.case, None
        tally, last = self.memory.tests.get(case.digest, (Tally(), None))
        while (is_interesting := self.repeats.decide(tally)) is None and not _is_broken(tally, last):
            outcome = self.run(job, cancel)
            rejection = self.signature.rejection_reason(case, outcome)
            tally, last = tally.plus(rejection is None), rejection or last
            self.memory.note_test(case, tally, last)
            if rejection and not outcome.passed:
                self._keep_if_crash(case, outcome, cancel)
        if not is_interesting:
            return Verdict(last or Rejection(Reason.NOT_AGAIN), outcome)
        return Verdict(self.failed_check(case, cancel), outcome)

    def open_checks(self, case: Case) -> list[Job]:
        open_ = (it for it in self.checks if check_key(case.digest, it.name) not in self.memory.checks)
        return [replace(it.job(case), single=True) for it in open_ if not it.implied]

    def failed_check(self, case: Case, cancel: threading.Event | None = None) -> Rejection | None:
        for check in list(self.checks):
            if failure := self.try_check(check, case, cancel):
                return Rejection(Reason.CHECK_FAILS, f"{check.name}: {failure}")
        return None

    def try_check(self, check: Check, case: Case, cancel: threading.Event | None = None) -> Failure | None:
        """How it fails, or None when it passes."""
        if check.implied:
            return None
        key = check_key(case.digest, check.name)
        if key not in self.memory.checks:
            job = replace(check.job(case), single=True)
            failure = first_failure(job.case, self.run(job, cancel))
            if check.expected:
                failure = failure or Failure(Kind.EXIT, "it finds no fault")
                failure = None if check.expected.search(failure.message) else failure
            self.memory.note_check(key, failure)
        return self.memory.checks[key]

    def retest(self, job: Job, run: Callable[[Job], Outcome]) -> bool:
        """Decides again from new runs alone, and overrules what was remembered if the failure is gone."""
        tally = Tally()
        while (holds := self.repeats.decide(tally)) is None:
            tally = tally.plus(self.signature.rejection_reason(job.case, run(job)) is None)
        if not holds:
            self.forget(job.case)
        return holds

    def forget(self, case: Case) -> None:
        self.memory.note_test(case, Tally(0, 1 << 20), Rejection(Reason.NOT_AGAIN))

    def branch(self) -> Predicate:
        return replace(self, checks=[], others={})

    def _keep_if_crash(self, case: Case, outcome: Outcome, cancel: threading.Event | None) -> None:
        found = observe(case, outcome)[1]
        ours = self.signature.failure
        if not found[0].internal or ours.kind is Kind.TEST or any(it.key == ours.key for it in found):
            return
        # The other run of a pair, which might have rejected the candidate, was never made.
        if any(it.implied for it in self.checks):
            return
        known = self.others.get(found[0].key)
        if known is None and len(self.others) >= _MOST_OTHER_CRASHES:
            return
        # A crash on a candidate that its checks reject is no bug of the compiler's.
        if (known is None or case.tokens < known[1].tokens * 0.7) and not self.failed_check(case, cancel):
            self.others[found[0].key] = (found[0], case)


def _is_broken(tally: Tally, last: Rejection | None) -> bool:
    """A flaky input's candidates need no more repeats once they have failed in another way twice running."""
    return tally.runs >= 2 and not tally.hits and last is not None and last.reason is Reason.OTHER_FAILURE


def check_key(digest: str, name: str) -> str:
    """Resume state stores these, so their form is fixed. The name of a control may hold a secret."""
    return f"{digest} {hashlib.sha256(name.encode(errors='replace')).hexdigest()[:16]}"
