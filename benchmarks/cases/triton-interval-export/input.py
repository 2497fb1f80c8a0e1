"""Ahead-of-time build of the kernels that summarise and archive ensemble forecasts."""
from dataclasses import dataclass, field

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def _merge_moments(mean_a, m2_a, n_a, mean_b, m2_b, n_b):
    n = n_a + n_b
    share = tl.where(n == 0, 0.0, n_b / n)
    gap = mean_b - mean_a
    return mean_a + gap * share, m2_a + m2_b + gap * gap * n_a * share, n


@triton.jit
def _narrow(value, dtype: tl.constexpr, CONSERVATIVE: tl.constexpr):
    if CONSERVATIVE:
        result = value.to(dtype, fp_downcast_rounding="rtz")
    else:
        result = value.to(dtype)
    return result


@triton.jit
def moments_kernel(members, mean_out, spread_out, cells, size,
                   MEMBERS: tl.constexpr, BLOCK: tl.constexpr):
    cell = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    member = tl.arange(0, MEMBERS)
    live = (cell[:, None] < cells) & (member[None, :] < size)
    x = tl.load(members + member[None, :] * cells + cell[:, None], mask=live, other=0.0)
    x = x.to(mean_out.dtype.element_ty)
    mean, m2, n = tl.reduce((x, tl.zeros_like(x), live.to(x.dtype)), 1, _merge_moments)
    tl.store(mean_out + cell, mean, mask=cell < cells)
    tl.store(spread_out + cell, tl.sqrt(m2 / (n - 1)), mask=cell < cells)


@triton.jit
def archive_kernel(mean, spread, climate, anomaly_out, margin_out, scales, cells, z_score,
                   CONSERVATIVE: tl.constexpr, BLOCK: tl.constexpr):
    tile = tl.program_id(0)
    cell = tile * BLOCK + tl.arange(0, BLOCK)
    live = cell < cells
    anomaly = tl.load(mean + cell, mask=live, other=0.0) - tl.load(climate + cell, mask=live, other=0.0)
    sigma = tl.load(spread + cell, mask=live, other=0.0)
    margin = tl.maximum(tl.abs(anomaly) - z_score * sigma, 0.0)
    scale = tl.maximum(tl.max(tl.abs(anomaly), 0), 1e-12)
    stored: tl.constexpr = anomaly_out.dtype.element_ty
    tl.store(scales + tile, scale)
    tl.store(anomaly_out + cell, _narrow(anomaly / scale, stored, False), mask=live)
    tl.store(margin_out + cell, _narrow(margin / scale, stored, CONSERVATIVE), mask=live)


@triton.jit
def restore_kernel(anomaly, scales, climate, out, cells, BLOCK: tl.constexpr):
    tile = tl.program_id(0)
    cell = tile * BLOCK + tl.arange(0, BLOCK)
    live = cell < cells
    value = tl.load(anomaly + cell, mask=live).to(out.dtype.element_ty) * tl.load(scales + tile)
    tl.store(out + cell, value + tl.load(climate + cell, mask=live), mask=live)


@dataclass
class Variant:
    kernel: object
    types: list
    constants: dict = field(default_factory=dict)
    num_warps: int = 4

    def compile(self, target):
        types = self.types + ["constexpr"] * len(self.constants)
        source = ASTSource(self.kernel, dict(zip(self.kernel.arg_names, types)), self.constants)
        return triton.compile(source, target=target, options={"num_warps": self.num_warps})


def variants(work, stored):
    w, s = "*" + work, "*" + stored
    yield Variant(moments_kernel, ["*fp32", w, w, "i32", "i32"], {"MEMBERS": 32, "BLOCK": 16})
    yield Variant(restore_kernel, [s, w, "*fp32", w, "i32"], {"BLOCK": 256}, num_warps=2)
    for conservative in (False, True):
        yield Variant(archive_kernel, [w, w, "*fp32", s, s, w, "i32", "fp32"],
                      {"CONSERVATIVE": conservative, "BLOCK": 256})


PRODUCTS = {
    "wind_speed": ("fp32", "fp16"),
    "surface_pressure": ("fp64", "fp16"),
}

if __name__ == "__main__":
    target = GPUTarget("cuda", 80, 32)
    for product, precisions in PRODUCTS.items():
        for variant in variants(*precisions):
            binary = variant.compile(target)
            print(product, binary.name, len(binary.asm["cubin"]), flush=True)
