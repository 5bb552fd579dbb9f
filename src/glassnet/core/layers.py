"""A network's parameters, as plain data. Gradients and optimiser state have the same shape and use the same classes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.errors import GlassnetError, counted


class PerGroup(NamedTuple):
    """One number for each group of parameters."""

    weights: float = 0.0
    biases: float = 0.0
    input_scale: float = 0.0


@dataclass(eq=False)
class Layer:
    weights: Array  # (neurons before, neurons)
    biases: Array | None  # (neurons,)
    activation: Activation


@dataclass(eq=False)
class Parameters:
    """A stack of dense layers, with an optional learned factor on each input."""

    layers: list[Layer]
    input_scale: Array | None = None  # (inputs,)

    @property
    def weights(self) -> list[Array]:
        return [layer.weights for layer in self.layers]

    @property
    def biases(self) -> list[Array | None]:
        return [layer.biases for layer in self.layers]

    @property
    def sizes(self) -> list[int]:
        """Neurons in each layer, inputs first."""
        return [len(self.layers[0].weights), *(layer.weights.shape[1] for layer in self.layers)]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.layers[0].weights.dtype

    def arrays(self) -> list[Array]:
        return [array for _, array in self.grouped()]

    def grouped(self) -> Iterator[tuple[str, Array]]:
        """Every array, with the name of its field in `PerGroup`."""
        for layer in self.layers:
            yield "weights", layer.weights
            if layer.biases is not None:
                yield "biases", layer.biases
        if self.input_scale is not None:
            yield "input_scale", self.input_scale

    def map(self, function: Callable[[Array], Array]) -> "Parameters":
        """The same stack with `function` applied to every array, such as `np.copy`."""
        return self.with_arrays([function(array) for array in self.arrays()])

    def with_arrays(self, arrays: list[Array]) -> "Parameters":
        """The same stack with these in place of its `arrays()`."""
        rest = iter(arrays)
        layers = [
            Layer(next(rest), None if layer.biases is None else next(rest), layer.activation) for layer in self.layers
        ]
        return Parameters(layers, next(rest, None))

    def folded(self) -> "Parameters":
        """A copy that computes the same with no input scale: (s·x)·w = x·(s·w)."""
        plain = Parameters(self.layers).map(np.copy)
        if self.input_scale is not None:
            plain.layers[0].weights *= self.input_scale[:, None]
        return plain

    def check_shapes(self) -> None:
        if not self.layers:
            raise GlassnetError("a network needs at least one layer of weights")
        before = None
        for number, layer in enumerate(self.layers, start=1):
            if layer.weights.ndim != 2 or layer.weights.size == 0:
                raise GlassnetError(f"layer {number}'s weights must be a matrix, indexed [from][to]")
            rows, neurons = layer.weights.shape
            if before not in (None, rows):
                raise GlassnetError(
                    f"layer {number}'s weights have {counted(rows, 'row')}, but the layer before has {before} neurons;"
                    " weights are indexed [from][to]"
                )
            if layer.biases is not None and layer.biases.shape != (neurons,):
                raise GlassnetError(f"layer {number} has {counted(neurons, 'neuron')}, and needs one bias for each")
            before = neurons
        if self.input_scale is not None and self.input_scale.shape != (self.sizes[0],):
            raise GlassnetError(f"the input scale needs one factor for each of {counted(self.sizes[0], 'input')}")
