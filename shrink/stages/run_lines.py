"""Finds the command to reduce among a file's RUN lines: the one at which lit would fail."""

from __future__ import annotations

import enum
import os
import re
import shlex
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from shrink.core.case import Case
from shrink.core.command import program, segments
from shrink.core.edits import Replacement, splice
from shrink.core.errors import Cause, InputError, NotReproduced
from shrink.interesting.baseline import signature_of
from shrink.runners.executor import Executor
from shrink.runners.installed import installed
from shrink.runners.job import Job, Outcome
from shrink.stages import lit
from shrink.stages.mlir.tools import iree_opt

# These compare output with what the test's author expected, so nearly any edit makes them fail.
_CHECKER = re.compile(r"(.*/|%)?(filecheck(-\d+)?|count|grep|diff|cmp)", re.IGNORECASE)
_NOT = re.compile(r"(?<!\S)not\s+(--crash\s+)?")
_STDERR_REDIRECTION = re.compile(r"\s+(2>>?\s*|&>\s*|>&\s*(?!\d))\S+")
_SHELL_SETTINGS = ("export", "unset", "ulimit", "umask")
# Lines that pass may only be flaky.
_MOST_ROUNDS, _TRYING_SECONDS = 40, 8
_LEAST_TIMEOUT = 30


class _Expected(enum.Enum):
    SUCCESS = enum.auto()
    ERROR = enum.auto()
    CRASH = enum.auto()
    ANYTHING = enum.auto()

    def is_met_by(self, outcome: Outcome) -> bool:
        crashed = not 0 <= outcome.status <= 128
        found = _Expected.CRASH if crashed else _Expected.SUCCESS if outcome.passed else _Expected.ERROR
        return self in (found, _Expected.ANYTHING) and not outcome.timed_out


class _Program(NamedTuple):
    """One simple command of a RUN line, without its `not`."""

    text: str
    expected: _Expected


def with_failing_command(case: Case, executor: Executor) -> Case:
    options, started = executor.options, time.monotonic()
    timeout = executor.timeout(patient=True)
    if options.budget and options.hang is None:
        timeout = min(timeout, max(options.budget, _LEAST_TIMEOUT))
    for _ in range(_MOST_ROUNDS):
        # An expected crash, or one with another signature, is taken only if no line fails as was asked.
        fallback = None
        for command, expected in _commands(case, os.path.relpath(options.file.parent)):
            candidate = replace(case, command=command)
            outcome = executor.run(Job(candidate, timeout))
            as_asked = signature_of(candidate, (outcome,), options) is not None
            if not expected.is_met_by(outcome) and not outcome.passed:
                if as_asked:
                    return candidate
                fallback = fallback or candidate
            elif as_asked and (expected is _Expected.CRASH or options.signature):
                fallback = candidate
        if fallback:
            return fallback
        if time.monotonic() - started > _TRYING_SECONDS:
            break
    raise NotReproduced(
        f"no RUN line of {case.name} fails, apart from errors that `not` expects. shrink does not run FileCheck. "
        "To reduce an expected error, give it as --signature; for wrong output, write a --test."
    )


def _commands(case: Case, folder: str) -> Iterator[tuple[str, _Expected]]:
    """A shell line that ends at each program in turn, since lit fails a pipeline when any of its programs fails."""
    earlier: list[str] = []
    settings: list[str] = []
    for pipeline in (it for line in lit.run_lines(case) for it in _pipelines(line)):
        programs: list[str] = []
        for step in pipeline:
            programs.append(_spelled_out(step.text, case, folder))
            command = " | ".join([*programs[:-1], _STDERR_REDIRECTION.sub("", programs[-1])])
            stands_alone = "{}" in command and lit.TEMPORARY not in command
            line = " && ".join([*(settings if stands_alone else earlier), command])
            if "{}" in line and re.search(r"(^|&& )cd ", line):
                raise InputError(f"the RUN lines of {case.name} change the folder with cd. Give --run.")
            if "{}" in line:
                yield line, step.expected
        if all(step.expected is _Expected.SUCCESS for step in pipeline):
            earlier.append(" | ".join(programs))
            if programs[0].split()[0] in _SHELL_SETTINGS:
                settings.append(programs[0])


def _pipelines(line: str) -> Iterator[list[_Program]]:
    """Each up to its first checker, or its first program that is to fail."""
    pipeline: list[_Program] = []
    ended = False
    for words in segments(line):
        start, end = words[0].span.start, words[-1].span.end
        text, following = line[start:end], line[end:].lstrip()
        expected = _Expected.ANYTHING if following.startswith("||") else _Expected.SUCCESS
        if program(words).text == "not" and (negation := _NOT.search(text)):
            text = _NOT.sub("", text, count=1)
            expected = _Expected.CRASH if negation[1] else _Expected.ERROR
        ended = ended or bool(_CHECKER.fullmatch(program(segments(text)[0]).text))
        if not ended:
            pipeline.append(_Program(text, expected))
            ended = expected is not _Expected.SUCCESS
        if not re.match(r"\|(?!\|)", following):
            if pipeline:
                yield pipeline
            pipeline, ended = [], following.startswith("||")


def _spelled_out(command: str, case: Case, folder: str) -> str:
    name = program(segments(command)[0]).text
    tool = shutil.which(next(iter(installed(name)), name)) or "bin/tool"
    libraries = os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(tool))), "lib")
    known = lit.usual_substitutions(case, shlex.quote(folder), shlex.quote(libraries))
    return with_installed_tools(lit.substitute(command, known, case.name), case.name)


def with_installed_tools(command: str, name: str) -> str:
    """`mlir-opt` becomes the newest `mlir-opt-NN` where only those are installed."""
    changes = []
    for word in map(program, segments(command)):
        is_given = word.text in ("python", "cd", *_SHELL_SETTINGS) or not re.fullmatch(r"[\w+-]+", word.text)
        if is_given or shutil.which(word.text):
            continue
        tool = next(iter(installed(word.text)), iree_opt() if word.text == "iree-opt" else None)
        if tool is None:
            message = f"{name} asks for {word.text}, which is not on the PATH. Install it, or give --run."
            raise InputError(message, cause=Cause.MISSING_TOOL)
        changes.append(Replacement(*word.span, tool))
    return splice(command, changes)
