"""Metrics on test rows, beside those of a baseline that always predicts the training rows' class priors, or the
constant that has the least loss: their mean, their median or another quantile.

scikit-learn has these metrics, but takes longer to import than a small table takes to train.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.regression_loss import RegressionLoss
from glassnet.data.table import Table
from glassnet.data.targets import ClassTarget, Targets, TargetSummary
from glassnet.errors import Notify
from glassnet.evaluation.dated_baseline import DatedBaseline
from glassnet.intervals import USUAL_COVERAGE
from glassnet.model import Model

LEAST_PROBABILITY = 1e-15
_PERIODS = 10
_LEAST_WORSE = 1.05

Part: TypeAlias = tuple[Dataset, Array, list[Array]]  # some test rows, their outputs and their bounds


@dataclass(frozen=True, eq=False)
class FoldPredictions:
    """A model's outputs for some test rows."""

    model: Model
    data: Dataset  # those rows; with no inputs if they are too many for memory
    outputs: Array
    sample: Dataset  # all or some of them, with their inputs
    bounds: list[Array] = field(default_factory=list)  # as `usual_bounds` gives them
    dated_baselines: list[DatedBaseline] = field(default_factory=list)  # for each target, if these rows are later ones

    @classmethod
    def of(cls, model: Model, data: Dataset, notify: Notify) -> "FoldPredictions":
        """Predict a dataset's usable rows."""
        outputs = model.outputs(data.table, notify)
        rows = data.usable_rows(notify)
        usable = data.take(rows)
        bounds = [each[rows] for each in usual_bounds(model, data.table, outputs)]
        return cls(model, usable, outputs[rows], usable, bounds)

    @classmethod
    def from_parts(cls, model: Model, parts: Sequence[Part], sample: Dataset) -> "FoldPredictions":
        """Join what `without_inputs` gave for each part of a streamed table."""
        datasets, outputs, all_bounds = zip(*parts, strict=True)
        bounds = [np.concatenate(each) for each in zip(*all_bounds, strict=True)]
        return cls(model, Dataset.concatenate(datasets), np.concatenate(outputs), sample, bounds)

    def without_inputs(self) -> Part:
        return self.data.without_inputs(), self.outputs, self.bounds


def usual_bounds(model: Model, table: Table, outputs: Array) -> list[Array]:
    """Return each target's intervals at the usual coverage, or none if the model cannot give them."""
    for ensemble in filter(None, [model, model.for_new_groups]):
        if not (ensemble.intervals and ensemble.intervals[0].allows(USUAL_COVERAGE)):
            return []
    return model.by_group(table, lambda each: each.bounds(outputs, table, USUAL_COVERAGE))


@dataclass(frozen=True, eq=False)
class TargetPredictions:
    """One target's test rows in all folds. A class that a model never saw has a probability of 0."""

    targets: Targets
    outputs: Array  # (rows,) values, or (rows, classes) probabilities
    baseline: Array  # the same, from the baseline
    weights: Array | None = None
    groups: Array | None = None  # of rows that err together
    has_probabilities: bool = True  # a perceptron's outputs only mark the class that it picks
    is_covered: Array | None = None  # whether each row lies in its interval, at the usual coverage
    dated_baseline: DatedBaseline | None = None  # for later rows, the scores are compared with this one instead

    def metrics(self) -> dict[str, Any]:
        """Return the model's metrics. One that the rows do not define, such as AUC with one class, is None."""
        metrics = self._metrics_of(self.outputs)
        if self.targets.n_classes and not self.has_probabilities:
            metrics.update(log_loss=None, auc=None)
        if self.is_covered is not None:
            metrics["coverage"] = float(np.average(self.is_covered, weights=self.weights))
        return metrics

    def against_dated_baseline(self) -> "TargetPredictions":
        """Return the predictions with any dated baseline in place of the constant."""
        return replace(self, baseline=self.dated_baseline.outputs) if self.dated_baseline else self

    def baseline_metrics(self) -> dict[str, Any]:
        metrics = self._metrics_of(self.against_dated_baseline().baseline)
        if self.is_covered is not None:
            metrics["coverage"] = None  # it has no intervals
        if metrics.get("auc") is not None and not self.dated_baseline:
            metrics["auc"] = 0.5  # of any constant; pooling the folds' slightly different ones would blur it
        return metrics

    def losses(self) -> Array:
        """Return each row's log loss, or the size of its error."""
        actual = self.targets.values
        if not self.targets.n_classes:
            return np.asarray(np.abs(actual - self.outputs))
        return np.asarray(-np.log(self.outputs[np.arange(len(actual)), actual].clip(LEAST_PROBABILITY)))

    def _metrics_of(self, outputs: Array) -> dict[str, Any]:
        if self.targets.labels is None:
            own = _metrics_of_loss(self.targets.loss, self.targets.values, outputs, self.weights)
            return _regression_metrics(self.targets.values, outputs, self.weights) | own
        return _classification_metrics(self.targets.values, outputs, self.targets.labels, self.weights)


@dataclass(frozen=True, eq=False)
class Scores:
    """The predictions for test rows that stand for one kind of new rows, such as later ones."""

    new_rows: str  # that kind in words, if there is a choice
    method: str  # how the rows were chosen
    folds: list[FoldPredictions]

    @property
    def n_rows(self) -> int:
        return sum(len(fold.data) for fold in self.folds)

    @cached_property
    def pooled(self) -> list[TargetPredictions]:
        return pool_folds(self.folds) if self.folds else []


def pool_folds(folds: Sequence[FoldPredictions]) -> list[TargetPredictions]:
    """Return each target's predictions from all the folds together."""
    first = folds[0]
    weights = groups = None
    if first.data.weights is not None:
        weights = np.concatenate([np.asarray(fold.data.weights) for fold in folds])
        weights /= weights.max()  # so that no sum overflows
    if first.data.groups is not None:
        groups = np.concatenate([np.asarray(fold.data.groups) for fold in folds])
    elif (times := first.data.times) is not None:  # rows that are near in time err together too
        groups = np.searchsorted(np.sort(times), times) * _PERIODS // len(times)

    outputs_by_fold = [fold.model.by_target(fold.outputs) for fold in folds]
    pooled = []
    for index, targets in enumerate(first.data.targets):
        targets = replace(targets, values=np.concatenate([fold.data.targets[index].values for fold in folds]))
        outputs = np.concatenate([each[index] for each in outputs_by_fold])
        baseline = np.concatenate([_baseline(fold.model.targets[index], len(fold.data)) for fold in folds])
        if targets.n_classes:
            unknown_classes = [(0, 0), (0, targets.n_classes - outputs.shape[1])]
            outputs = np.pad(outputs, unknown_classes)
            baseline = np.pad(baseline, unknown_classes)
        is_covered = None
        if all(fold.bounds for fold in folds):
            lower, upper = np.concatenate([fold.bounds[index] for fold in folds]).T
            is_covered = (lower <= targets.values) & (targets.values <= upper)
        dated = first.dated_baselines[index] if first.dated_baselines else None  # later rows are one fold
        has_probabilities = first.model.gives_probabilities
        pooled.append(
            TargetPredictions(targets, outputs, baseline, weights, groups, has_probabilities, is_covered, dated)
        )
    return pooled


def is_clearly_worse(first: TargetPredictions, second: TargetPredictions) -> bool:
    """Return whether the first rows' loss is higher than the second's, by more than chance or a trifle."""
    both = [first.losses(), second.losses()]
    margin = _LEAST_WORSE
    loss = first.targets.loss
    if not loss.is_squared:
        size = max(np.abs([each.targets.values, each.outputs]).max() for each in (first, second)) or 1
        both = [loss.row_losses(each.targets.values / size, each.outputs / size) for each in (first, second)]
    elif not first.targets.n_classes:
        size = max(each.max() for each in both) or 1  # so that squares neither overflow nor vanish
        both = [(each / size) ** 2 for each in both]
        margin **= 2
    means = []
    variance = 0.0
    for losses, predictions in zip(both, (first, second), strict=True):
        shares = np.ones(len(losses)) if predictions.weights is None else predictions.weights
        shares = shares / shares.sum()
        means.append((shares * losses).sum())
        variance += np.square(shares * (losses - means[-1])).sum()
    return bool(means[0] > max(margin * means[1], means[1] + 2 * variance**0.5))


def _baseline(target: TargetSummary, n_rows: int) -> Array:
    if isinstance(target, ClassTarget):
        return np.tile(target.priors, (n_rows, 1))
    return np.full(n_rows, target.baseline)


def _metrics_of_loss(loss: RegressionLoss, actual: Array, predictions: Array, weights: Array | None) -> dict[str, Any]:
    """Return those that a loss has besides the RMSE, the MAE and R²."""
    if loss.name not in ("quantile", "poisson"):
        return {}
    size = float(np.abs([actual, predictions]).max()) or 1.0  # so that no sum overflows
    losses = loss.row_losses(actual / size, predictions / size)
    metrics = {loss.metric.key: float(np.average(losses, weights=weights)) * size}
    if loss.name == "quantile":
        metrics["share_below"] = float(np.average(actual <= predictions, weights=weights))
    return metrics


def _regression_metrics(actual: Array, predictions: Array, weights: Array | None) -> dict[str, Any]:
    size = float(np.abs([actual, predictions]).max()) or 1.0  # so that squares neither overflow nor vanish
    actual = actual / size
    errors = actual - predictions / size
    squared_error = np.average(errors**2, weights=weights)
    variance = np.average((actual - np.average(actual, weights=weights)) ** 2, weights=weights)
    # The variance vanishes too beside a prediction that is 1e150 times the targets.
    varies = np.ptp(actual) and variance > 1e-300
    return {
        "rmse": float(np.sqrt(squared_error)) * size,
        "mae": float(np.average(np.abs(errors), weights=weights)) * size,
        "r2": float(1 - squared_error / variance) if varies else None,
    }


def _classification_metrics(
    actual: Array, probabilities: Array, labels: Array, weights: Array | None
) -> dict[str, Any]:
    is_right = probabilities.argmax(axis=1) == actual
    losses = -np.log(probabilities[np.arange(len(actual)), actual].clip(LEAST_PROBABILITY))
    present = np.unique(actual)
    areas = [area_under_roc(actual == each, probabilities[:, each], weights) for each in present if len(present) > 1]
    n_right = np.bincount(actual, is_right if weights is None else is_right * weights)
    n_actual = np.bincount(actual, weights)
    return {
        "accuracy": float(np.average(is_right, weights=weights)),
        "log_loss": float(np.average(losses, weights=weights)),
        "auc": float(np.mean(areas)) if areas else None,  # each class against the rest, averaged
        "recall": {str(labels[each]): float(n_right[each] / n_actual[each]) for each in present},
    }


def area_under_roc(is_positive: Array, scores: Array, weights: Array | None = None) -> float:
    """Return how often a positive row outscores a negative one, with a tie as half."""
    positives = scores[is_positive]
    negatives = scores[~is_positive]
    if weights is None:
        negatives = np.sort(negatives)
        weight_below = np.arange(len(negatives) + 1)
    else:
        order = np.argsort(negatives)
        negatives = negatives[order]
        weight_below = np.append(0, np.cumsum(weights[~is_positive][order]))
    twice_beaten = sum(weight_below[np.searchsorted(negatives, positives, side)] for side in ("left", "right"))
    mean = np.average(twice_beaten, weights=None if weights is None else weights[is_positive])
    return float(mean / 2 / weight_below[-1])
