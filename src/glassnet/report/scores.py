"""Plots of predictions against answers. They show counts and curves on fixed grids, never single rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter

from glassnet.core import Array
from glassnet.evaluation.metrics import (
    TargetPredictions,
    area_under_roc,
)
from glassnet.inspection.verdict import wilson
from glassnet.report.style import BLUE, COUNTS, INK, RULE, SOFT, legend, plain, series, tidy_numbers

MOST_CLASSES, _MOST_CURVES, _BINS = 30, 4, 24


def names_of(pooled: TargetPredictions) -> list[str]:
    return [str(label) for label in ([] if pooled.targets.labels is None else pooled.targets.labels)]


def shown_classes(pooled: TargetPredictions) -> Array:
    """The commonest among the answers and the predictions."""
    counts = np.bincount(np.append(pooled.targets.values, pooled.outputs.argmax(axis=1)))
    return np.sort(np.argsort(-counts, kind="stable")[: min(MOST_CLASSES, np.count_nonzero(counts))])


def confusion(ax: Axes, pooled: TargetPredictions) -> None:
    truth, chosen, classes, names = (
        pooled.targets.values,
        pooled.outputs.argmax(axis=1),
        shown_classes(pooled),
        names_of(pooled),
    )
    counts = np.array([np.bincount(chosen[truth == each], minlength=len(names))[classes] for each in classes])
    shares = counts / np.bincount(truth, minlength=len(names))[classes, None].clip(1)
    ax.pcolormesh(
        np.ma.masked_equal(shares, 0), cmap=COUNTS, norm=PowerNorm(0.6, 0, 1), edgecolors="white", linewidth=0.6
    )
    for row, column in np.argwhere(counts):
        count, size = int(counts[row, column]), 8.5 if len(classes) <= 6 else 7
        text = f"{count:,}" if count < (1e6 if len(classes) <= 4 else 1000) else f"{count / 1000:.0f}k"
        ax.text(
            column + 0.5,
            row + 0.5,
            text,
            ha="center",
            va="center",
            size=size,
            color="white" if shares[row, column] > 0.3 else INK,
        )
    middles, labels = np.arange(len(classes)) + 0.5, [plain(names[each], 18) for each in classes]
    fits = max(map(len, labels)) * len(classes) <= (27 if len(classes) <= 10 else 80) and all(map(str.isascii, labels))
    if fits or max(map(len, labels)) <= 2:
        ax.set_xticks(middles, labels)
    else:  # a row's number stands for its name
        ax.set_xticks(middles, [str(number + 1) for number in range(len(classes))])
        labels = [f"{label}\u200e · {number + 1}" for number, label in enumerate(labels)]
    ax.set_yticks(middles, labels)
    ax.set(xlabel="predicted", ylabel="actual", ylim=(len(classes), 0))
    ax.tick_params(length=0)
    ax.set_facecolor("#f6f8fb")
    ax.spines[:].set_visible(False)


def roc(ax: Axes, pooled: TargetPredictions) -> None:
    """Of many classes, the hardest to tell from the rest."""
    truth, names, present = pooled.targets.values, names_of(pooled), np.unique(pooled.targets.values)
    areas = {each: area_under_roc(truth == each, pooled.outputs[:, each]) for each in present[len(names) == 2 :]}
    hardest, grid = sorted(areas, key=areas.__getitem__)[:_MOST_CURVES], np.linspace(0, 1, 81) ** 2
    ax.plot([0, 1], [0, 1], color=RULE, linewidth=1)
    lines = []
    for index, each in enumerate(hardest):
        order = np.argsort(-pooled.outputs[:, each])
        ends = np.flatnonzero(np.diff(pooled.outputs[order, each], append=-1))  # rows that tie are passed together
        false, true = (
            np.append(0, np.cumsum(is_in[order])[ends] / is_in.sum()) for is_in in (truth != each, truth == each)
        )
        lines += ax.plot([0, *grid], [0, *np.interp(grid, false, true)], clip_on=False, **series(index))
    legend(ax, lines, (f"{plain(names[each], 18)}\u200e: AUC {areas[each]:.3f}" for each in hardest))
    _as_percentages(ax, "false alarms, of the other rows", "found, of the class's rows")


def calibration(ax: Axes, pooled: TargetPredictions) -> None:
    """Of the second of two classes, or else of the predicted one."""
    truth, outputs = pooled.targets.values, pooled.outputs
    chosen = np.ones(len(truth), int) if outputs.shape[1] == 2 else outputs.argmax(axis=1)
    said, came_true = outputs[np.arange(len(truth)), chosen], truth == chosen
    edges, groups = np.linspace(0, 1, 11 if len(truth) >= 500 else 6)[1:-1], list[Array]()
    for rows in (np.flatnonzero(np.digitize(said, edges) == each) for each in range(len(edges) + 1)):
        groups += [np.append(groups.pop(), rows) if groups and len(groups[-1]) < 5 else rows] if len(rows) else []
    if len(groups) > 1 and len(groups[-1]) < 5:
        groups[-2:] = [np.concatenate(groups[-2:])]
    x, y, counts = np.array([(said[rows].mean(), came_true[rows].mean(), len(rows)) for rows in groups]).T
    ax.plot([0, 1], [0, 1], color=RULE, linewidth=1)
    ax.vlines(x, *wilson(y, counts), BLUE, alpha=0.35, linewidth=2.5)
    ax.plot(x, y, "o", color=BLUE, markersize=4.5, clip_on=False)
    subject = f"of {plain(names_of(pooled)[1], 20)}" if outputs.shape[1] == 2 else "of the predicted class"
    _as_percentages(ax, f"stated probability {subject}", "how often it came true")


def _as_percentages(ax: Axes, x_label: str, y_label: str) -> None:
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel=x_label, ylabel=y_label, xticks=np.arange(5) / 4, yticks=np.arange(5) / 4)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))


def predicted(ax: Axes, pooled: TargetPredictions) -> None:
    edges = bin_edges(np.append(pooled.targets.values, pooled.outputs), _BINS)
    _counts(ax, pooled.targets.values, pooled.outputs, edges, edges)
    ax.plot(edges[[0, -1]], edges[[0, -1]], "--", color=SOFT, linewidth=1)
    ax.set(xlabel="actual", ylabel="predicted")


def residuals(ax: Axes, pooled: TargetPredictions) -> None:
    errors = pooled.targets.values - pooled.outputs
    _counts(
        ax, pooled.outputs, errors, bin_edges(pooled.outputs, _BINS), bin_edges(np.append(errors, -errors), _BINS + 1)
    )
    ax.axhline(0, linestyle="--", color=SOFT, linewidth=1)
    ax.set(xlabel="predicted", ylabel="actual − predicted")


def bin_edges(values: Array, count: int) -> Array:
    """A few wild values would squeeze all the others into one bin, so they go into the outer ones."""
    low, high = np.quantile(values, [0.002, 0.998])
    margin = (high - low) / 25 or max(1, abs(high))
    return np.linspace(low - margin, high + margin, count + 1)


def _counts(ax: Axes, x: Array, y: Array, x_edges: Array, y_edges: Array) -> None:
    counts, _, _ = np.histogram2d(x.clip(*x_edges[[0, -1]]), y.clip(*y_edges[[0, -1]]), [x_edges, y_edges])
    mesh = ax.pcolormesh(x_edges, y_edges, np.ma.masked_equal(counts.T, 0), cmap=COUNTS, norm=PowerNorm(0.6, 0))
    bar = ax.figure.colorbar(
        mesh, ax=ax, label="rows", aspect=25, ticks=np.unique(np.ceil(counts.max() * np.array([0.01, 0.3, 1])))
    )
    bar.outline.set_visible(False)
    tidy_numbers(ax.xaxis, ax.yaxis)
