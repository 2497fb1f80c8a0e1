"""Makes a script fail where it only prints a wrong result or, with `--wrong`, where it merely has one."""

from __future__ import annotations

import re
from dataclasses import replace

from shrink.core.case import Case
from shrink.core.command import python_call
from shrink.core.errors import InputError, NotReproduced
from shrink.guest.recorder.log import REASONS_FILE
from shrink.interesting import baseline
from shrink.interesting.controls import compiles_graphs
from shrink.interesting.own_checks import is_wrong_result
from shrink.interesting.signature import first_failure, observe
from shrink.runners.executor import Executor
from shrink.runners.job import Job, Outcome
from shrink.stages.accuracy.graphs import ComparedGraphs
from shrink.stages.accuracy.judging import as_rounding
from shrink.stages.accuracy.result import OUR_TOLERANCES
from shrink.stages.accuracy.shown import ShownValues
from shrink.stages.accuracy.sites import SHOWN, Sites
from shrink.stages.graph.stage import sources_near
from shrink.stages.oracles import Rewritten
from shrink.stages.script.search import syntax_error

_OF_ANOTHER_FAILURE = re.compile(r"(?<!Assertion)Error\b|Exception\b|(?i:recompil|graph.?break)")
# A script that may well be healthy is given this many times as long as it took.
_PATIENCE, _LEAST_SECONDS = 3, 30


def failing_form(case: Case, outcome: Outcome, executor: Executor) -> Rewritten | None:
    options = executor.options
    if options.slower or options.target or (options.wrong and options.control) or outcome.timed_out:
        return None
    if options.wrong and not python_call(case):
        raise InputError(
            "--wrong needs the command to be `python {}`. For any other, use: shrink run --wrong -- COMMAND"
        )
    if not python_call(case) or syntax_error(case.text):
        return None
    failure = first_failure(case, outcome)
    if failure and is_wrong_result(failure, case.text, options.file.parent):
        _refuse_rounding(case, executor)
        return None
    found = _compared(case, outcome, executor) if options.wrong else _printed(case, outcome, executor)
    return found and Rewritten(replace(found[0], facts=OUR_TOLERANCES), found[1])


def _refuse_rounding(case: Case, executor: Executor) -> None:
    """For a script that fails its own check."""
    if _uses_torch(case):
        shown = ShownValues(case, SHOWN, executor.run, alone=not compiles_graphs(case))
        if not shown.judged.wrong and (reason := shown.why_not()):
            raise reason


def _uses_torch(case: Case) -> bool:
    return "torch" in (case.script_profile.libraries if case.script_profile else case.text)


def _printed(case: Case, outcome: Outcome, executor: Executor) -> tuple[Case, str] | None:
    """A healthy script costs two more runs at most, and none if it shows no result of a compiler."""
    options, profile = executor.options, case.script_profile
    # Without a seed, a script prints other numbers each time.
    patterns = baseline.patterns(options)
    loose = [
        it if options.regex else re.compile(re.sub(r"\d(\d|\\\.|e\\[+-])*", r"[\\d.e+-]+", it.pattern))
        for it in patterns
    ]
    if not (_uses_torch(case) and outcome.output.strip() and all(it.search(outcome.output) for it in loose)):
        return None
    kinds = {it.kind for it in Sites(case.text, SHOWN).sites}
    if not kinds or _OF_ANOTHER_FAILURE.search(" ".join(options.signature)):
        return None
    complains = "comparison" in kinds and bool(patterns or re.search(r"\bFalse\b", outcome.stdout))
    has_graphs, has_kernels = compiles_graphs(case), bool(profile and profile.launches)
    limit = None if patterns or options.wrong else _PATIENCE * outcome.seconds + _LEAST_SECONDS

    def run(job: Job) -> Outcome:
        return executor.run(replace(job, timeout=limit))

    reasons = []
    for alone in [False] * has_graphs + [True] * (has_kernels or (complains and not has_graphs)):
        shown = ShownValues(case, SHOWN, run, alone=alone, patterns=patterns)
        # It fails only now and then, and is reduced as such.
        if not shown.judged.outcome.passed:
            return None
        if found := shown.failing_form():
            return found
        reasons.append(shown.why_not())
        if complains and shown.judged.disagreement and not (has_kernels or any(reasons)):
            message = f"the values that {case.name} compares differ in eager mode too, so no compiler is the cause."
            raise NotReproduced(message, output=outcome.output)
    for reason in filter(None, reasons):
        raise reason
    return None


def _compared(case: Case, outcome: Outcome, executor: Executor) -> tuple[Case, str]:
    """Each graph comes first. What only Dynamo gets wrong shows in what the script's calls return."""
    options, run = executor.options, executor.run
    if not compiles_graphs(case):
        if outcome.passed and (found := _printed(case, outcome, executor)):
            return found
        raise _nothing_wrong(case, outcome, "compiles no graph. To compare it with another command, add --control")
    files = run(Job(case, probes=("graphs:compare",), collect=("graph-*", REASONS_FILE))).files
    graphs, source_of = ComparedGraphs([files]), sources_near(case, options.file.parent)
    may_capture = options.reaches("graph")
    if may_capture and (found := graphs.failing_form(case, run, source_of, layouts=False)):
        return found
    shown = ShownValues(case, (*SHOWN, "call"), run, alone=False)
    if found := shown.failing_form():
        agrees = " Each graph agrees with eager mode, which points to Dynamo." * (
            bool(graphs.calls) and not graphs.descriptions
        )
        return found[0], found[1] + agrees
    if may_capture and (found := graphs.failing_form(case, run, source_of, layouts=True)):
        return found
    for description in graphs.descriptions[:1]:
        raise NotReproduced(f"{description} But that graph is not wrong as a script of its own.")
    if outcome.passed and (reason := shown.why_not() or (graphs.rounding and as_rounding(graphs.rounding))):
        raise reason
    skipped = "".join(
        f" Not compared: {it}." for it in files.get(REASONS_FILE, b"").decode(errors="replace").splitlines()
    )
    raise _nothing_wrong(case, outcome, f"has no wrong result in {graphs.calls} calls of compiled graphs", skipped)


def _nothing_wrong(case: Case, outcome: Outcome, what: str, more: str = "") -> NotReproduced:
    observed = next((it.message for it in observe(case, outcome)[1]), None)
    advice = f" It fails with: {observed}. Leave --wrong out to reduce that." if observed else ""
    return NotReproduced(f"{case.name} {what}.{more}{advice}", observed=observed, output=outcome.output)
