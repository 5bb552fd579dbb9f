"""The compiled pass's loops. `compiled` lays out their arguments."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import overload, register_jitable

from glassnet.core import Array
from glassnet.engines.compiled.activations import output_and_gain
from glassnet.engines.compiled.jit import entry_point, inlined, kernel, source_digest, variable
from glassnet.engines.compiled.machine import (
    Emitter,
    Pointer,
    Record,
    VectorType,
    instruction,
    lanes,
    load,
    pointer_at,
    store,
)
from glassnet.engines.compiled.products import multiply
from glassnet.engines.compiled.records import RELU
from glassnet.engines.compiled.tiles import REPLACE
from glassnet.prediction import entries
from glassnet.prediction.lookup import STRIP
from glassnet.preprocessing import crosses, features

_MOST_VECTORS = 8  # of sums at a time, which keeps the adders busy

register_jitable(forceinline=True)(entries.clipped)
_mixed = inlined(crosses.mixed)
_key_code = inlined(entries.key_code)
_find_totals: Any = inlined(entries.find_totals)
_write_number: Any = inlined(entries.write_number)


@instruction(lambda values, limit: types.intp)
def _count_up_to(out: Emitter, values: Any, limit: Any) -> Any:
    """Return how many of a vector's numbers are at most the limit."""
    like = VectorType(types.float64)
    are_counted = out.builder.fcmp_ordered("<=", out.load(values, like), out.spread(limit, like.dtype, like))
    bits = out.builder.bitcast(are_counted, ir.IntType(like.lanes))
    return out.builder.ctpop(out.builder.zext(bits, cgutils.intp_t))


@overload(bisect_right, jit_options={"forceinline": True})  # type: ignore[untyped-decorator]
def _bisect_right(values: Any, value: Any, low: Any, high: Any) -> Callable[..., int]:
    def count(values: Any, value: Any, low: Any, high: Any) -> Any:
        """Count, since no branch of a search could be foreseen. The values go on rising for a vector past `high`."""
        place = low
        for start in range(low, high, lanes(values)):
            place += _count_up_to(values + start, value)
        return min(place, high)

    return count


@inlined
def _start_of(array: Array) -> Pointer:
    return pointer_at(array.ctypes.data, array)


@kernel
def _mix_key(row_hashes: Array, values: Array, record: Record) -> None:
    """LLVM makes vectors of this loop, given plain arrays and a key that no store can change."""
    key = entries.KeyLookup(record.part, record.step, record.shift, record.low, record.high)
    for i in range(len(values)):
        row_hashes[i] = _mixed(row_hashes[i], _key_code(values[i], key))


@kernel
def _write_cross(parts: Array, cross: Record, cells: tuple[Array, ...], scratch: Array) -> None:
    """Add a cross's values to its parts, which must be 0. Many rows at a time keep its cells in the cache."""
    keys, buckets, hashes, totals = cells
    n_rows = parts.shape[1]
    row_hashes = _start_of(scratch)
    for grid in range(cross.n_grids):
        for i in range(n_rows):
            row_hashes[i] = grid
        for index in range(cross.n_keys):
            key = keys[cross.first_key + grid * cross.n_keys + index]
            _mix_key(scratch, parts[key.part], key)
        for i in range(n_rows):
            row_hashes[i] = _find_totals(row_hashes[i], cross, _start_of(buckets), _start_of(hashes))
        for index in range(cross.width):
            sums = _start_of(parts[cross.part + index])
            own_totals = _start_of(totals) + index
            for i in range(n_rows):
                sums[i] += own_totals[row_hashes[i]]
    counts = _start_of(parts[cross.part + cross.width - 1])
    for index in range(cross.width):
        sums = _start_of(parts[cross.part + index])
        for i in range(n_rows):
            sums[i] /= counts[i] + cross.n_grids * cross.smoothing


@kernel
def _write_entries(
    parts: Array, start: int, n_rows: int, features: tuple[Array, ...], rows: Array, factors: Array
) -> None:
    """The factors of the categories must be 1 already."""
    numbers, edges, categories = features
    stride = rows.shape[1]
    for number in numbers:
        values = _start_of(parts[number.part]) + start
        for i in range(n_rows):
            _write_number(
                values[i], number, _start_of(edges), _start_of(rows) + i * stride, _start_of(factors) + i * stride
            )
    for category in categories:
        positions = _start_of(parts[category.part]) + start
        own_rows = _start_of(rows) + category.entry
        for i in range(n_rows):
            own_rows[i * stride] = category.first_row + int(positions[i])


@instruction(lambda sums, strip, rows, factors, count, vectors: types.none)
def _add_rows(out: Emitter, sums: Any, strip: Any, rows: Any, factors: Any, count: Any, vectors: Any) -> None:
    """Add `count` of a strip's rows, times their factors, to so many vectors of sums. Each width has its own loop."""
    builder = out.builder
    like = VectorType(types.float64)
    done = builder.append_basic_block()
    widths = builder.switch(vectors, done)
    for width in range(1, _MOST_VECTORS + 1):
        builder.position_at_end(builder.append_basic_block())
        widths.add_case(width, builder.block)
        columns = [count.type(vector * like.lanes) for vector in range(width)]
        cells = [cgutils.alloca_once_value(builder, out.load(builder.gep(sums, [each]), like)) for each in columns]
        with cgutils.for_range(builder, count) as loop:
            number = builder.load(builder.gep(rows, [loop.index]))
            row = builder.gep(strip, [builder.mul(number, count.type(STRIP))])
            factor = out.spread(builder.load(builder.gep(factors, [loop.index])), like.dtype, like)
            for column, cell in zip(columns, cells, strict=True):
                product = builder.fmul(out.load(builder.gep(row, [column]), like), factor, flags=["contract"])
                builder.store(builder.fadd(builder.load(cell), product, flags=["contract"]), cell)
        for column, cell in zip(columns, cells, strict=True):
            out.store(builder.gep(sums, [column]), builder.load(cell))
        builder.branch(done)
    builder.position_at_end(done)


@kernel
def _look_up(out: Pointer, layer: Record, table: Array, n_dense: int, n_rows: int, rows: Array, factors: Array) -> None:
    """Write a first layer's products."""
    stride = rows.shape[1]
    across = _MOST_VECTORS * lanes(out)
    for first in range(0, layer.width, STRIP):
        strip = _start_of(table[layer.weights + first // STRIP])
        width = min(STRIP, layer.width - first)
        dense = _start_of(factors), stride, variable(1)
        right = strip, variable(STRIP)
        multiply((out + first, layer.width), dense, right, (n_rows, width, n_dense), variable(REPLACE), out)
        for j in range(0, width, across):
            vectors = min(across, width - j) // lanes(out)
            for i in range(n_rows):
                sums = out + (i * layer.width + first + j)
                at = i * stride + n_dense
                _add_rows(sums, strip + j, _start_of(rows) + at, _start_of(factors) + at, layer.inputs, vectors)


@kernel
def _activate(out: Pointer, layer: Record, products: Pointer, biases: Pointer, n_rows: int) -> None:
    activation, slope, width = layer.activation, layer.slope, layer.width
    for i in range(n_rows):
        source = products + i * width
        target = out + i * width
        if activation == RELU:  # the commonest gets a loop with no choices in it
            for j in range(0, width, lanes(out)):
                store(target + j, output_and_gain(RELU, slope, load(source + j) + load(biases + j))[0])
        else:
            for j in range(0, width, lanes(out)):
                store(target + j, output_and_gain(activation, slope, load(source + j) + load(biases + j))[0])


def _define(digest: str) -> Any:
    def forward(
        parts: Array,
        all_crosses: Array,
        cells: tuple[Array, ...],
        all_features: tuple[Array, ...],
        weights: tuple[Array, Array, Array, int],
        scratch: tuple[Array, ...],
        logits: Array,
    ) -> None:
        """Write (networks, outputs, rows) logits, from (parts, rows) in which those of the crosses are 0."""
        digest  # noqa: B018 (part of the cache's key)
        layers, table, parameters, n_dense = weights
        row_hashes, rows, factors, buffers = scratch
        products = _start_of(buffers[0])
        outputs = _start_of(buffers[1])
        for cross in all_crosses:
            _write_cross(parts, cross, cells, row_hashes)

        for start in range(0, parts.shape[1], len(rows)):
            n_rows = min(len(rows), parts.shape[1] - start)
            _write_entries(parts, start, n_rows, all_features, rows, factors)
            width = 0  # of the layer before
            for layer in layers:
                if layer.is_first:
                    _look_up(products, layer, table, n_dense, n_rows, rows, factors)
                else:
                    left = outputs, width, variable(1)
                    right = _start_of(parameters) + layer.weights, layer.width
                    size = n_rows, layer.width, layer.inputs
                    multiply((products, layer.width), left, right, size, variable(REPLACE), products)
                width = layer.width
                biases = _start_of(parameters) + layer.biases
                if not layer.is_last:
                    _activate(outputs, layer, products, biases, n_rows)
                    continue
                for j in range(layer.neurons):
                    out = _start_of(logits[layer.network, j]) + start
                    for i in range(n_rows):
                        out[i] = products[i * width + j] + biases[j]

    return entry_point(forward)


def _digest() -> str:
    """Return a digest of all the source that is compiled here. Numba checks only this file."""
    paths = [*sorted(Path(__file__).parent.glob("*.py")), Path(crosses.__file__), Path(features.__file__)]
    return source_digest() + hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


forward = _define(_digest())
