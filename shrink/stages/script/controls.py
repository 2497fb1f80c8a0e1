"""Keeps the right control in force while a Python case changes form and size."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from shrink.core.case import Case
from shrink.engine.session import Session
from shrink.interesting import controls
from shrink.interesting.failures import Failure, Kind
from shrink.interesting.own_checks import is_wrong_result
from shrink.interesting.predicate import Check
from shrink.interesting.rejection import Reason
from shrink.interesting.signature import SameFailure
from shrink.interesting.wording import loose_pattern
from shrink.passes.python import variations
from shrink.passes.python.analysis.program import Program
from shrink.runners.gpus import needs_gpu
from shrink.runners.job import Job

_KERNELS_FAULT = re.compile(r"BadAccess: line (\d+) (.*)")
# With no control, a mismatch must stay the very same one. In float32 it need only stay far from rounding.
_SAME_MISMATCH, _LIKE_MISMATCH = (0.999, 1.001), (0.01, 100.0)
_MOST_VARIATIONS = 24


def interpreted_forms(case: Case) -> Iterator[Case]:
    """What to warm up for, so that the first kernel does not wait for its control."""
    if needs_gpu(case) and "ASTSource" not in case.text:
        helpers = ", torch._inductor" if "triton_helpers" in case.text or "triton" not in case.text else ""
        yield controls.BOUNDS.job(replace(case, text=f"import numpy, triton, torch{helpers}", profile=None)).case


def _copying(check: Check) -> Check:
    def job(case: Case) -> Job:
        widened = check.job(case)
        return replace(widened, probes=(*widened.probes, "copies"))

    return replace(check, job=job)


_WIDENED = {it: _copying(it) for it in (controls.FLOAT32, controls.FLOAT32_RACES)}


def _near_miss(old: str, new: str, is_measured: bool, case: Case) -> Job:
    text = variations.varied(case.text, old, new, spare_check=not is_measured)
    return Job(case.with_text(text), probes=("undefined",) if is_measured and "torch" in text else ())


class Controls:
    def __init__(self, session: Session) -> None:
        self.session = session
        is_wrong = is_wrong_result(session.failure, session.original.text, session.options.file.parent)
        self.kind = Kind.MISMATCH if is_wrong else session.failure.kind
        """The failure's, with any check of the script's own as a mismatch."""
        self.active: Check | None = None
        self._further: list[Check] = []
        """Checks that go with the active one, or stand in for it."""
        self._varied = ""
        """The literal that the active control changes."""
        self._scale = 1.0
        """The size of the mismatch that must stay the same, as a multiple of the input's."""
        self.failure: Failure | None = None
        """How the best control failed."""

    def release(self) -> None:
        """Before a capture, whose result needs another control."""
        for check in filter(None, (self.active, *self._further)):
            self.session.release(check)
        self.active, self._further, self._varied = None, [], ""
        self._bound_mismatch(None)

    def interpreter_agrees(self) -> bool:
        return self.install() and self.active in (controls.RACES, controls.BOUNDS)

    def install(self) -> bool:
        """Whether a control is in force afterwards."""
        session = self.session
        if self.active is None:
            self.active = self.first_passed_by(session.current) or self._same_lanes()
            if self.active:
                session.require(self.active)
            self._keep_the_kernels_fault()
            if not session.predicate.checks and self.kind is Kind.MISMATCH:
                self._find_near_miss()
            same = (_SAME_MISMATCH[0] * self._scale, _SAME_MISMATCH[1] * self._scale)
            unchecked = None if session.predicate.checks and not self._varied else same
            self._bound_mismatch(_LIKE_MISMATCH if self.active in _WIDENED.values() else unchecked)
        return self.active is not None

    @contextmanager
    def other_values(self) -> Iterator[None]:
        """For edits that change what is compared. Under a near miss, all others must leave the mismatch as it is."""
        session, before = self.session, self.session.current
        if not self._varied:
            yield
            return
        tests = session.predicate.memory.tests
        for digest, (_, rejection) in list(tests.items()):
            if rejection and rejection.reason is Reason.OTHER_MISMATCH:
                del tests[digest]
        self._bound_mismatch(_LIKE_MISMATCH)
        yield
        signature = session.predicate.signature
        if session.current is not before and isinstance(signature, SameFailure):
            now = SameFailure.learn(session.current, session.run(Job(session.current)), signature.patterns)
            sizes = [dict(it.differences).get("absolute", 0) for it in (now or signature, signature)]
            self._scale = sizes[0] / sizes[1] if sizes[1] else 1
        self._bound_mismatch((_SAME_MISMATCH[0] * self._scale, _SAME_MISMATCH[1] * self._scale))

    def look_ahead(self, case: Case) -> None:
        likeliest = self._candidates(case)[:1]
        self.session.executor.prefetch([check.job(case) for check in likeliest])

    def first_passed_by(self, case: Case) -> Check | None:
        self.failure = None
        for check in self._candidates(case):
            # Where the difference is not printed, nothing would keep it from shrinking to rounding.
            if check in _WIDENED.values() and not self.facts()["measured"]:
                continue
            failure = self.session.predicate.try_check(check, case)
            if failure is None:
                return check
            if not self._bad_access():
                self.failure = failure
        return None

    def kernels_fault(self, case: Case) -> str | None:
        """What the kernel does wrong, if that is why the last control did not pass."""
        if found := self._bad_access():
            line = case.text.split("\n")[int(found[1]) - 1].strip()
            return f"its line `{line}` {found[2]}"
        tripped = self.session.failure.kind is Kind.DEVICE_ASSERT and self._asserts()
        return "it trips its assert in the interpreter too" if tripped else None

    def facts(self) -> dict[str, str]:
        signature = self.session.predicate.signature
        measured = isinstance(signature, SameFailure) and signature.differences
        return {
            "failure": self.kind.value,
            "controlled": "yes" if self.session.predicate.checks else "",
            "control": self.active.name if self.active else "",
            "measured": "yes" if measured else "",
            "varied": self._varied,
        }

    def _candidates(self, case: Case) -> list[Check]:
        return [_WIDENED.get(it, it) for it in controls.controls_for(case, self.kind)]

    def _find_near_miss(self) -> None:
        """The same script with another setting or size, where that passes."""
        session, case = self.session, self.session.current
        if "triton.jit" not in case.text or controls.compiles_graphs(case):
            return
        try:
            program, is_measured = Program(case.text), bool(self.facts()["measured"])
        except SyntaxError:
            return
        found = [] if "TRITON_INTERPRET" in case.text + case.command else list(variations.settings(program))
        # A kernel that an edit has broken may be right at round sizes too. Only the same mismatch tells it apart.
        found += variations.sizes(program) if is_measured and program.launches else ()
        for old, values in itertools.islice(dict.fromkeys(found), _MOST_VARIATIONS):
            checks = [
                Check(f"the same script with {new} for {old}", partial(_near_miss, old, new, is_measured))
                for new in values
            ]
            if all(map(self._always_passes, checks)):
                if is_measured:
                    # At the failing size, the interpreter must find the mismatch and no stray access.
                    same = re.compile(loose_pattern(session.failure.message))
                    checks.append(Check("Triton's interpreter, which finds no stray access", controls.RACES.job, same))
                self.active, *self._further = filter(session.require, checks)
                self._varied = old
                return

    def _always_passes(self, check: Check) -> bool:
        """A flaky failure may stay away from one run by chance."""
        self.session.recheck_input()
        session, repeats = self.session, self.session.predicate.repeats
        again = range(repeats.runs_to_see_one() if repeats.rate < 1 else 0)
        passed = session.predicate.try_check(check, session.current) is None
        return passed and all(session.run(check.job(session.current)).passed for _ in again)

    def _keep_the_kernels_fault(self) -> None:
        found = self._bad_access()
        if found and not (self.active or self._further) and self.kind is Kind.GPU_FAULT:
            check = controls.same_fault(found[2])
            self._further = [check] if self.session.require(check) else []

    def _bad_access(self) -> re.Match[str] | None:
        return _KERNELS_FAULT.search(self.failure.message) if self.failure else None

    def _asserts(self) -> bool:
        return self.failure is not None and self.failure.message.startswith("AssertionError")

    def _same_lanes(self) -> Check | None:
        """For a kernel that trips its assert in the interpreter too."""
        if self.session.failure.kind is not Kind.DEVICE_ASSERT or not self._asserts():
            return None
        outcome = self.session.run(controls.lanes_job(self.session.current))
        check = controls.same_lanes(outcome.files.get("lanes", b""))
        return check if outcome.files and not self.session.predicate.try_check(check, self.session.current) else None

    def _bound_mismatch(self, bounds: tuple[float, float] | None) -> None:
        predicate = self.session.predicate
        if bounds and self.facts()["measured"]:
            self.session.recheck_input()
        if isinstance(predicate.signature, SameFailure):
            bounds = _LIKE_MISMATCH if bounds and predicate.signature.varies else bounds
            predicate.signature = replace(predicate.signature, bounds=bounds)
