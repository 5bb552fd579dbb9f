"""What went wrong in training, and what to change. Losses here are shares of the baseline's, so 1 is no skill."""

from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.evaluation.metrics import (
    TargetPredictions,
)
from glassnet.inspection.health import StackHealth
from glassnet.inspection.verdict import row_losses
from glassnet.options import as_typed
from glassnet.rows import Rows
from glassnet.training.history import History, LearningCurve

_POOR, _NEARLY_STUCK, _STUCK = 0.5, 0.85, 0.97
FEWEST_JUDGED, _FEWEST_EPOCHS, _NEIGHBOURS = 30, 6, 5
_GAP, _TIMES, _WORSE = 0.3, 2.5, 1.3  # from the loss in training to that on other rows, or beyond the baseline's
_VANISHED, _MOST_SATURATED, _MOST_DEAD = 0.01, 0.6, 0.7


@dataclass(frozen=True)
class Finding:
    name: str
    sign: str
    cure: str

    def __str__(self) -> str:
        return f"{self.name[0].upper()}{self.name[1:]}: {self.sign} {self.cure}"


@dataclass(frozen=True)
class Evidence:
    course: History
    stacks: list[StackHealth]
    rows: int  # that the stacks were measured on
    unseen_loss: float | None = None
    errors: tuple[float, float] | None = None  # the model's and its neighbours', if theirs is clearly less


def diagnose(evidence: Evidence) -> list[Finding]:
    course = evidence.course
    loss = _training_loss(course, evidence.unseen_loss)
    is_poor = loss > _POOR or evidence.errors is not None
    too_high = _too_high(course, loss)
    causes = [too_high, _dead(evidence, loss), _vanishing(evidence.stacks) if is_poor else None]
    overfitting = None if too_high else _overfitting(evidence, loss)
    if not any(causes) and not overfitting:
        causes = [_too_low(course, loss) or _underfitting(evidence, loss)]
    return [each for each in [*causes, overfitting] if each]


def prunes(history: History) -> bool:
    """In a long run, decoupled decay switches off the neurons that are not needed."""
    return history.solver == "adamw"


def _as_share(history: History, curve: LearningCurve, losses: list[float]) -> Array:
    """0 for a perfect fit, and 1 for the baseline's or, failing that, the first epoch's."""
    span = (history.baseline_loss or curve.loss[0]) - history.least_loss
    return np.asarray((np.array(losses) - history.least_loss) / (span or 1.0))


def _is_rate_low(history: History) -> bool:
    rate = history.learning_rate
    return rate is not None and rate < (2e-4 if history.solver.startswith("adam") else 5e-4)


def _is_rate_high(history: History) -> bool:
    rate = history.learning_rate
    return rate is not None and rate > (0.08 if history.solver.startswith("adam") else 0.9)


def _training_loss(course: History, otherwise: float | None) -> float:
    """Where the record cannot be compared with the baseline, the loss on the given rows stands in."""
    if not course.curves or (not course.baseline_loss and otherwise is not None):
        return otherwise or 0.0
    return float(np.mean([_as_share(course, each, each.loss)[each.best_epoch - 1] for each in course.curves]))


def _vanishing(stacks: list[StackHealth]) -> Finding | None:
    cure = "Use relu or silu with He's starting weights, or fewer layers, and standardised inputs."
    for *hidden, _ in (stack.layers for stack in stacks):
        squashing = [each for each in hidden if each.saturated is not None]
        saturated = max((each.saturated or 0.0 for each in squashing), default=0.0)
        if saturated > _MOST_SATURATED:
            sign = f"{saturated:.0%} of one layer's neurons are saturated, where their slope is nearly 0."
            return Finding("vanishing gradients", sign, cure)
        if len(hidden) > (1 if squashing else 3) and hidden[0].gradient < _VANISHED * hidden[-1].gradient:
            share = hidden[0].gradient / hidden[-1].gradient
            sign = f"The first layer's gradient is {share:.1g} of the last hidden one's, so it hardly learns."
            return Finding("vanishing gradients", sign, cure)
    return None


def _dead(evidence: Evidence, loss: float) -> Finding | None:
    layers = [(each.dead or 0.0, number) for stack in evidence.stacks for number, each in enumerate(stack.layers, 1)]
    dead, number = max(layers)
    if dead <= _MOST_DEAD or evidence.rows < FEWEST_JUDGED:
        return None
    course = evidence.course
    if prunes(course) and not _is_rate_high(course) and loss < _STUCK and not evidence.errors:
        return None
    sign = f"{dead:.0%} of the neurons in layer {number} are off for every row, so they get no gradient."
    return Finding("dead ReLUs", sign, "Lower the learning rate or the weight penalty, or use leaky_relu.")


def _too_high(course: History, loss: float) -> Finding | None:
    if course.learning_rate is None or not course.curves:
        return None
    cure = f"Try a {as_typed(course.learning_rate_option)} of {course.learning_rate / 10:.1g}."
    shares = [_as_share(course, each, each.loss) for each in course.curves]
    jumps = np.mean([_jumpiness(each) for each in shares])
    peak = np.mean([each[1:].max(initial=0) / max(1, each[0]) for each in shares])
    is_high = _is_rate_high(course)
    if jumps > (0.1 if is_high else 0.25) or (is_high and peak > 1.5):
        return Finding("rate too high", "The loss jumps up and down from one epoch to the next.", cure)
    if is_high and loss > _NEARLY_STUCK:
        return Finding(
            "rate too high", f"With a rate of {course.learning_rate:g}, the loss has hardly beaten guessing.", cure
        )
    return None


def _jumpiness(loss: Array) -> float:
    """The share of epochs in which it rose by much."""
    return float((np.diff(loss) > np.maximum(0.1, 0.15 * loss[:-1])).mean()) if len(loss) >= _FEWEST_EPOCHS else 0.0


def _too_low(course: History, loss: float) -> Finding | None:
    if course.learning_rate is None or not course.curves or loss <= _POOR:
        return None
    if np.mean([_is_creeping(each, _is_rate_low(course)) for each in course.curves]) <= 0.5:
        return None
    rate = max(10 * course.learning_rate, 1e-3)
    sign = "The loss was still high, and only creeping down, when training ended."
    return Finding(
        "rate too low", sign, f"Try a {as_typed(course.learning_rate_option)} of {rate:.1g}, or more epochs."
    )


def _is_creeping(curve: LearningCurve, is_low: bool) -> bool:
    """A healthy loss does most of its falling early."""
    loss, fall = np.array(curve.loss), curve.loss[0] - curve.loss[-1]
    if len(loss) < _FEWEST_EPOCHS:
        return is_low
    early = loss[0] - loss[len(loss) // 5]
    if is_low:
        return bool(early < 0.8 * fall or fall < 0.02 * loss[0])
    return bool(curve.best_epoch > 0.8 * len(loss) and (np.diff(loss) < 0).mean() > 0.9 and early < 0.45 * fall)


def _underfitting(evidence: Evidence, loss: float) -> Finding | None:
    cure = "Add neurons, layers or epochs, or lessen dropout and the weight penalty."
    if len(evidence.stacks[0].layers) == 1:
        cure = "With no hidden layer it can only draw straight lines, so give it one."
    if evidence.errors and loss > 0.5 * (evidence.unseen_loss or 0):
        sign = (
            f"Copying the nearest rows' answers has {evidence.errors[1] / evidence.errors[0]:.0%} of the model's error."
        )
        return Finding("underfitting", sign, cure)
    if loss > _STUCK and (evidence.unseen_loss or 1) > _STUCK:
        sign = "Even on its training rows, the model does no better than guessing."
        return Finding("underfitting", sign, f"The columns may say nothing of the target. If they should: {cure}")
    return None


def _overfitting(evidence: Evidence, loss: float) -> Finding | None:
    course, unseen = evidence.course, evidence.unseen_loss if evidence.rows >= FEWEST_JUDGED else None
    if unseen is None and not course.is_calibrated and course.curves:
        [curve] = course.curves
        from_the_end = len(curve.loss) - curve.best_epoch + 1  # validation may have begun late
        unseen = (
            _as_share(course, curve, curve.validation_loss)[-from_the_end]
            if len(curve.validation_loss) >= from_the_end
            else None
        )
    if unseen is None or (course.is_calibrated and unseen < _STUCK):
        return None
    cure = "Stop early on held-out rows, add dropout or a weight penalty, or get more rows."
    cure = "Get more rows. Later rows, or new groups, may also just differ." if course.is_calibrated else cure
    if not course.baseline_loss and course.loss != "mistakes" and unseen > _WORSE and evidence.unseen_loss:
        return Finding("overfitting", f"On these rows its loss is {unseen:.0%} of the baseline's.", cure)
    if unseen - loss < _GAP or unseen < (_TIMES if unseen < 1 else _WORSE) * loss:
        return None
    sign = f"The loss is {max(0, loss):.0%} of the baseline's in training, but {unseen:.0%} on other rows."
    return Finding("overfitting", sign, cure)


def relative_loss(pooled: list[TargetPredictions], gives_probabilities: bool) -> float | None:
    """Rows of a class that training never saw say nothing of the fit."""
    shares = []
    for each in pooled:
        known = (
            each.baseline[np.arange(len(each.baseline)), each.targets.values] > 0
            if each.targets.n_classes
            else slice(None)
        )
        ours, theirs = (
            row_losses(each.targets, part, gives_probabilities)[known].sum() for part in (each.outputs, each.baseline)
        )
        shares += [ours / theirs] if theirs > 0 else []
    return float(np.mean(shares)) if shares else None


def beaten_by_neighbours(rows: Rows, data: Dataset, outputs: list[Array]) -> tuple[float, float] | None:
    """The model's error and that of each row's nearest others, if theirs is clearly less. They need no training."""
    if len(data) < 2 * FEWEST_JUDGED or data.has_groups_or_times:  # where neighbours would give each other away
        return None
    products = rows.dense @ rows.dense.T
    if sparse := rows.sparse:
        used, places = np.unique(sparse.columns, return_inverse=True)
        hot = np.zeros((len(rows), len(used)), np.float32)
        hot[np.repeat(np.arange(len(rows)), np.diff(sparse.starts)), places] = 1
        products += hot @ hot.T
    distances = np.diag(products) + np.diag(products)[:, None] - 2 * products
    distances[distances <= 1e-9 * distances.mean()] = np.inf  # a row itself, and its copies
    nearest, answers = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS], data.targets[0]
    truths = answers.values[:, None] == np.arange(answers.n_classes) if answers.n_classes else answers.values
    ours, theirs = (row_losses(answers, each, False) for each in (outputs[0], truths[nearest].mean(axis=1)))
    is_clear = (ours - theirs).mean() > 4 * (ours - theirs).std() / len(ours) ** 0.5
    return (float(ours.mean()), float(theirs.mean())) if is_clear and theirs.mean() < 0.6 * ours.mean() else None
