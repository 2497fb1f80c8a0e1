"""A script's compiled function is called with inputs like those of a real run, which a probe records."""

import textwrap
import threading

import pytest
from core.python_support import offers_on, view_of

from shrink.passes.python.general import recorded_values
from shrink.runners.job import Job
from shrink.runners.local import LocalRunner, Setup

WRONG = {"failure": "mismatch", "controlled": "yes", "measured": "yes"}


@pytest.fixture(scope="module")
def watch():
    runner = LocalRunner(Setup(jobs=1))

    def run(text, **facts):
        view = view_of(text)
        watching = view.case.with_text(recorded_values.watching_script(view))
        outcome = runner.run(Job(watching, probes=("eager", "values"), collect=("values",)), threading.Event())
        assert outcome.passed, outcome.stderr
        return view_of(text, **facts, **recorded_values.facts_from(view, outcome.files["values"]))

    yield run
    runner.close()


def isolated(view):
    return offers_on("isolate-compiled-calls", view)


def code(text):
    return textwrap.dedent(text).lstrip("\n")


MODEL = """
import torch
from typing import NamedTuple
torch._dynamo.config.capture_scalar_outputs = True
class Batch(NamedTuple):
    rows: torch.Tensor
class Net(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer = torch.nn.Linear(width, 1)
    def forward(self, batch):
        return {"score": self.layer(batch.rows)}
"""
TRAINING = """
def batches(width):
    for size in (2, 3):
        yield Batch(-torch.ones(size, width))
def train(wrap, settings):
    net = Net(settings["width"])
    step = wrap(net)
    losses = [step(it)["score"].mean() for it in batches(settings["width"])]
    torch.stack(losses).sum().backward()
    return net.layer.weight.grad * 0
first, second = train(torch.compile(dynamic=True), {"width": 4}), train(lambda it: it, {"width": 4})
torch.testing.assert_close(first, second, atol=0.1, rtol=0)
"""


def test_objects_are_made_again_and_the_second_form_has_two_calls_and_a_backward_pass(watch):
    once, twice = isolated(watch(MODEL + TRAINING, failure="exception"))
    made = code(MODEL) + "net = Net(4)\nbatch = Batch(-torch.ones(2, 4))\n"
    assert once.startswith(made) and once.endswith("torch.compile(net, dynamic=True)(batch)\n")
    assert twice.count("['score'].sum().backward()") == 2 and "def train" not in twice


def test_a_wrong_result_keeps_its_check_and_every_form_passes_in_eager_mode(watch):
    forms = isolated(watch(MODEL + TRAINING + "print('done', first.shape, second.shape)\n" * 3, **WRONG))
    assert ["def run" in it for it in forms] == [False, True, True] and "autograd.grad" in forms[2]
    for text in forms:
        assert text.endswith(", atol=0.1, rtol=0)\n") and "def train" not in text
        watch(text)


def test_a_decorated_closure_takes_its_variables_along(watch):
    script = """
        import torch
        def main(count):
            shift = torch.arange(count) * 2.0
            @torch.compile(fullgraph=True)
            def step(x):
                return x + shift
            with torch.no_grad():
                print([step(torch.ones(count).cumsum(0) * turn).tolist() for turn in range(count)], "in all", count)
        main(3)
    """
    assert isolated(watch(script, failure="exception")) == [
        code("""
            import torch
            shift = torch.rand(3)
            def step(x):
                return x + shift
            with torch.no_grad():
                torch.compile(step, fullgraph=True)(torch.rand(3))
        """)
    ]


def test_a_value_from_outside_stays_out_of_the_call(watch):
    script = """
        import os, torch
        def show(name, **further):
            print(name, further)
        name = os.getcwd() + "SECRET".lower() + os.getcwd() + os.getcwd()
        torch.compile(show)(name)
        torch.compile(print)(*{}.items())
        torch.compile(lambda **given: given)(**{name: 1})
    """
    texts = isolated(watch(script, failure="exception"))
    assert texts[0].endswith("torch.compile(show)('x')\n") and not any("secret" in it for it in texts)


def test_an_object_that_a_library_hands_back_gives_way_to_the_call_that_made_it(watch):
    script = "import itertools\nimport torch\nprint(next(itertools.islice([torch.nn.ReLU()], 1)))\n"
    assert "import torch\nprint(torch.nn.ReLU())\n" in offers_on("use-fresh-inputs", watch(script))


def test_watching_keeps_no_generator_alive(watch):
    script = """
        import torch
        def turns():
            with torch.no_grad():
                yield 1
        first = next(enumerate(turns()))
        print(torch.is_grad_enabled())
    """
    assert any(it.endswith("print(True)\n") for it in offers_on("use-fresh-inputs", watch(script)))
