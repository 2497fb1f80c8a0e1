"""A backend that generates no code makes runs many times faster, and tells that the bug is not Inductor's."""

from __future__ import annotations

import re
from collections.abc import Sequence

from shrink.core.edits import splice
from shrink.engine.session import Session
from shrink.passes.python.analysis.calls import LIGHT_BACKEND, with_compile_keyword
from shrink.passes.python.analysis.program import Program

_KEYWORD = f"backend={LIGHT_BACKEND}"
_HEAVIER = re.compile(r"""\bbackend=["'](aot_eager|inductor)["']""")


def lower_backend(session: Session, names: Sequence[str] = ("eager", "aot_eager")) -> bool:
    """Gives each `torch.compile` the first of these with which the failure stays. Whether there was one."""
    case, said = session.current, session.baseline.stderr
    # The exception that wraps the failure tells how far the compile got.
    if "InductorError" in said:
        return False
    program = Program(case.text)
    for name in (it for it in names if it != "eager" or "BackendCompilerFailed" not in said):
        keyword = f'backend="{name}"'
        text = splice(case.text, with_compile_keyword(program, keyword, beside=("dynamic", "fullgraph")))
        text = _HEAVIER.sub(keyword, text)
        if text != case.text and session.adopt(case.with_text(text)):
            _note(session, name)
            return True
    return False


def drop_backend(session: Session) -> None:
    """No pass drops it. Where the result does without it, the report names it instead."""
    case = session.current
    text = re.sub(rf",\s*{_KEYWORD}|{_KEYWORD},?\s*", "", case.text).replace("@torch.compile()", "@torch.compile")
    if session.offer(case.with_text(text)):
        for name in re.findall(_KEYWORD, case.text):
            _note(session, name)


def _note(session: Session, name: str) -> None:
    owner = "Dynamo" if name.startswith("eager") else "Dynamo or AOTAutograd"
    session.note(f'It fails with backend="{name}" too, which points to {owner}.')
