"""The folders that a report's code can write to. They are not the user's: results are copied out of them."""

from __future__ import annotations

import os
import shutil
import stat
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from shrink.core.errors import InputError
from shrink.driver.outputs import Outputs, lock
from shrink.intake import Reproducer

_STATE = ".*.state"
_COPY_EVERY_SECONDS = 0.5
_LARGEST_COPY = 1 << 30


def home_of(found: Reproducer, folder: Path) -> Path:
    """Each reproducer has one. It is a mount point in the sandbox, so the code there cannot put a link in its place."""
    return folder / (found.file.parent.name or "snippet-1")


@contextmanager
def private_folder(
    folder: Path, reproducers: Sequence[Reproducer], outputs: Outputs, destination: Callable[[Path], Path | None]
) -> Iterator[None]:
    """Puts the reproducers in `folder`, and keeps copying what appears beside them to its `destination`.

    That function gets the path as it would be in an item's folder. Only the state for a resume outlasts the block.
    """
    with locked(folder, "another shrink is working on this report. Wait for it, or give this one its own -o"):
        _clear(folder)
        for found in reproducers:
            for name, content in found.contents.items():
                path = home_of(found, folder) / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        copier = _Copier(folder, reproducers, outputs, destination)
        copier.start()
        try:
            yield
        finally:
            copier.finish()
            _clear(folder)
            if not any(folder.glob(f"*/{_STATE}")):
                shutil.rmtree(folder)


def adopt_state(state: Path, home: Path) -> None:
    """Takes over what a reduction without a private folder saved beside its result."""
    if state.is_dir() and not state.is_symlink() and not os.path.lexists(home / state.name):
        home.mkdir(parents=True, exist_ok=True)
        state.rename(home / state.name)


@contextmanager
def locked(folder: Path, refusal: str) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as file:
        lock(file, refusal)
        yield


def disarm(folder: Path) -> None:
    """Leave only plain files and folders, so that no link can lead a reader or a writer elsewhere."""
    pending = [folder]
    while pending:
        top = pending.pop()
        top.chmod(0o755)
        for path in list(top.iterdir()):
            mode = path.lstat().st_mode
            if stat.S_ISDIR(mode):
                pending.append(path)
            elif not stat.S_ISREG(mode):
                path.unlink()
            elif mode & (stat.S_ISUID | stat.S_ISGID) or not mode & stat.S_IRUSR:
                path.chmod(0o644)


def _clear(folder: Path) -> None:
    disarm(folder)
    for path in list(folder.glob("*/*")):
        if not path.is_dir():
            path.unlink()
        elif not path.match(_STATE):
            shutil.rmtree(path)


class _Copier(threading.Thread):
    def __init__(
        self,
        folder: Path,
        reproducers: Sequence[Reproducer],
        outputs: Outputs,
        destination: Callable[[Path], Path | None],
    ) -> None:
        super().__init__(daemon=True)
        self.folder, self.reproducers, self.outputs, self.destination = folder, reproducers, outputs, destination
        self.versions: dict[Path, tuple[int, int]] = {}
        self.done = threading.Event()

    def run(self) -> None:
        while not self.done.wait(_COPY_EVERY_SECONDS):
            with suppress(OSError, InputError):  # Files come and go. An error that lasts is raised by `finish`.
                self._copy_all()

    def finish(self) -> None:
        self.done.set()
        self.join()
        disarm(self.folder)
        self._copy_all()

    def _copy_all(self) -> None:
        sources = {}
        for found in self.reproducers:
            for path in home_of(found, self.folder).glob("[!.]*"):
                if path.name not in found.contents and (target := self.destination(found.file.with_name(path.name))):
                    sources[target] = path
        for target, path in sources.items():
            self._copy(path, target)
        for target in set(self.versions) - set(sources):
            self.outputs.remove(target)
            del self.versions[target]

    def _copy(self, path: Path, target: Path) -> None:
        status = path.lstat()
        version = (status.st_ino, status.st_ctime_ns)
        if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_COPY and self.versions.get(target) != version:
            # By now, a link or a pipe may have taken the file's place.
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                self.outputs.write(target, file.read(status.st_size) or b"")
            self.versions[target] = version
