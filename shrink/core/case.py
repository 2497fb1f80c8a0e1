"""The thing being reduced, and the one order that says which of two is simpler."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from shrink.core.files import as_text, changed, members
from shrink.core.languages import LIT_LINE, comment_mark, suffix_of
from shrink.core.profile import Profile

TOKEN = re.compile(r"\w+|[^\w\s]")
_NUMBER = re.compile(r"\d{1,18}")
_WORD_END = re.compile(r"\W")
# For each ASCII character: whether it is part of a word, a blank or a mark.
_KINDS = bytes(ord("w" if re.match(r"\w", it) else " " if it.isspace() else ".") for it in map(chr, range(256)))
# Text is scanned in pieces, so that counting a huge file needs no huge list.
_PIECE = 1 << 20
# A script that needs no data beside it can be pasted, which is worth a few more words.
_TOKENS_FOR_A_FILE = 10

LEVELS = ("script", "graph", "kernel", "ir")


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        boundary = _WORD_END.search(text, start + _PIECE)
        end = boundary.start() if boundary else len(text)
        yield text[start:end]
        start = end


def count_tokens(text: str) -> int:
    return sum(map(_count_in_piece, _pieces(text)))


def _count_in_piece(piece: str) -> int:
    if not piece.isascii():
        return len(TOKEN.findall(piece))
    # Many times faster than the regular expression, which took most of the time past a large input's budget.
    kinds = piece.encode().translate(_KINDS)
    return kinds.count(b".") + kinds.count(b".w") + kinds.count(b" w") + kinds.startswith(b"w")


# Most are the same in one candidate as in the next.
_count_in_further_text = lru_cache(maxsize=256)(count_tokens)


@dataclass
class _Measured:
    """What has been worked out from one text. The copies of a case share it, since a huge text takes seconds."""

    text: str
    digests: dict[object, str] = field(default_factory=dict)

    @cached_property
    def without_run_lines(self) -> str:
        return LIT_LINE.sub("", self.text) if "RUN:" in self.text else self.text

    @cached_property
    def tokens(self) -> int:
        return count_tokens(self.without_run_lines)


@dataclass(frozen=True)
class Case:
    """A main file, the files that go with it, and the conditions under which it fails."""

    name: str
    """The file's name, without a folder."""
    text: str
    command: str
    """For `sh -c`, with `{}` for the file. It also holds any environment variables that the failure needs."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Further files, which the text or the command names: data, or archives of modules. See `core/files.py`."""
    target: str | None = None
    """A GPU that a stand-in driver pretends to have."""
    level: str = field(default="script", compare=False)
    facts: Mapping[str, str] = field(default_factory=dict, compare=False)
    """What is known about the case, such as the types of its values. Passes take these as hints."""
    profile: Profile | None = field(default=None, compare=False)
    """Of the input that the case comes from. None until that has run."""
    taken_tokens: int = field(default=0, compare=False)
    """Of code that the input only imported, and that was moved into the case. Standing alone counts before size."""
    _measured: _Measured = field(default_factory=lambda: _Measured(""), compare=False, repr=False)

    def __post_init__(self) -> None:
        if self._measured.text is not self.text:
            object.__setattr__(self, "_measured", _Measured(self.text))

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    @property
    def script_profile(self) -> Profile | None:
        """What the user's own Python was seen to do. Lower levels are shrink's text, which says all that it does."""
        return self.profile if self.level == "script" and self.profile and self.profile.python_processes else None

    @cached_property
    def code(self) -> str:
        """For guesses by regular expression: without the ends of huge lines, which are data and slow to search."""
        return (
            "\n".join(line[: _PIECE >> 4] for line in self.text.split("\n")) if len(self.text) > _PIECE else self.text
        )

    @property
    def tokens(self) -> int:
        """Of the main file and its modules. Not of RUN lines, which are the command, and which any result gets."""
        return self._measured.tokens + self._further_tokens[0]

    @cached_property
    def further_texts(self) -> Mapping[str, str]:
        """The further files that passes can edit, also those in archives."""
        texts = {name: as_text(content) for name, content in {**self.files, **members(self.files)}.items()}
        return {name: text for name, text in texts.items() if text}

    @cached_property
    def _further_tokens(self) -> tuple[int, int]:
        """Of modules, and of data."""
        counts = {name: _count_in_further_text(text) for name, text in self.further_texts.items()}
        in_modules = sum(count for name, count in counts.items() if name.endswith(".py"))
        return in_modules, sum(counts.values()) - in_modules

    @cached_property
    def code_tokens(self) -> int:
        """Without whole-line comments."""
        comments = re.finditer(rf"\n[ \t]*{comment_mark(self.suffix)}.*", f"\n{self._measured.without_run_lines}")
        return self.tokens - sum(count_tokens(it[0]) for it in comments)

    @cached_property
    def digest(self) -> str:
        head, files = repr((self.name, self.command, self.target)), tuple(sorted(self.files.items()))
        known = self._measured.digests
        if (head, files) not in known:
            digest = hashlib.blake2b(head.encode(), digest_size=12)
            for start in range(0, len(self.text), _PIECE):
                digest.update(self.text[start : start + _PIECE].encode(errors="surrogateescape"))
            for name, content in files:
                digest.update(name.encode() + content)
            known[head, files] = digest.hexdigest()
        return known[head, files]

    @cached_property
    def _size(self) -> int:
        for_files = _TOKENS_FOR_A_FILE * (len(self.files) + len(members(self.files)))
        return self.tokens + count_tokens(self.command) + self._further_tokens[1] + for_files

    @cached_property
    def _detail(self) -> tuple[int, ...]:
        small = len(self.text) < _PIECE
        words = TOKEN.findall(self.text) if small else []
        magnitude = sum(int(number).bit_length() for number in _NUMBER.findall(self.text)) if small else 0
        return self.text.count(".rand"), not small, magnitude, len(set(words)), len(self.text)

    def simpler_than(self, other: Case) -> bool:
        """Fewer tokens; then fewer random inputs, smaller numbers, fewer distinct words and fewer characters."""
        if self._size != other._size:
            return self._size < other._size
        return other is not self and self._detail < other._detail

    def with_text(self, text: str) -> Case:
        files = {name: data for name, data in self.files.items() if name in text or name in self.command}
        return replace(self, text=text, files=files)

    def with_files(self, changes: Mapping[str, str | None]) -> Case:
        """Gives further files, or members of archives, a new text. None removes one."""
        contents = {name: it if it is None else it.encode(errors="surrogateescape") for name, it in changes.items()}
        return replace(self, files=changed(self.files, contents))
