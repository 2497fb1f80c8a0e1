"""Passes that say the same thing in fewer words, as PyTorch and Triton allow."""

from __future__ import annotations

import ast
import builtins
import keyword
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from shrink.core.edits import Edit, Replacement
from shrink.passes.python.analysis.source import callee, dotted, items
from shrink.passes.python.general.arguments import TAKES_SIZES
from shrink.passes.python.view import PythonView

_MAKERS = (*TAKES_SIZES, "arange", "tensor", "eye", "randint")
_RANDOM_FLOATS = ("torch.randn", "torch.rand")
_ONE_ZERO = re.compile(r"torch\.zeros\((?P<size>1|\(\)), dtype=torch\.(?P<type>int64|bool)\)")
_AS_METHOD = {
    "device='cuda'": "cuda", "device='cuda:0'": "cuda", "dtype=torch.float16": "half", "dtype=torch.int32": "int",
    "dtype=torch.bfloat16": "bfloat16", "dtype=torch.float64": "double", "dtype=torch.int64": "long",
    "dtype=torch.bool": "bool",
}  # fmt: skip
# A warm run has more modules loaded than a new process would, so it cannot be left to decide.
_ALWAYS_LOADED = re.compile(
    r"torch\.([A-Za-z]\w*|(nn|nn\.functional|nn\.init|testing|func|export|autograd|library|optim)\.\w+)"
    r"|triton\.(backends\.)?compiler\.\w+"
)
_SHORTER_NAME = re.compile(r"torch\.(?:_higher_order_ops(?:\.\w+)?\.(cond|while_loop)|func\.(vmap))")
# PyTorch's functions mostly take these next after their tensors.
_COMES_NEXT = re.compile(
    "dims?|keepdim|min|k|shifts|num_classes|kernel_size|score_mod|in_dims|argnums|outputs|inputs|B|H|Q_LEN|KV_LEN"
)
_PARAMETERS = {
    "load": "pointer mask other", "store": "pointer value mask", "zeros": "shape dtype layout",
    "full": "shape value dtype layout",
    "dot": "input other acc", "ASTSource": "fn signature constexprs",
    "make_block_ptr": "base shape strides offsets block_shape order", "compile": "src target options",
    "make_tensor_descriptor": "base shape strides block_shape",
    "GluonASTSource": "fn signature constexprs", "SwizzledSharedLayout": "vec per_phase max_phase order",
    "BlockedLayout": "size_per_thread threads_per_warp warps_per_cta order", "arange": "start end layout",
}  # fmt: skip


def pass_by_position(view: PythonView) -> Iterator[Edit]:
    """Drop the keywords of Triton's own functions, where the arguments are in order anyway."""
    for call in view.all(ast.Call):
        if not view.kernels or not view.names.is_import(call.func) or dotted(call.func).startswith("torch"):
            continue
        # In all the rest that take an axis, it comes next after the tensors.
        parameters = _PARAMETERS.get(callee(call))
        following, bare = parameters.split()[len(call.args) :] if parameters else ["axis"], []
        for argument, parameter in zip(call.keywords, following, strict=False):
            if argument.arg != parameter:
                break
            bare.append(Replacement(view.span(argument).start, view.outer(argument.value).start, ""))
        if bare:
            yield view.edit(call, f"{view.label(call)} by position", *bare, equivalent=True)


def use_neutral_inputs(view: PythonView) -> Iterator[Edit]:
    """Turn a wrong result's random inputs into zeros or ones, which the code and its reference can drop in turn."""
    # Eager mode needs no reference of its own, and zeros would only hide its wrong result from later cuts.
    if view.case.level != "script" or not view.is_wrong_result or view.case.facts.get("control") == "eager mode":
        return
    for call in view.all(ast.Call):
        if dotted(call.func) in _RANDOM_FLOATS:
            for maker in ("zeros", "ones"):
                yield view.edit(call, maker, view.put(call.func, f"torch.{maker}"), group=view.location_key(call))


def use_plain_inputs(view: PythonView) -> Iterator[Edit]:
    """Turn random, listed or strided tensors into `ones`, `arange` or `empty`, which need no seed and no data."""
    for call in view.all(ast.Call):
        maker = dotted(call.func)
        if maker in _RANDOM_FLOATS:
            for plain in ("ones", "zeros") if view.is_wrong_result else ("ones",):
                yield view.edit(call, plain, view.put(call.func, f"torch.{plain}"))
        elif not view.kernels and (found := _ONE_ZERO.fullmatch(view.code(call))):
            zero = "0" if found["type"] == "int64" else "False"
            yield view.edit(
                call, "one zero", view.put(call, f"torch.tensor({f'[{zero}]' if found['size'] == '1' else zero})")
            )
        elif maker in ("torch.randint", "torch.tensor", "torch.empty_strided") and call.args:
            options, last = "".join(f", {view.code(it)}" for it in call.keywords), call.args[-1]
            if maker == "torch.empty_strided":
                yield view.edit(call, "contiguous", view.put(call, f"torch.empty({view.code(call.args[0])}{options})"))
            elif maker == "torch.tensor" and isinstance(last, ast.List):
                yield view.edit(call, "arange", view.put(call, f"torch.arange({len(last.elts)}{options})"))
            elif len(sizes := items(last)) == 1 or view.code(last).isdigit():
                size = view.code(sizes[0] if sizes else last)
                yield view.edit(call, "arange", view.put(call, f"torch.arange({size}{options})"))


def shorten_spelling(view: PythonView) -> Iterator[Edit]:
    """Use `.half()`, `.T`, `+=` and the like, and spell out a name in place of its import."""
    for call in view.all(ast.Call):
        if view.in_kernel(call):
            if dotted(call.func) == "tl.range" and not call.keywords:
                yield view.edit(call, "plain range", view.put(call.func, "range"), equivalent=True)
        elif dotted(call.func).startswith("torch.") and callee(call) in _MAKERS:
            yield from _shorten_maker(view, call)
        elif isinstance(call.func, ast.Attribute) and view.code(call).endswith(".permute(1, 0)"):
            yield view.edit(call, ".T", Replacement(view.outer(call.func.value).end, view.span(call).end, ".T"))
        elif view.kernels and not call.keywords:
            yield from _shorten_reference(view, call)
        elif not view.kernels:
            yield from _shorten_call(view, call)
    for name in view.all(ast.Attribute):
        if found := _SHORTER_NAME.fullmatch(dotted(name)):
            yield view.edit(name, "shorter name", view.put(name, f"torch.{found[1] or found[2]}"), equivalent=True)
    for node in filter(view.in_kernel, view.all(ast.Assign)):
        target, value = view.code(node.targets[0]), node.value
        if isinstance(value, ast.BinOp) and view.code(value.left) == target:
            operator = view.text[view.outer(value.left).end : view.outer(value.right).start].strip()
            line = f"{target} {operator}= {view.code(value.right)}\n"
            yield view.edit(node, "in place", view.instead(node, line), equivalent=True)
    match view.tree.body[-2:]:
        case [ast.Expr(value=ast.Call() as call), last] if view.code(last) == "torch.cuda.synchronize()":
            # Copying a result to the host waits for the GPU too.
            if not view.kernels:
                yield view.edit(last, "copy", view.put(call, f"{view.code(call)}.cpu()"), view.delete(last))
    yield from _qualify_imports(view)


def _shorten_call(view: PythonView, call: ast.Call) -> Iterator[Edit]:
    if leading := list(takewhile(lambda it: _COMES_NEXT.fullmatch(it.arg or ""), call.keywords)):
        bare = (Replacement(view.span(it).start, view.outer(it.value).start, "") for it in leading)
        yield view.edit(call, f"{view.label(call)} by position", *bare)
    match call.args:
        case [ast.Call(args=[_, *_]) as data] if callee(call) == "Parameter" and callee(data) in _MAKERS:
            yield view.edit(call, "plain leaf", view.put(call, f"{view.code(data)[:-1]}, requires_grad=True)"))


def _shorten_reference(view: PythonView, call: ast.Call) -> Iterator[Edit]:
    """Beside a kernel, PyTorch only makes the data and the expected result, so its choice of operator is no matter."""
    match call:
        case ast.Call(func=ast.Attribute(value=owner, attr="to"), args=[kind]):
            if method := _AS_METHOD.get(f"dtype={view.code(kind)}"):
                converted = Replacement(view.outer(owner).end, view.span(call).end, f".{method}()")
                yield view.edit(call, f".{method}", converted, equivalent=True)
        case ast.Call(args=[left, right]) if callee(call) in ("linear", "matmul", "mm", "bmm"):
            first, second = (
                f"({view.code(it)})" if isinstance(it, ast.BinOp) else view.code(it) for it in (left, right)
            )
            yield view.edit(call, "@", view.put(call, f"{first} @ {second}{'.T' * (callee(call) == 'linear')}"))


def _shorten_maker(view: PythonView, call: ast.Call) -> Iterator[Edit]:
    end = view.span(call).end
    # A tensor that is converted is no leaf, and random numbers differ from one device and type to another.
    if not any(it.arg == "requires_grad" for it in call.keywords):
        is_random = callee(call).startswith("rand")
        for option in call.keywords:
            if method := _AS_METHOD.get(ast.unparse(option)):
                moved = (view.drop_item(option), Replacement(end, end, f".{method}()"))
                yield view.edit(call, f"{view.label(call)}.{method}", *moved, equivalent=not is_random)
    if callee(call) in TAKES_SIZES and len(call.args) == 1 and (sizes := items(call.args[0])):
        flat = Replacement(*view.span(call.args[0]), ", ".join(map(view.code, sizes)))
        yield view.edit(call, f"{view.label(call)} flat", flat, equivalent=True)


def _qualify_imports(view: PythonView) -> Iterator[Edit]:
    """A name that is used once or twice needs no import of its own when its package has loaded it anyway."""
    imported = {alias.name for node in view.all(ast.Import) for alias in node.names if not alias.asname}
    for statement in (it for it in view.statements if isinstance(it, ast.Import | ast.ImportFrom)):
        spelled: dict[str, list[Replacement]] = {}
        for alias in statement.names:
            full, uses = view.imported_name(alias), view.uses(alias)
            renames = alias.asname or full != alias.name
            full = _SHORTER_NAME.sub(lambda it: f"torch.{it[1] or it[2]}", full)
            if renames and _ALWAYS_LOADED.fullmatch(full) and full.partition(".")[0] in imported and 0 < len(uses) <= 2:
                spelled[full] = [view.put(use, full) for use in uses]
        # One name alone may not pay, while the rest of its import stays.
        for names in [list(spelled)] * (len(spelled) > 1) + [[it] for it in spelled]:
            puts = (put for name in names for put in spelled[name])
            yield view.edit(view.tree, f"qualify {' '.join(names)}", *puts, equivalent=True)


def shorten_names(view: PythonView) -> Iterator[Edit]:
    """Drop a number or underscore that told two names apart, once the other name has gone."""
    taken = {*dir(builtins), *keyword.kwlist, *(it.name for it in view.names.bindings.values())}
    foreign = {*view.attributes, *(it.arg for it in view.all(ast.keyword)), *(it.name for it in view.all(ast.alias))}
    for name in dict.fromkeys(it.name for it in view.names.bindings.values() if it.scope is view.tree):
        stem = re.sub(r"(?<=[a-z])(_\d+|_+)$", "", name)
        if stem not in taken and name not in foreign and not any(name in it for it in view.strings):
            taken.add(stem)
            renames = (Replacement(*it.span(), stem) for it in re.finditer(rf"\b{name}\b", view.text))
            yield view.edit(view.tree, f"rename {name}", *renames, equivalent=True)


def share_repeats(view: PythonView) -> Iterator[Edit]:
    """Make a variable of a library's call that is written twice."""
    places: dict[tuple[ast.AST, str], list[ast.Call]] = defaultdict(list)
    for call in view.all(ast.Call):
        names = [node for node in view.walk(call) if isinstance(node, ast.Name)]
        if names and all(map(view.names.is_import, names)) and not isinstance(view.parents[call], ast.Expr):
            places[view.function(call) or view.tree, view.code(call)].append(call)
    name = next((it for it in "xyzuvw" if not re.search(rf"\b{it}\b", view.text)), None)
    for (scope, text), repeats in places.items():
        if name and len(repeats) > 1:
            definition = view.before(view.statement_of(scope, repeats[0]), f"{name} = {text}\n")
            yield view.edit(view.tree, f"share {text}", definition, *(view.put(call, name) for call in repeats))
