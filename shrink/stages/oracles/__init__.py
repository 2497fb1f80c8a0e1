"""Bugs that a script does not fail with. Each module rewrites it into one that does, and is reduced as any."""

from __future__ import annotations

import importlib
from dataclasses import dataclass

from shrink.core.case import Case
from shrink.runners.executor import Executor
from shrink.runners.job import Outcome


@dataclass(frozen=True)
class Rewritten:
    case: Case
    note: str
    signature: tuple[str, ...] = ()
    """In place of the user's, which was for what the script printed."""


def failing_form(case: Case, outcome: Outcome, executor: Executor) -> Rewritten | None:
    """`outcome` is the first run's. A module may raise `NotReproduced`, to say why what it sees is no bug."""
    options = executor.options
    if case.suffix != ".py" or options.test or options.hang is not None:
        return None
    if not (outcome.passed or options.wrong):
        names = ["caught_error"] if outcome.profile and outcome.profile.uses_a_compiler else []
    elif options.recompiles or options.graph_break:
        names = ["recompilation"]
    else:
        names = ["wrong_result", "recompilation", "caught_error"]
    for name in names:
        found: Rewritten | None = importlib.import_module(f".{name}", __package__).failing_form(case, outcome, executor)
        if found:
            return found
    return None
