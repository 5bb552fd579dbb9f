"""Matrix products on row-major buffers whose rows are padded to whole vectors."""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from glassnet.engines.compiled.jit import inlined, kernel
from glassnet.engines.compiled.machine import (
    REGISTERS,
    Emitter,
    Pointer,
    VectorType,
    instruction,
    lanes,
    load,
    spread,
    store,
    total,
)

Matrix: TypeAlias = tuple[Pointer, int]  # the first element, and the distance between rows
Flag: TypeAlias = bool | np.bool_  # Numba compiles a kernel again for a literal True or False, but not for NumPy's

# A tile's sums, one row of B and one element of A must fit in the registers together.
TILE_ROWS = 6
TILE_VECTORS = 4 if REGISTERS == 32 else 2
# How much of B a column of tiles reads, so that it stays in the cache.
TILE_DEPTH = 320
# The multiply-adds from which BLAS's threads gain more than its packing costs.
BLAS_FROM = 2_000_000
# Below this many rows, transposing the weights costs more than the product.
TRANSPOSE_FROM = 12


def _emit_tile(out: Emitter, rows: int, vectors: int, *operands: Any) -> None:
    c, c_stride, a, a_row, a_column, b, b_stride, depth, adding = operands
    builder, like = out.builder, VectorType(out.kinds[0].dtype)
    zero = ir.Constant(out.context.get_value_type(like), None)

    def at(pointer: Any, row: Any, stride: Any, vector: int = 0) -> Any:
        start = builder.mul(stride.type(row) if isinstance(row, int) else row, stride)
        return builder.gep(pointer, [builder.add(start, stride.type(vector * like.lanes))])

    sums = {(i, j): cgutils.alloca_once_value(builder, zero) for i in range(rows) for j in range(vectors)}
    with builder.if_then(adding):
        for (i, j), cell in sums.items():
            builder.store(out.load(at(c, i, c_stride, j), like), cell)
    with cgutils.for_range(builder, depth) as k:
        b_row = [out.load(at(b, k.index, b_stride, j), like) for j in range(vectors)]
        for i in range(rows):
            factor = out.spread(builder.load(at(at(a, k.index, a_column), i, a_row)), like.dtype, like)
            for j in range(vectors):
                product = builder.fmul(factor, b_row[j], flags=["contract"])
                builder.store(builder.fadd(builder.load(sums[i, j]), product, flags=["contract"]), sums[i, j])
    for (i, j), cell in sums.items():
        out.store(at(c, i, c_stride, j), builder.load(cell))


@instruction(lambda c, c_stride, a, a_row, a_column, b, b_stride, depth, adding, rows, vectors: types.none)
def _tile(out: Emitter, *arguments: Any) -> None:
    """`rows` (TILE_ROWS or 1) × `vectors` of C, summed in registers. Each shape gets its own unrolled loop."""
    *operands, rows, vectors = arguments
    for height in (TILE_ROWS, 1):
        for width in range(1, TILE_VECTORS + 1):
            matches = [out.builder.icmp_signed("==", got, got.type(n)) for got, n in ((rows, height), (vectors, width))]
            with out.builder.if_then(out.builder.and_(*matches)):
                _emit_tile(out, height, width, *operands)


@instruction(lambda gemm, c, a, flip_a, b, flip_b, m, n, depth, adding: types.none)
def _blas(out: Emitter, *arguments: Any) -> None:
    """Fortran's gemm reads by columns, so ask it for Cᵀ = Bᵀ·Aᵀ. It takes every argument by reference."""
    gemm, c, a, flip_a, b, flip_b, m, n, depth, adding = arguments
    builder, real, byte = out.builder, out.context.get_value_type(out.kinds[1][0].dtype), ir.IntType(8)

    def choice(condition: Any, yes: Any, no: Any) -> Any:
        return cgutils.alloca_once_value(builder, builder.select(condition, yes, no))

    def size(value: Any) -> Any:
        return cgutils.alloca_once_value(builder, builder.trunc(value, ir.IntType(32)))

    def matrix(pair: Any) -> list[Any]:
        return [builder.extract_value(pair, 0), size(builder.extract_value(pair, 1))]

    flips = [choice(flip, byte(ord("T")), byte(ord("N"))) for flip in (flip_b, flip_a)]
    alpha, beta = cgutils.alloca_once_value(builder, real(1)), choice(adding, real(1), real(0))
    references = [*flips, size(n), size(m), size(depth), alpha, *matrix(b), *matrix(a), beta, *matrix(c)]
    signature = ir.FunctionType(ir.VoidType(), [reference.type for reference in references])
    builder.call(builder.inttoptr(gemm, signature.as_pointer()), references)


@kernel
def multiply(
    gemm: int, out: Matrix, left: Matrix, flip_left: Flag, right: Matrix, m: int, n: int, depth: int, adding: Flag
) -> None:
    """out (m × n) = left·right, or leftᵀ·right; added to `out` with `adding`. n is a whole number of vectors."""
    if gemm and m * n * depth >= BLAS_FROM:
        _blas(gemm, out, left, flip_left, right, False, m, n, depth, adding)
        return
    (c, c_stride), (a, a_stride), (b, b_stride) = out, left, right
    a_row, a_column = (1, a_stride) if flip_left else (a_stride, 1)
    for k in range(0, depth, TILE_DEPTH):
        part = min(TILE_DEPTH, depth - k)
        for j in range(0, n, TILE_VECTORS * lanes(c)):
            vectors = min(TILE_VECTORS, (n - j) // lanes(c))
            b_tile = b + (k * b_stride + j)
            i = 0
            while i < m:
                rows = TILE_ROWS if m - i >= TILE_ROWS else 1
                c_tile, a_tile = c + (i * c_stride + j), a + (i * a_row + k * a_column)
                _tile(c_tile, c_stride, a_tile, a_row, a_column, b_tile, b_stride, part, adding or k > 0, rows, vectors)
                i += rows


@inlined
def dot(a: Pointer, b: Pointer, length: int) -> Any:
    sums = spread(0.0, a)
    for k in range(0, length, lanes(a)):
        sums += load(a + k) * load(b + k)
    return total(sums)


@kernel
def multiply_by_transpose(
    gemm: int, out: Matrix, left: Matrix, right: Matrix, m: int, n: int, depth: int, spare: Matrix
) -> None:
    """out (m × n) = left·rightᵀ. `spare` has room for rightᵀ, and its stride is n rounded up to whole vectors."""
    (c, c_stride), (a, a_stride), (b, b_stride), (flipped, width) = out, left, right, spare
    if gemm and m * n * depth >= BLAS_FROM:
        _blas(gemm, out, left, False, right, True, m, n, depth, False)
    elif m < TRANSPOSE_FROM:
        for j in range(n):
            for i in range(m):
                c[i * c_stride + j] = dot(a + i * a_stride, b + j * b_stride, depth)
    else:
        for start in range(0, width, lanes(b)):  # a few rows at a time, so that they stay in the cache
            for k in range(depth):
                store(flipped + (k * width + start), 0.0)
                for j in range(start, min(start + lanes(b), n)):
                    flipped[k * width + j] = b[j * b_stride + k]
        multiply(gemm, out, left, np.False_, spare, m, width, depth, np.False_)
