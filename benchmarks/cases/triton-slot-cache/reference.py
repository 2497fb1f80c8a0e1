import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def flush(pending):
    tl.atomic_xchg(pending + tl.arange(0, 2), 0.0)


triton.compile(ASTSource(flush, {"pending": "*fp32"}), target=GPUTarget("hip", "gfx942", 64))
