"""Finds the modules of a project on disk."""

from __future__ import annotations

import os
import re
import sys
import tokenize
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from shrink.core.case import Case
from shrink.core.command import python_call
from shrink.guest.observer import is_installed
from shrink.guest.recorder.sources import is_in_distribution
from shrink.passes.project.modules import CannotJoin, ModuleFile, imported_names
from shrink.runners.job import Job, Outcome

STAY_IMPORTS = {"torch", "functorch", "triton", "numpy", *sys.stdlib_module_names}
_VERSIONS = """
import importlib.metadata as metadata
known = metadata.packages_distributions()
for name in known.keys() & {}:
    print(name, metadata.version(known[name][0]))
"""


class Project:
    def __init__(self, cwd: Path, search_path: Iterable[str | Path], loaded: Mapping[str, str | None]) -> None:
        """`loaded` has the files of the modules that a run was seen to import, however it found them."""
        self.cwd, self.loaded = cwd, loaded
        folders = (cwd / it for it in search_path)
        # The standard library of another interpreter than shrink's may be anywhere. Python too knows it by this file.
        self.roots = [it for it in folders if not is_installed(f"{it}/") and not os.path.isfile(it / "os.py")]

    def locate(self, name: str) -> Path | None:
        if file := self.loaded.get(name):
            return self.cwd / file
        bases = [root.joinpath(*name.split(".")) for root in self.roots if name]
        bases = [it for it in bases if not is_in_distribution(str(it))]
        files = (it for base in bases for it in (base / "__init__.py", base.with_suffix(".py")))
        # A bare folder loses to an installed package of its name, so it counts only by way of a module in it.
        folders = (base / "__init__.py" for base in bases if ("." in name or name in self.loaded) and base.is_dir())
        return next((it for it in files if it.is_file()), None) or next(folders, None)

    def find(self, name: str) -> ModuleFile | None:
        if not (path := self.locate(name)):
            return None
        return ModuleFile(os.path.relpath(path, self.cwd), read_python(path) if path.is_file() else None)

    def modules(self) -> dict[str, bytes]:
        """Those that were loaded, by the paths at which Python looks for them."""
        found = {}
        for name in sorted(self.loaded):
            if not name.startswith("__") and (file := self.find(name)):
                ending = "/__init__.py" if file.path.endswith("__init__.py") else ".py"
                found[name.replace(".", "/") + ending] = (file.text or "").encode()
        return found


def read_python(path: Path) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise CannotJoin(f"{path.name} cannot be read as Python") from error


def other_imports(text: str) -> list[str]:
    """The packages that a script imports besides torch, Triton, NumPy and the standard library."""
    return sorted({name.partition(".")[0] or "." for name in imported_names(text)} - STAY_IMPORTS)


def with_versions(packages: Sequence[str], case: Case, run: Callable[[Job], Outcome]) -> list[str]:
    """The case's interpreter is asked, since shrink's may have other releases."""
    probe = Job(case.with_text(_VERSIONS.format(list(packages))), single=True)
    versions = dict(re.findall(r"(?m)^(\w+) (\S+)$", run(probe).stdout if python_call(case) else ""))
    return [f"{it} {versions[it]}" if it in versions else it for it in packages]
