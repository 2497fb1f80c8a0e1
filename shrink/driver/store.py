"""What is on disk: the best result so far, always whole, and the state that `--resume` goes on from."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import shutil
import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from shrink.core.case import Case
from shrink.core.errors import Cause, InputError, Unverified
from shrink.core.secrets import Secrets
from shrink.driver.outputs import Outputs, lock_for, replace_whole
from shrink.interesting.flaky import Tally
from shrink.interesting.predicate import Memory, check_key
from shrink.interesting.rejection import Reason, Rejection
from shrink.interesting.steadiness import Steadiness

FORMAT_VERSION = 2
_LARGEST_OTHER_RESULT = 1 << 20
_Entry = dict[str, Any]


@dataclass(frozen=True)
class Saved:
    steadiness: Steadiness
    answer: str | None
    """A digest of how the input failed. Format 1 has none."""
    memory: Memory
    case: Case | None


class Store:
    """The state is a folder beside the output: `log`, one JSON object a line, and `case`, a JSON line and a text.

    It holds nothing that a run has printed, since that may come from any file or variable.
    """

    def __init__(self, output: Path, outputs: Outputs, secrets: Secrets) -> None:
        self.output = output
        self.outputs = outputs
        self.folder = output.with_name(f".{output.name}.state")
        self._secrets = secrets
        self._lock = threading.Lock()
        self._data_files: set[str] = set()
        self._log = lock_for(output, self._open_log)

    def _open_log(self) -> IO[bytes]:
        self.folder.mkdir(exist_ok=True)
        return (self.folder / "log").open("a+b", buffering=0)

    @property
    def has_state(self) -> bool:
        return os.fstat(self._log.fileno()).st_size > 0

    def begin(self, question: str, answer: str, steadiness: Steadiness) -> Memory:
        self._log.truncate(0)
        (self.folder / "case").unlink(missing_ok=True)
        self._append({"version": FORMAT_VERSION, "question": question, "answer": answer, **asdict(steadiness)})
        return Memory(write=self._append)

    def resume(self, question: str) -> Saved | None:
        """None when there is nothing to go on from."""
        header, *entries = list(self._entries()) or [{}]
        if "version" not in header:
            return None
        if header["version"] > FORMAT_VERSION:
            raise from_a_newer_shrink(self.folder)
        if header["question"] != question:
            raise changed_since("the input, its command or its signature")
        self._log.write(b"\n")
        memory = Memory(write=self._append)
        for entry in map(_from_format_1, entries):
            if "test" in entry:
                rejection = Rejection(Reason[entry["rejection"]]) if entry["rejection"] else None
                memory.tests[entry["test"]] = (Tally(entry["hits"], entry["runs"]), rejection)
            elif "passed" in entry:
                memory.checks[entry["passed"]] = None
        steadiness = Steadiness(Tally(**header["tally"]), header["cold"])
        return Saved(steadiness, header.get("answer"), memory, self._saved_case())

    def save_state(self, case: Case) -> None:
        files = {name: base64.b64encode(content).decode() for name, content in case.files.items()}
        command = self._secrets.mask(case.command)
        fields = {"name": case.name, "command": command, "target": case.target, "level": case.level, "files": files}
        with self._lock, self._naming_errors(self.folder):
            replace_whole(
                self.folder / "case", json.dumps({**fields, "taken_tokens": case.taken_tokens}), "\n", case.text
            )

    def save_result(self, case: Case) -> None:
        self.save(self.output, case)
        for name in self._data_files - set(case.files):
            if not self._is_named_by_another_result(name):
                self.outputs.remove(self.output.with_name(name))
        self._data_files = set(case.files)

    def save(self, path: Path, case: Case) -> None:
        for name, content in case.files.items():
            self.write(path.with_name(name), content)
        self.write(path, case.text)

    def write(self, path: Path, content: str | bytes) -> None:
        with self._naming_errors(path):
            self.outputs.write(path, content)

    def close(self, *, finished: bool) -> None:
        if finished or not self.has_state:
            shutil.rmtree(self.folder, ignore_errors=True)
        self._log.close()

    def _is_named_by_another_result(self, name: str) -> bool:
        """Data files are named by their content, so two reductions in one folder may have made the same one."""
        scripts = (it for it in self.output.parent.glob("*.py") if it != self.output and os.access(it, os.R_OK))
        small = (it for it in scripts if it.is_file() and it.stat().st_size < _LARGEST_OTHER_RESULT)
        return any(name.encode() in it.read_bytes() for it in small)

    def _entries(self) -> Iterator[_Entry]:
        self._log.seek(0)
        for line in self._log.read().splitlines():
            # The last line may have been cut off by a kill.
            with contextlib.suppress(ValueError):
                yield json.loads(line)

    def _saved_case(self) -> Case | None:
        if not (self.folder / "case").exists():
            return None
        header, _, text = (self.folder / "case").read_bytes().partition(b"\n")
        fields: _Entry = json.loads(header)
        fields["files"] = {name: base64.b64decode(content) for name, content in fields["files"].items()}
        fields["command"] = self._secrets.unmask(fields["command"])
        return Case(text=text.decode(errors="surrogateescape"), **fields)

    def _append(self, entry: dict[str, object]) -> None:
        with self._lock, self._naming_errors(self.folder):
            self._log.write(json.dumps(entry).encode() + b"\n")

    @contextlib.contextmanager
    def _naming_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = "What was saved is whole: make room, then use --resume."
            raise Unverified(f"cannot write {path}: {error.strerror}. {advice}") from error


def changed_since(what: str) -> InputError:
    advice = "Run without --resume to start again."
    return InputError(
        f"{what} has changed since the run that --resume would continue. {advice}", cause=Cause.STALE_STATE
    )


def from_a_newer_shrink(folder: Path) -> InputError:
    advice = "Upgrade, or run without --resume."
    return InputError(f"{folder} was written by a newer shrink. {advice}", cause=Cause.STALE_STATE)


def _from_format_1(entry: _Entry) -> _Entry:
    """It has a sentence for each verdict, and each check's name in full."""
    if "reason" not in entry:
        return entry
    said = entry["reason"]
    if "check" in entry:
        return {} if said else {"passed": check_key(*entry["check"].split(" ", 1))}
    reason = next((it for it in Reason if said.startswith(it.value)), Reason.OTHER_FAILURE)
    return {**entry, "rejection": reason.name if said else None}
