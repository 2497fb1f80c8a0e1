"""The ways to run a reproducer: as it was posted, on another release, and what to try when its error does not show."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shrink.batch.diagnosis import NEEDS_KERNELS_TO_RUN
from shrink.batch.rows import Status
from shrink.blame.environments import Environment, Release
from shrink.core.command import plain_name, program, segments
from shrink.core.edits import Replacement, splice
from shrink.core.errors import NotReproduced
from shrink.intake import Reproducer
from shrink.intake.logs import error_in_log
from shrink.intake.reproducer import Symptom

_COMMON_TARGETS = ("sm_90", "sm_80", "gfx942", "sm_100")
# A printed `max error: 0.5` reads as a diagnostic.
_OF_A_COMPARISON = re.compile(r"mismatch|diagnostic|exception: (AssertionError:|\w+ in [^:]*input)")
_ASSERTION, _WITHOUT_ASSERTIONS = "assertion:", ("crash:", "llvm error: LLVM ERROR: Broken ")


@dataclass(frozen=True)
class Attempt(Reproducer):
    flags: tuple[str, ...] = ()
    """The options of `shrink.reduce` to turn on."""
    release: Release | None = None
    python: str | None = None
    """The interpreter of that release."""

    @property
    def is_on_another_version(self) -> bool:
        """Whether it runs on a release that the report does not name, as one before a nightly build."""
        named = (f"{it}." for it in self.versions)
        return self.release is not None and not f"{self.release.version}.".startswith(tuple(named))

    def noting(self, note: str) -> Attempt:
        return replace(self, notes=(*self.notes, note))

    def is_like(self, other: Attempt) -> bool:
        """Whether they differ at most in the version of the compiler, and in the error that they expect of it."""
        return (self.file, self.target, self.flags) == (other.file, other.target, other.flags)


def on_release(attempt: Attempt, release: Release, environment: Environment) -> Attempt:
    run = attempt.run or ""
    tools = ((word, environment.bin / plain_name(word.text)) for word in map(program, segments(run)))
    own = [Replacement(*word.span, shlex.quote(str(it))) for word, it in tools if it.name != "python" and it.is_file()]
    python = environment.python and str(environment.python)
    return replace(attempt, run=splice(run, own) or None, release=release, python=python or None)


def follow_ups(attempt: Attempt, text: str, status: Status, refusal: NotReproduced) -> Iterator[Attempt]:
    """A changed script is tried only for a quoted error or a symptom, so that an error of its own does not count."""
    if crash := _same_crash_in_another_build(attempt, refusal):
        yield crash
    if attempt.file.suffix != ".py" or attempt.target:
        return
    needs_gpu, quotes_error = status is Status.NEEDS_GPU, attempt.error_key is not None
    may_be_in_compiler = not NEEDS_KERNELS_TO_RUN.match(attempt.error_key or "")
    is_interpreted = re.search(r"TRITON_INTERPRET\W+1", f"{attempt.run} {text}")
    if "triton" in text and may_be_in_compiler and not is_interpreted:
        for target in attempt.gpus or (_COMMON_TARGETS if needs_gpu else ()):
            yield replace(attempt, target=target).noting(f"It was compiled for {target}, and no GPU ran it.")
    if needs_gpu and quotes_error and (is_interpreted or (may_be_in_compiler and attempt.package == "torch")):
        note = "Its tensors were moved from the GPU to the CPU, where it shows the reported error too."
        yield from _changed(attempt, text, on_cpu(text), "cpu", note)
    symptom = attempt.symptom
    if needs_gpu and not quotes_error and attempt.package == "torch":
        note = "Its tensors were moved from the GPU to the CPU, where it goes wrong too."
        yield from _changed(_looking_for(symptom or Symptom("wrong", ()), attempt), text, on_cpu(text), "cpu", note)
    is_comparison = not quotes_error or _OF_A_COMPARISON.match(attempt.error_key or "")
    if symptom and status is Status.NOT_REPRODUCED and (symptom.option != "wrong" or is_comparison):
        yield _looking_for(symptom, attempt)


def _looking_for(symptom: Symptom, attempt: Attempt) -> Attempt:
    return replace(attempt, flags=(symptom.option,), signature=symptom.signature, regex=True)


def _same_crash_in_another_build(attempt: Attempt, refusal: NotReproduced) -> Attempt | None:
    """Where an assertion stops one build, a release build crashes or makes bad IR. Expects what is seen here."""
    here = error_in_log(f"{refusal.output}\n{refusal.observed}") if refusal.observed else None
    keys = sorted([attempt.error_key or "", here.key if here else ""])
    if not (here and keys[0].startswith(_ASSERTION) and keys[1].startswith(_WITHOUT_ASSERTIONS)):
        return None
    note = f"Only one of the reporter's build and this one seems to have assertions. The reporter saw: {attempt.error}"
    return replace(attempt, signature=(here.pattern,), regex=True).noting(note)


def _changed(attempt: Attempt, text: str, changed: str, label: str, note: str) -> Iterator[Attempt]:
    file = attempt.file.with_stem(f"{attempt.file.stem}_{label}")
    if changed != text and file.name not in attempt.contents:
        yield replace(attempt, file=file, contents={**attempt.contents, file.name: changed.encode()}).noting(note)


def on_cpu(text: str) -> str:
    text = re.sub(r"""(["'])cuda(?::\d+)?\1""", r"\1cpu\1", text)
    text = re.sub(r"\.cuda\(\d*\)", ".cpu()", text)
    return re.sub(r"\btorch\.cuda\.synchronize\(\)", "None", text)
