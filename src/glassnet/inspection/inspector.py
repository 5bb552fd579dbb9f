"""All that the report needs to know of one model. Each part is worked out when it is first asked for."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.targets import ClassTarget, Targets, mean_and_deviation
from glassnet.evaluation.metrics import FoldPredictions, TargetPredictions, distinct_rows, pool_folds
from glassnet.evaluation.splits import FEWEST_TO_SCORE
from glassnet.inspection.column_swapper import ColumnSwapper, sample_rows
from glassnet.inspection.diagnosis import (
    Finding,
    diagnose,
    find_unlike_rows,
    neighbours_error_ratio,
    relative_test_loss,
)
from glassnet.inspection.layer_stats import LayerStats, layer_stats
from glassnet.inspection.partial_dependence import (
    DecisionSurface,
    PartialDependence,
    decision_surface,
    partial_dependence,
    plottable_grid,
)
from glassnet.inspection.permutation_importance import permutation_importance
from glassnet.model import Model
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import LARGEST
from glassnet.rows import Rows, SparseRows
from glassnet.training.history import History

_SAMPLE_ROWS = 1000
_PARTIAL_DEPENDENCE_ROWS = 150
_SYNTHETIC_ROWS = 300


class Inspector:
    def __init__(
        self,
        model: Model,
        history: History,
        data: Dataset,
        folds: list[FoldPredictions],
        pooled: list[TargetPredictions] | None = None,
    ) -> None:
        """`data` may be training rows. `folds` are test predictions of this model or of ones like it, or are empty.

        If they have been `pooled` already, that is not done again.
        """
        if data.weights is not None:
            data = replace(data, weights=data.weights / data.weights.max())  # so that no sum overflows
        self.model = model
        self.n_test_rows = sum(len(fold.data) for fold in folds)
        self.has_enough_test_rows = self.n_test_rows >= FEWEST_TO_SCORE
        self._whole_history = history
        self._data = data
        self._folds = folds
        self._pooled = pooled
        self._partial_dependences: dict[str, PartialDependence | None] = {}

    # The test rows

    @cached_property
    def predictions(self) -> list[TargetPredictions]:
        """Each target's test predictions, if there are any."""
        return self._pooled or (pool_folds(self._folds) if self._folds else [])

    @cached_property
    def importances(self) -> list[dict[str, float]]:
        """Each target's permutation feature importance."""
        if not self.has_enough_test_rows:
            return [{} for _ in self.model.targets]
        return permutation_importance(self._folds)

    @property
    def tests_later_rows(self) -> bool:
        """Whether the test rows come after the training rows in time."""
        return self._folds[0].data.times is not None

    def test_rows_lack_outliers(self, target: int) -> bool:
        """Return whether a numeric target varies far more in the whole table than in its test rows."""
        if self.model.class_counts or self.tests_later_rows:
            return False
        tested = self.predictions[target]
        whole_deviation = _deviation(self._data.targets[target], self._data.weights)
        return whole_deviation / 3**0.5 > _deviation(tested.targets, tested.weights)

    # Class weights

    @cached_property
    def class_weights(self) -> Array | None:
        """Each class's weight in training, unless they were all the same."""
        weights = self._whole_history.class_weights
        return None if weights is None or math.isclose(min(weights), max(weights)) else np.array(weights)

    @property
    def has_balanced_classes(self) -> bool:
        """Whether the class weights made every class count the same in training."""
        target = self.model.targets[0]
        if self.class_weights is None or not isinstance(target, ClassTarget):
            return False
        priors = np.array(target.priors)
        totals = (priors * self.class_weights)[priors > 0]
        return bool(totals.min() > 0.99 * totals.max())

    @cached_property
    def class_weighted_predictions(self) -> list[TargetPredictions]:
        """The test predictions with the rows and the baseline weighted by class, as the training loss was."""
        if self.class_weights is None or not self.predictions:
            return self.predictions
        [predictions] = self.predictions
        priors = distinct_rows(predictions.baseline) * self._class_weights_for(predictions.targets)
        baseline = np.broadcast_to(priors / priors.sum(axis=1, keepdims=True), predictions.baseline.shape)
        weights = self._with_class_weights(predictions.targets, predictions.weights)
        return [replace(predictions, weights=weights, baseline=baseline)]

    def _class_weights_for(self, targets: Targets) -> Array:
        """Return a weight for each of these targets' classes. One that training never saw has 1."""
        assert self.class_weights is not None
        return np.pad(self.class_weights, (0, targets.n_classes - len(self.class_weights)), constant_values=1)

    def _with_class_weights(self, targets: Targets, weights: Array | None) -> Array | None:
        """Return the rows' sample weights times their classes' weights, unless that would leave no row."""
        if self.class_weights is None:
            return weights
        products = self._class_weights_for(targets)[targets.values]
        if weights is not None:
            products *= weights
        return products / products.max() if products.any() else weights

    # The model, on a sample of the rows

    @cached_property
    def sample(self) -> Dataset:
        return sample_rows(self.model, self._data, _SAMPLE_ROWS)

    @cached_property
    def _swapper(self) -> ColumnSwapper:
        return ColumnSwapper(self.model, self.sample.table)

    @property
    def used_columns(self) -> list[str]:
        return [self._swapper.names[index] for index in self._swapper.used]

    @cached_property
    def architectures(self) -> list[list[LayerStats]]:
        return layer_stats(self.model, self._swapper.rows, self.sample.targets)

    @cached_property
    def decision_surface(self) -> DecisionSurface | None:
        return decision_surface(self._swapper)

    def partial_dependence(self, name: str) -> PartialDependence | None:
        """Return None if the model does not read the column, or if there are no values to plot it over."""
        if name not in self._partial_dependences:
            index = self.model.encoder.names.index(name)
            grid = plottable_grid(self._all_rows, index)  # a sample might miss rare values that matter
            result = None
            if grid is not None and len(grid.values) > 1:
                swapper, weights = self._few_rows
                result = partial_dependence(swapper, weights, index, grid)
            self._partial_dependences[name] = result
        return self._partial_dependences[name]

    @cached_property
    def _all_rows(self) -> ColumnSwapper:
        return ColumnSwapper(self.model, self._data.table)

    @cached_property
    def _few_rows(self) -> tuple[ColumnSwapper, Array | None]:
        sample = sample_rows(self.model, self._data, _PARTIAL_DEPENDENCE_ROWS)
        return ColumnSwapper(self.model, sample.table), sample.weights

    # Training

    @cached_property
    def history(self) -> History:
        """The history of the networks that the model kept. Where it lacks a baseline, the rows may give one."""
        history = _without_dropped_members(self._whole_history)
        if history.baseline_loss is None and history.loss == "squared_error" and not self.model.class_counts:
            deviations = [_deviation(targets, self.sample.weights) for targets in self.sample.targets]
            variance = np.square(np.minimum(deviations, LARGEST)).mean()
            history.baseline_loss = float(variance) / 2 or None
        if history.baseline_loss is None and history.loss == "poisson":
            history.baseline_loss = (
                sum(_poisson_loss(targets, self.sample.weights) for targets in self.sample.targets) or None
            )
        return history

    @cached_property
    def findings(self) -> list[Finding]:
        test_loss = relative_test_loss(self.class_weighted_predictions)
        unlike_rows = next(filter(None, map(find_unlike_rows, self.predictions)), None)
        neighbours_ratio = self._neighbours_ratio()
        return diagnose(self.history, self.architectures, len(self.sample), test_loss, neighbours_ratio, unlike_rows)

    def _neighbours_ratio(self) -> float | None:
        if self.sample.has_groups_or_times:  # where neighbours would give each other away
            return None
        targets = self.sample.targets[0]
        outputs = self.model.by_target(self._swapper.outputs())[0]
        weights = self._with_class_weights(targets, self.sample.weights)
        return neighbours_error_ratio(self._swapper.rows, targets, outputs, weights)


def diagnose_without_data(model: Model, history: History) -> list[Finding]:
    """Return what the learning curves show, and the layers on synthetic rows."""
    architectures = layer_stats(model, _synthetic_rows(model), None)
    return diagnose(_without_dropped_members(history), architectures, _SYNTHETIC_ROWS)


def _without_dropped_members(history: History) -> History:
    return replace(history, curves=[curve for curve in history.curves if curve.ensemble_weight])


def _deviation(targets: Targets, weights: Array | None) -> float:
    _, [deviation] = mean_and_deviation(targets.values[:, None], weights)
    return float(deviation)


def _poisson_loss(targets: Targets, weights: Array | None) -> float:
    """Return the loss of always predicting the mean count."""
    counts = targets.values.clip(0, LARGEST)
    ratios = counts / (np.average(counts, weights=weights) or 1)
    return float(np.average(counts * np.log(np.where(ratios > 0, ratios, 1)), weights=weights))


def _synthetic_rows(model: Model) -> Rows:
    """Return standard normal inputs or, for a table, each feature drawn by itself from its values in training."""
    random = np.random.default_rng(0)
    encoder = model.encoder
    if not isinstance(encoder, TableEncoder):
        return Rows(random.normal(size=(_SYNTHETIC_ROWS, encoder.dense_width)))

    dense = np.zeros((_SYNTHETIC_ROWS, encoder.dense_width))
    start = 0
    for feature in encoder.numeric_features:
        feature.write(random.choice(feature.quantiles, _SYNTHETIC_ROWS), dense[:, start : start + feature.width])
        start += feature.width

    widths = np.array([feature.width for feature in encoder.one_hot_features if feature.width], int)
    if not len(widths):
        return Rows(dense)
    starts = np.cumsum(widths) - widths
    active = starts + random.integers(widths, size=(_SYNTHETIC_ROWS, len(widths)))
    return Rows(dense, SparseRows.one_hot(active, encoder.sparse_width, dense.dtype))
