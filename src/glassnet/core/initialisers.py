"""Starting weights. They must differ, or every neuron of a layer would learn the same thing."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters
from glassnet.errors import GlassnetError, check_choice, check_count


def xavier_sigma(fan_in: int, fan_out: int) -> float:
    """σ = √(2 / (fan_in + fan_out)), which keeps variance level across layers (Glorot and Bengio, 2010)."""
    return math.sqrt(2 / (fan_in + fan_out))


def xavier_normal(random: np.random.Generator, fan_in: int, fan_out: int) -> Array:
    """N(0, σ²), with Xavier's σ."""
    return random.normal(0, xavier_sigma(fan_in, fan_out), (fan_in, fan_out))


def xavier_uniform(random: np.random.Generator, fan_in: int, fan_out: int) -> Array:
    """Uniform in ±√(6 / (fan_in + fan_out)), which has the same variance."""
    bound = (6 / (fan_in + fan_out)) ** 0.5
    return random.uniform(-bound, bound, (fan_in, fan_out))


def he(random: np.random.Generator, fan_in: int, fan_out: int) -> Array:
    """N(0, σ²) with σ = √(2 / fan_in), which makes up for the half that ReLU cuts off (He et al., 2015)."""
    return random.normal(0, (2 / fan_in) ** 0.5, (fan_in, fan_out))


_BY_FAN = {draw.__name__: draw for draw in (xavier_normal, xavier_uniform, he)}
INITIALISERS = ("uniform", *_BY_FAN)


def initialise(
    sizes: Sequence[int],
    activations: Sequence[Activation],
    name: str,
    random: np.random.Generator,
    bounds: tuple[float, float] = (-1.0, 1.0),
) -> Parameters:
    """A new stack. "uniform" draws weights and biases between `bounds`; the others start the biases at 0."""
    check_choice("initialisation", name, INITIALISERS)
    for size in sizes:
        check_count("a layer's size", size)
    if sum(int(fan_in) * int(fan_out) for fan_in, fan_out in pairwise(sizes)) >= 2**31:
        raise GlassnetError(f"layers of {list(sizes)} would have over two billion weights; make them smaller")
    if np.shape(bounds) != (2,) or not -np.inf < bounds[0] < bounds[1] < np.inf:
        raise GlassnetError(f"the range for starting weights must be a low and a higher number, not {bounds!r}")
    layers = []
    for (fan_in, fan_out), activation in zip(pairwise(sizes), activations, strict=True):
        if name == "uniform":
            weights, biases = random.uniform(*bounds, (fan_in, fan_out)), random.uniform(*bounds, fan_out)
        else:
            weights, biases = _BY_FAN[name](random, fan_in, fan_out), np.zeros(fan_out)
        layers.append(Layer(weights, biases, activation))
    return Parameters(layers)


def widened(network: Parameters, larger: Parameters) -> Parameters:
    """Write `network` into the newly drawn `larger`, so that it computes the same.

    New neurons keep their random incoming weights, and send nothing to the old ones.
    """
    is_ignored = ~network.weights[0].any(axis=1)
    for old, new in zip(network.layers, larger.layers, strict=True):
        inputs, neurons = old.weights.shape
        new.weights[:, :neurons] = 0
        new.weights[:inputs, :neurons] = old.weights
        if new.biases is not None:
            new.biases[:neurons] = old.biases
    if not is_ignored.all():
        larger.weights[0][is_ignored] = 0
    return Parameters(larger.layers, network.input_scale)
