"""Passes that remove statements, or the structure around them."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from shrink.core.edits import Edit, Replacement
from shrink.core.languages import KEEP
from shrink.passes.python import dead_code, guards, signatures, trees
from shrink.passes.python.analysis import calls, liveness
from shrink.passes.python.analysis.aliases import only_unpacked
from shrink.passes.python.analysis.liveness import Liveness
from shrink.passes.python.analysis.source import Function, callee, dotted, items
from shrink.passes.python.general import loops, recorded_values
from shrink.passes.python.view import PythonView

_LOGS = ("debug", "info", "warning", "warn", "write")
_COMMENT = re.compile(rf"^[ \t]*#(?!.*{KEEP}).*\n", re.M)
_LINE = re.compile(r"(.*\n)")
# A line, and the block in braces below it, as Inductor lays out its C++. Looking ahead finds nested ones too.
_BRACED_BLOCK = re.compile(r"^(?=(([ \t]*)\S.*\n\2\{\n(?:\2[ \t].*\n|\n)*\2\}\n))", re.M)


def remove_dead_code(view: PythonView) -> Iterator[Edit]:
    """Remove statements, imports and parameters that nothing uses, and fold constants."""
    # Only what was dead from the start is left for this pass. The rest goes with its last user.
    analysis = Liveness(view)
    for node in dict.fromkeys([*analysis.dead(), *analysis.tips()]):
        if not isinstance(node, ast.Pass):
            yield view.edit(view.tree, liveness.key(view, node), dead_code.removal(analysis, node), equivalent=True)
    for function, unused in liveness.unused_parameters(view):
        singly = [[it] for it in unused] if len(unused) > 1 else []
        for parameters in [unused, *singly]:
            name, gone = " ".join(liveness.key(view, it) for it in parameters), [it.arg for it in parameters]
            if replacements := signatures.remove_parameters(view, function, gone):
                yield view.edit(view.tree, name, *replacements, equivalent=True)
            elif isinstance(function, Function) and function in view.kernels:
                yield view.edit(view.tree, name, *signatures.remove_parameters_by_guess(view, function, gone))
    for node, fold in dead_code.simplifications(view):
        yield view.edit(view.tree, f"fold {view.code(node)[:60]}", fold, equivalent=True)


def delete_unrelated_code(view: PythonView) -> Iterator[Edit]:
    """Delete what a check does not depend on. It is all that a wrong result with no control gets."""
    if not guards.is_unchecked_wrong_result(view.case.facts):
        return
    for last, *needed in view.unrelated:
        name = view.first_line(last)[:80]
        if needed:
            yield view.edit(last, f"{name} and its inputs", *map(view.delete, [last, *needed]), group=name)
        yield view.edit(last, name, view.delete(last), group=name)


def delete_statements(view: PythonView) -> Iterator[Edit]:
    """Delete statements that are there for their effect, and assignments that only change a variable."""
    for statement in reversed(view.statements):
        if _may_go(view, statement):
            first_words = " ".join(re.findall(r"\w+", view.code(statement)[:200])[:3])
            yield replace(view.edit(statement, first_words, view.delete(statement)), dead_code_may_matter=True)


def _may_go(view: PythonView, statement: ast.stmt) -> bool:
    if view.case.level == "kernel":
        # A script that is one kernel cannot fail without its launch or compile, and the wait or comparison after it.
        launches = [view.parents[call] for call, _ in view.launches]
        if statement is view.tree.body[-1] or statement in launches:
            return False
    if _is_first_member(view, statement):
        return False
    match statement:
        case ast.Pass() | ast.If() | ast.For() | ast.With():
            return False
        case ast.AnnAssign(value=None):
            # It goes with its argument, by `drop-fields`.
            return not any(statement in calls.fields_of(view, it) for it in view.all(ast.Call) if it.args)
        case ast.Import() | ast.ImportFrom():
            return view.text.count(f"{view.code(statement)}\n") > 1
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            is_called = statement.name == "forward" and _is_called(view, statement)
            return not view.uses(statement) and not is_called
        case ast.Expr() if view.code(statement) == "super().__init__()":
            # A module cannot do without it. It goes with its constructor, or with the class's bases.
            owner = view.parents.get(view.parents[statement])
            return not any(dotted(it).endswith("Module") for it in getattr(owner, "bases", ()))
        case ast.Return(value=ast.expr()):
            return not _result_is_used(view, statement)
    targets = _targets(statement)
    read = {it.name for it in view.names.read_by(statement)}
    return any(it.id in read for it in targets) or not any(_is_first_definition(view, it) for it in targets)


def _is_first_member(view: PythonView, statement: ast.stmt) -> bool:
    """Of a member that is read, and that no base class could have."""
    name = liveness.member_name(view, statement)
    reads = [it for it in view.attribute_reads(name) if not view.names.is_import(it) and callee(it.value) != "super"]
    if not reads or guards.INHERITED.fullmatch(name):
        return False
    owner = next((it for it in view.ancestors(statement) if isinstance(it, ast.ClassDef)), None)
    if not owner or not all(dotted(it).endswith("Module") for it in owner.bases):
        return False
    return isinstance(statement, Function) or view.function_name(statement) == "__init__"


def _is_called(view: PythonView, function: ast.AST) -> bool:
    return not all(row.receives for row in view.structures.of(function).arguments.rows)


def _is_first_definition(view: PythonView, target: ast.Name) -> bool:
    """Whether, for some use, all else that it can mean comes after it, in a later turn of a loop."""
    binding = view.names.bindings[target]
    for use in binding.uses:
        others = view.names.reaching[use] - {binding}
        if all(it.scope is binding.scope and view.statement(it.node).lineno >= use.lineno for it in others):
            return True
    return False


def unwrap_blocks(view: PythonView) -> Iterator[Edit]:
    """Keep a branch, the body of a `with` or a `try`, or one turn of a loop, without what is around it."""
    for node in view.statements:
        for what, code, equivalent in _unwrapped(view, node):
            yield view.edit(node, what, view.instead(node, code), equivalent=equivalent)
    for arm in view.all(ast.match_case):
        lines = view.line_start(view.span(arm.pattern).start), view.lines_of(arm.body[-1]).end
        yield view.edit(arm, f"without {view.code(arm.pattern)[:40]}", Replacement(*lines, ""))


def _unwrapped(view: PythonView, node: ast.stmt) -> Iterator[tuple[str, str, bool]]:
    """A name for each form, its code, and whether it means the same."""
    match node:
        case ast.If(test=header, body=[ast.Pass()], orelse=[]) | ast.For(iter=header, body=[ast.Pass()], orelse=[]):
            yield "header", f"{view.code(header)}\n", False
    match node:
        case ast.If():
            yield "body", view.block_text(node.body), "__name__" in view.code(node.test)
            yield "else", view.block_text(node.orelse), False
        case ast.With() | ast.While():
            yield "body", view.block_text(node.body), False
        case ast.Try():
            yield "body", view.block_text(node.body) + view.block_text(node.orelse), False
        case ast.Match():
            for arm in node.cases:
                yield view.code(arm.pattern)[:40], view.block_text(arm.body), False
        case ast.For():
            values = loops.turns(view, node.iter)
            # For a call of the script's own, those are guesses.
            if isinstance(node.iter, ast.Call) and view.names.reaching.get(node.iter.func):
                values = list(filter(None, [recorded_values.first_turn(view, node)])) + values
            for turn, value in enumerate(values):
                yield f"turn {turn}", loops.one_turn(view, node, value), len(items(node.iter)) == 1


def simplify_statements(view: PythonView) -> Iterator[Edit]:
    """Drop decorators, base classes, annotations, and targets that nobody reads."""
    for node in view.statements:
        if isinstance(node, Function | ast.ClassDef):
            yield from _simplify_definition(view, node)
        for what, code, equivalent in _simpler_forms(view, node):
            yield view.edit(node, what, view.instead(node, f"{code}\n"), equivalent=equivalent)
        match node:
            case ast.With(items=[ast.withitem(optional_vars=ast.Name() as name) as item]) if not view.uses(name):
                yield view.edit(node, "unname", Replacement(view.outer(item.context_expr).end, view.span(name).end, ""))


def _simplify_definition(view: PythonView, node: Function | ast.ClassDef) -> Iterator[Edit]:
    for decorator in node.decorator_list:
        if "jit" not in dotted(getattr(decorator, "func", decorator)):
            yield view.edit(node, f"without {view.label(decorator)}", view.without_decorator(decorator))
    rewrite: Callable[[str], str | None]
    if isinstance(node, ast.ClassDef):
        rewrite, is_worthwhile = trees.without_bases, bool(node.bases or node.keywords)
    else:
        is_annotated = node.returns or any(it.annotation for it in calls.parameters(view, node))
        rewrite, is_worthwhile = trees.without_annotations, bool(is_annotated) and node not in view.kernels
    header = view.header(node)
    if (is_worthwhile or getattr(node, "type_params", False)) and (plain := rewrite(view.text[slice(*header)])):
        yield view.edit(node, "plain header", Replacement(*header, plain), equivalent=isinstance(node, Function))


def _simpler_forms(view: PythonView, node: ast.stmt) -> Iterator[tuple[str, str, bool]]:
    """A name for each form, its code, and whether it means the same."""
    match node:
        case ast.AnnAssign(value=ast.expr() as value) if not isinstance(view.parents[node], ast.ClassDef):
            yield "no annotation", f"{view.code(node.target)} = {view.code(value)}", False
        case ast.Expr(value=call) if callee(call) in _LOGS:
            # All that may matter of it is that Dynamo breaks the graph there.
            yield "print", "print()", False
        case ast.AugAssign(target=ast.Name(id=target)):
            yield "assign", f"{target} = {view.code(node.value)}", False
        case ast.Assert(test=ast.Compare(left=value) | value) if not view.is_wrong_result:
            yield "no assert", view.code(value), False
        case ast.Return(value=ast.Call() as value) if not _result_is_used(view, node):
            yield "no return", view.code(value), True
        case ast.Assign(targets=[ast.Subscript()], value=value) if view.has_effects(value) or (
            view.is_for_pytorch and view.is_small
        ):
            yield "no target", view.code(value), False
        case ast.Assign(value=value) if targets := _targets(node):
            if not any(map(view.uses, targets)):
                yield "no target", view.code(value), True
            elif unpacked := only_unpacked(view, node):
                variable, index = unpacked
                yield "one target", f"{variable.name} = {view.code(value)}{index}", True


def split_assignments(view: PythonView) -> Iterator[Edit]:
    """Turn `a, b = x, y` into two statements, which can go one by one."""
    for node in view.all(ast.Assign):
        targets, values = items(node.targets[0]), items(node.value)
        if targets and len(targets) == len(values) and len(node.targets) == 1:
            pairs = list(zip(map(view.code, targets), map(view.code, values), strict=True))
            later_reads = ((a, b) for index, (a, _) in enumerate(pairs) for _, b in pairs[index + 1 :])
            swaps = any(re.search(rf"\b{re.escape(target)}\b", value) for target, value in later_reads)
            lines = "".join(f"{target} = {value}\n" for target, value in pairs if target != value)
            split = view.edit(node, "split", view.instead(node, lines), equivalent=not swaps)
            yield replace(split, dead_code_may_matter=view.is_for_pytorch)


def fill_lists(view: PythonView) -> Iterator[Edit]:
    """Turn `items = []` and a later `items.append(x)` into `items = [x]`."""
    for append in view.attributes.get("append", ()):
        call, made = view.call_of(append), view.names.behind(append.value)
        if call and len(call.args) == 1 and view.code(made) == "[]":
            first, second = view.statement(made), view.statement(call)
            if view.parents[first] is view.parents[second] and view.parents[call] is second:
                filled = view.instead(second, f"{view.code(append.value)} = [{view.code(call.args[0])}]\n")
                yield view.edit(first, "fill", view.delete(first), filled)


def fill_tables(view: PythonView) -> Iterator[Edit]:
    """Write out a table of functions that a decorator fills, and ask a table of one entry for its key."""
    for store in view.all(ast.Assign):
        match store:
            case ast.Assign(targets=[ast.Subscript(value=ast.Name() as table)], value=ast.Name() as entry):
                empty, stored = view.names.behind(table), view.names.only(entry)
                registrar = view.statement_of(view.tree, entry)
                if (
                    view.code(empty) == "{}"
                    and stored
                    and isinstance(stored.node, ast.arg)
                    and isinstance(registrar, Function)
                ):
                    yield from _without_registrar(view, registrar, table, view.statement(empty))
    for test in view.all(ast.Compare):
        match test.ops, view.names.behind(test.comparators[0]):
            case [ast.In() | ast.NotIn() as asks], (
                ast.Dict(keys=[ast.expr() as only]) | ast.Tuple(elts=[only]) | ast.List(elts=[only])
            ):
                sign = "==" if isinstance(asks, ast.In) else "!="
                yield view.edit(test, "one key", view.put(test, f"{view.code(test.left)} {sign} {view.code(only)}"))


def _without_registrar(view: PythonView, registrar: Function, table: ast.Name, empty: ast.stmt) -> Iterator[Edit]:
    changes, entries, last = [view.delete(registrar), view.delete(empty)], [], None
    for use in view.uses(registrar):
        call = view.call_of(use)
        if not call or not isinstance(last := view.parents[call], Function):
            return
        entries += [f"{view.code(key)}: {last.name}" for it in call.args for key in items(it) or [it]]
        changes.append(view.without_decorator(call))
    if isinstance(last, Function):
        end = view.lines_of(view.statement_of(view.tree, last.body[0])).end
        filled = Replacement(end, end, f"{table.id} = {{{', '.join(entries)}}}\n")
        yield view.edit(view.tree, f"fill {table.id}", *changes, filled)


def delete_text_lines(view: PythonView) -> Iterator[Edit]:
    """Delete comments, and the lines of strings that hold other code."""
    for found in _COMMENT.finditer(view.text):
        yield view.edit(view.tree, found[0], Replacement(*found.span(), ""), equivalent=True)
    for node in view.all(ast.Constant):
        if isinstance(node.value, str) and node.end_lineno != node.lineno:
            start, end = view.span(node)
            inside = view.text.find("\n", start) + 1, view.line_start(end)
            lines = list(_LINE.finditer(view.text, *inside))
            for found in [*_BRACED_BLOCK.finditer(view.text, *inside), *reversed(lines)]:
                yield view.edit(view.tree, f"line {found[1][:80]}", Replacement(*found.span(1), ""))


def _result_is_used(view: PythonView, statement: ast.Return) -> bool:
    function = view.function(statement)
    if function is None or statement is not function.body[-1]:
        return False
    sites = calls.sites(view, function)
    return not sites or any(not isinstance(view.parents[site.call], ast.Expr) for site in sites)


def _targets(statement: ast.stmt) -> list[ast.Name]:
    """Empty when it also stores into an object."""
    targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", None)]
    parts = [part for target in targets if target for part in ast.walk(target)]
    stores_elsewhere = any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)
    return [] if stores_elsewhere else [part for part in parts if isinstance(part, ast.Name)]
