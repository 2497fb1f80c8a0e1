"""Recognises failures in a run's output, and says when two are the same."""

from __future__ import annotations

import enum
import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass

from shrink.interesting import recompilations, tracebacks, wrappers
from shrink.interesting.crash_stacks import crash_stack, unnamed_site
from shrink.interesting.evidence import evidence
from shrink.interesting.wording import loose_pattern, normalise


class Kind(str, enum.Enum):
    """The values begin a failure's key, which batches store."""

    SANITIZER = "sanitizer"
    DEVICE_ASSERT = "device assert"
    ASSERTION = "assertion"
    LLVM_ERROR = "llvm error"
    PTXAS = "ptxas"
    GPU_FAULT = "gpu fault"
    DIAGNOSTIC = "diagnostic"
    CRASH = "crash"
    EXCEPTION = "exception"
    MISMATCH = "mismatch"
    RECOMPILATION = "recompilation"
    EXIT = "exit"
    HANG = "hang"
    TEST = "test"
    SLOWDOWN = "slowdown"


POISONS_CONTEXT = (Kind.GPU_FAULT, Kind.DEVICE_ASSERT)
_GPU_FAULTS = (
    "misaligned address|an illegal memory access was encountered|an illegal instruction was encountered"
    "|unspecified launch failure|device-side assert triggered|invalid program counter|hardware stack error"
    "|operation not supported on global/shared address space|the launch timed out|Memory access fault by GPU"
    r"|HSA_STATUS_ERROR_\w+"
)
# Most telling first: an assertion says more than the abort or the exception that follows it.
_MESSAGES = {
    Kind.SANITIZER: r"(?:ERROR|WARNING): (\w+Sanitizer: [\w-]+)|: (runtime error: .*)"
    r"|^=========\s+((?:Invalid|Uninitialized|Error: Race|Barrier error|Misaligned|Out-of-range).*)",
    Kind.DEVICE_ASSERT: r"block: \[.*?\], thread: \[.*?\] (Assertion `.*` failed)|(Device-side assertion `.*' failed)",
    Kind.ASSERTION: r"(Assertion [`'].*' failed|Assertion failed: .*|\bCheck failed: .*)|^(.*\n?UNREACHABLE executed)",
    Kind.LLVM_ERROR: r"(LLVM ERROR: .*)",
    Kind.PTXAS: r"^ptxas.*?((?:fatal|error)\s+: .*)",
    Kind.GPU_FAULT: rf"(?i:cuda|hip|rocm|hsa|cublas|cudnn|^(?=Memory))(?:.*?)({_GPU_FAULTS})",
    Kind.DIAGNOSTIC: r"(?:^|[:)] )((?:fatal |catastrophic |internal compiler )?error: .*)",
}
_PATTERNS = {kind: re.compile(pattern, re.M) for kind, pattern in _MESSAGES.items()}
_MOST_OF_A_KIND, _SUBJECT_WORDS = 20, 5
_INTERNAL = (Kind.SANITIZER, Kind.ASSERTION, Kind.LLVM_ERROR, Kind.CRASH)
_MISMATCH = re.compile(r"(Tensor-likes|Scalars) are not (close|equal)|Not equal to tol|Arrays are not|Accuracy|Bad acc")
_COMPARES = re.compile(r"\b(allclose|equal|isclose|array_equal)\(")
_CRASHES = {
    "Segmentation fault": "SIGSEGV",
    "Bus error": "SIGBUS",
    "Illegal instruction": "SIGILL",
    "Floating point exception": "SIGFPE",
    "Aborted": "SIGABRT",
    "Trace/breakpoint trap": "SIGTRAP",
}


@dataclass(frozen=True)
class Failure:
    kind: Kind
    message: str
    """One line, as the run printed it."""
    family: str = ""
    """What stays the same even where the user's signature leaves the wording open."""
    detail: str = ""
    """More of the failure's own text, for a signature to match."""
    internal: bool = False
    """Whether it is a tool's own fault whatever the input, rather than a complaint about the input."""
    line: int | None = None
    """The line of the input that was running."""
    stack: tuple[str, ...] = ()
    site: str = ""
    """The place of a crash that has no named frame, or the rule that bad IR breaks. It holds for one build only."""
    function: str = ""
    """The function that raised an exception, wherever it stands."""
    frames: tuple[tracebacks.Frame, ...] = ()
    """An exception's, outermost first."""

    def __str__(self) -> str:
        return self.message

    @property
    def key(self) -> str:
        wording = "" if self.kind in (Kind.MISMATCH, Kind.RECOMPILATION, Kind.SLOWDOWN) else normalise(self.message)
        return ": ".join(dict.fromkeys(part for part in (self.kind.value, self.family, wording) if part))

    @property
    def is_verdict(self) -> bool:
        """Whether it may be the input's own judgement of a value, rather than a tool's failure."""
        return self.kind in (Kind.MISMATCH, Kind.EXIT, Kind.HANG) or "input" in self.family.partition(" in ")[2]

    @property
    def raised_by_input(self) -> bool:
        return self.family.partition(" in ")[2].startswith((tracebacks.INPUT, "the input's"))

    @property
    def pattern(self) -> str:
        return loose_pattern(self.message)


def identify(text: str, status: int) -> Failure | None:
    """The most telling failure in a log."""
    return next(iter(failures(evidence(text), status)), None)


def failures(text: str, status: int, source: str = "") -> list[Failure]:
    """All the failures in some evidence, most telling first."""
    logs = wrappers.inner_logs(text)
    crashes = list(_crash(text, status)) or [it for log in logs if log != text for it in _crash(log, 1)]
    found = [*_messages(text), *crashes, *(it for log in logs for it in _exception(log, source))]
    # A crash says more than the ordinary errors before it.
    return sorted(found, key=lambda it: it.kind in (Kind.DIAGNOSTIC, Kind.EXCEPTION, Kind.MISMATCH))


def _messages(text: str) -> Iterator[Failure]:
    in_a_pass = "PassManager::run failed" in text
    for kind, pattern in _PATTERNS.items():
        seen: set[str] = set()
        for match in pattern.finditer(text):
            message = " ".join(next(group for group in match.groups() if group).split())
            if message in seen:
                continue
            seen.add(message)
            end = text.find("\n", match.end())
            whole_line = text[text.rfind("\n", 0, match.start()) + 1 : end if end >= 0 else None]
            if kind is Kind.DIAGNOSTIC and re.search(r"CUDA|HIP|^Fatal Python|Error: |Failures have been", whole_line):
                continue
            family = normalise(message) if kind in (Kind.ASSERTION, Kind.GPU_FAULT, Kind.DEVICE_ASSERT) else ""
            if kind is Kind.SANITIZER:
                family = next(iter(crash_stack(text)), "")
            internal = kind in _INTERNAL or (kind is Kind.DIAGNOSTIC and in_a_pass)
            site = _verifiers_complaint(text[: match.start()]) if message.startswith("LLVM ERROR: Broken ") else ""
            yield Failure(kind, message, family, whole_line, internal, site=site)
            if len(seen) == _MOST_OF_A_KIND:
                break


def _verifiers_complaint(before: str) -> str:
    """LLVM ends with the same words for any bad IR. The rule that was broken comes before the IR that it quotes."""
    return normalise(next(reversed(re.findall(r"^[A-Z][a-zA-Z]* .*", before, re.M)), ""))


def _crash(text: str, status: int) -> Iterator[Failure]:
    number = -status if status < 0 else status - 128
    names = (name for name, code in _CRASHES.items() if number == signal.Signals[code])
    name = next(names, None)
    if name is None and (
        reported := re.search(rf"(?:^|Fatal Python error: |\d\s+)({'|'.join(_CRASHES)})\b", text, re.M)
    ):
        name = reported[1]
    if name is None and ("PLEASE submit a bug report" in text or ("Stack dump:" in text and crash_stack(text))):
        name = "Segmentation fault"
    if name:
        stack = crash_stack(text)
        top = re.sub(rf"{tracebacks.INPUT} .*", tracebacks.INPUT, stack[0]) if stack else ""
        thrown = re.search(r"terminate called after throwing an instance of (.*)", text)
        # In a stripped tool, its last words are all that tells one crash from another.
        thrown = thrown or (None if stack else re.search(r"^(.+)\nPLEASE submit a bug report", text, re.M))
        detail = f"{name} (core dumped) {_CRASHES[name]}\nFatal Python error: {name}"
        family = normalise(thrown[1] if thrown else top)
        yield Failure(Kind.CRASH, name, family, detail, True, stack=tuple(stack), site=unnamed_site(text))


def _exception(text: str, source: str) -> Iterator[Failure]:
    chain = tracebacks.chain(text)
    if not chain:
        return
    # A `StopIteration` is ordinary, and a failure only where it leaves a generator.
    root = chain[1] if chain[0].type in ("StopIteration", "StopAsyncIteration") and chain[1:] else chain[0]
    own = [frame.line for raised in reversed(chain) for frame in raised.frames if frame.file == tracebacks.INPUT]
    line = own[-1] if own else None
    place = root.frames[-1].place if root.frames else ""
    first = root.message.partition("\n")[0]
    if root.type == "RecursionError":
        # Where in the cycle the limit is met, and the words for it, depend on how deep the cycle began.
        place, first = tracebacks.cycle(root.frames), re.sub(r"(?<=depth exceeded) .*", "", first)
    message = f"{root.type}: {first}" if first else root.type
    detail = "\n".join(f"{raised.type}: {raised.message}" for raised in chain)
    if again := recompilations.recompilation(chain, text):
        message = f"{chain[-1].type}: {again.guard}"
        yield Failure(Kind.RECOMPILATION, message, again.identity, f"{detail}\n{message}", line=line)
        return
    in_input = root.frames and root.frames[-1].file == tracebacks.INPUT
    statement = "".join(source.split("\n", line)[line - 1 : line]).strip() if line and in_input else ""
    asserts_equal = root.type == "AssertionError" and _COMPARES.search(statement)
    if asserts_equal or root.type == "AccuracyError" or (root.type == "AssertionError" and _MISMATCH.search(first)):
        yield Failure(Kind.MISMATCH, message, "", detail, line=line)
        return
    if scripted := re.match(r"raise|assert" if root.type == "AssertionError" else "raise", statement):
        place = f"the input's own {scripted[0]}"
    internal = root.wrapped and root.type in ("KeyError", "AssertionError", "IndexError", "CppCompileError")
    family = f"{root.type} in {place}" if place else root.type
    if subject := recompilations.graph_break_subject(root) or _fake_tensor_subject(root):
        family += f" for {subject}"
    function = root.frames[-1].function if root.frames else ""
    yield Failure(Kind.EXCEPTION, message, family, detail, internal, line, function=function, frames=root.frames)


def _fake_tensor_subject(raised: tracebacks.Raised) -> str:
    """All operations that fail on fake tensors share a title. The explanation ends with the operation's own error."""
    found = re.search(r"Explanation: .*\): got (\w+\(.*)", raised.message)
    words = re.findall(r"\b[A-Za-z_]+\b", found[1]) if found and raised.type == "TorchRuntimeError" else []
    return " ".join(words[:_SUBJECT_WORDS])
