"""Records each graph before it compiles or runs, so that a crash loses nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ..compat import compilers, torch_private
from ..compat.failing_nodes import NodeFinder
from ..graph_record import record_dynamic, record_graph, record_inputs, record_state
from ..graph_values import Describer
from ..import_hooks import when_imported
from ..patching import wrap
from .comparing import Compare, GraphComparer
from .errors import note
from .gpu import is_capturing, wait_for_stream
from .log import FAILING_NODES, Log


def hide_from_dynamo(log: Log) -> None:
    def hide(trace_rules: ModuleType) -> None:
        with log.recording():
            compilers.never_trace(trace_rules, os.path.dirname(os.path.dirname(__file__)))

    when_imported(compilers.TRACE_RULES, hide)


class GraphRecorder:
    def __init__(self, log: Log, tensor_bytes: int, *, compares: bool = False) -> None:
        """A graph keeps up to `tensor_bytes` of its inputs."""
        self.log, self.tensor_bytes = log, tensor_bytes
        self.comparer = GraphComparer(log) if compares else None
        self.traced: NodeFinder | None = None
        """Of the graph that Dynamo has handed over last."""

    def install(self) -> None:
        def once_imported(name: str, hook: Callable[[Any], None]) -> None:
            def guarded(module: ModuleType) -> None:
                with self.log.recording():
                    hook(module)

            when_imported(name, guarded)

        once_imported("torch", lambda torch: compilers.around_backends(torch, self._compile))
        once_imported(compilers.DYNAMO_ERRORS, lambda it: compilers.on_untraceable_operation(it, self._keep_so_far))
        once_imported(compilers.INDUCTOR, lambda inductor: compilers.around_lowering(inductor, self._lower))
        once_imported(compilers.AOT_INDUCTOR, lambda it: self._watch_export(it, "aoti_compile_and_package", "aoti"))
        once_imported("torch.export", lambda it: self._watch_export(it, "save", "save"))
        once_imported("torch.export", lambda it: self._watch_export(it.ExportedProgram, "run_decompositions", "core"))

    def _compile(self, compile_it: Callable[[], Any], module: Any, inputs: Any, options: dict[str, Any]) -> Any:
        graph = RecordedGraph(self)
        with self.log.recording():
            options = {**options, "fullgraph": True} if compilers.is_full_graph() else options
            graph.record(module, inputs, options, level="torch")
            self.traced = graph.nodes
            graph.compare = self.comparer.for_graph(module) if self.comparer else None
        compiled = graph.compile(compile_it)
        return compilers.stand_in_for(compiled, graph.watching(compiled)) if graph.facts else compiled

    def _keep_so_far(self) -> None:
        """No backend gets this graph, but its last operation fails there as it did in the program."""
        with self.log.recording():
            if found := compilers.graph_so_far():
                options = {"backend": "eager", **({"fullgraph": True} if compilers.is_full_graph() else {})}
                RecordedGraph(self).record(*found, options, level="torch")

    def _lower(self, compile_it: Callable[[], Any], module: Any, inputs: Any, options: dict[str, Any]) -> Any:
        graph = RecordedGraph(self)
        with self.log.recording():
            graph.record(module, inputs, options, level="aten")
            if self.traced:
                self.traced.note_lowered(module.graph)
        return graph.compile(compile_it)

    def _watch_export(self, owner: Any, name: str, entry: str) -> None:
        def call(original: Any, *arguments: Any, **keywords: Any) -> Any:
            graph = RecordedGraph(self)
            with self.log.recording():
                program = next(it for it in [*arguments, *keywords.values()] if hasattr(it, "graph_signature"))
                options = {key: it for key, it in keywords.items() if key == "inductor_configs" and it}
                weights = len(program.graph_signature.input_specs) - len(program.graph_signature.user_inputs)
                inputs = compilers.flat_inputs(program)
                graph.record(program.graph_module, inputs, options, level="torch", entry=entry, weights=weights)
            return graph.compile(lambda: original(*arguments, **keywords))

        wrap(owner, name, call)


class RecordedGraph:
    """It holds no tensor, so that the program's memory is freed as it would be."""

    def __init__(self, recorder: GraphRecorder) -> None:
        self.log, self.tensor_bytes = recorder.log, recorder.tensor_bytes
        self.facts: dict[str, Any] = {}
        self.number: int | None = None
        self.compare: Compare | None = None
        self.nodes: NodeFinder | None = None
        self._constants: dict[str, bytes] = {}
        self._has_run = False

    def record(self, module: Any, inputs: Sequence[Any], options: dict[str, Any], **facts: Any) -> None:
        describer = self._describer(floats=True)
        facts = {**record_graph(module, describer), **record_state(options), **facts}
        if hasattr(module, "graph"):
            facts.update(record_dynamic(module, inputs))
            self.nodes = NodeFinder(module.graph)
        self.facts, self._constants = facts, describer.files
        self._save(inputs)
        self.log.mark(self.number, "compile")

    def compile(self, compile_it: Callable[[], Any]) -> Any:
        try:
            compiled = compile_it()
        except Exception as error:
            self._note_failing_nodes(error)
            note(self.log, error)
            raise
        self.log.mark(self.number, "done")
        return compiled

    def watching(self, compiled: Callable[..., Any]) -> Callable[..., Any]:
        log = self.log

        def keep(inputs: Sequence[Any]) -> int | None:
            self._save(inputs)
            log.mark(self.number, "done")
            return self.number

        def run(*inputs: Any) -> Any:
            if self.compare and not is_capturing():
                with log.recording():
                    self.compare(compiled, inputs, lambda: keep(inputs))
            is_first, self._has_run = not self._has_run, True
            in_full = (is_first or log.has_time(for_news=not log.has(self.number))) and not is_capturing()
            if in_full:
                with log.recording():
                    self._save(inputs)
            log.mark(self.number, "forward")
            try:
                outputs = compiled(*inputs)
                if in_full:
                    with log.timed():
                        wait_for_stream()
            except Exception as error:
                if not in_full:
                    with log.recording():
                        self._save(inputs)
                    log.mark(self.number, "forward")
                note(log, error)
                raise
            log.mark(self.number, "done")
            if in_full:
                with log.recording():
                    self._watch_backward(torch_private.backward_owner(outputs, inputs))
            return outputs

        return run

    def _watch_backward(self, owner: Any) -> None:
        if owner is None or owner.backward.__name__ == "logged_backward":
            return
        original, log = owner.backward, self.log
        is_first = True

        def logged_backward(*arguments: Any) -> Any:
            nonlocal is_first
            if torch_private.is_zero_tensor(arguments):
                log.mark(self.number, "hollow gradient")
            log.mark(self.number, "backward")
            try:
                gradients = original(*arguments)
            except Exception as error:
                self._note_failing_nodes(error)
                raise
            if is_first or log.has_time(for_news=False):
                is_first = False
                with log.timed():
                    wait_for_stream()
            log.mark(self.number, "done")
            return gradients

        owner.backward = staticmethod(logged_backward)

    def _note_failing_nodes(self, error: Exception) -> None:
        with self.log.recording():
            if self.nodes and self.number is not None and (names := self.nodes.names_in(error)):
                self.log.attach("graph", self.number, FAILING_NODES, " ".join(names).encode())

    def _describer(self, *, floats: bool) -> Describer:
        describer = Describer("", floats=floats)
        describer.bytes_left = self.tensor_bytes
        return describer

    def _save(self, inputs: Sequence[Any]) -> None:
        # Some of a model's weights are of no use without the others.
        size = sum(_bytes_of(it) for it in inputs if hasattr(it, "element_size"))
        describer = self._describer(floats=size <= self.tensor_bytes)
        record = {**self.facts, "inputs": record_inputs(inputs, describer)}
        number = self.log.number_for(self.number)
        self.log.save("graph", number, record, {**self._constants, **describer.files})
        self.number = number


def _bytes_of(tensor: Any) -> int:
    return 0 if tensor.is_nested else int(torch_private.concrete(tensor.numel()) * tensor.element_size())
