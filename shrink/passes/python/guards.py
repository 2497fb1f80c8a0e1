"""What no edit may do, because the candidate could not run, or the same message would then come from another cause.

These facts of a case steer this: `failure`, its kind; `message`; `measured`, set when a mismatch says how large it is;
`controlled`, set while a control runs; `control`, the name of the one that shrink chose; and `varied`, the literal that
this control changes, if it does.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping

from shrink.core.edits import Edit, Span
from shrink.passes.python.analysis import calls
from shrink.passes.python.analysis.folding import UNKNOWN, value_of
from shrink.passes.python.analysis.kinds import Kinds
from shrink.passes.python.analysis.program import RANDOM, Program
from shrink.passes.python.analysis.source import Function, callee, dotted

COMPARISONS = re.compile(
    r"assert_?(all_?|almost_?)?(close|equal)|assert_array\w*equal|allclose|isclose|(array_)?equal", re.I
)
_KERNEL_LOOP = "a kernel's loop: "
_A_COMPILE = "a compile"
_COMPILES = re.compile(r"compile|_dynamo(?!\.(maybe_)?mark_|\.config|\.reset)")
_DEPENDS_ON_VALUES = ("mismatch", "gpu fault", "device assert")
_SHORTEST_QUOTE = 6
# A class may lose its own, and still have that of `nn.Module`.
INHERITED = re.compile("train|training|eval|to|apply|parameters|state_dict|reset_parameters|weight|bias")

_Facts = Mapping[str, str]


class Guards:
    """Compares candidates with the program that they were made from."""

    def __init__(self, program: Program, kinds: Kinds, facts: _Facts) -> None:
        self.program, self.kinds, self.facts = program, kinds, facts
        self.required = required_features(program, facts)
        self.forbidden = forbidden_features(program, facts)
        self.frozen = _frozen(program, facts)
        self.mistakes = kinds.mistakes()

    def freezes(self, edit: Edit) -> bool:
        touched = any(it.overlaps(span) for it in edit.replacements for span in self.frozen)
        return touched and not edit.equivalent

    def allows(self, candidate: Program, edit: Edit) -> bool:
        """Raises `SyntaxError` for what only Python's compiler finds, such as a `break` outside a loop."""
        if self._loses_a_definition(candidate) or self.required - required_features(candidate, self.facts):
            return False
        added = forbidden_features(candidate, self.facts) - self.forbidden
        if any(not (edit.equivalent and it.startswith(_KERNEL_LOOP)) for it in added):
            return False
        if candidate.kernels:
            kinds = Kinds(candidate)
            # An edit must not pass a number off as a pointer by moving it into an address.
            if kinds.mistakes() > self.mistakes or (kinds.pointers - self.kinds.pointers) & self.kinds.factors:
                return False
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(candidate.tree, "candidate", "exec", dont_inherit=True)
        return True

    def still_compiles(self, candidate: Program) -> bool:
        return _A_COMPILE not in self.required or bool(_COMPILES.search(candidate.text))

    def _loses_a_definition(self, candidate: Program) -> bool:
        imports_all = any(it.name == "*" for it in self.program.all(ast.alias))
        if candidate.names.unbound - self.program.names.unbound and not imports_all:
            return True
        # A buffer is named by a string.
        gone = self.program.members - candidate.members - candidate.strings
        lost = [it for it in gone if not INHERITED.fullmatch(it)]
        return any(dotted(read).startswith("self.") for name in lost for read in candidate.attributes.get(name, ()))


def is_unchecked_wrong_result(facts: _Facts) -> bool:
    """Then any edit to the code under test, even one that keeps its meaning, may put the bug out of a fix's reach."""
    return facts.get("failure") == "mismatch" and not facts.get("controlled")


def comparisons(program: Program) -> list[ast.Call]:
    return [call for call in program.all(ast.Call) if COMPARISONS.fullmatch(callee(call))]


def required_features(program: Program, facts: _Facts) -> Counter[str]:
    """A candidate must have all of these that its case has."""
    kept = [ast.dump(statement) for statement in program.pinned]
    if facts.get("failure") == "mismatch" and facts.get("measured") and comparisons(program):
        kept.append("a comparison")
    # Without it, the case would be its own control, which cannot both fail and pass.
    if facts.get("control") == "eager mode" and _COMPILES.search(program.text):
        kept.append(_A_COMPILE)
    if (varied := facts.get("varied")) and any(repr(it.value) == varied for it in program.all(ast.Constant)):
        kept.append("the literal that the control changes")
    return Counter(kept)


def forbidden_features(program: Program, facts: _Facts) -> set[str]:
    """A candidate may have none of these that its case has not."""
    found = {*_endless_loops(program), *_reports(program, facts)}
    if facts.get("failure") == "mismatch":
        for call in comparisons(program):
            tolerances = map(ast.dump, [*call.args[2:], *call.keywords])
            found.add(" ".join([callee(call), *tolerances]))
            if len(call.args) > 1 and any(value_of(side) is not UNKNOWN for side in call.args[:2]):
                found.add("a comparison with a constant")
    if facts.get("failure") in _DEPENDS_ON_VALUES:
        on_host = [it for it in program.all(ast.Call) if not program.in_kernel(it)]
        for where, made in [("anywhere", on_host), ("at the top", [it for it in on_host if not program.function(it)])]:
            called = set(map(callee, made))
            if any(map(RANDOM.fullmatch, called)) and not any("seed" in name for name in called):
                found.add(f"random numbers without a seed {where}")
    return found


def _frozen(program: Program, facts: _Facts) -> list[Span]:
    """A check that no control vouches for. Only edits that keep the meaning may go there."""
    if facts.get("varied") and not facts.get("measured"):
        # A near miss shows that the verdict depends on the compiler, but not that it is still the same verdict.
        return own_check(program)
    if facts.get("controlled") or facts.get("failure") != "device assert":
        return []
    asserts = [call for call in program.all(ast.Call) if callee(call) == "device_assert" and call.args]
    named = [call for call in asserts if _quotes(call, facts.get("message", ""))]
    return [program.span(node) for call in named or asserts for node in _sources(program, call.args[0], set())]


def own_check(program: Program) -> list[Span]:
    """The conditions of the script's own verdicts, and all that they read back to what Triton gave them."""
    pending: list[ast.AST] = []
    for statement in program.statements:
        if _may_report(statement, {"failure": "mismatch"}) and not program.in_kernel(statement):
            around = [statement, *program.ancestors(statement)]
            tests = [it.test for it in around if isinstance(it, ast.If | ast.Assert)]
            pending += [it for it in tests if "__name__" not in program.code(it)]
    for node in pending:
        for binding in program.names.read_by(node):
            if isinstance(binding.node, ast.Name | Function):
                statement = program.statement(binding.node)
                maker = statement.iter if isinstance(statement, ast.For) else statement
                if maker not in pending and not _uses_triton(program, maker):
                    pending.append(maker)
    return list(map(program.span, pending))


def _uses_triton(program: Program, node: ast.AST) -> bool:
    """Itself, or through a function of the script's that it names."""
    reached = [node]
    for code in reached:
        named = (it.node for it in program.names.read_by(code) if isinstance(it.node, Function | ast.alias))
        reached += [it for it in named if it not in reached]
    imported = (program.imported_name(it) for it in reached if isinstance(it, ast.alias))
    return any(name.partition(".")[0] == "triton" for name in imported)


def _sources(program: Program, node: ast.AST, seen: set[ast.AST]) -> Iterator[ast.AST]:
    """An expression and all that its value comes from, also across a launch."""
    if node in seen:
        return
    seen.add(node)
    yield node
    for binding in program.names.read_by(node):
        makers: list[ast.AST] = []
        if isinstance(binding.node, ast.arg) and isinstance(binding.scope, Function):
            sites = calls.sites(program, binding.scope)
            makers += [site.arguments[binding.name] for site in sites if binding.name in site.arguments]
        elif isinstance(binding.node, Function):
            makers += binding.node.body
        elif isinstance(binding.node, ast.Name):
            statement = program.statement(binding.node)
            makers.append(statement.iter if isinstance(statement, ast.For) else statement)
        for maker in makers:
            yield from _sources(program, maker, seen)


def _endless_loops(program: Program) -> Iterator[str]:
    for loop in program.all(ast.While):
        body = [node for statement in loop.body for node in program.walk(statement)]
        tested = {node.id for node in program.walk(loop.test) if isinstance(node, ast.Name)}
        stores = [node for node in body if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
        steps = [program.statement(node) for node in stores if node.id in tested]
        exits = [node for node in body if isinstance(node, ast.Break | ast.Return | ast.Raise)]
        if program.in_kernel(loop):
            # An endless kernel ties up the card, so what ends its loop is not edited at all.
            if program.launches or any(callee(it) == "run" for it in program.all(ast.Call)):
                yield _KERNEL_LOOP + " ".join(ast.dump(node) for node in [loop.test, *steps])
        elif not steps and not exits and not _may_change(program, loop.test, body):
            yield f"while {ast.dump(loop.test)}"
    for call in program.all(ast.Call):
        if len(call.args) > 2 and callee(call) in ("range", "static_range") and value_of(call.args[2]) == 0:
            yield "a step of 0"


def _may_change(program: Program, test: ast.expr, body: list[ast.AST]) -> bool:
    """Whether a call in a loop's condition may answer otherwise in a later turn."""
    used = {node.id for node in body if isinstance(node, ast.Name)}
    lengths = (re.fullmatch(r"len\((\w+)\)", program.code(it)) for it in program.walk(test) if isinstance(it, ast.Call))
    return any(not found or found[1] in used for found in lengths)


def _reports(program: Program, facts: _Facts) -> Iterator[str]:
    """The conditions around each statement that may be the one that prints or raises the failure."""
    for statement in program.statements:
        if not _may_report(statement, facts):
            continue
        conditions = [_shape(statement.test)] if isinstance(statement, ast.Assert) else []
        inner: ast.AST = statement
        for outer in program.ancestors(statement):
            if isinstance(outer, ast.If) and "__name__" not in program.code(outer.test):
                conditions += ["if" if inner in outer.body else "else", _shape(outer.test)]
            elif isinstance(outer, ast.ExceptHandler):
                conditions.append("except")
            inner = outer
        yield " ".join(conditions)


def _may_report(statement: ast.stmt, facts: _Facts) -> bool:
    message = facts.get("message", "")
    called = callee(statement.value) if isinstance(statement, ast.Expr) else ""
    if not isinstance(statement, ast.Raise | ast.Assert) and called != "exit":
        return called in ("print", "write", "error", "fail") and _quotes(statement, message)
    is_own_check = facts.get("failure") == "mismatch" and not facts.get("measured")
    return is_own_check or _quotes(statement, message)


def _shape(condition: ast.expr) -> str:
    """A comparison's two sides may be reduced. Any other condition stays as it is."""
    text = ast.dump(condition)
    for node in ast.walk(condition):
        if isinstance(node, ast.Call) and COMPARISONS.fullmatch(callee(node)):
            for side in node.args[:2]:
                text = text.replace(ast.dump(side), "_")
    return text


def _quotes(node: ast.AST, message: str) -> bool:
    texts = (it.value.strip() for it in ast.walk(node) if isinstance(it, ast.Constant) and isinstance(it.value, str))
    words = message.partition(": ")[2] or message
    return any(len(text) >= _SHORTEST_QUOTE and (text in message or words in text) for text in texts)
