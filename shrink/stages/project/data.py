"""Gives a script copies of the project's small data files, in which secrets are overwritten."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from shrink.core.files import packed
from shrink.core.options import Options
from shrink.guest.recorder.frame_records import SECRET_NAME

Script = tuple[str, dict[str, bytes]]
"""Its text, and the files that it loads."""
_LARGEST_FILE, _LARGEST_ARCHIVE = 1 << 20, 16 << 20
_SECRET_FILE = re.compile(r"(?i)secret|credential|password|^id_[a-z0-9]+$|\.(pem|key|p12|pfx|env)$")
_SECRET_ENTRY = re.compile(rf"""(?im)({SECRET_NAME}["']?\s*[:=]\s*["']?)[^\s"',]+""")


class Data:
    def __init__(self, cwd: Path, reads: Sequence[Path], stem: str) -> None:
        """`reads` are the files that the project was seen to read. Each copy's name begins with the `stem`."""
        self.cwd, self.reads, self.stem = cwd, reads, stem
        self.are_read = [it for it in reads if _may_copy(it, cwd)]
        """Those among them that are the project's."""

    def with_copies(self, text: str, *, only_read: bool = False, own: str = "") -> Script:
        """The script names a copy in the place of each file that it named.

        `own` is a file that the caller adds. One of that name on disk is from an earlier reduction.
        """
        files: dict[str, bytes] = {}

        def copied(found: re.Match[str]) -> str:
            path = Path(os.path.normpath(self.cwd / found["path"]))
            if path in self.are_read or (not only_read and path.name != own and _may_copy(path, self.cwd)):
                name = re.sub(r"\W*/", "-", os.path.relpath(path, self.cwd))
            elif path in self.reads and _may_copy(path, Path(tempfile.gettempdir())):
                # As in a test's own folder, which will soon be gone.
                name = f"{self.reads.index(path)}-{path.name}"
            else:
                return found[0]
            files[f"{self.stem}-{name}"] = _content(path)
            return f"{self.stem}-{name}"

        return re.sub(r"""(?<=["'=])(?P<path>[\w./-]+)(?=["'])""", copied, text), files

    def with_archive(self, text: str, files: Mapping[str, bytes]) -> Script:
        """For paths that are computed. The script unpacks all that was read, with its own `files`, and runs there."""
        folder, members, size = f"{self.stem}-data", {}, 0
        for path in self.are_read:
            if size < _LARGEST_ARCHIVE:
                members[str(path.relative_to(self.cwd))] = _content(path)
                size += path.stat().st_size
        # With the folder in each name, no edit of the script makes it unpack over the user's own files.
        archive = packed({f"{folder}/{name}": content for name, content in {**members, **files}.items()})
        lines = f"import os\nimport shutil\nshutil.unpack_archive('{folder}.zip')\nos.chdir('{folder}')\n"
        return opening_with(lines, text), {f"{folder}.zip": archive}


def plain_stem(path: Path) -> str:
    """Without anything that would need escaping in a script."""
    return re.sub(r"[^\w.-]", "_", path.stem.removesuffix(".min"))


def stem_for_copies(options: Options) -> str:
    """After the result, so that a copy in the user's own folder is not taken for one of the user's files."""
    result = options.output.stem if options.output else f"{options.file.stem}.min"
    return re.sub(r"[^\w.-]", "_", f"{result}.copy")


def opening_with(lines: str, text: str) -> str:
    after_futures = max((it.end() for it in re.finditer(r"^from __future__ .*\n", text, re.M)), default=0)
    return text[:after_futures] + lines + text[after_futures:]


def _may_copy(path: Path, folder: Path) -> bool:
    """Hidden files and folders are where credentials are kept."""
    if not (os.path.isfile(path) and path.is_relative_to(folder) and path.resolve().is_relative_to(folder.resolve())):
        return False
    is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    is_private = is_hidden or _SECRET_FILE.search(path.name)
    return not is_private and path.suffix != ".py" and path.stat().st_size <= _LARGEST_FILE


def _content(path: Path) -> bytes:
    return _SECRET_ENTRY.sub(r"\1xxxx", path.read_bytes().decode("latin-1")).encode("latin-1")
