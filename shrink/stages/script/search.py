"""The search with the Python passes, which scripts, graphs and kernels all end in."""

from __future__ import annotations

import math
import sys
from dataclasses import replace
from functools import lru_cache

from shrink.core.case import Case
from shrink.core.command import python_call
from shrink.core.languages import has_pin
from shrink.core.options import Options
from shrink.engine.builders import Builders
from shrink.engine.session import Session
from shrink.interesting.controls import compiles_graphs
from shrink.interesting.failures import Kind
from shrink.passes.python import PYTHON, layout
from shrink.passes.python.analysis.program import Program
from shrink.passes.python.general import recorded_values
from shrink.passes.python.torch.unquote import unquoted
from shrink.passes.python.view import PythonView
from shrink.runners.executor import OutOfTime
from shrink.runners.job import Job
from shrink.stages.accuracy.result import drop_tolerances, step_back_from_rounding
from shrink.stages.script.backend import drop_backend
from shrink.stages.script.controls import Controls

# Probes, and controls that were not available, are tried again when the case has shrunk to this share.
_LARGE_CUT = 0.6
# Whether a deeper tree exhausts the stack is found by analysing it, which takes long in a long script.
_SURELY_SHALLOW = 50


@lru_cache(maxsize=2)
def syntax_error(text: str) -> str | None:
    try:
        program = Program(text)
        if program.depth > _SURELY_SHALLOW:
            program.names  # noqa: B018
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (RecursionError, MemoryError, ValueError):
        return "its expressions nest too deeply"
    return None


def can_probe(case: Case, options: Options) -> bool:
    return not options.test and python_call(case) is not None


def can_capture(case: Case, options: Options) -> bool:
    """A capture writes a new script, which would not have the pinned statements."""
    return (
        can_probe(case, options)
        and not syntax_error(case.text)
        and not (has_pin(case.text) and Program(case.text).pinned)
    )


def install_controls(session: Session) -> bool:
    return can_probe(session.current, session.options) and session.attached(Controls).install()


def tidy(session: Session) -> None:
    """Into the plain layout that the passes expect, with as little of its comments and quoted code as will do."""
    case = session.current
    forms = [layout.plain(unquoted(case.text)), layout.plain(case.text), layout.plain(case.text, keep_comments=True)]
    for text in dict.fromkeys(forms):
        if text == case.text or session.adopt(case.with_text(text), same_program=True):
            return


class PythonSearch:
    """Making one starts the processes that build candidates, so that is best done ahead of the search."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._builders = Builders(PYTHON, lambda view: view.case, session.slots, session.remaining)
        self._controls = session.attached(Controls)
        self._can_probe = can_probe(session.current, session.options)
        self._values: dict[str, str] = {}
        self._probed_at = math.inf

    def run(self) -> None:
        session, passes = self.session, replace(self._builders.pass_set, parse=self._view)
        while True:
            # Edits inside an expression have made the probe's answer for it out of date.
            self._probed_at = math.inf
            may_gain = session.search(passes) and session.current.level == "script" and self._can_probe
            if not (may_gain or step_back_from_rounding(session)):
                break
        drop_tolerances(session)
        drop_backend(session)

    def close(self) -> None:
        self._builders.close()
        # What the budget leaves as the result is judged too.
        if isinstance(sys.exc_info()[1], OutOfTime):
            self.session.executor.lift_budget()
            step_back_from_rounding(self.session)

    def _view(self, case: Case) -> PythonView:
        if self._can_probe and case.tokens < self._probed_at * _LARGE_CUT:
            self._probed_at = case.tokens
            self._controls.install()
            self._values = self._record_values(case) if case.level != "kernel" else {}
        facts = {"message": self.session.failure.message, **self._values, **self._controls.facts()}
        return PythonView(replace(case, facts=facts))

    def _record_values(self, case: Case) -> dict[str, str]:
        """What the script's expressions are when it runs."""
        # A wrong value that is written into the script fails its check with no bug left. Only a control would tell.
        is_verdict = self.session.failure.is_verdict or self._controls.kind is Kind.MISMATCH
        if is_verdict and not self.session.predicate.checks:
            return {}
        view = PythonView(case)
        if not recorded_values.watched(view):
            return {}
        probes = ("eager", "values") if compiles_graphs(case) else ("values",)
        job = Job(case.with_text(recorded_values.watching_script(view)), probes=probes, collect=("values",))
        return recorded_values.facts_from(view, self.session.run(job).files.get("values", b""))
