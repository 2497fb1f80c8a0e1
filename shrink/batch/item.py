"""One report in its sandbox: try its reproducers, tools, targets and releases until one fails as reported."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shrink.batch import attempts, diagnosis
from shrink.batch.attempts import Attempt
from shrink.batch.diagnosis import Verdict
from shrink.batch.downloads import Downloads
from shrink.batch.private_folder import disarm, home_of
from shrink.batch.rows import Row, Status, Task
from shrink.batch.sandboxed import SandboxedShrink
from shrink.blame.environments import Environment, Release
from shrink.blame.installers import Unavailable
from shrink.core.command import fill
from shrink.core.errors import Cause, InputError, NotReproduced, ShrinkError
from shrink.core.markdown import bullets, sentence
from shrink.core.result import Result
from shrink.core.secrets import Secrets
from shrink.intake import Reproducer
from shrink.intake.tools import with_installed_tools
from shrink.interesting.crash_stacks import unnamed_site

_LEAST_BUDGET, _LEAST_TRYING_SECONDS = 5, 60
_MOST_POINTS = 60
_OUTDATED = str(Path(__file__).with_name("outdated.py"))


@dataclass(frozen=True)
class Trial:
    found: Reproducer
    """As intake gave it."""
    attempt: Attempt
    verdict: Verdict
    outcome: Result | ShrinkError

    @property
    def is_answer(self) -> bool:
        return isinstance(self.outcome, Result) or self.verdict.status in (Status.ERROR, Status.ROUNDING)

    @property
    def passed(self) -> bool:
        """Under a target, as far as the compiler goes."""
        compiled = self.attempt.target and isinstance(self.outcome, NotReproduced) and not self.outcome.observed
        return self.verdict.status is Status.NOT_REPRODUCED or bool(compiled)


class Item:
    def __init__(
        self,
        task: Task,
        folder: Path,
        shrink: SandboxedShrink,
        downloads: Downloads,
        has_gpu: bool,
        options: Callable[[Reproducer], Mapping[str, Any]],
    ) -> None:
        """The reproducers lie in the private `folder`. `options` gives the further options of each."""
        self.task, self.folder, self.shrink, self.downloads = task, folder, shrink, downloads
        self.has_gpu, self.options = has_gpu, options
        self.started = time.monotonic()
        # Now, while no code has had the chance to replace them.
        self.texts = {it.file: self._path(it).read_bytes().decode(errors="replace") for it in task.reproducers}

    def decide(self) -> tuple[Trial, list[str]]:
        """The trial that answers the report, and notes on it and on the others."""
        trials = self._until_answered(self._trials())
        notes: list[str] = []
        chosen = _among_installed(trials)
        # Where only a GPU could show the bug, no other release would.
        if not trials[-1].is_answer and (len(trials) > 1 or chosen.verdict.status is not Status.NEEDS_GPU):
            chosen = self._on_releases(trials, notes) or chosen
        if isinstance(chosen.outcome, Result):
            self._add_to_report(chosen, chosen.outcome)
            notes += [] if chosen.attempt.signature else [diagnosis.NO_ERROR_QUOTED]
        elif not chosen.is_answer and self._is_late():
            notes.append(diagnosis.OUT_OF_TIME)
        # The same command may have been tried first for the reporter's wording of the error.
        others = (it for it in trials if _how(it.attempt) != _how(chosen.attempt))
        return chosen, [*notes, *chosen.attempt.notes, *(_also_tried(it) for it in others)]

    def row(self) -> Row:
        trial, notes = self.decide()
        attempt, outcome = trial.attempt, trial.outcome
        row = Row(*trial.verdict, error=attempt.error, group=attempt.error_key, command=attempt.run, notes=notes)
        row.input = str(attempt.file if isinstance(outcome, Result) else trial.found.file)
        if isinstance(outcome, NotReproduced) and outcome.observed:
            row.log = diagnosis.end_of_log(outcome.output)
        if isinstance(outcome, Result) and outcome.output and outcome.report:
            step = math.ceil(len(outcome.history) / _MOST_POINTS) or 1
            row = replace(
                row,
                error=outcome.signature,
                group=outcome.failure,
                output=str(attempt.file.with_name(outcome.output.name)),
                report=str(attempt.file.with_name(outcome.report.name)),
                command=outcome.command,
                tokens_before=outcome.tokens_before,
                tokens_after=outcome.tokens_after,
                runs=outcome.runs,
                finished=outcome.finished,
                history=[*outcome.history[:-1:step], *outcome.history[-1:]],
                notes=[*notes, *outcome.notes],
                culprit=outcome.culprit,
                releases=list(outcome.releases),
                site=self._site(attempt, outcome),
            )
        seconds = round(time.monotonic() - self.started, 2)
        return replace(row, seconds=seconds, cpu_seconds=round(self.shrink.cpu_seconds, 2))

    def _until_answered(self, trials: Iterator[Trial]) -> list[Trial]:
        made = []
        for trial in trials:
            made.append(trial)
            if trial.is_answer or self._is_late():
                break
        return made

    def _is_late(self) -> bool:
        return time.monotonic() - self.started > max(self.task.budget, _LEAST_TRYING_SECONDS)

    def _trials(self, other: tuple[Release, Environment] | None = None) -> Iterator[Trial]:
        first, *others = self.task.reproducers
        path = os.pathsep.join([*([str(other[1].bin)] if other else []), self.shrink.sandbox.path])
        # With no error to look for, a second snippet's failure would say nothing about the report.
        for found in (first, *(it for it in others if it.signature and (not other or it.package == first.package))):
            posted = Attempt(**vars(found))
            for attempt in with_installed_tools(attempts.on_release(posted, *other) if other else posted, path):
                trial = self._try(found, attempt)
                yield trial
                if isinstance(trial.outcome, NotReproduced):
                    for it in attempts.follow_ups(attempt, self.texts[found.file], trial.verdict.status, trial.outcome):
                        yield self._try(found, it)

    def _on_releases(self, trials: list[Trial], notes: list[str]) -> Trial | None:
        """Adds to both lists. Gives the trial that has a result, if one has."""
        here, first = list(trials), self.task.reproducers[0]
        if not first.package or not (self.downloads.named or self.downloads.requirements):
            notes += [diagnosis.MAY_DOWNLOAD.format(first.package, first.versions[0])] if first.versions else []
            return None
        own = self.downloads.installed(first.package, here[0].attempt.run or "python", self.shrink.sandbox.path)
        for release, environment in self._environments(first, own, notes):
            trials += self._until_answered(self._trials((release, environment)))
            last = trials[-1]
            if isinstance(last.outcome, Result):
                same = next((it for it in here if it.attempt.is_like(last.attempt)), None)
                result, verdict = diagnosis.of_release(last.outcome, release, own, bool(same and same.passed))
                return replace(last, verdict=verdict, outcome=result)
            if self._is_late():
                break
        return None

    def _environments(
        self, found: Reproducer, own: Release | None, notes: list[str]
    ) -> Iterator[tuple[Release, Environment]]:
        try:
            releases = [it for it in self.downloads.to_try(found) if it != own]
        except Unavailable as error:
            notes.append(f"No other release of {found.package} was tried: {error}")
            return
        for release in releases:
            before = time.monotonic()
            try:
                environment = self.downloads.environment(release)
            except Unavailable as error:
                notes.append(f"{release} does not install: {error}")
                continue
            finally:
                self.started += time.monotonic() - before  # A download is not part of the budget.
            yield release, environment

    def _try(self, found: Reproducer, attempt: Attempt) -> Trial:
        is_copy, is_only_compiled = attempt.file != found.file, attempt.target != found.target
        text = attempt.contents[attempt.file.name].decode() if is_copy else self.texts[found.file]
        if verdict := diagnosis.before_running(attempt, text, self.shrink.sandbox.path, self.has_gpu):
            kind = InputError if verdict.status is Status.NEEDS_TOOL else NotReproduced
            return Trial(found, attempt, verdict, kind(verdict.reason))
        added = {
            self._path(found).with_name(it): attempt.contents[it] for it in attempt.contents.keys() - found.contents
        }
        for path, content in added.items():
            disarm(path.parent)
            path.write_bytes(content)

        def refuse_another_failure(result: Result) -> None:
            nonlocal verdict
            verdict = diagnosis.of_first_failure(result, attempt, text, is_only_compiled)
            if attempt.is_on_another_version and not (verdict or attempt.signature or attempt.flags):
                verdict = diagnosis.of_other_version(result)
            if verdict or (result.signature.startswith("TypeError") and self._outdated(attempt, text)):
                self._discard(attempt, result)
                raise NotReproduced(result.signature, observed=result.signature)

        # Without a signature any failure would do for shrink, and under a target no kernel really runs.
        is_in_doubt = not attempt.signature or is_only_compiled
        # A check of its own would compile a script twice, and one that fails for a trivial reason is soon reduced.
        is_checked_after = attempt.package == "torch" and not (is_only_compiled or attempt.release)
        try:
            if is_in_doubt and not is_checked_after:
                refuse_another_failure(self._shrink(attempt, check=True, resume=False))
            result = self._resume_or_start(attempt)
            if is_in_doubt and is_checked_after:
                refuse_another_failure(result)
            return Trial(found, attempt, diagnosis.of_result(result), result)
        except ShrinkError as error:
            verdict = verdict or diagnosis.of_error(error, attempt, text, self.has_gpu)
            failed = isinstance(error, NotReproduced) and error.observed
            if failed and verdict.status not in (Status.NEEDS_TOOL, Status.ERROR):
                verdict = diagnosis.of_outdated(verdict, self._outdated(attempt, text))
            if is_copy and verdict.status is Status.ROUNDING:
                verdict = diagnosis.ROUNDING_ON_THE_CPU
            for path in filter(os.path.isfile, added):
                path.unlink()
            return Trial(found, attempt, verdict, error)

    def _discard(self, attempt: Attempt, result: Result) -> None:
        home = self._path(attempt).parent
        disarm(home)
        written = {it.name for it in (result.output, result.report, *(it.path for it in result.extras)) if it}
        for name in written - attempt.contents.keys() - {attempt.file.name}:
            if (home / name).is_file():
                (home / name).unlink()

    def _resume_or_start(self, attempt: Attempt) -> Result:
        if self.task.resume:
            try:
                return self._shrink(attempt, resume=True)
            except InputError as error:
                if error.cause is not Cause.STALE_STATE:
                    raise
                self.shrink.tell("What was saved is for another input, command or signature, so this starts anew.")
        return self._shrink(attempt)

    def _shrink(self, attempt: Attempt, **more: bool) -> Result:
        budget = max(self.task.budget - (time.monotonic() - self.started), min(self.task.budget, _LEAST_BUDGET))
        options = {
            **self.options(attempt),
            **{name: getattr(attempt, name) for name in ("run", "target", "signature", "regex")},
            **dict.fromkeys(attempt.flags, True),
            "budget": round(budget, 3) if math.isfinite(budget) else None,
            "python": attempt.python or (self.task.python and self.shrink.sandbox.python),
        }
        return self.shrink.reduce(self._path(attempt), options | more)

    def _outdated(self, attempt: Attempt, text: str) -> list[str]:
        path, python = self._path(attempt), attempt.python or self.shrink.sandbox.python
        if path.suffix != ".py" or not ("torch" in text or "triton" in text):
            return []
        lines = self.shrink.run([python, _OUTDATED, path.name], path.parent).stdout.splitlines()
        return [line.removeprefix("outdated: ") for line in lines if line.startswith("outdated: ")]

    def _site(self, attempt: Attempt, result: Result) -> str | None:
        if not result.failure.startswith("crash") or not result.output or result.output.suffix == ".py":
            return None
        line = f"export LLVM_DISABLE_SYMBOLIZATION=1; {fill(result.command, result.output.name)}"
        return unnamed_site(self.shrink.run(["/bin/sh", "-c", line], self._path(attempt).parent).stderr) or None

    def _add_to_report(self, trial: Trial, result: Result) -> None:
        """What was done to make it fail, which the shrink in the sandbox does not know."""
        notes = [*[trial.verdict.sentence] * bool(trial.attempt.release), *trial.attempt.notes]
        home = self._path(trial.attempt).parent
        disarm(home)
        if notes and result.report and (path := home / result.report.name).is_file():
            said = bullets(sentence(Secrets({}, trial.found.run or "").mask(it)) for it in notes)
            with path.open("a", errors="replace") as report:
                print(f"\n## From the bug report\n\n{said}", file=report)

    def _path(self, found: Reproducer) -> Path:
        return home_of(found, self.folder) / found.file.name


def _among_installed(trials: list[Trial]) -> Trial:
    """Where one version of a tool fails and another passes, that is the answer."""
    chosen = trials[-1] if trials[-1].is_answer and trials[-1].verdict.status is not Status.ERROR else trials[0]
    versions = [it for it in trials if it.found is chosen.found and it.attempt.is_like(chosen.attempt)]
    passing = [it for it in versions if it.verdict.status is Status.NOT_REPRODUCED]
    if chosen in passing:
        chosen = next((it for it in versions if it.verdict.status is Status.DIFFERENT_FAILURE), chosen)
    if not passing or chosen in passing:
        return chosen
    return replace(
        chosen, verdict=diagnosis.of_versions(chosen.verdict, chosen.attempt, [it.attempt for it in passing])
    )


def _also_tried(trial: Trial) -> str:
    return f"Also tried {_how(trial.attempt)}: {trial.verdict.reason}."


def _how(attempt: Attempt) -> str:
    how = [f"`{attempt.run or 'python'}`", *(f"--{it.replace('_', '-')}" for it in attempt.flags)]
    how += [f"the target {attempt.target}"] * bool(attempt.target) + [str(attempt.release)] * bool(attempt.release)
    return f"{attempt.file} with {' and '.join(how)}"
