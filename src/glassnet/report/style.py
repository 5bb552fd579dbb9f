"""How every plot looks, and how it gets into a page."""

import io
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from rich.cells import cell_len, set_cell_size

from glassnet.display import printable

INK, SOFT, RULE, BLUE, ORANGE = "#1b2330", "#566174", "#c9d0da", "#1f6fc5", "#d9640a"
# Okabe and Ito's colours stay apart under colour blindness. In grey print, dashes and markers tell the series apart.
COLOURS = BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#e69f00", INK, "#8a8a8a"
DASHES, MARKERS = ("-", "--", "-.", ":"), "os^DvPX*"
COUNTS = LinearSegmentedColormap.from_list("counts", ["#e3eefa", "#6aa5de", BLUE, "#0b2f59"], 24).with_extremes(
    bad="none"
)
_PAGE: Any = {
    "svg.fonttype": "none",  # so that the browser sets the text, in any script
    "svg.hashsalt": "glassnet",
    "font.size": 8.5,
    "text.color": INK,
    "axes.edgecolor": RULE,
    "axes.labelcolor": SOFT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": SOFT,
    "ytick.labelcolor": SOFT,
}


def plain(text: object, width: int = 24) -> str:
    """A user's text for a plot: cut in the middle, since names often differ at an end, and never read as a formula."""
    whole = printable(str(text)) or "(empty)"
    if cell_len(whole) > width:
        tail = set_cell_size(whole[::-1], width // 3)[::-1].lstrip()
        whole = f"{set_cell_size(whole, width - width // 3 - 1).rstrip()}…{tail}"
    return whole.replace("$", r"\$")


def series(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)], "linewidth": 1.7}


def legend(ax: Axes, handles: Iterable[Any], labels: Iterable[str]) -> None:
    """Above the plot, where it covers nothing."""
    labels = list(labels)
    columns = max(1, min(len(labels), 46 // (7 + max(map(cell_len, labels)))))
    ax.legend(
        list(handles),
        labels,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        borderaxespad=0.5,
        borderpad=0,
        columnspacing=1.2,
    )


def tidy_numbers(*axes: Any) -> None:
    for axis in axes:
        is_long = max(len(_tick(float(f"{end:.2g}"), 0)) for end in axis.get_view_interval()) > 6
        axis.set_major_locator(MaxNLocator(3 if is_long else 5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, _: int) -> str:
    size, suffix = next(
        (pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if 1e12 > abs(value) >= max(pair[0], 1e4)), (1, "")
    )
    return f"{value / size:z.7g}{suffix}".replace("-", "−")


def as_svg(draw: Callable[[Axes], object], size: tuple[float, float]) -> str:
    with matplotlib.rc_context({**matplotlib.rcParamsDefault, **_PAGE, "backend": "svg"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(size, layout="constrained")
        draw(figure.subplots())
        figure.savefig(
            text := io.StringIO(), format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    svg = re.sub(r"<style .*?</style>", "", text.getvalue()[text.getvalue().index("<svg") :], flags=re.DOTALL)
    return re.sub(r"<[^<>]*>", _lean_tag, svg)


def _lean_tag(tag: re.Match[str]) -> str:
    """Less what the page sets, or what would repeat from plot to plot."""
    lean = re.sub(r'(?<=^<g) id="[^"]*"|(?<=^<svg)[^>]*(?= viewBox)| xmlns="[^"]*"|font-family: [^;"]*;?', "", tag[0])
    return " ".join(re.sub(r"(\.\d\d)\d+(?=[\s\"])", r"\1", lean).split()) if lean.startswith("<path") else lean
