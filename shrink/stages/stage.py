"""The shape of a stage: one form in which a failure can be reduced. Every field is optional."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from shrink.core.case import Case
from shrink.core.edits import PassSet
from shrink.core.options import Options
from shrink.engine.ablation import Ablation, Finding
from shrink.engine.session import Session
from shrink.runners.executor import Executor


@dataclass(frozen=True)
class Stage:
    capture: Callable[[Session], bool] = lambda session: False
    """Takes this form out of the current case, which is of a stage that this one follows. Whether it was adopted."""
    captures_first: bool = True
    """Whether the capture is tried before the stage above has been reduced."""
    captures_again: bool = False
    """Whether it is tried once the stage above has been reduced."""
    controls: Callable[[Session], object] = lambda session: None
    """Puts in force the runs that every candidate must pass, with `session.require`."""
    passes: tuple[PassSet[Any], ...] = ()
    """Searched in this order."""
    reduce: Callable[[Session], None] = lambda session: None
    """What a list of passes cannot say, such as running another reducer. It comes after them."""
    save_beside: Callable[[Session], None] = lambda session: None
    """When the result is of a stage that this one follows: saves this form of it too, as a further file."""
    switches: Callable[[Ablation], Finding | None] = lambda ablation: None
    """Finds the guilty part of this stage's compiler. None when the case, of whatever stage, does not use that one."""

    # The rest is asked of the stage at which the input begins.

    prepare: Callable[[Case, Options], Case] = lambda case, options: case
    """Before any run. The command is empty when the user gave none. If it stays so, RUN lines give it."""
    is_recorded: Callable[[Case, Options], bool] = lambda case, options: False
    """Whether the first run records graphs and kernels, which spares a capture a run of its own."""
    look_ahead: Callable[[Case, Executor], None] = lambda case, executor: None
    """Starts the servers and probes that will be needed, while the first runs last."""
    first_cuts: Callable[[Session], None] = lambda session: None
    """Comes before any capture, which would analyse the whole of a huge input."""
    explain: Callable[[Session], None] = lambda session: None
    """Adds the last notes to the report."""
    present: Callable[[Session], Iterable[Case]] = lambda session: ()
    """Final forms of the current case, nicest first. The first that fails in a cold run is the result."""
    near_misses: Callable[[Case], Iterable[Case]] = lambda case: ()
    """Small changes to a result that might make it pass, likeliest first."""
