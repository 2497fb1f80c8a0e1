"""Reading and reducing command lines."""

import pytest
from pass_tables import assert_each_pass_has_a_row

from shrink.core.case import Case
from shrink.passes.command import COMMAND
from shrink.stages.mlir.pipeline import reproducer_flag


def commands(line, passes=COMMAND.passes):
    case = Case("a.mlir", "", line)
    return {it.command for each in passes for edit in each.edits(case) for it in COMMAND.build(case, edit)}


ROWS = [
    ("drop-commands", "opt {} | llc", "opt {}"),
    ("drop-passes", "opt --a --b {}", "opt --a {}"),
    ("drop-options", "opt --a='x=1 y=2' {}", "opt --a='x=1' {}"),
    ("flatten-pipeline", "opt --pass-pipeline='builtin.module(a,b)' {}", "opt --a --b {}"),
]


@pytest.mark.parametrize(("name", "before", "after"), ROWS)
def test_a_pass_gives_its_example(name, before, after):
    assert after in commands(before, COMMAND.selected([name], ()).passes)


def test_each_pass_has_a_row():
    assert_each_pass_has_a_row("command", ROWS)


def test_a_pipeline_loses_passes_options_and_nests():
    assert commands("opt --pass-pipeline='builtin.module(a,func.func(b{x=1 y=2}))' {}") == {
        "opt --pass-pipeline='builtin.module(func.func(b{x=1 y=2}))' {}",
        "opt --pass-pipeline='builtin.module(a)' {}",
        "opt --pass-pipeline='builtin.module(a,func.func(b{y=2}))' {}",
        "opt --pass-pipeline='builtin.module(a,func.func(b{x=1}))' {}",
        "opt --pass-pipeline='builtin.module(a,b{x=1 y=2})' {}",
        "opt --a --b='x=1 y=2' {}",
    }


def test_flags_go_with_their_values_and_the_output_stays():
    assert commands("A=1 opt --a --target cpu {} -o /dev/null") == {
        "A=1 opt --a {} -o /dev/null",
        "A=1 opt --target cpu {} -o /dev/null",
    }


@pytest.mark.parametrize("pipeline", ["a(b", "a)b", "(", "a{", "a(" * 5000, ""])
def test_a_broken_pipeline_is_left_alone(pipeline):
    assert all("{}" in line for line in commands(f"opt --cse --pass-pipeline='{pipeline}' {{}}") or [""])


def test_a_reproducers_pipeline_becomes_a_flag():
    text = '{-# external_resources: { mlir_reproducer: { pipeline: "builtin.module(a{ }, b{ x=1 })" } } #-}'
    assert reproducer_flag(text) == "--pass-pipeline='builtin.module(a,b{x=1})'"
