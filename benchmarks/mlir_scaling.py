"""How shrink's own time and memory grow with an MLIR input. The tool's own are not counted.

python benchmarks/mlir_scaling.py [--copies 10] [--megabytes 500] [--jobs N]
"""

from __future__ import annotations

import argparse
import json
import random
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import find_cases

import shrink

(CASE,) = find_cases([Path(__file__).parent.parent / "examples"], ["scf-peel-huge"])
_KERNEL = re.compile(r"(    gpu\.func .*\n)((?:      .*\n)+)")
_BLOB_MEGABYTES = 5


def write_input(file: Path, copies: int, megabytes: int) -> None:
    """The example among copies of itself that lack the bug, and constants, half of them as resources."""
    head, body = re.fullmatch(r"(?s)(.*?module[^\n]*\n)(.*)\}\s*", file.read_text()).groups()
    sound = _KERNEL.sub(
        lambda it: f"{it[1]}      gpu.return\n" if re.search(r"for .* : i32 \{", it[2]) else it[0], body
    )
    elements, blobs, noise = _BLOB_MEGABYTES * 1_000_000 // 8, range(megabytes // _BLOB_MEGABYTES), random.Random(0)
    with file.open("w") as stream:
        stream.write(head)
        for blob in blobs:
            value = f"dense_resource<blob{blob}>" if blob % 2 else f'dense<"0x{noise.randbytes(elements * 4).hex()}">'
            stream.write(f"  memref.global constant @weights{blob} : memref<{elements}xf32> = {value}\n")
        for copy in range(copies):
            stream.write(body if copy == copies // 2 else re.sub(r"@\w+", rf"\g<0>_copy{copy}", sound))
        stream.write("}\n")
        for blob in blobs[1::2]:
            stream.write(",\n" if blob > 1 else "{-#\n dialect_resources: { builtin: {\n")
            stream.write(f'blob{blob}: "0x04000000{noise.randbytes(elements * 4).hex()}"')
        stream.write("\n}}\n#-}\n" if blobs[1:] else "")


def measure(file: str, jobs: int | None) -> None:
    result = shrink.reduce(file, run=CASE.command, signature=CASE.signature, regex=True, jobs=jobs)
    own = resource.getrusage(resource.RUSAGE_SELF)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000
    print(json.dumps([result.runs, result.seconds, own.ru_utime + own.ru_stime, peak]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        return measure(arguments.measure, arguments.jobs)
    print("| Input | MB | Runs | Seconds | Own CPU seconds | Own peak MB | Allowed MB |\n|---" + "|--:" * 6 + "|")
    missed, first = [], None
    for copies, megabytes in dict.fromkeys([(1, 0), (arguments.copies, 0), (1, arguments.megabytes)]):
        name = f"{copies}x" + (f" with {megabytes} MB of constants" if megabytes else "")
        with tempfile.TemporaryDirectory() as folder:
            write_input(file := CASE.stage(Path(folder)), copies, megabytes)
            size = file.stat().st_size / 1e6
            command = [sys.executable, __file__, *sys.argv[1:], "--measure", str(file)]
            runs, seconds, cpu, peak = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        first, allowed = first or cpu / size, 300 + 6 * size
        print(f"| {name} | {size:.1f} | {runs} | {seconds:.0f} | {cpu:.1f} | {peak:.0f} | {allowed:.0f} |", flush=True)
        missed += [f"{name}: too much memory"] * (peak > allowed)
        missed += [f"{name}: time grows faster than the input"] * (cpu / size > first)
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main()
