"""Finding the piecewise-linear encodings among some rows' dense columns, so that they can be looked up."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from glassnet.core import Array
from glassnet.rows import Rows

FEWEST_BINS = 7  # in a run; fewer are multiplied sooner than they are looked up
MOST_BINS = 47  # a longer run is cut up, so that its edges fit in a strip's scratch
_BLOCK_NUMBERS = 2**16


@dataclass(frozen=True, eq=False)
class BinnedRows:
    """Dense columns, parted into runs of bins and plain ones.

    In a run, each column leaves its lowest value only when the one before has reached its highest. So a row lies
    between two of the run's edges, and its inputs are the weighted mean of the inputs at those two.
    """

    runs: tuple[range, ...]  # of columns
    plain: Array  # (rows, other columns)
    edges: Array  # (rows, runs, 2), int32; they are numbered on from one run to the next
    shares: Array  # (rows, runs, 2): the weight of each in that mean
    lows: Array  # (bins,)
    rises: Array  # (bins,): from the lowest value to the highest


_found: WeakKeyDictionary[Rows, BinnedRows | None] = WeakKeyDictionary()


def binned(rows: Rows) -> BinnedRows | None:
    """Return the rows by their bins, or None if they have none. Members that share the rows share the result."""
    if rows not in _found:
        _found[rows] = _by_bins(rows.dense)
    return _found[rows]


def plain_columns(runs: tuple[range, ...], n_columns: int) -> Array:
    return np.delete(np.arange(n_columns), [column for run in runs for column in run])


def _by_bins(dense: Array) -> BinnedRows | None:
    lows = dense.min(axis=0)
    highs = dense.max(axis=0)
    runs = _runs(dense, lows, highs)
    if not runs:
        return None
    plain = plain_columns(runs, dense.shape[1])
    firsts = np.array([run[0] for run in runs])
    counts = np.array([len(run) for run in runs])
    first_edges = np.cumsum(counts + 1) - (counts + 1)
    highs[plain] = np.nan  # so that none of those counts as a full bin
    rises = highs - lows
    edges = np.empty((len(dense), len(runs), 2), np.int32)
    shares = np.empty(edges.shape, dense.dtype)
    for rows in _blocks(dense):
        block = dense[rows]
        n_full = np.add.reduceat((block == highs).view(np.int8), firsts, axis=1, dtype=np.int8)
        rising = np.minimum(n_full, counts - 1)
        edges[rows, :, 0] = first_edges + rising
        columns = firsts + rising
        shares[rows, :, 1] = (np.take_along_axis(block, columns, axis=1) - lows[columns]) / rises[columns]
    edges[..., 1] = edges[..., 0] + 1
    shares[..., 0] = 1 - shares[..., 1]
    bins = np.concatenate(runs)
    return BinnedRows(runs, dense.take(plain, axis=1), edges, shares, lows[bins], rises[bins])


def _runs(dense: Array, lows: Array, highs: Array) -> tuple[range, ...]:
    varies = highs > lows
    follows = varies[:-1] & varies[1:]  # whether each column but the first goes on from the one before
    for rows in _blocks(dense):
        if not follows.any():
            break
        block = dense[rows]
        follows &= ((block == highs)[:, :-1] | (block == lows)[:, 1:]).all(axis=0)
    bounds = [0, *(np.flatnonzero(~follows) + 1).tolist(), dense.shape[1]]
    whole_runs = map(range, bounds, bounds[1:])
    runs = (run[start : start + MOST_BINS] for run in whole_runs for start in range(0, len(run), MOST_BINS))
    return tuple(run for run in runs if len(run) >= FEWEST_BINS)


def _blocks(dense: Array) -> list[slice]:
    step = max(1, _BLOCK_NUMBERS // (dense.shape[1] + 1))
    return [slice(start, start + step) for start in range(0, len(dense), step)]
