"""95% confidence intervals for the metrics of some test rows, and for their calibration."""

import math
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.errors import listed
from glassnet.evaluation.metrics import TargetPredictions
from glassnet.inspection.confidence_intervals import (
    Z,
    auc_interval,
    effective_sample_size,
    in_own_unit,
    loss_factor,
    mean_and_margin,
    proportion_interval,
    row_losses,
)


def metric_intervals(predictions: TargetPredictions) -> dict[str, Any]:
    """Return [low, high] under the keys of `metrics`, for those that have an interval."""
    return _class_intervals(predictions) if predictions.targets.n_classes else _regression_intervals(predictions)


def _class_intervals(predictions: TargetPredictions) -> dict[str, Any]:
    actual = predictions.targets.values
    choices = predictions.choices
    intervals: dict[str, Any] = {"accuracy": _proportion(predictions, choices == actual)}
    if predictions.has_probabilities:
        intervals["log_loss"] = _mean_loss(predictions, predictions.losses())
    labels = predictions.targets.labels
    if labels is None or len(labels) != 2:
        return intervals
    if predictions.can_rank:
        intervals["auc"] = list(auc_interval(predictions))
    for key, classes in (("recall", actual), ("precision", choices)):
        intervals[key] = {}
        for position in np.unique(classes):
            rows = np.flatnonzero(classes == position)
            intervals[key][str(labels[position])] = _proportion(predictions.take(rows), choices[rows] == actual[rows])
    return intervals


def _regression_intervals(predictions: TargetPredictions) -> dict[str, Any]:
    scaled, unit = in_own_unit(predictions)
    loss = scaled.targets.loss
    own_ends = _mean_loss(scaled, row_losses(scaled.targets, scaled.outputs))
    intervals = {
        "mae": [end * unit for end in _mean_loss(scaled, scaled.losses())],
        loss.metric.key: [loss.score(end) * unit for end in own_ends],
    }
    if predictions.is_covered is not None:
        intervals["coverage"] = _proportion(predictions, predictions.is_covered)
    return intervals


def _proportion(predictions: TargetPredictions, outcomes: Array) -> list[float]:
    return list(proportion_interval(outcomes.astype(float), predictions.weights, predictions.groups))


def _mean_loss(predictions: TargetPredictions, losses: Array) -> list[float]:
    mean = float(np.average(losses, weights=predictions.weights))
    factor = loss_factor(losses, predictions.weights, predictions.groups)
    return [mean / factor, mean * factor]


def calibration(predictions: TargetPredictions, positive: int | None) -> dict[str, Any] | None:
    """Return what is compared, its predicted and its actual value, and an interval around the actual one.

    That is the interval of their difference, so a calibrated model's predicted value lies in it.
    """
    targets = predictions.targets
    if targets.n_classes and not predictions.has_probabilities:
        return None
    subject, predicted, actual = _compared(predictions, positive)
    weights = np.ones(len(actual)) if predictions.weights is None else predictions.weights
    weights = weights / weights.sum()
    mean = float(weights @ actual)
    _, margin = mean_and_margin(actual - predicted, weights, predictions.groups)
    low, high = mean - margin, mean + margin
    if actual.dtype == bool:
        # Few rows may all have one outcome, and so show none of the variance that their probabilities imply.
        variance = weights @ (predicted * (1 - predicted)).clip(0) / effective_sample_size(weights)
        margin = max(margin, Z * math.sqrt(variance))
        low, high = max(0, mean - margin), min(1, mean + margin)
    interval = [low, high] if math.isfinite(high) else None
    return {"of": subject, "predicted": float(weights @ predicted), "actual": mean, "interval": interval}


def _compared(predictions: TargetPredictions, positive: int | None) -> tuple[str, Array, Array]:
    """Return what calibration is of, in words, and each row's predicted and actual value of that."""
    targets = predictions.targets
    outputs = predictions.outputs
    if targets.labels is not None and positive is not None:
        return f"share of {listed([targets.labels[positive]])}", outputs[:, positive], targets.values == positive
    if targets.n_classes:
        choices = predictions.choices
        return "accuracy", outputs[np.arange(len(choices)), choices], choices == targets.values
    if targets.loss.quantile is None:
        return "mean", outputs, targets.values
    return "share at or below the prediction", np.full(len(outputs), targets.loss.quantile), targets.values <= outputs
