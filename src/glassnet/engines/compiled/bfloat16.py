"""A large layer's three products in bfloat16. Their sums, and everything else, stay in float32.

The processor multiplies pairs of bfloat16 numbers, and adds both products to a float32 sum. A pair lies where one
float32 would, so the product is the usual one at half the depth, once each operand is paired along that depth:

    product     left                 right
    nets        inputs, by columns   weights, by rows
    errors      errors, by columns   weights, by columns and then transposed
    gradient    inputs, by rows      errors, by rows

Each matrix is paired both ways at once, just after it was written. All this is compiled apart from the engine's loop,
which calls it by its address, so that training in float32 never waits for it to compile.
"""

from functools import cache
from typing import Any

import numba
from numba import types

from glassnet.engines.compiled.jit import address_of, inlined, kernel, source_digest, variable
from glassnet.engines.compiled.machine import (
    Emitter,
    Pointer,
    Record,
    instruction,
    lanes,
    load,
    pair_lanes,
    pair_neighbours,
    spread,
    store,
)
from glassnet.engines.compiled.products import Matrix, multiply_by_tiles
from glassnet.engines.compiled.records import LAYER
from glassnet.engines.compiled.tiles import paired_product_tile, paired_transpose_tile

INPUTS, ERRORS, WEIGHTS, NETS, GRADIENT = range(5)

_POINTER = types.CPointer(types.float32)
_COMMON = numba.from_dtype(LAYER), _POINTER, types.int64, types.int64, types.int64
_PRODUCT = types.Tuple([_POINTER, types.int64]), types.UniTuple(types.int64, 3), types.int64, _POINTER

_multiply = kernel(multiply_by_tiles(paired_product_tile))


@instruction(lambda address, layer, memory, matrix, first, rows: types.none)
def pair(out: Emitter, address: Any, *arguments: Any) -> None:
    """Call `_pair`, below."""
    out.call_kernel(address, arguments, out.kinds[1:])


@instruction(lambda address, layer, memory, product, first, column, result, size, mode, gains: types.none)
def multiply_pairs(out: Emitter, address: Any, *arguments: Any) -> None:
    """Call `_multiply_pairs`, below."""
    out.call_kernel(address, arguments, out.kinds[1:])


@inlined
def _pair_rows(out: Pointer, upper: Pointer, stride: int, columns: int, has_lower: bool) -> None:
    """Pair a row with the next, or else with zeros."""
    for j in range(0, columns, lanes(out)):
        lower = load(upper + (stride + j)) if has_lower else spread(0.0, out)
        store(out + j, pair_lanes(load(upper + j), lower))


@inlined
def _pair_columns(out: Pointer, row: Pointer, columns: int) -> None:
    """An odd column is paired with the padding. The other operand has 0 there."""
    for j in range(0, columns, 2 * lanes(out)):
        store(out + j // 2, pair_neighbours(load(row + j), load(row + (j + lanes(out)))))


def _define(digest: str) -> tuple[Any, Any]:
    def _pair(layer: Record, memory: Pointer, matrix: int, first: int, rows: int) -> None:
        """Pair some rows of the layer's INPUTS, ERRORS or WEIGHTS. `first` is even."""
        digest  # noqa: B018 (part of the cache's key)
        if matrix == INPUTS:
            values, pairs, stride, columns = layer.input, layer.paired_input, layer.input_stride, layer.inputs
        elif matrix == ERRORS:
            values, pairs, stride, columns = layer.error, layer.paired_error, layer.stride, layer.neurons
        else:
            values, pairs, stride, columns = layer.weights, layer.paired_weights, layer.weight_stride, layer.neurons
        is_left = matrix == INPUTS or (matrix == ERRORS and layer.transposed != 0)
        for i in range(first, first + rows):
            row = memory + (values + i * stride)
            if i % 2 == 0:
                _pair_rows(memory + (pairs + i // 2 * stride), row, stride, columns, i + 1 < first + rows)
            if is_left:
                _pair_columns(memory + (layer.paired_columns + i * layer.paired_stride), row, columns)
        if matrix == WEIGHTS and layer.transposed:
            for i in range(first, first + rows, lanes(memory)):
                for j in range(0, columns, 2 * lanes(memory)):
                    turned = memory + (layer.transposed + j // 2 * layer.input_stride + i)
                    paired_transpose_tile(turned, layer.input_stride, memory + (values + i * stride + j), stride)

    def _multiply_pairs(
        layer: Record,
        memory: Pointer,
        product: int,
        first: int,
        column: int,
        out: Matrix,
        size: tuple[int, int, int],
        mode: int,
        gains: Pointer,
    ) -> None:
        """Do as `multiply`, from row `first` of the block, for the NETS, the ERRORS below, or the GRADIENT.

        `column` is the input at which a strip of the gradient starts.
        """
        digest  # noqa: B018 (part of the cache's key)
        left = memory + (layer.paired_columns + first * layer.paired_stride), layer.paired_stride, variable(1)
        if product == NETS:
            right = memory + layer.paired_weights, layer.weight_stride
        elif product == ERRORS:
            right = memory + layer.transposed, layer.input_stride
        else:
            inputs = memory + (layer.paired_input + first // 2 * layer.input_stride + column)
            left = inputs, variable(1), layer.input_stride
            right = memory + (layer.paired_error + first // 2 * layer.stride), layer.stride
        rows, columns, depth = size
        _multiply(out, left, right, (rows, columns, (depth + 1) // 2), mode, gains)

    return _pair, _multiply_pairs


@cache
def addresses() -> dict[str, int]:
    """Load or compile the two kernels, and return their addresses as fields of `records.LAYER`."""
    pairing, product = _define(source_digest())
    return {"pair": address_of(pairing, _COMMON), "multiply_pairs": address_of(product, _COMMON + _PRODUCT)}
