"""Judging probabilities, and the one temperature that makes them honest (Guo et al., 2017)."""

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import softmax


def brier_score(nets: Array, classes: Array) -> float:
    """The probabilities' squared error. Log loss would let a few confident mistakes choose too early an epoch."""
    errors = softmax(nets)
    errors[np.arange(len(classes)), classes] -= 1
    return float(np.square(errors).sum(axis=1).mean())


def sharpness(nets: Array, classes: Array) -> float:
    """The factor on the nets (1 / temperature) with the least log loss on these held-out rows."""
    # With no mistake among n rows, the best factor would be endless. Allow for one more row, which could be anything.
    doubt, nets = 1 / (len(classes) + 1), nets.astype(np.float64)
    wanted = (1 - doubt) * nets[np.arange(len(classes)), classes].mean() + doubt * nets.mean()
    # The loss's slope is the expected net less `wanted`, and rises with the factor. So halve the range around its zero.
    low, high = -3.0, 2.0
    while high - low > 1e-3:
        middle = (low + high) / 2
        is_too_sharp = (softmax(nets * np.exp(middle)) * nets).sum(axis=1).mean() > wanted
        low, high = (low, middle) if is_too_sharp else (middle, high)
    return float(np.exp((low + high) / 2))
