"""Ensemble weights and calibration for the losses other than the squared error, each by a search on validation rows.

A network that has partly memorised its rows puts a quantile too near the median, so that it holds too few new ones.
"""

import numpy as np

from glassnet.core import Array
from glassnet.data.regression_loss import weighted_quantile
from glassnet.training.tabular.target_transform import TargetTransform

_WEIGHTS = np.linspace(0, 1, 21)
_FACTORS = np.linspace(0.8, 1.2, 41)


def architecture_weights(rows: Array, all_logits: list[Array], targets: TargetTransform) -> list[float]:
    """Return the weighted average of two architectures that has the least loss. Few rows keep it near even."""
    first, second = (targets.numeric_outputs(logits) for logits in all_logits)
    losses = np.array([targets.relative_loss(weight * first + (1 - weight) * second, rows) for weight in _WEIGHTS])
    pulls = (losses.min() or 1) * (_WEIGHTS - 0.5) ** 2 / len(rows) ** 0.5
    weight = float(_WEIGHTS[np.argmin(losses + pulls)])
    return [weight, 1 - weight]


def calibrate(rows: Array, logits: Array, targets: TargetTransform) -> tuple[Array, Array]:
    """Return the factor and the shift for each logit that give these rows the least loss."""
    wanted = targets.wanted(rows)
    weights = targets.weights[rows]

    def losses(calibrated: Array) -> Array:
        by_row = targets.loss.row_losses(wanted, targets.numeric_outputs(calibrated))
        return np.asarray(np.average(by_row, axis=0, weights=weights))

    factors = np.ones(targets.n_outputs)
    shifts = np.zeros(targets.n_outputs)
    least = losses(logits)
    for factor in _FACTORS:
        its_shifts = _best_shifts(factor * logits, wanted, weights, targets)
        its_losses = losses(factor * logits + its_shifts)
        is_better = its_losses < least
        factors[is_better] = factor
        shifts[is_better] = its_shifts[is_better]
        least[is_better] = its_losses[is_better]
    return factors, shifts


def _best_shifts(logits: Array, wanted: Array, weights: Array, targets: TargetTransform) -> Array:
    """Return the shifts that put the quantile's share of the rows below, or that make the counts add up."""
    quantile = targets.loss.quantile
    if quantile is not None:
        return np.array([weighted_quantile(errors, quantile, weights) for errors in (wanted - logits).T])
    actual = np.average(wanted, axis=0, weights=weights)
    predicted = np.average(targets.numeric_outputs(logits), axis=0, weights=weights)
    ratios = np.divide(actual, predicted, out=np.ones(len(actual)), where=(actual > 0) & (predicted > 0))
    return np.asarray(np.log(ratios))
