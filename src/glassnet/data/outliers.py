"""Values of a numeric target that lie so far beyond the others that they are probably mistakes.

Rank the rows by their distance from the median. Even in a tail as heavy as Pareto's, k times the logarithm of the k-th
distance over the next is exponentially distributed, with one mean for every k (Rényi, 1953). The next ranks estimate
that mean (Hill, 1975). So a heavy tail allows for wide gaps, and outliers lie beyond a gap that the tail does not.
"""

from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Column, Table
from glassnet.io.dates import seconds_of

MOST_SHARE = 0.05  # of the rows; more are a part of the distribution
REFERENCE_RANKS = 50  # after a gap, which show the tail's own spacing
_FEWEST_REFERENCE_RANKS = 3
FEW_ROWS = 5  # may be outliers even in a small table,
_MOST_SHARE_OF_FEW = 0.2  # up to this share of it
MOST_SHARE_OF_MISTAKES = 0.01
_CHANCE = 0.003  # of so wide a gap at the first rank; it is shared out among the later ones
# The least ratio of distances across a gap. Rows that agree are likelier to be real, so it grows with their root.
_LEAST_RATIO = 5
_MOST_RATIO = 30
_CHANCE_OF_INPUT = 1e-4  # that outliers would lie so near one end of an input that has nothing to do with them
_INPUT_RATIO = 2  # across a gap in an input, for it to explain one in the target


class Outliers(NamedTuple):
    is_outlier: Array
    usual_range: tuple[float, float]  # which every other row is within
    are_few: bool  # enough to be mistakes, and not rare events


def find_outliers(values: Array, weights: Array | None, inputs: Table) -> Outliers | None:
    """Return the outliers that no input explains, if there are any. NaN and rows that weigh nothing play no part."""
    weights = np.ones(len(values)) if weights is None else weights
    rows = np.flatnonzero(~np.isnan(values) & (weights > 0))
    if not len(rows):
        return None
    median = np.quantile(values[rows], 0.5, method="lower")
    distances = np.abs(values / 2 - median / 2)  # halved, so that none overflows
    weights = weights / weights[rows].max()
    weights = weights / weights[rows].mean()

    ranked = rows[np.argsort(-distances[rows], kind="stable")]
    ranked = ranked[distances[ranked] > 0]  # the zeros of a zero-inflated target say nothing of its tail
    most_weight = max(MOST_SHARE * len(rows), min(FEW_ROWS, _MOST_SHARE_OF_FEW * len(rows)))
    most_ranks = int(np.searchsorted(np.cumsum(weights[ranked]), most_weight, "right"))
    n_outliers = _count_beyond_gap(distances[ranked], most_ranks)
    if not n_outliers:
        return None

    is_outlier = np.zeros(len(values), bool)
    is_outlier[ranked[:n_outliers]] = True
    is_explained = np.any([_explained_by(column, is_outlier) for column in inputs.columns], axis=0)
    farthest_kept = distances[rows][(is_explained | ~is_outlier)[rows]].max()
    is_outlier &= distances > _LEAST_RATIO * farthest_kept
    if not is_outlier.any():
        return None
    reach = 2 * np.sqrt(farthest_kept) * np.sqrt(distances[is_outlier].min())  # to the middle of the gap
    are_few = weights[is_outlier].sum() <= max(FEW_ROWS, MOST_SHARE_OF_MISTAKES * len(rows))
    return Outliers(is_outlier, (float(median - reach), float(median + reach)), bool(are_few))


def name_rows(table: Table, is_row: Array) -> str:
    """Return the numbers of the first few such rows, counting from 1, as in "rows 3, 17 and 20"."""
    numbers = [str(position + 1) for position in table.positions[is_row][:FEW_ROWS]]
    if is_row.sum() > FEW_ROWS:
        numbers.append("others" if table.is_sample else f"{is_row.sum() - FEW_ROWS:,} more")
    *others, last = numbers
    return f"rows {', '.join(others)} and {last}" if others else f"row {last}"


def _count_beyond_gap(distances: Array, most: int) -> int:
    """Return how many of these falling distances, up to `most`, lie beyond the last gap that is too wide for them."""
    if len(distances) <= _FEWEST_REFERENCE_RANKS:
        return 0
    farthest = distances[: most + REFERENCE_RANKS + 1]
    ranks = np.arange(1, len(farthest))
    is_wide = -np.diff(np.log(farthest)) >= np.log(np.minimum(_LEAST_RATIO * np.sqrt(ranks), _MOST_RATIO))
    # Near the median, ratios of distances are large by chance. A typical distance is added, which the far tail dwarfs.
    gaps = -np.diff(np.log(farthest / 2 + np.median(distances) / 2))
    for rank in ranks[:most][is_wide[:most]][::-1].tolist():
        # The rows nearest to the median are no part of the tail.
        n_reference = min(REFERENCE_RANKS, (len(distances) - rank) * 2 // 3)
        if n_reference < _FEWEST_REFERENCE_RANKS:
            continue
        reference = gaps[rank : rank + n_reference]
        mean = np.mean(reference * np.arange(1, n_reference + 1))
        mean = max(mean, 1 / (2 + np.count_nonzero(reference)))  # rounded values hide their spacing in ties
        if (1 + rank * gaps[rank - 1] / mean / n_reference) ** -n_reference < _CHANCE / rank**2:
            return int(rank)
    return 0


def rough_numbers(column: Column) -> Array | None:
    """Return a column's numbers by either decimal mark, which is enough to rank them, or None if it holds words."""
    if column.is_datetime:
        return seconds_of(column.values)
    if column.spellings is None:
        return column.values.astype(float)
    if not column.holds_numbers():
        return None
    parsed = column.parsed_numbers
    return np.asarray(np.where(np.isnan(parsed.point), parsed.comma, parsed.point)[column.values])


def _explained_by(column: Column, is_outlier: Array) -> Array:
    """Return which of the outliers a column sets apart from the other rows."""
    numbers = rough_numbers(column)
    if numbers is not None:
        return _explained_by_number(numbers, is_outlier)
    n_outliers = np.bincount(column.values, is_outlier)
    n_rows = np.bincount(column.values)
    is_theirs = (n_outliers >= 2) & (4 * n_outliers >= n_rows)
    return np.asarray(is_outlier & is_theirs[column.values])


def _explained_by_number(keys: Array, is_outlier: Array) -> Array:
    """Return the outliers that lie far out in this column too, or that together are at one end of it."""
    is_explained = np.zeros(len(keys), bool)
    others = np.sort(keys[~is_outlier & np.isfinite(keys)])
    if not len(others):
        return is_explained
    median = others[len(others) // 2]
    is_far_out = np.abs(keys - median) > _INPUT_RATIO * np.abs(others - median).max()
    is_explained |= is_outlier & is_far_out

    steps = np.diff(keys)
    if (steps >= 0).all() and (steps > 0).mean() > 0.5:  # it numbers or dates the rows, whose neighbours may err alike
        return is_explained
    rows = np.flatnonzero(is_outlier & np.isfinite(keys))
    n_above = len(others) - np.searchsorted(others, keys[rows], "left")
    n_below = np.searchsorted(others, keys[rows], "right")
    for n_beyond in (n_above, n_below):
        shares = (n_beyond + 1) / (len(others) + 1)
        is_at_end = shares < MOST_SHARE
        n_at_end = is_at_end.sum()
        if n_at_end >= max(2, len(rows) / 2) and shares[is_at_end].max() ** n_at_end < _CHANCE_OF_INPUT:
            is_explained[rows[is_at_end]] = True
    return is_explained
