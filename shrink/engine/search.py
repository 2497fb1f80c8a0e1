"""The one search. It keeps every worker busy with candidates from the scheduler, until none is left.

The order. `Case.simpler_than` ranks all cases: fewer tokens first, then fewer random inputs, smaller numbers, fewer
distinct words and fewer characters. No step of it can go down for ever, and only a simpler case is ever accepted, so
every search ends, whatever its passes offer. A pass need not prove that its edits shrink anything: a candidate that is
no simpler than the case it was built on is dropped without a run.

What is tried next is the scheduler's business. Passes have phases, and a later phase gets a worker only when the
earlier ones have nothing to offer. Within a phase, the pass that has lately gained most per run goes first.

Answers are taken in the order in which one worker would get them, so the result does not depend on the number of
workers. The others only run ahead: see `lookahead.py`. That throws away each run that was started after one that holds.

Where runs are too costly for that, as for PyTorch or on a GPU, answers are taken as they arrive, and their order can
change the result. Two cases then matter at any moment:

- The accepted case, `subject.current`. It has itself been run and found interesting. It is what the user gets.
- The base, `Search.case`, on which new candidates are built. It is the accepted case, or a merge that is ahead of it.

Merges exist because candidates run side by side. When several, built on one base, all turn out interesting, only one
can be accepted. Running the others again one by one would waste most of the workers. So their edits are applied to the
new base at once, and the search goes on from that merge while the merge itself is still being run. If it waited for
that run, large gains would overtake small ones again and again.

The invariants:

1. Only a case that has itself been found interesting is accepted. A merge is a guess, and never a result.
2. The base is the accepted case or simpler than it.
3. Any interesting candidate that is simpler than the accepted case is accepted, whatever it was built on. If it was
   built on a merge, that merge and those before it need no run of their own any more.
4. When a merge is not interesting, nothing that failed on top of it counts. Those edits are requeued, runs that are
   still under way on it are cancelled, and the base goes back to the accepted case.
5. An edit is known by its name, not by its position. So a rejection outlasts changes elsewhere in the file, and an
   edit that held on an older base can be found again on the new one.

A rejection can go stale: an edit that failed may hold once something else has gone. So a search that has gained ends
with retry rounds, in which each edit gets another run, alone, until a round gains little. The result is thus close to
a local minimum of the passes, and not certain to be one.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Generic, Protocol

from shrink.core.case import Case
from shrink.core.edits import Edit, PassSet, View, combine
from shrink.engine.lookahead import Lookahead, Tested
from shrink.engine.scheduler import Chunk, Scheduler
from shrink.interesting.controls import compiles_graphs
from shrink.interesting.predicate import Verdict
from shrink.runners.gpus import needs_gpu
from shrink.runners.job import Cancelled

# A retry round that gains less than this share has left too little for another.
_WORTH_ANOTHER_ROUND = 0.04
# From this time for the first run, any command counts as costly.
_COSTLY_SECONDS = 30
_log = logging.getLogger(__name__)


class Subject(Protocol):
    """What the search needs of a session."""

    current: Case

    @property
    def slots(self) -> int: ...

    @property
    def has_runs_left(self) -> bool: ...

    def try_candidate(self, case: Case, cancel: threading.Event) -> Verdict: ...

    def accept(self, case: Case, verdict: Verdict) -> None:
        """Makes the case current, unless a step before it turns out to have lost the failure."""

    def working_on(self, what: str) -> None: ...


@dataclass
class _Attempt(Generic[View]):
    chunk: Chunk[View] | None
    """None for the test of a merge."""
    base: Case
    cancel: threading.Event = field(default_factory=threading.Event)
    void: bool = False
    """Whether it was built on a merge that did not hold, so that its failure says nothing."""


def _has_costly_runs(case: Case) -> bool:
    is_slow = case.profile is not None and case.profile.seconds >= _COSTLY_SECONDS
    return is_slow or needs_gpu(case) or (case.suffix == ".py" and compiles_graphs(case))


class Search(Generic[View]):
    def __init__(self, subject: Subject, pass_set: PassSet[View]) -> None:
        self.subject = subject
        self.pass_set = pass_set
        self.case = subject.current
        """What new candidates are built on: the accepted case, or a merge that is ahead of it."""
        self.in_order = not _has_costly_runs(self.case)
        self.scheduler = Scheduler(pass_set.passes, pass_set.parse(self.case), 1 if self.in_order else subject.slots)
        self.attempts: dict[Future[Tested], _Attempt[View]] = {}
        self.merges: list[Case] = []
        """Those since the last case that both held and was built on."""
        self.doubtful: list[Chunk[View]] = []
        """Chunks that failed on one of those merges."""
        self.winners: list[Chunk[View]] = []
        """Chunks that have just held on an older case."""

    def run(self, retry: bool) -> None:
        exhaust = self._exhaust_in_order if self.in_order else self._exhaust_by_merging
        with ThreadPoolExecutor(self.subject.slots) as pool:
            try:
                before = self.case
                exhaust(pool)
                worthwhile = retry and self.case is not before
                while worthwhile:
                    before = self.case
                    self.scheduler.reopen()
                    exhaust(pool)
                    worthwhile = self.case.tokens < before.tokens * (1 - _WORTH_ANOTHER_ROUND)
            finally:
                for attempt in self.attempts.values():
                    attempt.cancel.set()

    def _exhaust_in_order(self, pool: ThreadPoolExecutor) -> None:
        lookahead = Lookahead(partial(self._start, pool), self.subject.slots)
        try:
            while self.subject.has_runs_left and (chunk := self.scheduler.next()):
                self._finish(lookahead.answer(self.scheduler, chunk), _Attempt(chunk, self.case))
        finally:
            lookahead.cancel()

    def _exhaust_by_merging(self, pool: ThreadPoolExecutor) -> None:
        while True:
            if self.merges and all(it.chunk for it in self.attempts.values()):
                attempt: _Attempt[View] = _Attempt(None, self.case)
                self.attempts[pool.submit(self._test, [self.case], attempt)] = attempt
            while self._has_room() and (chunk := self.scheduler.next()):
                attempt = _Attempt(chunk, self.case)
                self.attempts[self._start(pool, chunk, attempt.cancel)] = attempt
                # Building candidates takes time, and an answer may already have made the next one pointless.
                if any(future.done() for future in self.attempts):
                    break
            if not self.attempts:
                return
            done, _ = wait(self.attempts, return_when=FIRST_COMPLETED)
            finished = [it for it in self.attempts if it in done]
            for future in sorted(finished, key=lambda it: self.attempts[it].base is not self.case):
                self._finish(future, self.attempts.pop(future))
            self._merge_winners()

    def _has_room(self) -> bool:
        return len(self.attempts) < self.subject.slots and self.subject.has_runs_left

    def _start(self, pool: ThreadPoolExecutor, chunk: Chunk[View], cancel: threading.Event) -> Future[Tested]:
        self.subject.working_on(chunk.label)
        # A chunk that fails is split, which tells more than its other forms would.
        candidates: Iterable[Case] = self._candidates(chunk.edit, only_first=len(chunk.parts) > 1)
        if self.pass_set.builds_apart or (candidates := list(candidates)):
            return pool.submit(self._test, candidates, _Attempt(chunk, self.case, cancel))
        nothing: Future[Tested] = Future()
        nothing.set_result(None)
        return nothing

    def _candidates(self, edit: Edit, only_first: bool) -> Iterator[Case]:
        """Built when they are asked for, on the case that is the present one now."""
        view, base = self.scheduler.view, self.case

        def build() -> Iterator[Case]:
            yield from (it for it in self.pass_set.build(view, edit) if it.simpler_than(base))

        return islice(build(), 1 if only_first else None)

    def _test(self, candidates: Iterable[Case], attempt: _Attempt[View]) -> Tested:
        tested, what = None, "merge"
        if chunk := attempt.chunk:
            what = f"{chunk.queue.definition.full_name} x{len(chunk.parts)}, {chunk.edit.name[:90]!r}"
        for candidate in candidates:
            verdict = self.subject.try_candidate(candidate, attempt.cancel)
            # benchmarks/pass_gains.py reads this line.
            _log.debug("%d -> %d, %s: %.120s", attempt.base.tokens, candidate.tokens, what, verdict)
            tested = candidate, verdict
            if verdict:
                break
        return tested

    def _finish(self, future: Future[Tested], attempt: _Attempt[View]) -> None:
        chunk = attempt.chunk
        try:
            tested = future.result()
        except Cancelled:
            if chunk:
                self.scheduler.withdrawn(chunk)
            return
        if tested is None:
            assert chunk
            self.scheduler.failed(chunk, ran=False)
            return
        candidate, verdict = tested
        if verdict:
            self._was_interesting(attempt, candidate, verdict)
        elif not chunk:
            if attempt.base in self.merges:
                self._go_back()
        elif attempt.void:
            self.scheduler.withdrawn(chunk)
        else:
            self.scheduler.failed(chunk, ran=True)
            self.doubtful += [chunk] if attempt.base in self.merges else []

    def _was_interesting(self, attempt: _Attempt[View], candidate: Case, verdict: Verdict) -> None:
        chunk = attempt.chunk
        if chunk:
            self.scheduler.held(chunk, attempt.base.tokens - candidate.tokens)
        if candidate.simpler_than(self.subject.current):
            self.subject.accept(candidate, verdict)
            if self.subject.current is not candidate:
                self._go_back()
                return
        if attempt.base in self.merges:
            del self.merges[: self.merges.index(attempt.base) + 1]
            self.doubtful.clear()
        if chunk and attempt.base is not self.case and not attempt.void:
            self.winners.append(chunk)
        elif not self.winners:
            self._catch_up()

    def _merge_winners(self) -> None:
        """As many at once as fit together, since each new case costs a parse and new edits."""
        while edits := {chunk: edit for chunk in self.winners if (edit := self.scheduler.again(chunk))}:
            joint, parts = combine(edits.values(), limit=0)
            if len(parts) == 1 or not self._merge(joint):
                parts = parts[:1]
                self._merge(parts[0])
            self.winners = [chunk for chunk, edit in edits.items() if edit not in parts]
        self.winners = []
        self._catch_up()

    def _merge(self, edit: Edit) -> bool:
        merged = next(self._candidates(edit, only_first=True), None)
        if merged is None or not merged.simpler_than(self.subject.current):
            return False
        self.merges.append(merged)
        self._build_on(merged)
        return True

    def _catch_up(self) -> None:
        if not self.case.simpler_than(self.subject.current):
            self.merges.clear()
            self._build_on(self.subject.current)

    def _go_back(self) -> None:
        for attempt in self.attempts.values():
            if attempt.base in self.merges:
                attempt.void = True
                attempt.cancel.set()
        self.scheduler.requeue(self.doubtful)
        self.merges, self.doubtful = [], []
        self._build_on(self.subject.current)

    def _build_on(self, case: Case) -> None:
        if case is not self.case:
            self.case = case
            self.scheduler.look_at(self.pass_set.parse(case))
            for attempt in self.attempts.values():
                if attempt.chunk and self.scheduler.again(attempt.chunk) is None:
                    attempt.cancel.set()
