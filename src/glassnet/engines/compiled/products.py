"""Matrix products on row-major buffers whose rows are padded to whole vectors."""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from glassnet.engines.compiled.jit import inlined, kernel, merged
from glassnet.engines.compiled.machine import (
    FLUSH_SUBNORMALS,
    REGISTERS,
    Emitter,
    Pointer,
    Record,
    VectorType,
    instruction,
    lanes,
    load,
    on_control_register,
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
    """`rows` × `vectors` of C, summed in registers. Each shape gets its own unrolled loop."""
    *operands, rows, vectors = arguments
    builder, done = out.builder, out.builder.append_basic_block()
    shapes = builder.switch(builder.add(builder.mul(rows, rows.type(TILE_VECTORS)), vectors), done)
    for height in range(1, TILE_ROWS + 1):
        for width in range(1, TILE_VECTORS + 1):
            builder.position_at_end(builder.append_basic_block())
            shapes.add_case(height * TILE_VECTORS + width, builder.block)
            _emit_tile(out, height, width, *operands)
            builder.branch(done)
    builder.position_at_end(done)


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
    # BLAS may start threads here. They would inherit the flushing of subnormals, and keep it for its other callers.
    mode = on_control_register(out, "stmxcsr", ir.IntType(32)(0))
    on_control_register(out, "ldmxcsr", builder.and_(mode, mode.type(~FLUSH_SUBNORMALS)))
    builder.call(builder.inttoptr(gemm, signature.as_pointer()), references)
    on_control_register(out, "ldmxcsr", mode)


@kernel
def _multiply(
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
            for i in range(0, m, TILE_ROWS):
                rows = min(TILE_ROWS, m - i)
                c_tile, a_tile = c + (i * c_stride + j), a + (i * a_row + k * a_column)
                _tile(c_tile, c_stride, a_tile, a_row, a_column, b_tile, b_stride, part, adding or k > 0, rows, vectors)


@inlined
def dot(a: Pointer, b: Pointer, length: int) -> Any:
    sums = spread(0.0, a)
    for k in range(0, length, lanes(a)):
        sums += load(a + k) * load(b + k)
    return total(sums)


@kernel
def _dots(out: Matrix, left: Matrix, right: Matrix, m: int, n: int, depth: int) -> None:
    """out (m × n) = left·rightᵀ, one element at a time. `right` is padded with zeros."""
    (c, c_stride), (a, a_stride), (b, b_stride) = out, left, right
    for j in range(n):
        for i in range(m):
            c[i * c_stride + j] = dot(a + i * a_stride, b + j * b_stride, depth)


@kernel
def _transpose(out: Matrix, matrix: Matrix, rows: int, columns: int) -> None:
    """Each row of `out` is padded with zeros to whole vectors."""
    (c, c_stride), (b, b_stride) = out, matrix
    for start in range(0, rows, lanes(b)):  # a few rows at a time, so that they stay in the cache
        for k in range(columns):
            store(c + (k * c_stride + start), 0.0)
            for j in range(start, min(start + lanes(b), rows)):
                c[k * c_stride + j] = b[j * b_stride + k]


# A layer's three products. One with only a few neurons would leave most lanes of the tile idle, so its products
# run along its inputs instead, on transposed weights. `spare` has room for those.


@inlined
def _is_narrow(layer: Record, memory: Pointer, rows: int) -> bool:
    return bool(layer.neurons * 4 <= lanes(memory) <= layer.inputs and rows >= TRANSPOSE_FROM)


@merged
def compute_nets(job: Record, layer: Record, memory: Pointer, rows: int) -> None:
    """nets = inputs·weights"""
    nets, inputs = (memory + layer.net, layer.stride), (memory + layer.input, layer.input_stride)
    weights, spare = (memory + layer.weights, layer.width), (memory + job.spare, layer.input_stride)
    if _is_narrow(layer, memory, rows):
        _transpose(spare, weights, layer.inputs, layer.neurons)
        _dots(nets, inputs, spare, rows, layer.neurons, layer.inputs)
    else:
        _multiply(job.gemm, nets, inputs, np.False_, weights, rows, layer.width, layer.inputs, np.False_)


@merged
def compute_gradient(job: Record, layer: Record, memory: Pointer, rows: int, adding: bool) -> None:
    """gradient = inputsᵀ·errors, where the errors have taken the nets' place."""
    errors, inputs = (memory + layer.net, layer.stride), (memory + layer.input, layer.input_stride)
    gradient, spare = (memory + layer.gradient, layer.width), (memory + job.spare, layer.input_stride)
    if _is_narrow(layer, memory, rows):
        if adding:
            _transpose(spare, gradient, layer.inputs, layer.neurons)
        _multiply(job.gemm, spare, errors, np.True_, inputs, layer.neurons, layer.input_stride, rows, adding)
        _transpose(gradient, spare, layer.neurons, layer.inputs)
    else:
        _multiply(job.gemm, gradient, inputs, np.True_, errors, layer.inputs, layer.width, rows, adding)


@merged
def pass_errors_down(job: Record, layer: Record, below: Record, memory: Pointer, rows: int) -> None:
    """The errors of the layer below = errors·weightsᵀ"""
    earlier, errors = (memory + below.net, below.stride), (memory + layer.net, layer.stride)
    weights, spare = (memory + layer.weights, layer.width), (memory + job.spare, below.width)
    if job.gemm and rows * below.neurons * layer.neurons >= BLAS_FROM:
        _blas(job.gemm, earlier, errors, False, weights, True, rows, below.neurons, layer.neurons, False)
    elif rows < TRANSPOSE_FROM:
        _dots(earlier, errors, weights, rows, below.neurons, layer.neurons)
    else:
        _transpose(spare, weights, below.neurons, layer.neurons)
        _multiply(job.gemm, earlier, errors, np.False_, spare, rows, below.width, layer.neurons, np.False_)
