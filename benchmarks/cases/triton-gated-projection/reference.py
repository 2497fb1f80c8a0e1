import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def project(X, K):
    offsets = tl.arange(0, 64)[:, None] + tl.arange(0, 64)
    acc = tl.zeros((64, 64), dtype=tl.float32)
    for step in tl.range(K, warp_specialize=True):
        x = tl.load(X + offsets + step)
        acc = tl.dot(x, x, acc)
    tl.store(X + offsets, acc)


triton.compile(ASTSource(project, {"X": "*fp16", "K": "i32"}), target=GPUTarget("cuda", 90, 32))
