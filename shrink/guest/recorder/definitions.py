"""Describes functions and classes by their source, with each global name bound to the value that it has now.

Going by values settles lazy modules, star imports, registries and patches. A decorator that was written in code
that is taken is never run again: its wrapper is a function like any other, whose cells become globals.
"""

from __future__ import annotations

import ast
import copy
import enum
import functools
import re
import types
from collections.abc import Mapping
from typing import Any

from . import sources
from .snapshot import OWN_NAME, Node, Snapshot
from .taking import CONSTRUCTORS, Source, assignment, bound_by, unparsed, variable

# What any other has done is seen in the class's attributes.
_CLASS_DECORATORS = {"dataclass", "total_ordering"}
# Where dataclasses, named tuples, typed dicts, attrs and pydantic keep what they have made of a class's fields.
_FIELDS = {"__dataclass_fields__", "_fields", "__total__", "__attrs_attrs__", "__pydantic_fields__"}
_MAKES_ITS_LIKE = re.compile(r"\b(cls|__class__|type\(self\))\(")
# Python calls all other special methods without naming them.
_ONLY_BY_NAME = {
    *("__repr__", "__del__", "__init_subclass__", "__class_getitem__", "__dir__"),
    *("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__copy__", "__deepcopy__"),
}


def describe_function(snapshot: Snapshot, function: types.FunctionType, node: Node) -> None:
    """As a function at the top level, without its decorators."""
    snapshot.make_room(function)
    tree = copy.copy(sources.function_node(function.__code__))
    tree.decorator_list = []
    define_function(snapshot, function, tree, node)
    for name, value in vars(function).items():
        if not name.startswith("__"):
            set_later(snapshot, node, f"$self.{name} = {{}}", name, value, [name])


def define_function(snapshot: Snapshot, function: types.FunctionType, tree: Any, node: Node) -> None:
    source = Source(snapshot, node, getattr(tree, "name", "function"), function.__globals__)
    tree.args = parameters = copy.copy(tree.args)
    # A default may have been a local variable of the function around this one.
    if function.__defaults__ and len(function.__defaults__) == len(parameters.defaults):
        parameters.defaults = [
            it if isinstance(it, ast.Constant) else source.alias(snapshot.add(value))
            for it, value in zip(parameters.defaults, function.__defaults__)  # noqa: B905
        ]
    tree = source.take(tree, function)
    # What a class did for its method.
    for it in ast.walk(tree):
        if isinstance(it, ast.Call) and ast.unparse(it.func) == "super" and not it.args and "__class__" in source.cells:
            owner = source.alias(snapshot.mention(source.cells["__class__"].cell_contents))
            it.args = [owner, ast.Name(function.__code__.co_varnames[0], ast.Load())]
        elif isinstance(it, ast.Attribute) and it.attr.startswith("__"):
            it.attr = next((name for name in function.__code__.co_names if name.endswith(it.attr)), it.attr)
    tree.name = OWN_NAME
    node["source"] = f"{OWN_NAME} = {ast.unparse(tree)}" if isinstance(tree, ast.Lambda) else unparsed(tree)


def describe_decorated(snapshot: Snapshot, value: Any, node: Node) -> None:
    """What decorators such as `triton.jit` made of a function, with statements such as `@function.register_fake`."""
    function = sources.layers(value)[-1]
    tree = sources.function_node(function.__code__)
    if not getattr(tree, "decorator_list", None):
        raise LookupError(function)
    source = Source(snapshot, node, tree.name, function.__globals__)
    statements = [source.take(source.with_decorators_of(tree, value), function)]
    for it in sources.read(function.__code__.co_filename)[1].body:
        uses = [it.value] if isinstance(it, ast.Expr) else getattr(it, "decorator_list", [])
        if any(ast.unparse(use).startswith(f"{tree.name}.register") for use in uses):
            statements.append(source.take(it))
    statements[0].name = OWN_NAME
    node["source"] = unparsed(*statements)


def set_later(snapshot: Snapshot, node: Node, step: str, name: str, value: Any, words: list[Any]) -> None:
    """Adds a step, with the value in the place of `{}`, once one of the words is seen."""
    snapshot.on_word(words, lambda: node["steps"].append(step.format(snapshot.ref(value, name))))


def is_declarative(kind: type) -> bool:
    """Whether Python makes more of the class's body than attributes."""
    return issubclass(kind, enum.Enum) or bool(_FIELDS & vars(kind).keys())


def describe_class(snapshot: Snapshot, kind: type, node: Node) -> None:
    namespace, original = sources.namespace_of(kind), sources.class_node(kind)
    if original is None:
        assignment(snapshot, kind.__name__, namespace, node)
        return
    source = Source(snapshot, node, original.name, namespace)
    tree = copy.copy(original)
    tree.decorator_list = [
        source.take(it)
        for it in tree.decorator_list
        if sources.words_in(it) & _CLASS_DECORATORS or (is_declarative(kind) and source.is_imported(it))
    ]
    # What a library's metaclass has done is seen in the attributes, and to do it again would take most of the library.
    maker = sources.namespace_of(type(kind))
    keeps_maker = not snapshot.takes(maker) or sources.origin(maker) == "project"
    tree.keywords = [source.take(it) for it in tree.keywords if it.arg == "metaclass" and keeps_maker]
    if is_declarative(kind) and all(map(source.is_imported, tree.bases)):
        tree.bases = [source.take(it) for it in tree.bases]
    else:
        bases = [it for it in kind.__bases__ if it.__module__ != "typing" and it is not object]
        tree.bases = [source.alias(snapshot.mention(it)) for it in bases]
    declares = issubclass(kind, (enum.Enum, tuple, dict)) or bool(tree.decorator_list)
    declares |= keeps_maker and sources.origin(maker) == "library"
    fields = [it for it in original.body if isinstance(it, (ast.Assign, ast.AnnAssign))]
    fields = fields if declares and is_declarative(kind) else []
    tree.body = [source.take(it) for it in fields]
    declared = {bound_by(it) for field in fields for it in ast.walk(field)}
    for name, value in vars(kind).items():
        if name not in declared and (words := _words_for(snapshot, kind, name, value)):
            snapshot.on_word(words, functools.partial(_add_member, source, kind, original, tree.body, name, value))

    def finish() -> None:
        tree.name, tree.body = OWN_NAME, tree.body or [ast.Pass()]
        node["source"] = unparsed(tree)

    snapshot.at_end.append(finish)


def _words_for(snapshot: Snapshot, kind: type, name: str, value: Any) -> list[Any]:
    """The words that make a class's member needed. The empty word is always there."""
    function = sources.layers(value)[-1]
    is_written = isinstance(function, types.FunctionType) and snapshot.takes(function.__globals__)
    is_written = is_written and function.__code__.co_filename.endswith(".py")
    if isinstance(value, (types.MemberDescriptorType, types.GetSetDescriptorType)):
        return []
    if is_written and function.__code__ in snapshot.left_out:
        return []
    if name.startswith("__") and name.endswith("__"):
        if not is_written:
            return []
        if name in CONSTRUCTORS:
            return [kind, *(("makes its like", it) for it in kind.__mro__)]
        return [name] if name in _ONLY_BY_NAME else [""]
    # An imported base may call what is overridden. A module calls only `forward`.
    bases = [it for it in kind.__mro__ if not snapshot.takes(sources.namespace_of(it))]
    overrides = any(name in vars(it) and (it.__name__ != "Module" or name == "forward") for it in bases)
    return [""] if overrides and is_written else [name]


def _add_member(
    source: Source, kind: type, original: ast.ClassDef, body: list[ast.stmt], name: str, value: Any
) -> None:
    snapshot = source.snapshot
    if name in CONSTRUCTORS:
        snapshot.with_constructor.add(kind)
    is_own = isinstance(value, types.FunctionType) and snapshot.takes(value.__globals__)
    function = value if is_own else sources.layers(value)[-1]
    code = function.__code__ if isinstance(function, types.FunctionType) else None
    written = [it for it in original.body if isinstance(it, sources.FUNCTIONS) and code and it.name == code.co_name]
    if code and name.endswith(code.co_name) and code.co_firstlineno in map(sources.first_line, written):
        snapshot.make_room(value)
        if any(_MAKES_ITS_LIKE.search(ast.unparse(it)) for it in written):
            snapshot.saw([("makes its like", kind)])
        # A property has one definition for each of its parts.
        for method in written:
            if not is_own or sources.first_line(method) == code.co_firstlineno:
                body.append(source.take(source.with_decorators_of(method, function if is_own else value), function))
    elif code:
        body.append(ast.Assign([ast.Name(name, ast.Store())], source.alias(snapshot.add(value, name))))
    else:
        source.node["steps"].append(f"$self.{name} = {snapshot.ref(value, name)}")


def describe_module(snapshot: Snapshot, members: Mapping[str, Any], node: Node) -> None:
    def take(name: str) -> None:
        node["members"][name] = variable(snapshot, name, members[name], members)

    node.update(module=members["__name__"], members={})
    for name in list(members):
        snapshot.on_word([name], functools.partial(take, name))
