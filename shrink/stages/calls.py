"""The programs of a shell line, one at a time, so that blame can change one and leave the others."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from shrink.core.blame import Effect
from shrink.core.case import Case
from shrink.core.command import PLACEHOLDER, Word, plain_name, program, segments
from shrink.core.edits import Replacement, splice
from shrink.engine.ablation import Ablation, Workaround
from shrink.runners.job import Job


@dataclass(frozen=True)
class Call:
    """One simple command in the line of a case."""

    case: Case
    words: list[Word]

    @property
    def text(self) -> str:
        return self.case.command[self.words[0].span.start : self.words[-1].span.end]

    @property
    def tool(self) -> str:
        return tool_of(self.text)

    @property
    def earlier(self) -> list[Call]:
        return [it for it in calls_of(self.case) if it.words[0].span.start < self.words[0].span.start]

    def changed(self, text: str) -> Case:
        """The whole line, with this text in the call's place."""
        change = Replacement(self.words[0].span.start, self.words[-1].span.end, text)
        return replace(self.case, command=splice(self.case.command, [change]))

    def as_last(self, text: str) -> Case:
        """The line up to the call, and then this text."""
        return replace(self.case, command=self.case.command[: self.words[0].span.start] + text)


def calls_of(case: Case) -> list[Call]:
    return [Call(case, words) for words in segments(case.command)]


def tool_of(text: str) -> str:
    """The program of a simple command, without its folder and version."""
    if "ireeOptRunMain" in text:
        return "iree-opt"
    return plain_name(program(segments(text)[0]).unquoted)


def failing_call(ablation: Ablation, case: Case) -> Call:
    """The first at which the line can end and still fail."""
    *others, last = calls_of(case)
    for call in others:
        cut = call.as_last(call.text)
        if PLACEHOLDER.search(cut.command) and ablation.run(f"ending after {call.tool}", Job(cut)) is Effect.FAILS:
            return calls_of(cut)[-1]
    return last


def with_flags(text: str, flags: str) -> str:
    """They go first, since `lli` hands all that follows the file to the program that it runs."""
    words = segments(text)[0]
    fixed = (it for it in words if it.text == "-cc1" or "ireeOptRunMain" in it.text)
    end = next(fixed, program(words)).span.end
    return f"{text[:end]} {flags}{text[end:]}"


def in_each_call(tools: re.Pattern[str], change: Callable[[str], str]) -> Workaround:
    """A workaround that changes the text of every call of these tools."""

    def command(line: str) -> str | None:
        spans = [(words[0].span.start, words[-1].span.end) for words in segments(line)]
        ours = [(start, end) for start, end in spans if tools.fullmatch(tool_of(line[start:end]))]
        changed = splice(line, [Replacement(start, end, change(line[start:end])) for start, end in ours])
        return changed if changed != line else None

    return Workaround(command=command)
