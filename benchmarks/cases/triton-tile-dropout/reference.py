import triton
from triton.backends.compiler import GPUTarget
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource


@gluon.jit
def kernel():
    choices = gl.allocate_shared_memory(gl.int1, [32, 64], gl.SwizzledSharedLayout(1, 1, 1, [1, 0]))
    choices.store(gl.zeros([32, 64], gl.int1, gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0])))


triton.compile(GluonASTSource(kernel, {}), target=GPUTarget("cuda", 90, 32))
