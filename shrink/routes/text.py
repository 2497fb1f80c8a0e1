"""Any text that shrink has no reader for."""

from __future__ import annotations

from shrink.case import Case
from shrink.errors import InputError
from shrink.options import Options
from shrink.passes.text import TEXT
from shrink.routes.route import Route
from shrink.session import Session


def prepare(case: Case, options: Options) -> Case:
    if not case.command:
        raise InputError(f"say how to run {case.name}: --run 'TOOL {{}}' or --test SCRIPT")
    return case


def reduce(session: Session) -> None:
    session.search(TEXT)


ROUTE = Route(prepare, reduce)
