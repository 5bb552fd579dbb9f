"""Learning-rate schedules. Epochs count from 0, so the first epoch uses the starting rate η₀."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.errors import check_choice, check_count, check_range

SCHEDULES = ("constant", "time", "exponential", "cosine")


def time_based(rate: float, decay: float, epoch: int) -> float:
    """η_n = η_(n−1) / (1 + d·n). Each epoch divides the last rate, so it falls far faster than η₀ / (1 + d·n).

    >>> [round(time_based(0.6, 0.5, epoch), 3) for epoch in range(4)]
    [0.6, 0.4, 0.2, 0.08]
    """
    for n in range(1, epoch + 1):
        rate /= 1 + decay * n
    return rate


def exponential(rate: float, decay: float, epoch: int) -> float:
    """η_n = η₀·e^(−d·n)"""
    return rate * math.exp(-decay * epoch)


def cosine(rate: float, progress: Array) -> Array:
    """η = η₀·(1 + cos(π·progress)) / 2: from η₀ to 0 as progress goes from 0 to 1 (Loshchilov and Hutter, 2017)."""
    return np.asarray(rate * (1 + np.cos(np.pi * np.clip(progress, 0, 1))) / 2)


def default_decay(name: str, epochs: int) -> float:
    """The d that leaves about a hundredth of the rate after `epochs`."""
    return 4.6 / epochs if name == "exponential" else 9.2 / epochs**2


@dataclass(frozen=True)
class Schedule:
    """One of `SCHEDULES`. Cosine and the warm-up move at every step; the others hold for an epoch."""

    rate: float
    name: str = "constant"
    decay: float = 0.0  # d, for "time" and "exponential"
    horizon: int = 1  # the epochs that "cosine" takes to reach 0
    warm_up: float = 0.0  # the epochs over which the rate first climbs from 0

    def __post_init__(self) -> None:
        check_range("the learning rate", self.rate)
        check_choice("schedule", self.name, SCHEDULES)
        check_range("the schedule's decay", self.decay)
        check_count("the schedule's horizon", self.horizon)
        check_range("the warm-up", self.warm_up)

    def rates(self, epoch: int, steps: int) -> Array:
        """The rate for each of an epoch's steps."""
        if self.name == "cosine":
            rates = cosine(self.rate, (epoch + np.arange(steps) / steps) / self.horizon)
        elif self.name == "time":
            rates = np.full(steps, time_based(self.rate, self.decay, epoch), float)
        elif self.name == "exponential":
            rates = np.full(steps, exponential(self.rate, self.decay, epoch), float)
        else:
            rates = np.full(steps, self.rate, float)
        if epoch < self.warm_up:
            rates *= np.minimum(1, (epoch + np.arange(1, steps + 1) / steps) / self.warm_up)
        return rates
