"""PyTorch's minifier as a peer, run as a careful user would.

python benchmarks/torch_minifier.py CASE [SECONDS [FOLDER]]
"""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from cases import Example, code_tokens, find_cases

_CRASH = re.compile(r"Segmentation|SIG[A-Z]+|Abort|CUDA error|misaligned|illegal|Assertion `")
_WRONG_RESULT = re.compile(r"not close|not equal|Accuracy")


def minify(case_folder: Path, work: Path, budget: float) -> Path | None:
    """The last `repro.py` that the minifier wrote in the time given, or None. The caller checks it."""
    case = next(it for it in find_cases([case_folder.parent], [case_folder.name]) if it.name == case_folder.name)
    deadline = time.monotonic() + budget
    file = case.stage(work)
    if "run_repro(" in file.read_text():
        _run([file.name, "minify", *_after_aot_flags(case)], work, deadline)
    else:
        # After AOT is what the manual advises. It sees no failure of the passes before Inductor's lowering.
        for after in ("aot", "dynamo"):
            level = "4" if _WRONG_RESULT.search(case.signature) else "3" if _CRASH.search(case.signature) else "2"
            _run([file.name], work, deadline, TORCHDYNAMO_REPRO_AFTER=after, TORCHDYNAMO_REPRO_LEVEL=level)
            if launchers := sorted(work.rglob("minifier_launcher.py"), key=os.path.getmtime):
                flags = _after_aot_flags(case) if after == "aot" else []
                _run([str(launchers[-1].resolve()), "minify", *flags], work, deadline)
                break
    result = work / "repro.py"
    return result if result.exists() else None


def _after_aot_flags(case: Example) -> list[str]:
    """A process for each try only where one may die, and the longest plain stretch of the signature to look for."""
    if _CRASH.search(case.signature):
        return ["--isolate"]
    if _WRONG_RESULT.search(case.signature):
        return ["--no-isolate", "--accuracy"]
    stretches = re.split(r"\\.[+*]?|[.*+?()\[\]|^$]", case.signature)
    # It is held against the exception's message, which need not name its type.
    words = max((re.sub(r"^\w*Error: ", "", it).strip() for it in stretches), key=len)
    return ["--no-isolate", f"--check-str={words}"]


def _run(arguments: list[str], work: Path, deadline: float, **variables: str) -> None:
    cache = str(work.resolve() / "cache")
    environment = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache, **variables}
    with (work / "minifier.log").open("a") as log:
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=work, env=environment, stdout=log, stderr=log, start_new_session=True
        )
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        work = Path(sys.argv[3] if sys.argv[3:] else folder)
        found = minify(Path(sys.argv[1]).resolve(), work, float(sys.argv[2]) if sys.argv[2:] else 600)
        print(f"{code_tokens(found)} tokens" if found else "no result", f"after {time.monotonic() - started:.0f} s")
