"""Many rows at once: one compiled pass, in float64, from what the columns give to each network's logits."""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.compiled.activations import output_and_gain
from glassnet.engines.compiled.jit import compile_for, entry_point, kernel, source_digest, variable
from glassnet.engines.compiled.machine import Pointer, Record, lanes, load, pointer_at, spread, store
from glassnet.engines.compiled.products import multiply
from glassnet.engines.compiled.records import ACTIVATION_CODES, RELU
from glassnet.engines.compiled.tiles import REPLACE, TILE_ROWS
from glassnet.prediction import entries
from glassnet.prediction.entries import CategoryLookup, CrossLookup, KeyLookup, NumberLookup
from glassnet.prediction.lookup import STRIP, Lookup, aligned_zeros, biases_of
from glassnet.preprocessing import crosses, features
from glassnet.preprocessing.base import Extracted
from glassnet.threads import map_in_threads

_PADDING = 8  # numbers, which fill the widest vector
_BLOCK_NUMBERS = 2**17  # of logits, in the rows that a thread takes at a time
_FEWEST_BLOCK_ROWS = 24
_MOST_BLOCK_ROWS = 2400
_BATCH_NUMBERS = 2**15  # in the first layers of the rows that go through together

register_jitable(forceinline=True)(entries.clipped)
register_jitable(forceinline=True)(crosses.mixed)
_write_crosses: Any = kernel(entries.write_crosses)
_write_entries: Any = kernel(entries.write_entries)


@overload(bisect_right, jit_options={"forceinline": True})  # type: ignore[untyped-decorator]
def _bisect_right(values: Any, value: Any, low: Any, high: Any) -> Callable[..., int]:
    def search(values: Any, value: Any, low: Any, high: Any) -> int:
        """Halve the range with no branch, since which half it is cannot be foreseen."""
        length = high - low
        while length > 1:
            half = length >> 1
            low += half * (values[np.uint64(low + half)] <= value)
            length -= half
        return int(low + (values[low] <= value))

    return search


class LayerPlan(NamedTuple):
    network: int
    is_first: int  # its products come from the look-up table, from the neuron `weights` on
    is_last: int
    inputs: int
    neurons: int
    width: int  # the neurons, padded
    weights: int  # where they begin among the parameters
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
            _records(KeyLookup, lookup.keys),
            lookup.buckets,
            lookup.hashes,
            lookup.totals,
            _records(NumberLookup, lookup.numbers),
            np.array(lookup.edges, np.float64),
            _records(CategoryLookup, lookup.categories),
            lookup.table,
            _records(LayerPlan, plans),
            parameters,
        )
        if not _forward.signatures:
            compile_for(_forward, *self._arguments(np.empty((0, 0))))

    def outputs(
        self, extracted: Sequence[Extracted], n_rows: int, combine: Callable[[Array], Array], n_threads: int
    ) -> Array:
        """Return what `combine` makes of the logits, which it gets in blocks of (networks, rows, outputs)."""
        all_parts = [part for values, positions in extracted for part in values + positions]

        def forward(block: slice) -> Array:
            parts = np.empty((len(all_parts), block.stop - block.start))
            for out, part in zip(parts, all_parts, strict=True):
                out[...] = part[block]
            arguments = self._arguments(parts)
            _forward(*arguments)
            return combine(arguments[-1].swapaxes(1, 2))

        step = min(_MOST_BLOCK_ROWS, max(_FEWEST_BLOCK_ROWS, _BLOCK_NUMBERS // math.prod(self._output_shape)))
        blocks = [slice(start, min(n_rows, start + step)) for start in range(0, n_rows, step)]
        return np.concatenate(map_in_threads(forward, blocks, n_threads))

    def _arguments(self, parts: Array) -> tuple[Any, ...]:
        lookup = self._lookup
        first_width = len(lookup.table) * STRIP + _PADDING
        batch = TILE_ROWS * max(4, _BATCH_NUMBERS // max(first_width, self._widest) // TILE_ROWS)
        return (
            parts,
            *self._model,
            np.empty(lookup.n_parts),
            np.zeros((batch, lookup.n_entries), np.int64),
            np.ones((batch, lookup.n_entries)),
            aligned_zeros((batch, first_width)),
            aligned_zeros((2, batch, self._widest)),
            np.empty((*self._output_shape, parts.shape[1])),  # NumPy is slow along a short last axis
        )


def _laid_out(lookup: Lookup, networks: Sequence[Parameters]) -> tuple[list[LayerPlan], Array]:
    """Return a plan for each layer of each network, and their padded biases and later weights in one array."""
    plans = []
    arrays = []
    size = 0
    for number, (network, first) in enumerate(zip(networks, lookup.first_neurons, strict=True)):
        for layer in network.layers:
            inputs, neurons = layer.weights.shape
            is_first = layer is network.layers[0]
            rows = (
                lookup.biases[None, first : first + neurons]
                if is_first
                else np.vstack([biases_of(layer), layer.weights])
            )
            padded = np.pad(rows, [(0, 0), (0, -neurons % _PADDING)])
            width = padded.shape[1]
            places = first if is_first else size + width, size
            activation = ACTIVATION_CODES[layer.activation.name], layer.activation.slope
            is_last = layer is network.layers[-1]
            plans.append(LayerPlan(number, is_first, is_last, inputs, neurons, width, *places, *activation))
            arrays.append(padded.ravel())
            size += padded.size
    return plans, np.concatenate(arrays, out=aligned_zeros((size,)))


def _records(kind: type, items: Sequence[Any]) -> Array:
    """Return named tuples as an array, whose records compiled code reads by the same names."""
    fields = [(name, np.int64 if each is int else np.float64) for name, each in kind.__annotations__.items()]
    return np.array(items, fields)


@kernel
def _look_up(out: Pointer, strip: Pointer, rows: Pointer, factors: Pointer, n_entries: int) -> None:
    """Add up one row's entries, in one strip of the table."""
    step = lanes(out)
    for j in range(0, STRIP, 8 * step):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = spread(0.0, out)
        for entry in range(n_entries):
            row = strip + (rows[entry] * STRIP + j)
            factor = spread(factors[entry], out)
            s0 += load(row) * factor
            s1 += load(row + step) * factor
            s2 += load(row + 2 * step) * factor
            s3 += load(row + 3 * step) * factor
            s4 += load(row + 4 * step) * factor
            s5 += load(row + 5 * step) * factor
            s6 += load(row + 6 * step) * factor
            s7 += load(row + 7 * step) * factor
        for index, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
            store(out + (j + index * step), sums)


@kernel
def _activate(out: Pointer, layer: Record, products: Pointer, stride: int, biases: Pointer, n_rows: int) -> None:
    activation, slope, width = layer.activation, layer.slope, layer.width
    for i in range(n_rows):
        source, target = products + i * stride, out + i * width
        if activation == RELU:  # the commonest gets a loop with no choices in it
            for j in range(0, width, lanes(out)):
                store(target + j, output_and_gain(RELU, slope, load(source + j) + load(biases + j))[0])
        else:
            for j in range(0, width, lanes(out)):
                store(target + j, output_and_gain(activation, slope, load(source + j) + load(biases + j))[0])


def _define(digest: str) -> Any:
    def forward(
        parts: Array,
        crosses: Array,
        keys: Array,
        buckets: Array,
        hashes: Array,
        totals: Array,
        numbers: Array,
        edges: Array,
        categories: Array,
        table: Array,
        layers: Array,
        parameters: Array,
        row_parts: Array,
        rows: Array,
        factors: Array,
        first_products: Array,
        buffers: Array,
        logits: Array,
    ) -> None:
        digest  # noqa: B018 (part of the cache's key)
        batch, n_entries = rows.shape
        first_stride = first_products.shape[1]
        first = pointer_at(first_products.ctypes.data, parameters)
        outputs = pointer_at(buffers.ctypes.data, parameters)
        later = outputs + buffers[0].size
        memory = pointer_at(parameters.ctypes.data, parameters)
        for start in range(0, parts.shape[1], batch):
            n_rows = min(batch, parts.shape[1] - start)
            for i in range(n_rows):
                for part in range(len(row_parts)):
                    row_parts[part] = parts[part, start + i] if part < len(parts) else 0.0
                _write_crosses(row_parts, crosses, keys, buckets, hashes, totals)
                _write_entries(row_parts, numbers, edges, categories, rows[i], factors[i])

            for number in range(len(table)):
                strip = pointer_at(table[number].ctypes.data, parameters)
                for i in range(n_rows):
                    own_rows = pointer_at(rows[i].ctypes.data, rows)
                    own_factors = pointer_at(factors[i].ctypes.data, factors)
                    _look_up(first + (i * first_stride + number * STRIP), strip, own_rows, own_factors, n_entries)

            width = 0  # of the layer before
            for layer in layers:
                if layer.is_first:
                    products, stride = first + layer.weights, first_stride
                else:
                    products, stride = later, layer.width
                    left = outputs, width, variable(1)
                    size = n_rows, layer.width, layer.inputs
                    multiply((products, stride), left, (memory + layer.weights, stride), size, variable(REPLACE), later)
                biases = memory + layer.biases
                width = layer.width
                if layer.is_last:
                    for j in range(layer.neurons):
                        out = pointer_at(logits[layer.network, j].ctypes.data, parameters) + start
                        for i in range(n_rows):
                            out[i] = products[i * stride + j] + biases[j]
                else:
                    _activate(outputs, layer, products, stride, biases, n_rows)

    return entry_point(forward)


def _digest() -> str:
    """Return a digest of all the source that is compiled here. Numba checks only this file."""
    sources = [Path(str(module.__file__)).read_bytes() for module in (entries, crosses, features)]
    return source_digest() + hashlib.sha256(b"".join(sources)).hexdigest()


_forward = _define(_digest())
