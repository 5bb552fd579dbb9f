"""Counting the epochs since a loss last fell."""

import math
from dataclasses import dataclass

# Patience is asked for in epochs. Small data makes those so short that each is counted as this many steps.
_FEWEST_STEPS = 5


@dataclass
class Plateau:
    mark: float = math.inf  # what an epoch must improve on
    stalls: int = 0

    def record(self, loss: float, gain: float, *, adds_up: bool) -> None:
        """An epoch must beat the mark by `gain`. Smaller gains either add up towards that, or move the mark on."""
        has_gained = loss <= self.mark - gain
        self.stalls = 0 if has_gained else self.stalls + 1
        if has_gained or not adds_up:
            self.mark = min(self.mark, loss)


def patience(epochs: float, steps_per_epoch: int) -> float:
    """How many stalls a held-out error is allowed."""
    return epochs * max(1, _FEWEST_STEPS / steps_per_epoch)
