"""A batch's output folder: a folder for each item, and under `.batch` its record and its private folder."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from shrink.batch.private_folder import locked
from shrink.batch.rows import Row
from shrink.core.errors import InputError
from shrink.core.markdown import block
from shrink.driver.outputs import Outputs, replace_whole

RECORD_VERSION = 1
_STATE = ".batch"


@dataclass(frozen=True)
class Record:
    inputs: str
    """A digest of the files, commands and signatures. When it changes, the item starts again."""
    conditions: str
    """A digest of the budget, limits and tools. When it changes, what did not finish gets another try."""
    row: Row | None = None
    """None from when the files are in place until the item has ended."""
    releases: tuple[str, ...] = ()
    """What `--releases` and `--against` named. An item is done again when they name more."""


class _ListedOutputs(Outputs):
    """Knows its files by a list of digests, since a batch's folder often lies on NFS, which keeps no attributes."""

    def __init__(self, root: Path, tell: Callable[[str], None]) -> None:
        super().__init__(tell=tell)
        self._root, self._list = root, root / _STATE / "written"
        self._listed = set(self._list.read_text().split()) if self._list.exists() else set()

    def is_users(self, path: Path) -> bool:
        if path.is_symlink() or not path.is_file():
            return os.path.lexists(path)
        return self._entry(path, path.read_bytes()) not in self._listed

    def write(self, path: Path, *parts: str | bytes) -> None:
        content = b"".join(part.encode(errors="replace") if isinstance(part, str) else part for part in parts)
        entry = self._entry(path, content)
        self._listed.add(entry)
        with self._list.open("a") as listing:
            print(entry, file=listing)
        super().write(path, content)

    def _entry(self, path: Path, content: bytes) -> str:
        return _digest(bytes(path.relative_to(self._root)) + content)

    def require_writable(self, path: Path) -> None:
        """A link or a folder in the way is kept under another name too, rather than ending the batch."""


class Store:
    def __init__(self, root: Path, tell: Callable[[str], None] = lambda _: None) -> None:
        self.root = root
        self.state = root / _STATE
        self.outputs = _ListedOutputs(root, tell)

    @contextmanager
    def locked(self) -> Iterator[None]:
        advice = "Give another folder to -o"
        if (self.root / "index.html").exists() and not self.state.exists():
            raise InputError(f"{self.root} has an index.html that shrink did not write. {advice}")
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.state, f"another batch is writing to {self.root}. {advice}, or wait"))
            except OSError as error:
                raise InputError(f"{self.root} cannot be written to: {error.strerror}. {advice}") from error
            yield

    def load(self, name: str) -> Record | None:
        try:
            saved = json.loads((self.state / f"{name}.json").read_bytes())
            if saved["version"] > RECORD_VERSION:
                raise InputError(f"{self.root} was written by a newer shrink. Update shrink, or use another folder")
            return msgspec.convert(saved, Record)
        except (OSError, ValueError, KeyError, TypeError, msgspec.ValidationError):
            return None

    def save(self, name: str, record: Record) -> None:
        if record.row:
            (self.root / name).mkdir(exist_ok=True)
            self.outputs.write(self.root / name / "status.md", _summary(record.row))
        replace_whole(self.state / f"{name}.json", json.dumps({"version": RECORD_VERSION, **asdict(record)}))

    def forget(self, name: str) -> None:
        """Removes the item's record, and those of its files that are as shrink wrote them."""
        (self.state / f"{name}.json").unlink(missing_ok=True)
        for path in list((self.root / name).rglob("*")):
            if not self.outputs.is_users(path):
                path.unlink()


def holds_batch(folder: Path) -> bool:
    return os.path.exists(folder / _STATE / "lock")


def folder_name(source: str) -> str:
    """Readable, and the same on every run, from wherever the source is named."""
    is_url = "://" in source
    label = "-".join(source.partition("?")[0].rstrip("/").split("/")[-3:]) if is_url else os.path.basename(source)
    digest = _digest(os.fsencode(source if is_url else os.path.abspath(source)))
    return f"{re.sub('[^A-Za-z0-9_]+', '-', label).strip('-')[:60] or 'item'}-{digest[:8]}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _summary(row: Row) -> str:
    facts: dict[str, str | None] = {"Source": row.source, "Title": row.title, "Reason": row.reason, "Error": row.error}
    facts |= {"Findings": "\n".join(row.findings), "Workaround": row.culprit.workaround if row.culprit else None}
    facts |= {"Result": row.output, "Command": row.command, "Notes": "\n".join(row.notes), "Output": row.log}
    sections = [f"{heading}:\n\n{block(text, 'text')}\n" for heading, text in facts.items() if text]
    return "\n".join([f"# {row.status}\n", *sections])
