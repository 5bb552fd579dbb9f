"""Merging networks of one architecture into one small network, by least squares and with no gradient steps.

Side by side they are one wide network, most of whose neurons are dead or repeat others. From the last hidden layer
back, a few neurons are chosen to give the next layer what it needs. Then each layer's weights are fitted again.

Values are held as (neurons, rows).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters

# The error that a layer may leave grows with its width up to this, since a closer fit costs a narrow layer little.
_MOST_ERROR = 5e-4
_WIDTH_FOR_MOST_ERROR = 128
_MOST_WIDTH = 256
_WIDTH_STEP = 8  # neurons, which fill a vector
_LINEAR_SHARE = 0.25  # of the next layer's width
_LINEAR_ABOVE = 10  # a pre-activation from which SiLU too is a straight line
_RIDGE = 1e-4
_TINY = 1e-12


class Hidden(NamedTuple):
    """A network's hidden layer, with its values for some rows."""

    layer: Layer
    pre_activations: Array
    outputs: Array


class Pass(NamedTuple):
    """A network's forward pass, without the neurons that were off for every row."""

    hidden: list[Hidden]
    last: Layer
    logits: Array

    @classmethod
    def of(cls, network: Parameters, product: Array) -> "Pass":
        """Finish the pass from the product of the rows and the first layer's weights."""
        hidden: list[Hidden] = []
        layer, *later = network.layers
        values = product.T.copy()
        for following in later:
            assert layer.biases is not None
            values += layer.biases[:, None]
            if layer.activation.name == "relu":
                is_alive = values.max(axis=1) > 0
                is_alive[0] = True  # so that no layer is empty
                values = values[is_alive]
                layer = Layer(layer.weights[:, is_alive], layer.biases[is_alive], layer.activation)
                following = Layer(following.weights[is_alive], following.biases, following.activation)
            hidden.append(Hidden(layer, values, layer.activation(values)))
            layer = following
            values = layer.weights.T @ hidden[-1].outputs
        assert layer.biases is not None
        return cls(hidden, layer, values + layer.biases[:, None])


def merge(passes: Sequence[Pass], shares: Array, logits: Array, row_weights: Array, importance: Array) -> Parameters:
    """Return a network that gives these logits, which are near the passes' own as averaged by `shares`.

    The hidden activation must be ReLU or SiLU. The error is the sum of each logit's mean squared error, by
    `row_weights` that add up to 1, times its `importance`.
    """
    output = passes[0].last.activation
    outgoing = np.vstack([share * each.last.weights for share, each in zip(shares, passes, strict=True)])
    if output.name == "softmax":  # which ignores what all of its logits have in common
        outgoing -= outgoing.mean(axis=1, keepdims=True)
    metric = np.diag(importance)  # errors e in the next layer's pre-activations cost e·metric·e
    wanted = [(logits, output)]
    for index in reversed(range(len(passes[0].hidden))):
        pool = [each.hidden[index] for each in passes]
        mixes, biases, pre_activations = _choose_neurons(pool, outgoing @ _root(metric), row_weights)
        incoming = (each.layer.weights @ mix for each, mix in zip(pool, mixes, strict=True))  # which may be large
        activation = pool[0].layer.activation
        values = activation(pre_activations)
        if index:
            weights = _fit_layer(values, *wanted[0], row_weights).weights
            slopes = activation.delta(pre_activations, values, np.sqrt(row_weights))
            metric = (weights @ metric @ weights.T) * (slopes @ slopes.T)
            outgoing = np.vstack(list(incoming))
            wanted.insert(0, (pre_activations, activation))

    layers = [Layer(np.asarray(sum(incoming)), biases, activation)]
    for pre_activations, activation in wanted:  # forwards, so that each layer makes up for the errors before it
        layer = _fit_layer(values, pre_activations, activation, row_weights)
        layers.append(layer)
        if activation is not output:
            values = activation((values.T @ layer.weights + layer.biases).T)
    return Parameters(layers)


def _choose_neurons(pool: Sequence[Hidden], outgoing: Array, row_weights: Array) -> tuple[list[Array], Array, Array]:
    """Return neurons that can give what the pool gives through `outgoing`: their mixes, biases and pre-activations.

    A mix is of one network's pre-activations. Most neurons are just one of the pool's. Each neuron's output is a
    straight line and a bend, and a few that are always on carry the straight lines of all that are left out.
    """
    ends = np.cumsum([len(each.outputs) for each in pool])
    bends = np.empty((ends[-1], len(row_weights)), np.float32)
    by_network = zip(pool, np.split(bends, ends[:-1]), strict=True)
    slopes = np.concatenate([_split_outputs(each, row_weights, out) for each, out in by_network])
    gram = (bends @ bends.T).astype(float)
    products = gram @ outgoing
    n_linear = math.ceil(_LINEAR_SHARE * outgoing.shape[1])
    chosen = _select(gram, products, float((products * outgoing).sum()), n_linear)

    lines = outgoing.copy()
    lines[chosen] -= _solve(gram[np.ix_(chosen, chosen)], products[chosen])
    lines = (lines * slopes[:, None]).astype(np.float32)
    by_network = zip(pool, np.split(lines, ends[:-1]), strict=True)
    line_values = np.sum([part.T @ each.pre_activations for each, part in by_network], axis=0)
    centred, _ = _centred(line_values, row_weights)
    variances, directions = np.linalg.eigh(centred @ centred.T)
    directions = directions[:, -n_linear:] / np.sqrt(variances[-n_linear:].clip(_TINY))
    linear = directions.T @ line_values
    shifts = _LINEAR_ABOVE - linear.min(axis=1) + np.ptp(linear, axis=1)  # with room for rows far out

    mix = np.zeros((len(bends), len(chosen) + n_linear), np.float32)
    mix[chosen, np.arange(len(chosen))] = 1
    mix[:, -n_linear:] = lines @ directions
    biases = np.concatenate([np.asarray(each.layer.biases) for each in pool]) @ mix
    biases[-n_linear:] += shifts
    neurons = [neuron for each in pool for neuron in each.pre_activations]
    pre_activations = np.vstack([*(neurons[index] for index in chosen), linear + shifts[:, None]])
    return np.split(mix, ends[:-1]), biases, pre_activations


def _split_outputs(hidden: Hidden, row_weights: Array, bends: Array) -> Array:
    """Return each output's slope on its pre-activation. Write what that leaves into `bends`, as `_centred` would."""
    inputs, _ = _centred(hidden.pre_activations, row_weights)
    outputs, _ = _centred(hidden.outputs, row_weights)
    slopes = np.einsum("ij,ij->i", inputs, outputs) / (np.einsum("ij,ij->i", inputs, inputs) + _TINY)
    inputs *= slopes[:, None]
    np.subtract(outputs, inputs, out=bends)
    return np.asarray(slopes)


def _select(gram: Array, products: Array, error: float, n_others: int) -> list[int]:
    """Return the neurons that orthogonal least squares (Chen et al., 1991) picks, for a layer that has `n_others` too.

    `gram` has their products with each other, and `products` those with the targets, whose squares add up to `error`.
    """
    ridge = _ridge(gram)
    squares = gram.diagonal() + ridge  # of the part of each that the chosen ones do not explain
    products = products.copy()
    factor = np.zeros((min(len(gram), _MOST_WIDTH - n_others), len(gram)))  # Cholesky's
    chosen: list[int] = []
    for step, row in enumerate(factor):
        width = step + n_others
        if step and width % _WIDTH_STEP == 0 and error <= _MOST_ERROR * min(1, width / _WIDTH_FOR_MOST_ERROR) ** 2:
            break
        gains = np.einsum("ij,ij->i", products, products) / squares
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)
        error -= gains[best]
        length = math.sqrt(squares[best])
        row[:] = (gram[best] - factor[:step, best] @ factor[:step]) / length
        products -= np.outer(row, products[best] / length)
        squares = np.maximum(squares - row**2, ridge)
    return chosen


def _fit_layer(inputs: Array, wanted: Array, activation: Activation, row_weights: Array) -> Layer:
    """Return the layer whose pre-activations are nearest to those `wanted`."""
    inputs, input_means = _centred(inputs, row_weights)
    wanted, wanted_means = _centred(wanted, row_weights)
    weights = _solve((inputs @ inputs.T).astype(float), inputs @ wanted.T)
    return Layer(weights.astype(np.float32), (wanted_means - input_means @ weights).astype(np.float32), activation)


def _centred(values: Array, row_weights: Array) -> tuple[Array, Array]:
    """Return the values less their means and scaled so that their products are covariances, and those means."""
    means = values @ row_weights
    centred = values - means[:, None]
    centred *= np.sqrt(row_weights)
    return centred, means


def _ridge(gram: Array) -> Array:
    """Return what to add to the diagonal, so that no large weights cancel only on the rows that were seen."""
    return np.asarray(_RIDGE * (gram.diagonal() + gram.diagonal().mean()) + _TINY)


def _solve(gram: Array, products: Array) -> Array:
    return np.linalg.solve(gram + np.diag(_ridge(gram)), products)


def _root(matrix: Array) -> Array:
    """Return R, such that R·Rᵀ is this symmetric matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.sqrt(values.clip(0)))
