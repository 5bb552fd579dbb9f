"""Choosing and calibrating by predicting forward: small fits on a dated table's earlier rows, tested on its latest.

Validation rows lie among the training rows, so they cannot show what changes with time. These fits show whether recent
rows should weigh more, and how much less sure a forecast must be.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import softmax
from glassnet.data.dataset import Dataset
from glassnet.errors import GlassnetError, ignore
from glassnet.evaluation import splits
from glassnet.evaluation.metrics import LEAST_PROBABILITY, FoldPredictions, pool_folds
from glassnet.intervals import USUAL_COVERAGE
from glassnet.model import Model
from glassnet.training.tabular.ensemble import calibrate

_FEWEST_ROWS = 100
_MOST_ROWS = 10_000
_HALF_LIFE = 0.2  # of the rows, in the order of time
_LEAST_WEIGHT = 0.05  # beside the latest row's 1, so that old rows still teach the calendar
_LEAST_GAIN = 0.03  # of a numeric target's loss, from those weights; two such small fits differ so much by chance
_HELD = 0.95  # of the later rows, by intervals of the usual coverage; they err together, and so show too little
_REACH = NormalDist().inv_cdf((1 + USUAL_COVERAGE) / 2)  # standard deviations, in half of such an interval
_LIKELY_DRIFT = 0.5  # of the one that intervals allow for, which is cautious
_LEAST_FACTOR = 0.3  # of the logits
_SHIFT_STEPS = 20
_FEWEST_DISTANT = 0.5  # of the later rows, that must be past the trend's end for their distances to say anything


class EarlierModel(NamedTuple):
    model: Model
    trend_column: int | None  # among the encoder's
    favours_recent_rows: bool


def with_recent_rows_heavier(data: Dataset) -> Dataset:
    """Return a dated table with weights that halve as its rows get older. Their sum stays."""
    assert data.times is not None
    ages = 1 - np.searchsorted(np.sort(data.times), data.times, "right") / len(data)
    factors = _LEAST_WEIGHT + 0.5 ** (ages / _HALF_LIFE)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    return replace(data, weights=weights * (factors / np.average(factors, weights=weights / weights.max())))


@dataclass(frozen=True, eq=False)
class Backtest:
    """A model of the earlier rows, with its predictions for the latest."""

    later: FoldPredictions
    trend_column: int | None
    favours_recent_rows: bool

    @classmethod
    def best(cls, data: Dataset, fit: Callable[[Dataset], Iterable[EarlierModel]]) -> "Backtest | None":
        """Return the backtest with the least loss among the models that `fit` gives, or None if the rows allow none."""
        if len(data) > _MOST_ROWS:
            data = splits.subsample(data, _MOST_ROWS, np.random.default_rng(0))
        assert data.times is not None
        split = splits.later_rows_split(data, data.times, None)
        if split is None or len(data) < _FEWEST_ROWS:
            return None
        backtests = []
        later_rows = data.take(split.test)
        try:
            for model, trend_column, favours_recent_rows in fit(data.take(split.train).for_training(ignore)):
                backtests.append(cls(FoldPredictions.of(model, later_rows, ignore), trend_column, favours_recent_rows))
        except GlassnetError:  # such as one class alone in the earlier rows
            return None
        return min(backtests, key=cls._loss)

    def _loss(self) -> float:
        """Return the sum of the logarithms of the targets' losses, so that their units do not matter.

        Favouring recent rows leaves fewer to learn from, so it has a handicap.
        """
        total = 0.0
        for predictions in pool_folds([self.later]):
            targets = predictions.targets
            total += math.log(
                predictions.metrics()["log_loss" if targets.n_classes else targets.loss.metric.key] + 1e-300
            )
            if self.favours_recent_rows and not targets.n_classes:
                total += _LEAST_GAIN
        return total

    def calibrate(self, model: Model, trend_column: int | None) -> Model:
        """Return a model of all the rows, made as much less sure as this one should have been."""
        if len(model.targets) == 1 and model.class_counts:
            return self._with_softer_logits(model)
        if not (model.intervals and model.intervals[0].allows(USUAL_COVERAGE)):
            return model
        distances = self._distances()
        if distances is None or trend_column is None:
            return self._with_wider_intervals(model)
        return self._with_wider_trend(model, trend_column, distances)

    def _misses(self, model: Model) -> tuple[Array, Array]:
        """Return how far each later row is above the middle of its interval, and half its width, as (rows, targets).

        The intervals are the whole model's inside its range, since those are what must widen.
        """
        bounds = model.bounds(self.later.outputs, None, USUAL_COVERAGE)
        actual = np.column_stack([each.values for each in self.later.data.targets])
        lower, upper = np.stack(bounds, axis=2).transpose(1, 0, 2)
        reaches = upper / 2 - lower / 2
        return actual - (lower + reaches), reaches

    def _high_quantile(self, values: Array) -> Array:
        """Return, for each target, the value that nearly all of the later rows stay within."""
        weights = self.later.data.weights
        shares = np.ones(len(values)) if weights is None else weights / weights.max()
        order = np.argsort(values, axis=0)
        places = (np.cumsum(shares[order], axis=0) < _HELD * shares.sum()).sum(axis=0)
        return np.asarray(np.take_along_axis(values, order, axis=0)[places, np.arange(values.shape[1])])

    def _distances(self) -> Array | None:
        """Return how far the later rows lie past the earlier ones, if the model can tell."""
        model = self.later.model
        if self.trend_column is None or model.extrapolation is None:
            return None
        place = model.extrapolation.columns.index(self.trend_column)
        distances = model.extrapolation.distances(place, model.extrapolated_values(self.later.data.table)[place])[:, 1]
        return distances.clip(distances.mean() / 4) if (distances > 0).mean() > _FEWEST_DISTANT else None

    def _with_wider_trend(self, model: Model, trend_column: int, distances: Array) -> Model:
        assert model.extrapolation
        errors, reaches = self._misses(model)
        sizes = np.abs(errors)
        lacking = np.sqrt((sizes - reaches).clip(0)) * np.sqrt(sizes + reaches) / np.sqrt(distances)[:, None]
        needed = self._high_quantile(lacking)
        deviations = model.extrapolation.deviations.copy()
        place = model.extrapolation.columns.index(trend_column)
        deviations[place] = np.hypot(deviations[place], needed / _REACH)
        slopes = model.extrapolation.slopes.copy()
        if model.loss.quantile is not None:  # the less sure the level, the further a quantile lies from the median
            noise = reaches.mean(axis=0) / _REACH
            on_its_side = self._high_quantile(lacking * (errors * (model.loss.quantile - 0.5) > 0))
            deviation = np.hypot(model.extrapolation.deviations[place, 1], on_its_side / _REACH)
            drift = _LIKELY_DRIFT * deviation * np.sqrt(distances.mean())
            further = NormalDist().inv_cdf(model.loss.quantile) * (np.hypot(noise, drift) - noise)
            slopes[place, 1] += further / distances.mean()
        return replace(model, extrapolation=replace(model.extrapolation, slopes=slopes, deviations=deviations))

    def _with_wider_intervals(self, model: Model) -> Model:
        errors, reaches = self._misses(model)
        ratios = np.divide(np.abs(errors), reaches, out=np.ones_like(errors), where=reaches > 0)
        pairs = zip(model.intervals, self._high_quantile(ratios).clip(1), strict=True)
        return replace(model, intervals=[replace(each, sizes=each.sizes * factor) for each, factor in pairs])

    def _with_softer_logits(self, model: Model) -> Model:
        """Scale the logits down by the later rows' temperature, and shift them so that no class gets likelier."""
        data = self.later.data
        [targets] = data.targets
        weights = np.ones(len(data)) if data.weights is None else data.weights / data.weights.max()
        wanted = targets.values[:, None] == np.arange(targets.n_classes)
        factors, _ = calibrate(np.log(self.later.outputs.clip(LEAST_PROBABILITY)), wanted, weights, "softmax")
        # One period is thin evidence, and a small ensemble is surer than the whole one.
        factor = max(_LEAST_FACTOR, float(factors[0])) ** 0.5
        if factor >= 1:
            return model

        probabilities = model.outputs(data.table, ignore).clip(LEAST_PROBABILITY)
        shifts = np.zeros(targets.n_classes)
        for _ in range(_SHIFT_STEPS):
            softened = softmax(factor * np.log(probabilities) + shifts)
            shifts += np.log(probabilities.mean(axis=0) / softened.mean(axis=0))
        networks = [network.map(np.copy) for network in model.networks]
        for network in networks:
            last = network.layers[-1]
            assert last.biases is not None
            last.weights *= factor
            last.biases = (last.biases * factor + shifts).astype(np.float32)
        return replace(model, networks=networks)
