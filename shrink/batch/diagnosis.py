"""What a trial says about a report: its status, and the reason in words."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from shrink.batch.rows import Status
from shrink.blame.environments import Release, names_of
from shrink.core.blame import Effect, ReleaseRow, Releases
from shrink.core.errors import Cause, InputError, NotReproduced, ShrinkError
from shrink.core.result import Result
from shrink.intake import Reproducer
from shrink.intake.tools import missing_programs, programs
from shrink.interesting.signature import TIMED_OUT
from shrink.runners import missing_tools
from shrink.runners.gpus import names_gpu

NO_ERROR_QUOTED = "No error came with the code, so this is the failure that it shows here."
OUT_OF_TIME = "The budget ended, so there may be ways to run it that were not tried."
MAY_DOWNLOAD = "The report names {0} {1}. To try that release, allow its download with --releases {0}."

_OTHER_GPU = re.compile(r"invalid device ordinal|no kernel image is available|with arguments from the 'CUDA' backend")
_NO_HEADER = re.compile(r"fatal error: '?([\w./+-]+)'?:? (?:No such file|file not found)")
_NO_TOOL = {
    missing_tools.NO_MODULE: "it needs the Python package {}, which is not installed",
    missing_tools.NO_PROGRAM: "it needs {}, which is not installed",
    _NO_HEADER: "it needs the header {}",
    re.compile(r"this Triton has no binding for (.*)"): "it needs triton-opt, since Triton's wheel cannot run {}",
    missing_tools.NO_LIBRARY: "it needs the library {}",
    missing_tools.NO_COMPILER: "it needs a {}",
}
_NO_NETWORK = re.compile(r"Network is unreachable|failure in name resolution|Name or service not known")
_NO_FILE = re.compile(r"FileNotFoundError: .*: ('.*')")
_NO_NAME = re.compile(r"(?m)^NameError: name '(\w+)' is not defined")
_NO_API = re.compile(r"(?m)^(?:ImportError: cannot import name|ModuleNotFoundError:|AttributeError: module) .*")
_NO_PARSE = re.compile(r"error: (?:expected|unexpected|undefined symbol alias|use of unde|custom op '.*' is unknown)")
_LONGEST_LOG = 2000

# These match a failure's key, which starts with its kind.
_OF_THE_CODE_ITSELF = re.compile(
    r"diagnostic:|exception: (?:Syntax|Indentation|(?:Name|UnboundLocal|Attribute|Type)Error in <input>)"
)
NEEDS_KERNELS_TO_RUN = re.compile(r"mismatch|exit|hang|gpu fault|device assert|exception: \w+ in [^:]*input")


class Verdict(NamedTuple):
    status: Status
    reason: str

    @property
    def sentence(self) -> str:
        return f"{self.reason[:1].upper()}{self.reason[1:]}."


_ONLY_COMPILES = Verdict(Status.NEEDS_GPU, "it compiles, and the rest needs a GPU")
ROUNDING_ON_THE_CPU = Verdict(Status.NEEDS_GPU, "on the CPU, its results differ only by rounding")


def before_running(attempt: Reproducer, text: str, path: str, has_gpu: bool) -> Verdict | None:
    for program in missing_programs(attempt.run or "", path):
        if outside := shutil.which(program):
            where = os.path.dirname(outside).removesuffix("/bin")
            return Verdict(Status.NEEDS_TOOL, f"{program} lies outside the sandbox. Add --allow-read {where}")
        return Verdict(Status.NEEDS_TOOL, f"its command needs {program}, which is not installed")
    runs_kernel = attempt.file.suffix in (".cu", ".hip") and "&& ./" in (attempt.run or "") and "<<<" in text
    if runs_kernel and not has_gpu:  # Unchecked launches would pass for wrong results.
        return Verdict(Status.NEEDS_GPU, "it launches GPU kernels, and this machine has no GPU")
    return None


def of_first_failure(first: Result, attempt: Reproducer, text: str, only_compiled: bool) -> Verdict | None:
    """Why a failure that shrink would reduce is not the report's bug."""
    if only_compiled and NEEDS_KERNELS_TO_RUN.match(first.failure):
        return _ONLY_COMPILES
    if attempt.signature:
        return None
    if verdict := _obstacle(first.signature, text):
        return verdict
    if _NO_PARSE.match(first.signature):
        return Verdict(Status.DIFFERENT_FAILURE, f"the installed tool cannot parse it: {first.signature}")
    if not attempt.verbatim and _OF_THE_CODE_ITSELF.match(first.failure):
        reason = "the report quotes no error, and this one may come from how its code was cut out or repaired"
        return Verdict(Status.DIFFERENT_FAILURE, f"{reason}: {first.signature}")
    return None


def of_other_version(first: Result) -> Verdict | None:
    """With no error quoted, an error of a release that the reporter did not have may be any other bug."""
    if first.failure.startswith("mismatch"):
        return None
    return Verdict(Status.DIFFERENT_FAILURE, f"the report quotes no error to compare this one with: {first.signature}")


def of_result(result: Result) -> Verdict:
    before, after = result.tokens_before, result.tokens_after
    unfinished = "" if result.finished else ", when the budget ended"
    if after > before:
        reason = f"it fails as reported, but the result has {after:,} tokens and the input {before:,}"
        return Verdict(Status.REPRODUCED, reason + unfinished)
    return Verdict(Status.REDUCED, f"from {before:,} tokens to {after:,}{unfinished}")


def of_error(error: ShrinkError, attempt: Reproducer, text: str, has_gpu: bool) -> Verdict:
    said = str(error)
    if error.cause is Cause.ROUNDING:
        return Verdict(Status.ROUNDING, said)
    if isinstance(error, NotReproduced) and error.observed:
        otherwise = Verdict(Status.DIFFERENT_FAILURE, f"it fails otherwise: {error.observed}")
        return _obstacle(f"{error.observed}\n{error.output}", text) or otherwise
    if isinstance(error, NotReproduced):
        if attempt.target and names_gpu(text):
            return _ONLY_COMPILES
        if names_gpu(text) and not has_gpu:
            return Verdict(Status.NEEDS_GPU, "it passes here, but it is written for a GPU, and this machine has none")
        return Verdict(Status.NOT_REPRODUCED, "it runs without failing")
    if error.cause is Cause.MISSING_TOOL:
        return Verdict(Status.NEEDS_TOOL, said.partition(". Install")[0])
    if isinstance(error, InputError) and attempt.run is None and attempt.file.suffix != ".py":
        reason = "it shows code but no command. Give one with --run, or as `run` in a batch's manifest"
        return Verdict(Status.NO_REPRODUCER, f"{reason} ({said})")
    return Verdict(Status.ERROR, said)


def of_outdated(verdict: Verdict, complaints: Sequence[str]) -> Verdict:
    if not complaints:
        return verdict
    reason = f"it uses an API that the installed version lacks: {'; '.join(complaints[:3])}"
    also = ". It also needs a GPU" if verdict.status is Status.NEEDS_GPU else ""
    return Verdict(Status.DIFFERENT_FAILURE, reason + also)


def of_versions(verdict: Verdict, failing: Reproducer, passing: Sequence[Reproducer]) -> Verdict:
    fails, *passes = (programs(it.run or "python")[0] for it in (failing, *passing))
    return Verdict(verdict.status, f"it fails with {fails} and passes with {', '.join(passes)}: {verdict.reason}")


def of_release(result: Result, release: Release, own: Release | None, own_passes: bool) -> tuple[Result, Verdict]:
    """For a result on another release than the user's `own`. It gains what is known of the two."""
    status, sizes = of_result(result)
    known = next((it for it in result.releases if release.package in names_of(it.package)), None)
    if not (own and own_passes):
        return result, Verdict(status, f"it reproduces on {release}, and not on what is installed: {sizes}")
    is_fixed = own.order > release.order
    if not known:
        rows = ReleaseRow(release.version, Effect.FAILS), ReleaseRow(own.version, Effect.PASSES, "yours")
        known = Releases(
            release.package, fixed_in=own.version if is_fixed else None, rows=rows[:: 1 if is_fixed else -1]
        )
        result = replace(result, releases=(*result.releases, known))
    if not is_fixed:
        return result, Verdict(status, f"it reproduces on {release}, and passes on the older {own.version}: {sizes}")
    fixed_in = known.fixed_in if known.fixed_in not in (None, own.version) else f"{own.version} or earlier"
    return result, Verdict(Status.FIXED, f"it reproduces on {release}, and is fixed in {fixed_in}: {sizes}")


def end_of_log(log: str) -> str:
    """From the start of a word, since the end of a secret would not be masked."""
    log = re.sub(r"(?m)^Extension modules: .*", "", log)
    return log if len(log) <= _LONGEST_LOG else re.sub(r"^\S*", "", log[-_LONGEST_LOG:])


def _obstacle(output: str, source: str) -> Verdict | None:
    """What kept the program from getting as far as any bug."""
    if found := missing_tools.NO_GPU.search(output) or _OTHER_GPU.search(output):
        return Verdict(Status.NEEDS_GPU, f"it needs a GPU that it did not find here: {_line_of(found)}")
    for pattern, reason in _NO_TOOL.items():
        # A package that lacks one of its modules is installed, in another version.
        if (found := pattern.search(output)) and not (pattern is missing_tools.NO_MODULE and "." in found[1]):
            return Verdict(Status.NEEDS_TOOL, reason.format(found[found.lastindex or 0]))
    if _NO_NETWORK.search(output):
        return Verdict(Status.DIFFERENT_FAILURE, "it needs the network, which the sandbox does not have")
    if found := _NO_FILE.search(output):
        return Verdict(Status.DIFFERENT_FAILURE, f"it needs {found[1]}, which did not come with the report")
    # A name that only generated code uses is the compiler's fault.
    if (found := _NO_NAME.search(output)) and re.search(rf"\b{found[1]}\b", source):
        return Verdict(Status.NO_REPRODUCER, f"its Python is a fragment: nothing defines {found[1]}")
    if found := _NO_API.search(output):
        reason = f"it was written for other versions than those installed: {_line_of(found)}"
        return Verdict(Status.DIFFERENT_FAILURE, reason)
    if TIMED_OUT in output:
        return Verdict(Status.ERROR, "it did not end. Raise --budget, or if the hang is the bug, use shrink --hang")
    return None


def _line_of(found: re.Match[str]) -> str:
    text = found.string
    return text[text.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0].strip()[:200]
