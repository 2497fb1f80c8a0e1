import triton
import triton.language as tl


@triton.jit
def kernel(p):
    block = tl.make_block_ptr(p, [1], [1], [0], [1], [0])
    while tl.load(block).sum() > 0:
        block = block.advance([1])
    tl.store(block, tl.load(block))


source = triton.compiler.ASTSource(kernel, {"p": "*i32"})
triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32))
