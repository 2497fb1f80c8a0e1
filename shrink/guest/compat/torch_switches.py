"""The parts of PyTorch's compiler that can be switched off, and the lines with which a user can do the same."""

from __future__ import annotations

from typing import Any, NamedTuple

# The kinds of what a run reports. These cannot be switched off.
COMPONENT, DEVICE, RAISING_OPERATOR = "component", "device", "raising operator"
WRAPPER = "wrapper"
"""One of AOTAutograd's that changes a graph's inputs, which few programs need."""
# These can.
TRACKER, STEP, DECOMPOSITION, PASS, PATTERN = "tracker", "step", "decomposition", "pass", "pattern"
LOWERING, FUSION, SETTING = "lowering", "fusion", "setting"
VIEW = "view"
"""The lowering of one. It makes no kernel, and stays on while those that do are searched."""
CALL = "call"
"""One in the script, by its span. Off, the graph breaks and Python makes the call."""
FAKE_KERNEL = "fake kernel"
"""One whose result has another layout than the eager kernel's. Off, it gets that layout."""
HANDOVER = "handover"
"""Of gradients to a backward graph. Off, that gets plain copies."""
GUARDS = "guards"
"""Those that have let compiled code serve again. Off, each call is compiled anew."""
PYTHON_KERNEL = "Python kernel"
"""A decomposition that every trace uses in the place of the operator's own kernel, whatever the backend."""
PYTHON_KERNEL_KEYS = ("Autograd", "CompositeImplicitAutograd")

DYNAMO, EXPORT, AOT_AUTOGRAD, INDUCTOR = "Dynamo", "torch.export", "AOTAutograd", "Inductor"
FUNCTIONALIZATION, PARTITIONER = "functionalization", "min-cut partitioner"
DYNAMIC_SHAPES, DYNAMIC_FLOATS = "dynamic shapes", "dynamic floats"
POINTWISE = "pointwise"
TILES = "C++ vectorisation in transposed tiles (CppTile2DKernel)"
EAGER_ACCEPTS, EAGER_REJECTS = "eager accepts", "eager rejects"
# What makes a float symbolic, and what turns its uses into tensor operations.
MAKES_FLOATS, REWRITES_FLOATS = "VariableBuilder.wrap_symfloat", "tensorify_python_scalars"
HANDS_OVER_GRADIENTS = "process_runtime_tangent"
CONFIGS = {DYNAMO: "torch._dynamo.config", AOT_AUTOGRAD: "torch._functorch.config", INDUCTOR: "torch._inductor.config"}
NO_CACHES: dict[str, dict[str, Any]] = {
    DYNAMO: {"automatic_dynamic_local_pgo": False, "automatic_dynamic_remote_pgo": False, "caching_precompile": False},
    AOT_AUTOGRAD: {"enable_autograd_cache": False, "enable_remote_autograd_cache": False},
    INDUCTOR: dict.fromkeys(
        ("fx_graph_cache", "fx_graph_remote_cache", "autotune_local_cache", "autotune_remote_cache"), False
    ),
}


class Setting(NamedTuple):
    component: str
    off: dict[str, Any]
    """The entries of the component's configuration that switch it off. With none, a hook does."""
    part_of: str = ""
    only_hides: bool = False
    """Whether it changes shapes or layouts, and so what all the rest of the compiler sees."""
    stage: str = ""
    """The kind of switch that it acts beside, if it acts before fusion."""


SETTINGS = {
    DYNAMIC_FLOATS: Setting(DYNAMO, {"specialize_float": True}, only_hides=True),
    DYNAMIC_SHAPES: Setting(
        DYNAMO, {"automatic_dynamic_shapes": False, "assume_static_by_default": True}, only_hides=True
    ),
    "common subexpression elimination": Setting(AOT_AUTOGRAD, {"cse": False}, PARTITIONER),
    "view replay": Setting(AOT_AUTOGRAD, {"view_replay_for_aliased_outputs": False}),
    "donated buffers": Setting(AOT_AUTOGRAD, {"donated_buffer": False}),
    "aliasing check (_AnalyzeCustomOpInputOutputMode)": Setting(AOT_AUTOGRAD, {"check_custom_op_aliasing": False}),
    "layout optimization": Setting(INDUCTOR, {"layout_optimization": False}, only_hides=True),
    "stride padding": Setting(INDUCTOR, {"comprehensive_padding": False}, only_hides=True),
    "loop reordering": Setting(INDUCTOR, {"pick_loop_orders": False}, only_hides=True),
    "freezing": Setting(INDUCTOR, {"freezing": False}, stage=PASS),
    "removal of precision casts": Setting(INDUCTOR, {"emulate_precision_casts": True}, stage=LOWERING),
    "index propagation": Setting(INDUCTOR, {"constant_and_index_propagation": False}, stage=LOWERING),
    "split reductions": Setting(INDUCTOR, {"split_reductions": False}, stage=LOWERING),
    "loop ordering after fusion": Setting(INDUCTOR, {"loop_ordering_after_fusion": False}),
    "epilogue fusion": Setting(INDUCTOR, {"epilogue_fusion": False}, "autotuning"),
    "combo kernels": Setting(INDUCTOR, {"combo_kernels": False}),
    "reordering for peak memory": Setting(INDUCTOR, {"reorder_for_peak_memory": False}),
    "buffer reuse": Setting(INDUCTOR, {"allow_buffer_reuse": False}),
    "in-place buffers": Setting(INDUCTOR, {"inplace_buffers": False}, "buffer reuse"),
    "memory planning": Setting(INDUCTOR, {"memory_planning": False}, "buffer reuse"),
    "C++ threads": Setting(INDUCTOR, {"cpp.threads": 1}),
    "C++ vectorisation": Setting(INDUCTOR, {"cpp.simdlen": 1}),
    "C++ vectorisation of loop tails": Setting(INDUCTOR, {"cpp.enable_loop_tail_vec": False}, "C++ vectorisation"),
    TILES: Setting(INDUCTOR, {}, "C++ vectorisation"),
    "persistent reductions": Setting(INDUCTOR, {"triton.persistent_reductions": False}),
    "mixed-order reductions": Setting(INDUCTOR, {"triton.mix_order_reduction": False}),
    "pointwise autotuning": Setting(INDUCTOR, {"triton.autotune_pointwise": False}),
    "autotuning": Setting(
        INDUCTOR,
        dict.fromkeys(
            ("max_autotune", "max_autotune_gemm", "max_autotune_pointwise", "coordinate_descent_tuning"), False
        ),
    ),
    "C++ wrapper": Setting(INDUCTOR, {"cpp_wrapper": False}),
    "CUDA graphs": Setting(INDUCTOR, {"triton.cudagraphs": False}),
}


class Fusion(NamedTuple):
    """By the method that allows it."""

    module: str
    owner: str
    method: str
    part_of: str = ""


FUSIONS = {
    "vertical fusion": Fusion("torch._inductor.scheduler", "Scheduler", "can_fuse_vertical"),
    "horizontal fusion": Fusion("torch._inductor.choices", "InductorChoices", "can_fuse_horizontal"),
    "outer-loop fusion": Fusion(
        "torch._inductor.codegen.cpp", "CppScheduling", "can_fuse_vertical_outer_loop", "vertical fusion"
    ),
}

# Dynamo's variable trackers for one library type or feature. The others take part in nearly every program.
SPECIAL_TRACKERS = (
    r"Deque|Partial|NamedTuple|StructSequence|DefaultDict|Ordered|MappingProxy|MutableMapping|DataClass|Enum|^Set(?!Attr)"
    r"|Frozenset|GeneratorObject|Itertools|(Repeat|Count)Iterator|WeakRef|^Random(?!Class)|NumpyNdarray|NullContext"
    r"|GenericContext|Autocast|InferenceMode|HigherOrder|^AutogradFunctionVariable|TFOverride|Optimizer|^Stream|UserDefined(Dict|List|Set)"
)
# Inductor cannot lower a graph without these.
NEEDED_PASSES = r"decompose_(auto|triton|scan|map)|stable_sort"

# With or without these, the kernels are the same.
AROUND_KERNELS = ("CUDA graphs", "C++ wrapper", "memory planning")

SUPPRESS_ERRORS = "import torch._dynamo\ntorch._dynamo.config.suppress_errors = True"
DISABLE_CACHES = "import torch._inductor.config\ntorch._inductor.config.force_disable_caches = True"
NO_PATTERN_MATCHER = "import torch._inductor.config\ntorch._inductor.config.pattern_matcher = False"
# No cache key shows a replaced function, so a cache would answer with the faulty code.
_OWN_CACHE = "import torch\n{lines}\ntorch.compiler.config.cache_key_tag += {tag!r}"
_WITHOUT_DECOMPOSITION = """\
from torch._inductor import decomposition
for table in (decomposition.decompositions, decomposition.select_decomp_table()):
    torch._decomp.remove_decompositions(table, [torch.ops.{name}])"""
_LINES = {
    TRACKER: """\
from torch._dynamo.exc import Unsupported
from {within} import {name}
def break_graph(*_, **__):
    raise Unsupported("{name} is left to eager mode")
{name}.__init__ = break_graph""",
    DECOMPOSITION: _WITHOUT_DECOMPOSITION,
    PYTHON_KERNEL: f"""{_WITHOUT_DECOMPOSITION}
for key in {PYTHON_KERNEL_KEYS}:
    torch.ops.{{name}}.py_kernels.pop(getattr(torch.DispatchKey, key), None)""",
    PATTERN: """\
import inspect
from torch._inductor.pattern_matcher import PatternMatcherPass
def pattern_name(entry):
    function = getattr(entry, "handler", None) or inspect.getclosurevars(entry.extra_check).nonlocals.get("search_fn")
    return getattr(function, "__name__", "")
def apply_other_patterns(self, graph, apply=PatternMatcherPass.apply):
    for entries in self.patterns.values():
        entries[:] = [entry for entry in entries if pattern_name(entry).rstrip("0123456789") != {family!r}]
    return apply(self, graph)
PatternMatcherPass.apply = apply_other_patterns""",
    LOWERING: """\
from torch._inductor.lowering import make_fallback
make_fallback(torch.ops.{name}, warn=False, override_decomp=True)""",
    FUSION: "from {module} import {owner}\n{owner}.{method} = lambda *_, **__: False",
}


def lines_without(kind: str, name: str, within: str = "") -> list[str]:
    """Ways for a script to do without a switch, the narrowest first."""
    if kind == SETTING and not SETTINGS[name].off:
        return lines_without(SETTING, SETTINGS[name].part_of)
    if kind == SETTING:
        config, off = CONFIGS[SETTINGS[name].component], SETTINGS[name].off
        # The arguments of `torch.compile`, such as its mode, overrule the first form.
        forms = ("{}.{} = {!r}", '{}._config["{}"].env_value_force = {!r}')
        return ["\n".join([f"import {config}", *(form.format(config, *it) for it in off.items())]) for form in forms]
    if kind == PASS:
        return [f"import torch._inductor.config\ntorch._inductor.config.disabled_passes = {name!r}"]
    if kind == VIEW:
        return lines_without(LOWERING, name)
    if kind not in _LINES:
        return []
    # Numbered patterns are variants of one, and each would match in place of the other.
    fields = FUSIONS[name]._asdict() if kind == FUSION else {"family": name.rstrip("0123456789"), "within": within}
    lines = _LINES[kind].format(name=name, **fields)
    narrowest = lines if kind == TRACKER else _OWN_CACHE.format(lines=lines, tag=f"without {name}")
    return [narrowest, *(lines_without(PASS, within) if kind == PATTERN and within else ())]
