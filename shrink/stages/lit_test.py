"""A result as a regression test for lit, LLVM's test runner."""

from __future__ import annotations

import re
import signal

from shrink.core.case import Case
from shrink.core.command import ASSIGNMENT, PLACEHOLDER, Word, plain_name, program, segments
from shrink.core.edits import Replacement, splice
from shrink.core.languages import LIT_LINE, comment_mark
from shrink.interesting.signature import describe
from shrink.runners.job import Outcome
from shrink.stages.lit import TEMPORARY

_CRASH_REPORT = "Stack dump:"
_COMPILER = re.compile(r"(.*[-_])?(opt|translate|compile)|llc|clang(\+\+)?")
# `not --crash` fails unless its command crashes, so this passes on success and on a clean error alike.
_MAY_REJECT = "not not --crash"


def lit_test(case: Case, outcome: Outcome | None = None) -> str:
    """Empty when the command cannot be a RUN line.

    A fix may reject the input with a clean error. With the `outcome` of a failing run of this very case, the test
    allows that. Without it, the test demands that the command succeeds.
    """
    command = splice(case.command, (_as_upstream(words) for words in segments(case.command)))
    names = [program(words).text for words in segments(command)]
    if "\n" in command or not PLACEHOLDER.search(command) or any("python" in name for name in names):
        return ""
    notes = []
    if outcome and not outcome.timed_out and _COMPILER.fullmatch(names[-1]):
        # A driver may catch the crash of its compiler, and exit with a status of its own.
        message = _CRASH_REPORT if _CRASH_REPORT in outcome.stderr else describe(case, outcome) or ""
        if outcome.status < 0 or outcome.status - 128 in signal.valid_signals():
            command = _allowing_errors(command)
            notes = ["This must not crash. A clean error will do."]
        elif message and " ".join(message.split()) in " ".join(outcome.output.split()):
            literal = "{LITERAL}" if re.search(r"\{\{|\[\[", message) else ""
            command = f"{_allowing_errors(command)} 2>&1 | FileCheck {{}} --allow-empty"
            notes = ["This must neither crash nor fail as follows. Another error will do."]
            notes.append(f"CHECK-NOT{literal}: {message}")
    line = PLACEHOLDER.sub("%s", command.replace("%", "%%")).replace(TEMPORARY, "%t")
    mark = comment_mark(case.suffix)
    body = re.sub(rf"(?m)^[ \t]*{mark}+[ \t]*CHECK[\w-]*(\{{LITERAL\}})?:.*\n?", "", LIT_LINE.sub("", case.text))
    header = [f"RUN: {line}", *notes]
    return "".join(f"{mark} {it}\n" for it in header) + "\n" + body.lstrip("\n")


def _as_upstream(words: list[Word]) -> Replacement:
    """A project's tests name its tools without a folder or a version, and lit sets variables only through `env`."""
    tool = program(words)
    name, end = plain_name(tool.unquoted), tool.span.end
    if stand_in := next((word for word in words if "ireeOptRunMain" in word.text), None):
        name, end = "iree-opt", stand_in.span.end
    elif not re.search(r"opt|llc|lli|clang|mlir|llvm|iree|FileCheck", name):
        name = tool.text
    launcher = [word.text for word in words[: words.index(tool)]]
    if launcher and ASSIGNMENT.fullmatch(launcher[0]):
        launcher.insert(0, "env")
    return Replacement(words[0].span.start, end, " ".join([*launcher, name]))


def _allowing_errors(command: str) -> str:
    start = program(segments(command)[-1]).span.start
    return f"{command[:start]}{_MAY_REJECT} {command[start:]}"
