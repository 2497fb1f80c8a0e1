"""Counts the package's lines by feature, beside those of an earlier revision.

python benchmarks/lines.py REVISION
"""

import re
import subprocess
import sys
from collections import Counter

# The first pattern that matches a path below shrink/ counts. Paths of earlier layouts are among them.
FEATURES = {
    "shrink run, traces and slicing": r"guest/(recorder|probes/frames|compat/dynamo_frames)|(driver|stages)/capture"
    r"|stages/(traces|project/(?!stage))|passes/project/snapshots|core/traces",
    "Blame and releases": r"blame/|.*switches|.*axis_info|core/blame|engine/ablation|driver/(blaming|findings)"
    r"|stages/(calls|lit_test|mlir/(pass_flags|rewrites|workarounds))|interesting/against|batch/downloads",
    "Wrong results, slowdowns and recompilations": r"(guest|stages)/accuracy|stages/(oracles|in_step)"
    r"|stages/cpp_(checked|wrong)|interesting/(paired|own_checks|recompilations)"
    r"|guest/(probes/(timing|watched|copies|filled_heap)|compat/compile_steps)",
    "Bug reports and batches": r"intake/|batch/(?!sandbox\.|warden|watch)|.*triton_opt",
    "Sandbox, secrets and outputs": r"runners/(sandbox|folder)|batch/|(guest|inside)/(mounts|confine|write_guard)"
    r"|core/secrets|driver/(anonymity|by_hand|outputs|first_run)",
    "Passes: Python": r"passes/(python|coarse|project)|lowerings/(modules|unquote)",
    "Passes: all others": r"passes/|lowerings/graph_",
    "Stages": r"stages/|routes/|lowerings/",
    "Runners and the guest": r"runners/|guest/|inside/|bench",
    "Search, verdict, driver, API": r"",
}


def lines_by_feature(revision):
    listing = subprocess.check_output(["git", "grep", "-c", "", revision, "--", ":/shrink/*.py"], text=True)
    counts = Counter()
    for path, count in re.findall(r"shrink/(.*):(\d+)", listing):
        counts[next(name for name, pattern in FEATURES.items() if re.match(pattern, path))] += int(count)
    return counts


def main(revision):
    before, now = lines_by_feature(revision), lines_by_feature("HEAD")
    rows = [(name, before[name], now[name]) for name in FEATURES]
    print(f"| Feature | {revision} | Now | Added |\n|---|--:|--:|--:|")
    for name, old, new in [*rows, ("All", before.total(), now.total())]:
        print(f"| {name} | {old:,} | {new:,} | {new - old:,} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
