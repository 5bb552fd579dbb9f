"""A score with its uncertainty, against the baseline's."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.data.targets import Targets
from glassnet.evaluation.metrics import (
    LEAST_PROBABILITY,
    TargetPredictions,
)
from glassnet.preprocessing.features import LARGEST

_Z = 1.96  # for 95%
_MANY_ERRORS = 30


def row_losses(answers: Targets, outputs: Array, are_probabilities: bool) -> Array:
    """The squared error, the log loss, or 1 for each mistake."""
    if not answers.n_classes:
        return np.asarray((outputs - answers.values).clip(-LARGEST, LARGEST) ** 2)
    if not are_probabilities:
        return np.asarray(outputs.argmax(axis=1) != answers.values, float)
    chances = outputs[np.arange(len(outputs)), answers.values.clip(0, outputs.shape[1] - 1)]
    return np.asarray(-np.log(np.where(answers.values < outputs.shape[1], chances, 0).clip(LEAST_PROBABILITY)))


@dataclass(frozen=True)
class Verdict:
    """Of the accuracy, or the RMSE. The range holds the long-run score about 19 times in 20."""

    score: float
    low: float
    high: float
    baseline: float
    lead: int  # 1 if it is clearly better than the baseline, −1 if clearly worse, and otherwise 0
    has_better_chances: bool  # its log loss is clearly better
    is_shaky: bool = False  # a few large errors make up the RMSE, so that the range may be too narrow


def verdict(pooled: TargetPredictions, gives_probabilities: bool) -> Verdict:
    answers, groups = pooled.targets, pooled.groups

    def lead(are_probabilities: bool) -> int:
        ours, theirs = (row_losses(answers, each, are_probabilities) for each in (pooled.outputs, pooled.baseline))
        gain, margin = _mean_and_margin(theirs - ours, groups)
        return int(np.sign(gain)) if abs(gain) > margin else 0

    ours, theirs = (row_losses(answers, each, False) for each in (pooled.outputs, pooled.baseline))
    mean, margin = _mean_and_margin(ours, groups)
    if not answers.n_classes:
        shares = ours / (ours.sum() or 1)
        counting = 1 / (np.square(shares).sum() or 1e-9)  # how many rows the error is really spread over
        factor = math.exp(min(margin * (1 + 3 / counting) / mean / 2, 10)) if mean else 1.0  # so that it stays above 0
        low, high, baseline = mean**0.5 / factor, mean**0.5 * factor, float(theirs.mean()) ** 0.5
        is_shaky = counting < min(_MANY_ERRORS, len(ours) / 6)
        return Verdict(mean**0.5, low, high, baseline, lead(False) * (not low < baseline < high), False, is_shaky)
    units = len(ours) if groups is None else len(np.unique(groups))
    rows = float(np.clip(mean * (1 - mean) * (_Z / margin) ** 2, units, len(ours))) if margin else units
    low, high = wilson(np.array(1 - mean), np.array(rows))
    is_better = gives_probabilities and lead(True) > 0
    return Verdict(1 - mean, float(low), float(high), 1 - theirs.mean(), lead(False), is_better)


def wilson(shares: Array, counts: Array) -> tuple[Array, Array]:
    """His interval for a share of so many draws, which has some width even at 0 or 1."""
    middles = (shares + _Z**2 / (2 * counts)) / (1 + _Z**2 / counts)
    halves = _Z * np.sqrt(shares * (1 - shares) / counts + (_Z / (2 * counts)) ** 2) / (1 + _Z**2 / counts)
    return (middles - halves).clip(0), (middles + halves).clip(max=1)


def _mean_and_margin(values: Array, groups: Array | None) -> tuple[float, float]:
    """Rows of one group err together, so each group counts as one draw."""
    size = float(np.abs(values).max()) or 1.0
    deviations = (values - values.mean()) / size
    sums = deviations if groups is None else np.bincount(np.unique(groups, return_inverse=True)[1], deviations)
    if len(sums) < 2:
        return float(values.mean()), math.inf
    widening = len(sums) / (len(sums) - 1) * (1 + 2.5 / (len(sums) - 1)) ** (groups is not None)  # near Student's t
    return float(values.mean()), _Z * math.sqrt(float(np.square(sums).sum()) * widening) / len(values) * size
