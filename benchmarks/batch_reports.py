"""Shared by the batch benchmarks: examples written up as bug reports, and a batch run from outside."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from cases import find_cases

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


@cache
def example(name, examples=EXAMPLES, run=True):
    """Its suffix, its text, the command as a reporter would type it, and what that prints on this machine."""
    (case,) = find_cases([examples / name], [])
    with tempfile.TemporaryDirectory() as folder:
        source = case.stage(Path(folder))
        text, command = source.read_text(), case.command.replace("{}", f"repro{source.suffix}")
        if not run:
            return source.suffix, text, command, ""
        source.rename(source.with_stem("repro"))
        caches = dict.fromkeys(("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), f"{folder}/cache")
        line = command.replace("python ", f"{shlex.quote(sys.executable)} ", 1)
        environment = {**os.environ, **caches, "LLVM_DISABLE_SYMBOLIZATION": "1"}
        ended = subprocess.run(line, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    if ended.returncode == 0:
        sys.exit(f"{name} does not fail on this machine")
    return source.suffix, text, command, ended.stderr


def markdown(suffix, text, command, log):
    return f"### To reproduce\n\n```{suffix[1:]}\n{text}```\n\n### What happens\n\n```\n$ {command}\n{log}```\n"


def plain(suffix, text, command, log):
    return f"It fails\nada opened this issue\nTo repro: {command}\n{text.rstrip()}\nOutput:\n{log}\nAny idea?\n"


def start_batch(sources, out, *options):
    command = [sys.executable, "-m", "shrink", "batch", sources, "-o", out, "--json", *options]
    return subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE)


def items_of(process):
    output = process.communicate()[0]
    if process.returncode:
        sys.exit(f"shrink batch ended with {process.returncode}")
    return {Path(item["source"]).name: item for item in json.loads(output)["items"]}


def show(items):
    for name, item in items.items():
        cost = f"{item['runs']:5} runs {item['seconds']:6.1f} s {item['cpu_seconds']:6.1f} CPU s"
        print(f"{name:34} {item['status']:18} {cost}  {item['reason'][:70]}")
