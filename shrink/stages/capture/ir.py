"""A compiler that a command ran on IR, as that IR and the line that runs it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

from shrink.core.case import Case
from shrink.core.errors import InputError
from shrink.core.source import read_source
from shrink.guest.recorder import tool
from shrink.stages.capture.recorded import Incident
from shrink.stages.mlir.tools import iree_opt
from shrink.stages.run_lines import with_installed_tools

_LLVM_TOOL = re.compile(r"(opt|llc|lli)(-\d+)?")


def recorded_call(incident: Incident, stem: str) -> Iterator[Case]:
    if call := incident.tool:
        yield from _case(call["words"], call["input"], incident.process.folder / "input", call["folder"], stem)


def calls_in(lines: Sequence[Sequence[str]], stem: str) -> Iterator[Case]:
    """For a tool that was started by its path, which no shim sees. Its input must still be there."""
    for words in (tool.expanded(list(it)) for it in lines):
        if (at := tool.input_of(words)) is not None:
            yield from _case(words, at, Path(words[at]), ".", stem)


def crashed_calls(output: str) -> list[list[str]]:
    """LLVM's tools print their arguments when they crash."""
    return [line.split() for line in re.findall(r"Program arguments: (.*)", output)]


def pipeline_run(record: Mapping[str, Any], stem: str) -> Iterator[Case]:
    program = iree_opt(near="") if record["tool"] == "iree-opt" else record["tool"]
    with suppress(InputError):
        line = with_installed_tools(f"{program} {shlex.quote('--pass-pipeline=' + record['pipeline'])} {{}}", stem)
        yield Case(f"{stem}.mlir", record["text"], line)


def _case(words: Sequence[str], at: int | None, file: Path, folder: str, stem: str) -> Iterator[Case]:
    """`at` is the position of the input, or None for standard input."""
    name = os.path.basename(words[0])
    line = [name if _is_on_path(words[0]) else shlex.quote(os.path.abspath(words[0]))]
    for index, word in list(enumerate(words))[1:]:
        flag, _, value = word.rpartition("=") if word.startswith("-") else ("", "", word)
        path = os.path.join(folder, value)
        if words[index - 1] == "-o" or word.startswith("-o="):
            line.append("-o=/dev/null" if word.startswith("-o=") else "/dev/null")
        elif index == at or (at is None and word == "-"):
            line.append("{}")
        else:
            absolute = "=".join(filter(None, [flag, os.path.abspath(path)]))
            line.append(shlex.quote(absolute if os.path.isfile(path) else word))
    suffix = PurePath(words[at]).suffix if at else ".ll" if _LLVM_TOOL.fullmatch(name) else ".mlir"
    with suppress(InputError):
        yield Case(stem + suffix, read_source(file), " ".join(line if "{}" in line else [*line, "{}"]))


def _is_on_path(program: str) -> bool:
    found = shutil.which(os.path.basename(program))
    return found is not None and os.path.realpath(found) == os.path.realpath(shutil.which(program) or program)
