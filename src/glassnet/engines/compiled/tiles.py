"""The innermost loops, each of which keeps a block of a matrix in registers. They are unrolled as LLVM instructions."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from glassnet.engines.compiled.machine import REGISTERS, Emitter, VectorType, instruction

# A tile's sums, one row of B and one element of A must fit in the registers together.
TILE_ROWS = 6
TILE_VECTORS = 4 if REGISTERS == 32 else 2
LOOKUP_VECTORS = 8
# Flags for a product. It may be added to what is in its place, and pass through a ReLU. It may be multiplied by a
# matrix of gains, or gated by a ReLU's outputs, which stand for gains of 0 and 1.
REPLACE, ADD, RECTIFY, MULTIPLY, GATE = 0, 1, 2, 4, 8


def _at(out: Emitter, pointer: Any, row: Any, stride: Any, column: Any = 0) -> Any:
    row, column = (stride.type(each) if isinstance(each, int) else each for each in (row, column))
    return out.builder.gep(pointer, [out.builder.add(out.builder.mul(row, stride), column)])


def _accumulate(out: Emitter, cell: Any, left: Any, right: Any) -> None:
    product = out.builder.fmul(left, right, flags=["contract"])
    out.builder.store(out.builder.fadd(out.builder.load(cell), product, flags=["contract"]), cell)


def _accumulate_pairs(out: Emitter, cell: Any, left: Any, right: Any) -> None:
    out.builder.store(out.assemble("vdpbf16ps $2, $3, $0", out.builder.load(cell), left, right), cell)


def _zeros(out: Emitter, like: VectorType) -> Any:
    return cgutils.alloca_once_value(out.builder, ir.Constant(out.context.get_value_type(like), None))


def _emit_tile(out: Emitter, accumulate: Callable[..., None], rows: int, vectors: int, *operands: Any) -> None:
    c, c_stride, a, a_row, a_column, b, b_stride, depth, ahead, mode, gains = operands
    builder, like = out.builder, VectorType(out.kinds[0][0].dtype)
    sums = {(i, j * like.lanes): _zeros(out, like) for i in range(rows) for j in range(vectors)}

    def has(flags: int) -> Any:
        return builder.icmp_signed("!=", builder.and_(mode, mode.type(flags)), mode.type(0))

    def vector(number: float) -> Any:
        return ir.Constant(out.context.get_value_type(like), [number] * like.lanes)

    with builder.if_then(has(ADD)):
        for (i, j), cell in sums.items():
            builder.store(out.load(_at(out, c, i, c_stride, j), like), cell)
    with cgutils.for_range(builder, depth) as k:
        b_row = {j: out.load(_at(out, b, k.index, b_stride, j), like) for i, j in sums if i == 0}
        out.prefetch(_at(out, b, k.index, b_stride, ahead))
        for i in range(rows):
            factor = out.spread(builder.load(_at(out, _at(out, a, k.index, a_column), i, a_row)), like.dtype, like)
            for j in b_row:
                accumulate(out, sums[i, j], factor, b_row[j])
    with builder.if_then(has(MULTIPLY | GATE)):
        opens_at = builder.select(has(GATE), vector(0), vector(math.inf))
        for (i, j), cell in sums.items():
            gain = out.load(_at(out, gains, i, c_stride, j), like)
            gain = builder.select(builder.fcmp_ordered(">", gain, opens_at), vector(1), gain)
            builder.store(builder.fmul(builder.load(cell), gain), cell)
    floor = builder.select(has(RECTIFY), vector(0), vector(-math.inf))
    for (i, j), cell in sums.items():  # a NaN goes through
        net = builder.load(cell)
        out.store(_at(out, c, i, c_stride, j), builder.select(builder.fcmp_ordered("<", net, floor), floor, net))


@instruction(lambda matrices, depth, ahead, mode, gains, rows, vectors: types.none)
def product_tile(out: Emitter, matrices: Any, *arguments: Any) -> None:
    """`rows` × `vectors` of C = A·B. Each shape gets its own loop. Meanwhile B's column `ahead` is fetched."""
    _emit_tiles(out, _accumulate, matrices, *arguments)


@instruction(lambda matrices, depth, ahead, mode, gains, rows, vectors: types.none)
def paired_product_tile(out: Emitter, matrices: Any, *arguments: Any) -> None:
    """The same, where each element of A and of B is a pair of bfloat16."""
    _emit_tiles(out, _accumulate_pairs, matrices, *arguments)


def _emit_tiles(out: Emitter, accumulate: Callable[..., None], matrices: Any, *arguments: Any) -> None:
    *settings, rows, vectors = arguments
    builder, done = out.builder, out.builder.append_basic_block()
    operands = *cgutils.unpack_tuple(builder, matrices), *settings
    shapes = builder.switch(builder.add(builder.mul(rows, rows.type(TILE_VECTORS)), vectors), done)
    for height in range(1, TILE_ROWS + 1):
        for width in range(1, TILE_VECTORS + 1):
            builder.position_at_end(builder.append_basic_block())
            shapes.add_case(height * TILE_VECTORS + width, builder.block)
            _emit_tile(out, accumulate, height, width, *operands)
            builder.branch(done)
    builder.position_at_end(done)


def _emit_lookups(out: Emitter, vectors: int, is_scaled: bool, *operands: Any) -> None:
    c, b, b_stride, indices, factors, count, scale_at = operands
    builder, like = out.builder, VectorType(out.kinds[0].dtype)
    columns = range(0, vectors * like.lanes, like.lanes)
    sums = {j: cgutils.alloca_once_value(builder, out.load(_at(out, c, 0, b_stride, j), like)) for j in columns}
    with cgutils.for_range(builder, count) as k:
        row = _at(out, b, builder.sext(builder.load(builder.gep(indices, [k.index])), b_stride.type), b_stride)
        factor = builder.load(builder.gep(factors, [k.index]))
        if is_scaled:
            factor = builder.fmul(factor, builder.load(builder.gep(row, [scale_at])))
        factor = out.spread(factor, like.dtype, like)
        for j, cell in sums.items():
            _accumulate(out, cell, factor, out.load(_at(out, row, 0, b_stride, j), like))
    for j, cell in sums.items():
        out.store(_at(out, c, 0, b_stride, j), builder.load(cell))


@instruction(lambda c, b, b_stride, indices, factors, count, scale_at, vectors: types.none)
def lookup_tile(out: Emitter, *arguments: Any) -> None:
    """Add to `vectors` of C the rows of B at `count` indices, each times its factor.

    Unless `scale_at` is 0, a row is also multiplied by its own number in that column.
    """
    *operands, vectors = arguments
    builder, done = out.builder, out.builder.append_basic_block()
    shapes = builder.switch(builder.select(cgutils.is_true(builder, operands[-1]), builder.neg(vectors), vectors), done)
    for width in range(1, LOOKUP_VECTORS + 1):
        for is_scaled in (False, True):
            builder.position_at_end(builder.append_basic_block())
            shapes.add_case(-width if is_scaled else width, builder.block)
            _emit_lookups(out, width, is_scaled, *operands)
            builder.branch(done)
    builder.position_at_end(done)


def _exchange(out: Emitter, first: Any, second: Any, run: int) -> tuple[Any, Any]:
    """Swap `first`'s odd runs of lanes with `second`'s even ones: a 2 × 2 transposition of runs."""
    count = first.type.count
    evens = [lane if lane // run % 2 == 0 else count + lane - run for lane in range(count)]
    return out.shuffle(first, evens, second), out.shuffle(first, [lane + run for lane in evens], second)


@instruction(lambda c, c_stride, b, b_stride: types.none)
def transpose_tile(out: Emitter, c: Any, c_stride: Any, b: Any, b_stride: Any) -> None:
    """A square, one vector wide."""
    like = VectorType(out.kinds[0].dtype)
    _store_transposed(out, c, c_stride, [out.load(_at(out, b, i, b_stride), like) for i in range(like.lanes)])


@instruction(lambda c, c_stride, b, b_stride: types.none)
def paired_transpose_tile(out: Emitter, c: Any, c_stride: Any, b: Any, b_stride: Any) -> None:
    """The square that two vectors' width of B makes, when its neighbours are paired as bfloat16."""
    like = VectorType(out.kinds[0].dtype)
    rows = [[out.load(_at(out, b, i, b_stride, j), like) for j in (0, like.lanes)] for i in range(like.lanes)]
    _store_transposed(out, c, c_stride, [out.pair_neighbours(*row) for row in rows])


def _store_transposed(out: Emitter, c: Any, c_stride: Any, rows: list[Any]) -> None:
    run = len(rows)
    while run := run // 2:
        for i in (i for i in range(len(rows)) if not i & run):
            rows[i], rows[i + run] = _exchange(out, rows[i], rows[i + run], run)
    for i, row in enumerate(rows):
        out.store(_at(out, c, i, c_stride), row)


@instruction(lambda a, b, b_stride, depth: VectorType(a.dtype))
def dots(out: Emitter, a: Any, b: Any, b_stride: Any, depth: Any) -> Any:
    """A vector whose lane i is a·(row i of B). `depth` is rounded up to whole vectors."""
    builder, like = out.builder, out.result
    cells = [_zeros(out, like) for _ in range(like.lanes)]
    with cgutils.for_range_slice(builder, depth.type(0), depth, depth.type(like.lanes)) as (k, _):
        part = out.load(builder.gep(a, [k]), like)
        for i, cell in enumerate(cells):
            _accumulate(out, cell, part, out.load(_at(out, b, i, b_stride, k), like))
    sums = [builder.load(cell) for cell in cells]
    while run := len(sums) // 2:  # a transposition that adds as it goes
        sums = [builder.fadd(*_exchange(out, sums[i], sums[i + run], run)) for i in range(run)]
    return sums[0]
