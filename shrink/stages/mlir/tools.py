"""The user's own MLIR tool, as a verifier and as a printer of generic and custom form."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from shrink.core.case import Case
from shrink.core.command import Word, program, segments
from shrink.engine.session import Session
from shrink.guest.compat.ir_printers import IREE_OPT, TRITON_OPT
from shrink.interesting.predicate import Check
from shrink.passes import command
from shrink.passes.mlir.scan import PIN
from shrink.passes.mlir.tidy import locations_to_pins, pins_to_locations
from shrink.runners.installed import installed
from shrink.runners.job import Job

PRINTED = "shrink-printed.txt"
READER_FLAG = re.compile(r"--?(allow-unregistered-dialect|no-implicit-module|load-dialect-plugin|irdl-file)\b")
"""Flags without which the input cannot be read."""


@dataclass(frozen=True)
class Tool:
    name: str
    start: str
    """The command up to the file. It takes mlir-opt's flags."""

    @property
    def verifier(self) -> Check:
        def job(case: Case) -> Job:
            return Job(replace(case, command=f"{self.start} {{}} -o /dev/null"))

        return Check(f"the verifier of {self.name}", job)

    @property
    def round_trip(self) -> Check:
        """Some verifiers accept an op without operands that its custom form, and its passes, take for granted."""

        def job(case: Case) -> Job:
            return Job(replace(case, command=f"{self.start} {{}} -o {PRINTED} && {self.start} {PRINTED} -o /dev/null"))

        return Check(f"reading what {self.name} prints", job)

    def print(self, session: Session, case: Case, *flags: str, locations: bool = False) -> str | None:
        """The module after `flags`, with its pins. None when the tool fails."""
        pinned = PIN.search(case.text) is not None
        text = pins_to_locations(case.text) if pinned else case.text
        flags += ("--mlir-print-debuginfo",) if pinned or locations else ()
        printed = output_of(session, replace(case, text=text, command=f"{self.start} {{}} {' '.join(flags)}"))
        return locations_to_pins(printed) if printed and pinned else printed


def output_of(session: Session, case: Case) -> str | None:
    """What the case's command writes when it is given `-o`."""
    outcome = session.run(Job(replace(case, command=f"{case.command} -o {PRINTED}"), collect=(PRINTED,)))
    written = outcome.files.get(PRINTED) if outcome.passed else None
    return written.decode(errors="surrogateescape") if written else None


def installed_tool(session: Session) -> Tool | None:
    """The tool whose verifier the session already requires."""
    names = {check.name for check in session.predicate.checks}
    cases = (session.current, session.original)
    return next((tool for case in cases for tool in _candidates(session, case) if tool.verifier.name in names), None)


def find_tool(session: Session) -> Tool | None:
    """The first tool that verifies the current case. From now on every candidate has to pass it too."""
    candidates = _candidates(session, session.current)
    return installed_tool(session) or next((tool for tool in candidates if session.require(tool.verifier)), None)


def iree_opt(near: str = "iree-compile") -> str:
    """A command that stands in for `iree-opt`, through the interpreter that `near` belongs to."""
    compiler = shutil.which(near)
    python = compiler and shutil.which("python", path=os.path.dirname(compiler))
    return shlex.join([python or "python", "-c", IREE_OPT])


def _candidates(session: Session, case: Case) -> Iterator[Tool]:
    lines = [case.command]
    if session.options.test:
        lines = session.options.test.read_bytes()[: 1 << 16].decode(errors="replace").splitlines()
    tools = [tool for line in lines if not line.lstrip().startswith("#") for tool in named_in(line)]
    head = case.text[: 1 << 20]
    if case.suffix in (".ttir", ".ttgir") or "tt.func" in head:
        named = [program(words).text for words in segments(case.command)]
        python = next((name for name in named if re.fullmatch(r"(.*/)?python[\d.]*", name)), "python")
        tools.append(Tool("Triton", f"{python} -c {shlex.quote(TRITON_OPT)}"))
    elif not tools:
        tools += [Tool(name, name) for name in installed("mlir-opt")]
    return iter({tool.name: tool for tool in tools}.values())


def named_in(line: str) -> Iterator[Tool]:
    for words in segments(line):
        tool = program(words)
        name = os.path.basename(tool.unquoted)
        before = line[words[0].span.start : tool.span.start]
        kept = "".join(f" {flag.text}" for flag in command.flags(line, words) if READER_FLAG.match(flag.text))
        sibling = re.sub(r"-(?:translate|compile|cpu-runner|runner|run-mlir|reduce)(?=[-\d'\"]*$)", "-opt", tool.text)
        if re.search(r"(?:^|[-_])opt\b", name):
            yield Tool(name, f"{before}{tool.text}{kept}")
        elif sibling != tool.text and shutil.which(sibling.strip("'\"")):
            yield Tool(os.path.basename(sibling.strip("'\"")), f"{before}{sibling}{kept}")
        elif name.startswith("iree-") or _runs_iree_library(words):
            start = f"{tool.text} -c {shlex.quote(IREE_OPT)}" if "python" in name else iree_opt(tool.text)
            yield Tool("IREE's library", start)
        elif name == "firtool":
            yield Tool("circt-opt", tool.text.replace("firtool", "circt-opt"))


def _runs_iree_library(words: Sequence[Word]) -> bool:
    return any("ireeOptRunMain" in word.text or "iree.compiler" in word.text for word in words)
