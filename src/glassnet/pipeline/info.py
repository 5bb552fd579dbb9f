"""`glassnet.info`: what a model is, how well it scored, and what it needs."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.data.decisions import decision_rule
from glassnet.data.labels import plain_labels
from glassnet.data.targets import ClassTarget, TargetSummary
from glassnet.data.threshold import leading_label
from glassnet.display import aligned, printable
from glassnet.errors import counted, listed, warn
from glassnet.pipeline import reading
from glassnet.pipeline.score_tables import by_target, score_entries, score_tables
from glassnet.serialization.model_file import ModelFile

if TYPE_CHECKING:
    from glassnet.estimators import Estimator


def info(model: "Estimator | str | os.PathLike[str]") -> dict[str, Any]:
    """Return what a fitted estimator or its file says of itself. It is the `info` command, and what `--json` prints.

    Parameters
    ----------
    model : estimator or path

    Returns
    -------
    dict
        "estimator", "task", "target" and any "classes"; the "rows" that it was fitted with; any "threshold", with its
        "label", "probability" and "miss_cost"; and the "columns" that it needs. If `train` made it, "metrics",
        "baseline" and "other_scores" are as in the `Result`, and "scoring" says how they were obtained. What the model
        does not have is None.

    Examples
    --------
    >>> import glassnet
    >>> model = glassnet.train("examples/penguins.csv", "species", effort="fast").model
    >>> facts = glassnet.info(model)
    >>> facts["rows"], facts["scoring"]["method"], facts["metrics"]["accuracy"] > 0.97
    (344, '5-fold cross-validation', True)
    """
    return _entries(reading.open_model(model, warn))


def _entries(contents: ModelFile) -> dict[str, Any]:
    model = contents.model
    names = [target.name for target in model.targets]
    classes = [plain_labels(target.labels).tolist() for target in model.targets if isinstance(target, ClassTarget)]
    leading, *others = [score_entries(each, names) for each in contents.history.scores] or [{}]
    descriptions = model.encoder.describe()
    return {
        "estimator": contents.estimator,
        "task": "classification" if classes else "regression",
        "target": names if len(names) > 1 else names[0],
        "classes": by_target(names, classes),
        "rows": contents.history.n_rows or None,
        "threshold": _threshold_entries(model.targets),
        "metrics": leading.pop("metrics", None),
        "baseline": leading.pop("baseline", None),
        "scoring": leading or None,
        "other_scores": others,
        "columns": {name: descriptions[name] for name in model.encoder.schema.used},
    }


def _threshold_entries(targets: list[TargetSummary]) -> dict[str, Any] | None:
    target = targets[0]
    if not (isinstance(target, ClassTarget) and target.threshold):
        return None
    threshold = target.threshold
    label = plain_labels(target.labels).tolist()[threshold.positive]
    return {"label": label, "probability": threshold.probability, "miss_cost": threshold.miss_cost}


def info_text(model: "Estimator | str | os.PathLike[str]") -> str:
    """Return the same for a person to read."""
    contents = reading.open_model(model, warn)
    entries = _entries(contents)
    targets = contents.model.targets
    names = [target.name for target in targets]
    rows = f", fitted with {counted(entries['rows'], 'row')}" if entries["rows"] else ""
    lines = [printable(f"{contents.estimator} of {listed(names)}{rows}.")]
    if entries["classes"] and len(targets) == 1:
        lines.append(printable(f"Classes: {listed(entries['classes'], 30)}."))
    elif not contents.model.loss.is_squared:
        lines.append(f"It predicts the {contents.model.loss.statistic}, by the {contents.model.loss.name} loss.")
    if rule := decision_rule(targets):
        lines.append(printable(rule))

    lines += map(str, score_tables(contents.history.scores, names, list(map(_leading_label, targets))))
    if not contents.history.scores:
        lines.append("It has no scores. `glassnet evaluate` gives them for a labelled table.")
    encoder = contents.model.encoder
    lines.append("It needs these columns:" if encoder.is_named else "It needs these columns, by their positions:")
    lines.append(aligned(list((entries["columns"] if encoder.is_named else encoder.describe()).items())))
    return "\n".join(lines)


def _leading_label(target: TargetSummary) -> str | None:
    if not isinstance(target, ClassTarget):
        return None
    return leading_label(target.labels, np.array(target.priors), target.threshold)
