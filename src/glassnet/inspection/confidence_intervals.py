"""A score's 95% confidence interval, and whether it is significantly better than the baseline's."""

import math
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.data.targets import Targets, mean_and_deviation
from glassnet.evaluation.metrics import TargetPredictions, log_losses, predicted_classes
from glassnet.preprocessing.features import LARGEST
from glassnet.scaling import unit_of

_Z = 1.96  # for 95%
_MANY_ERRORS = 30


@dataclass(frozen=True)
class ScoreInterval:
    """An accuracy or a regression's metric, with its interval and the baseline's score."""

    score: float
    low: float
    high: float
    baseline: float
    comparison: int  # 1 if it is significantly better than the baseline, −1 if worse, and otherwise 0
    # The baseline is learned from the training rows, where an outlier or a drift can make it too easy to beat.
    best_constant: float  # the score of the test rows' own mean, quantile or most frequent class
    constant_comparison: int
    has_better_log_loss: bool = False  # significantly, than either of those
    has_worse_loss: bool = False  # its log loss or mean absolute error is above the baseline's
    has_outliers: bool = False  # a few large errors make up the score, so the interval may be too narrow


def row_losses(targets: Targets, outputs: Array, use_log_loss: bool = False) -> Array:
    """Return each row's loss, such as its squared error, or, for classes, its log loss or 1 for a mistake."""
    if not targets.loss.is_squared:
        return targets.loss.row_losses(targets.values, outputs)
    if not targets.n_classes:
        return np.asarray((outputs - targets.values).clip(-LARGEST, LARGEST) ** 2)
    if use_log_loss:
        return log_losses(targets.values, outputs)
    return np.asarray(predicted_classes(outputs, targets.threshold) != targets.values, float)


def divided(targets: Targets, unit: float) -> Targets:
    """Return numeric targets in another unit, and classes as they are."""
    return targets if targets.n_classes else replace(targets, values=targets.values / unit)


def in_own_unit(predictions: TargetPredictions) -> tuple[TargetPredictions, float]:
    """Return the predictions divided by `unit_of` them, and that unit. For classes it is 1."""
    targets = predictions.targets
    if targets.n_classes:
        return predictions, 1.0
    unit = unit_of(targets.values, predictions.outputs, predictions.baseline)
    outputs = predictions.outputs / unit
    return replace(
        predictions, targets=divided(targets, unit), outputs=outputs, baseline=predictions.baseline / unit
    ), unit


def against_best_constant(predictions: TargetPredictions) -> TargetPredictions:
    """Return the predictions with the test rows' own mean, quantile or class frequencies as their baseline."""
    targets = predictions.targets
    constant: Array
    if targets.n_classes:
        totals = np.bincount(targets.values, predictions.weights, targets.n_classes)
        constant = totals / totals.sum()
    else:
        constant = np.array(targets.loss.best_constant(targets.values, predictions.weights))
    return replace(predictions, baseline=np.broadcast_to(constant, predictions.baseline.shape))


def score_interval(predictions: TargetPredictions) -> ScoreInterval:
    """Return the accuracy, or for a numeric target its loss's metric."""
    return _accuracy_interval(predictions) if predictions.targets.n_classes else _loss_interval(predictions)


def balanced_accuracy_interval(predictions: TargetPredictions) -> ScoreInterval:
    """Return the mean of the classes' recalls. Always predicting any one of k classes scores 1/k."""
    actual = predictions.targets.values
    weights = np.ones(len(actual)) if predictions.weights is None else predictions.weights
    class_totals = np.bincount(actual, weights)
    interval = _accuracy_interval(replace(predictions, weights=weights / class_totals[actual]))
    baseline = 1 / np.count_nonzero(class_totals)
    comparison = 0
    if not interval.low <= baseline <= interval.high and baseline < 1:
        comparison = 1 if interval.score > baseline else -1
    return ScoreInterval(interval.score, interval.low, interval.high, baseline, comparison, baseline, comparison)


def _accuracy_interval(predictions: TargetPredictions) -> ScoreInterval:
    """Use Wilson's interval, for as many independent rows as would give the same variance."""
    weights = predictions.weights
    groups = predictions.groups
    mistakes = row_losses(predictions.targets, predictions.outputs)
    error_rate, margin = mean_and_margin(mistakes, weights, groups)
    n_rows = binomial_sample_size(mistakes, weights)
    if groups is not None:
        n_groups = _count_draws(len(mistakes), weights, groups)
        by_variance = error_rate * (1 - error_rate) * (_Z / margin) ** 2 if margin else 0
        n_rows = min(n_rows, max(n_groups, by_variance))
    low, high = wilson_interval(np.array(1 - error_rate), np.array(n_rows))

    constant = against_best_constant(predictions)
    interval = ScoreInterval(
        score=1 - error_rate,
        low=float(low),
        high=float(high),
        baseline=1 - mean_loss(predictions, predictions.baseline),
        comparison=_paired_test(predictions),
        best_constant=1 - mean_loss(predictions, constant.baseline),
        constant_comparison=_paired_test(constant),
    )
    if not predictions.has_probabilities:
        return interval
    is_better = all(_paired_test(each, use_log_loss=True) > 0 for each in (predictions, constant))
    log_loss = mean_loss(predictions, predictions.outputs, use_log_loss=True)
    is_worse = log_loss > mean_loss(predictions, predictions.baseline, use_log_loss=True)
    return replace(interval, has_better_log_loss=is_better, has_worse_loss=is_worse)


def mean_loss(predictions: TargetPredictions, outputs: Array, use_log_loss: bool = False) -> float:
    """Return the weighted mean of `row_losses` for these outputs."""
    return float(np.average(row_losses(predictions.targets, outputs, use_log_loss), weights=predictions.weights))


def _loss_interval(predictions: TargetPredictions) -> ScoreInterval:
    """Use a normal interval for the logarithm, so that the lower end stays above 0."""
    weights = predictions.weights
    loss = predictions.targets.loss
    _, [deviation] = mean_and_deviation(predictions.targets.values[:, None], weights)
    predictions, unit = in_own_unit(predictions)
    errors = row_losses(predictions.targets, predictions.outputs)
    mean, margin = mean_and_margin(errors, weights, predictions.groups)
    score = loss.score(mean)
    baseline = loss.score(mean_loss(predictions, predictions.baseline))
    constant = against_best_constant(predictions)

    factor = 1.0
    has_outliers = False
    if mean:
        # How many rows the error is really spread over. The fewer, the less the margin can be trusted.
        n_errors = effective_sample_size(errors if weights is None else errors * weights)
        factor = loss.score(math.exp(min(margin * (1 + 3 / n_errors) / mean, 20)))
        has_outliers = n_errors < min(_MANY_ERRORS, _count_draws(len(errors), weights, None) / 6)
    low = score / factor
    high = score * factor
    baseline_errors = np.abs(predictions.baseline - predictions.targets.values)
    return ScoreInterval(
        score=score * unit,
        low=low * unit,
        high=high * unit,
        baseline=baseline * unit,
        comparison=0 if low < baseline < high else _paired_test(predictions),
        best_constant=float(deviation) if loss.is_squared else mean_loss(predictions, constant.baseline) * unit,
        constant_comparison=_paired_test(constant),
        has_worse_loss=loss.is_squared and bool(np.average(np.sqrt(errors) - baseline_errors, weights=weights) > 0),
        has_outliers=has_outliers,
    )


def _paired_test(predictions: TargetPredictions, use_log_loss: bool = False) -> int:
    """Return 1 if the model's loss is significantly less than the baseline's, −1 if it is more, and otherwise 0."""
    losses = row_losses(predictions.targets, predictions.outputs, use_log_loss)
    baseline_losses = row_losses(predictions.targets, predictions.baseline, use_log_loss)
    gain, margin = mean_and_margin(baseline_losses - losses, predictions.weights, predictions.groups)
    return int(np.sign(gain)) if abs(gain) > margin else 0


def wilson_interval(proportions: Array, counts: Array) -> tuple[Array, Array]:
    """Return the ends of Wilson's interval for a proportion, which has some width even at 0 or 1."""
    shrinkage = 1 + _Z**2 / counts
    middles = (proportions + _Z**2 / (2 * counts)) / shrinkage
    margins = _Z * np.sqrt(proportions * (1 - proportions) / counts + (_Z / (2 * counts)) ** 2) / shrinkage
    return (middles - margins).clip(0), (middles + margins).clip(max=1)


def effective_sample_size(weights: Array) -> float:
    """Return Kish's (Σw)² / Σw²: how many rows of equal weight would give as precise a mean."""
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / np.square(shares).sum())


def binomial_sample_size(outcomes: Array, weights: Array | None) -> float:
    """Return how many rows of equal weight would give as precise a proportion of these zeros and ones.

    Where the heavy rows are also the uncertain ones, that is fewer than Kish's number.
    """
    if weights is None:
        return len(outcomes)
    n_rows = effective_sample_size(weights)
    if outcomes.min() == outcomes.max():
        return n_rows
    shares = weights / weights.sum()
    proportion = float(shares @ outcomes)
    variance = float(np.square(shares * (outcomes - proportion)).sum())
    if not variance:
        return n_rows
    return max(1, min(n_rows, proportion * (1 - proportion) / variance))


def mean_and_margin(values: Array, weights: Array | None, groups: Array | None) -> tuple[float, float]:
    """Return the mean, and half the width of its interval. Rows of one group err together, so it is one draw."""
    mean = float(np.average(values, weights=weights))
    n_draws = _count_draws(len(values), weights, groups)
    if n_draws <= 1:
        return mean, math.inf
    unit = unit_of(values)
    deviations: Array = (values - mean) / unit
    if weights is not None:
        deviations *= weights / weights.mean()
    correction = n_draws / (n_draws - 1)
    if groups is not None:
        deviations = np.bincount(np.unique(groups, return_inverse=True)[1], deviations)
        correction *= 1 + 2.5 / (n_draws - 1)  # near Student's t
    standard_error = math.sqrt(float(np.square(deviations).sum()) * correction) / len(values) * unit
    return mean, _Z * standard_error


def _count_draws(n_rows: int, weights: Array | None, groups: Array | None) -> float:
    """Return how many rows there are, or groups if there are any. With weights it is their effective number."""
    if groups is None:
        return n_rows if weights is None else effective_sample_size(weights)
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return len(sizes) if weights is None else effective_sample_size(np.bincount(codes, weights) / sizes)
