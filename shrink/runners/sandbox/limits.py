"""Run one sandboxed process, and hold all that it starts to limits on memory, processes, disk and time.

The kernel's own limits fall short: address space means nothing to CUDA, root is exempt from the limit on
processes, and control groups need privileges. So the processes are counted and weighed several times a second.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import psutil

from shrink.runners.job import Cancelled
from shrink.runners.processes import descendants, proportional_bytes, resident_bytes

_INTERVAL = 0.2
_THREADS_PER_PROCESS = 16
_MOST_FILES = 20_000
_KEPT_STDOUT, _KEPT_STDERR = 4 << 20, 20_000
_INIT = str(Path(__file__).with_name("init.py"))


@dataclass(frozen=True)
class Limits:
    memory: int
    processes: int
    disk: int
    seconds: float


@dataclass(frozen=True)
class Ended:
    status: int
    stdout: str
    stderr: str
    cpu_seconds: float
    limit: str | None
    """The limit that ended it, in words."""


@dataclass(frozen=True)
class Watcher:
    """The caller's part while the process runs."""

    stop: threading.Event = field(default_factory=threading.Event)
    tell: Callable[[str], None] = lambda line: None
    """Gets the lines of stderr."""
    expendable: Callable[[], bool] = lambda: False
    """While this holds, too much memory ends only the largest process."""


def with_init(command: Sequence[str], limits: Limits) -> list[str]:
    return [sys.executable, "-I", "-S", _INIT, str(limits.disk), str(limits.processes * _THREADS_PER_PROCESS), *command]


def run_limited(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    limits: Limits,
    watcher: Watcher,
    *,
    isolated: bool,
) -> Ended:
    """The command comes from `with_init`. An `isolated` one has bubblewrap in front of that."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr, ThreadPoolExecutor(1) as waiter:
        top = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        ending = waiter.submit(os.wait4, top.pid, 0)
        deadline = time.monotonic() + limits.seconds
        limit, told = None, 0
        try:
            while not limit and not wait([ending], _INTERVAL).done:
                if watcher.stop.is_set():
                    raise Cancelled
                processes = descendants(top.pid)
                written = _size(stdout) + _size(stderr) + _folder_bytes(folder)
                written += _scratch_bytes(processes[0].pid) if isolated and processes else 0
                limit = _exceeded(limits, processes, written, deadline, watcher.expendable)
                told = _tell_lines(stderr, told, watcher.tell)
        finally:
            _end(top.pid, ending, isolated)
            _, status, usage = ending.result()
            top.returncode = os.waitstatus_to_exitcode(status)
        _tell_lines(stderr, told, watcher.tell)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Ended(top.returncode, _tail(stdout, _KEPT_STDOUT), _tail(stderr, _KEPT_STDERR), cpu_seconds, limit)


def _end(top: int, ending: Future[Any], isolated: bool) -> None:
    """The init process is spared at first, so that it counts the others' time and ends after all that could write."""
    spared = 1 if isolated else 0  # Without bubblewrap, init is the top process itself.
    while not ending.done():
        below = descendants(top, fresh=True)
        for process in below[spared:]:
            _kill(process.pid)
        if not wait([ending], 1).done and not below:
            _kill(top)
        spared = 0


def _kill(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        psutil.Process(pid).kill()


def _exceeded(
    limits: Limits, processes: Sequence[psutil.Process], written: float, deadline: float, expendable: Callable[[], bool]
) -> str | None:
    if len(processes) > limits.processes:
        return f"the limit of {limits.processes} processes (--processes)"
    if written >= limits.disk:
        return f"the limit of {limits.disk / 2**30:.3g} GiB of disk or {_MOST_FILES:,} files (--disk)"
    if time.monotonic() > deadline:
        return f"the limit of {limits.seconds:.0f} seconds (--time-limit)"
    if resident_bytes(processes) > limits.memory:
        shares = {process.pid: proportional_bytes(process) for process in processes}
        if sum(shares.values()) > limits.memory:
            if not expendable():
                return f"the limit of {limits.memory / 2**30:.3g} GiB of memory (--memory)"
            _kill(max(shares, key=lambda pid: shares[pid]))
    return None


def _scratch_bytes(inside: int) -> int:
    used = 0
    for folder in ("/tmp", "/dev/shm"):
        with contextlib.suppress(OSError):
            path = f"/proc/{inside}/root{folder}"
            if os.stat(path).st_dev != os.stat(folder).st_dev:  # Until the sandbox is set up, it is the host's.
                used += psutil.disk_usage(path).used
    return used


def _folder_bytes(folder: Path) -> float:
    total = 0
    paths = (os.path.join(top, name) for top, folders, files in os.walk(folder) for name in (*folders, *files))
    for count, path in enumerate(paths):
        if count == _MOST_FILES:
            return float("inf")
        with contextlib.suppress(OSError):
            total += os.lstat(path).st_blocks * 512
    return total


def _tell_lines(file: IO[bytes], start: int, tell: Callable[[str], None]) -> int:
    """Tells the whole lines that follow `start`, and returns where they end."""
    start = max(start, _size(file) - _KEPT_STDERR)
    lines, newline, _ = os.pread(file.fileno(), _KEPT_STDERR, start).rpartition(b"\n")
    for line in lines.decode(errors="replace").splitlines():
        tell(line)
    return start + len(lines + newline)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _tail(file: IO[bytes], size: int) -> str:
    return os.pread(file.fileno(), size, max(_size(file) - size, 0)).decode(errors="replace")
