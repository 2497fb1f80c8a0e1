"""This side of one worker process: hand it a job, and gather what comes of it."""

from __future__ import annotations

import os
import select
import signal
import socket
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shrink.core.errors import Unverified
from shrink.guest import channel
from shrink.runners.clipped import Clipped
from shrink.runners.job import Cancelled, Outcome
from shrink.runners.sandbox.workspace import Workspace
from shrink.runners.usage import Usage

_GRACE_SECONDS = 1.0


class WorkerLost(Exception):
    """The worker or its server went away for reasons that are not the candidate's."""


@dataclass(frozen=True)
class Watch:
    """What ends a job early."""

    timeout: float | None
    cancel: threading.Event
    usage: Usage
    patience: float = 0
    """A job that is cancelled within this many seconds may use them up."""


@dataclass
class Worker:
    workspace: Workspace
    lifeline: socket.socket
    work: socket.socket
    warm: bool
    jobs_done: int = 0
    reusable: bool = False
    pid: int | None = None
    idle: bool = True

    def is_ready(self) -> bool:
        return self.jobs_done > 0 or _readable([self.work.fileno()], 0) != []

    def run(self, job: dict[str, Any], watch: Watch, stdin: Sequence[int] = ()) -> Outcome:
        if self.warm and not self.jobs_done:
            self._await_ready(watch.cancel)
        pipes = [os.pipe(), os.pipe()]
        self.idle = False
        try:
            sent = channel.send(self.work, job, [*(write for _, write in pipes), *stdin])
            for _, write in pipes:
                os.close(write)
            if not sent:
                raise WorkerLost
            return self._gather([read for read, _ in pipes], watch)
        finally:
            self.jobs_done += 1
            for read, _ in pipes:
                os.close(read)

    def start(self, job: dict[str, Any]) -> None:
        """A job whose outcome nobody waits for."""
        self.idle = False
        channel.send(self.work, job)

    def end(self, seconds: float) -> None:
        """Kills it, and waits until it has gone, with its CUDA context."""
        channel.send(self.lifeline, {"signal": int(signal.SIGKILL)})
        self.reusable = False
        while _readable([self.lifeline.fileno()], seconds) and channel.receive(self.lifeline)[0]:
            pass

    def close(self) -> None:
        self.lifeline.close()
        self.work.close()
        self.workspace.close(idle=self.idle)

    def _await_ready(self, cancel: threading.Event) -> None:
        message: dict[str, Any] | None = {}
        while message is not None and "ready" not in message:
            while not _readable([self.work.fileno()], 0.05):
                if cancel.is_set():
                    raise Cancelled
            message = self._message(self.work)
        if message is None:
            raise WorkerLost

    def _gather(self, outputs: list[int], watch: Watch) -> Outcome:
        streams = {descriptor: Clipped() for descriptor in outputs}
        watched = [*outputs, self.work.fileno(), self.lifeline.fileno()]
        started = time.monotonic()
        reached: set[str] = set()
        status, cpu, timed_out, self.reusable = None, 0.0, False, False
        while status is None:
            ready = _readable(watched, 0.05)
            for descriptor in ready:
                if descriptor in streams:
                    data = os.read(descriptor, 1 << 16)
                    streams[descriptor].add(data)
                    if not data:
                        watched.remove(descriptor)
            if self.work.fileno() in ready:
                message = self._message(self.work)
                if message is None:
                    watched.remove(self.work.fileno())
                elif "reached" in message:
                    reached.add(message["reached"])
                elif "status" in message:
                    status, self.reusable = message["status"], message["reusable"] and not timed_out
            elif self.lifeline.fileno() in ready:
                ended = self._message(self.lifeline)
                if ended is None:
                    raise WorkerLost
                status, cpu, self.pid = ended.get("status"), ended.get("cpu", 0.0), ended.get("pid", self.pid)
            if status is None and watch.cancel.is_set() and time.monotonic() - started >= watch.patience:
                raise Cancelled
            if status is None and self.pid and watch.usage.is_over_limit(self.pid):
                return Outcome(-signal.SIGKILL, seconds=time.monotonic() - started, warm=self.warm, over_memory=True)
            late = -1.0 if watch.timeout is None else time.monotonic() - started - watch.timeout
            if status is None and late > 0 and not timed_out:
                # Python and LLVM answer this signal by printing where they were.
                channel.send(self.lifeline, {"signal": int(signal.SIGABRT)})
                timed_out = True
            elif status is None and late > _GRACE_SECONDS:
                status = -int(signal.SIGKILL)
        seconds, self.idle = time.monotonic() - started, not timed_out
        for descriptor, stream in streams.items():
            _drain(descriptor, stream, patience=_GRACE_SECONDS if timed_out else 0)
        stdout, stderr = (stream.text() for stream in streams.values())
        reused = self.jobs_done > 0
        return Outcome(status, stdout, stderr, seconds, timed_out, self.warm, reused, tuple(reached), cpu_seconds=cpu)

    def _message(self, source: socket.socket) -> dict[str, Any] | None:
        message, descriptors = channel.receive(source)
        if descriptors:
            self.workspace.namespaces = tuple(descriptors)
        if message and "error" in message:
            raise Unverified(f"a worker could not run its job: {message['error'].strip().splitlines()[-1]}")
        return message


def _readable(descriptors: list[int], seconds: float) -> list[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(seconds * 1000)]


def _drain(descriptor: int, stream: Clipped, patience: float) -> None:
    # Bounded, since a descendant may go on writing.
    for _ in range(64):
        if not _readable([descriptor], patience) or not (data := os.read(descriptor, 1 << 16)):
            return
        stream.add(data)
