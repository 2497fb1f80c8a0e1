"""Points in a compiler's work. A candidate that gets past one which the failing run never reached can stop there."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

# What follows each of these takes longer than all that comes before it.
_MILESTONES = (
    ("inductor builds C++", "torch._inductor.async_compile", "AsyncCompile", "cpp_pybinding"),
    ("triton lowers to LLVM", "triton.backends.nvidia.compiler", "CUDABackend", "make_llir"),
    ("triton lowers to LLVM", "triton.backends.amd.compiler", "HIPBackend", "make_llir"),
    ("triton assembles", "triton.backends.nvidia.compiler", "CUDABackend", "make_cubin"),
    # A kernel from the cache has got that far too.
    ("triton lowers to LLVM", "triton.compiler.compiler", "CompiledKernel", "__init__"),
    ("triton assembles", "triton.compiler.compiler", "CompiledKernel", "__init__"),
)
NAMES = tuple(dict.fromkeys(name for name, *_ in _MILESTONES))


def watch(report: Callable[[str], None]) -> None:
    for name, module, owner, method in _MILESTONES:
        found = getattr(sys.modules.get(module), owner, None)
        if found is not None and hasattr(found, method):
            reporting = _reporting(getattr(found, method), functools.partial(report, name))
            is_static = isinstance(inspect.getattr_static(found, method), staticmethod)
            setattr(found, method, staticmethod(reporting) if is_static else reporting)


def _reporting(method: Callable[..., Any], report: Callable[[], None]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        report()
        return method(*arguments, **keywords)

    return wrapper
