"""A score's 95% confidence interval, and whether it is significantly better than the baseline's."""

import math
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.data.targets import Targets, mean_and_deviation
from glassnet.evaluation.metrics import TargetPredictions, log_losses, predicted_classes
from glassnet.preprocessing.features import LARGEST
from glassnet.scaling import unit_of

Z = 1.96  # for 95%
_MANY_ERRORS = 30


@dataclass(frozen=True)
class ScoreInterval:
    """An accuracy, an average precision or a regression's metric, with its interval and the baseline's score."""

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
    is_right = 1 - row_losses(predictions.targets, predictions.outputs)
    low, high = proportion_interval(is_right, predictions.weights, predictions.groups)
    constant = against_best_constant(predictions)
    # A threshold could make another class of the frequencies themselves.
    is_most_frequent = np.arange(predictions.targets.n_classes) == constant.baseline[0].argmax()
    most_frequent = replace(predictions, baseline=np.broadcast_to(is_most_frequent, constant.baseline.shape))
    interval = ScoreInterval(
        score=1 - mean_loss(predictions, predictions.outputs),
        low=low,
        high=high,
        baseline=1 - mean_loss(predictions, predictions.baseline),
        comparison=_paired_test(predictions),
        best_constant=1 - mean_loss(predictions, most_frequent.baseline),
        constant_comparison=_paired_test(most_frequent),
    )
    if not predictions.has_probabilities:
        return interval
    is_better = all(_paired_test(each, use_log_loss=True) > 0 for each in (predictions, constant))
    return replace(interval, has_better_log_loss=is_better, has_worse_loss=_has_worse_log_loss(predictions))


def _has_worse_log_loss(predictions: TargetPredictions) -> bool:
    log_loss = mean_loss(predictions, predictions.outputs, use_log_loss=True)
    return log_loss > mean_loss(predictions, predictions.baseline, use_log_loss=True)


def proportion_interval(outcomes: Array, weights: Array | None, groups: Array | None) -> tuple[float, float]:
    """Return Wilson's interval for the mean of zeros and ones, for as many independent rows as have that variance."""
    proportion, margin = mean_and_margin(outcomes, weights, groups)
    n_rows = binomial_sample_size(outcomes, weights)
    if groups is not None:
        n_groups = _count_draws(len(outcomes), weights, groups)
        by_variance = proportion * (1 - proportion) * (Z / margin) ** 2 if margin else 0
        n_rows = min(n_rows, max(n_groups, by_variance))
    low, high = wilson_interval(np.array(proportion), np.array(n_rows))
    return float(low), float(high)


def auc_interval(predictions: TargetPredictions) -> tuple[float, float]:
    """Return Wilson's interval for the AUC of two classes, for as many rows as have DeLong's variance."""
    is_second = predictions.targets.values == 1
    ranking = predictions.ranking(1)
    place = len(ranking.thresholds) - 1 - ranking.thresholds[::-1].searchsorted(predictions.outputs[:, 1])
    # The share of each class that ranks above a row, with a tie as half.
    second_above, first_above = (
        (totals - np.diff(totals, prepend=0) / 2)[place] / totals[-1]
        for totals in (ranking.true_positives, ranking.false_positives)
    )
    area = predictions.areas[1]
    deviations = np.where(is_second, 1 - first_above, second_above) - area
    deviations /= predictions.class_shares[predictions.targets.values]
    _, margin = mean_and_margin(deviations, predictions.weights, predictions.groups)

    # Near an AUC of 1 the rows show too little variance, so count no more than a random ranking would be worth.
    n_rows = 3 / sum(1 / _count_class(predictions, position) for position in (0, 1))
    if margin:
        n_rows = min(n_rows, max(1, area * (1 - area) * (Z / margin) ** 2))
    low, high = wilson_interval(np.array(area), np.array(n_rows))
    return float(low), float(high)


def average_precision_interval(predictions: TargetPredictions) -> ScoreInterval:
    """Return the positive class's average precision, with Wilson's interval for as many rows as that class has."""
    positive = predictions.positive
    assert positive is not None
    ranking = predictions.positive_ranking
    score = ranking.average_precision
    own = predictions.take(np.flatnonzero(predictions.targets.values == positive))
    low, high = wilson_interval(np.array(score), np.array(_count_draws(len(own.outputs), own.weights, own.groups)))
    share = float(ranking.precision[-1])
    baseline = share
    if predictions.dated_baseline:
        baseline = replace(predictions, outputs=predictions.baseline).ranking(positive).average_precision
    # With few such rows, even a random ranking has more than their share, but its AUC is still a half.
    least_area, most_area = auc_interval(predictions)
    by_area = (least_area > 0.5) - (most_area < 0.5)
    comparison = by_area if by_area < 1 or baseline == share else int(low > baseline)
    interval = ScoreInterval(score, float(low), float(high), baseline, comparison, share, by_area)
    return replace(interval, has_worse_loss=_has_worse_log_loss(predictions))


def _count_class(predictions: TargetPredictions, position: int) -> float:
    """Return how many rows have a class, or with weights their effective number."""
    is_own = predictions.targets.values == position
    return int(is_own.sum()) if predictions.weights is None else effective_sample_size(predictions.weights[is_own])


def mean_loss(predictions: TargetPredictions, outputs: Array, use_log_loss: bool = False) -> float:
    """Return the weighted mean of `row_losses` for these outputs."""
    return float(np.average(row_losses(predictions.targets, outputs, use_log_loss), weights=predictions.weights))


def _loss_interval(predictions: TargetPredictions) -> ScoreInterval:
    weights = predictions.weights
    loss = predictions.targets.loss
    _, [deviation] = mean_and_deviation(predictions.targets.values[:, None], weights)
    predictions, unit = in_own_unit(predictions)
    errors = row_losses(predictions.targets, predictions.outputs)
    score = loss.score(mean_loss(predictions, predictions.outputs))
    baseline = loss.score(mean_loss(predictions, predictions.baseline))
    constant = against_best_constant(predictions)

    factor = loss.score(loss_factor(errors, weights, predictions.groups))
    most_for_outliers = min(_MANY_ERRORS, _count_draws(len(errors), weights, None) / 6)
    has_outliers = bool(score) and _count_errors(errors, weights) < most_for_outliers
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


def loss_factor(losses: Array, weights: Array | None, groups: Array | None) -> float:
    """Return how many times as large or small the true mean loss may be. The interval is normal for the logarithm."""
    mean, margin = mean_and_margin(losses, weights, groups)
    if not mean:
        return 1.0
    return math.exp(min(margin * (1 + 3 / _count_errors(losses, weights)) / mean, 20))


def _count_errors(losses: Array, weights: Array | None) -> float:
    """Return how many rows the loss is really spread over. The fewer, the less its margin can be trusted."""
    return effective_sample_size(losses if weights is None else losses * weights)


def _paired_test(predictions: TargetPredictions, use_log_loss: bool = False) -> int:
    """Return 1 if the model's loss is significantly less than the baseline's, −1 if it is more, and otherwise 0."""
    losses = row_losses(predictions.targets, predictions.outputs, use_log_loss)
    baseline_losses = row_losses(predictions.targets, predictions.baseline, use_log_loss)
    gain, margin = mean_and_margin(baseline_losses - losses, predictions.weights, predictions.groups)
    return int(np.sign(gain)) if abs(gain) > margin else 0


def wilson_interval(proportions: Array, counts: Array) -> tuple[Array, Array]:
    """Return the ends of Wilson's interval for a proportion, which has some width even at 0 or 1."""
    shrinkage = 1 + Z**2 / counts
    middles = (proportions + Z**2 / (2 * counts)) / shrinkage
    margins = Z * np.sqrt(proportions * (1 - proportions) / counts + (Z / (2 * counts)) ** 2) / shrinkage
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
    return mean, Z * standard_error


def _count_draws(n_rows: int, weights: Array | None, groups: Array | None) -> float:
    """Return how many rows there are, or groups if there are any. With weights it is their effective number."""
    if groups is None:
        return n_rows if weights is None else effective_sample_size(weights)
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return len(sizes) if weights is None else effective_sample_size(np.bincount(codes, weights) / sizes)
