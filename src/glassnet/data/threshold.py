"""A decision threshold: the probability from which one of two classes is predicted."""

from dataclasses import dataclass

import numpy as np

from glassnet.core import Array

# Shares of the rows.
_CLEARLY_RARER = 0.45
_RARE = 0.3


@dataclass(frozen=True)
class Threshold:
    positive: int  # the position of the class that it is on
    probability: float
    miss_cost: float | None = None  # of missing that class, where a false alarm costs 1

    @classmethod
    def for_cost(cls, positive: int, miss_cost: float) -> "Threshold":
        """Return the threshold with the least expected cost. There, p·miss_cost equals 1 − p."""
        return cls(positive, 1 / (1 + miss_cost), miss_cost)

    @property
    def is_valid(self) -> bool:
        has_valid_cost = self.miss_cost is None or 0 < self.miss_cost < np.inf
        return self.positive in (0, 1) and 0 <= self.probability <= 1 and has_valid_cost


def chosen_classes(probabilities: Array, threshold: Threshold | None) -> Array:
    """Return each row's predicted class: the likeliest, unless there is a threshold."""
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    is_positive = probabilities[:, threshold.positive] >= threshold.probability
    return np.where(is_positive, threshold.positive, 1 - threshold.positive)


def positive_class(shares: Array, threshold: Threshold | None) -> int:
    """Return which of two classes is of interest: the threshold's, or else the rarer, or else the second."""
    if threshold:
        return threshold.positive
    return 0 if shares[0] < _CLEARLY_RARER else 1


def leading_label(labels: Array | None, shares: Array, threshold: Threshold | None) -> str | None:
    """Return the one of two classes whose scores say more than accuracy does, as it is rare or has a threshold."""
    if labels is None or len(labels) != 2 or not (threshold or 0 < shares.min() < _RARE):
        return None
    return str(labels[positive_class(shares, threshold)])
