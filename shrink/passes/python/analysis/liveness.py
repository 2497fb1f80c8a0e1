"""Which statements and parameters nothing depends on."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from shrink.passes.python.analysis.calls import parameters
from shrink.passes.python.analysis.program import Program
from shrink.passes.python.analysis.source import Function, callee, dotted

# Called by a library, never by name.
_HOOKS = ("forward", "backward", "setup_context", "jvp", "vmap", "setUp", "runTest")
_PLAIN_DECORATOR = re.compile(
    r"(.*\.)?(jit|autotune|compile|no_grad|inference_mode|(static|class)method|(cached_)?property|dataclass"
    r"|contextmanager|(lru_)?cache|wraps)|.*heuristics.*"
)
_REGISTERS = ("register_buffer", "register_parameter")
_DEFINES = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.alias | ast.ClassDef | Function


def key(program: Program, node: ast.AST) -> str:
    """Knows a statement, an import or a parameter again after edits elsewhere, or inside it."""
    owner = program.parents[node]
    match node:
        case ast.arg():
            return f"{getattr(program.parents[owner], 'name', 'lambda')}({node.arg})"
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.alias():
            return f"{getattr(owner, 'name', '')} {node.name}"
        case ast.If() | ast.For() | ast.With() if not program.in_kernel(node):
            return f"{program.function_name(node)}: {type(node).__name__}"
        case ast.Assign():
            return f"{program.function_name(node)}: {program.code(node.targets[0])}"
        case ast.AugAssign() | ast.AnnAssign():
            return f"{program.function_name(node)}: {program.code(node.target)}"
    return program.first_line(node)


def is_test_case(node: ast.AST) -> bool:
    return isinstance(node, ast.ClassDef) and any(dotted(it).endswith("TestCase") for it in node.bases)


def is_registered(node: ast.AST) -> bool:
    """Whether a decorator may keep the definition somewhere, so that it is used without being named."""
    decorators = (dotted(getattr(it, "func", it)) for it in getattr(node, "decorator_list", ()))
    return not all(map(_PLAIN_DECORATOR.fullmatch, decorators))


def registered_name(node: ast.AST) -> str:
    """The attribute that a call of `register_buffer` or `register_parameter` makes."""
    match node:
        case ast.Call(args=[ast.Constant(value=str(name)), _]) if callee(node) in _REGISTERS:
            return name
    return ""


def member_name(program: Program, statement: ast.AST) -> str:
    """The name of a method, or of what `self.name = ...` sets."""
    match statement:
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self"), attr=name)]):
            return name
        case ast.FunctionDef(name=name) if isinstance(program.parents[statement], ast.ClassDef):
            return name
    return registered_name(statement.value) if isinstance(statement, ast.Expr) else ""


class Liveness:
    def __init__(self, program: Program, spared: Collection[str] = ()) -> None:
        self.program = program
        self.live: set[ast.AST] = set()
        self._needs: dict[ast.AST, list[ast.AST]] = defaultdict(list)
        self._link()
        self._needs[program.tree] += [
            it for top in program.pinned for it in program.walk(top) if isinstance(it, ast.stmt)
        ]
        for node in self._units():
            if self._is_needed(node) or (spared and key(program, node) in spared):
                scopes = (it for it in program.ancestors(node) if isinstance(it, Function | ast.ClassDef | ast.Module))
                self._needs[next(scopes)].append(node)
        stack: list[ast.AST] = [program.tree]
        while stack:
            if (node := stack.pop()) not in self.live:
                self.live.add(node)
                stack += [*self._needs[node], self._holder(node)]

    def dead(self) -> list[ast.AST]:
        """The outermost dead statements, and the dead names of live imports."""
        return [it for it in self._units() if it not in self.live and self._holder(it) in self.live]

    def _holder(self, node: ast.AST) -> ast.AST:
        parent = self.program.parents.get(node, self.program.tree)
        return parent if parent is self.program.tree else self.program.statement(parent)

    def tips(self) -> list[ast.AST]:
        """The dead that no other dead code uses. All the rest goes when they do."""
        used = {need for user, needs in self._needs.items() for need in needs if need is not user}
        return [it for it in self._units() if isinstance(it, _DEFINES) and it not in self.live and it not in used]

    def _units(self) -> list[ast.AST]:
        return [*self.program.statements, *self.program.all(ast.alias)]

    def _link(self) -> None:
        program = self.program
        for node, binding in program.names.bindings.items():
            for use in binding.uses:
                if isinstance(node, ast.arg) or isinstance(use.ctx, ast.Del):
                    continue
                if not isinstance(node, ast.alias):
                    self._needs[program.statement(use)].append(program.statement(node))
                elif self._reaches_into(use, node):
                    self._needs[program.statement(use)].append(node)
        for statement in program.statements:
            for read in program.attribute_reads(member_name(self.program, statement)):
                self._needs[program.statement(read)].append(statement)

    def _reaches_into(self, use: ast.Name, alias: ast.alias) -> bool:
        """`import a.b` is needed by `a.b.c`, and by `a.d` only where nothing else imports `a`."""
        if alias.asname or "." not in alias.name:
            return True
        chain: ast.AST = use
        while isinstance(self.program.parents[chain], ast.Attribute):
            chain = self.program.parents[chain]
        plain = any(getattr(it.node, "name", "") == use.id for it in self.program.names.reaching[use])
        return not plain or f"{dotted(chain)}.".startswith(f"{alias.name}.")

    def _is_needed(self, node: ast.AST) -> bool:
        """Whether it matters by itself, wherever its function is needed."""
        program = self.program
        member = member_name(self.program, node)
        match node:
            case ast.alias():
                return node.name == "*"
            case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.With() | ast.Try():
                return False
            case ast.Delete():
                return not all(isinstance(target, ast.Name) for target in node.targets)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                hook = bool(member) and (node.name in _HOOKS or node.name.startswith("__"))
                is_test = node.name.lower().startswith("test") or is_test_case(node)
                return is_registered(node) or hook or is_test or node.name in program.strings
            case ast.If(test=header) | ast.For(iter=header):
                return program.has_effects(header)
            case ast.Expr(value=value) if program.in_kernel(node):
                return isinstance(value, ast.Call) or program.has_effects(value)
            case ast.Expr(value=value):
                # On the host, an expression that stands alone is there because it can fail.
                may_fail = not isinstance(value, ast.Name | ast.Constant | ast.Tuple)
                return not member and (may_fail or program.has_effects(value))
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                parts = [part for target in targets for part in program.walk(target)]
                # A tensor subclass lists its attributes by name.
                is_tracked = member and member not in program.strings
                stores = not is_tracked and any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)
                shared = any(isinstance(part, ast.Name) and part.id in program.names.shared for part in parts)
                in_place = isinstance(node, ast.AugAssign) and not program.in_kernel(node)
                field = isinstance(program.parents[node], ast.ClassDef)
                return stores or shared or in_place or field or bool(node.value and program.has_effects(node.value))
        return True


def unused_parameters(program: Program) -> Iterator[tuple[Function | ast.Lambda, list[ast.arg]]]:
    functions: list[Function | ast.Lambda] = [*program.functions, *program.all(ast.Lambda)]
    # A grid that reads `meta["BLOCK"]` needs the parameter too.
    looked_up = {getattr(it.slice, "value", None) for it in program.all(ast.Subscript)} if program.kernels else ()
    for function in functions:
        unused = [it for it in parameters(program, function) if not program.uses(it) and it.arg not in looked_up]
        if unused and program.statement(function) not in program.pinned:
            yield function, unused
