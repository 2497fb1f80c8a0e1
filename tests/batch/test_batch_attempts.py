"""What is tried when a report's error does not show as posted."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from batch.batch_support import batch, needs_sandbox, report, write
from support import needs_triton_36, shrink_command

from shrink.batch import diagnosis
from shrink.batch.attempts import Attempt, follow_ups
from shrink.batch.rows import Status
from shrink.core.errors import NotReproduced, Rounding
from shrink.intake import extract
from shrink.intake.tools import TRITON_OPT

MODEL = "import torch\nx = torch.ones(3, device='cuda:0').cuda()\nprint(torch.compile(torch.sin)(x))"
KERNEL = "import torch, triton\n@triton.jit\ndef k(p): pass\nk[(1,)](torch.ones(1, device='cuda'))"
LOWERING = '  File "/x/torch/_inductor/lowering.py", line 9, in fold\nKeyError: 0'
TTIR = """\
tt.func public @fill(%out: !tt.ptr<f32>) {
  %v = arith.constant dense<3.0> : tensor<64xf32>
  %lanes = tt.make_range {end = 64 : i32, start = 0 : i32, tt.contiguity = dense<-2> : tensor<1xi32>} : tensor<64xi32>
  %p = tt.splat %out : !tt.ptr<f32> -> tensor<64x!tt.ptr<f32>>
  %q = tt.addptr %p, %lanes : tensor<64x!tt.ptr<f32>>, tensor<64xi32>
  tt.store %q, %v : tensor<64x!tt.ptr<f32>>
  tt.return
}
"""
TO_GPU = "--convert-triton-to-tritongpu='target=cuda:90 num-warps=2'"


def posted(tmp_path, page):
    found = extract(str(write(tmp_path, {"a.md": page}) / "a.md"), tmp_path / "found")
    return Attempt(**vars(found)), found.file.read_text()


def tried_next(tmp_path, page, status, observed=None):
    return list(follow_ups(*posted(tmp_path, page), status, NotReproduced("", observed=observed)))


def test_a_gpu_script_moves_to_the_cpu_only_for_an_error_of_the_compiler(tmp_path):
    (moved,) = tried_next(tmp_path, report(MODEL, LOWERING), Status.NEEDS_GPU, "no driver")
    assert b"torch.ones(3, device='cpu').cpu()" in moved.contents[moved.file.name]
    for error in ("AssertionError: Tensor-likes are not close!", "RuntimeError: CUDA error: misaligned address"):
        assert not tried_next(tmp_path, report(MODEL, error), Status.NEEDS_GPU, "no driver")


def test_an_error_of_tritons_interpreter_is_looked_for_in_the_interpreter(tmp_path):
    page = report(KERNEL, "triton.runtime.errors.InterpreterError: TypeError('no len')")
    (moved,) = tried_next(tmp_path, page, Status.NEEDS_GPU, "no driver")
    assert (moved.run, moved.target, moved.file.name) == ("TRITON_INTERPRET=1 python {}", None, "repro_cpu.py")


@pytest.mark.parametrize(
    ("title", "log", "flag", "signature"),
    [
        ("Recompiles on each call", "[0/1] [__recompiles]   - 0/0: n == 12  # f.py:3", "recompiles", (r"n\s+==\s+",)),
        ("Graph break in sorted", "[__graph_breaks] Graph Break Reason: Bad key", "graph_break", ()),
        ("Graph break", "[__graph_breaks] Reason: Unsupported: builtin len", "graph_break", (r"builtin\s+len",)),
        ("f does not recompile after a change", "", "wrong", ()),
        ("sin gives incorrect values", "", "wrong", ()),
    ],
)
def test_a_title_says_what_to_look_for_in_a_script_that_passes(tmp_path, title, log, flag, signature):
    page = f"# {title}\n{report(MODEL)}```\n{log}\n```"
    (attempt,) = tried_next(tmp_path, page, Status.NOT_REPRODUCED)
    assert (attempt.flags, attempt.signature) == ((flag,), signature)
    assert not tried_next(tmp_path, page.replace(title, "A crash"), Status.NOT_REPRODUCED)


def test_a_wrong_result_does_not_answer_a_report_of_a_crash(tmp_path):
    errors = (LOWERING, "AssertionError: Tensor-likes are not close!")
    pages = (f"# Eager and compiled differ\n{report(MODEL, it)}" for it in errors)
    assert [[it.flags for it in tried_next(tmp_path, page, Status.NOT_REPRODUCED)] for page in pages] == [
        [],
        [("wrong",)],
    ]


def test_rounding_is_a_status_of_its_own(tmp_path):
    rounding = Rounding("both are as near", difference=1e-7, compiled_error=1e-7, eager_error=1e-7)
    # As it comes out of the sandbox.
    refusal = NotReproduced(str(rounding), cause=rounding.cause)
    verdict = diagnosis.of_error(refusal, *posted(tmp_path, report(MODEL)), has_gpu=False)
    assert verdict == (Status.ROUNDING, "this is rounding, not a bug: both are as near")


def test_a_gpu_script_that_quotes_no_error_is_compared_with_eager_mode_on_the_cpu(tmp_path):
    (attempt,) = tried_next(tmp_path, report(MODEL), Status.NEEDS_GPU)
    assert attempt.flags == ("wrong",) and b"cuda" not in attempt.contents[attempt.file.name]


@pytest.mark.slow
@needs_sandbox
def test_a_fragment_of_a_torch_script_leaves_no_result(tmp_path):
    page = report("import torch\nprint(torch.compile(model)(torch.ones(2)))")
    item = batch(write(tmp_path / "in", {"a.md": page}), "-o", tmp_path / "out", "-j", 1, "--budget", 3)["a.md"]
    assert item["status"] == "no-reproducer" and not list((tmp_path / "out").rglob("*.min.py"))


@needs_sandbox
def test_an_error_that_the_script_catches_and_prints_is_reduced(tmp_path):
    code = "import json\ntry:\n    json.loads('[1,')\nexcept Exception as error:\n    print(repr(error))"
    page = f"{report(code)}It prints:\n```\nJSONDecodeError: Expecting value: line 1 column 4 (char 3)\n```"
    item = batch(write(tmp_path / "in", {"a.md": page}), "-o", tmp_path / "out", "-j", 1, "--budget", 20)["a.md"]
    assert (item["status"], "except" in Path(item["output"]).read_text()) == ("reduced", False)
    assert "catches an error" in Path(item["report"]).read_text()


@needs_triton_36
def test_the_stand_in_for_triton_opt_takes_options_and_pipelines_and_refuses_other_passes(tmp_path):
    def run(*flags):
        return subprocess.run([sys.executable, TRITON_OPT, *flags], input=TTIR, capture_output=True, text=True)

    printed = run("--pass-pipeline=builtin.module(cse,convert-triton-to-tritongpu{target=cuda:90 num-warps=2})").stdout
    assert '"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "cuda:90"' in printed
    assert run("--convert-triton-to-tritongpu=gpu-target=cuda:90 num-warps=2").stdout == printed
    refused = run("--tritongpu-pipeline=no-such-option=1")
    assert (refused.returncode, "no binding for --tritongpu-pipeline" in refused.stderr) == (1, True)


@needs_sandbox
@needs_triton_36
def test_ir_for_triton_opt_runs_on_the_wheel(tmp_path):
    command = f"build/bin/triton-opt a.mlir {TO_GPU} --tritongpu-coalesce"
    log = "triton-opt: SparseAnalysis.h:9: Assertion `ValueT::join(newValue, rhs) == newValue && ...' failed."
    write(tmp_path, {"a.md": f"```mlir\n{TTIR}```\n```\n$ {command}\n{log}\n```"})
    result = json.loads(shrink_command("a.md", "--budget", 0.1, "-j", 1, "--json", cwd=tmp_path).stdout)
    line = result["command"].replace("{}", result["output"])
    assert "to be monotonic" in subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True).stderr
    assert "write triton-opt in place of" in (tmp_path / result["report"]).read_text()
