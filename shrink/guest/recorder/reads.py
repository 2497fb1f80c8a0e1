"""Lists a project's modules and the data files that they read, so that a result can bring copies of them."""

from __future__ import annotations

import contextlib
import os
import sys
from types import FrameType
from typing import Any

from ..observer import is_installed

READS_FILE = "frames-reads"
"""A line for each file, with its full path."""
MODULES_FILE = "frames-modules"
"""A line for each module, with its name and its full path. A crash or a hang leaves no other record of them."""
_MOST_FILES, _LARGEST_LIST = 200, 1 << 16
_CODE = (".py", ".pyc", ".so")


def watch_reads(folder: str) -> None:
    seen: set[str] = set()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and len(seen) < _MOST_FILES:
            with contextlib.suppress(Exception):
                opened(*arguments)
        elif event == "exec":
            with contextlib.suppress(Exception):
                executed(arguments[0].co_filename)

    def executed(file: str) -> None:
        if file.endswith(".py") and not is_installed(file):
            # A module is entered there just before its code runs.
            name = next(reversed(sys.modules))
            if vars(sys.modules[name]).get("__file__") == file:
                add_line(MODULES_FILE, f"{name} {os.path.abspath(file)}")

    def opened(file: Any, _: object, flags: int) -> None:
        if isinstance(file, int) or flags & os.O_ACCMODE != os.O_RDONLY:
            return
        path = os.path.abspath(os.fsdecode(file))
        if path in seen or path.endswith(_CODE) or is_installed(path) or not _is_for_the_project(sys._getframe()):
            return
        seen.add(path)
        add_line(READS_FILE, path)

    def add_line(name: str, line: str) -> None:
        with open(os.path.join(folder, name), "ab") as listing:
            if listing.tell() < _LARGEST_LIST:
                listing.write(os.fsencode(line) + b"\n")

    sys.addaudithook(audit)


def _is_for_the_project(frame: FrameType | None) -> bool:
    """A tool's own settings, such as pytest's, are read with none of the project's code on the stack."""
    while frame and not (frame.f_code.co_filename.endswith(".py") and not is_installed(frame.f_code.co_filename)):
        frame = frame.f_back
    return frame is not None
