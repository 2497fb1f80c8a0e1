"""A pass for where the failure needs some operation of a kind, and not that very one."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from shrink.core.edits import Edit
from shrink.passes.python.analysis.folding import is_literal
from shrink.passes.python.analysis.source import callee, dotted
from shrink.passes.python.view import PythonView

_PRODUCTS = re.compile("linear|matmul|einsum|(add|badd)?b?mm")
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**"}
_POINTWISE = re.compile(
    r"abs|a?(sin|cos|tan)h?|exp(2|m1)?|log(2|10|1p)?|r?sqrt|square|sigmoid|\w*elu6?|silu|softplus|erf|clamp\w*|clone|reciprocal"
)
_UPDATES = re.compile(r"(?!requires_grad)[a-z]\w*[a-z]_")


def use_plain_operators(view: PythonView) -> Iterator[Edit]:
    """In a small script, put `a @ b`, `-a` or `a.add_(1)` in place of a longer operation of the same kind."""
    if not (view.is_for_pytorch and view.is_small):
        return
    for call in view.values:
        for number, plain in enumerate(_plain_forms(view, call) if isinstance(call, ast.Call) else ()):
            yield view.edit(call, f"plain {view.label(call)} {number}", view.put(call, plain))


def _plain_forms(view: PythonView, call: ast.Call) -> list[str]:
    is_function = view.names.is_import(call.func)
    owner = [call.func.value] if isinstance(call.func, ast.Attribute) and not is_function else []
    name, given = callee(call), [*owner, *call.args]
    is_the_scripts = not (is_function or owner) or dotted(call.func).startswith("self.")
    if is_the_scripts or any(isinstance(it, ast.Starred) for it in given):
        return []
    tensors = [_as_operand(view, it) for it in given if not is_literal(it)]
    if _PRODUCTS.fullmatch(name) and len(tensors) > 1:
        # The bias is the last argument of `linear`, and the first of `addmm`.
        return [" @ ".join(tensors[:2] if name == "linear" else tensors[-2:])]
    if name in _OPERATORS and len(given) == 2:
        return [f" {_OPERATORS[name]} ".join(_as_operand(view, it) for it in given)]
    if _POINTWISE.fullmatch(name):
        return [f"-{it}" for it in tensors[:1]]
    # One only writes, and the other reads too.
    updates = ("zero_()", "add_(1)") if _UPDATES.fullmatch(name) and owner else ()
    return [f"{it}.{update}" for it in tensors[:1] for update in updates]


def _as_operand(view: PythonView, node: ast.expr) -> str:
    is_atom = isinstance(node, ast.Name | ast.Constant | ast.Call | ast.Attribute | ast.Subscript)
    return view.code(node) if is_atom else f"({view.code(node)})"
