"""From a C++ file and the project's own headers to one file."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from shrink.core.case import count_tokens
from shrink.core.errors import InputError, Malformed
from shrink.core.source import read_source
from shrink.engine.session import Session
from shrink.guest.observer import is_installed
from shrink.passes.cpp.view import CppView
from shrink.stages import cpp

# More than this is a library, which is better left installed.
_MOST_CHARACTERS = 1 << 19
_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*(?:"(?P<quoted>[^"\n]+)"|<(?P<angled>[^>\n]+)>)')
_SEARCH_FLAG = re.compile(r"""\s(?:-I|-iquote)\s*([^\s'"$;&|]+)(?!\S)""")
_ONCE = re.compile(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+once\b.*\n?")
_COMMENTS = r"(?:\s|//[^\n]*\n|/\*(?:(?!\*/).)*\*/)*"
_GUARDED = re.compile(
    rf"{_COMMENTS}#\s*ifndef\s+(\w+)\s+#\s*define\s+\1\b[ \t1]*\n(?P<body>.*\n)?#\s*endif\b[^\n]*{_COMMENTS}", re.DOTALL
)


class _TooLarge(Exception):
    pass


class _Preprocessor:
    """It follows `#include` alone. Conditions and macros stay as they are written, and a run decides."""

    def __init__(self, search_path: list[Path]) -> None:
        self._search_path = search_path
        self._taken_once: set[Path] = set()
        self._characters = 0

    def expanded(self, text: str, file: Path, above: tuple[Path, ...] = ()) -> str:
        def header(include: re.Match[str]) -> str:
            folders = [file.parent, *self._search_path] if include["quoted"] else self._search_path
            paths = (folder / (include["quoted"] or include["angled"]) for folder in folders)
            path = next((it.resolve() for it in paths if it.is_file()), None)
            if path in self._taken_once:
                return ""
            if path is None or is_installed(str(path)) or path in (*above, file):
                return include[0]
            return self.expanded(self._read(path), path, (*above, file))

        return _INCLUDE.sub(header, text)

    def _read(self, path: Path) -> str:
        """Without what keeps it from being included twice."""
        self._characters += path.stat().st_size
        if self._characters > _MOST_CHARACTERS:
            raise _TooLarge
        try:
            text = read_source(path)
        except InputError:
            return ""
        guarded = _GUARDED.fullmatch(text)
        bare = _ONCE.sub("", guarded["body"] or "" if guarded else text)
        if bare != text:
            self._taken_once.add(path)
        return f"{bare}\n"


def capture(session: Session) -> bool:
    case = session.current
    search_path = [Path(it) for it in _SEARCH_FLAG.findall(case.command)]
    try:
        text = _Preprocessor(search_path).expanded(case.text, session.options.file.resolve())
        if text == case.text:
            return False
        joined = replace(case.with_text(text), taken_tokens=count_tokens(text))
        CppView(joined)
    except (_TooLarge, Malformed) as error:
        reason = f"are over {_MOST_CHARACTERS >> 10} KiB" if isinstance(error, _TooLarge) else "have unmatched brackets"
        session.note(f"The project's headers stay as they are, since they {reason}.")
        return False
    without_folders = replace(joined, command=_SEARCH_FLAG.sub("", case.command))
    if session.adopt(without_folders) or session.adopt(joined):
        return True
    session.note("The project's headers stay as they are, since the failure is lost when they are put into the file.")
    return False


STAGE = replace(cpp.STAGE, capture=capture)
