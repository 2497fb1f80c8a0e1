"""Passes that put something simpler in a value's place: an operand, an earlier value or a constant."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from shrink.core.edits import Edit, Replacement
from shrink.passes.python.analysis import calls, higher_order, kinds
from shrink.passes.python.analysis.folding import is_literal, value_of
from shrink.passes.python.analysis.names import Binding
from shrink.passes.python.analysis.source import Function, callee, dotted, items
from shrink.passes.python.guards import COMPARISONS
from shrink.passes.python.view import PythonView

# Their arguments are sizes, addresses or settings, and nothing like their result.
_MAKERS = re.compile(
    r"rand\w*|zeros|ones|empty\w*|full|eye|arange|tensor|range|static_range|program_id|num_programs|load|store|"
    r"make_tensor_descriptor|make_block_ptr|\w*ASTSource|\w+Layout|GPUTarget|Config|manual_seed|set_allocator|device_assert|super"
)
_GIVES_SEVERAL = re.compile("chunk|split|unbind|topk|sort|max|min|cummax|cummin|median|mode|kthvalue|var_mean|std_mean")
_GIVES_SCALAR = re.compile(r".*(loss|entropy|kl_div).*|dot|trace")
_HANDS_ON = re.compile(r"values|list|tuple|iter|islice|reversed|deque|\w+List|\w+Dict")
_UNLIKE_OPERANDS = ("isinstance", "modules", "parameters", "__init__")
_NOT_VALUES = (".dtype", ".device", ".shape", ".element_ty", ".fn")
_MOST_EARLIER, _MOST_PICKED = 2, 6


def bypass_operations(view: PythonView) -> Iterator[Edit]:
    """Replace `a * b`, `a.to(t)` or `where(c, a, b)` by one of its operands."""
    for node in view.values:
        is_statement = isinstance(view.parents[node], ast.Expr) and not view.in_kernel(node)
        if _is_operation(view, node) or is_statement:
            for operand in _operands(view, node) or (_calls_shown(view, node) if is_statement else ()):
                if not (is_statement and dotted(operand)) and (view.in_kernel(node) or _could_do(view, node, operand)):
                    yield view.edit(
                        node, f"{view.label(node)} -> {view.label(operand)}", view.put(node, view.code(operand))
                    )
            if (
                isinstance(node, ast.Call)
                and _GIVES_SCALAR.fullmatch(callee(node))
                and view.names.is_import(node.func)
                and not view.kernels
            ):
                # A gradient needs a scalar.
                for operand in _operands(view, node)[:1]:
                    summed = f"({view.code(operand)})" if isinstance(operand, ast.BinOp) else view.code(operand)
                    yield view.edit(node, f"{view.label(node)} -> sum", view.put(node, f"{summed}.sum()"))


def pick_results(view: PythonView) -> Iterator[Edit]:
    """Return only one of the values that a comparison of compiled code gets, which spares compiling the others."""
    for returned in reversed(view.all(ast.Return)) if view.is_for_pytorch and view.is_wrong_result else ():
        whole, structure = returned.value, view.structures.of(returned.value)
        if whole and not (structure.is_unpacked or structure.indices or structure.is_fixed or structure.loops):
            for item in reversed((whole.values if isinstance(whole, ast.Dict) else items(whole))[:_MOST_PICKED]):
                yield view.edit(whole, f"only {view.label(item)}", view.put(whole, view.code(item)))


def _calls_shown(view: PythonView, node: ast.expr) -> list[ast.expr]:
    """The `f(x)` of `print(f(x).shape)`."""
    shown = node.args if isinstance(node, ast.Call) and callee(node) == "print" else [node]
    return [it.value for it in shown if isinstance(it, ast.Attribute) and isinstance(it.value, ast.Call)]


def _could_do(view: PythonView, node: ast.expr, operand: ast.expr) -> bool:
    """False where the operand is plainly another kind of thing than its place needs."""
    parent, whole, part = view.parents[node], view.structures.of(node), view.structures.of(operand)
    is_own_call = isinstance(node, ast.Call) and view.structures.of(node.func).arguments.is_unpacked
    if is_own_call and COMPARISONS.fullmatch(callee(parent)) and view.is_for_pytorch and not view.is_small:
        return False
    if isinstance(node, ast.Tuple | ast.List):
        is_alone = len(node.elts) == 1 and isinstance(parent, ast.Return | ast.Lambda)
        is_argument = whole.stays_container and not isinstance(parent, ast.Return) and not _is_number(view, operand)
        return is_alone or not (
            whole.is_unpacked or whole.is_fixed or whole.loops or (is_argument and not is_literal(operand))
        )
    if isinstance(node, ast.Subscript) and operand is node.value:
        return not part.rows or _is_last_value(view, node)
    if isinstance(parent, ast.Assign) and items(parent.targets[0]):
        return bool(part.rows)
    if _GIVES_SEVERAL.fullmatch(callee(node)) and dotted(parent).endswith((".values", ".indices")):
        return False
    if calls.fields_of(view, node):
        return False
    definition = getattr(view.names.only(operand), "node", operand)
    if isinstance(definition, Function | ast.Lambda) and isinstance(node, ast.Call):
        found = higher_order.described(view, node)
        return not (isinstance(parent, ast.Expr) or (found and found[0].direct))
    return not isinstance(definition, ast.ClassDef) and callee(node) not in _UNLIKE_OPERANDS


def cut_in_step(view: PythonView) -> Iterator[Edit]:
    """Take the same operation out of a kernel and out of its reference."""
    for node in view.values:
        computes_address = view.in_kernel(node) and view.kinds.of(node).role in (kinds.POINTER, kinds.MASK, kinds.INDEX)
        if not _is_operation(view, node) or computes_address:
            continue
        # One side may say `gelu(x)` where the other spells it out.
        inside = [it for it in view.walk(node) if isinstance(it, ast.Name) and _is_value(view, it)]
        variables = [it for it in inside if not view.call_of(it)] if isinstance(node, ast.BinOp) else []
        operands = {view.code(it): it for it in [*_operands(view, node), *variables[:1]]}
        for code, operand in operands.items():
            yield view.edit(node, f"{view.label(node)} -> {view.label(operand)}", view.put(node, code))
        if isinstance(node, ast.Call) and len(node.args) > 2 and not view.in_kernel(node):
            yield view.edit(node, f"{view.label(node)} without its last", view.drop_item(node.args[-1]))
    for statement in view.all(ast.AugAssign):
        yield view.edit(statement, "delete", view.delete(statement))


def use_constants(view: PythonView) -> Iterator[Edit]:
    """Replace a value by 1, which is a size, a step, a factor and true, or an index by 0."""
    for node in view.values:
        parent = view.parents[node]
        is_owner = isinstance(parent, ast.Subscript | ast.Attribute) and parent.value is node
        if not _is_operation(view, node) or is_literal(node) or is_owner or dotted(node).endswith(_NOT_VALUES):
            continue
        if view.in_kernel(node):
            kind = view.kinds.of(node)
            is_loop = callee(node).endswith("range") and kind.role is None
            if is_loop or kind.role in (kinds.POINTER, kinds.OTHER, kinds.MASK):
                continue
            constant = "0" if kind.role == kinds.INDEX and not _is_size(view, node) else "1"
        elif _is_number(view, node) or _is_second_tensor(view, node):
            constant = "1"
        else:
            continue
        yield view.edit(node, f"{view.label(node)} -> {constant}", view.put(node, constant))


def use_earlier_values(view: PythonView) -> Iterator[Edit]:
    """Replace all uses of a variable or a parameter by another like it, as when two pointers merge."""
    by_scope: dict[ast.AST, list[Binding]] = {}
    for binding in view.names.bindings.values():
        if isinstance(binding.node, ast.Name | ast.arg) and binding.uses and binding.name != "self":
            by_scope.setdefault(binding.scope, []).append(binding)
    for bindings in by_scope.values():
        for index, binding in reversed(list(enumerate(bindings))):
            if not view.names.owns_uses(binding):
                continue
            alike = [it for it in bindings[:index] if it.name != binding.name and _are_alike(view, it, binding)]
            if isinstance(binding.node, ast.arg):
                # Either of two parameters may be the one whose type matters.
                alike = alike[:1] + [it for it in bindings[index + 1 :] if _are_alike(view, it, binding)][:1]
            for other in alike[-_MOST_EARLIER:]:
                name = f"{getattr(binding.scope, 'name', '')}: {binding.name} -> {other.name}"
                yield view.edit(view.tree, name, *(view.put(use, other.name) for use in binding.uses))


def repeat_operands(view: PythonView) -> Iterator[Edit]:
    """Turn `a * b` into `a * a`, for where the operation matters and one side's history does not."""
    for node in view.values:
        pair = [node.left, node.right] if isinstance(node, ast.BinOp) else []
        if isinstance(node, ast.Call) and callee(node) in ("dot", "matmul", "mm", "maximum", "minimum"):
            pair = node.args[:2]
        if len(pair) == 2 and view.code(pair[0]) != view.code(pair[1]) and not any(map(is_literal, pair)):
            for kept, dropped in (pair, pair[::-1]):
                name = f"{view.label(node)} repeats {view.label(kept)}"
                repeated = view.put(dropped, view.code(kept))
                yield view.edit(node, name, repeated)
                if isinstance(getattr(node, "op", None), ast.MatMult) and (squares := _square_matrices(view)):
                    yield view.edit(node, f"{name}, square", repeated, *squares)


def _square_matrices(view: PythonView) -> list[Replacement]:
    """No other matrix can be multiplied by itself."""
    shapes = [it.args for it in view.all(ast.Call) if _MAKERS.fullmatch(callee(it)) and len(it.args) == 2]
    oblong = [it for it in shapes if all(view.code(size).isdigit() for size in it) and len(set(map(view.code, it))) > 1]
    return [view.put(size, str(max(map(value_of, shape)))) for shape in oblong for size in shape]


def _is_operation(view: PythonView, node: ast.expr) -> bool:
    """Not what is being called, nor a statement of its own, nor a mere list of things."""
    parent = view.parents[node]
    if isinstance(parent, ast.Expr | Function | ast.ClassDef) or isinstance(node, ast.Starred | ast.Slice):
        return False
    return not view.names.is_import(node) and (isinstance(node, ast.Call) or not view.call_of(node))


def _operands(view: PythonView, node: ast.expr) -> list[ast.expr]:
    in_kernel = view.in_kernel(node)
    found: list[ast.expr] = []
    match node:
        case ast.BinOp():
            found = [node.left, node.right]
        case ast.BoolOp():
            found = node.values
        case ast.UnaryOp():
            found = [node.operand]
        case ast.Compare() if view.is_for_pytorch and _is_last_value(view, node):
            found = [node.left, *node.comparators]
        case ast.Dict(values=[only]) if _is_last_value(view, node) or (view.is_for_pytorch and view.is_small):
            return [only]
        case ast.Lambda(body=ast.Call(keywords=[]) as call):
            only_passes_on = [it.arg for it in node.args.args] == [dotted(it) for it in call.args]
            return [call.func] if only_passes_on else []
        case ast.ListComp() if not in_kernel:
            found = [node.generators[0].iter]
        case ast.DictComp() if not in_kernel:
            found = [node.value]
        case ast.IfExp():
            return [node.body, node.orelse]
        case ast.Subscript(value=ast.Call() as pair) | ast.Attribute(value=ast.Call() as pair, attr="values") if (
            not in_kernel and _GIVES_SEVERAL.fullmatch(callee(pair))
        ):
            return [*_operands(view, pair)[:1], *[pair] * _is_last_value(view, node)]
        case ast.Subscript() if not dotted(node.value).endswith((".shape", "environ")):
            found = [node.value]
            if not view.kernels and view.is_small:
                found += [it for it in items(node.slice) or [node.slice] if isinstance(it, ast.Call)]
        case ast.Attribute(attr="T" | "mT" | "data" | "real"):
            found = [node.value]
        case ast.Tuple() | ast.List() if isinstance(view.parents[node], ast.Return) or len(node.elts) == 1:
            is_grid = isinstance(view.parents[node], ast.Subscript | ast.Dict | ast.For)
            found = [] if in_kernel or is_grid else node.elts[:4]
            return [it for it in found if not isinstance(it, ast.Starred)]
        case ast.Call() if callee(node) == "cuda":
            return []
        case ast.Call() if not _MAKERS.fullmatch(callee(node)) and not COMPARISONS.fullmatch(callee(node)):
            owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            listed = [item for it in node.args[:1] for item in items(it)]
            arguments = node.args[1:] if callee(node) == "where" else [*listed[:2], *node.args]
            found = [it for it in [*owner, *arguments] if dotted(it) != "self"]
            found = [it for it in found if _is_value(view, it)] if view.is_for_pytorch else found
            found = found[-1:] if callee(node) == "return_and_correct_aliasing" else found[:3]
    if view.is_for_pytorch and view.is_small:
        found = list(dict.fromkeys([*found, *(item for it in found for item in _held(it)[:2])]))
    found = [it for it in found if _is_value(view, it)]
    if in_kernel:
        whole = view.kinds.of(node)
        found = [it for it in found if (view.kinds.of(it).role == kinds.POINTER) == (whole.role == kinds.POINTER)]
        found.sort(key=lambda it: view.kinds.of(it).rank != whole.rank)
    return found


def _held(node: ast.expr) -> list[ast.expr]:
    """The items of a container that is written out, through any calls that only hand them on."""
    match node:
        case ast.Dict(values=inner) | ast.List(elts=inner) | ast.Tuple(elts=inner):
            return [item for it in inner for item in _held(it) or [it]]
        case ast.Call(args=[source, *_]) | ast.Call(func=ast.Attribute(value=source)):
            return _held(source) if _HANDS_ON.fullmatch(callee(node)) else []
    return _held(node.value) if isinstance(node, ast.Starred) else []


def _is_last_value(view: PythonView, node: ast.expr) -> bool:
    """Whether the script does nothing more with it, so that anything may take its place."""
    return isinstance(view.parents[node], ast.Return | ast.Lambda | ast.Expr)


def _is_value(view: PythonView, node: ast.expr) -> bool:
    is_container = isinstance(node, ast.Starred | ast.List | ast.Tuple | ast.Dict)
    if is_container or is_literal(node) or view.names.is_import(node):
        return False
    is_kernel = getattr(view.names.only(node), "node", None) in view.kernels or callee(node) == "InterpretedFunction"
    return not is_kernel and not dotted(node).endswith(_NOT_VALUES)


def _is_size(view: PythonView, node: ast.AST) -> bool:
    parent = view.parents[node]
    return isinstance(parent, ast.List | ast.Tuple) or callee(parent).endswith("range")


def _is_number(view: PythonView, node: ast.expr) -> bool:
    """On the host, only where a number is likely: a tensor would not survive being one."""
    text = view.code(node)
    if re.fullmatch(r"[\w.]+\.(shape\[.*\]|(size|stride|numel)\(.*\))|(len|(triton\.)?cdiv)\(.*\)", text):
        return True
    if isinstance(node, ast.Name):
        value = view.names.assigned(view.names.only(node))
        return value is not None and not is_literal(value) and _is_number(view, value)
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.FloorDiv | ast.Mod)


def _is_second_tensor(view: PythonView, node: ast.expr) -> bool:
    """Where arithmetic has to be there, a number may do for one side. Only a small program is worth the runs."""
    parent = view.parents[node]
    if not isinstance(parent, ast.BinOp) or isinstance(parent.op, ast.MatMult) or not view.is_small:
        return False
    return not is_literal(parent.left) and not is_literal(parent.right)


def _are_alike(view: PythonView, one: Binding, other: Binding) -> bool:
    if isinstance(one.node, ast.arg) != isinstance(other.node, ast.arg):
        return False
    if one.scope in view.kernels:
        first, second = view.kinds.of_binding(one), view.kinds.of_binding(other)
        if second == kinds.Kind() and not isinstance(other.node, ast.arg):
            return first.role not in (kinds.POINTER, kinds.OTHER)
        return first == second and first.role != kinds.OTHER
    if isinstance(row := view.parents[one.node], ast.Tuple) and view.parents[other.node] is row:
        # A tuple that the script makes is shortened with its targets.
        return len(view.structures.of(row).rows) == 1
    if isinstance(one.node, ast.arg):
        return isinstance(one.scope, Function) and bool(calls.sites(view, one.scope))
    return _is_tensor(view, view.names.assigned(one)) and _is_tensor(view, view.names.assigned(other))


def _is_tensor(view: PythonView, value: ast.expr | None) -> bool:
    return isinstance(value, ast.Call) and view.code(value).startswith("torch.") and "compile" not in view.code(value)
