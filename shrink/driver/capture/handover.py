"""Replays captured files until one fails as it should, and hands that one to an ordinary reduction."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from shrink.core.errors import InputError, Unverified
from shrink.core.options import Options
from shrink.core.result import Result
from shrink.core.terminal import one_line, printable
from shrink.driver import request
from shrink.driver.capture.state import CaptureState, Chosen
from shrink.driver.outputs import Outputs
from shrink.driver.reduction import Reduction
from shrink.interesting.baseline import LEAST_FIRST_TIMEOUT
from shrink.runners.executor import Executor, OutOfTime
from shrink.runners.job import Runner
from shrink.runners.site import Site

NAME = "repro.py"


class Handover:
    def __init__(self, options: Options, words: Iterable[str], inputs: Iterable[str], cleanup: ExitStack) -> None:
        """`words` tell one capture from another, and the files among `inputs` are never written."""
        self.options, self.cleanup = options, cleanup
        self._inputs = [Path(it) for it in inputs if os.path.isfile(it)]
        if options.python:
            request.interpreter(options)
        self.state = CaptureState(self._output(".py"), list(words))
        cleanup.callback(self.state.close)
        self.tried: dict[str, str] = {}
        """Why each kind of file was of no use."""
        self.last_resort = ""
        """Once nothing else is left to try: what more time would be spent on."""
        self._started = time.monotonic()
        self._runner: Runner | None = None

    def say(self, text: str) -> None:
        if self.options.progress:
            print(printable(f"shrink: {text}"), file=sys.stderr)

    def start_budget(self) -> None:
        self._started = time.monotonic()

    @contextmanager
    def replaying(self, python: str | None) -> Iterator[tuple[Executor, str]]:
        """`python` is the interpreter that failed, if that is known. The runner stays warm for the reduction."""
        file = self.state.chosen_folder / NAME
        file.parent.mkdir(exist_ok=True)
        budget = self.options.budget and max(self.options.budget, LEAST_FIRST_TIMEOUT)
        options = replace(self.options, file=file, python=self.options.python or python, budget=budget)
        python = request.interpreter(options)
        self._runner = request.start_runner(options, python, Site(file.parent.resolve(), Path(NAME)))
        self.cleanup.callback(self._runner.close)
        executor = Executor(self._runner, options, self._started)
        executor.start_budget()
        try:
            yield executor, python
        except OutOfTime:
            advice = "Raise --budget, and add --resume." if self.state.keep else "Raise --budget."
            lines = [f"the budget ended before a captured file had failed. {advice}", *self.what_was_tried()]
            lines += filter(None, [self.last_resort])
            raise Unverified("\n".join(lines)) from None
        finally:
            executor.lift_budget()
            executor.close()

    def what_was_tried(self) -> list[str]:
        return [f"  As {what}: {one_line(reason)}" for what, reason in self.tried.items()]

    def reduce(self, chosen: Chosen, *, resume: bool) -> Result:
        if self.options.check:
            self.say(chosen.origin)
        budget = self.options.budget
        options = replace(
            self.options,
            file=self.state.chosen_folder / chosen.case.name,
            captured=chosen.case,
            origin=chosen.origin,
            python=self.options.python or chosen.python,
            output=self._output(chosen.case.suffix),
            resume=resume,
            budget=budget and max(budget - (time.monotonic() - self._started), 0.001),
        )
        reduction = Reduction(options, self.cleanup, self._runner)
        return reduction.check() if options.check else reduction.reduce()

    def _output(self, suffix: str) -> Path:
        output = self.options.output or Path(NAME).with_suffix(f".min{suffix}")
        if not output.parent.is_dir():
            raise InputError(f"-o {output}: there is no folder {output.parent}")
        # The reduction would refuse it too, but only after the command has run.
        request.require_room(Outputs(self._inputs), output, is_shrinks=self.options.resume)
        return output
