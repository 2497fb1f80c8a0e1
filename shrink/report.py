"""The Markdown report beside a result, ready to paste into a bug report."""

from __future__ import annotations

import getpass
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from shrink.case import Case
from shrink.interesting.failures import Failure
from shrink.progress import printable
from shrink.result import Result
from shrink.runners import commands, resources

_LANGUAGES = {".py": "python", ".mlir": "mlir", ".ttir": "mlir", ".ttgir": "mlir", ".ll": "llvm", ".cu": "cuda"}
_LONGEST_LISTING, _ERROR_LINES, _WIDEST_LINE = 30_000, 16, 300
_KNOWN_TOOLS = re.compile(r"[\w-]*(opt|llc|translate|compile|clang(\+\+)?|nvcc|hipcc|gcc|g\+\+)(-\d+)?")
_VERSIONS = """
import importlib.metadata as m, platform
print("Python", platform.python_version())
for name in ("torch", "triton", "pytorch-triton", "pytorch-triton-rocm"):
    try: print(name, m.version(name))
    except m.PackageNotFoundError: pass
"""


def render(result: Result, case: Case, failure: Failure, log: str, python: str) -> str:
    name = result.output.name if result.output else case.name
    hits, runs = result.failed_runs
    listing = case.text if len(case.text) <= _LONGEST_LISTING else f"{case.text[:_LONGEST_LISTING]}\n[...]"
    parts = [
        f"# {_code(result.signature)}",
        "## Reproducer",
        _block(listing, _LANGUAGES.get(case.suffix, "")),
        _block(commands.fill(result.command, name), "sh"),
        *([f"It loads {', '.join(map(_code, case.files))}."] if case.files else []),
        "## Error",
        _block(_trimmed(log, failure).replace(case.name, name)),
        f"It failed in {hits} of {runs} runs.",
    ]
    if result.what_matters:
        parts += ["## What matters", "Each of these changes was run, and makes it pass."]
        parts += [_block(diff, "diff") for diff in result.what_matters]
    if result.extras:
        parts += ["## Other files", _list([f"{_code(it.path.name)}: {_plain(it.what)}" for it in result.extras])]
    controls = ", ".join(result.controls)
    cost = f"{result.runs:,} runs and {result.seconds:.0f} s"
    facts = [
        f"{result.tokens_before:,} to {result.tokens_after:,} tokens, in {cost}.",
        *([] if result.finished else ["The budget ended the search."]),
        f"Levels reached: {', '.join(result.levels)}.",
        f"The result passes: {controls}." if controls else "No control ran.",
        *result.notes,
    ]
    parts += ["## Reduction", _list([_plain(it) for it in facts])]
    parts += ["## Versions", _list([_plain(it) for it in _versions(case, python)] or ["unknown"])]
    return anonymous(printable("\n\n".join(parts))) + "\n"


def anonymous(text: str) -> str:
    text = re.sub(r"""(?<![\w.])/[^\s"'`:]*/((?:site|dist)-packages/)""", r"\1", text)
    text = re.sub(r"""(?<![\w.])/[^\s"'`:]*/shrink-\w{8}/(cache|jobs/\d+)/""", "", text)
    home = os.path.expanduser("~")
    for folder, short in ((str(Path.cwd()), "."), (home, "~")):
        if len(folder) > 1:
            text = re.sub(rf"(?<![\w.]){re.escape(folder)}(?![\w.-])", short, text)
    text = re.sub(r"(?<![\w.])/(home|Users)/[^/\s\"']+", "~", text)
    try:
        return re.sub(rf"(?<=[/_]){re.escape(getpass.getuser())}(?=[/\s\"']|$)", "user", text)
    except (KeyError, OSError):
        return text


def _trimmed(log: str, failure: Failure) -> str:
    """The lines around the failure's own, each once."""
    lines = list(dict.fromkeys(line.rstrip() for line in log.splitlines() if line.strip()))
    wanted = failure.message.partition(": ")[2][:24] or failure.message[:24]
    places = [index for index, line in enumerate(lines) if wanted in line]
    if failure.kind in ("exception", "mismatch") or not places:
        end = min(places[-1] + 6, len(lines)) if places else len(lines)
        start = max(0, end - _ERROR_LINES)
    else:
        start = max(0, places[0] - 2)
        end = start + _ERROR_LINES
    shown = [
        line if len(line) <= _WIDEST_LINE else f"{line[:100]} [...] {line[100 - _WIDEST_LINE :]}" for line in lines
    ]
    return "\n".join([*(["[...]"] if start else []), *shown[start:end], *(["[...]"] if end < len(lines) else [])])


def _versions(case: Case, python: str) -> list[str]:
    found = []
    call = commands.python_call(case.command, case.name)
    if call:
        found += _output([python if call.executable == "python" else call.executable, "-c", _VERSIONS])
    elif words := [word for word in case.command.split()[:4] if _KNOWN_TOOLS.fullmatch(os.path.basename(word))]:
        said = _output([words[0], "--version"]) if shutil.which(words[0]) else []
        found += [f"{shlex.quote(words[0])}: {line}" for line in said if re.search(r"\d\.\d", line)][:1]
    return found + [f"GPU: {name}" for name in sorted({gpu.name for gpu in resources.visible_gpus()})]


def _output(command: list[str]) -> list[str]:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=20, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.SubprocessError):
        return []
    return [line.strip() for line in done.stdout.splitlines()]


def _fence(text: str, least: int) -> str:
    return "`" * max(least, max(map(len, re.findall("`+", text)), default=0) + 1)


def _block(text: str, language: str = "") -> str:
    return f"{_fence(text, 3)}{language}\n{text.rstrip()}\n{_fence(text, 3)}"


def _code(text: str) -> str:
    padding = " " if "`" in text else ""
    return f"{_fence(text, 1)}{padding}{' '.join(text.split())}{padding}{_fence(text, 1)}"


def _plain(text: str) -> str:
    return re.sub(r"[\\`*<>\[\]&@|~]|(?<!\w)_", r"\\\g<0>", " ".join(text.split()))


def _list(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
