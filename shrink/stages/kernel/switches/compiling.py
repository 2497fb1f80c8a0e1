"""A compile that fails. The step that it fails in is at fault, unless that only refuses what an earlier one made."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from shrink.core.blame import Effect
from shrink.engine.ablation import Finding
from shrink.guest.compat import triton_switches as triton
from shrink.interesting.failures import POISONS_CONTEXT, Failure, Kind
from shrink.interesting.signature import first_failure, observe
from shrink.stages.kernel.switches.trials import (
    LLVM,
    NO_LLVM_OPT,
    NO_PTXAS_OPT,
    TRITON,
    Step,
    Switch,
    Trials,
    skipping,
    steps_of,
)

_CRASHES = (Kind.ASSERTION, Kind.CRASH, Kind.HANG)
_PTXAS_CRASHES = re.compile(r"SIGSEGV|error code -\d|Segmentation fault|[Ii]nternal (compiler )?error")
# A statement that refuses the kernel on purpose, or that only evaluates one of the kernel's own names or calls.
_REFUSAL = re.compile(r"^raise\b|^assert .*, *(f?[\"'(\\]|$)|getattr\(|\(\*+\w")
_PRINTS_LLVM_PASSES = Switch("", variables={"LLVM_IR_ENABLE_DUMP": "1", "DISABLE_LLVM_OPT": "print-before-all"})
_TRYING, _COMPILED = "shrink: trying the other vendor", "shrink: compiled for the other vendor"
_OTHER_VENDOR_FIRST = f"""
import contextlib, sys

def compile_twice(src, target=None, options=None, *, compile=triton.compile, **keywords):
    print({_TRYING!r}, file=sys.stderr, flush=True)
    with contextlib.suppress(Exception):
        own = target or triton.runtime.driver.active.get_current_target()
        compile(src, type(own)(*(("hip", "gfx942", 64) if own.backend == "cuda" else ("cuda", 90, 32))))
        print({_COMPILED!r}, file=sys.stderr, flush=True)
    return compile(src, target, options, **keywords)

if hasattr(triton, "backends"):
    triton.compile = triton.compiler.compile = compile_twice
"""


def fails_to_compile(trials: Trials) -> bool:
    # An autotuner passes over a configuration that does not compile, and the script may then fail in running another.
    is_at_run_time = trials.session.failure.kind in (*POISONS_CONTEXT, Kind.MISMATCH)
    last = trials.steps[-1]
    return not (is_at_run_time or last.ended or last.name == triton.INTERPRETER)


def blame(trials: Trials) -> Finding:
    start = max((number for number, it in enumerate(trials.steps) if it.name == triton.FRONT_END), default=0)
    steps, failure = trials.steps[start:], first_failure(trials.case, trials.outcome) or trials.session.failure
    last = steps[-1]
    if last.name == triton.FRONT_END or not steps[0].is_valid:
        return _in_front_end(steps[0], failure, last.name)
    if last.path or last.name == triton.LOWERING:
        # The verifier has run after each pass, so the IR that this one was given is valid.
        trials.ablation.record(f"only the steps before {last.name}, and the verifier", Effect.PASSES)
        finding = Finding("Triton", last.name, TRITON, last.name)
        if other := _next_to_fail(trials, last, failure):
            trials.session.note(
                f"Without {last.name}, {other} fails in the same way. So the fault is in code that both use, "
                "or in an earlier step that let this IR through."
            )
            finding = replace(finding, name="")
    else:
        finding = _below_the_passes(trials, steps, failure)
    cure = _cure(trials, steps)
    has_front_end = steps[0].name == triton.FRONT_END
    if not cure and last.lowers_to_llvm and has_front_end and not _compiles_for_other_vendor(trials):
        trials.session.note(
            "No optional pass leads up to this, and the kernel did not compile for the other vendor's GPUs either. "
            "So the fault may be the lowering's, or the front end's for accepting the kernel."
        )
        return replace(finding, name="")
    return replace(finding, goes_away_without=(cure.name,), workarounds=(trials.workaround(cure),)) if cure else finding


def _next_to_fail(trials: Trials, failing: Step, failure: Failure) -> str:
    """The later step that takes over the failure when this pass is left out, if one does."""
    if not failing.path or failing.lowers_to_llvm:
        return ""
    switch = skipping([failing])
    if not trials.optional_passes([failing]):
        # A kernel that lacks a pass which it needs must never run.
        switch = replace(switch, python=f"{switch.python}\n{triton.ENDS_BEFORE_LLVM}")
    outcome = trials.judge(switch)[1]
    # Not by the signature, which may name the pass.
    recurs = any(it.key == failure.key for it in observe(trials.case, outcome)[1][:1])
    others = [it.name for it in steps_of(outcome)[-1:] if recurs and it.name != failing.name]
    if others:
        trials.ablation.record(f"without {failing.name}", Effect.FAILS, f"in {others[0]}")
    return "".join(others)


def _compiles_for_other_vendor(trials: Trials) -> bool:
    """If so, the front end was right to accept the kernel, and the lowering that fails on it is at fault."""
    outcome = trials.judge(Switch("", _OTHER_VENDOR_FIRST))[1]
    # The last kernel that was tried is the one that fails, unless an earlier one crashed the other vendor's compiler.
    compiles = _COMPILED in outcome.stderr.rpartition(_TRYING)[2]
    effect = Effect.PASSES if compiles else Effect.UNKNOWN
    trials.ablation.record("compiled for the other of NVIDIA and AMD", effect)
    return compiles


def _in_front_end(step: Step, failure: Failure, fails_in: str) -> Finding:
    """Most errors there are the kernel's."""
    if failure.kind in (*_CRASHES, Kind.DIAGNOSTIC) or not step.is_valid:
        return Finding("Triton", triton.FRONT_END, TRITON, fails_in)
    if step.raised and not _REFUSAL.search(step.raised[2]):
        return Finding("Triton", f"{triton.FRONT_END} ({step.raised[1]})", TRITON, fails_in)
    return Finding("Triton", fails_in=fails_in)


def _below_the_passes(trials: Trials, steps: Sequence[Step], failure: Failure) -> Finding:
    place = steps[-1].name
    if place == triton.PTXAS:
        if failure.kind is Kind.HANG or _PTXAS_CRASHES.search(trials.outcome.stderr):
            return Finding("ptxas", place, TRITON, place)
        refused = _refused_instruction(trials)
    else:
        if place != triton.TRANSLATION:
            started = re.findall(
                r"IR Dump Before (.+?)(?: on \S+)? \*\*\*", trials.judge(_PRINTS_LLVM_PASSES)[1].stderr
            )
            place = started[-1] if started else place
            if failure.kind in _CRASHES:
                return Finding("LLVM", place, LLVM, place)
        refused = triton.DOTTED.findall(failure.message)
    if made := _maker(steps, refused):
        step, word = made
        trials.session.note(f"{step.name} makes `{word}`, which {place} refuses.")
        return Finding("Triton", step.name, TRITON, place)
    return Finding("Triton", tracker=TRITON, fails_in=place)


def _refused_instruction(trials: Trials) -> list[str]:
    number = re.search(r"^ptxas.*, line (\d+); (?:error|fatal)", trials.outcome.output, re.M)
    lines = trials.outcome.files.get(triton.PTX_FILE, b"").decode(errors="replace").split("\n")
    return triton.DOTTED.findall("".join(lines[int(number[1]) - 1 : int(number[1])]))[:1] if number else []


def _maker(steps: Sequence[Step], refused: Iterable[str]) -> tuple[Step, str] | None:
    """The pass that brought in one of these names. What the front end brought in may be the user's own assembly."""
    for word in refused:
        # An op of NVVM is named after the start of its intrinsic.
        makers = [it for it in steps if any(word == new or f"{word}.".startswith(f"llvm.{new}.") for new in it.new)]
        if makers and makers[0].path:
            return makers[0], word
    return None


def _cure(trials: Trials, steps: Sequence[Step]) -> Switch | None:
    """The switch that is nearest to the failure."""
    last = steps[-1]
    if last.name == triton.PTXAS and trials.cures(NO_PTXAS_OPT):
        return NO_PTXAS_OPT
    is_optimized = any(it.name == triton.OPTIMIZER for it in steps)
    if is_optimized and (found := trials.curing_llvm_pass()):
        return found
    if is_optimized and trials.cures(NO_LLVM_OPT):
        return NO_LLVM_OPT
    if trials.optional_passes([last]) and trials.cures(skipping([last])):
        return skipping([last])
    earlier = trials.curing_pass([it for it in steps if it.path != last.path])
    return skipping([earlier]) if earlier else None
