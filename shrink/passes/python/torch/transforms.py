"""Passes for the functions that take functions: `torch.func`, control flow, checkpoints and `torch.compile`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from shrink.core.edits import Edit, Replacement
from shrink.passes.python.analysis.higher_order import described, library_name
from shrink.passes.python.analysis.source import dotted, items
from shrink.passes.python.view import PythonView


def call_directly(view: PythonView) -> Iterator[Edit]:
    """Call a branch, a loop's body or a transformed function directly, and drop `has_aux` and `setup_context`."""
    yield from _without_setup(view)
    for call in view.all(ast.Call):
        if found := described(view, call):
            entry, given = found
            for function, *arguments in (it.split() for it in entry.direct.split(",") if it):
                if function in given:
                    spread = ", ".join(code for it in arguments for code in _spread(view, it, given))
                    # Named by no place, since an operator that matters still does after it has moved.
                    yield view.edit(
                        view.tree, f"{view.label(call)} -> {function}", view.put_call(call, given[function][0], spread)
                    )
            yield from _without_aux(view, call)
        elif isinstance(inner := call.func, ast.Call) and library_name(view, inner) == "partial" and inner.args:
            spread = ", ".join(map(view.code, [*inner.args[1:], *call.args, *inner.keywords, *call.keywords]))
            yield view.edit(call, "no partial", view.put_call(call, inner.args[0], spread))


def _spread(view: PythonView, parameter: str, given: dict[str, list[ast.expr]]) -> list[str]:
    values = given.get(parameter.lstrip("*"), [])
    if parameter == "*rest" or not parameter.startswith("*") or not values:
        return list(map(view.code, values))
    if isinstance(values[0], ast.Tuple | ast.List):
        return list(map(view.code, values[0].elts))
    # `functional_call` also takes one argument as it is.
    is_bare = parameter == "*args" and not any(items(row.node) for row in view.structures.of(values[0]).rows)
    return [f"{'' if is_bare else '*'}{view.code(values[0])}"]


def _without_aux(view: PythonView, call: ast.Call) -> Iterator[Edit]:
    for keyword in call.keywords:
        if keyword.arg == "has_aux" and call.args:
            pairs = [row.node for row in view.structures.of(call.args[0]).result.rows if not row.receives]
            firsts = [view.put(it, view.code(it.elts[0])) for it in pairs if isinstance(it, ast.Tuple) and it.elts]
            yield view.edit(call, "no aux", view.drop_item(keyword), *firsts)


def _without_setup(view: PythonView) -> Iterator[Edit]:
    """An autograd function needs an empty `setup_context` only under `torch.func`."""
    for owner in view.all(ast.ClassDef):
        methods = {it.name: it for it in owner.body if isinstance(it, ast.FunctionDef)}
        setup, forward = methods.get("setup_context"), methods.get("forward")
        if setup and forward and forward.args.args and isinstance(setup.body[0], ast.Pass):
            start = view.span(forward.args.args[0]).start
            yield view.edit(setup, "no setup", view.delete(setup), Replacement(start, start, "ctx, "))


def compile_directly(view: PythonView) -> Iterator[Edit]:
    """Hand `torch.compile` or a transform the function that a lambda only calls, and use `@torch.compile`."""
    for function in view.all(ast.Lambda):
        body, holder = function.body, view.parents[function]
        if not isinstance(body, ast.Call) or not isinstance(holder, ast.Call) or not described(view, holder):
            continue
        own = {use for it in function.args.args for use in view.uses(it)}
        if isinstance(body.func, ast.Attribute) and body.func.value in own and not (body.args or body.keywords):
            yield view.edit(function, "no lambda", view.put(function, f"torch.{body.func.attr}"))
        elif (call := view.call_of(holder)) and not function.args.args and not (call.args or call.keywords):
            arguments = ", ".join(map(view.code, [*body.args, *body.keywords]))
            moved = Replacement(view.outer(holder).end, view.span(call).end, f"({arguments})")
            yield view.edit(function, "no lambda", view.put(function, view.code(body.func)), moved)
    for call in view.all(ast.Call):
        if isinstance(inner := call.func, ast.Call) and dotted(inner.func) == "torch.compile" and not inner.args:
            given = ", ".join(map(view.code, [*call.args, *inner.keywords]))
            yield view.edit(call, "in one call", view.put_call(call, inner.func, given))
    for definition in view.functions:
        uses = view.uses(definition)
        holder = view.parents[uses[0]] if len(uses) == 1 else definition
        if isinstance(holder, ast.Call) and dotted(holder.func) == "torch.compile" and holder.args == uses:
            options = ", ".join(map(view.code, holder.keywords))
            decorator = view.before(definition, f"@torch.compile{f'({options})' if options else ''}\n")
            yield view.edit(definition, "decorate", decorator, view.put(holder, definition.name))
