"""`shrink issue.md` and `shrink URL`: one report, in the sandbox of a batch, with its result beside it."""

from __future__ import annotations

import math
import os
import re
import subprocess
import sys
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from shrink.batch.batch import make_task
from shrink.batch.item import Trial
from shrink.batch.machine import GIB, Machine, as_asked
from shrink.batch.manifest import Entry
from shrink.batch.private_folder import adopt_state, home_of, private_folder
from shrink.batch.rows import Settings, Status, Task
from shrink.blame import regression_test
from shrink.core.errors import InputError, NotReproduced, ShrinkError
from shrink.core.options import Options
from shrink.core.result import Result
from shrink.core.terminal import printable
from shrink.driver import request
from shrink.driver.outputs import Outputs
from shrink.intake import Reproducer
from shrink.intake.sources import only_report
from shrink.intake.tools import TRITON_OPT
from shrink.runners import resources

_PATH = re.compile(r"(?<![^\s=])[\w.+-]*[./][\w./+-]+(?!\S)")
_DATA_FILE = "tensor_*.pt"


def reduce_report(
    source: str, options: Mapping[str, Any], allow_read: tuple[str, ...], sandbox: bool, download: bool = False
) -> Result:
    """The `options` are those of `shrink.reduce`, and win over what the report says."""
    if options["ray"] and sandbox:
        raise InputError(f"a report's sandbox has no network. Use: shrink batch {source} -o OUT --ray ADDRESS")
    python = _interpreter(Options(Path(source), **{**options, "allow_write": tuple(map(Path, options["allow_write"]))}))
    options, named_files = _with_whole_paths(options)
    settings = Settings(
        timeout=options["timeout"],
        python=python,
        sandbox=sandbox,
        allow_read=tuple(map(os.path.abspath, (*allow_read, *named_files))),
        gpus=options["gpus"],
        memory=resources.free_memory() / GIB,
        download=download,
        **{name: options[name] for name in ("blame", "releases", "against")},
    )
    machine = Machine(as_asked(settings), options["jobs"], options["allow_write"])
    found = [_as_asked(it, options) for it in only_report(source).reproducers]
    task = replace(make_task(_name(source), found, python, options["budget"] or math.inf), resume=options["resume"])
    folder = Path(options["output"] or ("." if "://" in source else source)).parent
    if not folder.is_dir():
        raise InputError(f"-o {options['output']}: there is no folder {folder}")
    try:
        trial, notes = _decide(source, task, machine, folder, options)
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}. Choose another place with -o") from error
    if trial.attempt.release:
        notes.insert(0, trial.verdict.sentence)
    for note in notes:
        _say(note)
    if not isinstance(trial.outcome, Result):
        raise _explained(source, trial, trial.outcome)
    return _outside(trial.outcome, folder, python, notes)


def _decide(
    source: str, task: Task, machine: Machine, folder: Path, options: Mapping[str, Any]
) -> tuple[Trial, list[str]]:
    named = options["output"]
    results = {it.file.parent: Path(named or folder / _result_name(task.name, it)) for it in task.reproducers}
    output = results[task.reproducers[0].file.parent]
    extracted, private = folder / f"{task.name}.repro", folder / f".{output.name}.work"
    outputs = Outputs([Path(source)], _say)
    if task.resume:
        adopt_state(folder / f".{output.name}.state", home_of(task.reproducers[0], private))
    for result in results.values():
        request.require_room(outputs, result, is_shrinks=private.exists() or not named)
    for reproducer in task.reproducers:
        reproducer.write(extracted, outputs)
    _say(f"Reproducer: {extracted / task.reproducers[0].file}")
    jobs = machine.gpu_slots if task.on_gpu else machine.slots

    def options_for(attempt: Reproducer) -> dict[str, Any]:
        return {**options, "output": results[attempt.file.parent].name, "jobs": jobs, "resume": False}

    def destination(path: Path) -> Path | None:
        """The code must not get to choose the name of a file in the user's folder."""
        is_result = any(goes_with(it, path.name) for it in results.values())
        is_stand_in = path.name == TRITON_OPT.name and any("triton-opt" in (it.run or "") for it in task.reproducers)
        return folder / path.name if is_result or is_stand_in or path.match(_DATA_FILE) else None

    with (
        private_folder(private, task.reproducers, outputs, destination),
        machine.item(task, private, jobs, options_for, _say, threading.Event(), {}) as item,
    ):
        return item.decide()


def goes_with(result: Path, name: str) -> bool:
    """Whether shrink gives that name to the result or to a file beside it."""
    starts = (f"{result.stem}.", regression_test.file_name(result.stem, "."))
    return name == result.name or name.startswith(starts)


def _interpreter(options: Options) -> str:
    """The `python` on the PATH may be a version manager's script, which would not work in the sandbox."""
    python = request.interpreter(options)
    if options.python or python == sys.executable:
        return python
    asked = subprocess.run([python, "-c", "import sys; print(sys.executable)"], capture_output=True, text=True)
    return asked.stdout.strip() or python


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _with_whole_paths(options: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The sandbox has another working folder. Also gives the user's files that it must show."""
    changed = {**options, "allow_write": tuple(map(os.path.abspath, options["allow_write"]))}
    named = []

    def whole(word: str) -> str:
        if not os.path.isfile(word):
            return word
        named.append(os.path.abspath(word))
        return named[-1]

    changed["test"] = options["test"] and whole(options["test"])
    for flag in ("run", "control"):
        changed[flag] = options[flag] and _PATH.sub(lambda word: whole(word[0]), options[flag])
    return changed, named


def _as_asked(found: Reproducer, options: Mapping[str, Any]) -> Reproducer:
    if options["test"]:
        found = replace(found, run=None)
    if any(options[it] for it in ("test", "hang", "wrong", "slower", "recompiles", "graph_break")):
        found = replace(found, signature=(), error=None, error_key=None, symptom=None)
    name = Path(options["output"] or "").name
    if name == found.file.name:  # In the sandbox, the result lies beside the input.
        contents = {f"full_{it}" if it == name else it: content for it, content in found.contents.items()}
        found = replace(found, file=Path(f"full_{name}"), contents=contents)
    elif name in found.contents:
        raise InputError(f"the report's code needs a {name} of its own. Choose another name with -o.")
    return Entry(options["run"], options["signature"], options["regex"], target=options["target"]).applied_to(found)


def _name(source: str) -> str:
    return re.sub(r"\W+", "-", urlsplit(source).path).strip("-") if "://" in source else Path(source).stem


def _result_name(name: str, found: Reproducer) -> str:
    if "pytest" in (found.run or ""):  # It imports the file, so the name must be a module's.
        return re.sub(r"\W", "_", name) + f"_min{found.file.suffix}"
    return f"{name}.min{found.file.suffix}"


def _explained(source: str, trial: Trial, error: ShrinkError) -> ShrinkError:
    message = f"{source}: {trial.verdict.reason}"
    if trial.verdict.status in (Status.NOT_REPRODUCED, Status.ROUNDING):
        return error
    if isinstance(error, NotReproduced):
        return NotReproduced(message, observed=error.observed, output=error.output)
    return type(error)(message, cause=error.cause)


def _outside(result: Result, folder: Path, python: str, notes: list[str]) -> Result:
    return replace(
        result,
        output=result.output and folder / result.output.name,
        report=result.report and folder / result.report.name,
        command=request.command_for_user(result.command, python),
        extras=tuple(replace(extra, path=folder / extra.path.name) for extra in result.extras),
        notes=(*notes, *result.notes),
        folder=Path(),
    )
