"""Whole reductions with the real compilers, C-Vise and compute-sanitizer."""

import shutil
import subprocess
from dataclasses import replace

import pytest
from mlir.mlir_support import code
from support import EXAMPLES, make_project, needs, rerun

import shrink
from shrink.core.case import count_tokens
from shrink.interesting.programs import SameVerdicts
from shrink.passes.cpp import CRASHING
from shrink.stages import cpp

BUILD_AND_RUN = "gcc {} -o program && ./program"
# The sum leaves out the last elements when their number is not a multiple of 4.
TAIL = """\
int printf(const char*, ...);
static int unused(int a) { return a * 2; }
static int sum(int n) {
  int total = 0, calls = 0;
  calls++;
  for (int i = 0; i + 3 < n; i += 4) total += 4;
  return total;
}
int main() {
  // shrink: keep
  for (int n = 12; n; n -= n > 4 ? 4 : 1) {
    if (sum(n) != n) { printf("mismatch: %d for %d\\n", sum(n), n); return 1; }
    printf("%d passed\\n", n);
  }
}
"""
# No register can hold this operand.
BACKEND = """\
struct wide { long parts[5]; };
static int scale(int a, int b) { return a * b + 1; }
int work(struct wide* w, int n) {
  int total = 0;
  for (int i = 0; i < n; ++i) {
    total += scale(i, n);
    if (total > 3) __asm__ volatile("" : : "i"(total + n));
  }
  return total + w->parts[1];
}
"""


@pytest.fixture
def without_cvise(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **more: None if name == "cvise" else which(name, **more))


def reduced(folder, name, text, run, **options):
    (folder / name).write_text(text)
    return shrink.reduce(folder / name, run=run, **{"jobs": 1, **options})


def output_of(text, folder, name="again.c", run=BUILD_AND_RUN):
    (folder / name).write_text(text)
    return subprocess.run(run.format(name), shell=True, cwd=folder, capture_output=True, text=True).stdout


@needs("gcc")
def test_a_compile_error_is_cut_down_and_missing_cvise_is_mentioned(tmp_path, without_cvise):
    result = reduced(tmp_path, "bug.c", BACKEND, "gcc -c {}")
    assert "impossible constraint" in result.signature
    assert count_tokens(code(result.output)) <= 25
    assert result.runs <= 80
    assert "C-Vise is not installed, so its finer passes were skipped. On Debian: apt install cvise" in result.notes


@needs("gcc")
@pytest.mark.slow
def test_a_wrong_result_stays_the_same_one(tmp_path, without_cvise):
    text = code(reduced(tmp_path, "bug.c", TAIL, BUILD_AND_RUN, signature="mismatch").output)
    assert output_of(text, tmp_path) == "12 passed\n8 passed\n4 passed\nmismatch: 0 for 3\n"
    assert "i + 3 < n" in text
    assert "unused" not in text
    assert "calls" not in text


@needs("gcc")
def test_without_its_guard_a_wrong_result_slips(tmp_path, without_cvise, monkeypatch):
    monkeypatch.setattr(SameVerdicts, "learn", lambda inner, outcomes: SameVerdicts(inner, frozenset(), frozenset()))
    text = code(reduced(tmp_path, "bug.c", TAIL, BUILD_AND_RUN, signature="mismatch").output)
    assert output_of(text, tmp_path) == "mismatch: 0 for 12\n"


@needs("gcc")
@needs("cvise")
def test_cvise_goes_on_from_the_result_of_a_cuda_file_and_keeps_pins(tmp_path, monkeypatch):
    text = 'int f(int n) {\n  __asm__("" : : "i"(n)); // shrink: keep\n  return n ? 123 : 123;\n}\n'
    monkeypatch.setattr(cpp, "_CVISE_PATIENCE", 6)
    monkeypatch.setattr("shrink.passes.cpp.CRASHING", replace(CRASHING, passes=[]))
    result = reduced(tmp_path, "bug.cu", text, "gcc -x c -c {}", signature="impossible constraint")
    assert "?" not in result.output.read_text()
    assert "// shrink: keep" in result.output.read_text()
    assert result.notes == ()


@needs("gcc")
def test_unbalanced_brackets_are_reduced_as_text(tmp_path):
    text = "#if 1\nvoid f() {\n#else\nvoid g() {\n#endif\nint a = missing;\n}\n"
    result = reduced(tmp_path, "bug.c", text, "gcc -fsyntax-only {}", signature="undeclared")
    assert "line 2: this '{' is never closed" in result.notes[0]
    assert "#else" not in result.output.read_text()


def test_without_a_command_the_error_shows_one(tmp_path):
    with pytest.raises(shrink.InputError, match=r"--run 'nvcc \{\} -o program"):
        reduced(tmp_path, "bug.cu", "int main() {}", None)


NVCC = "nvcc -arch=sm_90 {} -o program && ./program"
GUARDED = """\
#include <cstdio>
__global__ void fill(int* out, int n) {
  if (threadIdx.x < n) atomicAdd(out + threadIdx.x, threadIdx.x < n / 4 * 4);
}
int main() {
  int n = 7, got[7], *out;
  // shrink: keep
  cudaMalloc(&out, sizeof got);
  cudaMemset(out, 0, sizeof got);
  // shrink: keep
  { fill<<<1, 32>>>(out, n); cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost); }
  // shrink: keep
  { for (int i = 0; i < n; ++i) if (got[i] != 1) return printf("mismatch at %d\\n", i) > 0; }
}
"""


@pytest.mark.gpu
@needs("nvcc")
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
def test_compute_sanitizer_keeps_a_bounds_check_that_the_output_does_not_need(tmp_path, without_cvise, monkeypatch):
    # A build with sanitizers on the CPU would keep it too.
    monkeypatch.setattr(cpp, "reduce_under_a_control", lambda session, build: False)
    result = reduced(tmp_path, "bug.cu", GUARDED, NVCC, jobs=None, budget=25)
    assert result.controls == ("compute-sanitizer",), result.notes
    assert "if (threadIdx.x < n)" in result.output.read_text()


@pytest.mark.gpu
@needs("nvcc")
def test_the_cuda_example_ends_under_500_tokens_and_sizes_divisible_by_4_still_pass(tmp_path, without_cvise):
    text = (EXAMPLES / "cuda-smem-tail/input.cu").read_text()
    result = code(reduced(tmp_path, "bug.cu", text, NVCC, jobs=None).output)
    assert count_tokens(result) < 500
    assert "differ" in output_of(result, tmp_path, "again.cu", NVCC)
    (tmp_path / "round.cu").write_text(result.replace("331", "256"))
    subprocess.run(NVCC.format("round.cu"), shell=True, cwd=tmp_path, check=True)


@needs("gcc")
def test_the_project_s_headers_go_into_the_file(tmp_path, without_cvise, monkeypatch):
    files = {
        "main.c": '#include <stddef.h>\n#include "a.h"\n#include <lib/b.h>\nint main() { return twice(work(1)); }\n',
        "a.h": '#pragma once\n#include "include/lib/b.h"\nstatic int twice(int n) { return 2 * n; }\n',
        "include/lib/b.h": """
            /* No register can hold this operand. */
            #ifndef B_H
            #define B_H
            int work(int n) { __asm__ volatile("" : : "i"(n)); return n; }
            #endif  // B_H
        """,
    }
    monkeypatch.chdir(make_project(tmp_path, files))
    result = shrink.reduce("main.c", run="gcc -Iinclude -c {} -o /dev/null")
    (tmp_path / "a.h").unlink()
    shutil.rmtree(tmp_path / "include")
    assert "impossible constraint" in rerun(result).stderr and "-I" not in result.command
    assert "#" not in result.output.read_text() and "twice" not in result.output.read_text()
