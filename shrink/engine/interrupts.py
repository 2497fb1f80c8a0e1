"""Ends a long analysis when the budget does. The executor stops runs, but cannot stop a parse."""

from __future__ import annotations

import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from shrink.runners.executor import Executor, OutOfTime

# Nothing happens if it comes after the handler has gone.
_SIGNAL = signal.SIGURG
_EVERY_SECONDS = 0.05
# The budget's end can move, by the time that it takes to save a result.
_LONGEST_SLEEP = 5.0
# Passes are pure, and a search's scheduler ends with it. So nothing is left half done.
_INTERRUPTED = ("shrink.passes.", "shrink.engine.scheduler")
# These would be left half done.
_NOT_INTERRUPTED = ("importlib", "shrink.runners.")


@contextmanager
def passes_interrupted(executor: Executor) -> Iterator[None]:
    me = threading.current_thread()
    if executor.remaining() is None or me is not threading.main_thread():
        yield
        return
    done = threading.Event()

    def remind() -> None:
        while not done.wait(min(max((executor.remaining() or 0) / 2, _EVERY_SECONDS), _LONGEST_SLEEP)):
            if executor.remaining() == 0:
                signal.pthread_kill(me.ident or 0, _SIGNAL)

    def unless_out_of_time(unraisable: sys.UnraisableHookArgs) -> None:
        # A finalizer or a callback can run in the middle of a pass, and cannot raise. The next reminder gets through.
        if unraisable.exc_type is not OutOfTime:
            report(unraisable)

    report, sys.unraisablehook = sys.unraisablehook, unless_out_of_time
    before = signal.signal(_SIGNAL, _leave_passes)
    threading.Thread(target=remind, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        signal.signal(_SIGNAL, before)
        sys.unraisablehook = report


def _leave_passes(number: int, frame: FrameType | None) -> None:
    modules = [str(it.f_globals.get("__name__")) for it, _ in traceback.walk_stack(frame)] if frame else []
    in_passes = [name.startswith(_INTERRUPTED) for name in modules]
    if any(in_passes) and not any(name.startswith(_NOT_INTERRUPTED) for name in modules):
        raise OutOfTime
