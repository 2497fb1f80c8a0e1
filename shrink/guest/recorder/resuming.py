"""What is left of a function after a graph break, as source. Dynamo goes on in a function that has only bytecode."""

from __future__ import annotations

import ast
import copy
import dis
from collections.abc import Iterator
from typing import Any

from ..compat.dynamo_frames import Resumed
from . import sources

# While one part of these is computed, the parts before it wait on the stack.
_STACKING = (ast.Call, ast.BinOp, ast.Compare, ast.Subscript, ast.Tuple, ast.List, ast.Set)
_GIVES_A_VALUE = ("CALL", "BINARY", "BUILD")


def rest_of(resumed: Resumed) -> tuple[ast.FunctionDef, dict[str, Any]]:
    """A function of the statements that have yet to run, and its arguments. It needs Python 3.11's columns."""
    code = resumed.function.__code__
    tree = copy.deepcopy(sources.function_node(code))
    if isinstance(tree, ast.Lambda):
        tree = ast.Module([ast.copy_location(ast.Return(tree.body), tree.body)], [])
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    instructions: list[Any] = list(dis.get_instructions(code))
    at = next(at for at, it in enumerate(instructions) if it.offset >= resumed.offset)
    variables = dict(resumed.variables)
    if instructions[at - 1].opname.startswith(_GIVES_A_VALUE):
        start = _node_at(tree, instructions[at - 1].positions)
        # Their variables may be gone, and the call that broke the graph must not run again.
        for number, (done, value) in enumerate(zip(_computed(start, parents), reversed(resumed.stack))):  # noqa: B905
            if not isinstance(done, ast.Constant):
                name = done.id if isinstance(done, ast.Name) else f"computed_{number}"
                variables[name] = value
                _replace(parents[done], done, ast.Name(name, ast.Load()))
    else:
        start = _node_at(tree, next(it.positions for it in instructions[at:] if it.positions.lineno))
    body = _statements_from(start, parents)
    if isinstance(body[0], ast.Expr) and isinstance(body[0].value, ast.Name):
        body = body[1:] or [ast.Pass()]
    words = {*sources.words_in(ast.Module(body, [])), *code.co_varnames[: "__class__" in code.co_freevars]}
    variables = {name: value for name, value in variables.items() if name in words}
    function: Any = ast.parse(f"def {getattr(tree, 'name', 'function')}({', '.join(variables)}): pass").body[0]
    function.body = body
    return function, variables


def _node_at(tree: ast.AST, place: Any) -> Any:
    """The innermost around it. The place of a method's call may begin at the method's name."""
    start, end = (place.lineno, place.col_offset), (place.end_lineno, place.end_col_offset)
    nodes: list[Any] = [it for it in ast.walk(tree) if isinstance(it, (ast.expr, ast.stmt))]
    return [it for it in nodes if (it.lineno, it.col_offset) <= start and end <= (it.end_lineno, it.end_col_offset)][-1]


def _computed(node: Any, parents: dict[Any, Any]) -> Iterator[ast.expr]:
    """The expressions whose values are on the stack once the node's is, the topmost first."""
    if isinstance(node, ast.expr):
        yield node
    while not isinstance(node, ast.stmt):
        parent = parents[node]
        parts = [it for it in ast.iter_child_nodes(parent) if isinstance(it, (ast.expr, ast.keyword))]
        if isinstance(parent, _STACKING) or (isinstance(parent, ast.AugAssign) and isinstance(parts[0], ast.Name)):
            yield from (it.value if isinstance(it, ast.keyword) else it for it in reversed(parts[: parts.index(node)]))
        node = parent


def _replace(parent: ast.AST, old: ast.AST, new: ast.AST) -> None:
    for name, field in ast.iter_fields(parent):
        if field is old:
            setattr(parent, name, new)
        elif isinstance(field, list):
            field[:] = [new if it is old else it for it in field]


def _statements_from(node: Any, parents: dict[Any, Any]) -> list[ast.stmt]:
    """Dynamo resumes in no loop and no `try`, so of the blocks around the node only a `with` is still in force."""
    while not isinstance(node, ast.stmt):
        node = parents[node]
    rest = [node]
    while node in parents:
        parent = parents[node]
        block = next(it for _, it in ast.iter_fields(parent) if isinstance(it, list) and node in it)
        rest += [it for it in block[block.index(node) + 1 :] if isinstance(it, ast.stmt)]
        if isinstance(parent, ast.With):
            parent.body, rest = rest, [parent]
        node = parent
    return rest
