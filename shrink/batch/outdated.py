"""Run as a script, in the item's interpreter: print what a file asks of torch or triton that they no longer have."""

from __future__ import annotations

import ast
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any

_LIBRARIES = ("torch", "triton")
# A build for another device lacks these too.
_OF_A_DEVICE = re.compile(r"(?i)cuda|hip|xpu|nccl")


def _find(dotted: str) -> tuple[Any, str | None]:
    """The object, or else the first name on the way that does not exist."""
    path, *rest = dotted.split(".")
    found: Any = importlib.import_module(path)
    for name in rest:
        path += f".{name}"
        if not inspect.ismodule(found):
            return None, None
        try:
            found = getattr(found, name) if hasattr(found, name) else importlib.import_module(path)
        except ModuleNotFoundError as error:
            return None, None if error.name != path or _OF_A_DEVICE.search(path) else path
    return found, None


def _unknown_keywords(function: Any, call: ast.Call) -> list[str]:
    parameters = inspect.signature(function).parameters if inspect.isfunction(function) else None
    if parameters is None or any(it.kind is it.VAR_KEYWORD for it in parameters.values()):
        return []
    return [keyword.arg for keyword in call.keywords if keyword.arg and keyword.arg not in parameters]


def complaints(tree: ast.Module) -> Iterator[str]:
    meanings = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            meanings.update({it.asname or it.name: it.name for it in node.names})
        elif isinstance(node, ast.ImportFrom):
            meanings.update({it.asname or it.name: f"{node.module}.{it.name}" for it in node.names if it.name != "*"})
    uses: list[tuple[str, ast.AST]] = [(dotted, tree) for dotted in meanings.values()]
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and re.fullmatch(r"[\w.]+", written := ast.unparse(node.func)):
            first, dot, rest = written.partition(".")
            uses.append((meanings.get(first, "") + dot + rest, node))
    for dotted, node in uses:
        library = dotted.partition(".")[0]
        if library not in _LIBRARIES or dotted.startswith("torch.ops."):
            continue
        try:
            found, missing = _find(dotted)
            installed = f"{library} {importlib.import_module(library).__version__}"
            unknown = _unknown_keywords(found, node) if isinstance(node, ast.Call) else []
        except Exception:  # Importing runs the library's code, which can raise anything.
            continue
        if missing:
            yield f"{installed} has no {missing}"
        elif unknown:
            yield f"in {installed}, {dotted}() takes no {', '.join(unknown)}"


if __name__ == "__main__":
    del sys.path[0]
    with open(sys.argv[1], "rb") as file:
        for complaint in dict.fromkeys(complaints(ast.parse(file.read()))):
            print("outdated:", complaint)
