"""The last check: the result at its own path, in a new process and a clean shell, with no more than it needs."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from shrink.core.case import Case
from shrink.core.command import ASSIGNMENT, Word, command_of, segments, with_variables
from shrink.core.edits import Replacement, Span, splice
from shrink.core.languages import language_of
from shrink.core.secrets import MADE_UP, SETTING, Secrets
from shrink.engine.session import Session
from shrink.interesting.baseline import patterns
from shrink.interesting.failures import Kind
from shrink.interesting.flaky import Repeats, Tally
from shrink.runners.job import Job, Outcome
from shrink.runners.site import Site

# These say whose shell it is, where the tools are and which cards and networks may be used. A clean shell has them too.
_OF_THE_MACHINE = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|LANG|LC_\w+|TMPDIR|(LD_)?LIBRARY_PATH|VIRTUAL_ENV|CONDA_PREFIX|PYTHONHOME"
    r"|PYENV_\w+|(CUDA|ROCM)_(HOME|PATH)|\w+_VISIBLE_DEVICES|CUDA_DEVICE_ORDER|NVIDIA_\w+|SHRINK_\w+|PWD|.*\W.*"
    r"|\w+_SOCKET_IFNAME"
)
_SHOWS_CRASHES = "PYTHONFAULTHANDLER=1"
_MOST_WORDS_TRIED = 8
# Whatever the rate of a flaky failure, chance gives either of these at most once in 256 times.
_FAILURES_IN_A_ROW, _FAILURES_IN_ALL = 4, 8
_MOST_ROUNDS = 50


class FailsOnlySometimes(Exception):
    """The same run has both passed and failed, more rarely than the input was thought to."""


@dataclass(frozen=True)
class Checked:
    case: Case
    """Its command names each variable that the failure needs."""
    outcome: Outcome
    site: Site
    tally: Tally
    what_matters: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Conditions:
    site: Site
    words: tuple[Word, ...] = ()
    """Those of the command's optional words that stay."""
    variables: tuple[tuple[str, str], ...] = ()


class ByHand:
    def __init__(self, session: Session, site: Site, output: Path, case: Case) -> None:
        self.session, self.site, self.case = session, site, case
        self.output = output
        self.optional = _optional_words(case, session.original)
        names = [name for name in os.environ if not _OF_THE_MACHINE.fullmatch(name)]
        self.variables = tuple((name, os.environ[name]) for name in sorted(names, key=lambda it: not SETTING.match(it)))
        self._tried: dict[_Conditions, Checked | None] = {}

    def first_job(self) -> Job:
        return self._job(self._choices[0])

    def check(self) -> Checked | None:
        """None when the result does not fail in that way at its own path."""
        while True:
            try:
                return self._check()
            except FailsOnlySometimes:
                if not self._lower_the_inputs_rate():
                    raise

    def _check(self) -> Checked | None:
        enough = next(filter(self._fails, self._choices), None)
        if not enough:
            return None
        if enough != self._choices[0] and self._run(self.first_job()):
            raise FailsOnlySometimes
        least = self._least(enough)
        if least.variables:
            self._rule_out_chance(self._job(least), without=self._job(replace(enough, variables=())))
        return self._fails(least)

    def _lower_the_inputs_rate(self) -> bool:
        """False if it is not the input that has shown itself to be flaky, but a smaller case."""
        session = self.session
        if session.current is not session.original:
            return False
        if session.predicate.repeats.rate == 1:
            session.note("The input is flaky: the same run has both passed and failed.")
        session.predicate.repeats = Repeats(session.predicate.repeats.rate / 4)
        self._tried.clear()
        return True

    @cached_property
    def _choices(self) -> list[_Conditions]:
        sites = self._sites()
        # Best of all is a result that needs nothing, in its own folder.
        alone = [] if relative_paths_in(self.case.command, self.site.folder) else [_Conditions(sites[-1])]
        return [*alone, *(it for site in sites for it in self._choices_at(site))]

    def _rule_out_chance(self, job: Job, without: Job) -> None:
        """Before a variable or a place is blamed: the job must go on failing, while the one without it never does."""
        predicate, tally = self.session.predicate, Tally()
        for _ in range(_MOST_ROUNDS * predicate.repeats.runs_to_see_one()):
            ours, other = self.session.executor.run_all([job, without])
            if predicate.signature.rejection_reason(without.case, other) is None:
                raise FailsOnlySometimes
            tally = tally.plus(predicate.signature.rejection_reason(job.case, ours) is None)
            if tally.hits >= (_FAILURES_IN_A_ROW if tally.rate == 1 else _FAILURES_IN_ALL):
                return

    def _choices_at(self, site: Site) -> Iterator[_Conditions]:
        """Each has more than the one before."""
        yield _Conditions(site)
        yield _Conditions(site, self.optional)
        yield _Conditions(site, self.optional, self.variables)
        beside_input = self.site.real_file.parent
        if language_of(self.case.suffix) == "python" and self.output.resolve().parent != beside_input:
            others = tuple(it for it in self.variables if it[0] != "PYTHONPATH")
            for users in ([], [value for name, value in self.variables if name == "PYTHONPATH"]):
                path = os.pathsep.join([os.path.relpath(beside_input, site.folder), *users])
                yield _Conditions(site, self.optional, (("PYTHONPATH", path), *others))

    def fails_in_place(self) -> bool:
        """Whether it fails in the input's place and not in its own, each time with all that the input had."""
        in_place = Job(self.case, cold=True)
        if self._run(in_place) is None:
            return False
        *_, with_all = self._choices_at(self._sites()[0])
        try:
            self._rule_out_chance(in_place, without=self._job(with_all))
        except FailsOnlySometimes:
            if self._lower_the_inputs_rate():
                return False
            raise
        return True

    def _sites(self) -> list[Site]:
        if self.session.options.test:
            # A test script looks for the input's name.
            return [self.site]
        folder = self.output.parent.resolve()
        path = folder / self.output.name
        from_users = Site(
            self.site.folder, path.relative_to(self.site.folder) if path.is_relative_to(self.site.folder) else path
        )
        from_own = Site(folder, Path(self.output.name))
        # Its data files lie beside it, and it names them without a folder.
        return (
            [from_own]
            if self.case.files or self.session.options.captured
            else list(dict.fromkeys([from_users, from_own]))
        )

    def _least(self, conditions: _Conditions) -> _Conditions:
        if conditions.variables:
            base = conditions
            needed = _needed(base.variables, (), lambda some: bool(self._fails(replace(base, variables=some))))
            conditions = replace(base, variables=needed)
        for secret in [it for it in conditions.variables if Secrets(dict([it])).values]:
            made_up = tuple((it[0], MADE_UP) if it == secret else it for it in conditions.variables)
            conditions = self._if_fails(replace(conditions, variables=made_up)) or conditions
        has_secret = self.session.executor.secrets.are_in
        for word in sorted(conditions.words, key=lambda it: not has_secret(it.text))[:_MOST_WORDS_TRIED]:
            fewer = tuple(it for it in conditions.words if it != word)
            conditions = self._if_fails(replace(conditions, words=fewer)) or conditions
        return conditions

    def _if_fails(self, conditions: _Conditions) -> _Conditions | None:
        return conditions if self._fails(conditions) else None

    def _fails(self, conditions: _Conditions) -> Checked | None:
        if conditions not in self._tried:
            job = self._job(conditions)
            seen = self._run(job)
            self._tried[conditions] = seen and Checked(job.case, seen[0], conditions.site, seen[1])
        return self._tried[conditions]

    def _run(self, job: Job) -> tuple[Outcome, Tally] | None:
        predicate = self.session.predicate
        for runs in range(1, predicate.repeats.runs_to_see_one() + 1):
            outcome = self.session.run(job)
            if predicate.signature.rejection_reason(job.case, outcome) is None:
                return outcome, Tally(1, runs)
        return None

    def _needs_pythons_crash_report(self) -> bool:
        """shrink's own runs print it unasked, and the user's signature may be in it."""
        session, failure = self.session, self.session.failure
        if failure.kind is not Kind.CRASH or "faulthandler" in (self.case.text + self.case.command).lower():
            return False
        before, reported, _ = session.baseline.output.partition("Fatal Python error")
        without = before + failure.detail.partition("\n")[0]
        return bool(reported) and not all(it.search(without) for it in patterns(session.options))

    def _job(self, conditions: _Conditions) -> Job:
        dropped = [Replacement(*word.span, "") for word in self.optional if word not in conditions.words]
        own = dict(command_of(self.case).environment)
        assignments = [f"{name}={shlex.quote(value)}" for name, value in conditions.variables if name not in own]
        assignments += [_SHOWS_CRASHES] * self._needs_pythons_crash_report()
        command = with_variables(splice(self.case.command, dropped).strip(), assignments)
        case = replace(self.case, command=command).with_text(self.case.text)
        unset = tuple(name for name, _ in self.variables)
        return Job(
            case, cold=True, observed=True, site=conditions.site, unset=unset, quick_exit=not self.session.executor.cold
        )


def relative_paths_in(command: str, folder: Path) -> list[Path]:
    words = (word for word in re.findall(r"[\w./+-]+", command) if word.strip(".") and not os.path.isabs(word))
    return [folder / word for word in words if os.path.exists(folder / word)]


def _optional_words(case: Case, original: Case) -> tuple[Word, ...]:
    """What the user's command gives the program besides its file: variables, a script's arguments, standard input."""
    line, found = case.command, []
    for words in segments(line):
        file = next((index for index, word in enumerate(words) if word.unquoted == "{}"), len(words))
        is_script = language_of(case.suffix) == "python" and bool(command_of(case).arguments)
        spans: list[Span] = []
        for index, word in enumerate(words):
            before = words[index - 1].text if index else ""
            assignment = ASSIGNMENT.fullmatch(word.text)
            if assignment and len(spans) == index < len(words) - 1 and not _OF_THE_MACHINE.fullmatch(assignment[1]):
                spans.append(Span(word.span.start, words[index + 1].span.start))
            elif is_script and index > file:
                is_value = before == "<" or (re.fullmatch(r"-[\w.-]+", before) and word.text[0] not in "-<")
                spans.append(Span(spans.pop().start if is_value else words[index - 1].span.end, word.span.end))
        found += [Word(line[span.start : span.end], span) for span in spans]
    # A capture's own words are there because it needs them.
    return tuple(word for word in found if word.text.strip() in original.command)


_Variables = tuple[tuple[str, str], ...]


def _needed(open_: Sequence[tuple[str, str]], kept: _Variables, fails: Callable[[_Variables], bool]) -> _Variables:
    """By bisection, given that it fails with `kept` and all of `open_`, and not with `kept` alone."""
    if len(open_) == 1:
        return tuple(open_)
    first, second = tuple(open_[: len(open_) // 2]), tuple(open_[len(open_) // 2 :])
    for half in (first, second):
        if fails(kept + half):
            return _needed(half, kept, fails)
    of_first = _needed(first, kept + second, fails)
    return of_first + _needed(second, kept + of_first, fails)
