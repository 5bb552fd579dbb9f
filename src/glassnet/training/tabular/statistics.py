"""Statistics of all of a table's rows, which can be worked out a shard at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.regression_loss import weighted_quantile
from glassnet.data.targets import ClassTarget, NumericTarget, TargetSummary, mean_and_deviation
from glassnet.scaling import Scaling

_BULK = 0.9  # of the rows
_MOST_SPREAD = 3  # times the distance from the median that holds those


@dataclass(frozen=True, eq=False)
class DatasetStats:
    """What a fit must know of all the rows. Those of a table's shards merge into the table's."""

    n_rows: int
    mean_weight: float
    targets: list[TargetSummary]
    deviations: Array  # of each numeric target; for a quantile, without what a few wild values add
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
        quantile = data.targets[0].loss.quantile
        if quantile is not None:
            deviations = np.minimum(deviations, [_most_spread(values, quantile, weights) for values in numeric])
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
                deviations[index] = np.average([part.deviations[index] for part in parts], weights=shares)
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


def _most_spread(values: Array, quantile: float, weights: Array | None) -> float:
    """Return a limit to a target's scale. A quantile ignores wild values, and in their scale the rest would vanish."""
    distances = np.abs(values - weighted_quantile(values, 0.5, weights))
    is_apart = distances > 0  # or a target that is mostly 0 would have no scale
    if not is_apart.any():
        return 0.0
    share = max(_BULK, quantile, 1 - quantile)
    return _MOST_SPREAD * weighted_quantile(distances[is_apart], share, None if weights is None else weights[is_apart])
