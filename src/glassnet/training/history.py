"""The record of a model's training, in one form for every estimator. The report and the diagnosis read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.losses import smoothed


@dataclass
class LearningCurve:
    """One network's losses, by epoch."""

    loss: list[float]
    validation_loss: list[float]  # may be empty, or cover only the last epochs
    best_epoch: int  # whose weights were kept, from 1
    validation_score: list[float] = field(default_factory=list)  # accuracy or R², if that was measured too
    # Of an ensemble member:
    architecture: str = ""
    ensemble_weight: float = 1.0
    growth: list[dict[str, Any]] = field(default_factory=list)  # as `Growth.describe` gives it


@dataclass
class SavedScores:
    """The scores on test rows that stand for one kind of new rows."""

    new_rows: str  # that kind in words, if there is a choice
    method: str  # how the test rows were chosen
    n_rows: int
    metrics: list[dict[str, Any]]  # for each target
    baseline_metrics: list[dict[str, Any]]


@dataclass
class History:
    curves: list[LearningCurve] = field(default_factory=list)  # none if the weights were set by hand
    loss: str = "log_loss"  # or a `RegressionLoss`'s name, or the perceptron's "mistakes"
    validation_metric: str = "loss"  # or "brier_score", "relative_squared_error" or "relative_loss"
    least_loss: float = 0.0  # of a perfect fit, which label smoothing raises
    baseline_loss: float | None = None  # of always predicting the priors or the baseline, if that is known
    class_weights: list[float] | None = None  # on the loss, beside any sample weights
    solver: str = ""
    learning_rate: float | None = None  # at the start
    learning_rate_option: str = ""  # the parameter that sets it
    is_calibrated: bool = False  # on validation rows, which also chose each network's epoch
    n_rows: int = 0  # that it was trained on, if that is known
    n_distinct: int = 0  # of those that `row_hashes` stand for
    row_hashes: list[int] = field(default_factory=list)  # of the inputs of a few, as `evaluation.row_hashes` makes them
    scores: list[SavedScores] = field(default_factory=list)  # if `train` made it; the first lead


def log_loss_range(priors: Sequence[Sequence[float]], smoothing: float) -> tuple[float, float]:
    """Return the log loss of a perfect fit, and of always predicting each target's class priors."""
    distributions = [np.array(priors[0])]
    if len(priors) > 1:  # each class is then a yes or no, and two share one
        chances = [chance for each in priors for chance in (each[1:] if len(each) == 2 else each)]
        distributions = [np.array([1 - chance, chance]) for chance in chances]

    def entropy(distribution: Array) -> float:
        wanted = smoothed(distribution, smoothing, "cross_entropy")
        return float(-(wanted * np.log(wanted.clip(1e-300))).sum())

    certainties = [np.arange(len(each)) == 0 for each in distributions]
    return sum(map(entropy, certainties)), sum(map(entropy, distributions))


def mlp_history(params: Mapping[str, Any], priors: Sequence[Sequence[float]], spreads: Array | None) -> History:
    """Return an MLP's history, without its curve.

    `priors` are its classes', and `spreads` are its targets' if it standardises them.
    """
    history = History(loss=params["loss"], solver=params["solver"], learning_rate_option="learning_rate_init")
    if history.solver != "lbfgs":
        history.learning_rate = float(params["learning_rate_init"])
    if priors and history.loss == "log_loss":
        history.least_loss, history.baseline_loss = log_loss_range(priors, params["label_smoothing"])
    elif spreads is not None and history.loss == "squared_error":
        with np.errstate(over="ignore"):
            history.baseline_loss = float(np.square(spreads).mean()) / 2
    return history
