"""From trained members to one model's parts, by what they did on their held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.intervals import Intervals
from glassnet.training.tabular.calibration import calibrate
from glassnet.training.tabular.goal import Goal

# How strongly two styles' shares are drawn toward a half each. It fades with the root of the rows.
EVEN_PULL = 0.5


@dataclass(eq=False)
class Judged:
    """One style's held-out rows and its nets on them, member after member. The styles have their folds in one order."""

    rows: Array
    nets: Array


def recalibrate(networks: Sequence[Parameters], judged: Judged, goal: Goal) -> None:
    """Fold the calibration into the networks' last layers, and apply it to the nets."""
    factors, shifts = calibrate(judged.nets, goal.truth(judged.rows), goal.weights[judged.rows], goal.output.name)
    judged.nets = judged.nets * factors + shifts
    for last in (network.layers[-1] for network in networks):
        last.weights *= factors.astype(np.float32)
        last.biases = (last.biases * factors + shifts).astype(np.float32)


def style_shares(styles: Sequence[Judged], goal: Goal) -> list[float]:
    """The mixture of one style or two with the least squared error."""
    if len(styles) == 1:
        return [1.0]
    rows = _shared_rows(styles)
    first, second = (goal.misses(each.nets[: len(rows)], rows) for each in styles)
    pull = EVEN_PULL * float((first**2 + second**2).mean(axis=0).sum()) / 2 * len(rows) ** 0.5 + 1e-300
    share = float(
        np.clip(((second * (second - first)).sum() + pull) / (((second - first) ** 2).sum() + 2 * pull), 0, 1)
    )
    return [share, 1 - share]


def intervals(styles: Sequence[Judged], shares: Sequence[float], goal: Goal) -> list[Intervals]:
    """One for each target that is a quantity."""
    if not goal.scaling:
        return []
    rows = _shared_rows(styles)
    blend = np.sum([share * each.nets[: len(rows)] for share, each in zip(shares, styles, strict=True)], axis=0)
    predictions, truth = goal.scaling.undo(blend), goal.scaling.undo(goal.truth(rows))
    by_target = zip(predictions.T, truth.T, goal.has_negatives, strict=True)
    return [Intervals.fit(guess, value, goal.weights[rows], is_signed) for guess, value, is_signed in by_target]


def _shared_rows(styles: Sequence[Judged]) -> Array:
    return min((each.rows for each in styles), key=len)
