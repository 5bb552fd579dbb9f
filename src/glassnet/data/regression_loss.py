"""The loss that a numeric target is learned and scored by, and so whether its mean or a quantile is predicted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassnet.core import Array

_LEAST_RATIO = 1e-15  # of a predicted count to the actual one, so that the deviance is finite


class Metric(NamedTuple):
    key: str  # among a result's metrics
    title: str


METRICS = {
    "squared_error": Metric("rmse", "RMSE"),
    "absolute_error": Metric("mae", "MAE"),
    "quantile": Metric("pinball_loss", "pinball loss"),
    "poisson": Metric("poisson_deviance", "Poisson deviance"),
}


@dataclass(frozen=True)
class RegressionLoss:
    name: str = "squared_error"
    quantile: float | None = None  # that is predicted, which is 0.5 for the absolute error; None for the mean

    def __post_init__(self) -> None:
        is_of_quantile = self.name in ("absolute_error", "quantile")
        if self.name not in METRICS or is_of_quantile != (self.quantile is not None and 0 < self.quantile < 1):
            raise ValueError("its loss is malformed")

    @property
    def is_squared(self) -> bool:
        return self.name == "squared_error"

    @property
    def metric(self) -> Metric:
        return METRICS[self.name]

    @property
    def statistic(self) -> str:
        """What is predicted, in words."""
        if self.quantile is None:
            return "mean"
        return "median" if self.quantile == 0.5 else f"{self.quantile:g} quantile"

    def row_losses(self, actual: Array, predictions: Array) -> Array:
        """Return each row's squared error, absolute error, pinball loss or Poisson deviance."""
        errors: Array = actual - predictions
        if self.is_squared:
            return errors**2
        if self.name == "absolute_error":
            return np.abs(errors)
        if self.quantile is not None:
            return np.where(errors > 0, self.quantile, self.quantile - 1) * errors
        ratios = np.divide(predictions, actual, out=np.ones(errors.shape), where=actual > 0)
        return np.asarray(2 * (-actual * np.log(ratios.clip(_LEAST_RATIO)) - errors).clip(0))

    def score(self, mean_loss: float) -> float:
        """Return the metric for a mean of `row_losses`. It grows in proportion to the target's unit."""
        return float(mean_loss**0.5) if self.is_squared else mean_loss

    def best_constant(self, values: Array, weights: Array | None) -> float:
        """Return the one prediction that has the least loss for these values."""
        if self.quantile is not None:
            return weighted_quantile(values, self.quantile, weights)
        size = float(np.abs(values).max()) or 1.0  # so that no sum overflows
        return float(np.average(values / size, weights=weights)) * size


def weighted_quantile(values: Array, quantile: float, weights: Array | None) -> float:
    """Return the least value that has this share of the weight at or below it."""
    order = np.argsort(values, kind="stable")
    totals = np.arange(1, len(values) + 1) if weights is None else np.cumsum(weights[order])
    return float(values[order[np.searchsorted(totals, quantile * totals[-1])]])
