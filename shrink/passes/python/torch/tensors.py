"""A pass that lets a script make fewer tensors."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from shrink.core.edits import Edit
from shrink.passes.python.analysis import calls
from shrink.passes.python.analysis.source import Function, callee, dotted, items
from shrink.passes.python.view import PythonView

_NEW = re.compile("randn?|randint|zeros|ones|empty|full|eye|arange|tensor")


def reuse_tensors(view: PythonView) -> Iterator[Edit]:
    """In a small script, put a parameter or a variable that is at hand in place of a new tensor."""
    if not (view.is_for_pytorch and view.is_small):
        return
    made = {it: value for it in view.names.bindings.values() if _is_new_tensor(value := view.names.assigned(it))}
    for call in (it for it in view.values if _is_new_tensor(it) or _is_saved(view, it)):
        scopes = [it for it in view.ancestors(call) if isinstance(it, Function | ast.Lambda | ast.Module)]
        earlier = [
            binding
            for binding, value in made.items()
            if value and binding.scope in scopes and view.span(value).end < view.span(call).start
        ]
        same = [it.name for it in earlier if ast.dump(made[it] or call) == ast.dump(call)]
        function = view.callable_around(call)
        given = _tensor_parameters(view, function) if function else []
        for name in dict.fromkeys([*same[-1:], *(it.arg for it in given[:1]), *(it.name for it in earlier[-1:])]):
            code = f"{name}," if isinstance(call, ast.Attribute) else name
            yield view.edit(call, f"{view.code(call)} -> {name}", view.put(call, code))
    for binding in made:
        # A global is an input of the graph as a parameter is.
        for function in dict.fromkeys(view.callable_around(use) for use in binding.uses):
            if function and function is not binding.scope and (given := _tensor_parameters(view, function)):
                inside = [use for use in binding.uses if view.callable_around(use) is function]
                if len(binding.uses) - len(inside) <= 1:
                    puts = (view.put(use, given[0].arg) for use in inside)
                    yield view.edit(inside[0], f"{binding.name} -> {given[0].arg}", *puts)


def _tensor_parameters(view: PythonView, function: Function | ast.Lambda) -> list[ast.arg]:
    """One that is called is a model or a function."""
    return [it for it in calls.parameters(view, function) if not any(map(view.call_of, view.uses(it)))]


def _is_saved(view: PythonView, node: ast.expr) -> bool:
    """Whether it is one tensor that a forward pass saved."""
    if isinstance(node, ast.Subscript):
        return dotted(node.value).endswith(".saved_tensors")
    targets = getattr(view.parents[node], "targets", [None])
    return dotted(node).endswith(".saved_tensors") and len(items(targets[0])) == 1


def _is_new_tensor(node: ast.AST | None) -> bool:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and not (node.args or node.keywords):
        return _is_new_tensor(node.func.value)
    return isinstance(node, ast.Call) and dotted(node.func).startswith("torch.") and bool(_NEW.fullmatch(callee(node)))
