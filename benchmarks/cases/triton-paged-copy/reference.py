import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def kernel(a, b):
    i = tl.arange(0, 32)
    tl.store(tl.where(i < 1, a, b + i), 0)


source = triton.compiler.ASTSource(kernel, {"a": "*fp16", "b": "*fp16"}, attrs={(1,): [["tt.pointer_range", 32]]})
triton.compile(source, target=GPUTarget("hip", "gfx942", 64))
