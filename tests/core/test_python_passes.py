"""For each Python pass, inputs and a candidate that it makes of each. A third item holds facts about the case."""

import json
import sys

import pytest
from core.python_support import kernel, offers

from shrink.passes.python import PYTHON

WRONG = {"failure": "mismatch", "controlled": "yes", "measured": "yes"}
TORCH = "import torch\n"
LOOP = TORCH + "x = id(1)\ntorch.while_loop(lambda {0}: {1}, lambda {0}: {2}, {3})\n"
FUNCTION = (
    TORCH + "class F(torch.autograd.Function):\n    def forward(ctx, {}):\n        return {}\n"
    "    def backward(ctx, {}):\n        return {}\n{}\n"
)
SCAN = "@triton.jit\ndef both({}):\n    return {}\n@triton.jit"

CALL = {"callee": "f", "function": "f", "options": [], "arguments": [["", "2"]], "grad": True, "loss": None}
RECORDING = {"compiled calls": json.dumps({"calls": [CALL], "recipes": {}, "tokens": 50})}

EXAMPLES = {
    "isolate-compiled-calls": [
        (
            TORCH + "def f(x):\n    return -x\nfor n in range(2, 9):\n    print(torch.compile(f)(n))\n",
            TORCH + "def f(x):\n    return -x\ntorch.compile(f)(2)\n",
            RECORDING,
        ),
    ],
    "pick-results": [
        (
            TORCH + "def f():\n    return -id, ~id\ntorch.eye(f())\n",
            TORCH + "def f():\n    return ~id\ntorch.eye(f())\n",
            WRONG,
        ),
    ],
    "delete-unrelated-code": [
        ("a = id(1)\nb = a + 1\nc = 2 - 2\nprint(b, c)\nassert c\n", "c = 2 - 2\nassert c\n", {"failure": "mismatch"}),
    ],
    "clean-up": [(TORCH + "import os\na, b = 2, 3\ntorch.eye(a * b)\n", TORCH + "torch.eye(6)\n")],
    "flatten": [
        (
            TORCH + "class A:\n    def forward(self, x):\n        return -x\nclass B:\n    def __init__(self):\n"
            "        self.a = A()\n    def forward(self, x):\n        return self.a(x) + 1\ntorch.eye(B()(id))\n",
            TORCH + "torch.eye(-id + 1)\n",
        ),
    ],
    "polish": [
        (
            TORCH + "f = lambda x: x.sin()\nx = torch.eye(2).sum(dim=1)\ntorch.compile(f)(x)\n",
            TORCH + "torch.compile(torch.sin)(torch.eye(2).sum(1))\n",
        ),
    ],
    "take-detours": [
        (
            TORCH + "def run(wrap):\n    wrap(id)(1)\n    print()\nrun(torch.compile(mode=1))\nrun(lambda f: f)\n",
            TORCH + "torch.compile(id, mode=1)(1)\nprint()\nid(1)\nprint()\n",
        ),
        (
            TORCH + "@torch.compile\ndef f():\n    x = torch.ones(1)\n    torch.vmap(id)(x, x)\nf()\n",
            TORCH + "x = torch.ones(1)\ntorch.compile(torch.vmap(id))(x, x)\n",
        ),
        (TORCH + "torch.vmap(lambda a, b: a * b)(id, id(1))\n", TORCH + "torch.vmap(lambda a: a * 2.0)(id)\n"),
    ],
    "use-plain-operators": [
        (TORCH + "print(torch.addmm(id, id + 1, len))\n", "print((id + 1) @ len)\n"),
        (TORCH + "print(torch.nn.functional.linear(id, len, abs))\n", "print(id @ len)\n"),
        (TORCH + "print(torch.mul(id, 2).cos().sum())\n", TORCH + "print((-torch.mul(id, 2)).sum())\n"),
        (TORCH + "print(torch.mul(id, 2))\n", "print(id * 2)\n"),
        (TORCH + "torch.eye(2).lerp_(id, 0.5)\n", TORCH + "torch.eye(2).add_(1)\n"),
    ],
    "pass-recorded-values": [
        (
            "def f(x):\n    print(x.size(1))\nf(id(1))\n",
            "def f(x):\n    print(x)\nf(7)\n",
            {"value .f x.size(1)": "7"},
        ),
    ],
    "use-one-size": [
        (
            kernel("p", "tl.store(p + tl.arange(0, 32), 1)", host="k[1,](torch.ones(20, 2))"),
            kernel("p", "tl.store(p + tl.arange(0, 4), 1)", host="k[1,](torch.ones(4, 2))"),
            WRONG,
        ),
    ],
    "remove-dead-code": [
        ("import os, sys\nx = 1\nsys.exit(2)\n", "import sys\nx = 1\nsys.exit(2)\n"),
        ("from os import (path as p, sep, stat)\nprint(p, stat)\n", "from os import path as p, stat\nprint(p, stat)\n"),
        ("import os\nd = {}\nd[id]\n", "d = {}\nd[id]\n"),
        ("def f(x):\n    print(1)\nf(2)\n", "def f():\n    print(1)\nf()\n"),
        ("def f(a, /, b, *, c=1):\n    print(b)\nf(1, id, c=3)\n", "def f(b):\n    print(b)\nf(id)\n"),
        ("f = lambda a, b: b\nprint(f(1, 2))\n", "f = lambda b: b\nprint(f(2))\n"),
        ("print(2 * 3, [4, 5][1])\n", "print(6, [4, 5][1])\n"),
    ],
    "inline-constants": [
        ("n = 4\nprint(n * n)\n", "print(16)\n"),
        ("def f(**k):\n    print(**k)\nf(end='')\n", "def f():\n    print(end='')\nf()\n"),
        ("def f(n):\n    print(n)\nf(2)\nf(2)\n", "def f():\n    print(2)\nf()\nf()\n"),
    ],
    "use-recorded-constants": [("n = id(1)\nprint(n.real)\n", "print(7)\n", {"value . n.real": "7"})],
    "drop-fields": [
        ("class A:\n    x: int\n    y: int\nprint(A(1, 2).y)\n", "class A:\n    y: int\nprint(A(2).y)\n"),
    ],
    "split-assignments": [("a, b = id(1), id(2)\nprint(a, b)\n", "a = id(1)\nb = id(2)\nprint(a, b)\n")],
    "pass-by-position": [
        (kernel("p", "tl.store(p, value=1, mask=True)"), kernel("p", "tl.store(p, 1, True)")),
        (kernel("p", "tl.store(p, tl.gather(p, p, axis=1))"), kernel("p", "tl.store(p, tl.gather(p, p, 1))")),
    ],
    "use-neutral-inputs": [(TORCH + "print(torch.randn(2))\n", TORCH + "print(torch.zeros(2))\n", WRONG)],
    "delete-statements": [("import os\nx = os.sep\nprint(x)\nprint(2)\n", "print(2)\n")],
    "run-one-program": [
        (
            kernel("p, n", "start = tl.program_id(0) * n", "tl.store(p + start, 1)", host="k[8,](torch.ones(4), 2)"),
            kernel("p", "tl.store(p, 1)"),
        ),
    ],
    "store-instead-of-loading": [
        (
            kernel("p", "x = tl.load(p + 9, mask=True)", "tl.store(p, x)"),
            kernel("p", "tl.store(p + 9, 0, True)"),
            {"failure": "gpu fault"},
        ),
    ],
    "cut-kernels": [
        (
            kernel("p", "for i in range(4):", "    x = tl.load(p + i)", "    y = tl.dot(x, x)", "    tl.store(p, y)"),
            kernel(
                "p",
                "for i in tl.range(4, num_stages=3):",
                "    x = tl.load(p + i)",
                "    tl.store(p + tl.zeros(x.shape, tl.int32), x)",
            ),
        ),
    ],
    "store-earlier-values": [
        (
            kernel("p", "x = tl.load(p)", "y = x // 3", "tl.store(p, y)"),
            kernel("p", "x = tl.load(p)", "tl.store(p, x)"),
            {**WRONG, "level": "kernel"},
        ),
    ],
    "drop-offsets": [
        (
            kernel("p", "i = tl.arange(0, 4)", "tl.store(p + i, tl.load(p + i, i < 3), i < 3)"),
            kernel("p", "tl.store(p, tl.load(p))"),
        ),
    ],
    "use-fresh-inputs": [
        (
            TORCH + "x = torch.eye(2).exp()\nprint(x)\n",
            TORCH + "x = torch.randn(2, 2)\nprint(x)\n",
            {"value . torch.eye(2).exp()": "torch.randn(2, 2)"},
        ),
    ],
    "unwrap-blocks": [
        ("try:\n    print(1)\nexcept OSError:\n    print(2)\n", "print(1)\n"),
        ("with open('f'):\n    print(1)\n", "print(1)\n"),
        ("for n in (3, 5):\n    print(n)\n", "print(5)\n"),
        ("for x in iter('ab'):\n    print(x)\n", "x = next(iter('ab'))\nprint(x)\n"),
        ("from os import walk\nfor x in walk():\n    print(x)\n", "print(7)\n", {"value . x": "first 7"}),
        ("for x in ('a',):\n    print(f'{x}')\n", "x = 'a'\nprint(f'{x}')\n"),
        ("if id(1):\n    print(1)\nelif id(2):\n    print(2)\n", "if id(2):\n    print(2)\n"),
        ("if id(1) > 2:\n    pass\n", "id(1) > 2\n"),
        ("match id(1):\n    case 1:\n        print(1)\n    case _:\n        print(2)\n", "print(2)\n"),
    ],
    "simplify-loops": [
        (TORCH + "for x in id(1, 2):\n    torch.eye(1)\n", TORCH + "for x in range(2):\n    torch.eye(1)\n"),
        ("{n: print(n) for n in (1, 2)}\n", "for n in (1, 2):\n    print(n)\n"),
        ("print([id(n) for n in range(3)])\n", "print([id(0)])\n"),
        ("a, b = (id(n) for n in (1, 2))\nprint(a, b)\n", "a = id(2)\nprint(a, a)\n"),
        (
            "print([a - b for a, b in zip(id, abs)], [c for c, d in [*id]])\n",
            "print([id[0] - abs[0]], [c for c, d in [*id]])\n",
        ),
        ("t = {'a': 1}\nprint({k: -v for k, v in t.items()})\n", "t = {'a': 1}\nprint({'a': -t['a']})\n"),
        ("for i, x in enumerate('ab'):\n    print(x)\n", "for x in 'ab':\n    print(x)\n"),
        (
            "def g():\n    for n in 'ab':\n        yield id(n)\nfor x in g():\n    print(x)\n",
            "for n in 'ab':\n    x = id(n)\n    print(x)\n",
        ),
    ],
    "drop-arguments": [
        ("print(1, end='')\n", "print(1)\n"),
        ("print(id.Sequential(dict([('a', abs), ('b', hex)])))\n", "print(id.Sequential(abs, hex))\n"),
        ("print(id(1).cuda(), id(2, device='cuda'))\n", "print(id(1), id(2))\n"),
        ("for x in id(1):\n    pass\nprint(1, end='')\n", "for x in id(1):\n    pass\nprint(1)\n"),
    ],
    "drop-results": [
        (
            TORCH + "torch.scan(lambda *_: ((id, len), abs), (min, max), all)\n",
            TORCH + "torch.scan(lambda *_: (id, abs), min, all)\n",
        ),
        ("t = id(1), id(2), id(3)\na, b, c = t\nprint(a, b)\n", "t = id(1), id(2)\na, b = t\nprint(a, b)\n"),
        (
            TORCH + "torch.while_loop(id, lambda t: ({'a': t['a'], 'b': 1},), ({'a': 2, 'b': 3},))\n",
            TORCH + "torch.while_loop(id, lambda t: ({'a': t['a']},), ({'a': 2},))\n",
        ),
        (
            "def f():\n    return id(1), id(2)\na, b = f()\nprint(b)\n",
            "def f():\n    return id(2)\nb = f()\nprint(b)\n",
        ),
        (
            TORCH + "print(torch.vmap(torch.func.grad(lambda a, b: b, argnums=1), in_dims=(None, 0))(id(1), id(2)))\n",
            TORCH + "print(torch.vmap(torch.func.grad(lambda b: b, argnums=0), in_dims=(0,))(id(2)))\n",
        ),
        (
            TORCH + "torch.cond(id, lambda a, b: -b, lambda c, d: +d, (id(1), id(2)))\n",
            TORCH + "torch.cond(id, lambda b: -b, lambda d: +d, (id(2),))\n",
        ),
        (
            FUNCTION.format("a, b", "-a", "g", "-g, None", "print(F.apply(id(1), 2))"),
            FUNCTION.format("a", "-a", "g", "-g,", "print(F.apply(id(1)))"),
        ),
        (
            FUNCTION.format("a", "-a, +a", "g, h", "-g", "y, z = F.apply(id(1))\nprint(y)"),
            FUNCTION.format("a", "-a", "g", "-g", "y = F.apply(id(1))\nprint(y)"),
        ),
        (
            TORCH + "torch.export.export(lambda a, b: b, (id(1), id(2)), dynamic_shapes={'a': None, 'b': id})\n",
            TORCH + "torch.export.export(lambda b: b, (id(2),), dynamic_shapes={'b': id})\n",
        ),
    ],
    "merge-slots": [
        (
            TORCH + "t = id(1), id(2)\ntorch.vmap(lambda a, b, c: a + b + c)(id, *t)\n",
            TORCH + "t = id(1)\ntorch.vmap(lambda a, b: a + b + b)(id, t)\n",
        ),
        (
            TORCH + "torch.func.grad(lambda p, x: torch.func.functional_call(id, p, x))(id(1), id(2))\n",
            TORCH + "torch.func.grad(lambda x: torch.func.functional_call(id, {}, x))(id(2))\n",
        ),
        (LOOP.format("i, y", "i < 3", "(i + 1, y * i)", "(x, x)"), LOOP.format("i", "i < 3", "(i + 1,)", "(x,)")),
        (
            TORCH + "x = id(1)\ntorch.cond(x, lambda a: -a, lambda b: +b, (x,))\n",
            TORCH + "x = id(1)\ntorch.cond(x, lambda: -x, lambda: +x, ())\n",
        ),
        (
            TORCH + "torch._higher_order_ops.scan(lambda c, x: ((c[0] + x, c[1] * x), x), (id(1), id(2)), id(3))\n",
            TORCH + "torch._higher_order_ops.scan(lambda c, x: (c + x, x), id(1), id(3))\n",
        ),
    ],
    "unwrap-containers": [
        ("def f(p):\n    print(p['w'])\nf({'w': id(1)})\n", "def f(p):\n    print(p)\nf(id(1))\n"),
        (
            TORCH + "layers = torch.nn.ModuleList([id(1)])\nfor layer in layers:\n    print(layer)\n",
            "layers = id(1)\nprint(layers)\n",
        ),
    ],
    "call-directly": [
        (TORCH + "print(torch.cond(id, abs, hex, (1,)))\n", "print(hex(1))\n"),
        ("from torch.utils.checkpoint import checkpoint as c\nc(pow, 1, 2, use_reentrant=False)\n", "pow(1, 2)\n"),
        (
            "class F:\n    def forward(x):\n        return x\n    def setup_context(*_):\n        pass\nF.apply(1)\n",
            "class F:\n    def forward(ctx, x):\n        return x\nF.apply(1)\n",
        ),
        ("from functools import partial\npartial(max, 1, key=id)(2)\n", "max(1, 2, key=id)\n"),
        (TORCH + "torch.func.grad(lambda x: (-x, x), has_aux=True)(1)\n", TORCH + "torch.func.grad(lambda x: -x)(1)\n"),
    ],
    "compile-directly": [
        (TORCH + "torch.compile(lambda x: x.sin())(1)\n", TORCH + "torch.compile(torch.sin)(1)\n"),
        (TORCH + "torch.compile(lambda: max(1, id))()\n", TORCH + "torch.compile(max)(1, id)\n"),
        (TORCH + "def f():\n    id(1)\ntorch.compile(f)()\n", TORCH + "@torch.compile\ndef f():\n    id(1)\nf()\n"),
    ],
    "reuse-tensors": [(TORCH + "print(lambda x: x + torch.ones(1))\n", "print(lambda x: x + x)\n")],
    "shorten-signatures": [
        ("print(lambda a, b, c: a)\n", "print(lambda a, *_: a)\n"),
        ("print(lambda a=1, **b: a)\n", "print(lambda a=1: a)\n"),
        ("print(lambda a=1: a)\n", "print(lambda a: a)\n"),
    ],
    "fill-tables": [
        (
            "T = {}\ndef on(k):\n    def add(f):\n        T[k] = f\n    return add\n"
            "@on(id)\ndef g():\n    pass\nprint(T)\n",
            "def g():\n    pass\nT = {id: g}\nprint(T)\n",
        ),
        ("T = {id: 1}\nprint(abs in T)\n", "print(abs == id)\n"),
    ],
    "bypass-operations": [
        (TORCH + "torch.eye(max(id, {0: -id}.values()))\n", TORCH + "torch.eye(-id)\n"),
        (TORCH + "torch.eye(torch.einsum('a,a', id, -id))\n", TORCH + "torch.eye(-id)\n"),
        ("print(id(1) * id(2))\n", "print(id(2))\n"),
        ("print(int('x'))\n", "int('x')\n"),
        ("print(lambda x: id(x))\n", "print(id)\n"),
        ("print(id(1).topk(2).values)\n", "print(id(1))\n"),
        (TORCH + "torch.nn.functional.mse_loss(id(1), id(2)).backward()\n", "id(1).sum().backward()\n"),
    ],
    "inline-functions": [
        ("def f(x):\n    return id(1)(x)\nprint(f, f)\n", "f = id(1)\nprint(f, f)\n"),
        ("def f():\n    yield -id\nprint(next(f()))\n", "print(-id)\n"),
        ("def f(*_):\n    return (1, 2), 3\nprint(f)\n", "print(lambda *_: ((1, 2), 3))\n"),
        ("def f(a):\n    return id(a) + 1\nprint(f(2))\n", "print(id(2) + 1)\n"),
        ("def f(a):\n    return -a * 2\nprint(f(id(1) + 2))\n", "print(-(id(1) + 2) * 2)\n"),
        ("def f():\n    yield 1, 2\nprint(f())\n", "print([(1, 2)])\n"),
        ("def f(a):\n    return a\nprint(f)\n", "print(lambda a: a)\n"),
        ("print((lambda a: -a)(id))\n", "print(-id)\n"),
        ("def f(a, b):\n    return a - b\nprint(f(*id))\n", "print(id[0] - id[1])\n"),
        (
            "def f(n):\n    def g(x):\n        return x + n\n    return g\nprint(f(2))\n",
            "def g(x):\n    return x + 2\nprint(g)\n",
        ),
        (TORCH + "@torch.compile\ndef f(x):\n    return -x\nf(1)\n", TORCH + "torch.compile(lambda x: -x)(1)\n"),
        (
            "def f(a):\n    x = dict(a=a, x=[a for a in a])\n    return x\nx = id(1)\nprint(f(x), x)\n",
            "x = id(1)\nx_ = dict(a=x, x=[a for a in x])\nprint(x_, x)\n",
        ),
    ],
    "inline-arguments": [
        (kernel("p, n", "tl.store(p, n)", host="k[1,](torch.ones(4), 3)"), kernel("p", "tl.store(p, 3)")),
    ],
    "combine-one-item": [
        (
            kernel("p", "x, y = tl.reduce((tl.load(p), tl.load(p + 1)), 0, both)", "tl.store(p, x - y)").replace(
                "@triton.jit", SCAN.format("a, s, b, t", "a + b, s * t")
            ),
            kernel("p", "x = tl.reduce(tl.load(p + 1), 0, both)", "tl.store(p, x - x)").replace(
                "@triton.jit", SCAN.format("s, t", "s * t")
            ),
        ),
    ],
    "load-as-converted": [
        (
            kernel("p", "tl.store(p, tl.load(p).to(tl.float16))", host='print(k, {"p": "*fp32"})'),
            kernel("p", "tl.store(p, tl.load(p))", host='print(k, {"p": "*fp16"})'),
        ),
    ],
    "store-sums": [
        (
            kernel("p", "i = tl.arange(0, 4)", "tl.store(p + i, i, i < 3)"),
            kernel("p", "i = tl.arange(0, 4)", "tl.store(p, tl.sum(i))"),
        ),
    ],
    "simplify-statements": [
        ("class A(int, metaclass=type):\n    pass\nA()\n", "class A:\n    pass\nA()\n"),
        ("@id\ndef f():\n    print(1)\nf()\n", "def f():\n    print(1)\nf()\n"),
        ("def f(a: int = 1, *b: str) -> int:\n    print(a)\nf()\n", "def f(a=1, *b):\n    print(a)\nf()\n"),
        ("with open('f') as f:\n    print(1)\n", "with open('f'):\n    print(1)\n"),
        ("assert int('x') == 1\n", "int('x')\n"),
        ("a, b = divmod(7, 2)\nprint(b)\n", "b = divmod(7, 2)[1]\nprint(b)\n"),
    ],
    "drop-items": [
        ("print([1, 2, 3], {4: 5})\n", "print([1, 3], {4: 5})\n"),
        ("n = id(1)\nprint(f'a{n}b{n:{n}d}')\n", "n = id(1)\nprint(f'a{n}b')\n"),
    ],
    "compile-dynamically": [
        (TORCH + "for n in (2, 3):\n    torch.compile(id)(n)\n", TORCH + "torch.compile(id, dynamic=True)(3)\n"),
    ],
    "use-constants": [("print(bytes(len(dir())))\n", "print(bytes(1))\n")],
    "use-earlier-values": [
        (TORCH + "a = torch.ones(1)\nb = torch.eye(2)\nprint(a + b)\n", TORCH + "a = torch.ones(1)\nprint(a + a)\n"),
    ],
    "fill-lists": [("x = []\nx.append(1)\nprint(x)\n", "x = [1]\nprint(x)\n")],
    "delete-text-lines": [
        ("# note\nprint(1)\n", "print(1)\n"),
        ('print("""\nint a;\nif (a)\n{\n    a++;\n}\n""")\n', 'print("""\nint a;\n""")\n'),
    ],
    "use-plain-inputs": [
        (TORCH + "print(torch.randn(2))\n", TORCH + "print(torch.ones(2))\n"),
        (TORCH + "print(torch.tensor([7, 3, 5]))\n", TORCH + "print(torch.arange(3))\n"),
        (TORCH + "print(torch.empty_strided((2, 3), (1, 2)))\n", TORCH + "print(torch.empty((2, 3)))\n"),
    ],
    "dissolve-classes": [
        ("class A:\n    m: int\n    n: int = 2\na = A(id)\nprint(a.n)\n", "a = (id, 2)\nprint(a[1])\n"),
        (
            "class A:\n    def f(self):\n        print(1)\nclass B(A):\n    def f(self):\n        super().f()\n"
            "B().f()\n",
            "class B:\n    def a_f(self):\n        print(1)\n    def f(self):\n        self.a_f()\nB().f()\n",
        ),
        (
            "class A:\n    def __init__(self):\n        self.n = id(1)\n    def f(self):\n        self.n += 1\n"
            "A().f()\n",
            "def f():\n    global n\n    n += 1\nn = id(1)\nf()\n",
        ),
        (
            "class A:\n    def __init__(self):\n        self.n = []\n    def f(self):\n        self.n.append(1)\n"
            "def run():\n    A().f()\nrun()\n",
            "def run():\n    def f():\n        n.append(1)\n    n = []\n    f()\nrun()\n",
            WRONG,
        ),
        (
            "class A(range):\n    def __init__(self):\n        super().__init__(2)\n    def forward(self):\n"
            "        print(self.stop)\nA()()\n",
            "def a():\n    print(base.stop)\nbase = range(2)\na()\n",
        ),
        (
            TORCH + "class F(torch.autograd.Function):\n    def forward(ctx, x):\n        return -x\nF.apply(id)\n",
            "def F(x):\n    return -x\nF(id)\n",
        ),
        (
            "class Net:\n    def __init__(self, n):\n        super().__init__()\n"
            "        self.register_buffer('w', id(n))\n    def forward(this, x):\n        return x * this.w\n"
            "print(Net(3)(id))\n",
            "def net(x):\n    return x * w\nw = id(3)\nprint(net(id))\n",
        ),
        ("class A:\n    pass\na = A()\na.n = id(1)\nprint(a.n)\n", "n = id(1)\nprint(n)\n"),
        ("class A:\n    n: int\na = A(n=id(1))\nprint(a.n)\n", "a = id(1)\nprint(a)\n"),
        ("class A(int):\n    def __init__(self):\n        super().__init__(2)\nprint(A())\n", "print(int(2))\n"),
        ("m = id(1)\nm.forward = id(m.forward)\nm()\n", "m = id(1)\nm = id(m)\nm()\n"),
        (
            "class Net:\n    def __init__(self):\n        self.w = id.Parameter()\n    def forward(self):\n"
            "        return self.w\nnet = Net()\nnet.zero_grad()\nprint(net.parameters())\n",
            "w = id.Parameter()\nw.grad = None\nprint([w])\n",
        ),
        ("a = object.__new__(int)\nprint(a)\n", "a = int()\nprint(a)\n"),
        ("a = id(1)\nobject.__setattr__(a, 'n', 2)\nprint(a.n)\n", "a = id(1)\na.n = 2\nprint(a.n)\n"),
    ],
    "shrink-sizes": [
        (TORCH + "torch.ones(3, 5)\n", TORCH + "torch.ones(2, 2)\n"),
        ("print(bytes(512), 512)\n", "print(bytes(16), 16)\n"),
        ("print(bytes(512), 128)\n", "print(bytes(32), 8)\n"),
    ],
    "drop-axes": [
        ("print(id.view(2, 3, 4))\n", "print(id.view(-1, 4))\n"),
        (TORCH + "print(torch.ones(2, 3) + torch.rand(2, 3))\n", TORCH + "print(torch.ones(3) + torch.rand(3))\n"),
        (
            kernel("p", "tl.make_tensor_descriptor(p, [8, 4], [4, 1], [2, 4]).load([0, 0])"),
            kernel("p", "tl.make_tensor_descriptor(p, [4], [1], [4]).load([0])"),
        ),
    ],
    "repeat-operands": [("a = id(1)\nprint(a * id(2))\n", "a = id(1)\nprint(a * a)\n")],
    "inline-variables": [
        ("n = id(1) + 2\nprint(n * 3)\n", "print((id(1) + 2) * 3)\n"),
        ("a, b = divmod(7, 2)\nprint(b)\n", "print(divmod(7, 2)[1])\n"),
    ],
    "shorten-spelling": [
        (
            kernel("p", "tl.store(p, 1)", host="k[1,](torch.nn.functional.linear(torch.eye(2), torch.eye(2)))"),
            kernel("p", "tl.store(p, 1)", host="k[1,](torch.eye(2) @ torch.eye(2).T)"),
        ),
        (TORCH + "print(torch.ones(2, dtype=torch.float16))\n", TORCH + "print(torch.ones(2).half())\n"),
        (TORCH + "print(torch.nn.Parameter(torch.ones(1)))\n", TORCH + "print(torch.ones(1, requires_grad=True))\n"),
        (TORCH + "print(torch.eye(2).sum(dim=1))\n", TORCH + "print(torch.eye(2).sum(1))\n"),
        (TORCH + "from torch._higher_order_ops.cond import cond\ncond()\n", TORCH + "torch.cond()\n"),
        (TORCH + "from torch import nn\nprint(nn.ReLU, torch)\n", TORCH + "print(torch.nn.ReLU, torch)\n"),
        (TORCH + "torch.eye(2)\ntorch.cuda.synchronize()\n", TORCH + "torch.eye(2).cpu()\n"),
    ],
    "shorten-names": [("x_12 = id(1)\nprint(x_12, x_12)\n", "x = id(1)\nprint(x, x)\n")],
    "share-repeats": [("import os\nprint(os.stat(1), os.stat(1))\n", "import os\nx = os.stat(1)\nprint(x, x)\n")],
    "shrink-single-numbers": [
        (TORCH + "torch.eye(id[1])\n", TORCH + "torch.eye(id[0])\n"),
        ("print(0.5)\n", "print(1)\n"),
        ("print(0.5)\n", "print(2)\n"),
        ("print(8, 8)\n", "print(8, 1)\n"),
    ],
}


@pytest.mark.parametrize(
    ("name", "example"), [(name, it) for name in EXAMPLES for it in EXAMPLES[name]], ids=lambda it: str(it)[:30]
)
def test_a_pass_offers_its_edit(name, example):
    before, after, *facts = example
    assert after in offers(name, before, **dict(*facts))


def test_every_pass_has_an_example_and_a_summary():
    assert [it.name for it in PYTHON.passes if not (EXAMPLES.get(it.name) and it.summary.endswith("."))] == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        # `import torch` does not load this module, though a warm server has.
        (
            "shorten-spelling",
            TORCH + "from torch.nn.attention.flex_attention import flex_attention\nflex_attention()\n",
        ),
        ("drop-arguments", TORCH + "torch.vmap(lambda a, b: a.lerp(b, b))(id, id)\n"),
        ("remove-dead-code", FUNCTION.format("a, b", "-a", "g", "-g, None", "F.apply(id, 2).backward()")),
        ("dissolve-classes", TORCH + "class A:\n    def forward(self):\n        id(1)\ntorch.export.export(A())\n"),
        ("use-plain-operators", TORCH + "torch.export.export(id).expand(2)\n"),
        ("inline-constants", "x = id(1)\nx.grad = None\nx.backward()\nprint(x.grad)\n"),
        ("drop-items", TORCH + "torch.cond(id, lambda a, b: a, lambda a, b: b, (id, id))\n"),
        ("drop-results", TORCH + "carry, ys = torch._higher_order_ops.scan(lambda c, x: (-c, -x), id, id)\n"),
        ("unwrap-containers", TORCH + "torch.cond(id, lambda a: a, lambda a: a, (id,))\n"),
    ],
)
def test_a_pass_offers_nothing_that_could_not_run(name, text):
    assert offers(name, text) == []


def test_dead_code_that_uses_itself_outlasts_other_edits():
    text = TORCH + "def f():\n    y = torch.cond(lambda: y)\nf()\nprint(1, end='')\n"
    assert text.replace(", end=''", "") in offers("drop-arguments", text)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs type parameters")
@pytest.mark.parametrize("header", ["class f{}:", "def f{}():"])
def test_type_parameters_go_with_the_annotations(header):
    text = header + "\n    print(1)\nf()\n"
    assert text.format("") in offers("simplify-statements", text.format("[T: int]"))


def test_a_loop_keeps_what_fills_the_list_that_it_waits_for():
    texts = offers("delete-statements", "x = []\nwhile len(x) < 2:\n    print(1)\n    x.append(1)\n")
    assert any("while" in it for it in texts) and all("append" in it for it in texts if "while" in it)


def test_only_a_square_matrix_is_multiplied_by_itself():
    text = TORCH + "a = torch.ones(2, 1)\nb = torch.ones(1, 3)\nprint(a @ b)\n"
    assert TORCH + "a = torch.ones(2, 2)\nprint(a @ a)\n" in offers("repeat-operands", text)


def test_a_range_of_floats_shrinks_with_the_sizes_that_it_must_agree_with():
    text = TORCH + "print(torch.ones(8) + torch.arange(8.0), 8.0)\n"
    assert TORCH + "print(torch.ones(2) + torch.arange(2.0), 8.0)\n" in offers("shrink-sizes", text)


def test_a_skipped_pass_does_not_run_in_a_chain():
    names = {it.name for it in PYTHON.selected((), ["python:dissolve-classes"]).passes}
    assert {it.name for it in PYTHON.passes} - names == {"dissolve-classes", "flatten"}


def test_a_variable_may_hold_a_tuple_or_a_dictionary():
    text = "t = (id(1), id(2)) if id else {}\na, b = t\nprint(b)\n"
    assert "t = id(2) if id else {}\nprint(t)\n" in offers("drop-results", text)
