"""Passes that put what a probe has recorded in an expression's place, and the script that the probe runs."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from shrink.core.edits import Edit, Replacement, splice
from shrink.core.json_lines import json_lines
from shrink.passes.python.analysis import calls
from shrink.passes.python.analysis.folding import is_literal
from shrink.passes.python.analysis.higher_order import uses_flex_attention
from shrink.passes.python.analysis.provenance import Provenance
from shrink.passes.python.analysis.recipes import OBJECT, Recipes, in_one_expression
from shrink.passes.python.analysis.source import Function, items
from shrink.passes.python.view import PythonView

RECORDING = "compiled calls"
"""The fact that holds those calls, with the recipes and names of their objects."""
_COMPUTED = (ast.Call, ast.Attribute, ast.Subscript, ast.BinOp, ast.Compare, ast.BoolOp, ast.IfExp)
_BUILT = (ast.ListComp, ast.DictComp)
# In a longer script only assignments are watched, which are cuts enough until it is shorter.
_MOST_WATCHED = 2000
_LONGEST = 120
_VALUE, _VARIES = "value ", "first "
_SEED = "torch.manual_seed("
_IS_MUTABLE = re.compile(r"[\[{]|torch\.\w+\(")
_HAS_LEAVES = re.compile(r"requires_grad|\bnn\b|backward|autograd")
_CALLS = re.compile(r"torch\.|\w\(")
_ASKS_SIZE = re.compile(r"\w+\.(size\(-?\d\)|shape\[-?\d\])")
_MAKES_TENSOR = re.compile(r"torch\.(randn?|randint|zeros|ones|empty|arange|tensor)\([^()]*\)")


def watched(view: PythonView) -> list[ast.expr]:
    """Consumers before producers, and wholes before their parts."""
    nodes = [it for it in view.values if not view.in_kernel(it) and _is_worth_watching(view, it)]
    if view.case.level == "script" and len(nodes) <= _MOST_WATCHED:
        return nodes
    return [it for it in nodes if isinstance(view.parents[it], ast.Assign) or _ASKS_SIZE.fullmatch(view.code(it))]


def watching_script(view: PythonView) -> str:
    openings, closings = [], []
    for number, (start, end) in enumerate(map(view.span, watched(view))):
        # `return(x)` has no space to keep its keyword apart.
        space = " " if view.text[start - 1 : start].isalpha() else ""
        openings.append(Replacement(start, start, f"{space}shrink_saw({number}, ("))
        closings.append(Replacement(end, end, "))"))
    return splice(view.text, [*closings, *openings])


def facts_from(view: PythonView, log: bytes) -> dict[str, str]:
    """The only way for a recorded value into a script, so this is where those from outside it are held back."""
    nodes, facts = watched(view), dict[str, str]()
    provenance = Provenance(view, has_arguments=not view.case.command.endswith("{}"))
    # Inside a transform such as `grad`, a tensor says that it requires a gradient although no leaf does.
    log = log if _HAS_LEAVES.search(view.text) else log.replace(b", requires_grad=True", b"")
    entries = json_lines(log)
    seen = [(nodes[at], it, it and provenance.writable(it)) for at, it in entries if at is not None]
    recipes = Recipes(view, [(node, text) for node, _, text in seen if text], log.decode(errors="replace"))
    for node, recorded, text in seen:
        if text and OBJECT.search(text):
            # An object may have changed since it was made, so it is no constant. One that is only named stays.
            is_made_again = not isinstance(node, ast.Attribute) and recipes.makers.get(text) is not node
            text = is_made_again and (code := in_one_expression(text, recipes.codes)) and _VARIES + code
        earlier = facts.setdefault(_key(view, node), text if text and len(text) <= _LONGEST else "")
        # An expression that is in the log twice has had several values.
        if earlier and earlier != recorded and not earlier.startswith(_VARIES):
            facts[_key(view, node)] = _VARIES + earlier
    if records := [it for at, record in entries if at is None and (it := _writable_call(record, provenance))]:
        variables = {name: recipes.variable(name) for name in recipes.codes}
        closures = {it.name: recipes.closure(it) for it in view.functions if view.function(it)}
        objects = {"recipes": recipes.codes, "variables": variables, "closures": closures}
        facts[RECORDING] = json.dumps({"calls": records, "tokens": view.case.tokens, **objects})
    return {key: text for key, text in facts.items() if text}


def _writable_call(record: dict[str, Any], provenance: Provenance) -> dict[str, Any] | None:
    given = {it: [(name, provenance.writable(code)) for name, code in record[it]] for it in ("options", "arguments")}
    pairs = [*given["options"], *given["arguments"]]
    # Keywords and the keys of the result are values of the run too.
    words = [record["callee"], *(name for name, _ in pairs if name), *map(repr, record["loss"] or ())]
    is_writable = all(code for _, code in pairs) and all(provenance.writable(it) == it for it in words)
    return {**record, **given} if is_writable else None


def use_recorded_constants(view: PythonView) -> Iterator[Edit]:
    """Write in the settings and sizes that never changed in a run."""
    for nodes, text, is_constant in _recorded(view):
        if is_constant:
            yield view.edit(view.tree, _key(view, nodes[0])[:80], *(view.put(it, text) for it in nodes))


def use_fresh_inputs(view: PythonView) -> Iterator[Edit]:
    """Write in the first value that an expression had, with new tensors of the same shape and type."""
    for nodes, text, is_constant in _recorded(view):
        node, definition = nodes[0], []
        if is_constant or (isinstance(node, ast.Name) and _CALLS.search(text)):
            continue
        if _must_be_made_outside(view, node, text):
            target = getattr(view.parents[node], "targets", [node])[0]
            name = f"{target.id if isinstance(target, ast.Name) else 'x'}_{view.nodes.index(node)}"
            definition, text = list(_global(view, node, f"{name} = {text}\n")), name
        yield view.edit(node, view.label(node), *definition, *(view.put(it, text) for it in nodes))


def pass_recorded_values(view: PythonView) -> Iterator[Edit]:
    """Hand a function the one value that it computes from a parameter. Unlike a constant, that stays an input."""
    for nodes, text, _ in _recorded(view) if view.is_small else ():
        function = view.callable_around(nodes[0])
        read = {it for node in nodes for it in view.names.read_by(node) if it.scope is function}
        if not function or len(read) != 1 or isinstance(nodes[0], ast.Name):
            continue
        (parameter,) = read
        inside = {it for node in nodes for it in view.walk(node)}
        given = [site.arguments.get(parameter.name) for site in calls.sites(view, function)]
        if isinstance(parameter.node, ast.arg) and inside.issuperset(parameter.uses) and len(given) == 1 and given[0]:
            puts = (view.put(it, parameter.name) for it in nodes)
            yield view.edit(nodes[0], f"pass {view.label(nodes[0])}", view.put(given[0], text), *puts)


def first_turn(view: PythonView, loop: ast.For) -> str | None:
    """What the loop's variables were at first, if all that are read were recorded."""
    values = []
    for target in items(loop.target) or [loop.target]:
        if not isinstance(target, ast.Name):
            return None
        uses = view.uses(target)
        values.append(view.case.facts.get(_key(view, uses[0]), "").removeprefix(_VARIES) if uses else "None")
    return ", ".join(values) + "," * (len(items(loop.target)) == 1) if all(values) else None


def _must_be_made_outside(view: PythonView, node: ast.expr, text: str) -> bool:
    """Dynamo breaks the graph at a new leaf, and compiled code draws other random numbers than eager code does."""
    matters = "requires_grad" in text or (".rand" in text and view.is_wrong_result)
    around = view.callable_around(node)
    if around and uses_flex_attention(view) and "torch." in text:
        matters |= len(calls.parameters(view, around)) in (4, 5)
    return matters and around is not None and "compile" in view.text


def _global(view: PythonView, user: ast.expr, assignment: str) -> Iterator[Replacement]:
    top = view.statement_of(view.tree, user)
    earlier = view.tree.body[: view.tree.body.index(top)]
    if view.is_wrong_result and not any(view.code(it).startswith(_SEED) for it in earlier):
        # In place of a line's end, so that edits which are joined share it.
        imports = takewhile(lambda it: isinstance(it, ast.Import | ast.ImportFrom), earlier)
        end = max((view.lines_of(it).end for it in imports), default=0)
        yield Replacement(end - 1, end, f"\n{_SEED}0)\n") if end else view.before(top, f"{_SEED}0)\n")
    yield view.before(top, assignment)


def _recorded(view: PythonView) -> Iterator[tuple[list[ast.expr], str, bool]]:
    """Expressions that a function spells alike, their value, and whether it is a constant."""
    if not any(key.startswith(_VALUE) for key in view.case.facts):
        return
    places: dict[str, list[ast.expr]] = {}
    for node in watched(view):
        places.setdefault(_key(view, node), []).append(node)
    for key, nodes in places.items():
        fact = view.case.facts.get(key, "")
        if fact and (text := fact.removeprefix(_VARIES)) != view.code(nodes[0]):
            has_call = any(isinstance(it, ast.Call) for it in view.walk(nodes[0]))
            yield nodes, text, text == fact and not has_call and not _IS_MUTABLE.search(text)


def _key(view: PythonView, node: ast.expr) -> str:
    function = view.function(node)
    owner = getattr(view.parents[function], "name", "") if function else ""
    return f"{_VALUE}{owner}.{getattr(function, 'name', '')} {view.code(node)}"


def _is_worth_watching(view: PythonView, node: ast.expr) -> bool:
    parent = view.parents[node]
    if isinstance(parent, ast.Expr | Function | ast.ClassDef):
        return False
    if view.all(ast.Match) and any(isinstance(it, ast.pattern) for it in view.ancestors(node)):
        return False
    if view.call_of(node) and not isinstance(node, ast.Subscript):
        return False
    if isinstance(node, ast.Name):
        # A variable is cut where it is assigned. Parameters and loops have no such place.
        binding = view.names.only(node)
        return bool(binding and isinstance(binding.node, ast.arg | ast.Name) and not view.names.assigned(binding))
    is_input = _MAKES_TENSOR.fullmatch(view.code(node)) and not isinstance(parent, ast.Assign)
    return isinstance(node, _COMPUTED + _BUILT) and not (is_input or is_literal(node) or view.names.is_import(node))
