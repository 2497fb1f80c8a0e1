"""Within one of PyTorch's components, the part that is at fault."""

from __future__ import annotations

from typing import NamedTuple

from shrink.core.blame import Effect
from shrink.guest.compat import torch_switches as parts
from shrink.stages.graph.switches.trials import Switch, Trials

# A tracker that is off breaks the graph, which hides the bugs around it too. In a case this small there are none.
_REDUCED_TOKENS = 300
_ALL_KINDS = (parts.PASS, parts.PATTERN, parts.LOWERING, parts.FUSION)


class _Subsystem(NamedTuple):
    title: str
    switches: list[Switch]
    """A later one works on what the earlier ones have made."""
    kinds: tuple[str, ...] = ()
    """Off as a whole, since with an earlier subsystem off, other switches of these kinds take part."""


def in_dynamo(trials: Trials) -> list[Switch]:
    """A higher-order operator comes last, since it only encloses the rest."""
    needed = trials.needed(trials.of(parts.TRACKER))
    return sorted(needed, key=lambda it: "HigherOrder" in it.name) if is_reduced(trials) else []


def is_reduced(trials: Trials) -> bool:
    return trials.ablation.case.code_tokens <= _REDUCED_TOKENS


def in_aot_autograd(trials: Trials) -> list[Switch]:
    """Without a decomposition, the graph has other operators, which may hide a fault of the later steps."""
    steps = [*trials.of(parts.STEP), *trials.settings(parts.AOT_AUTOGRAD)]
    return trials.needed(steps) or trials.needed(trials.of(parts.PYTHON_KERNEL))[:1]


def in_decompositions(trials: Trials) -> list[Switch]:
    """Where two are needed, the first only leads to the operator of the second."""
    return trials.needed(trials.of(parts.DECOMPOSITION))[:1]


def in_inductor(trials: Trials) -> list[Switch] | None:
    """Switches its subsystems on one by one. None if the failure needs none of them.

    A pass is at fault only if its graph fails with eager kernels too, and a lowering only if it fails without fusion
    and vectorisation. So a switch that merely removes what a later subsystem trips over is not named.
    """
    subsystems = [it for it in _subsystems(trials) if it.switches]
    effects = []
    for count in range(len(subsystems)):
        on, off = subsystems[:count], subsystems[count:]
        change = f"Inductor without {', '.join(it.title for it in off)}"
        # Some passes and patterns take part only once others are off.
        kinds_off = [kind for it in off for kind in it.kinds] if on else _ALL_KINDS
        effects.append(trials.run(change, [switch for it in off for switch in it.switches], kinds_off))
        if effects[-1] is Effect.FAILS or effects[-2:] == [Effect.PASSES, Effect.UNKNOWN]:
            break
    else:
        effects.append(Effect.FAILS)
    if len(effects) == 1:
        return None
    *earlier, suspect = subsystems[: len(effects) - 1]
    if effects[-2] is Effect.UNKNOWN and any(trials.last_curing(it.switches) for it in earlier):
        return []
    return trials.needed(suspect.switches)


def _subsystems(trials: Trials) -> list[_Subsystem]:
    lowerings = sorted(trials.of(parts.LOWERING), key=lambda it: it.within != parts.POINTWISE)
    fusions = sorted(trials.of(parts.FUSION), key=lambda it: bool(it.within))
    settings: dict[str, list[Switch]] = {parts.PASS: [], parts.LOWERING: [], "": []}
    for switch in trials.settings(parts.INDUCTOR):
        settings[parts.SETTINGS[switch.name].stage].append(switch)
    return [
        _Subsystem("passes", settings[parts.PASS] + trials.of(parts.PASS, parts.PATTERN), (parts.PASS, parts.PATTERN)),
        _Subsystem("lowerings", lowerings, (parts.LOWERING,)),
        _Subsystem("loop rewrites", settings[parts.LOWERING]),
        _Subsystem("fusions", fusions, (parts.FUSION,)),
        _Subsystem("kernel optimisations", settings[""]),
    ]
