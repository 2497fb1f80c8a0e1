"""Reports which parts of PyTorch's compiler take part in a run, and switches some off. What a release lacks is left."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import re
import sys
from collections.abc import Callable
from typing import Any

from ..import_hooks import when_imported
from ..patching import wrap
from . import torch_switches as parts
from .torch_fake_kernels import Comparison

_GRAPH = "torch._inductor.graph"
# Beyond its limit, Dynamo would leave a function to eager mode.
_MOST_COMPILES = 200
_WRAPPERS = "torch._functorch._aot_autograd.runtime_wrappers"


class Hooks:
    def __init__(self, request: dict[str, Any], report: Callable[..., None]) -> None:
        """`report` takes a kind, a name, what the part belongs to, and the user's stack."""
        self.report = report
        self.backend: str = request.get("backend", "")
        self.off = {(kind, name) for kind, name in request.get("off", ())}
        self.kinds_off: list[str] = request.get("kinds_off", [])
        self.patterns: list[str] | None = request.get("patterns")
        """If given, no others may match. Or a similar pattern would take the place of one that is off."""
        self.checks_layouts: bool = request.get("checks_layouts", True)
        self.compares_operators: bool = request.get("compares_operators", False)
        self.is_verbose: bool = request.get("is_verbose", False)
        self._pass = ""
        self._matches = 0

    def is_off(self, kind: str, name: str) -> bool:
        return kind in self.kinds_off or (kind, name) in self.off

    def install(self) -> None:
        for component, entries in parts.NO_CACHES.items():
            _force(component, entries)
        if not self.checks_layouts:
            _force(parts.INDUCTOR, {"size_asserts": False})
        if self.is_off(parts.GUARDS, parts.GUARDS):
            _force(parts.DYNAMO, {"recompile_limit": _MOST_COMPILES, "cache_size_limit": _MOST_COMPILES})
        if self.is_verbose:
            _force(parts.DYNAMO, {"verbose": True})
        if (corrected := [name for kind, name in self.off if kind == parts.FAKE_KERNEL]) or self.compares_operators:
            Comparison(self.report, corrected).install()
        for name, setting in parts.SETTINGS.items():
            if self.is_off(parts.SETTING, name):
                _force(setting.component, setting.off)
        for name, fusion in parts.FUSIONS.items():
            _around(fusion.module, f"{fusion.owner}.{fusion.method}", functools.partial(self._fuse, name))
        observer = "torch.fx.passes.graph_transform_observer"
        for module, name, hook in (
            ("torch.export", "export", functools.partial(self._enter, parts.EXPORT)),
            ("torch._dynamo.output_graph", "OutputGraph.__init__", functools.partial(self._enter, parts.DYNAMO)),
            ("torch._dynamo.output_graph", "OutputGraph.call_user_compiler", self._call_backend),
            ("torch._dynamo.variables.base", "VariableTracker.__init__", self._track),
            ("torch._dynamo.symbolic_convert", "InstructionTranslatorBase.call_function", self._trace_call),
            ("torch._dynamo.guards", "CheckFunctionManager.__init__", self._make_guards),
            ("torch.fx.experimental.symbolic_shapes", "ShapeEnv.create_symbol", self._make_symbol),
            ("torch._dynamo.backends.common", "aot_module_simplified", self._aot_autograd),
            (_WRAPPERS, "AOTDedupeWrapper.pre_compile", self._wrap_inputs),
            (_WRAPPERS, "AOTSyntheticBaseWrapper.pre_compile", self._wrap_inputs),
            (_WRAPPERS, f"AOTDispatchAutograd.{parts.HANDS_OVER_GRADIENTS}", self._hand_over),
            ("torch.fx.experimental.proxy_tensor", "maybe_handle_decomp", self._decompose),
            ("torch._inductor.compile_fx", "compile_fx", functools.partial(self._enter, parts.INDUCTOR)),
            ("torch._inductor.compile_fx", "_compile_fx_inner", functools.partial(self._enter, parts.INDUCTOR)),
            (observer, "GraphTransformObserver.apply_gm_pass", self._run_pass),
            (observer, "GraphTransformObserver.apply_graph_pass", self._run_pass),
            ("torch._inductor.pattern_matcher", "PatternMatcherPass.apply", self._match_patterns),
            (_GRAPH, "GraphLowering.run", self._lower_graph),
            (_GRAPH, "GraphLowering.call_function", self._lower),
            ("torch._inductor.codegen.cpp", "TilingSelect.select_tiling", self._tile),
        ):
            _around(module, name, hook)
        when_imported("torch._inductor.decomposition", self._remove_decompositions)
        when_imported("torch._decomp", self._watch_python_kernels)
        if self.is_off(parts.SETTING, parts.DYNAMIC_SHAPES):
            for name in ("mark_dynamic", "maybe_mark_dynamic"):
                _around("torch._dynamo", name, lambda *_, **__: None)
        if self.backend:
            self._skip_aot_inductor()

    def _enter(self, component: str, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        self.report(parts.COMPONENT, component)
        return original(*arguments, **keywords)

    def _report_settings(self, component: str, unused: tuple[str, ...] = ()) -> None:
        """Those that are on, but for entries that begin with one of `unused`."""
        config = sys.modules[parts.CONFIGS[component]]
        for name, setting in parts.SETTINGS.items():
            if setting.component == component and not any(entry.startswith(unused) for entry in setting.off):
                with contextlib.suppress(AttributeError):
                    if any(getattr(config, entry) != off for entry, off in setting.off.items()):
                        self.report(parts.SETTING, name, setting.part_of)

    def _call_backend(self, original: Any, output: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if self.backend and not output.export:
            output.compiler_fn = sys.modules["torch._dynamo"].lookup_backend(self.backend)
        return original(output, *arguments, **keywords)

    def _skip_aot_inductor(self) -> None:
        programs = {}

        def package(_original: Any, exported_program: Any, *_: Any, package_path: Any = None, **__: Any) -> Any:
            programs[str(package_path or "model.pt2")] = exported_program
            return package_path or "model.pt2"

        _around("torch._inductor", "aoti_compile_and_package", package)
        _around("torch._inductor", "aoti_load_package", lambda _, path, *__, **___: programs[str(path)].module())

    def _track(self, original: Any, tracker: Any, /, *arguments: Any, **keywords: Any) -> None:
        name = type(tracker).__name__
        if re.search(parts.SPECIAL_TRACKERS, name):
            stack = sys.modules["torch._guards"].TracingContext.extract_stack()
            if not _is_in_torch(stack):
                self._break_graph_if_off(parts.TRACKER, name)
                self.report(parts.TRACKER, name, type(tracker).__module__, "".join(stack.format()))
        original(tracker, *arguments, **keywords)

    def _trace_call(self, original: Any, translator: Any, fn: Any, args: Any, kwargs: Any) -> Any:
        """The parameters have PyTorch's names."""
        instruction = translator.current_instruction
        span = getattr(instruction, "positions", None)
        is_in_script = os.path.basename(translator.f_code.co_filename) == os.path.basename(sys.argv[0])
        if span and is_in_script and instruction.opname.startswith("CALL"):
            name = ":".join(map(str, span))
            self._break_graph_if_off(parts.CALL, name)
            self.report(parts.CALL, name, _handler(fn, args))
        return original(translator, fn, args, kwargs)

    def _break_graph_if_off(self, kind: str, name: str) -> None:
        if self.is_off(kind, name):
            raise sys.modules["torch._dynamo.exc"].Unsupported(f"{name} is left to eager mode")

    def _make_guards(self, original: Any, manager: Any, /, *arguments: Any, **keywords: Any) -> None:
        def may_reuse(_: Any) -> bool:
            if self.is_off(parts.GUARDS, parts.GUARDS):
                return False
            self.report(parts.GUARDS, parts.GUARDS)
            return True

        original(manager, *arguments, **keywords)
        with contextlib.suppress(AttributeError, TypeError):
            # It runs once all the others have passed.
            add = manager.guard_manager.root.add_epilogue_lambda_guard
            # Newer releases want the user's stack too.
            add(may_reuse, [parts.GUARDS], *[None] * ("arg2" in add.__doc__))

    def _make_symbol(self, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        symbol = original(*arguments, **keywords)
        if symbol.free_symbols:
            if not symbol.is_integer:
                self.report(parts.SETTING, parts.DYNAMIC_FLOATS)
            self.report(parts.SETTING, parts.DYNAMIC_SHAPES)
        return symbol

    def _aot_autograd(self, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if self.is_off(parts.STEP, parts.FUNCTIONALIZATION):
            keywords["disable_functionalization"] = True
        elif "disable_functionalization" in inspect.signature(original).parameters:
            self.report(parts.STEP, parts.FUNCTIONALIZATION)
        if self.is_off(parts.STEP, parts.PARTITIONER):
            keywords.pop("partition_fn", None)
        elif "partition_fn" in keywords:
            self.report(parts.STEP, parts.PARTITIONER)
        self._report_settings(parts.AOT_AUTOGRAD)
        return self._enter(parts.AOT_AUTOGRAD, original, *arguments, **keywords)

    def _wrap_inputs(self, original: Any, wrapper: Any, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return original(wrapper, *arguments, **keywords)
        finally:
            if getattr(wrapper, "needs_post_compile", False):
                self.report(parts.WRAPPER, type(wrapper).__name__)

    def _hand_over(self, original: Any, gradient: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if type(gradient) is sys.modules["torch"].Tensor:
            if self.is_off(parts.HANDOVER, parts.HANDS_OVER_GRADIENTS):
                gradient = gradient.clone()
            else:
                self.report(parts.HANDOVER, parts.HANDS_OVER_GRADIENTS)
        return original(gradient, *arguments, **keywords)

    def _decompose(self, original: Any, mode: Any, operator: Any, /, *arguments: Any) -> Any:
        # Older releases keep the table in the module.
        table = getattr(mode, "decomposition_table", None) or original.__globals__.get(
            "CURRENT_DECOMPOSITION_TABLE", ()
        )
        if operator in table:
            self.report(parts.DECOMPOSITION, _name(operator), "", _current_stack())
        return original(mode, operator, *arguments)

    def _remove_decompositions(self, module: Any) -> None:
        """From the tables, since Inductor refuses to fall back for an operator that is in them."""
        if any(kind == parts.DECOMPOSITION for kind, _ in self.off):
            for table in (module.decompositions, module.select_decomp_table()):
                for operator in [it for it in table if self.is_off(parts.DECOMPOSITION, _name(it))]:
                    del table[operator]

    def _watch_python_kernels(self, module: Any) -> None:
        def watched(operator: Any, kernel: Any, /, *arguments: Any, **keywords: Any) -> Any:
            self.report(parts.PYTHON_KERNEL, str(operator), "", _current_stack())
            return kernel(*arguments, **keywords)

        keys = [getattr(sys.modules["torch._C"].DispatchKey, it) for it in parts.PYTHON_KERNEL_KEYS]
        for operator in module.decomposition_table:
            for key in [it for it in keys if it in getattr(operator, "py_kernels", ())]:
                kernel = operator.py_kernels.pop(key)
                if not self.is_off(parts.PYTHON_KERNEL, str(operator)):
                    operator.py_kernels[key] = functools.partial(watched, operator, kernel)
                operator._dispatch_cache.clear()

    def _run_pass(self, original: Any, observer: Any, function: Any) -> Any:
        """A pass counts if it changes the graph, or fails, and no pattern does so for it."""
        name, outer, matches = observer.passname, self._pass, self._matches
        is_needed = re.match(parts.NEEDED_PASSES, name)
        if not is_needed and self.is_off(parts.PASS, name):
            return None
        before, after, self._pass = str(observer.gm.graph), None, name
        try:
            result = original(observer, function)
            after = str(observer.gm.graph)
            return result
        finally:
            self._pass = outer
            if not is_needed and after != before and matches == self._matches:
                self.report(parts.PASS, name)

    def _match_patterns(self, original: Any, matcher: Any, graph: Any) -> Any:
        if not re.match(parts.NEEDED_PASSES, self._pass):
            for entry in (it for entries in matcher.patterns.values() for it in entries):
                if getattr(entry.extra_check, "func", None) != self._check_match:
                    entry.extra_check = functools.partial(self._check_match, _pattern_name(entry), entry.extra_check)
        return original(matcher, graph)

    def _check_match(self, name: str, check: Any, match: Any) -> Any:
        if self.is_off(parts.PATTERN, name) or (self.patterns is not None and name not in self.patterns):
            return False
        accepted = None
        try:
            accepted = check(match)
            return accepted
        except BaseException:
            accepted = True
            raise
        finally:
            if accepted is not None and accepted is not False:
                self._matches += 1
                self.report(parts.PATTERN, name, self._pass, match.nodes[-1].stack_trace or "")

    def _lower_graph(self, original: Any, graph: Any, /, *arguments: Any) -> Any:
        values = (node.meta.get("val") for node in graph.module.graph.nodes)
        devices = {value.device.type for value in values if hasattr(value, "device")}
        for device in devices:
            self.report(parts.DEVICE, device)
        unused = [
            *["cpp."] * ("cpu" not in devices),
            *["triton."] * (devices <= {"cpu"}),
            # AOTInductor has no other wrapper.
            *["cpp_wrapper"] * bool(graph.aot_mode),
        ]
        self._report_settings(parts.INDUCTOR, tuple(unused))
        return original(graph, *arguments)

    def _lower(self, original: Any, graph: Any, target: Any, arguments: Any, keywords: Any) -> Any:
        lowering = sys.modules["torch._inductor.lowering"]
        if _can_fall_back(target) and target in lowering.lowerings and target not in lowering.fallbacks:
            kind = parts.VIEW if target.is_view else parts.LOWERING
            if self.is_off(kind, _name(target)):
                return lowering.fallback_handler(target, add_to_fallback_set=False)(*arguments, **keywords)
            within = parts.POINTWISE if sys.modules["torch"].Tag.pointwise in target.tags else ""
            self.report(kind, _name(target), within, graph.current_node.stack_trace or "")
        return original(graph, target, arguments, keywords)

    def _tile(self, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        factors, loops, *rest = original(*arguments, **keywords)
        if self.is_off(parts.SETTING, parts.TILES):
            return factors[-1:], loops[-1:], *rest
        if len(loops) > 1:
            self.report(parts.SETTING, parts.TILES, parts.SETTINGS[parts.TILES].part_of)
        return factors, loops, *rest

    def _fuse(self, name: str, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        allowed = not self.is_off(parts.FUSION, name) and original(*arguments, **keywords)
        if allowed:
            self.report(parts.FUSION, name, parts.FUSIONS[name].part_of)
        return allowed


def _around(module: str, name: str, hook: Callable[..., Any]) -> None:
    def install(imported: Any) -> None:
        *owners, attribute = name.split(".")
        with contextlib.suppress(AttributeError):
            wrap(functools.reduce(getattr, owners, imported), attribute, hook)

    when_imported(module, install)


def _force(component: str, entries: dict[str, Any]) -> None:
    """As a variable would, so that neither the script nor the mode of `torch.compile` can undo it."""

    def install(config: Any) -> None:
        for entry, value in entries.items():
            with contextlib.suppress(AttributeError, KeyError):
                config._config[entry].env_value_force = value

    when_imported(parts.CONFIGS[component], install)


def _is_in_torch(stack: Any) -> bool:
    """Whether Dynamo is tracing PyTorch's own Python, as that of `torch.func`, which uses many library types."""
    standard, torch = (os.path.dirname(str(it.__file__)) + os.sep for it in (os, sys.modules["torch"]))
    for file in (it.filename for it in reversed(stack)):
        # The standard library works for its caller, and so does what Dynamo has in its place.
        is_standard = file.startswith(("<", standard)) and "-packages" not in file
        if not is_standard and not file.startswith(f"{torch}_dynamo"):
            return bool(file.startswith(torch))
    return False


def _handler(function: Any, arguments: Any) -> str:
    """The tracker that handles a call. A method's object does, and a builtin leaves much to its first argument."""
    function = function.realize()
    owner = getattr(function, "obj", None)
    if owner is not None and hasattr(owner, "unwrap"):
        return type(owner.unwrap()).__name__
    is_builtin = re.search("Builtin|Polyfill", type(function).__name__)
    return " on ".join(type(it.unwrap()).__name__ for it in [function, *arguments[: 1 if is_builtin else 0]])


def _name(operator: Any) -> str:
    return str(getattr(operator, "overloadpacket", operator))


def _can_fall_back(target: Any) -> bool:
    """The rest of a graph relies on sizes being lowered."""
    if getattr(target, "namespace", "") not in ("aten", "prims") or not hasattr(target, "_schema"):
        return False
    return any("Tensor" in str(it.type) for it in target._schema.returns)


def _pattern_name(entry: Any) -> str:
    function = getattr(entry, "handler", None)
    with contextlib.suppress(TypeError, ValueError):
        function = function or inspect.getclosurevars(entry.extra_check).nonlocals.get("search_fn")
    return getattr(function, "__name__", "")


def _current_stack() -> str:
    return str(sys.modules["torch.fx.traceback"].get_current_meta().get("stack_trace", ""))
