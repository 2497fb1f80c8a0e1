"""Edits as data, and the shape of a pass and of a pass set. Nothing here runs or searches."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

from shrink.core.case import Case

View = TypeVar("View")


class Span(NamedTuple):
    start: int
    end: int


class Replacement(NamedTuple):
    start: int
    end: int
    text: str

    def overlaps(self, other: Span | Replacement) -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Edit:
    """One step towards a simpler case."""

    name: str
    """What the search remembers the edit by. It should survive other edits, so it holds no position."""
    replacements: tuple[Replacement, ...] = ()
    command: tuple[Replacement, ...] = ()
    """Replacements in the case's command."""
    group: str | None = None
    """Edits of one bisection group are the same cut at different depths, boldest first. The search bisects them."""
    equivalent: bool = False
    """Whether the program means the same afterwards, as when a variable is inlined."""
    dead_code_may_matter: bool = False
    """Whether the failure may lie in what the edit leaves unused, so that it is also tried with that kept."""

    @staticmethod
    def replace(name: str, span: Span, text: str, *, group: str | None = None, equivalent: bool = False) -> Edit:
        return Edit(name, (Replacement(*span, text),), group=group, equivalent=equivalent)

    @staticmethod
    def delete(name: str, *spans: Span) -> Edit:
        return Edit(name, tuple(Replacement(*span, "") for span in spans))

    def apply(self, case: Case) -> Case:
        edited = case.with_text(splice(case.text, self.replacements))
        return replace(edited, command=splice(case.command, self.command)) if self.command else edited


def splice(text: str, replacements: Iterable[Replacement]) -> str:
    """Insertions at one place keep their order. What lies inside an earlier replacement is dropped."""
    pieces, position = [], 0
    for start, end, new in sorted(replacements, key=lambda it: (it.start, it.end > it.start, -it.end)):
        if start >= position:
            pieces += [text[position:start], new]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


class _Claims:
    """The stretches of a text that chosen edits already change."""

    def __init__(self) -> None:
        self.taken: list[Replacement] = []

    def allow(self, replacements: Iterable[Replacement]) -> bool:
        for new in replacements:
            index = bisect_left(self.taken, new)
            near = self.taken[max(index - 1, 0) : index + 1]
            if any(old != new and old.overlaps(new) for old in near):
                return False
        return True

    def take(self, replacements: Iterable[Replacement]) -> list[Replacement]:
        """Returns those that no earlier edit has made."""
        added = []
        for new in replacements:
            index = bisect_left(self.taken, new)
            if new.start == new.end or self.taken[index : index + 1] != [new]:
                self.taken.insert(index, new)
                added.append(new)
        return added


def combine(edits: Iterable[Edit], limit: int) -> tuple[Edit, list[Edit]]:
    """Join the first `limit` edits that do not overlap (0 for all). Returns the joint edit and its parts."""
    text, command = _Claims(), _Claims()
    parts: list[Edit] = []
    in_text: list[Replacement] = []
    in_command: list[Replacement] = []
    for edit in edits:
        if text.allow(edit.replacements) and command.allow(edit.command):
            in_text += text.take(edit.replacements)
            in_command += command.take(edit.command)
            parts.append(edit)
            if len(parts) == limit:
                break
    joint = Edit(
        ", ".join(part.name for part in parts[:3]),
        tuple(in_text),
        tuple(in_command),
        equivalent=all(part.equivalent for part in parts),
        dead_code_may_matter=all(part.dead_code_may_matter for part in parts),
    )
    return joint, parts


@dataclass(frozen=True)
class Pass(Generic[View]):
    """A function from a parsed case to edits, best first, and how the search should spend runs on it."""

    edits: Callable[[View], Iterable[Edit]]
    phase: int = 0
    """Lower phases are used up first. Within a phase, what has gained most per run goes first."""
    share: float = 0.25
    """The share of the edits in the first chunk: 1 when they nearly always hold, 0 to try each alone."""

    @property
    def name(self) -> str:
        return self.edits.__name__.replace("_", "-")

    @property
    def language(self) -> str:
        """The module or package under `shrink.passes` that defines it."""
        return self.edits.__module__.removeprefix("shrink.passes.").partition(".")[0]

    @property
    def full_name(self) -> str:
        return f"{self.language}:{self.name}"

    @property
    def summary(self) -> str:
        """The first line of its docstring."""
        return (self.edits.__doc__ or "").strip().partition("\n")[0]


@dataclass(frozen=True)
class PassSet(Generic[View]):
    """All that the search knows of a file's syntax."""

    parse: Callable[[Case], View]
    """Called once for each accepted case."""
    passes: Sequence[Pass[View]]
    build: Callable[[View, Edit], Iterable[Case]]
    """The candidates for an edit, best first. None when it breaks the file or a pin."""
    builds_apart: bool = False
    """Whether `build` works in other processes, so that many threads may call it."""

    def selected(self, only: Collection[str], skipped: Collection[str]) -> PassSet[View]:
        """With `only` the passes of these names, if there are any, and without the `skipped`."""

        def is_named(definition: Pass[View], names: Collection[str]) -> bool:
            return definition.name in names or definition.full_name in names

        wanted = [it for it in self.passes if not only or is_named(it, only)]
        return replace(self, passes=[it for it in wanted if not is_named(it, skipped)])
