"""Which slices are made first, and which are tried first."""

import functools
import json
import os
import sys

import libcst
import pytest
from slicing.slicing_support import write_project
from support import shrink_command

import shrink
from shrink.driver.capture import handover
from shrink.guest.recorder import calls, sources
from shrink.stages.project.files import Project, other_imports


def test_when_time_runs_out_each_call_is_there_with_imports():
    def plan(name, snapshot):
        made.append(name)
        return [f"{name} = {snapshot.ref(libcst.parse_module)}"]

    made = []
    plans = [functools.partial(plan, name) for name in ("inner", "middle", "outer")]
    record, _ = calls.record(plans, set(), "frames", lambda: len(made) < len(plans))
    imported = [it for it in record["snapshots"] if it["imports_libraries"]]
    assert [it["statements"][0].split()[0] for it in imported] == ["inner", "middle", "outer"]
    assert all('"module": "libcst"' in json.dumps(it) for it in imported)


def test_a_package_beside_its_dist_info_is_a_library(tmp_path):
    files = {"site/Layout-1.0.dist-info/METADATA": "", "site/layout/parts.py": "", "site/own.py": ""}
    site = write_project(tmp_path, files) / "site"
    assert [sources.origin({"__file__": str(site / it)}) for it in ("layout/parts.py", "own.py")] == [
        "library",
        "project",
    ]
    project = Project(tmp_path, ["site"], {})
    assert project.find("own") and not project.find("layout.parts")


def test_when_the_budget_ends_with_no_slice_left_the_message_says_what_more_time_would_buy(tmp_path, monkeypatch):
    monkeypatch.chdir(write_project(tmp_path, {"crash.py": "import ctypes\nctypes.string_at(8)"}))
    monkeypatch.setattr(handover, "LEAST_FIRST_TIMEOUT", 0)
    with pytest.raises(shrink.Unverified, match="more time would go only to its whole program"):
        shrink.run([sys.executable, "crash.py"], budget=1e-6)


WRONG = {
    "site-packages/layout.py": """
        def turn(x):
            return _swap(x)
        def _swap(x):
            return x.t()
    """,
    "check.py": """
        from collections import deque
        import torch
        from layout import turn
        def observe(x, frames):
            frames.append(turn(x))
            return sum(frames)
        def main():
            x = torch.ones(2, 2)
            compiled = torch.compile(observe, backend="eager")
            torch.testing.assert_close(compiled(x, deque([x], 1)), observe(x, deque([x], 1)))
        main()
    """,
}


@pytest.mark.slow
def test_a_library_that_has_no_part_in_a_wrong_result_is_never_taken_in(tmp_path):
    path = os.pathsep.join([str(tmp_path / "site-packages"), os.environ.get("PYTHONPATH", "")])
    variables = {**os.environ, "PYTHONPATH": path, "SHRINK_LOG": str(tmp_path / "log")}
    words = "run", "-j", 1, "--", sys.executable, "check.py"
    done = shrink_command(*words, cwd=write_project(tmp_path, WRONG), env=variables)
    assert done.returncode == 0, done.stderr
    assert not other_imports((tmp_path / "repro.min.py").read_text())
    log = (tmp_path / "log").read_text()
    assert "turn()" in log and "_swap" not in log
