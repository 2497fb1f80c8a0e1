"""For an installation that was never compiled, as uv leaves one. Each process would compile torch's sources again."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

_IMPORTED = {"torch": ("torch", "numpy"), "triton": ("triton",), "inductor": ("sympy", "mpmath", "networkx")}
_NEVER_IMPORTED = r"/(tests?|benchmarks|testing/_internal|onnx|f2py|distutils|physics|stats|parsing|plotting)/"


def uncompiled_packages(python: str) -> Path | None:
    """The `site-packages` of that interpreter, if its torch has no bytecode."""
    packages = Path(python).parent.parent.glob("lib/python*/site-packages/torch/_dynamo")
    return next((it.parent.parent for it in packages if not any(it.glob("__pycache__/*.pyc"))), None)


def compile_command(packages: Path, libraries: frozenset[str], cores: int) -> str:
    """An import compiles one file after another, and takes three times as long. This gets ahead of it."""
    folders = [str(packages / name) for library, names in _IMPORTED.items() if library in libraries for name in names]
    skipped = f"{re.escape(str(packages))}.*{_NEVER_IMPORTED}"
    return shlex.join(["nice", "python", "-m", "compileall", "-qq", f"-j{cores}", "-x", skipped, *folders])
