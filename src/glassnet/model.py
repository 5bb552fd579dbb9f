"""A trained model: an encoder, its networks, and what they predict. It needs NumPy alone."""

from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.rows import Rows
from glassnet.tables.encoder import Encoder
from glassnet.tables.table import Notify, Table
from glassnet.tables.targets import Classes, Target

# The numbers in one block of the widest layer. Memory stays bounded, and a block stays near the cache.
_BLOCK_NUMBERS = 2**17


@dataclass(frozen=True, eq=False)
class Model:
    encoder: Encoder
    networks: list[Parameters]  # plain stacks with no input scale, whose outputs are averaged
    target: Target

    def outputs(self, table: Table, notify: Notify) -> Array:
        """Probabilities, (rows, classes), or values in the target's own units, (rows,).

        In float32, BLAS would round a row differently depending on the rows around it, so this works in float64.
        """
        networks = [network.map(lambda array: array.astype(np.float64)) for network in self.networks]
        widest = max(self.encoder.dense_width, *networks[0].sizes[1:])
        blocks = self.encoder.encode(table, np.float64, notify, block=max(256, _BLOCK_NUMBERS // widest))
        mean = np.concatenate([np.mean([_run(network, rows) for network in networks], axis=0) for rows in blocks])
        return mean if isinstance(self.target, Classes) else mean[:, 0] * self.target.scale + self.target.mean

    def decide(self, outputs: Array) -> Array:
        """The likeliest labels, or the values as they are."""
        return self.target.labels[outputs.argmax(axis=1)] if isinstance(self.target, Classes) else outputs


def _run(network: Parameters, rows: Rows) -> Array:
    """`core.propagation.forward` without its record, and with sparse inputs."""
    signal: Rows | Array = rows
    for layer in network.layers:
        net = signal @ layer.weights
        if layer.biases is not None:
            net += layer.biases
        signal = output = layer.activation(net)
    return output
