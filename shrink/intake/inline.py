"""Code that a report shows inside a command or a sentence: here-documents and one-liners."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

_HERE = re.compile(r"""(?<!<)<<-? *(['"]?)([A-Z_]{2,20})\1(?= *(?:$|[>|]))""")
_FROM_STDIN = re.compile(r"\b(python[\d.]*)(?: -)? +(?=<<)")
_QUOTED = r"""'[^']{1,20000}'|"(?:[^"\\]|\\.){1,20000}\""""
_PYTHON_C = re.compile(rf"(?m)^(.{{0,300}}?\bpython[\d.]*) -c ({_QUOTED})")
_ECHO = re.compile(rf"\becho ({_QUOTED}) *\|(.*)")
_IN_A_SENTENCE = re.compile(r"`(import [^`\n]{1,2000};[^`\n]{1,2000})`")
_ASKS_FOR_VERSIONS = re.compile(r"version|is_available|collect_env|__file__|__config__")
_MOST_ONE_LINERS = 5


def here_documents(session: str) -> Iterator[tuple[str, bool]]:
    """The pieces of a shell session, each with whether it is the content of a here-document."""
    lines = session.split("\n") if "<<" in session else []
    last = {line.strip(): index for index, line in enumerate(lines)}
    start = 0
    for index, line in enumerate(lines):
        here = _HERE.search(line[:1000]) if index >= start else None
        if here and last.get(here[2], 0) > index:
            end = next(at for at in range(index + 1, len(lines)) if lines[at].strip() == here[2])
            yield "\n".join([*lines[start:index], _FROM_STDIN.sub(r"\1 repro.py ", line)]), False
            yield "\n".join(re.sub("^> ", "", it) for it in lines[index + 1 : end]), True
            start = end + 1
    yield "\n".join(lines[start:]) if start else session, False


def one_liners(text: str) -> list[tuple[str, str]]:
    """The code of each, and its command as it would be for a file."""
    found = [(code, "") for code in _IN_A_SENTENCE.findall(text)]
    if " -c " in text:
        found += [(shlex.split(code)[0], f"{start} repro.py") for start, code in _PYTHON_C.findall(text)]
    found += [(shlex.split(code)[0], command) for code, command in _ECHO.findall(text)]
    return [it for it in found if not _ASKS_FOR_VERSIONS.search(it[0])][:_MOST_ONE_LINERS]
