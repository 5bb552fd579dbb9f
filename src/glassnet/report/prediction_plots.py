"""Plots of the test predictions against the actual values, with any sample weights.

They show counts and curves on fixed grids, and never single rows.
"""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from glassnet.core import Array
from glassnet.evaluation.metrics import TargetPredictions, distinct_rows
from glassnet.inspection.confidence_intervals import binomial_sample_size, wilson_interval
from glassnet.inspection.inspector import Inspector
from glassnet.preprocessing.personal import may_be_personal
from glassnet.preprocessing.vocabulary import FEWEST_WRITTEN
from glassnet.report.ranking import gains_curve, precision_recall_curve
from glassnet.report.style import (
    BLUE,
    COUNT_COLOURS,
    GREY,
    INK,
    LEFT_TO_RIGHT,
    LIGHT_GREY,
    Plot,
    bin_edges,
    format_ticks,
    is_drawable,
    label,
    legend,
    line_style,
    percentage_axes,
)

MOST_CLASSES = 30  # in a confusion matrix
_MOST_ROC_CURVES = 4
_FEWEST_IN_BIN = 5  # rows, in a calibration curve
_BINS = 24


def available(inspector: Inspector, target: int) -> dict[str, Plot]:
    """Return the plots that one target's test predictions allow, by name."""
    if not inspector.has_enough_test_rows:
        return {}
    predictions = inspector.predictions[target]
    if not predictions.targets.n_classes:
        if not is_drawable(predictions.targets.values, predictions.outputs):
            return {}
        return {"predicted": partial(_predicted, predictions), "residuals": partial(_residuals, predictions)}
    plots: dict[str, Plot] = {"confusion": partial(_confusion_matrix, predictions)}
    if predictions.can_rank:
        name = class_names(predictions)[predictions.positive or 0]
        plots["precision_recall"] = partial(precision_recall_curve, predictions, name)
        plots["gains"] = partial(gains_curve, predictions, name)
    if predictions.has_probabilities and np.ptp(predictions.targets.values):
        plots["roc"] = partial(_roc_curves, predictions)
        plots["calibration"] = partial(_calibration_curve, predictions)
    return plots


def class_names(predictions: TargetPredictions) -> list[str]:
    """Return the labels as text. A rare one that only the test rows have may be anything, so it gets a number."""
    assert predictions.targets.labels is not None
    names = [str(each) for each in predictions.targets.labels]
    n_rows = np.bincount(predictions.targets.values, minlength=len(names))
    for number, code in enumerate(np.flatnonzero(~distinct_rows(predictions.baseline).any(axis=0)), 1):
        if n_rows[code] < FEWEST_WRITTEN or may_be_personal(names[code]):
            names[code] = f"new class {number}"
    return names


def shown_classes(predictions: TargetPredictions) -> Array:
    """Return the classes that are most frequent among the actual and the predicted ones."""
    counts = np.bincount(np.append(predictions.targets.values, predictions.choices))
    n_shown = min(MOST_CLASSES, np.count_nonzero(counts))
    return np.sort(np.argsort(-counts, kind="stable")[:n_shown])


def row_weights(predictions: TargetPredictions) -> Array:
    """Return what each row counts for: its sample weight, scaled to a mean of 1."""
    weights = predictions.weights
    return np.ones(len(predictions.outputs)) if weights is None else weights / weights.mean()


def _confusion_matrix(predictions: TargetPredictions, ax: Axes) -> None:
    actual = predictions.targets.values
    predicted = predictions.choices
    weights = row_weights(predictions)
    names = class_names(predictions)
    classes = shown_classes(predictions)

    counts = np.zeros((len(classes), len(classes)))
    shares = np.zeros_like(counts)  # of the actual class
    for row, each in enumerate(classes):
        is_actual = actual == each
        if is_actual.any():
            counts[row] = np.bincount(predicted[is_actual], weights[is_actual], len(names))[classes]
            shares[row] = counts[row] / weights[is_actual].sum()

    cells = np.ma.masked_equal(shares, 0)
    ax.pcolormesh(cells, cmap=COUNT_COLOURS, norm=PowerNorm(0.6, 0, 1), edgecolors="white", linewidth=0.6)
    size = 8.5 if len(classes) <= 6 else 7
    for row, column in np.argwhere(counts):
        text = _format_count(counts[row, column], len(classes))
        colour = "white" if shares[row, column] > 0.3 else INK
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=size, color=colour)

    _label_classes(ax, [label(names[each], 18) for each in classes])
    ax.set(xlabel="predicted", ylabel="actual", ylim=(len(classes), 0))
    ax.tick_params(length=0)
    ax.set_facecolor("#f6f8fb")
    ax.spines[:].set_visible(False)


def _format_count(count: float, n_classes: int) -> str:
    if count <= 0.5:  # of rows with little weight
        return "<1"
    most = 1e6 if n_classes <= 4 else 1000  # that fits in a cell
    return f"{count:,.0f}" if count < most else f"{count / 1000:.0f}k"


def _label_classes(ax: Axes, labels: list[str]) -> None:
    """Name the rows and the columns of a confusion matrix. Where names do not fit, a row's number stands for one."""
    middles = np.arange(len(labels)) + 0.5
    longest = max(len(each) for each in labels)
    room = 27 if len(labels) <= 10 else 80  # characters
    fits = longest * len(labels) <= room and all(each.isascii() for each in labels)
    if fits or longest <= 2:
        ax.set_xticks(middles, labels)
        ax.set_yticks(middles, labels)
    else:
        ax.set_xticks(middles, [str(number) for number in range(1, len(labels) + 1)])
        ax.set_yticks(middles, [f"{each}{LEFT_TO_RIGHT} · {number}" for number, each in enumerate(labels, 1)])


def _roc_curves(predictions: TargetPredictions, ax: Axes) -> None:
    """Draw the positive one of two classes, or else those that are hardest to tell from the rest."""
    names = class_names(predictions)
    areas = predictions.areas
    classes = list(areas) if predictions.positive is None else [predictions.positive]
    hardest = sorted(classes, key=lambda each: areas[each])[:_MOST_ROC_CURVES]

    ax.plot([0, 1], [0, 1], color=LIGHT_GREY, linewidth=1)
    grid = np.linspace(0, 1, 81) ** 2  # finer where the curve is steep
    lines = []
    for number, each in enumerate(hardest):
        ranking = predictions.ranking(each)
        false_rates = ranking.false_positives / ranking.false_positives[-1]
        heights = np.interp(grid, np.append(0, false_rates), np.append(0, ranking.recall))
        lines += ax.plot([0, *grid], [0, *heights], clip_on=False, **line_style(number))
    legend(ax, lines, [f"{label(names[each], 18)}{LEFT_TO_RIGHT}: AUC {areas[each]:.3f}" for each in hardest])
    percentage_axes(ax, "false positive rate", "true positive rate")


def _calibration_curve(predictions: TargetPredictions, ax: Axes) -> None:
    """Draw the probability of the positive one of two classes, or else of the predicted one."""
    actual = predictions.targets.values
    outputs = predictions.outputs
    weights = predictions.weights
    if predictions.positive is not None:
        classes = np.full(len(actual), predictions.positive)
        x_label = f"predicted probability of {label(class_names(predictions)[predictions.positive], 16)}"
    else:
        classes = outputs.argmax(axis=1)
        x_label = "probability of the predicted class"
    probabilities = outputs[np.arange(len(actual)), classes]
    outcomes = (actual == classes).astype(float)

    means = []
    frequencies = []
    sizes = []
    for rows in _probability_bins(probabilities):
        bin_weights = None if weights is None else weights[rows]
        means.append(np.average(probabilities[rows], weights=bin_weights))
        frequencies.append(np.average(outcomes[rows], weights=bin_weights))
        sizes.append(binomial_sample_size(outcomes[rows], bin_weights))
    lows, highs = wilson_interval(np.array(frequencies), np.array(sizes))

    ax.plot([0, 1], [0, 1], color=LIGHT_GREY, linewidth=1)
    ax.vlines(means, lows, highs, BLUE, alpha=0.35, linewidth=2.5)
    ax.plot(means, frequencies, "o", color=BLUE, markersize=4.5, clip_on=False)
    percentage_axes(ax, x_label, "observed frequency")


def _probability_bins(probabilities: Array) -> list[Array]:
    """Return the rows in each of some equally wide bins. A bin with too few is joined to a neighbour."""
    n_bins = 10 if len(probabilities) >= 500 else 5
    numbers = np.digitize(probabilities, np.linspace(0, 1, n_bins + 1)[1:-1])
    bins: list[Array] = []
    for number in np.unique(numbers):
        rows = np.flatnonzero(numbers == number)
        if bins and len(bins[-1]) < _FEWEST_IN_BIN:
            rows = np.append(bins.pop(), rows)
        bins.append(rows)
    if len(bins) > 1 and len(bins[-1]) < _FEWEST_IN_BIN:
        bins[-2:] = [np.concatenate(bins[-2:])]
    return bins


def _predicted(predictions: TargetPredictions, ax: Axes) -> None:
    actual = predictions.targets.values
    edges = bin_edges(np.append(actual, predictions.outputs), _BINS)
    _histogram(ax, predictions, actual, predictions.outputs, edges, edges)
    ax.plot(edges[[0, -1]], edges[[0, -1]], "--", color=GREY, linewidth=1)
    ax.set(xlabel="actual", ylabel="predicted")


def _residuals(predictions: TargetPredictions, ax: Axes) -> None:
    residuals = predictions.targets.values - predictions.outputs
    x_edges = bin_edges(predictions.outputs, _BINS)
    y_edges = bin_edges(np.append(residuals, -residuals), _BINS + 1)  # with 0 in the middle of a bin
    _histogram(ax, predictions, predictions.outputs, residuals, x_edges, y_edges)
    ax.axhline(0, linestyle="--", color=GREY, linewidth=1)
    ax.set(xlabel="predicted", ylabel="residual (actual − predicted)")


def _histogram(ax: Axes, predictions: TargetPredictions, x: Array, y: Array, x_edges: Array, y_edges: Array) -> None:
    x = x.clip(x_edges[0], x_edges[-1])
    y = y.clip(y_edges[0], y_edges[-1])
    counts, _, _ = np.histogram2d(x, y, [x_edges, y_edges], weights=row_weights(predictions))
    mesh = ax.pcolormesh(x_edges, y_edges, np.ma.masked_equal(counts.T, 0), cmap=COUNT_COLOURS, norm=PowerNorm(0.6, 0))
    ticks = np.unique(np.ceil(np.floor(counts.max()) * np.array([0.01, 0.3, 1])))
    unit = "rows" if predictions.weights is None else "weighted rows"
    bar = ax.figure.colorbar(mesh, ax=ax, label=unit, aspect=25, ticks=ticks)
    bar.outline.set_visible(False)
    format_ticks(ax.xaxis)
    format_ticks(ax.yaxis)
