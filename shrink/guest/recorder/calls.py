"""Turns a failure into snapshots of the calls that led to it, the likeliest to stand alone first."""

from __future__ import annotations

import ast
import contextlib
import dis
import functools
import inspect
import itertools
import re
import sys
import traceback
import types
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from ..compat import dynamo_frames, torch_private
from ..compat.dynamo_frames import Resumed, Traced
from ..graph_values import Describer
from . import definitions, resuming, rewording, runners, sources, taking
from .objects import Objects, compiling, setting
from .snapshot import Node, Snapshot

# Writes a call into a snapshot, and returns the statements that make it.
Plan = Callable[[Snapshot], list[str]]
Messages = dict[tuple[str, int], str]
_INNER_CALLS, _OUTER_CALLS = 4, 2
# Of a library's functions that were not seen to run.
_FEW_UNSEEN, _MOST_UNSEEN = 10, 100
_TENSOR_BYTES = 64 << 20
_ONLY_JUDGES = re.compile(r"(?i)assert|check|close|equal|approx|error|\b(len|abs|max|min|sum|mean|all|any|item|print)$")
_CHECKERS = re.compile(r"\b(_?testing|unittest|_pytest|expecttest|contextlib)\b")


def _traced_plans(traced: Traced) -> Iterator[Plan]:
    own = [it for it in traced.calls[:-1] if sources.origin(_globals_of(it[0]))]
    for call in _ends([*own, traced.calls[-1]]):
        yield functools.partial(_compiled_call, traced, call)


def _globals_of(function: Any) -> Any:
    return (function.function if isinstance(function, Resumed) else function).__globals__


def plan_of(traced: Traced) -> Plan:
    """The outermost call, as it was made."""
    return functools.partial(_compiled_call, traced, traced.calls[-1])


def _compiled_call(traced: Traced, call: Any, snapshot: Snapshot) -> list[str]:
    function, arguments, keywords = call
    if isinstance(function, Resumed):
        # Or a module's `forward` would bring in all that it used before the break.
        snapshot.left_out.add(function.function.__code__)
        callee, given = _defined(snapshot, function.function, *resuming.rest_of(function))
    else:
        callee, given = _callee(snapshot, function), snapshot.arguments(arguments, keywords)
    settings = _settings(snapshot, traced.config)
    modes = f"with {', '.join(traced.modes)}:\n    " if traced.modes else ""

    def statements(options: dict[str, Any]) -> list[str]:
        return [*settings, f"{modes}{compiling(snapshot, callee, options)}({given})"]

    # A second compile makes the sizes and numbers that have changed symbolic.
    if traced.recompiled and "dynamic" not in traced.options:
        snapshot.variants.append(statements({**traced.options, "dynamic": True}))
    return statements(traced.options)


def _defined(snapshot: Snapshot, function: types.FunctionType, tree: Any, values: dict[str, Any]) -> tuple[str, str]:
    """For a part of a function, whose parameters are the `values`: its code, and that of its arguments."""
    node: Node = {"hint": ""}
    definitions.define_function(snapshot, function, tree, node)
    return f"${snapshot.new(node)}", ", ".join(snapshot.ref(value, name) for name, value in values.items())


def _callee(snapshot: Snapshot, function: Any) -> str:
    """Its own code is taken even where the rest of its library is imported, since it may have no name there."""
    if not (isinstance(function, types.FunctionType) and sources.origin(function.__globals__)):
        return snapshot.ref(function)
    sources.function_node(function.__code__)
    snapshot.ran.add(function.__code__)
    describe = functools.partial(definitions.describe_function, snapshot, function)
    return f"${snapshot.once(id(function), function, describe)}"


def _settings(snapshot: Snapshot, config: dict[str, Any]) -> list[str]:
    statements = []
    for name, value in config.items():
        module, _, key = name.partition("config.")
        statements.append(f"{snapshot.ref(sys.modules[module + 'config'])}.{key} = {setting(snapshot, value)}")
    torch = sys.modules.get("torch")
    if torch and torch.get_default_dtype() != torch.float32:
        statements.append(f"torch.set_default_dtype({torch.get_default_dtype()})")
    return statements


def _ends(calls: list[Any]) -> list[Any]:
    return calls[:_INNER_CALLS] + calls[_INNER_CALLS:][-_OUTER_CALLS:]


def is_own_check(error: BaseException) -> bool:
    """Whether the project judged a value itself. A call that is given that value would fail with no bug left."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    callers = list(itertools.dropwhile(_only_checks, reversed(frames)))
    if not callers or sources.origin(callers[0].f_globals) != "project":
        return False
    line = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame is callers[0]][-1]
    by_helper = len(callers) < len(frames)
    return by_helper or isinstance(error, AssertionError) or isinstance(_statement_at(callers[0], line), ast.Raise)


def _only_checks(frame: types.FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    is_torch_check = module == "torch" and frame.f_code.co_name in ("_assert", "_check", "_check_with")
    return is_torch_check or (bool(_CHECKERS.search(module)) and sources.origin(frame.f_globals) != "project")


def _code_around(frame: types.FrameType) -> Any:
    code = frame.f_code
    return sources.read(code.co_filename)[1] if code.co_name == "<module>" else sources.function_node(code)


def _statement_at(frame: types.FrameType, line: int) -> ast.stmt | None:
    """The innermost. A lambda or a comprehension has none."""
    with contextlib.suppress(OSError, ValueError, SyntaxError):
        around = _code_around(frame)
        statements = [it for it in ast.walk(around) if isinstance(it, ast.stmt) and it is not around]
        return next((it for it in reversed(statements) if it.lineno <= line <= (it.end_lineno or 0)), None)
    return None


def causes(error: BaseException) -> list[BaseException]:
    """The error, and those of this process that it was raised from. The last is the failure."""
    chain = [error]
    while (cause := _cause_of(chain[-1])) and cause.__traceback__ and cause not in chain:
        chain.append(cause)
    return chain


def _cause_of(error: Any) -> Any:
    """A group stands for its first exception."""
    first = error
    while any(it.__name__ == "BaseExceptionGroup" for it in type(first).__mro__):
        first = first.exceptions[0]
    if first is not error:
        return first
    return error.__cause__ or (error.__context__ if rewording.replaced_by(error) else None)


def failed_modules(error: BaseException) -> dict[str, str]:
    """The files of the project's modules that were being imported, which Python has forgotten since."""
    namespaces = (frame.f_globals for frame, _ in traceback.walk_tb(error.__traceback__))
    return {it["__name__"]: sources.file_of(it) for it in namespaces if sources.origin(it) == "project"}


def key_of(error: BaseException) -> str:
    """The same for one failure in each process."""
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return f"{zlib.crc32(repr((type(error).__name__, str(error)[:100], places[-3:])).encode()):08x}"


def plans(chain: list[BaseException], traced: Traced | None) -> list[Plan]:
    found = list(_traced_plans(traced)) if traced else []
    for error in reversed(chain):
        found += _frame_plans(error, traced is not None) if error.__traceback__ else ()
    return found


def _frame_plans(error: BaseException, in_compiler: bool) -> Iterator[Plan]:
    frames: list[tuple[types.FrameType, int]] = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        # Below this, only the interpreter's kernels are the user's code, and Python cannot call those.
        if str(frame.f_globals.get("__name__")).startswith("triton."):
            break
        if sources.origin(frame.f_globals) and not frame.f_code.co_name.endswith(("comp>", "<genexpr>")):
            frames.append((frame, line))
    test = runners.plan_of_test(error)
    if is_own_check(error):
        messages = _made_up_messages(error)
        if test:
            yield functools.partial(_whole_test, test, messages, in_compiler)
        # The outermost call computes the value that is judged. In a script, only the entry point is sure to.
        # It is given values as it left them, so its own message must show that it fails for the same ones.
        if frames and frames[0][0].f_code.co_name != "<module>" and not (test and messages):
            yield functools.partial(_checked_call, frames[0][0], messages, in_compiler)
        return
    last = _statement_at(*frames[-1]) if frames else None
    # A library's complaint shows nothing without the test before it, which may be in the caller.
    if isinstance(last, ast.Raise) and last in _code_around(frames[-1][0]).body:
        frames.pop()
    for frame, line in _ends(frames[::-1]):
        complains = frame is frames[-1][0] and isinstance(last, (ast.Raise, ast.Assert))
        forms = [] if complains else [functools.partial(_last_statement, frame, line, in_compiler)]
        if frame.f_code.co_name != "<module>":
            # With other arguments than it had, a call may fail in the same words at another place.
            forms.insert(int(_arguments_are_lost(frame)), functools.partial(_whole_call, frame, in_compiler))
        yield from forms
    if test:
        yield functools.partial(_whole_test, test, {}, in_compiler)


def _made_up_messages(error: BaseException) -> Messages:
    """pytest gives an `assert` that has no message one that shows its values, and the failure is known by that."""
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    statement, message = _statement_at(frame, line), str(error).partition("\n")[0]
    if isinstance(statement, ast.Assert) and not statement.msg and message.startswith("assert "):
        return {(frame.f_code.co_filename, statement.lineno): message}
    return {}


def _prepare_check(snapshot: Snapshot, messages: Messages) -> None:
    snapshot.messages = messages
    if "torch" in sys.modules:
        # Else each run would be wrong by another amount.
        snapshot.new({"hint": "", "opening": "import torch\ntorch.manual_seed(0)"})


def _whole_test(test: Plan, messages: Messages, in_compiler: bool, snapshot: Snapshot) -> list[str]:
    _prepare_check(snapshot, messages)
    return [*_settings(snapshot, torch_private.changed_config() if in_compiler else {}), *test(snapshot)]


def _checked_call(frame: types.FrameType, messages: Messages, in_compiler: bool, snapshot: Snapshot) -> list[str]:
    nodes = [it for statement in sources.function_node(frame.f_code).body for it in ast.walk(statement)]
    called = [ast.unparse(it.func) for it in nodes if isinstance(it, ast.Call)]
    if frame.f_code.co_argcount and all(_ONLY_JUDGES.search(it) for it in called):
        raise LookupError("the value was computed before the call, as by a fixture")
    _prepare_check(snapshot, messages)
    return _whole_call(frame, in_compiler, snapshot)


def _module_arguments(frame: types.FrameType) -> tuple[list[Any], dict[str, Any]] | None:
    """A module remembers what it gave to `forward`."""
    return dynamo_frames.module_call(frame.f_back) if frame.f_back and frame.f_code.co_name == "forward" else None


def _arguments_are_lost(frame: types.FrameType) -> bool:
    """Whether the function may have assigned to a parameter by now."""
    code = frame.f_code
    before = (it for it in dis.get_instructions(code) if it.offset < frame.f_lasti)
    assigned = set()
    for it in before:
        # From Python 3.13 on, one instruction may be two, such as STORE_FAST_LOAD_FAST, with a name for each.
        steps = zip(re.findall("STORE_FAST|STORE_DEREF|LOAD_FAST", it.opname), _as_tuple(it.argval))  # noqa: B905
        assigned |= {name for step, name in steps if step != "LOAD_FAST"}
    return not assigned.isdisjoint(code.co_varnames[: code.co_argcount]) and not _module_arguments(frame)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _function_of(frame: types.FrameType) -> types.FunctionType:
    cells = tuple(types.CellType(frame.f_locals.get(name)) for name in frame.f_code.co_freevars)
    return types.FunctionType(frame.f_code, frame.f_globals, closure=cells)


def _run(snapshot: Snapshot, call: str, flags: int, in_compiler: bool) -> list[str]:
    if flags & inspect.CO_COROUTINE:
        call = f"{snapshot.ref(sys.modules['asyncio'].run)}({call})"
    config = torch_private.changed_config() if in_compiler else {}
    return [*_settings(snapshot, config), f"list({call})" if flags & inspect.CO_GENERATOR else call]


def _whole_call(frame: types.FrameType, in_compiler: bool, snapshot: Snapshot) -> list[str]:
    arguments, keywords = _module_arguments(frame) or dynamo_frames.arguments_in(frame.f_code, frame.f_locals)
    call = f"{_callee(snapshot, _function_of(frame))}({snapshot.arguments(arguments, keywords)})"
    return _run(snapshot, call, frame.f_code.co_flags, in_compiler)


def _last_statement(frame: types.FrameType, line: int, in_compiler: bool, snapshot: Snapshot) -> list[str]:
    """The statement that was running, as a function of the variables as they are now."""
    code, statement = frame.f_code, _statement_at(frame, line)
    if statement is None or isinstance(statement, (ast.Import, ast.ImportFrom)):
        raise LookupError("alone, it would show nothing")
    if code.co_name == "<module>":
        node: Node = {"hint": ""}
        taken = taking.Source(snapshot, node, "", frame.f_globals).take(statement)
        node.update(opening="", source=taking.unparsed(taken))
        return _run(snapshot, f"${snapshot.new(node)}", 0, in_compiler)
    words = sources.words_in(statement) | {*code.co_varnames[:1]}
    values = {name: value for name, value in frame.f_locals.items() if name in words}
    tree: Any = ast.parse(f"def {code.co_name}({', '.join(values)}): pass").body[0]
    tree.body = [statement]
    callee, arguments = _defined(snapshot, _function_of(frame), tree, values)
    flags = inspect.CO_GENERATOR * any(isinstance(it, (ast.Yield, ast.YieldFrom)) for it in ast.walk(statement))
    return _run(snapshot, f"{callee}({arguments})", flags, in_compiler)


def whole_script(snapshot: Snapshot) -> list[str]:
    """The main module, with what it imports from code that is taken."""
    namespace = vars(sys.modules["__main__"])
    node: Node = {"hint": ""}
    tree = sources.read(sources.file_of(namespace))[1]
    # What comes before the first library may configure it.
    start = next(at for at, it in enumerate([*tree.body, None]) if it is None or _imports_a_library(it))
    source = taking.Source(snapshot, node, "", namespace)
    source.take(ast.Module(tree.body[:start], []), bind=False)
    rest = source.take(ast.Module(tree.body[start:], []), bind=False)
    node.update(opening=taking.unparsed(*tree.body[:start]), source=taking.unparsed(*rest.body))
    return [f"${snapshot.new(node)}"]


def _imports_a_library(statement: ast.stmt) -> bool:
    nodes = [it for it in ast.walk(statement) if isinstance(it, (ast.Import, ast.ImportFrom))]
    names = [getattr(it, "module", None) or it.names[0].name for it in nodes]
    return any(it.partition(".")[0] not in getattr(sys, "stdlib_module_names", ()) for it in names)


def record(
    plans: list[Plan], ran: set[types.CodeType], name: str, has_time: Callable[[], bool]
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """With the files of its tensors."""
    describer = Describer(f"{name}-", floats=True)
    describer.bytes_left = _TENSOR_BYTES
    modules = {key: getattr(module, "__dict__", {}) for key, module in list(sys.modules.items())}
    project = {key: sources.file_of(it) for key, it in modules.items() if sources.origin(it) == "project"}
    taken = _snapshots(plans, ran, Objects(describer), has_time)
    return {"snapshots": taken, "modules": project}, describer.files


def _snapshots(
    plans: list[Plan], ran: set[types.CodeType], objects: Objects, has_time: Callable[[], bool]
) -> list[dict[str, Any]]:
    """Each call with little of a library's code, then with more, and then with imports of the library.

    Those with imports are made first, since they are cheap and lack nothing, and time may run out.
    """
    with_imports: dict[Plan, list[dict[str, Any]]] = {plan: [] for plan in plans}
    with_code: dict[Plan, list[dict[str, Any]]] = {plan: [] for plan in plans}

    def take(plan: Plan, room: int | None) -> bool:
        """Whether more of a library's code would make another snapshot."""
        snapshot = Snapshot(objects.describe, set(ran), room)
        try:
            taken = snapshot.finish(plan(snapshot))
        except Exception:
            return False
        (with_imports if room is None else with_code)[plan].append(taken)
        return taken["imports_libraries"] or snapshot.lacks_room

    wanting = []
    for plan in plans:
        if (has_time() or not any(with_imports.values())) and (plan is whole_script or take(plan, None)):
            wanting.append(plan)
    for plan in wanting:
        if (has_time() or plan is plans[0]) and take(plan, 0 if ran else _FEW_UNSEEN) and has_time():
            take(plan, _MOST_UNSEEN)
    return [it for plan in plans for it in (*with_code[plan], *with_imports[plan])]
