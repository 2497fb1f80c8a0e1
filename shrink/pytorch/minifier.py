"""shrink's graph search behind the signature of `functorch.compile.minifier`, for PyTorch's own minifier flow.

`python -m shrink.pytorch.minifier minifier_launcher.py` runs a launcher with it.
"""

from __future__ import annotations

import contextlib
import io
import queue
import re
import runpy
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any

from shrink.core.case import Case
from shrink.core.edits import Edit, Pass, PassSet, Span, View
from shrink.engine.search import Search
from shrink.interesting.predicate import Verdict
from shrink.interesting.rejection import Reason, Rejection
from shrink.interesting.wording import normalise
from shrink.passes.graph.form import Graph
from shrink.passes.graph.steps import STRUCTURE, Graphs
from shrink.pytorch.live_graph import LiveGraph, Runnable

# PyTorch indents what an isolated test prints, and marks a rank's lines. An error is in a traceback, or is a `repr`.
_PREFIX = re.compile(r"^(?:>>  |\[rank\d+\]: ?)+", re.MULTILINE)
_ERROR = re.compile(r"""^(?:[\w.]*(?:Error|Exception|Failed)\b|torch[\w.]+: |[A-Z]\w+\(['"]).*""", re.MULTILINE)


def install() -> None:
    """Make PyTorch call `minifier` in place of its own."""
    import functorch.compile

    functorch.compile.minifier = minifier


def minifier(
    fail_f: Any,
    inps: Sequence[Any],
    module_fails: Callable[[Any, Sequence[Any]], bool],
    dump_state: Callable[[Any, Sequence[Any]], None] | None = None,
    *,
    save_dir: str | None = None,
    offload_to_disk: bool = False,
    skip_offload: bool = False,
    skip_sanity: bool = False,
    max_granularity: int | None = None,
) -> tuple[Any, Sequence[Any]]:
    """Returns a small graph and inputs for which `module_fails` holds, having passed each step to `dump_state`.

    `offload_to_disk` keeps intermediate values in host memory. `save_dir`, `skip_offload` and `max_granularity` tune
    PyTorch's own search, and are accepted for its callers' sake.
    """
    live = LiveGraph(fail_f, inps, on_host=offload_to_disk)
    graphs = Graphs(_listing)
    subject = _Subject(graphs.case(live.graph), (fail_f, inps), module_fails, dump_state or _print_state)
    if not subject.learn(live.runnable(live.graph, {}) or (fail_f, inps)) and not skip_sanity:
        raise RuntimeError("Input graph did not fail the tester")

    subject.search(graphs.pass_set(STRUCTURE), lambda case: live.runnable(graphs.graph(case), {}))
    graph = graphs.graph(subject.current)
    sizes = live.sizes(graph)
    subject.current = Case("sizes", " ".join(map(str, sizes)), "")
    subject.search(
        _SIZES, lambda case: live.runnable(graph, dict(zip(sizes, map(int, case.text.split()), strict=True)))
    )
    subject.dump_state(*subject.best)
    return subject.best


def _listing(graph: Graph) -> Case:
    """Orders graphs by their operations, then their inputs and outputs."""
    lines = [step.name if step.kind == "input" else f"{step.name} {step.source}" for step in graph.steps]
    return Case("graph", "\n".join(lines), "")


def smaller_sizes(case: Case) -> Iterator[Edit]:
    for index, size in enumerate(re.finditer(r"\d+", case.text)):
        for power in range(1, (int(size[0]) - 1).bit_length()):
            yield Edit.replace(f"{index}: {power}", Span(*size.span()), str(1 << power), group=str(index))


_SIZES: PassSet[Case] = PassSet(lambda case: case, [Pass(smaller_sizes)], lambda case, edit: [edit.apply(case)])


def _print_state(module: Any, inputs: Sequence[Any]) -> None:
    described = [(tuple(it.shape), it.dtype, it.device.type) if hasattr(it, "shape") else it for it in inputs]
    print(f"{module.code}\n# inputs: {described}")


class _Subject:
    """Answers the search from `module_fails`."""

    slots = 1

    def __init__(
        self, case: Case, best: Runnable, module_fails: Callable[..., bool], dump_state: Callable[..., None]
    ) -> None:
        self.current, self.best = case, best
        self.module_fails, self.dump_state = module_fails, dump_state
        self._error = ""
        self._verdicts: dict[str, bool] = {}
        self._build: Callable[[Case], Runnable | None] = lambda case: None
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()

    def learn(self, runnable: Runnable) -> bool:
        fails, self._error = self._ask(runnable)
        return fails

    def _ask(self, runnable: Runnable) -> tuple[bool, str]:
        """PyTorch's testers say yes to any error, but print which."""
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            fails = bool(self.module_fails(*runnable))
        errors = _ERROR.findall(_PREFIX.sub("", printed.getvalue()))
        return fails, normalise(errors[-1]) if errors else ""

    def search(self, passes: PassSet[View], build: Callable[[Case], Runnable | None]) -> None:
        """The search runs beside this thread, which does all that touches PyTorch, as its modes are per thread."""
        self._build = build
        ended: Future[None] = Future()

        def run() -> None:
            try:
                Search(self, passes).run(retry=True)
                ended.set_result(None)
            except BaseException as error:
                ended.set_exception(error)
            self._calls.put(None)

        threading.Thread(target=run, daemon=True).start()
        while call := self._calls.get():
            function, answer = call
            try:
                answer.set_result(function())
            except BaseException as error:
                answer.set_exception(error)
        ended.result()

    def _here(self, function: Callable[[], Any]) -> Any:
        answer: Future[Any] = Future()
        self._calls.put((function, answer))
        return answer.result()

    def _is_interesting(self, case: Case) -> bool:
        runnable = self._build(case)
        return runnable is not None and self._ask(runnable) == (True, self._error)

    @property
    def has_runs_left(self) -> bool:
        return True

    def try_candidate(self, case: Case, cancel: threading.Event) -> Verdict:
        if case.digest not in self._verdicts:
            self._verdicts[case.digest] = self._here(lambda: self._is_interesting(case))
        return Verdict(None if self._verdicts[case.digest] else Rejection(Reason.OTHER_FAILURE))

    def accept(self, case: Case, verdict: Verdict) -> None:
        self.current, self.best = case, self._here(lambda: self._build(case))
        self._here(lambda: self.dump_state(*self.best))

    def working_on(self, what: str) -> None:
        pass


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: python -m shrink.pytorch.minifier minifier_launcher.py [ARGUMENT...]")
    install()
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
