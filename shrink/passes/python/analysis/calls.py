"""Where a function is called or launched, and what is passed for each of its parameters."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from shrink.core.edits import Replacement
from shrink.passes.python.analysis.higher_order import SAME_MODULE, WRAPPERS
from shrink.passes.python.analysis.program import Program
from shrink.passes.python.analysis.source import Function, callee, dotted

_LAUNCHES = ("run", "warmup")

LIGHT_BACKEND = r"""['"]((?:aot_)?eager\w*|cudagraphs)['"]"""
"""Matches the quoted name of a backend of `torch.compile` that does without Inductor."""


@dataclass(frozen=True)
class Site:
    call: ast.Call
    arguments: dict[str, ast.expr]
    """For a kernel that is only compiled, its constants."""
    compiles: bool = False


def is_source(call: ast.Call) -> bool:
    """Whether it describes a kernel for `triton.compile`."""
    return callee(call) in ("ASTSource", "GluonASTSource")


def parameters(program: Program, function: Function | ast.Lambda) -> list[ast.arg]:
    """Without `self`."""
    is_static = any("static" in program.code(it) for it in getattr(function, "decorator_list", ()))
    is_method = isinstance(program.parents[function], ast.ClassDef) and not is_static
    found = [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
    # An autograd function is given its context too.
    is_given = is_method or (
        isinstance(program.parents[function], ast.ClassDef) and [it.arg for it in found[:1]] == ["ctx"]
    )
    return found[1:] if is_given else found


def defaults(function: Function | ast.Lambda) -> dict[str, ast.expr]:
    positional = reversed([*function.args.posonlyargs, *function.args.args])
    pairs = [
        *zip(positional, reversed(function.args.defaults), strict=False),
        *zip(function.args.kwonlyargs, function.args.kw_defaults, strict=True),
    ]
    return {parameter.arg: value for parameter, value in pairs if value}


def fields_of(program: Program, call: ast.AST) -> list[ast.AnnAssign]:
    """Of the dataclass or named tuple that it makes."""
    owner = getattr(program.names.only(call.func), "node", None) if isinstance(call, ast.Call) else None
    return [it for it in owner.body if isinstance(it, ast.AnnAssign)] if isinstance(owner, ast.ClassDef) else []


def sites(program: Program, function: Function | ast.Lambda) -> list[Site]:
    """Empty unless every call is known."""
    calls = _Flow(program).calls_of(function)
    if function.args.vararg or any(isinstance(it, ast.Starred) for call in calls for it in call.args):
        return []
    names, found = [it.arg for it in parameters(program, function)], []
    for call, compiles in calls.items():
        arguments = dict(zip(names, call.args, strict=False)) | {it.arg: it.value for it in call.keywords if it.arg}
        found.append(Site(call, _constants(program, call) if compiles else arguments, compiles))
    return found


def _constants(program: Program, source: ast.Call) -> dict[str, ast.expr]:
    found: dict[str, ast.expr] = {}
    for given in [*source.args[2:3], *(it.value for it in source.keywords if (it.arg or "").startswith("const"))]:
        if isinstance(table := program.names.behind(given), ast.Dict):
            entries = zip(table.keys, table.values, strict=True)
            found |= {str(key.value): value for key, value in entries if isinstance(key, ast.Constant)}
    return found


def with_compile_keyword(program: Program, keyword: str, beside: Collection[str]) -> Iterator[Replacement]:
    """Adds it to each `torch.compile` and `module.compile` that has no other keywords than those."""
    for node in program.attributes.get("compile", ()):
        is_torchs = dotted(node) == "torch.compile"
        if parent := program.call_of(node):
            given = [*parent.args, *parent.keywords]
            is_modules = not parent.args and not program.names.is_import(node)
            if (is_torchs or is_modules) and all(it.arg in beside for it in parent.keywords):
                end = program.outer(given[-1]).end if given else program.span(parent).end - 1
                yield Replacement(end, end, f", {keyword}" if given else keyword)
        elif is_torchs:
            end = program.span(node).end
            yield Replacement(end, end, f"({keyword})")


def _hands_on(program: Program, call: ast.Call) -> bool:
    """Whether its result takes the same arguments as the function that it is given."""
    called = program.names.behind(call.func)
    is_decorator = isinstance(called, ast.Call) and callee(called) in WRAPPERS and not called.args
    binds_nothing = callee(call) == "partial" and len(call.args) == 1 and not call.keywords
    return callee(call) in WRAPPERS or is_decorator or binds_nothing


def is_autograd_function(node: ast.AST) -> bool:
    return isinstance(node, ast.ClassDef) and any(dotted(it).endswith("Function") for it in node.bases)


def _has_counterparts(owner: ast.AST, function: Function | ast.Lambda) -> bool:
    """Whether a backward pass or a fake kernel must match its parameters."""
    return is_autograd_function(owner) or "custom_op" in map(callee, getattr(function, "decorator_list", ()))


class _Flow:
    """Follows a function, or an instance that is called, from name to name."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.calls: dict[ast.Call, bool] = {}
        self.seen: set[ast.AST] = set()

    def calls_of(self, function: Function | ast.Lambda) -> dict[ast.Call, bool]:
        """Each call, and whether it only compiles. Empty when the function reaches code that is not known."""
        program, owner = self.program, self.program.parents[function]
        if _has_counterparts(owner, function):
            known = False
        elif isinstance(function, ast.Lambda):
            known = self._follow(function)
        elif not isinstance(owner, ast.ClassDef):
            known = self._follow_name(function)
        elif function.name == "__init__":
            known = self._follow_name(owner)
        elif function.name in ("forward", "__call__"):
            made = [program.parents[use] for use in program.uses(owner)]
            known = all(isinstance(it, ast.Call) and self._follow(it) for it in made)
        else:
            unique = sum(other.name == function.name for other in program.functions) == 1
            known = unique and all(self._follow(it) for it in program.attributes.get(function.name, ()))
        return self.calls if known else {}

    def _follow_name(self, node: ast.AST) -> bool:
        return all(self._follow(use) for use in self.program.uses(node))

    def _follow(self, node: ast.AST) -> bool:
        if node in self.seen:
            return True
        self.seen.add(node)
        program, parent = self.program, self.program.parents[node]
        match parent:
            case ast.Call() if parent.func is node:
                self.calls[parent] = False
                return True
            case ast.Call() | ast.keyword(arg="fn") if is_source(self._call(parent)):
                self.calls[self._call(parent)] = True
                return True
            case ast.Call() if _hands_on(program, parent):
                return self._follow(parent)
            case ast.Call() if (binding := program.names.only(parent.func)) and isinstance(binding.node, Function):
                passed = zip(parameters(program, binding.node), parent.args, strict=False)
                return any(value is node and self._follow_name(parameter) for parameter, value in passed)
            case ast.ClassDef() if node in parent.bases:
                return all(getattr(it, "name", "") != "__init__" for it in parent.body) and self._follow_name(parent)
            case ast.Subscript(value=owner) if owner is node:
                return self._follow(parent)
            case ast.Attribute(attr=name) if name in SAME_MODULE:
                return self._follow(program.parents[parent])
            case ast.Attribute(attr=name):
                return self._follow(parent) if name in (*_LAUNCHES, "fn", "forward") else name != "arg_names"
            case ast.Assign(targets=[ast.Name() as target]):
                return self._follow_name(target)
            case ast.Assign(targets=[ast.Attribute(attr=name)]):
                return all(map(self._follow, program.attribute_reads(name)))
            case ast.Tuple() | ast.List():
                loop = program.parents[parent]
                if isinstance(loop, ast.For | ast.comprehension) and isinstance(loop.target, ast.Name):
                    return self._follow_name(loop.target)
        return isinstance(parent, ast.Expr)

    def _call(self, node: ast.AST) -> ast.Call:
        return node if isinstance(node, ast.Call) else self._call(self.program.parents[node])
