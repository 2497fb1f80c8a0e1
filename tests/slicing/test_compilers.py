"""Failures of Dynamo, of eager layers and of Triton's front end, in code that is spread over packages."""

import re

import pytest
from slicing.slicing_support import Sliced, write_project
from support import needs_triton_36, shrink_command

from shrink.stages.project.files import other_imports

NETWORKS = {
    "site-packages/nets/__init__.py": "from .blocks import Block, Net",
    "site-packages/nets/tools.py": """
        import functools
        REGISTRY = {}
        def register(kind):
            REGISTRY[kind.__name__] = kind
            return kind
        def checked(forward):
            def limit(self, x):
                return x / 2 if x.max() > self.limit else x
            @functools.wraps(forward)
            def wrapper(self, x):
                return forward(self, limit(self, x))
            return wrapper
    """,
    "site-packages/nets/blocks.py": """
        import torch
        from torch import nn
        from . import tools
        @tools.register
        class Block(nn.Module):
            def __init__(self, width):
                super().__init__()
                self.limit, self.layers = 4, nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width))
                self.register_buffer("bias", torch.zeros(width))
            @torch.no_grad()
            @tools.checked
            def forward(self, x):
                x = x.flatten(1)
                return self.layers(x) + self.bias
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.stem, self.block = nn.Conv1d(2, 2, 1), tools.REGISTRY["Block"](6)
            def forward(self, x):
                return self.block(self.stem(x))
    """,
    "test_nets.py": """
        import nets, torch
        class Rows(torch.utils.data.Dataset):
            def __init__(self):
                self.rows = torch.arange(10_000)[:20]
            def __len__(self):
                return 1
            def __getitem__(self, index):
                return torch.ones(10)[self.rows]
        def test_compiled():
            torch.compile(nets.Net(), fullgraph=True, backend="eager", dynamic=False)(torch.ones(1, 2, 3))
        @torch.library.custom_op("own::twice", mutates_args=())
        def twice(x: torch.Tensor) -> torch.Tensor:
            return x * 2
        @twice.register_fake
        def _(x):
            return x.view(7)
        def use(x):
            return torch.ops.own.twice(x)
        def test_operator():
            torch.compile(use, backend="eager")(torch.ones(2))
        class Tally:
            def __init__(self, step):
                self.step = step
            def add(self, x):
                return x.flip(self.step)
        class Loss:
            def __call__(self, x):
                return Tally(5).add(x)
        def test_object():
            torch.compile(Loss(), backend="eager")(torch.ones(2))
        def test_eager():
            nets.Net()(torch.ones(1, 2, 4))
        def test_loader():
            list(torch.utils.data.DataLoader(Rows(), num_workers=1))
    """,
}


BREAKS = {
    "site-packages/layers.py": """
        import torch
        def turn(x):
            return _swap(x)
        def _swap(x):
            return x.t()
        def logged(x):
            torch._dynamo.graph_break()
            return x
    """,
    "test_breaks.py": """
        import torch
        from layers import logged, turn
        def recompiled(x, depth):
            y = turn(x)
            z = torch.add(y, other=2 * logged(x).t())
            return z + (depth in range(6))
        def test_recompiled():
            compiled = torch.compile(recompiled, backend="eager")
            compiled(torch.ones(2, 3), 2)
            compiled(torch.ones(2, 3), 3)
        class Branching(torch.nn.Module):
            axis, logged_below = 12, 0
            def forward(self, x):
                with torch.no_grad():
                    if turn(x).sum() < self.logged_below:
                        return x
                    else:
                        y = x + 1
                        del x
                return (lambda: y.flip(self.axis))()
        def test_in_branch():
            torch.compile(Branching(), backend="eager")(torch.ones(2, 3))
    """,
}


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    variables = {"PYTHONPATH": "site-packages", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return Sliced(
        tmp_path_factory.mktemp("networks"),
        NETWORKS | BREAKS,
        "pytest",
        "-q",
        "test_nets.py",
        "test_breaks.py",
        **variables,
    )


def test_dynamo_s_innermost_frame_comes_first_with_its_options(networks):
    case = networks.first("Data-dependent branching", forked=True)
    assert re.search(r"torch.compile\(limit_?, fullgraph=True, dynamic=False, backend='eager'\)", case.text)
    assert not other_imports(case.text) and not case.files


def test_each_caller_of_that_frame_fails_alike(networks):
    for last_line in ("torch.compile(forward", "test_compiled()"):
        case = next(it for it in networks.scripts("Data-dependent") if last_line in it.text and "Conv1d" in it.text)
        assert not other_imports(case.text) and networks.fails_alike(case, "Data-dependent branching", forked=True)


def test_an_object_that_was_made_while_tracing_has_its_attributes_and_a_callable_one_is_compiled(networks):
    cases = list(networks.scripts("Dimension out of range"))
    inner, outer = (next(it for it in cases if call in it.text) for call in ("compile(add", "compile(Loss()"))
    assert "step = 5" in inner.text
    assert all(networks.fails_alike(it, "Dimension out of range", forked=True) for it in (inner, outer))


def test_a_custom_operator_brings_its_definition(networks):
    assert "register_fake" in networks.first("is invalid for input of size", forked=True).text


def test_a_layer_fails_with_made_up_weights(networks):
    case = networks.first("shapes cannot be multiplied", forked=True)
    assert "Linear(" in case.text and "Conv1d" not in case.text and not case.files


def test_data_that_a_worker_s_failure_needs_is_saved_without_the_rest_of_its_storage(networks):
    case = networks.first("out of bounds", forked=True)
    assert "DataLoader" not in case.text
    assert [len(it) < 4000 for it in case.files.values()] == [True]


@pytest.mark.parametrize(
    ("message", "name", "kept"),
    [
        ("is not a constant", "recompiled", "other=2 * computed_0.t()"),
        ("but got 12", "forward", "with torch.no_grad():\n        y = x + 1"),
    ],
)
def test_the_statements_after_a_break_fail_alone(networks, message, name, kept):
    case = next(it for it in networks.scripts(message) if f"compile({name}" in it.text)
    assert networks.fails_alike(case, message, forked=True)
    assert kept in case.text and "turn(" not in case.text and "logged" not in case.text


def test_the_caller_has_the_library_s_code_that_ran_before_the_break(networks):
    case = next(it for it in networks.scripts("is not a constant") if "y = turn(x)" in it.text)
    assert networks.fails_alike(case, "is not a constant", forked=True)
    assert "x.t()" in case.text and not other_imports(case.text)


KERNELS = {
    "ops/__init__.py": "from .norm import normalise",
    "ops/constants.py": "import triton.language as tl\nEPS = tl.constexpr(1e-6)\nSIZES = [16, 48]",
    "ops/helpers.py": """
        import triton
        import triton.language as tl
        from .constants import *
        @triton.jit
        def offsets(BLOCK: tl.constexpr):
            return tl.arange(0, BLOCK)
        @triton.jit
        def scale(x):
            return x / (tl.sum(x) + EPS)
    """,
    "ops/norm.py": """
        import triton
        import triton.language as tl
        from . import constants, helpers
        from .helpers import scale as rescaled
        @triton.heuristics({"BLOCK": lambda arguments: constants.SIZES[1]})
        @triton.jit
        def kernel(x, BLOCK: tl.constexpr):
            at = x + helpers.offsets(BLOCK)
            tl.store(at, rescaled(tl.load(at)))
        def normalise(x):
            kernel[(1,)](x)
    """,
    "main.py": "import ops, torch\nops.normalise(torch.ones(48))",
}


@needs_triton_36
def test_a_kernel_comes_with_its_helpers_and_constants(tmp_path):
    files = {**KERNELS, "main.py": f"import os\nos.environ['TRITON_INTERPRET'] = '1'\n{KERNELS['main.py']}"}
    sliced = Sliced(tmp_path, files, "python", "main.py")
    case = next(sliced.scripts())
    assert sliced.fails_alike(case, isolated=False)
    # With the bug repaired, all of the kernel runs.
    assert sliced.run(case.with_text(case.text.replace("48", "16")), isolated=False).passed


@needs_triton_36
@pytest.mark.slow
def test_a_kernel_that_is_captured_from_a_file_loses_the_import_of_its_helpers(tmp_path):
    write_project(tmp_path, KERNELS)
    done = shrink_command("main.py", "--target", "sm_90", "--pass", "delete-statements", "-j", 1, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    result = (tmp_path / "main.min.py").read_text()
    assert "ASTSource" in result and not other_imports(result)
