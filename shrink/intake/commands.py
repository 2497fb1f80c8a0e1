"""Find the commands in a report, and keep of each only lists of arguments."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import PurePath

from shrink.core.languages import LANGUAGES
from shrink.intake.logs import error_in_log
from shrink.intake.text import SAYS_WORKS, straighten

# pytest's own form of a traceback hides which exception it was, and where.
# Jobs get this flag anyway. Here it makes a reported command print the same outside shrink.
PYTEST = "python -m pytest --tb=native"

_VERSION = r"(?:-\d+)?"
_TOOLS = {
    "python": r"python[\d.]*|pytest|torchrun",
    "mlir": rf"(?:[\w-]+-(?:opt|translate)|iree-compile|iree-run-mlir|mlir-(?:cpu-)?runner|onnx-mlir){_VERSION}",
    "llvm": rf"(?:llc|opt|lli|llvm-as){_VERSION}",
    "ptx": "ptxas",
    "cpp": rf"(?:nvcc|hipcc|clang(?:\+\+)?|gcc|g\+\+|c\+\+){_VERSION}",
}
_TOOL = "|".join([*_TOOLS.values(), "compute-sanitizer"])
_ENVIRONMENT = r"""(?:[A-Z_][A-Z0-9_]*=(?:"[^"]*"|'[^']*'|[^\s"']*) +)*"""
_KNOWN_START = re.compile(rf"(?<![^\s`!]){_ENVIRONMENT}(?:[\w.~$/{{}}-]*/)?(?:{_TOOL}) +(?=\S)")
_PROMPTED = re.compile(
    rf"\s*(?:\(\S+\) )?(?:\S*[$%\u276f]|\S+@\S+#|(?://|;) RUN:(?: not(?: --crash)?)?) +(?={_ENVIRONMENT}\S+ )"
)
_EXPORT = re.compile(rf"(?m)^[ \t]*(?:\S*\$ +)?export +({_ENVIRONMENT}[A-Z_][A-Z0-9_]*=\S*) *$")
_ASSIGNMENT = re.compile(r"[A-Z_][A-Z0-9_]*=")
# They handle the file without being what failed.
_UTILITIES = re.compile(
    r"cat|less|head|tail|wc|ls|rm|cp|mv|ln|dd|tee|touch|chmod|grep|sed|awk|diff|find|xargs|vim?|nano|code|git|gh|scp|ssh"
    r"|curl|wget|pip3?|tar|g?zip|unzip|sudo|su|(?:ba|z|da)?sh|eval|exec|echo|printf|gdb|lldb|docker|shrink|FileCheck"
)
_WRAPPERS = ("time", "env")
# They describe the reporter's machine.
_LOCAL_VARIABLES = re.compile(r"(?:\w*PATH|\w*_DIR|\w*HOME|\w*_VISIBLE_DEVICES|LD_\w+|ENV|BASH_ENV)=|\w+=.*[$`]")
_PIPELINE = re.compile(r"""(?<=pass-pipeline=)(?![\'"])([\w.]+\(.*\))(?= |$)""")
# Compiler Explorer writes <source>.
_PLACEHOLDER = re.compile(r"(?<= )<[A-Za-z][\w /-]{0,40}(?:>(\.\w+)|\.\w+>|>)(?= |$)")
# Trackers take an attachment only under such a name.
_OTHER_INPUT = re.compile(r"[\w./][\w./-]*\.(txt|log)")
_PROSE = re.compile(
    r"and|but|or|which|that|this|it|[iI]|to|on|with|in|for|from|as|the|then|when|using|is|was|will|should"
    r"|(?:give|fail|crashe|print|produce|result|cause|lead|yield|show|die|abort|raise|throw|segfault|hit|trigger)s"
)
_WRITES = re.compile(r"(?: -o | > ?)([\w./-]+\.(?:mlir|ll))\b")
_LONGEST = 50_000
_MOST_COMMANDS = 200


@dataclass(frozen=True)
class ReportedCommand:
    language: str
    file: str
    """The name by which the report calls the input."""
    run: str
    blame: int = 0
    """1 when an error follows it, -1 when the report says that it works."""


def find_commands(text: str) -> list[ReportedCommand]:
    exported = " ".join(_EXPORT.findall(text)[:50])
    lines = re.sub(r" ?\\ *\n(?:[ \t]*(?://|;) RUN:|>)? *", " ", text).split("\n")
    found: dict[int, ReportedCommand] = {}
    writers: dict[str, ReportedCommand] = {}
    for number, line in enumerate(lines):
        for start in _starts(line) if len(line) < _LONGEST and len(found) < _MOST_COMMANDS else ():
            if command := _read(f"{exported} {_until_prose(line[start:])}"):
                command = _after(writers.get(command.file), command)
                remarks = line[:start] + line.partition(" #")[2]
                found[number] = replace(command, blame=-1 if SAYS_WORKS.search(remarks) else 0)
                if command.language in ("mlir", "llvm") and (written := _WRITES.search(line[start:])):
                    writers[PurePath(written[1]).name] = command
                break
    for start, end in pairwise([*found, len(lines)]):
        if error_in_log("\n".join(lines[start + 1 : end])):
            found[start] = replace(found[start], blame=1)
    return list(dict.fromkeys(found.values()))


def _after(writer: ReportedCommand | None, reader: ReportedCommand) -> ReportedCommand:
    """Two steps with a file between them become one pipeline."""
    if writer is None or " | " in reader.run:
        return reader
    return replace(writer, run=f"{re.sub(r' -o [^ ]+', '', writer.run)} | {reader.run.replace(' {}', '', 1)}")


def _starts(line: str) -> Iterator[int]:
    for match in islice(_KNOWN_START.finditer(line), 5):
        yield match.start()
    if prompt := _PROMPTED.match(line[:500]):
        yield prompt.end()
    elif line.lstrip().startswith(("./", "/", "bazel-bin/", "build/")) and " -" in line:
        yield 0


def _until_prose(text: str) -> str:
    text = re.sub(r"(?<= )(?:\u2014|\u2013-?|-\u2013)(?=\w)", "--", straighten(text.partition("`")[0]))
    text = _PLACEHOLDER.sub(lambda it: f"input{it[1]}" if it[1] else "%s", text)
    # LLVM prints its arguments without their quotes.
    return _PIPELINE.sub(lambda it: shlex.quote(it[1]), re.sub(r" \d?>&\d| \d(?=>)", " ", text))


def _read(text: str) -> ReportedCommand | None:
    stages, joints = _stages(text)
    words = stages[0]
    settings = []
    while words and (_ASSIGNMENT.match(words[0]) or words[0] in _WRAPPERS):
        word = words.pop(0)
        if "=" in word and not _LOCAL_VARIABLES.match(word):
            name, _, value = word.partition("=")
            settings.append(f"{name}={_quote(value)}")
    if len(words) < 2 or "$(" in words[0]:
        return None
    program = re.sub(r"^python[\d.]+$", "python", PurePath(words[0]).name)
    spoken = next((language for language, tool in _TOOLS.items() if re.fullmatch(tool, program)), None)
    if not re.fullmatch(r"\w[\w.+-]*", program) or _UTILITIES.fullmatch(program):
        return None
    arguments, file = _arguments(words[1:], spoken)
    language = LANGUAGES.get(PurePath(file or "").suffix, spoken)
    if file is None or language is None or (program == "python" and language != "python" and "-c" not in arguments):
        return None
    run = " ".join([*settings, re.sub(r"^(?:python -m )?pytest\b", PYTEST, " ".join([program, *arguments]))])
    for joint, stage in zip(joints, stages[1:], strict=True):
        name = PurePath(stage[0]).name if stage else ""
        if joint == "|" and any(re.fullmatch(_TOOLS[it], name) for it in ("mlir", "llvm")):
            run += f" | {' '.join(map(_quote, [name, *stage[1:]]))}"
        elif joint == "&&" and language == "cpp" and stage[:1] == [f"./{name}"] and name in [*arguments, "a.out"]:
            run += f" && {' '.join(map(_quote, stage))}"
        else:
            break
    return ReportedCommand(language, PurePath(file).name, run)


def _stages(text: str) -> tuple[list[list[str]], list[str]]:
    """The words between the shell's operators, and those operators. An open quote ends the command."""
    stages: list[list[str]] = [[]]
    joints: list[str] = []
    position = 0
    word = re.compile(r"""\s*(?:((?:[^\s'"\\|&;<>]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+)|([|&;<>]+))""")
    while (match := word.match(text, position)) and not (match[1] or "").startswith("#"):
        position = match.end()
        if match[1]:
            stages[-1] += shlex.split(match[1])[:1]
        elif match[2] != "<":
            joints.append(match[2])
            stages.append([])
    return stages, joints


def _arguments(words: list[str], language: str | None) -> tuple[list[str], str | None]:
    """The quoted arguments, up to where a sentence goes on, with `{}` in place of the input; and its name."""
    arguments: list[str] = []
    file = None
    for previous, word in pairwise(["", *words]):
        ends_sentence = bool(re.search(r"\w[.,:]$|^[^(]*\)\.?$", word))
        word = word.rstrip(".,:)") if ends_sentence else word
        word, _, test = word.partition("::") if language == "python" and ".py::" in word else (word, "", "")
        is_value = previous.startswith("-") and "=" not in previous
        is_input = word == "%s" or (PurePath(word).suffix in LANGUAGES and not word.startswith("-"))
        if previous == "-o":
            arguments.append(_quote(word if word in ("-", "/dev/null") else PurePath(word).name or "out"))
        elif file is None and (is_input or (language in ("mlir", "llvm") and _OTHER_INPUT.fullmatch(word))):
            file = word
            arguments += ["{}", "-k", _quote(test.rpartition("::")[2])] if test else ["{}"]
        elif "$(" in word or _PROSE.fullmatch(word) or (word.isalpha() and not is_value and file is None):
            break
        else:
            arguments.append(_quote(word))
        if ends_sentence:
            break
    has_flags = any(re.match(r"'?--?(?!version|help)\w", it) for it in arguments)
    if file is None and language in ("mlir", "llvm") and has_flags:  # It reads its standard input.
        return [*(it for before, it in pairwise(["", *arguments]) if it != "-" or before == "-o"), "{}"], ""
    return arguments, file


def _quote(word: str) -> str:
    return shlex.quote(word).replace("{}", "{''}")  # Or it would stand for the file.
