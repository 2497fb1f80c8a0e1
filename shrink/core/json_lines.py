"""Reads the logs that probes write, one JSON value a line."""

from __future__ import annotations

import json
from typing import Any


def json_lines(log: bytes) -> list[Any]:
    """What follows the last line break was cut off by a crash."""
    return [json.loads(line) for line in log.split(b"\n")[:-1]]
