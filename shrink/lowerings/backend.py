"""From Inductor to a backend that generates no code, for a failure that needs none. Runs are many times faster."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from shrink.edits import Replacement, splice
from shrink.passes.python.program import Program
from shrink.passes.python.source import callee, dotted
from shrink.session import Session

_WHOSE = {"eager": "Dynamo", "aot_eager": "Dynamo or AOTAutograd"}


def lower_backend(session: Session) -> str | None:
    """The keyword that was added to each `torch.compile`, if one keeps the failure."""
    case = session.current
    for name, owner in _WHOSE.items():
        keyword = f'backend="{name}"'
        text = splice(case.text, _with_keyword(Program(case.text), keyword))
        if text != case.text and session.adopt(case.with_text(text)):
            session.note(f"It fails with {keyword} too, which points to {owner}.")
            return keyword
    return None


def restore_backend(session: Session, keyword: str) -> None:
    case = session.current
    text = case.text.replace(f", {keyword}", "").replace(f"@torch.compile({keyword})", "@torch.compile")
    session.offer(case.with_text(text.replace(keyword, "")))


def _with_keyword(program: Program, keyword: str) -> Iterator[Replacement]:
    for node in program.attributes.get("compile", ()):
        parent, is_torchs = program.parents[node], dotted(node) == "torch.compile"
        if isinstance(parent, ast.Call) and parent.func is node and callee(parent) == "compile":
            given = [*parent.args, *parent.keywords]
            is_plain = all(it.arg in ("dynamic", "fullgraph") for it in parent.keywords)
            if is_plain and (is_torchs or not (parent.args or program.names.is_import(node))):
                end = program.outer(given[-1]).end if given else program.span(parent).end - 1
                yield Replacement(end, end, f", {keyword}" if given else keyword)
        elif is_torchs:
            end = program.span(node).end
            yield Replacement(end, end, f"({keyword})")
