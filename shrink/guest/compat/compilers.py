"""The private ways into PyTorch's and Triton's compilers, watched without changing what they do."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ..patching import wrap

Compile = Callable[[Callable[[], Any], Any, Sequence[Any], "dict[str, Any]"], Any]
"""Given what compiles a graph, the graph, its inputs, and the options of `torch.compile`."""

INDUCTOR = "torch._inductor.compile_fx"
PACKAGES = ("torch._dynamo.", "torch._inductor.", "torch._functorch.", "torch._export.", "torch.export.", "triton.")
DYNAMO_ERRORS = "torch._dynamo.exc"
TRACE_RULES = "torch._dynamo.trace_rules"
AOT_INDUCTOR = "torch._inductor"
AOT_COMPILE = "torch._inductor.aoti_compile_and_package"
AOT_LOAD = "torch._inductor.aoti_load_package"
FAKE_PROCESS_GROUP = """\
from torch.testing._internal.distributed.fake_pg import FakeStore
torch.distributed.init_process_group("fake", rank={rank}, world_size={size}, store=FakeStore())"""
INDUCTOR_KERNEL_IMPORTS = (
    "from torch._inductor.runtime import triton_helpers",
    "from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math",
)
COLLECTIVES = ("_c10d_functional", "_c10d_functional_autograd", "c10d_functional", "c10d", "_dtensor")
"""Namespaces of `torch.ops`."""


def around_backends(torch: ModuleType, compile_graph: Compile) -> None:
    """Each graph that Dynamo hands to a backend of `torch.compile`."""

    def call(original: Any, backend: Any, module: Any, inputs: Sequence[Any], **keywords: Any) -> Any:
        return compile_graph(lambda: original(backend, module, inputs, **keywords), module, inputs, _options(backend))

    for name in ("_TorchCompileInductorWrapper", "_TorchCompileWrapper"):
        wrap(getattr(torch, name), "__call__", call)


def on_untraceable_operation(errors: ModuleType, observe: Callable[[], None]) -> None:
    """`observe` is called when an operation has failed on fake tensors, while Dynamo still has its graph."""

    def create(original: Any, /, *arguments: Any, **keywords: Any) -> None:
        original(*arguments, **keywords)
        observe()

    wrap(errors.TorchRuntimeError, "__init__", create)


def graph_so_far() -> tuple[Any, Sequence[Any]] | None:
    """What Dynamo has traced, ending in its last operation, and the inputs. None inside a higher-order operator."""
    import torch

    output = sys.modules["torch._dynamo.symbolic_convert"].InstructionTranslator.current_tx().output
    operations = [it for it in output.graph.nodes if it.op.startswith("call_")]
    if output.current_tracer is not output.root_tracer or not operations:
        return None
    graph = torch.fx.Graph()
    copies: dict[Any, Any] = {}
    # Dynamo adds an input where it is first used.
    for node in sorted(output.graph.nodes, key=lambda it: it.op != "placeholder"):
        copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output((copies[operations[-1]],))
    return torch.fx.GraphModule(dict(output.nn_modules), graph), output.example_inputs()


def _options(backend: Any) -> dict[str, Any]:
    options = {} if backend.dynamic is None else {"dynamic": backend.dynamic}
    if hasattr(backend, "compiler_fn"):
        torch = sys.modules["torch"]
        if backend.compiler_name == "shrink":
            return options
        is_named = backend.compiler_name in torch.compiler.list_backends(exclude_tags=())
        return {**options, **backend.kwargs, "backend": backend.compiler_name if is_named else backend.compiler_fn}
    modes = sys.modules[AOT_INDUCTOR].list_mode_options() if backend.config else {}
    mode = next((name for name, config in modes.items() if config == backend.config), None)
    return {**options, **({"mode": mode} if mode else {"options": dict(backend.config)} if backend.config else {})}


def is_full_graph() -> bool:
    """Whether the graph that is being compiled is under `fullgraph=True`."""
    translator = sys.modules["torch._dynamo.symbolic_convert"].InstructionTranslator
    try:
        return bool(translator.current_tx().one_graph)
    except AttributeError:
        return False


def stand_in_for(compiled: Any, wrapper: Any) -> Any:
    """The wrapper, with what Dynamo reads from a compiled function. One that Dynamo will serialise stays as it is."""
    if hasattr(compiled, "serialize_compile_artifacts"):
        return compiled
    for name in ("serialize", "_boxed_call"):
        if hasattr(compiled, name):
            setattr(wrapper, name, getattr(compiled, name))
    return wrapper


def never_trace(trace_rules: Any, folder: str) -> None:
    """After a graph break, Dynamo would compile the functions in this folder that the program calls."""
    trace_rules.SKIP_DIRS.append(folder + "/")
    trace_rules._recompile_re()


def around_lowering(inductor: ModuleType, compile_graph: Compile) -> None:
    """Each ATen graph, forward or backward, that Inductor lowers."""

    def call(original: Any, module: Any, inputs: Sequence[Any], *rest: Any, **keywords: Any) -> Any:
        return compile_graph(lambda: original(module, inputs, *rest, **keywords), module, inputs, {})

    wrap(inductor, "_compile_fx_inner", call)


def lower_every_graph() -> None:
    """A hit in AOTAutograd's cache would skip Inductor."""
    import torch._functorch.config

    torch._functorch.config.enable_autograd_cache = False


def flat_inputs(program: Any) -> Sequence[Any]:
    """Those of an exported program's graph: its weights, and then its example inputs."""
    return tuple(program._graph_module_flat_inputs(*program.example_inputs))


def is_wrapper(tensor: Any) -> bool:
    """Whether it is of a subclass that holds other tensors, as a DTensor is."""
    return hasattr(tensor, "__tensor_flatten__")


def example_value(node: Any) -> Any:
    return node.meta.get("example_value", node.meta.get("val"))


def defining_files(operator: str) -> list[str]:
    """The Python files that register `namespace::name`, or else the module that is named after its namespace."""
    import torch

    definition = sys.modules["torch._library.custom_ops"].OPDEFS.get(operator)
    if definition is not None:
        return [definition._init_fn.__code__.co_filename]
    files = re.findall(r"registered at (\S+\.py):", torch._C._dispatch_dump(operator))
    package = getattr(sys.modules.get(operator.partition("::")[0]), "__file__", None)
    return list(dict.fromkeys(files)) or ([package] if package else [])


def launchers() -> list[Any]:
    """The classes whose `run` launches a Triton kernel."""
    interpreter = sys.modules.get("triton.runtime.interpreter")
    return [sys.modules["triton"].JITFunction, *([interpreter.InterpretedFunction] if interpreter else [])]
