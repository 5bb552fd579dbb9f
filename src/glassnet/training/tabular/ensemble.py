"""From trained members to an ensemble, by their validation rows: calibration, ensemble weights and intervals."""

from collections.abc import Sequence

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import softmax
from glassnet.core.layers import Parameters
from glassnet.core.losses import log_softmax
from glassnet.intervals import Intervals
from glassnet.threads import one_blas_thread
from glassnet.training.tabular import loss_calibration
from glassnet.training.tabular.members import MemberSnapshot
from glassnet.training.tabular.target_transform import TargetTransform

# How strongly the two architectures' weights are drawn toward a half each. It fades with the root of the rows.
EVEN_PULL = 0.5
# The pull of each class's shift toward 0, in rows. Without shifts, label smoothing leaves rare classes too likely.
SHIFT_PULL = 2.0
_FACTOR_PULL = 0.1
_LEAST_FACTOR = 0.05
_MOST_STEPS = 30
_LEAST_STEP = 1e-3


def combine(members: Sequence[MemberSnapshot], targets: TargetTransform) -> tuple[list[float], list[Intervals]]:
    """Calibrate the members' networks in place. Return each one's ensemble weight, and the prediction intervals."""
    if not len(members[0].validation_rows):
        return [1 / len(members)] * len(members), []

    names = dict.fromkeys(member.curve.architecture for member in members)
    groups = [[member for member in members if member.curve.architecture == name] for name in names]
    all_rows = []
    all_logits = []
    for group in groups:
        rows = np.concatenate([member.validation_rows for member in group])
        logits = np.concatenate([member.validation_logits for member in group], dtype=float)
        if not targets.scaling:
            logits = _calibrate_networks([member.network for member in group], rows, logits, targets)
        all_rows.append(rows)
        all_logits.append(logits)

    # The architectures have their folds in one order, but the second may have one fewer.
    rows = min(all_rows, key=len)
    all_logits = [logits[: len(rows)] for logits in all_logits]
    weights = _architecture_weights(rows, all_logits, targets)
    all_outputs = all_logits
    if not targets.loss.is_squared:
        average = np.average(all_logits, axis=0, weights=weights)
        factors, shifts = loss_calibration.calibrate(rows, average, targets)
        _fold_into([member.network for member in members], factors, shifts)
        all_outputs = [targets.numeric_outputs(logits * factors + shifts) for logits in all_logits]
    per_member = {
        group[0].curve.architecture: weight / len(group) for group, weight in zip(groups, weights, strict=True)
    }
    ensemble_weights = [per_member[member.curve.architecture] for member in members]
    return ensemble_weights, _fit_intervals(rows, all_outputs, weights, targets)


def _architecture_weights(rows: Array, all_logits: list[Array], targets: TargetTransform) -> list[float]:
    """Return the weighted average of one architecture or two that has the least error."""
    if len(all_logits) == 1:
        return [1.0]
    if not targets.loss.is_squared:
        return loss_calibration.architecture_weights(rows, all_logits, targets)
    first, second = (targets.residuals(logits, rows) for logits in all_logits)
    pull = EVEN_PULL * float((first**2 + second**2).mean(axis=0).sum()) / 2 * len(rows) ** 0.5 + 1e-300
    difference = second - first
    weight = ((second * difference).sum() + pull) / ((difference**2).sum() + 2 * pull)
    weight = float(np.clip(weight, 0, 1))
    return [weight, 1 - weight]


def _fit_intervals(
    rows: Array, all_outputs: list[Array], weights: list[float], targets: TargetTransform
) -> list[Intervals]:
    """Return intervals for each numeric target."""
    if not targets.scaling:
        return []
    average = np.sum([weight * outputs for weight, outputs in zip(weights, all_outputs, strict=True)], axis=0)
    predictions = targets.scaling.undo(average)
    actual = targets.scaling.undo(targets.wanted(rows))
    intervals = []
    for index, target in enumerate(targets.numeric_targets):
        bounded = predictions[:, index].clip(target.lower, target.upper)
        intervals.append(Intervals.fit(bounded, actual[:, index], targets.weights[rows], target.lower < 0))
    return intervals


def _calibrate_networks(networks: Sequence[Parameters], rows: Array, logits: Array, targets: TargetTransform) -> Array:
    """Fold the calibration into the networks' last layers. Return the logits as they then are."""
    factors, shifts = calibrate(logits, targets.wanted(rows), targets.weights[rows], targets.output.name)
    _fold_into(networks, factors, shifts)
    return np.asarray(logits * factors + shifts)


def _fold_into(networks: Sequence[Parameters], factors: Array, shifts: Array) -> None:
    for network in networks:
        last = network.layers[-1]
        last.weights *= factors.astype(np.float32)
        last.biases = (last.biases * factors + shifts).astype(np.float32)


def calibrate(logits: Array, wanted: Array, weights: Array, output: str) -> tuple[Array, Array]:
    """Return the factor and the shift for each logit that give these rows the least log loss.

    This is temperature scaling (Guo et al., 2017), with a shift for each class.
    """
    with one_blas_thread():
        if output == "softmax":
            factor, shifts = _fit_temperature(logits, wanted, weights)
            return np.full(len(shifts), factor), shifts
        # Each sigmoid is a softmax of two classes, whose first logit is 0.
        factors = []
        differences = []
        for logit, is_on in zip(logits.T, wanted.T, strict=True):
            pair = np.column_stack([np.zeros(len(logit)), logit])
            factor, (off, on) = _fit_temperature(pair, np.column_stack([1 - is_on, is_on]), weights)
            factors.append(factor)
            differences.append(on - off)
    return np.array(factors), np.array(differences)


def _fit_temperature(logits: Array, wanted: Array, weights: Array) -> tuple[float, Array]:
    """Use Newton's method, on the factor and then the shifts as one vector."""
    n_rows, n_classes = logits.shape
    logits = logits.astype(float)
    weights = (weights / weights.mean())[:, None]
    # With no mistake among n rows, the best factor would be endless. Allow for one more row, which could be anything.
    wanted = (n_rows * wanted + 1 / n_classes) / (n_rows + 1)
    start = np.append(1.0, np.zeros(n_classes))
    pulls = np.append(_FACTOR_PULL, np.full(n_classes, SHIFT_PULL))

    def loss(point: Array) -> float:
        log_likelihood = (weights * wanted * log_softmax(logits * point[0] + point[1:])).sum()
        return float(pulls @ (point - start) ** 2 / 2 - log_likelihood)

    point = start
    for _ in range(_MOST_STEPS):
        probabilities = softmax(logits * point[0] + point[1:])
        errors = weights * (probabilities - wanted)
        mass = weights * probabilities
        centred = logits - (probabilities * logits).sum(axis=1, keepdims=True)
        gradient = np.append((errors * logits).sum(), errors.sum(axis=0)) + pulls * (point - start)
        hessian = np.diag(pulls + np.append((mass * centred**2).sum(), mass.sum(axis=0)))
        hessian[0, 1:] = hessian[1:, 0] = (mass * centred).sum(axis=0)
        hessian[1:, 1:] -= mass.T @ probabilities

        step = np.linalg.solve(hessian, gradient)
        before = loss(point)
        while np.abs(step).max() > _LEAST_STEP:
            if point[0] - step[0] >= _LEAST_FACTOR and loss(point - step) < before:
                break
            step /= 2
        else:  # no step that is worth taking helps
            break
        point = point - step
    return float(point[0]), point[1:]
