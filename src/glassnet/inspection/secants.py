"""The backward pass over a step of a path, with each derivative replaced by a secant's slope.

For one step this is DeepLIFT's rescale rule (Shrikumar, Greenside and Kundaje, 2017). Unlike a gradient at one point,
its result times the change in the inputs is exactly the change in the output.
Arrays are (points or steps, rows, neurons).
"""

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer

_SHORTEST_RUN = 1e-7  # below which rounding spoils a secant, and the derivative is as good
_EXP = Activation("exp")


def forward_along(layers: list[Layer], first_logits: Array) -> list[tuple[Array, Array]]:
    """Return each layer's logits and outputs at every point, from the first layer's logits."""
    passes = [(first_logits, layers[0].activation(first_logits))]
    for layer in layers[1:]:
        logits = _product(passes[-1][1], layer.weights)
        if layer.biases is not None:
            logits += layer.biases
        passes.append((logits, layer.activation(logits)))
    return passes


def backward_along(layers: list[Layer], passes: list[tuple[Array, Array]], slopes: Array) -> Array:
    """Return each step's slopes with the first layer's logits, from those with the last layer's outputs."""
    for index in reversed(range(len(layers))):
        slopes = _through(layers[index].activation, *passes[index], slopes)
        if index:
            slopes = _product(slopes, layers[index].weights.T)
    return slopes


def _product(values: Array, weights: Array) -> Array:
    return np.asarray(values.reshape(-1, values.shape[2]) @ weights).reshape(*values.shape[:2], -1)


def _through(activation: Activation, logits: Array, outputs: Array, slopes: Array) -> Array:
    """Return the slopes with an activation's logits, from those with its outputs."""
    if activation.name == "identity":
        return slopes
    if activation.name != "softmax":
        secants = _secants(activation, logits, outputs)
        secants *= slopes
        return secants
    # With s = Δp / Δlog p, Δp = s·(Δlogit − Δlog Σe^logit). The Δp add up to 0, which gives that last change.
    logs = logits - logits.max(axis=2, keepdims=True)
    logs += np.log(outputs.max(axis=2, keepdims=True))
    secants = _secants(_EXP, logs, outputs)
    mean = (secants * slopes).sum(axis=2, keepdims=True) / secants.sum(axis=2, keepdims=True)
    return np.asarray(secants * (slopes - mean))


def _secants(activation: Activation, logits: Array, outputs: Array) -> Array:
    """Return Δoutput / Δlogit over each step."""
    runs = logits[1:] - logits[:-1]
    secants: Array = outputs[1:] - outputs[:-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        secants /= runs
    short = np.flatnonzero(np.abs(runs, out=runs) < _SHORTEST_RUN)
    secants.put(short, activation.delta(logits.take(short), outputs.take(short), np.ones(1)))
    return secants
