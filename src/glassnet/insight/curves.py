"""The record of a model's training, in one form for every kind of estimator."""

from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.core.losses import smoothed
from glassnet.formats.model_file import ModelFile
from glassnet.model import sigmoid_count
from glassnet.tables.targets import Classes
from glassnet.training.tabular.goal import smoothing_for
from glassnet.training.tabular.recipe import USUAL_RATE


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
    least_loss: float = 0.0  # which label smoothing raises
    is_recipe: bool = False  # of a table model, which keeps each network's best epoch and calibrates it
    prunes: bool = False  # in a long run, decoupled decay switches off the neurons that are not needed

    def as_share(self, curve: Curve, losses: Array) -> Array:
        """0 for a perfect fit, and 1 for the baseline's or, failing that, the first epoch's."""
        return (losses - self.least_loss) / ((self.guessing_loss or curve.loss[0]) - self.least_loss or 1.0)

    @property
    def is_rate_low(self) -> bool:
        return self.rate is not None and self.rate < (2e-4 if self.is_adaptive else 5e-4)

    @property
    def is_rate_high(self) -> bool:
        return self.rate is not None and self.rate > (0.08 if self.is_adaptive else 0.9)


def course_of(contents: ModelFile, variance: float | None = None) -> Course:
    """`variance` is the targets' mean one, which an MLP's file may not hold."""
    params, model = contents.params, contents.model
    if contents.estimator == "Perceptron":
        updates = [np.array(each["updates"], float) for each in contents.history if each.get("updates")]
        return Course([Curve(each, np.empty(0), len(each)) for each in updates], "mistakes", "")
    classes = [each for each in model.targets if isinstance(each, Classes)]
    read = _table_course if contents.estimator.startswith("Tabular") else _mlp_course
    return replace(read(contents, classes, variance), is_adaptive=str(params.get("solver")).startswith("adam"))


def _table_course(contents: ModelFile, classes: list[Classes], _: float | None) -> Course:
    params, members = contents.params, [each for each in contents.history if each.get("share", 1)]
    curves = [Curve(np.array(each["loss"]), np.array(each["holdout_error"]), each["best_epoch"]) for each in members]
    least, guessing = 0.0, len(contents.model.targets) / 2
    if classes:
        least, guessing = _log_losses(classes, smoothing_for([np.array(each.shares) for each in classes]))
    return Course(
        curves,
        "loss",
        "Brier score" if classes else "squared error / variance",
        guessing,
        params.get("learning_rate") or USUAL_RATE,
        rate_name="learning_rate (--rate)",
        least_loss=least,
        is_recipe=True,
        prunes=params.get("solver") == "adamw",
    )


def _mlp_course(contents: ModelFile, classes: list[Classes], variance: float | None) -> Course:
    params, scaling, least, guessing = contents.params, contents.model.output_scaling, 0.0, None
    best = contents.resume["records"]["epoch"] if contents.resume.get("has_best") else None
    runs = [each for each in contents.history if each["loss"]]
    curves = [
        Curve(np.array(each["loss"]), np.array(each["validation_loss"]), best or len(each["loss"])) for each in runs
    ]
    if classes and params.get("loss") == "log_loss":
        least, guessing = _log_losses(classes, params.get("label_smoothing", 0))
    elif not classes and params.get("loss") != "poisson" and (scaling or variance):
        guessing = float(np.square(scaling.spread).mean() if scaling else variance or 0) / 2
    rate = None if params.get("solver") == "lbfgs" else params.get("learning_rate_init")
    return Course(curves, "loss", "loss", guessing, rate, rate_name="learning_rate_init", least_loss=least)


def _log_losses(targets: list[Classes], smoothing: float) -> tuple[float, float]:
    """Of a perfect fit, and of always giving the classes' shares. Beside other targets, each class is a yes or no."""
    questions = [np.array(targets[0].shares)]
    if len(targets) > 1:
        shares = (share for each in targets for share in each.shares[-sigmoid_count(len(each.shares)) :])
        questions = [np.array([1 - share, share]) for share in shares]

    def entropy(shares: Array) -> float:
        wanted = smoothed(shares, smoothing, "cross_entropy")
        return float(-(wanted * np.log(wanted.clip(1e-300))).sum())

    return sum(entropy(np.arange(len(each)) == 0) for each in questions), sum(map(entropy, questions))
