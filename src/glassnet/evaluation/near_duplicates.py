"""Rows that are far more alike than the table's density can explain, such as copies with noise or one person's visits.

The distance between two rows is a sum over the columns: the logarithm of the chance that random rows are as close in
that column. This is the match weight of record linkage (Fellegi and Sunter, 1969). A column in which copies differ adds
little to it, where it would swamp a Euclidean distance.

The number of rows within a distance grows about exponentially with it. So a row's further neighbours show how near
chance would bring the first, and a row that is much nearer than that is a near duplicate.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.distinct import distinct_and_codes

MOST_COPIES = 32  # of one row; more are a cluster, as a class or a region is
_FURTHER = 4  # times as many neighbours show how quickly their number grows
_FALSE_MATCHES = 0.5  # for each row, at most
_RESOLUTION = 1e-3  # of a column's range; smaller differences are none
_LEAST_SHARED = 4  # times the squared differences of the closer columns
_BLOCK_PAIRS = 2**16  # which stay in the cache
_COLUMNS_PER_LOG = 8  # whose product float32 can hold
_MOST_PAIRS = 10**9  # of rows to compare, in grouping a table
_FEWEST_ANCHORS = 2000


class Ranks(NamedTuple):
    """Rows as (columns, rows) arrays."""

    ranks: Array  # from 0 to 1
    ties: Array  # half of the share of rows with the same value

    def take(self, rows: Array | slice) -> "Ranks":
        return Ranks(np.ascontiguousarray(self.ranks[:, rows]), np.ascontiguousarray(self.ties[:, rows]))


@dataclass(frozen=True, eq=False)
class NeighbourSearch:
    """Distances to the rows of a reference table."""

    steps: list[float]  # that each column is rounded to; 0 for categories
    ordered: list[Array]  # each column's rounded values, sorted
    reference: Ranks

    @classmethod
    def of(cls, columns: list[Array], is_categorical: list[bool]) -> "NeighbourSearch":
        steps = [0.0 if flag else rounding_step(keys) for keys, flag in zip(columns, is_categorical, strict=True)]
        ordered = [np.sort(round_to(keys, step)) for keys, step in zip(columns, steps, strict=True)]
        search = cls(steps, ordered, Ranks(np.empty(0), np.empty(0)))
        return replace(search, reference=search.rank(columns))

    @property
    def n_rows(self) -> int:
        return int(self.reference.ranks.shape[1])

    def rank(self, columns: list[Array]) -> Ranks:
        """Return any rows of these columns in the form that is compared."""
        ranks = np.empty((len(columns), len(columns[0])), np.float32)
        ties = np.empty_like(ranks)
        for index, (keys, step, ordered) in enumerate(zip(columns, self.steps, self.ordered, strict=True)):
            distinct, codes = distinct_and_codes(round_to(keys, step))
            below = np.searchsorted(ordered, distinct, "left") / len(ordered)
            up_to = np.searchsorted(ordered, distinct, "right") / len(ordered)
            ranks[index] = ((below + up_to) / 2)[codes]
            ties[index] = np.maximum((up_to - below) / 2, _RESOLUTION)[codes]
        return Ranks(ranks, ties)

    def distances(self, rows: Ranks) -> Iterator[Array]:
        """Yield the distances from a few of these rows at a time to every reference row."""
        n_at_once = max(1, _BLOCK_PAIRS // self.n_rows)
        for start in range(0, rows.ranks.shape[1], n_at_once):
            block = rows.take(slice(start, start + n_at_once))
            total = np.zeros((block.ranks.shape[1], self.n_rows), np.float32)
            product = np.ones_like(total)
            chance = np.empty_like(total)
            for index, step in enumerate(self.steps):
                if step:
                    np.subtract(block.ranks[index, :, None], self.reference.ranks[index], out=chance)
                    np.abs(chance, out=chance)
                else:
                    is_other = block.ranks[index, :, None] != self.reference.ranks[index]
                    np.multiply(is_other, np.float32(0.5), out=chance)
                chance += block.ties[index, :, None]
                product *= chance
                if (index + 1) % _COLUMNS_PER_LOG == 0:
                    total += np.log(product)
                    product.fill(1)
            yield total + np.log(product)

    def neighbours(self, rows: Array) -> tuple[Array, Array]:
        """Return the nearest other reference rows to these reference rows, in order, and which are near duplicates."""
        n_near = min(MOST_COPIES, self.n_rows // (2 * _FURTHER))
        n_far = _FURTHER * n_near
        all_positions = []
        all_distances = []
        all_furthest = []
        start = 0
        for distances in self.distances(self.reference.take(rows)):
            distances[np.arange(len(distances)), rows[start : start + len(distances)]] = np.inf
            start += len(distances)
            positions = np.argpartition(distances, n_far, axis=1)[:, : n_far + 1]
            nearest = np.take_along_axis(distances, positions, axis=1)
            order = np.argsort(nearest, axis=1)[:, : n_near + 1]
            all_positions.append(np.take_along_axis(positions, order, axis=1))
            all_distances.append(np.take_along_axis(nearest, order, axis=1))
            all_furthest.append(nearest[:, -1])

        distances = np.concatenate(all_distances)
        growth = np.median(np.concatenate(all_furthest) - distances[:, -1]) / math.log(_FURTHER)
        limits = distances[:, -1:] - growth * math.log(n_near / _FALSE_MATCHES)
        return np.concatenate(all_positions), distances < limits

    def are_shared(self, first: Array, second: Array) -> Array:
        """Return the columns in which these pairs of reference rows are about as close as they are in any."""
        ranks = self.reference.ranks
        differences = np.square(ranks[:, first] - ranks[:, second]).mean(axis=1)
        relative = differences / (2 * ranks.var(axis=1)).clip(1e-9)
        return np.asarray(relative <= _LEAST_SHARED * np.quantile(relative, 0.25))

    def clusters(self) -> Array:
        """Return a number for each reference row, which its near duplicates share."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        positions, is_near = self.neighbours(np.arange(self.n_rows))
        pairs = is_near.nonzero()[0], positions[is_near]
        links = coo_array((np.ones(is_near.sum(), np.int8), pairs), (self.n_rows, self.n_rows))
        return np.asarray(connected_components(links, connection="strong")[1])

    def nearest(self, columns: list[Array]) -> Array:
        """Return the nearest reference row to each row of these columns."""
        return np.concatenate([distances.argmin(axis=1) for distances in self.distances(self.rank(columns))])


def count_anchors(n_rows: float) -> int:
    """Return how many of a table's rows to cluster. Each of the others then goes with the nearest of those."""
    return int(min(n_rows, max(_FEWEST_ANCHORS, _MOST_PAIRS / n_rows)))


def rounding_step(keys: Array) -> float:
    """Return the least difference between a column's values that counts."""
    finite = np.sort(keys[np.isfinite(keys)]).astype(np.float64)
    if not len(finite):
        return 1.0
    tail = len(finite) // 20
    spread = finite[-1 - tail] / 2 - finite[tail] / 2 or finite[-1] / 2 - finite[0] / 2
    return float(2 * _RESOLUTION * spread) or 1.0


def round_to(keys: Array, step: float) -> Array:
    """Return the values in whole steps, or as they are if the step is 0."""
    with np.errstate(over="ignore"):
        return np.asarray(np.rint(keys / step)) if step else keys
