"""Workers that wait with a CUDA context. A fault poisons one for good, and new ones are slow to come."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable

from shrink.runners import resources
from shrink.runners.job import Cancelled
from shrink.runners.worker import Worker

# The driver makes contexts one after another. More at once only delays the first.
_MOST_STARTING = 4
_SPARES = 2
_POLL_SECONDS = 0.01


class Pool:
    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._busy = 0
        self._line: deque[object] = deque()
        self._waiting_for_new = 0
        self._changed = threading.Condition()

    def take(self, fresh: bool, slots: int, fork: Callable[[], Worker], cancel: threading.Event) -> Worker:
        """Whichever worker is ready first, a used one before a new one. Jobs are served in the order that they came."""
        ticket, since = object(), time.monotonic()
        with self._changed:
            self._line.insert(0 if fresh else len(self._line), ticket)
            self._waiting_for_new += fresh
            try:
                while not (worker := self._ready(fresh) if self._line[0] is ticket else None):
                    if cancel.is_set():
                        raise Cancelled
                    if self._line[0] is ticket and time.monotonic() - since > resources.DRIVER_SECONDS:
                        resources.require_driver()
                        since = time.monotonic()
                    self._start_more(slots, fork)
                    self._changed.wait(_POLL_SECONDS)
                self._idle.remove(worker)
                self._busy += 1
            finally:
                self._line.remove(ticket)
                self._waiting_for_new -= fresh
                self._changed.notify_all()
            self._start_more(slots, fork)
            return worker

    def give_back(self, worker: Worker, slots: int, fork: Callable[[], Worker]) -> None:
        if not worker.reusable:
            worker.close()
        with self._changed:
            self._busy -= 1
            self._idle += [worker] if worker.reusable else []
            self._start_more(slots, fork)
            self._changed.notify_all()

    def release_idle(self) -> None:
        with self._changed:
            while self._idle:
                self._idle.pop().close()

    def _ready(self, fresh: bool) -> Worker | None:
        ready = (it for it in self._idle if not (fresh and it.jobs_done) and it.is_ready())
        return max(ready, key=lambda it: it.jobs_done > 0, default=None)

    def _start_more(self, slots: int, fork: Callable[[], Worker]) -> None:
        unused = [it for it in self._idle if not it.jobs_done]
        starting = sum(not it.is_ready() for it in unused)
        wanted = len(self._line) + min(slots, _MOST_STARTING) + 1 - len(unused)
        for number in range(min(wanted, _MOST_STARTING - starting)):
            if len(self._idle) + self._busy >= slots + _SPARES:
                used = next((it for it in self._idle if it.jobs_done), None)
                if used is None or self._waiting_for_new <= len(unused) + number:
                    return
                self._idle.remove(used)
                used.close()
            self._idle.append(fork())
