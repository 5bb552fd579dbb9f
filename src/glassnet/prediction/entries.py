"""A row's entries in the look-up table: which of the table's rows it adds up, and with what factors.

The interpreter runs these functions for a single row, and Numba compiles them for many. So they use only numbers and
indexing. `NumericFeature.write` and `Cross.extract` are the plain versions.
"""

from bisect import bisect_right
from collections.abc import Sequence
from math import floor, sqrt
from typing import Any, NamedTuple

from glassnet.preprocessing.crosses import MISSING_STEP
from glassnet.preprocessing.features import LARGEST_SCALED


class NumberLookup(NamedTuple):
    """A numeric feature. Its scaled value and its missing indicator are dense: each has one row of the table."""

    part: int  # the position of what it reads
    dense_entry: int
    has_missing_indicator: int
    bin_entry: int  # the first of two, for the edges on each side of the value
    first_row: int  # of the table's rows for its edges
    first_edge: int
    n_bins: int
    median: float
    scale: float
    clip: float
    low: float
    high: float


class CategoryLookup(NamedTuple):
    part: int
    entry: int
    first_row: int  # the row before it is zeros, for an unknown category


class KeyLookup(NamedTuple):
    """A cross's key, on one of its grids."""

    part: int
    step: float  # 0 for a category
    shift: float
    low: float
    high: float


class CrossLookup(NamedTuple):
    part: int  # the first that it gives
    width: int
    first_key: int
    n_keys: int
    n_grids: int
    smoothing: float
    first_cell: int
    n_cells: int
    first_total: int
    first_bucket: int
    bucket_shift: int  # the low bits of a hash, which do not count toward its bucket


def write_number(value: float, number: NumberLookup, edges: Sequence[float], rows: Any, factors: Any) -> None:
    """Write a numeric feature's entries."""
    is_missing = value != value
    if number.has_missing_indicator:
        factors[number.dense_entry + 1] = 1.0 * is_missing
    value = clipped(number.median if is_missing else value, number.low, number.high)
    scaled = clipped((value - number.median) * number.scale, -LARGEST_SCALED, LARGEST_SCALED)
    bent = scaled / number.clip
    factors[number.dense_entry] = scaled / sqrt(1 + bent * bent)
    if not number.n_bins:
        return

    first = number.first_edge
    above = bisect_right(edges, value, first + 1, first + number.n_bins)
    low = edges[above - 1]
    high = edges[above]
    share = (clipped(value, low, high) - low) / (high - low)
    entry = number.bin_entry
    row = number.first_row + above - first
    rows[entry] = row - 1
    rows[entry + 1] = row
    factors[entry] = 1 - share
    factors[entry + 1] = share


def key_code(value: float, key: KeyLookup) -> int:
    """Return a category's position, or a number's step on the key's grid."""
    if value != value:
        value = MISSING_STEP
    elif key.step:
        value = clipped(value, key.low, key.high) / key.step + key.shift
    return floor(value)


def find_totals(cell_hash: int, cross: CrossLookup, buckets: Sequence[int], hashes: Sequence[int]) -> int:
    """Return where a cell's totals begin. An unknown cell has the zeros that follow the last.

    `buckets` has the first cell in each range of hashes. Each cross's sorted `hashes` end with the largest of all.
    """
    place = cross.first_cell + buckets[cross.first_bucket + (cell_hash >> cross.bucket_shift)]
    place += hashes[place] < cell_hash  # the likeliest step is taken with no branch
    while hashes[place] < cell_hash:
        place += 1
    cell = place - cross.first_cell
    cell += (hashes[place] != cell_hash) * (cross.n_cells - cell)
    return cross.first_total + cell * cross.width


def clipped(value: float, low: float, high: float) -> float:
    """Return the value within its limits. The interpreter takes twice as long over `min` and `max`."""
    value = low if value < low else value
    return high if value > high else value
