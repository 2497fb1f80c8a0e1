"""Passes that drop arguments, results and the items of containers."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from shrink.core.edits import Edit, Replacement
from shrink.passes.python import signatures
from shrink.passes.python.analysis import calls
from shrink.passes.python.analysis.folding import is_literal
from shrink.passes.python.analysis.higher_order import uses_flex_attention
from shrink.passes.python.analysis.source import Function, callee, dotted, items
from shrink.passes.python.view import PythonView

# How many positional arguments these cannot do without.
_REQUIRED = {
    "load": 1, "store": 2, "dot": 2, "where": 3, "arange": 2, "full": 3, "maximum": 2, "minimum": 2, "ASTSource": 2,
    "GPUTarget": 3, "make_tensor_descriptor": 4, "make_block_ptr": 6, "broadcast_to": 2, "reduce": 3, "cdiv": 2,
    "device_assert": 2, "assert_close": 2, "empty_strided": 2, "as_strided": 2, "GluonASTSource": 2,
}  # fmt: skip
# The same for PyTorch, where a method's tensor counts as its first argument.
_OPERANDS = {
    2: r"add|sub|mul|div|pow|[bm]?mm|matmul|cum(sum|prod)|(log_)?softmax|roll|chunk|split|topk|unsqueeze|flip|[lL]inear"
    r"|[eE]mbedding|conv\dd|cross_entropy|\w+_loss|\w*mark_\w+|randint|isinstance|zip|getattr|einsum|pad|view|reshape"
    r"|expand|repeat|permute|to|\w+_as|as_subclass|_make_wrapper_subclass|export|vjp|associative_scan|append|clamp_m..",
    3: r"lerp|gather|index_select|transpose|masked_fill_?|Conv\dd|\w+_attention|addmm|functional_call|register_buffer"
    r"|jvp|scan|while_loop|cond|tree_map_only",
    4: r"scatter(_add)?_?|index_(add|copy|fill)_?|narrow|return_and_correct_aliasing",
    5: r"create_block_mask|scatter_reduce_?",
}
TAKES_SIZES = ("randn", "rand", "zeros", "ones", "empty")
_DESCRIBES_BLOCK = ("make_block_ptr", "make_tensor_descriptor")
_HINTS = ("eviction_policy", "cache_modifier")
_TEXT_FIELD = re.compile(r"\{(?:[^{}]|\{[^{}]*\})*\}|[^{}]+")
_LONGEST_LIST = 64


def drop_arguments(view: PythonView) -> Iterator[Edit]:
    """Drop keywords and last arguments of calls to libraries, and arguments that have a default."""
    needed = _required_arguments(view)
    settings = [it for it in view.all(ast.keyword) if it.value not in needed and not view.in_kernel(it)]
    yield from _drop_everywhere(view, settings)
    needed.update(it.value for it in settings if it.arg == "device")
    for call in view.values:
        if isinstance(call, ast.Call):
            yield from _drop_from_call(view, call, needed)
    decorators = {it for function in view.functions for it in function.decorator_list}
    for call in view.all(ast.Call):
        if not call.args and (call in decorators or view.code(call) == "torch.compile()"):
            yield view.edit(call, f"bare {view.label(call)}", view.put(call, view.code(call.func)))


def _drop_everywhere(view: PythonView, settings: list[ast.keyword]) -> Iterator[Edit]:
    """Tensors must agree on their device and type, so these go from all calls at once."""
    drops: dict[str, list[Replacement]] = defaultdict(list)
    for keyword in settings:
        if keyword.arg in ("device", "dtype"):
            drops["device" if keyword.arg == "device" else view.code(keyword)].append(view.drop_item(keyword))
    for move in view.attributes.get("cuda", ()):
        if call := view.call_of(move):
            drops["device"].append(Replacement(view.outer(move.value).end, view.span(call).end, ""))
    # A wrong result from Inductor's C++ would be another bug than one from its Triton.
    is_generated = view.is_wrong_result and "torch.compile" in view.text
    if view.kernels or is_generated or view.failure in ("gpu fault", "device assert"):
        drops.pop("device", None)
    for setting, replacements in drops.items():
        if setting == "device" or len(replacements) > 1:
            yield view.edit(view.tree, f"all without {setting}", *replacements)


def _drop_from_call(view: PythonView, call: ast.Call, needed: set[ast.AST]) -> Iterator[Edit]:
    def without(what: str | None, *arguments: ast.AST) -> Edit:
        drops = map(view.drop_item, arguments)
        return view.edit(call, f"{view.label(call)} without {what}", *drops, equivalent=what in _HINTS)

    match callee(call), call.args:
        case "Sequential", [ast.Call(args=[ast.List(elts=pairs)]) as table] if all(map(items, pairs)):
            layers = ", ".join(view.code(items(it)[-1]) for it in pairs)
            yield view.edit(call, "Sequential() without names", Replacement(*view.span(table), layers))
    is_load = callee(call) == "load" and view.in_kernel(call)
    for keyword in call.keywords:
        # Without such a backend, Inductor would slow every run and take the blame.
        named_in = view.code(keyword) if isinstance(keyword.value, ast.Constant) else view.text
        is_cheap_backend = keyword.arg == "backend" and re.search(calls.LIGHT_BACKEND, named_in)
        if keyword.value not in needed and not is_cheap_backend and not (is_load and keyword.arg == "mask"):
            yield without(keyword.arg, keyword)
    if is_load and (len(call.args) > 1 or any(it.arg == "mask" for it in call.keywords)):
        # `other` cannot stay without its mask.
        yield without("its mask", *call.args[1:], *(it for it in call.keywords if it.arg in ("mask", "other")))
    elif len(call.args) > _fewest_arguments(view, call) and call.args[-1] not in needed:
        if callee(call).endswith("range") and len(call.args) == 3:
            yield without("start and step", call.args[0], call.args[2])
        yield without(f"argument {len(call.args)}", call.args[-1])
        if (dotted(call.func) == "range" and len(call.args) == 2) or callee(call) == "Sequential":
            yield without("start", call.args[0])


def drop_items(view: PythonView) -> Iterator[Edit]:
    """Drop entries of dictionaries, items of lists and tuples, and parts of f-strings."""
    types = {call.args[1] for call in view.all(ast.Call) if calls.is_source(call) and len(call.args) > 1}
    for node in view.values:
        if isinstance(node, ast.Dict) and node not in types:
            read = set(map(view.code, view.structures.of(node).indices))
            for key, value in zip(node.keys, node.values, strict=True):
                if key and view.code(key) not in read:
                    yield view.edit(node, f"without {view.code(key)[:40]}", view.drop_item(key, value))
        elif isinstance(node, ast.List | ast.Tuple | ast.Set):
            if 1 < len(node.elts) <= _LONGEST_LIST and not _has_fixed_length(view, node):
                for item in reversed(node.elts):
                    yield view.edit(node, f"without {view.code(item)[:40]}", view.drop_item(item))
        elif isinstance(node, ast.JoinedStr) and re.fullmatch(r"""f(["']).+\1""", view.code(node)):
            start, end = view.span(node)
            for part in _TEXT_FIELD.finditer(view.text, start + len('f"'), end - len('"')):
                yield view.edit(node, f"without {part[0]}", Replacement(*part.span(), ""))


def shorten_signatures(view: PythonView) -> Iterator[Edit]:
    """Drop defaults and an unused `*args` or `**kwargs`, and write `*_` for the last parameters where none is used."""
    functions: list[Function | ast.Lambda] = [*view.functions, *view.all(ast.Lambda)]
    for function in (it for it in functions if it not in view.kernels):
        listed, sites = function.args, calls.sites(view, function)
        for rest in filter(None, (listed.vararg, listed.kwarg)):
            if not view.uses(rest) and rest.arg != "_":
                yield view.edit(function, f"without {rest.arg}", signatures.without_rest(view, rest))
        if listed.defaults and all(len(it.arguments) == len(calls.parameters(view, function)) for it in sites):
            pairs = zip(reversed(listed.args), reversed(listed.defaults), strict=False)
            bare = (Replacement(view.span(it).end, view.outer(default).end, "") for it, default in pairs)
            yield view.edit(function, "no defaults", *bare)
        unused = list(takewhile(lambda it: not view.uses(it), reversed(listed.args)))
        # Where the script calls it, the arguments can go too.
        is_called = any(isinstance(row.node, ast.Call) for row in view.structures.of(function).arguments.rows)
        if len(unused) > 1 and not (is_called or listed.vararg or listed.kwonlyargs or listed.defaults):
            start, end = view.span(unused[-1]).start, view.span(unused[0]).end
            yield view.edit(function, "any further arguments", Replacement(start, end, "*_"))


def drop_axes(view: PythonView) -> Iterator[Edit]:
    """Drop the same axis of all tensors of one shape, or the first axis of a kernel's blocks and their offsets."""
    shapes: dict[tuple[str, ...], list[list[ast.expr]]] = defaultdict(list)
    blocks: list[ast.expr] = []
    for call in view.all(ast.Call):
        sizes = items(call.args[0]) or call.args if call.args else []
        if callee(call) in TAKES_SIZES and len(sizes) > 1:
            shapes[tuple(map(view.code, sizes))].append(sizes)
        elif callee(call) in (*_DESCRIBES_BLOCK, "advance", "load", "store") and view.in_kernel(call):
            blocks += [it for it in call.args if len(items(it)) > 1]
        elif callee(call) in ("view", "reshape") and len(sizes) > 2 and not view.kernels:
            # Sizes that are multiplied here could not shrink one by one.
            leading = Replacement(view.outer(sizes[0]).start, view.outer(sizes[-2]).end, "-1")
            yield view.edit(call, f"{view.label(call)} to two axes", leading)
    for shape, uses in shapes.items():
        for axis in range(0 if len(shape) == 4 and uses_flex_attention(view) else len(shape)):
            yield view.edit(view.tree, f"{shape} without axis {axis}", *(view.drop_item(it[axis]) for it in uses))
    if blocks:
        shorter = (view.put(it, f"[{', '.join(map(view.code, items(it)[1:]))}]") for it in blocks)
        yield view.edit(view.tree, f"{len(blocks)} lists of {len(items(blocks[0]))}", *shorter)


def _fewest_arguments(view: PythonView, call: ast.Call) -> int:
    name = callee(call)
    if view.in_kernel(call):
        return _REQUIRED.get(name, 2 if name == "zeros" else 1)
    if name in TAKES_SIZES:
        return len(call.args)
    if dotted(call.func) == "triton.compile":
        return 2
    if fields := calls.fields_of(view, call):
        return sum(not it.value for it in fields)
    is_method = isinstance(call.func, ast.Attribute) and not view.names.is_import(call.func)
    if name == "arange" or name in _REQUIRED:
        return _REQUIRED.get(name, 1)
    if needed := next((count for count, names in _OPERANDS.items() if re.fullmatch(names, name)), 0):
        return needed - is_method
    is_layer = dotted(call.func).startswith("self.") and not view.structures.of(call.func).arguments.is_unpacked
    return 0 if is_method and not is_layer else 1


def _required_arguments(view: PythonView) -> set[ast.AST]:
    """These go with their parameter, or not at all."""
    needed: set[ast.AST] = set()
    for function in view.functions:
        required = {it.arg for it in calls.parameters(view, function)}.difference(calls.defaults(function))
        for site in calls.sites(view, function):
            needed |= {value for name, value in site.arguments.items() if name in required}
    for structure in view.structures.shared():
        rows = structure.rows
        counts = [len(taken) - len(it.args.defaults) for it, taken in rows if isinstance(it, Function | ast.Lambda)]
        if count := min(counts, default=0):
            needed.update(it for node, given in rows if isinstance(node, ast.Call) for it in given[:count])
            # A tuple of literals describes the arguments, as `in_dims` does.
            needed.update(
                node for node, given in rows if isinstance(node, ast.Tuple) and not all(map(is_literal, given))
            )
    return needed


def _has_fixed_length(view: PythonView, node: ast.expr) -> bool:
    parent = view.parents[node]
    structure = view.structures.of(node)
    unpacked = structure.is_unpacked or (structure.is_fixed and isinstance(parent, ast.Return | ast.Lambda))
    is_attribute = isinstance(parent, ast.List) and "tt." in view.code(node)
    is_shape = callee(parent) in _DESCRIBES_BLOCK or (callee(parent) in TAKES_SIZES and not view.in_kernel(node))
    in_index = isinstance(parent, ast.Subscript) and view.in_kernel(node)
    return unpacked or is_attribute or is_shape or in_index or isinstance(parent, Function)
