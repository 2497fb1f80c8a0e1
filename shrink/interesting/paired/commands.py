"""The second command of a pair, which follows the first as that is edited."""

from __future__ import annotations

import difflib
import itertools
import os
import re
import shlex
import shutil

from shrink.core.case import Case
from shrink.core.command import ASSIGNMENT, PLACEHOLDER, Word, plain_name, program, segments, with_variables
from shrink.core.edits import Replacement, Span, splice
from shrink.core.errors import InputError
from shrink.interesting.against import with_program

_OF_A_COMPILER = re.compile(r"(TRITON|TORCH|PYTORCH|CUDA|MLIR|LLVM|OMP|PYTHON|LD_|PATH)\w*")


def against(line: str, python: str, tool: str) -> str:
    """Where `tool` has no counterpart in the line, it stands for the program that is given the file."""
    found = shutil.which(tool)
    if not found:
        raise InputError(f"--against {tool}: no such program")
    tool = os.path.abspath(found) if "/" in tool else tool
    given_file = [program(words) for words in segments(line) if any("{}" in it.text for it in words)]
    fallback = [Replacement(*it.span, shlex.quote(tool)) for it in given_file[:1]]
    return with_program(line, python, tool) or splice(line, fallback)


def last_program(line: str) -> str:
    """Without its folder and version."""
    return plain_name(program(segments(line)[-1]).unquoted)


def in_step(original: str, edited: str, second: str) -> str:
    """`second`, with those changes from `original` to `edited` that touch words which both commands have.

    Or dropping a shared flag would be enough to make the two differ. Of what is added, only variables carry over.
    """
    is_exported = edited.startswith("export ") and not original.startswith("export ")
    exported = segments(edited)[0] if is_exported else []
    before, after, theirs = _words(original), _words(edited)[len(exported) + is_exported :], _words(second)
    blocks = _matcher(before, theirs).get_matching_blocks()
    shared = {block.a + step: theirs[block.b + step] for block in blocks for step in range(block.size)}
    changes: list[Replacement] = []
    variables = [it.text for it in exported[1:]]
    for tag, start, end, new_start, new_end in _matcher(before, after).get_opcodes():
        new = [it.text for it in after[new_start:new_end]] if tag != "equal" else []
        while start == 0 and new and ASSIGNMENT.fullmatch(new[0]):
            variables.append(new.pop(0))
        twins = [shared[index] for index in range(start, end) if index in shared and tag != "equal"]
        if len(twins) == end - start or not new:
            changes += [Replacement(*it.span, " ".join(new)) for it in twins[: bool(new)]]
            changes += [
                Replacement(len(second[: it.span.start].rstrip()), it.span.end, "") for it in twins[bool(new) :]
            ]
    return with_variables(splice(second, changes).strip(), variables)


def _words(line: str) -> list[Word]:
    """With the operators between its commands."""
    words = [word for words in segments(line) for word in words]
    gaps = (Span(one.span.end, other.span.start) for one, other in itertools.pairwise(words))
    operators = (Word(text, gap) for gap in gaps if (text := line[gap.start : gap.end].strip()))
    return sorted([*words, *operators], key=lambda it: it.span)


def _matcher(first: list[Word], second: list[Word]) -> difflib.SequenceMatcher[str]:
    return difflib.SequenceMatcher(None, [it.text for it in first], [it.text for it in second], autojunk=False)


def told_apart_by(case: Case, second: str) -> str | None:
    """A variable, macro or argument by which the case itself can tell which of the two commands runs it."""
    ours, theirs = ({word.text for word in _words(line)} for line in (case.command, second))
    arguments = _arguments(case, case.command) | _arguments(case, second)
    for word in sorted(ours ^ theirs):
        named = re.match(r"-[DU](\w+)|(\w+)=", word)
        name = named[1] or named[2] if named else ""
        if word in arguments:
            return word
        if name and not _OF_A_COMPILER.fullmatch(name) and re.search(rf"\b{name}\b", case.text):
            return name
    return None


def _arguments(case: Case, line: str) -> set[str]:
    """Those that a script gets, or the program that was built from the file."""
    words = segments(line)[-1]
    texts = [it.text for it in words[words.index(program(words)) :]]
    if any(map(PLACEHOLDER.fullmatch, texts)):
        file = next(index for index, text in enumerate(texts) if PLACEHOLDER.fullmatch(text))
        return set(texts[file + 1 :]) if case.suffix == ".py" else set()
    return set(texts[1:]) if texts[0].startswith("./") else set()
