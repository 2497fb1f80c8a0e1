"""Passes that take loops, comprehensions and generators apart."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from shrink.core.edits import Edit, Replacement
from shrink.passes.python.analysis import calls
from shrink.passes.python.analysis.source import callee, dotted, items
from shrink.passes.python.view import PythonView

_Comprehension = ast.ListComp | ast.GeneratorExp | ast.DictComp
_MOST_TURNS = 4
_MEMBER = re.compile(r"[\w.]+\[[^\]]+\]")
_LISTS_MEMBERS = [prefix + it for it in ("modules", "children", "parameters", "buffers") for prefix in ("", "named_")]


def turns(view: PythonView, iterable: ast.expr) -> list[str]:
    """Code for some of the items that a loop goes through."""
    code = view.code(iterable)
    if listed := _entries(view, iterable) or _members(view, iterable):
        return listed[:_MOST_TURNS]
    if not isinstance(iterable, ast.Call):
        listed = [view.code(it) for it in reversed(items(iterable)[:_MOST_TURNS]) if not isinstance(it, ast.Starred)]
        return [f"{code}[0]", f"{code}[-1]"] if dotted(iterable) else listed
    if callee(iterable).endswith("range"):
        return [view.code(iterable.args[0]) if len(iterable.args) > 1 else "0"]
    if callee(iterable) == "enumerate" and iterable.args:
        return [f"0, {turn}" for turn in turns(view, iterable.args[0])[:1]]
    if callee(iterable) == "zip" and iterable.args and not any(isinstance(it, ast.Starred) for it in iterable.args):
        return [", ".join(f"{view.code(it)}[0]" for it in iterable.args)]
    return [] if view.in_kernel(iterable) else [f"next({code})", f"{code}[0]"]


def _entries(view: PythonView, iterable: ast.expr) -> list[str]:
    """Of a dictionary that is written out somewhere."""
    method = callee(iterable)
    table = (
        iterable.func.value if isinstance(iterable, ast.Call) and isinstance(iterable.func, ast.Attribute) else iterable
    )
    forms = {"": "{0}", "keys": "{0}", "values": "{1}[{0}]", "items": "{0}, {1}[{0}]"}
    written = [row.node for row in view.structures.of(table).rows if isinstance(row.node, ast.Dict)]
    keys = [view.code(key) for it in written[:1] for key in it.keys if isinstance(key, ast.Constant)]
    return [forms[method].format(key, view.code(table)) for key in keys] if method in forms else []


def _members(view: PythonView, iterable: ast.expr) -> list[str]:
    """Of a module. Its classes say which it may have."""
    match iterable:
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _LISTS_MEMBERS:
            made = [it.targets[0] for it in view.all(ast.Assign) if callee(it.value)[:1].isupper()]
            stores = [it for it in made if isinstance(it, ast.Attribute) and dotted(it.value) == "self"]
            layers = ["[0]", "[-1]"] if callee(view.names.behind(owner)) == "Sequential" else []
            weight = ".weight" if "parameters" in method else ""
            paths = dict.fromkeys([it + weight for it in layers] or [*(f".{it.attr}" for it in stores), weight])
            name = "{!r}, " if method.startswith("named_") else ""
            return (
                [f"{name.format(path.strip('.[]'))}{view.code(owner)}{path}" for path in paths]
                if len(paths) <= _MOST_TURNS
                else []
            )
    return []


def one_turn(view: PythonView, loop: ast.For, value: str, changes: Iterable[Replacement] = ()) -> str:
    target: ast.expr = loop.target
    if items(target) and len(parts := _parts(value)) == len(items(target)):
        pairs = zip(items(target), parts, strict=True)
        used = [(name, it) for name, it in pairs if not isinstance(name, ast.Name) or view.uses(name)]
        target, value = used[0] if len(used) == 1 else (target, value)
    binding = view.names.bindings.get(target)
    # Such an assignment is longer than the loop's header, and the search takes only steps that shorten.
    if binding and _MEMBER.fullmatch(value) and view.names.owns_uses(binding) and not view.in_kernel(loop):
        match binding.uses:
            case [use] if loop in view.ancestors(use):
                return view.block_text(loop.body, [*changes, view.put(use, value)])
    return f"{view.code(target)} = {value}\n{view.block_text(loop.body, changes)}"


def _parts(code: str) -> list[str]:
    """Of a tuple."""
    return list(map(ast.unparse, items(ast.parse(f"({code})", mode="eval").body)))


def simplify_loops(view: PythonView) -> Iterator[Edit]:
    """Keep one turn of a comprehension or make it a loop, drop an unused count, and join a loop with its generator."""
    for node in view.values:
        if isinstance(node, _Comprehension) and len(node.generators) == 1 and not view.in_kernel(node):
            yield from _unwrap_comprehension(view, node)
            yield from _as_loop(view, node)
    for loop in view.all(ast.For):
        match loop:
            case ast.For(target=ast.Name() as unused) if view.is_for_pytorch and not view.uses(unused):
                # Only that there is a second turn can matter.
                yield view.edit(loop, "two turns", view.put(loop.iter, "range(2)"))
        match loop:
            case ast.For(target=ast.Tuple(elts=[ast.Name() as count, item]), iter=ast.Call(args=[counted])):
                if callee(loop.iter) == "enumerate" and not view.uses(count):
                    uncounted = Replacement(*view.span(loop.target), view.code(item))
                    yield view.edit(loop, "uncount", uncounted, view.put(loop.iter, view.code(counted)))
            case ast.For(iter=ast.Call(args=[], keywords=[], func=function)) if binding := view.names.only(function):
                generator = binding.node
                ends = [it for it in view.walk(generator) if isinstance(it, ast.Yield | ast.YieldFrom | ast.Return)]
                match generator, ends:
                    case ast.FunctionDef(body=body), [ast.Yield(value=ast.expr() as value)]:
                        turn = view.instead(view.statement(value), one_turn(view, loop, view.code(value)))
                        yield view.edit(loop, "join", view.instead(loop, view.block_text(body, [turn])))


def _as_loop(view: PythonView, node: _Comprehension) -> Iterator[Edit]:
    """For one that runs only for its effects, and needs several turns, as a recompile does."""
    (loop,), holder = node.generators, view.parents[node]
    if isinstance(holder, ast.Expr) and not loop.ifs and not isinstance(node, ast.GeneratorExp):
        body = ast.unparse(node.value if isinstance(node, ast.DictComp) else node.elt)
        lines = f"for {view.code(loop.target)} in {view.code(loop.iter)}:\n    {body}\n"
        yield view.edit(node, "as a loop", view.instead(holder, lines))


def _unwrap_comprehension(view: PythonView, node: _Comprehension) -> Iterator[Edit]:
    (loop,), holder = node.generators, view.parents[node]
    targets = items(loop.target) or [loop.target]
    if not all(isinstance(it, ast.Name) for it in targets):
        return
    first = next(iter(turns(view, loop.iter)), "")
    values = _parts(first) if len(targets) > 1 else [first]
    if len(values) != len(targets) or not (first or not any(map(view.uses, targets))):
        return
    puts = [view.put(use, value) for it, value in zip(targets, values, strict=True) for use in view.uses(it)]
    if isinstance(node, ast.DictComp):
        text = f"{{{view.rewritten(view.outer(node.key), puts)}: {view.rewritten(view.outer(node.value), puts)}}}"
    else:
        text = view.rewritten(view.outer(node.elt), puts)
        if isinstance(holder, ast.Assign) and (unpacked := items(holder.targets[0])):
            name, *others = map(view.code, unpacked)
            lines = f"{name} = {text}\n" + "".join(f"{it} = {name}\n" for it in others)
            yield view.edit(node, "one turn", view.instead(holder, lines))
            return
        if not isinstance(holder, ast.Expr):
            text = f"[{text}]" if isinstance(node, ast.ListComp) else f"([{text}])"
    yield view.edit(node, "one turn", Replacement(*view.span(node), text))


def compile_dynamically(view: PythonView) -> Iterator[Edit]:
    """Put `dynamic=True` in place of a loop that is there only to make a recompile, whose sizes are symbolic."""
    keywords = list(calls.with_compile_keyword(view, "dynamic=True", beside=("backend", "mode", "fullgraph")))
    if not keywords or view.kernels:
        return
    for loop in view.all(ast.For):
        if values := turns(view, loop.iter):
            yield view.edit(loop, "one turn", view.instead(loop, one_turn(view, loop, values[0], keywords)), *keywords)
