"""The folder beside the output that holds a command's capture, until its reduction has finished."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from shrink.core.case import Case
from shrink.core.errors import InputError
from shrink.core.secrets import Secrets
from shrink.driver.outputs import lock_for, replace_whole
from shrink.driver.store import from_a_newer_shrink
from shrink.runners.job import Outcome

FORMAT_VERSION = 1
_IGNORE_ALL = "# Written by shrink.\n*\n"


@dataclass(frozen=True)
class Chosen:
    """The standalone file that failed as the command did."""

    case: Case
    python: str
    origin: str
    """A sentence for the report."""


class CaptureState:
    """`command.json` tells how the command ended, and `recorded` is the recorder's. Then `chosen*` takes its place."""

    def __init__(self, output: Path, words: Sequence[str]) -> None:
        self.folder = output.absolute().with_name(f".{output.stem}.capture")
        self.recorded, self.chosen_folder = self.folder / "recorded", self.folder / "chosen"
        self._question = hashlib.sha256(repr((list(words), os.getcwd())).encode()).hexdigest()
        self.keep = (self.folder / "command.json").exists()
        self._lock = lock_for(output, self._open_ignore_file)

    def _open_ignore_file(self) -> IO[bytes]:
        """The folder holds the user's data, which must not reach a repository."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        ignore = self.folder / ".gitignore"
        if not any(self.folder.iterdir()):
            ignore.write_text(_IGNORE_ALL)
        if not ignore.is_file() or ignore.read_text(errors="replace") != _IGNORE_ALL:
            raise InputError(f"{self.folder} is there already, and is not shrink's. Choose another name with -o.")
        return ignore.open("ab")

    def begin(self) -> None:
        self.keep = False
        for name in ("command.json", "chosen.json"):
            (self.folder / name).unlink(missing_ok=True)
        for folder in (self.recorded, self.chosen_folder):
            shutil.rmtree(folder, ignore_errors=True)
        self.recorded.mkdir()

    def save_outcome(self, outcome: Outcome, secrets: Secrets) -> None:
        for path in self.recorded.glob("processes/*/*.json"):
            if path.name.startswith(("incident", "process")):
                path.write_text(secrets.mask(path.read_text(errors="replace")))
        ended = {"status": outcome.status, "seconds": outcome.seconds, "timed_out": outcome.timed_out}
        ended_and_said = {**ended, "stdout": secrets.mask(outcome.stdout), "stderr": secrets.mask(outcome.stderr)}
        self._write("command.json", {"version": FORMAT_VERSION, "question": self._question, "outcome": ended_and_said})

    def outcome(self) -> Outcome | None:
        if not (saved := self._read("command.json")):
            return None
        if saved["version"] > FORMAT_VERSION:
            raise from_a_newer_shrink(self.folder)
        if saved["question"] != self._question:
            raise InputError("--resume would continue another command, or one in another folder. Run without it.")
        return Outcome(**saved["outcome"])

    def save_chosen(self, chosen: Chosen) -> None:
        case = chosen.case
        for name, content in {**case.files, case.name: case.text.encode(errors="surrogateescape")}.items():
            (self.chosen_folder / name).write_bytes(content)
        facts = {"name": case.name, "command": case.command, "files": list(case.files)}
        self._write("chosen.json", {**facts, "python": chosen.python, "origin": chosen.origin})
        shutil.rmtree(self.recorded, ignore_errors=True)

    def chosen(self) -> Chosen | None:
        if not (saved := self._read("chosen.json")):
            return None
        files = {name: (self.chosen_folder / name).read_bytes() for name in [saved["name"], *saved["files"]]}
        text = files.pop(saved["name"]).decode(errors="surrogateescape")
        return Chosen(Case(saved["name"], text, saved["command"], files), saved["python"], saved["origin"])

    def close(self) -> None:
        if not self.keep:
            shutil.rmtree(self.folder, ignore_errors=True)
        self._lock.close()

    def _read(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def _write(self, name: str, content: dict[str, Any]) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        replace_whole(self.folder / name, json.dumps(content))
