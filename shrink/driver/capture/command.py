"""Runs the user's command as it is, with its output shown, and leaves none of its processes behind."""

from __future__ import annotations

import contextlib
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

import psutil

from shrink.core.errors import InputError, NotReproduced
from shrink.guest import recorder
from shrink.runners.clipped import Clipped
from shrink.runners.job import Outcome

_LOOK_SECONDS = 2
# Time to save a checkpoint. A second Ctrl-C cuts it short.
_GRACE_SECONDS = 10
_INPUT_SECONDS = 10
_READ = {"x86_64": "0", "aarch64": "63"}.get(platform.machine())


class _Stream(threading.Thread):
    """Passes output on as it comes, and keeps its start and its end."""

    def __init__(self, source: IO[bytes] | None, shown_on: int | None) -> None:
        super().__init__(daemon=True)
        assert source
        self.source, self.shown_on = source, shown_on
        self.kept = Clipped()
        self.start()

    def run(self) -> None:
        with self.source:
            while piece := os.read(self.source.fileno(), 1 << 16):
                self.kept.add(piece)
                with contextlib.suppress(OSError):
                    while piece and self.shown_on:
                        piece = piece[os.write(self.shown_on, piece) :]

    def text(self) -> str:
        self.join(1)
        return self.kept.text()


class RunningCommand:
    def __init__(self, words: Sequence[str], environment: Mapping[str, str], shown: bool) -> None:
        """It shares shrink's input and terminal."""
        self._mark = environment[recorder.VARIABLE]
        self._started = time.monotonic()
        try:
            self._process = subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        except OSError as error:
            reason = "no such program" if isinstance(error, FileNotFoundError) else error.strerror
            raise InputError(f"cannot run {words[0]}: {reason}") from error
        self._streams = [
            _Stream(source, ours.fileno() if shown else None)
            for source, ours in ((self._process.stdout, sys.stdout), (self._process.stderr, sys.stderr))
        ]
        self._known: set[psutil.Process] = set()

    def wait(self, limit: float | None, look: Callable[[], None], say: Callable[[str], None]) -> bool:
        """Whether it ended within the limit. `look` is called now and then."""
        waiting_since = None
        while True:
            left = _LOOK_SECONDS if limit is None else self._started + limit - time.monotonic()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(max(0, min(left, _LOOK_SECONDS)))
                return True
            if left <= 0:
                return False
            look()
            if not any(map(_reads_our_input, self._descendants())):
                waiting_since = None
            elif time.monotonic() - (waiting_since := waiting_since or time.monotonic()) > _INPUT_SECONDS:
                if not os.isatty(0):
                    raise NotReproduced("the command waits for input, and none comes. Give it with < FILE.")
                say("the command waits for input. Type it, or press Ctrl-C.")
                waiting_since = float("inf")

    def end(self, how: signal.Signals = signal.SIGTERM) -> None:
        """Also those that have detached themselves, which still carry this run's variable."""
        left = self._descendants() | set(filter(self._is_marked, psutil.process_iter()))
        try:
            _signal_all(left, how)
            deadline = time.monotonic() + _GRACE_SECONDS
            while any(map(_is_alive, left)) and time.monotonic() < deadline:
                time.sleep(0.05)
        finally:
            _signal_all(self._descendants() | set(filter(self._is_marked, psutil.process_iter())), signal.SIGKILL)
            self._process.wait()

    def outcome(self, *, timed_out: bool) -> Outcome:
        stdout, stderr = (it.text() for it in self._streams)
        return Outcome(self._process.returncode, stdout, stderr, time.monotonic() - self._started, timed_out)

    def _descendants(self) -> set[psutil.Process]:
        """With those that were seen earlier and have lost their parent since."""
        with contextlib.suppress(psutil.Error):
            if self._process.poll() is None:
                root = psutil.Process(self._process.pid)
                self._known.update([root, *root.children(recursive=True)])
        self._known = set(filter(_is_alive, self._known))
        return self._known

    def _is_marked(self, process: psutil.Process) -> bool:
        with contextlib.suppress(psutil.Error):
            return process.pid != os.getpid() and process.environ().get(recorder.VARIABLE) == self._mark
        return False


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _signal_all(processes: set[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


def _reads_our_input(process: psutil.Process) -> bool:
    with contextlib.suppress(OSError):
        call = Path(f"/proc/{process.pid}/syscall").read_text().split()
        return call[0] == _READ and os.path.samefile(f"/proc/{process.pid}/fd/{int(call[1], 16)}", "/proc/self/fd/0")
    return False
