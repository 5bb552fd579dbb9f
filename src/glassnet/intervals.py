"""Prediction intervals, from the errors on held-out rows.

Errors often grow with the prediction. So each is measured in the typical error at its prediction, and an interval is
two quantiles of those, in the manner of normalised conformal prediction (Papadopoulos et al., 2008).
"""

from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError

_GROUP_ROWS, _MOST_GROUPS, _MOST_QUANTILES = 150, 12, 1999


@dataclass(frozen=True, eq=False)
class Intervals:
    predictions: Array  # rising: the middles of some groups of rows
    sizes: Array  # the mean size of the errors in each
    quantiles: Array  # of error / size, at 1/(n + 1) to n/(n + 1)

    def __post_init__(self) -> None:
        arrays = self.predictions, self.sizes, self.quantiles
        if any(each.ndim != 1 or not each.size for each in arrays) or len(self.predictions) != len(self.sizes):
            raise ValueError("its intervals are malformed")

    @classmethod
    def fit(cls, predictions: Array, truth: Array, weights: Array) -> "Intervals":
        errors, count = truth - predictions, int(np.clip(len(truth) // _GROUP_ROWS, 1, _MOST_GROUPS))
        groups = np.array_split(np.argsort(predictions, kind="stable"), count)
        middles = np.array([np.median(predictions[rows]) for rows in groups])
        sizes = np.array([np.average(np.abs(errors[rows]), weights=weights[rows]) for rows in groups])
        sizes = np.maximum(sizes, sizes.mean() / 100 or np.finfo(float).tiny)
        scaled = errors / np.interp(predictions, middles, sizes)
        order = np.argsort(scaled)
        # A new row is as likely to fall in any of the n + 1 gaps among n errors.
        shares = weights[order] / weights.mean()
        levels = (np.cumsum(shares) + (1 - shares) / 2) / (len(order) + 1)
        return cls(middles, sizes, np.interp(_levels(min(len(order), _MOST_QUANTILES)), levels, scaled[order]))

    def around(self, predictions: Array, coverage: float) -> Array:
        """(rows, 2): bounds that the truth should fall below, and above, equally often."""
        levels, tail = _levels(len(self.quantiles)), (1 - coverage) / 2
        if tail < levels[0] - 1e-12:
            most = np.floor((1 - 2 * levels[0]) * 1000 + 1e-9) / 1000
            raise GlassnetError(f"this model's held-out rows support a coverage of {most:g} at most; ask for less")
        sizes = np.interp(predictions, self.predictions, self.sizes)
        return np.asarray(predictions[:, None] + sizes[:, None] * np.interp([tail, 1 - tail], levels, self.quantiles))


def _levels(count: int) -> Array:
    return np.arange(1, count + 1) / (count + 1)
