"""Looks at the input's first run for errors that its surroundings caused, and puts those right or stops."""

from __future__ import annotations

import os
import re
import stat
import sys
from dataclasses import replace
from pathlib import Path

from shrink.core.case import Case
from shrink.core.command import command_of, with_stdin
from shrink.core.errors import InputError, NotReproduced
from shrink.core.options import Options
from shrink.interesting import wrappers
from shrink.interesting.baseline import signature_of
from shrink.interesting.failures import Kind
from shrink.interesting.signature import observe
from shrink.runners.job import Outcome
from shrink.runners.sandbox.workspaces import refused_folders
from shrink.runners.site import Site

_MOST_STDIN_BYTES = 256 << 20
# As Python, the shell, and most tools say it.
_MISSING = re.compile(
    r"""(?:No such file or directory: |can't open file )['"]([^'"\n]+)['"]|cannot open (\S+): No such"""
    r"""|([^\s:'"]+)'?(?:: No such file or directory| not found\.)"""
)
_LAST_LINES = 5


class TryAgain(Exception):
    """The first run lacked something that the input has by hand."""

    def __init__(self, case: Case, site: Site, note: str) -> None:
        super().__init__(note)
        self.case, self.site, self.note = case, site, note


def has_stdin(case: Case) -> bool:
    """Whether the command, run by hand, would find something other than nothing on its standard input."""
    try:
        is_empty = os.path.samestat(os.fstat(0), os.stat(os.devnull))
    except OSError:
        return False
    return not is_empty and command_of(case).stdin is None


def check_surroundings(case: Case, site: Site, outcome: Outcome, options: Options, output: Path) -> None:
    if outcome.profile and outcome.profile.reads_stdin:
        raise TryAgain(_with_our_stdin(case, site, output), site, "The input reads its standard input.")
    if outcome.passed or outcome.timed_out:
        return
    text, (failure, *_) = observe(case, outcome)
    # A warning that a program goes on after is not why it failed.
    raised = re.findall(r"(?m)^\w*Error: .*", text)
    said = "\n".join([failure.message, *(raised or text.strip().splitlines()[-_LAST_LINES:])])

    def stop(cause: str) -> NotReproduced:
        message = f"{case.name} does not get to its failure: {failure.message}. {cause}"
        return NotReproduced(message, observed=failure.message, output=outcome.output)

    if folders := refused_folders(site, said):
        raise stop(f"shrink kept it from changing {folders[0]}. To let every candidate do so, give --allow-write.")
    is_asked_for = bool(options.signature) and signature_of(case, (outcome,), options) is not None
    if is_asked_for or options.test:
        return
    for found in _MISSING.finditer(failure.message):
        missing = found[found.lastindex or 0].removeprefix(f"{site.folder}/" if "can't open" in found[0] else "")
        if os.path.exists(site.folder / missing):
            raise stop(f"{missing} is there, but this machine allows no overlays, and shrink did not copy it.")
        beside = site.real_file.parent
        if beside != site.folder and os.path.exists(beside / missing):
            raise TryAgain(case, Site(beside, Path(site.real_file.name)), f"It runs in {beside}, where {missing} is.")
        if not os.path.isabs(missing) and not options.signature:
            raise stop("Run shrink in the folder where the command fails. If that is the bug, give --signature.")
    if wrappers.hides_the_failure(text) and failure.kind is Kind.EXIT and not options.signature:
        raise stop("A process that it started failed and said nothing. Let it print its error, or give --signature.")


def _with_our_stdin(case: Case, site: Site, output: Path) -> Case:
    if os.isatty(0):
        raise InputError(f"{case.name} waits for input from the terminal. Put that in a file, and add < FILE.")
    file = Path(os.path.realpath("/proc/self/fd/0"))
    if stat.S_ISREG(os.fstat(0).st_mode) and file.is_file() and not os.lseek(0, 0, os.SEEK_CUR):
        return replace(case, command=with_stdin(case.command, os.path.relpath(file, site.folder)))
    content = sys.stdin.buffer.read(_MOST_STDIN_BYTES + 1)
    if len(content) > _MOST_STDIN_BYTES:
        raise InputError(f"more than {_MOST_STDIN_BYTES >> 20} MiB came through a pipe. Save it, and add < FILE.")
    name = f"{output.stem}.stdin" if content else os.devnull
    files = {**case.files, name: content} if content else case.files
    return replace(case, command=with_stdin(case.command, name), files=files)
