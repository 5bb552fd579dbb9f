"""A trained model: an encoder, its networks, and what they predict. It needs NumPy alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import sigmoid, softmax
from glassnet.core.layers import Parameters
from glassnet.core.perceptron import rounded_nets
from glassnet.rows import Rows
from glassnet.scaling import Scaling
from glassnet.tables.encoder import Encoder
from glassnet.tables.matrix import MatrixEncoder
from glassnet.tables.table import Notify, Table
from glassnet.tables.targets import Classes, Target

# The numbers in one block of the widest layer. Memory stays bounded, and a block stays near the cache.
_BLOCK_NUMBERS = 2**18
FEWEST_BLOCK_ROWS = 256


@dataclass(frozen=True, eq=False)
class Model:
    """Classes have softmax or sigmoid outputs, or a perceptron's bare nets. Two classes may share one output."""

    encoder: Encoder | MatrixEncoder
    networks: list[Parameters]  # plain stacks with no input scale, whose outputs are averaged
    targets: list[Target]  # several are all quantities, or all labels of 0 and 1, with an output each
    output_scaling: Scaling | None = None

    @property
    def gives_probabilities(self) -> bool:
        return self.networks[0].layers[-1].activation.name in ("softmax", "sigmoid")

    def outputs(self, table: Table, notify: Notify) -> Array:
        """Probabilities, (rows, classes), or values in the target's own units, (rows,). Several targets get a column
        each, and a perceptron gives 1 to the class that it picks.

        In float32, BLAS would round a row differently depending on the rows around it, so this works in float64.
        """
        networks = [network.map(lambda array: array.astype(np.float64)) for network in self.networks]
        block = block_rows([self.encoder.dense_width, *networks[0].sizes[1:]])
        blocks = self.encoder.encode(table, np.float64, notify, block)
        mean = np.concatenate([np.mean([self._outputs(each, rows) for each in networks], axis=0) for rows in blocks])
        values = self.output_scaling.undo(mean) if self.output_scaling else mean
        return values if isinstance(self.targets[0], Classes) or len(self.targets) > 1 else values[:, 0]

    def decide(self, outputs: Array) -> Array:
        """The likeliest labels, or the values as they are."""
        target = self.targets[0]
        if not isinstance(target, Classes):
            return outputs
        return target.labels.take(outputs > 0.5 if len(self.targets) > 1 else outputs.argmax(axis=1))

    def check(self) -> None:
        """Refuse parts that do not fit together."""
        target, count = self.targets[0], len(self.targets)
        if not isinstance(target, Classes):
            heads = {(count, "identity"), (count, "exp")}
        elif count > 1:
            heads = {(count, "sigmoid")}
        else:
            classes = len(target.labels)
            heads = {(classes, "softmax"), *((classes if classes > 2 else 1, name) for name in ("sigmoid", "identity"))}
        for network in self.networks:
            network.check_shapes()
        ends = {(each.sizes[0], each.sizes[-1], each.layers[-1].activation.name) for each in self.networks}
        if not any(ends == {(self.encoder.dense_width + self.encoder.sparse_width, *head)} for head in heads):
            raise ValueError("its networks do not fit its encoder and its targets")
        if self.output_scaling and (isinstance(target, Classes) or not self.output_scaling.fits(count)):
            raise ValueError("its output scaling does not fit its targets")

    def _outputs(self, network: Parameters, rows: Rows) -> Array:
        target, last = self.targets[0], network.layers[-1]
        if not isinstance(target, Classes) or len(self.targets) > 1:
            return last.activation(last_nets(network, rows))
        if self.gives_probabilities:
            return class_probabilities(last_nets(network, rows), last.activation.name, len(target.labels))
        nets = rounded_nets(rows.dense, last.weights, np.zeros(1) if last.biases is None else last.biases)
        return np.asarray(perceptron_classes(nets)[:, None] == np.arange(len(target.labels)), float)


def block_rows(widths: list[int]) -> int:
    """How many rows to predict at once."""
    return max(FEWEST_BLOCK_ROWS, _BLOCK_NUMBERS // max(widths))


def last_nets(network: Parameters, rows: Any, first_product: Array | None = None) -> Array:
    """`core.propagation.forward` without its record or its last activation. `rows` may be sparse."""
    signal = rows
    for layer in network.layers:
        net: Array = signal @ layer.weights if signal is not rows or first_product is None else first_product
        if layer.biases is not None:
            net += layer.biases
        if layer is network.layers[-1]:
            break
        if layer.activation.name == "relu":  # in place, and against a row, which NumPy does twice as fast as a lone 0
            signal = np.maximum(net, np.zeros(net.shape[1], net.dtype), out=net)
        else:
            signal = layer.activation(net)
    return net


def class_probabilities(nets: Array, output: str, classes: int) -> Array:
    """A column for each class, from softmax or sigmoid outputs. A sigmoid for each class is scaled to sum to 1."""
    if nets.shape[1] < classes:
        return sigmoid(np.hstack([-nets, nets]))
    return softmax(nets if output == "softmax" else -np.logaddexp(0, -nets))


def perceptron_classes(nets: Array) -> Array:
    """step(net) for one neuron, and otherwise the neuron with the largest net."""
    return np.asarray(nets[:, 0] >= 0 if nets.shape[1] == 1 else nets.argmax(axis=1), np.intp)
