"""Points in a compiler's work. A candidate that gets past one which the failing run never reached can stop there."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

# What follows each of these takes longer than all that comes before it.
_MILESTONES = {
    "inductor builds C++": ("torch._inductor.async_compile", "AsyncCompile", "cpp_pybinding"),
    "triton assembles": ("triton.backends.nvidia.compiler", "CUDABackend", "make_cubin"),
}
NAMES = tuple(_MILESTONES)


def watch(report: Callable[[str], None]) -> None:
    for name, (module, owner, method) in _MILESTONES.items():
        found = getattr(sys.modules.get(module), owner, None)
        if found is not None and hasattr(found, method):
            setattr(found, method, _reporting(getattr(found, method), functools.partial(report, name)))


def _reporting(method: Callable[..., Any], report: Callable[[], None]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        report()
        return method(*arguments, **keywords)

    return wrapper
