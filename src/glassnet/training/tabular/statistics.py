"""Statistics of all of a table's rows, which can be worked out a shard at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.regression_loss import weighted_quantile
from glassnet.data.targets import ClassTarget, NumericTarget, TargetSummary, mean_and_deviation
from glassnet.scaling import Scaling


@dataclass(frozen=True, eq=False)
class DatasetStats:
    """What a fit must know of all the rows. Those of a table's shards merge into the table's."""

    n_rows: int
    mean_weight: float
    targets: list[TargetSummary]
    deviations: Array  # of each numeric target
    category_counts: Mapping[str, tuple[list[str], Array]] | None = None  # where a sample cannot give them
    category_weights: Mapping[str, Array] | None = None  # beside those, the sums of any sample weights

    @classmethod
    def of(cls, data: Dataset) -> "DatasetStats":
        weights = None
        mean_weight = 1.0
        if data.weights is not None:
            heaviest = float(data.weights.max())
            weights = data.weights / heaviest  # so that no sum overflows
            mean_weight = heaviest * float(weights.mean())
        numeric = [each.values for each in data.targets if each.labels is None]
        deviations = mean_and_deviation(np.column_stack(numeric), weights)[1] if numeric else np.empty(0)
        targets = [each.summarize(weights) for each in data.targets]
        return cls(len(data), mean_weight, targets, deviations)

    @classmethod
    def merge(cls, parts: Sequence["DatasetStats"]) -> "DatasetStats":
        first = parts[0]
        n_rows = sum(part.n_rows for part in parts)
        weights = np.array([part.mean_weight * (part.n_rows / n_rows) for part in parts])
        shares = weights / weights.sum()
        targets: list[TargetSummary] = []
        if first.priors:
            for index, target in enumerate(first.targets):
                assert isinstance(target, ClassTarget)
                priors = np.average([part.priors[index] for part in parts], axis=0, weights=shares)
                targets.append(replace(target, priors=priors.tolist()))
            return replace(first, n_rows=n_rows, mean_weight=float(weights.sum()), targets=targets)

        # Two rows, one deviation to each side, have a part's mean and deviation.
        stand_ins = np.array([part.means + side * part.deviations for part in parts for side in (-1, 1)])
        means, deviations = mean_and_deviation(stand_ins, shares.repeat(2))
        for index, mean in enumerate(means.tolist()):
            own = [part.numeric_targets[index] for part in parts]
            lower = min(each.lower for each in own)
            upper = max(each.upper for each in own)
            merged = replace(own[0], mean=mean, lower=lower, upper=upper)
            if merged.at_quantile is not None:  # each shard is a random sample, so their quantiles nearly agree
                quantiles = np.array([each.at_quantile for each in own])
                merged = replace(merged, at_quantile=weighted_quantile(quantiles, 0.5, shares))
            targets.append(merged)
        return cls(n_rows, float(weights.sum()), targets, deviations)

    @property
    def priors(self) -> list[list[float]]:
        return [each.priors for each in self.targets if isinstance(each, ClassTarget)]

    @property
    def numeric_targets(self) -> list[NumericTarget]:
        return [each for each in self.targets if isinstance(each, NumericTarget)]

    @property
    def means(self) -> Array:
        return np.array([each.mean for each in self.numeric_targets])

    @property
    def scaling(self) -> Scaling | None:
        """What scales the numeric targets, so that a logit of 0 predicts the baseline."""
        targets = self.numeric_targets
        if not targets:
            return None
        if targets[0].loss.name == "poisson":
            return Scaling(np.zeros(len(targets)), self.means)
        return Scaling(np.array([each.baseline for each in targets]), self.deviations)
