"""The Markdown report beside a result, ready to paste into a bug report."""

from __future__ import annotations

import os
import re
from pathlib import Path

from shrink.core.case import Case
from shrink.core.command import fill
from shrink.core.languages import language_of
from shrink.core.markdown import block, bullets, code, plain, sentence
from shrink.core.options import Options
from shrink.core.result import Result
from shrink.core.terminal import printable
from shrink.driver import findings
from shrink.driver.anonymity import anonymous, portable
from shrink.driver.by_hand import Checked
from shrink.driver.toolchain import Toolchain
from shrink.interesting.crash_stacks import only_reports_the_crash
from shrink.interesting.failures import Failure, Kind

_LONGEST_LISTING, _ERROR_LINES, _WIDEST_LINE, _MOST_FILES_NAMED = 30_000, 20, 300, 8
_REPRODUCER, _REDUCTION = "## Reproducer", "## Reduction"
_CRASH_BEGINS = re.compile(r"Stack dump|Fatal Python error|^\s*#?0\s+(\S+\s+)?0x")


def render(result: Result, checked: Checked, failure: Failure, toolchain: Toolchain) -> str:
    case, site = checked.case, checked.site
    name = result.output.name if result.output else case.name
    path = os.path.relpath(result.output.resolve(), site.folder) if result.output else str(site.file)
    log = re.sub(rf"(?<![\w./-]){re.escape(case.name)}(?!\w)", lambda _: name, checked.outcome.output)
    hits, runs = result.failed_runs
    parts = [*_about_further_files(case), *findings.sections(result)]
    if result.what_matters:
        parts += ["## What matters", "Each of these changes was run, and makes it pass."]
        parts += [block(diff, "diff") for diff in result.what_matters]
    if result.extras:
        parts += ["## Other files", bullets([f"{code(it.path.name)}: {sentence(it.what)}" for it in result.extras])]
    parts += [_REDUCTION, bullets(sentence(anonymous(it, site.folder)) for it in _facts(result))]
    # Upstream's bug templates have a field for all that is above, and one for each of these.
    parts += ["## Error logs", block(_excerpt(log, failure)), f"It failed in {hits} of {runs} runs."]
    parts += ["## Versions", bullets([plain(it) for it in toolchain.lines] or ["unknown"])]
    if len(case.text) > _LONGEST_LISTING:
        listing = f"{code(name)} is too long to show here: attach it."
    else:
        listing = block(case.text.removesuffix("\n"), language_of(case.suffix), exact=True)
    # The listing and its command must work as they stand, so only the rest is rewritten.
    return "\n\n".join(
        [
            f"# {code(anonymous(printable(failure.message), site.folder))}",
            *filter(None, [anonymous(printable(findings.summary(result)), site.folder)]),
            _REPRODUCER,
            listing,
            block(printable(portable(fill(result.command, path), site.folder)), "sh"),
            anonymous(printable("\n\n".join(parts)), site.folder) + "\n",
        ]
    )


def notes_on_running(checked: Checked, used: list[str], options: Options) -> list[str]:
    notes = []
    where = "where shrink ran" if checked.site.folder == Path.cwd() else f"in {os.path.relpath(checked.site.folder)}"
    if used:
        listed = ", ".join(used[:_MOST_FILES_NAMED]) + ", and more" * (len(used) > _MOST_FILES_NAMED)
        notes.append(f"The result uses {listed}, from your project. Run it {where}.")
    elif checked.site.file.parent != Path():
        notes.append(f"The result's command was run {where}.")
    if options.test:
        notes.append(f"The test script looks for {checked.case.name}. To run it again, give the result that name.")
    return notes


def is_a_report(path: Path) -> bool:
    """Whether shrink once wrote it, whatever has been added since."""
    text = path.read_text(errors="replace") if path.is_file() else ""
    return f"\n{_REPRODUCER}\n" in text and bool(re.search(rf"\n{_REDUCTION}\n\n- [\d,]+ to [\d,]+ tokens", text))


def _about_further_files(case: Case) -> list[str]:
    """Modules are shown, as they would be if they were part of the main file. Data is not."""
    if not case.files:
        return []
    parts = [
        f"It loads {', '.join(map(code, case.files))}, from beside it. That is real data or code from the original "
        "run, since the failure did not show without it. Check that you may share it."
    ]
    modules = {name: text for name, text in case.further_texts.items() if name.endswith(".py")}
    if sum(map(len, modules.values())) <= _LONGEST_LISTING:
        parts += [f"{code(name)}:\n\n{block(text, 'python')}" for name, text in modules.items()]
    return parts


def _facts(result: Result) -> list[str]:
    cost = f"{result.runs:,} runs and {result.seconds:.0f} s"
    if result.output is None:
        return [f"Not reduced. Blame took {cost}.", *result.notes]
    return [
        f"{result.tokens_before:,} to {result.tokens_after:,} tokens, in {cost}.",
        *([] if result.finished else ["The budget ended the search."]),
        f"Levels reached: {', '.join(result.levels)}.",
        f"The result passes: {', '.join(result.controls)}." if result.controls else "No control ran.",
        *result.notes,
    ]


def _excerpt(log: str, failure: Failure) -> str:
    """The failure's own line with the innermost frames, each line once."""
    lines = list(dict.fromkeys(line.rstrip() for line in log.splitlines() if line.strip()))
    # The frames of the signal's handler come first, and would take all the room.
    lines = [line for line in lines if not only_reports_the_crash(line)]
    wanted = failure.message.partition(": ")[2][:24] or failure.message[:24]
    places = [index for index, line in enumerate(lines) if wanted in " ".join(line.split())]
    if failure.kind is Kind.CRASH:
        places = [index for index, line in enumerate(lines) if _CRASH_BEGINS.search(line)] or places
    if failure.kind in (Kind.EXCEPTION, Kind.MISMATCH) or not places:
        raised = [index for index in places if not lines[index].startswith(("FAILED", "ERROR", " "))] or places
        end = min(raised[-1] + 6, len(lines)) if raised else len(lines)
        start = max(0, end - _ERROR_LINES)
    else:
        start = max(0, places[0] - 2)
        end = start + _ERROR_LINES
    shown = [_narrowed(line) for line in lines[start:end]]
    return "\n".join(["[...]"] * (start > 0) + shown + ["[...]"] * (end < len(lines)))


def _narrowed(line: str) -> str:
    return line if len(line) <= _WIDEST_LINE else f"{line[:100]} [...] {line[100 - _WIDEST_LINE :]}"
