"""Neurons that have stopped learning, because the slope of their activation is 0, or nearly."""

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation

_STEEPEST_SLOPE = {"sigmoid": 0.25, "tanh": 1.0}
_FLAT_SHARE = 0.05
_MOST_EXAMPLES = 0.9
_OFF_BELOW = {"relu": 0.0, "silu": -6.0}


def saturated(activation: Activation, nets: Array, outputs: Array) -> Array | None:
    """Whether each neuron's slope is under 5% of the steepest, for 90% of the examples. None if it cannot saturate."""
    if activation.name not in _STEEPEST_SLOPE:
        return None
    slopes = activation.delta(nets, outputs, np.ones(1))
    is_flat = slopes < _FLAT_SHARE * _STEEPEST_SLOPE[activation.name]
    return np.asarray(is_flat.mean(axis=0) > _MOST_EXAMPLES)


def dead(activation: Activation, nets: Array) -> Array | None:
    """Whether each neuron is off for every example. None if the activation cannot be off."""
    if activation.name not in _OFF_BELOW:
        return None
    return np.asarray(nets.max(axis=0) <= _OFF_BELOW[activation.name])
