"""What blame does with any stage's findings: the bisections, the workaround, the report and the regression test."""

import json
import random
import subprocess
import sys
from dataclasses import replace

import pytest
from support import EXAMPLES, needs_triton_36, shrink_command, write

import shrink
from shrink.blame import python_tests
from shrink.core.blame import Blame, Effect, ReleaseRow, Releases, Trial
from shrink.core.result import Result
from shrink.core.settings import with_setting
from shrink.driver import blaming, findings, reduction
from shrink.engine.ablation import Finding, Workaround, curing, first_failing
from shrink.runners.executor import Executor, OutOfTime
from shrink.stages.graph import stage as graph

TWO_BUGS = """\
import os
import struct

if not os.environ.get("NO_FIRST") and not os.environ.get("NO_BOTH"):
    struct.unpack("i", b"abc")
if SECOND and not os.environ.get("NO_BOTH"):
    bytes(-1)
"""


@pytest.mark.parametrize("seed", range(20))
def test_bisection_finds_the_boundary_or_admits_that_skipped_steps_hide_it(seed):
    chance = random.Random(seed)
    count = chance.randint(1, 60)
    first, broken = chance.randint(1, count), {it for it in range(1, count) if chance.random() < 0.2}

    def effect_of(steps):
        return Effect.UNKNOWN if steps in broken else Effect.FAILS if steps >= first else Effect.PASSES

    assert first_failing(count, effect_of) == (None if broken & {first - 1, first} else first)


@pytest.mark.parametrize("guilty", [0, 17, 63, None])
def test_one_switch_among_many_costs_few_runs(guilty):
    runs = []

    def without(group):
        runs.append(group)
        return Effect.PASSES if guilty in group else Effect.FAILS

    assert curing(range(64), without) == guilty and len(runs) <= 13


@pytest.fixture
def stand_in_switches(monkeypatch):
    monkeypatch.delenv("SHRINK_NO_BLAME")
    names = ("USELESS", "NO_FIRST", "NO_BOTH")
    found = Finding("Stand-in", "first", workarounds=tuple(Workaround(((it, "1"),)) for it in names))
    monkeypatch.setattr(graph, "STAGE", replace(graph.STAGE, switches=lambda ablation: found))


def reduce_two_bugs(folder, second, **options):
    # The pin keeps the switches in the result, as a compiler's would be.
    text = TWO_BUGS.replace("SECOND", str(second)).replace('BOTH"):', 'BOTH"):  # shrink: keep', 1)
    return shrink.reduce(write(folder / "a.py", text), jobs=1, **options)


@pytest.mark.parametrize("second", [False, True])
def test_the_narrowest_workaround_that_works_is_tried_on_the_input(second, stand_in_switches, tmp_path):
    result = reduce_two_bugs(tmp_path, second)
    culprit = {"component": "Stand-in", "name": "first", "workaround": "NO_FIRST=1", "cures_input": not second}
    assert result.as_json()["culprit"] == culprit
    assert ("may hold a second bug" in result.report.read_text()) is second
    assert ("A broader workaround does cure the input: NO_BOTH=1" in result.notes) is second


def test_a_search_that_uses_up_the_budget_leaves_time_for_blame(stand_in_switches, monkeypatch, tmp_path):
    def use_up_the_budget(session, stage):
        # On a clock that only this moves.
        monkeypatch.setattr(Executor, "seconds", session.remaining())
        assert session.remaining() < 1e-6 < 1000 - session.executor.seconds
        monkeypatch.setattr(Executor, "seconds", 1001.0)
        raise OutOfTime

    monkeypatch.setattr(Executor, "seconds", 0.0)
    monkeypatch.setattr(reduction, "descend", use_up_the_budget)
    monkeypatch.setattr(blaming, "_INPUT_RUNS", 1e6)
    result = reduce_two_bugs(tmp_path, False, budget=1000)
    assert not result.finished and result.culprit.workaround == "NO_FIRST=1"


def test_blame_that_the_budget_ends_says_so_and_not_that_there_are_no_switches(monkeypatch, tmp_path):
    def use_up_the_budget(ablation):
        monkeypatch.setattr(Executor, "seconds", 1001.0)
        raise OutOfTime

    monkeypatch.setattr(graph, "STAGE", replace(graph.STAGE, switches=use_up_the_budget))
    monkeypatch.delenv("SHRINK_NO_BLAME")
    result = shrink.find_culprit(write(tmp_path / "a.py", "bytes(-1)\n"), jobs=1, budget=1000)
    assert findings.terminal_lines(result, with_ablation=True) == ["Culprit: not found"]
    assert any("The budget ended before blame did" in it for it in result.notes)


def test_blame_can_be_turned_off(stand_in_switches, tmp_path):
    result = reduce_two_bugs(tmp_path, False, blame=False)
    assert result.culprit is None and result.blame is None and "Ablation" not in result.report.read_text()


def test_an_error_in_the_switches_does_not_cost_the_report(monkeypatch, tmp_path):
    monkeypatch.delenv("SHRINK_NO_BLAME")
    monkeypatch.setattr(graph, "STAGE", replace(graph.STAGE, switches=lambda ablation: 1 / 0))
    result = reduce_two_bugs(tmp_path, False)
    assert result.culprit is None and "ZeroDivisionError" in result.report.read_text()


def test_the_report_opens_with_what_where_since_when_and_whose():
    result = Result(None, None, "", "KeyError: `|x`", "", 1, 1, 1, 1.0, True, True)
    blame = Blame("Triton", "coalesce", tracker="a/b", ablation=(Trial("without <b>|", Effect.PASSES),))
    releases = Releases("triton", "3.5.1", "3.6.0", "3.8.0", (ReleaseRow("3.5.1", Effect.PASSES),))
    result = replace(result, blame=blame, releases=(releases,))
    assert findings.summary(result) == (
        "Triton fails with `` KeyError: `|x` ``, because of `coalesce`, since triton 3.6.0 (3.5.1 is the last good"
        " release), fixed in triton 3.8.0. It belongs in https://github.com/a/b/issues."
    )
    assert r"| without \<b\>\| | passes |" in "\n".join(findings.sections(result))


def test_a_setting_comes_after_the_variables_and_before_the_compiler():
    script = "from __future__ import annotations\nimport os\nos.environ['A'] = '1'\nimport torch\n"
    assert with_setting(script, "set()").splitlines()[3:] == ["set()", "import torch"]


@pytest.mark.parametrize("forms", [python_tests.methods, python_tests.functions])
def test_a_script_becomes_a_test_that_does_the_same(forms):
    script = 'import math\nn = 0\ndef f():\n    global n\n    n += 1\n    return """a\nb"""\nprint(f(), n)\n'
    printed, scope = [], {"__name__": "test", "print": lambda *values: printed.append(values)}
    exec(list(forms(script, "test_it"))[-1], scope)
    assert not printed
    (scope.get("test_it") or scope["RegressionTests"]().test_it)()
    assert printed == [("a\nb", 1)]


@needs_triton_36
def test_shrink_blame_leaves_a_report_a_test_that_fails_and_a_script_for_git(tmp_path):
    write(tmp_path / "a.py", (EXAMPLES / "triton-fp8-scale/reference.py").read_text())
    result = json.loads(shrink_command("blame", "a.py", "--json", cwd=tmp_path).stdout)
    # Neither vendor's lowering takes this kernel, so the front end may be at fault as well.
    assert result["output"] is None and result["culprit"] is None
    assert "Fails in: `convert-triton-gpu-to-llvm`" in (tmp_path / "a.blame.md").read_text()
    assert {it.name for it in tmp_path.iterdir()} == {
        "a.py",
        "a.blame.md",
        "a_blame_regression.py",
        "a.blame.bisect.py",
    }
    test = subprocess.run([sys.executable, "-m", "pytest", "a_blame_regression.py"], cwd=tmp_path, capture_output=True)
    assert test.returncode == 1 and b"'llvm.fmul' op operand" in test.stdout


def test_shrink_blame_names_the_line_of_a_no_break_space(tmp_path):
    with pytest.raises(shrink.InputError, match=r"not valid Python: line 2: .*U\+00A0"):
        shrink.find_culprit(write(tmp_path / "a.py", "import os\nimport\xa0triton\n"), jobs=1)


def test_shrink_blame_does_not_run_a_strangers_report(tmp_path):
    write(tmp_path / "issue.md", "```python\nopen('ran', 'w')\n```\n")
    done = shrink_command("blame", "issue.md", cwd=tmp_path)
    assert done.returncode == 2 and "is a bug report" in done.stderr and not (tmp_path / "ran").exists()
