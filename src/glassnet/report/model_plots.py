"""Plots of how a model uses its columns, and of how it was trained."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.targets import ClassTarget, Targets, TargetSummary
from glassnet.inspection.inspector import Inspector
from glassnet.inspection.layer_stats import LayerStats
from glassnet.inspection.partial_dependence import DecisionSurface, PartialDependence
from glassnet.model import Model
from glassnet.report.style import (
    BLUE,
    COLOURS,
    COUNT_COLOURS,
    GREY,
    INK,
    LIGHT_GREY,
    MARKERS,
    ORANGE,
    Plot,
    bin_edges,
    format_ticks,
    is_drawable,
    label,
    legend,
    line_style,
)
from glassnet.training.history import History, LearningCurve

_METRIC_NAMES = {
    "loss": "loss",
    "brier_score": "Brier score",
    "relative_squared_error": "MSE / variance",
    "relative_loss": "loss / baseline's",
}
_MOST_BARS = 12
_MOST_CLASSES = 4  # in a plot of partial dependence
_MOST_MARKED = 8  # points on a line
_MOST_POINTS = 300  # of a learning curve
_SURFACE_BINS = 14


# Columns


def of_columns(inspector: Inspector, target: int) -> dict[str, Plot]:
    """Return the plots of how the columns bear on one target, by name."""
    model = inspector.model
    plots: dict[str, Plot] = {}
    if inspector.importances[target] and is_drawable(list(inspector.importances[target].values())):
        plots["importance"] = partial(_importance, inspector.importances[target], _error_name(model))
    dependence = next(partial_dependences(inspector, target), None)
    if dependence:
        plots["effect"] = partial_dependence_plot(model, dependence, target)
    surface = inspector.decision_surface
    if surface and is_drawable(*surface.axes, surface.outputs[target]):
        plots["regions"] = partial(_decision_surface, surface, inspector.sample, target)
    return plots


def partial_dependences(inspector: Inspector, target: int, least: float = -math.inf) -> Iterator[PartialDependence]:
    """Yield those of the columns whose importance is above `least`, from the most important down."""
    importances = inspector.importances[target]
    if importances:
        names = [name for name, importance in importances.items() if importance > least]
    else:
        names = inspector.used_columns[:_MOST_BARS]
    for name in names:
        dependence = inspector.partial_dependence(name)
        if dependence and is_drawable(dependence.values, dependence.outputs[target]):
            yield dependence


def partial_dependence_plot(model: Model, dependence: PartialDependence, target: int, span: float = 0.0) -> Plot:
    """Return the plot. Its axis covers at least `span` of the output, so that several can be compared."""
    return partial(_partial_dependence, dependence, dependence.outputs[target], model.targets[target], span)


def _error_name(model: Model) -> str:
    if not model.class_counts:
        return model.loss.metric.title
    return "log loss" if model.gives_probabilities else "error rate"


def _importance(importances: dict[str, float], error_name: str, ax: Axes) -> None:
    names = list(importances)[:_MOST_BARS]
    lengths = [importances[name] for name in names]
    colours = [BLUE if length > 0 else LIGHT_GREY for length in lengths]
    ax.barh(range(len(names)), lengths, 0.65, color=colours)
    ax.set_yticks(range(len(names)), [label(name) for name in names])
    ax.set(xlabel=f"rise in {error_name}", ylim=(max(len(names), 4) - 0.5, -0.5))
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    format_ticks(ax.xaxis)
    ax.locator_params("x", nbins=3)


def _partial_dependence(
    dependence: PartialDependence, outputs: Array, target: TargetSummary, span: float, ax: Axes
) -> None:
    """Draw the second of two classes, or else those that move most."""
    curves = [outputs]
    classes = []
    if isinstance(target, ClassTarget):
        by_movement = np.argsort(-np.ptp(outputs, axis=0))
        classes = [1] if len(target.labels) == 2 else sorted(by_movement[:_MOST_CLASSES])
        curves = [outputs[:, each] for each in classes]

    is_categorical = dependence.values.dtype.kind == "O"
    draw = _dots_by_category if is_categorical else _lines_over_values
    lines = draw(ax, dependence, curves)
    output_axis = ax.xaxis if is_categorical else ax.yaxis
    format_ticks(output_axis)

    own_span = np.ptp(curves)
    if span > own_span:
        low = np.min(curves) - (span - own_span) / 2
        if isinstance(target, ClassTarget):
            low = np.clip(low, 0, max(0, 1 - span))
        set_limits = ax.set_xlim if is_categorical else ax.set_ylim
        set_limits(low - span / 20, low + span * 21 / 20)

    if isinstance(target, ClassTarget):
        output_axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:z.4g}%"))
        output_axis.set_label_text("mean probability")
        legend(ax, lines, [label(target.labels[each], 18) for each in classes])
    else:
        output_axis.set_label_text(f"mean {label(target.name)}")


def _dots_by_category(ax: Axes, dependence: PartialDependence, curves: list[Array]) -> list[Line2D]:
    positions = np.arange(len(dependence.values))
    lines = []
    for number, curve in enumerate(curves):
        shift = 0.12 * (number - (len(curves) - 1) / 2)  # so that the classes' dots do not cover each other
        style = line_style(number)
        style["linestyle"] = ""
        lines += ax.plot(curve, positions + shift, marker=MARKERS[number], markersize=5, **style)
    ax.set_yticks(positions, [label(category or "(missing)", 20) for category in dependence.values])
    ax.set(ylabel=label(dependence.name, 28), ylim=(len(positions) - 0.5, -0.5))
    ax.grid(axis="y", color=LIGHT_GREY, linewidth=0.5)
    return lines


def _lines_over_values(ax: Axes, dependence: PartialDependence, curves: list[Array]) -> list[Line2D]:
    lines = []
    for number, curve in enumerate(curves):
        marker = MARKERS[number] if len(curve) <= _MOST_MARKED else ""
        lines += ax.plot(dependence.values, curve, marker=marker, markersize=5, **line_style(number))
    if dependence.values.dtype.kind == "M":
        locator = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        format_ticks(ax.xaxis)
    ax.set_xlabel(label(dependence.name, 40))
    return lines


def _decision_surface(surface: DecisionSurface, sample: Dataset, target: int, ax: Axes) -> None:
    """Draw the predictions and, over them, the rows counted in a coarse grid."""
    x, y = surface.axes
    targets = sample.targets[target]
    outputs = surface.outputs[target]
    if targets.labels is None:
        levels = MaxNLocator(8).tick_values(*bin_edges(outputs.ravel(), 1))
        filled = ax.contourf(x, y, outputs.clip(levels[0], levels[-1]), levels, cmap=COUNT_COLOURS, alpha=0.7)
        ax.figure.colorbar(filled, ax=ax, label=f"predicted {label(targets.name, 18)}", aspect=25)
        marks = _mark_rows(ax, surface, [np.ones(len(sample), bool)], sample.weights, [INK])
        legend(ax, marks, ["rows"])
    else:
        classes = _fill_decision_regions(ax, surface, outputs, targets)
        marks = _mark_rows(ax, surface, [targets.values == each for each in classes], sample.weights, COLOURS)
        legend(ax, marks, [label(targets.labels[each], 18) for each in classes])
    ax.set(xlabel=label(surface.names[0], 40), ylabel=label(surface.names[1], 28), xlim=x[[0, -1]], ylim=y[[0, -1]])
    format_ticks(ax.xaxis)
    format_ticks(ax.yaxis)


def _fill_decision_regions(ax: Axes, surface: DecisionSurface, outputs: Array, targets: Targets) -> Array:
    """Colour where each of the most frequent classes is predicted, and return those classes."""
    x, y = surface.axes
    by_frequency = np.argsort(-np.bincount(targets.values), kind="stable")
    frequent = np.sort(by_frequency[: len(COLOURS)])
    classes: Array = frequent[frequent < outputs.shape[2]]  # that training saw
    for each, colour in zip(classes, COLOURS, strict=False):
        margin = outputs[..., each] - np.delete(outputs, each, axis=2).max(axis=2, initial=0)
        if margin.max() > 0:
            ax.contourf(x, y, margin, [0, 2], colors=[to_rgba(colour, 0.16)])
        if margin.min() < 0 < margin.max():
            ax.contour(x, y, margin, [0], colors=GREY, linewidths=0.7)
    return classes


def _mark_rows(
    ax: Axes, surface: DecisionSurface, subsets: list[Array], weights: Array | None, colours: list[str]
) -> list[Line2D]:
    """Give each subset of the rows a mark in each cell, sized by its count there. Return the marks, for a legend."""
    x, y = surface.points
    x_edges, y_edges = (np.linspace(axis[0], axis[-1], _SURFACE_BINS + 1) for axis in surface.axes)
    x_middles = (x_edges[1:] + x_edges[:-1]) / 2
    y_middles = (y_edges[1:] + y_edges[:-1]) / 2
    weights = np.ones(len(x)) if weights is None else weights / weights.mean()

    all_counts = []
    for subset in subsets:
        rows = subset & np.isfinite(x) & np.isfinite(y)
        counts, _, _ = np.histogram2d(x[rows], y[rows], [x_edges, y_edges], weights=weights[rows])
        all_counts.append(counts)
    most = max(1, np.max(all_counts, initial=0))

    marks = []
    for counts, colour, marker in zip(all_counts, colours, MARKERS, strict=False):
        across, up = np.nonzero(counts)
        sizes = 5 + 50 * counts[across, up] / most
        ax.scatter(
            x_middles[across], y_middles[up], sizes, marker=marker, facecolors="none", edgecolors=colour, linewidths=1
        )
        marks.append(Line2D([], [], linestyle="", marker=marker, color=colour, fillstyle="none"))
    return marks


# Training


def of_training(inspector: Inspector) -> dict[str, Plot]:
    """Return the learning curves and the plot of the gradients, by name."""
    history = inspector.history
    plots: dict[str, Plot] = {}
    if history.curves:
        plots["training"] = partial(_training_curves, history)
    if any(len(curve.validation_loss) for curve in history.curves):
        plots["validation"] = partial(_validation_curves, history)
    if len(inspector.model.networks[0].layers) > 1:
        plots["gradients"] = partial(_gradients, inspector.architectures)
    return plots


def _training_curves(history: History, ax: Axes) -> None:
    _learning_curves(ax, [(curve, np.array(curve.loss)) for curve in history.curves], BLUE)
    ax.set_ylabel("training mistakes" if history.loss == "mistakes" else "training loss")


def _validation_curves(history: History, ax: Axes) -> None:
    validated = [curve for curve in history.curves if len(curve.validation_loss)]
    _learning_curves(ax, [(curve, np.array(curve.validation_loss)) for curve in validated], ORANGE)
    ax.set_ylabel(f"validation {_METRIC_NAMES[history.validation_metric]}")


def _learning_curves(ax: Axes, curves: list[tuple[LearningCurve, Array]], colour: str) -> None:
    """Draw each network's losses, which end at its last epoch, with a dot at its best one."""
    alpha = max(0.4, 1 / len(curves))
    width = 1.1 if len(curves) > 1 else 1.7
    dot: dict[str, Any] = {"markersize": 4, "markeredgecolor": "white", "markeredgewidth": 0.6}
    for curve, losses in curves:
        n_epochs = len(curve.loss)
        epochs = np.arange(n_epochs - len(losses), n_epochs) + 1
        step = math.ceil(len(losses) / _MOST_POINTS)
        ax.plot(epochs[::step], losses[::step], color=colour, alpha=alpha, linewidth=width)
        is_best = epochs == curve.best_epoch
        ax.plot(epochs[is_best], losses[is_best], "o", color=INK, zorder=3, **dot)

    all_losses = np.concatenate([losses for _, losses in curves])
    if all_losses.min() > 0 and all_losses.max() > 30 * all_losses.min():
        _use_log_scale(ax)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    ax.set_xlabel("epoch")


def _gradients(architectures: list[list[LayerStats]], ax: Axes) -> None:
    all_sizes = [np.clip([layer.gradient for layer in layers], 1e-30, 1e30) for layers in architectures]
    lines = []
    for number, sizes in enumerate(all_sizes):
        marker = MARKERS[number % len(MARKERS)]
        lines += ax.plot(np.arange(len(sizes)) + 1, sizes, marker=marker, markersize=4.5, **line_style(number))
    _use_log_scale(ax)
    least = min(min(sizes) for sizes in all_sizes)
    most = max(max(sizes) for sizes in all_sizes)
    ax.set(xlabel="layer", ylabel="gradient size", ylim=(least / 4, most * 4))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    if len(architectures) > 1:
        legend(ax, lines, [layers[0].activation for layers in architectures])


def _use_log_scale(ax: Axes) -> None:
    ax.set_yscale("log")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
