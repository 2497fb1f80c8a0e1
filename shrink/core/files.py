"""The further files of a case. A zip file stands for its members, which are known as `ARCHIVE/MEMBER`.

Many files travel as one archive, since that is replaced whole. In a folder, a file that a candidate lacks would still
be found where the best result so far has put it.
"""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping
from functools import lru_cache
from pathlib import PurePath

_LARGEST_TEXT = 1 << 20


def packed(members: Mapping[str, bytes]) -> bytes:
    """The same members always give the same bytes."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return stream.getvalue()


def archive_of_modules(modules: Mapping[str, bytes]) -> bytes:
    """By their paths. Python finds a package with no `__init__.py` in an archive only if its folder has an entry."""
    folders = {f"{folder}/": b"" for path in modules for folder in PurePath(path).parents[:-1]}
    return packed({**{name: b"" for name in sorted(folders) if f"{name}__init__.py" not in modules}, **modules})


@lru_cache(maxsize=8)
def _unpacked(content: bytes) -> Mapping[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (zipfile.BadZipFile, RuntimeError):
        return {}


def members(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Of all the archives."""
    archives = {name: _unpacked(content) for name, content in files.items() if name.endswith(".zip")}
    return {f"{archive}/{name}": content for archive, inside in archives.items() for name, content in inside.items()}


def as_text(content: bytes) -> str | None:
    """None for what passes cannot edit, such as a tensor."""
    if len(content) > _LARGEST_TEXT or b"\0" in content:
        return None
    return content.decode(errors="surrogateescape")


def changed(files: Mapping[str, bytes], changes: Mapping[str, bytes | None]) -> dict[str, bytes]:
    """None removes a file or a member."""
    result = {name: changes.get(name, content) for name, content in files.items()}
    for archive in files.keys() & {path.partition("/")[0] for path in changes if "/" in path}:
        inside = {name: changes.get(f"{archive}/{name}", it) for name, it in _unpacked(files[archive]).items()}
        result[archive] = packed({name: content for name, content in inside.items() if content is not None})
    return {name: content for name, content in result.items() if content is not None}
