"""From a model file of format 1 to one of format 2. It works on the JSON document and the tensors, before any check."""

from typing import Any, TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import compute_class_weights
from glassnet.serialization.keys import to_entries
from glassnet.training.history import History, LearningCurve, log_loss_range, mlp_history
from glassnet.training.tabular.target_transform import label_smoothing_for

Entries: TypeAlias = dict[str, Any]

# For each kind of column, its keys in format 2 and their keys in a format 1 "reading".
_COLUMN_KEYS = {
    "number": {"unit": "unit", "decimal": "decimal", "words_missing": "words_are_gaps"},
    "category": {"keep_case": "keeps_case"},
    "date": {"day_first": "day_first", "words_missing": "words_are_gaps"},
    "ignore": {},
}
_NUMERIC_KEYS = {"edges": "quantiles", "flags_gaps": "missing_indicator"}
_ONE_HOT_KEYS = {"levels": "categories", "shares": "frequencies"}
_RESUME_KEYS = {"tally": "counters", "records": "best_scores"}
_COUNTER_KEYS = {"emphasis_unit": "mean_class_weight", "settings": "watched_options", "subject": "loss_fingerprint"}


def migrate(document: Entries, tensors: dict[str, Array]) -> tuple[Entries, dict[str, Array]]:
    tensors = _renamed(tensors, {"networks.shares": "ensemble_weights"})
    targets = [_target(entries) for entries in document["targets"]]
    priors = [target["priors"] for target in targets if target["kind"] == "classes"]
    resume = dict(document["resume"])

    class_weights = _class_weights(document["estimator"]["params"], targets[0])

    estimator = document["estimator"]["class"]
    if estimator == "Perceptron":
        [run] = document["history"]
        curves = [LearningCurve(run["updates"], [], len(run["updates"]))] if run else []
        history = History(curves, "mistakes")
        resume |= {key: run[key] for key in ("n_iter", "converged") if run}
    elif estimator.startswith("MLP"):
        if class_weights is not None:  # which the loss had, and so must its baseline
            priors = [_shares(priors[0] * class_weights)]
        history = _mlp_history(document, priors, tensors.get("output.spread"))
        resume = _mlp_resume(resume)
    else:
        history = _table_history(document, priors)
        if class_weights is not None:  # a table model's priors had them, which weakened the baseline
            targets[0]["priors"] = _shares(priors[0] / np.where(class_weights, class_weights, 1))
    if class_weights is not None:
        history.class_weights = class_weights.tolist()

    changed = {"encoder": _encoder(document["encoder"]), "targets": targets, "history": to_entries(history)}
    return document | changed | {"resume": resume, "interrupted": document.get("interrupted", False)}, tensors


def _renamed(entries: Entries, new_keys: dict[str, str]) -> Entries:
    return {new_keys.get(key, key): value for key, value in entries.items()}


def _target(entries: Entries) -> Entries:
    if entries["kind"] == "quantity":
        return entries | {"kind": "numeric"}
    return _renamed(entries, {"shares": "priors"})


def _class_weights(params: Entries, target: Entries) -> Array | None:
    """Return the weights that training gave the classes. Format 1 has only the parameter."""
    if params.get("class_weight") is None:
        return None
    return compute_class_weights(params["class_weight"], np.array(target["labels"], object), np.array(target["priors"]))


def _shares(totals: Array) -> list[float]:
    return list((totals / totals.sum()).tolist())


def _encoder(entries: Entries) -> Entries:
    if entries["kind"] != "table":
        return entries
    return {"kind": "table", "named": entries["is_named"], "columns": [_column(each) for each in entries["columns"]]}


def _column(entries: Entries) -> Entries:
    reading = entries["reading"]
    keys = {"kind": "kind", "name": "name", "reason": "reason"} | _COLUMN_KEYS[reading["kind"]]
    column = {new: reading[old] for new, old in keys.items() if old in reading}
    column["numeric"] = [_renamed(each, _NUMERIC_KEYS) for each in entries["numbers"]]
    column["one_hot"] = [_renamed(each, _ONE_HOT_KEYS) for each in entries["categories"]]
    return column


def _table_history(document: Entries, priors: list[list[float]]) -> History:
    params = document["estimator"]["params"]
    curves = [
        LearningCurve(
            member["loss"],
            member["holdout_error"],
            member["best_epoch"],
            architecture=member.get("style", ""),
            ensemble_weight=member.get("share", 1.0),
            growth=member.get("growth", []),
        )
        for member in document["history"]
    ]
    history = History(
        curves,
        loss="squared_error",
        validation_metric="relative_squared_error",
        baseline_loss=len(document["targets"]) / 2,
        solver=params.get("solver", "adamw"),
        learning_rate=params.get("learning_rate") or 0.01,
        learning_rate_option="learning_rate",
        is_calibrated=True,
    )
    if priors:
        history.loss = "log_loss"
        history.validation_metric = "brier_score"
        history.least_loss, history.baseline_loss = log_loss_range(priors, label_smoothing_for(priors))
    return history


def _mlp_history(document: Entries, priors: list[list[float]], spreads: Array | None) -> History:
    resume = document["resume"]
    best_epoch = resume["records"]["epoch"] if resume.get("has_best") else None
    history = mlp_history(document["estimator"]["params"], priors, spreads)
    history.curves = [
        LearningCurve(run["loss"], run["validation_loss"], best_epoch or len(run["loss"]), run["validation_score"])
        for run in document["history"]
    ]
    return history


def _mlp_resume(entries: Entries) -> Entries:
    resume = _renamed(entries, _RESUME_KEYS)
    if "counters" in resume:  # a model whose weights were set by hand has none
        resume["counters"] = _renamed(resume["counters"], _COUNTER_KEYS)
    return resume
