"""What shrink does only when it has cores to spare."""

import itertools
import os
import signal
import subprocess
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest
from support import EXAMPLES, PLAIN_BUG, PLAIN_SIGNATURE, SHRINK, processes_with, rerun, wait_until, write

import shrink
from shrink.core.case import Case
from shrink.core.edits import Edit
from shrink.core.options import Options
from shrink.engine.builders import Builders
from shrink.interesting.baseline import Hooks, establish
from shrink.passes.python import PYTHON, layout
from shrink.runners import resources
from shrink.runners.executor import Executor, OutOfTime
from shrink.runners.job import Cancelled, Job, Outcome
from shrink.runners.local import LocalRunner

DEVICE_ASSERT = "k.py:9: unknown: block: [0,0,0], thread: [1,0,0] Assertion `index out of bounds` failed."
JOB = Job(Case("input.txt", "text", "tool {}"))


def executor_with(run, slots=4):
    return closing(Executor(Mock(slots=slots, run=run), Options(None), time.monotonic()))


def counting():
    numbers = itertools.count(1)
    return lambda job, cancel: Outcome(next(numbers))


def test_an_expected_run_is_made_once_and_answers_once():
    with executor_with(counting()) as executor:
        executor.prefetch([JOB], spare=1)
        executor.prefetch([JOB], spare=1)
        assert [executor.run(JOB).status, executor.run(JOB).status, executor.runs] == [1, 2, 2]


@pytest.mark.parametrize("change", [{"cold": True}, {"fresh": True}, {"probes": ("eager",)}, {"collect": ("*",)}])
def test_an_expected_run_answers_no_other_question(change):
    with executor_with(counting()) as executor:
        executor.prefetch([JOB], spare=1)
        wait_until(lambda: executor.runs == 1)
        executor.run(replace(JOB, **change))
        assert executor.runs == 2


@pytest.mark.parametrize(("slots", "started"), [(1, 0), (2, 1), (4, 3)])
def test_expected_runs_leave_slots_free(slots, started):
    with executor_with(counting(), slots) as executor:
        executor.prefetch([JOB] * 8, spare=1)
        wait_until(lambda: executor.runs >= started)
    assert executor.runs == started


@pytest.mark.parametrize("ended_by", ["the budget", "its time limit"])
def test_an_expected_run_that_was_stopped_is_made_again(ended_by):
    stuck = threading.Event()

    def run(job, cancel):
        if stuck.is_set():
            return Outcome(7)
        stuck.set()
        cancel.wait()
        raise Cancelled

    with executor_with(run) as executor:
        executor.prefetch([JOB], spare=1)
        stuck.wait()
        if ended_by == "the budget":
            executor.stop()
            executor.lift_budget()
        assert executor.run(replace(JOB, timeout=0.05)).status == 7


@pytest.mark.parametrize("killed", [False, True])
def test_builders_give_the_candidates_that_one_process_would(killed):
    text = layout.plain((EXAMPLES / "triton-fp8-scale/input.py").read_text())
    files = {"triton": b"data that the text names"}
    views = [
        PYTHON.parse(Case("k.py", text, "python {}", files, facts={"failure": it})) for it in ("assertion", "mismatch")
    ]
    with closing(Builders(PYTHON, lambda view: view.case, slots=6)) as builders:
        assert builders.pass_set.builds_apart
        for process in builders._processes if killed else ():
            process.kill()
        for view in views:
            edits = [edit for definition in PYTHON.passes for edit in itertools.islice(definition.edits(view), 1)]
            built = [list(builders.pass_set.build(view, edit)) for edit in edits]
            assert any(built) and built == [list(PYTHON.build(view, edit)) for edit in edits]
            assert all(it.files["triton"] is files["triton"] for cases in built for it in cases if it.files)
        assert killed or all(process.poll() is None for process in builders._processes)


def test_a_builder_that_is_still_at_work_does_not_outlast_the_budget():
    view, seconds = PYTHON.parse(Case("k.py", "x = 1\n", "python {}")), iter([0.01] * 2)
    with closing(Builders(PYTHON, lambda view: view.case, 6, lambda: next(seconds))) as builders:
        for process in builders._processes:
            process.send_signal(signal.SIGSTOP)
        with pytest.raises(OutOfTime):
            builders.pass_set.build(view, Edit("nothing"))


def test_many_jobs_reach_the_result_that_one_does(tmp_path):
    file = write(tmp_path / "repro.py", PLAIN_BUG)
    one, many = (shrink.reduce(file, jobs=jobs, output=tmp_path / f"{jobs}.min.py") for jobs in (1, 8))
    assert many.output.read_text() == one.output.read_text() and PLAIN_SIGNATURE in rerun(many).stderr


def test_builders_end_when_shrink_is_killed(tmp_path):
    marker = uuid.uuid4().hex
    write(tmp_path / "repro.py", f"import time\ntime.sleep(0.5)\n{PLAIN_BUG}")
    environment = {**os.environ, "TEST_MARKER": marker, "SHRINK_LOG": "log"}
    with subprocess.Popen([*SHRINK, "repro.py", "--jobs", "8"], cwd=tmp_path, env=environment) as process:
        wait_until(lambda: (tmp_path / "log").exists() and " -> " in (tmp_path / "log").read_text())
        process.send_signal(signal.SIGKILL)
    wait_until(lambda: not processes_with(marker))


class Overlaps:
    """`beside` holds, for each run, how many others were going when it began."""

    def __init__(self):
        self.lock, self.running, self.beside = threading.Lock(), 0, []

    def take_a_moment(self):
        with self.lock:
            self.beside.append(self.running)
            self.running += 1
        time.sleep(0.02)
        with self.lock:
            self.running -= 1


@pytest.mark.parametrize(("log", "alone"), [(DEVICE_ASSERT, True), ("CUDA error: misaligned address", False)])
def test_runs_that_trip_a_device_assert_never_overlap(log, alone, tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "visible_gpus", lambda: (resources.Gpu("0", "made up", 80 << 30),))
    overlaps = Overlaps()

    def run(runner, job, cancel):
        overlaps.take_a_moment()
        return Outcome(1, stderr=log) if "launch(" in job.case.text and "eager" not in job.probes else Outcome(0)

    monkeypatch.setattr(LocalRunner, "run", run)
    monkeypatch.setattr(LocalRunner, "prepare", lambda runner, case: None)
    text = (
        "import torch\nx = torch.ones(64, device='cuda')\nprint(x)\ntorch.compile(torch.launch)(torch.launch(x, 2))\n"
    )
    result = shrink.reduce(write(tmp_path / "model.py", text), jobs=16)
    assert result.tokens_after < result.tokens_before and overlaps.beside[:2] == [0, 0]
    assert (max(overlaps.beside) == 0) == alone == any("one at a time" in note for note in result.notes)


def test_a_candidate_with_a_bad_index_never_gets_to_the_gpu(tmp_path, monkeypatch):
    """Runs that name the GPU are made on the CPU here, and fail as a wrong kernel would while they index."""
    monkeypatch.setattr(resources, "visible_gpus", lambda: (resources.Gpu("0", "made up", 80 << 30),))
    real_run, bad_indices = LocalRunner.run, Counter()

    def run(runner, job, cancel):
        device = "GPU" if "cuda" in job.case.text else "CPU"
        outcome = real_run(runner, replace(job, case=job.case.with_text(job.case.text.replace("cuda", "cpu"))), cancel)
        outcome = replace(outcome, profile=outcome.profile and replace(outcome.profile, gpu_processes=1))
        bad_indices[device] += "IndexError" in outcome.stderr
        faults = device == "GPU" and outcome.passed and "[torch.tensor([" in job.case.text
        return replace(outcome, status=1, stderr="CUDA error: misaligned address") if faults else outcome

    monkeypatch.setattr(LocalRunner, "run", run)
    text = "import torch\ntable = torch.ones(300, device='cuda')\nprint(table[torch.tensor([299])])\n"
    result = shrink.reduce(write(tmp_path / "model.py", text), jobs=2)
    assert result.tokens_after < result.tokens_before
    assert bad_indices["CPU"] > 0 and bad_indices["GPU"] == 0


def test_a_flaky_gpu_failure_is_found_though_its_slow_first_run_passes(monkeypatch):
    monkeypatch.setattr(resources, "visible_gpus", lambda: (resources.Gpu("0", "made up", 80 << 30),))
    fails = itertools.cycle([False, False, False, True])

    def run(job, cancel):
        failed = next(fails)
        return Outcome(int(failed), "", "CUDA error: misaligned address" * failed, seconds=20 if job.cold else 0.1)

    with executor_with(run) as executor:
        assert 0.2 < establish(Case("k.py", "x.cuda()", "python {}"), executor, Hooks()).steadiness.tally.rate < 0.3


def test_after_a_stray_device_assert_runs_go_one_at_a_time_for_a_while():
    overlaps = Overlaps()

    def run(job, cancel):
        overlaps.take_a_moment()
        return Outcome(1, stderr="CUDA error: device-side assert triggered") if job.cold else Outcome(0)

    with executor_with(run) as executor, ThreadPoolExecutor(4) as threads:
        executor.run(replace(JOB, cold=True))
        list(threads.map(executor.run, [JOB] * 6))
        assert executor.slots == 1 and max(overlaps.beside) == 0
        executor.run_all([JOB] * 2)
        assert executor.slots == 4


def test_an_expected_run_that_timed_out_does_not_answer_a_more_patient_question():
    with executor_with(lambda job, cancel: Outcome(1, timed_out=job.timeout < 5)) as executor:
        executor.prefetch([replace(JOB, timeout=1)], spare=1)
        assert not executor.run(replace(JOB, timeout=60)).timed_out
