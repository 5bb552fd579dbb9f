"""For two classes, how well the rows are ranked: precision against recall, the gains, and a table of thresholds."""

import numpy as np
from matplotlib.axes import Axes

from glassnet.evaluation.metrics import TargetPredictions
from glassnet.evaluation.ranking import Ranking
from glassnet.report.style import BLUE, LEFT_TO_RIGHT, LIGHT_GREY, ORANGE, label, legend, percentage_axes

_GRID = np.linspace(0, 1, 101)
_THRESHOLDS = 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9
_MOST_THRESHOLDS = 7
_PRECISION_TOPS = 0.04, 0.2, 1  # so that a very rare class's curve does not lie flat on the axis


def precision_recall_curve(predictions: TargetPredictions, name: str, ax: Axes) -> None:
    """Draw the precision at which each recall is first reached, and the share that a random ranking has."""
    ranking = predictions.positive_ranking
    precisions = ranking.precision[ranking.recall.searchsorted(_GRID[1:] - 1e-12)]
    ax.axhline(ranking.precision[-1], color=LIGHT_GREY, linewidth=1)
    lines = ax.plot(_GRID, [precisions[0], *precisions], color=BLUE, linewidth=1.7, clip_on=False)
    labels = [f"{label(name, 14)}{LEFT_TO_RIGHT}: average precision {ranking.average_precision:.3f}"]
    probability = _own_threshold(predictions)
    if (index := ranking.last_reaching(probability)) is not None:
        lines += ax.plot(ranking.recall[index], ranking.precision[index], "o", color=ORANGE, clip_on=False)
        labels.append(f"a threshold of {probability:.3g}")
    legend(ax, lines, labels)
    highest = max(np.max(line.get_ydata()) for line in lines)
    percentage_axes(ax, "recall", "precision", min(top for top in _PRECISION_TOPS if top >= highest))


def gains_curve(predictions: TargetPredictions, name: str, ax: Axes) -> None:
    """Draw the share of the class that is among the top-ranked rows, between a random ranking's and a perfect one's."""
    ranking = predictions.positive_ranking
    grid = _GRID**2  # finer where the curve is steep
    ax.plot([0, 1], [0, 1], color=LIGHT_GREY, linewidth=1)
    [perfect] = ax.plot([0, ranking.precision[-1], 1], [0, 1, 1], "--", color=LIGHT_GREY, linewidth=1, clip_on=False)
    [line] = ax.plot(grid, ranking.caught_in_top(grid), color=BLUE, linewidth=1.7, clip_on=False)
    caught = ranking.caught_in_top(np.array([0.1, 0.2]))
    legend(ax, [line, perfect], [f"{caught[0]:.0%} in the top 10%, {caught[1]:.0%} in the top 20%", "perfect"])
    percentage_axes(ax, "share of the rows, from the top", f"share of {label(name, 16)} caught")


def threshold_rows(predictions: TargetPredictions) -> list[dict[str, str | bool]]:
    """Return what some round thresholds give, and the model's own."""
    ranking = predictions.positive_ranking
    own = _own_threshold(predictions)
    share = ranking.precision[-1]
    useful = [each for each in _THRESHOLDS if share / 3 <= each <= ranking.thresholds[0]]
    if len(useful) > _MOST_THRESHOLDS:
        useful = useful[::2]
    miss_cost = predictions.threshold.miss_cost if predictions.threshold else None
    return [_threshold_row(ranking, each, miss_cost) | {"is_own": each == own} for each in sorted({*useful, own})]


def _threshold_row(ranking: Ranking, threshold: float, miss_cost: float | None) -> dict[str, str | bool]:
    index = ranking.last_reaching(threshold)
    share = ranking.precision[-1]
    flagged, recall = (0.0, 0.0) if index is None else (ranking.flagged[index], ranking.recall[index])
    false_alarms = flagged - recall * share
    misses = (1 - recall) * share
    return {
        "threshold": f"{threshold:.3g}",
        "miss_cost": f"{(1 - threshold) / threshold:.3g}" if threshold else "any",
        "flagged": f"{flagged:.1%}",
        "recall": f"{recall:.1%}",
        "precision": "n/a" if index is None else f"{ranking.precision[index]:.1%}",
        "cost": f"{false_alarms + miss_cost * misses:z.3f}" if miss_cost else "",
    }


def _own_threshold(predictions: TargetPredictions) -> float:
    return predictions.threshold.probability if predictions.threshold else 0.5
