"""Classes and run-time values: what a failure of Dynamo's is wrapped in."""

import contextlib
import io
import threading

import pytest
from core.python_support import offers_on, view_of
from support import rerun, write

import shrink
from shrink.passes.python.general import recorded_values
from shrink.runners.job import Job
from shrink.runners.local import LocalRunner, Setup

OBJECTS = """\
from dataclasses import dataclass
@dataclass
class Box:
    label: str
    size: int
    depth: int = 2
class Scale:
    offset = 1
    def __init__(self, factor):
        self.factor = factor
    def times(self, value):
        return value * self.factor
    def __call__(self, value):
        return self.times(value) + self.offset
scale = Scale(id(0) // id(0) + 2)
print(scale(Box("a", 5, depth=3).size), scale.factor)
"""


def printed(text):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(text, {})
    return output.getvalue()


@pytest.mark.parametrize(
    ("name", "gone"),
    [("drop-fields", '"a"'), ("drop-fields", "depth"), ("dissolve-classes", "self"), ("inline-functions", "times")],
)
def test_a_class_loses_a_part_and_the_script_prints_the_same(name, gone):
    (text,) = (it for it in offers_on(name, view_of(OBJECTS)) if gone not in it)
    assert printed(text) == printed(OBJECTS) == "16 3\n"


def test_no_member_is_deleted_while_its_own_class_reads_it():
    texts = offers_on("delete-statements", view_of(OBJECTS))
    assert texts and all("def times" in it for it in texts if "self.times" in it)


def test_a_test_case_becomes_a_call():
    text = "import unittest\nclass Sums(unittest.TestCase):\n    def test_a(self):\n        print(1)\nunittest.main()\n"
    assert offers_on("dissolve-classes", view_of(text)) == ["def test_a():\n    print(1)\ntest_a()\n"]


@pytest.fixture(scope="module")
def watch():
    runner = LocalRunner(Setup(jobs=1))

    def run(text, **facts):
        view = view_of(text)
        job = Job(view.case.with_text(recorded_values.watching_script(view)), probes=("values",), collect=("values",))
        outcome = runner.run(job, threading.Event())
        assert outcome.passed, outcome.stderr
        return view_of(text, **facts, **recorded_values.facts_from(view, outcome.files["values"]))

    yield run
    runner.close()


def test_only_what_never_changes_is_a_constant(watch):
    view = watch("""
        import enum, types
        class Mode(enum.Enum):
            FAST = 1
        config = types.SimpleNamespace(width=16, mode=Mode.FAST, nan=float("nan"))
        for step in (1, 2):
            print(config.width, config.mode, config.nan, step + 10, f"{config.width}")
    """)
    lines = {it.splitlines()[-1].strip().partition(', f"')[0] for it in offers_on("use-recorded-constants", view)}
    assert lines == {
        "print(16, config.mode, config.nan, step + 10",
        "print(config.width, Mode.FAST, config.nan, step + 10",
    }
    assert any("config.nan, 11," in it for it in offers_on("use-fresh-inputs", view))


def test_random_inputs_of_a_comparison_are_made_outside_compiled_code(watch):
    script = """
        import torch
        def f():
            hidden = torch.ones(3).sin()
            return hidden * 2
        torch.testing.assert_close(torch.compile(f, backend="eager")(), f())
    """
    texts = [
        it for it in offers_on("use-fresh-inputs", watch(script, failure="mismatch", controlled="yes")) if "def f" in it
    ]
    assert texts and all(it.index("manual_seed") < it.index("rand(3)") < it.index("def f") for it in texts)


@pytest.mark.slow
def test_a_failure_of_dynamos_loses_its_classes_and_is_blamed_on_dynamo(tmp_path):
    script = """
        import enum
        from dataclasses import dataclass
        import torch
        class Task(enum.IntEnum):
            TAG = 2
        @dataclass
        class Config:
            task: Task
            weights: tuple = (0.5, 1.0)
        class Loss(torch.nn.Module):
            def __init__(self, config):
                super().__init__()
                self.weights = list(config.weights)
            def forward(self, x, step):
                return x.sum() * self.weights[step in range(3)]
        config = Config(Task.TAG)
        torch.compile(Loss(config), dynamic=True)(torch.ones(2), config.task.value)
    """
    try:
        result = shrink.reduce(write(tmp_path / "dynamo.py", script), signature="is not a constant")
    except shrink.NotReproduced:
        pytest.skip("this PyTorch can look for a symbolic number in a range")
    assert result.tokens_after <= 40 and "is not a constant" in rerun(result).stderr
    assert "backend" not in result.output.read_text() and any("points to Dynamo" in it for it in result.notes)


def test_a_watched_script_does_what_the_script_did(watch):
    view = watch("""
        class A:
            class B:
                C = 3
        def f(x):
            match x:
                case A.B.C:
                    return(x + 1) * 2
        assert[f(n) for n in (3,)] == [8]
    """)
    assert view.case.facts["value .f (x + 1) * 2"] == "8"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "inline-constants",
            "import os, sys\nclass A:\n    def f(self):\n        self.path = os.path\nprint(sys.path)\n",
        ),
        ("shorten-names", "from operator import and_, is_, abs as size_\nfrom torch import relu_\nrelu_(1)\n"),
        ("shorten-names", "end_1 = id(1)\ndict(end_1=end_1)\n"),
        ("inline-functions", "def f(n):\n    print(n)\n    print(1)\nid(lambda: f(2))\n"),
        ("inline-functions", "async def f():\n    return 1\nprint(f)\n"),
    ],
)
def test_an_edit_that_would_change_the_meaning_is_not_offered(name, text):
    assert set(offers_on(name, view_of(text))) <= {text, text.replace("size_", "size")}


def test_under_the_eager_control_no_candidate_is_without_its_compile():
    text = "import torch\ntorch.compile(torch.sin)(torch.ones(2))\n"
    assert any("compile" not in it for it in offers_on("bypass-operations", view_of(text)))
    assert all("compile" in it for it in offers_on("bypass-operations", view_of(text, control="eager mode")))
