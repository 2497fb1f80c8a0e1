"""Finds the failure inside a wrapper's. A launcher or a test runner fails alike whatever went wrong below it."""

from __future__ import annotations

import re
import signal

from shrink.interesting import tracebacks

_TRACEBACK = "Traceback (most recent call last)"
# These follow the output of the process that failed. Wrappers that quote its traceback at their end, such as
# ProcessRaisedException and a DataLoader's re-raise, need no entry: the last traceback of a log is the one that counts.
_WRAPPER = re.compile(
    r"ChildFailedError|CalledProcessError|ProcessExitedException|BrokenProcessPool"
    r"|RuntimeError: DataLoader worker \(pid"
)
# What the other ranks say when one has gone, and the other tasks when a program ends.
_AFTERMATH = re.compile(
    r"DistNetworkError|BrokenPipeError|CancelledError|.*(Connection (closed|reset) by|remote process exited)"
)
_SIGNAL = re.compile(r"(?:Signals\.|with signal |Signal \d+ \()(SIG[A-Z]+)|killed by signal: ([\w ]+)")
_LAUNCHER_LOG = re.compile(r"^[WEI]\d{4} .* torch/distributed/.*\n", re.M)
_FAILED_TEST = re.compile(r"^_+ \S.* _+$|^={20,}\n(?:ERROR|FAIL): .*", re.M)
_CAPTURED = re.compile(r"^-+ Captured .* -+$", re.M)
_TEST_SUMMARY = re.compile(r"^=+ .* =+$|^-{20,}\nRan \d+ test|^\d+ (failed|error).* in [\d.]+s", re.M)
# In pytest's own styles of traceback.
_MARKED_ERROR = re.compile(r"^E {3,}((?:[\w.]+(?:Error|Exception)|assert)\b.*)", re.M)


def inner_logs(text: str) -> list[str]:
    """The log without the wrappers' own errors. Of a test runner's log, one for each test that failed."""
    tests = _FAILED_TEST.split(text)[1:] if _TEST_SUMMARY.search(text) else []
    return [_unwrapped(log) for log in map(_test_log, tests)] or [_unwrapped(text)]


def hides_the_failure(text: str) -> bool:
    """Whether a wrapper failed, and the process inside it said nothing."""
    return bool(text.strip()) and not any(log.strip() for log in inner_logs(text))


def _test_log(section: str) -> str:
    """In the order in which it happened: what the test printed, and then its error."""
    error, *captured = _CAPTURED.split(_TEST_SUMMARY.split(section)[0])
    if _TRACEBACK not in error and (marked := _MARKED_ERROR.findall(error)):
        return re.sub(r"^assert\b", "AssertionError: assert", marked[-1])
    return "\n".join([*captured, error])


def _unwrapped(text: str) -> str:
    chain = tracebacks.chain(text)
    if not chain:
        return text
    root = chain[0]
    said = f"{root.type}: {root.message}"
    start = text.rfind(_TRACEBACK, 0, max(_header_position(text, root.type), 0))
    before = _LAUNCHER_LOG.sub("", text[: max(start, 0)])
    follows_another = _TRACEBACK in before
    if _WRAPPER.match(said) and (follows_another or len(chain) == 1):
        return _unwrapped(before) + _signal_named(text[max(start, 0) :])
    return _unwrapped(before) if follows_another and _AFTERMATH.match(said) else text


def _header_position(text: str, exception: str) -> int:
    return max((found.start() for found in re.finditer(rf"^(?:\w+\.)*{exception}\b", text, re.M)), default=-1)


def _signal_named(wrapper: str) -> str:
    """A line as a shell would print it, for a child that a signal ended. Launchers end the other ranks by SIGTERM."""
    for name, description in _SIGNAL.findall(wrapper):
        if description or (name != "SIGTERM" and name in signal.Signals.__members__):
            return f"\n{description or signal.strsignal(signal.Signals[name])}"
    return ""
