"""Rewrites what would reach for the project or its test runner by name: imports, mocks, operators and asserts."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib.util
import re
import sys
import types
from typing import Any

from ..compat import dynamo_frames
from . import sources
from .snapshot import Node, Snapshot


class Redirecting(ast.NodeTransformer):
    """For statements of the module with this `namespace`, which go into the snapshot's `node`."""

    def __init__(self, snapshot: Snapshot, node: Node, namespace: dict[str, Any]) -> None:
        self.snapshot, self.node, self.namespace = snapshot, node, namespace

    def variable(self, name: str, value: Any, owner: Any) -> int:
        """The node of a global name."""
        raise NotImplementedError

    def alias(self, number: int) -> ast.Name:
        """A name by which the source can refer to a node."""
        self.node["globals"][f"_node_{number}"] = number
        return ast.Name(f"_node_{number}", ast.Load())

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        self.generic_visit(node)
        if message := self.snapshot.messages.get((sources.file_of(self.namespace), node.lineno)):
            node.msg = _computed_message(node, message) or self.alias(self.snapshot.add(message, "message"))
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        if not isinstance(node.value, ast.Call):
            return self.generic_visit(node)
        return ast.Expr(self.visit_Call(node.value, is_used=False))

    def visit_Call(self, node: ast.Call, *, is_used: bool = True) -> ast.expr:
        self.generic_visit(node)
        function = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        if function in ("patch", "object", "setattr"):
            with contextlib.suppress(LookupError, AttributeError, ValueError):
                self._follow_patch(node, function)
        if function == "import_module" and len(node.args) == 1 and sources.origin(self.namespace) == "project":
            node.func = self._importer(node, is_used)
        return node

    def _importer(self, call: ast.Call, is_used: bool) -> ast.expr:
        """For a name that is computed: a function that looks among the project's modules first."""
        name = call.args[0]
        start = getattr(name.values[0] if isinstance(name, ast.JoinedStr) and name.values else name, "value", "")
        modules = {
            # What an import has done besides, such as to fill a registry, is in the snapshot already.
            key: module if is_used else True
            for key, module in list(sys.modules.items())
            if key.startswith(start if isinstance(start, str) else "") and not key.startswith("__")
            if sources.origin(getattr(module, "__dict__", {})) == "project" and vars(module) is not self.namespace
        }
        if not modules:
            return call.func
        known = self.alias(self.snapshot.add(modules, "modules")).id
        return ast.parse(f"lambda name: {known}.get(name) or {ast.unparse(call.func)}(name)", mode="eval").body

    def _follow_patch(self, call: Any, function: str) -> None:
        """`mock.patch`, `patch.object` and `monkeypatch.setattr` name in a string what they replace."""
        if is_dotted := isinstance(call.args[0], ast.Constant):
            first, *between, name = str(call.args[0].value).split(".")
            root = sys.modules[first]
        else:
            first, *between = ast.unparse(call.args[0]).split(".")
            root, name = self.namespace[first], call.args[1].value
        if not (isinstance(root, types.ModuleType) and self.snapshot.takes(vars(root))):
            return
        owner = functools.reduce(getattr, between, root)
        if isinstance(owner, types.ModuleType) and self.snapshot.takes(vars(owner)):
            self.snapshot.nodes[self.variable(name, vars(owner)[name], vars(owner))]["rebound"] = True
        if is_dotted:
            # They would import the project to find it.
            call.args[:1] = [self.alias(self.snapshot.add(owner)), ast.Constant(name)]
            call.func = ast.Attribute(call.func, "object", ast.Load()) if function == "patch" else call.func

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """`torch.utils.checkpoint` is there only if it was imported, and `torch.ops.own.name` if it was defined."""
        if isinstance(node.value, (ast.Name, ast.Attribute)):
            first, _, rest = ast.unparse(node).partition(".")
            package, operator = self.namespace.get(first), re.fullmatch(r"ops\.(\w+)\.(\w+)(\.default)?", rest)
            custom = dynamo_frames.custom_operator(operator[1], operator[2]) if operator else None
            if custom and self.snapshot.takes(sources.namespace_of(sources.layers(custom)[-1])):
                return self.alias(self.snapshot.add(custom))
            if isinstance(package, types.ModuleType) and not self.snapshot.takes(vars(package)):
                self.node["imports"] += {f"{package.__name__}.{rest}"} & sys.modules.keys()
        return self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> Any:
        if not all(sources.is_available(it.name) for it in node.names):
            return _import_error()
        for alias in list(node.names):
            module = sys.modules.get(alias.name if alias.asname else alias.name.partition(".")[0])
            if module and self.snapshot.takes(vars(module)):
                name = alias.asname or module.__name__
                self.node["globals"][name] = self.variable(name, module, module)
                node.names.remove(alias)
        return node if node.names else ast.Pass()

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        name = importlib.util.resolve_name("." * node.level + (node.module or ""), self.namespace.get("__package__"))
        if not sources.is_available(name):
            return _import_error()
        package = sys.modules.get(name) or sys.modules.get(name.partition(".")[0])
        if not (package and self.snapshot.takes(vars(package))):
            return ast.ImportFrom(name, node.names, 0)
        members = getattr(sys.modules.get(name), "__dict__", {})
        wanted = {it.asname or it.name: it.name for it in node.names}
        if "*" in wanted:
            wanted = {it: it for it in members.get("__all__", members) if not it.startswith("__")}
        for alias, member in wanted.items():
            if member in members:
                take = functools.partial(self._import, alias, member, members)
                self.snapshot.on_word([alias], take)
        return ast.Pass()

    def _import(self, alias: str, member: str, members: dict[str, Any]) -> None:
        self.node["globals"][alias] = self.variable(member, members[member], members)


def _computed_message(statement: ast.Assert, message: str) -> ast.expr | None:
    """Where pytest's message is of two literals, code that gives it only if the same values are compared again."""
    test = statement.test
    if not (isinstance(test, ast.Compare) and len(test.ops) == 1):
        return None
    form = "assert " + ast.unparse(ast.Compare(ast.Name("%r"), test.ops, [ast.Name("%r")]))
    shown = re.fullmatch(form.replace("%r", "(.*)"), message)
    try:
        if not shown or "..." in message or form % tuple(map(ast.literal_eval, shown.groups())) != message:
            return None
    except (SyntaxError, ValueError):
        return None
    sides: list[ast.expr] = [
        it if isinstance(it, (ast.Name, ast.Constant)) else ast.NamedExpr(ast.Name(name, ast.Store()), it)
        for name, it in (("_left", test.left), ("_right", test.comparators[0]))
    ]
    test.left, test.comparators = sides[0], sides[1:]
    values = ", ".join(ast.unparse(getattr(it, "target", it)) for it in sides)
    return ast.parse(f"{form!r} % ({values})", mode="eval").body


def _import_error() -> ast.stmt:
    """In the place of an import that failed or never ran, which would read as something that the script needs."""
    return ast.Raise(ast.Name("ImportError", ast.Load()), None)
