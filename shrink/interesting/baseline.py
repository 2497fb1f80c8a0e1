"""The first runs: how the input fails, how often, and whether a warm run shows the same."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from shrink.core.case import Case
from shrink.core.command import python_call
from shrink.core.errors import NotReproduced
from shrink.core.options import Options
from shrink.interesting import paired
from shrink.interesting.flaky import Tally
from shrink.interesting.signature import Hang, SameFailure, ScriptAgrees, Signature, describe
from shrink.interesting.steadiness import REPEATS, Steadiness, Unsteady, measure, not_stuck
from shrink.runners import gpus, missing_tools
from shrink.runners.executor import Executor
from shrink.runners.job import Job, Outcome

# An input that passes may only be flaky. One in five is missed once in 7,000 times by this many tries.
_TRIES, _TRYING_SECONDS = 40, 8
LEAST_FIRST_TIMEOUT = 30
_BAD_FLAG = re.compile(
    "Unknown command line argument|unrecognized (command.line )?option|not refer to a registered pass"
)
_BAD_USAGE = re.compile(
    r"\berror: (unrecognized arguments|the following arguments are required|argument -)"
    r"|\bError: (No such option|Missing (option|argument))"
)
_STAND_IN_LACKS = re.compile(r"^[\w.]*StandInLacks: (.*)", re.MULTILINE)
_SETUP_ERRORS = {
    missing_tools.NO_PROGRAM: "Check the tool's name in --run.",
    _BAD_FLAG: "Check the flags in --run.",
    _BAD_USAGE: "Check the script's arguments, which go after --.",
    missing_tools.NO_MODULE: "Install it, or name another interpreter with --python.",
    missing_tools.NO_LIBRARY: "Install it, or set LD_LIBRARY_PATH.",
    missing_tools.NO_COMPILER: "Install one, or set CC and CXX.",
    missing_tools.NO_GPU: "There is no GPU here. For a crash of Triton's compiler, add --target sm_90.",
}


@dataclass(frozen=True)
class Baseline:
    case: Case
    """The input, with its profile."""
    signature: Signature
    outcomes: tuple[Outcome, ...]
    """Failing runs of the input. The first is the one that defines the failure."""
    steadiness: Steadiness
    pair: paired.Pair | None = None
    is_assumed: bool = False
    """Whether its steadiness rests on a single run."""


@dataclass(frozen=True)
class Hooks:
    check_first_run: Callable[[Outcome], None] = lambda outcome: None
    look_ahead: Callable[[Case], None] = lambda case: None
    """Called whenever there may be slots to spare."""
    watch_stdin: bool = False
    recorded: bool = False


def patterns(options: Options) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(text if options.regex else re.escape(text), re.M) for text in options.signature)


def signature_of(case: Case, outcomes: tuple[Outcome, ...], options: Options) -> Signature | None:
    """None when the first of the runs does not fail as the user asked."""
    signature: Signature | None
    if options.test:
        signature = ScriptAgrees(patterns(options))
    elif options.hang is not None:
        signature = Hang.learn(case, outcomes, patterns(options)) if outcomes[0].timed_out else None
    else:
        first = SameFailure.learn(case, outcomes[0], patterns(options))
        signature = first and first.given_repeats(case, outcomes[1:])
    return signature if signature and signature.rejection_reason(case, outcomes[0]) is None else None


def establish(
    case: Case,
    executor: Executor,
    hooks: Hooks,
    known: Steadiness | None = None,
    earlier: Sequence[Outcome] = (),
    *,
    assume_steady: bool = False,
) -> Baseline:
    """`earlier` runs of the input count too. With `assume_steady`, one that fails at once is not run again.

    With a `known` steadiness, as on `--resume`, the input is run only until it has failed.
    """
    options = executor.options
    # A short budget still leaves time to see the input fail.
    patient = min(executor.timeout(patient=True), max(options.budget or math.inf, LEAST_FIRST_TIMEOUT))
    limit = options.hang or patient
    # The place of a hang is what several runs have in common.
    may_assume = assume_steady and options.hang is None and not paired.is_wanted(options)
    # Timings are repeated until they are sure, so a slowdown does not count as flaky.
    known = Steadiness(Tally(1, 1)) if options.slower else known
    repeats = 0 if options.check or (known and options.hang is None) else REPEATS
    # Until it has run, any input may use a GPU, and trip a device assert there.
    executor.alone = executor.on_gpu(case) or gpus.may_run_on_gpu(case)
    hooks.look_ahead(case)
    records = may_assume and hooks.recorded and not known
    observed = Job(
        case, limit, cold=True, observed=True, watch_stdin=hooks.watch_stdin, recorded=records, quick_exit=records
    )
    beside = 0 if may_assume or earlier or paired.is_wanted(options) else min(repeats, executor.slots - 1)
    if paired.is_wanted(options):
        for command in (case.command, options.control or case.command):
            executor.runner.prepare(replace(case, command=command))
    outcomes = executor.run_all([observed, *[Job(case, limit, fresh=True)] * beside])
    outcomes += earlier
    hooks.check_first_run(outcomes[0])
    executor.profile = outcomes[0].profile
    case = replace(case, profile=executor.profile)
    executor.alone = executor.on_gpu(case)
    pair = None
    if paired.is_wanted(options):
        pair, outcomes[0] = paired.learn(Job(case, limit), outcomes[0], executor)
    first = outcomes[0]
    is_recorded = records and first.profile is not None and first.profile.uses_a_compiler
    if is_recorded and not (first.passed or first.timed_out or signature_of(case, (first,), options)):
        # Another failure than the user's may be the recorder's doing.
        raise Unsteady([])
    signature = _first_signature(case, outcomes, executor)
    executor.alone = any(gpus.trips_assert(it.output) for it in outcomes)
    hooks.look_ahead(case)
    if may_assume and len(outcomes) == 1:
        steadiness = known or Steadiness(Tally(1, 1))
        return Baseline(case, signature, tuple(outcomes), steadiness, is_assumed=steadiness.tally.runs == 1)
    if is_recorded:
        # So may a run that passed, when a later one has failed.
        raise Unsteady(outcomes[1:])
    outcomes = not_stuck(outcomes) if options.hang is None else outcomes
    warm = Job(case, limit, fresh=True)
    # With no budget left, nothing would depend on the repeats, but for a hang's place.
    while (missing := 1 + repeats - len(outcomes)) > 0 and (options.hang is not None or executor.remaining() != 0):
        outcomes += executor.run_all([warm] * min(missing, executor.slots))

    def hits(runs: list[Outcome]) -> list[Outcome]:
        if options.hang is not None:
            return [outcome for outcome in runs if outcome.timed_out]
        return [outcome for outcome in runs if signature.rejection_reason(case, outcome) is None]

    steadiness = known or measure(warm, outcomes, hits, executor)
    failing = tuple(hits(outcomes)[: 1 + REPEATS])
    return Baseline(case, signature_of(case, failing, options) or signature, failing, steadiness, pair)


def refuse_setup_errors(case: Case, outcome: Outcome, options: Options) -> None:
    """These would reduce to nothing. A user who does mean one gives it as the signature."""
    if options.signature or options.test or options.hang is not None:
        return
    observed = describe(case, outcome) or ""
    for pattern, advice in _SETUP_ERRORS.items():
        # A tool names a bad flag first, and then prints its usage. A script may warn of all else, and go on.
        said = f"{observed}\n{outcome.stderr[:300]}" if pattern in (_BAD_FLAG, missing_tools.NO_PROGRAM) else observed
        if pattern.search(said):
            message = f"{case.name} does not get to run: {observed}. {advice} If that is the bug, give --signature."
            raise NotReproduced(message, observed=observed, output=outcome.output)


def _refuse_stand_in_error(case: Case, outcome: Outcome) -> None:
    """Unlike other set-up errors, this one is shrink's own, so no signature can mean it."""
    if case.target and not outcome.passed and (lacks := _STAND_IN_LACKS.search(outcome.stderr)):
        raise NotReproduced(
            f"the stand-in GPU of --target lacks {lacks[1]}. It keeps tensors on the CPU and only compiles kernels. "
            f"Take that need out of {case.name}, or run it on a real GPU without --target.",
            observed=describe(case, outcome),
            output=outcome.output,
        )


def _first_signature(case: Case, outcomes: list[Outcome], executor: Executor) -> Signature:
    """Adds to `outcomes` until one of them fails in the right way."""
    options, started = executor.options, time.monotonic()
    first, looked_at = outcomes[0], 0
    _refuse_stand_in_error(case, first)
    patience = _TRYING_SECONDS * min(executor.runner.slots // executor.slots, 4)
    while True:
        for outcome in outcomes[looked_at:]:
            if signature := signature_of(case, (outcome,), options):
                return signature
        looked_at = len(outcomes)
        steady_error = not options.test and looked_at >= 3 and not any(outcome.passed for outcome in outcomes)
        # A slow cold run does not tell how many warm ones there is time for.
        known = looked_at > 1 or first.timed_out or not python_call(case)
        late = known and time.monotonic() - started + outcomes[-1].seconds > patience
        if steady_error or late or looked_at >= _TRIES or executor.remaining() == 0:
            raise _not_reproduced(case, first, looked_at, options)
        outcomes += executor.run_all([Job(case, fresh=True)] * executor.slots)
        started = started if known else time.monotonic()


def _not_reproduced(case: Case, outcome: Outcome, runs: int, options: Options) -> NotReproduced:
    observed = describe(case, outcome)
    tried = f" ({runs} runs)" if runs > 1 else ""
    if options.test:
        said = ScriptAgrees(patterns(options)).rejection_reason(case, outcome)
        message = f"{case.name} is not interesting: {said}{tried}. The script must exit with 0 on the input."
        message += f" It gets no arguments, and finds {case.name} in its working folder."
    elif outcome.timed_out and options.hang is None:
        flag = "--budget" if options.budget and not options.timeout else "--timeout"
        message = f"{case.name} did not end in {outcome.seconds:.0f} s. Raise {flag}, or use --hang if that is the bug."
    elif outcome.timed_out:
        message = f"{case.name} hangs, but its output lacks the signature. Leave --signature out."
    elif observed is None:
        message = f"{case.name} does not {'hang' if options.hang else 'fail'}: it exits with 0{tried}."
        if any(pattern.search(outcome.output) for pattern in patterns(options)):
            message += " It only prints the signature. Make it exit with an error, or use --test."
    elif options.hang is not None:
        message = f"{case.name} does not hang. It fails with: {observed}"
    else:
        message = f"{case.name} fails, but not with that signature. It fails with: {observed}"
        if all(pattern.search(outcome.output) for pattern in patterns(options)):
            message += " (the signature is only in source that the error quotes)"
    return NotReproduced(message, observed=observed, output=outcome.output)
