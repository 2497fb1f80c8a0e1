import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def archive_kernel(mean):
    tl.store(mean, tl.load(mean).to(tl.float16, fp_downcast_rounding="rtz"))


triton.compile(ASTSource(archive_kernel, {"mean": "*fp64"}), target=GPUTarget("cuda", 80, 32))
