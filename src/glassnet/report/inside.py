"""Plots of a model's training, its columns and its layers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from glassnet.core import Array
from glassnet.data.targets import ClassTarget, Targets, TargetSummary
from glassnet.inspection.health import StackHealth
from glassnet.inspection.influence import Effect, Surface
from glassnet.report.scores import bin_edges
from glassnet.report.style import (
    BLUE,
    COLOURS,
    COUNTS,
    INK,
    MARKERS,
    ORANGE,
    RULE,
    SOFT,
    legend,
    plain,
    series,
    tidy_numbers,
)
from glassnet.training.history import History

_METRIC_NAMES = {"loss": "loss", "brier_score": "Brier score", "relative_squared_error": "squared error / variance"}
MOST_BARS, _MOST_CLASSES, _MOST_POINTS, _BINS = 12, 4, 300, 14


def training(ax: Axes, course: History) -> None:
    _curves(
        ax,
        [(np.array(each.loss), len(each.loss), each.best_epoch) for each in course.curves],
        BLUE,
        "training mistakes" if course.loss == "mistakes" else "training loss",
    )


def held_out(ax: Axes, course: History) -> None:
    curves = [
        (np.array(each.validation_loss), len(each.loss), each.best_epoch)
        for each in course.curves
        if len(each.validation_loss)
    ]
    _curves(ax, curves, ORANGE, f"validation {_METRIC_NAMES[course.validation_metric]}")


def _curves(ax: Axes, curves: list[tuple[Array, int, int]], colour: str, name: str) -> None:
    """Each has its values, its last epoch and its chosen one."""
    for values, last, chosen in curves:
        epochs, step = np.arange(last - len(values), last) + 1, -(-len(values) // _MOST_POINTS)
        ax.plot(
            epochs[::step],
            values[::step],
            color=colour,
            alpha=max(0.4, 1 / len(curves)),
            linewidth=1.1 if curves[1:] else 1.7,
        )
        ax.plot(
            epochs[epochs == chosen],
            values[epochs == chosen],
            "o",
            color=INK,
            markersize=4,
            markeredgecolor="white",
            markeredgewidth=0.6,
            zorder=3,
        )
    values = np.concatenate([each[0] for each in curves])
    if values.min() > 0 and values.max() > 30 * values.min():
        _logarithmic(ax)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    ax.set(xlabel="epoch", ylabel=name)


def _logarithmic(ax: Axes) -> None:
    ax.set_yscale("log")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())


def importance(ax: Axes, growths: dict[str, float], error: str) -> None:
    names = list(growths)[:MOST_BARS]
    ax.barh(
        range(len(names)),
        [growths[name] for name in names],
        0.65,
        color=[BLUE if growths[name] > 0 else RULE for name in names],
    )
    ax.set_yticks(range(len(names)), [plain(name) for name in names])
    ax.set(xlabel=f"rise in {error}", ylim=(max(len(names), 4) - 0.5, -0.5))
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    tidy_numbers(ax.xaxis)
    ax.locator_params("x", nbins=3)


def effect(ax: Axes, moved: Effect, outputs: Array, target: TargetSummary, span: float = 0.0) -> None:
    """Of many classes, those that move most. Plots that each cover one `span` of the output can be compared."""
    curves, labels = [outputs], [""]
    if isinstance(target, ClassTarget):
        classes = [1] if len(target.labels) == 2 else sorted(np.argsort(-np.ptp(outputs, axis=0))[:_MOST_CLASSES])
        curves, labels = [outputs[:, each] for each in classes], [plain(target.labels[each], 18) for each in classes]
    is_levels, lines = moved.values.dtype.kind == "O", []
    for index, curve in enumerate(curves):
        style: dict[str, Any] = series(index) | {"marker": MARKERS[index] * (len(curve) <= 8), "markersize": 5}
        if is_levels:
            style["linestyle"] = ""
            lines += ax.plot(curve, np.arange(len(curve)) + 0.12 * (index - (len(curves) - 1) / 2), **style)
        else:
            lines += ax.plot(moved.values, curve, **style)
    across, along = (ax.yaxis, ax.xaxis) if is_levels else (ax.xaxis, ax.yaxis)
    tidy_numbers(along)
    if span > (own := np.ptp(curves)):
        low = np.min(curves) - (span - own) / 2
        low = np.clip(low, 0, max(0, 1 - span)) if isinstance(target, ClassTarget) else low
        (ax.set_xlim if is_levels else ax.set_ylim)(low - span / 20, low + span * 21 / 20)
    if is_levels:
        across.set_ticks(range(len(moved.values)), [plain(each, 20) for each in moved.values])
        ax.set_ylim(len(moved.values) - 0.5, -0.5)
        ax.grid(axis="y", color=RULE, linewidth=0.5)
    elif moved.values.dtype.kind == "M":
        across.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
        across.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        tidy_numbers(across)
    across.set_label_text(plain(moved.name, 28 if is_levels else 40))
    if isinstance(target, ClassTarget):
        along.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:z.4g}%"))
        legend(ax, lines, labels)
    along.set_label_text("mean prediction" if isinstance(target, ClassTarget) else f"mean {plain(target.name)}")


def regions(ax: Axes, surface: Surface, outputs: Array, answers: Targets) -> None:
    """Over them, the rows are counted in a coarse grid."""
    x, y = surface.axes
    is_whole = np.isfinite(surface.points[0]) & np.isfinite(surface.points[1])
    edges = [np.linspace(axis[0], axis[-1], _BINS + 1) for axis in surface.axes]
    layers = [(is_whole, INK, "o", "rows")]
    if answers.labels is None:
        levels = MaxNLocator(8).tick_values(*bin_edges(outputs.ravel(), 1))
        filled = ax.contourf(x, y, outputs, levels, cmap=COUNTS, alpha=0.7, extend="both")
        ax.figure.colorbar(filled, ax=ax, label=f"predicted {plain(answers.name, 18)}", aspect=25)
    else:
        common, layers = np.sort(np.argsort(-np.bincount(answers.values), kind="stable")[: len(COLOURS)]), []
        for each, colour, marker in zip(common[common < outputs.shape[2]], COLOURS, MARKERS, strict=False):
            lead = outputs[..., each] - np.delete(outputs, each, axis=2).max(axis=2, initial=0)
            if lead.max() > 0:
                ax.contourf(x, y, lead, [0, 2], colors=[to_rgba(colour, 0.16)])
            if lead.min() < 0 < lead.max():
                ax.contour(x, y, lead, [0], colors=SOFT, linewidths=0.7)
            layers.append((is_whole & (answers.values == each), colour, marker, plain(answers.labels[each], 18)))
    counts = [np.histogram2d(*(each[rows] for each in surface.points), bins=edges)[0] for rows, *_ in layers]  # type: ignore[call-overload]
    middles, most = [(each[1:] + each[:-1]) / 2 for each in edges], max(1, np.max(counts, initial=0))
    for cells, (_, colour, marker, _) in zip(counts, layers, strict=True):
        across, up = np.nonzero(cells)
        ax.scatter(
            middles[0][across],
            middles[1][up],
            5 + 50 * cells[across, up] / most,
            marker=marker,
            facecolors="none",
            edgecolors=colour,
            linewidths=1,
        )
    legend(
        ax,
        (
            Line2D([], [], linestyle="", marker=marker, color=colour, fillstyle="none")
            for _, colour, marker, _ in layers
        ),
        (each[3] for each in layers),
    )
    ax.set(xlabel=plain(surface.names[0], 40), ylabel=plain(surface.names[1], 28), xlim=x[[0, -1]], ylim=y[[0, -1]])
    tidy_numbers(ax.xaxis, ax.yaxis)


def gradients(ax: Axes, stacks: list[StackHealth]) -> None:
    lines, sizes = [], [[min(max(layer.gradient, 1e-30), 1e30) for layer in stack.layers] for stack in stacks]
    for index, each in enumerate(sizes):
        lines += ax.plot(
            np.arange(len(each)) + 1, each, marker=MARKERS[index % len(MARKERS)], markersize=4.5, **series(index)
        )
    _logarithmic(ax)
    ax.set(xlabel="layer", ylabel="gradient size", ylim=(min(map(min, sizes)) / 4, max(map(max, sizes)) * 4))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    if stacks[1:]:
        legend(ax, lines, (stack.layers[0].activation for stack in stacks))
