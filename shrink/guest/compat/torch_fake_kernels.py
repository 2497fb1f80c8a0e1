"""Compares each operator that PyTorch traces with its eager kernel, on tensors of the same layout."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ..import_hooks import when_imported
from ..patching import wrap
from . import torch_private
from . import torch_switches as parts

_MOST_ELEMENTS = 1 << 24


class _CannotTell(Exception):
    """There is no ordinary tensor or number that would stand for a value."""


class _Layout(NamedTuple):
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: Any

    def essentials(self) -> tuple[Any, ...]:
        """A stride that is never stepped along may be anything."""
        strides = [stride for size, stride in zip(self.sizes, self.strides, strict=True) if size > 1]
        return self.sizes, strides * (0 not in self.sizes), self.dtype


class Comparison:
    def __init__(self, report: Callable[..., None], corrected: Collection[str] = ()) -> None:
        """The operators in `corrected` get the layouts of their eager results, and then no other is compared."""
        self.report = report
        self.corrected = corrected
        self._depth = 0

    def install(self) -> None:
        when_imported("torch._subclasses.fake_tensor", lambda it: wrap(it.FakeTensorMode, "dispatch", self._fake))
        if not self.corrected:
            when_imported("torch._ops", self._watch_composites)

    def _watch_composites(self, module: Any) -> None:
        """No dispatch mode sees an operator that C++ takes apart into others, but the Python dispatcher does."""

        def find_kernel(original: Any, operator: Any, key: Any) -> Any:
            kernel = original(operator, key)
            if getattr(kernel, "name", "") != "CompositeImplicitAutograd":
                return kernel
            composite = functools.partial(operator._op_dk, kernel)
            operator._dispatch_cache[key] = lambda *arguments, **keywords: self._trace(
                operator, arguments, keywords, lambda: composite(*arguments, **keywords)
            )
            return operator._dispatch_cache[key]

        wrap(module.OpOverload, "_get_dispatch", find_kernel)
        for operator in module.get_cached_ops():
            operator._dispatch_cache.clear()

    def _trace(self, operator: Any, arguments: Any, keywords: Any, kernel: Callable[[], Any]) -> Any:
        try:
            return kernel()
        except Exception as error:
            try:
                _in_eager_mode(operator, arguments, keywords)
                verdict = parts.EAGER_ACCEPTS
            except (_CannotTell, NotImplementedError):
                verdict = ""
            except Exception:
                verdict = parts.EAGER_REJECTS
            # The message tells the error that ends the run from those that the compiler catches.
            self.report(parts.RAISING_OPERATOR, _name(operator), verdict, str(error).partition("\n")[0])
            raise

    def _fake(
        self, original: Any, mode: Any, operator: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        keywords = keywords or {}
        self._depth += 1
        try:
            result = self._trace(
                operator, arguments, keywords, lambda: original(mode, operator, types, arguments, keywords)
            )
        finally:
            self._depth -= 1
        if self._depth or (self.corrected and _name(operator) not in self.corrected):
            return result
        layouts = _true_layouts(operator, arguments, keywords, result)
        if layouts and not self.corrected:
            self.report(parts.FAKE_KERNEL, _name(operator))
        elif layouts:
            empty = sys.modules["torch"].ops.aten.empty_strided.default
            made = (original(mode, empty, (), it[:2], {"dtype": it.dtype, "device": "cpu"}) for it in layouts)
            return torch_private.mapped(lambda it: next(made) if _is_tensor(it) else it, result)
        return result


def _true_layouts(operator: Any, arguments: Any, keywords: Any, result: Any) -> list[_Layout]:
    """Of the eager results, if the fake ones have others. A view's layout follows from its operand's."""
    try:
        if any(it.alias_info for it in operator._schema.returns):
            return []
        predicted = [_layout(it).essentials() for it in torch_private.leaves(result) if _is_tensor(it)]
        real = _in_eager_mode(operator, arguments, keywords)
        layouts = [_layout(it) for it in torch_private.leaves(real) if _is_tensor(it)]
    except Exception:
        # The kernel may refuse the made-up values.
        return []
    return layouts if len(layouts) == len(predicted) and [it.essentials() for it in layouts] != predicted else []


def _in_eager_mode(operator: Any, arguments: Any, keywords: Any) -> Any:
    # Only ATen's own operators are known to do nothing but compute.
    if getattr(operator, "namespace", "") != "aten":
        raise _CannotTell
    # No fake kernel can read data. The fault is with the code that asks for it.
    if any(it.name in ("data_dependent_output", "dynamic_output_shape") for it in operator.tags):
        raise _CannotTell
    values, structure = sys.modules["torch.utils._pytree"].tree_flatten((arguments, keywords))
    # An operand that is not fake has leaked in from elsewhere.
    if any(_is_tensor(it) and (it.is_meta or torch_private.has_data(it)) for it in values):
        raise _CannotTell
    described = [_layout(it) if _is_tensor(it) else _number(it) for it in values]

    def run() -> Any:
        made = [_tensor(it) if isinstance(it, _Layout) else it for it in described]
        real_arguments, real_keywords = structure.unflatten(made)
        return operator(*real_arguments, **real_keywords)

    # All of tracing's modes belong to one thread.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


def _layout(tensor: Any) -> _Layout:
    """A bad made-up index could hang a GPU."""
    if tensor.device.type != "cpu" or tensor.layout != sys.modules["torch"].strided or tensor.is_nested:
        raise _CannotTell
    if tensor.is_conj() or tensor.is_neg():
        raise _CannotTell
    return _Layout(tuple(map(_number, tensor.shape)), tuple(map(_number, tensor.stride())), tensor.dtype)


def _number(value: Any) -> Any:
    if hasattr(value, "node") and value.node.hint is None:
        raise _CannotTell
    return torch_private.concrete(value)


def _tensor(layout: _Layout) -> Any:
    """Zero is a valid index, and one is in the domain of most functions."""
    length = 1 + sum(max(size - 1, 0) * stride for size, stride in zip(layout.sizes, layout.strides, strict=True))
    if length > _MOST_ELEMENTS:
        raise _CannotTell
    storage = sys.modules["torch"].full(
        (length,), int(layout.dtype.is_floating_point), dtype=layout.dtype, device="cpu"
    )
    return storage.as_strided(layout.sizes, layout.strides)


def _is_tensor(value: Any) -> bool:
    return isinstance(value, sys.modules["torch"].Tensor)


def _name(operator: Any) -> str:
    return str(getattr(operator, "overloadpacket", operator))
