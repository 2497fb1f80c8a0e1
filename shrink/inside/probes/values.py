"""Writes down, for each assignment that runs, the simplest code that gives a value like the one assigned."""

from __future__ import annotations

import ast
import json
import os
import sys
from typing import Any

_LONGEST = 120


def install() -> None:
    path = os.path.abspath(sys.argv[0])
    with open(path, "rb") as file:
        assignments = [node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.Assign)]
    wanted = {node.lineno: node.targets[0].id for node in assignments if isinstance(node.targets[0], ast.Name)}
    log = open("values", "w", buffering=1)  # noqa: SIM115

    def enter(frame: Any, *_: Any) -> Any:
        previous = 0

        def step(frame: Any, event: str, _: Any) -> Any:
            nonlocal previous
            if event != "exception" and previous in wanted and wanted[previous] in frame.f_locals:
                print(json.dumps([previous, _spell(frame.f_locals[wanted.pop(previous)])]), file=log)
            previous = frame.f_lineno if event == "line" else 0
            return step

        return step if frame.f_code.co_filename == path else None

    sys.settrace(enter)


def _spell(value: Any) -> str | None:
    torch = sys.modules.get("torch")
    if torch and type(value) is torch.Tensor:
        maker = "randn" if value.dtype in (torch.float32, torch.float16, torch.bfloat16, torch.float64) else "zeros"
        arguments = [", ".join(map(str, value.shape)) or "()"]
        arguments += [f"dtype={value.dtype}"] * (value.dtype != torch.float32)
        arguments += [f'device="{value.device.type}"'] * (value.device.type != "cpu")
        return f"torch.{maker}({', '.join(arguments + ['requires_grad=True'] * value.requires_grad)})"
    if not isinstance(value, (int, float, str, tuple, list, dict, set, type(None))):
        return None
    try:
        text = repr(tuple(value) if isinstance(value, tuple) else value) if sys.getsizeof(value) < 1000 else ""
        ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return None
    return text if len(text) <= _LONGEST else None
