"""What `backend="shrink"` costs a healthy model, against Inductor alone.

python benchmarks/backend_overhead.py [--rounds N] [--layers N] [--device cuda]

Each measurement is a new process. Compile time is the first training step, in CPU seconds with the C++ compiler's
included. Inductor's graph caches are off and its C++ cache is warm, which makes shrink's share as large as it gets in
a compile that really happens.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

BACKENDS = ("inductor", "shrink")


def measure(backend: str, layers: int, device: str) -> dict[str, float]:
    import torch

    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(64, 4, 128, dropout=0, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, layers).to(device)
    batch = torch.randn(2, 16, 64, device=device)

    def step() -> float:
        loss = compiled(batch).square().mean()
        loss.backward()
        return loss.item()

    before = sum(os.times()[:4])
    compiled = torch.compile(model, backend=backend)
    loss = step()
    compile_seconds = sum(os.times()[:4]) - before
    steps = []
    for _ in range(300):
        start = time.perf_counter()
        step()
        steps.append(time.perf_counter() - start)
    return {"compile": compile_seconds, "step": min(steps) * 1e3, "loss": loss}


def in_new_process(backend: str, folder: str) -> dict[str, float]:
    switches = {"TORCHINDUCTOR_FX_GRAPH_CACHE": "0", "TORCHINDUCTOR_AUTOGRAD_CACHE": "0", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, os.path.abspath(__file__), *sys.argv[1:], "--measure", backend]
    environment = {**os.environ, **switches, "TORCHINDUCTOR_CACHE_DIR": folder}
    return json.loads(subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--measure", choices=BACKENDS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.measure, arguments.layers, arguments.device)))
        return
    with tempfile.TemporaryDirectory() as folder:
        in_new_process("inductor", folder)
        rounds = [[in_new_process(backend, folder) for backend in BACKENDS] for _ in range(arguments.rounds)]
    print("| | Inductor | shrink | Change |\n|---|--:|--:|--:|")
    for key, title in (("compile", "Compile, CPU s"), ("step", "Fastest step, ms")):
        columns = [[it[key] for it in column] for column in zip(*rounds, strict=True)]
        cells = [f"{statistics.median(it):.2f} ({min(it):.2f} to {max(it):.2f})" for it in columns]
        change = statistics.median(columns[1]) / statistics.median(columns[0]) - 1
        print(f"| {title} | {cells[0]} | {cells[1]} | {change:+.1%} |")
    if len({it["loss"] for pair in rounds for it in pair}) > 1:
        sys.exit("The two backends gave different losses.")


if __name__ == "__main__":
    main()
