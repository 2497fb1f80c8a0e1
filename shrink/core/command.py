"""A command line, and all that shrink reads from one: where its file goes, its words, and whether it is Python's."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from shrink.core.case import Case
from shrink.core.edits import Span

# Not the empty options of a pass, as in `canonicalize{}`.
PLACEHOLDER = re.compile(r"""(?<![\w\]})$])(['"]?)\{\}\1""")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_WORD = re.compile(r"""&&|\|\|?|;|(?:[^\s'"\\|;&]|(?<=[<>])&|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+""", re.DOTALL)
_SEPARATORS = ("&&", "||", "|", ";")
_LAUNCHER_WORD = re.compile(r"\w+=.*|env|timeout|nice|time|exec|\d+\w?", re.DOTALL)
_QUOTED = re.compile(r"""'[^']*'|"[^"$`\\]*\"""")
_NEEDS_SHELL = re.compile(r"""[|&;<>()$`*?\[~#\n\\"']""")
_VERSION_SUFFIX = re.compile(r"(?<=^python)[\d.]+t?$|-[\d.]+$")
_PYTHON = re.compile(r"(.*/)?python[\d.]*")


class Word(NamedTuple):
    text: str
    """As it is written, with its quotes."""
    span: Span

    @property
    def unquoted(self) -> str:
        return self.text.strip("'\"")


@dataclass(frozen=True)
class PythonCall:
    """`python FILE ...` or `python -c CODE ...`, which a fork of a warm interpreter can stand in for."""

    executable: str
    argv: tuple[str, ...]
    code: str | None


@dataclass(frozen=True)
class Command:
    """`[NAME=value ...] PROGRAM [ARGUMENT ...] [< FILE]` is taken apart. Any other line is left to the shell."""

    line: str
    environment: tuple[tuple[str, str], ...] = ()
    arguments: tuple[str, ...] = ()
    """The program first. Empty when only a shell can run the line."""
    stdin: str | None = None

    @staticmethod
    @lru_cache(maxsize=256)
    def parse(line: str) -> Command:
        words = [it.text for it in _words(line)]
        redirected = len(words) > 2 and words[-2] == "<"
        unquoted = _QUOTED.sub("", line)
        if _NEEDS_SHELL.search(unquoted.replace("<", "", 1) if redirected else unquoted):
            return Command(line)
        variables, arguments = split_variables(shlex.split(line))
        if redirected:
            return Command(line, tuple(variables.items()), tuple(arguments[:-2]), arguments[-1])
        return Command(line, tuple(variables.items()), tuple(arguments))

    def python_call(self, file: str) -> PythonCall | None:
        if not self.arguments or not _PYTHON.fullmatch(self.arguments[0]):
            return None
        executable, *argv = self.arguments
        while argv[:1] in (["-u"], ["-B"]):
            del argv[0]
        if len(argv) >= 2 and argv[0] == "-c":
            return PythonCall(executable, ("-c", *argv[2:]), argv[1])
        return PythonCall(executable, tuple(argv), None) if argv[:1] in ([file], [f"./{file}"]) else None


def command_of(case: Case) -> Command:
    return Command.parse(fill(case.command, case.name))


def python_call(case: Case) -> PythonCall | None:
    return command_of(case).python_call(case.name)


def fill(line: str, file: str) -> str:
    """With the file in place of `{}`."""
    quoted = shlex.quote(f"./{file}" if file.startswith("-") else file)
    return PLACEHOLDER.sub(lambda _: quoted, line)


def segments(line: str) -> list[list[Word]]:
    """The words of each simple command in a shell line."""
    found: list[list[Word]] = [[]]
    for word in _words(line):
        if word.text in _SEPARATORS:
            found.append([])
        else:
            found[-1].append(word)
    return [words for words in found if words]


def program(words: list[Word]) -> Word:
    """The first word that is not a variable's assignment or a launcher such as `env`."""
    return next((word for word in words if not _LAUNCHER_WORD.fullmatch(word.text)), words[-1])


def plain_name(program: str) -> str:
    """`mlir-opt` for `/usr/bin/mlir-opt-19`, and `python` for `python3.11`."""
    return _VERSION_SUFFIX.sub("", os.path.basename(program))


def as_arguments(line: str) -> list[str]:
    """Through a shell only where it needs one."""
    return ["sh", "-c", line] if _NEEDS_SHELL.search(line) else line.split()


def split_variables(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The `NAME=value` in front, and the rest."""
    assignments = list(takewhile(bool, map(ASSIGNMENT.fullmatch, arguments)))
    return {it[1]: it[2] for it in assignments if it}, list(arguments[len(assignments) :])


def with_variables(line: str, assignments: list[str]) -> str:
    """The assignments, written for a shell, hold for the whole line."""
    if not assignments:
        return line
    is_simple = len(segments(line)) == 1 and "$" not in line and not line.startswith(("!", "(", "{ "))
    return " ".join([*assignments, line]) if is_simple else f"export {' '.join(assignments)}; {line}"


def with_stdin(line: str, file: str) -> str:
    return f"{line if Command.parse(line).arguments else f'({line})'} < {shlex.quote(file)}"


def _words(line: str) -> list[Word]:
    return [Word(found[0], Span(*found.span())) for found in _WORD.finditer(line)]
