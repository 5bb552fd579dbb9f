"""The first layer's inputs that are looked up and not multiplied: sparse ones, and runs of bins.

A run of bins adds to the nets a line through its edges' values, which are cumulative sums of its weights. So a row
takes two look-ups for the run, however many bins that has.
"""

import numpy as np

from glassnet.engines.compiled.jit import inlined, kernel
from glassnet.engines.compiled.machine import Pointer, Record, lanes, load, pointer_at, prefetch, spread, store
from glassnet.engines.compiled.tiles import ADD, LOOKUP_VECTORS, lookup_tile

_ROWS_AHEAD = 12  # shuffled rows lie far apart, so their entries are asked for early
_ENTRIES_AHEAD = 4  # and so are an entry's weights


@inlined
def entries_of(job: Record, place: int) -> tuple[int, int]:
    """Return where the sparse entries begin and end for the row at this place in the order."""
    starts, row = pointer_at(job.sparse_starts, np.int64), pointer_at(job.order, np.int64)[place]
    return starts[row], starts[row + 1]


@inlined
def fetch_entries(job: Record, memory: Pointer, place: int) -> None:
    """Ask for the sparse entries of rows that come soon after this place in the order."""
    if place + 2 * _ROWS_AHEAD < job.rows:
        prefetch(pointer_at(job.sparse_starts, np.int64) + pointer_at(job.order, np.int64)[place + 2 * _ROWS_AHEAD])
        begin, stop = entries_of(job, place + _ROWS_AHEAD)
        _fetch(pointer_at(job.sparse_columns, np.int32), pointer_at(job.sparse_values, memory), begin, stop)


@inlined
def _fetch(indices: Pointer, factors: Pointer, begin: int, stop: int) -> None:
    for entry in range(begin & -16, min(stop, begin + 128), 16):
        prefetch(indices + entry)
        prefetch(factors + entry)


@kernel
def look_up(job: Record, layer: Record, memory: Pointer, start: int, first: int, rows: int, is_bins: np.bool_) -> None:
    """Add the bins' part to the nets, or else the sparse inputs', from `start` in the order to `first` in the block."""
    order, stride, across = pointer_at(job.order, np.int64), layer.weight_stride, LOOKUP_VECTORS * lanes(memory)
    indices = pointer_at(job.edges if is_bins else job.sparse_columns, np.int32)
    factors = pointer_at(job.shares if is_bins else job.sparse_values, memory)
    table = memory + (job.edge_values if is_bins else layer.start + job.first_sparse * stride)
    is_scaled = layer.has_scale != 0 and not is_bins
    count = 2 * job.runs
    for i in range(rows):
        if is_bins:
            ahead = order[min(start + i + _ROWS_AHEAD, job.rows - 1)] * count
            _fetch(indices, factors, ahead, ahead + count)
            begin = order[start + i] * count
        else:
            fetch_entries(job, memory, start + i)
            begin, stop = entries_of(job, start + i)
            count = stop - begin
        nets = memory + (layer.output + (first + i) * layer.stride)
        for j in range(0, layer.width, across):
            scale_at = layer.width - j if is_scaled else 0
            vectors = min(across, layer.width - j) // lanes(memory)
            lookup_tile(nets + j, table + j, stride, indices + begin, factors + begin, count, scale_at, vectors)


@kernel
def scatter(job: Record, layer: Record, memory: Pointer, start: int, rows: int, left: int, right: int) -> None:
    """Add the block's errors to the gradient of each sparse entry's weights, for the neurons from `left` to `right`."""
    columns, values = pointer_at(job.sparse_columns, np.int32), pointer_at(job.sparse_values, memory)
    stride = layer.weight_stride
    table = memory + (job.gradient + layer.start + job.first_sparse * stride)
    for i in range(rows):
        errors = memory + (layer.error + i * layer.stride)
        begin, stop = entries_of(job, start + i)
        for entry in range(begin, stop):
            row, value = table + columns[entry] * stride, values[entry]
            later = table + columns[min(entry + _ENTRIES_AHEAD, stop - 1)] * stride
            memory[job.touched + job.first_sparse + columns[entry]] = 1
            for j in range(left, right, lanes(memory)):
                prefetch(later + j)
                store(row + j, load(row + j) + load(errors + j) * value)


@inlined
def _first_edge(job: Record, layer: Record, strip: Record) -> int:
    """Each run has one more edge than it has bins."""
    return int(strip.first - layer.inputs + strip.number)


@kernel
def tabulate(job: Record, layer: Record, strip: Record, memory: Pointer) -> None:
    """Work out what a run adds to the nets at each of its edges."""
    lows = pointer_at(job.lows, memory) + (strip.first - layer.inputs)
    rises = pointer_at(job.rises, memory) + (strip.first - layer.inputs)
    bins, stride, width, has_scale = strip.stop - strip.first, layer.weight_stride, layer.width, layer.has_scale
    weights = memory + (layer.start + strip.first * stride)
    values = memory + (job.edge_values + _first_edge(job, layer, strip) * stride)
    one = memory[job.one]
    for j in range(0, width, lanes(memory)):
        value = spread(0.0, memory)
        for i in range(bins):
            value += load(weights + (i * stride + j)) * (lows[i] * (weights[i * stride + width] if has_scale else one))
        store(values + j, value)
    for i in range(bins):
        rise = rises[i] * (weights[i * stride + width] if has_scale else one)
        for j in range(i * stride, i * stride + width, lanes(memory)):
            store(values + (stride + j), load(values + j) + load(weights + j) * rise)


@kernel
def find_run_gradient(
    job: Record,
    layer: Record,
    strip: Record,
    gradient: Pointer,
    memory: Pointer,
    scratch: Pointer,
    block: tuple[int, int, int],
) -> None:
    """Do what `find_gradient` does, for a run. `block` is its start in the order, its rows, and the mode."""
    start, rows, mode = block
    bins, stride, width = strip.stop - strip.first, layer.weight_stride, layer.width
    order, first_edge, count = pointer_at(job.order, np.int64) + start, _first_edge(job, layer, strip), 2 * job.runs
    edges = pointer_at(job.edges, np.int32) + 2 * strip.number
    shares = pointer_at(job.shares, memory) + 2 * strip.number
    errors, error_stride = memory + layer.error, layer.stride
    for j in range(0, (bins + 1) * stride, lanes(memory)):
        store(scratch + j, 0.0)
    for i in range(rows):  # the gradient of the edges' values
        entry = order[i] * count
        below, lower, upper = scratch + (edges[entry] - first_edge) * stride, shares[entry], shares[entry + 1]
        for j in range(0, width, lanes(memory)):
            error = load(errors + (i * error_stride + j))
            store(below + j, load(below + j) + error * lower)
            store(below + (stride + j), load(below + (stride + j)) + error * upper)
    for i in range(bins - 1, -1, -1):  # summed from each edge to the last
        for j in range(i * stride, i * stride + width, lanes(memory)):
            store(scratch + j, load(scratch + j) + load(scratch + (stride + j)))
    lows = pointer_at(job.lows, memory) + (strip.first - layer.inputs)
    rises = pointer_at(job.rises, memory) + (strip.first - layer.inputs)
    for i in range(bins):
        row, above, low, rise = gradient + i * stride, scratch + (i + 1) * stride, lows[i], rises[i]
        for j in range(0, width, lanes(memory)):
            slope = load(scratch + j) * low + load(above + j) * rise
            store(row + j, load(row + j) + slope if mode == ADD else slope)
