"""Ahead-of-time build checks for the kernels of a paged key-value cache."""
import dataclasses
import unittest

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

REGISTRY = {}


@dataclasses.dataclass(frozen=True)
class Device:
    backend: str
    arch: object
    lanes: int = 32

    @property
    def target(self):
        return GPUTarget(self.backend, self.arch, self.lanes)


@dataclasses.dataclass
class Entry:
    kernel: object
    defaults: dict
    small: tuple = ()
    options: dict = dataclasses.field(default_factory=lambda: {"num_warps": 4})

    def type_of(self, name, dtype):
        if name.isupper():
            return "constexpr"
        if name.endswith("_ids"):
            return "*i32"
        if name.endswith("_ptr"):
            return "*" + dtype
        return "fp32" if name == "scale" else "i32"

    def source(self, device, dtype="fp16", **overrides):
        signature = {name: self.type_of(name, dtype) for name in self.kernel.arg_names}
        attrs = {}
        for position, (name, kind) in enumerate(signature.items()):
            if kind.startswith("*"):
                attrs[(position,)] = [["tt.divisibility", 16]]
                if device.backend == "hip" and name in self.small:
                    attrs[(position,)].append(["tt.pointer_range", 32])
        return ASTSource(self.kernel, signature, {**self.defaults, **overrides}, attrs)

    def build(self, device, **kwargs):
        return triton.compile(self.source(device, **kwargs), target=device.target, options=self.options)


def register(name, small=(), **defaults):
    def decorate(kernel):
        REGISTRY[name] = Entry(kernel, defaults, small)
        return kernel
    return decorate


@triton.jit
def locate(page_ids, token, mask, PAGE: tl.constexpr):
    page = tl.load(page_ids + token // PAGE, mask=mask, other=0)
    return page * PAGE + token % PAGE


@register("append", small=("fresh_ptr", "page_ids"), PAGE=16, DIM=64)
@triton.jit
def append_tokens(cache_ptr, fresh_ptr, page_ids, cached, scale, PAGE: tl.constexpr, DIM: tl.constexpr):
    token = tl.program_id(0)
    dim = tl.arange(0, DIM)
    slot = locate(page_ids, cached + token, True, PAGE)
    row = tl.load(fresh_ptr + token * DIM + dim).to(tl.float32)
    tl.store(cache_ptr + slot * DIM + dim, row * scale)


@register("window", small=("fresh_ptr", "out_ptr", "page_ids"), PAGE=16, DIM=64, TOKENS=32, PREFILL=False)
@triton.jit
def read_window(cache_ptr, fresh_ptr, out_ptr, page_ids, cached, total, scale,
                PAGE: tl.constexpr, DIM: tl.constexpr, TOKENS: tl.constexpr, PREFILL: tl.constexpr):
    token = tl.program_id(0) * TOKENS + tl.arange(0, TOKENS)
    dim = tl.arange(0, DIM)
    old = token < cached
    rows = cache_ptr + locate(page_ids, token, old, PAGE) * DIM
    if PREFILL:
        rows = tl.where(old, rows, fresh_ptr + (token - cached) * DIM)
    valid = (token < total)[:, None]
    block = tl.load(rows[:, None] + dim[None, :], mask=valid, other=0.0).to(tl.float32)
    norm = tl.rsqrt(tl.sum(block * block, 1) / DIM + 1e-5)
    tl.store(out_ptr + token[:, None] * DIM + dim[None, :], block * norm[:, None] * scale, mask=valid)


@register("fork", small=("from_ids", "to_ids"), SIZE=1024)
@triton.jit
def fork_pages(cache_ptr, from_ids, to_ids, pairs, SIZE: tl.constexpr):
    item = tl.arange(0, SIZE)
    for pair in range(tl.program_id(0), pairs, tl.num_programs(0)):
        source = tl.load(from_ids + pair).to(tl.int64)
        copy = tl.load(to_ids + pair).to(tl.int64)
        tl.store(cache_ptr + copy * SIZE + item, tl.load(cache_ptr + source * SIZE + item))


class BuildTest(unittest.TestCase):
    devices = {"cubin": Device("cuda", 80), "hsaco": Device("hip", "gfx942", lanes=64)}

    def check(self, name, **kwargs):
        for artefact, device in self.devices.items():
            with self.subTest(kernel=name, arch=device.arch):
                binary = REGISTRY[name].build(device, **kwargs)
                self.assertIn(artefact, binary.asm)
                self.assertLessEqual(binary.metadata.shared, 64 * 1024)

    def test_registry(self):
        self.assertEqual(sorted(REGISTRY), ["append", "fork", "window"])

    def test_append(self):
        self.check("append", dtype="bf16", DIM=128)

    def test_fork(self):
        self.check("fork")

    def test_window(self):
        for variant in ({"TOKENS": 16}, {"PREFILL": True}):
            self.check("window", **variant)


if __name__ == "__main__":
    unittest.main()
