"""What the members learn: the answers as an engine takes them, and how far some outputs are from those."""

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.descent import Objective
from glassnet.core.losses import smoothed
from glassnet.engines.contract import Examples
from glassnet.model import sigmoid_count, wanted_outputs
from glassnet.rows import Rows
from glassnet.tables.dataset import Dataset
from glassnet.training.tabular.totals import Totals

LABEL_SMOOTHING = 0.05


class Goal:
    """One target's classes have a softmax, several targets' have sigmoids, and quantities are standardised."""

    def __init__(self, data: Dataset, totals: Totals) -> None:
        """The `totals` are of all the rows, of which `data` may be only some."""
        [first, *others], self.scaling, self.has_negatives = data.answers, totals.scaling, totals.has_negatives
        self.weights = np.ones(len(data)) if data.weights is None else data.weights / totals.mean_weight
        self._is_weighted = data.weights is not None
        if self.scaling:
            values = np.column_stack([each.values for each in data.answers])
            self._targets, output = self.scaling.apply(values, np.float32), "identity"
            self.objective = Objective("half_sse", "mean")
        elif others:
            hot = [wanted_outputs(each.values, each.classes, sigmoid_count(each.classes)) for each in data.answers]
            self._targets, output = np.hstack(hot, dtype=np.float32), "sigmoid"
            self.objective = Objective("binary_cross_entropy", "mean", smoothing_for(totals.class_shares))
        else:
            self._targets, output = first.values.astype(np.int32), "softmax"
            self.objective = Objective("cross_entropy", "mean", smoothing_for(totals.class_shares))
        self.output = Activation(output)
        self.outputs = first.classes if output == "softmax" else self._targets.shape[1]
        self._answers = self.examples(Rows(np.empty((len(data), 0), np.float32)))

    def examples(self, rows: Rows) -> Examples:
        # As emphasis, a weight counts the same in any batch. A batch's own total would cancel a rare heavy row's.
        return Examples(
            rows, self._targets, loss_weights=self.weights.astype(np.float32) if self._is_weighted else None
        )

    def truth(self, rows: Array) -> Array:
        return self._answers.target_matrix(rows, self.outputs).astype(float)

    def misses(self, nets: Array, rows: Array, smoothing: float = 0.0) -> Array:
        """(rows, outputs), weighted so that their squares add up to the mean squared error."""
        truth = smoothed(self.truth(rows), smoothing, self.objective.loss)
        shares = self.weights[rows] / self.weights[rows].sum()
        return np.asarray((self.output(nets.astype(float)) - truth) * np.sqrt(shares)[:, None])

    def error(self, nets: Array, rows: Array) -> float:
        """Squared error, which for classes is the Brier score. By log loss, a few bold mistakes would decide.

        It is from the smoothed labels, or a member would be best while it had not yet learned a rare class's floor.
        """
        return float(np.square(self.misses(nets, rows, self.objective.label_smoothing)).sum())


def smoothing_for(totals: list[Array]) -> float:
    """Less where it would otherwise drown a rare class. `totals` has the size of each target's classes."""
    rarity = min(float(each[each > 0].min() / each.mean()) for each in totals)
    return min(LABEL_SMOOTHING, max(0.01, rarity / 2))
