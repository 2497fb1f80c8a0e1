"""What the Python passes look at, and how one of their edits becomes candidates."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from shrink.core.case import Case
from shrink.core.edits import Edit, Replacement, splice
from shrink.passes.python import dead_code, guards
from shrink.passes.python.analysis.dependence import Dependence
from shrink.passes.python.analysis.kinds import Kinds
from shrink.passes.python.analysis.program import Program
from shrink.passes.python.analysis.structures import Structures

_SMALL_TOKENS = 200


class PythonView(Program):
    def __init__(self, case: Case) -> None:
        super().__init__(case.text)
        self.case = case
        self.failure = case.facts.get("failure")
        self.is_wrong_result = self.failure == "mismatch"
        self.is_small = case.tokens <= _SMALL_TOKENS
        """Then edits that seldom hold, or gain little, are worth their runs too."""
        self.is_for_pytorch = not self.kernels and "torch" in self.text

    @cached_property
    def kinds(self) -> Kinds:
        return Kinds(self)

    @cached_property
    def structures(self) -> Structures:
        return Structures(self)

    @cached_property
    def values(self) -> list[ast.expr]:
        """Expressions that are read: consumers before producers, and wholes before their parts."""
        by_statement: dict[ast.stmt, list[ast.expr]] = {statement: [] for statement in self.statements}
        skipped: set[ast.AST] = set()
        for node in self.nodes[1:]:
            parent = self.parents[node]
            annotates = node is getattr(parent, "annotation", None) or node is getattr(parent, "returns", None)
            if parent in skipped or annotates or isinstance(parent, ast.JoinedStr):
                skipped.add(node)
            elif isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
                by_statement[self.statement(node)].append(node)
        return [node for statement in reversed(self.statements) for node in by_statement[statement]]

    @cached_property
    def unrelated(self) -> list[list[ast.stmt]]:
        """Each statement that nothing depends on, followed by those that only it needs."""
        return list(Dependence(self).removable())

    def location_key(self, node: ast.AST) -> str:
        """Says where a node is, in words that edits elsewhere do not change."""
        line = self.lines[self.statement(node).lineno - 1]
        head = line.strip().partition(" = ")[0].partition("(")[0]
        return f"{self.function_name(node)}/{head[:40]}"

    def label(self, node: ast.AST) -> str:
        """Says what a node is, in words that edits inside it do not change."""
        match node:
            case ast.Call():
                return f"{self.label(node.func)}()"
            case ast.Attribute():
                return f".{node.attr}"
            case ast.Name() | ast.Constant():
                return self.code(node)[:40]
            case ast.arg():
                return node.arg
        return type(getattr(node, "op", node)).__name__

    def edit(
        self, at: ast.AST, what: str, *replacements: Replacement, group: str | None = None, equivalent: bool = False
    ) -> Edit:
        """Named by its place and what it does. An edit with no one place is at `view.tree`."""
        name = what if at is self.tree else f"{self.location_key(at)}: {what}"
        return Edit(name, replacements, group=group, equivalent=equivalent)

    def candidates(self, edit: Edit) -> Iterator[Case]:
        """None when the edit breaks the file, or a guard forbids it."""
        with suppress(SyntaxError, RecursionError):
            if guards.is_unchecked_wrong_result(self.case.facts):
                programs = self._without_unrelated_code(edit)
            else:
                programs = self._edited(edit)
            yield from (self.case.with_text(it.text) for it in programs)

    def _edited(self, edit: Edit) -> Iterator[Program]:
        if self._guards.freezes(edit):
            return
        edited = Program(splice(self.text, edit.replacements))
        cleaned = dead_code.eliminate(edited, self._leftovers)
        if self._guards.allows(cleaned, edit):
            yield cleaned
        # Dead code in a kernel is gone before the compiler's passes see it, so only an exception can come from there.
        # Nor does it often change a result, so that is only tried once runs are cheap.
        is_unlikely = self.failure != "exception" if self.kernels else self.is_wrong_result and not self.is_small
        if edit.dead_code_may_matter and not is_unlikely:
            tidied = dead_code.tidy(edited)
            may_differ = tidied.text != cleaned.text and dead_code.runs_dead_code(tidied, self._leftovers)
            if may_differ and self._guards.still_compiles(cleaned) and self._guards.allows(tidied, edit):
                yield tidied

    def _without_unrelated_code(self, edit: Edit) -> Iterator[Program]:
        """Whichever pass made the edit, it may only delete that. Dead code stays, since it may be the bug."""
        unexplained = set(edit.replacements)
        for statements in self.unrelated:
            deletions = list(map(self.delete, statements))
            unexplained -= set(deletions if unexplained.issuperset(deletions) else deletions[:1])
        if not unexplained:
            program = dead_code.tidy(Program(splice(self.text, edit.replacements)))
            if self._guards.allows(program, edit):
                yield program

    @cached_property
    def _guards(self) -> guards.Guards:
        return guards.Guards(self, self.kinds, self.case.facts)

    @cached_property
    def _leftovers(self) -> set[str]:
        return dead_code.leftovers(self)
