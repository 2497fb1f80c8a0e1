"""Peak memory of a batch of small items, each really reduced in the sandbox. Give several counts to see the growth."""

import argparse
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from batch_reports import items_of, markdown, start_batch

ERRORS = {
    "{{}}['tile{0}']": "KeyError: 'tile{0}'",
    "{0} // 0": "ZeroDivisionError: integer division or modulo by zero",
    "[][{0}]": "IndexError: list index out of range",
}


def kibibytes(pid, file, field):
    with suppress(OSError, TypeError):
        return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text())[1])
    return 0


def family(pid):
    found = [pid]
    for parent in found:
        with suppress(OSError):
            for children in Path(f"/proc/{parent}/task").glob("*/children"):
                found += map(int, children.read_text().split())
    return found


def watch(process, peaks):
    while process.returncode is None:
        peaks["own"] = max(peaks["own"], kibibytes(process.pid, "status", "VmHWM"))
        if time.monotonic() > peaks["next"]:
            peaks["all"] = max(peaks["all"], sum(kibibytes(pid, "smaps_rollup", "Pss") for pid in family(process.pid)))
            peaks["next"] = time.monotonic() + 1
        time.sleep(0.02)


def measure(count, jobs):
    with tempfile.TemporaryDirectory(prefix="batch-many-") as scratch:
        folder = Path(scratch)
        (folder / "reports").mkdir()
        for number in range(count):
            code, error = (it.format(number) for it in list(ERRORS.items())[number % len(ERRORS)])
            report = markdown(".py", f"print({code})\n", "python repro.py", f"{error}\n")
            (folder / "reports" / f"{number:05}.md").write_text(report)
        started, peaks = time.monotonic(), Counter()
        process = start_batch(folder / "reports", folder / "out", "--budget", 30, *(["--jobs", jobs] if jobs else []))
        threading.Thread(target=watch, args=(process, peaks), daemon=True).start()
        items = items_of(process).values()
        statuses, groups = Counter(item["status"] for item in items), {item["group"] for item in items}
        print(
            f"{count} items: {dict(statuses)}, {len(groups)} groups, {time.monotonic() - started:.0f} s, "
            f"{sum(item['cpu_seconds'] for item in items):.0f} CPU s. Peak memory: {peaks['own'] >> 10} MiB in the "
            f"batch's process, {peaks['all'] >> 10} MiB with all that it starts. "
            f"index.html: {(folder / 'out/index.html').stat().st_size >> 10} KiB"
        )
        return statuses == {"reduced": count}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[50, 1000])
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    sys.exit(sum(not measure(count, options.jobs) for count in options.counts))
