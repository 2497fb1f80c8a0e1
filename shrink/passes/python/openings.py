"""Edits that gain nothing by themselves, but let other passes go on. `take-detours` tries each with what follows."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from shrink.core.edits import Edit
from shrink.passes.python.analysis import calls
from shrink.passes.python.analysis.folding import is_literal
from shrink.passes.python.analysis.source import Function
from shrink.passes.python.view import PythonView

# A factor of 1 is often optimised away, and an integer would not be promoted as a tensor of floats is.
_NUMBER = "2.0"


def openings(view: PythonView) -> Iterator[Edit]:
    yield from _hoisted_inputs(view)
    yield from _numbers_for_parameters(view)
    yield from _wrapping_by_callers(view)


def _hoisted_inputs(view: PythonView) -> Iterator[Edit]:
    """A function that is left with one line can become a lambda."""
    taken = view.names.in_scope(view.tree)
    for function in (it for it in view.functions if view.parents[it] is view.tree):
        inputs = [it for it in function.body[:-1] if _could_be_global(view, function, it, taken)]
        if inputs:
            moved = view.before(function, "".join(view.block_text([it]) for it in inputs))
            yield view.edit(function, "inputs outside", moved, *map(view.delete, inputs))


def _could_be_global(view: PythonView, function: Function, statement: ast.stmt, taken: set[str]) -> bool:
    match statement:
        case ast.Assign(targets=[ast.Name() as target], value=value):
            is_local = any(it.scope is function for it in view.names.read_by(value))
            return not is_local and target.id not in taken and view.names.owns_uses(view.names.bindings[target])
    return False


def _wrapping_by_callers(view: PythonView) -> Iterator[Edit]:
    """Where `run(wrap)` only calls `wrap(f)`, its callers can do that, and pass what comes of it."""
    for function in view.functions:
        for parameter in calls.parameters(view, function):
            match [view.call_of(it) for it in view.uses(parameter)]:
                case [ast.Call(args=[wrapped], keywords=[]) as call]:
                    given = [site.arguments.get(parameter.arg) for site in calls.sites(view, function)]
                    if given and all(given) and all(it.scope is view.tree for it in view.names.read_by(wrapped)):
                        moved = (view.put_call(it, it, view.code(wrapped)) for it in given if it)
                        yield view.edit(call, "in the callers", view.put(call, parameter.arg), *moved)


def _numbers_for_parameters(view: PythonView) -> Iterator[Edit]:
    """The parameter can then go, with all that a transform is given for it."""
    for binding in view.names.bindings.values():
        if isinstance(binding.node, ast.arg) and len(binding.uses) == 1:
            use, operation = binding.uses[0], view.parents[binding.uses[0]]
            is_arithmetic = isinstance(operation, ast.BinOp) and not isinstance(operation.op, ast.MatMult)
            if is_arithmetic and not any(map(is_literal, view.children[operation])):
                yield view.edit(use, f"{use.id} -> {_NUMBER}", view.put(use, _NUMBER))
