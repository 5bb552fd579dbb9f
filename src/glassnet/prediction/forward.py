"""The forward pass in NumPy, a block of rows at a time. Every estimator predicts with it."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import sigmoid, softmax
from glassnet.core.layers import Parameters
from glassnet.core.perceptron import rounded_nets

# The numbers in one block of the widest layer. Memory stays bounded, and a block stays near the cache.
_BLOCK_NUMBERS = 2**18
FEWEST_BLOCK_ROWS = 256


def block_rows(widths: Sequence[int]) -> int:
    """Return how many rows to predict at once, through layers of these widths."""
    return max(FEWEST_BLOCK_ROWS, _BLOCK_NUMBERS // max(widths))


def row_slices(n_rows: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def in_float64(networks: Sequence[Parameters]) -> list[Parameters]:
    """Return the networks in float64. In float32, BLAS would round a row differently by the rows around it."""
    return [network.map(lambda array: array.astype(np.float64, copy=False)) for network in networks]


def forward_in_blocks(
    networks: Sequence[Parameters],
    blocks: Iterable[Any],
    combine: Callable[[list[Array]], Array],
    first_product: Callable[[Any, Array], Array] = operator.matmul,
    map_blocks: Callable[..., Iterable[Array]] = map,
) -> Array:
    """Pass each block of rows through every network, and stack what `combine` makes of the networks' logits.

    `first_product` multiplies a block by a first layer's weights. `map_blocks` may share the blocks among threads.
    """

    def forward(block: Any) -> Array:
        all_logits = []
        for network in networks:
            product = first_product(block, network.layers[0].weights)
            all_logits.append(logits_from_product(network, product))
        return combine(all_logits)

    return np.concatenate(list(map_blocks(forward, blocks)))


def forward_logits(network: Parameters, rows: Any) -> Array:
    """Return the last layer's values before its activation, for one block of rows. They may be sparse."""
    return logits_from_product(network, rows @ network.layers[0].weights)


def logits_from_product(network: Parameters, product: Array) -> Array:
    """Finish the forward pass from the first layer's product, in place where it can. `core` has the plain version."""
    values = product
    activation = None  # of the layer before
    for layer in network.layers:
        if activation is not None:
            if activation.name == "relu":  # against a row, which NumPy does twice as fast as a lone 0
                np.maximum(values, np.zeros(values.shape[1], values.dtype), out=values)
            else:
                values = activation(values)
            values = values @ layer.weights
        if layer.biases is not None:
            values += layer.biases
        activation = layer.activation
    return values


def class_probabilities(logits: Array, output_activation: str, n_classes: int) -> Array:
    """Return a column for each class, from a softmax or sigmoids. A sigmoid for each class is scaled to sum to 1."""
    if logits.shape[-1] < n_classes:
        return sigmoid(np.concatenate([-logits, logits], axis=-1))
    if output_activation == "softmax":
        return softmax(logits)
    return softmax(-np.logaddexp(0, -logits))  # through the sigmoids' logarithms, since they may all round to 0


def perceptron_logits(blocks: Iterable[Any], weights: Array, biases: Array) -> Array:
    """Return w·x + b for blocks of rows. It is exactly 0 where only rounding kept it from that."""
    return np.concatenate([rounded_nets(block, weights, biases) for block in blocks])


def perceptron_classes(logits: Array) -> Array:
    """Return each row's class by position: step(logit) for one neuron, and otherwise the largest logit's neuron."""
    return np.asarray(logits[..., 0] >= 0 if logits.shape[-1] == 1 else logits.argmax(axis=-1), np.intp)
