"""Which cards and how much of a machine shrink takes. The GPUs are those of a stand-in nvidia-smi."""

import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from itertools import pairwise
from unittest.mock import Mock

import pytest
from support import make_project, write

from shrink.core.case import Case
from shrink.core.options import Options
from shrink.core.profile import Profile
from shrink.runners import gpus, resources
from shrink.runners.executor import Executor
from shrink.runners.job import Job, Outcome
from shrink.runners.local import LocalRunner, Setup

CARDS = """\
0, GPU-aa11-0, H100, 80000, Default
1, GPU-aa22-1, H100, 100, Default
2, GPU-bb33-2, H100, 80000, Exclusive_Process
"""
ON_GPU = Profile(python_processes=1, gpu_processes=1, peak_bytes=1 << 30)
# Reduces a file with the GPU locks in a folder of the test's, and says that each first run used the GPU.
SHRINK_ON_A_STAND_IN = """
import pathlib, sys, shrink
from shrink.runners import gpus, usage
gpus.LOCK_FOLDER = pathlib.Path("locks").absolute()
usage._has_gpu_open = lambda pid: True
shrink.reduce(sys.argv[1], jobs=4, allow_write=["seen"])
"""


@pytest.fixture
def cards(tmp_path, monkeypatch):
    write(make_project(tmp_path, {"bin/": "", "locks/": ""}) / "bin/nvidia-smi", f"#!/bin/sh\nprintf '{CARDS}'").chmod(
        0o755
    )
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpus, "LOCK_FOLDER", tmp_path / "locks")
    resources.installed_gpus.cache_clear()
    yield
    resources.installed_gpus.cache_clear()


@pytest.mark.parametrize(
    ("visible", "expected"),
    [
        (None, "012"),
        ("", ""),
        ("2,0", "20"),
        ("0,-1,2", "0"),
        ("1,7,0", "1"),
        ("GPU-bb", "2"),
        ("GPU-aa", ""),
    ],
)
def test_visible_cards_are_read_as_cuda_reads_them(cards, visible, expected):
    assert "".join(gpu.uuid[-1] for gpu in resources.gpus_named(visible)) == expected


def test_a_mig_instance_is_one_card_and_an_exclusive_card_takes_one_job(cards):
    assert [gpu.identifier for gpu in resources.gpus_named("MIG-cc44,0")] == ["MIG-cc44"]
    assert resources.jobs_that_fit(resources.gpus_named("2")) == 1


@pytest.mark.parametrize(
    ("most", "profile", "expected"),
    [
        (1, ON_GPU, {"None"}),
        (3, ON_GPU, {"0", "2"}),
        (3, Profile(python_processes=1, gpu_processes=1, devices=frozenset({1})), {"None"}),
    ],
    ids=["by default", "when asked, those with room", "a script that picks its own"],
)
def test_which_cards_jobs_get(cards, most, profile, expected):
    case = Case("r.py", "import os\nprint(os.getenv('CUDA_VISIBLE_DEVICES'))", "python {}", profile=profile)
    with closing(LocalRunner(Setup(jobs=1, gpus=most))) as runner:
        assert {runner.run(Job(case, 60), threading.Event()).stdout.strip() for _ in range(4)} == expected


def test_the_profile_decides_and_not_the_text(cards):
    assert gpus.runs_on_gpu(Case("r.py", "import train", "python {}", profile=ON_GPU))
    assert not gpus.runs_on_gpu(Case("r.py", "x.cuda()", "python {}", profile=Profile(python_processes=1)))


def test_a_script_that_failed_before_it_got_to_the_gpu_still_takes_turns(cards):
    profile = Profile(python_processes=1, libraries=frozenset({"torch"}))
    assert gpus.may_run_on_gpu(Case("r.py", "load(); x.cuda()[index]", "python {}", profile=profile))
    assert not gpus.may_run_on_gpu(Case("r.py", "load(); x[index]", "python {}", profile=profile))


@pytest.mark.parametrize(
    ("first", "takes_turns"),
    [({}, False), ({"recorded": True}, True), ({"hide_gpu": True}, True), ({"stop_at": ("lowering",)}, True)],
    ids=["a plain run", "one that records graphs", "one without the GPU", "one that stops early"],
)
def test_only_a_plain_run_with_no_assert_lets_a_case_run_beside_others(cards, first, takes_turns):
    case = Case("r.py", "x.cuda()[index]", "python {}", profile=ON_GPU)
    runner = Mock(slots=2, run=Mock(return_value=Outcome(0)))
    with closing(Executor(runner, Options(None), time.monotonic())) as executor:
        executor.run(Job(case, **first))
        executor.run(Job(case))
    assert [call.args[0].may_assert for call in runner.run.call_args_list] == [True, takes_turns]


def test_candidates_of_two_commands_that_no_precheck_clears_never_overlap(cards, tmp_path):
    job = f"""
        import sys, time, zlib
        a, b, c = 1, 2, 3
        def work():  # shrink: keep
            start, text = time.monotonic(), sys.argv[0].encode() + open(sys.argv[0], "rb").read()
            time.sleep(0.1)
            print(zlib.crc32(text), start, time.monotonic(), file=open({str(tmp_path / "seen/log")!r}, "a", 1))
        work()  # shrink: keep
        bytes(a - b - c)
    """
    make_project(tmp_path, {"seen/": "", "a.py": job, "b.py": job})
    both = [subprocess.Popen([sys.executable, "-c", SHRINK_ON_A_STAND_IN, it], cwd=tmp_path) for it in ("a.py", "b.py")]
    assert [it.wait() for it in both] == [0, 0]
    # A text that has run with no assert may run again beside others.
    first_runs = {}
    for text, start, end in map(str.split, (tmp_path / "seen/log").read_text().splitlines()):
        first_runs.setdefault(text, (float(start), float(end)))
    assert len(first_runs) > 8
    assert all(earlier[1] < later[0] for earlier, later in pairwise(sorted(first_runs.values())))


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/slurm/job/step", {"slurm/job/cpu.max": "100000 100000", "slurm/memory.max": "1000", "cpu.max": "max 1"}),
        (
            "4:memory:/slurm/job\n3:cpu,cpuacct:/slurm/job",
            {
                "cpu/slurm/cpu.cfs_quota_us": "100000",
                "cpu/slurm/cpu.cfs_period_us": "100000",
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/slurm/job/memory.limit_in_bytes": "1000",
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_limits_of_nested_cgroups_count(own, files, tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "OWN_CGROUPS", write(tmp_path / "own", own))
    monkeypatch.setattr(resources, "CGROUP_ROOT", make_project(tmp_path / "root", files))
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64))
    assert (resources.cores(), resources.free_memory()) == (1, 1000)
