"""What follows the last check: the culprit, the releases, and the files for a maintainer."""

from __future__ import annotations

import logging
import os
import stat
from dataclasses import replace
from pathlib import Path

from shrink.blame import bisect_script, culprit, regression_test
from shrink.blame.releases import on_releases
from shrink.core.case import Case
from shrink.core.errors import InputError, ShrinkError
from shrink.core.result import Result
from shrink.driver.by_hand import Checked
from shrink.driver.journal import Journal
from shrink.engine.ablation import Ablation
from shrink.engine.session import Session
from shrink.interesting import paired
from shrink.runners.executor import OutOfTime
from shrink.stages import Listed

_log = logging.getLogger(__name__)
# Blame mostly takes less than this many runs of the input do.
_INPUT_RUNS = 10
_LARGEST_SHARE = 0.2


def set_time_aside(session: Session) -> None:
    """Or a search that uses up the budget would leave no culprit and no workaround."""
    options = session.options
    if options.budget and options.blame and not options.test:
        session.executor.set_aside(min(_INPUT_RUNS * session.baseline.seconds, _LARGEST_SHARE * options.budget))


def with_blame(
    result: Result, checked: Checked, session: Session, journal: Journal, first: Listed, python: str
) -> Result:
    executor, options = session.executor, session.options
    if result.output is None and not options.signature:
        _refuse_invalid_python(checked.case, session.failure.message)
    ablation = Ablation(session, checked.case, checked.outcome)
    # Where the failure is a comparison of two runs, one run of a test or a script would not show it.
    fails_alone, blame = not paired.is_wanted(options), None
    executor.hand_back()
    if options.blame and not options.test and executor.remaining() != 0:
        journal.working_on("looking for the culprit")
        executor.start_budget()
        try:
            blame = culprit.find(ablation, first)
            if blame and fails_alone and (test := regression_test.for_upstream(ablation, blame)):
                name = regression_test.file_name(journal.store.output.stem, test.suffix)
                journal.save_as(name, test, "a regression test for upstream")
        except OutOfTime:
            pass
        except ShrinkError:
            raise
        except Exception as error:
            # Switches lean on private APIs and on tools' output. The result must get its report all the same.
            _log.debug("blame failed", exc_info=True)
            journal.note(f"Blame stopped on an error of shrink's own: {error!r}")
        finally:
            executor.lift_budget()
    if options.blame and not options.test and executor.remaining() == 0:
        journal.note("The budget ended before blame did. To go on, give the file to shrink blame.")
    releases = on_releases(ablation, python) if fails_alone or options.releases else ()
    if fails_alone and (releases or (blame and blame.tracker)):
        _save_bisect_script(result.output or options.file, checked, session, journal)
    return replace(
        result,
        culprit=blame.culprit if blame else None,
        blame=blame,
        releases=releases,
        runs=executor.runs,
        seconds=round(executor.seconds, 2),
    )


def _refuse_invalid_python(case: Case, failure: str) -> None:
    """As a reduction does. A script that was copied from a web page often has no-break spaces."""
    if case.suffix == ".py" and failure.startswith(("SyntaxError", "IndentationError", "TabError")):
        # Imported here, so that a file of MLIR does not wait for LibCST.
        from shrink.stages.script.search import syntax_error

        if problem := syntax_error(case.text):
            raise InputError(f"{case.name} is not valid Python: {problem}")


def _save_bisect_script(reproducer: Path, checked: Checked, session: Session, journal: Journal) -> None:
    output = journal.store.output
    text = bisect_script.text(checked.case, session.predicate.signature, os.path.relpath(reproducer, output.parent))
    script = Case(f"{output.stem}.bisect.py", text, "git bisect run {}")
    journal.save_as(script.name, script, "for git bisect run")
    path = output.with_name(script.name)
    path.chmod(path.stat().st_mode | stat.S_IXUSR)
