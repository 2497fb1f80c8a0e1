"""A parsed Python text, and the replacements that change one node of it and leave the rest as it was written."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, TypeVar

from shrink.core.edits import Replacement, Span, splice

Node = TypeVar("Node", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
BLOCKS = ("body", "orelse", "finalbody")
_COMMA = re.compile(r"[ \t]*,[ \t]*")

_TUPLE, _LAMBDA, _CONDITIONAL, _OR, _AND, _NOT, _COMPARE = range(7)
_UNARY, _POWER, _ATOM = 13, 14, 16
_BINARY: dict[type, int] = {
    ast.BitOr: 7, ast.BitXor: 8, ast.BitAnd: 9, ast.LShift: 10, ast.RShift: 10, ast.Add: 11, ast.Sub: 11,
    ast.Mult: 12, ast.Div: 12, ast.FloorDiv: 12, ast.Mod: 12, ast.MatMult: 12, ast.Pow: _POWER,
}  # fmt: skip


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text)


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = parse(text)
        self.lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.parents: dict[ast.AST, ast.AST] = {}
        self.nodes: list[ast.AST] = []
        """Parents before their children, and statements in the order of the text."""
        self.children: dict[ast.AST, list[ast.AST]] = {}
        self._index: dict[ast.AST, int] = {}
        self._of_kind: dict[type, list[Any]] = {}
        stack: list[ast.AST] = [self.tree]
        while stack:
            node = stack.pop()
            self._index[node] = len(self.nodes)
            self.nodes.append(node)
            self.children[node] = [] if type(node) in (ast.Name, ast.Constant) else _children(node)
            for child in reversed(self.children[node]):
                self.parents[child] = node
                stack.append(child)

    def all(self, kind: type[Node]) -> list[Node]:
        if kind not in self._of_kind:
            self._of_kind[kind] = [node for node in self.nodes if isinstance(node, kind)]
        return self._of_kind[kind]

    def walk(self, node: ast.AST) -> list[ast.AST]:
        """The node and all inside it. Many times faster than `ast.walk`."""
        last = node
        while self.children[last]:
            last = self.children[last][-1]
        return self.nodes[self._index[node] : self._index[last] + 1]

    @cached_property
    def depth(self) -> int:
        depths = {self.nodes[0]: 0}
        for node in self.nodes[1:]:
            depths[node] = depths[self.parents[node]] + 1
        return max(depths.values())

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return self.all(ast.stmt)

    @cached_property
    def blocks(self) -> list[list[ast.stmt]]:
        owners = [self.tree, *self.statements, *self.all(ast.ExceptHandler), *self.all(ast.match_case)]
        return [block for owner in owners for name in BLOCKS if (block := getattr(owner, name, None))]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement(self, node: ast.AST) -> ast.stmt:
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def function(self, node: ast.AST) -> Function | None:
        """The function whose body holds the node."""
        return next((it for it in self.ancestors(self.statement(node)) if isinstance(it, Function)), None)

    def callable_around(self, node: ast.AST) -> Function | ast.Lambda | None:
        return next((it for it in self.ancestors(node) if isinstance(it, Function | ast.Lambda)), None)

    def function_name(self, node: ast.AST) -> str:
        return getattr(self.function(node), "name", "")

    def statement_of(self, scope: ast.AST, node: ast.AST) -> ast.stmt:
        """The statement of a function's or the module's own body that holds the node."""
        return self.statement(next(it for it in self.ancestors(node) if self.parents[it] is scope))

    def results(self, function: Function) -> list[ast.expr | None]:
        return [it.value for it in self.walk(function) if isinstance(it, ast.Return) and self.function(it) is function]

    def call_of(self, node: ast.AST) -> ast.Call | None:
        """The call, if the node is what it calls."""
        parent = self.parents[node]
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def span(self, node: Any) -> Span:
        return Span(self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset))

    def outer(self, node: ast.AST) -> Span:
        """With the parentheses that group it."""
        layers = [self.span(node)]
        if isinstance(node, ast.arg):
            return layers[0]
        while self.text.endswith("(", 0, layers[-1].start) and self.text.startswith(")", layers[-1].end):
            layers.append(Span(layers[-1].start - 1, layers[-1].end + 1))
        parent = self.parents.get(node)
        # The outermost pair may belong to a call or a class.
        if len(layers) > 1 and isinstance(parent, ast.Call) and layers[-1].end == self.span(parent).end:
            return layers[-2]
        return layers[-2] if len(layers) > 1 and node in getattr(parent, "bases", ()) else layers[-1]

    def header(self, definition: Function | ast.ClassDef | ast.Lambda) -> Span:
        """From its keyword to the first character of its body."""
        if isinstance(definition, ast.Lambda):
            return Span(self.span(definition).start, self.outer(definition.body).start)
        first = definition.body[0]
        decorated = getattr(first, "decorator_list", None)
        end = self.lines_of(first).start + len(self.indent(first)) if decorated else self.span(first).start
        return Span(self.span(definition).start, end)

    def code(self, node: ast.AST) -> str:
        """Without the parentheses that group it. `outer` gives the span with them."""
        return self.text[slice(*self.span(node))]

    def first_line(self, node: ast.AST) -> str:
        return self.code(node).partition("\n")[0]

    def line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def rewritten(self, span: Span, replacements: Iterable[Replacement]) -> str:
        inside = (it for it in replacements if span.start <= it.start and it.end <= span.end)
        moved = [Replacement(start - span.start, end - span.start, new) for start, end, new in inside]
        return splice(self.text[slice(*span)], moved)

    def put(self, place: ast.expr, text: str) -> Replacement:
        """An expression in another's place, in parentheses only if it needs them there."""
        if isinstance(place, ast.Slice):
            return Replacement(*self.span(place), text)
        needed = self._binding_power(place)
        if _precedence(text) < needed or (needed == _ATOM and text.isdigit()):
            text = f"({text})"
        return Replacement(*self.outer(place), text)

    def put_call(self, place: ast.expr, function: ast.expr, arguments: str) -> Replacement:
        code = f"({self.code(function)})" if isinstance(function, ast.Lambda) else self.code(function)
        return self.put(place, f"{code}({arguments})")

    def lines_of(self, first: ast.stmt, last: ast.stmt | None = None) -> Span:
        start = min([first.lineno, *(it.lineno for it in getattr(first, "decorator_list", ()))])
        return Span(self._starts[start - 1], min(self._starts[(last or first).end_lineno or 0], len(self.text)))

    def indent(self, statement: ast.stmt) -> str:
        line = self.lines[statement.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def is_elif(self, statement: ast.stmt) -> bool:
        return isinstance(statement, ast.If) and self.lines[statement.lineno - 1].lstrip().startswith("elif")

    def delete(self, statement: ast.stmt) -> Replacement:
        """Leaves `pass`, so that deletions combine whatever remains of the block. Tidying takes it away."""
        return self.instead(statement, "")

    def instead(self, statement: ast.stmt, lines: str) -> Replacement:
        """Unindented lines in a statement's place."""
        indent, lines = self.indent(statement), lines or "pass\n"
        if self.is_elif(statement):
            lines = "else:\n" + reindent(lines, "", "    ")
        return Replacement(*self.lines_of(statement), reindent(lines, "", indent))

    def before(self, statement: ast.stmt, lines: str) -> Replacement:
        """Unindented lines in front of a statement."""
        start = self.lines_of(statement).start
        return Replacement(start, start, reindent(lines, "", self.indent(statement)))

    def block_text(self, block: Sequence[ast.stmt], replacements: Iterable[Replacement] = ()) -> str:
        """Unindented."""
        if not block:
            return ""
        text = reindent(self.rewritten(self.lines_of(block[0], block[-1]), replacements), self.indent(block[0]), "")
        return (text.removeprefix("el") if self.is_elif(block[0]) else text).rstrip("\n") + "\n"

    def drop_item(self, first: ast.AST, last: ast.AST | None = None) -> Replacement:
        """Takes an item out of a list of any kind. Tidying takes away a comma that is left at the end."""
        end = self.outer(last or first).end
        comma = _COMMA.match(self.text, end)
        return Replacement(self.outer(first).start, comma.end() if comma else end, "")

    def without_decorator(self, decorator: ast.expr) -> Replacement:
        start, end = self.span(decorator)
        return Replacement(self.line_start(start), self.text.find("\n", end) + 1, "")

    def _offset(self, line: int, column: int) -> int:
        text = self.lines[line - 1]
        return self._starts[line - 1] + (column if text.isascii() else len(text.encode()[:column].decode()))

    def _binding_power(self, place: ast.expr) -> int:
        parent = self.parents[place]
        match parent:
            case ast.BinOp(op=ast.Pow()):
                return _ATOM - 1 if place is parent.left else _UNARY
            case ast.BinOp():
                return _BINARY[type(parent.op)] + (place is parent.right)
            case ast.UnaryOp() | ast.BoolOp() | ast.Compare() | ast.IfExp():
                return _own_precedence(parent) + (not isinstance(parent, ast.UnaryOp))
            case ast.Attribute() | ast.Await():
                return _ATOM
            case ast.Call(func=owner) | ast.Subscript(value=owner) if owner is place:
                return _ATOM
            case ast.Starred() | ast.comprehension():
                return _COMPARE + 1
            case ast.Assign() | ast.Return() | ast.Expr() | ast.For() | ast.Subscript():
                return _TUPLE
        return _LAMBDA


def _children(node: ast.AST) -> list[ast.AST]:
    """Without operators and contexts, which are shared between nodes and so have no one parent."""
    found: list[ast.AST] = []
    for name in node._fields:
        value = getattr(node, name, None)
        if type(value) is list and name != "ops":
            found += [it for it in value if isinstance(it, ast.AST)]
        elif isinstance(value, ast.AST) and name not in ("ctx", "op"):
            found.append(value)
    return found


def reindent(text: str, old: str, new: str) -> str:
    """Lines inside triple quotes stay as they are."""
    lines, quoted = [], False
    for line in text.splitlines(keepends=True):
        lines.append(line if quoted or not line.strip() else new + line.removeprefix(old))
        quoted ^= (line.count('"""') + line.count("'''")) % 2 == 1
    return "".join(lines)


def dotted(node: ast.AST) -> str:
    """`a.b.c` for such a name. Any other owner is left out, as in `.c`."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def items(node: ast.AST | None) -> list[ast.expr]:
    """Of a list or a tuple. Anything else has none."""
    return node.elts if isinstance(node, ast.List | ast.Tuple) else []


def root(node: ast.AST) -> ast.AST:
    """The `a` of `a.b[c].d(e)`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node


def callee(node: ast.AST) -> str:
    """The last word of what a call calls."""
    return dotted(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


@lru_cache(maxsize=4096)
def _precedence(text: str) -> int:
    if text.isidentifier() or text.isdigit():
        return _ATOM
    try:
        statement = parse(text).body[0]
    except (SyntaxError, IndexError):
        return -1
    if not isinstance(statement, ast.Expr):
        return -1
    bare = statement.value.col_offset == 0 and not (isinstance(statement.value, ast.Tuple) and _is_wrapped(text))
    return _own_precedence(statement.value) if bare else _ATOM


def _is_wrapped(text: str) -> bool:
    depths = list(accumulate((character == "(") - (character == ")") for character in text))
    return text.startswith("(") and 0 not in depths[:-1]


def _own_precedence(node: ast.AST) -> int:
    match node:
        case ast.BinOp():
            return _BINARY[type(node.op)]
        case ast.UnaryOp():
            return _NOT if isinstance(node.op, ast.Not) else _UNARY
        case ast.BoolOp():
            return _OR if isinstance(node.op, ast.Or) else _AND
    kinds: dict[type, int] = {ast.Compare: _COMPARE, ast.IfExp: _CONDITIONAL, ast.Lambda: _LAMBDA, ast.Tuple: _TUPLE}
    return -1 if isinstance(node, ast.Yield | ast.YieldFrom | ast.NamedExpr) else kinds.get(type(node), _ATOM)
