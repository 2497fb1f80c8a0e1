"""Whose code a module is, and where in its source a function or a class is defined."""

from __future__ import annotations

import ast
import contextlib
import functools
import os
import sys
import tokenize
import types
from collections.abc import Mapping
from typing import Any

# Besides the standard library, these stay imports.
_IMPORTED = {"torch", "functorch", "triton", "numpy", "pytest", "_pytest", "pluggy", "typing_extensions"}
_GUEST = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# Where decorators keep the function that they were given: functools, methods, properties, Triton, custom operators.
_WRAPPED = ("__wrapped__", "__func__", "fget", "func", "fn", "_init_fn")
_MOST_LAYERS = 20
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def file_of(namespace: Mapping[str, Any]) -> str:
    """The main module has lost its `__file__` by the time that its exception is reported."""
    is_main = namespace.get("__name__") == "__main__"
    return str(namespace.get("__file__") or (getattr(namespace.get("__loader__"), "path", "") if is_main else ""))


def origin(namespace: Mapping[str, Any]) -> str:
    """For a module's globals: "project", "library", or "" for what can only be imported."""
    file = file_of(namespace)
    if str(namespace.get("__name__")).partition(".")[0] in _IMPORTED:
        return ""
    if not file:
        # A package without `__init__.py` has only folders.
        file = next((os.path.join(it, "__init__.py") for it in namespace.get("__path__") or ()), "")
    if not file.endswith(".py") or file.startswith(_GUEST + os.sep):
        return ""
    if "site-packages" in file or "dist-packages" in file or is_in_distribution(file):
        return "library"
    return "" if file.startswith(os.path.dirname(os.__file__) + os.sep) else "project"


@functools.cache
def is_in_distribution(path: str) -> bool:
    """Whether it is in a package that lies beside its `.dist-info`, as after `pip install --target`."""
    folder, name = os.path.split(path)
    return bool(name) and (name.removesuffix(".py").lower() in _distributions(folder) or is_in_distribution(folder))


@functools.cache
def _distributions(folder: str) -> set[str]:
    with contextlib.suppress(OSError, ValueError):
        return {it.partition("-")[0].lower() for it in os.listdir(folder or ".") if it.endswith(".dist-info")}
    return set()


def is_available(module: str) -> bool:
    package = module.partition(".")[0]
    return package in sys.modules or package in _IMPORTED or package in getattr(sys, "stdlib_module_names", [package])


def namespace_of(definition: Any) -> dict[str, Any]:
    if isinstance(definition, types.FunctionType):
        return definition.__globals__
    return getattr(sys.modules.get(definition.__module__), "__dict__", {})


@functools.lru_cache(maxsize=256)
def read(file: str) -> tuple[str, ast.Module]:
    with tokenize.open(file) as opened:
        text = opened.read()
    return text, ast.parse(text)


@functools.lru_cache(maxsize=256)
def _definitions(file: str) -> list[Any]:
    return [it for it in ast.walk(read(file)[1]) if isinstance(it, (*FUNCTIONS, ast.Lambda, ast.ClassDef))]


def first_line(node: Any) -> int:
    return min(int(it.lineno) for it in [node, *getattr(node, "decorator_list", ())])


def function_node(code: types.CodeType) -> Any:
    """Raises `ValueError` where the source has no such function."""
    found = [
        node
        for node in _definitions(code.co_filename)
        if getattr(node, "name", "<lambda>") == code.co_name and first_line(node) == code.co_firstlineno
    ]
    # Several lambdas may share a line. From Python 3.11 on, their columns tell them apart, and before that their words.
    spans = set(getattr(code, "co_positions", tuple)())
    found = [it for it in found if isinstance(it, ast.Lambda) and _span(it.body) in spans] or found
    names = {*code.co_names, *code.co_varnames, *code.co_freevars, *code.co_consts}

    def difference(node: Any) -> tuple[bool, int]:
        return tuple(it.arg for it in node.args.args) != code.co_varnames[: code.co_argcount], len(
            names ^ words_in(node)
        )

    return min(found, key=difference) if len(found) != 1 else found[0]


def _span(node: ast.expr) -> tuple[int | None, ...]:
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset


def class_node(kind: type) -> ast.ClassDef | None:
    """Of several classes with its name, the one that holds its methods, or else the last."""
    file = file_of(namespace_of(kind))
    found = [it for it in _definitions(file) if isinstance(it, ast.ClassDef) and it.name == kind.__name__]
    lines = [it.__code__.co_firstlineno for it in vars(kind).values() if isinstance(it, types.FunctionType)]
    return max(reversed(found), key=lambda it: sum(it.lineno <= n <= (it.end_lineno or 0) for n in lines), default=None)


def words_in(tree: ast.AST) -> set[str]:
    """Whatever may name a variable or an attribute."""
    words = set()
    for node in ast.walk(tree):
        word = getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "arg", None)
        word = node.value if isinstance(node, ast.Constant) else word
        if isinstance(word, str):
            words.add(word)
    return words


def layers(value: Any) -> list[Any]:
    """The value, what it wraps, and so on down to the function under all decorators."""
    found = [value]
    while len(found) < _MOST_LAYERS:
        fields = {}
        # An object's own `__getattr__` may raise anything.
        with contextlib.suppress(Exception):
            fields = value.__dict__
        is_descriptor = isinstance(value, (staticmethod, classmethod, property))
        inner = (getattr(value, name, None) if is_descriptor else fields.get(name) for name in _WRAPPED)
        if (value := next((it for it in inner if callable(it)), None)) is None:
            break
        found.append(value)
    return found
