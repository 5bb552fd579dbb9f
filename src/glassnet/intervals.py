"""Prediction intervals, from the errors on validation rows.

Errors often grow with the prediction. So each is measured in the typical error at its prediction, and an interval is
two quantiles of those, in the manner of normalised conformal prediction (Papadopoulos et al., 2008).
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError

USUAL_COVERAGE = 0.9  # at which intervals are scored, and calibrated for later rows
_GROUP_ROWS = 150
_MOST_GROUPS = 12
_MOST_QUANTILES = 1999


@dataclass(frozen=True, eq=False)
class Intervals:
    """The distribution of one target's errors."""

    predictions: Array  # rising: the median prediction in each of some groups of rows
    sizes: Array  # the mean absolute error in each group
    quantiles: Array  # of error / size, at 1/(n + 1) to n/(n + 1)
    least: Array  # (1,): 0 for a target that was never negative, and otherwise −∞

    def __post_init__(self) -> None:
        arrays = self.predictions, self.sizes, self.quantiles, self.least
        if any(each.ndim != 1 or not each.size for each in arrays) or len(self.predictions) != len(self.sizes):
            raise ValueError("its intervals are malformed")

    @classmethod
    def fit(cls, predictions: Array, truth: Array, weights: Array, may_be_negative: bool) -> "Intervals":
        """Return the intervals that the predictions for some validation rows give."""
        errors = truth - predictions
        weights = np.minimum(weights, np.quantile(weights, 0.98))  # a few rows cannot show a distribution
        medians, sizes = _error_sizes(predictions, errors, weights)
        quantiles = _weighted_quantiles(errors / np.interp(predictions, medians, sizes), weights)
        return cls(medians, sizes, quantiles, np.array([-np.inf if may_be_negative else 0.0]))

    def allows(self, coverage: float) -> bool:
        """Return whether there were enough validation rows to show so small a tail."""
        return (1 - coverage) / 2 >= 1 / (len(self.quantiles) + 1) - 1e-12

    def around(
        self, predictions: Array, coverage: float, are_means: bool = True, deviations: Array | float = 0.0
    ) -> Array:
        """Return bounds, as (rows, 2), that the true values should fall below and above equally often.

        `deviations` are those of a further, normal error in each row, which the validation rows did not have.
        """
        levels = _quantile_levels(len(self.quantiles))
        tail = (1 - coverage) / 2
        if not self.allows(coverage):
            most = np.floor((1 - 2 * levels[0]) * 1000 + 1e-9) / 1000
            raise GlassnetError(
                f"this model had enough validation rows for a coverage of {most:g} at most; ask for less, or train with"
                " more rows or effort"
            )
        sizes = np.interp(predictions, self.predictions, self.sizes)
        lower, middle, upper = np.interp([tail, 0.5, 1 - tail], levels, self.quantiles).tolist()
        if are_means:  # that of a skewed target may lie beyond both quantiles, as where nearly every count is 0
            lower, middle, upper = min(lower, 0), 0, max(upper, 0)
        further = NormalDist().inv_cdf(1 - tail) * deviations
        below = np.hypot(sizes * (middle - lower), further)
        above = np.hypot(sizes * (upper - middle), further)
        centres = predictions + sizes * middle
        return np.asarray(np.maximum(np.column_stack([centres - below, centres + above]), self.least[0]))


def _error_sizes(predictions: Array, errors: Array, weights: Array) -> tuple[Array, Array]:
    """Group the rows by prediction, and return each group's median prediction and mean absolute error."""
    n_groups = int(np.clip(len(errors) // _GROUP_ROWS, 1, _MOST_GROUPS))
    groups = np.array_split(np.argsort(predictions, kind="stable"), n_groups)
    medians = np.array([np.median(predictions[rows]) for rows in groups])
    sizes = np.array([np.average(np.abs(errors[rows]), weights=weights[rows]) for rows in groups])
    sizes = np.maximum(sizes, sizes.mean() / 100 or np.finfo(float).tiny)
    # The finished model predicts a little differently, so groups that lie closer than their errors are averaged.
    distances = ((medians - medians[:, None]) / sizes[:, None]).clip(-9, 9)
    nearness = np.exp(-2 * distances**2)
    return medians, (nearness * sizes).sum(axis=1) / nearness.sum(axis=1)


def _weighted_quantiles(values: Array, weights: Array) -> Array:
    order = np.argsort(values)
    relative_weights = weights[order] / weights.mean()
    # A new value is as likely to fall in any of the n + 1 spaces among n values.
    levels = (np.cumsum(relative_weights) + (1 - relative_weights) / 2) / (len(order) + 1)
    return np.asarray(np.interp(_quantile_levels(min(len(order), _MOST_QUANTILES)), levels, values[order]))


def _quantile_levels(count: int) -> Array:
    return np.arange(1, count + 1) / (count + 1)
