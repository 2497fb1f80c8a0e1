"""Whole reductions of failures that show only sometimes."""

import itertools
import random
import threading
from collections import Counter

import pytest
from support import write

import shrink
from shrink.core.profile import Profile
from shrink.driver import request
from shrink.runners.job import Outcome


class Dice:
    """A runner whose tool fails as often as `rate` says for the file's words."""

    slots = 1

    def __init__(self, rate, seed):
        self.rate, self.chance = rate, random.Random(seed)

    def run(self, job, cancel: threading.Event):
        hit = self.chance.random() < self.rate(job.case.text.split())
        return Outcome(1, stderr="LLVM ERROR: boom") if hit else Outcome(0)

    def prepare(self, case):
        pass

    def close(self):
        pass


def reduce_with(rate, seed, folder, monkeypatch):
    monkeypatch.setattr(request, "start_runner", lambda *_: Dice(rate, seed))
    file = write(folder / "input.txt", "".join(f"word{number}\n" for number in range(40)))
    return shrink.reduce(file, run="tool {}")


def one_in_five(words):
    """Each of two words makes the failure rarer by going."""
    return 0.2 * ("word7" in words) * (1 if "word21" in words else 0.25) * (1 if "word33" in words else 0.4)


def test_one_in_five_is_reduced_and_stays_as_frequent(tmp_path, monkeypatch):
    results = [reduce_with(one_in_five, seed, tmp_path, monkeypatch).output.read_text().split() for seed in range(20)]
    assert sum(len(words) <= 10 and one_in_five(words) == 0.2 for words in results) >= 19


def test_the_rate_is_reported_with_its_counts(tmp_path, monkeypatch):
    result = reduce_with(one_in_five, 0, tmp_path, monkeypatch)
    hits, runs = result.failed_runs
    assert runs >= 30
    assert hits / runs == pytest.approx(0.2, abs=0.1)
    assert f"It failed in {hits} of {runs} runs" in result.report.read_text()


def test_a_larger_result_that_always_fails_is_preferred(tmp_path, monkeypatch):
    def race(words):
        return ("word7" in words) * (1 if "word21" in words else 0.6)

    results = [reduce_with(race, seed, tmp_path, monkeypatch).output.read_text().split() for seed in range(20)]
    assert results.count(["word7", "word21"]) >= 19


def test_a_steady_failure_pays_little(tmp_path, monkeypatch):
    assert reduce_with(lambda words: "word7" in words, 0, tmp_path, monkeypatch).runs < 30


def test_a_steady_input_is_run_once(tmp_path, monkeypatch):
    sizes = []
    reduce_with(lambda words: sizes.append(len(words)) or "word7" in words, 0, tmp_path, monkeypatch)
    assert sizes.count(40) == 1


def test_a_flaky_input_whose_first_run_fails_is_found_out(tmp_path, monkeypatch):
    def lucky_at_first(runs):
        return lambda words: one_in_five(words) if next(runs) else 1

    for seed in range(10):
        result = reduce_with(lucky_at_first(itertools.count()), seed, tmp_path, monkeypatch)
        assert any("The input is flaky" in note for note in result.notes)
        assert len(result.output.read_text().split()) <= 10


@pytest.mark.parametrize("signature", [(), ("boom",)])
def test_an_error_that_only_the_recorded_run_shows_is_not_the_failure(signature, tmp_path, monkeypatch):
    class Disturbed(Dice):
        def run(self, job, cancel):
            said = "recorder" if job.recorded else "boom" * ("boom" in job.case.text)
            profile = Profile(graphs=int(job.recorded)) if job.observed else None
            return Outcome(bool(said), stderr=f"LLVM ERROR: {said}" * bool(said), warm=not job.cold, profile=profile)

    monkeypatch.setattr(request, "start_runner", lambda *_: Disturbed(None, 0))
    result = shrink.reduce(write(tmp_path / "input.py", "print(1)\nprint('boom')\n"), signature=signature)
    assert "boom" in result.signature and "1" not in result.output.read_text()


def test_an_input_that_hangs_in_forks_alone_goes_on_in_new_processes_after_few_of_them(tmp_path, monkeypatch):
    stuck = []

    class Forks(Dice):
        def run(self, job, cancel):
            if not job.cold:
                stuck.append(job)
                return Outcome(-9, warm=True, timed_out=True)
            return super().run(job, cancel)

    monkeypatch.setattr(request, "start_runner", lambda *_: Forks(lambda words: "word7" in words, 0))
    result = shrink.reduce(write(tmp_path / "input.txt", "".join(f"word{n}\n" for n in range(40))), run="tool {}")
    assert result.output.read_text().split() == ["word7"] and len(stuck) < 20


def test_starting_over_keeps_the_best_so_far_on_disk(tmp_path, monkeypatch):
    runs = Counter()

    def rate(words):
        """Each case fails in every other run. Ctrl-C comes with the first small case after the input's repeats."""
        runs[len(words)] += 1
        runs[tuple(words)] += 1
        if runs[40] > 1 and len(words) < 40:
            raise KeyboardInterrupt
        return "word7" in words and runs[tuple(words)] % 2

    with pytest.raises(KeyboardInterrupt):
        reduce_with(rate, 0, tmp_path, monkeypatch)
    assert runs[40] > 3 and (tmp_path / "input.min.txt").read_text().split() == ["word7"]


def test_a_real_script_that_fails_by_chance(tmp_path):
    file = write(
        tmp_path / "race.py",
        """
        import os, struct
        unused = [n * n for n in range(9)]
        size = 4 - os.urandom(1)[0] % 2
        print(unused)
        struct.unpack("i", bytes(size))
        """,
    )
    result = shrink.reduce(file, jobs=2)
    assert "unused" not in result.output.read_text()
    assert "struct.unpack" in result.output.read_text()


def test_a_step_that_fails_only_in_a_used_context_costs_no_repeats(tmp_path, monkeypatch):
    class Contexts(Dice):
        def run(self, job, cancel):
            reused, words = not (job.fresh or job.cold), job.case.text.split()
            hit = "word7" in words and (reused or "word21" in words)
            return Outcome(int(hit), stderr="LLVM ERROR: boom" * hit, warm=not job.cold, reused=reused)

    monkeypatch.setattr(request, "start_runner", lambda *_: Contexts(None, 0))
    result = shrink.reduce(write(tmp_path / "input.txt", "".join(f"word{n}\n" for n in range(40))), run="tool {}")
    assert result.output.read_text().split() == ["word7", "word21"]
    assert ["used CUDA context" in note for note in result.notes if "Stepping back" in note] == [True]


def test_a_wrong_result_of_random_numbers_without_a_seed_keeps_its_check(tmp_path):
    text = "import numpy as np\nprint(1)\nx = 1 + np.random.rand(3)\nnp.testing.assert_allclose(np.exp(x), x)\n"
    result = shrink.reduce(write(tmp_path / "r.py", text)).output.read_text()
    assert "np.exp(x)" in result and "print" not in result
