"""The parameters of several like members, and their optimiser state, in one tensor."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters

Trees: TypeAlias = Sequence[Sequence[Parameters]]  # indexed [member][part]

ALIGNMENT = 16  # numbers. Rows that start on such a boundary can be loaded in whole vectors.
_MOST_PINNED = 2**26  # bytes. Pinned memory crosses to the card several times as fast, but PyTorch never gives it back.
THREADED_COPY = 2**19  # numbers


def padded(count: int) -> int:
    return -(-count // ALIGNMENT) * ALIGNMENT


class Slab(NamedTuple):
    """A layer as one matrix, padded with zeros: its weights, and below those a row of biases.

    The input scale is kept as the biases of a slab that has no weights.
    """

    start: int
    inputs: int
    neurons: int

    @property
    def bias_row(self) -> int:
        return padded(self.inputs)

    @property
    def height(self) -> int:
        return self.bias_row + ALIGNMENT

    @property
    def width(self) -> int:
        return padded(self.neurons)

    @property
    def end(self) -> int:
        return self.start + self.height * self.width


class Architecture(NamedTuple):
    """What networks must have in common to share a product."""

    dtype: np.dtype[Any]
    sizes: tuple[int, ...]
    activations: tuple[Activation, ...]
    has_biases: tuple[bool, ...]
    has_scale: bool

    @classmethod
    def of(cls, parameters: Parameters) -> "Architecture":
        activations = tuple(layer.activation for layer in parameters.layers)
        has_biases = tuple(biases is not None for biases in parameters.biases)
        has_scale = parameters.input_scale is not None
        return cls(parameters.dtype, tuple(parameters.sizes), activations, has_biases, has_scale)

    @property
    def weight_count(self) -> int:
        return sum(inputs * neurons for inputs, neurons in pairwise(self.sizes))

    def slabs(self) -> list[Slab]:
        """One for each layer, and then the input scale's."""
        slabs: list[Slab] = []
        for inputs, neurons in [*pairwise(self.sizes), *[(0, self.sizes[0])] * self.has_scale]:
            slabs.append(Slab(slabs[-1].end if slabs else 0, inputs, neurons))
        return slabs

    def views(self, flat: Any) -> Parameters:
        """Into an array or a tensor whose last axis holds the slabs. Any axes before that one stay in front."""
        parts = []
        for slab in self.slabs():
            matrix = flat[..., slab.start : slab.end].reshape(*flat.shape[:-1], slab.height, slab.width)
            parts.append((matrix[..., : slab.inputs, : slab.neurons], matrix[..., slab.bias_row, : slab.neurons]))
        layers = [
            Layer(weights, biases if has_biases else None, activation)
            for (weights, biases), has_biases, activation in zip(parts, self.has_biases, self.activations, strict=False)
        ]
        return Parameters(layers, parts[-1][1] if self.has_scale else None)


class Stack:
    """`flat` is (parts, members, slabs), where a part is the parameters or one of the optimiser's means.

    The members' own arrays are the truth between calls, so all of it crosses in one copy, by way of a mirror.
    """

    def __init__(self, architecture: Architecture, members: int, parts: int, device: torch.device) -> None:
        shape, dtype = (parts, members, architecture.slabs()[-1].end), getattr(torch, architecture.dtype.name)
        self.flat = torch.empty(shape, dtype=dtype, device=device)
        is_pinned = device.type == "cuda" and self.flat.nbytes <= _MOST_PINNED
        self._mirror = torch.empty(shape, dtype=dtype, device="cpu", pin_memory=is_pinned)
        self._views = architecture.views(self._mirror.numpy()).arrays()

    def write(self, trees: Trees) -> None:
        """The padding is left holding anything at all."""
        for mirrored, array in self._pairs(trees):
            _copy(array, mirrored)
        self.flat.copy_(self._mirror, non_blocking=True)

    def read(self, trees: Trees) -> None:
        self._mirror.copy_(self.flat)
        for mirrored, array in self._pairs(trees):
            _copy(mirrored, array)

    def last_read_equals(self, trees: Trees) -> bool:
        return all(np.array_equal(mirrored, array) for mirrored, array in self._pairs(trees))

    def _pairs(self, trees: Trees) -> Iterator[tuple[Array, Array]]:
        for member, parts in enumerate(trees):
            for part, tree in enumerate(parts):
                yield from zip([view[part, member] for view in self._views], tree.arrays(), strict=True)


def _copy(source: Array, destination: Array) -> None:
    """The card waits meanwhile, so a large array gets PyTorch's threads, if it is of a kind that PyTorch takes."""
    if source.size >= THREADED_COPY and all(a.flags.writeable and min(a.strides) > 0 for a in (source, destination)):
        torch.from_numpy(destination).copy_(torch.from_numpy(source))
    else:
        destination[...] = source
