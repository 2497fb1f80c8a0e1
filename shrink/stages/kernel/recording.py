"""From a script that uses Triton to one kernel: the one that does not compile, faults, or computes the wrong thing."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from shrink.core.case import Case
from shrink.engine.session import Session
from shrink.guest.compat import triton_private
from shrink.guest.kernel_tensors import FIDELITIES
from shrink.interesting.controls import controls_for
from shrink.interesting.failures import Kind
from shrink.interesting.predicate import Check
from shrink.passes.graph.inputs import data_file
from shrink.passes.python import guards, layout
from shrink.passes.python.analysis.folding import is_literal
from shrink.passes.python.analysis.program import Program
from shrink.runners.job import Job
from shrink.stages.graph.dumps import is_dump

_ALLOCATOR = 'triton.set_allocator(lambda size, align, stream: torch.empty(size, dtype=torch.int8, device="cuda"))'
_Record = dict[str, Any]


@dataclass(frozen=True)
class Kernel:
    case: Case
    generated: bool
    """Whether Inductor wrote it."""
    launches: bool


def may_have_kernels(case: Case) -> bool:
    if profile := case.script_profile:
        return profile.kernels + profile.launches > 0
    return "triton" in case.text or ("cuda" in case.text and ("compile" in case.text or is_dump(case)))


def kernels_job(case: Case) -> Job:
    return Job(case, probes=("kernels",), collect=("kernel-*",))


class Recording:
    """A run of the current case, with its compiles and launches written down: the first run, if it ended in one."""

    def __init__(self, session: Session) -> None:
        self.session, self.case = session, session.current
        self.files: Mapping[str, bytes] = session.baseline.files
        if self.case.digest != session.original.digest or "name" not in self.culprit:
            self.files = session.run(kernels_job(self.case)).files

    @property
    def culprit(self) -> _Record:
        """The compile or launch that the run ended in."""
        return self._record(self.files.get("kernel-now", b"").decode())

    def kernels(self) -> Iterator[Kernel]:
        """Standalone scripts that may fail as the case does, the likeliest first."""
        kind, fails = self.session.failure.kind, self.session.predicate.try_check
        if "error" in self.culprit:
            self.session.note(f"The kernel could not be taken out of the script: {self.culprit['error']}.")
        elif kind is Kind.MISMATCH:
            launches = [self._record(name) for name in self.files if re.fullmatch(r"kernel-\d+\.json", name)]
            for launch in sorted((it for it in launches if "grid" in it), key=lambda it: -it["number"]):
                forms = [self._compared(launch, fidelity) for fidelity in ("made up", "similar")]
                yield from without_misleading(_kernels(launch, forms, self.files, self.case), kind, fails)
        elif self.culprit:
            yield from without_misleading(kernels_of(self.culprit, self.files, self.case), kind, fails)

    def ir(self) -> tuple[str, str, dict[str, object]] | None:
        """The TTIR of a kernel whose compile failed after making it, with its target and options."""
        ttir = self.files.get("kernel-ttir", b"").decode()
        if not ttir or "target" not in self.culprit:
            return None
        backend, architecture, _ = self.culprit["target"]
        return ttir, f"sm_{architecture}" if backend == "cuda" else architecture, self.culprit["options"]

    def _record(self, name: str) -> _Record:
        record: _Record = json.loads(self.files.get(name) or b"{}")
        return record

    def _compared(self, launch: _Record, fidelity: str) -> list[str]:
        """The interpreter stands in for the reference, so that only one program is left."""
        checks = guards.comparisons(Program(self.case.text))
        tolerances = [
            ast.unparse(it)
            for call in checks[:1]
            for it in call.keywords
            if it.arg in ("atol", "rtol") and is_literal(it.value)
        ]
        name, source = launch["name"], "\n".join(launch["definitions"])
        sides = [f"run({name})", f"run({triton_private.INTERPRETED}({name}.fn))"]
        results = ", ".join(tensor["name"] for tensor in launch["tensors"])
        return [
            triton_private.IMPORT_INTERPRETER,
            triton_private.INTERPRET_HELPERS,
            *([triton_private.INTERPRET_LOOPS] if re.search(r"\bfor .*range\(", source) else []),
            "def run(kernel):",
            *(f"    {line}" for line in _launched({**launch, "name": "kernel"}, fidelity)),
            f"    return {results}",
            f"torch.testing.assert_close({', '.join([*sides, *tolerances])})",
        ]


def kernels_of(record: _Record, saved: Mapping[str, bytes], like: Case) -> Iterator[Kernel]:
    """Scripts that repeat one compile or launch, the one with the least real data first. `saved` has its tensors."""
    if "target" in record:
        return _kernels(record, [_compiled(record)], saved, like)
    return _kernels(record, [[*_launched(record, it), "torch.cuda.synchronize()"] for it in FIDELITIES], saved, like)


def without_misleading(forms: Iterator[Kernel], kind: Kind, fails: Callable[[Check, Case], object]) -> list[Kernel]:
    """Made-up indices can trip an assert, or lead out of bounds, in a kernel that has no bug."""
    kernels = list(forms)
    if len(kernels) < 2 or "torch.randint" not in kernels[0].case.text:
        return kernels
    made_up, real = kernels[0].case, kernels[1].case
    if kind is Kind.DEVICE_ASSERT or any(fails(it, made_up) and not fails(it, real) for it in controls_for(real, kind)):
        return kernels[1:]
    return kernels


def _kernels(record: _Record, forms: list[list[str]], saved: Mapping[str, bytes], like: Case) -> Iterator[Kernel]:
    """Each form is the statements that follow the kernel."""
    # What the script sets before its imports, such as TRITON_INTERPRET, is part of the failure.
    settings = re.findall(r"^os\.environ\[.TRITON_(?!CACHE|HOME|DUMP)\w+.\] = .[\w.]*.$", like.text, re.M)
    for lines in dict.fromkeys(map(tuple, forms)):
        imports = [*record["imports"], *(line for line in lines if line.startswith("from "))]
        head = [*(["import os", *settings] if settings else []), *dict.fromkeys(imports)]
        text = "\n".join([*head, *record["definitions"], *(line for line in lines if line not in imports), ""])
        loaded = set(re.findall(r'torch\.load\("(kernel-[\w-]+\.pt)"\)', text))
        if loaded <= saved.keys():
            for name in loaded:
                text = text.replace(name, data_file(saved[name]))
            files = {data_file(saved[name]): saved[name] for name in loaded}
            case = replace(like, text=layout.plain(text), files=files, target=None, level="kernel")
            yield Kernel(case, record["generated"], "grid" in record)


def _compiled(record: _Record) -> list[str]:
    backend, architecture, warp_size = record["target"]
    target = f"triton.backends.compiler.GPUTarget({json.dumps(backend)}, {json.dumps(architecture)}, {warp_size})"
    options = ", ".join(f'"{name}": {value!r}' for name, value in record["options"].items())
    return [
        f"source = {record['source']}",
        f"triton.compile(source, {target}, {{{options}}})" if options else f"triton.compile(source, {target})",
    ]


def _launched(record: _Record, fidelity: str) -> list[str]:
    lines = []
    for tensor in record["tensors"]:
        lines += f"{tensor['name']} = {tensor.get(fidelity, tensor['similar'])}".split("\n")
    sizes = ", ".join(map(str, record["grid"]))
    grid = sizes if len(record["grid"]) > 1 else f"{sizes},"
    return [
        *([_ALLOCATOR] if "make_tensor_descriptor" in "".join(record["definitions"]) else []),
        *(["torch.manual_seed(0)"] if any("torch.rand" in line for line in lines) else []),
        *lines,
        f"{record['name']}[{grid}]({', '.join(record['arguments'])})",
    ]
