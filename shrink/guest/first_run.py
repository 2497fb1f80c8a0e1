"""Records graphs and kernels in the input's first run, outside the user's folders. It imports nothing ahead of time."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import sys

from .import_hooks import when_imported

VARIABLE = "SHRINK_GRAPHS"
REACHED_FILE = "reached"
"""The early-exit points that it passed. Each process that imports torch has this file."""
COMPARISON_FILE = "graph-comparison.json"
# A script with many launches is not slowed by more than this. Its kernel is then looked for in another run.
_KERNEL_SECONDS = 5


def install() -> None:
    # The processes that the script starts are left alone, as the probe leaves them.
    if folder := os.environ.pop(VARIABLE, ""):
        with contextlib.suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            when_imported("torch", lambda _: _record_graphs(folder))
            when_imported("triton", lambda _: _record_kernels(folder))


def _record_kernels(folder: str) -> None:
    from pathlib import Path

    from .probes import kernels

    kernels.record_in(Path(folder), _KERNEL_SECONDS)


def _record_graphs(folder: str) -> None:
    from . import early_exit
    from .probes.graphs import recorder_in
    from .recorder.errors import failed_comparison
    from .recorder.graphs import hide_from_dynamo

    def append(name: str, line: str) -> None:
        with contextlib.suppress(OSError), open(os.path.join(folder, name), "a") as file:
            file.write(f"{line}\n")

    def note_comparison() -> None:
        with recorder.log.recording():
            if comparison := failed_comparison(getattr(sys, "last_value", None)):
                append(COMPARISON_FILE, json.dumps(comparison))

    append(REACHED_FILE, "")
    recorder = recorder_in(folder)
    hide_from_dynamo(recorder.log)
    early_exit.watch(lambda name: append(REACHED_FILE, name), early_exit.TORCH)
    atexit.register(note_comparison)
