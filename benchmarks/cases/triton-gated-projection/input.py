"""Ahead-of-time build of the feed-forward block: RMS norm, up projection, down projection."""
import argparse

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TILES = {
    "small": dict(BM=64, BN=64, BK=32, GROUP=4),
    "large": dict(BM=128, BN=128, BK=64, GROUP=8),
}


@triton.jit
def tile_coordinates(pid, M, N, BM: tl.constexpr, BN: tl.constexpr, GROUP: tl.constexpr):
    tiles_m = tl.cdiv(M, BM)
    per_group = GROUP * tl.cdiv(N, BN)
    first = (pid // per_group) * GROUP
    height = min(tiles_m - first, GROUP)
    return first + (pid % per_group) % height, (pid % per_group) // height


@triton.jit
def activate(x, KIND: tl.constexpr):
    if KIND == "silu":
        x = x * tl.sigmoid(x)
    elif KIND == "gelu":
        x = 0.5 * x * (1.0 + tl.erf(x * 0.7071067811865476))
    elif KIND == "relu2":
        x = tl.maximum(x, 0.0)
        x = x * x
    return x


@triton.jit
def rms_norm(X, Gain, Y, K, eps, WIDTH: tl.constexpr):
    row = tl.program_id(0)
    cols = tl.arange(0, WIDTH)
    inside = cols < K
    x = tl.load(X + row * K + cols, mask=inside, other=0.0).to(tl.float32)
    inverse = tl.rsqrt(tl.sum(x * x, axis=0) / K + eps)
    gain = tl.load(Gain + cols, mask=inside, other=1.0)
    tl.store(Y + row * K + cols, (x * inverse * gain).to(Y.dtype.element_ty), mask=inside)


@triton.jit
def project(X, W, Bias, Gate, Y, M, N, K, stride_x, stride_w, stride_y,
            BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, GROUP: tl.constexpr,
            HAS_BIAS: tl.constexpr, GATED: tl.constexpr, ACT: tl.constexpr, OVERLAP: tl.constexpr):
    tile_m, tile_n = tile_coordinates(tl.program_id(0), M, N, BM, BN, GROUP)
    rows = tile_m * BM + tl.arange(0, BM)
    cols = tile_n * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    acc = tl.zeros((BM, BN), dtype=tl.float32)
    for step in tl.range(0, tl.cdiv(K, BK), warp_specialize=OVERLAP):
        ks = step * BK + depth
        x = tl.load(X + rows[:, None] * stride_x + ks[None, :], mask=ks[None, :] < K, other=0.0)
        w = tl.load(W + ks[:, None] * stride_w + cols[None, :], mask=ks[:, None] < K, other=0.0)
        acc = tl.dot(x, w, acc)
    if HAS_BIAS:
        acc += tl.load(Bias + cols, mask=cols < N, other=0.0)[None, :]
    acc = activate(acc, ACT)
    where = rows[:, None] * stride_y + cols[None, :]
    inside = (rows[:, None] < M) & (cols[None, :] < N)
    if GATED:
        acc *= tl.load(Gate + where, mask=inside, other=0.0).to(tl.float32)
    tl.store(Y + where, acc.to(Y.dtype.element_ty), mask=inside)


def signature_of(kernel, dtype, constants):
    signature = {}
    for name in kernel.arg_names:
        if name in constants:
            signature[name] = "constexpr"
        elif name in ("X", "W", "Y", "Gate"):
            signature[name] = "*" + dtype
        elif name in ("Bias", "Gain"):
            signature[name] = "*fp32"
        else:
            signature[name] = "fp32" if name == "eps" else "i32"
    return signature


def build(kernel, args, **constants):
    source = ASTSource(kernel, signature_of(kernel, args.dtype, constants), constants)
    options = {"num_warps": args.warps, "num_stages": args.stages}
    binary = triton.compile(source, target=GPUTarget("cuda", args.arch, 32), options=options)
    print(f"{binary.name:12s} shared={binary.metadata.shared:6d} ptx={len(binary.asm['ptx'])}")
    return binary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", type=int, default=90)
    parser.add_argument("--dtype", choices=["fp16", "bf16"], default="fp16")
    parser.add_argument("--hidden", type=int, default=768)
    parser.add_argument("--tile", choices=sorted(TILES), default="small")
    parser.add_argument("--warps", type=int, default=4)
    parser.add_argument("--stages", type=int, default=3)
    args = parser.parse_args()

    tile = TILES[args.tile]
    build(rms_norm, args, WIDTH=triton.next_power_of_2(args.hidden))
    build(project, args, HAS_BIAS=True, GATED=True, ACT="silu", OVERLAP=args.arch >= 90, **tile)
    build(project, args, HAS_BIAS=False, GATED=False, ACT="none", OVERLAP=False, **tile)


if __name__ == "__main__":
    main()
