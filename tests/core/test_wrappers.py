"""The failure inside a wrapper's is the one that counts."""

import subprocess
import sys
from pathlib import Path

import pytest

from shrink.core.case import Case
from shrink.interesting.signature import SameFailure, observe
from shrink.runners.job import Outcome

LOGS = Path(__file__).parents[1] / "data/logs"
CASE = Case("input.py", "", "python {}")
BUG = "import struct\ndef work(*_):\n    struct.unpack('i', b'x')\n"
INNER = "error: unpack requires a buffer of 4 bytes"
PYTEST = ["-m", "pytest", "-p", "no:cacheprovider", "-p", "no:xdist", "-p", "no:hypothesispytest"]


def run(folder, text, *arguments):
    (folder / "input.py").write_text(text)
    done = subprocess.run([sys.executable, *arguments, "input.py"], cwd=folder, capture_output=True, text=True)
    return Outcome(done.returncode, *(it.replace(f"{folder}/input", "input") for it in (done.stdout, done.stderr)))


def messages(outcome):
    return [it.message for it in observe(CASE, outcome)[1]]


def child(code):
    return f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {code!r}], check=True)\n"


@pytest.mark.parametrize("name", ["spawn", "loader", "torchrun"])
def test_the_recorded_wrappers_of_torch(name):
    # In the log of torchrun, the "root cause" is the rank that only lost its peer.
    assert messages(Outcome(1, stderr=(LOGS / f"wrapped_{name}.txt").read_text())) == [INNER]


def test_a_task_that_is_cancelled_afterwards_is_not_the_failure():
    frames = 'Traceback (most recent call last):\n  File "/app/server.py", line 9, in handle\n'
    log = f"{frames}IndexError: no such row\nERROR:asyncio:in callback\n{frames}asyncio.exceptions.CancelledError\n"
    assert messages(Outcome(1, stderr=log)) == ["IndexError: no such row"]


def test_another_error_in_the_same_wrapper_is_another_failure():
    log = (LOGS / "wrapped_torchrun.txt").read_text()
    signature = SameFailure.learn(CASE, Outcome(1, stderr=log), [])
    other = log.replace("struct.error: unpack requires", "ValueError: no process group for")
    assert signature.rejection_reason(CASE, Outcome(1, stderr=log)) is None
    assert signature.rejection_reason(CASE, Outcome(1, stderr=other))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (child(BUG + "work()"), INNER),
        (child(child(BUG + "work()")), INNER),
        (child("import sys; sys.exit('the shard is' + ' bad')"), "the shard is bad"),
        (child("import ctypes; ctypes.string_at(0)"), "Segmentation fault"),
        (BUG + "import multiprocessing\nmultiprocessing.get_context('fork').Pool(1).map(work, [1])", INNER),
    ],
)
def test_a_child_process(tmp_path, text, expected):
    assert messages(run(tmp_path, text)) == [expected]


@pytest.mark.parametrize("style", ["native", "short"])
def test_each_failed_test_of_pytest(tmp_path, style):
    noisy = "    try: [][0]\n    except IndexError: import traceback; traceback.print_exc()\n"
    text = f"def test_a():\n{noisy}    int('x')\ndef test_b():\n    1 / 0\n"
    assert messages(run(tmp_path, text, *PYTEST, f"--tb={style}")) == [
        "ValueError: invalid literal for int() with base 10: 'x'",
        "ZeroDivisionError: division by zero",
    ]


def test_a_child_of_a_test(tmp_path):
    text = "def test_a():\n    " + child(BUG + "work()").replace("\nsubprocess", "\n    subprocess")
    assert messages(run(tmp_path, text, *PYTEST, "--tb=native")) == [INNER]


def test_a_function_of_a_module_may_move_into_the_case(tmp_path):
    (tmp_path / "helper.py").write_text(BUG)
    signature = SameFailure.learn(CASE, run(tmp_path, "import helper\nhelper.work()"), [])
    moved, inlined = run(tmp_path, BUG + "work()"), run(tmp_path, "import struct\nstruct.unpack('i', b'x')")
    assert signature.rejection_reason(CASE, inlined)
    assert signature.rejection_reason(CASE, moved) is None
    assert signature.following(CASE, moved).rejection_reason(CASE, inlined) is None
