"""What cannot be made one file ends as the fewest files, each reduced."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import make_project, shrink_command, snapshot

from shrink.core.case import Case
from shrink.core.files import members, packed

# No slice has the crash, which leaves no record, and no analysis can tell which modules are imported.
PLUGINS = {
    "main.py": """
        import importlib
        for name in ("text", "memory"):
            print(importlib.import_module("plugins." + name).start())
    """,
    "plugins/text.py": "def start(): return 'text'",
    "plugins/memory.py": """
        import ctypes
        UNUSED = [1, 2, 3]
        def describe(size):
            return f"{size} bytes"
        def start():
            print(describe(8))
            return ctypes.string_at(8)
    """,
}
ROWS = "".join(f"row{number},{'1.5' if number == 4 else number}\n" for number in range(6))


def reduced(folder, *arguments):
    """The answer, and how the result ends with nothing but its own files."""
    before = set(folder.iterdir())
    done = shrink_command(*arguments, cwd=folder)
    assert done.returncode == 0, done.stderr
    said, empty = json.loads(done.stdout), folder.with_name("empty")
    empty.mkdir()
    for path in filter(lambda it: it.is_file(), set(folder.iterdir()) - before):
        shutil.copy(path, empty)
    command = said["command"].replace("{}", said["output"])
    return said, subprocess.run(f"ulimit -c 0; {command}", shell=True, cwd=empty, capture_output=True, text=True)


def texts_in(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: opened.read(name).decode() for name in opened.namelist() if opened.read(name)}


OPTIONS = ("--json", "--python", sys.executable, "--budget", 120)


def test_every_file_counts_in_the_order_of_cases():
    case = Case("a.py", "'m.zip'", "python {}", {"m.zip": packed({"b.py": b"x = 1\n", "c.txt": b"1 2 3"})})
    shorter, less_data, fewer = (
        case.with_files(it) for it in ({"m.zip/b.py": "x\n"}, {"m.zip/c.txt": "1"}, {"m.zip/c.txt": None})
    )
    assert shorter.simpler_than(case) and less_data.simpler_than(case) and fewer.simpler_than(less_data)
    assert (case.tokens - shorter.tokens, case.tokens - less_data.tokens) == (2, 0)
    assert members(fewer.files) == {"m.zip/b.py": b"x = 1\n"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "archive"),
    [
        (("run", *OPTIONS, "--", sys.executable, "main.py"), "repro-modules.zip"),
        (("main.py", *OPTIONS), "main.min.copy-modules.zip"),
    ],
    ids=["a command", "a file"],
)
def test_modules_that_cannot_be_joined_are_reduced(tmp_path, arguments, archive):
    project = make_project(tmp_path / "project", PLUGINS)
    said, alone = reduced(project, *arguments)
    assert alone.returncode in (-11, 139)
    ((name, text),) = texts_in(project / archive).items()
    assert name == "plugins/memory.py" and "string_at" in text and "describe" not in text and "UNUSED" not in text
    assert text in (project / said["report"]).read_text()
    assert said["tokens_after"] < said["tokens_before"] and not any("still imports" in it for it in said["notes"])


@pytest.mark.slow
def test_modules_that_read_data_are_unpacked_with_it(tmp_path):
    files = {**PLUGINS, "plugins/address.txt": "# where to read\n8\n", "plugins/unread.txt": "private"}
    files["plugins/memory.py"] = """
        import ctypes, pathlib
        def start():
            return ctypes.string_at(int(pathlib.Path(__file__).with_name("address.txt").read_text().split()[-1]))
    """
    project = make_project(tmp_path / "project", files)
    _, alone = reduced(project, "run", *OPTIONS, "--", sys.executable, "main.py")
    assert alone.returncode in (-11, 139)
    texts = texts_in(project / "repro-data.zip")
    assert texts.pop("repro-data/plugins/address.txt").split() == ["8"] and list(texts) == [
        "repro-data/plugins/memory.py"
    ]


@pytest.mark.parametrize(
    ("last_line", "copy"),
    [
        ("    int(line.split(',')[-1])", "1.5\n"),
        pytest.param("    assert '.' not in line", None, marks=pytest.mark.slow),
    ],
    ids=["an exception", "a check, which would fail on other data too"],
)
def test_a_data_file_is_copied_and_reduced(tmp_path, last_line, copy):
    project = make_project(
        tmp_path / "project", {"r.py": f"for line in open('rows.csv'):\n{last_line}\n", "rows.csv": ROWS}
    )
    before = snapshot(project)
    said, alone = reduced(project, "r.py", *OPTIONS, "--pass", "delete-lines", "--pass", "delete-tokens")
    assert (project / "rows.csv").read_text() == ROWS
    if copy:
        assert (project / "r.min.copy-rows.csv").read_text() == copy and said["signature"] in alone.stderr
    else:
        assert snapshot(project) == before and any("uses rows.csv" in it for it in said["notes"])
