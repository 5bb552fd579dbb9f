"""Permutation feature importance (Breiman, 2001): how much the error rises when one column is shuffled."""

import math

import numpy as np

from glassnet.core import Array
from glassnet.evaluation.metrics import FoldPredictions
from glassnet.inspection.column_swapper import ColumnSwapper, sample_rows
from glassnet.inspection.confidence_intervals import divided, row_losses
from glassnet.scaling import unit_of

MOST_SHUFFLED = 40  # columns
_MOST_ROWS = 1500
_MOST_REPEATS = 5


def permutation_importance(folds: list[FoldPredictions]) -> list[dict[str, float]]:
    """Return each target's importances on the folds' test rows, by column and largest first.

    The error is the log loss, a regression's own metric, or a perceptron's error rate, with any sample weights.
    """
    model = folds[0].model
    random = np.random.default_rng(0)
    n_rows = sum(len(fold.data) for fold in folds)
    n_repeats = int(np.clip(_MOST_ROWS // n_rows, 1, _MOST_REPEATS))

    swappers = []
    repeated_samples = []
    for fold in folds:
        sample = sample_rows(fold.model, fold.sample, math.ceil(_MOST_ROWS * len(fold.data) / n_rows))
        explained = fold.model
        if explained.for_new_groups and explained.is_new_group(sample.table).mean() > 0.5:
            explained = explained.for_new_groups
        swappers.append(ColumnSwapper(explained, sample.table))
        repeated_samples.append(sample.without_inputs().take(np.tile(np.arange(len(sample)), n_repeats)))
    weights = None
    if repeated_samples[0].weights is not None:
        weights = np.concatenate([np.asarray(sample.weights) for sample in repeated_samples])
        weights /= weights.max()  # so that no sum overflows

    units = np.ones(len(model.targets))
    if not model.class_counts:
        for index in range(len(units)):
            units[index] = unit_of(*(sample.targets[index].values for sample in repeated_samples))

    def errors(shuffled: int | None) -> Array:
        """Return each target's error with one column shuffled, or none."""
        losses = []
        for swapper, sample in zip(swappers, repeated_samples, strict=True):
            if shuffled is not None and shuffled in swapper.used:
                orders = np.array([random.permutation(swapper.table.n_rows) for _ in range(n_repeats)])
                outputs = swapper.outputs_shuffled(shuffled, orders)
            else:
                outputs = swapper.outputs(n_repeats)
            parts = zip(sample.targets, model.by_target(outputs), units, strict=True)
            losses.append(
                [row_losses(divided(each, unit), part / unit, model.gives_probabilities) for each, part, unit in parts]
            )
        means = np.average(np.concatenate(losses, axis=1), axis=1, weights=weights)
        return np.asarray(np.sqrt(means) if model.loss.is_squared and not model.class_counts else means)

    unshuffled = errors(None)
    names = swappers[0].names
    rises = {names[index]: (errors(index) - unshuffled) * units for index in _columns_to_shuffle(swappers)}

    by_target = []
    for target in range(len(model.targets)):
        pairs = [(name, float(rise[target])) for name, rise in rises.items()]
        by_target.append(dict(sorted(pairs, key=lambda pair: -pair[1])))
    return by_target


def _columns_to_shuffle(swappers: list[ColumnSwapper]) -> list[int]:
    """Return the columns that any fold's model reads; of many, those that vary the first layer most."""
    used = {index for swapper in swappers for index in swapper.used}
    variances = np.sum([swapper.variance_by_column() for swapper in swappers], axis=0)
    return sorted(used, key=lambda index: -variances[index])[:MOST_SHUFFLED]
