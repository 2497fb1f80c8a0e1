"""Takes a module's statements into a snapshot, with each global name bound to the value that it has now."""

from __future__ import annotations

import ast
import builtins
import contextlib
import copy
import functools
import types
import typing
from typing import Any

from . import sources
from .redirecting import Redirecting
from .snapshot import OWN_NAME, Node, Snapshot

CONSTRUCTORS = ("__init__", "__new__", "__post_init__")


class Source(Redirecting):
    """Collects statements of one module for a node, without docstrings and imports of code that is taken."""

    def __init__(self, snapshot: Snapshot, node: Node, name: str, namespace: dict[str, Any]) -> None:
        snapshot.files.add(sources.file_of(namespace))
        super().__init__(snapshot, node, namespace)
        self.cells: dict[str, types.CellType] = {}
        self.keeps_annotations = False
        node.update(name=name, globals={}, locals=[], imports=[], steps=[])

    def take(self, tree: Any, function: types.FunctionType | None = None, *, bind: bool = True) -> Any:
        """A cleaned copy of the tree. `function` is what it defines, if that is known."""
        if function:
            self.cells.update(zip(function.__code__.co_freevars, function.__closure__ or ()))  # noqa: B905
            # Of a function that is taken only in part, the tree shows all names but those that a class has mangled.
            is_whole = function.__code__ not in self.snapshot.left_out
            self.snapshot.saw(it for it in function.__code__.co_names if is_whole or "__" in it)
        self.keeps_annotations = bool(getattr(tree, "decorator_list", None))
        tree = self.visit(copy.deepcopy(tree))
        self.snapshot.saw(sources.words_in(tree) - {*CONSTRUCTORS})
        nodes = list(ast.walk(tree))
        declared = {name for it in nodes if isinstance(it, (ast.Global, ast.Nonlocal)) for name in it.names}
        bound = {bound_by(it) for it in nodes if it is not tree} - declared
        self.node["locals"] += sorted(bound - {""})
        for name in sorted({it.id for it in nodes if isinstance(it, ast.Name)} if bind else ()):
            self._bind(name, rebound=name in declared)
        return tree

    def variable(self, name: str, value: Any, owner: Any) -> int:
        return variable(self.snapshot, name, value, owner)

    def _bind(self, name: str, rebound: bool) -> None:
        if name in self.node["globals"]:
            return
        if name.startswith("__") and name.endswith("__"):
            if name == "__file__":
                self.node["globals"][name] = self.snapshot.add(sources.file_of(self.namespace))
            return
        with contextlib.suppress(KeyError, ValueError):
            if name in self.cells:
                value, owner = self.cells[name].cell_contents, self.cells[name]
                number = variable(self.snapshot, name, value, owner)
            else:
                number = variable(self.snapshot, name, self.namespace[name], self.namespace)
            self.node["globals"][name] = number
            if rebound:
                self.snapshot.nodes[number]["rebound"] = True

    def is_imported(self, expression: ast.AST) -> bool:
        """Whether it names only what a script can import."""
        for name in (it.id for it in ast.walk(expression) if isinstance(it, ast.Name)):
            if name not in self.namespace and not hasattr(builtins, name):
                return False
            value = self.namespace.get(name)
            if isinstance(value, types.ModuleType) and self.snapshot.takes(vars(value)):
                return False
            if isinstance(value, (type, types.FunctionType)) and self.snapshot.takes(sources.namespace_of(value)):
                return False
        return True

    def with_decorators_of(self, tree: Any, value: Any) -> Any:
        """Without those that returned the function as it was, such as a registry's, where that can be told."""
        tree, wrappers = copy.copy(tree), len(sources.layers(value)) - 1
        imported = [it for it in tree.decorator_list if self.is_imported(getattr(it, "func", it))]
        if isinstance(value, types.FunctionType) and self.snapshot.takes(value.__globals__):
            tree.decorator_list = []
        elif wrappers <= len(imported):
            tree.decorator_list = imported
        return tree

    def _annotation(self, annotation: ast.expr | None) -> ast.expr | None:
        """Decorators such as `triton.jit` read annotations."""
        return annotation if annotation and self.keeps_annotations and self.is_imported(annotation) else None

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = self._annotation(node.annotation)
        return node

    def visit_FunctionDef(self, node: Any) -> Any:
        node.returns = self._annotation(node.returns)
        if ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
        self.generic_visit(node)
        node.body = [it for it in node.body if not isinstance(it, ast.Pass)] or [ast.Pass()]
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if not self.is_imported(node.annotation):
            is_shared = "ClassVar" in sources.words_in(node.annotation)
            shared = self.alias(self.snapshot.add(typing.ClassVar)) if is_shared else None
            node.annotation = shared or ast.Name("object", ast.Load())
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        """A class that is taken has lost `Generic` among its bases, and so takes no type arguments."""
        kind = self.namespace.get(getattr(node.value, "id", ""))
        is_generic = isinstance(kind, type) and typing.Generic in kind.__mro__ and isinstance(node.ctx, ast.Load)
        return node.value if is_generic and not self.is_imported(node.value) else self.generic_visit(node)

    def visit_Nonlocal(self, node: ast.Nonlocal) -> Any:
        outer, inner = ([it for it in node.names if (it in self.cells) == wanted] for wanted in (True, False))
        return [ast.Global(outer)] * bool(outer) + [ast.Nonlocal(inner)] * bool(inner)


def bound_by(node: Any) -> str:
    if isinstance(node, ast.Name):
        return "" if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, (*sources.FUNCTIONS, ast.ClassDef, ast.ExceptHandler)):
        return node.name or ""
    return node.arg if isinstance(node, ast.arg) else ""


def unparsed(*statements: ast.stmt) -> str:
    return ast.unparse(ast.fix_missing_locations(ast.Module(list(statements), [])))


def variable(snapshot: Snapshot, name: str, value: Any, owner: Any) -> int:
    """`owner` is the cell or the globals that hold it."""

    def fill(node: Node) -> None:
        node["variable"] = number = snapshot.add(value, name)
        if isinstance(owner, dict) and not isinstance(value, types.FunctionType):
            snapshot.later(functools.partial(complete, snapshot.nodes[number]))

    def complete(described: Node) -> None:
        if described.keys() == {"hint"}:
            assignment(snapshot, name, owner, described)

    return snapshot.once((id(owner), name, "variable"), owner, fill, name)


def assignment(snapshot: Snapshot, name: str, namespace: dict[str, Any], node: Node) -> None:
    """For a global that cannot be described, such as a lock: the statement that made it."""
    *_, last = (
        it
        for it in sources.read(sources.file_of(namespace))[1].body
        if isinstance(it, (ast.Assign, ast.AnnAssign))
        and name
        in [getattr(target, "id", "") for target in (it.targets if isinstance(it, ast.Assign) else [it.target])]
    )
    node["source"] = f"{OWN_NAME} = {ast.unparse(Source(snapshot, node, name, namespace).take(last.value))}"
