"""Runs jobs on this machine: Python in forks of a warm server, all else in new processes."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shrink.core.case import Case
from shrink.core.command import Command, command_of, fill, python_call
from shrink.core.errors import Unverified
from shrink.guest import first_run, quick_exit
from shrink.guest.mounts import remove_tree
from shrink.guest.probes import timing
from shrink.runners import bytecode, environment, gpus, missing_tools, resources
from shrink.runners.job import Job, Outcome
from shrink.runners.lock import SharedLock
from shrink.runners.sandbox.policy import Policy
from shrink.runners.sandbox.workspace import Workspace, files_in
from shrink.runners.sandbox.workspaces import Workspaces
from shrink.runners.server import Server
from shrink.runners.site import Site
from shrink.runners.usage import Usage
from shrink.runners.warm_servers import WarmServers
from shrink.runners.worker import Watch, Worker, WorkerLost

# Stopping a run costs its context, so one that is no longer wanted gets this long to end by itself.
_WORTH_A_CONTEXT_SECONDS = 1.5
_MOST_WIDENINGS, _TRIAL_SECONDS, _ENDING_SECONDS = 4, 60, 20
_OUT_OF_MEMORY = re.compile(r"out of memory|OutOfMemoryError|ALLOC_FAILED|bad_alloc|Cannot allocate memory")
_CACHE_TAG = "TORCH_COMPILE_CACHE_KEY_TAG"
_DISK_FULL = "No space left on device"


@dataclass(frozen=True)
class Setup:
    python: str = sys.executable
    """What `python` means in a command."""
    jobs: int | None = None
    site: Site | None = None
    """Without one, jobs run in an empty folder."""
    policy: Policy = field(default_factory=Policy)
    gpus: int = 1
    """How many cards jobs may be spread over."""
    hangs: bool = False
    """Whether the failure is a hang."""


class LocalRunner:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.slots = setup.jobs or resources.jobs_that_fit()
        self._scratch = Path(tempfile.mkdtemp(prefix="shrink-")).resolve()
        self._site = setup.site or Site(self._scratch / "empty", Path("input"))
        (self._scratch / "empty").mkdir()
        environment.set_up_scratch(self._scratch, setup.python)
        self._users_environment = dict(os.environ)
        self._environment = environment.for_jobs(os.environ, self._scratch, setup.python, hangs=setup.hangs)
        self._plain = self._start_plain()
        self._warm = WarmServers(self._environment, self._site.folder, self._scratch)
        self._workspaces = Workspaces(setup.policy, self._scratch, self._works)
        self._lock = threading.Lock()
        self._lock_on_runs = SharedLock()
        self._turns = itertools.count()
        self._compiler: Worker | None = None

    def prepare(self, case: Case) -> None:
        if not self.setup.jobs and (case.profile or gpus.runs_on_gpu(case)):
            cards = gpus.cards_for(case, self.setup.gpus) if gpus.runs_on_gpu(case) else ()
            self.slots = min(self.slots, resources.jobs_that_fit(cards, case.profile.peak_bytes if case.profile else 0))
        server, packages = self._warm.server_for(case), bytecode.uncompiled_packages(self.setup.python)
        if server and "torch" in server.preload and packages and self.slots > 3 and not self._compiler:
            line = bytecode.compile_command(packages, server.preload, self.slots)
            self._compiler = self._fork(self._plain, self._workspaces.open(self._site, case), Job(case))
            self._compiler.start({"remove": [], "copy": {}, "arguments": (), "line": line})

    def run(self, job: Job, cancel: threading.Event) -> Outcome:
        with self._lock_on_runs.shared(cancel):
            outcome = self._run_somehow(job, cancel)
            for attempts in range(2, 2 + _MOST_WIDENINGS * job.observed):
                if not self._workspaces.widen(job.site or self._site, outcome.output):
                    break
                outcome = replace(self._run_somehow(job, cancel), attempts=attempts)
            if outcome.reused and outcome.status < 0 and not (outcome.timed_out or outcome.over_memory):
                # An earlier job may have corrupted the process, as an interpreted kernel does with a stray store.
                outcome = replace(self._run_somehow(replace(job, fresh=True), cancel), attempts=2)
        stuck = outcome.timed_out and outcome.status == -signal.SIGKILL
        if gpus.runs_on_gpu(job.case) and not job.hide_gpu and (stuck or missing_tools.NO_GPU.search(outcome.stderr)):
            resources.require_driver()
        killed = outcome.status in (-signal.SIGKILL, 128 + signal.SIGKILL) and not outcome.timed_out
        crowded_out = self.slots > 1 and not outcome.passed and _OUT_OF_MEMORY.search(outcome.output)
        if (killed or crowded_out) and not outcome.over_memory:
            # Another job may have taken the memory.
            with self._lock_on_runs.alone():
                for server in self._warm.all:
                    server.pool.release_idle()
                outcome = replace(self._run_somehow(job, cancel), attempts=outcome.attempts + 1)
        if _DISK_FULL in outcome.stderr and shutil.disk_usage(self._scratch).free < 1 << 20:
            raise Unverified(f"{self._scratch.parent} is full. Free some space, or set TMPDIR, then use --resume.")
        return outcome

    def close(self) -> None:
        if self._compiler:
            self._compiler.close()
        for servers in (self._warm.all, [self._plain]):
            for server in servers:
                server.close()
            for server in servers:
                server.wait()
        self._workspaces.close()
        remove_tree(str(self._scratch))

    def _run_somehow(self, job: Job, cancel: threading.Event) -> Outcome:
        for last_resort in (False, False, True):
            with contextlib.suppress(WorkerLost), gpus.assert_lock(self._cards_at_risk(job), cancel):
                return self._run_once(replace(job, cold=True) if last_resort else job, cancel)
        raise Unverified("the processes that run the tests keep being killed. Check the machine's memory.")

    def _cards_at_risk(self, job: Job) -> tuple[resources.Gpu, ...]:
        case = job.case
        if not job.may_assert or job.hide_gpu or not gpus.may_run_on_gpu(case):
            return ()
        known = case.profile is not None and not gpus.picks_its_gpus(case)
        return gpus.cards_for(case, self.setup.gpus) if known else gpus.visible_to(case)

    def _run_once(self, job: Job, cancel: threading.Event) -> Outcome:
        case = job.case
        # Only a fork can have the stand-in driver.
        warm_server = None if job.cold and not case.target else self._warm.server_for(case)
        server = warm_server or self._plain_server()
        pooled = warm_server is not None and self._shares_contexts(job)
        # The eager control only replaces one function, which a worker can put back.
        restorable = set(job.probes) <= {"eager"} and "<" not in case.command

        def fork() -> Worker:
            return self._fork(server, self._workspaces.open(job.site or self._site, case), job, pooled)

        worker = server.pool.take(job.fresh or not restorable, self.slots, fork, cancel) if pooled else fork()
        try:
            watch = Watch(job.timeout, cancel, Usage(job), _WORTH_A_CONTEXT_SECONDS if pooled else 0)
            outcome = self._run_in(worker, job, watch, restorable)
            worker.reusable = worker.reusable and worker.workspace.reset()
            return outcome
        except BaseException:
            worker.reusable = False
            raise
        finally:
            if not worker.reusable and self._cards_at_risk(job):
                worker.end(_ENDING_SECONDS)
            if pooled:
                server.pool.give_back(worker, self.slots, fork)
            else:
                worker.close()

    def _shares_contexts(self, job: Job) -> bool:
        """Whether a worker that has made its CUDA context ahead of time can run it."""
        case = job.case
        if job.hide_gpu or not gpus.runs_on_gpu(case) or gpus.picks_its_gpus(case):
            return False
        return not any(gpu.exclusive for gpu in gpus.cards_for(case, self.setup.gpus))

    def _run_in(self, worker: Worker, job: Job, watch: Watch, restorable: bool) -> Outcome:
        case, workspace = job.case, worker.workspace
        file = workspace.site.file if job.site else workspace.site.for_name(case.name).file
        command = Command.parse(fill(workspace.command_line(case.command), str(file)))
        message: dict[str, Any] = {**workspace.stage(case, file), "stdin": command.stdin}
        if worker.warm and (call := command.python_call(str(file))):
            probes = ("standin", *job.probes) if case.target else job.probes
            if case.level == "graph" and not probes and gpus.runs_on_gpu(case):
                probes = ("shared_kernels",)
            message.update(argv=call.argv, code=call.code, probes=probes, stop_at=job.stop_at, restorable=restorable)
            message.update(digest=case.digest)
        else:
            message.update(arguments=command.arguments, line=command.line)
        with _stdin_with_a_byte(job.watch_stdin) as stdin:
            outcome = worker.run(message, watch, stdin)
            reads_stdin = any(not os.read(descriptor, 1) for descriptor in stdin)
        stdout, stderr = (workspace.with_name(it, file, case.name) for it in (outcome.stdout, outcome.stderr))
        outcome = replace(outcome, stdout=stdout, stderr=stderr, files=workspace.collect(job.collect))
        if job.recorded:
            files = files_in(workspace.private / "graphs", ["*"])
            remove_tree(str(workspace.private / "graphs"))
            reached = tuple(filter(None, files.get(first_run.REACHED_FILE, b"").decode().splitlines()))
            outcome = replace(outcome, files=files, reached=reached)
        if not job.observed:
            return outcome
        profile = watch.usage.profile(workspace.private / "observed", outcome.seconds, reads_stdin)
        paths = {workspace.as_by_hand(path) for path in profile.files_read}
        users = frozenset(it for it in paths if not it.startswith(str(self._scratch)) and os.path.isfile(it))
        return replace(outcome, profile=replace(profile, files_read=users))

    def _fork(self, server: Server, workspace: Workspace, job: Job, pooled: bool = False) -> Worker:
        warm = server.is_warm
        wanted = self._job_environment(workspace, job, warm)
        changes: dict[str, str | None] = {name: None for name in self._environment if name not in wanted}
        changes.update((name, value) for name, value in wanted.items() if self._environment.get(name) != value)
        return server.fork(workspace, {"environment": changes, "warm": warm, "gpu": pooled})

    def _job_environment(self, workspace: Workspace, job: Job, warm: bool) -> Mapping[str, str]:
        case, variables = job.case, self._environment
        if job.unset:
            kept = {name: value for name, value in self._users_environment.items() if name not in job.unset}
            variables = environment.for_jobs(kept, self._scratch, self.setup.python, hangs=self.setup.hangs)
        own = dict(command_of(case).environment)
        variables = {**variables, **workspace.environment, "PWD": str(workspace.site.folder), **own}
        cards = gpus.cards_for(case, self.setup.gpus) if gpus.runs_on_gpu(case) and not job.cold else ()
        if job.hide_gpu or len(cards) > 1:
            variables["CUDA_VISIBLE_DEVICES"] = "" if job.hide_gpu else cards[next(self._turns) % len(cards)].identifier
        if not warm:
            # As by hand, no graph comes from what another case has left in PyTorch's caches.
            variables[_CACHE_TAG] = variables.get(_CACHE_TAG, "") + case.digest
        if case.target:
            variables["SHRINK_TARGET"] = case.target
        if job.observed:
            variables["SHRINK_OBSERVED"] = str(workspace.private / "observed")
        startup = ["child_output", *workspace.startup]
        if job.quick_exit and not warm and python_call(case):
            variables[quick_exit.VARIABLE] = "1"
            startup.insert(0, "quick_exit")
        if job.recorded:
            variables[first_run.VARIABLE] = str(workspace.private / "graphs")
            startup.append("first_run")
        startup += ["observer"] * job.observed
        # The one probe that a new process gets too, since the last check needs it.
        for name, _, asked in (probe.partition(":") for probe in job.probes):
            if name == "timing" and not warm:
                variables[timing.VARIABLE] = asked
                startup.append("probes.timing")
        return environment.with_startup(variables, *startup)

    def _works(self, workspace: Workspace) -> bool:
        job = Job(Case(workspace.site.file.name, "trial", "test -s {}"), cold=True, site=workspace.site)
        worker = self._fork(self._plain_server(), workspace, job)
        try:
            return self._run_in(worker, job, Watch(_TRIAL_SECONDS, threading.Event(), Usage(job)), False).passed
        except (Unverified, WorkerLost):
            return False
        finally:
            worker.close()

    def _start_plain(self) -> Server:
        return Server([sys.executable, "-S", "-E"], self._environment, frozenset(), self._scratch, cleans=True)

    def _plain_server(self) -> Server:
        with self._lock:
            if not self._plain.alive:
                self._scratch.mkdir(exist_ok=True)
                self._plain = self._start_plain()
            return self._plain


@contextlib.contextmanager
def _stdin_with_a_byte(wanted: bool) -> Iterator[list[int]]:
    """A job has read its input if the byte is gone afterwards."""
    if not wanted:
        yield []
        return
    read, write = os.pipe()
    os.write(write, b"\n")
    os.close(write)
    try:
        yield [read]
    finally:
        os.close(read)
