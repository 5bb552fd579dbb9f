"""How every plot looks, and how it gets into a page."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter
from rich.cells import cell_len, set_cell_size

from glassnet.core import Array
from glassnet.display import printable

Plot: TypeAlias = Callable[[Axes], None]  # it draws itself on the axes

INK = "#1b2330"
GREY = "#566174"
LIGHT_GREY = "#c9d0da"
BLUE = "#1f6fc5"
ORANGE = "#d9640a"
# Okabe and Ito's colours stay apart under colour blindness. In grey print, dashes and markers tell the series apart.
COLOURS = [BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#e69f00", INK, "#8a8a8a"]
MARKERS = "os^DvPX*"
_DASHES = ["-", "--", "-.", ":"]
_BLUES = ["#e3eefa", "#6aa5de", BLUE, "#0b2f59"]
COUNT_COLOURS = LinearSegmentedColormap.from_list("counts", _BLUES, 24).with_extremes(bad="none")

LEFT_TO_RIGHT = "\u200e"  # after a label, so that what follows keeps its place beside Arabic or Hebrew

_PAGE_STYLE: Any = {
    "svg.fonttype": "none",  # so that the browser sets the text, in any script
    "svg.hashsalt": "glassnet",
    "font.size": 8.5,
    "text.color": INK,
    "axes.edgecolor": LIGHT_GREY,
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": LIGHT_GREY,
    "ytick.color": LIGHT_GREY,
    "xtick.labelcolor": GREY,
    "ytick.labelcolor": GREY,
}
# What the page sets for itself, or what would repeat from plot to plot.
_SPARE_ATTRIBUTES = re.compile(r'(?<=^<g) id="[^"]*"|(?<=^<svg)[^>]*(?= viewBox)| xmlns="[^"]*"|font-family: [^;"]*;?')
_SPARE_DIGITS = re.compile(r"(\.\d\d)\d+(?=[\s\"])")


def label(text: object, width: int = 24) -> str:
    """Return a user's text, safe from being read as a formula. It is cut in the middle, as names differ at an end."""
    shown = printable(str(text)) or "(empty)"
    if cell_len(shown) > width:
        tail_width = width // 3
        head = set_cell_size(shown, width - tail_width - 1).rstrip()
        tail = set_cell_size(shown[::-1], tail_width)[::-1].lstrip()
        shown = f"{head}…{tail}"
    return shown.replace("$", r"\$")


def line_style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": _DASHES[number % len(_DASHES)], "linewidth": 1.7}


def legend(ax: Axes, lines: list[Line2D], labels: list[str]) -> None:
    """Put a legend above the plot, where it covers nothing."""
    longest = max((cell_len(each) for each in labels), default=0)
    n_columns = max(1, min(len(labels), 46 // (7 + longest)))
    ax.legend(
        lines,
        labels,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=n_columns,
        frameon=False,
        borderaxespad=0.5,
        borderpad=0,
        columnspacing=1.2,
    )


def percentage_axes(ax: Axes, x_label: str, y_label: str, top: float = 1) -> None:
    ticks = np.linspace(0, 1, 5)
    ax.set(xlim=(0, 1), ylim=(0, top), xlabel=x_label, ylabel=y_label, xticks=ticks, yticks=ticks * top)
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))


def is_drawable(*arrays: Any) -> bool:
    """Return whether matplotlib can lay an axis over each of these. At the very ends of a float's range it cannot."""
    for array in map(np.asarray, arrays):
        size = np.abs(array).max(initial=0) if array.dtype.kind == "f" else 0
        if size and not 1e-280 < size < 1e304:
            return False
    return True


def bin_edges(values: Array, n_bins: int) -> Array:
    """Return edges that leave out a few outliers, which would squeeze all the other values into one bin."""
    low, high = np.quantile(values, [0.002, 0.998])
    margin = (high - low) / 25 or max(1, abs(high))
    return np.linspace(low - margin, high + margin, n_bins + 1)


def format_ticks(axis: Axis) -> None:
    """Give an axis a few round numbers, and fewer if they are long."""
    ends = [_format_tick(float(f"{end:.2g}")) for end in axis.get_view_interval()]
    is_long = max(len(end) for end in ends) > 6
    axis.set_major_locator(MaxNLocator(3 if is_long else 5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _format_tick(value)))


def _format_tick(value: float) -> str:
    suffix = ""
    if 1e4 <= abs(value) < 1e12:
        for prefix in "kMG":
            if abs(value) >= 1000:
                value /= 1000
                suffix = prefix
    return f"{value:z.7g}{suffix}".replace("-", "−")


def as_svg(plot: Plot, size: tuple[float, float]) -> str:
    """Return a plot as an <svg> element. `size` is in inches."""
    file = io.StringIO()
    # Unlike `rcParamsDefault`, a style leaves the backend alone, which a notebook needs for its own plots.
    with matplotlib.style.context(["default", _PAGE_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(size, layout="constrained")
        plot(figure.subplots())
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        # `savefig` would draw it twice.
        FigureCanvasSVG(figure).print_svg(file, metadata=metadata)  # type: ignore[no-untyped-call]
    svg = file.getvalue()
    svg = svg[svg.index("<svg") :]
    svg = re.sub(r"<style .*?</style>", "", svg, flags=re.DOTALL)
    return re.sub(r"<[^<>]*>", _shorten_tag, svg)


def _shorten_tag(match: re.Match[str]) -> str:
    tag = _SPARE_ATTRIBUTES.sub("", match[0])
    if tag.startswith("<path"):
        tag = " ".join(_SPARE_DIGITS.sub(r"\1", tag).split())
    return tag
