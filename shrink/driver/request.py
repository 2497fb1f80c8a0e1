"""Turns options into the first case, the interpreter, the runner and the output's path."""

from __future__ import annotations

import importlib.util
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from shrink.core.case import Case
from shrink.core.command import PLACEHOLDER
from shrink.core.errors import InputError
from shrink.core.options import Options
from shrink.core.source import read_source
from shrink.driver.by_hand import Checked, relative_paths_in
from shrink.driver.outputs import Outputs
from shrink.driver.report import is_a_report
from shrink.driver.toolchain import Toolchain
from shrink.runners.executor import Executor
from shrink.runners.job import Runner
from shrink.runners.local import LocalRunner, Setup
from shrink.runners.sandbox.policy import Policy
from shrink.runners.site import Site

# Tools read these whatever they run.
_TOOLS_OWN = re.compile(r"(^|/)(\.\w|(pyproject\.toml|pytest\.ini|setup\.cfg|tox\.ini)$)")
_PYTHON_WORD = re.compile(r"(?<![^\s;&|(])python(?=\s)")


def first_case(options: Options) -> Case:
    if options.captured:
        return options.captured
    text = read_source(options.file)
    command = ""
    if options.test is not None:
        if not options.test.is_file():
            raise InputError(f"--test {options.test}: no such file")
        if not os.access(options.test, os.X_OK):
            raise InputError(f"--test {options.test} is not executable. Run: chmod +x {shlex.quote(str(options.test))}")
        command = shlex.quote(str(options.test.absolute()))
    elif options.run is not None:
        command = with_placeholder(options.run, "--run", options.file)
    return Case(options.file.name, text, command)


def with_placeholder(command: str, flag: str, file: Path) -> str:
    if not PLACEHOLDER.search(command):
        spellings = "|".join(re.escape(it) for it in (str(file), f"./{file}", file.name))
        command = re.sub(rf"(?<!\S)({spellings})(?!\S)", "{}", command)
    if not PLACEHOLDER.search(command):
        raise InputError(f"{flag} needs {{}} where the file goes, as in {flag} 'python {{}}'")
    return command


def output_path(options: Options) -> Path:
    file = options.file
    suffix = ".mlir" if file.suffix == ".mlirbc" else file.suffix
    # A test runner imports the file, so its name must be a module's.
    mark = "_min" if re.search(r"(^|[\s/])(pytest|unittest)\s", options.run or "") else ".min"
    output = options.output or file.with_name(f"{file.stem}{mark}{suffix}")
    if output.is_dir():
        raise InputError(f"-o {output} is a folder. Name a file.")
    if not output.parent.is_dir():
        raise InputError(f"-o {output}: there is no folder {output.parent}")
    return output


def report_path(output: Path) -> Path:
    return output.with_suffix(".report.md" if output.suffix == ".md" else ".md")


def require_room(outputs: Outputs, output: Path, *, is_shrinks: bool) -> None:
    """For a result and its report. An earlier one that was edited is kept under another name, if the place `is_shrinks`
    or holds a report of shrink's. Any other file is not shrink's to move.
    """
    paths = (output, report_path(output))
    for path in paths:
        outputs.require_writable(path)
    if not (is_shrinks or is_a_report(paths[1])):
        for path in filter(outputs.is_users, paths):
            raise InputError(f"{path} is there already, and shrink did not write it. Choose another name with -o.")


def site(options: Options) -> Site:
    """As by hand, except that a test script finds the file in its working folder, and a capture must stand alone."""
    if options.test or options.captured:
        return Site(options.file.parent.resolve(), Path(options.file.name))
    return Site(Path.cwd(), options.file)


def files_used_by(checked: Checked, output: Path) -> list[str]:
    """The user's files that the result read in its last run, or that its command names."""
    case, folder, profile = checked.case, checked.site.folder, checked.outcome.profile
    paths = {*map(Path, profile.files_read if profile else ()), *relative_paths_in(case.command, folder)}
    own = {output.resolve(), *(folder / name for name in case.files)}
    return sorted(name for it in paths - own if not _TOOLS_OWN.search(name := os.path.relpath(it, folder)))


def interpreter(options: Options) -> str:
    """What `python` means in commands."""
    if options.python:
        found = shutil.which(options.python)
        if not found:
            raise InputError(f"--python {options.python}: no such program")
        return os.path.abspath(found)
    on_path = shutil.which("python")
    said_by_user = options.test or (options.run and _PYTHON_WORD.search(options.run))
    # As under pipx: shrink has an environment of its own, and the user's is the one on the path.
    installed_apart = not any(importlib.util.find_spec(name) for name in ("torch", "triton"))
    return os.path.abspath(on_path) if on_path and (said_by_user or installed_apart) else sys.executable


def command_for_user(command: str, python: str) -> str:
    """Spells out the interpreter where the user's `python` is another."""
    if os.path.dirname(shutil.which("python") or "") == os.path.dirname(python):
        return command
    return _PYTHON_WORD.sub(lambda _: shlex.quote(python), command, count=1)


def start_runner(options: Options, python: str, site: Site) -> Runner:
    policy = Policy(allow_write=tuple(folder.resolve() for folder in options.allow_write))
    setup = Setup(python, options.jobs, site, policy, options.gpus, hangs=options.hang is not None)
    if options.ray is None:
        return LocalRunner(setup)
    from shrink.runners.ray import RayRunner

    return RayRunner(options.ray, setup)


def toolchain(case: Case, executor: Executor, python: str) -> Toolchain:
    """Of the machine that ran the jobs."""
    if executor.options.ray is None:
        return Toolchain.of(case, python)
    from shrink.runners.ray import RayRunner

    assert isinstance(executor.runner, RayRunner)
    return executor.runner.ask(Toolchain.of, case)
