"""For a script whose expressions are wrapped in `shrink_saw(number, ...)`: writes down simple code for their values.

An object that has no such code gets a name, by which the call that made it can be found: `___7_2` is the seventh
object, and the second was the first of its class. The first calls of what the script compiles are written down too.
"""

from __future__ import annotations

import builtins
import contextlib
import enum
import functools
import itertools
import json
import math
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

from ..patching import wrap

_LONGEST, _MOST_ITEMS, _DEEPEST = 1000, 32, 3
# An expression that has had one value this often is taken to be constant.
_MOST_LOOKS = 50
_MOST_CALLS = 8
_numbers = itertools.count(1)
_names: dict[int, str] = {}
"""Of the objects that are alive, by their ids."""
_held: list[object] = []
_first_objects: dict[type, int] = {}


def install() -> None:
    log = open("values", "w", buffering=1)  # noqa: SIM115
    first: dict[int, str | None] = {}
    looks: dict[int, int] = {}

    def write(number: int | None, value: object) -> None:
        print(json.dumps([number, value]), file=log)

    def saw(number: int, value: Any) -> Any:
        if looks.get(number, 0) < _MOST_LOOKS:
            try:
                text = _spell(value)
            except Exception:
                text = None
            looks[number] = looks.get(number, 0) + 1
            if number not in first or first[number] != text:
                write(number, text if text and len(text) <= _LONGEST else None)
            if first.setdefault(number, text) != text or text is None:
                looks[number] = _MOST_LOOKS
        return value

    vars(builtins)["shrink_saw"] = saw
    if torch := sys.modules.get("torch"):
        wrap(torch, "compile", functools.partial(_compile, functools.partial(write, None)))


def _compile(write: Callable[[object], None], original: Any, model: Any = None, **options: Any) -> Any:
    torch = sys.modules["torch"]
    if model is None:
        return functools.partial(torch.compile, **options)
    # `module.compile()` compiles a method of its own.
    is_in_place = getattr(model, "__name__", "") == "_call_impl"
    compiled, callee = original(model, **options), model.__self__ if is_in_place else model
    if sys._getframe(2).f_globals.get("__name__") != "__main__" and not is_in_place:
        return compiled
    is_module, calls = isinstance(callee, torch.nn.Module), iter(range(_MOST_CALLS))
    function = callee.forward if is_module else compiled

    @functools.wraps(function)
    def recording(*arguments: Any, **keywords: Any) -> Any:
        if next(calls, None) is None:
            return function(*arguments, **keywords)
        record = _described(callee, options, [*(("", it) for it in arguments), *keywords.items()])
        result = function(*arguments, **keywords)
        write({**record, "loss": _differentiable(result)})
        return result

    if is_module:
        callee.forward = recording
        return compiled
    vars(recording)["compiles"] = callee
    return recording


def _described(callee: Any, options: dict[str, Any], arguments: list[tuple[str, Any]]) -> dict[str, Any]:
    torch = sys.modules["torch"]
    given = [getattr(callee, "__self__", callee), *(it for _, it in arguments)]
    return {
        "callee": _spell(callee),
        "function": callee.__name__ if type(callee) is types.FunctionType else "",
        "options": [[name, _spell(it)] for name, it in options.items()],
        "arguments": [[name, _spell(it)] for name, it in arguments],
        "training": {_spell(it): it.training for it in given if isinstance(it, torch.nn.Module)},
        "grad": torch.is_grad_enabled(),
    }


def _differentiable(result: Any) -> list[int | str] | None:
    """The indices that lead to its first tensor that requires a gradient."""
    if isinstance(result, (tuple, list, dict)):
        for key, item in result.items() if isinstance(result, dict) else enumerate(result):
            if type(key) in (int, str) and (path := _differentiable(item)) is not None:
                return [key, *path]
    return [] if getattr(result, "requires_grad", None) is True else None


def _spell(value: Any, depth: int = _DEEPEST) -> str:
    torch, kind = sys.modules.get("torch"), type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return repr(value)
    if torch and kind in (torch.Tensor, torch.nn.Parameter) and not value.is_nested:
        return _tensor(value, torch)
    if torch and kind is torch.dtype:
        return str(value)
    if isinstance(value, enum.Enum) and _is_global(kind):
        return f"{kind.__name__}.{value.name}"
    if kind is types.MethodType:
        return f"{_spell(value.__self__)}.{value.__name__}"
    if callable(value) and _is_global(value):
        return str(value.__name__)
    is_container = kind in (tuple, list, dict) or (torch and kind is torch.Size)
    if is_container and depth and len(value) <= _MOST_ITEMS:
        if kind is dict:
            entries = [f"{_spell(key, depth - 1)}: {_spell(it, depth - 1)}" for key, it in value.items()]
            return "{" + ", ".join(entries) + "}"
        listed = ", ".join(_spell(it, depth - 1) for it in value)
        if kind is list:
            return f"[{listed}]"
        return f"({listed},)" if len(value) == 1 else f"({listed})"
    return _names.get(id(value)) or _new_name(value)


def _new_name(value: Any) -> str:
    """Nothing is kept alive whose end the script could notice, as it does a generator's."""
    number, kind = next(_numbers), type(value)
    first = number if kind.__module__ == "builtins" else _first_objects.setdefault(kind, number)
    name = f"___{number}_{first}"
    if kind.__weakrefoffset__:
        weakref.finalize(value, _names.pop, id(value))
    elif hasattr(kind, "__next__"):
        return name
    else:
        _held.append(value)
    _names[id(value)] = name
    return name


def _is_global(definition: Any) -> bool:
    """Also where `@torch.compile` has taken its name."""
    found = getattr(sys.modules["__main__"], getattr(definition, "__name__", ""), None)
    return found is definition or getattr(found, "compiles", None) is definition


def _tensor(value: Any, torch: Any) -> str:
    maker = "randn" if value.dtype in (torch.float32, torch.float16, torch.bfloat16, torch.float64) else "zeros"
    # A root or a logarithm may follow. Under `vmap`, a tensor cannot be asked.
    with contextlib.suppress(RuntimeError):
        maker = "rand" if maker == "randn" and value.detach().min() >= 0 else maker
    arguments = [", ".join(map(str, value.shape)) or "()"]
    if value.dtype != torch.float32:
        arguments.append(f"dtype={value.dtype}")
    if value.device.type != "cpu":
        arguments.append(f'device="{value.device.type}"')
    if value.requires_grad:
        arguments.append("requires_grad=True")
    return f"torch.{maker}({', '.join(arguments)})"
