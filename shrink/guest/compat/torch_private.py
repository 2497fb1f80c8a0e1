"""Every use of a private PyTorch API, in shrink itself and in the scripts that it writes.

Each function raises `MissingApi` where this version of PyTorch lacks what it needs.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import patching
from ..import_hooks import when_imported
from .adapters import MissingApi as MissingApi
from .adapters import find as _find
from .adapters import for_torch

MARK_DYNAMIC = "torch._dynamo.maybe_mark_dynamic"
ACCURACY_ERROR = "torch._dynamo.debug_utils.AccuracyError"
ZERO_TENSOR = "_efficientzerotensor"
IMPORT_PRIMS = "import torch._inductor.inductor_prims"
RECORDED_BREAKS = 'torch._dynamo.utils.counters["graph_break"]'
RECORDED_GUARDS = "[it.reason for its in torch._dynamo.utils.guard_failures.values() for it in its]"
# Hands ATen operations to Inductor as they are, for failures that Dynamo and AOTAutograd would rewrite away.
INDUCTOR_ALONE = """\
from torch._inductor.compile_fx import compile_fx_inner
from torch.fx.experimental.proxy_tensor import make_fx


def inductor(f):
    def run(*inputs):
        graph = make_fx(f, tracing_mode={mode!r}, _allow_non_fake_inputs=True)(*inputs)
        examples = [node.meta["val"] for node in graph.graph.find_nodes(op="placeholder")]
        return compile_fx_inner(graph, examples)(list(inputs))

    return run"""

HARNESS = r"\b(run_repro|compile_fx_inner|_dynamo\.optimize|export\.export)\("
"""Matches a script that compiles without `torch.compile`."""

EARLY_EXITS = (
    ("inductor lowers", "torch._inductor.graph", "GraphLowering", "run"),
    ("inductor schedules", "torch._inductor.scheduler", "Scheduler", "__init__"),
    # A graph that comes from the cache has passed both.
    ("inductor lowers", "torch._inductor.output_code", "CompiledFxGraph", "post_compile"),
    ("inductor schedules", "torch._inductor.output_code", "CompiledFxGraph", "post_compile"),
    ("inductor builds C++", "torch._inductor.async_compile", "AsyncCompile", "cpp_pybinding"),
    ("inductor builds C++", "torch._inductor.codecache", "AotCodeCompiler", "compile"),
)

_CONFIGS = (
    "torch._dynamo.config",
    "torch._inductor.config",
    "torch._functorch.config",
    "torch.fx.experimental._config",
)
_PATTERNS = "torch._inductor.fx_passes.serialized_patterns"
_IMPORTED_BY_COMPILING = (
    "sympy.sets.setexpr",
    "sympy.tensor.tensor",
    "torch.distributed.tensor.experimental",
    "torch._inductor.codegen.cuda_combined_scheduling",
    "torch._inductor.fx_passes.fuse_attention",
    "torch._inductor.fx_passes.mkldnn_fusion",
    "torch._inductor.fx_passes.split_cat",
)
_CACHED_BY_COMPILING = (
    ("torch._inductor.codecache", "torch_key"),
    ("torch._dynamo.backends.registry", "_lazy_import"),
    ("torch._dynamo.variables.torch", "get_overridable_functions"),
    ("torch.fx.experimental.symbolic_shapes", "uninteresting_files"),
)


def _wrap(module: str, name: str, wrapper: Callable[..., Any]) -> None:
    _find(module, name)
    patching.wrap(sys.modules[module], name, wrapper)


def load_inductor(for_gpu: bool) -> None:
    """What first compiles import and hash, as far as that needs no device."""
    patterns = pkgutil.iter_modules(importlib.import_module(_PATTERNS).__path__) if for_gpu else ()
    for name in (*_IMPORTED_BY_COMPILING, *(f"{_PATTERNS}.{it.name}" for it in patterns)):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    for module, name in _CACHED_BY_COMPILING:
        with contextlib.suppress(MissingApi):
            _find(module, name)()
    with contextlib.suppress(MissingApi):
        # These explain a cache key in logs. They take a tenth of a small graph's compile, even when nothing is logged.
        _find("torch._inductor.codecache", "FxGraphCachePickler").debug_lines = lambda *_: []


def split_autograd_cache(folder: Callable[[], str]) -> None:
    """Its keys leave out whether inputs share memory, so one candidate could fail with what another has compiled."""

    def split(module: Any) -> None:
        with contextlib.suppress(AttributeError):
            shared = module.AOTAutogradCache._get_tmp_dir
            module.AOTAutogradCache._get_tmp_dir = staticmethod(lambda: os.path.join(shared(), folder()))

    when_imported("torch._functorch._aot_autograd.autograd_cache", split)


def register_gpu_patterns() -> None:
    """The rest of it, once there is a context."""
    if _PATTERNS in sys.modules:
        _find("torch._inductor.fx_passes.joint_graph", "lazy_init")(_find("torch", "device")("cuda", 0))
        _find("torch._inductor.fx_passes.post_grad", "lazy_init")()


def name_kernels_alike() -> Callable[[], None]:
    """Returns what undoes it."""
    settings = _find("torch._inductor.config", "triton")
    if not getattr(settings, "unique_kernel_names", False):
        return lambda: None
    settings.unique_kernel_names = False
    return lambda: setattr(settings, "unique_kernel_names", True)


def backend(name: Any, mode: Any, options: Any, dynamic: Any) -> Any:
    """What `torch.compile` would call with each graph."""
    if name == "inductor":
        return _find("torch", "_TorchCompileInductorWrapper")(mode, options, dynamic)
    return _find("torch", "_TorchCompileWrapper")(name, mode, options, dynamic)


def steers_dynamo(error: BaseException) -> bool:
    """Whether a backend raises this to make Dynamo trace again or fall back, so that it is no failure."""
    exceptions = "torch._dynamo.exc"
    fallbacks = _find(exceptions, "exceptions_allowed_to_be_fallback")
    return isinstance(error, (_find(exceptions, "RestartAnalysis"), _find(exceptions, "SkipFrame"), *fallbacks))


def inner_error(error: BaseException) -> BaseException:
    """What Dynamo's or Inductor's own exception wraps."""
    return getattr(error, "inner_exception", None) or error


def changed_config() -> dict[str, Any]:
    """The compiler's settings that are not at their defaults, by full name."""
    adapter = for_torch()
    return {f"{name}.{key}": value for name in _CONFIGS for key, value in adapter.changed_settings(name).items()}


def has_data_dependent_sizes(module: Any) -> bool:
    return any(node.meta.get("unbacked_bindings") for node in module.graph.nodes)


def returns_gradient(module: Any) -> bool:
    results = module.graph.find_nodes(op="output")[0].all_input_nodes
    return any(getattr(node.meta.get("example_value"), "requires_grad", False) for node in results)


def symbolic_dimensions(placeholder: Any) -> list[int]:
    example = placeholder.meta.get("example_value", placeholder.meta.get("val"))
    return [index for index, size in enumerate(getattr(example, "shape", ())) if not isinstance(size, int)]


def concrete(number: Any) -> Any:
    """The value of a symbolic number in this call. `int()` would add a guard."""
    if not hasattr(number, "node"):
        return number
    return 2 if number.node.hint is None else number.node.hint


def has_data(tensor: Any) -> bool:
    return not tensor.is_meta and not _find("torch._subclasses.fake_tensor", "is_fake")(tensor)


def is_zero_tensor(value: Any) -> bool:
    """Whether it is, or holds, one of autograd's tensors of zeros that have no memory."""
    if isinstance(value, (list, tuple)):
        return any(map(is_zero_tensor, value))
    return hasattr(value, "_is_zerotensor") and bool(value._is_zerotensor())


def outside_tracing() -> Any:
    """A context in which operations on real tensors really run, even while a graph is being compiled."""
    return _find("torch.utils._python_dispatch", "_disable_current_modes")()


def version(tensor: Any) -> int:
    """A number that grows when the tensor's storage is written to."""
    return 0 if tensor.is_inference() else int(tensor._version)


def storage_identity(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def triton_kernel(index: int) -> Any:
    return _find("torch._higher_order_ops.triton_kernel_wrap", "kernel_side_table").get_kernel(index)


def triton_constants(index: int) -> dict[str, Any]:
    return dict(_find("torch._higher_order_ops.triton_kernel_wrap", "kernel_side_table").get_constant_args(index))


def backward_owner(outputs: Iterable[Any], inputs: Iterable[Any]) -> Any:
    """The class whose `backward` compiles and runs the backward graph of this call, or None."""
    seen = {getattr(value, "grad_fn", None) for value in inputs} | {None}
    waiting: list[Any] = [getattr(value, "grad_fn", None) for value in outputs]
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            owner = getattr(node, "_forward_cls", None)
            if owner is not None and owner.__name__ == "CompiledFunction":
                return owner
            waiting += [following for following, _ in node.next_functions]
    return None


def instead_of_repro(run: Callable[..., None]) -> None:
    """Make PyTorch's dumps call `run(after, module, inputs, **options)` in place of their harness."""

    def harness(after: str) -> Any:
        def run_repro(_: Any, module: Any, load_args: Any, *, save_dir: Any = None, **options: Any) -> None:
            reader = _find("torch._dynamo.debug_utils", "InputReader")(save_dir=save_dir)
            load_args(reader)
            run(after, module, reader.args, **options)

        return run_repro

    _wrap("torch._dynamo.repro.after_aot", "run_repro", harness("aot"))
    _wrap("torch._dynamo.repro.after_dynamo", "run_repro", harness("dynamo"))


def compile_nothing() -> None:
    """Make the ways into Inductor and Dynamo that do not lead through `torch.compile` run eagerly."""

    def boxed(_original: Any, module: Any, *_: Any, **__: Any) -> Any:
        def run(inputs: Sequence[Any]) -> Any:
            return module(*inputs)

        vars(run)["_boxed_call"] = True
        return run

    _wrap("torch._inductor.compile_fx", "compile_fx_inner", boxed)
    _wrap("torch._dynamo", "optimize", lambda *_, **__: lambda model: model)


def dispatch_mode(handle: Callable[[Any, Sequence[Any], dict[str, Any]], Any]) -> Any:
    """A context in which each operator, of the backward pass too, goes to `handle` with its arguments and keywords."""
    import torch

    def dispatch(mode: Any, operator: Any, _types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        # Autograd would have taken an operator such as `to` or `linear` apart by now.
        if torch.is_inference_mode_enabled() and hasattr(operator, "decompose"):
            with mode:
                result = operator.decompose(*arguments, **(keywords or {}))
            if result is not NotImplemented:
                return result
        return handle(operator, arguments, keywords or {})

    base = _find("torch.utils._python_dispatch", "TorchDispatchMode")
    return type("Mode", (base,), {"__torch_dispatch__": dispatch, "supports_higher_order_operators": True})()


def name_of(operator: Any) -> str:
    return str(operator.overloadpacket.__name__)


def is_view(operator: Any) -> bool:
    """Whether it changes at most how a storage is seen."""
    return bool(operator.is_view or _find("torch", "Tag").inplace_view in operator.tags)


def written_arguments(operator: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
    declared = operator._schema.arguments if hasattr(operator, "_schema") else ()
    given = {**dict(zip((it.name for it in declared), arguments, strict=False)), **keywords}
    return [given.get(it.name) for it in declared if it.alias_info and it.alias_info.is_write]


def random_state(operator: Any) -> list[bytes]:
    """Of the default generators, if the operator may draw from them."""
    import torch

    if torch.Tag.nondeterministic_seeded not in getattr(operator, "tags", ()):
        return []
    states = [torch.get_rng_state(), *([torch.cuda.get_rng_state()] if torch.cuda.is_initialized() else [])]
    return [bytes(state.tolist()) for state in states]


def leaves(tree: Any) -> list[Any]:
    return list(_find("torch.utils._pytree", "tree_leaves")(tree))


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    return _find("torch.utils._pytree", "tree_map")(function, tree)
