"""Rewrites that restructure code, on LibCST's trees: a function's body, a signature, a class and an import.

LibCST is too slow to read a whole file for each candidate (docs/passes.md has the figures). So each rewrite takes the
code of one definition, and remembers its answer for as long as that code stays the same.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

import libcst as cst
import libcst.matchers as m
from libcst.metadata import Assignment, MetadataWrapper, ScopeProvider

from shrink.passes.python.layout import without_needless_parentheses

Pairs = tuple[tuple[str, str], ...]
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_DEFAULT = cst.MaybeSentinel.DEFAULT
_TIGHT_EQUAL = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))


def _rewrite(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result | None]:
    """The rewrite is remembered, and gives None for code that LibCST cannot read or write."""

    @wraps(function)
    def attempt(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result | None:
        try:
            return function(*arguments, **keywords)
        except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError, RecursionError):
            return None

    return lru_cache(maxsize=512)(attempt)  # type: ignore[return-value]


class _Replacer(cst.CSTTransformer):
    def __init__(self, replacements: Mapping[cst.CSTNode, cst.CSTNode]) -> None:
        super().__init__()
        self.replacements = replacements

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        return self.replacements.get(original_node, updated_node)


class Inlined(NamedTuple):
    statements: str
    result: str


@_rewrite
def inlined_call(code: str, arguments: Pairs, taken: frozenset[str]) -> Inlined:
    """What takes the place of a call. The function returns or yields only at its end. Its variables avoid `taken`."""
    wrapper = MetadataWrapper(cst.parse_module(code), unsafe_skip_copy=True)
    function = cst.ensure_type(wrapper.module.body[0], cst.FunctionDef)
    scope = wrapper.resolve(ScopeProvider)[function.body]
    assert scope
    given, prologue = dict(arguments), ""
    replacements: dict[cst.CSTNode, cst.CSTNode] = {}
    for name in dict.fromkeys([*given, *(it.name for it in scope.assignments)]):
        assignments = [it for it in scope.assignments[name] if isinstance(it, Assignment)]
        reads = {it.node for it in scope.accesses[name]}.union(use.node for it in assignments for use in it.references)
        own_name = f"{name}_" if name in taken else name
        if name in given:
            value = cst.parse_expression(f"({given[name]})")
            if isinstance(value, cst.Name | cst.Attribute | cst.Call | cst.Subscript):
                value = value.with_changes(lpar=(), rpar=())
            runs_once = len(reads) <= 1 and len(function.body.body) == 1
            if len(assignments) == 1 and (runs_once or _is_cheap(value)):
                replacements.update(dict.fromkeys(reads, value))
                continue
            prologue += f"{own_name} = {given[name]}\n"
        stores = [it.node.name if isinstance(it.node, cst.FunctionDef) else it.node for it in assignments]
        if all(isinstance(it, cst.Name | cst.Param) for it in stores):
            replacements.update(dict.fromkeys([*reads, *stores], cst.Name(own_name)))
    block = cast(cst.IndentedBlock, function.body.visit(_Replacer(replacements)))
    *statements, last = block.body
    result = _result_of(last)
    body = _code(*statements) if result else _code(*block.body)
    return Inlined(without_needless_parentheses(prologue + body), without_needless_parentheses(result or "None"))


def _is_cheap(value: cst.BaseExpression) -> bool:
    """Whether it may be repeated: a name, an attribute of one, or a short literal."""
    if isinstance(value, cst.Attribute):
        return _is_cheap(value.value)
    if isinstance(value, cst.UnaryOperation):
        return isinstance(value.expression, cst.BaseNumber)
    return isinstance(value, cst.Name | cst.BaseNumber) or (
        isinstance(value, cst.SimpleString) and len(value.value) < 42
    )


def _result_of(statement: cst.BaseStatement) -> str | None:
    """For a `return`, its value. A generator of one item becomes a list."""
    match statement:
        case cst.SimpleStatementLine(body=[cst.Return(value=value)]):
            return _code(value) if value else "None"
        case cst.SimpleStatementLine(body=[cst.Expr(value=cst.Yield(value=value))]):
            return f"[({_code(value) if value else None})]"
    return None


@_rewrite
def without_parameters(header: str, gone: frozenset[str]) -> str:
    """`header` is the code of a function or a lambda, up to its body."""

    def change(definition: cst.FunctionDef | cst.Lambda) -> cst.CSTNode:
        old = definition.params
        groups = (old.posonly_params, old.params, old.kwonly_params)
        positional, either, by_keyword = ([it for it in group if it.name.value not in gone] for group in groups)
        parameters = old.with_changes(
            posonly_params=positional,
            posonly_ind=old.posonly_ind if positional else _DEFAULT,
            params=either,
            star_arg=old.star_arg if by_keyword or isinstance(old.star_arg, cst.Param) else _DEFAULT,
            kwonly_params=by_keyword,
        )
        if isinstance(definition, cst.Lambda):
            return definition.with_changes(params=parameters, whitespace_after_lambda=_DEFAULT)
        return definition.with_changes(params=parameters)

    return _changed_header(header, change)


@_rewrite
def without_annotations(header: str) -> str:
    return _changed_header(
        header, lambda it: it.visit(_AnnotationRemover()).with_changes(returns=None, type_parameters=None)
    )


class _AnnotationRemover(cst.CSTTransformer):
    def leave_Param(self, original_node: cst.Param, updated_node: cst.Param) -> cst.Param:
        return updated_node.with_changes(annotation=None, equal=_TIGHT_EQUAL if updated_node.default else _DEFAULT)


@_rewrite
def without_bases(header: str) -> str:
    return _changed_header(
        header, lambda it: it.with_changes(bases=(), keywords=(), lpar=_DEFAULT, rpar=_DEFAULT, type_parameters=None)
    )


def _changed_header(header: str, change: Callable[..., cst.CSTNode]) -> str:
    # With a body of one character it is code that parses.
    module = cst.parse_module(f"{header}0")
    match module.body:
        case [cst.SimpleStatementLine(body=[cst.Expr(value=definition)])]:
            return _code(change(definition))[:-1]
    return module.with_changes(body=[change(module.body[0])]).code[:-1]


@_rewrite
def without_imports(code: str, gone: frozenset[int]) -> str:
    """An import without the names at these positions."""
    (statement,) = cst.ensure_type(cst.parse_statement(code), cst.SimpleStatementLine).body
    assert isinstance(statement, cst.Import | cst.ImportFrom) and not isinstance(statement.names, cst.ImportStar)
    kept = [it.with_changes(comma=_DEFAULT) for index, it in enumerate(statement.names) if index not in gone]
    statement = statement.with_changes(names=kept)
    return _code(statement.with_changes(lpar=None, rpar=None) if isinstance(statement, cst.ImportFrom) else statement)


@_rewrite
def dissolved_class(code: str, names: Pairs, constructor: str, arguments: str, scope_keyword: str) -> str:
    """The class as variables and functions with these new names, then `arguments` and the body of `constructor`.

    What a base class makes gets the new name of `self`. `scope_keyword` is `global` or `nonlocal`.
    """
    wrapper = MetadataWrapper(cst.parse_module(code), unsafe_skip_copy=True)
    owner = cst.ensure_type(wrapper.module.body[0], cst.ClassDef)
    new_names, scopes = dict(names), wrapper.resolve(ScopeProvider)
    instances: set[cst.CSTNode] = set()
    for method in owner.body.body:
        if isinstance(method, cst.FunctionDef) and (scope := scopes[method.body]):
            for parameter in scope.assignments[method.params.params[0].name.value]:
                instances.update(it.node for it in parameter.references)
    fields, functions, start = [], [], []
    base = f"{new_names['self']} = {_code(owner.bases[0].value)}(" if owner.bases else "("
    unqualifier = _Unqualifier(instances, new_names)
    for member in cast(cst.IndentedBlock, owner.body.visit(unqualifier)).body:
        match member:
            case cst.FunctionDef(name=cst.Name(value=name), body=body) if name == constructor:
                lines = (re.sub(r"^super\(\)\.__init__\((?!\))", base, _code(it)) for it in body.body)
                start = [it for it in lines if "super(" not in it]
            case cst.FunctionDef(name=cst.Name(value=name), params=old):
                parameters = old.with_changes(params=old.params[1:])
                function = member.with_changes(name=cst.Name(new_names[name]), params=parameters)
                functions.append(_code(_declaring(function, scope_keyword, unqualifier.stores[name])))
            case cst.SimpleStatementLine(
                body=[
                    cst.AnnAssign(target=cst.Name(value=name), value=cst.BaseExpression() as value)
                    | cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))], value=value)
                ]
            ):
                fields.append(f"{new_names[name]} = {_code(value)}\n")
    return "".join([*fields, *functions, arguments, *start])


def _declaring(function: cst.FunctionDef, keyword: str, names: Collection[str]) -> cst.FunctionDef:
    if not names or not isinstance(function.body, cst.IndentedBlock):
        return function
    declaration = cst.parse_statement(f"{keyword} {', '.join(sorted(names))}")
    return function.with_deep_changes(function.body, body=[declaration, *function.body.body])


class _Unqualifier(cst.CSTTransformer):
    """`self.size` becomes `size`, and `self.register_buffer("size", value)` becomes `size = value`."""

    def __init__(self, instances: set[cst.CSTNode], names: Mapping[str, str]) -> None:
        super().__init__()
        self.instances, self.names = instances, names
        self.stores: dict[str, set[str]] = defaultdict(set)
        """For each method, the new variables that it assigns to."""

    def visit_FunctionDef(self, node: cst.FunctionDef) -> None:
        for assignment in m.findall(node, m.AssignTarget() | m.AugAssign()):
            match getattr(assignment, "target", None):
                case cst.Attribute(value=owner, attr=cst.Name(value=member)) if owner in self.instances:
                    self.stores[node.name.value].add(self.names.get(member, member))

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:
        return cst.Name(self.names["self"]) if original_node in self.instances else updated_node

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.BaseExpression:
        name = self.names.get(original_node.attr.value)
        return cst.Name(name) if name and original_node.value in self.instances else updated_node

    def leave_Expr(self, original_node: cst.Expr, updated_node: cst.Expr) -> cst.BaseSmallStatement:
        match updated_node.value:
            case cst.Call(
                func=cst.Attribute(attr=cst.Name(value="register_buffer")),
                args=[cst.Arg(value=cst.SimpleString(raw_value=member)), cst.Arg(value=value)],
            ) if member in self.names:
                return cst.Assign([cst.AssignTarget(cst.Name(self.names[member]))], value)
        return updated_node


def _code(*nodes: cst.CSTNode) -> str:
    return "".join(map(cst.Module(body=()).code_for_node, nodes))
