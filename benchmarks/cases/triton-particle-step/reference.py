import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def kernel(pos_ptr):
    x = tl.load(pos_ptr + tl.arange(0, 2))
    tl.store(pos_ptr + tl.arange(0, 2), tl.clamp(x, -x, x))


triton.compile(ASTSource(kernel, {"pos_ptr": "*fp64"}), target=GPUTarget("cuda", 90, 32))
