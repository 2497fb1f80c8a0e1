"""Weighs the evidence for a name: where the error is raised, which switches it needs, and what eager mode does."""

from __future__ import annotations

import re

from shrink.guest.compat import torch_switches as parts
from shrink.guest.compat.torch_switches import AOT_AUTOGRAD, DYNAMO, INDUCTOR
from shrink.interesting.failures import Kind
from shrink.stages.graph.switches import places
from shrink.stages.graph.switches.calls import mistraced_call
from shrink.stages.graph.switches.operators import Operators
from shrink.stages.graph.switches.places import Place
from shrink.stages.graph.switches.subsystems import is_reduced
from shrink.stages.graph.switches.trials import Switch, Trials

REWRITES = (parts.PASS, parts.PATTERN, parts.DECOMPOSITION)
"""A graph that one of these has spoilt fails with eager kernels too."""
_PLAINEST = re.compile(r"aten\.(add|sub|mul|neg|sin|cos|clone|copy_?|full)")
_FLOATS = Switch(parts.SETTING, parts.DYNAMIC_FLOATS)
_READS_STORAGE = "aten.as_strided"
_MOST_NAMED = 2


def culprit(trials: Trials, component: str, needed: list[Switch], place: Place) -> str:
    """The strongest evidence comes first. Empty if none is enough."""
    operators, raised_in = Operators(trials), place.name_in(component)
    may_be_in_an_operator = component != INDUCTOR and place.file and not raised_in
    if may_be_in_an_operator and (name := _untraceable_operator(trials, operators, needed, place)):
        return name
    if component == DYNAMO:
        return raised_in or _in_dynamo(trials, operators, needed, place)
    needed = _with_wrapper(trials, needed) if component == AOT_AUTOGRAD else _view_instead(trials, needed)
    name = _by_switches(trials, needed, raised_in) if needed else _by_error(trials, raised_in)
    if name := name or operators.wrong_fake_kernel():
        return name
    if not needed and _FLOATS in trials.cures:
        # No operator should see a symbolic float after that pass.
        return f"{_FLOATS} ({parts.REWRITES_FLOATS})"
    # A backward graph that is right on plain copies of its gradients was given what it was not compiled for.
    return _curing(trials, parts.HANDOVER) or (_joined(_views(trials)) if not trials.backend else "")


def _in_dynamo(trials: Trials, operators: Operators, trackers: list[Switch], place: Place) -> str:
    if places.is_from_a_fake_run(trials.ablation.outcome.output):
        # A graph break also keeps an operator with good operands from being traced.
        return _joined(trackers) if operators.has_bad_operands else ""
    if place.is_in_dynamo:
        # Unlike symbolic sizes, symbolic floats get into the graph by way of one function.
        is_about_floats = place.raises and _FLOATS in trials.cures
        return _joined(trackers) or f"{_FLOATS} ({parts.MAKES_FLOATS})" * is_about_floats
    if name := operators.wrong_fake_kernel():
        return name
    # What reads a value must also guard on it, so both are named.
    return ", with ".join(filter(None, [_curing(trials, parts.GUARDS), _joined(trackers) or mistraced_call(trials)]))


def _untraceable_operator(trials: Trials, operators: Operators, needed: list[Switch], place: Place) -> str:
    """One that raises while it is traced, on operands that are not shown to be bad."""
    node = places.failing_autograd_node(trials.ablation.outcome.output)
    within = place.function if place.is_fake_kernel else node
    if operator := operators.raising_though_eager_accepts:
        return f"tracing of {operator}" + (f" ({within})" if within else "")
    if operators.has_bad_operands:
        return operators.wrong_fake_kernel()
    if place.is_fake_kernel:
        # Its eager kernel could not be tried, as with sizes that depend on data.
        decomposed = (it.name for it in needed if it.kind == parts.PYTHON_KERNEL)
        operator = next(decomposed, operators.outermost_raising)
        return f"tracing of {operator} ({within})" if operator else within
    needs_static_sizes = Switch(parts.SETTING, parts.DYNAMIC_SHAPES) in trials.cures
    return f"derivative formula {node}" if node and place.is_autograd_engine and needs_static_sizes else ""


def _by_error(trials: Trials, raised_in: str) -> str:
    output = trials.ablation.outcome.output
    if operator := places.mispredicted_operator(output):
        return str(Switch(parts.FAKE_KERNEL, operator))
    if required := places.required_pass_that_raises(output):
        return str(Switch(parts.PASS, required))
    # The lowering of a view or a size only reads what others have made.
    lowered = places.operator_being_lowered(output)
    is_higher_order = bool(lowered) and "." not in lowered
    return raised_in or (str(Switch(parts.LOWERING, lowered)) if is_higher_order else "")


def _by_switches(trials: Trials, needed: list[Switch], raised_in: str) -> str:
    if raised_in and needed[0].kind not in REWRITES:
        # The switch only keeps the graph away from the code that fails.
        return raised_in
    if needed[0].kind == parts.LOWERING:
        if needed[0].name in trials.mispredicted:
            return str(Switch(parts.FAKE_KERNEL, needed[0].name))
        lowered = places.operator_being_lowered(trials.ablation.outcome.output)
        if lowered and lowered not in (it.name for it in needed):
            # An operand's eager kernel only hands that lowering a plain buffer.
            return str(Switch(parts.LOWERING, lowered))
        needed = _telling_lowerings(needed, trials.ablation.session.failure.kind)
    return _joined(needed)


def _telling_lowerings(lowerings: list[Switch], kind: Kind) -> list[Switch]:
    """Without those that the failure needs only so that there is a kernel at all."""
    if kind is not Kind.EXCEPTION:
        lowerings = [it for it in lowerings if not _PLAINEST.fullmatch(it.name)]
    # All pointwise operators read and write memory alike, and pass their operands' layout on.
    own_indexing = [it for it in lowerings if it.within != parts.POINTWISE]
    return own_indexing if own_indexing or kind is Kind.CRASH else lowerings


def _with_wrapper(trials: Trials, needed: list[Switch]) -> list[Switch]:
    """Results would be wrong without a wrapper, so it has no switch. But a reduced case has one for a reason."""
    wrappers = trials.of(parts.WRAPPER)
    if not wrappers or not is_reduced(trials):
        return needed
    return [wrappers[-1], *(it for it in needed[:1] if it.name != parts.FUNCTIONALIZATION)]


def _view_instead(trials: Trials, needed: list[Switch]) -> list[Switch]:
    """A pointwise operator's eager kernel also gives a view of its result a plain buffer to work on."""
    are_pointwise = bool(needed) and all(it.within == parts.POINTWISE for it in needed)
    return (are_pointwise and _views(trials)) or needed


def _views(trials: Trials) -> list[Switch]:
    """The one whose eager kernel cures the case, unless that only hands a plain storage to one that reads it."""
    views = trials.of(parts.VIEW)
    if not (curing := trials.last_curing(views)):
        return []
    return [next((it for it in views[views.index(curing) :] if it.name == _READS_STORAGE), curing)]


def _joined(needed: list[Switch]) -> str:
    return ", with ".join(map(str, needed)) if len(needed) <= _MOST_NAMED else ""


def _curing(trials: Trials, kind: str) -> str:
    return str(trials.last_curing(trials.of(kind)) or "")
