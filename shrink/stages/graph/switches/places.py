"""What a traceback says: where in PyTorch a failure is raised, and which line of the user's led there."""

from __future__ import annotations

import ast
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path, PurePath
from typing import NamedTuple

from shrink.guest.compat.torch_switches import AOT_AUTOGRAD, DYNAMO, INDUCTOR, NEEDED_PASSES
from shrink.interesting import tracebacks
from shrink.interesting.crash_stacks import crash_stack
from shrink.interesting.evidence import evidence
from shrink.interesting.failures import Kind
from shrink.interesting.tracebacks import Frame

_IN_TORCH = re.compile(r"(?:^|.*/)torch/(.*\.py)")
# These serve the whole compiler, so an error that they raise is their caller's.
_HELPER_FILES = re.compile(
    r"__init__|_ops|_guards|utils/|_prims_common/|fx/(experimental/sym|node|graph\.)|_dynamo/(exc|source|variables/base)\."
    r"|_inductor/(virtualized|ops_handler|sizevars|utils|loop_body)\."
)
_HELPER_FUNCTIONS = re.compile(r"as_python_constant|as_proxy|python_type|realize\w*|_*wrap\w*|inner|__getattr__")
_DISPATCHES = ("call_function", "call_method")
# The code in these files has one job for each function. Elsewhere, as in Dynamo's bytecode loop, an error is
# mostly the late effect of another's fault.
_FAKE_KERNELS = re.compile(r"_meta_registrations|_subclasses/fake_impls|_refs/|_decomp/")
_HIGHER_ORDER = r"_higher_order_ops/(?!utils)"
_ANSWERS_FOR_ITSELF = {
    DYNAMO: re.compile(rf"_dynamo/variables/|{_HIGHER_ORDER}"),
    AOT_AUTOGRAD: re.compile(_HIGHER_ORDER),
    INDUCTOR: re.compile(r"_inductor/(codegen/|fx_passes/|scheduler|memory|cudagraph)"),
}
_WRITES_KERNELS = re.compile(r"_inductor/(lowering|ir\.|kernel/|codegen/|fx_passes/|scheduler)")
_WRONG_LAYOUT = re.compile(
    r"AssertionError: (?:expected size|wrong number of dim).*\n+Error in op: torch\.ops\.(\w+\.\w+)"
)
_LOWERING_FAILED = re.compile(r"LoweringException: (?s:.*?)^  target: ([\w.]+)$", re.M)
_IN_BACKWARD = re.compile(r"Warning: Error detected in (\w+)\. ")
_RUNS_A_PASS = ("apply_gm_pass", "apply_graph_pass")
_GENERATED_CALLER = re.compile(r"call|partition_\d+")
_CYCLE_FRAMES = 100
_QUOTED_FRAME = re.compile(r'File "(.*)", line (\d+), in .*\n +(?!File ")(\S.*)')
_USER_STACK = re.compile(r"(?:from user code:|Found from :|Original traceback:) *\n((?: +.*\n?)+)")


class Place(NamedTuple):
    function: str = ""
    file: str = ""
    """Below `torch/`."""
    raises: bool = True
    """False where it only reports what happened elsewhere, as with a GPU's fault."""

    def __str__(self) -> str:
        return f"{self.function} (torch/{self.file})" if self.file else self.function

    def name_in(self, component: str) -> str:
        """The function, if its raising an error shows that it is at fault."""
        files = _ANSWERS_FOR_ITSELF.get(component)
        return self.function if self.raises and files and files.match(self.file) else ""

    @property
    def is_fake_kernel(self) -> bool:
        return bool(_FAKE_KERNELS.match(self.file))

    @property
    def is_in_dynamo(self) -> bool:
        return self.file.startswith("_dynamo/")

    @property
    def is_cut_off(self) -> bool:
        """Dynamo drops its own frames from an error that it takes to be the user's."""
        return self.file == "_dynamo/eval_frame.py"

    @property
    def is_autograd_engine(self) -> bool:
        return self.file == "autograd/graph.py"

    @property
    def precedes_kernels(self) -> bool:
        return self.raises and bool(_WRITES_KERNELS.match(self.file))


IN_CPP_COMPILER = Place("the C++ compiler, on generated code")


def place_of(output: str, kind: Kind) -> Place:
    text = evidence(output)
    chain = tracebacks.chain(text)
    if any("CppCompileError" in (it.type, it.message.partition(":")[0]) for it in chain):
        return IN_CPP_COMPILER
    if not chain:
        innermost = next(iter(crash_stack(text)), "")
        return Place("a generated kernel" if _GENERATED_CALLER.fullmatch(innermost) else innermost)
    frames = list(chain[0].frames)
    if chain[0].type == "RecursionError":
        counts = Counter(frames[-_CYCLE_FRAMES:])
        cycle = [it for it in frames[-_CYCLE_FRAMES:] if counts[it] >= 3]
        frames = [it for it in cycle if it.function not in _DISPATCHES] or cycle
    for frame in reversed(frames):
        found = _IN_TORCH.fullmatch(frame.file)
        if found and found[1].startswith("testing/"):
            break
        if found and not _HELPER_FILES.match(found[1]) and not _HELPER_FUNCTIONS.fullmatch(frame.function):
            return Place(_qualified(frame), found[1], kind is Kind.EXCEPTION)
        if not found and not re.search(r"/lib/python|^<(string|frozen)", frame.file):
            break
    return Place()


def _qualified(frame: Frame) -> str:
    """With its class. The file may be on another machine."""
    try:
        tree = ast.parse(Path(frame.file).read_text())
    except (OSError, SyntaxError, ValueError):
        return frame.function
    scopes = [it for it in ast.walk(tree) if isinstance(it, ast.ClassDef | ast.FunctionDef)]
    names = [it.name for it in scopes if it.lineno <= frame.line <= (it.end_lineno or 0)]
    return ".".join(names[:3]) or frame.function


def mispredicted_operator(output: str) -> str:
    """One whose real result, by Inductor's own check, has another layout than its fake kernel said."""
    return "".join(_WRONG_LAYOUT.findall(output)[-1:])


def operator_being_lowered(output: str) -> str:
    """The one whose lowering raised, without its overload."""
    found = _LOWERING_FAILED.search(output)
    return ".".join(found[1].split(".")[:2]) if found else ""


def failing_autograd_node(output: str) -> str:
    """AOTAutograd traces the backward pass in anomaly mode, which warns of this."""
    return "".join(_IN_BACKWARD.findall(output)[-1:])


def is_from_a_fake_run(output: str) -> bool:
    return "failed to run FX node with fake tensors" in output


def required_pass_that_raises(output: str) -> str:
    """One without which Inductor cannot lower the graph, so that no run can leave it out."""
    frames = (frame for error in tracebacks.chain(evidence(output))[:1] for frame in error.frames)
    passes = (inner.function for outer, inner in pairwise(frames) if outer.function in _RUNS_A_PASS)
    return next((it for it in passes if re.match(NEEDED_PASSES, it)), "")


def user_line(stack: str) -> str:
    """The innermost frame of a formatted stack that is not PyTorch's own."""
    frames = [it for it in _QUOTED_FRAME.findall(stack) if not _IN_TORCH.fullmatch(it[0])]
    return "".join(f"{PurePath(file).name}:{line}: {code}" for file, line, code in frames[-1:])


def quoted_user_line(output: str) -> str:
    """The one that Dynamo's and Inductor's own errors end with."""
    return user_line("".join(_USER_STACK.findall(output)[-1:]))
