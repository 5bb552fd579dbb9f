"""Judging probabilities, and the one temperature that makes them honest (Guo et al., 2017)."""

import numpy as np
from scipy.optimize import minimize_scalar

from glassnet.core import Array
from glassnet.core.activations import softmax
from glassnet.core.losses import log_softmax


def brier_score(nets: Array, classes: Array) -> float:
    """The probabilities' squared error. Log loss would let a few confident mistakes choose too early an epoch."""
    errors = softmax(nets)
    errors[np.arange(len(classes)), classes] -= 1
    return float(np.square(errors).sum(axis=1).mean())


def sharpness(nets: Array, classes: Array) -> float:
    """The factor on the nets (1 / temperature) with the least log loss on these held-out rows."""
    # With no mistake among n rows, the best factor would be endless. Allow for one more row, which could be anything.
    doubt, nets = 1 / (len(classes) + 1), nets.astype(np.float64)

    def loss(log_factor: float) -> float:
        logs = log_softmax(nets * np.exp(log_factor))
        return float(-(1 - doubt) * logs[np.arange(len(classes)), classes].mean() - doubt * logs.mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 2), method="bounded", options={"xatol": 1e-3}).x))
