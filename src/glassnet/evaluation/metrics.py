"""Metrics on test rows, beside those of a baseline that always predicts the training rows' class priors, or the
constant that has the least loss: their mean, their median or another quantile.

scikit-learn has these metrics, but takes longer to import than a small table takes to train.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.regression_loss import RegressionLoss
from glassnet.data.table import Table
from glassnet.data.targets import ClassTarget, Targets, TargetSummary
from glassnet.data.threshold import Threshold, chosen_classes, leading_label, positive_class
from glassnet.errors import Notify
from glassnet.evaluation.dated_baseline import DatedBaseline
from glassnet.evaluation.ranking import Ranking
from glassnet.intervals import USUAL_COVERAGE
from glassnet.model import Model
from glassnet.scaling import unit_of

LEAST_PROBABILITY = 1e-15
_PERIODS = 10
_LEAST_WORSE = 1.05
_COLUMNS_AT_ONCE = 32

Part: TypeAlias = tuple[Dataset, Array, list[Array]]  # some test rows, their outputs and their bounds


class WholeMetrics(NamedTuple):
    """Each target's metrics on all of a table's rows."""

    n_rows: int
    metrics: list[dict[str, Any]]
    baseline_metrics: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class FoldPredictions:
    """A model's outputs for some test rows."""

    model: Model
    data: Dataset  # those rows; with no inputs if they are too many for memory
    outputs: Array
    sample: Dataset  # all or some of them, with their inputs
    bounds: list[Array] = field(default_factory=list)  # as `usual_bounds` gives them
    dated_baselines: list[DatedBaseline] = field(default_factory=list)  # for each target, if these rows are later ones
    whole: WholeMetrics | None = None  # if these rows are only a sample of those that were scored

    @classmethod
    def of(cls, model: Model, data: Dataset, notify: Notify) -> "FoldPredictions":
        """Predict a dataset's usable rows."""
        outputs = model.outputs(data.table, notify)
        rows = data.usable_rows(notify)
        usable = data.take(rows)
        bounds = [each[rows] for each in usual_bounds(model, data.table, outputs)]
        if len(rows) < len(outputs):
            outputs = outputs[rows]
        return cls(model, usable, outputs, usable, bounds)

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
    baseline: Array  # the same, from the baseline; a constant may be one row, broadcast
    weights: Array | None = None
    groups: Array | None = None  # of rows that err together
    has_probabilities: bool = True  # a perceptron's outputs only mark the class that it picks
    is_covered: Array | None = None  # whether each row lies in its interval, at the usual coverage
    dated_baseline: DatedBaseline | None = None  # for later rows, the scores are compared with this one instead

    @cached_property
    def areas(self) -> dict[int, float]:
        """The area under the ROC curve of each class against the rest, for the classes that these rows have."""
        return _areas_under_roc(self.targets.values, self.outputs, self.weights)

    @property
    def threshold(self) -> Threshold | None:
        return self.targets.threshold

    @property
    def choices(self) -> Array:
        """Each row's predicted class."""
        return predicted_classes(self.outputs, self.threshold)

    @cached_property
    def class_shares(self) -> Array:
        totals = np.bincount(self.targets.values, self.weights, self.targets.n_classes)
        return np.asarray(totals / totals.sum())

    @property
    def positive(self) -> int | None:
        """Of two classes, the one of interest."""
        return positive_class(self.class_shares, self.threshold) if self.targets.n_classes == 2 else None

    @property
    def leading_label(self) -> str | None:
        return leading_label(self.targets.labels, self.class_shares, self.threshold) if self.targets.n_classes else None

    def take(self, rows: Array) -> "TargetPredictions":
        """Return some of the rows, with the constant as their baseline."""
        is_broadcast = not self.baseline.strides[0]
        baseline = self.baseline[: len(rows)] if is_broadcast else self.baseline[rows]
        by_row = self.weights, self.groups, self.is_covered
        weights, groups, is_covered = (None if each is None else each[rows] for each in by_row)
        return TargetPredictions(
            self.targets.take(rows), self.outputs[rows], baseline, weights, groups, self.has_probabilities, is_covered
        )

    def ranking(self, label: int) -> Ranking:
        """Return the rows ranked by their probability of the class in this position."""
        return Ranking.of(self.targets.values == label, self.outputs[:, label], self.weights)

    @cached_property
    def positive_ranking(self) -> Ranking:
        assert self.positive is not None
        return self.ranking(self.positive)

    @property
    def can_rank(self) -> bool:
        """Whether it has probabilities of two classes, and rows of both."""
        return self.targets.n_classes == 2 and self.has_probabilities and bool(np.ptp(self.targets.values))

    def metrics(self, with_ranks: bool = True) -> dict[str, Any]:
        """Return the model's metrics. One that the rows do not define, such as AUC with one class, is None."""
        metrics = self._metrics_of(self.outputs)
        if self.targets.n_classes and not self.has_probabilities:
            metrics["log_loss"] = None
        elif self.targets.n_classes and with_ranks and self.areas:
            metrics["auc"] = float(np.mean(list(self.areas.values())))
            if self.targets.n_classes == 2:
                metrics["average_precision"] = self._average_precisions()
        if self.is_covered is not None:
            metrics["coverage"] = float(np.average(self.is_covered, weights=self.weights))
        return metrics

    def against_dated_baseline(self) -> "TargetPredictions":
        """Return the predictions with any dated baseline in place of the constant."""
        return replace(self, baseline=self.dated_baseline.outputs) if self.dated_baseline else self

    def baseline_metrics(self) -> dict[str, Any]:
        baseline = self.against_dated_baseline().baseline
        metrics = self._metrics_of(baseline)
        if self.is_covered is not None:
            metrics["coverage"] = None  # it has no intervals
        if len(metrics.get("recall", ())) > 1:
            metrics["auc"] = 0.5  # of any constant; pooling the folds' slightly different ones would blur it
            if self.dated_baseline:
                areas = _areas_under_roc(self.targets.values, baseline, self.weights)
                metrics["auc"] = float(np.mean(list(areas.values())))
            if self.targets.n_classes == 2:
                constant = np.broadcast_to(0.5, baseline.shape)
                ranked = replace(self, outputs=baseline if self.dated_baseline else constant)
                metrics["average_precision"] = ranked._average_precisions()
        return metrics

    def _average_precisions(self) -> dict[str, float]:
        assert self.targets.labels is not None
        return {str(label): self.ranking(index).average_precision for index, label in enumerate(self.targets.labels)}

    def losses(self) -> Array:
        """Return each row's log loss, or the size of its error."""
        actual = self.targets.values
        if not self.targets.n_classes:
            return np.asarray(np.abs(actual - self.outputs))
        return log_losses(actual, self.outputs)

    def _metrics_of(self, outputs: Array) -> dict[str, Any]:
        if self.targets.labels is None:
            return _regression_metrics(self.targets.loss, self.targets.values, outputs, self.weights)
        return _classification_metrics(self.targets, outputs, self.weights)


@dataclass(frozen=True, eq=False)
class Scores:
    """The predictions for test rows that stand for one kind of new rows, such as later ones."""

    new_rows: str  # that kind in words, if there is a choice
    method: str  # how the rows were chosen
    folds: list[FoldPredictions]

    @cached_property
    def whole(self) -> WholeMetrics:
        """The metrics of every test row, which may be more than the folds have kept."""
        if self.folds and self.folds[0].whole:
            return self.folds[0].whole
        n_rows = sum(len(fold.data) for fold in self.folds)
        metrics = [each.metrics() for each in self.pooled]
        return WholeMetrics(n_rows, metrics, [each.baseline_metrics() for each in self.pooled])

    @property
    def n_rows(self) -> int:
        return self.whole.n_rows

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
        if isinstance(summary := first.model.targets[index], ClassTarget):
            targets = replace(targets, threshold=summary.threshold)
        outputs = _joined([each[index] for each in outputs_by_fold])
        if targets.n_classes and targets.n_classes > outputs.shape[1]:
            outputs = np.pad(outputs, [(0, 0), (0, targets.n_classes - outputs.shape[1])])
        baseline = _joined([_baseline(fold.model.targets[index], targets, len(fold.data)) for fold in folds])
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
        unit = unit_of(first.targets.values, first.outputs, second.targets.values, second.outputs)
        both = [loss.row_losses(each.targets.values / unit, each.outputs / unit) for each in (first, second)]
    elif not first.targets.n_classes:
        unit = unit_of(*both)
        both = [(each / unit) ** 2 for each in both]
        margin **= 2
    means = []
    variance = 0.0
    for losses, predictions in zip(both, (first, second), strict=True):
        shares = np.ones(len(losses)) if predictions.weights is None else predictions.weights
        shares = shares / shares.sum()
        means.append((shares * losses).sum())
        variance += np.square(shares * (losses - means[-1])).sum()
    return bool(means[0] > max(margin * means[1], means[1] + 2 * variance**0.5))


def _joined(parts: list[Array]) -> Array:
    """Concatenate, with no copy of a lone part."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _baseline(target: TargetSummary, tested: Targets, n_rows: int) -> Array:
    if isinstance(target, ClassTarget):
        priors = np.pad(target.priors, (0, tested.n_classes - len(target.priors)))
        return np.broadcast_to(priors, (n_rows, len(priors)))
    return np.full(n_rows, target.baseline)


def distinct_rows(probabilities: Array) -> Array:
    """Return the matrix, or just its first row if the others are broadcast from that."""
    return probabilities if probabilities.strides[0] else probabilities[:1]


def predicted_classes(probabilities: Array, threshold: Threshold | None) -> Array:
    """Return `chosen_classes`, without going through rows that are broadcast."""
    return np.broadcast_to(chosen_classes(distinct_rows(probabilities), threshold), len(probabilities))


def log_losses(actual: Array, probabilities: Array) -> Array:
    """Return each row's log loss. A class beyond the last column has a probability of 0."""
    n_known = probabilities.shape[1]
    own = probabilities[np.arange(len(actual)), actual.clip(0, n_known - 1)]
    return np.asarray(-np.log(np.where(actual < n_known, own, 0).clip(LEAST_PROBABILITY)))


def _regression_metrics(
    loss: RegressionLoss, actual: Array, predictions: Array, weights: Array | None
) -> dict[str, Any]:
    unit = unit_of(actual, predictions)
    actual = actual / unit
    predictions = predictions / unit
    errors = actual - predictions
    squared_error = np.average(errors**2, weights=weights)
    variance = np.average((actual - np.average(actual, weights=weights)) ** 2, weights=weights)
    # The variance vanishes too beside a prediction that is 1e150 times the targets.
    varies = np.ptp(actual) and variance > 1e-300
    metrics = {
        "rmse": float(np.sqrt(squared_error)) * unit,
        "mae": float(np.average(np.abs(errors), weights=weights)) * unit,
        "r2": float(1 - squared_error / variance) if varies else None,
    }
    if loss.name in ("quantile", "poisson"):
        metrics[loss.metric.key] = float(np.average(loss.row_losses(actual, predictions), weights=weights)) * unit
    if loss.name == "quantile":
        metrics["share_below"] = float(np.average(errors <= 0, weights=weights))
    return metrics


def _classification_metrics(targets: Targets, probabilities: Array, weights: Array | None) -> dict[str, Any]:
    actual = targets.values
    labels = targets.labels
    assert labels is not None
    is_right = predicted_classes(probabilities, targets.threshold) == actual
    present = np.flatnonzero(np.bincount(actual))
    n_right = np.bincount(actual, is_right if weights is None else is_right * weights, len(labels))
    n_actual = np.bincount(actual, weights, len(labels))
    metrics = {
        "accuracy": float(np.average(is_right, weights=weights)),
        "log_loss": float(np.average(log_losses(actual, probabilities), weights=weights)),
        "auc": None,  # which is slower, and left to the caller
        "recall": {str(labels[each]): float(n_right[each] / n_actual[each]) for each in present},
    }
    if len(labels) == 2:
        return metrics | two_class_metrics(labels, n_right, n_actual - n_right, targets.threshold)
    return metrics


def two_class_metrics(labels: Array, n_right: Array, n_missed: Array, threshold: Threshold | None) -> dict[str, Any]:
    """Return each class's precision, and any mean cost, from the weight of its rows that are right and missed."""
    n_predicted = n_right + n_missed[::-1]
    precisions = [float(right / total) if total else None for right, total in zip(n_right, n_predicted, strict=True)]
    metrics: dict[str, Any] = {
        "precision": dict(zip(map(str, labels), precisions, strict=True)),
        "average_precision": None,  # left to the caller, as the AUC is
    }
    if threshold and threshold.miss_cost:
        total_cost = threshold.miss_cost * n_missed[threshold.positive] + n_missed[1 - threshold.positive]
        metrics["cost"] = float(total_cost / (n_right + n_missed).sum())
    return metrics


def _areas_under_roc(actual: Array, probabilities: Array, weights: Array | None) -> dict[int, float]:
    present = np.flatnonzero(np.bincount(actual))
    if len(present) < 2:
        return {}
    if probabilities.shape[1] == 2:  # whose curves mirror each other
        return dict.fromkeys((0, 1), area_under_roc(actual == 1, probabilities[:, 1], weights))
    areas = {}
    for start in range(0, len(present), _COLUMNS_AT_ONCE):  # one alone would use little of each cache line
        classes = present[start : start + _COLUMNS_AT_ONCE]
        columns = np.ascontiguousarray(probabilities[:, classes].T)
        for each, scores in zip(classes.tolist(), columns, strict=True):
            areas[each] = area_under_roc(actual == each, scores, weights)
    return areas


def area_under_roc(is_positive: Array, scores: Array, weights: Array | None = None) -> float:
    """Return how often a positive row outscores a negative one, with a tie as half."""
    positives, positive_weights = _in_order(scores, weights, is_positive)
    negatives, negative_weights = _in_order(scores, weights, ~is_positive)
    below = np.array([np.searchsorted(negatives, positives, side) for side in ("left", "right")])
    if negative_weights is None:
        return float(below.mean() / len(negatives))
    weight_below = np.append(0, np.cumsum(negative_weights))
    return float(np.average(weight_below[below].mean(axis=0), weights=positive_weights) / weight_below[-1])


def _in_order(scores: Array, weights: Array | None, is_chosen: Array) -> tuple[Array, Array | None]:
    """Return the chosen rows' scores, sorted, and their weights."""
    chosen = scores[is_chosen]
    if weights is None:
        chosen.sort()
        return chosen, None
    order = np.argsort(chosen)
    return chosen[order], weights[is_chosen][order]
