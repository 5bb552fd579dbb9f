"""Making probabilities honest: one temperature (Guo et al., 2017), and a shift for each class."""

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import softmax
from glassnet.core.losses import log_softmax
from glassnet.training.threads import one_blas_thread

# The pull of each shift toward 0, in rows. Without shifts, label smoothing leaves rare classes too likely.
SHIFT_PULL = 2.0
_FACTOR_PULL, _LEAST_FACTOR, _MOST_STEPS = 0.1, 0.05, 30


def calibrate(nets: Array, truth: Array, weights: Array, output: str) -> tuple[Array, Array]:
    """The factor and the shift for each output that give these held-out rows the least log loss."""
    with one_blas_thread():
        if output == "softmax":
            factor, shifts = _fit(nets, truth, weights)
            return np.full(len(shifts), factor), shifts
        # Each sigmoid is a softmax of two classes, whose first net is 0.
        fits = [
            _fit(np.column_stack([np.zeros(len(net)), net]), np.column_stack([1 - is_on, is_on]), weights)
            for net, is_on in zip(nets.T, truth.T, strict=True)
        ]
    return np.array([factor for factor, _ in fits]), np.array([on - off for _, (off, on) in fits])


def _fit(nets: Array, truth: Array, weights: Array) -> tuple[float, Array]:
    """Newton's method, on the factor and then the shifts as one vector."""
    rows, classes = nets.shape
    nets, weights = nets.astype(float), (weights / weights.mean())[:, None]
    # With no mistake among n rows, the best factor would be endless. Allow for one more row, which could be anything.
    wanted = (rows * truth + 1 / classes) / (rows + 1)
    start = np.append(1.0, np.zeros(classes))
    pulls, point = np.append(_FACTOR_PULL, np.full(classes, SHIFT_PULL)), start

    def loss(at: Array) -> float:
        return float(pulls @ (at - start) ** 2 / 2 - (weights * wanted * log_softmax(nets * at[0] + at[1:])).sum())

    for _ in range(_MOST_STEPS):
        chances = softmax(nets * point[0] + point[1:])
        errors, mass = weights * (chances - wanted), weights * chances
        centred = nets - (chances * nets).sum(axis=1, keepdims=True)
        slope = np.append((errors * nets).sum(), errors.sum(axis=0)) + pulls * (point - start)
        curvature = np.diag(pulls + np.append((mass * centred**2).sum(), mass.sum(axis=0)))
        curvature[0, 1:] = curvature[1:, 0] = (mass * centred).sum(axis=0)
        curvature[1:, 1:] -= mass.T @ chances
        step, now = np.linalg.solve(curvature, slope), loss(point)
        while np.abs(step).max() > 1e-3 and not (point[0] - step[0] >= _LEAST_FACTOR and loss(point - step) < now):
            step /= 2
        if not np.abs(step).max() > 1e-3:
            break
        point = point - step
    return float(point[0]), point[1:]
