"""Kernels that fuse a depth frame into a signed-distance voxel grid."""
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def _transform(pose, row: tl.constexpr, x, y, z):
    base = pose + 4 * row
    return tl.load(base) * x + tl.load(base + 1) * y + tl.load(base + 2) * z + tl.load(base + 3)


@triton.jit
def _cell(coord, inv_size, SIDE: tl.constexpr):
    index = tl.floor(coord * inv_size).to(tl.int32) + SIDE // 2
    return index, (index >= 0) & (index < SIDE)


@triton.jit
def _seed_or_blend(slot, value, weight, UNSET: tl.constexpr):
    blank = tl.full(value.shape, UNSET, value.dtype)
    previous = tl.atomic_cas(slot, blank, value, sem="relaxed")
    fresh = previous == blank
    return tl.where(fresh, 0.0, (value - previous) * weight), fresh


@triton.jit
def unproject_kernel(depth, pose, points, width, count, focal, BLOCK: tl.constexpr):
    pixel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = pixel < count
    z = tl.load(depth + pixel, mask=live, other=0).to(tl.float32) * 0.001
    x = (pixel % width - width // 2) * z / focal
    y = (pixel // width - count // width // 2) * z / focal
    for axis in tl.static_range(3):
        tl.store(points + pixel * 3 + axis, _transform(pose, axis, x, y, z), mask=live)


@triton.jit
def integrate_kernel(points, field, hits, count, inv_size, band,
                     SIDE: tl.constexpr, SAMPLES: tl.constexpr, BLOCK: tl.constexpr):
    point = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = point < count
    x = tl.load(points + point * 3, mask=live, other=0.0)
    y = tl.load(points + point * 3 + 1, mask=live, other=0.0)
    z = tl.load(points + point * 3 + 2, mask=live, other=1.0)
    distance = tl.sqrt(x * x + y * y + z * z)
    for sample in range(SAMPLES):
        offset = band * (2.0 * sample / (SAMPLES - 1) - 1.0)
        stretch = 1.0 + offset / distance
        i, ok_i = _cell(x * stretch, inv_size, SIDE)
        j, ok_j = _cell(y * stretch, inv_size, SIDE)
        k, ok_k = _cell(z * stretch, inv_size, SIDE)
        inside = live & ok_i & ok_j & ok_k
        voxel = tl.where(inside, (i * SIDE + j) * SIDE + k, SIDE * SIDE * SIDE)
        seen = tl.atomic_add(hits + voxel, 1, mask=inside)
        signed = tl.clamp(distance * (1.0 - stretch) / band, -1.0, 1.0)
        delta, fresh = _seed_or_blend(field + voxel, signed, 1.0 / (seen + 1), 2.0)
        tl.atomic_add(field + voxel, delta, mask=inside & ~fresh)


@triton.jit
def crossings_kernel(field, hits, totals, min_hits, SIDE: tl.constexpr):
    plane = tl.program_id(0)
    row = tl.arange(0, SIDE)[:, None]
    col = tl.arange(0, SIDE)[None, :]
    voxel = (plane * SIDE + row) * SIDE + col
    here = tl.load(field + voxel)
    ahead = tl.load(field + voxel + 1, mask=col + 1 < SIDE, other=1.0)
    trusted = tl.load(hits + voxel) >= min_hits
    crossing = trusted & (here * ahead < 0)
    tl.store(totals + plane, tl.sum(crossing.to(tl.int32)))


ARG_TYPES = {
    "depth": "*u16", "pose": "*fp32", "points": "*fp32", "field": "*fp32",
    "hits": "*i32", "totals": "*i32", "width": "i32", "count": "i32",
    "min_hits": "i32", "focal": "fp32", "inv_size": "fp32", "band": "fp32",
}
KERNELS = [
    (unproject_kernel, {"BLOCK": 256}),
    (crossings_kernel, {"SIDE": 64}),
    (integrate_kernel, {"SIDE": 64, "SAMPLES": 5, "BLOCK": 256}),
]


def build(kernel, constants, target):
    signature = {name: ARG_TYPES.get(name, "constexpr") for name in kernel.arg_names}
    source = ASTSource(kernel, signature, constants)
    return triton.compile(source, target=target, options={"num_warps": 4})


if __name__ == "__main__":
    target = GPUTarget("hip", "gfx942", 64)
    for kernel, constants in KERNELS:
        binary = build(kernel, constants, target)
        print(binary.name, "shared bytes:", binary.metadata.shared)
