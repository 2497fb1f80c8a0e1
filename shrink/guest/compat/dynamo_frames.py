"""The private APIs of Dynamo that tell which calls it was tracing when it failed, and under which options."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import sys
import traceback
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..import_hooks import when_imported
from ..patching import wrap
from .torch_private import changed_config

_Call = tuple[Any, list[Any], dict[str, Any]]


class Traced(NamedTuple):
    """What Dynamo was at when it failed."""

    calls: list[_Call]
    """Innermost first."""
    options: dict[str, Any]
    """Of `torch.compile`."""
    recompiled: bool
    ran: list[types.CodeType]
    """All that it has traced or let run. What came before a graph break may be from a compile of long ago."""
    modes: list[str]
    """Code for the context managers that were in force."""
    config: dict[str, Any]


class Resumed(NamedTuple):
    """Stands for the function of a call that goes on after a graph break."""

    function: Any
    """As it was written."""
    offset: int
    """Of its next instruction."""
    stack: list[Any]
    variables: dict[str, Any]
    """Only those that are read later."""


def on_failure(report: Callable[[BaseException, Traced], None]) -> None:
    traced_code = _TracedCode()

    def convert(original: Any, callback: Any, frame: Any, cache_entry: Any, *rest: Any, **keywords: Any) -> Any:
        try:
            return original(callback, frame, cache_entry, *rest, **keywords)
        except Exception as error:
            with contextlib.suppress(Exception):
                calls = [*reversed(list(_inlined_calls(error))), *_compiled_calls(frame)]
                traced_code.add(frame.f_code)
                ran = [*traced_code.all, *(it[0].__code__ for it in calls if hasattr(it[0], "__code__"))]
                report(
                    error, Traced(calls, _options(callback), cache_entry is not None, ran, _modes(), changed_config())
                )
            raise
        finally:
            traced_code.add(frame.f_code)

    def watch(module: Any) -> None:
        with contextlib.suppress(AttributeError):
            wrap(module.CatchErrorsWrapper, "__call__", convert)

    when_imported("torch._dynamo.convert_frame", watch)


class _TracedCode:
    """That of each frame which Dynamo was given, and of each call that it inlined."""

    def __init__(self) -> None:
        self.all: weakref.WeakSet[types.CodeType] = weakref.WeakSet()
        self._growing: list[list[types.CodeType]] = []
        when_imported("torch._dynamo.output_graph", self._watch)

    def _watch(self, module: Any) -> None:
        def begin(original: Any, graph: Any, *arguments: Any, **keywords: Any) -> None:
            original(graph, *arguments, **keywords)
            self._growing.append(getattr(graph, "traced_code", []))

        with contextlib.suppress(AttributeError):
            wrap(module.OutputGraph, "__init__", begin)

    def add(self, frames_code: types.CodeType) -> None:
        """When Dynamo has done with a frame."""
        lists, self._growing = self._growing, []
        for code in itertools.chain([frames_code], *lists):
            # Code that Dynamo has made may hold constants that have no hash.
            with contextlib.suppress(TypeError):
                self.all.add(code)


def is_dynamos_own(error: BaseException) -> bool:
    return any(it.__name__ == "TorchDynamoException" for it in type(error).__mro__)


def on_reading_message(report: Callable[[BaseException], None]) -> None:
    """When the message of one of Dynamo's own errors is asked for, while that error is being handled."""

    def watch(module: Any) -> None:
        def message(original: Any, error: BaseException) -> Any:
            if sys.exc_info()[1] is error:
                report(error)
            return original(error)

        with contextlib.suppress(AttributeError):
            wrap(module.TorchDynamoException, "__str__", message)

    when_imported("torch._dynamo.exc", watch)


def _is_compiled_call(frame: types.FrameType) -> bool:
    return frame.f_code.co_name in ("compile_wrapper", "_fn") and "callback" in frame.f_code.co_freevars


def is_in_compiled_call() -> bool:
    return any(_is_compiled_call(frame) for frame, _ in traceback.walk_stack(sys._getframe()))


def before_compiled_calls(report: Callable[[types.FrameType], None]) -> None:
    """At each call of what `torch.compile` returned, under any stance, with a frame for `call_in`."""

    def choose(original: Any, callback: Any) -> Any:
        caller = sys._getframe(2)
        if callback and _is_compiled_call(caller):
            report(caller)
        return original(callback)

    def watch(module: Any) -> None:
        with contextlib.suppress(AttributeError):
            wrap(module, "_callback_from_stance", choose)

    when_imported("torch._dynamo.eval_frame", watch)


def call_in(frame: types.FrameType) -> Traced:
    options = _options(frame.f_locals["callback"])
    return Traced([_call_in(frame)], options, False, [], _modes(), changed_config())


def _call_in(frame: types.FrameType) -> _Call:
    names = frame.f_locals
    # `module.compile()` compiles a private method.
    is_in_place = getattr(names["fn"], "__name__", "") == "_call_impl"
    return names["fn"].__self__ if is_in_place else _unwrapped(names["fn"]), list(names["args"]), dict(names["kwargs"])


def _unwrapped(function: Any) -> Any:
    """Dynamo puts a function of its own around a callable that has no frame, such as an object or a `partial`."""
    is_dynamos = getattr(function, "__globals__", {}).get("__name__") == "torch._dynamo.external_utils"
    return inspect.getclosurevars(function).nonlocals.get("fn", function) if is_dynamos else function


def compiled_from(value: Any) -> tuple[Any, dict[str, Any]] | None:
    """For what `torch.compile` returned: what it was given, and its options."""
    if type(value).__name__ == "OptimizedModule":
        return value._orig_mod, _options(value.dynamo_ctx.callback)
    if isinstance(value, types.FunctionType) and "_torchdynamo_orig_callable" in vars(value):
        cells = inspect.getclosurevars(value).nonlocals
        if cells.get("callback"):
            return _unwrapped(vars(value)["_torchdynamo_orig_callable"]), _options(cells["callback"])
    return None


def compiled_in_place(module: Any) -> dict[str, Any] | None:
    """The options of `module.compile()`, if that was called."""
    compiled = compiled_from(vars(module).get("_compiled_call_impl"))
    return compiled[1] if compiled else None


def custom_operator(namespace: str, name: str) -> Any:
    """What `torch.library.custom_op` returned for it, or None."""
    return getattr(sys.modules.get("torch._library.custom_ops"), "OPDEFS", {}).get(f"{namespace}::{name}")


def module_call(frame: types.FrameType) -> tuple[list[Any], dict[str, Any]] | None:
    """The arguments of `forward`, if this is the frame in which a module calls it."""
    names = frame.f_locals
    if frame.f_code.co_name == "_call_impl" and "forward_call" in names:
        return [names["self"], *names["args"]], dict(names["kwargs"])
    return None


def _options(callback: Any) -> dict[str, Any]:
    options: dict[str, Any] = {}
    while hasattr(callback, "_torchdynamo_orig_backend"):
        if getattr(callback, "_one_graph", False):
            options["fullgraph"] = True
        callback = callback._torchdynamo_orig_backend
    if getattr(callback, "dynamic", None) is not None:
        options["dynamic"] = callback.dynamic
    if type(callback).__name__ == "_TorchCompileWrapper":
        registered = callback.compiler_name in sys.modules["torch._dynamo"].list_backends(exclude_tags=())
        options.update(callback.kwargs, backend=callback.compiler_name if registered else callback.compiler_fn)
    elif getattr(callback, "config", None):
        options["options"] = callback.config
    return options


def _modes() -> list[str]:
    torch = sys.modules["torch"]
    modes = ["torch.no_grad()"] * (not torch.is_grad_enabled())
    modes = ["torch.inference_mode()"] if torch.is_inference_mode_enabled() else modes
    devices = filter(torch.is_autocast_enabled, ("cpu", "cuda"))
    return modes + [f"torch.autocast({it!r}, {torch.get_autocast_dtype(it)})" for it in devices]


def _variables_of(function: str, error: BaseException) -> Iterator[dict[str, Any]]:
    """In each of its frames, outermost first. Dynamo raises its internal errors again, from the first one."""
    if type(error).__name__ == "InternalTorchDynamoError" and error.__context__:
        error = error.__context__
    return (frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_code.co_name == function)


def _inlined_calls(error: BaseException) -> Iterator[_Call]:
    for names in _variables_of("inline_call", error):
        function = getattr(names.get("func"), "fn", None)
        if isinstance(function, types.FunctionType):
            effects = getattr(getattr(names.get("parent"), "output", None), "side_effects", None)
            stored = dict(getattr(effects, "store_attr_mutations", {}))
            keywords = {name: _value(it, stored) for name, it in names["kwargs"].items()}
            yield function, [_value(it, stored) for it in names["args"]], keywords


def _compiled_calls(traced: Any) -> Iterator[_Call]:
    """The frame that Dynamo was given, then the call of what `torch.compile` returned, if that is another."""
    code, names = traced.f_code, traced.f_locals
    function = types.FunctionType(code, traced.f_globals, closure=traced.closure)
    resumed = _resumed(function, names)
    yield (resumed, [], {}) if resumed else (_unwrapped(function), *arguments_in(code, names))
    caller = inspect.currentframe()
    while caller:
        if _is_compiled_call(caller):
            if getattr(caller.f_locals["fn"], "__code__", None) is not code:
                yield _call_in(caller)
            return
        caller = caller.f_back


def _resumed(function: types.FunctionType, names: Any) -> Resumed | None:
    """None unless Dynamo has made the function, for what follows a graph break."""
    code, cells = function.__code__, dict(zip(function.__code__.co_freevars, function.__closure__ or ()))  # noqa: B905
    with contextlib.suppress(LookupError, AttributeError, ValueError):
        made = sys.modules["torch._dynamo.resume_execution"].ContinueExecutionCache
        about = made.generated_code_metadata[code]
        offset, _, depth, live, *_ = {id(it): key for key, it in made.cache[about.code].items()}[id(code)]
        if getattr(about, "boxed_call", False):
            values = list(names[code.co_varnames[code.co_argcount - 1]])
        else:
            values = [names.get(it) for it in [*(f"___stack{at}" for at in range(depth)), *live]]
        variables = dict(zip(live, values[depth:]))  # noqa: B905
        for name in about.code.co_cellvars:
            # A cell is empty until its variable is assigned to.
            with contextlib.suppress(ValueError):
                variables[name] = cells[name].cell_contents
        closure = tuple(cells[it] for it in about.code.co_freevars)
        written = types.FunctionType(about.code, function.__globals__, closure=closure)
        return Resumed(written, offset, values[:depth], variables)
    return None


def arguments_in(code: types.CodeType, names: Any) -> tuple[list[Any], dict[str, Any]]:
    """The arguments that would give a function's parameters these values."""
    values = [names.get(name) for name in code.co_varnames]
    end = code.co_argcount + code.co_kwonlyargcount
    arguments = values[: code.co_argcount]
    keywords = {name: names.get(name) for name in code.co_varnames[code.co_argcount : end]}
    if code.co_flags & inspect.CO_VARARGS:
        arguments += values[end] or ()
        end += 1
    if code.co_flags & inspect.CO_VARKEYWORDS:
        keywords.update(values[end] or {})
    return arguments, keywords


def _value(tracked: Any, stored: dict[Any, dict[str, Any]]) -> Any:
    """What one of Dynamo's variables stands for, with a fake tensor for a tensor. None where nothing does.

    `stored` has the attributes that traced code has set, which only Dynamo's record of side effects holds so far.
    """
    with contextlib.suppress(Exception):
        if not tracked.is_realized():
            return tracked.peek_value()
        tracked = tracked.realize()
        fields = vars(tracked)
        if "proxy" in fields and fields["proxy"] is not None:
            return fields["proxy"].node.meta["example_value"]
        if "value" in fields and tracked in stored and not isinstance(fields["value"], (type, types.ModuleType)):
            # Not `copy.copy`, which may run the user's code. Without its entry, an object that holds itself ends.
            value, others = object.__new__(type(fields["value"])), {k: v for k, v in stored.items() if k is not tracked}
            vars(value).update(
                vars(fields["value"]), **{name: _value(it, others) for name, it in stored[tracked].items()}
            )
            return value
        if "value" in fields:
            return fields["value"]
        if isinstance(fields.get("items"), dict):
            return {_value(key.vt, stored): _value(item, stored) for key, item in fields["items"].items()}
        if isinstance(fields.get("items"), list):
            items = [_value(item, stored) for item in fields["items"]]
            return tracked.python_type()(*items) if tracked.python_type() is slice else tracked.python_type()(items)
        return tracked.as_python_constant()
    return None
