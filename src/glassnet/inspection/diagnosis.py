"""What went wrong in training, and what to change.

Every loss here is relative: 0 is a perfect fit, and 1 is the baseline's.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.data.targets import Targets
from glassnet.display import amount
from glassnet.errors import counted
from glassnet.evaluation.metrics import TargetPredictions
from glassnet.inspection.confidence_intervals import (
    against_best_constant,
    divided,
    in_own_unit,
    mean_loss,
    row_losses,
)
from glassnet.inspection.layer_stats import LayerStats
from glassnet.options import as_typed
from glassnet.rows import Rows
from glassnet.scaling import unit_of
from glassnet.training.history import History, LearningCurve

FEWEST_TO_DIAGNOSE = 30  # rows
_FEWEST_EPOCHS = 6  # for a learning curve to have a shape
_N_NEIGHBOURS = 5
_FARTHEST = 1e6  # input, so that one wild row leaves the others' distances their precision

_POOR_LOSS = 0.5
_NEARLY_BASELINE_LOSS = 0.85
_BASELINE_LOSS = 0.97

# In overfitting, the test loss exceeds the training loss by this difference and by a factor too.
_OVERFIT_DIFFERENCE = 0.3
_OVERFIT_FACTOR = 2.5
_WORSE_FACTOR = 1.3  # which is enough once the test loss is above the baseline's

_OUTLIER_SHARE = 0.01  # of the test rows

_VANISHED_RATIO = 0.01
_MOST_SATURATED = 0.6
_MOST_DEAD = 0.7


@dataclass(frozen=True)
class Finding:
    """One thing that went wrong in training. `diagnose` and `Report.findings` give a list of them.

    Attributes
    ----------
    name : str
        "overfitting", "underfitting", "rate too high", "rate too low", "vanishing gradients", "dead ReLUs",
        "outliers" or "distribution shift".
    sign : str
        What was observed.
    cure : str
        What to change.

    Examples
    --------
    >>> import glassnet, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> model = glassnet.TabularRegressor(learning_rate=1e-6, effort="fast", random_state=0).fit(X, X[:, 0])
    >>> [finding] = model.diagnose()
    >>> finding.name, finding.cure
    ('rate too low', 'Try a learning_rate of 0.001, or more epochs.')
    """

    name: str
    sign: str
    cure: str

    def __str__(self) -> str:
        return f"{self.name[0].upper()}{self.name[1:]}: {self.sign} {self.cure}"


def diagnose(
    history: History,
    architectures: list[list[LayerStats]],
    n_rows: int,
    test_loss: float | None = None,
    neighbours_ratio: float | None = None,
    unlike_rows: Finding | None = None,
) -> list[Finding]:
    """Return what went wrong, if anything.

    The layers were measured on `n_rows`. The last three are from `relative_test_loss`, `neighbours_error_ratio` and
    `find_unlike_rows`.
    """
    loss = _training_loss(history, test_loss)
    has_enough_rows = n_rows >= FEWEST_TO_DIAGNOSE
    neighbours_do_better = neighbours_ratio is not None
    # Decay switches off spare neurons. Where there is nothing to learn, all are spare, and any penalty does so.
    seems_noise = test_loss is not None and loss > _BASELINE_LOSS
    may_prune = decay_prunes(history) or seems_noise
    expects_dead_neurons = may_prune and not (neighbours_do_better or _is_rate_high(history))
    is_no_better = has_enough_rows and test_loss is not None and test_loss >= 1

    rate_too_high = _rate_too_high(history, loss)
    findings = [rate_too_high]
    if has_enough_rows and not expects_dead_neurons:
        findings.append(_dead_relus(architectures))
    if loss > _POOR_LOSS or neighbours_do_better:
        findings.append(_vanishing_gradients(architectures))
    if unlike_rows and has_enough_rows:
        findings.append(unlike_rows)
    elif not rate_too_high:
        findings.append(_overfitting(history, loss, test_loss if has_enough_rows else None))
    # A loss that falls on the training rows alone is noise being memorised, which a higher rate would only hasten.
    is_memorising = is_no_better and not (neighbours_do_better or _is_rate_low(history))
    if not (any(findings) or is_memorising):
        findings.append(_rate_too_low(history, loss, is_tested=test_loss is not None))
    if not any(findings):
        has_hidden_layer = len(architectures[0]) > 1
        findings.append(_underfitting(loss, test_loss, neighbours_ratio, has_hidden_layer))
    if is_no_better and not any(findings):
        name = "underfitting" if loss > _NEARLY_BASELINE_LOSS else "overfitting"
        sign = "On the test rows, the model does no better than the baseline."
        findings.append(
            Finding(name, sign, "The columns may say nothing of the target. If they should, get more rows.")
        )
    return [finding for finding in findings if finding]


def decay_prunes(history: History) -> bool:
    """Return whether decoupled weight decay was used. In a long run it switches off the neurons that are spare."""
    return history.solver == "adamw"


# The learning curves


def _relative(history: History, curve: LearningCurve, losses: list[float]) -> Array:
    """Return losses relative to the baseline's or, if that is not known, to the first epoch's."""
    span = (history.baseline_loss or curve.loss[0]) - history.least_loss
    return np.asarray((np.array(losses) - history.least_loss) / (span or 1.0))


def _training_loss(history: History, test_loss: float | None) -> float:
    """Return the mean loss at the best epochs. If the history has no baseline, the test loss stands in."""
    if not history.curves:
        return test_loss or 0.0
    if not history.baseline_loss and test_loss is not None:
        return test_loss
    return float(np.mean([_relative(history, curve, curve.loss)[curve.best_epoch - 1] for curve in history.curves]))


def _validation_loss(history: History) -> float | None:
    """Return a single network's validation loss at its best epoch, if it has one."""
    if history.is_calibrated or not history.curves:
        return None
    [curve] = history.curves
    from_the_end = len(curve.loss) - curve.best_epoch + 1  # validation may have begun late
    if len(curve.validation_loss) < from_the_end:
        return None
    return float(_relative(history, curve, curve.validation_loss)[-from_the_end])


def _is_rate_low(history: History) -> bool:
    limit = 2e-4 if history.solver.startswith("adam") else 5e-4
    return history.learning_rate is not None and history.learning_rate < limit


def _is_rate_high(history: History) -> bool:
    limit = 0.08 if history.solver.startswith("adam") else 0.9
    return history.learning_rate is not None and history.learning_rate > limit


def _rate_too_high(history: History, loss: float) -> Finding | None:
    rate = history.learning_rate
    if rate is None or not history.curves:
        return None
    curves = [_relative(history, curve, curve.loss) for curve in history.curves]
    jumps = np.mean([_share_of_jumps(curve) for curve in curves])
    peak = np.mean([curve[1:].max(initial=0) / max(1, curve[0]) for curve in curves])
    is_high = _is_rate_high(history)
    if jumps > 0.25 or (is_high and (jumps > 0.1 or peak > 1.5)):
        sign = "The training loss jumps up and down from one epoch to the next."
    elif is_high and loss > _NEARLY_BASELINE_LOSS:
        sign = f"With a learning rate of {rate:g}, the training loss is hardly below the baseline's."
    else:
        return None
    return Finding("rate too high", sign, f"Try a {as_typed(history.learning_rate_option)} of {rate / 10:.1g}.")


def _share_of_jumps(losses: Array) -> float:
    """Return the share of epochs in which the loss rose by much."""
    if len(losses) < _FEWEST_EPOCHS:
        return 0.0
    return float((np.diff(losses) > np.maximum(0.1, 0.15 * losses[:-1])).mean())


def _rate_too_low(history: History, loss: float, is_tested: bool) -> Finding | None:
    if history.learning_rate is None or not history.curves or loss <= _POOR_LOSS:
        return None
    if np.mean([_is_still_falling(curve, _is_rate_low(history)) for curve in history.curves]) <= 0.5:
        return None
    rate = max(10 * history.learning_rate, 1e-3)
    sign = "The training loss was still high, and falling slowly, when training ended."
    cure = f"Try a {as_typed(history.learning_rate_option)} of {rate:.1g}, or more epochs."
    if not (is_tested or _is_rate_low(history)):
        cure = f"Noise is memorised in the same way, so diagnose on test rows first. If they agree: {cure}"
    return Finding("rate too low", sign, cure)


def _is_still_falling(curve: LearningCurve, is_rate_low: bool) -> bool:
    """Return whether the loss only creeps down. A healthy one does most of its falling early."""
    losses = np.array(curve.loss)
    if len(losses) < _FEWEST_EPOCHS:
        return is_rate_low
    whole_fall = losses[0] - losses[-1]
    early_fall = losses[0] - losses[len(losses) // 5]
    if is_rate_low:
        return bool(early_fall < 0.8 * whole_fall or whole_fall < 0.02 * losses[0])
    is_best_late = curve.best_epoch > 0.8 * len(losses)
    falls_steadily = (np.diff(losses) < 0).mean() > 0.9
    return bool(is_best_late and falls_steadily and early_fall < 0.45 * whole_fall)


# The layers


def _vanishing_gradients(architectures: list[list[LayerStats]]) -> Finding | None:
    cure = "Use relu or silu with He initialisation, or fewer layers, and standardised inputs."
    for layers in architectures:
        hidden = layers[:-1]
        saturated = [layer.saturated for layer in hidden if layer.saturated is not None]
        if saturated and max(saturated) > _MOST_SATURATED:
            sign = f"{max(saturated):.0%} of one layer's neurons are saturated, where their slope is nearly 0."
            return Finding("vanishing gradients", sign, cure)
        fewest_layers = 2 if saturated else 4  # activations that cannot saturate need more depth to lose a gradient
        if len(hidden) >= fewest_layers and hidden[0].gradient < _VANISHED_RATIO * hidden[-1].gradient:
            ratio = hidden[0].gradient / hidden[-1].gradient
            sign = f"The first layer's gradient is {ratio:.1g} of the last hidden one's, so it hardly learns."
            return Finding("vanishing gradients", sign, cure)
    return None


def _dead_relus(architectures: list[list[LayerStats]]) -> Finding | None:
    shares = [(layer.dead or 0.0, number) for layers in architectures for number, layer in enumerate(layers, 1)]
    dead, number = max(shares)
    if dead <= _MOST_DEAD:
        return None
    sign = f"{dead:.0%} of the neurons in layer {number} are off for every row, so they get no gradient."
    return Finding("dead ReLUs", sign, "Lower the learning rate or the weight decay, or use leaky_relu.")


# The fit


def _underfitting(
    loss: float, test_loss: float | None, neighbours_ratio: float | None, has_hidden_layer: bool
) -> Finding | None:
    cure = "Add neurons, layers or epochs, or lessen dropout and weight decay."
    if not has_hidden_layer:
        cure = "With no hidden layer the model is linear, so give it one."
    if neighbours_ratio is not None and loss > 0.5 * (test_loss or 0):
        sign = f"A {_N_NEIGHBOURS}-nearest-neighbours model has only {neighbours_ratio:.0%} of this model's error."
        return Finding("underfitting", sign, cure)
    if loss > _BASELINE_LOSS and (test_loss or 1) > _BASELINE_LOSS:
        sign = "Even on its training rows, the model does no better than the baseline."
        return Finding("underfitting", sign, f"The columns may say nothing of the target. If they should: {cure}")
    return None


def _overfitting(history: History, loss: float, test_loss: float | None) -> Finding | None:
    new_loss = _validation_loss(history) if test_loss is None else test_loss
    if new_loss is None:
        return None
    cure = "Use early stopping, add dropout or weight decay, or get more rows."
    if history.is_calibrated:  # so it has stopped early already
        if new_loss < _BASELINE_LOSS:
            return None
        cure = "Get more rows. Later rows, or new groups, may also just differ."

    lacks_training_loss = not history.baseline_loss and history.loss != "mistakes"
    if lacks_training_loss and test_loss is not None and test_loss > _WORSE_FACTOR:
        return Finding("overfitting", f"The test loss is {test_loss:.0%} of the baseline's.", cure)

    factor = _OVERFIT_FACTOR if new_loss < 1 else _WORSE_FACTOR
    if new_loss - loss < _OVERFIT_DIFFERENCE or new_loss < factor * loss:
        return None
    rows = "validation" if test_loss is None else "test"
    sign = f"The training loss is {max(0, loss):.0%} of the baseline's, but the {rows} loss is {new_loss:.0%}."
    return Finding("overfitting", sign, cure)


def find_unlike_rows(predictions: TargetPredictions) -> Finding | None:
    """Return a finding if a numeric target's test rows, or a few of them, are unlike the training rows.

    Either spoils the test loss as overfitting would, but needs another cure.
    """
    if predictions.targets.n_classes:
        return None
    name = predictions.targets.name
    scaled, unit = in_own_unit(predictions)
    constant = against_best_constant(scaled).baseline
    constant_loss = mean_loss(scaled, constant)
    if mean_loss(scaled, scaled.outputs) < _BASELINE_LOSS * constant_loss:
        return None
    if mean_loss(scaled, scaled.baseline) > 2 * constant_loss:
        before, after = (amount(float(each.mean()) * unit) for each in (scaled.baseline, constant))
        statistic = predictions.targets.loss.statistic
        sign = f"The {statistic} of “{name}” is {before} in the training rows, but {after} in the test rows."
        return Finding("distribution shift", sign, "Look for outliers among the training targets, or for a drift.")

    n_worst = math.ceil(_OUTLIER_SHARE * len(scaled.outputs))
    others = np.argsort(row_losses(scaled.targets, scaled.outputs))[:-n_worst]
    weights = None if predictions.weights is None else predictions.weights[others]
    targets = replace(predictions.targets, values=predictions.targets.values[others])
    trimmed = TargetPredictions(targets, predictions.outputs[others], predictions.baseline[others], weights)
    if not len(others) or (relative_test_loss([trimmed]) or 1) > _POOR_LOSS:
        return None
    sign = f"Without the {counted(n_worst, 'test row')} that it misses most, the model predicts “{name}” well."
    return Finding("outliers", sign, "Look for a wild target or input in the test rows.")


def relative_test_loss(all_predictions: list[TargetPredictions]) -> float | None:
    """Return the model's loss over the baseline's, averaged over the targets."""
    ratios = []
    for predictions, _ in map(in_own_unit, all_predictions):
        targets = predictions.targets
        weights = np.ones(len(targets.values)) if predictions.weights is None else predictions.weights
        if targets.n_classes:  # rows of a class that training never saw say nothing of the fit
            priors = predictions.baseline[np.arange(len(weights)), targets.values]
            weights = np.where(priors > 0, weights, 0)
        loss = weights @ row_losses(targets, predictions.outputs, predictions.has_probabilities)
        baseline_loss = weights @ row_losses(targets, predictions.baseline, predictions.has_probabilities)
        if baseline_loss > 0:
            ratios.append(loss / baseline_loss)
    return float(np.mean(ratios)) if ratios else None


def neighbours_error_ratio(rows: Rows, targets: Targets, outputs: Array, weights: Array | None) -> float | None:
    """Return the error of copying each row's nearest neighbours over the model's, if it is clearly less."""
    if len(rows) < 2 * FEWEST_TO_DIAGNOSE:
        return None
    weights = np.ones(len(rows)) if weights is None else weights / weights.mean()
    if not targets.n_classes:
        unit = unit_of(targets.values, outputs)
        targets = divided(targets, unit)
        outputs = outputs / unit
    nearest = _nearest_neighbours(rows)
    if targets.n_classes:
        is_class = targets.values[nearest, None] == np.arange(targets.n_classes)
        copied = (is_class * weights[nearest, None]).sum(axis=1)
    else:
        copied = (targets.values[nearest] * weights[nearest]).sum(axis=1) / weights[nearest].sum(axis=1)

    errors = row_losses(targets, outputs)
    neighbours_errors = row_losses(targets, copied)
    gains = errors - neighbours_errors
    gain = np.average(gains, weights=weights)
    standard_error = (weights * (gains - gain)).std() / len(rows) ** 0.5
    if gain <= 4 * standard_error:
        return None
    ratio = float((weights @ neighbours_errors) / (weights @ errors))
    return ratio if ratio < 0.6 else None


def _nearest_neighbours(rows: Rows) -> Array:
    """Return (rows, neighbours): the indices of each row's nearest others, by Euclidean distance."""
    dense = rows.dense.clip(-_FARTHEST, _FARTHEST)
    products = dense @ dense.T
    sparse = rows.sparse
    if sparse:
        used, columns = np.unique(sparse.columns, return_inverse=True)
        one_hot = np.zeros((len(rows), len(used)), np.float32)
        one_hot[np.repeat(np.arange(len(rows)), np.diff(sparse.starts)), columns] = 1
        products += one_hot @ one_hot.T
    distances = np.diag(products) + np.diag(products)[:, None] - 2 * products
    distances[distances <= 1e-9 * distances.mean()] = np.inf  # a row itself, and its duplicates
    return np.argpartition(distances, _N_NEIGHBOURS, axis=1)[:, :_N_NEIGHBOURS]
