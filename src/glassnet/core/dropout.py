"""Dropout: switch off a random share p of the hidden neurons at each step (Srivastava et al., 2014).

At test time every neuron is on, so the next layer would get 1 / (1 − p) times the sum it was trained on. The classic
cure multiplies the weights by 1 − p afterwards. The engines divide the survivors by 1 − p during training instead.
The network computes the same either way, and with theirs it can predict at any moment.
"""

from collections.abc import Sequence

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.errors import GlassnetError, check_range, counted


def rates_by_layer(rates: float | Sequence[float], hidden_layers: int) -> list[float]:
    """From one rate for all the hidden layers, or a rate for each."""
    given: list[float] = np.atleast_1d(rates).tolist()
    for rate in given:
        check_range("dropout", rate, below=1)
    if np.ndim(rates) and len(given) != hidden_layers:
        raise GlassnetError(
            f"got {counted(len(given), 'dropout rate')} for {counted(hidden_layers, 'hidden layer')};"
            " give one, or one for each layer"
        )
    return given if np.ndim(rates) else given * hidden_layers


def inverted_mask(kept: Array, rate: float) -> Array:
    """The factor on each output in training: 0 for a dropped neuron, 1 / (1 − p) for a kept one."""
    return kept / (1 - rate)


def scaled_for_testing(parameters: Parameters, rates: Sequence[float]) -> Parameters:
    """For a network trained with masks of 0 and 1: a copy with the weights out of each hidden layer times 1 − p."""
    scaled = parameters.map(np.copy)
    for layer, rate in zip(scaled.layers[1:], rates, strict=True):
        layer.weights *= 1 - rate
    return scaled
