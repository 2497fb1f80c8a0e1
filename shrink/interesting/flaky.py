"""How often a candidate must be run before it is believed."""

from __future__ import annotations

import math
from dataclasses import dataclass

# Odds at which the sequential test stops. Keeping a worse candidate costs more than missing a good one.
_KEEP_ODDS = math.log(30)
_DROP_ODDS = math.log(1 / 6)
_MOST_RUNS = 400


@dataclass(frozen=True)
class Tally:
    hits: int = 0
    runs: int = 0

    def plus(self, hit: bool) -> Tally:
        return Tally(self.hits + hit, self.runs + 1)

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.hits + other.hits, self.runs + other.runs)

    @property
    def rate(self) -> float:
        return self.hits / self.runs


@dataclass(frozen=True)
class Repeats:
    rate: float = 1.0
    """How often the input fails."""
    streak: int = 1
    """For an input that always fails, how many times in a row a candidate must."""

    def decide(self, tally: Tally) -> bool | None:
        """None asks for another run. For a flaky input, Wald's test of its rate against half its rate."""
        misses = tally.runs - tally.hits
        if self.rate == 1:
            return False if misses else True if tally.hits >= self.streak else None
        odds = tally.hits * math.log(2) + misses * math.log((1 - self.rate) / (1 - self.rate / 2))
        if odds >= _KEEP_ODDS:
            return True
        return False if odds <= _DROP_ODDS or tally.runs >= _MOST_RUNS else None

    def runs_to_see_one(self) -> int:
        """Enough that a failure as frequent as the input's is missed once in a thousand times."""
        return 1 if self.rate == 1 else math.ceil(math.log(0.001) / math.log(1 - self.rate))

    def warier(self) -> Repeats:
        """For after a step that was kept has turned out to fail only sometimes."""
        return Repeats(self.rate, min(self.streak * 2 + 2, 30))
