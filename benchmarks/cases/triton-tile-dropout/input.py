"""Bias, activation and dropout on tiles, written out transposed, in Gluon."""
import triton
from triton.backends.compiler import GPUTarget
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource


@gluon.jit
def tile_indices(row0, col0, ROWS: gl.constexpr, COLS: gl.constexpr, layout: gl.constexpr):
    rows = row0 + gl.arange(0, ROWS, layout=gl.SliceLayout(1, layout))
    cols = col0 + gl.arange(0, COLS, layout=gl.SliceLayout(0, layout))
    return rows[:, None], cols[None, :]


@gluon.jit
def scramble(counter, seed):
    state = (counter ^ seed).to(gl.uint32)
    for _ in gl.static_range(2):
        state = (state ^ (state >> 15)) * 0x2C1B3C6D
    return (state >> 8).to(gl.float32) / 16777216.0


@gluon.jit
def activate(x, KIND: gl.constexpr):
    if KIND == "silu":
        x = x / (1.0 + gl.exp(-x))
    else:
        x = gl.maximum(x, 0.0)
    return x


@gluon.jit
def row_scales(x_ptr, scale_ptr, M, N, BM: gl.constexpr, BN: gl.constexpr, wide: gl.constexpr):
    row0 = gl.program_id(0) * BM
    total = gl.zeros([BM, BN], gl.float32, wide)
    for col0 in range(0, N, BN):
        rows, cols = tile_indices(row0, col0, BM, BN, wide)
        x = gl.load(x_ptr + rows * N + cols, mask=(rows < M) & (cols < N), other=0.0).to(gl.float32)
        total += x * x
    index = row0 + gl.arange(0, BM, layout=gl.SliceLayout(1, wide))
    gl.store(scale_ptr + index, gl.rsqrt(gl.sum(total, 1) / N + 1e-6), mask=index < M)


@gluon.jit
def dropout_transposed(x_ptr, bias_ptr, scale_ptr, y_ptr, kept_ptr, M, N, seed, rate,
                       BM: gl.constexpr, BN: gl.constexpr, KIND: gl.constexpr,
                       wide: gl.constexpr, tall: gl.constexpr):
    swizzled: gl.constexpr = gl.SwizzledSharedLayout(vec=4, per_phase=1, max_phase=8, order=[1, 0])
    plain: gl.constexpr = gl.SwizzledSharedLayout(vec=1, per_phase=1, max_phase=1, order=[1, 0])
    values = gl.allocate_shared_memory(gl.float16, [2, BM, BN], swizzled)
    choices = gl.allocate_shared_memory(gl.int1, [BM, BN], plain)
    row0 = gl.program_id(0) * BM
    kept = gl.zeros([BM, BN], gl.int32, tall)
    for step in range(gl.cdiv(N, BN)):
        rows, cols = tile_indices(row0, step * BN, BM, BN, wide)
        inside = (rows < M) & (cols < N)
        x = gl.load(x_ptr + rows * N + cols, mask=inside, other=0.0).to(gl.float32)
        x *= gl.load(scale_ptr + rows, mask=rows < M, other=1.0)
        x += gl.load(bias_ptr + cols, mask=cols < N, other=0.0)
        stage = values.index(step % 2)
        stage.store(activate(x, KIND).to(gl.float16))
        choices.store(inside & (scramble(rows * N + cols, seed) >= rate))
        gl.thread_barrier()

        out_rows, out_cols = tile_indices(row0, step * BN, BM, BN, tall)
        keep = choices.load(tall)
        y = gl.where(keep, stage.load(tall).to(gl.float32) / (1.0 - rate), 0.0)
        gl.store(y_ptr + out_cols * M + out_rows, y.to(gl.float16), mask=(out_rows < M) & (out_cols < N))
        kept += keep.to(gl.int32)
    index = row0 + gl.arange(0, BM, layout=gl.SliceLayout(1, tall))
    gl.store(kept_ptr + index, gl.sum(kept, 1), mask=index < M)


WARPS = 4
WIDE = gl.BlockedLayout(size_per_thread=[1, 4], threads_per_warp=[4, 8], warps_per_cta=[WARPS, 1], order=[1, 0])
TALL = gl.BlockedLayout(size_per_thread=[4, 1], threads_per_warp=[8, 4], warps_per_cta=[1, WARPS], order=[0, 1])


def build(kernel, arguments, constants):
    signature = dict(arguments, **{name: "constexpr" for name in constants})
    source = GluonASTSource(kernel, signature, constants)
    return triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": WARPS})


def main():
    tile = {"BM": 32, "BN": 64}
    binaries = [build(row_scales, {"x_ptr": "*fp16", "scale_ptr": "*fp32", "M": "i32", "N": "i32"},
                      {**tile, "wide": WIDE})]
    arguments = {"x_ptr": "*fp16", "bias_ptr": "*fp32", "scale_ptr": "*fp32", "y_ptr": "*fp16",
                 "kept_ptr": "*i32", "M": "i32", "N": "i32", "seed": "i32", "rate": "fp32"}
    for kind in ("silu", "relu"):
        binaries.append(build(dropout_transposed, arguments, {**tile, "KIND": kind, "wide": WIDE, "tall": TALL}))
    for binary in binaries:
        print(binary.name, binary.metadata.shared, len(binary.asm["ptx"]))


if __name__ == "__main__":
    main()
