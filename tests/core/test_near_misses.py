"""A script with a kernel and a check of its own gets a near miss of itself as its control."""

import subprocess
import sys

import pytest
from core.python_support import IMPORTS, offers_on, view_of
from support import needs_triton_36, write

import shrink
from shrink.passes.python import PYTHON, guards, variations
from shrink.passes.python.analysis.program import Program

COMPILED = f"""\
import re
{IMPORTS}@triton.jit
def k(p, BLOCK: tl.constexpr):
    tl.store(p + tl.arange(0, BLOCK), 1)
source = triton.compiler.ASTSource(k, {{"p": "*fp16"}}, {{"BLOCK": 64}})
ptx = triton.compile(source, options={{"num_warps": 4}}).asm["ptx"]
stores = re.findall("st.global", ptx + "x" * 2)
if len(stores) < 4:
    raise RuntimeError("too few stores")
"""
# The last elements are left out unless the size is a whole number of blocks.
TAIL = f"""\
import os
os.environ["TRITON_INTERPRET"] = "1"
{IMPORTS}@triton.jit
def k(x, y, n):
    at = tl.program_id(0) * 4 + tl.arange(0, 4)
    tl.store(y + at, tl.exp(tl.load(x + at, at < n)), at < n)
x, y = torch.arange(7) / 9, torch.zeros(7)
k[7 // 4,](x, y, 7)
torch.testing.assert_close(y, x.exp())
"""


def test_settings_are_varied_but_the_check_is_not():
    found = list(variations.settings(Program(COMPILED)))
    assert found[0] == ("4", ("8",)) and {("'*fp16'", ("'*fp32'",)), ("64", ("128",))} <= set(found)
    varied = variations.varied(COMPILED, "4", "8", spare_check=True)
    assert varied == COMPILED.replace('"num_warps": 4', '"num_warps": 8')


def test_a_check_is_frozen_back_to_what_triton_gave_it():
    program = Program(COMPILED)
    frozen = [COMPILED[start:end] for start, end in guards.own_check(program)]
    assert frozen == ["len(stores) < 4", 'stores = re.findall("st.global", ptx + "x" * 2)']


def test_no_edit_changes_the_check_or_loses_the_varied_literal():
    view = view_of(COMPILED, failure="mismatch", controlled="yes", varied="64")
    texts = [text for it in PYTHON.passes for text in offers_on(it.name, view)]
    assert any('"num_warps"' not in it for it in texts)
    assert all(
        "64" in it and 'ptx + "x" * 2' in it for it in texts if "tl.arange" in it and "ptx =" in it and "raise" in it
    )


@needs_triton_36
@pytest.mark.slow
def test_a_kernel_and_its_reference_shrink_in_step_under_another_size(tmp_path):
    result = shrink.reduce(write(tmp_path / "tail.py", TAIL), jobs=1, passes=["cut-in-step"])
    text = result.output.read_text()
    assert result.controls[:2] == ("the same script with 8 for 7", "the same script with 20 for 7")
    assert "exp" not in text and "7 // 4" in text


@needs_triton_36
def test_in_float32_a_tensor_is_not_its_own_reference():
    script = "from shrink.guest.probes import copies\ncopies.install()\nimport torch\nx = torch.ones(1)\n"
    script += "assert x.float() is not x and x.to(dtype=torch.float32) is not x and x.to('cpu') is x"
    subprocess.run([sys.executable, "-c", script], check=True)
