"""How a command is started, so that the recorder reaches its processes."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from shrink.guest import recorder
from shrink.guest.recorder import tool
from shrink.runners.environment import with_startup

_DEFAULTS = {
    # A crash then shows where it happened, in the same words as in a replay.
    "PYTHONFAULTHANDLER": "1",
    "LLVM_DISABLE_SYMBOLIZATION": "1",
    # Output comes in time although it goes through a pipe.
    "PYTHONUNBUFFERED": "1",
}
_PYTHON_PROGRAM = re.compile(r"python[\d.]*|pytest|torchrun|accelerate|deepspeed|uv|poetry|vllm")
_REPLACES_PATH = re.compile(r"\bPYTHONPATH *:?=(?!.*\$[{(]?PYTHONPATH)")
# These would remember a shim's path after the shim has gone.
_CONFIGURES = re.compile(r"cmake|meson")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_READ_OF_A_SCRIPT = 1 << 18


def recording_environment(environment: Mapping[str, str], words: Sequence[str], folder: Path) -> dict[str, str]:
    """Python's processes are followed by the recorder. A shell's or make's are caught by shims on the `PATH`."""
    # The backend "shrink" must not start a reduction of its own.
    own = {recorder.VARIABLE: str(folder), "SHRINK_INSIDE": "1"}
    environment = with_startup({**_DEFAULTS, **environment, **own}, "recorder")
    path = environment.get("PATH", os.defpath)
    program = shutil.which(words[0], path=path) or ""
    is_python = _PYTHON_PROGRAM.fullmatch(Path(program).name) or re.match(r"#!.*python", _start_of(program))
    if is_python and not tool.NAME.fullmatch(Path(program).name):
        return environment
    scripts = [program, *words[1:], *(_MAKEFILES if "make" in words[0] else ())]
    loses_path = any(_REPLACES_PATH.search(text) for text in [*words, *map(_start_of, scripts)])
    startup = shlex.quote(environment["PYTHONPATH"].split(os.pathsep)[0])
    shims = folder / "bin"
    shims.mkdir()
    for name, file in _programs(path):
        if tool.NAME.fullmatch(name):
            line = f"exec {shlex.join(tool.through_recorder(sys.executable, str(folder), file))}"
        elif _CONFIGURES.fullmatch(name):
            line = f"PATH={shlex.quote(path)} exec {shlex.quote(file)}"
        elif loses_path:
            line = f'PYTHONPATH={startup}"${{PYTHONPATH:+:$PYTHONPATH}}" exec {shlex.quote(file)}'
        else:
            continue
        (shims / name).write_text(f'#!/bin/sh\n{line} "$@"\n')
        (shims / name).chmod(0o755)
    return {**environment, "PATH": os.pathsep.join([str(shims), path])}


def _programs(path: str) -> Iterator[tuple[str, str]]:
    """Those that may need a shim, by name and file."""
    names = {name for folder in path.split(os.pathsep) if os.access(folder, os.R_OK) for name in _listed(folder)}
    for name in names:
        wanted = any(pattern.fullmatch(name) for pattern in (tool.NAME, _PYTHON_PROGRAM, _CONFIGURES))
        if wanted and (file := shutil.which(name, path=path)):
            yield name, os.path.abspath(file)


def _listed(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []


def _start_of(file: str) -> str:
    with contextlib.suppress(OSError):
        if os.path.isfile(file):
            with open(file, errors="replace") as opened:
                return opened.read(_READ_OF_A_SCRIPT)
    return ""
