"""Commands that run a compiler on IR."""

import json
import os
import shutil

import pytest
from run.run_support import ENVIRONMENT, capture
from support import needs, shrink_command, write

IREE = os.environ.get("SHRINK_TEST_IREE")
CYCLE = """
@unused = global i32 7
@a = addrspace(1) global ptr addrspace(1) @b
@b = addrspace(1) global ptr addrspace(1) @a
define i32 @f(i32 %x) {
  ret i32 %x
}
"""
LLC = "llc-22 -mtriple=nvptx64-nvidia-cuda"
NO_ENTRY = "could not find a nested named sequence"


@needs("llc-22")
@needs("make")
def test_a_build_step_that_pipes_its_ir_ends_as_that_ir_and_its_run_line(tmp_path):
    write(tmp_path / "model.txt", CYCLE)
    rules = f"\techo 'declare void @g()' | {LLC} -o good.ptx\n\tcat model.txt | {LLC} -o model.ptx\n"
    (tmp_path / "Makefile").write_text(f"all:\n{rules}")
    done = shrink_command("run", "--json", "-j", 1, "--", "make", cwd=tmp_path, env=ENVIRONMENT)
    result = json.loads(done.stdout)
    assert "Circular dependency" in result.get("signature", ""), done.stderr
    text = (tmp_path / "repro.min.ll").read_text()
    assert "RUN: llc-22" in text and "model.ptx" not in text and "define" not in text
    assert ".version" in (tmp_path / "good.ptx").read_text()


@needs("llc-22")
def test_a_tool_that_python_starts_by_its_path_with_no_environment_and_hides(tmp_path):
    call = [shutil.which("llc-22"), *LLC.split()[1:], "step.ll", "-o", "step.ll"]
    write(tmp_path / "step.ll", CYCLE)
    write(
        tmp_path / "build.py", f"import subprocess\nsubprocess.run({call}, env={{}}, capture_output=True, check=True)"
    )
    command = capture(tmp_path, "python", "build.py")
    assert "Circular dependency" in command.signature().failure.message and "SIGABRT" in command.outcome.stderr
    assert "tool.py" not in command.outcome.stderr
    case = next(command.candidates()).case
    assert (case.text, case.command) == (CYCLE.lstrip(), f"{LLC} {{}} -o /dev/null")


@needs("llc-22")
def test_a_tool_that_a_shell_starts_by_its_path_is_read_from_its_crash(tmp_path):
    file = write(tmp_path / "step.ll", CYCLE)
    command = capture(tmp_path, "sh", "-c", f"{shutil.which('llc-22')} {LLC.split()[1]} {file} -o out.ptx; exit 2")
    assert next(command.candidates()).case.command == f"{LLC} {{}} -o /dev/null"


@needs("llc-22")
def test_a_response_file_is_spelled_out_and_a_flags_file_keeps_its_place(tmp_path):
    write(tmp_path / "step.ll", CYCLE)
    write(tmp_path / "times.txt", "")
    write(tmp_path / "flags.rsp", f"{LLC.split()[1]}\n'step.ll' -info-output-file=times.txt\n")
    command = capture(tmp_path, "sh", "-c", "llc-22 @flags.rsp -o out.ptx")
    assert next(command.candidates()).case.command == f"{LLC} {{}} -info-output-file={tmp_path}/times.txt -o /dev/null"


@pytest.mark.skipif(not IREE, reason="needs IREE in SHRINK_TEST_IREE; .ci/run installs it")
def test_python_bindings_in_an_interpreter_that_has_no_shrink(tmp_path):
    write(
        tmp_path / "lower.py",
        """
        from iree.compiler import ir, passmanager
        with ir.Context():
            module = ir.Module.parse("func.func @f() { return }")
            for pipeline in "cse", "transform-interpreter":
                passmanager.PassManager.parse(f"builtin.module({pipeline})").run(module.operation)
        """,
    )
    done = shrink_command("run", "--json", "--check", f"{IREE}/python", "lower.py", cwd=tmp_path, env=ENVIRONMENT)
    result = json.loads(done.stdout)
    assert NO_ENTRY in result.get("signature", ""), done.stderr
    assert result["command"].startswith(f"{IREE}/python") and "transform-interpreter" in result["command"]
