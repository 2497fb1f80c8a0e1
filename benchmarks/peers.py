"""Races shrink against other reducers: the same cases, the same cores, one after another, from empty caches.

python benchmarks/peers.py examples --out FOLDER [--only NAME ...] [--peers NAME ...] [--factor 10]

Each peer gets `--factor` times as long as shrink took. It needs psutil and matplotlib, and the peers on the PATH.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from cases import Example, code_tokens, find_cases

CORES = len(os.sched_getaffinity(0))
# What a careful user writes: a time limit, a cache of its own, the signature in a failing run, and valid IR.
CHECK = """#!/bin/bash
ulimit -c 0
export TRITON_CACHE_DIR={work}/cache TORCHINDUCTOR_CACHE_DIR={work}/cache LLVM_DISABLE_SYMBOLIZATION=1
file=${{1:-{name}}}
echo >> {work}/runs
said=$(timeout {timeout} {command} 2>&1) && exit {boring}
grep -qP -- {signature} <<< "$said" && {verify} || exit {boring}
best=$(ls {work}/hits | head -1)
size=$(printf %09d $(wc -c < "$file"))
[[ -z $best || $size < ${{best%%-*}} ]] && cp "$file" {work}/hits/$size-$(date +%s.%N){suffix}
exit {interesting}
"""


def peers_for(case: Example, file: Path) -> dict[str, list[str]]:
    """Each on what it can read."""
    found = {
        "Shrink Ray": ["shrinkray", "--ui=basic", f"--parallelism={CORES}", "--no-history", "./check.sh", file.name],
        "C-Vise": ["cvise", "--not-c", "-n", str(CORES), "--tidy", "./check.sh", file.name],
    }
    if file.suffix == ".mlir" and case.command.startswith("mlir-opt"):
        tool = case.command.split()[0].replace("opt", "reduce")
        found["mlir-reduce"] = [tool, file.name, "--reduction-tree=traversal-mode=0 test=./check.sh", "-o", "out.mlir"]
    if case.name.startswith("torch"):
        found["PyTorch's minifier"] = [sys.executable, str(Path(__file__).with_name("torch_minifier.py").resolve())]
    return found


def watch(command: list[str], work: Path, environment: dict[str, str], seconds: float) -> dict:
    """Runs it for at most that long. CPU time and peak memory are those of its whole tree, sampled."""
    started, peak, cpu, family = time.time(), 0, 0.0, []
    with (work / "stdout").open("w") as out, (work / "stderr").open("w") as err:
        process = psutil.Popen(command, cwd=work, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
    while process.poll() is None and time.time() - started < seconds:
        memory = used = 0
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
        for member in family:
            with suppress(psutil.Error):
                memory += member.memory_full_info().pss
                used += sum(member.cpu_times()[:4])
        peak, cpu = max(peak, memory), max(cpu, used)
        with suppress(psutil.TimeoutExpired):
            process.wait(0.5)
    stopped = process.poll() is None
    while process.poll() is None:
        process.suspend()
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.Error):
                member.kill()
        process.wait()
    return {
        "started": started,
        "seconds": time.time() - started,
        "stopped": stopped,
        "cpu": cpu,
        "megabytes": peak >> 20,
    }


def run_shrink(case: Example, work: Path, python: str) -> dict:
    file = case.stage(work)
    row = watch(case.shrink_command(file, python), work, case.environment(python), 3600)
    said = json.loads((work / "stdout").read_text())
    result = work / said["output"]
    holds = case.fails(result, said["command"], python)
    return {**row, "tokens": code_tokens(result), "runs": said["runs"], "history": said["history"], "holds": holds}


def run_peer(case: Example, name: str, work: Path, seconds: float, python: str) -> dict:
    file = case.stage(work)
    before = code_tokens(file)
    command = peers_for(case, file)[name]
    is_minifier, inverted = name.startswith("PyTorch"), name == "mlir-reduce"
    (work / "hits").mkdir()
    (work / "runs").touch()
    verifier = case.command.split()[0] if file.suffix == ".mlir" else ""
    script = CHECK.format(
        work=shlex.quote(str(work)),
        name=file.name,
        suffix=file.suffix,
        timeout=case.timeout,
        command=case.command.replace(" {}", ' "$file"'),
        signature=shlex.quote(case.signature),
        verify=f'{verifier} "$file" >/dev/null 2>&1' if verifier else "true",
        interesting=int(inverted),
        boring=int(not inverted),
    )
    (work / "check.sh").write_text(script)
    (work / "check.sh").chmod(0o755)
    command += [str(case.folder.resolve()), str(seconds), str(work)] if is_minifier else []
    row = watch(command, work, case.environment(python), seconds + 5 * is_minifier)
    found = [(float(it.stem.partition("-")[2]), it) for it in (work / "hits").iterdir()]
    found += [(it.stat().st_mtime, it) for it in work.glob("repro.py")]
    history = [(0.0, before), *((when - row["started"], code_tokens(it)) for when, it in sorted(found))]
    best = min((it for _, it in found), key=code_tokens, default=None)
    holds = best is not None and case.fails(Path(shutil.copy(best, file)), case.command, python)
    runs = None if is_minifier else len((work / "runs").read_text())
    return {**row, "tokens": code_tokens(best) if best else before, "runs": runs, "history": history, "holds": holds}


def plot(rows: list[dict], file: Path) -> None:
    from matplotlib import pyplot

    names = list(dict.fromkeys(row["case"] for row in rows))
    reducers = list(dict.fromkeys(row["reducer"] for row in rows))
    figure, grid = pyplot.subplots(-(-len(names) // 3), 3, figsize=(11, len(names) + 1), layout="constrained")
    lines = {}
    for axes, name in zip(grid.flat, names, strict=False):
        for row in (it for it in rows if it["case"] == name):
            seconds, tokens = zip(*row["history"], (row["seconds"], row["tokens"]), strict=True)
            colour = f"C{reducers.index(row['reducer'])}"
            (lines[row["reducer"]],) = axes.step(seconds, tokens, where="post", color=colour)
        axes.set(title=name, yscale="log", xlabel="seconds", ylabel="tokens")
    for axes in grid.flat[len(names) :]:
        axes.remove()
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
    figure.savefig(file, dpi=80)


def show(row: dict) -> None:
    seconds = f"{row['seconds']:.0f}" + (" (stopped)" if row["stopped"] else "")
    cells = [row["case"], row["reducer"], f"{row['tokens']:,}", row["runs"] or "-", seconds, f"{row['cpu']:.0f}"]
    print("| " + " | ".join(map(str, [*cells, row["megabytes"], "yes" if row["holds"] else "no"])) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="rows that are there already are plotted too")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME")
    parser.add_argument(
        "--peers", nargs="+", default=[""], metavar="NAME", help="those whose names contain one of these"
    )
    parser.add_argument("--factor", type=float, default=10)
    parser.add_argument("--python", default=sys.executable, help="the interpreter that runs the cases")
    arguments = parser.parse_args()
    print(
        "| Case | Reducer | Tokens | Runs | Seconds | CPU seconds | Peak MB | Fails cold |\n|---|---"
        + "|--:" * 5
        + "|---|"
    )

    def record(case: Example, reducer: str, row: dict) -> None:
        row.update(case=case.name, reducer=reducer)
        with (arguments.out / "rows.jsonl").open("a") as rows:
            print(json.dumps(row), file=rows)
        show(row)

    for case in find_cases(arguments.folders, arguments.only):
        if missing := case.missing(arguments.python):
            print(f"| {case.name} | skipped: needs {missing} |")
            continue
        folder = arguments.out.resolve() / case.name
        ours = run_shrink(case, folder / "shrink", arguments.python)
        record(case, "shrink", ours)
        for number, (name, command) in enumerate(peers_for(case, case.stage(folder)).items()):
            if not shutil.which(command[0]):
                print(f"| {case.name} | {name} | skipped: {command[0]} is not on the PATH |")
            elif any(wanted in name for wanted in arguments.peers):
                seconds = ours["seconds"] * arguments.factor
                record(case, name, run_peer(case, name, folder / f"peer{number}", seconds, arguments.python))
    rows = [json.loads(line) for line in (arguments.out / "rows.jsonl").read_text().splitlines()]
    plot(rows, arguments.out / "size-over-time.png")


if __name__ == "__main__":
    main()
