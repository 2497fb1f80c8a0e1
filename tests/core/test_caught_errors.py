"""Scripts that catch a real error of Triton's front end."""

import pytest
from support import needs_triton_36, rerun, write

import shrink

pytestmark = needs_triton_36
ERROR = "arange's range must be a power of 2"
HEAD = """\
import sys, triton, triton.language as tl

@triton.jit
def kernel(p):
    tl.store(p + tl.arange(0, 3), 0)

def build():
    source = triton.compiler.ASTSource(kernel, {"p": "*fp32"})
    triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32))

"""


def checked(folder, rest, **options):
    return shrink.reduce(write(folder / "bug.py", HEAD + rest), check=True, jobs=1, **options)


@pytest.mark.parametrize(
    ("rest", "signature"),
    [
        ("try:\n    build()\nexcept Exception:\n    raise RuntimeError('no kernel') from None\n", "no kernel"),
        ("try: build()\nexcept: raise SystemExit(2)\n", ()),
        ("try:\n    build()\nexcept (OSError, triton.CompilationError) as error:\n    print(error.__cause__)\n", ERROR),
        ("ok = True\ntry:\n    build()\nexcept Exception:\n    ok = False\nassert ok, 'a step failed'\n", ()),
    ],
    ids=["reworded", "silent exit", "printed", "flag"],
)
def test_the_failure_is_the_error_that_was_caught(tmp_path, rest, signature):
    assert ERROR in checked(tmp_path, rest, signature=signature).signature


@pytest.mark.parametrize(
    ("handler", "signature"), [("size = len(sys.argv)", ()), ("pass", "too small")], ids=["fallback", "signature"]
)
def test_a_later_failure_with_a_cause_of_its_own_stays(tmp_path, handler, signature):
    rest = f"size = 1\ntry:\n    build()\nexcept Exception:\n    {handler}\nassert size > 5, 'too small'\n"
    assert checked(tmp_path, rest, signature=signature).signature == "AssertionError: too small"


def test_a_signature_finds_any_error_that_is_caught(tmp_path):
    text = "try:\n    int('x')\nexcept ValueError:\n    print('no')\n"
    result = shrink.reduce(write(tmp_path / "bug.py", text), signature="invalid literal", check=True, jobs=1)
    assert result.signature.startswith("ValueError: invalid literal")


@pytest.mark.slow
def test_the_result_shows_the_error_from_behind_two_handlers(tmp_path):
    rest = """
def step():
    try:
        build()
    except Exception as error:
        raise ValueError("the step failed") from None

try:
    step()
except ValueError as error:
    sys.exit(f"giving up: {error}")
"""
    result = shrink.reduce(write(tmp_path / "bug.py", HEAD + rest), level="kernel", jobs=1)
    assert ERROR in rerun(result).stderr and "except" not in result.output.read_text()
    assert any("catches an error" in note for note in result.notes)
