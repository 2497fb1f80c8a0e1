"""Chooses how jobs are kept from changing the user's files: overlays where a trial shows that they work."""

from __future__ import annotations

import itertools
import os
import re
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path

from shrink.core.case import Case
from shrink.guest.confine import landlock_version
from shrink.runners.sandbox import overlay
from shrink.runners.sandbox.mirror import Mirror
from shrink.runners.sandbox.nearby import Nearby, nearby_files
from shrink.runners.sandbox.policy import Policy
from shrink.runners.sandbox.workspace import Workspace
from shrink.runners.site import Site

# Of the files that a case names. With Landlock, larger ones are linked to. Without it, they must be copied.
_MOST_COPIED_BYTES, _MOST_COPIED_UNCONFINED = 32 << 20, 1 << 30
REFUSAL = re.compile(
    r"Read-only file system|Permission denied|Operation not permitted|Invalid cross-device link|Value too large for"
)
_PATH = re.compile(r"""['"‘]([^'"’\n]+)['"’]|(?<![\w/])(\.{0,2}/[^\s'":,]+)""")  # noqa: RUF001


class Workspaces:
    def __init__(self, policy: Policy, scratch: Path, works: Callable[[Workspace], bool]) -> None:
        """`works` runs a trivial job."""
        self._scratch = scratch
        self._allow_write = list(policy.allow_write)
        self._works = works
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._layers: dict[Site, list[Path] | None] = {}
        self._nearby: dict[Site, Nearby] = {}
        self._idle_overlays: defaultdict[Site, deque[overlay.Overlay]] = defaultdict(deque)
        self._idle_mirrors: defaultdict[Site, deque[Mirror]] = defaultdict(deque)

    def open(self, site: Site, case: Case) -> Workspace:
        with self._lock:
            if site not in self._layers:
                self._layers[site] = self._first_layers(site)
            layers = self._layers[site]
            if layers is None:
                return self._mirror(site, case)
            idle = self._idle_overlays[site]
            while idle and idle[0].layers != layers:
                idle.popleft().discard()
            if idle:
                return idle.popleft()
        return self._overlay(site, layers)

    def close(self) -> None:
        for idle in self._idle_overlays.values():
            while idle:
                idle.pop().discard()

    def widen(self, site: Site, output: str) -> bool:
        """Adds overlays where a run could not write. Whether there are new ones."""
        with self._lock:
            layers = self._layers[site]
            wanted = [layer for folder in refused_folders(site, output) for layer in overlay.layers_for(folder)]
            wanted = [it for it in wanted if not any(map(it.is_relative_to, self._allow_write))]
            wider = overlay.outermost([*layers, *wanted]) if layers else None
            if not wider or wider == layers or not self._works(self._overlay(site, wider)):
                return False
            self._layers[site] = wider
            return True

    def _first_layers(self, site: Site) -> list[Path] | None:
        # Writes there must really happen, so a candidate cannot take the input's place.
        if any(folder.is_relative_to(allowed) for folder in site.folders for allowed in self._allow_write):
            return None
        usual = overlay.usual_layers(site)
        if usual is None:
            return None
        usual = [it for it in usual if not any(map(it.is_relative_to, self._allow_write))]
        essential = [layer for layer in usual if layer != Path.home() or layer in site.folders]
        choices = [usual] if essential == usual else [usual, essential]
        needed = (it for it in choices if all(any(map(folder.is_relative_to, it)) for folder in site.folders))
        return next((layers for layers in needed if self._works(self._overlay(site, layers))), None)

    def _overlay(self, site: Site, layers: list[Path]) -> Workspace:
        private = self._private_folder()
        writable = [self._scratch / "cache", *self._allow_write]
        changes = self._scratch / "changes" / private.name
        return overlay.Overlay(site, layers, changes, private, writable, self._idle_overlays[site].append)

    def _mirror(self, site: Site, case: Case) -> Workspace:
        idle, confined = self._idle_mirrors[site], landlock_version() >= 3
        if site not in self._nearby:
            self._nearby[site] = nearby_files(site, case, _MOST_COPIED_BYTES if confined else _MOST_COPIED_UNCONFINED)
        if idle:
            mirror = idle.popleft()
        else:
            private, writable = self._private_folder(), [self._scratch / "cache", *self._allow_write]
            nearby = self._nearby[site]
            mirror = Mirror(site, nearby, private, writable, links_are_safe=confined, give_back=idle.append)
        mirror.prepare()
        return mirror

    def _private_folder(self) -> Path:
        folder = self._scratch / "cache" / "jobs" / str(next(self._numbers))
        folder.mkdir(parents=True)
        return folder


def refused_folders(site: Site, output: str) -> list[Path]:
    """Where a run says that it could not write, though the user can. So it was the sandbox that refused."""
    folders = []
    for line in filter(REFUSAL.search, output.splitlines()):
        for found in _PATH.finditer(line):
            path = Path(os.path.realpath(site.folder / (found[1] or found[2]).replace("\0", "")))
            there = next(it for it in (path, *path.parents) if os.path.exists(it))
            # A program that may not be run says the same.
            is_refused = os.access(there, os.W_OK) and not re.match(r"(\S*/)?(ba)?sh: (?!.*cannot create)", line)
            if is_refused and (there == path or "/" in (found[1] or found[2]) or "Read-only" in line):
                folders.append(there if there.is_dir() else there.parent)
    return list(dict.fromkeys(folders))
