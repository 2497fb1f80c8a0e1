"""A reduced script that still reads the project's modules or data gets copies of them, which are then reduced too."""

from __future__ import annotations

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from shrink.core import files
from shrink.core.case import Case
from shrink.core.options import Options
from shrink.engine.session import Session
from shrink.runners.job import Job
from shrink.runners.site import Site
from shrink.stages.further_files import may_edit
from shrink.stages.project.data import Data, opening_with, stem_for_copies
from shrink.stages.project.files import other_imports
from shrink.stages.script.search import can_capture
from shrink.stages.stage import Stage

_IMPORTS_BY_NAME = re.compile(r"\b(import_module|__import__)\(")


def capture(session: Session) -> bool:
    case, options = session.current, session.options
    if options.captured or options.ray or not (can_capture(case, options) and may_edit(session)):
        return False
    copied = _with_copies(case, options)
    if copied.files == case.files or not _stands_alone(session, copied):
        return False
    # Where the script finds the project's own files all the same, every cut in a copy would seem to hold.
    archived = files.members(copied.files).keys() - files.members(case.files).keys()
    if archived and session.judge(copied.with_files(dict.fromkeys(archived))):
        return False
    # It must rise even for data alone, since that makes the copy count as better than the smaller case before it.
    taken = max(copied.tokens - case.tokens, case.taken_tokens + 1)
    return session.adopt(replace(copied, taken_tokens=taken))


def _with_copies(case: Case, options: Options) -> Case:
    """Of the text files that the input read: data that the script still names, and modules that lie beside it."""
    script, stem = options.file.resolve(), stem_for_copies(options)
    reads = sorted(Path(it) for it in case.profile.files_read if Path(it) != script) if case.profile else []
    text, copies = Data(Path.cwd(), reads, stem).with_copies(case.text, only_read=True)
    if any(files.as_text(it) is None for it in copies.values()):
        return case
    beside = [it for it in reads if it.suffix == ".py" and it.is_relative_to(script.parent) and it.is_file()]
    modules = {it.relative_to(script.parent): it for it in beside}
    packages = {it.parts[0].removesuffix(".py") for it in modules}
    if packages and (packages.intersection(other_imports(text)) or _IMPORTS_BY_NAME.search(text)):
        archive = f"{stem}-modules.zip"
        copies[archive] = files.archive_of_modules({str(name): it.read_bytes() for name, it in modules.items()})
        # In the place of the script's own folder, where the real modules are.
        text = opening_with(f"import sys\nsys.path[0] = {archive!r}\n", text)
    return replace(case, files={**case.files, **copies}).with_text(text) if copies else case


def _stands_alone(session: Session, case: Case) -> bool:
    """A result with files of its own is run beside them, which need not be in the project."""
    with tempfile.TemporaryDirectory(prefix="shrink-") as folder:
        outcome = session.run(Job(case, cold=True, site=Site(Path(folder).resolve(), Path(case.name))))
    return session.predicate.signature.rejection_reason(case, outcome) is None


# The script is not searched again, since it would lose its copies to the project's own files.
STAGE = Stage(capture, captures_first=False, captures_again=True)
