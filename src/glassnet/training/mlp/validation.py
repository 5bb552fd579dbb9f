"""The validation split, and the loss and the score on it."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.model_selection import train_test_split

from glassnet.core import Array
from glassnet.core.losses import LOSSES
from glassnet.engines.contract import Engine, Examples, Member
from glassnet.errors import GlassnetError
from glassnet.evaluation.duplicates import covers_most_cases
from glassnet.training.mlp.data import MatrixData, Task

# Validation rows that growth needs. A class says less than a number, and fitting its noise does less harm.
_FEWEST_NUMBERS = 3
_FEWEST_NOISY_NUMBERS = 2
_MOST_NOISE = 0.05  # of the variance, in a target that is taken to have none
_FEWEST_LABELS = 6
_MOST_TRUTH_TABLE_ROWS = 256


def can_spare_rows(data: MatrixData, task: Task, fraction: float) -> bool:
    """Return whether growth can validate on a share of the rows, and still learn the task from the others."""
    rows = np.arange(len(data)) if data.weights is None else np.flatnonzero(data.weights)
    fewest = _FEWEST_NUMBERS if task.is_regression else _FEWEST_LABELS
    n_spared = math.ceil(fraction * len(rows))
    if n_spared < fewest:
        may_spare = task.is_regression and n_spared >= _FEWEST_NOISY_NUMBERS and len(rows) <= _MOST_TRUTH_TABLE_ROWS
        if not (may_spare and _is_noisy(data.inputs[rows], data.targets[rows])):
            return False
    return len(rows) > _MOST_TRUTH_TABLE_ROWS or not _is_truth_table(data.inputs[rows])


@np.errstate(all="ignore")
def _is_noisy(inputs: Any, targets: Array) -> bool:
    """Return whether no smooth curve through the other rows predicts each one, by Gaussian kernels of a few widths."""
    matrix = (inputs.toarray() if sparse.issparse(inputs) else inputs).astype(float)
    matrix = np.nan_to_num((matrix - matrix.mean(axis=0)) / matrix.std(axis=0))
    distances = squareform(pdist(matrix, "sqeuclidean")) / matrix.shape[1]
    centred = targets - targets.mean(axis=0)
    for width in (0.5, 1, 2, 4):
        inverse = np.linalg.inv(np.exp(-distances / width**2) + 1e-8 * np.eye(len(matrix)))
        errors = inverse @ centred / np.diag(inverse)[:, None]  # leave-one-out, in closed form
        if np.quantile(np.square(errors), 0.75) <= _MOST_NOISE * np.square(centred).mean():  # the ends are guesses
            return False
    return True


def _is_truth_table(inputs: Any) -> bool:
    """Return whether the rows are most of the cases that there can be, each given once."""
    matrix = inputs.toarray() if sparse.issparse(inputs) else inputs
    return covers_most_cases((column, False) for column in matrix.T) and len(np.unique(matrix, axis=0)) == len(matrix)


def split(data: MatrixData, fraction: float, random: np.random.RandomState) -> tuple[Array, Array]:
    """Return the training and validation rows. Each has every class, but a class's only row stays in training."""
    is_eligible = np.ones(len(data), bool) if data.weights is None else data.weights > 0
    classes = None
    n_classes = 1
    if data.targets.ndim == 1:
        counts = np.bincount(data.targets, is_eligible)
        is_eligible &= counts[data.targets] > 1
        classes = data.targets[is_eligible]
        n_classes = max(1, int((counts > 1).sum()))

    rows = np.flatnonzero(is_eligible)
    size = min(max(math.ceil(fraction * len(rows)), n_classes), len(rows) - n_classes)
    if size < 2 or not fraction:
        raise GlassnetError(
            "The validation set is too small. Increase 'validation_fraction' or the size of your dataset."
        )
    training, validation = train_test_split(rows, test_size=size, stratify=classes, random_state=random)
    if classes is not None:
        for label in np.unique(classes):  # a rare class's share may round to no row
            validation, training = _with_one_of(label, validation, training, data.targets)
            training, validation = _with_one_of(label, training, validation, data.targets)
    return np.concatenate([training, np.flatnonzero(~is_eligible)]), validation


def _with_one_of(label: int, rows: Array, others: Array, classes: Array) -> tuple[Array, Array]:
    """Return `rows` and `others`, with a row of this class moved over if `rows` has none."""
    if label in classes[rows]:
        return rows, others
    position = (classes[others] == label).argmax()
    return np.append(rows, others[position]), np.delete(others, position)


class ValidationSet:
    """The rows that are scored after each epoch."""

    def __init__(self, examples: Examples, rows: Array, task: Task) -> None:
        self._examples = examples
        self._rows = rows
        self._task = task
        self._targets = examples.target_matrix(rows, task.n_outputs).astype(float)

        weights = np.ones(len(rows)) if examples.weights is None else examples.weights[rows].astype(float)
        loss_weights = weights if examples.loss_weights is None else weights * examples.loss_weights[rows]
        if not loss_weights.any():
            raise GlassnetError("every validation row has a weight of zero; give some a weight")
        self._weights = weights / weights.sum()
        self._loss_weights = loss_weights / loss_weights.sum()

    @cached_property
    def _variances(self) -> Array:
        means = self._weights @ self._targets
        return np.asarray(self._weights @ np.square(self._targets - means))

    @property
    def tolerance_unit(self) -> float:
        """For squared error, the loss that R² counts as 1, so that `tol` means what it does in scikit-learn."""
        return float(self._variances.mean()) / 2 if self._task.output_activation == "identity" else 1.0

    @np.errstate(over="ignore", invalid="ignore")  # the loop reports divergence
    def evaluate(self, engine: Engine, member: Member) -> tuple[float, float]:
        """Return the loss, with no penalty or smoothing, and the accuracy or R²."""
        [logits] = engine.forward([replace(member, examples=self._examples)], [self._rows])
        logits = logits.astype(np.float64)
        activation = member.parameters.layers[-1].activation
        outputs = activation(logits)
        losses, _ = LOSSES[self._task.loss](logits, outputs, self._targets, activation)
        loss = float(self._loss_weights @ losses) * self._task.reported_share
        score = self._r2(outputs) if self._task.is_regression else self._accuracy(logits)
        return loss, score

    def _r2(self, outputs: Array) -> float:
        errors = self._weights @ np.square(outputs - self._targets)
        varies = self._variances > 0
        explained = 1 - errors / np.where(varies, self._variances, 1)
        return float(np.where(varies, explained, errors == 0).mean())

    def _accuracy(self, logits: Array) -> float:
        if self._examples.targets.ndim == 1:
            is_right = logits.argmax(axis=1) == self._examples.targets[self._rows]
        else:
            is_right = ((logits > 0) == self._targets).all(axis=1)
        return float(np.average(is_right, weights=self._weights))
