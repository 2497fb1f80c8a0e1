"""30 mixed items, twice: straight through, against their CPU time; then with a kill -9 halfway.

Needs triton, torch, mlir-opt-19, mlir-opt-22, llc-19 and bwrap, no GPU, and otherwise idle cores.
"""

import argparse
import html
import io
import json
import re
import sys
import tarfile
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

from batch_reports import EXAMPLES, example, items_of, markdown, plain, show, start_batch

from shrink.runners.resources import cores

MOST_OVERHEAD = 1.2


def issue_json(*case):
    return json.dumps({"title": "It fails", "body": "Details follow.", "comments": [{"body": markdown(*case)}]})


def web_page(suffix, text, command, log):
    code, output = html.escape(text), html.escape(f"$ {command}\n{log}")
    return f"<!doctype html><title>It fails</title><p>Repro:</p><pre>{code}</pre><p>Log:</p><pre>{output}</pre>"


def ci_log(*case):
    return "".join(f"2026-01-05T09:00:00.{n:07}Z {line}\n" for n, line in enumerate(plain(*case).splitlines()))


def notebook(suffix, text, command, log):
    cell = {"cell_type": "code", "source": text, "outputs": [{"output_type": "stream", "text": log}]}
    return json.dumps({"cells": [cell]})


def attachment(suffix, text, command, log):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(f"bug/repro{suffix}", text)
        archive.writestr("bug/error.log", f"$ {command}\n{log}")
    return buffer.getvalue()


def tarball(*case):
    buffer, content = io.BytesIO(), markdown(*case).encode()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        entry = tarfile.TarInfo("issue.md")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def reports(case):
    """For each file: its content, and its bug if it should be reduced, or else its status."""
    fp8, mask, hoist = case("triton-fp8-scale"), case("vector-mask-generic"), case("cf-hoist-unreachable")
    rope, tosa, linalg = case("triton-llvm-rope"), case("tosa-slice-resource"), case("linalg-pipeline-scalar")
    return {
        "fp8.md": (markdown(*fp8), "bug: fp8"),
        "fp8.ipynb": (notebook(*fp8), "bug: fp8"),
        "loop-sum.txt": (plain(*case("triton-loop-sum")), "bug: loop sum"),
        "attention.json": (issue_json(*case("triton-amd-attention")), "bug: attention"),
        "rope.html": (web_page(*case("triton-rdna2-rope")), "bug: rope"),
        "rope-ir.md": (markdown(*rope), "bug: rope"),
        "rope-ir.zip": (attachment(*rope), "bug: rope"),
        "mask.md": (markdown(*mask), "bug: mask"),
        "mask-ci.log": (ci_log(*mask), "bug: mask"),
        "mask.tar.gz": (tarball(*mask), "bug: mask"),
        "hoist.txt": (plain(*hoist), "bug: hoist"),
        "hoist-windows.md": (markdown(*hoist).replace("\n", "\r\n").encode("utf-16"), "bug: hoist"),
        "tosa.zip": (attachment(*tosa), "bug: tosa"),
        "tosa.json": (issue_json(*tosa), "bug: tosa"),
        "linalg.md": (markdown(*linalg), "bug: linalg"),
        "linalg.html": (web_page(*linalg), "bug: linalg"),
        "fixed.md": (markdown(*mask[:2], "mlir-opt-22 --cse repro.mlir", mask[3]), "not-reproduced"),
        "wrong-log.md": (markdown(*mask[:3], rope[3]), "different-failure"),
        "own-tool.md": (markdown(*mask[:2], "tile-opt --lower repro.mlir", mask[3]), "needs-tool"),
        "own-package.py": ("import tile_kernels\ntile_kernels.run()\n", "needs-tool"),
        "tma.md": (markdown(*case("gpu-tma-pipeline", run=False)), "needs-gpu"),
        "division.py": (case("gpu-negative-division", run=False)[1], "needs-gpu"),
        "question.md": ("Is it meant to be this slow?\n", "no-reproducer"),
        "only-log.md": (f"I get\n```\n{rope[3]}```\n", "no-reproducer"),
        "fragment.md": ("```python\nloss = model(batch).sum()\n```\n", "no-reproducer"),
        "flattened.txt": (re.sub(r"(?m)^ +", "", plain(*fp8[:3], "")), "unreadable"),
        "cut-off.zip": (attachment(*rope)[:-100], "unreadable"),
        "empty.md": ("", "unreadable"),
        "picture.png": (bytes(range(256)), "unreadable"),
        "many-processes.py": ("import os, time\nfor _ in range(8):\n    os.fork()\ntime.sleep(60)\n", "error"),
    }


def mistakes(items, expected):
    wrong = list(items.keys() ^ expected.keys())
    for name in items.keys() & expected.keys():
        is_bug = expected[name].startswith("bug")
        status = "reduced" if is_bug else expected[name]
        group = {
            it for it, item in items.items() if item["status"] == "reduced" and item["group"] == items[name]["group"]
        }
        if items[name]["status"] != status or (
            is_bug and group != {it for it in expected if expected[it] == expected[name]}
        ):
            wrong.append(name)
    return sorted(wrong)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=Path, default=EXAMPLES)
    parser.add_argument("--budget", default=10, help="seconds for each item")
    parser.add_argument("--only", choices=["time", "kill"])
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="batch-mixed-"))
    (folder / "reports").mkdir()
    expected = {}
    for name, (content, expected[name]) in reports(partial(example, examples=options.examples)).items():
        (folder / "reports" / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    limits = ("--budget", options.budget, "--processes", 128)
    failed = False
    if options.only != "kill":
        started = time.monotonic()
        items = items_of(start_batch(folder / "reports", folder / "whole", *limits))
        seconds, cpu = time.monotonic() - started, sum(item["cpu_seconds"] for item in items.values())
        show(items)
        ratio, wrong = seconds / (cpu / cores()), mistakes(items, expected)
        print(
            f"{len(items)} items in {seconds:.1f} s; {cpu:.1f} CPU s on {cores()} cores: {ratio:.2f}x. Wrong: {wrong}"
        )
        failed = bool(wrong) or ratio > MOST_OVERHEAD
    if options.only != "time":
        process = start_batch(folder / "reports", folder / "killed", *limits)
        half = sum(it.startswith("bug") for it in expected.values()) // 2
        while len(results := list(folder.glob("killed/*/*.min.md"))) < half and process.poll() is None:
            time.sleep(0.1)
        process.kill()
        process.wait()
        written = {it: it.stat().st_mtime_ns for it in results if it.with_name("status.md").exists()}
        wrong = mistakes(items_of(start_batch(folder / "reports", folder / "killed", *limits)), expected)
        redone = [path.parent.name for path, when in written.items() if path.stat().st_mtime_ns != when]
        print(f"Killed after {len(written)} reductions and run again. Wrong: {wrong}. Done twice: {redone}")
        failed = failed or bool(wrong or redone)
    print(f"See {folder}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
