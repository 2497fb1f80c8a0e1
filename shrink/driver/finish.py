"""The end of a reduction: which form is the result, how often it fails, and what makes it pass."""

from __future__ import annotations

import difflib
import itertools
import os
import time
from pathlib import Path

from shrink.core.case import Case, count_tokens
from shrink.core.profile import Profile
from shrink.engine.session import Session
from shrink.interesting.flaky import Tally
from shrink.interesting.steadiness import REPEATS
from shrink.runners.job import Job
from shrink.stages.stage import Stage

_MOST_REPEATS, _REPEAT_SECONDS = 8, 3.0
_MOST_PROBES, _MOST_DIFFS = 30, 5
# Near misses are run while the last check lasts, and at least for the shorter of these.
_LEAST_PROBE_SECONDS, _MOST_PROBE_SECONDS = 3.0, 8.0


def final_forms(session: Session, stage: Stage, best: Case) -> list[Case]:
    """What could be the result, nicest first."""
    forms = [*stage.present(session), session.current]
    is_alike = best.level == forms[0].level and best.taken_tokens >= forms[0].taken_tokens
    if best.code_tokens < session.current.code_tokens and is_alike:
        # Also where a smaller form comes first, since that one may turn out not to fail.
        forms.insert(next(index for index, it in enumerate(forms) if best.code_tokens < it.code_tokens), best)
    if forms[0].code_tokens > input_tokens(session.original, session.original.profile, forms[0]):
        # A capture that the budget cut short.
        forms.insert(0, best)
    return list({it.digest: it for it in forms}.values())


def input_tokens(case: Case, profile: Profile | None, result: Case) -> int:
    """Where the result has grown by taking in code that it imported, that counts as input too."""
    if result.tokens <= case.tokens or profile is None:
        return case.tokens
    modules = (Path(it) for it in profile.files_read if it.endswith(".py") and os.path.isfile(it))
    texts = {it.read_text(errors="replace") for it in modules if it.name != case.name}
    return case.tokens + max(sum(map(count_tokens, texts)), result.taken_tokens)


def look_ahead(session: Session, last_check: Job) -> None:
    """Starts the last checks on cores that would be idle."""
    repeat = Job(session.current, session.executor.timeout(patient=False), fresh=True)
    session.executor.prefetch([last_check, *[repeat] * _least_repeats(session)], spare=1)


def count_failures(session: Session) -> Tally:
    """For the report of a flaky failure whose search the budget ended: as many runs as there is a moment for."""
    tally, started = Tally(), time.monotonic()
    wanted = _least_repeats(session) if session.predicate.repeats.rate < 1 else 0
    while tally.runs < wanted and time.monotonic() - started < _REPEAT_SECONDS:
        tally += _run_again(session, session.slots)
    return tally


def measure_rate(session: Session) -> tuple[bool, Tally]:
    """Whether the current case fails as reliably as the input did, from new runs alone."""
    repeats, tally = session.predicate.repeats, Tally()
    count = _least_repeats(session)
    while True:
        tally += _run_again(session, count)
        if (holds := repeats.decide(tally)) is not None:
            return holds, tally
        count = session.slots


def _run_again(session: Session, count: int) -> Tally:
    case = session.current
    outcomes = session.executor.run_all([Job(case, fresh=True)] * count, again=True)
    return Tally(sum(session.predicate.signature.rejection_reason(case, it) is None for it in outcomes), count)


def _least_repeats(session: Session) -> int:
    repeats = session.predicate.repeats
    if repeats.rate < 1:
        return 3 * repeats.runs_to_see_one()
    rounds = int(_REPEAT_SECONDS / max(session.executor.typical_seconds, 0.01))
    return max(min(_MOST_REPEATS, rounds * session.slots), REPEATS, 2 * repeats.streak - 2)


def what_matters(session: Session, stage: Stage, result: Case) -> list[str]:
    """One-line changes to the result that make it pass, each run to its end."""
    # Any smaller size makes a slowdown pass, by taking it under its floor.
    if session.options.test or session.options.slower or session.predicate.repeats.rate < 1:
        return []
    probes = list(itertools.islice(stage.near_misses(result), _MOST_PROBES - _MOST_DIFFS))
    retried = sorted(session.findings.passing, key=lambda it: -it.tokens)
    # Candidates of the retry round are known to pass, so they get the places that the probe leaves.
    found: dict[str, str] = {}
    limit = session.executor.timeout(patient=False)
    started = time.monotonic()

    def has_time() -> bool:
        is_wanted = session.executor.cold_runs_ahead or not found
        return time.monotonic() - started < (_MOST_PROBE_SECONDS if is_wanted else _LEAST_PROBE_SECONDS)

    for cases, runs, places in ((probes, _MOST_PROBES, _MOST_DIFFS - 1), (retried, _MOST_DIFFS, _MOST_DIFFS)):
        changes = [(case, change) for case in cases if (change := _one_line_change(result, case))]
        while changes and runs > 0 and len(found) < places and has_time():
            batch: dict[str, tuple[Case, str]] = {}
            while changes and len(batch) < min(session.slots, runs):
                case, (subject, diff) = changes.pop(0)
                if subject not in found and not session.precheck_failure(case):
                    batch.setdefault(subject, (case, diff))
            runs -= len(batch)
            outcomes = session.executor.run_all([Job(case, limit) for case, _ in batch.values()])
            passed = (item for item, outcome in zip(batch.items(), outcomes, strict=True) if outcome.passed)
            found.update((subject, diff) for subject, (_, diff) in itertools.islice(passed, places - len(found)))
    return list(found.values())


def _one_line_change(result: Case, other: Case) -> tuple[str, str] | None:
    """The words that are changed, and the diff."""
    before, after = ([line.strip() for line in case.text.splitlines() if line.strip()] for case in (result, other))
    if other.command != result.command:
        before, after = [*before, f"$ {result.command}"], [*after, f"$ {other.command}"]
    if len(before) != len(after):
        return None
    changed = [(old, new) for old, new in zip(before, after, strict=True) if old != new]
    if len(changed) != 1:
        return None
    old, new = changed[0]
    steps = [step for step in difflib.SequenceMatcher(None, old, new).get_opcodes() if step[0] != "equal"]
    # Taking away the failing call, the compiler or the check makes anything pass.
    if count_tokens(new) * 2 < count_tokens(old) or new.count("compile") < old.count("compile"):
        return None
    return old[: steps[0][1]].rstrip("0123456789"), f"- {old}\n+ {new}"
