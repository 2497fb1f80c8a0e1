"""The standalone scripts that the records of a failed run give. `shrink.guest.recorder.frames` writes the records."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from shrink.core.case import Case
from shrink.core.files import archive_of_modules
from shrink.core.secrets import Secrets, is_secret
from shrink.guest.recorder.reads import MODULES_FILE, READS_FILE
from shrink.passes.graph.inputs import Fidelity
from shrink.passes.project.modules import CannotJoin, joined
from shrink.passes.project.snapshots import Template
from shrink.stages.project.data import Data, Script, opening_with, plain_stem
from shrink.stages.project.files import STAY_IMPORTS, Project, read_python
from shrink.stages.script.search import syntax_error

_MOST_FAILURES, _MOST_ENTRY_POINTS = 3, 2
_OPENS_FILES = re.compile(r"(open|read|load|glob|listdir|iterdir|scandir|walk|parse|file)\w*\(", re.I)
_FIDELITIES: tuple[Fidelity, ...] = ("plain", "similar", "exact")
Imports = Literal["last", "after each call", "first for a check"]
"""Where the scripts come that import a library, and do not hold its code."""


class Records:
    def __init__(self, files: Mapping[str, bytes], message: str = "") -> None:
        """Failures whose error holds the `message`, or else starts like it, come first."""
        self.files = files
        records = {name: json.loads(content) for name, content in files.items() if name.endswith(".json")}
        self.starts = sorted((it for it in records.values() if "arguments" in it), key=lambda it: it["time"])
        failures = [it for it in records.values() if "snapshots" in it]
        # Dynamo puts the name of its own error before that of the first.
        failures.sort(
            key=lambda it: (message in it["error"], _same_start(message, it["error"]), it["rank"]), reverse=True
        )
        self.failures = failures[:_MOST_FAILURES]
        self.reads = sorted({Path(os.fsdecode(it)) for it in files.get(READS_FILE, b"").splitlines()})
        self.modules = {name: file for it in self.failures for name, file in it["modules"].items()}
        if not self.failures:
            lines = (it.partition(" ") for it in os.fsdecode(files.get(MODULES_FILE, b"")).splitlines())
            self.modules = {name: file for name, _, file in lines if name.partition(".")[0] not in STAY_IMPORTS}

    def calls(self, stem: str, imports: Imports) -> Iterator[Script]:
        """The failing call first, then its callers; each with made-up values before real ones.

        The names of data files begin with the `stem`.
        """
        for failure in self.failures:
            data = Data(Path(failure["cwd"]), self.reads, stem)
            for snapshot in _in_order(failure, imports):
                try:
                    template = Template(snapshot)
                except ValueError:
                    continue
                code = "\n".join(_texts(snapshot["files"]))
                # A check fails on almost any value that is made up.
                for fidelity in _FIDELITIES[-1:] if failure["own_check"] else _FIDELITIES:
                    needed = failure["error"] if fidelity == "plain" else None
                    text, files = template.script(fidelity, self.files, _TextRule(code, needed, data.cwd).written)
                    text, copies = data.with_copies(_setting(failure["settings"]) + text, only_read=True)
                    yield text, {**files, **copies}
                if data.are_read and _OPENS_FILES.search(text):
                    text, files = template.script("exact", self.files, _TextRule(code, None, data.cwd).written)
                    yield data.with_archive(_setting(failure["settings"]) + text, files)

    def entry_points(self, stem: str) -> Iterator[Script]:
        """All modules of the project in one file. Failing that, the entry point beside an archive of them."""
        found = filter(None, (_EntryPoint.of(it, self.modules) for it in self.starts))
        for entry, _ in zip(found, range(_MOST_ENTRY_POINTS), strict=False):
            data = Data(entry.project.cwd, self.reads, stem)
            # The project finds its data from there.
            place = f"__file__ = {os.path.relpath(entry.file, data.cwd)!r}\n"
            with contextlib.suppress(CannotJoin):
                whole = joined(read_python(entry.file), entry.project.find, entry.package)
                yield entry.with_arguments(whole), {}
                yield data.with_copies(entry.with_arguments(whole))
                if data.are_read:
                    yield data.with_archive(entry.with_arguments(whole, place * ("__file__" in whole)), {})
            if self.modules:
                with contextlib.suppress(CannotJoin):
                    yield from entry.beside_its_modules(data)


def _in_order(failure: Mapping[str, Any], imports: Imports) -> Iterator[Mapping[str, Any]]:
    snapshots = failure["snapshots"]
    if imports == "last" or (imports == "first for a check" and failure["own_check"]):
        snapshots = sorted(snapshots, key=lambda it: it["imports_libraries"] == (imports == "last"))
    for snapshot in snapshots:
        yield from ({**snapshot, "statements": it} for it in [*snapshot["variants"], snapshot["statements"]])


class _TextRule:
    """Text that stands in the code is no secret. Any other came from outside, and is made up where it can be."""

    def __init__(self, code: str, needed: str | None, cwd: Path) -> None:
        """Of text from outside, what is part of `needed` is written. With None, all is but secrets."""
        self.public = {"", *re.findall(r"""["']([^"'\n]*)(?=["'])""", code), *re.findall(r"(\w+) ?[=:]", code)}
        self.needed, self.secrets, self.cwd = needed, Secrets(os.environ), cwd

    def written(self, name: str, text: str) -> str | None:
        if text in self.public:
            return text
        if (self.needed is not None and text not in self.needed) or is_secret(name, text) or self.secrets.are_in(text):
            return None
        return _within(self.cwd, text)


def _within(folder: Path, text: str) -> str:
    """By its full path, a script would find the project's file from any folder, and only seem to stand alone."""
    return os.path.relpath(text, folder) if f"{text}/".startswith(f"{folder}/") else text


class _EntryPoint:
    def __init__(self, project: Project, file: Path, package: str, arguments: list[str | None]) -> None:
        self.project, self.file, self.package = project, file, package
        rule = _TextRule("", None, project.cwd)
        written = (None if it is None else rule.written("", it) for it in arguments)
        self.arguments = ["xxxx" if it is None else it for it in written]

    @staticmethod
    def of(start: Mapping[str, Any], modules: Mapping[str, str | None]) -> _EntryPoint | None:
        """None where the process ran a tool, such as pytest or torchrun."""
        cwd, words = Path(start["cwd"]), list(start["arguments"])
        while words and (words[0] or "").startswith("-") and words[0] != "-m":
            del words[: 2 if words[0] in ("-W", "-X") else 1]
        if len(words) > 1 and words[0] == "-m":
            project = Project(cwd, ["", *start["path"]], modules)
            module = f"{words[1]}.__main__" if project.locate(f"{words[1]}.__main__") else str(words[1])
            found = project.locate(module)
            return _EntryPoint(project, found, module.rpartition(".")[0], words[2:]) if found else None
        if not words or not words[0] or not (file := cwd / words[0]).is_file():
            return None
        project = Project(cwd, [file.resolve().parent, *start["path"]], modules)
        with contextlib.suppress(CannotJoin):
            text = read_python(file)
            if file.suffix == ".py" or joined(text, project.find) != text:
                return _EntryPoint(project, file, "", words[1:])
        return None

    def beside_its_modules(self, data: Data) -> Iterator[Script]:
        """Where the modules read data too, they are unpacked with it."""
        archive, modules = f"{data.stem}-modules.zip", self.project.modules()

        def importing_from(place: str) -> str:
            lines = f"sys.path.insert(0, {place!r})\n__package__ = {self.package!r}\n"
            return self.with_arguments(read_python(self.file), lines)

        text, copies = data.with_copies(importing_from(archive), own=archive)
        yield text, {**copies, archive: archive_of_modules(modules)}
        if data.are_read:
            yield data.with_archive(importing_from(""), modules)

    def with_arguments(self, text: str, more: str = "") -> str:
        """They go into the script, where they are reduced with it."""
        lines = f"sys.argv[1:] = {self.arguments!r}\n" * bool(self.arguments) + more
        return opening_with(lines and f"import sys\n{lines}", text)


def _same_start(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _texts(files: Iterable[str]) -> Iterator[str]:
    for file in files:
        with contextlib.suppress(CannotJoin):
            yield read_python(Path(file))


def _setting(variables: Mapping[str, str]) -> str:
    """Code for the compiler's variables that the project had set."""
    changed = {name: it for name, it in variables.items() if os.environ.get(name) != it and not is_secret(name, it)}
    lines = [f"os.environ[{name!r}] = {value!r}\n" for name, value in changed.items()]
    return "".join(["import os\n", *lines]) if lines else ""


def distinct(scripts: Iterable[Script]) -> Iterator[Script]:
    """Also without those that are no Python, as where an attribute has a keyword for its name."""
    seen = set()
    for text, files in scripts:
        if text not in seen and not syntax_error(text):
            seen.add(text)
            yield text, files


def standalone_scripts(
    folder: Path, name: str, message: str = "", output: Path | None = None, imports: Imports = "after each call"
) -> Iterator[Case]:
    """Best first. `message` is that of the failure which is wanted, where the run has had several."""
    records = Records({it.name: it.read_bytes() for it in folder.glob("frames-*")}, message)
    # Two results in one folder must not share the name of a data file.
    stem = plain_stem(output or Path(name))
    for part, scripts in (("call", records.calls(stem, imports)), ("program", records.entry_points(stem))):
        for text, files in distinct(scripts):
            yield Case(name, text, "python {}", files, facts={"slice": part})
