"""Signatures, on the recorded output of real tools."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from shrink.core.case import Case
from shrink.interesting.evidence import evidence
from shrink.interesting.failures import identify
from shrink.interesting.signature import SameFailure
from shrink.runners.job import Outcome

LOGS = Path(__file__).parents[1] / "data/logs"
CASE = Case("input.py", "", "python {}")
KEYS = {
    "asan": "sanitizer: pick: AddressSanitizer: heap-buffer-overflow",
    "cuda_misaligned": "gpu fault: misaligned address",
    "cuda_misaligned_inductor": "gpu fault: misaligned address",
    "cxx_error": "diagnostic: error: \u2018lanes\u2019 was not declared in this scope",
    "device_assert": "device assert: Assertion `index out of bounds: N <= tmpN < N` failed",
    "device_assert_output_code": "device assert: Assertion `index out of bounds: N <= tmpN < N` failed",
    "inductor_exception": "exception: RuntimeError in _unflatten_match_kwargs: RuntimeError: Not all inputs",
    "llvm_error": "llvm error: LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.fdotN.bfN.bfN",
    "mismatch": "mismatch",
    "mlir_diagnostic": "diagnostic: error: 'vector.mask' op expects only one operation to mask",
    "mlir_segfault": "crash: mlir::bufferization::hoistBuffersFromLoops: Segmentation fault",
    "ptxas": "ptxas: error : Arguments mismatch for instruction 'add'",
    "python_cause": "exception: KeyError in <input>: KeyError: N",
    "triton_assertion": "assertion: Assertion `loopResult.hasOneUse()' failed",
    "triton_diagnostic": "diagnostic: error: 'llvm.fmul' op operand #N must be floating point LLVM type",
    "ubsan": "sanitizer: runtime error: signed integer overflow: N + N cannot be represented in type 'int'",
}


def log(name):
    return (LOGS / f"{name}.txt").read_text()


def learn(text, *wanted, status=1):
    return SameFailure.learn(CASE, Outcome(status, stderr=text), [re.compile(re.escape(it)) for it in wanted])


def agrees(signature, text, status=1):
    return signature.rejection_reason(CASE, Outcome(status, stderr=text)) is None


@pytest.mark.parametrize("name", KEYS)
def test_each_kind_of_failure_is_recognised(name):
    assert identify(log(name), 1).key.startswith(KEYS[name])


@pytest.mark.parametrize("name", KEYS)
def test_a_signature_matches_its_own_bug_and_no_other(name):
    signature = learn(log(name))
    assert {other for other in KEYS if agrees(signature, log(other))} == {it for it in KEYS if KEYS[it] == KEYS[name]}


@pytest.mark.parametrize("name", sorted(set(KEYS) - {"mismatch"}))
def test_numbers_addresses_and_paths_may_move(name):
    moved = re.sub(r"(?<![\w#])\d+(?![\w.])|(?<=tmp)\d+|(?<=buf)\d+", lambda it: str(int(it[0]) + 3), log(name))
    moved = re.sub(r"0x[0-9a-f]+(?=[0-9a-f]{3})", "0xbeef", moved).replace("/venv/", "/home/ann/env/")
    assert agrees(learn(log(name)), moved)


def test_a_gpu_fault_is_the_same_whether_it_exits_or_aborts():
    aborted = "terminate called after throwing an instance of 'c10::Error'\n  what():  CUDA error: misaligned address\n"
    assert agrees(learn(log("cuda_misaligned"), "misaligned address"), aborted, status=-6)


def test_a_device_assert_stays_when_the_exception_changes():
    text = log("device_assert")
    assert "unspecified launch failure" in text
    assert agrees(learn(text), text.replace("unspecified launch failure", "device-side assert triggered"))


def test_hip_errors_are_gpu_faults():
    failure = identify("RuntimeError: HIP error: an illegal memory access was encountered", 1)
    assert failure.key == "gpu fault: an illegal memory access was encountered"


def test_a_stripped_tool_is_known_by_its_last_words():
    def crash(words):
        return f"{words}\nPLEASE submit a bug report to the maintainers\n0  tool 0x00007f3a\n"

    signature = learn(crash("ElementsAttr does not provide iteration facilities"), status=-11)
    assert agrees(signature, crash("ElementsAttr does not provide iteration facilities"), -11)
    assert not agrees(signature, crash("unknown dialect"), -11)


def test_quoted_source_is_no_evidence():
    text = '  File "input.py", line 3\n    x = (  # misaligned address\n        ^\nSyntaxError: never closed\n'
    assert "misaligned" not in evidence(text, "input.py")
    assert learn(text, "misaligned address") is None


def test_a_diagnostic_that_follows_a_new_one_is_not_the_same():
    signature = learn(log("cxx_error"), "was not declared")
    assert not agrees(signature, "e.cpp:1:3: error: expected unqualified-id\n" + log("cxx_error"))
    assert agrees(signature, log("cxx_error") + "e.cpp:2:3: error: expected unqualified-id\n")


def test_all_signatures_must_match():
    assert learn(log("triton_assertion"), "hasOneUse", "PassManager::run failed")
    assert learn(log("triton_assertion"), "hasOneUse", "misaligned") is None


def test_an_assert_from_thousands_of_threads_counts_once():
    lines = (f"k.py:9: f: block: [{n},0,0], thread: [{n % 64},0,0] Assertion `x < 5` failed.\n" for n in range(9000))
    assert evidence("".join(lines)).count("Assertion") == 1


def test_an_endless_recursion_is_the_same_wherever_the_limit_is_met(tmp_path):
    def key(text, depth):
        (tmp_path / "library.py").write_text(text)
        start = f"import library\ndef down(n): return down(n - 1) if n else library.ping()\ndown({depth})"
        done = subprocess.run([sys.executable, "-B", "-c", start], cwd=tmp_path, capture_output=True, text=True)
        return identify(done.stderr, 1).key

    cycle = "def ping(): pong()\ndef pong(): pang([] == [])\ndef pang(_): ping()\n"
    assert len({key(cycle, depth) for depth in range(4)}) == 1
    assert key(cycle, 0) != key("def ping(): spin()\ndef spin(): spin()\n", 0)


def test_a_crash_that_dies_while_it_prints_its_stack_is_the_same_crash():
    start = "no iteration for this attribute\nPLEASE submit a bug report\nStack dump:\n"
    stack = "#0 0x00007f7ca165a050 (/lib/libc.so.6+0x3c050)\n#1 0x000055a5a1e8a1e6 (/bin/mlir-opt+0x1bd51e6)\n"
    signature = learn(start + stack, status=-11)
    assert agrees(signature, start, status=-11)
    assert not agrees(signature, start + stack.replace("1e6", "2e6"), status=-11)


def test_an_expression_of_symbolic_sizes_may_change():
    said = "TypeError: cannot determine truth value of Relational: {} > 25"
    signature = learn(said.format("5*(((2*((((s54 - 1)//8)) + 1)) + 38)//((s54 - 1)//8))"))
    assert agrees(signature, said.format("s0*s1")) and not agrees(signature, said.format("s0").replace(">", "<"))


def test_broken_ir_must_break_the_same_rule():
    def run(rule):
        log = f"{rule}\n  %x = bitcast i3 %a to i8\nin function f\nLLVM ERROR: Broken function found, aborted!\n"
        return Outcome(1, "", log, 0.1)

    case = Case("a.ll", "", "llc {}")
    signature = SameFailure.learn(case, run("Invalid bitcast"), ())
    assert signature.rejection_reason(case, run("Invalid bitcast")) is None
    assert signature.rejection_reason(case, run("Instruction does not dominate all uses!"))


@pytest.mark.parametrize(("file", "is_found"), [("/env/site-packages/torch/cpp.py", True), ("input.py", False)])
def test_a_signature_may_be_the_condition_of_a_librarys_assert(file, is_found):
    def run(condition):
        frame = f'  File "{file}", line 3, in store\n    assert {condition}\n'
        return Outcome(1, stderr=f"Traceback (most recent call last):\n{frame}AssertionError\n")

    signature = SameFailure.learn(CASE, run("index.is_vec"), [re.compile("index.is_vec")])
    assert bool(signature) == is_found
    assert not signature or signature.rejection_reason(CASE, run("mode is None"))
