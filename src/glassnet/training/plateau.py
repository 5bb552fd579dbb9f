"""Counting the epochs since a loss last fell."""

import math
from dataclasses import dataclass

# Patience is asked for in epochs. Small data makes those so short that each is counted as this many steps.
_FEWEST_STEPS = 5


@dataclass
class Plateau:
    mark: float = math.inf  # the loss that an epoch must improve on
    stalls: int = 0  # epochs in a row that have not

    def record(self, loss: float, gain: float, *, adds_up: bool) -> None:
        """Count an epoch, which must beat the mark by `gain`. Smaller gains add up towards that, or move the mark."""
        has_gained = loss <= self.mark - gain
        self.stalls = 0 if has_gained else self.stalls + 1
        if has_gained or not adds_up:
            self.mark = min(self.mark, loss)


def patience(epochs: float, steps_per_epoch: int) -> float:
    """Return how many epochs the validation loss may go without improving."""
    return epochs * max(1, _FEWEST_STEPS / steps_per_epoch)
