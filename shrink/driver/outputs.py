"""Writes files among the user's own, and never loses one that shrink did not write or that was edited since."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import itertools
import os
import threading
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any

from shrink.core.errors import InputError

# A file that shrink wrote carries the digest of its content. Without one, as after a copy, it counts as the user's.
_DIGEST_ATTRIBUTE = "user.shrink.sha256"
_PIECE = 1 << 20


class Outputs:
    def __init__(self, inputs: Iterable[Path] = (), tell: Callable[[str], None] = lambda text: None) -> None:
        """The `inputs` are never written. `tell` hears where an old file was kept."""
        self._inputs = list(inputs)
        self._tell = tell
        self._written: dict[Path, tuple[int, ...]] = {}
        self._lock = threading.Lock()

    def require_writable(self, path: Path) -> None:
        """Refuses an input, and anything that is not a regular file."""
        if path.exists() and any(it.exists() and path.samefile(it) for it in self._inputs):
            raise InputError(f"{path} would overwrite the input. Choose another name with -o.")
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise InputError(f"{path} is there already, and is not a regular file. Choose another name with -o.")

    def protect(self, path: Path, written: Iterable[Path]) -> None:
        """One more input. Refuses if it is among the files that are to be `written`."""
        self._inputs.append(path)
        for output in written:
            if output.exists() and output.samefile(path):
                raise InputError(f"{output} is a file that the input reads. Choose another name with -o.")

    def is_users(self, path: Path) -> bool:
        """Whether something would be lost if the path were written."""
        if not os.path.lexists(path):
            return False
        if path.is_symlink() or not path.is_file():
            return True
        if self._written.get(path) == _version(path) or not path.stat().st_size:
            return False
        try:
            return os.getxattr(path, _DIGEST_ATTRIBUTE) != _digest(path)
        except OSError:
            return True

    def write(self, path: Path, *parts: str | bytes) -> None:
        """The file is always whole. One of the user's that is in the way gets another name first."""
        self.require_writable(path)
        partial = path.with_name(f".shrink-{uuid.uuid4().hex[:8]}.partial")
        with self._lock:
            try:
                _write_parts(partial, parts)
                digest = _digest(partial)
                with contextlib.suppress(OSError):
                    os.setxattr(partial, _DIGEST_ATTRIBUTE, digest)
                if self.is_users(path):
                    if _digest(path) == digest:
                        return
                    self._keep_aside(path)
                os.replace(partial, path)
                self._written[path] = _version(path)
            finally:
                partial.unlink(missing_ok=True)

    def remove(self, path: Path) -> None:
        """Only a file that is as this object wrote it."""
        with self._lock, contextlib.suppress(FileNotFoundError):
            if self._written.pop(path, None) == _version(path):
                path.unlink()

    def _keep_aside(self, path: Path) -> None:
        names = (path.with_name(f"{path.name}.~{number}~") for number in itertools.count(1))
        backup = next(it for it in names if not os.path.lexists(it))
        path.rename(backup)
        self._tell(f"{path.name} was not as shrink had written it, so it is kept as {backup.name}.")


def lock(file: IO[Any], refusal: str) -> None:
    """Until the file is closed."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise InputError(refusal) from None


def lock_for(output: Path, open_state: Callable[[], IO[bytes]]) -> IO[bytes]:
    """Opens and locks a file of the state that lies beside an output."""
    try:
        file = open_state()
    except OSError as error:
        raise InputError(f"cannot write in {output.parent}: {error.strerror}. Choose another place with -o.") from error
    lock(file, f"another shrink is writing {output}. Wait for it, or give this one its own -o.")
    return file


def replace_whole(path: Path, *parts: str | bytes) -> None:
    """For a file in a folder of shrink's own. A kill leaves the old one or the new."""
    partial = path.with_name(f"{path.name}.partial")
    _write_parts(partial, parts)
    partial.replace(path)


def _write_parts(path: Path, parts: Iterable[str | bytes]) -> None:
    """In pieces, so that a huge text is not held twice."""
    with path.open("wb") as file:
        for part in parts:
            for start in range(0, len(part), _PIECE):
                piece = part[start : start + _PIECE]
                file.write(piece.encode(errors="surrogateescape") if isinstance(piece, str) else piece)


def _version(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _digest(path: Path) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(_PIECE):
            digest.update(piece)
    return digest.hexdigest().encode()
