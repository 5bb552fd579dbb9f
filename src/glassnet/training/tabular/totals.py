"""What a fit must know of all its rows' answers. The totals of a table's shards merge into the table's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.scaling import Scaling
from glassnet.tables.dataset import Dataset
from glassnet.tables.targets import Classes, Quantity, Target, mean_and_deviation


@dataclass(frozen=True, eq=False)
class Totals:
    rows: int
    mean_weight: float
    targets: list[Target]
    deviations: Array  # of each target that is a quantity
    has_negatives: list[bool]

    @classmethod
    def of(cls, data: Dataset) -> "Totals":
        heaviest = 1.0 if data.weights is None else float(data.weights.max())
        weights = None if data.weights is None else data.weights / heaviest  # so that no sum overflows
        amounts = [each.values for each in data.answers if each.labels is None]
        deviations = mean_and_deviation(np.column_stack(amounts), weights)[1] if amounts else np.empty(0)
        targets, has_negatives = [each.summary(weights) for each in data.answers], [each.min() < 0 for each in amounts]
        mean_weight = heaviest * (1.0 if weights is None else float(weights.mean()))
        return cls(len(data), mean_weight, targets, deviations, list(map(bool, has_negatives)))

    @classmethod
    def merged(cls, parts: Sequence["Totals"]) -> "Totals":
        rows = sum(part.rows for part in parts)
        weights = np.array([part.mean_weight * (part.rows / rows) for part in parts])
        shares, (first, *_) = weights / weights.sum(), parts
        if not len(first.deviations):
            by_target = zip(*(part.class_shares for part in parts), strict=True)
            mixed = (np.average(each, axis=0, weights=shares).tolist() for each in by_target)
            targets: list[Target] = [
                replace(target, shares=each)
                for target, each in zip(first.targets, mixed, strict=True)
                if isinstance(target, Classes)
            ]
            return replace(first, rows=rows, mean_weight=float(weights.sum()), targets=targets)
        # Two rows, one deviation to each side, have a part's mean and deviation.
        stand_ins = np.array([part.means + side * part.deviations for part in parts for side in (-1, 1)])
        means, deviations = mean_and_deviation(stand_ins, shares.repeat(2))
        targets = [Quantity(target.name, mean) for target, mean in zip(first.targets, means.tolist(), strict=True)]
        has_negatives = [any(each) for each in zip(*(part.has_negatives for part in parts), strict=True)]
        return cls(rows, float(weights.sum()), targets, deviations, has_negatives)

    @property
    def class_shares(self) -> list[Array]:
        return [np.array(each.shares) for each in self.targets if isinstance(each, Classes)]

    @property
    def means(self) -> Array:
        return np.array([each.mean for each in self.targets if isinstance(each, Quantity)])

    @property
    def scaling(self) -> Scaling | None:
        return Scaling(self.means, self.deviations) if len(self.deviations) else None
