"""Rows held out of training, and the loss and the score on them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.model_selection import train_test_split

from glassnet.core import Array
from glassnet.core.losses import LOSSES
from glassnet.engines.contract import Engine, Examples, Member
from glassnet.errors import GlassnetError
from glassnet.training.mlp.data import Data, Task


def split(data: Data, share: float, random: np.random.RandomState) -> tuple[Array, Array]:
    """Training and held-out rows. Every class is in both, except that a class's only row stays in training."""
    may_leave = np.ones(len(data), bool) if data.weights is None else data.weights > 0
    classes, kinds = None, 1
    if data.targets.ndim == 1:
        counts = np.bincount(data.targets, may_leave)
        may_leave &= counts[data.targets] > 1
        classes, kinds = data.targets[may_leave], max(1, int((counts > 1).sum()))
    rows = np.flatnonzero(may_leave)
    size = min(max(math.ceil(share * len(rows)), kinds), len(rows) - kinds)
    if size < 2 or not share:
        raise GlassnetError(
            "The validation set is too small. Increase 'validation_fraction' or the size of your dataset."
        )
    training, held_out = train_test_split(rows, test_size=size, stratify=classes, random_state=random)
    for label in np.unique(classes) if classes is not None else ():  # a rare class's share may round to no row
        held_out, training = _with_one_of(label, held_out, training, data.targets)
        training, held_out = _with_one_of(label, training, held_out, data.targets)
    return np.concatenate([training, np.flatnonzero(~may_leave)]), held_out


def _with_one_of(label: int, rows: Array, others: Array, classes: Array) -> tuple[Array, Array]:
    if label in classes[rows]:
        return rows, others
    place = (classes[others] == label).argmax()
    return np.append(rows, others[place]), np.delete(others, place)


@dataclass(eq=False)
class Validation:
    examples: Examples
    rows: Array
    task: Task

    def __post_init__(self) -> None:
        examples, rows = self.examples, self.rows
        self._weights = np.ones(len(rows)) if examples.weights is None else examples.weights[rows].astype(float)
        self._emphasised = self._weights * (1 if examples.loss_weights is None else examples.loss_weights[rows])
        if not self._emphasised.any():
            raise GlassnetError("every validation row has a weight of zero; give some a weight")
        self._weights, self._emphasised = (each / each.sum() for each in (self._weights, self._emphasised))
        self._targets = examples.target_matrix(rows, self.task.outputs).astype(float)

    @cached_property
    def _variances(self) -> Array:
        return np.asarray(self._weights @ np.square(self._targets - self._weights @ self._targets))

    @property
    def tolerance_unit(self) -> float:
        """For squared error, the loss that R² counts as 1, so that `tol` means what it does in scikit-learn."""
        return float(self._variances.mean()) / 2 if self.task.output == "identity" else 1.0

    @np.errstate(over="ignore", invalid="ignore")  # the loop reports divergence
    def judge(self, engine: Engine, member: Member) -> tuple[float, float]:
        """The loss, with no penalty or smoothing, and the accuracy or R²."""
        [nets] = engine.forward([replace(member, examples=self.examples)], [self.rows])
        nets, activation = nets.astype(np.float64), member.parameters.layers[-1].activation
        outputs = activation(nets)
        losses, _ = LOSSES[self.task.loss](nets, outputs, self._targets, activation)
        return float(self._emphasised @ losses) * self.task.reported_share, self._score(nets, outputs)

    def _score(self, nets: Array, outputs: Array) -> float:
        if self.task.is_regression:
            errors, varies = self._weights @ np.square(outputs - self._targets), self._variances > 0
            return float(np.where(varies, 1 - errors / np.where(varies, self._variances, 1), errors == 0).mean())
        if self.examples.targets.ndim == 1:
            is_right = nets.argmax(axis=1) == self.examples.targets[self.rows]
        else:
            is_right = ((nets > 0) == self._targets).all(axis=1)
        return float(np.average(is_right, weights=self._weights))
