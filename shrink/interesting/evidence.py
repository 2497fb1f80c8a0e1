"""What a run says about its failure, without what it only quotes."""

from __future__ import annotations

import re

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_RANK = re.compile(r"\[rank(\d+)\]: ?")
_FRAME = re.compile(r'(\s*(?:\| )?)\s*File ".*", line \d+')
_ASSERT = re.compile(r"""[\s|]*(assert [^"']*)""")
_CARETS = re.compile(r"[\s|]*[~^][\s~^]*")
_NUMBERED_SOURCE = re.compile(r"\s*\d*\s+\|( |$)")
_TRITON_EXCERPT = re.compile(r"(Error: |^)at \d+:\d+:$")
_WARNING = re.compile(r".*:\d+: \w*Warning: ")
_IR = re.compile(r"""\s*(%[\w#:.-]+(, %[\w#:.-]+)* = |#\w+ = |"[a-z_]+\.[\w.]+"\(|\^bb\d)|\s+[a-z_]+\.[\w.]+ [%@]""")
_GROUP = "Exception Group Traceback"
_IN_GROUP = re.compile(r" +(?:\| ?(.*)|\+-.*)")
_DUMP = "note: see current operation:"
_LONGEST_LINE = 4000
# Shorter lines, such as "failed", are in any source by chance.
_SHORTEST_ECHO = 8
_LARGEST_SOURCE = 1 << 22


def evidence(output: str, name: str = "", source: str = "") -> str:
    """Drops quoted source and IR, the file's name, and lines that stand word for word in `source`."""
    lines = _without_repeated_asserts(_ungrouped(_by_rank(_COLOUR.sub("", output).splitlines())))
    source = source if len(source) < _LARGEST_SOURCE else ""
    kept: list[str] = []
    frame_indent: int | None = None
    in_excerpt = after_warning = False
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        stripped = line.strip()
        if in_excerpt:
            in_excerpt = not _CARETS.fullmatch(line)
            continue
        if frame := _FRAME.match(line):
            frame_indent = line.index("File")
            kept.append(line.replace(frame[1], "  ", 1) if "|" in frame[1] else line)
            continue
        indent = len(line) - len(line.lstrip(" |"))
        if frame_indent is not None and indent > frame_indent:
            # A library's assert often has no message, and users know it by its condition.
            if "-packages/" in kept[-1] and (condition := _ASSERT.match(line)):
                kept.append(f"    {condition[1]}")
            continue
        quoted = _CARETS.fullmatch(line) or _CARETS.fullmatch(following) or (after_warning and indent)
        echoed = len(stripped) >= _SHORTEST_ECHO and stripped in source
        frame_indent, after_warning = None, bool(_WARNING.match(line))
        in_excerpt = bool(_TRITON_EXCERPT.search(line))
        if in_excerpt or not (quoted or echoed or _NUMBERED_SOURCE.match(line) or _IR.match(line)):
            kept.append(line.partition(_DUMP)[0] if _DUMP in line else line)
    text = "\n".join(kept)
    path = rf"""(?<![^\s"'(])[^\s"'(]*(?<![\w.-]){re.escape(name)}(?!\w)"""
    return re.sub(path, "<input>", text) if name and name in text else text


def _by_rank(lines: list[str]) -> list[str]:
    """Ranks print at once. Their lines are brought together, without the prefix, and the lowest rank's come last."""
    marks = [_RANK.match(line) for line in lines]
    ranked = iter(sorted(filter(None, marks), key=lambda mark: -int(mark[1])))
    return [
        _RANK.sub("", next(ranked).string, count=1) if mark else line for line, mark in zip(lines, marks, strict=True)
    ]


def _ungrouped(lines: list[str]) -> list[str]:
    """An exception group stands for its first exception, which is written as if it had come alone."""
    kept: list[str] = []
    in_group = has_second = False
    for line in lines:
        if line.lstrip(" +|").startswith(_GROUP) and not in_group:
            in_group, has_second = True, False
            kept.append(line.lstrip(" +|").replace(_GROUP, "Traceback"))
        elif not (in_group and (inner := _IN_GROUP.fullmatch(line))):
            in_group = False
            kept.append(line)
        elif inner[1] is None:
            has_second |= "+-+-" not in line
        elif not has_second:
            kept.append(inner[1].replace(_GROUP, "Traceback"))
    return kept


def _without_repeated_asserts(lines: list[str]) -> list[str]:
    """A device assert is printed by thousands of threads."""
    kept, seen = [], set()
    for line in lines:
        _, by_a_thread, said = line.partition("], thread: [")
        said = said.partition("]")[2]
        if not by_a_thread or said not in seen:
            seen.add(said)
            kept.append(line[:_LONGEST_LINE])
    return kept
