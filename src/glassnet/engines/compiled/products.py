"""Matrix products on row-major buffers whose rows are padded to whole vectors."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numba
import numpy as np
from numba import types

from glassnet.engines.compiled.jit import address_of, inlined, kernel, source_digest
from glassnet.engines.compiled.machine import VECTOR_BYTES, Emitter, Pointer, instruction, lanes, load, spread, store
from glassnet.engines.compiled.tiles import ADD, MULTIPLY, TILE_ROWS, TILE_VECTORS, product_tile, transpose_tile

Matrix: TypeAlias = tuple[Pointer, int]  # the first element, and the distance between rows

# How many rows of B a column of tiles reads, so that they stay in the cache.
TILE_DEPTH = 1024
_VECTORS_IN_A_LINE = max(1, 64 // VECTOR_BYTES)


def multiply_by_tiles(tile: Callable[..., None]) -> Callable[..., None]:
    """Return a function, not yet compiled, that makes a whole product from this kind of tile."""
    digest = source_digest()

    def multiply(
        out: Matrix,
        left: tuple[Pointer, int, int],
        right: Matrix,
        size: tuple[int, int, int],
        mode: int,
        gains: Pointer,
    ) -> None:
        """out = left·right, where `size` is its rows, its columns (whole vectors) and the depth.

        `left` has a distance between rows and one between columns. `mode` is from `tiles`. `gains` is laid out like
        `out`.
        """
        digest  # noqa: B018 (part of the cache's key)
        (c, c_stride), (a, a_row, a_column), (b, b_stride), (m, n, depth) = out, left, right, size
        across, line = TILE_VECTORS * lanes(c), _VECTORS_IN_A_LINE * lanes(c)
        # Gains to multiply by lie in `out` itself, where the sums of a first part would write over them.
        most_depth = depth if mode & MULTIPLY else TILE_DEPTH
        k = 0
        while k < depth:
            part = min(most_depth, depth - k)
            flags = (mode if k + part == depth else mode & ADD) | (ADD if k else 0)
            for j in range(0, n, across):
                vectors, b_tile = min(across, n - j) // lanes(c), b + (k * b_stride + j)
                ahead = across  # each tile fetches one more cache line of the next column's rows
                for i in range(0, m, TILE_ROWS):
                    at, a_tile, rows = i * c_stride + j, a + (i * a_row + k * a_column), min(TILE_ROWS, m - i)
                    matrices = c + at, c_stride, a_tile, a_row, a_column, b_tile, b_stride
                    tile(matrices, part, ahead, flags, gains + at, rows, vectors)
                    ahead = ahead + line if across <= ahead < 2 * across - line else 0
            k += part

    return multiply


_multiply = multiply_by_tiles(product_tile)
multiply = kernel(_multiply)


@cache
def multiply_address(dtype: np.dtype[Any]) -> int:
    """Load or compile `multiply` on its own. A caller that knows only its address does not compile it again."""
    pointer, number = types.CPointer(numba.from_dtype(dtype)), types.int64
    matrix, left = types.Tuple([pointer, number]), types.Tuple([pointer, number, number])
    return address_of(_multiply, (matrix, left, matrix, types.UniTuple(number, 3), number, pointer))


@instruction(lambda address, result, left, right, size, mode, gains: types.none)
def multiply_at(out: Emitter, address: Any, *arguments: Any) -> None:
    """Call `multiply` at its address."""
    out.call_kernel(address, arguments, out.kinds[1:])


@inlined
def multiply_row(out: Pointer, a: Pointer, right: Matrix, n: int, depth: int) -> None:
    """For one row and a narrow matrix. A tile would have so few sums that each addition would wait for the last."""
    b, stride = right
    for j in range(0, n, lanes(b)):
        s0 = s1 = s2 = s3 = spread(0.0, b)
        for k in range(0, depth - 3, 4):
            row = b + (k * stride + j)
            s0, s1 = s0 + load(row) * a[k], s1 + load(row + stride) * a[k + 1]
            s2, s3 = s2 + load(row + 2 * stride) * a[k + 2], s3 + load(row + 3 * stride) * a[k + 3]
        for k in range(depth & -4, depth):
            s0 += load(b + (k * stride + j)) * a[k]
        store(out + j, (s0 + s1) + (s2 + s3))


@kernel
def _transpose_squares(out: Matrix, matrix: Matrix, rows: int, columns: int) -> None:
    (c, c_stride), (b, b_stride) = out, matrix
    for j in range(0, columns, lanes(b)):
        for i in range(0, rows, lanes(b)):
            transpose_tile(c + (j * c_stride + i), c_stride, b + (i * b_stride + j), b_stride)


@inlined
def transpose(out: Matrix, matrix: Matrix, rows: int, columns: int) -> None:
    """Both must have room for whole squares of vectors, since the padding may be transposed too."""
    (c, c_stride), (b, b_stride) = out, matrix
    if min(rows, columns) > 3:
        _transpose_squares(out, matrix, rows, columns)
    elif rows < columns:
        _transpose_thin(c, 1, c_stride, b, b_stride, 1, rows, columns)
    else:
        _transpose_thin(c, c_stride, 1, b, 1, b_stride, columns, rows)


@inlined
def _transpose_thin(
    c: Pointer, c_line: int, c_step: int, b: Pointer, b_line: int, b_step: int, lines: int, length: int
) -> None:
    for line in range(lines):
        for i in range(length):
            c[line * c_line + i * c_step] = b[line * b_line + i * b_step]
