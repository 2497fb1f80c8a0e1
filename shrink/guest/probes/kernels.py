"""Records each Triton compile and launch before it happens, so that the one which ends the script is on disk.

`kernel-now` names the record of what is under way. Launches take turns in a few records, the latest kept.
"""

from __future__ import annotations

import contextlib
import json
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..compat import triton_private
from ..compat.adapters import for_triton
from ..compat.triton_source import describe_compile, describe_launch
from ..kernel_tensors import Tensors
from ..recorder.gpu import is_capturing, wait_for_stream

_LAUNCHES_KEPT = 8


def install() -> None:
    record_in(Path())


def record_in(folder: Path, seconds: float = math.inf) -> None:
    """Recording ends once it has taken that long."""
    recorder = _Recorder(folder, seconds)
    try:
        for_triton()
        triton_private.after_first_stage(lambda text: recorder.write("kernel-ttir", text))
        triton_private.around_compiles(recorder.compiling)
        triton_private.around_launches(recorder.launching)
    except Exception as error:
        recorder.write("kernel-compile.json", json.dumps({"error": str(error)}))
        recorder.write("kernel-now", "kernel-compile.json")


class _Recorder:
    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder, self.seconds_left = folder, seconds
        self.launches = 0
        self.under_way = [""]

    def write(self, file: str, text: str) -> None:
        (self.folder / file).write_text(text, encoding="utf-8")

    @contextlib.contextmanager
    def compiling(self, source: Any, target: Any, options: dict[str, Any]) -> Iterator[None]:
        self.write("kernel-ttir", "")
        with self._recorded("kernel-compile.json", lambda: describe_compile(source, target, options)):
            yield

    @contextlib.contextmanager
    def launching(
        self, kernel: Any, arguments: dict[str, Any], grid: Any, options: dict[str, Any], generated: bool
    ) -> Iterator[None]:
        # Reading a tensor would break the capture of a CUDA graph.
        if self.seconds_left <= 0 or is_capturing():
            yield
            return
        wait_for_stream()
        self.launches += 1
        prefix = f"kernel-{self.launches % _LAUNCHES_KEPT}"

        def describe() -> dict[str, Any]:
            tensors = Tensors(f"{prefix}-")
            launch = describe_launch(kernel, arguments, grid, options, tensors)
            for name, content in tensors.files.items():
                (self.folder / name).write_bytes(content)
            return {"number": self.launches, "generated": generated, **launch}

        with self._recorded(f"{prefix}.json", describe):
            yield
            wait_for_stream()

    @contextlib.contextmanager
    def _recorded(self, file: str, describe: Callable[[], dict[str, Any]]) -> Iterator[None]:
        started = time.monotonic()
        try:
            record = describe()
        except Exception as error:
            record = {"error": f"{type(error).__name__}: {error}"}
        self.write(file, json.dumps(record))
        self.write("kernel-now", file)
        self.seconds_left -= time.monotonic() - started
        self.under_way.append(file)
        try:
            yield
        finally:
            self.under_way.pop()
        self.write("kernel-now", self.under_way[-1])
