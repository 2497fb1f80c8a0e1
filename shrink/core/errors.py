"""The errors that shrink raises on purpose. Each carries the exit status of the command."""

from __future__ import annotations

import enum


class Cause(str, enum.Enum):
    """For errors that a caller acts on. The values are those of the JSON."""

    ROUNDING = "rounding"
    MISSING_TOOL = "missing tool"
    STALE_STATE = "stale state"
    """What `--resume` would go on from is of another input, or of a newer shrink."""


class ShrinkError(Exception):
    """The base of shrink's errors. The message is meant for the user."""

    exit_status = 3

    def __init__(self, message: str, *, cause: Cause | None = None) -> None:
        super().__init__(message)
        self.cause = cause


class NotReproduced(ShrinkError):
    """The input does not fail in the way that was asked for."""

    exit_status = 1

    def __init__(
        self, message: str, *, observed: str | None = None, output: str = "", cause: Cause | None = None
    ) -> None:
        super().__init__(message, cause=cause)
        self.observed = observed
        """How it failed instead, or None when it passed."""
        self.output = output


class Rounding(NotReproduced):
    """Two results differ, but the compiled one is about as close to an fp64 run as the other is."""

    def __init__(
        self, reason: str, *, difference: float, compiled_error: float, eager_error: float, output: str = ""
    ) -> None:
        super().__init__(f"this is rounding, not a bug: {reason}", output=output, cause=Cause.ROUNDING)
        self.difference = difference
        """The greatest between the two results."""
        self.compiled_error = compiled_error
        """The greatest between the compiled result and that of the fp64 run."""
        self.eager_error = eager_error
        """The same for eager mode's result, or the script's own reference."""


class InputError(ShrinkError):
    """Bad usage or unreadable input."""

    exit_status = 2


class Malformed(InputError):
    """A text is not in the form that one of shrink's own readers needs."""

    def __init__(self, text: str, position: int, problem: str) -> None:
        self.line = text.count("\n", 0, position) + 1
        super().__init__(f"line {self.line}: {problem}")


class Unverified(ShrinkError):
    """No result could be checked."""
