"""Runs a case with one of Triton's switches thrown, and turns a switch into a workaround."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from shrink.core.blame import Effect
from shrink.core.case import Case
from shrink.core.json_lines import json_lines
from shrink.engine.ablation import Ablation, Workaround, curing
from shrink.guest.compat import triton_switches as triton
from shrink.guest.compat.triton_axis_info import Hints
from shrink.interesting.controls import compiles_graphs
from shrink.interesting.signature import observe
from shrink.runners.job import Job, Outcome

TRITON, LLVM = "triton-lang/triton", "llvm/llvm-project"
# Passes that only make a kernel faster. No other is skipped, since a kernel that lacks a barrier can hang its GPU.
_OPTIONAL = re.compile(
    r"add_(triton_|tritongpu_)?(combine|reorder_\w+|\w*cse|licm|sccp|canonicalizer|loop_unroll|coalesce|prefetch"
    r"|(remove|hoist)_layout_conversions|optimize_(thread_locality|dot_operands|epilogue|accumulator_init|tmem_layouts)"
    r"|accelerate_matmul|fuse_nested_loops|combine_tensor_select_and_if|assign_latencies|schedule_loops|pipeline"
    r"|reduce_data_duplication|in_thread_transpose|block_pingpong|convert_to_buffer_ops|canonicalize_pointers"
    r"|fold_true_cmpi|promote_lhs_to_tmem|interleave_tmem|hopper_warpspec|warp_specialize)(_pass)?$"
)
_SPECIALIZES_WARPS = re.compile(r"warp_?spec")
# Options of LLVM that each skip a pass. Triton sets those that DISABLE_LLVM_OPT lists.
_LLVM_PASSES = (
    "lsr",
    "cgp",
    "vector-combine",
    "nvptx-load-store-vectorizer",
    "machine-licm",
    "machine-cse",
    "machine-sink",
    "peephole",
    "branch-fold",
)
_NO_MATCH = ("TypeError: 'NoneType'", "AttributeError: 'NoneType'", "IndexError", "StopIteration")
_SLOWDOWN, _SLACK_SECONDS = 4, 10


@dataclass
class Step:
    name: str
    """For an MLIR pass, its flag in triton-opt."""
    path: str = ""
    """For an MLIR pass, the function that adds it."""
    has_knobs: bool = False
    ended: bool = False
    changed: bool = False
    is_valid: bool = True
    new: Sequence[str] = ()
    """The ops, intrinsics, instructions and layouts that are in its output but not in its input."""
    words: Sequence[str] = ()
    """All that are in its output."""
    raised: Sequence[str] | None = None
    """The file, function and statement in Triton that raised the exception which ended it."""

    @property
    def lowers_to_llvm(self) -> bool:
        return self.name == triton.LOWERING or self.path.endswith("gpuir.add_to_llvmir")


@dataclass(frozen=True)
class Switch:
    name: str
    """What is left out."""
    python: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    hints: Mapping[str, Hints] = field(default_factory=dict)
    llc: str = ""


NO_PTXAS_OPT = Switch("ptxas's optimizations", variables={"DISABLE_PTXAS_OPT": "1"})
NO_LLVM_OPT = Switch("LLVM's optimizations", variables={"DISABLE_LLVM_OPT": "1"})


def uses_inductor(case: Case) -> bool:
    return case.level != "kernel" and (compiles_graphs(case) or "torch._inductor" in case.text)


def steps_of(outcome: Outcome) -> list[Step]:
    records: list[dict[str, object]] = []
    for record in json_lines(outcome.files.get(triton.STEPS_FILE, b"")):
        records += [{}] * ("name" in record)
        records[-1].update(record)
    return [Step(**record) for record in records]  # type: ignore[arg-type]


def skipping(steps: Sequence[Step]) -> Switch:
    lines = "\n".join(f"{step.path} = lambda *_: None" for step in steps)
    return Switch(", ".join(step.name for step in steps), lines)


class Trials:
    """Making one is the first run, with nothing switched off."""

    def __init__(self, ablation: Ablation, case: Case | None = None) -> None:
        self.ablation, self.session, self.case = ablation, ablation.session, case or ablation.case
        self._timeout: float | None = None
        self._judged: dict[str, tuple[Effect, Outcome]] = {}
        effect, self.outcome = self.judge(Switch(""))
        self.steps = steps_of(self.outcome)
        self.reproduces = effect is Effect.FAILS
        if self.steps and not self.reproduces:
            self.run(Switch("Triton's cache"))
        if self.session.options.hang is None:
            self._timeout = self.outcome.seconds * _SLOWDOWN + _SLACK_SECONDS

    def job(self, switch: Switch) -> Job:
        probe = f"triton_switches:{json.dumps({**asdict(switch), 'name': ''})}"
        return Job(self.case, self._timeout, fresh=True, probes=(probe,), collect=(triton.STEPS_FILE, triton.PTX_FILE))

    def judge(self, switch: Switch) -> tuple[Effect, Outcome]:
        job = self.job(switch)
        if (probe := job.probes[0]) not in self._judged:
            effect, outcome = self.ablation.judge(job)
            is_gone = effect is Effect.UNKNOWN and self._misses_its_own_raise(outcome)
            self._judged[probe] = (Effect.PASSES if is_gone else effect), outcome
        return self._judged[probe]

    def run(self, switch: Switch, change: str = "") -> Effect:
        """As `judge`, with a row in the table."""
        effect, outcome = self.judge(switch)
        other = observe(self.case, outcome)[1] if effect is not Effect.FAILS else []
        self.ablation.record(change or f"without {switch.name}", effect, other[0].message if other else "")
        return effect

    def cures(self, switch: Switch) -> bool:
        return self.run(switch) is Effect.PASSES

    def has(self, name: str) -> bool:
        return any(step.name == name for step in self.steps)

    def optional_passes(self, steps: Sequence[Step]) -> list[Step]:
        """Those that can be skipped. One that left the IR as it was is ruled out without a run."""
        active = [it for it in steps if _OPTIONAL.search(it.path) and (it.changed or not it.ended)]
        specialized = any(_SPECIALIZES_WARPS.search(word) for step in self.steps for word in step.new)
        if specialized and self.session.executor.on_gpu(self.case):
            # Such a kernel's barriers depend on how its loops are scheduled.
            active = [it for it in active if _SPECIALIZES_WARPS.search(it.path)]
        return list({step.path: step for step in active}.values())

    def curing_pass(self, steps: Sequence[Step]) -> Step | None:
        """The last optional pass whose absence avoids the failure. Earlier ones that do so have only led up to it."""
        return curing(self.optional_passes(steps)[::-1], lambda group: self.narrow(skipping(group), len(group)))

    def curing_llvm_pass(self) -> Switch | None:
        def without(names: Sequence[str]) -> Switch:
            flags = ",".join(f"disable-{name}" for name in names)
            return Switch(f"LLVM's {', '.join(names)}", variables={"DISABLE_LLVM_OPT": flags})

        found = curing(_LLVM_PASSES, lambda group: self.narrow(without(group), len(group)))
        return without([found]) if found else None

    def workaround(self, switch: Switch) -> Workaround:
        has_inductor = uses_inductor(self.session.original)
        if switch.variables:
            uncached = [("TORCHINDUCTOR_FX_GRAPH_CACHE", "0")] * has_inductor
            return Workaround(variables=(*switch.variables.items(), *uncached))
        # Triton's cache does not know of the change, so the changed kernels get a folder of their own.
        cache = triton.OWN_CACHE if self.steps[0].has_knobs else triton.OWN_CACHE_WITHOUT_KNOBS
        lines = [
            "import triton",
            cache.format(re.sub(r"\W+", "-", f"without {switch.name}".replace("'s", ""))),
            switch.python,
        ]
        if self.case.suffix == ".py":
            return Workaround(python="\n".join([*[triton.INDUCTOR_COMPILES_HERE] * has_inductor, *lines]))
        statements = "\n".join(lines).replace("\n", "; ")
        return Workaround(
            command=lambda line: line.replace(' -c "', f' -c "{statements}; ') if ' -c "' in line else None
        )

    def narrow(self, switch: Switch, count: int) -> Effect:
        """A group gets a row only if that rules it out."""
        effect = self.judge(switch)[0]
        return self.run(switch) if count == 1 or effect is Effect.FAILS else effect

    def _misses_its_own_raise(self, outcome: Outcome) -> bool:
        """A reduced check of the compiler's output, as in `raise Error(re.search(...)[0])`, has no way to pass."""
        ours, other = self.session.failure, observe(self.case, outcome)[1][0]
        return ours.family.endswith("own raise") and other.raised_by_input and other.message.startswith(_NO_MATCH)
