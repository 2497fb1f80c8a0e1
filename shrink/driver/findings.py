"""Blame's findings in words, for the report and for the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from shrink.core.blame import Blame, Effect, Releases
from shrink.core.markdown import block, bullets, code, plain
from shrink.core.result import Result

_ON_THE_INPUT = {
    True: "It was tried on the original input too, and cures it.",
    False: "It does not cure the original input. That may hold a second bug, or the result may have slipped.",
    None: "It cures the reproducer, and was not tried on the original. To try it, run your own command again with it.",
}


def summary(result: Result) -> str:
    """One sentence of what fails, where and since when, and the tracker."""
    blame = result.blame or Blame()
    words = [f"{plain(blame.component) or 'It'} fails with {code(result.signature)}"]
    if blame.name:
        words.append(f"because of {code(blame.name)}")
    elif blame.fails_in:
        words.append(f"in {code(blame.fails_in)}")
    words += [plain(history(it)) for it in result.releases if it.first_bad or it.fixed_in]
    tracker = f" It belongs in https://github.com/{blame.tracker}/issues." if blame.tracker else ""
    return f"{', '.join(words)}.{tracker}" if len(words) > 1 or tracker else ""


def history(releases: Releases) -> str:
    package, said = releases.package, []
    if releases.first_bad and releases.last_good:
        said.append(f"since {package} {releases.first_bad} ({releases.last_good} is the last good release)")
    elif releases.first_bad:
        said.append(f"since {package} {releases.first_bad} or earlier")
    if releases.fixed_in:
        said.append(f"fixed in {package} {releases.fixed_in}")
    return ", ".join(said)


def sections(result: Result) -> list[str]:
    parts = _of_blame(result.blame) if result.blame else []
    for releases in result.releases:
        rows = ((it.version, _outcome(it.effect, it.detail)) for it in releases.rows)
        parts += [f"## Releases of {plain(releases.package)}", _table(("Release", "The reproducer"), rows)]
    if result.blame and result.blame.source_lines:
        parts += ["## Where it comes from", block("\n".join(result.blame.source_lines))]
    return parts


def _of_blame(blame: Blame) -> list[str]:
    parts = []
    if blame.workaround:
        parts += ["## Workaround", block(blame.workaround), _ON_THE_INPUT[blame.cures_input]]
    facts = [f"Culprit: {code(blame.name)}." if blame.name else "No culprit was found."]
    facts += [f"Fails in: {code(blame.fails_in)}."] if blame.fails_in else []
    if others := [it for it in blame.goes_away_without if it != blame.name]:
        facts.append(f"Goes away without, which may only hide it: {', '.join(map(code, others))}.")
    parts += ["## Ablation", bullets(facts)]
    if blame.ablation:
        rows = ((it.change, _outcome(it.effect, it.detail)) for it in blame.ablation)
        parts.append(_table(("Change", "The reproducer"), rows))
    return parts


def terminal_lines(result: Result, *, with_ablation: bool) -> list[str]:
    lines, blame = [], result.blame
    if blame:
        if with_ablation:
            lines += [f"  {_outcome(it.effect, ''):12}{it.change}" for it in blame.ablation]
        not_found = "not found" + f" ({blame.component})" * bool(blame.component)
        lines.append(f"Culprit: {blame.component}, {blame.name}" if blame.name else f"Culprit: {not_found}")
        lines += [f"Fails in: {blame.fails_in}"] * bool(blame.fails_in and blame.fails_in != blame.name)
        if blame.workaround:
            lines += ["Workaround:", *(f"    {it}" for it in blame.workaround.splitlines())]
            lines.append(f"  {_ON_THE_INPUT[blame.cures_input]}")
    for releases in result.releases:
        rows = ", ".join(f"{it.version} {it.effect.value}" for it in releases.rows)
        lines.append(f"Releases: {history(releases) or f'{releases.package}: {rows}'}")
    return lines


def _outcome(effect: Effect, detail: str) -> str:
    return f"{effect.value}: {detail[:200]}" if detail else effect.value


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *([plain(cell) for cell in row] for row in dict.fromkeys(rows))]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
