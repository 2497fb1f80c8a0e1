import itertools
import threading
import time
from pathlib import Path

from batch.batch_support import needs_sandbox, report, write
from hypothesis import given, settings
from hypothesis import strategies as st

from shrink.batch.batch import Batch
from shrink.batch.machine import Machine
from shrink.batch.manifest import Manifest
from shrink.batch.progress import Progress
from shrink.batch.rows import Row, Settings, Task
from shrink.batch.schedule import run_tasks
from shrink.batch.store import Store
from shrink.runners import resources
from shrink.runners.job import Cancelled


class Recorder:
    """Workers that only note what they are given."""

    can_resume = True

    def __init__(self, slots, gpu_slots=None, act=lambda task, stop: stop.wait(0.002)):
        self.slots = self.widest = slots
        self.gpu_slots = gpu_slots or slots
        self.act, self.lock = act, threading.Lock()
        self.given, self.busy, self.peaks = [], [], []

    def work(self, task, folder, jobs, stop, tell):
        with self.lock:
            self.given.append((task, jobs))
            self.busy.append((task.on_gpu, jobs))
            self.peaks.append((sum(n for _, n in self.busy), sum(n for gpu, n in self.busy if gpu)))
        try:
            self.act(task, stop)
            return Row("reduced", "")
        finally:
            with self.lock:
                self.busy.remove((task.on_gpu, jobs))


def task(name, **fields):
    return Task(str(name), (), None, 1000, **fields)


def run(tasks, workers, **options):
    return {it.name: row for it, row in run_tasks(tasks, workers, Path(), Progress(), **options)}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.booleans(), max_size=20), st.integers(1, 16), st.integers(1, 16))
def test_every_item_runs_once_within_the_jobs(on_gpu, slots, gpu_slots):
    workers = Recorder(slots, min(slots, gpu_slots))
    rows = run([task(number, on_gpu=it) for number, it in enumerate(on_gpu)], workers)
    assert len(rows) == len(workers.given) == len(on_gpu)
    assert all(jobs >= 1 for _, jobs in workers.given)
    assert all(busy <= workers.slots and gpu <= workers.gpu_slots for busy, gpu in workers.peaks)


def test_heavy_items_start_first_and_few_items_get_all_jobs():
    workers = Recorder(1)
    run([task(weight, weight=weight) for weight in (2, 3, 1)], workers)
    assert [it.name for it, _ in workers.given] == ["3", "2", "1"]
    workers = Recorder(16)
    run([task(number) for number in range(3)], workers)
    assert sorted(jobs for _, jobs in workers.given) == [5, 5, 6]


def test_one_bad_item_does_not_stop_the_rest():
    rows = run([task(0), task(1)], Recorder(1, act=lambda it, stop: 1 / int(it.name)))
    assert (rows["0"].status, rows["1"].status) == ("error", "reduced")


def test_a_long_item_is_resumed_with_the_jobs_that_fell_idle():
    def act(it, stop):
        if it.name == "long" and not it.resume and stop.wait(60):
            raise Cancelled

    workers = Recorder(4, act=act)
    run([task("long", weight=1), *map(task, range(3))], workers, clock=itertools.count(step=20).__next__)
    (first, few), (second, many) = (it for it in workers.given if it[0].name == "long")
    assert (few, first.resume, second.resume) == (1, False, True)
    assert many >= 3
    assert second.budget < first.budget


@needs_sandbox
def test_items_that_report_a_device_assert_take_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "visible_gpus", lambda: (resources.Gpu("0", "made up", 80 << 30),))
    spans = []

    def reduce(item):
        started = time.monotonic()
        time.sleep(0.2)
        spans.append((started, time.monotonic()))
        return Row("not-reproduced", "")

    monkeypatch.setattr("shrink.batch.machine._Item.reduce", reduce)
    page = report("import torch\ntorch.ones(1).cuda()[[3]]", "RuntimeError: CUDA error: device-side assert triggered")
    folder, store = write(tmp_path / "in", dict.fromkeys(("a.md", "b.md"), page)), Store(tmp_path / "out")
    with store.locked():
        Batch(store, Machine(Settings(), 2), Settings(), Manifest(None), False, Progress()).run([str(folder)])
    assert spans[0][1] <= spans[1][0]


@needs_sandbox
def test_items_side_by_side_get_different_gpus(tmp_path, monkeypatch):
    gpus = tuple(resources.Gpu(name, "made up", 80 << 30) for name in ("3", "5"))
    monkeypatch.setattr(resources, "visible_gpus", lambda: gpus)
    code = "import os\ndevice = 'cuda'\nraise ValueError('on ' + os.environ['CUDA_VISIBLE_DEVICES'])"
    folder = write(tmp_path / "in", dict.fromkeys(("a.md", "b.md"), report(code, "KeyError: 'tile'")))
    store = Store(tmp_path / "out")
    with store.locked():
        rows = Batch(store, Machine(Settings(), 2), Settings(), Manifest(None), False, Progress()).run([str(folder)])
    assert sorted(row.reason[-4:] for row in rows) == ["on 3", "on 5"]
