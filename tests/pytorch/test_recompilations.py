"""Recompilations and graph breaks as failures."""

import pytest
from support import write

import shrink
from shrink.interesting.failures import Kind, identify

RAISED = 'Traceback (most recent call last):\n  File "/lib/torch/a.py", line 1, in f\ntorch._dynamo.exc.'


def limit_hit(reason, limit=8):
    return identify(
        f"W1 torch/_dynamo/convert_frame.py:1] [0/8] torch._dynamo hit config.recompile_limit ({limit})\n"
        "W1 torch/_dynamo/convert_frame.py:1] [0/8]    function: 'f' (a.py:1)\n"
        f"W1 torch/_dynamo/convert_frame.py:1] [0/8]    last reason: 0/7: {reason}\n"
        f"{RAISED}FailOnRecompileLimitHit: Hard failure due to fullgraph=True\n",
        1,
    )


@pytest.mark.parametrize(
    "one, other, is_same",
    [
        ("self._modules['a'].step == 7  # self.step += 1  # a.py:3 in f", "model.step == 2", True),
        ("self.step == 7", "step == 7", False),
        ("len(cache) == 7", "len(G['xs']) == 2", True),
        ("len(cache) == 7", "cache == 7", False),
        (
            "tensor 'X[0]' size mismatch at index 1. expected 6, actual 8",
            "tensor 'w' size mismatch at index 0. expected 2, actual 3",
            True,
        ),
        (
            "tensor 'x' size mismatch at index 1. expected 6, actual 8",
            "tensor 'x' stride mismatch at index 1. expected 6, actual 8",
            False,
        ),
        ("GLOBAL_STATE changed: grad_mode", "GLOBAL_STATE changed: autocast", False),
        ("___check_obj_id(fn, 1403)", "___check_type_id(fn, 1403)", False),
    ],
)
def test_a_recompilation_is_known_by_its_guard(one, other, is_same):
    assert limit_hit(one).kind is Kind.RECOMPILATION
    assert (limit_hit(one).key == limit_hit(other).key) is is_same


def test_recompiling_again_and_again_is_not_recompiling_once():
    assert limit_hit("n == 1", 8).key == limit_hit("n == 1", 3).key != limit_hit("n == 1", 1).key


def test_a_graph_break_is_known_by_what_it_is_about():
    def skipped(name):
        said = f"Attempted to call function marked as skipped\n  Explanation: Dynamo cannot trace `{name}`."
        return identify(f"{RAISED}Unsupported: {said}\n", 1).key

    assert skipped("time.time") != skipped("os.getpid")


SCRIPT = """\
import os
import torch


class Counter(torch.nn.Module):
    step = 0

    def forward(self, x):
        self.step += 1
        return x * self.step


def noisy(x):
    print(x.shape)
    return x + os.getpid()


counter, noisy = torch.compile(Counter(), backend="eager"), torch.compile(noisy, backend="eager")
for size in range(2, 7):
    noisy(torch.ones(size))
    counter(torch.ones(2))
"""


@pytest.mark.parametrize(
    "options, said",
    [
        # The first recompilation, for the size, is by design.
        ({"recompiles": True}, "FailOnRecompileLimitHit: self.step == 2"),
        pytest.param(
            {"graph_break": True, "signature": "getpid"}, "AssertionError: it breaks a graph", marks=pytest.mark.slow
        ),
    ],
)
@pytest.mark.slow
def test_a_script_that_exits_with_0_is_made_to_raise(options, said, tmp_path):
    assert shrink.reduce(write(tmp_path / "a.py", SCRIPT), check=True, **options).signature == said
