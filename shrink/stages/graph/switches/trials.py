"""Runs of one case with parts of PyTorch's compiler off, and the search for the part that the failure needs."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from shrink.core.blame import Effect
from shrink.core.case import Case
from shrink.engine.ablation import Ablation, curing
from shrink.guest.compat import torch_switches as parts
from shrink.guest.probes.torch_switches import FILE
from shrink.interesting.signature import describe
from shrink.runners.job import Job, Outcome
from shrink.stages.graph.switches.places import mispredicted_operator, user_line

_LABELS = {
    parts.DECOMPOSITION: "decomposition of {}",
    parts.PYTHON_KERNEL: "Python decomposition of {}",
    parts.LOWERING: "lowering of {}",
    parts.VIEW: "lowering of {}",
    parts.PASS: "pass {}",
    parts.PATTERN: "pattern {}",
    parts.FAKE_KERNEL: "fake kernel of {}",
    parts.GUARDS: "reuse of compiled code (guards)",
    parts.HANDOVER: "handover of gradients ({})",
}
_MOST_NEEDED = 4
_MOST_LISTED = 8


@dataclass(frozen=True)
class Switch:
    kind: str
    name: str
    within: str = field(default="", compare=False)
    """A pattern's pass, a tracker's module, a call's tracker, what a setting is part of, or a lowering's sort."""

    def __str__(self) -> str:
        if self.kind == parts.FUSION:
            return f"{self.name} ({parts.FUSIONS[self.name].method})"
        return _LABELS.get(self.kind, "{}").format(self.name)


Seen = dict[Switch, list[str]]
"""What took part in a run, in order, with the user's lines that it worked on."""


def probed(case: Case, **request: Any) -> Job:
    return Job(case, probes=(f"torch_switches:{json.dumps(request)}",), collect=(FILE,))


def reports_in(outcome: Outcome) -> Iterator[tuple[Switch, str]]:
    """Each with the user's stack, or with the message of an error."""
    for line in outcome.files.get(FILE, b"").splitlines():
        # A run that was stopped may have left half a line.
        with suppress(ValueError):
            kind, name, within, text = json.loads(line)
            yield Switch(kind, name, within), text


def seen_in(outcome: Outcome) -> Seen:
    seen: Seen = {}
    for switch, stack in reports_in(outcome):
        lines = seen.setdefault(switch, [])
        # A tracker is made anew wherever its value is passed on.
        if not (lines and switch.kind == parts.TRACKER):
            lines += {user_line(stack)} - {"", *lines}
    return seen


class Trials:
    def __init__(self, ablation: Ablation, seen: Seen) -> None:
        self.ablation = ablation
        self.seen = seen
        self.backend = ""
        """One that stands in for the case's own, in the runs that name none."""
        self.cures: list[Switch] = []
        """Each of these, alone, has made the case pass."""
        self.mispredicted: set[str] = set()
        """Operators whose eager kernel has returned another layout than their fake kernel said."""
        self._effects: dict[tuple[str, ...], Effect] = {}

    def of(self, *kinds: str) -> list[Switch]:
        return [it for it in self.seen if it.kind in kinds]

    def settings(self, component: str, *, only_hiding: bool = False) -> list[Switch]:
        of_component = (it for it in self.of(parts.SETTING) if parts.SETTINGS[it.name].component == component)
        return [it for it in of_component if parts.SETTINGS[it.name].only_hides == only_hiding]

    def run(self, change: str, off: Sequence[Switch] = (), kinds_off: Sequence[str] = (), backend: str = "") -> Effect:
        has_patterns = any(it.kind == parts.PATTERN for it in off)
        request = {
            "backend": backend or self.backend,
            "off": sorted((it.kind, it.name) for it in off),
            "kinds_off": kinds_off,
            "patterns": [it.name for it in self.of(parts.PATTERN)] if has_patterns else None,
        }
        job = probed(self.ablation.case, **request)
        if job.probes not in self._effects:
            effect, outcome = self.ablation.judge(job)
            if effect is Effect.UNKNOWN and (operator := mispredicted_operator(outcome.output)):
                # Inductor checks the layout only of what it does not lower, so the fallback has brought this about.
                self.mispredicted.add(operator)
                change += ", and with no check of strides"
                effect, outcome = self.ablation.judge(probed(job.case, **request, checks_layouts=False))
            detail = describe(job.case, outcome) or "" if effect is Effect.UNKNOWN else ""
            unwanted = {*off, *[Switch(parts.COMPONENT, parts.INDUCTOR)] * bool(backend)}
            if effect is Effect.FAILS and (left := unwanted & set(seen_in(outcome))):
                effect, detail = Effect.UNKNOWN, f"{min(map(str, left))} could not be switched off"
            self.ablation.record(change, effect, detail)
            self._effects[job.probes] = effect
        return self._effects[job.probes]

    def without(self, off: Sequence[Switch]) -> Effect:
        effect = self.run(f"without {_listed(off)}", off)
        if effect is Effect.PASSES and len(off) == 1 and off[0] not in self.cures:
            self.cures.append(off[0])
        return effect

    def last_curing(self, switches: Sequence[Switch]) -> Switch | None:
        return curing(switches[::-1], self.without)

    def needed(self, switches: Sequence[Switch]) -> list[Switch]:
        """A few of them, the last first, such that the case passes without any one and fails with no others on.

        It is the last that makes the program wrong, since the case passes with all that comes before it.
        """
        needed: list[Switch] = []
        rest = list(switches)
        while len(needed) < _MOST_NEEDED and (found := self.last_curing(rest)):
            needed.append(found)
            rest = rest[: rest.index(found)]
            others = [it for it in switches if it not in needed and it.name not in {kept.within for kept in needed}]
            if not others:
                return needed
            effect = self.run(f"with {_listed(needed)}, and no other of its kind", others)
            # What shows the fault may be one of the others, as a bounds check shows a bad index.
            if effect is Effect.FAILS or (effect is Effect.UNKNOWN and self.without(switches) is Effect.PASSES):
                return needed
        return []


def _listed(switches: Sequence[Switch]) -> str:
    names = [str(switches[0]), *(it.name for it in switches[1:_MOST_LISTED])]
    more = len(switches) - len(names)
    return ", ".join(names) + (f" and {more} more" if more else "")
