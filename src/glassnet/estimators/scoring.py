"""A table estimator's `score`."""

from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score

from glassnet.core import Array
from glassnet.data.labels import are_plain, label_key, plain_labels
from glassnet.data.table import Column, Table
from glassnet.data.targets import ClassTarget, TargetSummary, read_known_targets
from glassnet.errors import warn
from glassnet.estimators.arguments import TargetVector, sample_weights, target_vectors_for
from glassnet.estimators.r_squared import r_squared


def score_predictions(targets: list[TargetSummary], y: Any, predictions: Array, sample_weight: Any) -> float:
    """Return the accuracy or R², over the rows that have a `y`. It is read as it was in training."""
    n_rows = len(predictions)
    predictions = predictions.reshape(n_rows, -1)
    by_target = zip(targets, target_vectors_for(targets, y, n_rows), predictions.T, strict=True)
    vectors = [_as_in_training(*each) for each in by_target]
    is_missing = np.any([vector.is_missing for vector in vectors], axis=0)
    actual = [vector._replace(is_missing=is_missing).present for vector in vectors]
    predicted = predictions[~is_missing]
    weights = sample_weights(sample_weight, n_rows, "sample_weight")
    if weights is not None:
        weights = weights[~is_missing]

    if not isinstance(targets[0], ClassTarget):
        return r_squared(np.column_stack(actual), predicted, weights)
    if len(actual) == 1 and are_plain(actual[0]) and are_plain(predicted[:, 0]):
        # scikit-learn also refuses labels of another type.
        return float(accuracy_score(actual[0], predicted[:, 0], sample_weight=weights))
    is_right = [_are_same(ours, theirs) for ours, theirs in zip(predicted.T, actual, strict=True)]
    return float(np.average(np.all(is_right, axis=0), weights=weights))


def _as_in_training(target: TargetSummary, vector: TargetVector, predictions: Array) -> TargetVector:
    """Return a column of `y` with the target's codes missing and, for regression, as numbers."""
    if isinstance(target, ClassTarget):
        if not target.missing_values:
            return vector
        targets = vector.as_classes(is_only_target=True).without(target.missing_values)
        return vector._replace(is_missing=targets.is_missing)
    inputs = Table([Column("prediction", predictions)], len(predictions))  # a value that was foreseen is no outlier
    targets = read_known_targets(target, vector.as_column(), inputs, warn)
    return TargetVector(vector.name, targets.values, targets.is_missing)


def _are_same(predicted: Array, actual: Array) -> Array:
    """Compare labels. A saved model has only the text of those that are other objects."""
    if are_plain(predicted) and are_plain(actual):
        return np.asarray(predicted == actual)
    ours, theirs = ([label_key(str(each), True) for each in plain_labels(labels)] for labels in (predicted, actual))
    return np.asarray(np.array(ours) == np.array(theirs))
