"""Passes that take classes apart."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator
from dataclasses import replace

from shrink.core.edits import Edit, Replacement
from shrink.passes.python import trees
from shrink.passes.python.analysis import calls, liveness
from shrink.passes.python.analysis.source import Function, callee, dotted, reindent, root
from shrink.passes.python.view import PythonView

_HOLD_MODULES = ("ModuleList", "ModuleDict", "Sequential")
_TAKE_MODULES = ("export", "functional_call")
_CHANGES = re.compile(r"\w*[a-z]_|append\w*|pop\w*|update|extend")
_CALLED = ("forward", "__call__")


def drop_fields(view: PythonView) -> Iterator[Edit]:
    """Drop a field that nothing reads, with what each construction passes for it."""
    for owner in view.all(ast.ClassDef):
        # A dataclass takes its annotated fields as arguments.
        passed: list[ast.stmt] = [it for it in owner.body if isinstance(it, ast.AnnAssign)]
        for field in owner.body:
            name = _field_name(field)
            if not name or view.attribute_reads(name):
                continue
            changes = [view.delete(field)]
            if field in passed and "__init__" not in _methods(owner):
                for call in _constructions(view, owner):
                    given: list[ast.AST] = [*call.args[passed.index(field) :][:1]]
                    changes += map(view.drop_item, given or [it for it in call.keywords if it.arg == name])
            yield view.edit(view.tree, f"drop {owner.name}.{name}", *changes)


def dissolve_classes(view: PythonView) -> Iterator[Edit]:
    """Make all instances of a class one, whose attributes and methods become variables and functions."""
    yield from _plain_steps(view)
    yield from _unwrap_records(view)
    yield from _construct_bases(view)
    yield from _merge_bases(view)
    yield from _plain_forwards(view)
    for owner in view.tree.body:
        if not isinstance(owner, ast.ClassDef):
            continue
        methods, made = _methods(owner), _constructions(view, owner)
        if len(view.uses(owner)) > len(made) or any(it.decorator_list or not it.args.args for it in methods.values()):
            continue
        if _must_be_a_module(view, owner, made):
            continue
        names = _new_names(view, owner)
        instance = next((names[it] for it in _CALLED if it in names), "None")
        if not made and liveness.is_test_case(owner):
            made = [it for it in view.all(ast.Call) if dotted(it.func) == "unittest.main"]
            constructor, arguments = "setUp", ""
            stand_in = ", ".join(f"{names[it]}()" for it in methods if it.startswith("test")) or instance
        elif (assignments := _arguments(view, methods.get("__init__"), made)) is not None:
            constructor, arguments, stand_in = "__init__", assignments, instance
        else:
            continue
        places: list[ast.stmt] = [owner] if made else []
        if view.is_wrong_result and len(made) == 1 and view.function(made[0]) and _has_state(view):
            # Each side of the comparison then still starts from a state of its own.
            places.insert(0, view.statement(made[0]))
        for place in places:
            scope = "global" if place is owner else "nonlocal"
            code = trees.dissolved_class(view.code(owner), tuple(names.items()), constructor, arguments, scope)
            if code is None:
                continue
            changes = [view.before(place, code), view.delete(owner), *(view.put(it, stand_in) for it in made)]
            changes += _renamed_outside(view, owner, names)
            if instance != "None":
                changes += [*_compiled_in_place(view), *_without_module_methods(view, owner, names)]
            # Dead code that was spared is known by its function's name, which changes here.
            yield replace(view.edit(view.tree, f"dissolve {owner.name}, {scope}", *changes), dead_code_may_matter=True)


def _has_state(view: PythonView) -> bool:
    """Whether a call of a method may change its instance."""
    later = [it for function in view.functions if function.name != "__init__" for it in view.walk(function)]
    changed = [it for it in later if isinstance(getattr(it, "ctx", None), ast.Store) or _CHANGES.fullmatch(callee(it))]
    return any(dotted(root(it)) == "self" for it in changed)


def _must_be_a_module(view: PythonView, owner: ast.ClassDef, made: list[ast.Call]) -> bool:
    is_held = any(callee(it) in _HOLD_MODULES for call in made for it in view.ancestors(call))
    given = [it.args[0] for it in view.all(ast.Call) if callee(it) in _TAKE_MODULES and it.args]
    return is_held or any(view.structures.of(it) is view.structures.of(owner).result for it in given)


def _plain_steps(view: PythonView) -> Iterator[Edit]:
    """Steps that get past a class's own code, as a slice's do, have no counterpart once the class is gone."""
    for assignment in view.all(ast.Assign):
        match assignment.targets, assignment.value:
            case [ast.Attribute(attr="forward") as old], ast.Call(args=[ast.Attribute(attr="forward") as new]):
                yield view.edit(
                    assignment, "wrap the module", *(view.put(it, view.code(it.value)) for it in (old, new))
                )
    for call in view.all(ast.Call):
        given = [view.code(it) for it in call.args]
        match dotted(call.func).rpartition("."), call.args:
            case ("object", _, "__new__"), [_]:
                yield view.edit(call, "call the class", view.put(call, f"{given[0]}()"))
                continue
            case ("object", _, "__setattr__"), [_, ast.Constant(value=str(name)), _]:
                owner = given[0]
            case (owner, _, "register_buffer"), [ast.Constant(value=str(name)), _] if owner != "self":
                pass
            case _:
                continue
        if isinstance(statement := view.parents[call], ast.Expr) and name.isidentifier():
            yield view.edit(call, "assign", view.instead(statement, f"{owner}.{name} = {given[-1]}\n"))


def _unwrap_records(view: PythonView) -> Iterator[Edit]:
    """A dataclass or a named tuple without methods is a tuple, or its only field."""
    for owner in view.all(ast.ClassDef):
        fields = {_field_name(it): it.value for it in owner.body if isinstance(it, ast.AnnAssign)}
        if len(fields) < len(owner.body):
            continue
        changes = [
            Replacement(view.outer(it.value).end, view.span(it).end, f"[{index}]" if len(fields) > 1 else "")
            for index, name in enumerate(fields)
            for it in view.attributes.get(name, ())
            if not view.names.is_import(it)
        ]
        for call in reversed(_constructions(view, owner)):
            given = fields | dict(zip(fields, call.args, strict=False)) | {it.arg: it.value for it in call.keywords}
            codes = ", ".join(view.rewritten(view.outer(it), changes) for it in given.values() if it)
            changes.append(view.put(call, f"({codes})" if len(fields) > 1 else codes))
        yield view.edit(view.tree, f"unwrap {owner.name}", *changes)


def _construct_bases(view: PythonView) -> Iterator[Edit]:
    """A class that only hands constants to its base's constructor gives way to its base."""
    for owner in view.all(ast.ClassDef):
        match owner.bases, owner.body:
            case [base], [ast.FunctionDef(body=[ast.Expr(value=ast.Call() as call)])] if callee(call) == "__init__":
                made = view.code(base) + view.text[view.outer(call.func).end : view.span(call).end]
                yield view.edit(
                    view.tree, f"base of {owner.name}", *(view.put(it, made) for it in _constructions(view, owner))
                )


def _merge_bases(view: PythonView) -> Iterator[Edit]:
    """A base that only one class uses moves into it. A method that both have stays under another name."""
    for base in view.all(ast.ClassDef):
        heirs = [view.parents[it] for it in view.uses(base)]
        if len(heirs) != 1 or not isinstance(heir := heirs[0], ast.ClassDef) or heir.bases != view.uses(base):
            continue
        renamed = {it: f"{base.name.lower()}_{it.strip('_')}" for it in _methods(base) if it in _methods(heir)}
        inherited = [it for it in view.walk(heir) if isinstance(it, ast.Attribute) and callee(it.value) == "super"]
        calls_up = [
            view.put(it, f"{function.args.args[0].arg}.{renamed.get(it.attr, it.attr)}")
            for it in inherited
            if it.attr in _methods(base) and (function := view.function(it)) and function.args.args
        ]
        members = view.block_text(base.body)
        for old, new in renamed.items():
            members = re.sub(rf"(?m)^def {old}\(", f"def {new}(", members)
        bases = f"({', '.join(map(view.code, base.bases))})" if base.bases else ""
        body = reindent(members + view.block_text(heir.body, calls_up), "", "    ")
        merged = view.instead(heir, f"class {heir.name}{bases}:\n{body}")
        yield view.edit(view.tree, f"merge {base.name}", view.delete(base), merged)


def _plain_forwards(view: PythonView) -> Iterator[Edit]:
    """An autograd function that has only its forward pass left is a plain function."""
    for owner in filter(calls.is_autograd_function, view.all(ast.ClassDef)):
        match owner.body:
            case [ast.FunctionDef(name="forward", args=ast.arguments(args=[context, *rest]), body=body)]:
                header = f"def {owner.name}({', '.join(it.arg for it in rest)}):\n"
                function = view.instead(owner, header + reindent(view.block_text(body), "", "    "))
                applied = [it for it in map(view.parents.get, view.uses(owner)) if isinstance(it, ast.Attribute)]
                if not view.uses(context):
                    yield view.edit(owner, "plain function", function, *(view.put(it, owner.name) for it in applied))


def _without_module_methods(view: PythonView, owner: ast.ClassDef, names: dict[str, str]) -> Iterator[Replacement]:
    """A function has no parameters to list or to clear."""
    stores = [it for it in view.walk(owner) if isinstance(it, ast.Assign)]
    makers = {getattr(it.targets[0], "attr", ""): callee(it.value) for it in stores}
    weights = [names[it] for it in names if makers.get(it) == "Parameter"]
    layers = [names[it] for it in names if makers.get(it, "")[:1].isupper() and names[it] not in weights]
    for call in view.all(ast.Call):
        if (
            isinstance(call.func, ast.Attribute)
            and view.structures.of(call.func.value) is view.structures.of(owner).result
        ):
            if call.func.attr == "parameters":
                yield view.put(call, f"[{', '.join([*weights, *(f'*{it}.parameters()' for it in layers)])}]")
            elif call.func.attr == "zero_grad":
                yield view.instead(view.statement(call), "".join(f"{it}.grad = None\n" for it in weights))


def _set_from_outside(view: PythonView, owner: ast.ClassDef) -> list[str]:
    holders = [view.parents[it] for it in _constructions(view, owner)]
    instances = {dotted(target) for it in holders if isinstance(it, ast.Assign) for target in it.targets}
    stores = [it for it in view.all(ast.Attribute) if isinstance(it.ctx, ast.Store)]
    return [it.attr for it in stores if dotted(it.value) in instances - {""}]


def _compiled_in_place(view: PythonView) -> Iterator[Replacement]:
    """A function has no method `compile`."""
    for statement in view.all(ast.Expr):
        match statement.value:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name) as owner, attr="compile"), args=[]) as call:
                if not view.names.is_import(owner):
                    arguments = ", ".join([name, *map(view.code, call.keywords)])
                    yield view.instead(statement, f"{name} = torch.compile({arguments})\n")


def _field_name(statement: ast.stmt) -> str:
    match statement:
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return ""


def _methods(owner: ast.ClassDef) -> dict[str, Function]:
    return {it.name: it for it in owner.body if isinstance(it, Function)}


def _constructions(view: PythonView, owner: ast.ClassDef) -> list[ast.Call]:
    return [call for use in view.uses(owner) if (call := view.call_of(use))]


def _new_names(view: PythonView, owner: ast.ClassDef) -> dict[str, str]:
    """For each member. What an instance does when it is called gets the class's name."""
    stores = [it for it in view.walk(owner) if isinstance(it, ast.Attribute) and isinstance(it.ctx, ast.Store)]
    members = [_field_name(it) or getattr(it, "name", "") for it in owner.body]
    members += [it.attr for it in stores if dotted(it.value) == "self"]
    members += _set_from_outside(view, owner)
    members += [liveness.registered_name(it) for it in view.walk(owner)]
    taken = {*dir(builtins), *(it.name for it in view.names.bindings.values() if it.scope is not owner)}
    names = {}
    for member in dict.fromkeys(filter(None, [*members, "self"])):
        name = owner.name.lower() if member in _CALLED else "base" if member == "self" else member
        while name in taken:
            name += "_"
        names[member] = name
        taken.add(name)
    return names


def _renamed_outside(view: PythonView, owner: ast.ClassDef, names: dict[str, str]) -> Iterator[Replacement]:
    """An attribute with a member's name is taken to be that member, unless it belongs to a module or another `self`."""
    inside = set(view.walk(owner))
    for node in view.all(ast.Attribute):
        in_class = any(isinstance(it, ast.ClassDef) for it in view.ancestors(node))
        is_foreign = (
            (in_class and dotted(node.value) == "self") or view.names.is_import(node) or node.attr == "__init__"
        )
        if node.attr in names and node not in inside and not is_foreign:
            yield Replacement(*view.span(node), names[node.attr])


def _arguments(view: PythonView, constructor: Function | None, made: list[ast.Call]) -> str | None:
    """Assignments to its parameters. None where one has no known argument."""
    if constructor is None:
        return None if any(it.args or it.keywords for it in made) else ""
    sites, parameters = calls.sites(view, constructor), calls.parameters(view, constructor)
    given = {**calls.defaults(constructor), **(sites[0].arguments if sites else {})}
    if not all(it.arg in given for it in parameters):
        return None
    return "".join(f"{it.arg} = {view.code(given[it.arg])}\n" for it in parameters)
