"""The record of a model's training, in one form for every kind of estimator."""

from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.formats.model_file import ModelFile
from glassnet.model import sigmoid_count
from glassnet.tables.targets import Classes


@dataclass(frozen=True, eq=False)
class Curve:
    """One network's, by epoch."""

    loss: Array
    held_out: Array  # may be empty, or cover only the last epochs
    chosen: int  # the epoch whose weights were kept, from 1


@dataclass(frozen=True, eq=False)
class Course:
    curves: list[Curve]
    loss_name: str
    held_out_name: str
    guessing_loss: float | None = None  # the baseline's, in the same measure, if that is known
    rate: float | None = None
    is_adaptive: bool = False  # so that the rate is the size of a step, as in Adam
    rate_name: str = ""


def course_of(contents: ModelFile, variance: float | None = None) -> Course:
    """`variance` is the targets' mean one, which an MLP's file may not hold."""
    params, model = contents.params, contents.model
    if contents.estimator == "Perceptron":
        updates = [np.array(each["updates"], float) for each in contents.history if each.get("updates")]
        return Course([Curve(each, np.empty(0), len(each)) for each in updates], "mistakes", "")
    is_adaptive = str(params.get("solver")).startswith("adam")
    guessing = _entropy([each for each in model.targets if isinstance(each, Classes)]) if model.class_counts else None
    if contents.estimator.startswith("Tabular"):
        curves = [
            Curve(np.array(each["loss"]), np.array(each["holdout_error"]), each["best_epoch"])
            for each in contents.history
        ]
        held_out_name = "Brier score" if model.class_counts else "squared error / variance"
        rate, guessing = params.get("learning_rate") or 0.01, guessing or len(model.targets) / 2
        return Course(curves, "loss", held_out_name, guessing, rate, is_adaptive, "learning_rate (--rate)")
    best = contents.resume["records"]["epoch"] if contents.resume.get("has_best") else None
    curves = [
        Curve(np.array(each["loss"]), np.array(each["validation_loss"]), best or len(each["loss"]))
        for each in contents.history
    ]
    if not model.class_counts:
        scaling = model.output_scaling
        variance = float(np.square(scaling.spread).mean()) if scaling else variance
        guessing = variance / 2 if variance and params.get("loss") != "poisson" else None
    elif params.get("loss") != "log_loss":
        guessing = None
    rate = None if params.get("solver") == "lbfgs" else params.get("learning_rate_init")
    return Course(
        [each for each in curves if len(each.loss)], "loss", "loss", guessing, rate, is_adaptive, "learning_rate_init"
    )


def _entropy(targets: list[Classes]) -> float:
    """The log loss of always giving the classes' shares. Beside other targets, each class is a question of its own."""
    shares = np.array(targets[0].shares)
    if len(targets) > 1:
        shares = np.concatenate([each.shares[-sigmoid_count(len(each.shares)) :] for each in targets])
        shares = np.append(shares, 1 - shares)
    return float(-(shares * np.log(shares.clip(1e-300))).sum())
