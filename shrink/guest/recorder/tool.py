"""Stands in for a compiler that reads IR: runs it, and if it fails, keeps its input and what it printed.

It is a script of its own, `python tool.py CAPTURE TOOL ARGUMENT...`, and writes an incident as a `Log` does.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time

NAME = re.compile(r"([\w-]+-(opt|translate)|opt|llc|lli|mlir-(cpu-)?runner|iree-compile)(-\d+)?")
SUFFIXES = (".mlir", ".mlirbc", ".ttir", ".ttgir", ".ll", ".llir")
_LONGEST_OUTPUT = 1 << 18


def through_recorder(python: str, capture: str, tool: str) -> list[str]:
    return [python, "-I", "-S", os.path.abspath(__file__), capture, tool]


def expanded(words: list[str]) -> list[str]:
    """With the words of each response file in the place of its `@FILE`."""
    found = []
    for word in words:
        if word.startswith("@") and os.path.isfile(word[1:]):
            with open(word[1:], errors="replace") as file, contextlib.suppress(ValueError):
                found += shlex.split(file.read())
                continue
        found.append(word)
    return found


def input_of(words: list[str]) -> int | None:
    """The position of the first file of IR that is not the output."""
    return next((at for at in _files(words) if words[at].endswith(SUFFIXES)), None)


def _files(words: list[str]) -> list[int]:
    return [at for at in range(1, len(words)) if words[at - 1] != "-o" and os.path.isfile(words[at])]


def _reads_stdin(words: list[str]) -> bool:
    only_asks = any(re.fullmatch(r"--?(h|help.*|version|show-dialects|list-passes)", it) for it in words)
    return not (only_asks or _files(words) or os.isatty(0))


def main(capture: str, given: list[str]) -> int:
    words = expanded(given)
    at = input_of(words)
    if at is None and not _reads_stdin(words):
        os.execv(given[0], given)
    # It is read first, since the tool may write its output over it.
    with open(0 if at is None else words[at], "rb") as file, tempfile.TemporaryFile() as copy:
        content = file.read()
        copy.write(content if at is None else b"")
        copy.seek(0)
        run = subprocess.run(given, stdin=copy if at is None else None, stderr=subprocess.PIPE, close_fds=False)
    if run.returncode and run.returncode != -signal.SIGPIPE and os.path.isdir(capture):
        os.makedirs(os.path.join(capture, "processes"), exist_ok=True)
        folder = tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=os.path.join(capture, "processes"))
        with open(os.path.join(folder, "input"), "wb") as saved:
            saved.write(content)
        said = run.stderr[:_LONGEST_OUTPUT].decode(errors="replace")
        incident = {"time": time.monotonic_ns(), "fatal": run.returncode < 0, "events": [], "traceback": said}
        tool = {"words": words, "input": at, "folder": os.getcwd()}
        with open(os.path.join(folder, "incident-0.json"), "w") as record:
            json.dump({**incident, "status": run.returncode, "tool": tool}, record)
    sys.stderr.buffer.write(run.stderr)
    sys.stderr.flush()
    if run.returncode < 0:
        _die_of(-run.returncode)
    return run.returncode


def _die_of(number: int) -> None:
    """The caller sees the tool's own signal, and finds the tool's own core file."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
