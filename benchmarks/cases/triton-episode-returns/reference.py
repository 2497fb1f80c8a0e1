import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def extend(a, b):
    if b != 0:
        a = b
    else:
        a = a + b
    return a


@triton.jit
def kernel(p):
    lane = tl.arange(0, 256)
    tl.store(p + lane, tl.associative_scan(lane, 0, extend))


triton.compile(triton.compiler.ASTSource(kernel, {"p": "*i32"}), target=GPUTarget("cuda", 80, 32))
