"""The last check blames a variable or a place only where it is not chance."""

import pytest
from support import write

import shrink
from shrink.core.errors import Unverified

# No edit keeps the failure. Under the result's name, the runs that are listed pass by "chance".
TOOL = """
grep -qx bug "$1" || exit 0
case $1 in *.min.*) echo >> {count}; case $(wc -l < {count}) in {passing}) exit 0; esac; esac
echo 'error: boom'; exit 1
"""


def reduced(folder, passing):
    (folder / "count").mkdir()
    tool = write(folder / "tool.sh", TOOL.format(count=folder / "count/runs", passing=passing))
    return shrink.reduce(write(folder / "input.txt", "bug\n"), run=f"sh {tool} {{}}", jobs=1, allow_write=["count"])


@pytest.mark.parametrize("passing", ["1", "1|3", "1|2", "1|2|3|4|5"])
def test_runs_that_pass_by_chance_blame_neither_a_variable_nor_the_place(tmp_path, monkeypatch, passing):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INNOCENT", "1")
    result = reduced(tmp_path, passing)
    assert result.command == f"sh {tmp_path / 'tool.sh'} {{}}"
    assert any("flaky" in it for it in result.notes)


def test_a_failure_that_does_depend_on_its_name_is_said_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Unverified, match="depends on its own name or folder"):
        reduced(tmp_path, "*")


@pytest.mark.parametrize("signature", ["Fatal Python error: Segmentation fault", "Segmentation fault"])
def test_the_command_turns_on_pythons_crash_report_only_if_the_signature_is_in_it(tmp_path, signature):
    file = write(tmp_path / "bug.py", "import ctypes, faulthandler\nfaulthandler.enable()\nctypes.string_at(0)\n")
    result = shrink.reduce(file, signature=signature, jobs=1)
    assert "faulthandler" not in result.output.read_text()
    assert result.command.startswith("PYTHONFAULTHANDLER=1 ") == signature.startswith("Fatal")
