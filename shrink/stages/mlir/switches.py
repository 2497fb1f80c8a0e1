"""Which part of MLIR, or of a compiler that is built on it, is at fault.

A pass is guilty when it fails alone on IR that verifies, or when it is the first whose output does not verify.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from shrink.core.blame import Effect
from shrink.core.case import Case
from shrink.core.command import segments
from shrink.engine.ablation import Ablation, Finding, first_failing
from shrink.interesting.crash_stacks import crash_stack
from shrink.interesting.failures import Kind
from shrink.interesting.signature import describe, first_failure
from shrink.passes import command
from shrink.runners.job import Job
from shrink.stages import llvm_switches
from shrink.stages.calls import Call, calls_of, failing_call, in_each_call, with_flags
from shrink.stages.mlir import workarounds
from shrink.stages.mlir.pass_flags import OPT_TOOLS, NamedPass, passes_in, without
from shrink.stages.mlir.pipeline import local_reproducer, reproducer_flag, spelled_out, without_output
from shrink.stages.mlir.rewrites import Rewrite, guilty_rewrite
from shrink.stages.mlir.tools import PRINTED, named_in, output_of

_GENERIC = "--mlir-print-op-generic"
_NO_REWRITE = Rewrite()
_DRIVERS = re.compile(r".*-compile|firtool")
_PROJECTS = {
    "iree": ("IREE", "iree-org/iree"),
    "triton": ("Triton", "triton-lang/triton"),
    "torch-mlir": ("Torch-MLIR", "llvm/torch-mlir"),
    "stablehlo": ("StableHLO", "openxla/stablehlo"),
    "onnx-mlir": ("ONNX-MLIR", "onnx/onnx-mlir"),
    "circt": ("CIRCT", "llvm/circt"),
    "firtool": ("CIRCT", "llvm/circt"),
    "mlir-": ("MLIR", "llvm/llvm-project"),
}
# The input cannot run without these, so leaving one out says nothing about a wrong result.
_LOWERING = re.compile(r"convert|lower|-to-|bufferiz|finalize|reconcile|expand-strided|legalize|outlining|sparsif")
_NOT_FOR_ONE_PASS = re.compile(r"--?(o\b|pass-pipeline|p\b|c\b|split-input-file|verify-diagnostics|emit-bytecode)")
_OP_NAME = re.compile(r"""error: .*?['"]([a-z_]+\.[\w.]+)['"]""", re.DOTALL)


class _Step(NamedTuple):
    """One pass of one call."""

    call: Call
    named: NamedPass

    @property
    def as_last(self) -> Case:
        text = self.call.text
        later = (it for it in passes_in(text) if it.span.start > self.named.span.start)
        return self.call.as_last(without_output(without(text, later)))


def switches(ablation: Ablation) -> Finding | None:
    case = replace(ablation.case, command=spelled_out(ablation.case.command, ablation.case.text))
    ours = [it for it in calls_of(case) if _is_compiler(it)]
    if not ours:
        return None
    call = failing_call(ablation, case)
    if of_llvm := llvm_switches.in_compiler(ablation, call):
        return of_llvm
    if "translate" in call.tool:
        finding = _made_bad_ir(ablation, _steps(call.earlier)) or _in_translation(ablation, call)
    elif _is_compiler(call):
        finding = _from_reproducer(ablation, call) or _by_bisection(ablation, call)
    else:
        finding = _made_bad_ir(ablation, _steps(call.earlier)) or _in_compiled_code(ablation, call)
        if not finding.name and (of_llvm := llvm_switches.in_compiled_code(ablation, call)):
            return of_llvm
    tool = (call if _is_compiler(call) else ours[0]).tool
    component, tracker = next((it for start, it in _PROJECTS.items() if tool.startswith(start)), ("MLIR", ""))
    if _DRIVERS.fullmatch(call.tool):
        finding = replace(finding, workarounds=(*workarounds.for_driver(call),))
    return replace(finding, component=component, tracker=tracker, fails_in=finding.fails_in or call.tool)


def _is_compiler(call: Call) -> bool:
    return bool(OPT_TOOLS.fullmatch(call.tool) or _DRIVERS.fullmatch(call.tool) or call.tool.endswith("-translate"))


def _steps(calls: Sequence[Call]) -> list[_Step]:
    return [_Step(call, it) for call in calls if OPT_TOOLS.fullmatch(call.tool) for it in passes_in(call.text)]


def _reader(call: Call) -> str:
    """The start of a command that reads, verifies and prints IR as this call does, and runs no pass."""
    start = next((tool.start for tool in named_in(call.text)), "false")
    if not OPT_TOOLS.fullmatch(call.tool):
        return start
    bare = without(call.text, passes_in(call.text))
    flags = (it.text for it in command.flags(bare, segments(bare)[0]) if it.text not in start)
    return " ".join([start, *(it for it in flags if not _NOT_FOR_ONE_PASS.match(it))])


def _from_reproducer(ablation: Ablation, call: Call) -> Finding | None:
    """The tool itself can write the failing pass and its input, also from a pipeline that has only a name."""
    if ablation.session.failure.kind is Kind.HANG:
        return None
    text = local_reproducer(ablation.session, call.as_last(with_flags(call.text, _GENERIC)))
    flag = reproducer_flag(text)
    if not flag or len(named := passes_in(flag)) != 1:
        return None
    name, reading = named[0].name, replace(call.case, text=text, command=f"{_reader(call)} {{}}")
    alone = replace(reading, command=with_flags(reading.command, flag))
    if ablation.run(f"reading the IR before {name}", Job(reading)) is not Effect.PASSES:
        return None
    run = partial(_run_for_any_crash, ablation) if _DRIVERS.fullmatch(call.tool) else ablation.run
    if run(f"{name} alone, on that IR", Job(alone)) is Effect.FAILS:
        return _in_pass(ablation, call, named[0], alone)
    return None if OPT_TOOLS.fullmatch(call.tool) else Finding("", fails_in=name)


def _run_for_any_crash(ablation: Ablation, change: str, job: Job) -> Effect:
    """For a run that cannot show the same frames: another program's, or one whose stack overflows elsewhere."""
    effect, outcome = ablation.judge(job)
    failure = first_failure(job.case, outcome)
    # The Python script that starts iree-compile turns its crash into an exit status.
    crashed = ablation.session.failure.kind in (Kind.CRASH, Kind.EXIT) and "Stack dump:" in ablation.outcome.stderr
    if crashed and failure and failure.kind is Kind.CRASH:
        effect = Effect.FAILS
    ablation.record(change, effect, failure.message if failure and effect is Effect.UNKNOWN else "")
    return effect


def _by_bisection(ablation: Ablation, call: Call) -> Finding:
    steps, earlier = _steps([call]), _steps(call.earlier)
    bare = call.changed(without(call.text, (it.named for it in steps)))
    if _DRIVERS.fullmatch(call.tool):
        bare = replace(call.case, command=f"{_reader(call)} {{}}")
    effect = _run_for_any_crash(ablation, f"{call.tool} with no passes", Job(bare))
    if effect is Effect.FAILS:
        return _made_bad_ir(ablation, earlier) or _in_reading(ablation, call)

    def effect_of(count: int) -> Effect:
        return ablation.run(f"the passes up to {steps[count - 1].named.name}", Job(steps[count - 1].as_last))

    count = first_failing(len(steps), effect_of) if steps and effect is Effect.PASSES else None
    if count is None:
        return Finding("")
    step, before = steps[count - 1], [*earlier, *steps[: count - 1]]
    name = step.named.name
    if found := _made_bad_ir(ablation, before):
        return replace(found, fails_in=name)
    reading = f"{_reader(call)} {{}}"
    after = _ir_after(ablation, step)
    if after and ablation.run("printing the result", Job(replace(call.case, text=after, command=reading))) is (
        Effect.FAILS
    ):
        return _in_printer("printer")
    only = without(call.text, (it.named for it in steps if it is not step))
    flags = (it.text for it in command.flags(only, segments(only)[0]) if it.text not in reading)
    line = with_flags(reading, " ".join(it for it in flags if not re.match(r"-[oc]\b", it)))
    # A failure that comes from uninitialised memory may show on one form of the IR only.
    texts = {"the IR before it": _ir_after(ablation, before[-1]) if before else None, "the input": call.case.text}
    for what, text in texts.items():
        alone = replace(call.case, text=text or "", command=line)
        if text and ablation.run(f"{name} alone, on {what}", Job(alone)) is Effect.FAILS:
            return _in_pass(ablation, call, step.named, alone)
    unproven = _with_workarounds(ablation, step.named)
    return replace(unproven, name="" if before else name, fails_in=name)


def _ir_after(ablation: Ablation, step: _Step) -> str | None:
    case = step.as_last
    return output_of(ablation.session, replace(case, command=f"{case.command} {_GENERIC}"))


def _in_pass(ablation: Ablation, call: Call, guilty: NamedPass, alone: Case) -> Finding:
    if _rejects_what_a_pass_made(ablation, call, alone):
        return replace(_with_workarounds(ablation, guilty), name="")
    return _with_workarounds(ablation, guilty, guilty_rewrite(ablation, alone, guilty.name))


def _with_workarounds(
    ablation: Ablation, guilty: NamedPass, rewrite: Rewrite = _NO_REWRITE, *, must_matter: bool = False
) -> Finding:
    name = guilty.name
    ways = tuple(workarounds.for_pass(guilty, rewrite.needed_pattern, ablation.session.original.text))
    line = ways[-1].command(ablation.case.command) if ways[-1].command else None
    effect = ablation.run(f"without {name}", Job(replace(ablation.case, command=line))) if line else Effect.UNKNOWN
    if must_matter and effect is Effect.FAILS:
        return Finding("")
    cured = effect is Effect.PASSES
    full_name = f"{name}, {rewrite.guilty}" if rewrite.guilty else name
    return Finding("", full_name, fails_in=name, goes_away_without=(name,) if cured else (), workarounds=ways)


def _rejects_what_a_pass_made(ablation: Ablation, call: Call, alone: Case) -> bool:
    """A clean error about an op that is not the user's may be the fault of the pass that made that op."""
    op = _OP_NAME.search(ablation.outcome.stderr)
    is_first = not call.earlier and len(_steps([call])) == 1
    if ablation.session.failure.kind is not Kind.DIAGNOSTIC or is_first or not op or op[1] in call.case.text:
        return False
    unverified = replace(alone, command=f"{alone.command} --verify-each=false -o /dev/null")
    return ablation.run("the same, without the verifier", Job(unverified)) is Effect.FAILS


def _made_bad_ir(ablation: Ablation, steps: Sequence[_Step]) -> Finding | None:
    """The verifier may have been off, and after a pass on a function it does not check the module around that."""

    def effect_of(count: int) -> Effect:
        call, case = steps[count - 1].call, steps[count - 1].as_last
        line = f"{case.command} {_GENERIC} -o {PRINTED} && {_reader(call)} {PRINTED} -o /dev/null"
        outcome = ablation.session.run(Job(case := replace(case, command=line)))
        effect = Effect.PASSES if outcome.passed else Effect.FAILS
        ablation.record(f"verifying the IR after {steps[count - 1].named.name}", effect, describe(case, outcome) or "")
        return effect

    if not steps or effect_of(len(steps)) is Effect.PASSES:
        return None
    guilty = steps[(first_failing(len(steps), effect_of) or 0) - 1].named
    # Invalid IR that the failure does not depend on is another bug.
    return replace(_with_workarounds(ablation, guilty, must_matter=True), fails_in="")


def _in_reading(ablation: Ablation, call: Call) -> Finding:
    """No pass is needed."""
    printer = _in_printer("printer or parser of the custom form")
    line = printer.workarounds[0].command(call.case.command) if printer.workarounds[0].command else None
    if line and ablation.run("printing in generic form", Job(replace(call.case, command=line))) is Effect.PASSES:
        return printer if call.earlier else _in_printer("printer")
    frames = " ".join(crash_stack(ablation.outcome.stderr))
    if re.search(r"mlir::verify\b", frames) or "see current operation" in ablation.outcome.stderr:
        name = "verifier"
    elif (
        re.search(r"mlir::(parse\w+|detail::Parser::|readBytecodeFile)", frames)
        or ablation.session.failure.kind is Kind.DIAGNOSTIC
    ):
        name = "parser"
    else:
        name = "printer" if re.search(r"mlir::(Operation::print|writeBytecodeToFile)", frames) else ""
    return Finding("", name, fails_in=name)


def _in_printer(name: str) -> Finding:
    generic = in_each_call(OPT_TOOLS, lambda text: text if _GENERIC[1:] in text else with_flags(text, _GENERIC))
    return Finding("", name, fails_in=name, workarounds=(generic,))


def _in_translation(ablation: Ablation, call: Call) -> Finding:
    reading = call.changed(f"{_reader(call)} {'-' if call.earlier else '{}'} -o /dev/null")
    if ablation.run("only reading the IR", Job(reading)) is Effect.FAILS:
        return _in_reading(ablation, call)
    direction = re.search(r"\s--?([\w-]*(?:-to-|serialize|import)[\w-]*)", call.text)
    name = f"translation {direction[1]}" if direction else "translation"
    # An op that has no translation should have been lowered.
    not_lowered = ablation.session.failure.kind is Kind.DIAGNOSTIC and (
        call.earlier or "LLVMTranslationDialectInterface" in ablation.outcome.stderr
    )
    return Finding("", "" if not_lowered else name, fails_in=name)


def _in_compiled_code(ablation: Ablation, call: Call) -> Finding:
    """For a wrong result: the first optional pass after which the check fails, with all lowerings kept."""
    kind = ablation.session.failure.kind
    if kind in (Kind.LLVM_ERROR, Kind.ASSERTION) or "Running pass" in ablation.outcome.stderr:
        return Finding("")
    optional = [it for it in _steps(call.earlier) if not _LOWERING.search(it.named.name)]

    def leaving_out(steps: Sequence[_Step]) -> Job:
        case = call.case
        for index, it in reversed(list(enumerate(call.earlier))):
            case = calls_of(case)[index].changed(without(it.text, (step.named for step in steps if step.call == it)))
        return Job(case)

    effect = ablation.run("only the lowerings", leaving_out(optional)) if optional else Effect.FAILS
    if effect is Effect.UNKNOWN:
        optional = [it for it in optional if ablation.judge(leaving_out([it]))[0] is not Effect.UNKNOWN]
        effect = ablation.run("only the passes that it cannot run without", leaving_out(optional))

    def effect_of(count: int) -> Effect:
        return ablation.run(
            f"the optional passes up to {optional[count - 1].named.name}", leaving_out(optional[count:])
        )

    count = first_failing(len(optional), effect_of) if effect is Effect.PASSES else None
    finding = _with_workarounds(ablation, optional[count - 1].named, must_matter=True) if count else Finding("")
    return replace(finding, fails_in="the compiled code")
