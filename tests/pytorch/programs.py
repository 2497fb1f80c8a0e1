"""Small programs around real bugs of PyTorch 2.13. `COMPILE` stands for the call that compiles."""

import pytest

torch = pytest.importorskip("torch")

real_bugs = pytest.mark.skipif(not torch.__version__.startswith("2.13"), reason="needs the bugs of torch 2.13")

# A pattern raises, before Inductor lowers the graph.
SHUFFLE = """
layer = torch.nn.Linear(4, 4)
def f(x):
    y = layer(x).tanh()
    return (y[torch.randperm(3)] + y).softmax(-1)
with torch.no_grad():
    COMPILE(f)(torch.randn(3, 4))
"""
# Inductor's C++ code generator raises KeyError.
FUSION = """
def f(x):
    i = torch.arange(8)
    mask = torch.ones(8, 8)
    mask[i, i[:, None]] = 0
    return (x.tanh() + mask).softmax(1).cos()
COMPILE(f)(torch.randn(8, 8))
"""
SHIFT = """
def f(x):
    x[1:] = x[:-1].clone()
    return x.cos()
torch.manual_seed(0)
x = torch.randn(32, 32)
torch.testing.assert_close(COMPILE(f)(x.clone()), f(x.clone()), rtol=0.01, atol=0.02)
"""
SEGFAULT = """
def f(x):
    return x.cos().sin()
COMPILE(f)(torch.ones(2, requires_grad=True)).sgn().sum().backward()
"""
# Inductor's own switch for testing minifiers: it works in every version.
BROKEN_RELU = """
torch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = {how!r}
def f(x, rows):
    return x[rows].relu().cos()
COMPILE(f)(torch.randn(20, 8), torch.arange(10) * 2)
"""
BROKEN_BACKWARD = """
torch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = {how!r}
class Guided(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.sin() + 1)
    backward = staticmethod(lambda ctx, gradient: gradient.relu())
COMPILE(lambda x: Guided.apply(x))(torch.zeros(2, requires_grad=True)).sum().backward()
"""


def script(folder, program, *, options="", before=""):
    file = folder / "model.py"
    call = f"torch.compile({options})" if options else "torch.compile"
    file.write_text(f"import torch\n{before}\n{program.replace('COMPILE', call)}")
    return file
