"""What each graph pass makes of a small graph. No PyTorch is needed for that."""

from dataclasses import replace

import pytest
from pass_tables import assert_each_pass_has_a_row

from shrink.passes.graph.form import Comparison, Graph, Step
from shrink.passes.graph.inputs import Value
from shrink.passes.graph.shapes import SHAPES
from shrink.passes.graph.steps import SPELLING, STRUCTURE

MATRIX = Value(True, None, (4, 4), (4, 1))
X = "x = torch.randn(4, 4)"


def graph(text, **fields):
    """Steps stand between semicolons. One that assigns nothing begins with its kind, and `~` gives a spelling."""
    steps = []
    for line in text.split("; "):
        kind, _, source = line.partition(" ")
        if kind in ("output", "setting", "option", "gradient"):
            steps.append(Step(kind, source))
        else:
            source, _, spelling = source.removeprefix("= ").partition(" ~ ")
            is_input = source.startswith("torch.")
            steps.append(Step("input" if is_input else "operation", source, kind, value=MATRIX, spelling=spelling))
    return replace(Graph(tuple(steps)), **fields)


def written(graph):
    return "; ".join(it.statement if it.name else f"{it.kind} {it.source}" for it in graph.steps)


def chain(first, last):
    """`v{first}` is its input."""
    operations = (f"v{index} = v{index - 1}.sin()" for index in range(first + 1, last + 1))
    return "; ".join([f"v{first} = torch.randn(4, 4)", *operations, f"output v{last}"])


TWO = f"{X}; a = x.sin(); b = a.cos(); output b"
SET = f"setting torch.set_grad_enabled(False); option dynamic=True; {TWO}"
ROWS = [
    ("keep-slice", graph(chain(0, 500)), chain(80, 176)),
    ("keep-half", graph(chain(0, 30)), chain(15, 30)),
    ("start-late", graph(chain(0, 20)), chain(18, 20)),
    ("end-early", graph(TWO), f"{X}; a = x.sin(); output a"),
    ("drop-all-settings", graph(SET), TWO),
    ("drop-settings", graph(SET), f"option dynamic=True; {TWO}"),
    ("make-up-data", graph(TWO.replace("randn(4, 4)", "load('x.pt')")), TWO),
    ("drop-outputs", graph(f"{X}; a = x.sin(); b = x.cos(); output a; output b"), f"{X}; b = x.cos(); output b"),
    ("cut-producers", graph(TWO), "a = torch.randn(4, 4); b = a.cos(); output b"),
    (
        "cut-first-layer",
        graph(f"{X}; a = x.T; b = x.sin(); c = a @ b; output c"),
        "a = torch.randn(4, 4); b = torch.randn(4, 4); c = a @ b; output c",
    ),
    ("bypass-operations", graph(TWO), f"{X}; b = x.cos(); output b"),
    ("simplify-gradient", graph(f"gradient sum; {TWO}"), TWO),
    ("respell-operations", graph(f"{X}; a = x.mul(x) ~ x * x; output a"), f"{X}; a = x * x; output a"),
    ("simplify-inputs", graph(TWO), TWO.replace("randn", "ones")),
    ("merge-inputs", graph(f"{X}; y = torch.rand(4, 4); a = x @ y; output a"), f"{X}; a = x @ x; output a"),
    ("use-any-operation", graph(f"{X}; y = torch.rand(4, 4); a = x @ y; output a"), f"{X}; a = x.sin(); output a"),
    ("drop-axes", graph("x = torch.ones(2, 3); a = x.T; output a"), "x = torch.ones(3); a = x.T; output a"),
    (
        "shrink-axes",
        graph("x = torch.ones(8); y = torch.ones(9); a = x[y]; output a"),
        "x = torch.ones(1); y = torch.ones(2); a = x[y]; output a",
    ),
    ("use-patterns", graph(TWO, comparison=Comparison("torch.equal")), TWO.replace("randn(4, 4)", "eye(4)")),
]


@pytest.mark.parametrize(("name", "before", "after"), ROWS, ids=[row[0] for row in ROWS])
def test_a_pass_gives_its_example(name, before, after):
    chosen = next(it for it in (*STRUCTURE, *SPELLING, *SHAPES) if it.name == name)
    assert after in [written(before.edited(edit.replacements)) for edit in chosen.edits(before)]


def test_each_pass_has_a_row():
    assert_each_pass_has_a_row("graph", ROWS)
