"""The targets as the networks learn them, and how far some logits are from those."""

from collections.abc import Sequence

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


class TargetTransform:
    """Numeric targets are standardised. One target's classes have a softmax, and several targets' have sigmoids."""

    def __init__(self, data: Dataset, statistics: DatasetStats) -> None:
        """The `statistics` are of all the rows, of which `data` may be only some."""
        self.scaling = statistics.scaling
        self.numeric_targets = statistics.numeric_targets
        self.weights = np.ones(len(data)) if data.weights is None else data.weights / statistics.mean_weight
        self._is_weighted = data.weights is not None
        if self.scaling:
            values = np.column_stack([each.values for each in data.targets])
            self._targets = self.scaling.apply(values, np.float32)
            self.output = Activation("identity")
            self.objective = Objective("half_sse", "mean")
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
        """Return the squared error: for classes, the Brier score. By log loss, a few bold mistakes would decide.

        It is from the smoothed labels, or a member would be best while it had not yet learned a rare class's floor.
        """
        return float(np.square(self.residuals(logits, rows, self.objective.label_smoothing)).sum())


def label_smoothing_for(priors: Sequence[Sequence[float]]) -> float:
    """Return the label smoothing for targets with these class priors: less where it would drown a rare class."""
    rarity = min(float(each[each > 0].min() / each.mean()) for each in map(np.array, priors))
    return min(LABEL_SMOOTHING, max(0.01, rarity / 2))
