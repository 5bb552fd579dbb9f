"""The report as one HTML page, with no script and nothing to fetch."""

import math
import platform
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from glassnet import __version__
from glassnet.data.targets import ClassTarget
from glassnet.display import metric_rows, printable
from glassnet.errors import counted
from glassnet.evaluation.drift import Drift
from glassnet.evaluation.metrics import Scores, TargetPredictions
from glassnet.inspection.confidence_intervals import ScoreInterval, balanced_accuracy_interval, effective_sample_size
from glassnet.inspection.diagnosis import FEWEST_TO_DIAGNOSE, decay_prunes
from glassnet.inspection.inspector import Inspector
from glassnet.inspection.permutation_importance import MOST_SHUFFLED
from glassnet.inspection.subgroup_tables import SubgroupTable
from glassnet.model import Model
from glassnet.options import as_typed
from glassnet.report import model_plots, prediction_plots
from glassnet.report.ranking import threshold_rows
from glassnet.report.style import Plot, as_svg
from glassnet.report.verdict import Verdict, format_score

_SIZE = (3.7, 2.9)  # of a plot, in inches
_MOST_NARROW_CLASSES = 12  # in a confusion matrix of that size
_MOST_LISTED_TARGETS = 100
_MOST_PLOTTED_TARGETS = 3
_MOST_LISTED_WEIGHTS = 6

_TITLES = {
    "confusion": "Confusion matrix",
    "precision_recall": "Precision against recall",
    "gains": "Cumulative gains",
    "roc": "ROC curve",
    "calibration": "Calibration curve",
    "predicted": "Predicted against actual",
    "residuals": "Residuals",
    "importance": "Permutation feature importance",
    "regions": "Decision surface",
    "training": "Training loss",
    "validation": "Validation loss",
    "gradients": "Gradient by layer",
}
_CAPTIONS = {
    "confusion": "Test rows by their actual and predicted class. Those on the diagonal are right.",
    "precision_recall": "A lower threshold catches more cases, with more false alarms. The grey line is chance.",
    "gains": "How many of the cases are caught by working down the rows, from the likeliest.",
    "roc": "Nearer the top left is better. Of over four classes, only the hardest are shown.",
    "calibration": "The probabilities can be trusted if the dots lie on the diagonal, within their bars.",
    "predicted": "Test rows on the dashed line are exactly right.",
    "residuals": "A funnel means that errors grow with the prediction; a bend, that it is biased.",
    "importance": "How much the test error rises when one column is shuffled. Correlated columns share the credit.",
    "regions": "The background is the prediction. A larger mark counts more rows.",
    "training": "A line for each network that was trained, with a dot at the epoch that was kept.",
    "validation": "A rise after the dot is overfitting, which keeping that epoch avoids.",
    "gradients": "A steep fall toward layer 1 means vanishing gradients: the first layers hardly learn.",
}
_WEIGHTED_CONFUSION = "Test rows by their actual and predicted class, counted by weights that average 1."
_CLASS_WEIGHTED_CALIBRATION = "Class weights shift the probabilities, so the dots are expected to lie off the diagonal."


class Card(NamedTuple):
    """A plot on the page."""

    name: str
    title: str
    caption: str
    svg: Markup
    is_wide: bool


def render(
    inspector: Inspector,
    verdict: Callable[[int], Verdict],
    method: str,
    call: str,
    notices: Sequence[str],
    others: Sequence[Scores],
    subgroups: Sequence[SubgroupTable],
    drift: list[Drift] | None,
) -> str:
    """Return the page. `verdict` gives each target's, and `others` are the scores for other kinds of new rows."""
    model = inspector.model
    n_targets = min(len(model.targets), _MOST_LISTED_TARGETS)
    weights = inspector.predictions[0].weights if inspector.predictions else None
    versions = {"glassnet": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "numba", "polars")}
    return _template().render(
        model=model,
        method=method,
        call=call,
        notices=notices,
        others=others,
        subgroups=subgroups,
        drift=drift,
        targets=[_target_section(inspector, index, verdict(index), others) for index in range(n_targets)],
        n_test_rows=inspector.n_test_rows,
        n_effective_rows=None if weights is None else round(effective_sample_size(weights)),
        class_weights=_describe_class_weights(inspector),
        has_balanced_classes=inspector.has_balanced_classes,
        findings=inspector.findings,
        is_diagnosed=inspector.n_test_rows >= FEWEST_TO_DIAGNOSE,
        training_cards=[_card(name, plot) for name, plot in model_plots.of_training(inspector).items()],
        architectures=inspector.architectures,
        decay_prunes=decay_prunes(inspector.history),
        is_merged=len(model.networks) < len(inspector.history.curves),
        importances=_format_importances(inspector.importances[0]) if n_targets == 1 else {},
        n_used_columns=len(inspector.used_columns),
        most_shuffled=MOST_SHUFFLED,
        most_classes=prediction_plots.MOST_CLASSES,
        versions=versions,
        counted=counted,
    )


def _target_section(inspector: Inspector, target: int, result: Verdict, others: Sequence[Scores]) -> dict[str, Any]:
    """Return all that the page shows of one target."""
    model = inspector.model
    is_plotted = target < _MOST_PLOTTED_TARGETS
    lists_classes = is_plotted and inspector.has_enough_test_rows and model.class_counts
    return {
        "name": model.targets[target].name,
        "verdict": result,
        "bars": _bars(model, result.interval) if result.interval else None,
        "scores": _score_rows(inspector, inspector.predictions[target]) if inspector.predictions else [],
        "other_scores": [(each.new_rows, _score_rows(inspector, each.pooled[target])) for each in others],
        "classes": _class_rows(inspector.predictions[target]) if lists_classes else [],
        "thresholds": _thresholds(inspector, target) if lists_classes else None,
        "prediction_cards": _prediction_cards(inspector, target) if is_plotted else [],
        "column_cards": _column_cards(inspector, target) if is_plotted else [],
    }


def _thresholds(inspector: Inspector, target: int) -> dict[str, Any] | None:
    predictions = inspector.predictions[target]
    if not predictions.can_rank:
        return None
    name = prediction_plots.class_names(predictions)[predictions.positive or 0]
    return {
        "name": name,
        "rows": threshold_rows(predictions),
        "is_calibrated": inspector.class_weights is None,
        "option": as_typed("threshold", {name: 0.3}) if len(inspector.predictions) == 1 else "",
    }


def _card(name: str, plot: Plot, caption: str | None = None, size: tuple[float, float] = _SIZE) -> Card:
    return Card(name, _TITLES[name], caption or _CAPTIONS[name], Markup(as_svg(plot, size)), size != _SIZE)


def _prediction_cards(inspector: Inspector, target: int) -> list[Card]:
    cards = []
    for name, plot in prediction_plots.available(inspector, target).items():
        predictions = inspector.predictions[target]
        caption = None
        size = _SIZE
        if name == "confusion":
            n_classes = len(prediction_plots.shown_classes(predictions))
            if n_classes > _MOST_NARROW_CLASSES:
                size = (7.2, 1 + 0.21 * max(n_classes, 14))
            if predictions.weights is not None:
                caption = _WEIGHTED_CONFUSION
        if name == "calibration" and inspector.class_weights is not None:
            caption = _CLASS_WEIGHTED_CALIBRATION
        cards.append(_card(name, plot, caption, size))
    return cards


def _column_cards(inspector: Inspector, target: int) -> list[Card]:
    """Return the importance and any decision surface, and then the most important columns' partial dependence."""
    model = inspector.model
    plots = model_plots.of_columns(inspector, target)
    cards = [_card(name, plot) for name, plot in plots.items() if name != "effect"]

    n_columns = 5 if len(model.targets) == 1 else 2
    least = max(inspector.importances[target].values(), default=0) / 100
    dependences = list(islice(model_plots.partial_dependences(inspector, target, least), n_columns))
    span = max((float(np.ptp(each.outputs[target], axis=0).max()) for each in dependences), default=0.0)
    for dependence in dependences:
        plot = model_plots.partial_dependence_plot(model, dependence, target, span)
        cards.append(Card("effect", dependence.name, "Partial dependence", Markup(as_svg(plot, _SIZE)), False))
    return cards


def _bars(model: Model, interval: ScoreInterval) -> dict[str, str]:
    """Return the labels of the model's bar and the baseline's, and their lengths as percentages."""
    whole = 1.0
    if not model.class_counts:
        whole = max(interval.baseline, min(interval.high, 3 * interval.score)) or 1.0

    def length(value: float) -> str:
        return f"{100 * min(1, value / whole):.1f}"

    return {
        "score": length(interval.score),
        "low": length(interval.low),
        "high": length(interval.high),
        "baseline": length(interval.baseline),
        "score_label": format_score(model, interval.score),
        "baseline_label": format_score(model, interval.baseline),
    }


def _score_rows(inspector: Inspector, predictions: TargetPredictions) -> list[tuple[str, str, str]]:
    rows = metric_rows(predictions.metrics(), predictions.baseline_metrics(), predictions.leading_label)
    if inspector.class_weights is not None:
        balanced = balanced_accuracy_interval(predictions)
        rows.insert(0, ("balanced accuracy", f"{balanced.score:.3f}", f"{balanced.baseline:.3f}"))
    return rows


def _class_rows(predictions: TargetPredictions) -> list[dict[str, str]]:
    """Return each class's name, rows, share of the weight, recall and precision."""
    names = prediction_plots.class_names(predictions)
    weights = prediction_plots.row_weights(predictions)
    actual = predictions.targets.values
    predicted = predictions.choices
    n_rows = np.bincount(actual, minlength=len(names))
    actual_totals = np.bincount(actual, weights, len(names))
    predicted_totals = np.bincount(predicted, weights, len(names))
    right_totals = np.bincount(actual, weights * (actual == predicted), len(names))

    def percentage(part: float, whole: float) -> str:
        return f"{part / whole:.1%}" if whole else "n/a"

    return [
        {
            "name": names[index],
            "rows": f"{n_rows[index]:,}",
            "weight": percentage(actual_totals[index], len(actual)),
            "recall": percentage(right_totals[index], actual_totals[index]),
            "precision": percentage(right_totals[index], predicted_totals[index]),
        }
        for index in np.flatnonzero(actual_totals + predicted_totals)
    ]


def _describe_class_weights(inspector: Inspector) -> str:
    """Return the class weights in a few words, or "" if there are none."""
    target = inspector.model.targets[0]
    weights = inspector.class_weights
    if weights is None or not isinstance(target, ClassTarget):
        return ""
    if len(weights) > _MOST_LISTED_WEIGHTS:
        return f"from {weights.min():.3g} to {weights.max():.3g}"
    return ", ".join(f"{weight:.3g} for “{name}”" for name, weight in zip(target.labels, weights, strict=True))


def _format_importances(importances: dict[str, float]) -> dict[str, str]:
    """Return them as text, all with as many decimal places as show three digits of the largest."""
    largest = max((abs(each) for each in importances.values()), default=0) or 1
    if not 1e-6 < largest < 1e12:
        return {name: f"{each:.2g}" for name, each in importances.items()}
    places = max(0, 2 - math.floor(math.log10(largest)))
    return {name: f"{each:z,.{places}f}" for name, each in importances.items()}


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("glassnet.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template("report.html")
