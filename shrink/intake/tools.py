"""Match the programs in a command to those that are installed."""

from __future__ import annotations

import glob
import os
import re
import shutil
from dataclasses import replace

from shrink.edits import Replacement, splice
from shrink.intake.reproducer import Reproducer
from shrink.lowerings.mlir_tools import iree_opt
from shrink.passes.command import Word, program, segments

_OF_THE_SHELL = ("cd", "export", "exit", "set", "ulimit", "if", "then", "else", "fi", "for", "do", "done")


def _missing(run: str, path: str) -> list[Word]:
    words = (word for word in map(program, segments(run)) if word.text not in ("python", *_OF_THE_SHELL))
    return [it for it in words if re.fullmatch(r"[\w/][\w./+-]*", it.text) and not shutil.which(it.text, path=path)]


def missing_programs(run: str, path: str) -> list[str]:
    return [word.text for word in _missing(run, path)]


def with_installed_tools(found: Reproducer, path: str) -> list[Reproducer]:
    forms = installed_forms(found.run, path) if found.run else []
    note = f"What is installed stands in for a tool of the report's command: {found.run}"
    return [replace(found, run=run, notes=(*found.notes, note)) for run in forms if run != found.run] or [found]


def installed_forms(run: str, path: str) -> list[str]:
    """The command itself, or, where only `mlir-opt-19` and the like exist, one form for each version, newest first."""
    stand_in = iree_opt(shutil.which("iree-compile", path=path) or "")
    run = splice(run, [Replacement(*word.span, stand_in) for word in _missing(run, path) if word.text == "iree-opt"])
    missing = _missing(run, path)
    folders = path.split(os.pathsep) if missing else []
    found = (name for folder in folders for name in glob.glob(f"{glob.escape(folder)}/{missing[0].text}-*"))
    versions = {int(ending) for name in found if (ending := name.rpartition("-")[2]).isdecimal()}
    forms = [
        splice(run, [Replacement(*word.span, f"{word.text}-{version}") for word in missing])
        for version in sorted(versions, reverse=True)
    ]
    return [form for form in forms if not _missing(form, path)] or [run]
