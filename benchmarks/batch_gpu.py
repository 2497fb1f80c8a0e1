"""Two GPU examples, written up as reports and reduced side by side in the sandbox. Needs a GPU, and bwrap on PATH."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from batch_reports import EXAMPLES, example, items_of, markdown, show, start_batch


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["gpu-tma-pipeline", "gpu-negative-division"])
    parser.add_argument("--examples", type=Path, default=EXAMPLES)
    parser.add_argument("--budget", default=60)
    parser.add_argument("--out", type=Path, help="where the reports and the results stay")
    options = parser.parse_args()
    folder = options.out or Path(tempfile.mkdtemp(prefix="batch-gpu-"))
    (folder / "reports").mkdir(parents=True, exist_ok=True)
    for name in options.names:
        (folder / "reports" / f"{name}.md").write_text(markdown(*example(name, options.examples)))
    started = time.monotonic()
    items = items_of(start_batch(folder / "reports", folder / "out", "--budget", options.budget))
    show(items)
    for item in items.values():
        print(f"\n{item['error']}\n{Path(item['output']).read_text() if item['output'] else item['log']}")
    print(f"{time.monotonic() - started:.0f} s. See {folder / 'out/index.html'}")
    sys.exit(any(item["status"] != "reduced" for item in items.values()))


if __name__ == "__main__":
    main()
