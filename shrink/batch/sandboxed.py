"""Run the `shrink` command in a sandbox, and take its answer as `shrink.reduce` would give it."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from shrink.core.errors import Cause, InputError, NotReproduced, Unverified
from shrink.core.result import Result
from shrink.runners.sandbox.isolation import Isolation
from shrink.runners.sandbox.limits import Ended, Limits, Watcher

# The options come as the command's defaults, so that no list of its flags is needed here.
# -I would drop PYTHONPATH, but the stranger's folder must not come first on the path.
_SHRINK = """
import sys
del sys.path[0]
import json, shrink.cli
shrink.cli.reduce_command.context_settings["default_map"] = json.loads(sys.argv.pop(1))
if socket := sys.argv.pop(1):
    from shrink.batch.downloads_client import get_releases_from
    get_releases_from(socket)
shrink.cli.main()
"""


@dataclass(frozen=True)
class _Refusal:
    error: str
    observed: str | None = None
    log: str = ""
    cause: Cause | None = None


@dataclass
class SandboxedShrink:
    sandbox: Isolation
    limits: Limits
    tell: Callable[[str], None]
    variables: Mapping[str, str] = field(default_factory=dict)
    stop: threading.Event = field(default_factory=threading.Event)
    socket: str = ""
    """Where it can ask for releases."""
    cpu_seconds: float = 0

    def reduce(self, file: Path, options: Mapping[str, Any]) -> Result:
        """The `options` are those of `shrink.reduce`. The sandbox can write to the file's folder."""
        # Once the input has reproduced, a process that takes too much memory is only a candidate.
        result = options.get("output") or f"{file.stem}[._]min.*"
        given = json.dumps({name: value for name, value in options.items() if value is not None})
        command = [sys.executable, "-c", _SHRINK, given, self.socket, "--json", "--", file.name]
        ended = self.run(command, file.parent, lambda: any(file.parent.glob(result)))
        if ended.limit:
            raise Unverified(f"it was stopped at {ended.limit}")
        try:
            line = ended.stdout.strip().rpartition("\n")[2]
            answer = json.loads(
                line, parse_float=_amount, parse_constant=_amount, parse_int=lambda it: int(_amount(it))
            )
            if ended.status == 0:
                return _checked(answer, file.parent)
            refusal = msgspec.convert(answer, _Refusal)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            last_words = ended.stderr.strip().rpartition("\n")[2]
            raise Unverified(f"shrink ended with status {ended.status}: {last_words}") from error
        if ended.status == NotReproduced.exit_status:
            raise NotReproduced(refusal.error, observed=refusal.observed, output=refusal.log, cause=refusal.cause)
        raise (InputError if ended.status == InputError.exit_status else Unverified)(refusal.error, cause=refusal.cause)

    def run(self, command: Sequence[str], folder: Path, expendable: Callable[[], bool] = lambda: False) -> Ended:
        watcher = Watcher(self.stop, self._progress, expendable)
        ended = self.sandbox.run(command, folder, self.limits, watcher, self.variables)
        self.cpu_seconds += ended.cpu_seconds
        return ended

    def _progress(self, line: str) -> None:
        if not line.startswith(("shrink: ", "  | ")):  # These repeat the error in the answer.
            self.tell(line)


def _checked(answer: object, folder: Path) -> Result:
    """The answer comes from beside a stranger's code, and goes on the page of a whole batch."""
    result = msgspec.convert(answer, Result, dec_hook=lambda kind, value: kind(value))
    names = [path.name for path in (result.output, result.report) if path]
    if not result.verified or not all(name.isprintable() and os.path.isfile(folder / name) for name in names):
        raise Unverified("shrink ended without a checked result")
    return result


def _amount(number: str) -> float:
    if not 0 <= float(number) < 1e15:
        raise ValueError(number)
    return float(number)
