"""Processes that build candidates. One thread builds about 80 a second, which keeps only a few cores busy."""

from __future__ import annotations

import gc
import multiprocessing.connection
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE
from typing import Generic

from shrink.core.case import Case
from shrink.core.edits import Edit, PassSet, View
from shrink.runners.executor import OutOfTime

_SLOTS_EACH, _MOST_BUILDERS = 3, 6
_START = "import sys; sys.path[:] = sys.argv[1:]; from shrink.engine.builders import serve; serve()"


class Builders(Generic[View]):
    def __init__(
        self,
        pass_set: PassSet[View],
        case_of: Callable[[View], Case],
        slots: int,
        remaining: Callable[[], float | None] = lambda: None,
    ) -> None:
        """The pass set must pickle. With few slots, there are no processes. `remaining` gives the budget's seconds."""
        self._pass_set, self._case_of, self._remaining = pass_set, case_of, remaining
        count = min(slots // _SLOTS_EACH, _MOST_BUILDERS) if slots >= 2 * _SLOTS_EACH else 0
        command = [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)]
        self._processes: list[subprocess.Popen[bytes]] = []
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        # At a limit on processes, fewer will do.
        with suppress(OSError):
            for _ in range(count):
                process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True)
                self._processes.append(process)
                self._idle.put(process)
                _send(process, pass_set)

    @property
    def pass_set(self) -> PassSet[View]:
        return replace(self._pass_set, build=self._build, builds_apart=True) if self._processes else self._pass_set

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.communicate()

    def _build(self, view: View, edit: Edit) -> Iterable[Case]:
        process, case = self._idle.get(), self._case_of(view)
        try:
            if self._remaining() == 0:
                raise OutOfTime
            _send(process, (replace(case, files={}), edit))
            assert process.stdout
            if not multiprocessing.connection.wait([process.stdout.fileno()], self._remaining()):
                raise OutOfTime
            candidates: list[Case] = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            # It was killed, or met an error that will now show here. A view is not shared between threads.
            return self._pass_set.build(self._pass_set.parse(case), edit)
        except BaseException:
            # Its answer would go to the next question.
            process.kill()
            raise
        finally:
            self._idle.put(process)
        return [replace(it, files=case.files).with_text(it.text) for it in candidates]


def _send(process: subprocess.Popen[bytes], message: object) -> None:
    assert process.stdin
    process.stdin.write(pickle.dumps(message))
    process.stdin.flush()


def serve() -> None:
    """When shrink has gone, the end of its input ends it."""
    gc.set_threshold(50_000)
    pass_set, parsed = pickle.load(sys.stdin.buffer), None
    while True:
        case, edit = pickle.load(sys.stdin.buffer)
        if parsed != (case, case.facts):
            parsed, view = (case, case.facts), pass_set.parse(case)
        pickle.dump(list(pass_set.build(view, edit)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
