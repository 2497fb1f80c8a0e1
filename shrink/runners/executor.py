"""Every execution goes through here, to be counted, timed and stopped."""

from __future__ import annotations

import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from shrink.core.case import Case
from shrink.core.options import Options
from shrink.core.profile import Profile
from shrink.core.secrets import Secrets
from shrink.runners import gpus
from shrink.runners.job import Cancelled, Job, Outcome, Runner
from shrink.runners.lock import SharedLock

_FIRST_TIMEOUT = 600.0
# Generous, since a loaded machine must not turn a good candidate into a timeout.
_SLOWDOWN, _SLACK_SECONDS = 6, 10
# Where one candidate has tripped a device assert, those like it may. So this many runs after it go one at a time.
_WARY_RUNS = 8
# How long past the asker's own time limit a run that was started ahead is waited for.
_LATE_SECONDS = 2
# Runs that are only prefetched leave room for those that are asked for, of which there are three at first.
_SPARE_SLOTS = 3
_log = logging.getLogger(__name__)

_Question = tuple[object, ...]


class OutOfTime(Exception):
    """The budget is spent."""


class _Prefetched(NamedTuple):
    outcome: Future[Outcome]
    cancel: threading.Event
    cold: bool


class Executor:
    def __init__(self, runner: Runner, options: Options, started: float) -> None:
        self.runner = runner
        self.options = options
        self.started = started
        self.runs = 0
        self.cold = False
        """Whether warm runs have been found to differ from cold ones."""
        self.alone = False
        """Whether runs must never overlap."""
        self.pair: Callable[[Job, Callable[[Job], Outcome]], Outcome] | None = None
        """For a failure that shows only beside a second command: makes the runs for a job, and compares them."""
        self.on_run: Callable[[], None] = lambda: None
        self.profile: Profile | None = None
        """Of the input. A case that a capture has made anew runs within its limits too."""
        self.secrets = Secrets({})
        """These are masked in all that a run prints."""
        self.prechecked: set[str] = set()
        """The digests of cases that ran on the CPU with no bad index."""
        self._ran_without_assert: set[tuple[str, tuple[str, ...]]] = set()
        self._wary_runs = 0
        self._lock_on_runs = SharedLock()
        self._slowest = 0.0
        self._recent: deque[float] = deque(maxlen=5)
        self._lock = threading.Lock()
        self._running: set[threading.Event] = set()
        self._stopped = False
        self._reserved = self._set_aside = 0.0
        self._timer: threading.Timer | None = None
        self._background = ThreadPoolExecutor(runner.slots)
        self._prefetched: defaultdict[_Question, list[_Prefetched]] = defaultdict(list)

    @property
    def _one_at_a_time(self) -> bool:
        return self.alone or self._wary_runs > 0 or self.options.slower is not None

    @property
    def slots(self) -> int:
        return 1 if self._one_at_a_time else self.runner.slots

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def typical_seconds(self) -> float:
        return max(self._recent, default=0.0)

    @property
    def cold_runs_ahead(self) -> int:
        """Those that were prefetched, and are still under way."""
        with self._lock:
            return sum(it.cold and not it.outcome.done() for runs in self._prefetched.values() for it in runs)

    def on_gpu(self, case: Case) -> bool:
        return gpus.needs_gpu(case) if self.options.ray else gpus.runs_on_gpu(case)

    def remaining(self) -> float | None:
        budget = self.options.budget
        return None if budget is None else max(0.0, budget - self._reserved - self._set_aside - self.seconds)

    def set_aside(self, seconds: float) -> None:
        """Keeps this much of the budget until `hand_back`."""
        self._set_aside = seconds

    def hand_back(self) -> None:
        """All of it, even if work that the budget does not stop has gone past the end meanwhile."""
        if self._set_aside > 0 and self.options.budget is not None:
            self._set_aside = min(0.0, self.options.budget - self._reserved - self._set_aside - self.seconds)

    def reserve(self, seconds: float) -> None:
        """Ends the budget this much earlier, for work that must follow it."""
        self._reserved = seconds
        if self._timer:
            self._timer.cancel()
            self.start_budget()

    def start_budget(self) -> None:
        if (remaining := self.remaining()) == 0:
            self.stop()
        elif remaining is not None:
            self._timer = threading.Timer(remaining, self.stop)
            self._timer.daemon = True
            self._timer.start()

    def lift_budget(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        self._timer, self._stopped = None, False

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for cancel in self._running:
                cancel.set()

    def close(self) -> None:
        self.stop()
        self._background.shutdown()

    def check_time(self) -> None:
        if self._stopped:
            raise OutOfTime

    def failed_in(self, seconds: float) -> None:
        """Timeouts follow how long the failure takes to show."""
        self._recent.append(seconds)
        self._slowest = max(self._slowest, seconds)

    def timeout(self, *, patient: bool) -> float:
        """Candidates of the search get a tight one. Captures, probes and checks may take as long as the input did."""
        if self.options.hang is not None:
            return self.options.hang
        limit = self.options.timeout or max(_FIRST_TIMEOUT, self._slowest * 2)
        if not self._recent:
            return limit
        if patient:
            return self.options.timeout or self._slowest * _SLOWDOWN + 6 * _SLACK_SECONDS
        return min(limit, self.typical_seconds * _SLOWDOWN + _SLACK_SECONDS)

    def prefetch(self, jobs: Iterable[Job], *, spare: int = _SPARE_SLOTS) -> None:
        """Starts the first of the jobs that will probably be asked for, and leaves `spare` slots for other work."""
        with self._lock:
            started = {question: len(runs) for question, runs in self._prefetched.items()}
            under_way = sum(not it.outcome.done() for runs in self._prefetched.values() for it in runs)
            for job in jobs:
                question, cancel = self._question(job), threading.Event()
                if started.get(question):
                    started[question] -= 1
                elif under_way < self.slots - spare:
                    under_way += 1
                    outcome = self._background.submit(self._answer, job, cancel)
                    self._prefetched[question].append(_Prefetched(outcome, cancel, job.cold))

    def run(self, job: Job, cancel: threading.Event | None = None) -> Outcome:
        with self._lock:
            runs = self._prefetched.get(self._question(job))
            prefetched = runs.pop(0) if runs else None
        if prefetched:
            # It may have had another time limit, or been stopped by a budget that is now lifted.
            wait([prefetched.outcome], (job.timeout or self.timeout(patient=True)) + _LATE_SECONDS)
            prefetched.cancel.set()
            with suppress(OutOfTime, Cancelled):
                outcome = prefetched.outcome.result()
                if not outcome.timed_out or self.options.hang is not None:
                    return outcome
        return self._answer(job, cancel or threading.Event())

    def _question(self, job: Job) -> _Question:
        how = job.cold or self.cold, job.fresh, job.site, job.unset, job.hide_gpu
        return job.case.digest, *how, job.probes, job.stop_at, job.collect, job.observed, self._is_paired(job)

    def _is_paired(self, job: Job) -> bool:
        is_for_its_output = any(name in job.case.command for name in job.collect)
        return self.pair is not None and not (job.single or is_for_its_output)

    def _answer(self, job: Job, cancel: threading.Event) -> Outcome:
        if not (self.pair and self._is_paired(job)):
            return self._execute(job, cancel)
        job = replace(job, cold=True) if self.cold and not job.probes else job
        outcome = self.pair(job, lambda one: self._execute(one, cancel))
        # It names the commands.
        return replace(outcome, stderr=self.secrets.mask(outcome.stderr))

    def _may_assert(self, job: Job) -> bool:
        case = job.case
        if self._one_at_a_time:
            return True
        if not (self.on_gpu(case) or gpus.may_run_on_gpu(case)):
            return False
        is_cleared = case.digest in self.prechecked or (case.digest, job.probes) in self._ran_without_assert
        # The command of a test script may do anything.
        return not is_cleared and (self.options.test is not None or gpus.can_assert(case))

    def _execute(self, job: Job, cancel: threading.Event) -> Outcome:
        job = replace(job, timeout=job.timeout or self.timeout(patient=True), may_assert=self._may_assert(job))
        if job.case.profile is None and self.profile:
            job = replace(job, case=replace(job.case, profile=self.profile))
        with self._lock:
            self.check_time()
            self._running.add(cancel)
            self.runs += 1
        asked = time.monotonic()
        try:
            with self._lock_on_runs.alone() if self._one_at_a_time else self._lock_on_runs.shared(cancel):
                outcome = self.runner.run(replace(job, cold=True) if self.cold and not job.probes else job, cancel)
        except Cancelled:
            self.check_time()
            raise
        finally:
            with self._lock:
                self._running.discard(cancel)
        outcome = replace(outcome, stdout=self.secrets.mask(outcome.stdout), stderr=self.secrets.mask(outcome.stderr))
        asserted = gpus.trips_assert(outcome.output)
        with self._lock:
            self.runs += outcome.attempts - 1
            self._wary_runs = _WARY_RUNS if asserted else max(self._wary_runs - 1, 0)
            if not (asserted or outcome.timed_out or job.hide_gpu or job.stop_at or job.recorded):
                self._ran_without_assert.add((job.case.digest, job.probes))
        process = "reused" if outcome.reused else "forked" if outcome.warm else "cold"
        times = (outcome.seconds, time.monotonic() - asked - outcome.seconds)
        _log.debug(
            "run: %s, status %d, %.2f s and %.2f s waiting %s", process, outcome.status, *times, " ".join(job.probes)
        )
        self.on_run()
        return outcome

    def rerun(self, job: Job) -> Outcome:
        """For a case that has failed before. A run can get stuck after a GPU fault, and is then worth another try."""
        if job.cold or self.options.hang is not None:
            return self.run(job)
        outcome = self.run(replace(job, timeout=self.timeout(patient=False)))
        return self.run(job) if outcome.timed_out else outcome

    def run_all(self, jobs: Sequence[Job], *, again: bool = False) -> list[Outcome]:
        # A cold run that was started ahead ends last, so it keeps its core.
        with ThreadPoolExecutor(max(self.slots - self.cold_runs_ahead, 1)) as pool:
            try:
                return list(pool.map(self.rerun if again else self.run, jobs))
            except BaseException:
                self.stop()
                raise
