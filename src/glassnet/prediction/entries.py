"""One row's entries in the look-up table: which of the table's rows it adds up, and with what factors.

The interpreter runs these functions for a single row, and Numba compiles them for many. So they use only numbers and
indexing. A row's `parts` are what the columns' features read, and then room for what the crosses' features do.
`NumericFeature.write` and `Cross.extract` are the plain versions.
"""

from bisect import bisect_right
from collections.abc import MutableSequence, Sequence
from math import floor, sqrt
from typing import Any, NamedTuple

from glassnet.preprocessing.crosses import LAST_STEP, MISSING_STEP, mixed
from glassnet.preprocessing.features import LARGEST_SCALED


class NumberLookup(NamedTuple):
    """A numeric feature. Its rows of the table are for its scaled value, a missing value, and each edge of its bins."""

    part: int
    entry: int  # the first of one, or with bins, of three
    row: int
    first_edge: int
    n_bins: int
    median: float
    scale: float
    clip: float
    low: float
    high: float


class CategoryLookup(NamedTuple):
    """A one-hot feature. Its rows of the table are for an unknown category, and then for each known one."""

    part: int
    entry: int
    row: int


class KeyLookup(NamedTuple):
    """A cross's key, on one of its grids."""

    part: int
    step: float  # 0 for a category
    shift: float
    low: float
    high: float


class CrossLookup(NamedTuple):
    part: int  # the first that it writes
    width: int
    first_key: int
    n_keys: int
    n_grids: int
    smoothing: float
    first_cell: int
    first_total: int
    first_bucket: int
    bucket_shift: int  # the bits of a hash that do not count toward its bucket


def write_crosses(
    parts: MutableSequence[float],
    crosses: Sequence[CrossLookup],
    keys: Sequence[KeyLookup],
    buckets: Sequence[int],
    hashes: Sequence[int],
    totals: Sequence[float],
) -> None:
    """Add the crosses' values to their parts, which must be 0.

    `buckets` has the first cell of each range of hashes. Each cross's sorted `hashes` end with one above all.
    """
    for cross in crosses:
        width = cross.width
        for grid in range(cross.n_grids):
            cell_hash = grid
            first_key = cross.first_key + grid * cross.n_keys
            for key in keys[first_key : first_key + cross.n_keys]:
                value = parts[key.part]
                if value != value:
                    value = MISSING_STEP
                elif key.step:
                    value = clipped(clipped(value, key.low, key.high) / key.step + key.shift, -LAST_STEP, LAST_STEP)
                cell_hash = mixed(cell_hash, floor(value))
            cell = buckets[cross.first_bucket + (cell_hash >> cross.bucket_shift)]
            while hashes[cross.first_cell + cell] < cell_hash:
                cell += 1
            if hashes[cross.first_cell + cell] == cell_hash:
                for index in range(width):
                    parts[cross.part + index] += totals[cross.first_total + cell * width + index]
        count = parts[cross.part + width - 1] + cross.n_grids * cross.smoothing
        for index in range(width):
            parts[cross.part + index] /= count


def write_entries(
    parts: Sequence[float],
    numbers: Sequence[NumberLookup],
    edges: Sequence[float],
    categories: Sequence[CategoryLookup],
    rows: Any,
    factors: Any,
) -> None:
    """Write each entry's row of the table and its factor. They must start as some row of it, and as 1."""
    for number in numbers:
        entry = number.entry
        value = parts[number.part]
        if value != value:
            rows[entry] = number.row + 1
            factors[entry] = 1.0
            if number.n_bins:
                factors[entry + 1] = factors[entry + 2] = 0.0
            continue
        value = clipped(value, number.low, number.high)
        scaled = clipped((value - number.median) * number.scale, -LARGEST_SCALED, LARGEST_SCALED)
        bent = scaled / number.clip
        rows[entry] = number.row
        factors[entry] = scaled / sqrt(1 + bent * bent)
        if number.n_bins:
            first = number.first_edge
            above = bisect_right(edges, value, first + 1, first + number.n_bins)
            low = edges[above - 1]
            high = edges[above]
            share = (clipped(value, low, high) - low) / (high - low)
            row = number.row + 1 + above - first
            rows[entry + 1] = row
            rows[entry + 2] = row + 1
            factors[entry + 1] = 1 - share
            factors[entry + 2] = share
    for category in categories:
        rows[category.entry] = category.row + 1 + int(parts[category.part])


def clipped(value: float, low: float, high: float) -> float:
    """Return the value within its limits. The interpreter takes twice as long over `min` and `max`."""
    return low if value < low else high if value > high else value
