"""Tells a script's own judgement of a value from a tool's failure. Almost any edit can make such a check fail."""

from __future__ import annotations

import contextlib
import linecache
import re
import zipfile
from dataclasses import replace
from pathlib import Path

from shrink.interesting.failures import Failure, Kind
from shrink.interesting.tracebacks import INPUT, Frame

_RAISES = re.compile(r"(^|[:;])\s*raise\b")
_TESTING_FILE = re.compile(r"/(unittest|_?testing|_pytest|expecttest)/|/contextlib\.py$")
_TORCH_CHECKS = ("_assert", "_check", "_check_with")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "torch", "triton"}


def is_wrong_result(failure: Failure, source: str, folder: Path) -> bool:
    """For the failure of a Python script with this `source`, whose own modules lie in `folder`."""
    if failure.kind is not Kind.EXCEPTION:
        return failure.kind in (Kind.MISMATCH, Kind.EXIT)
    frames = list(failure.frames)
    by_helper = False
    while frames and not _is_own(frames[-1], folder) and _only_checks(frames[-1]):
        frames.pop()
        by_helper = failure.message.startswith(("AssertionError", "Failed")) or _is_torch_check(failure.frames[-1])
    if not frames:
        # pytest shows no frames in its own styles of traceback.
        return failure.message.startswith("AssertionError")
    last = frames[-1]
    return _is_own(last, folder) and (
        by_helper or failure.message.startswith("AssertionError") or bool(_RAISES.search(_line(last, source, folder)))
    )


def _is_own(frame: Frame, folder: Path) -> bool:
    if frame.file.startswith("<"):
        return frame.file == INPUT
    file, folder = (folder / frame.file).resolve(), folder.resolve()
    return file.is_relative_to(folder) and _LIBRARY_FOLDERS.isdisjoint(file.relative_to(folder).parts)


def _only_checks(frame: Frame) -> bool:
    return bool(_TESTING_FILE.search(frame.file)) or _is_torch_check(frame)


def _is_torch_check(frame: Frame) -> bool:
    return frame.function in _TORCH_CHECKS and frame.file.endswith("torch/__init__.py")


def _line(frame: Frame, source: str, folder: Path) -> str:
    if frame.file == INPUT:
        return "".join(source.split("\n")[frame.line - 1 : frame.line])
    archive, is_archived, member = str(folder / frame.file).partition(".zip/")
    if is_archived:
        with contextlib.suppress(OSError, KeyError, zipfile.BadZipFile):
            text = zipfile.Path(f"{archive}.zip", member).read_bytes().decode(errors="replace")
            return _line(replace(frame, file=INPUT), text, folder)
    return linecache.getline(str(folder / frame.file), frame.line)
