"""Which edits to try next. Nothing here runs anything.

Edits are known by name, so what has been learnt about one outlasts the changes that others make:

- A pass offers its untried edits in chunks, which double when they hold and halve when they fail.
- A chunk that fails is tried in halves. An edit that fails alone is rejected until the agenda is reopened.
- On a ladder, the boldest edit goes first and the rest are bisected.
- Edits that held on an older case are merged, and tried before anything else.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic

from shrink.edits import Edit, Pass, View, combine

# How much of a pass's record is left after each further run.
_DECAY = 0.8


@dataclass(eq=False)
class _Queue(Generic[View]):
    """The state of one pass."""

    definition: Pass[View]
    size: int | None = None
    halves: list[list[str]] = field(default_factory=list)
    rejected: set[str] = field(default_factory=set)
    running: set[str] = field(default_factory=set)
    gain: float = 1.0
    cost: float = 0.0
    edits: dict[str, Edit] | None = None

    def offers(self, view: View) -> dict[str, Edit]:
        if self.edits is None:
            seen: Counter[str] = Counter()
            self.edits = {}
            for edit in self.definition.edits(view):
                seen[edit.name] += 1
                named = edit if seen[edit.name] == 1 else replace(edit, name=f"{edit.name} #{seen[edit.name]}")
                self.edits[named.name] = named
        return self.edits

    def untried(self, view: View) -> list[Edit]:
        waiting = {name for half in self.halves for name in half} | self.running
        edits = self.offers(view).values()
        ladders: dict[str, list[Edit]] = {}
        for edit in edits:
            if edit.ladder:
                ladders.setdefault(edit.ladder, []).append(edit)
        rungs = set()
        for ladder in ladders.values():
            left = [edit.name for edit in ladder if edit.name not in self.rejected]
            if left and waiting.isdisjoint(left):
                rungs.add(left[0] if len(left) == len(ladder) else left[(len(left) - 1) // 2])
        taken = waiting | self.rejected
        return [edit for edit in edits if (edit.name in rungs if edit.ladder else edit.name not in taken)]


@dataclass(frozen=True)
class Chunk(Generic[View]):
    edit: Edit
    parts: tuple[tuple[_Queue[View], str], ...]
    bolder: tuple[str, ...] = ()
    """For one rung of a ladder, the rungs that must fail if it does."""
    merged: bool = False

    @property
    def label(self) -> str:
        return self.parts[0][0].definition.name


class Agenda(Generic[View]):
    def __init__(self, passes: Sequence[Pass[View]], view: View) -> None:
        self.view = view
        self._queues = [_Queue(definition) for definition in passes]
        self._winners: list[list[tuple[_Queue[View], str]]] = []
        self._merging = False

    def look_at(self, view: View) -> None:
        self.view = view
        for queue in self._queues:
            queue.edits = None

    def reopen(self) -> None:
        """Every edit gets another try, alone."""
        for queue in self._queues:
            queue.rejected.clear()
            queue.size = 1

    def next(self) -> Chunk[View] | None:
        while self._winners and not self._merging:
            if chunk := self._chunk(self._winners.pop(), limit=0, merged=True):
                self._merging = True
                return chunk
        for queue in sorted(self._queues, key=lambda it: (it.definition.stage, -it.gain / (it.cost + 0.01))):
            while queue.halves:
                if chunk := self._chunk([(queue, name) for name in queue.halves.pop()], limit=0):
                    return chunk
            if untried := queue.untried(self.view):
                queue.size = queue.size or max(1, math.ceil(len(untried) * queue.definition.share))
                return self._chunk([(queue, edit.name) for edit in untried], queue.size)
        return None

    def held(self, chunk: Chunk[View], gain: int) -> None:
        self._record(chunk, gain)
        queue = chunk.parts[0][0]
        if not chunk.merged and queue.definition.share and len(chunk.parts) >= (queue.size or 1):
            queue.size = len(chunk.parts) * 2

    def failed(self, chunk: Chunk[View], *, ran: bool) -> None:
        self._record(chunk, 0 if ran else None)
        queue, middle = chunk.parts[0][0], len(chunk.parts) // 2
        if not middle:
            queue.rejected.update([chunk.parts[0][1], *(chunk.bolder if ran else ())])
        elif chunk.merged:
            self._winners += [list(chunk.parts[middle:]), list(chunk.parts[:middle])]
        else:
            queue.halves += [[name for _, name in half] for half in (chunk.parts[middle:], chunk.parts[:middle])]
        if ran and not chunk.merged:
            queue.size = max(1, min(queue.size or 1, middle))

    def withdrawn(self, chunk: Chunk[View]) -> None:
        self._record(chunk, None)

    def try_again(self, chunks: Iterable[Chunk[View]]) -> None:
        """These held, but not on the present case."""
        if not self._winners:
            self._winners.append([])
        self._winners[0] += [part for chunk in chunks for part in chunk.parts]
        for queue, name in self._winners[0]:
            queue.running.add(name)

    def is_stale(self, chunk: Chunk[View]) -> bool:
        return not any(name in queue.offers(self.view) for queue, name in chunk.parts)

    def _chunk(self, parts: list[tuple[_Queue[View], str]], limit: int, merged: bool = False) -> Chunk[View] | None:
        owners = {}
        for queue, name in parts:
            if merged:
                queue.running.discard(name)
            if edit := queue.offers(self.view).get(name):
                owners[id(edit)] = (queue, edit)
        joint, chosen = combine((edit for _, edit in owners.values()), limit)
        if not chosen:
            return None
        taken = tuple((owners[id(edit)][0], edit.name) for edit in chosen)
        for queue, name in taken:
            queue.running.add(name)
        ladder = [
            it.name for it in taken[0][0].offers(self.view).values() if it.ladder and it.ladder == chosen[0].ladder
        ]
        bolder = ladder[: ladder.index(chosen[0].name)] if ladder else []
        return Chunk(chosen[0] if len(chosen) == 1 else joint, taken, tuple(bolder), merged)

    def _record(self, chunk: Chunk[View], gain: int | None) -> None:
        for queue, name in chunk.parts:
            queue.running.discard(name)
        if chunk.merged:
            self._merging = False
        elif gain is not None:
            queue = chunk.parts[0][0]
            queue.gain, queue.cost = queue.gain * _DECAY + gain, queue.cost * _DECAY + 1
