"""Which part of PyTorch is at fault: first the component, by running less and less of the compiler, then its part."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from shrink.core.blame import Effect
from shrink.core.command import python_call, with_variables
from shrink.engine.ablation import Ablation, Finding, Workaround
from shrink.guest.compat import torch_switches as parts
from shrink.guest.compat.torch_switches import AOT_AUTOGRAD, DYNAMO, EXPORT, INDUCTOR
from shrink.interesting.controls import EAGER, compiles_graphs
from shrink.interesting.failures import Kind
from shrink.interesting.signature import describe
from shrink.runners.job import Job
from shrink.stages.graph.switches import naming, subsystems
from shrink.stages.graph.switches.places import IN_CPP_COMPILER, Place, place_of, quoted_user_line
from shrink.stages.graph.switches.trials import Switch, Trials, probed, seen_in

_TRACKER = "pytorch/pytorch"
_DECOMPOSING = "aot_eager_decomp_partition"
# Each of these backends runs more of the compiler than the one before.
_BACKENDS = {"eager": DYNAMO, "aot_eager": AOT_AUTOGRAD, _DECOMPOSING: INDUCTOR}
_STANCES = {
    INDUCTOR: 'force_backend="aot_eager"',
    AOT_AUTOGRAD: 'force_backend="eager"',
    DYNAMO: '"force_eager"',
}
_OF_A_CUSTOM_OPERATOR = re.compile(r"fake kernel of (?!aten\.|prims\.)")
_IN_TRITON = re.compile(r'File ".*/triton/(compiler|backends|language)/')
_FAULTS_IN_A_KERNEL = (Kind.GPU_FAULT, Kind.SANITIZER, Kind.PTXAS, Kind.LLVM_ERROR, Kind.ASSERTION)
# An input that takes longer than this is not run again for its source lines.
_COSTLY_SECONDS = 60
# An operation that is on more lines than this does not tell which of them matters.
_MOST_LINES = 4


def switches(ablation: Ablation) -> Finding | None:
    case, kind = ablation.case, ablation.session.failure.kind
    # A recompilation's reason names its guard already, and a slowdown is not judged by one run.
    if not compiles_graphs(case) or kind in (Kind.RECOMPILATION, Kind.SLOWDOWN):
        return None
    place = place_of(ablation.outcome.output, kind)
    if not python_call(case):
        return _by_variables(ablation, place)
    effect, outcome = ablation.judge(probed(case))
    trials = Trials(ablation, seen_in(outcome))
    if not trials.of(parts.COMPONENT):
        return None
    if effect is not Effect.FAILS:
        ablation.record("watched, and without the compiler's caches", effect, describe(case, outcome) or "")
        uncached = (Workaround(python=parts.DISABLE_CACHES),)
        return Finding("PyTorch", "", _TRACKER, str(place), workarounds=uncached, look_below=True)
    if ablation.run("eager mode", EAGER.job(case)) is Effect.FAILS:
        return _in_eager_mode(ablation)
    if place.is_cut_off:
        # Dynamo refuses such a program on purpose, so the function that says so is not at fault.
        place = place_of(ablation.judge(probed(case, is_verbose=True))[1].output, kind)._replace(raises=False)
    component, needed = _search(trials, place)
    if not component:
        return Finding("The backend", fails_in=str(place))
    on_gpu = any(it.name != "cpu" for it in trials.of(parts.DEVICE))
    in_kernels = component == INDUCTOR and not trials.backend and _may_be_in_kernels(needed)
    # Whatever keeps a kernel from being made, or changes it, would hide such a failure.
    shows_in_triton = kind in _FAULTS_IN_A_KERNEL or bool(_IN_TRITON.search(ablation.outcome.output))
    look_below = on_gpu and in_kernels and (shows_in_triton or not place.precedes_kernels)
    _try_static_values(trials)
    name = "" if look_below and shows_in_triton else naming.culprit(trials, component, needed, place)
    if component == INDUCTOR and not trials.cures and not name:
        trials.last_curing([*trials.settings(INDUCTOR), *trials.settings(INDUCTOR, only_hiding=True)])
    return Finding(
        component,
        name,
        "" if _OF_A_CUSTOM_OPERATOR.match(name) else _TRACKER,
        str(place),
        tuple(map(str, trials.cures)),
        tuple(_workarounds(component, [*needed, *trials.cures], place)),
        _source_lines(trials, needed[:1]),
        look_below,
    )


def _search(trials: Trials, place: Place) -> tuple[str, list[Switch]]:
    """The component, which is empty for a backend of the user's own, and its switches that the failure needs."""
    took_part = {it.name for it in trials.of(parts.COMPONENT)}
    backends = list(_BACKENDS)[: 3 if INDUCTOR in took_part else 2 if AOT_AUTOGRAD in took_part else 1]
    if EXPORT in took_part or DYNAMO not in took_part:
        backends = []
    if EXPORT in took_part and trials.run("the exported program, not compiled", backend="eager") is Effect.FAILS:
        return EXPORT, []
    effects = {}
    for backend in backends:
        effects[backend] = trials.run(f'backend="{backend}"', backend=backend)
        if effects[backend] is Effect.FAILS:
            trials.backend = backend
            break
    if trials.backend == "eager":
        return DYNAMO, [] if place.name_in(DYNAMO) else subsystems.in_dynamo(trials)
    if trials.backend == _DECOMPOSING and (needed := subsystems.in_decompositions(trials)):
        return INDUCTOR, needed
    if trials.backend:
        return AOT_AUTOGRAD, subsystems.in_aot_autograd(trials)
    if INDUCTOR not in took_part:
        return "", []
    # Without Inductor the same fault may have another message, as when that names the operator that is called.
    if effects.get("aot_eager") is Effect.UNKNOWN and (needed := trials.needed(trials.settings(AOT_AUTOGRAD))):
        return AOT_AUTOGRAD, needed
    found = subsystems.in_inductor(trials)
    return INDUCTOR, subsystems.in_decompositions(trials) if found is None and not backends else found or []


def _may_be_in_kernels(needed: list[Switch]) -> bool:
    return not any(it.kind in naming.REWRITES or it.name in parts.AROUND_KERNELS for it in needed[:1])


def _try_static_values(trials: Trials) -> None:
    # The narrower one comes first in the table, and so among the workarounds.
    for switch in sorted(trials.settings(DYNAMO, only_hiding=True), key=lambda it: list(parts.SETTINGS).index(it.name)):
        trials.without([switch])


def _workarounds(component: str, cures: list[Switch], place: Place) -> Iterator[Workaround]:
    found = [lines for it in cures for lines in parts.lines_without(it.kind, it.name, it.within)]
    found += [parts.NO_PATTERN_MATCHER] * any(it.kind in (parts.PASS, parts.PATTERN) for it in cures)
    # The frame whose compile raises an error then runs eagerly.
    found += [parts.SUPPRESS_ERRORS] * bool(place.file or place is IN_CPP_COMPILER)
    components = list(_STANCES)
    for broader in components[components.index(component) :] if component in components else ():
        found.append(f"import torch\ntorch.compiler.set_stance({_STANCES[broader]})")
    return (Workaround(python=it) for it in dict.fromkeys(found))


def _source_lines(trials: Trials, guilty: list[Switch]) -> tuple[str, ...]:
    """From the input's own error if that quotes a line, or else from one more run of the input."""
    session, seen = trials.ablation.session, trials.seen
    if quoted := quoted_user_line(session.baseline.output):
        return (quoted,)
    # All the operations of a reduced graph have a part in the failure.
    wanted = [it for it in guilty if seen[it]] or trials.of(parts.LOWERING) * subsystems.is_reduced(trials)
    if wanted and session.original.digest != trials.ablation.case.digest:
        if session.options.captured or session.baseline.seconds > _COSTLY_SECONDS or not python_call(session.original):
            return ()
        seen = seen_in(session.run(probed(session.original)))
    few = (lines for it in wanted if len(lines := seen.get(it, [])) <= _MOST_LINES)
    return tuple(dict.fromkeys(line for lines in few for line in lines))


def _in_eager_mode(ablation: Ablation) -> Finding:
    """A Triton kernel of the script's own is compiled in eager mode too."""
    profile = ablation.case.script_profile
    has_kernels = "triton" in ablation.case.text or bool(profile and profile.launches)
    return Finding("" if has_kernels else "Eager PyTorch", fails_in="eager mode too", look_below=True)


def _by_variables(ablation: Ablation, place: Place) -> Finding:
    """No probe reaches a process that a launcher starts, but these variables do."""

    def fails(change: str, variable: str) -> bool:
        command = with_variables(ablation.case.command, [variable, "TORCHINDUCTOR_FORCE_DISABLE_CACHES=1"])
        return ablation.run(change, Job(replace(ablation.case, command=command))) is Effect.FAILS

    if fails("eager mode", "TORCH_COMPILE_DISABLE=1"):
        # Or the script calls Inductor itself, which the variable does not stop.
        return Finding("", fails_in=str(place), look_below=True)
    failing = (
        it for backend, it in _BACKENDS.items() if fails(f'backend="{backend}"', f"TORCH_BISECT_BACKEND={backend}")
    )
    component = next(failing, INDUCTOR)
    return Finding(
        component,
        place.name_in(DYNAMO) if component == DYNAMO else "",
        _TRACKER,
        str(place),
        workarounds=tuple(_workarounds(component, [], place)),
        source_lines=tuple(filter(None, [quoted_user_line(ablation.session.baseline.output)])),
        look_below=component == INDUCTOR,
    )
