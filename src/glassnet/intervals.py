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
    least: Array  # (1,): 0 for a target that was never negative, and otherwise −∞

    def __post_init__(self) -> None:
        arrays = self.predictions, self.sizes, self.quantiles, self.least
        if any(each.ndim != 1 or not each.size for each in arrays) or len(self.predictions) != len(self.sizes):
            raise ValueError("its intervals are malformed")

    @classmethod
    def fit(cls, predictions: Array, truth: Array, weights: Array, may_be_negative: bool) -> "Intervals":
        errors, count = truth - predictions, int(np.clip(len(truth) // _GROUP_ROWS, 1, _MOST_GROUPS))
        weights = np.minimum(weights, np.quantile(weights, 0.98))  # a few rows cannot show a distribution
        groups = np.array_split(np.argsort(predictions, kind="stable"), count)
        middles = np.array([np.median(predictions[rows]) for rows in groups])
        sizes = np.array([np.average(np.abs(errors[rows]), weights=weights[rows]) for rows in groups])
        sizes = np.maximum(sizes, sizes.mean() / 100 or np.finfo(float).tiny)
        # The finished model predicts a little differently, so groups that lie closer than their errors are blended.
        nearness = np.exp(-2 * ((middles - middles[:, None]) / sizes[:, None]).clip(-9, 9) ** 2)
        sizes = (nearness * sizes).sum(axis=1) / nearness.sum(axis=1)
        scaled = errors / np.interp(predictions, middles, sizes)
        order = np.argsort(scaled)
        # A new row is as likely to fall in any of the n + 1 gaps among n errors.
        shares = weights[order] / weights.mean()
        levels = (np.cumsum(shares) + (1 - shares) / 2) / (len(order) + 1)
        quantiles = np.interp(_levels(min(len(order), _MOST_QUANTILES)), levels, scaled[order])
        return cls(middles, sizes, quantiles, np.array([-np.inf if may_be_negative else 0.0]))

    def around(self, predictions: Array, coverage: float) -> Array:
        """(rows, 2): bounds that the truth should fall below, and above, equally often."""
        levels, tail = _levels(len(self.quantiles)), (1 - coverage) / 2
        if tail < levels[0] - 1e-12:
            most = np.floor((1 - 2 * levels[0]) * 1000 + 1e-9) / 1000
            raise GlassnetError(
                f"this model held out rows enough for a coverage of {most:g} at most; ask for less, or train with more"
                " rows or effort"
            )
        sizes = np.interp(predictions, self.predictions, self.sizes)
        bounds = predictions[:, None] + sizes[:, None] * np.interp([tail, 1 - tail], levels, self.quantiles)
        return np.asarray(np.maximum(bounds, self.least[0]))


def _levels(count: int) -> Array:
    return np.arange(1, count + 1) / (count + 1)
