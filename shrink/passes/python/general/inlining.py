"""Passes that put a definition where it is used. The program means the same afterwards."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, repeat

from shrink.core.edits import Edit, Replacement
from shrink.passes.python import signatures, trees
from shrink.passes.python.analysis import calls
from shrink.passes.python.analysis.aliases import aliases, inlined, only_unpacked
from shrink.passes.python.analysis.folding import is_literal
from shrink.passes.python.analysis.source import Function, callee, dotted, items
from shrink.passes.python.view import PythonView

# Past this, a line stops being one that a person would write.
_WIDEST_LINE = 118
# Statements cannot move out of these.
_RUNS_LATER = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SET_BY_TORCH = ("grad", "data", "requires_grad", "training")
_EXITS = (ast.Return, ast.Yield, ast.YieldFrom)
_BINDS_ONLY = ("staticmethod", "classmethod")


def inline_constants(view: PythonView) -> Iterator[Edit]:
    """Inline variables and attributes that are a literal or another name, and parameters that never vary."""
    for binding, value in aliases(view):
        if replacements := inlined(view, binding, value):
            yield view.edit(value, "inline", *replacements, equivalent=True)
    for function in view.functions:
        yield from _inline_parameters(view, function, at_run_time=False)
        yield from _inline_further_arguments(view, function)
    for name, nodes in view.attributes.items():
        match [view.parents[it] for it in nodes if not isinstance(it.ctx, ast.Load)]:
            case [ast.Assign(value=value)] if len(nodes) > 1 and _is_global(view, value) and name not in _SET_BY_TORCH:
                # An attribute of that name may be anything's. A function or a type is too likely to be.
                reads = [it for it in view.attribute_reads(name) if not view.names.is_import(it)]
                own = [it for it in reads if is_literal(value) or dotted(it.value) == "self"]
                puts = (view.put(it, view.code(value)) for it in own)
                yield view.edit(view.tree, f"inline .{name}", *puts, equivalent=is_literal(value))


def inline_arguments(view: PythonView) -> Iterator[Edit]:
    """Make constants of a kernel's run-time numbers, which changes what it compiles to."""
    for kernel in view.kernels:
        yield from _inline_parameters(view, kernel, at_run_time=True)


def inline_variables(view: PythonView) -> Iterator[Edit]:
    """Inline a variable that is used once, and a list or table that is only looked into."""
    for binding in view.names.bindings.values():
        value = view.names.assigned(binding)
        if not value or is_literal(value) or isinstance(value, ast.Name):
            continue
        looked_into = isinstance(value, ast.Dict | ast.List | ast.Tuple) and all(
            isinstance(view.parents[use], ast.Subscript | ast.Starred | ast.For) for use in binding.uses
        )
        used_once = len(binding.uses) == 1 and _fits(view, binding.uses[0], value)
        if (looked_into or used_once) and (replacements := inlined(view, binding, value)):
            yield view.edit(value, "inline", *replacements, equivalent=True)
    for assignment in view.all(ast.Assign):
        # In a kernel, a name can still give way to an earlier value, and an indexed call cannot.
        if not view.in_kernel(assignment) and (unpacked := only_unpacked(view, assignment)):
            variable, index = unpacked
            if len(variable.uses) == 1 and (replacements := inlined(view, variable, assignment.value, index)):
                yield view.edit(assignment, "inline", *replacements, equivalent=True)


def inline_functions(view: PythonView) -> Iterator[Edit]:
    """Put the body of a function or method in place of its calls, or make a lambda of it."""
    for call in view.all(ast.Call):
        if isinstance(call.func, ast.Lambda) and (applied := _applied(view, call.func, call)):
            yield view.edit(call, "apply", view.put(call, applied))
    for function in view.functions:
        yield from _as_what_it_calls(view, function)
        if not _can_move(view, function):
            yield from _only_as_lambda(view, function)
            continue
        is_method = isinstance(view.parents[function], ast.ClassDef)
        uses = view.attributes.get(function.name, []) if is_method else view.uses(function)
        sites = [it for it in calls.sites(view, function) if it.call.func in uses and not it.compiles]
        sites = sites or list(_spread_sites(view, function, uses))
        is_recursive = any(function in view.ancestors(site.call) for site in sites)
        if sites and len(sites) == len(uses) and not is_recursive:
            expansions = [_expand(view, function, site) for site in sites]
            # A method is known only by its name, and a generator runs later than its call.
            is_exact = not is_method and not isinstance(getattr(function.body[-1], "value", None), ast.Yield)
            # Closures from several calls would come to share their variables.
            is_exact &= not any(isinstance(it, Function) for it in view.walk(function)[1:])
            if all(expansions):
                changes = [view.delete(function), *(it for expansion in expansions for it in expansion)]
                edit = view.edit(view.tree, f"inline {function.name}()", *changes, equivalent=is_exact)
                # The call was kept for its effects, which its body may not seem to have.
                yield replace(edit, dead_code_may_matter=not view.kernels)
        elif len(uses) == 1 and function not in view.kernels and (text := _as_lambda(view, function, uses[0])):
            returns = isinstance(function.body[0], ast.Return)
            yield view.edit(view.tree, f"lambda {function.name}", view.put(uses[0], text), equivalent=returns)


def _as_what_it_calls(view: PythonView, function: Function) -> Iterator[Edit]:
    """`def f(x): return grad(g)(x)` is `f = grad(g)`."""
    match function.body:
        case [ast.Return(value=ast.Call(keywords=[]) as call)] if function not in view.kernels:
            only_passes_on = [it.arg for it in function.args.args] == list(map(dotted, call.args))
            is_free = not any(it.scope is function for it in view.names.read_by(call.func))
            if only_passes_on and is_free and view.uses(function) and not function.decorator_list:
                alias = view.instead(function, f"{function.name} = {view.code(call.func)}\n")
                yield view.edit(view.tree, f"{function.name} as what it calls", alias)


def _can_move(view: PythonView, function: Function) -> bool:
    """Whether it returns or yields only at its end, and would mean the same in another scope."""
    if isinstance(function, ast.AsyncFunctionDef) or function.args.kwarg or function.args.vararg:
        return False
    if function not in view.kernels and any(dotted(it) not in _BINDS_ONLY for it in function.decorator_list):
        return False
    last = function.body[-1]
    end = last.value if isinstance(last, ast.Expr) else last
    inner = [it for it in view.walk(function) if it is not end or not isinstance(it, ast.Return | ast.Yield)]
    exits = [it for it in inner if isinstance(it, _EXITS) and view.function(it) is function]
    if any(callee(it) == "super" for it in inner):
        callers = view.attributes.get(function.name, ())
        if not all(dotted(it.value) == "self" and view.parents[function] in view.ancestors(it) for it in callers):
            return False
    return not exits and not any(isinstance(it, ast.Global | ast.Nonlocal) for it in inner)


def _spread_sites(view: PythonView, function: Function, uses: Iterable[ast.expr]) -> Iterator[calls.Site]:
    """Calls that end in `*arguments`, which then stands for each further parameter."""
    for call in filter(None, map(view.call_of, uses)):
        if call.args and isinstance(call.args[-1], ast.Starred) and not call.keywords:
            names = (it.arg for it in calls.parameters(view, function))
            yield calls.Site(call, dict(zip(names, chain(call.args, repeat(call.args[-1])), strict=False)))


def _applied(view: PythonView, function: ast.Lambda, call: ast.Call) -> str | None:
    """The body of a lambda that is called where it stands, with the arguments in it."""
    given = {it.arg: it.value for it in call.keywords}
    given |= {parameter.arg: value for parameter, value in zip(function.args.args, call.args, strict=False)}
    if any(it.arg not in given for it in function.args.args) or any(isinstance(it, ast.Starred) for it in call.args):
        return None
    puts = [view.put(use, view.code(given[it.arg])) for it in function.args.args for use in view.uses(it)]
    return view.rewritten(view.outer(function.body), puts)


def _only_as_lambda(view: PythonView, function: Function) -> Iterator[Edit]:
    """For a function of one line that takes `*args`, or has `@torch.compile`, which is longer than a call of it."""
    match function.decorator_list, view.uses(function):
        case [], [use] if isinstance(function, ast.FunctionDef) and (text := _as_lambda(view, function, use)):
            yield view.edit(view.tree, f"lambda {function.name}", view.put(use, text))
        case [decorator], [use]:
            if dotted(getattr(decorator, "func", decorator)) == "torch.compile" and (
                text := _as_lambda(view, function, use)
            ):
                arguments = ", ".join([text, *map(view.code, getattr(decorator, "keywords", ()))])
                yield view.edit(view.tree, f"lambda {function.name}", view.put(use, f"torch.compile({arguments})"))


def _inline_parameters(view: PythonView, function: Function, at_run_time: bool) -> Iterator[Edit]:
    """Either the parameters that a kernel gets at run time, or all others."""
    sites, defaults = calls.sites(view, function), calls.defaults(function)
    for parameter in calls.parameters(view, function):
        binding = view.names.bindings[parameter]
        is_given_late = function in view.kernels and parameter.annotation is None
        if not sites or is_given_late != at_run_time or not binding.uses or not view.names.owns_uses(binding):
            continue
        given = [site.arguments.get(parameter.arg, defaults.get(parameter.arg)) for site in sites]
        texts = {view.code(it) if it and _is_global(view, it, function) else None for it in given}
        # A kernel that is only compiled gets no numbers, so any will do.
        if at_run_time and sites[0].compiles and texts == {None} and not view.kinds.of_binding(binding).role:
            texts = {"1"}
        if len(texts) == 1 and (text := texts.pop()):
            puts = [view.put(use, text) for use in binding.uses]
            yield view.edit(view.tree, f"inline {function.name}({parameter.arg})", *puts, equivalent=all(given))


def _inline_further_arguments(view: PythonView, function: Function) -> Iterator[Edit]:
    """Where `*args` or `**kwargs` is only handed on, the constants of the one call take its place."""
    rest = function.args.kwarg or function.args.vararg
    if not rest or not all(isinstance(view.parents[it], ast.Starred | ast.keyword) for it in view.uses(rest)):
        return
    named = [it.arg for it in calls.parameters(view, function)]
    match [row.node for row in view.structures.of(function).arguments.rows if not row.receives]:
        case [ast.Call() as call] if view.uses(rest):
            if rest is function.args.kwarg:
                given: list[tuple[ast.AST, ast.expr]] = [(it, it.value) for it in call.keywords if it.arg not in named]
            else:
                given = [(it, it) for it in call.args[len(named) :]]
            if all(_is_global(view, value) for _, value in given):
                text = ", ".join(view.code(it) for it, _ in given)
                places = [view.parents[use] for use in view.uses(rest)]
                changes = [Replacement(*view.span(it), text) if text else view.drop_item(it) for it in places]
                changes += [signatures.without_rest(view, rest), *(view.drop_item(it) for it, _ in given)]
                yield view.edit(view.tree, f"inline {function.name}({rest.arg})", *changes)


def _as_lambda(view: PythonView, function: Function, use: ast.expr) -> str | None:
    match function.body:
        case [ast.Return(value=ast.expr() as value) | ast.Expr(value=value) as only]:
            if isinstance(use, ast.Name) and not isinstance(value, ast.Yield) and _fits(view, use, only):
                rest = zip(("*", "**"), (function.args.vararg, function.args.kwarg), strict=True)
                listed = [*(it.arg for it in function.args.args), *(f"{stars}{it.arg}" for stars, it in rest if it)]
                names, body = ", ".join(listed), view.code(value)
                is_bare_tuple = any(view.outer(it).start == view.span(value).start for it in items(value))
                body = f"({body})" if is_bare_tuple else body
                return f"lambda {names}: {body}" if names else f"lambda: {body}"
    return None


def _is_global(view: PythonView, value: ast.expr, function: Function | None = None) -> bool:
    """Whether it means the same anywhere, or at least in that function."""
    if is_literal(value) or view.names.is_import(value):
        return True
    if function in view.kernels:
        names = [it for it in view.walk(value) if isinstance(it, ast.Name)]
        return callee(value).endswith("Layout") and all(map(view.names.is_import, names))
    binding = view.names.only(value)
    return binding is not None and isinstance(binding.node, Function) and binding.scope is view.tree


def _fits(view: PythonView, use: ast.Name, value: ast.AST) -> bool:
    return len(view.lines[use.lineno - 1]) - len(use.id) + len(view.code(value)) <= _WIDEST_LINE


def _expand(view: PythonView, function: Function, site: calls.Site) -> list[Replacement]:
    """Empty where the body cannot take the place of this call."""
    call, statement = site.call, view.statement(site.call)
    given = {**calls.defaults(function), **site.arguments}
    parameters = [it.arg for it in view.children[function.args] if isinstance(it, ast.arg)]
    if len(calls.parameters(view, function)) < len(parameters) and isinstance(call.func, ast.Attribute):
        given[parameters[0]] = call.func.value
    if not all(name in given for name in parameters):
        return []
    spread = [name for name in parameters if isinstance(given[name], ast.Starred)]
    codes = {name: f"{view.code(given[name])[1:]}[{index}]" for index, name in enumerate(spread)}
    arguments = tuple((name, codes.get(name) or view.code(given[name])) for name in parameters)
    around = view.names.in_scope(view.function(call)) | view.names.in_scope(view.tree)
    taken = frozenset(around & view.names.in_scope(function))
    body = trees.inlined_call(view.block_text([function]), arguments, taken)
    if not body or (body.statements and any(isinstance(it, _RUNS_LATER) for it in view.ancestors(call))):
        return []
    if isinstance(statement, ast.Expr) and statement.value is call:
        return [view.instead(statement, f"{body.statements}{body.result}\n")]
    return [view.before(statement, body.statements), view.put(call, body.result)]
