"""The report as one HTML page, with no script and nothing to fetch."""

import math
import platform
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.axes import Axes

from glassnet import __version__
from glassnet.display import metric_rows, printable
from glassnet.evaluation.metrics import (
    TargetPredictions,
)
from glassnet.inspection.diagnosis import FEWEST_JUDGED, prunes
from glassnet.inspection.influence import MOST_SHUFFLED
from glassnet.report import inside, scores, words
from glassnet.report.style import as_svg

if TYPE_CHECKING:
    from glassnet.report.report import Report

_SIZE, _MOST_TARGETS, _MOST_EFFECTS, _MOST_LISTED = (3.7, 2.9), 3, 5, 100
_CAPTIONS = {
    "confusion": ("What it mistakes for what", "Rows by their actual and predicted class. The diagonal is right."),
    "roc": (
        "How well it separates (ROC)",
        "Nearer the top left is better. Of over four classes, only the hardest are shown.",
    ),
    "calibration": (
        "Can its probabilities be trusted?",
        "They can if the dots lie on the diagonal, within their bars.",
    ),
    "predicted": ("Predicted against actual", "Rows on the dashed line are exactly right."),
    "residuals": (
        "Where it errs (residuals)",
        "A funnel means that errors grow with the prediction; a bend, that it is biased.",
    ),
    "importance": (
        "Which columns matter",
        "How much worse it gets when one column is shuffled. Columns that say the same thing share the credit.",
    ),
    "regions": ("Over both inputs", "The background is the prediction. A larger mark counts more rows."),
    "training": ("On training rows", "A line for each network, with a dot at its chosen epoch."),
    "held_out": (
        "On rows that each network held out",
        "A rise after the dot is overfitting, which choosing that epoch avoids.",
    ),
    "gradients": ("Gradient by layer", "A steep fall toward layer 1 means that the first layers hardly learn."),
}


class Card(NamedTuple):
    name: str
    title: str
    caption: str
    svg: Markup
    is_wide: bool


def page(report: "Report") -> str:
    seen, model = report.examination, report.examination.model
    all_scores, common = seen.pooled, report.drawings(0)
    targets = []
    for index, target in enumerate(model.targets[:_MOST_LISTED]):
        summary = words.summary(seen, index)
        described: dict[str, Any] = {
            "name": target.name,
            "summary": summary,
            "bars": _bars(report, summary),
            "cards": {},
        }
        described["scores"] = (
            metric_rows(all_scores[index].metrics(), all_scores[index].baseline_metrics()) if all_scores else []
        )
        if index < _MOST_TARGETS:
            described["cards"] = _cards(report, index, report.drawings(index) if index else common)
        described["classes"] = _classes(seen.pooled[index]) if seen.has_rows_to_judge and model.class_counts else []
        targets.append(described)
    html: str = _template().render(
        report=report,
        model=model,
        targets=targets,
        rows=len(all_scores[0].outputs) if all_scores else 0,
        findings=seen.findings,
        is_judged=bool(all_scores) and len(all_scores[0].outputs) >= FEWEST_JUDGED,
        cards={name: _card(name, common[name]) for name in ("training", "held_out", "gradients") if name in common},
        stacks=seen.stacks,
        prunes=prunes(seen.course),
        importance=_in_one_precision(seen.importance[0]) if len(targets) == 1 else {},
        is_screened=len(seen.probe.used) > MOST_SHUFFLED,
        most_shuffled=MOST_SHUFFLED,
        versions={"glassnet": __version__, "Python": platform.python_version()}
        | {name: version(name) for name in ("numpy", "numba", "polars")},
    )
    return html


def _card(
    name: str, draw: Callable[[Axes], None], size: tuple[float, float] = _SIZE, text: tuple[str, str] | None = None
) -> Card:
    return Card(name, *(text or _CAPTIONS[name]), Markup(as_svg(draw, size)), size[0] > _SIZE[0])


def _cards(report: "Report", target: int, drawings: dict[str, Callable[[Axes], None]]) -> dict[str, list[Card]]:
    seen, sizes = report.examination, {}
    if "confusion" in drawings and (classes := len(scores.shown_classes(seen.pooled[target]))) > 12:
        sizes["confusion"] = 7.2, 1 + 0.21 * max(classes, 14)
    of_scores, of_columns = (
        [_card(name, drawings[name], sizes.get(name, _SIZE)) for name in names if name in drawings]
        for names in (("confusion", "roc", "calibration", "predicted", "residuals"), ("importance", "regions"))
    )
    count, growths = (_MOST_EFFECTS if len(seen.model.targets) == 1 else 2), seen.importance[target]
    least = max(growths.values(), default=0) / 100
    effects = (seen.effect(name) for name in report.ranked_columns(target) if growths.get(name, 1) > least)
    shown = list(islice(filter(None, effects), count))
    span = max((float(np.ptp(each.outputs[target], axis=0).max()) for each in shown), default=0.0)
    for each in shown:
        draw = partial(
            inside.effect, moved=each, outputs=each.outputs[target], target=seen.model.targets[target], span=span
        )
        of_columns.append(_card("effect", draw, text=(each.name, "")))
    return {"scores": of_scores, "columns": of_columns}


def _bars(report: "Report", summary: words.Summary) -> dict[str, Any] | None:
    """As percentages of a bar's whole length."""
    if not (found := summary.verdict):
        return None
    model = report.examination.model
    whole = 1 if model.class_counts else max(found.baseline, min(found.high, 3 * found.score)) or 1
    lengths = {
        name: f"{100 * min(1, getattr(found, name) / whole):.1f}" for name in ("score", "low", "high", "baseline")
    }
    return lengths | {"labels": [words.shown(model, each) for each in (found.score, found.baseline)]}


def _in_one_precision(growths: dict[str, float]) -> dict[str, str]:
    largest = max(map(abs, growths.values()), default=0) or 1
    places = max(0, 2 - math.floor(math.log10(largest)))
    return {
        name: f"{growth:z,.{places}f}" if 1e-6 < largest < 1e12 else f"{growth:.2g}" for name, growth in growths.items()
    }


def _classes(pooled: TargetPredictions) -> list[tuple[str, int, str, str]]:
    """Each one's name, rows, recall and precision."""
    truth, chosen, names = pooled.targets.values, pooled.outputs.argmax(axis=1), scores.names_of(pooled)
    actual, said, right = (np.bincount(each, minlength=len(names)) for each in (truth, chosen, truth[truth == chosen]))
    return [
        (
            names[at],
            int(actual[at]),
            f"{right[at] / actual[at]:.1%}" if actual[at] else "n/a",
            f"{right[at] / said[at]:.1%}" if said[at] else "n/a",
        )
        for at in np.flatnonzero(actual + said)
    ]


@cache
def _template() -> Any:
    environment = Environment(
        loader=PackageLoader("glassnet.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template("report.html")
