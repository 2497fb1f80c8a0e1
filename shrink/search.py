"""The one search. It keeps every worker busy with candidates from the agenda, until none is left."""

from __future__ import annotations

import itertools
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Generic, Protocol

from shrink.agenda import Agenda, Chunk
from shrink.case import Case
from shrink.edits import Language, View
from shrink.interesting.predicate import Verdict
from shrink.runners.job import Cancelled

# A sweep that gains less than this share has left too little for another.
_WORTH_ANOTHER_SWEEP = 0.04
_log = logging.getLogger(__name__)


class Subject(Protocol):
    """What the search needs of a session."""

    current: Case

    @property
    def slots(self) -> int: ...

    def try_candidate(self, case: Case, cancel: threading.Event) -> Verdict: ...

    def accept(self, case: Case, verdict: Verdict) -> None:
        """Makes the case current, unless a step before it turns out to have lost the failure."""

    def working_on(self, what: str) -> None: ...


@dataclass
class _Attempt(Generic[View]):
    chunk: Chunk[View]
    base: Case
    steps_before: int
    cancel: threading.Event


class Search(Generic[View]):
    def __init__(self, subject: Subject, language: Language[View]) -> None:
        self.subject = subject
        self.language = language
        self.case = subject.current
        self.agenda = Agenda(language.passes, language.parse(self.case))
        self.steps: list[Chunk[View]] = []
        self.attempts: dict[Future[tuple[Case, Verdict]], _Attempt[View]] = {}

    def run(self, sweep: bool) -> None:
        with ThreadPoolExecutor(self.subject.slots) as pool:
            try:
                before = self.case
                self._exhaust(pool)
                worthwhile = sweep and self.case is not before
                while worthwhile:
                    before = self.case
                    self.agenda.reopen()
                    self._exhaust(pool)
                    worthwhile = self.case.tokens < before.tokens * (1 - _WORTH_ANOTHER_SWEEP)
            finally:
                for attempt in self.attempts.values():
                    attempt.cancel.set()

    def _exhaust(self, pool: ThreadPoolExecutor) -> None:
        while True:
            while len(self.attempts) < self.subject.slots and (chunk := self.agenda.next()):
                self._start(pool, chunk)
            if not self.attempts:
                return
            done, _ = wait(self.attempts, return_when=FIRST_COMPLETED)
            for future in [it for it in self.attempts if it in done]:
                self._finish(future, self.attempts.pop(future))
            if self.subject.current is not self.case:
                self.case = self.subject.current
                self.agenda.look_at(self.language.parse(self.case))
                for attempt in self.attempts.values():
                    if self.agenda.is_stale(attempt.chunk):
                        attempt.cancel.set()

    def _start(self, pool: ThreadPoolExecutor, chunk: Chunk[View]) -> None:
        self.subject.working_on(chunk.label)
        base = self.case
        candidates = (it for it in self.language.build(self.agenda.view, chunk.edit) if it.simpler_than(base))
        first = next(candidates, None)
        if first is None:
            self.agenda.failed(chunk, ran=False)
            return
        # A chunk that fails is split, which tells more than its other forms would.
        others = list(candidates) if len(chunk.parts) == 1 else []
        attempt = _Attempt(chunk, base, len(self.steps), threading.Event())
        self.attempts[pool.submit(self._test, itertools.chain([first], others), attempt.cancel)] = attempt

    def _test(self, candidates: Iterator[Case], cancel: threading.Event) -> tuple[Case, Verdict]:
        for candidate in candidates:
            if verdict := self.subject.try_candidate(candidate, cancel):
                break
        return candidate, verdict

    def _finish(self, future: Future[tuple[Case, Verdict]], attempt: _Attempt[View]) -> None:
        try:
            candidate, verdict = future.result()
        except Cancelled:
            self.agenda.withdrawn(attempt.chunk)
            return
        chunk = attempt.chunk
        sizes = (len(chunk.parts), attempt.base.tokens, candidate.tokens)
        _log.debug("%s x%d, %d -> %d, %.90s: %.120s", chunk.label, *sizes, chunk.edit.name, verdict.reason or "HOLDS")
        if not verdict:
            self.agenda.failed(attempt.chunk, ran=True)
            return
        self.agenda.held(attempt.chunk, attempt.base.tokens - candidate.tokens)
        if candidate.simpler_than(self.subject.current):
            self.agenda.try_again(self.steps[attempt.steps_before :])
            self.steps.append(attempt.chunk)
            self.subject.accept(candidate, verdict)
        else:
            self.agenda.try_again([attempt.chunk])
