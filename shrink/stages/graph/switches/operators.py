"""What one run shows in which each traced operator is compared with its eager kernel."""

from __future__ import annotations

from functools import cached_property

from shrink.guest.compat import torch_switches as parts
from shrink.stages.graph.switches.trials import Switch, Trials, probed, reports_in


class Operators:
    """The run is made when it is first needed."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials

    @cached_property
    def _reports(self) -> list[tuple[Switch, str]]:
        trials = self._trials
        # Inductor would add only operators of its own.
        backend = trials.backend or "aot_eager_decomp_partition"
        job = probed(trials.ablation.case, backend=backend, compares_operators=True)
        return list(reports_in(trials.ablation.judge(job)[1]))

    @cached_property
    def _raising(self) -> list[Switch]:
        """Those through which the failure's error passes, the innermost first."""
        output = self._trials.ablation.outcome.output
        raising = ((it, message) for it, message in self._reports if it.kind == parts.RAISING_OPERATOR)
        # Dynamo quotes the error's `repr`.
        return [it for it, message in raising if message and (message in output or repr(message)[1:-1] in output)]

    @property
    def raising_though_eager_accepts(self) -> str:
        return next((it.name for it in self._raising if it.within == parts.EAGER_ACCEPTS), "")

    @property
    def outermost_raising(self) -> str:
        return "".join(it.name for it in self._raising[-1:])

    @property
    def has_bad_operands(self) -> bool:
        """Whether the eager kernel refuses them too, so that the fault is in what made them."""
        return any(it.within == parts.EAGER_REJECTS for it in self._raising[-1:])

    def wrong_fake_kernel(self) -> str:
        """The case must pass once its results have the layouts of the eager ones."""
        suspects = list(dict.fromkeys(it for it, _ in self._reports if it.kind == parts.FAKE_KERNEL))
        return str(self._trials.last_curing(suspects) or "")
