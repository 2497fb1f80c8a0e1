import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def integrate_kernel(field):
    tl.atomic_cas(field, 2.0, 1.0)


triton.compile(ASTSource(integrate_kernel, {"field": "*fp32"}), target=GPUTarget("hip", "gfx942", 64))
