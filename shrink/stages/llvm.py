"""LLVM IR: llvm-reduce of the failing tool's version, between a few passes of shrink's own."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace

from shrink.core.case import Case
from shrink.core.command import program, segments
from shrink.core.errors import InputError
from shrink.core.options import Options
from shrink.engine.session import Session
from shrink.interesting.predicate import Check
from shrink.passes import command, llvm
from shrink.passes.text import TEXT, TextView
from shrink.runners.installed import installed
from shrink.runners.job import Job
from shrink.stages.external_reducer import TEST, Reducer, drive
from shrink.stages.lit import has_run_line, with_run_line
from shrink.stages.llvm_switches import switches
from shrink.stages.stage import Stage

_PATIENCE = 2000


def prepare(case: Case, options: Options) -> Case:
    if not case.command and not has_run_line(case.text):
        raise InputError(f"{case.name} has no RUN line. Say how to run it: --run 'llc {{}} -o /dev/null'")
    return replace(case, level="ir")


def reduce(session: Session) -> None:
    reducer = _find_reducer(session)
    session.search(llvm.BULK, retry=False)
    session.search(command.COMMAND, retry=False)
    if reducer is None:
        session.note("No llvm-reduce reads this file, so it is reduced as plain text. On Debian: apt install llvm")
        session.search(TEXT)
    elif TextView(session.current).pinned:
        session.note("llvm-reduce would drop the pins, so this file is reduced as plain text.")
        session.search(TEXT)
    else:
        flags = [f"--test={TEST}", "-o", "reduced.ll", "case.ll"]
        session.adopt(drive(session, Reducer("llvm-reduce", [reducer, *flags], "case.ll", _PATIENCE)))
    session.search(llvm.POLISH)
    session.search(command.COMMAND, retry=False)


def _find_reducer(session: Session) -> str | None:
    """The first whose own version reads the file. From now on every candidate has to verify in that version."""
    for reducer in dict.fromkeys(_reducers(session.current)):
        folder, name = os.path.split(reducer)
        assembler = os.path.join(folder, name.replace("llvm-reduce", "llvm-as"))
        if shutil.which(reducer) and (not shutil.which(assembler) or session.require(_verifier(assembler))):
            return os.path.abspath(reducer) if folder else reducer
    return None


def _reducers(case: Case) -> Iterator[str]:
    """The ones beside the command's programs, with their version's suffix, and then any."""
    for words in segments(case.command):
        tool = program(words).unquoted
        if match := re.fullmatch(r"(.*/)?(?:llc|opt|lli|clang|clang\+\+|llvm-[a-z]+)(-\d+)?", tool):
            yield f"{match[1] or ''}llvm-reduce{match[2] or ''}"
            if found := shutil.which(tool):
                yield os.path.join(os.path.dirname(os.path.realpath(found)), "llvm-reduce")
    yield from installed("llvm-reduce")


def _verifier(assembler: str) -> Check:
    line = f"{assembler} {{}} -o /dev/null"
    return Check(f"the verifier of {os.path.basename(assembler)}", lambda case: Job(replace(case, command=line)))


STAGE = Stage(
    reduce=reduce, prepare=prepare, present=lambda session: [with_run_line(session.current)], switches=switches
)
