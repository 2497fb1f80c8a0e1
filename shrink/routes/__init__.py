"""Picks the route for a file."""

from __future__ import annotations

import importlib
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shrink.case import Case
    from shrink.routes.route import Route

_BY_SUFFIX = {
    "python": (".py",),
    "mlir": (".mlir", ".mlirbc", ".ttir", ".ttgir"),
    "llvm": (".ll", ".llir"),
    "cpp": (".cu", ".cpp", ".cc", ".cxx", ".c", ".hip"),
}
_BY_CONTENT = {
    "mlir": r'\AML.R|^\s*(module\b.*\{|"builtin\.module"|(func|tt|util|llvm)\.func\b.*@)',
    "python": r"\A#!.*python|^(import (torch|triton)\b|from (torch|triton)\b.* import )",
}


def route_for(case: Case) -> Route:
    by_suffix = (name for name, suffixes in _BY_SUFFIX.items() if case.suffix.lower() in suffixes)
    by_content = (name for name, pattern in _BY_CONTENT.items() if re.search(pattern, case.text[: 1 << 16], re.M))
    route: Route = importlib.import_module(f"shrink.routes.{next(by_suffix, None) or next(by_content, 'text')}").ROUTE
    return route
