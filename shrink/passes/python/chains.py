"""Passes that take several other passes' steps in one run.

Most of a PyTorch reduction's time goes to the candidates that hold, since each is a whole compile and a control. These
steps nearly always hold, and each makes work for the next. Where a chain fails, its passes go on one by one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

from shrink.core.edits import Edit, PassSet, Replacement, combine
from shrink.passes.python.general import arguments, classes, inlining, recorded_values, slots, statements
from shrink.passes.python.openings import openings
from shrink.passes.python.torch import spelling, transforms
from shrink.passes.python.view import PythonView

_Step = Callable[[PythonView], Iterable[Edit]]

# Above this, building a chain takes longer than the runs that it saves.
_MOST_TOKENS = 3000
_MOST_ROUNDS = 8
_CLEAN_UPS = (inlining.inline_constants, classes.drop_fields, statements.split_assignments)


def clean_up(view: PythonView) -> Iterator[Edit]:
    """Remove dead code, constants and unread fields, all in one run."""
    return _chain(view, _STEPS[clean_up])


def flatten(view: PythonView) -> Iterator[Edit]:
    """Dissolve classes, unwrap containers and inline functions, all in one run."""
    return _chain(view, _STEPS[flatten])


def polish(view: PythonView) -> Iterator[Edit]:
    """Inline variables and shorten spellings, signatures and names, all in one run."""
    return _chain(view, _STEPS[polish])


def take_detours(view: PythonView) -> Iterator[Edit]:
    """In a small script, make an edit that gains nothing by itself, and take the steps that it opens up."""
    if not (view.is_for_pytorch and view.is_small):
        return
    # These have had their own runs, and would make the whole detour fail.
    tried = {edit.name for step in _STEPS[take_detours] for edit in step(view) if _gains(view, edit)}
    steps = [partial(_untried, step, tried) for step in _STEPS[take_detours]]
    for opening in openings(view):
        for opened in islice(view.candidates(opening), 1):
            last, taken = _after_steps(PythonView(opened), steps)
            if taken and last.case.tokens < view.case.tokens:
                yield Edit(opening.name, (Replacement(0, len(view.text), last.text),))


def _gains(view: PythonView, edit: Edit) -> bool:
    return any(it.simpler_than(view.case) for it in view.candidates(edit))


def _untried(step: _Step, tried: Collection[str], view: PythonView) -> Iterator[Edit]:
    return (edit for edit in step(view) if edit.name not in tried)


_STEPS: dict[_Step, Sequence[_Step]] = {
    clean_up: (statements.remove_dead_code, recorded_values.use_recorded_constants, *_CLEAN_UPS),
    flatten: (classes.dissolve_classes, slots.unwrap_containers, *_CLEAN_UPS, inlining.inline_functions),
    polish: (
        inlining.inline_variables,
        spelling.shorten_spelling,
        transforms.compile_directly,
        arguments.shorten_signatures,
        spelling.shorten_names,
    ),
    take_detours: (
        slots.drop_results,
        inlining.inline_functions,
        transforms.compile_directly,
        inlining.inline_variables,
    ),
}


def _chain(view: PythonView, steps: Sequence[_Step]) -> Iterator[Edit]:
    # Any other run costs about as much as building a chain's candidate.
    if not view.is_for_pytorch or view.case.tokens > _MOST_TOKENS:
        return
    last, taken = _after_steps(view, steps)
    if taken > 1:
        yield Edit("all at once", (Replacement(0, len(view.text), last.text),), dead_code_may_matter=True)


def _after_steps(view: PythonView, steps: Sequence[_Step]) -> tuple[PythonView, int]:
    """What is left once none of them gains any more, and how many were taken."""
    last, taken, idle = view, 0, 0
    for step in islice(cycle(steps), len(steps) * _MOST_ROUNDS):
        # What two classes become may clash, since each picks its names alone.
        edits = list(islice(step(last), 1 if step is classes.dissolve_classes else None))
        joint = replace(combine(edits, limit=0)[0], dead_code_may_matter=True)
        cases = [it for it in last.candidates(joint) if it.simpler_than(last.case)] if edits else []
        if cases:
            # The last keeps what the step left unused, so that the whole chain can be tried both ways.
            last, taken, idle = PythonView(cases[-1]), taken + 1, 0
        elif (idle := idle + 1) == len(steps):
            break
    return last, taken


class ChainedPassSet(PassSet[PythonView]):
    def selected(self, only: Collection[str], skipped: Collection[str]) -> PassSet[PythonView]:
        """A chain is left out with any of its steps."""
        allowed = {it.edits for it in super().selected((), skipped).passes}
        chosen = super().selected(only, skipped)
        return replace(chosen, passes=[it for it in chosen.passes if allowed.issuperset(_STEPS.get(it.edits, ()))])
