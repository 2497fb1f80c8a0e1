"""Hooks into Triton's compiles and launches, and into the part of Inductor that launches Triton's kernels."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ..import_hooks import when_imported
from ..patching import wrap
from ..without_gpu import StandIn
from .adapters import find, for_triton

# Given a kernel, its arguments by name, its grid, its options, and whether Inductor generated it.
Launching = Callable[[Any, dict[str, Any], Any, dict[str, Any], bool], contextlib.AbstractContextManager[None]]
Compiling = Callable[[Any, Any, dict[str, Any]], contextlib.AbstractContextManager[None]]

EARLY_EXITS = (
    ("triton lowers to LLVM", "triton.backends.nvidia.compiler", "CUDABackend", "make_llir"),
    ("triton lowers to LLVM", "triton.backends.amd.compiler", "HIPBackend", "make_llir"),
    ("triton assembles", "triton.backends.nvidia.compiler", "CUDABackend", "make_cubin"),
    # A kernel from the cache has got that far too.
    ("triton lowers to LLVM", "triton.compiler.compiler", "CompiledKernel", "__init__"),
    ("triton assembles", "triton.compiler.compiler", "CompiledKernel", "__init__"),
)
COMPILER_MODULES = ("triton.compiler.", "triton.runtime.jit")


def hash_installation() -> None:
    """Triton hashes all of its own files before its first compile."""
    for module in ("triton.runtime.cache", "triton.compiler.compiler"):
        with contextlib.suppress(ImportError, AttributeError):
            importlib.import_module(module).triton_key()
    with contextlib.suppress(Exception):
        importlib.import_module("triton.compiler.code_generator")
        nvidia = importlib.import_module("triton.backends.nvidia.compiler")
        nvidia.get_ptxas_version(90)
        nvidia.get_ptxas(90)


def forget_allocator() -> None:
    allocation = sys.modules.get("triton.runtime._allocation")
    if allocation is not None:
        allocation.set_allocator(allocation.NullAllocator())


def around_compiles(compiling: Compiling) -> None:
    import triton

    def compile_(original: Any, src: Any, target: Any = None, options: Any = None, **rest: Any) -> Any:
        with compiling(src, target or triton.runtime.driver.active.get_current_target(), dict(options or {})):
            return original(src, target=target, options=options, **rest)

    wrap(triton.compiler.compiler, "compile", compile_)
    triton.compile = triton.compiler.compile = triton.compiler.compiler.compile


def after_first_stage(keep: Callable[[str], None]) -> None:
    """`keep` is given each kernel's TTIR."""

    def add_stages(original: Any, backend: Any, stages: dict[str, Any], *rest: Any, **keywords: Any) -> None:
        original(backend, stages, *rest, **keywords)
        if "ttir" in stages:
            stages["ttir"] = functools.partial(make_and_keep, stages["ttir"])

    def make_and_keep(make: Any, *arguments: Any) -> Any:
        module = make(*arguments)
        keep(str(module))
        return module

    for backend in find("triton.backends", "backends").values():
        wrap(backend.compiler, "add_stages", add_stages)


def around_launches(launching: Launching) -> None:
    import triton

    def run(original: Any, kernel: Any, *arguments: Any, grid: Any, warmup: bool = False, **keywords: Any) -> Any:
        if warmup:
            return original(kernel, *arguments, grid=grid, warmup=warmup, **keywords)
        given = {**dict(zip(kernel.arg_names, arguments)), **keywords}  # noqa: B905
        named = {name: given[name] for name in kernel.arg_names if name in given}
        options = {name: value for name, value in keywords.items() if name not in named and value is not None}
        with launching(kernel, named, grid(named) if callable(grid) else grid, options, False):
            return original(kernel, *arguments, grid=grid, warmup=warmup, **keywords)

    wrap(triton.JITFunction, "run", run)

    def in_inductor(heuristics: ModuleType) -> None:
        with contextlib.suppress(AttributeError):
            _around_inductor_launches(heuristics.CachingAutotuner, launching)

    when_imported("torch._inductor.runtime.triton_heuristics", in_inductor)


def _around_inductor_launches(tuner_class: Any, launching: Launching) -> None:
    @contextlib.contextmanager
    def launch(tuner: Any, config: Any, given: tuple[Any, ...]) -> Iterator[None]:
        arguments, grid = tuner._interpret_args_grid(given, config)
        # A kernel from Inductor's cache comes without its function.
        kernel, meta = tuner.fn if tuner.fn.fn else tuner._reload_kernel().fn, tuner.triton_meta
        known = {**meta.get("constants", {}), **config.kwargs}
        passed = [it.name for it in kernel.params if not it.is_constexpr and it.name in meta["signature"]]
        if len(passed) != len(arguments):
            passed = [name for name in passed if name not in known]
        values = {**known, **dict(zip(passed, arguments))}  # noqa: B905
        options = {"num_warps": config.num_warps, "num_stages": config.num_stages}
        if "device_assert" in kernel.src or "triton_helpers" in kernel.src:
            options.update(debug=True, sanitize_overflow=False)
        named = {name: values[name] for name in kernel.arg_names if name in values}
        with launching(kernel, named, grid, options, not tuner.custom_kernel):
            yield

    def bench(original: Any, tuner: Any, launcher: Any, *arguments: Any, **keywords: Any) -> Any:
        with launch(tuner, launcher.config, arguments):
            return original(tuner, launcher, *arguments, **keywords)

    def run(original: Any, tuner: Any, *arguments: Any, **keywords: Any) -> Any:
        if not tuner.launchers:
            tuner.precompile()
        if len(tuner.launchers) > 1:
            tuner.autotune_to_one_config(*arguments)
        with launch(tuner, tuner.launchers[0].config, arguments):
            return original(tuner, *arguments, **keywords)

    wrap(tuner_class, "bench", bench)
    wrap(tuner_class, "run", run)


def pretend_to_have(backend: str, architecture: int | str, gpu: Any, compiled: Callable[[], None]) -> None:
    """A driver for the GPU with these properties. Kernels are never launched, and `compiled` is called after each."""
    import torch
    import triton

    def benchmark(call: Callable[[], None], *_: Any, quantiles: Any = None, **__: Any) -> Any:
        call()
        return [1.0] * len(quantiles) if quantiles else 1.0

    def compile_only(original: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return original(*arguments, **keywords)
        finally:
            compiled()

    adapter = for_triton(kernels=False)
    target = adapter.target(backend, architecture, gpu.warp_size)
    properties = {
        "max_shared_mem": gpu.shared_memory_per_block_optin,
        "max_num_regs": gpu.regs_per_multiprocessor,
        "max_threads_per_sm": gpu.max_threads_per_multi_processor,
        "multiprocessor_count": gpu.multi_processor_count,
        "warpSize": gpu.warp_size,
        "arch": gpu.gcnArchName,
    }
    driver = StandIn(
        "Triton's driver",
        utils=StandIn("Triton's driver", get_device_properties=lambda *_: properties),
        get_current_device=lambda: 0,
        get_current_stream=lambda *_: 0,
        get_current_target=lambda: target,
        get_benchmarker=lambda: benchmark,
        get_active_torch_device=lambda: torch.device("cpu"),
        get_device_interface=lambda: torch.cuda,
    )
    adapter.activate(driver)
    triton.testing.do_bench = benchmark
    wrap(triton, "compile", compile_only)
    wrap(triton.JITFunction, "run", lambda run, *given, **named: compile_only(run, *given, **named | {"warmup": True}))


# For a script that compares a kernel with its own interpretation. The search drops the lines that it does not need.
INTERPRETED = "InterpretedFunction"
IMPORT_INTERPRETER = "from triton.runtime.interpreter import InterpretedFunction"
INTERPRET_HELPERS = (
    "triton.JITFunction.__call__ = lambda f, *args, **kwargs: InterpretedFunction(f.fn)(*args, **kwargs)"
)
INTERPRET_LOOPS = """\
patch = triton.runtime.interpreter._patch_lang_tensor
index = lambda x: x.handle.data.item()
triton.runtime.interpreter._patch_lang_tensor = lambda t, *s: (patch(t, *s), setattr(t, "__index__", index))"""
