"""The largest cut of a PyTorch script: all that drives its compiled function gives way to one recorded call."""

from __future__ import annotations

import ast
import builtins
import json
import re
from collections.abc import Iterator
from typing import Any

from shrink.core.case import count_tokens
from shrink.core.edits import Edit, Replacement
from shrink.passes.python import guards
from shrink.passes.python.analysis.folding import is_literal
from shrink.passes.python.analysis.liveness import is_registered
from shrink.passes.python.analysis.program import Program
from shrink.passes.python.analysis.recipes import OBJECT, in_order
from shrink.passes.python.analysis.source import Function, callee, dotted, reindent, root
from shrink.passes.python.general.recorded_values import RECORDING
from shrink.passes.python.view import PythonView

_MOST_FUNCTIONS = 3
# A smaller gain comes from other spellings alone, for which there are cheaper passes.
_MOST_LEFT = 0.95
_SETS_UP = re.compile(r"register\w*|set_\w+|define|impl|allow_in_graph|Library")
_Record = dict[str, Any]


def isolate_compiled_calls(view: PythonView) -> Iterator[Edit]:
    """Call the compiled function with new inputs like those of a run, in place of all the code around it."""
    if view.kernels or view.pinned or view.case.level != "script" or RECORDING not in view.case.facts:
        return
    recording = json.loads(view.case.facts[RECORDING])
    by_callee: dict[str, list[_Record]] = {}
    for record in recording["calls"]:
        by_callee.setdefault(record["callee"], []).append(record)
    for number, records in enumerate(list(by_callee.values())[:_MOST_FUNCTIONS]):
        driver = _Driver(view, recording, records)
        for form, code in enumerate(driver.comparing() if view.is_wrong_result else driver.calling()):
            text = _kept_for(view, code, driver.definition) + code
            if not OBJECT.search(code) and count_tokens(text) < view.case.tokens * _MOST_LEFT:
                # It gets one try for each recording.
                name = f"function {number}, form {form}, as called at {recording['tokens']} tokens"
                yield Edit(name, (Replacement(0, len(view.text), text),))


class _Driver:
    """Scripts that repeat the recorded calls of one function, the shortest first."""

    def __init__(self, view: PythonView, recording: _Record, records: list[_Record]) -> None:
        self.view, self.recording, self.records, self.first = view, recording, records, records[0]
        self.definition = next((it for it in view.functions if it.name == self.first["function"]), None)
        self.taken = {*dir(builtins), *_still_needed(view, recording)}
        self.names: dict[str, str] = {}
        self.setup = self._hoisted()
        self.setup += self._making([self.first["callee"]])
        self.callee = self._named(self.first["callee"])
        self.options = [f"{name}={code}" for name, code in self.first["options"]]
        self.has_gradient = self.first["loss"] is not None and re.search(r"\b(backward|grad)\(", view.text)

    def calling(self) -> Iterator[str]:
        calls = list(dict.fromkeys(_listed(it["arguments"]) for it in self.records))
        setup = self.setup + self._making(calls[:2])
        first, *others = (f"({self._named(it)})" for it in calls)
        yield setup + self._in_mode(f"{self._compiled}{first}\n")
        if others or self.has_gradient:
            name, end = self._unused("compiled"), f"{self._loss}.backward()" if self.has_gradient else ""
            lines = "".join(f"{name}{it}{end}\n" for it in (first, *others[:1]))
            yield f"{setup}{name} = {self._compiled}\n{self._in_mode(lines)}"

    def comparing(self) -> Iterator[str]:
        checks = [it for it in guards.comparisons(self.view) if len(it.args) > 1]
        if not checks:
            return
        setup = "torch.manual_seed(0)\n" + self.setup + self._making([code for _, code in self.first["arguments"]])
        arguments, inputs, tensors = [], "", {}
        for keyword, code in self.first["arguments"]:
            if "torch." in code:
                name = self._unused("x")
                if code.startswith("torch."):
                    inputs += f"{name} = {code}\n"
                else:
                    # A list or a dictionary may be state that lasts from call to call.
                    setup += f"{name} = {self._named(code)}\n"
                tensors[name], code = code, name
            arguments.append((keyword, self._named(code)))
        given = f"({_listed(arguments)})"
        yield setup + inputs + self._in_mode(self._check(checks[-1], self._compiled + given, self.callee + given))
        # Where a call changes its inputs or its module, each side needs its own.
        run, function, result = map(self._unused, ("run", "f", "result"))
        call, sides = function + given, [self._compiled, self.callee]
        if self.setup:
            call = f"{function}({self.callee}){given}"
            sides = [f"torch.compile({', '.join(self.options)})" if self.options else "torch.compile", "lambda f: f"]
        returned = ", ".join([*(tensors if callee(checks[-1]) == "assert_close" else ()), result])
        body = f"{inputs}{result} = {call}\n"
        body = f"for _ in range({len(self.records)}):\n{_indented(body)}" if len(self.records) > 1 else body
        bodies = [f"{body}return {returned}\n"]
        if self.has_gradient:
            leaves = [name for name, code in tensors.items() if code.endswith("requires_grad=True)")]
            leaves += [f"*{self._named(it)}.parameters()" for it in self.first["training"]]
            gradients = f"torch.autograd.grad({call}{self._loss}, [{', '.join(leaves)}], allow_unused=True)"
            bodies.append(f"{inputs}return {gradients}\n")
        check = self._check(checks[-1], *(f"{run}({it})" for it in sides))
        yield from (f"def {run}({function}):\n{_indented(setup + self._in_mode(it))}{check}" for it in bodies)

    @property
    def _compiled(self) -> str:
        return f"torch.compile({', '.join([self.callee, *self.options])})"

    @property
    def _loss(self) -> str:
        return "".join(f"[{it!r}]" for it in self.first["loss"]) + ".sum()"

    def _in_mode(self, lines: str) -> str:
        return lines if self.first["grad"] else "with torch.no_grad():\n" + _indented(lines)

    def _check(self, comparison: ast.Call, *sides: str) -> str:
        """The script's own, with its tolerances and its message."""
        return self.view.block_text([self.view.statement(comparison)], map(self.view.put, comparison.args, sides))

    def _hoisted(self) -> str:
        """A function that is defined inside another, with the variables that it takes from there."""
        if not self.definition or not self.view.function(self.definition):
            return ""
        values = self.recording["closures"].get(self.definition.name, {})
        self.names[self.first["callee"]] = self.definition.name
        lines = self._making(list(values.values()))
        lines += "".join(f"{name} = {self._named(code)}\n" for name, code in values.items())
        return lines + self.view.block_text([self.definition], _uncompiled(self.view, self.definition))

    def _making(self, codes: list[str]) -> str:
        """Assignments of the objects that have no name yet."""
        recipes, lines = self.recording["recipes"], ""
        for made in in_order(codes, recipes):
            if made in recipes and made not in self.names:
                # What no call has made is mostly a function, such as the one that a harness takes for `torch.compile`.
                code = OBJECT.sub("lambda f: f", self._named(recipes[made]))
                mode = "" if self.first["training"].get(made, True) or code.endswith(".eval()") else ".eval()"
                self.names[made] = self._unused(self.recording["variables"][made])
                lines += f"{self.names[made]} = {code}{mode}\n"
        return lines

    def _named(self, code: str) -> str:
        return OBJECT.sub(lambda it: self.names.get(it[0], it[0]), code)

    def _unused(self, name: str) -> str:
        found = next(it for it in (name, *(f"{name}_{n}" for n in range(1, len(self.taken)))) if it not in self.taken)
        self.taken.add(found)
        return found


def _still_needed(view: PythonView, recording: _Record) -> Iterator[str]:
    """The globals that may stay. The variables of the code that goes are free to be used again."""
    in_recipes = set(re.findall(r"\w+", " ".join(recording["recipes"].values())))
    for binding in view.names.bindings.values():
        is_variable = isinstance(binding.node, ast.Name) and not any(map(view.callable_around, binding.uses))
        if binding.scope is view.tree and (not is_variable or binding.name in in_recipes):
            yield binding.name


def _indented(lines: str) -> str:
    return reindent(lines, "", "    ")


def _listed(arguments: list[tuple[str, str]]) -> str:
    return ", ".join(f"{keyword}={code}" if keyword else code for keyword, code in arguments)


def _uncompiled(view: PythonView, function: Function | None) -> Iterator[Replacement]:
    for decorator in function.decorator_list if function else ():
        if dotted(getattr(decorator, "func", decorator)) == "torch.compile":
            yield view.without_decorator(decorator)


def _kept_for(view: PythonView, code: str, compiled: Function | None) -> str:
    """The script's definitions, its settings, and the variables that those and the code need."""
    words = Program(code).names.unbound
    needed = [it for it in view.names.bindings.values() if it.scope is view.tree and it.name in words]
    kept = [it for it in view.tree.body if _is_setting(view, it) or is_registered(it)]
    needed += [it for statement in kept for it in view.names.read_by(statement)]
    for binding in needed:
        if binding.scope is view.tree and (statement := view.statement(binding.node)) not in kept:
            kept.append(statement)
            needed += view.names.read_by(statement)
    assignments = [it for it in view.all(ast.Assign) if is_literal(it.value)]
    wanted = {*kept, *(it for it in assignments if _is_setting(view, it))}
    wanted.update(it for it in view.tree.body if isinstance(it, ast.Import | ast.ImportFrom))
    outermost = [it for it in view.statements if it in wanted and wanted.isdisjoint(view.ancestors(it))]
    return "".join(view.block_text([it], _uncompiled(view, compiled)) for it in outermost)


def _is_setting(view: PythonView, statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript() as target]):
            return view.names.is_import(root(target))
        case ast.Expr(value=call):
            return bool(_SETS_UP.fullmatch(callee(call)))
    return False
