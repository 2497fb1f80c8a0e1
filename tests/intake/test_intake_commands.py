import json
import os
import shlex
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shrink.core.command import fill
from shrink.intake.commands import find_commands
from shrink.intake.tools import installed_forms, missing_programs


@pytest.mark.parametrize(
    ("text", "run"),
    [
        ("$ CUDA_LAUNCH_BLOCKING=1 python3.11 repro.py --size 4", "CUDA_LAUNCH_BLOCKING=1 python {} --size 4"),
        ("(env) ada@box:~/src$ python ./bugs/a.py 2>&1 | tee log", "python {}"),
        (
            "export TRITON_INTERPRET=1\nCUDA_VISIBLE_DEVICES=3 PYTHONPATH=. time python a.py",
            "TRITON_INTERPRET=1 python {}",
        ),
        ("Running `python -m pytest -k dot test_a.py` fails", "python -m pytest --tb=native -k dot {}"),
        ("pytest tests/test_a.py::Dots::test_dot -x", "python -m pytest --tb=native {} -k test_dot -x"),
        ("When I run python a.py it crashes", "python {}"),
        ("The command is: tile-opt --lower file.mlir. Two issues arise.", "tile-opt --lower {}"),
        ("mlir-opt a.mlir \\\n  --cse \\\n  -o /home/ada/out.mlir", "mlir-opt {} --cse -o out.mlir"),
        ("mlir-opt \u2014cse \u2013test=\u201ca b\u201d a.mlir", "mlir-opt --cse '--test=a b' {}"),
        ("llc -o - <in>.ll -mcpu=sm_80", "llc -o - {} -mcpu=sm_80"),
        ("Program arguments: /opt/bin/llc -o /app/output.s <source>", "llc -o output.s {}"),
        ("mlir-opt <your file.mlir> --cse", "mlir-opt {} --cse"),
        ("mlir-opt --cse ./min.txt -o out.txt", "mlir-opt --cse {} -o out.txt"),
        ("llc -o - -O2 -", "llc -o - -O2 {}"),
        ("cat a.mlir | mlir-opt --cse", "mlir-opt --cse {}"),
        ("mlir-opt --cse < a.mlir > out.txt", "mlir-opt --cse {}"),
        ("mlir-opt --cse a.mlir | ~/bin/mlir-translate --to-x | less", "mlir-opt --cse {} | mlir-translate --to-x"),
        ("// RUN: not --crash mlir-opt %s --cse | FileCheck %s", "mlir-opt {} --cse"),
        (
            "0.\tProgram arguments: mlir-opt --pass-pipeline=builtin.module(a{x=1 y=2}, b) t.mlir",
            "mlir-opt '--pass-pipeline=builtin.module(a{x=1 y=2}, b)' {}",
        ),
        ("$ tilec --target x86 kernel.mlir", "tilec --target x86 {}"),
        ("llc-19 -mtriple=amdgcn a.ll -o /dev/null", "llc-19 -mtriple=amdgcn {} -o /dev/null"),
        ("nvcc -arch=sm_90 a.cu && ./a.out 3", "nvcc -arch=sm_90 {} && ./a.out 3"),
        ("python a.py; touch marker", "python {}"),
        ("python a.py && touch marker", "python {}"),
        ("python a.py $(touch marker)", "python {}"),
        ("python a.py `touch marker`", "python {}"),
        ("python a.py $HOME *", "python {} '$HOME' '*'"),
    ],
)
def test_a_command_keeps_only_its_arguments(text, run):
    assert [command.run for command in find_commands(text)] == [run]


@pytest.mark.parametrize(
    "text",
    ["$ cat a.mlir", "$ rm -f a.py", "$ sh -c 'x a.py'", "python version: 3.11", "mlir-opt --version", "opt in to it"],
)
def test_other_lines_are_no_commands(text):
    assert find_commands(text) == []


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text("a$*~;&|<>{}()'\" #!=", max_size=6), min_size=1, max_size=3))
def test_a_shell_gives_the_program_exactly_the_reported_words(values):
    words = [f"--x={value}x" for value in values if "$(" not in value]
    (command,) = find_commands(f"$ python a.py {shlex.join(words)}")
    echo = shlex.join([sys.executable, "-S", "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"])
    shell = subprocess.run(["sh", "-c", echo + fill(command.run, "a.py").removeprefix("python")], capture_output=True)
    assert json.loads(shell.stdout) == ["a.py", *words]


def test_a_missing_tool_is_replaced_by_its_installed_versions(tmp_path):
    for name in ("x-opt-9", "x-opt-19", "x-translate-19", "x-opt-old"):
        (tmp_path / name).touch(0o755)
    path = os.fspath(tmp_path)
    assert installed_forms("A=1 x-opt 'a | b' {}", path) == ["A=1 x-opt-19 'a | b' {}", "A=1 x-opt-9 'a | b' {}"]
    assert installed_forms("x-opt {} | x-translate", path) == ["x-opt-19 {} | x-translate-19"]
    assert installed_forms("x-opt-17 {}", path) == ["x-opt-17 {}"]
    assert missing_programs("x-opt-17 {} 2>&1 && ./a.out | x-opt-9 | python b.py", path) == ["x-opt-17"]


@pytest.mark.parametrize(
    ("is_link", "tools"), [(True, ["llc-22", "llc", "llc-9"]), (False, ["llc", "llc-22", "llc-14", "llc-9"])]
)
def test_other_versions_are_tried_beside_the_usual_one(tmp_path, is_link, tools):
    for name in ("llc-9", "llc-14", "llc-22", "own-build"):
        (tmp_path / name).touch(0o755)
    (tmp_path / "llc").symlink_to("llc-14" if is_link else "own-build")
    assert installed_forms("llc -O2 {}", str(tmp_path)) == [f"{it} -O2 {{}}" for it in tools]
