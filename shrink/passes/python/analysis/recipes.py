"""Code that makes a recorded object again: the call that made it, with the values that its arguments had."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from shrink.core.edits import Replacement
from shrink.passes.python.analysis.higher_order import SAME_MODULE
from shrink.passes.python.analysis.program import Program
from shrink.passes.python.analysis.source import Function, callee

OBJECT = re.compile(r"\b___\d+_\d+\b")
"""How the probe writes a value that has no simple code."""


class Recipes:
    def __init__(self, program: Program, seen: Sequence[tuple[ast.expr, str]], mentions: str) -> None:
        """`seen` has the code for each expression's values, in the order of the run. `mentions` names the objects."""
        self.program = program
        self._first = dict(reversed(seen))
        self.makers: dict[str, ast.Call] = {}
        self.codes: dict[str, str] = {}
        """For each object, code that reads only globals and other objects."""
        calls = [(text, it) for it, text in seen if isinstance(it, ast.Call) and OBJECT.fullmatch(text)]
        # What a method gives may depend on all that has happened to its owner.
        for name, maker in sorted(calls, key=lambda it: self._is_method(it[1].func)):
            if name not in self.codes and (code := self._code(self._prepared(maker))) and name not in code:
                self.makers[name], self.codes[name] = maker, code
        # An expression is only watched for its first values. A later object is made as the first of its class was.
        for name in OBJECT.findall(mentions):
            first = "___{0}_{0}".format(name.rpartition("_")[2])
            if name not in self.codes and first in self.codes:
                self.makers[name], self.codes[name] = self.makers[first], self.codes[first]

    def variable(self, name: str) -> str:
        """What the script calls an object."""
        match self.program.parents[self._prepared(self.makers[name])]:
            case ast.Assign(targets=[ast.Name(id=variable) | ast.Attribute(attr=variable)]):
                return variable
        return callee(self.makers[name]).lower() or "made"

    def closure(self, function: Function) -> dict[str, str]:
        """The values of the variables that a function takes from those around it."""
        program, inside, values = self.program, set(self.program.walk(function)), {}
        for use in (it for it in program.walk(function) if isinstance(it, ast.Name)):
            with suppress(LookupError):
                if any(it.node not in inside and it.scope is not program.tree for it in program.names.read_by(use)):
                    values[use.id] = program.rewritten(program.span(use), self._values(use, ()))
        return values

    def _is_method(self, function: ast.expr) -> bool:
        return not isinstance(function, ast.Name) and not self.program.names.is_import(function)

    def _prepared(self, maker: ast.Call) -> ast.Call:
        """With the `.eval()` or `.double()` after it."""
        parent = self.program.parents[maker]
        call = self.program.call_of(parent) if isinstance(parent, ast.Attribute) else None
        return self._prepared(call) if call and callee(call) in (*SAME_MODULE, "requires_grad_") else maker

    def _code(self, node: ast.expr) -> str | None:
        inside = set(self.program.walk(node))
        parts = self.program.children[node]
        try:
            changes = [it for part in parts for it in self._values(part, inside, self._first.get(node))]
        except LookupError:
            return None
        return self.program.rewritten(self.program.span(node), changes)

    def _values(self, node: ast.AST, inside: Collection[ast.AST], made: str | None = None) -> Iterator[Replacement]:
        """For the largest parts that were recorded. Raises `LookupError` at a local variable that was not."""
        program, read = self.program, self.program.names.read_by(node)
        is_free = not any(it.node in inside for it in read)
        if isinstance(node, ast.expr) and is_free and (text := self._first.get(node, made)) != made:
            yield program.put(node, text or "")
        elif isinstance(node, ast.Name) and is_free and any(it.scope is not program.tree for it in read):
            value = program.names.behind(node)
            if value is node or not (text := self._first.get(value) or self._code(value)):
                raise LookupError(node.id)
            yield program.put(node, text)
        else:
            for part in program.children[node]:
                yield from self._values(part, inside, made)


def in_one_expression(code: str, recipes: Mapping[str, str]) -> str | None:
    order = in_order([code], recipes)
    for name in reversed(order):
        code = re.sub(rf"\b{name}\b", recipes.get(name, name).replace("\\", r"\\"), code)
    return None if OBJECT.search(code) else code


def in_order(codes: Sequence[str], recipes: Mapping[str, str]) -> list[str]:
    """The objects that some code needs, each after those that it is made from."""
    started, done = set(), []

    def visit(code: str) -> None:
        for name in OBJECT.findall(code):
            if name not in started:
                started.add(name)
                visit(recipes.get(name, ""))
                done.append(name)

    visit(" ".join(codes))
    return done
