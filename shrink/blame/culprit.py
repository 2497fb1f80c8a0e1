"""Asks each stage's switches for the guilty component, and tries the workaround on the input."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from shrink.blame import workarounds
from shrink.core.blame import Blame, Effect
from shrink.engine.ablation import Ablation, Finding, Workaround
from shrink.engine.interrupts import passes_interrupted
from shrink.runners.executor import OutOfTime
from shrink.runners.job import Job
from shrink.stages import Listed, reachable

# An input that takes longer than this is not run again to try a workaround.
_COSTLY_SECONDS = 120


def find(ablation: Ablation, first: Listed) -> Blame | None:
    """None when the case uses no compiler that has switches. What has been found when the budget ends is kept."""
    session, before = ablation.session, ablation.session.executor.runs
    finding, text, cures = Finding(""), None, None
    with suppress(OutOfTime), session.attachments(), passes_interrupted(session.executor):
        for listed in reachable(first):
            if found := listed.stage.switches(ablation):
                finding = _joined(finding, found)
                if not found.look_below:
                    break
        working = (it for it in finding.workarounds if _cures_result(ablation, it))
        if narrowest := next(working, None):
            text = _text(ablation, narrowest)
            cures = _cures_input(ablation, narrowest)
        if cures is False and (broader := next((it for it in working if _cures_input(ablation, it)), None)):
            session.note(f"A broader workaround does cure the input: {_text(ablation, broader)}")
    if not finding.component and not ablation.trials and session.remaining() != 0:
        return None
    mask = session.executor.secrets.mask
    return Blame(
        component=finding.component,
        name=finding.name,
        workaround=text and mask(text),
        cures_input=cures,
        tracker=finding.tracker,
        fails_in=finding.fails_in,
        goes_away_without=finding.goes_away_without,
        ablation=tuple(replace(it, change=mask(it.change)) for it in ablation.trials),
        source_lines=tuple(map(mask, finding.source_lines)),
        runs=session.executor.runs - before,
    )


def _joined(above: Finding, below: Finding) -> Finding:
    return replace(
        below if below.name or not above.component else above,
        goes_away_without=(*above.goes_away_without, *below.goes_away_without),
        workarounds=(*below.workarounds, *above.workarounds),
        source_lines=above.source_lines or below.source_lines,
    )


def _text(ablation: Ablation, workaround: Workaround) -> str | None:
    return workarounds.text_of(workaround, ablation.session.original) or workarounds.text_of(workaround, ablation.case)


def _cures_result(ablation: Ablation, workaround: Workaround) -> bool:
    changed = workarounds.applied(workaround, ablation.case)
    return changed is not None and ablation.judge(Job(changed, fresh=True))[0] is Effect.PASSES


def _cures_input(ablation: Ablation, workaround: Workaround) -> bool | None:
    """The command of `shrink run` is never run again unasked."""
    session = ablation.session
    if session.options.captured:
        return None
    if session.original.digest == ablation.case.digest:
        return True
    changed = workarounds.applied(workaround, session.original)
    if changed is None or session.baseline.seconds > _COSTLY_SECONDS:
        return None
    return ablation.judge(Job(changed, fresh=True))[0] is Effect.PASSES
