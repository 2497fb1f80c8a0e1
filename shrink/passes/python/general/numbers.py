"""Passes that make numbers smaller."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator

from shrink.core.edits import Edit, Replacement
from shrink.passes.python.analysis.source import callee
from shrink.passes.python.general import loops
from shrink.passes.python.view import PythonView

_LONGEST_LIST = 16
# A GPU multiplies no smaller blocks than 16.
_ONE_SIZE = (4, 16)
# A short bisection group. Its gaps close when the new number gets a group of its own.
_SMALLER = (1, 2, 4, 16, 64, 256, 1024, 1 << 14, 1 << 17)


def shrink_sizes(view: PythonView) -> Iterator[Edit]:
    """Make all sizes small at once, then lower each size in all the places that must agree on it."""
    found = sizes(view)
    if view.is_for_pytorch and len({size for _, size in found if size > 2}) > 1:
        yield view.edit(view.tree, "all -> 2", *(_set(view, node, 2) for node, _ in found))
    for factor in (64, 16, 4, 2):
        scaled = [_set(view, node, size // factor) for node, size in found if size >= 16 and size % factor == 0]
        if len({it.text for it in scaled}) > 1:
            yield view.edit(view.tree, f"scale by {factor}", *scaled, group="scale")
    for old in sorted({size for _, size in found}, reverse=True):
        for new in (it for it in _SMALLER if it < old):
            replacements = [_set(view, node, new) for node, size in found if size == old]
            yield view.edit(view.tree, f"{old} -> {new}", *replacements, group=f"every {old}")


def use_one_size(view: PythonView) -> Iterator[Edit]:
    """Give the tensors and blocks of a kernel's wrong result one size, so that masks, tiles and loops can go."""
    if not (view.launches and view.is_wrong_result and view.case.level == "script"):
        return
    found = sizes(view)
    # It gets another try whenever the sizes have changed.
    present = sorted({size for _, size in found})
    kernel_loops = [it for it in view.all(ast.For) if view.in_kernel(it) and loops.turns(view, it.iter)]
    for new in (it for it in _ONE_SIZE if it <= max(present, default=0)):
        # A 2 is mostly a factor or a count. It is a size where a loop takes two turns to cover another.
        yield view.edit(view.tree, f"{present} -> {new}", *(_set(view, it, new) for it, size in found if size > 2))
        every = [_set(view, node, new) for node, _ in found]
        turns = [
            view.instead(it, loops.one_turn(view, it, loops.turns(view, it.iter)[0], every)) for it in kernel_loops
        ]
        if turns:
            yield view.edit(view.tree, f"{present} -> {new} in one turn", *every, *turns)


def shrink_single_numbers(view: PythonView) -> Iterator[Edit]:
    """Put 1 or 2 in place of a float, 0 for an index, or 1 in one of the places that share a size."""
    found = sizes(view)
    places = Counter(size for _, size in found)
    for node, size in found:
        if size > 4 and places[size] > 1:
            yield view.edit(node, f"{size} -> 1", _set(view, node, 1))
    for number in view.values:
        is_index = getattr(view.parents[number], "slice", None) is number and view.code(number).isdigit()
        if is_index and view.is_for_pytorch and view.code(number) != "0":
            yield view.edit(number, f"index {view.code(number)} -> 0", view.put(number, "0"))
        if isinstance(number, ast.Constant) and isinstance(number.value, float):
            yield view.edit(number, f"{number.value} -> 1", view.put(number, "1" if number.value else "0"))
            # A factor of 1 is often optimised away.
            if number.value not in (0, 1) and not view.kernels:
                yield view.edit(number, f"{number.value} -> 2", view.put(number, "2"))


def sizes(view: PythonView) -> list[tuple[ast.Constant, int]]:
    counts = ((it, _count(view, it)) for it in view.values if isinstance(it, ast.Constant))
    return [(node, count) for node, count in counts if count > 1 and _is_size(view, node)]


def _count(view: PythonView, node: ast.Constant) -> int:
    """0 for any other constant. `arange(8.0)` counts with a float, to get floats."""
    if type(node.value) is float and node.value.is_integer() and callee(view.parents[node]) == "arange":
        return int(node.value)
    return node.value if type(node.value) is int else 0


def _is_size(view: PythonView, node: ast.Constant) -> bool:
    """Not a GPU's name, a parameter's index, a promise of alignment or an entry in a table of data."""
    parent = view.parents[node]
    if isinstance(parent, ast.List | ast.Tuple):
        is_key = isinstance(view.parents[parent], ast.Dict)
        return not is_key and len(parent.elts) <= _LONGEST_LIST and "tt." not in view.code(parent)
    return callee(parent) != "GPUTarget" and not callee(parent).endswith("seed")


def _set(view: PythonView, node: ast.Constant, value: int) -> Replacement:
    return Replacement(*view.span(node), str(float(value) if type(node.value) is float else value))
