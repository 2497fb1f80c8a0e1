"""Inputs on which a plain text match ends at another bug. Each is reduced twice: with its guard, and without."""

import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from support import EXAMPLES, needs, needs_triton_36, rerun, write

import shrink
from shrink.driver.reduction import Reduction
from shrink.engine.session import Session
from shrink.interesting import controls, signature
from shrink.interesting.failures import Failure
from shrink.interesting.rejection import Reason, Rejection
from shrink.passes.python import guards
from shrink.passes.python.analysis.program import Program
from shrink.passes.python.general import recorded_values
from shrink.stages.script.controls import Controls


def plain_text_match(patch):
    def rejection_reason(self, case, outcome):
        return (
            None
            if not outcome.passed and all(it.search(outcome.output) for it in self.patterns)
            else Rejection(Reason.OTHER_FAILURE)
        )

    patch.setattr(signature.SameFailure, "rejection_reason", rejection_reason)


def any_hang(patch):
    patch.setattr(
        signature.Hang,
        "rejection_reason",
        lambda self, case, outcome: None if outcome.timed_out else Rejection(Reason.PASSES),
    )


def any_value(patch, watched=recorded_values.watched):
    patch.setattr(recorded_values, "watched", watched)
    patch.setattr(Failure, "is_verdict", False)
    patch.setattr("shrink.stages.script.controls.is_wrong_result", lambda *_: False)


def no_forbidden_features(patch):
    patch.setattr(guards, "forbidden_features", lambda *_: set())


def any_mismatch(patch):
    patch.setattr(Controls, "_bound_mismatch", lambda *_: None)


def any_difference(patch):
    patch.setattr(signature, "rounding", lambda *_: None)


def no_automatic_control(patch):
    any_mismatch(patch)
    patch.setattr(controls, "controls_for", lambda *_: [])


def no_control(patch):
    patch.setattr(Reduction, "_require_control", lambda *_: None)


def no_verifier(patch):
    patch.setattr(Session, "require", lambda *_: True)


def no_pins(patch):
    patch.setattr(Program, "pinned", [])


def fails_with(pattern):
    return lambda result: bool(re.search(pattern, rerun(result).stderr, re.M))


def has(*parts):
    return lambda result: all(re.search(part, result.output.read_text()) for part in parts)


def passes(command):
    def check(result):
        return subprocess.run(f"{command} {result.output}", shell=True, capture_output=True).returncode == 0

    return check


def passes_after(old, new):
    def check(result):
        fixed = result.output.with_name("fixed.py")
        fixed.write_text(result.output.read_text().replace(old, new))
        return subprocess.run([sys.executable, fixed], capture_output=True).returncode == 0

    return check


@dataclass
class Trap:
    text: str
    signature: str
    guard_off: Callable
    same_bug: Callable
    name: str = "trap.py"
    options: dict = field(default_factory=dict)


# Stands for a library with a bug from 100 elements on, and for its release that has none.
KERNELS = """
import os
import numpy as np

def total(x):
    if os.environ.get("FIXED"):
        return np.sum(x, dtype=np.float64)
    return np.sum(np.float32(x)[:100] / np.float32(3)) * 3
"""
FIXED = "FIXED=1 python {}"

TRAPS = {
    "a traceback quotes the signature": Trap(
        """
        import json
        seen = []
        seen.append("[")
        json.loads(seen[0] + "Expecting value")
        """,
        "Expecting value",
        plain_text_match,
        fails_with("^json.decoder.JSONDecodeError: Expecting value"),
    ),
    "a library's wrong value is written into the script": Trap(
        """
        import textwrap
        lines = textwrap.wrap("an_unbreakable_name", 4, break_long_words=False)
        assert len(lines[0]) <= 4, "a line is too wide"
        """,
        "a line is too wide",
        any_value,
        has(r"textwrap\.wrap"),
    ),
    "the script prints the signature": Trap(
        """
        import sys
        weights = []
        written = sys.stdout.write("no division by zero here")
        weights.append(24)
        print(4 / (written - weights[0]))
        """,
        "division by zero",
        plain_text_match,
        fails_with("^ZeroDivisionError"),
    ),
    "the script's own indexing says the same": Trap(
        """
        import random
        sizes = sorted([0, 0, 5])
        last = sizes[2]
        random.Random(last).choices([], k=last)
        """,
        "index out of range",
        plain_text_match,
        fails_with("in choices"),
    ),
    "an edit makes a crash in another place": Trap(
        """
        import ctypes
        cell = ctypes.c_long(8)
        places = [8]
        places.insert(0, ctypes.addressof(cell))
        ctypes.string_at(ctypes.c_long.from_address(places[0]).value)
        """,
        "Segmentation fault",
        plain_text_match,
        fails_with("in string_at"),
    ),
    "a compiler's diagnostic quotes the signature": pytest.param(
        Trap(
            'typedef short lane;\n_Static_assert(sizeof(lane) == 4, "lane width");\n',
            "lane width",
            plain_text_match,
            fails_with("static assertion failed"),
            "trap.txt",
            {"run": "gcc -x c -fsyntax-only {}"},
        ),
        marks=needs("gcc"),
    ),
    "two of Triton's bugs end in the same exception": pytest.param(
        Trap(
            (EXAMPLES / "triton-loop-sum/reference.py")
            .read_text()
            .replace("total * total", "total.to(tl.float8e4nv) * (total + 1).to(tl.float8e4nv)"),
            "PassManager::run failed",
            plain_text_match,
            fails_with("loopResult.hasOneUse"),
            options={"level": "script"},
        ),
        marks=needs_triton_36,
    ),
    "a raise loses its condition": Trap(
        """
        import textwrap
        lines = textwrap.wrap("an_unbreakable_name", 4, break_long_words=False)
        if len(lines[0]) > 4:
            raise RuntimeError("a line is too wide")
        """,
        "a line is too wide",
        no_forbidden_features,
        has("textwrap.wrap"),
    ),
    "an assert is made to fail by itself": Trap(
        """
        import decimal
        tenth = decimal.Decimal(0.1)
        assert tenth * 10 - 1 == 0 or not tenth
        """,
        "AssertionError",
        no_forbidden_features,
        has("Decimal", r"\* 10 - 1 == 0"),
    ),
    "with no control, any two values differ": Trap(
        """
        import numpy as np
        from kernels import total
        x = np.ones(300)
        np.testing.assert_allclose(total(x), np.sum(x), rtol=1e-3)
        """,
        "Not equal to tolerance",
        any_mismatch,
        passes(f"FIXED=1 {sys.executable}"),
    ),
    "the older release fails too": Trap(
        """
        import numpy as np
        from kernels import total
        x = np.ones(300)
        scale = [1, 2][int(total(x) < 200)]
        np.zeros(4).reshape(4 * scale, 1)
        """,
        "cannot reshape",
        no_control,
        passes(f"FIXED=1 {sys.executable}"),
        options={"control": FIXED},
    ),
    "a mismatch shrinks to rounding": Trap(
        """
        import numpy as np
        from kernels import total
        x = np.full(300, 0.1)
        np.testing.assert_allclose(total(x), np.sum(x), rtol=1e-12)
        """,
        "Not equal to tolerance",
        any_difference,
        fails_with(r"Max absolute difference.*: \d+\.\d*$"),
        options={"control": FIXED},
    ),
    "the tolerance is dropped": Trap(
        """
        import numpy as np
        from kernels import total
        x = np.ones(300)
        np.testing.assert_allclose(total(x), np.sum(x), rtol=0.5)
        """,
        "Not equal to tolerance",
        no_forbidden_features,
        has("rtol=0.5"),
        options={"control": FIXED},
    ),
    "the seed is dropped": Trap(
        """
        import numpy as np
        from kernels import total
        np.random.seed(0)
        x = np.random.rand(300)
        np.testing.assert_allclose(total(x), np.sum(x))
        """,
        "Not equal to tolerance",
        no_forbidden_features,
        has("seed"),
        options={"control": FIXED},
    ),
    "a kernel with its bug edited out differs too": pytest.param(
        Trap(
            (EXAMPLES / "triton-interp-dot/reference.py").read_text(),
            "Tensor-likes are not close",
            no_automatic_control,
            lambda result: has(r"tl\.dot")(result) and passes_after("bfloat16", "float")(result),
        ),
        marks=[needs_triton_36, pytest.mark.slow],
    ),
    "a check is edited until it complains": Trap(
        """
        import base64, sys
        def check(text):  # shrink: keep
            sys.exit(len(text) % 4 and "bad " + "padding")
        check(base64.b85encode(b"abcd" * 3))
        """,
        "bad padding",
        no_pins,
        has(r"len\(text\) % 4"),
    ),
    "an edit makes it hang somewhere else": Trap(
        """
        import queue, time
        jobs = queue.Queue(1)
        jobs.put(0)
        pauses = [0, 1000]
        pauses.reverse()
        jobs.put(time.sleep(pauses[1]))
        """,
        "",
        any_hang,
        has(r"put\(.*\n.*put\("),
        options={"hang": 0.4},
    ),
    "invalid MLIR prints the pass's error": pytest.param(
        Trap(
            (EXAMPLES / "vector-mask-generic/input.mlir").read_text(),
            "'vector.mask' op",
            no_verifier,
            passes("mlir-opt-22"),
            "trap.mlir",
            {"run": "mlir-opt-22 --convert-vector-to-scf {}"},
        ),
        marks=needs("mlir-opt-22"),
    ),
}


@pytest.mark.parametrize("guarded", [True, False], ids=["holds", "slips"])
@pytest.mark.parametrize("trap", TRAPS.values(), ids=TRAPS)
def test_trap(trap, guarded, tmp_path, monkeypatch):
    write(tmp_path / "kernels.py", KERNELS)
    monkeypatch.chdir(tmp_path)
    if not guarded:
        # Values seen at run time would take most of these short scripts past their trap in one step.
        monkeypatch.setattr(recorded_values, "watched", lambda view: [])
        # With this in force, a script that checks its own result would never reach the other guards.
        monkeypatch.setattr(guards, "is_unchecked_wrong_result", lambda facts: False)
        trap.guard_off(monkeypatch)
    file = write(tmp_path / trap.name, trap.text)
    result = shrink.reduce(file, signature=trap.signature or (), jobs=1, **trap.options)
    assert trap.same_bug(result) == guarded, result.output.read_text()
