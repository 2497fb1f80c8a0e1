"""Two GPU examples, written up as reports and reduced side by side in the sandbox. Needs a GPU, and bwrap on PATH."""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from batch_reports import example, items_of, markdown, show, start_batch

from shrink.runners.sandbox.isolation import Isolation
from shrink.runners.sandbox.limits import Limits, Watcher
from shrink.runners.sandbox.policy import Policy

LOOK_AROUND = """
import glob, socket, subprocess
print("host:", socket.gethostname(), "network:", socket.if_nameindex(), "devices:", glob.glob("/dev/nvidia*"))
print(subprocess.getoutput("nvidia-smi -L; /sbin/ldconfig -p | grep libcuda.so; command -v gcc"))
import torch, triton
print("torch:", torch.ones(4, device="cuda").sum(), "triton:", triton.runtime.driver.active.get_current_target())
"""


def seen_from_the_sandbox():
    sandbox = Isolation(Policy(isolated=True))
    with tempfile.TemporaryDirectory() as folder:
        limits = Limits(memory=16 << 30, processes=1024, disk=1 << 30, seconds=60)
        ended = sandbox.run([sys.executable, "-c", LOOK_AROUND], Path(folder), limits, Watcher())
    return ended.stdout + ended.stderr[-1500:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["gpu-tma-pipeline", "gpu-negative-division"])
    parser.add_argument("--budget", type=float, default=120, help="seconds for each item")
    parser.add_argument("--out", type=Path, help="where the reports and the results stay")
    options = parser.parse_args()
    folder = options.out or Path(tempfile.mkdtemp(prefix="batch-gpu-"))
    (folder / "reports").mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as threads:
        cases = threads.map(example, options.names)
        print(f"In the sandbox:\n{seen_from_the_sandbox()}", flush=True)
        for name, case in zip(options.names, cases, strict=True):
            (folder / "reports" / f"{name}.md").write_text(markdown(*case))
    started = time.monotonic()
    limits = ("--budget", options.budget, "--time-limit", options.budget + 25)
    items = items_of(start_batch(folder / "reports", folder / "out", *limits))
    for item in items.values():
        print(item["reason"], item["error"], *item["notes"], sep="\n")
        print(Path(item["output"]).read_text()[:1500] if item["output"] else item["log"])
    show(items)
    print(f"{time.monotonic() - started:.0f} s. See {folder / 'out/index.html'}")
    sys.exit(any(item["status"] != "reduced" for item in items.values()))


if __name__ == "__main__":
    main()
