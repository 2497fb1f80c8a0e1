"""What a runner is given and what it returns."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from shrink.core.case import Case
from shrink.core.profile import Profile
from shrink.runners.site import Site


@dataclass(frozen=True)
class Job:
    """One execution of `case.command` in the user's folder, with the case's text in the input's place."""

    case: Case
    timeout: float | None = None
    """Seconds. The session fills this in from the run times that it has measured."""
    cold: bool = False
    """Start a new process, exactly as the user would."""
    fresh: bool = False
    """A fork will do, but not a process that has already run a candidate."""
    probes: tuple[str, ...] = ()
    """Hooks from `shrink.guest.probes` to install before a Python script starts: `NAME` or `NAME:ARGUMENT`."""
    stop_at: tuple[str, ...] = ()
    """Early-exit points at which a warm run may end, as passing."""
    collect: tuple[str, ...] = ()
    """Glob patterns of files to bring back, of those that the job writes in its working folder."""
    observed: bool = False
    """For a cold run: return its profile."""
    watch_stdin: bool = False
    """Find out whether it reads its standard input. If it does, the rest of its outcome means nothing."""
    recorded: bool = False
    """For a cold run: return its graphs and kernels, as their probes do, and the early-exit points that it passed."""
    quick_exit: bool = False
    """For a cold run of a script: after an exception, Python need not shut down in order."""
    site: Site | None = None
    """For a cold run: another place than the input's."""
    unset: tuple[str, ...] = ()
    """For a cold run: variables of the user's that it does not get."""
    is_candidate: bool = False
    """A mutant of the search, which gets less memory to spare than a probe or a control."""
    hide_gpu: bool = False
    may_assert: bool = True
    """Whether it might trip a device assert, if it uses a GPU. Only one such job runs on a card at a time."""
    single: bool = False
    """One run, even where the failure takes a pair of them to show. So is a command that names a file to collect."""


class Comparison(NamedTuple):
    """How a pair of runs fails. The fields are those of a `Failure`."""

    kind: str
    family: str
    message: str


@dataclass(frozen=True)
class Outcome:
    status: int
    """The exit status, or minus the signal that ended the run."""
    stdout: str = ""
    stderr: str = ""
    """Both streams keep their start and their end when they are very long. Large results belong in files."""
    seconds: float = 0.0
    timed_out: bool = False
    warm: bool = False
    reused: bool = False
    """Whether the process had run another candidate before."""
    reached: tuple[str, ...] = ()
    """The early-exit points that a warm or recorded run passed."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    attempts: int = 1
    """More than one when the job ran out of memory beside others, and was run again alone."""
    over_memory: bool = False
    """Whether it was stopped for taking far more memory than the input did."""
    profile: Profile | None = None
    cpu_seconds: float = 0.0
    """Of a new process, with its children."""
    comparison: Comparison | None = None

    @property
    def passed(self) -> bool:
        return self.status == 0 and not self.timed_out

    @property
    def output(self) -> str:
        return f"{self.stdout}\n{self.stderr}" if self.stdout else self.stderr


class Cancelled(Exception):
    """The job's answer is no longer wanted."""


class Runner(Protocol):
    """Runs jobs. Many threads call `run` at once."""

    slots: int
    """How many jobs are worth running side by side."""

    def prepare(self, case: Case) -> None:
        """Start, without waiting, whatever will make later runs of such a case cheap."""

    def run(self, job: Job, cancel: threading.Event) -> Outcome:
        """Raises `Cancelled` soon after `cancel` is set."""

    def close(self) -> None: ...
