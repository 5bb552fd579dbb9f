"""Many rows at once: one compiled pass, in float64, from what the columns give to each network's logits."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.compiled.jit import compile_for
from glassnet.engines.compiled.records import ACTIVATION_CODES
from glassnet.engines.compiled.tiles import TILE_ROWS
from glassnet.prediction import kernels
from glassnet.prediction.entries import CategoryLookup, CrossLookup, KeyLookup, NumberLookup
from glassnet.prediction.lookup import PADDING, Lookup, aligned_zeros, biases_of
from glassnet.threads import map_in_threads

# A thread takes a block of rows at a time, and passes it through the layers in batches that stay in the cache.
_BLOCK_NUMBERS = 2**18  # of parts and logits
_BATCH_NUMBERS = 2**15  # of entries and of the widest layer
_FEWEST_ROWS = 4 * TILE_ROWS
_MOST_BLOCK_ROWS = 1000 * TILE_ROWS
_MOST_BATCH_ROWS = 40 * TILE_ROWS


class LayerPlan(NamedTuple):
    network: int
    is_first: int
    is_last: int
    inputs: int  # of a first layer, the entries that are not dense
    neurons: int
    width: int  # the neurons, padded
    weights: int  # where they begin among the parameters, or a first layer's first strip
    biases: int
    activation: int
    slope: float


class CompiledPass:
    def __init__(self, lookup: Lookup, networks: Sequence[Parameters]) -> None:
        plans, parameters = _laid_out(lookup, networks)
        self._lookup = lookup
        self._output_shape = len(networks), networks[0].sizes[-1]
        self._widest = max(plan.width for plan in plans)
        self._model = (
            _records(CrossLookup, lookup.crosses),
            (_records(KeyLookup, lookup.keys), lookup.buckets, lookup.hashes, lookup.totals),
            (
                _records(NumberLookup, lookup.numbers),
                np.array(lookup.edges),
                _records(CategoryLookup, lookup.categories),
            ),
            (_records(LayerPlan, plans), lookup.table, parameters, lookup.n_dense),
        )
        if not kernels.forward.signatures:
            no_rows = np.empty((0, 0)), *self._model, self._scratch(0), np.empty((0, 0, 0))
            compile_for(kernels.forward, *no_rows, what="prediction")

    def outputs(
        self, all_parts: Sequence[Array], n_rows: int, combine: Callable[[Array], Array], n_threads: int
    ) -> Array:
        """Return what `combine` makes of the logits, which it gets in blocks of (networks, rows, outputs)."""
        n_networks, n_logits = self._output_shape
        outputs = np.empty((n_rows, combine(np.zeros((n_networks, 1, n_logits))).shape[1]))

        def forward(block: slice) -> None:
            size = block.stop - block.start
            parts = np.zeros((self._lookup.n_parts, size))
            for out, part in zip(parts, all_parts, strict=False):
                out[...] = part[block]
            logits = np.empty((*self._output_shape, size))  # NumPy is slow along a short last axis
            kernels.forward(parts, *self._model, self._scratch(size), logits)
            outputs[block] = combine(logits.swapaxes(1, 2))

        step = _BLOCK_NUMBERS // (self._lookup.n_parts + n_networks * n_logits)
        step = min(_MOST_BLOCK_ROWS, max(_FEWEST_ROWS, step))
        blocks = [slice(start, min(n_rows, start + step)) for start in range(0, n_rows, step)]
        map_in_threads(forward, blocks, n_threads)
        return outputs

    def _scratch(self, n_rows: int) -> tuple[Array, ...]:
        """Return room for a block's hashes, and for a batch's entries and two of its layers."""
        n_entries = self._lookup.n_entries
        batch = _BATCH_NUMBERS // (n_entries + self._widest) // TILE_ROWS * TILE_ROWS
        batch = min(_MOST_BATCH_ROWS, max(_FEWEST_ROWS, batch))
        rows = np.empty((batch, n_entries), np.int64)
        return np.empty(n_rows, np.int64), rows, np.ones(rows.shape), aligned_zeros((2, batch, self._widest))


def _laid_out(lookup: Lookup, networks: Sequence[Parameters]) -> tuple[list[LayerPlan], Array]:
    """Return a plan for each layer of each network, and their padded biases and later weights in one array."""
    plans = []
    arrays = []
    size = 0
    for number, network in enumerate(networks):
        for depth, layer in enumerate(network.layers):
            inputs, neurons = layer.weights.shape
            width = neurons + -neurons % PADDING
            weights = size + width
            if depth:
                matrix = np.vstack([biases_of(layer), layer.weights])
            else:
                matrix = lookup.biases[number][None]
                inputs = lookup.entries_read(number) - lookup.n_dense
                weights = lookup.first_strips[number]
            is_last = depth == len(network.layers) - 1
            activation = ACTIVATION_CODES[layer.activation.name], layer.activation.slope
            plans.append(LayerPlan(number, not depth, is_last, inputs, neurons, width, weights, size, *activation))
            arrays.append(np.pad(matrix, [(0, 0), (0, width - neurons)]).ravel())
            size += len(arrays[-1])
    return plans, np.concatenate(arrays, out=aligned_zeros((size,)))


def _records(kind: type, items: Sequence[Any]) -> Array:
    """Return named tuples as an array, whose records compiled code reads by the same names."""
    fields = [(name, np.int64 if each is int else np.float64) for name, each in kind.__annotations__.items()]
    return np.array(items, fields)
