"""The targets as the networks learn them, and how far some logits are from those."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.descent import Objective
from glassnet.core.losses import smoothed
from glassnet.data.dataset import Dataset
from glassnet.engines.contract import Examples
from glassnet.model import sigmoid_count, wanted_outputs
from glassnet.rows import Rows
from glassnet.training.tabular.statistics import DatasetStats

LABEL_SMOOTHING = 0.05
# Of the baseline's error. With more than that left, nothing has been learned yet, and it may all be still to come.
_NOISY_SHARES = 0.5, 0.99
_FARTHEST = 1e9  # of a quantile's scaled target, so that its loss does not round the other rows' away


class TargetTransform:
    """Numeric targets are scaled. One target's classes have a softmax, and several targets' have sigmoids."""

    def __init__(self, data: Dataset, statistics: DatasetStats) -> None:
        """The `statistics` are of all the rows, of which `data` may be only some."""
        self.scaling = statistics.scaling
        self.numeric_targets = statistics.numeric_targets
        self.loss = data.targets[0].loss  # classes have the default, as the Brier score is a squared error
        self.weights = np.ones(len(data)) if data.weights is None else data.weights / statistics.mean_weight
        self._is_weighted = data.weights is not None
        if self.scaling:
            values = np.column_stack([each.values for each in data.targets])
            with np.errstate(over="ignore"):  # a quantile's scale leaves wild values far out
                self._targets = self.scaling.apply(values, np.float32)
            self.output = Activation("exp" if self.loss.name == "poisson" else "identity")
            if self.loss.quantile is None:
                self.objective = Objective("half_sse" if self.loss.is_squared else "poisson", "mean")
            else:
                self._targets = self._targets.clip(-_FARTHEST, _FARTHEST)
                self.objective = Objective("pinball", "mean", quantile=self.loss.quantile)
        elif len(data.targets) > 1:
            one_hot = [
                wanted_outputs(each.values, each.n_classes, sigmoid_count(each.n_classes)) for each in data.targets
            ]
            self._targets = np.hstack(one_hot, dtype=np.float32)
            self.output = Activation("sigmoid")
            self.objective = Objective("binary_cross_entropy", "mean", label_smoothing_for(statistics.priors))
        else:
            self._targets = data.targets[0].values.astype(np.int32)
            self.output = Activation("softmax")
            self.objective = Objective("cross_entropy", "mean", label_smoothing_for(statistics.priors))
        self.n_outputs = data.targets[0].n_classes if self._targets.ndim == 1 else self._targets.shape[1]
        self._priors = statistics.priors
        self._without_inputs = self.examples(Rows(np.empty((len(data), 0), np.float32)))

    def examples(self, rows: Rows) -> Examples:
        # As a loss weight, a weight counts the same in any batch. A batch's own total would cancel a rare heavy row's.
        loss_weights = self.weights.astype(np.float32) if self._is_weighted else None
        return Examples(rows, self._targets, loss_weights=loss_weights)

    def wanted(self, rows: Array) -> Array:
        """Return the outputs that these rows should have, as (rows, outputs)."""
        return self._without_inputs.target_matrix(rows, self.n_outputs).astype(float)

    def residuals(self, logits: Array, rows: Array, smoothing: float = 0.0) -> Array:
        """Return (rows, outputs) errors, weighted so that their squares add up to the mean squared error."""
        wanted = smoothed(self.wanted(rows), smoothing, self.objective.loss)
        shares = self.weights[rows] / self.weights[rows].sum()
        return np.asarray((self.output(logits.astype(float)) - wanted) * np.sqrt(shares)[:, None])

    def validation_error(self, logits: Array, rows: Array) -> float:
        """Return the error that chooses an epoch. For numeric targets it is their loss, over the baseline's.

        For classes it is the Brier score, since by log loss a few bold mistakes would decide. That is from the smoothed
        labels, or a member would be best while it had not yet learned a rare class's floor.
        """
        if self.loss.is_squared:
            return float(np.square(self.residuals(logits, rows, self.objective.label_smoothing)).sum())
        return self.relative_loss(self.numeric_outputs(logits), rows)

    def is_mostly_noise(self, error: float) -> bool:
        """Return whether a network with this `validation_error` has learned something, and still misses most."""
        least, most = _NOISY_SHARES
        is_variance = self.loss.quantile is None
        return is_variance and least * self._baseline_error < error < most * self._baseline_error

    @cached_property
    def _baseline_error(self) -> float:
        if self.scaling:
            return self.n_outputs
        priors = self._priors
        if len(priors) > 1:
            priors = [each[-sigmoid_count(len(each)) :] for each in priors]
        variance = sum(prior * (1 - prior) for each in priors for prior in each)
        return (1 - self.objective.label_smoothing) ** 2 * variance

    @np.errstate(over="ignore")  # the bounds take it back
    def numeric_outputs(self, logits: Array) -> Array:
        """Return the predictions in the networks' scale, within the targets' bounds."""
        assert self.scaling
        bounds = np.array([(each.lower, each.upper) for each in self.numeric_targets]).T
        return np.asarray(self.output(logits.astype(float)).clip(*self.scaling.apply(bounds, np.float64)))

    def relative_loss(self, outputs: Array, rows: Array) -> float:
        """Return the loss of some `numeric_outputs`, where each target adds about 1 if it does as the baseline does."""
        return self._mean_loss(outputs, rows) * self.n_outputs / (self._loss_of_baseline or 1)

    def _mean_loss(self, outputs: Array, rows: Array) -> float:
        losses = self.loss.row_losses(self.wanted(rows), outputs).sum(axis=1)
        return float(np.average(losses, weights=self.weights[rows]))

    @cached_property
    def _loss_of_baseline(self) -> float:
        return self._mean_loss(self.output(np.zeros(self.n_outputs)), np.arange(len(self.weights)))

    @property
    def baseline_loss(self) -> float:
        """The engines' loss for always predicting the numeric targets' baselines."""
        if self.loss.is_squared:
            return self.n_outputs / 2
        return self._loss_of_baseline if self.loss.name == "quantile" else self._loss_of_baseline / 2


def label_smoothing_for(priors: Sequence[Sequence[float]]) -> float:
    """Return the label smoothing for targets with these class priors: less where it would drown a rare class."""
    rarity = min(float(each[each > 0].min() / each.mean()) for each in map(np.array, priors))
    return min(LABEL_SMOOTHING, max(0.01, rarity / 2))
