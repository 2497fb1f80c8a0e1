"""Reasons not to spend a run on a candidate."""

from __future__ import annotations

import re

from shrink.passes.cpp.view import CppView

_ORDERING = ("__syncthreads", "__syncwarp", "__threadfence", "sync", "threadIdx")


def loses_a_declaration(before: CppView, after: CppView) -> bool:
    lost = (name for name, old in before.by_name.items() if len(after.by_name.get(name, ())) < len(old))
    return any(after.is_unbound(name) and not before.is_unbound(name) for name in lost)


def risks_undefined_behaviour(before: CppView, after: CppView) -> bool:
    """Races and stray accesses seldom show, so no run would object to the loss of a barrier or a bounds check."""

    def lost(*names: str) -> int:
        return sum(len(before.mentions.get(name, ())) - len(after.mentions.get(name, ())) for name in names)

    if _definitions(after) < _definitions(before):
        return False
    races = "__shared__" in after.mentions and lost(*_ORDERING) > 0 and lost("__shared__") <= 0
    return races or _unguarded_stores(after) > _unguarded_stores(before)


def _definitions(view: CppView) -> int:
    return sum(it.kind in ("function", "macro") for it in view.declarations)


def _unguarded_stores(view: CppView) -> int:
    """Assignments that index an array outside any `if`."""
    guarded = set()
    for statement in view.statements:
        if statement.first == "if" or statement.parent in guarded:
            guarded.add(statement)
    plain = (view.source(it.span) for it in view.statements if it not in guarded and not it.children)
    return sum(re.match(r"[\w.]+\[.*\]\s*\S?=|\*", text) is not None for text in plain)
