"""Works out what is constant."""

from __future__ import annotations

import ast
import contextlib
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from shrink.core.edits import Replacement
from shrink.passes.python.analysis.program import Program
from shrink.passes.python.analysis.source import callee, dotted, items

UNKNOWN: Any = object()
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.BitAnd: operator.and_, ast.BitOr: operator.or_,
    ast.RShift: operator.rshift, ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Not: operator.not_,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge, ast.Is: operator.is_, ast.IsNot: operator.is_not,
    ast.LShift: lambda a, b: a << b if b < 64 else UNKNOWN, ast.Pow: lambda a, b: a**b if abs(b) < 64 else UNKNOWN,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "constexpr": lambda value: value,
    "min": min,
    "max": max,
    "cdiv": lambda a, b: -(-a // b),
    "next_power_of_2": lambda n: 1 << (n - 1).bit_length(),
}


def value_of(node: ast.AST) -> Any:
    function: Callable[..., Any] | None
    match node:
        case ast.Constant():
            return UNKNOWN if node.value is ... else node.value
        case ast.BinOp():
            function, operands = _OPERATORS.get(type(node.op)), [node.left, node.right]
        case ast.UnaryOp():
            function, operands = _OPERATORS.get(type(node.op)), [node.operand]
        case ast.Compare(ops=[comparison]):
            function, operands = _OPERATORS.get(type(comparison)), [node.left, *node.comparators]
        case ast.Call(keywords=[]) if dotted(node.func).rpartition(".")[0] in ("", "tl", "triton"):
            function, operands = _FUNCTIONS.get(callee(node)), node.args
        case _:
            return UNKNOWN
    if function is None:
        return UNKNOWN
    values = []
    for value in map(value_of, operands):
        if value is UNKNOWN or (isinstance(value, str | bytes) and not isinstance(node, ast.Compare)):
            return UNKNOWN
        values.append(value)
    with contextlib.suppress(ArithmeticError, TypeError, ValueError, AttributeError):
        result = function(*values)
        if isinstance(result, int | float) and math.isfinite(result) and len(repr(result)) < 24:
            return result
    return UNKNOWN


def is_literal(node: ast.AST) -> bool:
    """A constant that is cheap to repeat."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        return len(node.value) < 40
    return value_of(node) is not UNKNOWN


def folds(program: Program) -> Iterator[tuple[ast.AST, Replacement]]:
    """Constant expressions and branches, each with what it comes to."""
    for node in filter(program.children.get, program.nodes):
        match node:
            case ast.If() if (test := value_of(node.test)) is not UNKNOWN:
                yield node, program.instead(node, program.block_text(node.body if test else node.orelse))
            case ast.IfExp() if (test := value_of(node.test)) is not UNKNOWN:
                yield node, program.put(node, program.code(node.body if test else node.orelse))
            case ast.Call(func=ast.Name(id="next"), args=[ast.List(elts=[first, *_]), *_]):
                # What a generator becomes when it is inlined.
                yield node, program.put(node, program.code(first))
            case ast.BinOp() | ast.Compare() | ast.Call() | ast.UnaryOp(op=ast.Not() | ast.UAdd()):
                # A kernel can read a global only as a `constexpr`.
                if (value := value_of(node)) is not UNKNOWN and callee(node) != "constexpr":
                    yield node, program.put(node, repr(value))
            case ast.Subscript(ctx=ast.Load()) if item := _item(node):
                yield node, program.put(node, program.code(item))
            case ast.Starred(ctx=ast.Load()) if listed := items(node.value):
                yield node, Replacement(*program.span(node), ", ".join(map(program.code, listed)))
            case ast.Starred(value=ast.Tuple(elts=[]) | ast.List(elts=[])):
                yield node, program.drop_item(node)
            case ast.keyword(arg=None) if spread := _keywords(program, node.value):
                yield node, Replacement(*program.span(node), spread)


def _item(node: ast.Subscript) -> ast.expr | None:
    key, container = value_of(node.slice), node.value
    if isinstance(container, ast.Dict) and key is not UNKNOWN:
        entries = zip(container.keys, container.values, strict=True)
        return next((value for known, value in entries if known and value_of(known) == key), None)
    listed = items(container)
    if type(key) is int and -len(listed) <= key < len(listed) and not any(isinstance(it, ast.Starred) for it in listed):
        return listed[key]
    return None


def _keywords(program: Program, table: ast.expr) -> str:
    if isinstance(table, ast.Call) and dotted(table.func) == "dict" and not table.args:
        return ", ".join(map(program.code, table.keywords))
    keys = [value_of(key) if key else None for key in table.keys] if isinstance(table, ast.Dict) else []
    if isinstance(table, ast.Dict) and all(isinstance(key, str) and key.isidentifier() for key in keys):
        return ", ".join(f"{key}={program.code(value)}" for key, value in zip(keys, table.values, strict=True))
    return ""
