"""The call in a script at which Dynamo's idea of the program first differs from Python's."""

from __future__ import annotations

import ast

from shrink.core.blame import Effect
from shrink.guest.compat import torch_switches as parts
from shrink.stages.graph.switches.subsystems import is_reduced
from shrink.stages.graph.switches.trials import Trials, probed

_MOST_TRIED = 8


def mistraced_call(trials: Trials) -> str:
    """The case passes if Python makes that call, and fails if the graph breaks right after it.

    The second run matters: in a loop, or where the fault is in what Dynamo does at the end, any break would cure.
    """
    ablation = trials.ablation
    if not is_reduced(trials):
        return ""
    tree = ast.parse(ablation.case.text)
    calls = {_span(it): it for it in ast.walk(tree) if isinstance(it, ast.Call)}
    for switch in [it for it in trials.of(parts.CALL) if it.name in calls][::-1][:_MOST_TRIED]:
        call = calls[switch.name]
        callee = f"{ast.unparse(call.func)}()"
        if trials.run(f"with {callee} on line {call.lineno} left to Python", [switch]) is not Effect.PASSES:
            continue
        broken = ablation.case.with_text(_with_break_after(ablation.case.text, call))
        change = f"with a graph break after {callee} on line {call.lineno}"
        if ablation.run(change, probed(broken, backend=trials.backend)) is Effect.FAILS:
            return f"tracing of {callee} ({switch.within})"
    return ""


def _span(call: ast.Call) -> str:
    return f"{call.lineno}:{call.end_lineno}:{call.col_offset}:{call.end_col_offset}"


def _with_break_after(text: str, call: ast.Call) -> str:
    """Dynamo breaks the graph at a `print`. Columns count bytes."""
    lines = text.encode().splitlines(keepends=True)
    start = len(b"".join(lines[: call.lineno - 1])) + call.col_offset
    end = len(b"".join(lines[: (call.end_lineno or 1) - 1])) + (call.end_col_offset or 0)
    data = b"".join(lines)
    return (data[:start] + b"(" + data[start:end] + b", print())[0]" + data[end:]).decode()
