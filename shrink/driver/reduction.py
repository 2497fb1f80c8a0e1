"""One reduction from start to end: first runs, the stages, the last check and the report."""

from __future__ import annotations

import hashlib
import os
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from shrink.core.case import Case
from shrink.core.errors import NotReproduced, Unverified
from shrink.core.options import Options
from shrink.core.result import Result
from shrink.core.secrets import Secrets
from shrink.core.terminal import Progress
from shrink.driver import finish, first_run, report, request
from shrink.driver.blaming import set_time_aside, with_blame
from shrink.driver.by_hand import ByHand, Checked, FailsOnlySometimes
from shrink.driver.journal import Journal
from shrink.driver.outputs import Outputs
from shrink.driver.store import Saved, Store, changed_since
from shrink.engine.session import Session
from shrink.interesting import baseline, paired
from shrink.interesting.failures import POISONS_CONTEXT
from shrink.interesting.flaky import Repeats, Tally
from shrink.interesting.predicate import Check, Memory, Predicate
from shrink.interesting.signature import Signature, shown_failure
from shrink.interesting.steadiness import Recheck, Steadiness, Unsteady
from shrink.runners import resources
from shrink.runners.executor import Executor, OutOfTime
from shrink.runners.job import Job, Outcome, Runner
from shrink.stages import descend, first_stage, oracles
from shrink.stages.run_lines import with_failing_command

_MOST_RESTARTS = 6
_SEARCHED_FOR_VALUES = 1 << 22


class Reduction:
    def __init__(self, options: Options, cleanup: ExitStack, runner: Runner | None = None) -> None:
        """A `runner` that is warm already must be one for this input's site."""
        self.started = time.monotonic()
        self.cleanup = cleanup
        self.input = request.first_case(options)
        self.first_stage = first_stage(self.input)
        self.stage = self.first_stage.stage
        self.python = request.interpreter(options)
        self.case = self.stage.prepare(self.input, options)
        if options.control and paired.is_wanted(options):
            options = replace(options, control=request.with_placeholder(options.control, "--control", options.file))
        self.options = options = paired.prepared(options, self.case)
        self.site = request.site(options)
        self.output = request.output_path(options)
        public = "\n".join([self.input.text[:_SEARCHED_FOR_VALUES], *options.signature])
        self.secrets = Secrets(os.environ, f"{self.case.command} {options.control or ''}", public)
        self.progress = Progress(options.progress)
        cleanup.callback(self.progress.close)
        self.notes = [options.origin] if options.origin else []
        self.executor = self._start_executor(runner)
        if not self.case.command:
            self.case = with_failing_command(self.case, self.executor)
        self.finished = False
        self._may_rewrite = not paired.is_wanted(options)
        self._pair: paired.Pair | None = None
        self._assume_steady = False
        self._repeats: tuple[Outcome, ...] = ()
        """Runs of the input after its first."""

    def check(self) -> Result:
        first = self._establish()
        tally = first.steadiness.tally
        return self._result(Checked(self.case, first.outcomes[0], self.site, tally), first.signature, finished=True)

    def reduce(self) -> Result:
        store = self._open_store()
        self._assume_steady = True
        question = self._question()
        saved = store.resume(question) if self.options.resume else None
        if self.options.resume and not saved:
            self.progress.say("There is no unfinished search to resume, so this one starts from the input.")
        session, journal = self._open_session(store, question, saved, saved.case if saved else None)
        try:
            checked, finished = self._search_and_check(session, journal)
        except Unsteady as unsteady:
            self._doubt_steadiness(unsteady)
            session.predicate.others = {}
            best = journal.best if journal.best is not self.case else None
            session, journal = self._open_session(store, question, None, best)
            checked, finished = self._search_and_check(session, journal)
        session.recheck = None
        journal.publish(checked.case)
        self._save_other_crashes(session)
        used = request.files_used_by(checked, self.output)
        for note in report.notes_on_running(checked, used, self.options):
            journal.note(note)
        if self._pair and finished:
            for note in self._pair.notes_on(checked.case, lambda job: session.run(replace(job, single=True))):
                journal.note(note)
        result = replace(
            self._result(checked, session.predicate.signature, finished),
            output=self.output,
            history=tuple(journal.history),
            what_matters=tuple(map(self.secrets.mask, checked.what_matters)),
        )
        result = self._blame_and_report(result, checked, session, journal)
        self.finished = finished
        return result

    def blame(self) -> Result:
        """Without a reduction. The output's name serves only to name the report and the files beside it."""
        store = self._open_store()
        first = self._establish()
        baseline.refuse_setup_errors(self.case, first.outcomes[0], self.options)
        self.progress.say(f"Failure: {first.signature.failure.message}")
        journal = Journal(store, self.progress, self.executor, self.case)
        session = self._session(first, Memory(), journal)
        checked = Checked(self.case, first.outcomes[0], self.site, first.steadiness.tally)
        result = self._result(checked, first.signature, True)
        if self.case.text != self.input.text:
            # The file as it is exits with 0, and would not do for the report's command.
            path = self.output.with_name(f"{self.output.stem}.failing{self.case.suffix}")
            store.save(path, self.case)
            result = replace(result, output=path)
        return self._blame_and_report(result, checked, session, journal)

    def _blame_and_report(self, result: Result, checked: Checked, session: Session, journal: Journal) -> Result:
        result = with_blame(result, checked, session, journal, self.first_stage, self.python)
        path = request.report_path(self.output)
        result = replace(
            result,
            report=path,
            levels=tuple(session.findings.levels),
            controls=tuple(self.secrets.mask(check.name) for check in session.predicate.checks),
            notes=tuple(journal.notes),
            extras=tuple(journal.extras.values()),
        )
        failure = shown_failure(session.predicate.signature, checked.case, checked.outcome)
        toolchain = request.toolchain(checked.case, self.executor, self.python)
        journal.store.write(path, report.render(result, checked, failure, toolchain))
        return result

    def _start_executor(self, runner: Runner | None = None) -> Executor:
        if runner is None:
            runner = request.start_runner(self.options, self.python, self.site)
            self.cleanup.callback(runner.close)
        executor = Executor(runner, self.options, self.started)
        executor.secrets = self.secrets
        self.cleanup.callback(executor.close)
        return executor

    def _establish(self, known: Steadiness | None = None) -> baseline.Baseline:
        """Afterwards the case has its profile, and all that it needs to run as it does by hand."""

        def check_surroundings(outcome: Outcome) -> None:
            first_run.check_surroundings(self.case, self.site, outcome, self.options, self.output)
            case = replace(self.case, profile=outcome.profile)
            if self._may_rewrite and (found := oracles.failing_form(case, outcome, self.executor)):
                self._may_rewrite = False
                self.options = self.executor.options = replace(self.options, signature=found.signature, regex=False)
                raise first_run.TryAgain(replace(found.case, profile=None), self.site, found.note)

        def look_ahead(case: Case) -> None:
            if not self.options.check and not known:
                self.executor.runner.prepare(case)
                self.stage.look_ahead(case, self.executor)

        while True:
            records = self.stage.is_recorded(self.case, self.options)
            hooks = baseline.Hooks(check_surroundings, look_ahead, first_run.has_stdin(self.case), records)
            try:
                first = baseline.establish(
                    self.case, self.executor, hooks, known, self._repeats, assume_steady=self._assume_steady
                )
            except Unsteady as unsteady:
                self._doubt_steadiness(unsteady)
            except first_run.TryAgain as again:
                self.case = again.case
                self.notes.append(again.note)
                if again.site != self.site:
                    self.site, runs = again.site, self.executor.runs
                    self.executor = self._start_executor()
                    self.executor.runs = runs
            else:
                self.case, self._pair = first.case, first.pair
                return first

    def _doubt_steadiness(self, unsteady: Unsteady) -> None:
        self._assume_steady, self._repeats = False, unsteady.outcomes

    def _open_store(self) -> Store:
        options = self.options
        outputs = Outputs([options.file, *filter(None, [options.test])], self.progress.say)
        store = Store(self.output, outputs, self.secrets)
        self.cleanup.callback(lambda: store.close(finished=self.finished))
        request.require_room(outputs, self.output, is_shrinks=store.has_state or not options.output)
        return store

    def _question(self) -> str:
        """A digest of what the user has asked for."""
        options = self.options
        asked = options.signature, options.regex, options.control, options.hang, options.level
        # Only where they are given, so that the state of an earlier release opens.
        compared = (options.slower, options.tolerance) if options.wrong or options.slower else ()
        return _digest(self.case.digest, *asked, *compared)

    def _open_session(
        self, store: Store, question: str, saved: Saved | None, best: Case | None
    ) -> tuple[Session, Journal]:
        """`best` is what an earlier search has left."""
        options = self.options
        first = self._establish(saved.steadiness if saved else None)
        case, failure = self.case, first.signature.failure
        baseline.refuse_setup_errors(case, first.outcomes[0], options)
        for path in case.profile.files_read if case.profile else ():
            store.outputs.protect(Path(path), written=(self.output, request.report_path(self.output)))
        answer = _digest(case.digest, failure.key, options.test and options.test.read_bytes())
        if saved and saved.answer not in (None, answer):
            raise changed_since("the input's failure, its standard input or its test script")
        memory = saved.memory if saved else store.begin(question, answer, first.steadiness)
        if best:
            store.save_state(best)
        journal = Journal(store, self.progress, self.executor, case)
        self.progress.say(f"{'Failure' if options.signature else 'Signature'}: {failure.message}")
        if saved and failure.kind in POISONS_CONTEXT and not options.ray:
            resources.require_driver()
        session = self._session(first, memory, journal)
        self.cleanup.callback(self._save_other_crashes, session)
        session.on_settled = lambda: self._final_forms(session, journal, look_ahead=True)
        if best and not session.adopt(replace(best, profile=case.profile)):
            journal.save_beside(f".earlier{best.suffix}", best, "an earlier best, which does not fail often enough")
            store.save_state(case)
        if journal.best is case:
            journal.publish(case)
        return session, journal

    def _session(self, first: baseline.Baseline, memory: Memory, journal: Journal) -> Session:
        tally, self.executor.cold = first.steadiness.tally, first.steadiness.cold
        self.executor.failed_in(first.outcomes[0].seconds)
        for note in [*self.notes, *(first.pair.notes if first.pair else ())]:
            journal.note(note)
        if self.executor.alone:
            journal.note("Device asserts side by side can hang a GPU, so runs go one at a time.")
        if self.executor.cold:
            journal.note("Warm and cold runs disagree, so every run is a new process. That is slower.")
        if tally.rate < 1:
            journal.note(f"The input is flaky: it failed in {tally.hits} of {tally.runs} runs.")
        memory.tests[self.case.digest] = (Tally(1 << 20, 1 << 20), None)
        predicate = Predicate(self.executor.run, first.signature, Repeats(tally.rate), memory)
        session = Session(self.executor, predicate, journal, self.case, first.outcomes[0])
        if first.is_assumed:
            session.recheck = Recheck(self.case, self.executor, predicate)
        if first.pair:
            session.require(Check(first.pair.name, Job, implied=True))
        elif self.options.control:
            self._require_control(session, self.options.control)
        return session

    def _require_control(self, session: Session, control: str) -> None:
        command = request.with_placeholder(control, "--control", self.options.file)
        check = Check(f"the control {command}", lambda case: Job(replace(case, command=command)))
        if not session.require(check):
            said = str(session.predicate.try_check(check, session.current))
            advice = "A control must exit with 0 on the input, as a compiler without the bug does."
            raise NotReproduced(f"the input does not pass its --control ({said}). {advice}", observed=said)

    def _search_and_check(self, session: Session, journal: Journal) -> tuple[Checked, bool]:
        """Also whether the search ran to its end."""
        for _ in range(_MOST_RESTARTS):
            finished = self._search(session)
            journal.working_on("checking the result")
            forms = self._final_forms(session, journal, look_ahead=finished)
            steady, tally = finish.measure_rate(session) if finished else (True, finish.count_failures(session))
            if not steady and session.recheck and session.current is self.case:
                raise Unsteady([])
            try:
                if not steady and session.current is not self.case:
                    raise FailsOnlySometimes
                checked = self._check_forms(session, forms, finished)
            except FailsOnlySometimes:
                session.recheck_input(after_miss=True)
                journal.note("A smaller case failed less often than the input. Stepping back.")
                session.predicate.repeats = session.predicate.repeats.warier()
                session.step_back(cold=False)
                continue
            if checked:
                return replace(checked, tally=tally + checked.tally), finished
            if session.current is self.case:
                break
            journal.note("Warm and cold runs disagree. Stepping back, and going on with new processes only.")
            self.executor.cold = True
            session.step_back(cold=True)
        with suppress(FailsOnlySometimes):
            if checked := self._by_hand(session, session.current).check():
                return checked, False
        raise Unverified(f"{self.case.name} failed at first, but no form of it fails in a new process now")

    def _check_forms(self, session: Session, forms: list[Case], finished: bool) -> Checked | None:
        """The first that fails as it is run by hand."""
        for form in forms:
            # First, since the cold run may be under way already, and takes the longest.
            changes = finish.what_matters(session, self.stage, form) if finished else []
            if checked := self._by_hand(session, form).check():
                return replace(checked, what_matters=tuple(changes))
        session.recheck_input(after_miss=True)
        if self._by_hand(session, session.current).fails_in_place():
            raise Unverified(
                f"the best so far is saved as {self.output}, but it fails in that way only in the place of "
                f"{self.options.file}. It depends on its own name or folder: give -o a name beside the input."
            )
        return None

    def _by_hand(self, session: Session, form: Case) -> ByHand:
        return ByHand(session, self.site, self.output, form)

    def _final_forms(self, session: Session, journal: Journal, *, look_ahead: bool) -> list[Case]:
        forms = finish.final_forms(session, self.stage, journal.best)
        if look_ahead:
            finish.look_ahead(session, self._by_hand(session, forms[0]).first_job())
        return forms

    def _search(self, session: Session) -> bool:
        """Whether it ran to its end."""
        set_time_aside(session)
        self.executor.start_budget()
        try:
            descend(session, self.first_stage)
        except OutOfTime:
            return False
        finally:
            self.executor.lift_budget()
        return True

    def _save_other_crashes(self, session: Session) -> None:
        others, session.predicate.others = session.predicate.others, {}
        for number, (failure, case) in enumerate(others.values(), start=1):
            session.listener.save_beside(f".other{number}{case.suffix}", case, f"another crash: {failure.message}")

    def _result(self, checked: Checked, signature: Signature, finished: bool) -> Result:
        case = checked.case
        return Result(
            output=None,
            report=None,
            command=Secrets({}, case.command).mask_command(request.command_for_user(case.command, self.python)),
            folder=checked.site.folder,
            signature=shown_failure(signature, case, checked.outcome).message,
            failure=signature.failure.key,
            tokens_before=finish.input_tokens(self.input, self.case.profile, case),
            tokens_after=case.tokens,
            runs=self.executor.runs,
            seconds=round(self.executor.seconds, 2),
            finished=finished,
            verified=True,
            failed_runs=(checked.tally.hits, checked.tally.runs),
        )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
