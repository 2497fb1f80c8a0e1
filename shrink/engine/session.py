"""One reduction under way: its current case, the steps that led there, and what stages can do with it."""

from __future__ import annotations

import itertools
import logging
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from shrink.core.case import Case
from shrink.core.edits import PassSet, View
from shrink.engine.needed_calls import NeededCalls
from shrink.engine.search import Search
from shrink.guest import early_exit
from shrink.guest.first_run import REACHED_FILE
from shrink.interesting.controls import compiles_graphs, precheck_for
from shrink.interesting.failures import POISONS_CONTEXT, Failure, Kind
from shrink.interesting.flaky import Tally
from shrink.interesting.predicate import Check, Predicate, Verdict
from shrink.interesting.rejection import Reason, Rejection
from shrink.interesting.signature import SameFailure
from shrink.interesting.steadiness import Recheck
from shrink.runners.executor import Executor
from shrink.runners.job import Job, Outcome

# The current case is run again this often, and takes at most a twentieth of the time.
_CONFIRM_SECONDS, _CONFIRM_RUNS = 5.0, 20
# This many rejections with nothing kept suggest that the input is flaky, or fails in new processes only.
_SUSPICIOUS_REJECTIONS = 12
_HISTORY_CHARACTERS = 1 << 25
_SMALL_TOKENS = 400
_LARGEST_LOWERED = 1 << 22
_SHOWN_BY_RUNNING = (*POISONS_CONTEXT, Kind.MISMATCH)
_State = TypeVar("_State")
_log = logging.getLogger(__name__)


class Listener(Protocol):
    def confirmed(self, case: Case) -> None:
        """The case has failed in a process of its own."""

    def withdrawn(self, case: Case) -> None:
        """The steps after this case did not hold."""

    def working_on(self, what: str) -> None: ...

    def note(self, text: str) -> None: ...

    def save_beside(self, suffix: str, case: Case, what: str) -> None: ...


@dataclass
class Findings:
    """What the report says besides the result."""

    levels: list[str] = field(default_factory=list)
    passing: list[Case] = field(default_factory=list)
    """Candidates, one edit from the current case, that passed."""


class Session:
    def __init__(
        self, executor: Executor, predicate: Predicate, listener: Listener, case: Case, baseline: Outcome
    ) -> None:
        self.executor = executor
        self.options = executor.options
        self.predicate = predicate
        self.listener = listener
        self.original = self.current = case
        self.baseline = baseline
        self.findings = Findings([case.level])
        self.history = [case]
        """Accepted cases, oldest first, to step back to."""
        self.on_settled: Callable[[], object] = lambda: None
        """Called when the result is there, and only work on the side is left."""
        self.recheck: Recheck | None = None
        """Set while the input is only assumed to be steady."""
        self._rejections = itertools.count(1)
        self._needed = NeededCalls()
        self._attached: dict[object, Any] = {}
        self._unconfirmed = False
        self._confirmed_at = executor.seconds
        # A new process leaves Triton's work to others, so only PyTorch's points tell how far it got.
        self._shortcuts = self._not_reached(baseline, early_exit.TORCH) if REACHED_FILE in baseline.files else ()
        self._reuse = True
        self._is_branch = False
        self._last_run = math.inf
        self._prechecking = threading.Lock()
        self._slow_to_precheck: dict[str, int] = {}

    @property
    def failure(self) -> Failure:
        return self.predicate.signature.failure

    @property
    def slots(self) -> int:
        slots = self.executor.slots
        # A GPU makes about four new contexts a second, so more candidates than this would only grow stale in line.
        return max(min(slots, 5), slots // 3) if self.failure.kind in POISONS_CONTEXT else slots

    @property
    def has_runs_left(self) -> bool:
        return self.executor.runs < self._last_run

    def remaining(self) -> float | None:
        return self.executor.remaining()

    def attached(self, make: Callable[[Session], _State]) -> _State:
        """State that several stages share, such as the control in force. It is made when it is first asked for."""
        if make not in self._attached:
            self._attached[make] = make(self)
        state: _State = self._attached[make]
        return state

    @contextmanager
    def attachments(self) -> Iterator[None]:
        """At its end they are dropped, and closed if they can be."""
        try:
            yield
        finally:
            while self._attached:
                getattr(self._attached.popitem()[1], "close", lambda: None)()

    def recheck_input(self, *, after_miss: bool = False) -> None:
        """For when it matters, or is in doubt, that the input fails alike in every run. Raises `Unsteady` if not."""
        if self.recheck:
            self.recheck(again=after_miss)

    def run(self, job: Job) -> Outcome:
        return self.executor.run(job)

    def judge(self, case: Case) -> Verdict:
        """Whether it is interesting, in a process of its own."""
        if self._holds_a_secret(case):
            return Verdict(Rejection(Reason.HOLDS_A_SECRET))
        self.executor.prefetch(self.predicate.open_checks(case))
        return self._counted(self.predicate.judge(Job(case, fresh=True)))

    def adopt(self, case: Case, *, same_program: bool = False) -> bool:
        """Makes the case current if it is interesting, even when it is larger.

        The `same_program` in another form gets a second run if it passes. All later steps depend on that one, and a
        bug that reads uninitialised memory may miss too seldom for repeats of the input to show it.
        """
        verdict = self.judge(case)
        if same_program and verdict.rejection == Rejection(Reason.PASSES):
            self.predicate.memory.note_test(case, Tally(), None)
            verdict = self.judge(case)
        return self._take(case, verdict)

    def adopt_any(self, cases: Sequence[Case]) -> bool:
        """Tries parts of the current case side by side, and adopts the first that turns out to hold."""
        tries = [(case, threading.Event()) for case in cases]
        with ThreadPoolExecutor(self.slots) as pool:
            runs = {pool.submit(self._try_part, case, cancel): case for case, cancel in tries}
            try:
                for run in as_completed(runs):
                    is_adopted = self._take(runs[run], run.result())
                    if run.result():
                        return is_adopted
            finally:
                for _, cancel in tries:
                    cancel.set()
                pool.shutdown(cancel_futures=True)
        return False

    def _take(self, case: Case, verdict: Verdict) -> bool:
        _log.debug("as a %s of %d tokens: %.200s", case.level, case.tokens, verdict)
        if verdict:
            self.accept(case, verdict)
        return self.current is case

    def offer(self, case: Case) -> bool:
        """Adopts it only if it is simpler."""
        return case.simpler_than(self.current) and self.adopt(case)

    def search(self, pass_set: PassSet[View], *, retry: bool = True, most_runs: float = math.inf) -> bool:
        """Whether it gained. A retry round gives each edit that failed earlier another try, alone."""
        before, last_run = self.current, self._last_run
        pass_set = pass_set.selected(self.options.passes, self.options.skip_passes)
        self._last_run = min(last_run, self.executor.runs + most_runs)
        try:
            while True:
                Search(self, pass_set).run(retry)
                if not self._unconfirmed or self.confirm():
                    return self.current is not before
        finally:
            self._last_run = last_run

    def require(self, check: Check) -> bool:
        """From now on candidates must pass the check, if the current case does."""
        if self.predicate.try_check(check, self.current):
            return False
        if check not in self.predicate.checks:
            self.predicate.checks.append(check)
        return True

    def release(self, check: Check) -> None:
        self.predicate.checks = [it for it in self.predicate.checks if it != check]

    def branch(self, case: Case, most_runs: float = math.inf) -> Session | None:
        """A reduction on the side, with no checks and no effect on the result."""
        side = Session(self.executor, self.predicate.branch(), self.listener, case, self.baseline)
        side._is_branch, side._last_run = True, self.executor.runs + most_runs
        return side if side.judge(case) else None

    def save_beside(self, suffix: str, case: Case, what: str) -> None:
        """Writes a further file, named as the result but for the suffix. `what` describes it in the report."""
        self._reached(case.level)
        self.listener.save_beside(suffix, case, what)

    def note(self, text: str) -> None:
        """A sentence for the terminal and the report."""
        self.listener.note(text)

    def working_on(self, what: str) -> None:
        self.executor.check_time()
        self.listener.working_on(what)

    def precheck_failure(self, case: Case, cancel: threading.Event | None = None) -> Rejection | None:
        """Why a variant of the current case must stay off the GPU. One that passes may run beside others."""
        base = self.current
        precheck = precheck_for(base, self.failure.kind)
        if self.options.test or not precheck or not self.executor.on_gpu(base):
            return None
        with self._prechecking:
            if base.tokens > self._slow_to_precheck.get(base.level, math.inf) / 2:
                return None
            if failure := self.predicate.try_check(precheck, base, cancel):
                if failure.kind is Kind.HANG:
                    self._slow_to_precheck[base.level] = base.tokens
                return None
        if failure := self.predicate.try_check(precheck, case, cancel):
            return Rejection(Reason.CHECK_FAILS, f"{precheck.name}: {failure}")
        self.executor.prechecked.add(case.digest)
        return None

    def try_candidate(self, case: Case, cancel: threading.Event) -> Verdict:
        base = self.current
        # A guess is worth its risk only where a run is a whole compile by PyTorch.
        guesses = base.tokens < _SMALL_TOKENS and compiles_graphs(base)
        if guesses and self._needed.would_pass(base, case):
            return Verdict(Rejection(Reason.LACKS_NEEDED_CALL))
        if rejection := self._rejection_before_running(case, cancel):
            return Verdict(rejection)
        job = replace(self._job(case, self.executor.timeout(patient=False)), is_candidate=True)
        verdict = self._counted(self.predicate.judge(job, cancel))
        if verdict.rejection == Rejection(Reason.PASSES) and base is self.current and len(case.text) < 1 << 16:
            self.findings.passing.append(case)
            if guesses:
                self._needed.passed(base, case)
        return verdict

    def _try_part(self, case: Case, cancel: threading.Event) -> Verdict:
        """It may take as long as the input did. All parts but one are expected to pass, so that raises no doubt."""
        if rejection := self._rejection_before_running(case, cancel):
            return Verdict(rejection)
        return self.predicate.judge(self._job(case, self.executor.timeout(patient=True)), cancel)

    def _rejection_before_running(self, case: Case, cancel: threading.Event) -> Rejection | None:
        return Rejection(Reason.HOLDS_A_SECRET) if self._holds_a_secret(case) else self.precheck_failure(case, cancel)

    def _job(self, case: Case, timeout: float) -> Job:
        return Job(case, timeout, fresh=not self._reuse, stop_at=self._shortcuts)

    def _counted(self, verdict: Verdict) -> Verdict:
        if not verdict and self.current is self.original and next(self._rejections) >= _SUSPICIOUS_REJECTIONS:
            self.recheck_input()
        return verdict

    def _not_reached(self, outcome: Outcome, points: Sequence[str]) -> tuple[str, ...]:
        """The early-exit points at which a candidate has got past this run's failure."""
        return () if self.failure.kind in _SHOWN_BY_RUNNING else tuple(it for it in points if it not in outcome.reached)

    def _holds_a_secret(self, case: Case) -> bool:
        """One that the input did not. A capture may have met it as a constant."""
        secrets = self.executor.secrets
        if len(case.text) > _LARGEST_LOWERED or not secrets.are_in(case.text):
            return False
        return bool(set(secrets.names_in(case.text)) - set(secrets.names_in(self.original.text)))

    def accept(self, case: Case, verdict: Verdict) -> None:
        self.current = case
        self.findings.passing = []
        self._reached(case.level)
        self.history.append(case)
        while len(self.history) > 3 and sum(len(it.text) for it in self.history[1:]) > _HISTORY_CHARACTERS:
            del self.history[1]
        self._shortcuts = ()
        if outcome := verdict.outcome:
            self.executor.failed_in(outcome.seconds)
            if isinstance(self.predicate.signature, SameFailure):
                self.predicate.signature = self.predicate.signature.following(case, outcome)
            stops = early_exit.NAMES if case.tokens > _SMALL_TOKENS else early_exit.FOR_SMALL_CASES
            self._shortcuts = self._not_reached(outcome, stops) if outcome.warm else ()
        self._unconfirmed = bool(outcome and outcome.reused)
        if not self._unconfirmed and not self._is_branch:
            self.listener.confirmed(case)
        if self.executor.seconds - self._confirmed_at > max(
            _CONFIRM_SECONDS, _CONFIRM_RUNS * self.executor.typical_seconds
        ):
            self.confirm()

    def confirm(self) -> bool:
        """Runs the current case again in a process of its own, and steps back if the failure is gone."""
        holds = self.predicate.retest(Job(self.current, fresh=True), self.executor.rerun)
        self._confirmed_at = self.executor.seconds
        if not holds:
            self.recheck_input(after_miss=True)
            if self._unconfirmed:
                self._reuse = False
                self.note("A step failed only in a used CUDA context. Stepping back, and using new ones from here on.")
            else:
                self.predicate.repeats = self.predicate.repeats.warier()
                self.note("A step lost the failure, or made it flaky. Stepping back, and repeating runs from here on.")
            self.step_back(cold=False)
        elif not self._is_branch:
            self.listener.confirmed(self.current)
        self._unconfirmed = False
        return holds

    def step_back(self, *, cold: bool) -> None:
        """To the last case, before the current one, that still fails."""
        good, bad = 0, len(self.history) - 1
        stride = 1
        while bad - good > 1:
            index = max(bad - stride, (good + bad) // 2)
            if self.predicate.retest(Job(self.history[index], cold=cold, fresh=True), self.executor.rerun):
                good = index
            else:
                bad, stride = index, stride * 2
        for lost in self.history[good + 1 :]:
            self.predicate.forget(lost)
        self.go_back_to(good)

    def go_back_to(self, index: int) -> None:
        """To that case of the history. The steps after it are withdrawn."""
        del self.history[index + 1 :]
        self.current, self._shortcuts = self.history[-1], ()
        self.findings.passing = []
        if not self._is_branch:
            self.listener.withdrawn(self.current)

    def _reached(self, level: str) -> None:
        if level not in self.findings.levels:
            self.findings.levels.append(level)
