"""The programs that a command runs, and the same command with another one, as for `--against`."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from shrink.core.command import ASSIGNMENT, Command, Word, plain_name, segments
from shrink.core.edits import Replacement, splice

# pip writes the second form where the interpreter's path is long.
_SHEBANG = re.compile(r"""#!\s*(?:\S*/env\s+(?:-S\s+)?|/bin/sh\n'''exec' ["']?)?((?:[^\s"']*/)?python[\d.]*)\b""")


@dataclass(frozen=True)
class Program:
    word: Word
    path: str
    python: str | None
    """Itself, or the interpreter of a Python script."""

    @property
    def name(self) -> str:
        return plain_name(self.word.unquoted)


def programs(command: str, python: str) -> list[list[Program]]:
    """Of each simple command. Any word may be one, as after `timeout 5` or `compute-sanitizer`."""
    own = dict(Command.parse(command).environment).get("PATH")
    search = own or os.pathsep.join([os.environ.get("PATH", os.defpath), os.path.dirname(python)])

    def find(name: str) -> str | None:
        path = python if name == "python" else shutil.which(os.path.expanduser(os.path.expandvars(name)), path=search)
        return path and os.path.abspath(path)

    def program(word: Word) -> Program | None:
        name = word.unquoted
        if ASSIGNMENT.match(name) or not (path := find(name)):
            return None
        if plain_name(name) == "python":
            return Program(word, path, path)
        shebang = _SHEBANG.match(_first_lines(path))
        return Program(word, path, find(shebang[1]) if shebang else None)

    return [list(filter(None, map(program, words))) for words in segments(command)]


def _first_lines(path: str) -> str:
    if not os.access(path, os.R_OK):
        return ""
    with open(path, errors="replace") as file:
        return file.read(1024)


def with_program(command: str, python: str, other: str) -> str | None:
    """`other` stands in for the programs of its name, or for the only one. None where the command has no such."""
    found, name = programs(command, python), plain_name(other)
    if name == "python":
        return replaced(command, found, lambda it: run_by(other, it))
    if same := replaced(command, found, lambda it: [other] if it.name == name else None):
        return same
    only = found[0] if len(found) == len(found[0]) == 1 and found[0][0].name != "python" else []
    return replaced(command, [only], lambda it: [other])


def run_by(python: str, program: Program) -> list[str] | None:
    if not program.python:
        return None
    return [python] if program.name == "python" else [python, program.path]


def replaced(command: str, found: list[list[Program]], other: Callable[[Program], list[str] | None]) -> str | None:
    """In each simple command, the first program for which there is another."""
    choices = ([Replacement(*it.word.span, shlex.join(new)) for it in some if (new := other(it))] for some in found)
    replacements = [some[0] for some in choices if some]
    return splice(command, replacements) if replacements else None
