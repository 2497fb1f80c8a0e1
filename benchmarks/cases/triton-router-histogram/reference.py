import triton
import triton.language as tl


@triton.jit
def kernel(p):
    i = tl.arange(0, 2)
    tl.store(p + i, tl.histogram(i.to(tl.int64), 2))


source = triton.compiler.ASTSource(kernel, {"p": "*i32"})
triton.compile(source, triton.backends.compiler.GPUTarget("hip", "gfx942", 64))
