"""One `shrink run` from start to end: the command, the replays, and then an ordinary reduction."""

from __future__ import annotations

import itertools
import os
import re
import shlex
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from shrink.core.case import Case
from shrink.core.command import as_arguments, split_variables
from shrink.core.errors import InputError, NotReproduced, Unverified
from shrink.core.languages import NEWER_SYNTAX
from shrink.core.options import Options
from shrink.core.result import Result
from shrink.core.secrets import Secrets
from shrink.driver.capture.command import RunningCommand
from shrink.driver.capture.handover import NAME, Handover
from shrink.driver.capture.state import Chosen
from shrink.guest.recorder.comparing import ASKING_FILE
from shrink.interesting import baseline
from shrink.interesting.failures import Kind
from shrink.interesting.signature import Signature, describe
from shrink.runners.executor import OutOfTime
from shrink.runners.job import Job, Outcome
from shrink.stages.capture.candidates import WHOLE_PROGRAM, Candidates, suspects
from shrink.stages.capture.environment import recording_environment
from shrink.stages.capture.failure import COMMAND, failure_behind, own_failure, shows
from shrink.stages.capture.origin import may_follow_from_compiler, with_origin
from shrink.stages.capture.recorded import Pruner, Recorded

_LONGEST_RUN_AGAIN = 120
_KILLED = re.compile(r"\bSIGKILL\b|killed by signal: Killed|(^|\d\s+)Killed\b", re.M)
_NO_MEMORY = re.compile(r"out of memory|OutOfMemoryError|^MemoryError|can't allocate memory")
_NO_FILE = re.compile(r"No such file or directory: '([^/'][^']*)'|can't open file '([^']+)'")
_NO_TESTS = re.compile(r"(?m)^=* ?(no tests ran|\d+ deselected) in [\d.]+s")


class CommandReduction:
    def __init__(self, command: str | Sequence[str], options: Options, cleanup: ExitStack) -> None:
        self.options = options
        words = as_arguments(command) if isinstance(command, str) else list(command)
        # Variables are taken off the front, since a `PYTHONPATH` there would replace the recorder's.
        only_sets_variables = words[:1] == ["env"] and not "".join(words[1:2]).startswith("-")
        self.variables, self.words = split_variables(words[1:] if only_sets_variables else words)
        if not self.words:
            raise InputError("there is no command. Give it after --, as in: shrink run -- python train.py")
        self.secrets = Secrets({**os.environ, **self.variables}, shlex.join(words))
        named = (part for word in self.words for part in [word, *re.split(r"::|[\s=]", word)])
        self.handover = Handover(options, words, named, cleanup)
        self.state, self.say = self.handover.state, self.handover.say
        self._compares = options.wrong and not (options.control or options.slower)

    def reduce(self) -> Result:
        options, state = self.options, self.state
        earlier = state.outcome() if options.resume else None
        if options.resume and earlier is None:
            self.say("there is no capture to go on from, so the command runs.")
        outcome = earlier or self._run_command()
        self.handover.start_budget()
        chosen = state.chosen() or self._choose(outcome)
        state.keep = earlier is not None or not options.check
        result = self.handover.reduce(chosen, resume=earlier is not None)
        state.keep &= options.check or not result.finished
        return result

    def _run_command(self) -> Outcome:
        options, state = self.options, self.state
        state.begin()
        if self._compares:
            (state.recorded / ASKING_FILE).touch()
        environment = recording_environment({**os.environ, **self.variables}, self.words, state.recorded)
        command = RunningCommand(self.words, environment, options.progress)
        ended = False
        try:
            try:
                ended = command.wait(options.hang or options.timeout, Pruner(state.recorded).prune, self.say)
            finally:
                stopped = time.monotonic_ns()
                # Python then prints where it is stuck.
                command.end(signal.SIGABRT if options.hang and not ended else signal.SIGTERM)
        except KeyboardInterrupt:
            # A server, or a rank that waits for one that has failed, ends in no other way.
            outcome = replace(command.outcome(timed_out=False), status=1)
            state.save_outcome(outcome, self.secrets)
            earlier = [it for it in Recorded(state.recorded).incidents if it.time < stopped]
            signature = own_failure(outcome, earlier, ())
            state.keep = signature is not None and (
                signature.failure.kind not in (Kind.EXIT, Kind.EXCEPTION) or any(shows(it, signature) for it in earlier)
            )
            kept = "What failed is captured: add --resume to go on from it." if state.keep else "Nothing had failed."
            raise KeyboardInterrupt(f"interrupted. {kept}") from None
        outcome = command.outcome(timed_out=not ended and options.hang is not None)
        if not ended and not options.hang and not Recorded(state.recorded).incidents:
            advice = "Raise --timeout, or use --hang if that is the bug."
            raise NotReproduced(f"the command did not end in {options.timeout:g} s. {advice}")
        state.save_outcome(outcome, self.secrets)
        return state.outcome() or outcome

    def _failure(self, outcome: Outcome, recorded: Recorded) -> Signature:
        options, observed = self.options, describe(COMMAND, outcome)
        signature = own_failure(outcome, recorded.incidents, baseline.patterns(options))
        if options.hang and not outcome.timed_out:
            raise NotReproduced(f"the command does not hang. It ends in {outcome.seconds:.0f} s.", observed=observed)
        if signature is None and outcome.passed:
            raise NotReproduced("nothing failed: the command exits with 0.")
        if signature is None:
            message = f"the command fails, but not with that signature. It fails with: {observed}"
            self.state.keep = True
            raise NotReproduced(f"{message}. Add --resume to try another without running it again.", observed=observed)
        if not (options.signature or options.hang):
            _refuse_accidents(signature, outcome)
            baseline.refuse_setup_errors(COMMAND, outcome, options)
        return signature

    def _choose(self, outcome: Outcome) -> Chosen:
        recorded = Recorded(self.state.recorded)
        if self._compares and (chosen := self._choose_wrong(recorded, outcome)):
            return chosen
        signature = self._failure(outcome, recorded)
        self.say(f"the command failed with: {signature.failure.message}")
        if any(tuple(it.facts.get("version", ())) > sys.version_info[:2] for it in recorded.processes):
            self.say(f"the command runs a newer Python. {NEWER_SYNTAX}")
        behind = None if self.options.signature else failure_behind(signature, recorded.incidents)
        if behind:
            _refuse_accidents(behind, outcome)
            self.say(f"that stands for an error which the command caught: {behind.failure.message}")
        self.state.keep = not self.options.check
        for wanted in filter(None, (behind, signature)):
            if chosen := self._replayed(wanted, recorded, outcome, whole=wanted is signature):
                return chosen
        self.state.keep &= bool(self.handover.tried)
        raise Unverified(self._why_nothing_replays(signature, recorded, outcome))

    def _replayed(self, signature: Signature, recorded: Recorded, outcome: Outcome, *, whole: bool) -> Chosen | None:
        """The first candidate that shows the failure. With `whole`, that may be the whole program."""
        pythons = (it.process.facts.get("python") for it in suspects(recorded, signature))
        with self.handover.replaying(next(filter(None, pythons), None)) as (executor, python):
            candidates = Candidates(signature, NAME, self.options, executor.run, executor.runner.prepare)

            def run(job: Job) -> Outcome:
                replay = executor.run(job)
                return replace(replay, stderr=self.secrets.mask(replay.stderr))

            remaining = candidates.of(recorded, self.words, outcome.output)
            for candidate in remaining:
                if candidate.what == WHOLE_PROGRAM and not (whole and self._may_run_again(outcome)):
                    break
                if reason := candidate.rejection_reason(signature, run(Job(candidate.case, fresh=True))):
                    self.handover.tried.setdefault(candidate.what, str(reason))
                    continue
                found = candidate
                if may_follow_from_compiler(found, signature, recorded):
                    with suppress(OutOfTime):
                        found = with_origin(found, remaining, signature, run, outcome.seconds)
                return self._chosen(found.case, python, f"{found.what}. {found.doubt}".strip())
        return None

    def _choose_wrong(self, recorded: Recorded, outcome: Outcome) -> Chosen | None:
        """None where the command fails a comparison of its own that may yet be replayed."""
        # Not before it is needed, since LibCST alone takes a second.
        from shrink.stages.capture.wrong import why_nothing_is_wrong, wrong_in

        pythons = (it.facts.get("python") for it in recorded.processes)
        with self.handover.replaying(next(filter(None, pythons), None)) as (executor, python):
            if found := wrong_in(recorded, Case(NAME, "", "python {}"), executor.run):
                return self._chosen(found[0], python, found[1])
        if not (signature := own_failure(outcome, recorded.incidents, ())):
            raise why_nothing_is_wrong(recorded)
        if signature.failure.kind is Kind.MISMATCH:
            return None
        observed = signature.failure.message
        raise NotReproduced(f"the command fails with: {observed}. Leave --wrong out to reduce that.", observed=observed)

    def _chosen(self, case: Case, python: str, what: str) -> Chosen:
        chosen = Chosen(case, python, self.secrets.mask(f"It comes from the command {_outline(self.words)}, as {what}"))
        self.state.save_chosen(chosen)
        return chosen

    def _may_run_again(self, outcome: Outcome) -> bool:
        cost = f"may take as long as the command did, {max(outcome.seconds, 1):.0f} s"
        if outcome.seconds > (self.options.timeout or _LONGEST_RUN_AGAIN):
            self.handover.tried[WHOLE_PROGRAM] = (
                f"not run, as it {cost}. To allow it, add --resume and a longer --timeout."
            )
            return False
        if WHOLE_PROGRAM not in self.handover.tried:
            self.say(f"no part fails alone, so shrink tries {WHOLE_PROGRAM}. Each run {cost}.")
        self.handover.last_resort = (
            f"No part fails alone, so more time would go only to {WHOLE_PROGRAM}, and each run {cost}.\n"
            "It may be quicker to call the failing code from a short script, and give that to: shrink FILE"
        )
        return True

    def _why_nothing_replays(self, signature: Signature, recorded: Recorded, outcome: Outcome) -> str:
        lines = [f"nothing that was captured fails alone as the command did, with: {signature.failure.message}"]
        lines += self.handover.what_was_tried()
        lines += [f"  Not recorded: {self.secrets.mask(reason)}" for reason in recorded.reasons()]
        again = f"That runs the command again, which took {outcome.seconds:.0f} s."
        if signature.failure.kind is Kind.GPU_FAULT and os.environ.get("CUDA_LAUNCH_BLOCKING") != "1":
            lines.append(f"With CUDA_LAUNCH_BLOCKING=1, every launch is recorded with its data, slowly. {again}")
        elif not recorded.processes and "Traceback" in outcome.output:
            lines.append("The recorder did not reach the process that failed. It needs to inherit PYTHONPATH.")
        else:
            lines.append("To reduce one file of the project, with a run of the command for each step, use:")
            lines.append("  shrink FILE --run 'COMMAND {}'")
        if self.state.keep:
            lines.append(f"The capture is kept in {self.state.folder.name}, for --resume with other options.")
        return "\n".join(lines)


def _outline(words: Sequence[str]) -> str:
    """The program and its script. The other arguments may be private, and the result does not need them."""
    pairs = list(itertools.pairwise(words))
    modules = [f"-m {word}" for before, word in pairs if before == "-m" and "python" in words[0]]
    scripts = [os.path.basename(found[0]) for word in words[1:] if (found := re.match(r"[^\s=]+\.(py|sh)\b", word))]
    return " ".join([os.path.basename(words[0]), *[*modules, *scripts][:1]])


def _refuse_accidents(signature: Signature, outcome: Outcome) -> None:
    """These say nothing of a compiler, and a smaller program would only lose them."""
    failure = signature.failure
    killed = outcome.status in (-signal.SIGKILL, 128 + signal.SIGKILL) or _KILLED.search(outcome.stderr[-4000:])
    if killed and failure.kind is Kind.EXIT:
        problem = "was killed, most likely for lack of memory"
    elif _NO_MEMORY.search(failure.message):
        problem = "ran out of memory. If that is the bug, give --signature"
    elif failure.message.startswith("EOFError: EOF when reading a line"):
        problem = "waits for input, and there is none. Give it with < FILE"
    elif missing := _NO_FILE.search(failure.message):
        problem = f"does not find {missing[1] or missing[2]}. If that is the bug, give --signature"
    elif failure.kind is Kind.EXIT and _NO_TESTS.search(outcome.stdout[-4000:]):
        problem = "ran no tests"
    else:
        return
    raise NotReproduced(f"the command {problem}.", observed=failure.message)
