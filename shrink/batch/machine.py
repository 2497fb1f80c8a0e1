"""Work on items on this machine: give each its sandbox, its limits and its GPU."""

from __future__ import annotations

import compileall
import importlib.util
import os
import re
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from shrink.batch.downloads import Downloads
from shrink.batch.item import Item
from shrink.batch.rows import Row, Settings, Status, Task
from shrink.batch.sandboxed import SandboxedShrink
from shrink.blame import cache as releases_cache
from shrink.blame.releases import check_options
from shrink.core.errors import InputError
from shrink.core.options import Options
from shrink.intake import Reproducer
from shrink.intake.tools import missing_programs
from shrink.runners import resources
from shrink.runners.sandbox.isolation import Isolation, folders_of
from shrink.runners.sandbox.limits import Limits
from shrink.runners.sandbox.policy import Policy

GIB = 1 << 30
# For the first and the last run, which a budget does not cut short.
_GRACE_SECONDS = 180


class Machine:
    can_resume = True

    def __init__(self, settings: Settings, jobs: int | None, allow_write: tuple[str, ...] = ()) -> None:
        self.settings = settings
        gpus = resources.visible_gpus()[: settings.gpus]
        self._load = {gpu.identifier: 0 for gpu in gpus}
        self._lock = threading.Lock()
        self.has_gpu = bool(self._load) or os.path.exists("/dev/kfd")
        self.slots = self.widest = jobs or resources.jobs_that_fit()
        self.gpu_slots = jobs or resources.jobs_that_fit(gpus)
        policy = Policy(settings.sandbox, settings.allow_read, tuple(map(Path, allow_write)))
        self.sandbox: Callable[[str | None], Isolation] = cache(partial(Isolation, policy))
        self.sandbox(settings.python).check()
        _compile_own_code()

    def traits(self, task: Task) -> object:
        """What, when it changes, could change the item's status."""
        path = os.environ.get("PATH", os.defpath)
        gpus = len(self._load) if task.several_gpus and self._load else self.has_gpu
        return gpus, [missing_programs(it.run or "", path) for it in task.reproducers]

    def limits(self, task: Task, jobs: int) -> Limits:
        settings = self.settings
        seconds = settings.time_limit or task.budget + max(_GRACE_SECONDS, 2 * (settings.timeout or 0))
        memory = settings.memory or 8 + 2 * jobs
        return Limits(int(memory * GIB), settings.processes, int(settings.disk * GIB), seconds)

    def work(self, task: Task, folder: Path, jobs: int, stop: threading.Event, tell: Callable[[str], None]) -> Row:
        try:
            self.sandbox(task.python)
        except InputError as error:
            return Row(Status.NEEDS_TOOL, str(error))
        options = {"jobs": jobs, "timeout": self.settings.timeout}
        with self._gpus(task, jobs) as gpus:
            variables = {"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {}
            with self.item(task, folder, jobs, lambda _: options, tell, stop, variables) as item:
                return item.row()

    @contextmanager
    def item(
        self,
        task: Task,
        folder: Path,
        jobs: int,
        options: Callable[[Reproducer], Mapping[str, Any]],
        tell: Callable[[str], None],
        stop: threading.Event,
        variables: Mapping[str, str],
    ) -> Iterator[Item]:
        settings, sandbox, socket = self.settings, self.sandbox(task.python), ""
        downloads = Downloads(settings.releases, settings.download, sandbox.python, tell, stop)
        asked = {"blame": settings.blame, "releases": settings.releases, "against": settings.against}
        shown = [folder for program in settings.against for folder in folders_of(program)]
        with ExitStack() as cleanup:
            if settings.releases or settings.download:
                cleanup.enter_context(releases_cache.in_use())
                releases_cache.environments_folder().mkdir(parents=True, exist_ok=True)
                shown.append(str(releases_cache.environments_folder()))
            if settings.releases:
                socket = cleanup.enter_context(downloads.serving())
                shown.append(os.path.dirname(socket))
            shrink = SandboxedShrink(sandbox.showing(shown), self.limits(task, jobs), tell, variables, stop, socket)
            yield Item(task, folder, shrink, downloads, self.has_gpu, lambda found: {**options(found), **asked})

    def close(self) -> None:
        pass

    @contextmanager
    def _gpus(self, task: Task, jobs: int) -> Iterator[list[str]]:
        """Of the batch's GPUs, the one with the fewest jobs, or all for an item that is written for several."""
        load = jobs if task.on_gpu else 0
        with self._lock:
            gpus = list(self._load) if task.several_gpus else sorted(self._load, key=lambda it: self._load[it])[:1]
            self._load.update({gpu: self._load[gpu] + load for gpu in gpus})
        try:
            yield gpus
        finally:
            with self._lock:
                self._load.update({gpu: self._load[gpu] - load for gpu in gpus})


def as_asked(settings: Settings) -> Settings:
    """Checks the options of blame, and puts them in a form that holds in a sandbox and on another machine."""
    check_options(Options(Path(), releases=settings.releases, against=settings.against))
    against = tuple(os.path.abspath(shutil.which(it) or it) for it in settings.against)
    return replace(settings, blame=settings.blame and not os.environ.get("SHRINK_NO_BLAME"), against=against)


def _compile_own_code() -> None:
    """An item cannot save bytecode, so where the installer made none, each would compile all of it again."""
    for spec in map(importlib.util.find_spec, ("shrink", "libcst")):
        for folder in spec.submodule_search_locations or () if spec else ():
            if os.access(folder, os.W_OK):
                compileall.compile_dir(folder, quiet=2, rx=re.compile("/libcst/(.*/)?(tests|codemod)/"))
