"""A score with its uncertainty, against the baseline's."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.tables.targets import Answers
from glassnet.training.tabular.scoring import LEAST_PROBABILITY, Pooled

_Z = 1.96  # for 95%


def row_losses(answers: Answers, outputs: Array, are_probabilities: bool) -> Array:
    """The squared error, the log loss, or 1 for each mistake."""
    if not answers.classes:
        return np.asarray((outputs - answers.values).clip(-1e150, 1e150) ** 2)
    if not are_probabilities:
        return np.asarray(outputs.argmax(axis=1) != answers.values, float)
    chances = outputs[np.arange(len(outputs)), answers.values.clip(0, outputs.shape[1] - 1)]
    return np.asarray(-np.log(np.where(answers.values < outputs.shape[1], chances, 0).clip(LEAST_PROBABILITY)))


@dataclass(frozen=True)
class Verdict:
    """Of the accuracy, or the RMSE. The range holds the long-run score 19 times in 20."""

    score: float
    low: float
    high: float
    baseline: float
    lead: int  # 1 if it is clearly better than the baseline, −1 if clearly worse, and otherwise 0
    has_better_chances: bool  # its log loss is clearly better


def verdict(pooled: Pooled, gives_probabilities: bool) -> Verdict:
    answers, groups = pooled.answers, pooled.groups

    def lead(are_probabilities: bool) -> int:
        ours, theirs = (row_losses(answers, each, are_probabilities) for each in (pooled.outputs, pooled.guesses))
        gain, margin = _mean_and_margin(theirs - ours, groups)
        return int(np.sign(gain)) if abs(gain) > margin else 0

    ours, theirs = (row_losses(answers, each, False) for each in (pooled.outputs, pooled.guesses))
    mean, margin = _mean_and_margin(ours, groups)
    if not answers.classes:
        factor = math.exp(min(margin / mean / 2, 10)) if mean else 1.0  # by its logarithm, so that it stays above 0
        return Verdict(mean**0.5, mean**0.5 / factor, mean**0.5 * factor, theirs.mean() ** 0.5, lead(False), False)
    units = len(ours) if groups is None else len(np.unique(groups))
    rows = float(np.clip(mean * (1 - mean) * (_Z / margin) ** 2, units, len(ours))) if margin else units
    # Wilson's interval, which has some width even with no mistake.
    middle = (1 - mean + _Z**2 / (2 * rows)) / (1 + _Z**2 / rows)
    half = _Z * math.sqrt(mean * (1 - mean) / rows + (_Z / (2 * rows)) ** 2) / (1 + _Z**2 / rows)
    is_better = gives_probabilities and lead(True) > 0
    return Verdict(1 - mean, max(0, middle - half), min(1, middle + half), 1 - theirs.mean(), lead(False), is_better)


def _mean_and_margin(values: Array, groups: Array | None) -> tuple[float, float]:
    """Rows of one group err together, so each group counts as one draw."""
    size = float(np.abs(values).max()) or 1.0
    deviations = (values - values.mean()) / size
    sums = deviations if groups is None else np.bincount(np.unique(groups, return_inverse=True)[1], deviations)
    if len(sums) < 2:
        return float(values.mean()), math.inf
    widening = len(sums) / (len(sums) - 1) * (1 + 2.5 / (len(sums) - 1)) ** (groups is not None)  # near Student's t
    return float(values.mean()), _Z * math.sqrt(float(np.square(sums).sum()) * widening) / len(values) * size
