"""Makes a script raise where it recompiles or breaks a graph."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from shrink.core.case import Case
from shrink.core.edits import splice
from shrink.core.errors import NotReproduced
from shrink.core.settings import with_setting
from shrink.guest.compat.torch_private import RECORDED_BREAKS, RECORDED_GUARDS
from shrink.interesting import baseline
from shrink.interesting.failures import Failure, Kind
from shrink.interesting.recompilations import STORM
from shrink.interesting.signature import observe
from shrink.passes.python.analysis.calls import with_compile_keyword
from shrink.passes.python.analysis.program import Program
from shrink.runners.executor import Executor
from shrink.runners.job import Job, Outcome
from shrink.stages.oracles import Rewritten

_RECOMPILES, _BREAKS = re.compile(r"(?i)recompil|guard fail|cache_size_limit"), re.compile(r"(?i)graph.?break")
_LOGGED_RECOMPILE = re.compile(r"Recompiling function|hit config\.\w*(recompile|cache_size)_limit")
# A signature that is only these words names the kind of failure, and no guard or reason.
_HEADINGS = (
    "Recompiling function triggered by the following guard failure(s) recompilation recompiles"
    " torch._dynamo hit config.recompile_limit (8) cache_size_limit Graph break in user code graph break"
)
_CONFIG = "import torch\ntorch._dynamo.config"

_Form = tuple[str, Callable[[Failure], bool]]


def failing_form(case: Case, outcome: Outcome, executor: Executor) -> Rewritten | None:
    options = executor.options
    patterns = [it for it in baseline.patterns(options) if not it.search(_HEADINGS)]
    asked, is_flagged = " ".join(options.signature), options.recompiles or options.graph_break
    shown = outcome.output if all(it.search(outcome.output) for it in patterns) and not is_flagged else ""
    forms: list[_Form] = []
    if options.recompiles or _RECOMPILES.search(asked) or _LOGGED_RECOMPILE.search(shown):
        forms += _recompiling(case.text, patterns)
    if options.graph_break or _BREAKS.search(asked) or (patterns and _BREAKS.search(shown)):
        forms += _breaking(case.text, patterns)
    for text, is_wanted in forms:
        form = case.with_text(text)
        for failure in filter(is_wanted, observe(form, executor.run(Job(form, fresh=True)))[1]):
            if all(it.search(failure.detail) for it in patterns) or failure.raised_by_input:
                return Rewritten(form, "The script exits with 0, so shrink has made it raise there.")
    if is_flagged:
        what = "recompiles" if options.recompiles else "breaks a graph"
        raise NotReproduced(f"{case.name} never {what}{' for that reason' * bool(patterns)}.")
    return None


def _recompiling(text: str, patterns: list[re.Pattern[str]]) -> Iterator[_Form]:
    """A function that recompiles again and again comes first, since a first recompilation is often by design."""

    def is_recompilation(failure: Failure) -> bool:
        return failure.kind is Kind.RECOMPILATION

    limit = f"{_CONFIG}.recompile_limit = {STORM}\ntorch._dynamo.config.fail_on_recompile_limit_hit = True"
    yield with_setting(text, limit), is_recompilation
    yield with_setting(text, f"{_CONFIG}.error_on_recompile = True"), is_recompilation
    if patterns:
        yield _checked_at_the_end(text, RECORDED_GUARDS, patterns, "it recompiles")


def _breaking(text: str, patterns: list[re.Pattern[str]]) -> Iterator[_Form]:
    added = with_compile_keyword(Program(text), "fullgraph=True", beside=("backend", "dynamic", "mode", "options"))
    if (whole := splice(text, added)) != text:
        yield whole, lambda failure: failure.message.startswith(("Unsupported", "UserError"))
    yield _checked_at_the_end(text, RECORDED_BREAKS, patterns, "it breaks a graph")


def _checked_at_the_end(text: str, reasons: str, patterns: list[re.Pattern[str]], message: str) -> _Form:
    """For one that is not the first, or is in code that the script only imports."""
    conditions = " and ".join(f"re.search({it.pattern!r}, reason)" for it in patterns) or "reason"
    check = f"import re, torch\nassert not any({conditions} for reason in {reasons}), {message!r}\n"
    return f"{text}\n{check}", lambda failure: failure.message == f"AssertionError: {message}"
