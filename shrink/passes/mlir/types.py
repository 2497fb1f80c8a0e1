"""The little that shrink knows of types: shapes, element types, and how to make a value of any type."""

from __future__ import annotations

import re

from shrink.passes.mlir.ir import Op

ELEMENT = r"(?:[su]?i\d+|index|bf16|tf32|f\d+\w*)"
_BUILTIN = re.compile(rf"(?:(tensor|vector)<(?:\[?\d+\]?x)*)?({ELEMENT})(?(1)(?:,.*)?>)")


def is_float(element: str) -> bool:
    return element.startswith(("f", "bf", "tf"))


def literal(kind: str) -> str | None:
    """A one of a scalar type, or a splat of ones, without its type. Zeros would fold more."""
    match = _BUILTIN.fullmatch(kind)
    if not match:
        return None
    one = "1.0" if is_float(match[2]) else "1"
    return f"dense<{one}>" if match[1] else one


def stand_in(value: str, kind: str, dialect: str = "arith") -> Op:
    """An op without operands that defines `value`: a constant where the type has one."""
    one = literal(kind)
    if one is None or re.search(r"[su]i\d", kind):
        return Op("builtin.unrealized_conversion_cast", results=(value,), result_types=(kind,))
    name = {"llvm": "llvm.mlir.constant", "spirv": "spirv.Constant"}.get(dialect, "arith.constant")
    return Op(name, results=(value,), result_types=(kind,), attributes=(("value", f"{one} : {kind}"),))
