"""A control: `torch.compile` compiles nothing."""

from __future__ import annotations

from typing import Any


def install() -> None:
    import torch

    def compile_nothing(model: Any = None, **_: Any) -> Any:
        return compile_nothing if model is None else model

    torch.compile = compile_nothing
