"""Scoring more rows than memory could hold the outputs of: metrics that are updated block by block."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.targets import ClassTarget, TargetSummary, mean_and_deviation
from glassnet.evaluation.metrics import FoldPredictions, TargetPredictions, WholeMetrics, pool_folds, two_class_metrics
from glassnet.evaluation.ranking import Ranking
from glassnet.model import Model

MOST_TESTED = 500_000  # rows whose predictions are kept
MOST_TESTED_OUTPUTS = 10_000_000
_HISTOGRAM_BINS = 2**21  # of all the classes together
_LOGITS = -100, 37  # the histograms' range; a greater one is a probability of 1 in float64
_OF_TWO_CLASSES = "precision", "average_precision", "cost"


def most_tested(n_outputs: int) -> int:
    """Return how many rows' predictions may be kept."""
    return min(MOST_TESTED, MOST_TESTED_OUTPUTS // n_outputs)


def join_blocks(
    model: Model, blocks: Iterable[FoldPredictions], n_rows: int, sample: Dataset, keeps_all: bool
) -> FoldPredictions:
    """Join the predictions for about `n_rows`. Of too many, keep a random sample, and the metrics of all."""
    share = most_tested(sum(model.class_counts) or len(model.targets)) / n_rows
    if keeps_all or share >= 1:
        return FoldPredictions.from_parts(model, [block.without_inputs() for block in blocks], sample)

    all_running = [RunningMetrics(target) for target in model.targets]
    usual_weight = 1 if sample.weights is None else sample.weights.max()  # so that no sum overflows
    random = np.random.default_rng(0)
    parts = []
    n_scored = 0
    for block in blocks:
        if not len(block.data):
            continue
        weights = np.ones(len(block.data)) if block.data.weights is None else block.data.weights / usual_weight
        for running, predictions in zip(all_running, pool_folds([block]), strict=True):
            running.add(predictions, weights)
        n_scored += len(block.data)
        data, outputs, bounds = block.without_inputs()
        rows = random.choice(len(data), math.ceil(share * len(data)), replace=False)
        rows.sort()
        parts.append((data.take(rows), outputs[rows], [each[rows] for each in bounds]))

    metrics, baseline_metrics = zip(*(running.result() for running in all_running), strict=True)
    whole = WholeMetrics(n_scored, list(metrics), list(baseline_metrics))
    return replace(FoldPredictions.from_parts(model, parts, sample), whole=whole)


class RunningMetrics:
    """One target's metrics, and its baseline's, on all the blocks so far. All are exact but those of ranks."""

    def __init__(self, target: TargetSummary) -> None:
        labels = target.labels if isinstance(target, ClassTarget) else np.empty(0)
        n_classes = len(labels)
        self._positions = {str(label): position for position, label in enumerate(labels)}
        self._threshold = target.threshold if isinstance(target, ClassTarget) else None
        self._weight = 0.0
        self._both: tuple[dict[str, Any], dict[str, Any]] = {}, {}  # the model's and the baseline's
        self._mean = 0.0  # of a numeric target
        self._deviation = 0.0
        self._class_weights: dict[str, float] = defaultdict(float)
        # For each class that the model knows, the weight at each logit: of the other rows, and then of its own.
        self._histograms = np.zeros((2, n_classes, _HISTOGRAM_BINS // max(1, n_classes)))

    def add(self, predictions: TargetPredictions, weights: Array) -> None:
        """Take in a block. Its `weights` are on the same scale as every other block's."""
        weight = float(weights.sum())
        if not weight:
            return
        self._weight += weight
        share = weight / self._weight
        targets = predictions.targets
        class_shares = {}
        if targets.labels is None:
            self._add_values(targets.values, predictions.weights, share)
        else:
            totals = np.bincount(targets.values, weights)
            for code in np.flatnonzero(totals):
                label = str(targets.labels[code])
                self._class_weights[label] += totals[code]
                class_shares[label] = float(totals[code] / self._class_weights[label])
            self._add_probabilities(predictions, weights)

        both = predictions.metrics(with_ranks=False), predictions.baseline_metrics()
        for running, metrics in zip(self._both, both, strict=True):
            for key, value in metrics.items():
                if key == "recall":
                    recalls = running.setdefault(key, {})
                    for label, own_share in class_shares.items():
                        recalls[label] = _mixed(recalls.get(label, 0), value[label], own_share)
                elif key in _OF_TWO_CLASSES:  # which follow from the recalls and the histograms, at the end
                    continue
                elif value is None or key in ("r2", "auc"):
                    running[key] = None
                elif key == "rmse":
                    running[key] = _mixed_squares(running.get(key, 0), value, share)
                else:
                    running[key] = _mixed(running.get(key, 0), value, share)

    def _add_values(self, values: Array, weights: Array | None, share: float) -> None:
        [mean], [deviation] = mean_and_deviation(values[:, None], weights)
        within = _mixed_squares(self._deviation, deviation, share)
        self._deviation = math.hypot(within, math.sqrt(share * (1 - share)) * (mean - self._mean))
        self._mean = _mixed(self._mean, mean, share)

    def _add_probabilities(self, predictions: TargetPredictions, weights: Array) -> None:
        _, n_classes, n_bins = self._histograms.shape
        probabilities = predictions.outputs[:, :n_classes]
        low, high = _LOGITS
        with np.errstate(divide="ignore"):
            logits = np.log(probabilities / (1 - probabilities).clip(0))
        logits.clip(low, high, out=logits)
        logits -= low
        logits *= (n_bins - 1) / (high - low)
        cells = logits.astype(np.intp)
        cells += np.arange(n_classes) * n_bins
        actual = predictions.targets.values
        known = np.flatnonzero(actual < n_classes)
        cells[known, actual[known]] += n_classes * n_bins
        np.add.at(self._histograms.reshape(-1), cells.ravel(), weights.repeat(n_classes))

    def result(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the model's metrics and the baseline's."""
        metrics, baseline = self._both
        for each in self._both:
            if "rmse" in each and self._deviation > 1e-15 * abs(self._mean) + 1e-150 * each["rmse"]:
                each["r2"] = 1 - (each["rmse"] / self._deviation) ** 2
            if "recall" in each:
                each["recall"] = dict(
                    sorted(each["recall"].items(), key=lambda pair: self._positions.get(pair[0], math.inf))
                )
        if len(self._class_weights) > 1:
            baseline["auc"] = 0.5
            if metrics["log_loss"] is not None:
                metrics["auc"] = self._auc()
        if len(self._positions) == 2 and self._class_weights.keys() <= self._positions.keys():
            self._add_two_class_metrics(metrics, baseline)
        return metrics, baseline

    def _add_two_class_metrics(self, metrics: dict[str, Any], baseline: dict[str, Any]) -> None:
        labels = list(self._positions)
        totals = np.array([self._class_weights.get(label, 0) for label in labels])
        for each in (metrics, baseline):
            recalls = np.array([each["recall"].get(label, 0) for label in labels])
            each |= two_class_metrics(np.array(labels), totals * recalls, totals * (1 - recalls), self._threshold)
        if totals.all():
            baseline["average_precision"] = dict(zip(labels, (totals / totals.sum()).tolist(), strict=True))
        if metrics["auc"] is not None:
            precisions = map(_average_precision, *self._histograms)
            metrics["average_precision"] = dict(zip(labels, precisions, strict=True))

    def _auc(self) -> float:
        """Return the classes' mean AUC. Rows in one bin tie, as all do for a class that the model does not know."""
        areas = [0.5] * len(self._class_weights)
        present = (pair for pair in zip(*self._histograms, strict=True) if pair[1].any())
        for index, (negatives, positives) in enumerate(present):
            beaten = np.cumsum(negatives) - negatives / 2
            areas[index] = np.average(beaten, weights=positives) / negatives.sum()
        return float(np.mean(areas))


def _average_precision(negatives: Array, positives: Array) -> float:
    """Return it from the two histograms of one class's logits."""
    bins = np.flatnonzero(negatives + positives)[::-1]
    return Ranking(bins, np.cumsum(positives[bins]), np.cumsum(negatives[bins])).average_precision


def _mixed(old: float, new: float, share: float) -> float:
    """Return the mean of two means, of which the new one has this share of the weight."""
    return float(old + share * (new - old))


def _mixed_squares(old: float, new: float, share: float) -> float:
    """Return the same for two roots of mean squares."""
    return math.hypot(math.sqrt(1 - share) * old, math.sqrt(share) * new)
