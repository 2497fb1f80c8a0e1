"""What the code under test may do. The user's flags set this, and both layers of the sandbox read it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Policy:
    isolated: bool = False
    """For a stranger's code, which gets no network, and sees neither the user's files nor the user's processes."""
    allow_read: tuple[str, ...] = ()
    """What isolated code sees besides the system, the interpreters and its own folder."""
    allow_write: tuple[Path, ...] = ()
    """Where writes really happen. All others are thrown away or refused."""
