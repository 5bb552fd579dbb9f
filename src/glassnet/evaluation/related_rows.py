"""Finding rows that give away each other's targets, such as one patient's visits, from the data alone.

Each candidate is a way to group the rows: by one column's values, by all the columns that repeat, or as near
duplicates. It counts if it makes many small groups, whose rows agree on the target more than rows that are merely
alike.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset, hash_text
from glassnet.data.table import Column, Table
from glassnet.evaluation import near_duplicates
from glassnet.evaluation.agreement import Agreement, Pairs, excess_correlation
from glassnet.evaluation.duplicates import Duplicates, combine_hashes, count_matches
from glassnet.evaluation.near_duplicates import NeighbourSearch, round_to, rounding_step
from glassnet.io.dates import seconds_of
from glassnet.preprocessing.base import ColumnEncoder
from glassnet.preprocessing.encoder import TableEncoder

FEWEST_ROWS = 50
FEWEST_GROUPS = 20  # fewer are the categories of a feature, which new rows will have too
# Within the groups. It must be more where no category names them, since a model is then kept from learning them at all.
LEAST_CORRELATION = 0.5
LEAST_FOR_CATEGORY = 0.3
CONSTANT_TARGET = 0.8  # the correlation from which the target belongs to the group, however large that is
LEAST_EFFECT = 0.15  # the correlation, times the share of rows that have a related one
_LARGEST_GROUP = 0.1  # of the rows; a commoner value, such as 0, relates nothing
_MOST_SEARCHED = 50_000  # rows
_MOST_CELLS = 2_000_000
_FEWEST_SEARCHED = 1000
_MOST_COLUMNS = 32  # that are compared together
_N_PROBES = 200  # rows whose neighbours are looked at
_MOST_PROBES = 2000
_MOSTLY_DISTINCT = 0.5  # of the rows
_BEYOND_CHANCE = 3  # times as many matches as independent columns would give
_NO_KEYS = np.empty(0, np.uint64)
_AS_GOOD = 0.9  # of the best effect


@dataclass(frozen=True, eq=False)
class RelatedRows:
    """A rule that gives related rows one number, in any part of the table."""

    columns: list[ColumnEncoder]  # that related rows share or, with a search, nearly share
    common_keys: Array  # which relate nothing
    search: NeighbourSearch | None = None
    clusters: Array = field(default_factory=lambda: np.empty(0, np.intp))  # of the search's reference rows

    @property
    def name(self) -> str | None:
        """The column that names the groups, if one does."""
        return self.columns[0].name if len(self.columns) == 1 and self.search is None else None

    @property
    def is_named_by_input(self) -> bool:
        """Whether a model can tell a new group from a known one, as a category that it has not seen."""
        return self.name is not None and self.columns[0].is_categorical

    def groups(self, table: Table) -> Array:
        """Return a number for each row. The table is as it was read, with at least the rule's columns."""
        columns = [_keys(encoder, table.column(encoder.name), table) for encoder in self.columns]
        if self.search:
            return np.asarray(self.clusters[self.search.nearest(columns)])
        keys = _hashed(columns)
        return np.where(np.isin(keys, self.common_keys), -1 - table.positions, (keys >> np.uint64(11)).astype(np.int64))


class _Candidate(NamedTuple):
    effect: float
    group_size: float
    columns: list[ColumnEncoder]
    common_keys: Array
    is_exact: bool  # otherwise related rows only nearly share those columns


def find_related_rows(
    table: Table, parsed: Dataset, encoder: TableEncoder, duplicates: Duplicates
) -> RelatedRows | None:
    """Return the rule that finds the related rows, if there are any besides the `duplicates` that are grouped.

    `table` has the rows of `parsed` as they were read, since a column that is no input may still name their groups.
    """
    rows = np.arange(len(parsed)) if duplicates.groups is None else np.unique(duplicates.groups)
    if len(rows) < FEWEST_ROWS or not encoder.used:
        return None
    n_in_table = len(rows) * table.sampling_ratio
    n_searched = int(np.clip(_MOST_CELLS // len(encoder.columns), _FEWEST_SEARCHED, _MOST_SEARCHED))
    rows = np.random.default_rng(0).permutation(rows)[:n_searched]
    finder = _Finder(table, parsed, encoder, rows, n_in_table)

    candidates = list(finder.by_one_column())
    if not any(each.effect >= _AS_GOOD for each in candidates):
        candidates += [*finder.by_several_columns(), *finder.by_distance()]
    if not candidates:
        return None
    # Of nested groups, such as visits within patients, the largest keep the others whole too.
    best_effect = max(each.effect for each in candidates)
    chosen = min((each for each in candidates if each.effect >= _AS_GOOD * best_effect), key=_preference)
    return RelatedRows(chosen.columns, chosen.common_keys) if chosen.is_exact else _clustered(chosen.columns, parsed)


def _preference(candidate: _Candidate) -> tuple[bool, bool, int, float]:
    """Prefer a rule that is exact, then a category or a column that is no input, and then far larger groups."""
    first, *others = candidate.columns
    is_like_an_id = not others and (first.is_categorical or not first.is_used)
    return not candidate.is_exact, not is_like_an_id, -round(math.log2(candidate.group_size)), -candidate.effect


def _clustered(columns: list[ColumnEncoder], parsed: Dataset) -> RelatedRows:
    """Return the rule for rows that are near duplicates in these columns."""
    n_anchors = near_duplicates.count_anchors(len(parsed) * parsed.table.sampling_ratio)
    rows = np.random.default_rng(0).permutation(len(parsed))[:n_anchors]
    keys = [_keys(each, parsed.table.column(each.name), parsed.table)[rows] for each in columns]
    search = NeighbourSearch.of(keys, [each.is_categorical for each in columns])
    return RelatedRows(columns, _NO_KEYS, search, search.clusters())


class _Finder:
    """Tries each candidate on some of a table's rows, which are in random order."""

    def __init__(self, table: Table, parsed: Dataset, encoder: TableEncoder, rows: Array, n_in_table: float) -> None:
        self._n_rows = len(rows)
        self._ratio = n_in_table / len(rows)
        self._keys: dict[str, Array] = {}
        self._ordered: set[str] = set()  # the columns whose neighbouring values are alike
        for each, read, column in zip(encoder.columns, table.columns, parsed.table.columns, strict=True):
            self._keys[each.name] = _keys(each, (column if each.is_used else read).take(rows), parsed.table)
            if not each.is_categorical and (each.is_used or read.spellings is None):
                self._ordered.add(each.name)
        self._encoder = encoder
        inputs = [self._keys[each.name] for each in encoder.used]
        self._agreement = Agreement(
            parsed.without_inputs().take(rows), inputs, [each.is_categorical for each in encoder.used]
        )
        self._n_distinct = {name: _count_distinct(keys) for name, keys in self._keys.items()}
        self._most_varied = sorted(encoder.used, key=lambda each: -self._n_distinct[each.name])[:_MOST_COLUMNS]

    def by_one_column(self) -> Iterator[_Candidate]:
        for encoder in self._encoder.columns:
            # Rows of one date are left to the score on later rows.
            if FEWEST_GROUPS <= self._n_distinct[encoder.name] < self._n_rows and not encoder.is_temporal:
                yield from self._by_equal_values([encoder], [0.0])

    def by_several_columns(self) -> Iterator[_Candidate]:
        """Try the columns that repeat, together. Then add the others, rounded, since copies may have been jittered."""
        repeating = {}
        rounded = {}
        for each in self._most_varied:
            if each.is_categorical or self._n_distinct[each.name] < _MOSTLY_DISTINCT * self._n_rows:
                repeating[each.name] = 0.0
            else:
                rounded[each.name] = rounding_step(self._keys[each.name])
        if len(repeating) > 1:
            yield from self._by_matching_columns(repeating)
        if rounded:
            yield from self._by_matching_columns(repeating | rounded)

    def _by_matching_columns(self, steps: dict[str, float]) -> Iterator[_Candidate]:
        """Try those columns that match wherever the others do, unless they would match as often by chance."""
        hashes = {
            name: _hashed([round_to(self._keys[name], step), np.full(self._n_rows, index)])
            for index, (name, step) in enumerate(steps.items())
        }
        total = np.sum(list(hashes.values()), axis=0)
        n_matches = count_matches(total)
        kept = [name for name, own in hashes.items() if len(hashes) == 1 or count_matches(total - own) <= 2 * n_matches]
        if not kept:
            return
        n_matches = count_matches(np.sum([hashes[name] for name in kept], axis=0))
        if n_matches < LEAST_EFFECT * self._n_rows / self._ratio:
            return
        chances = [count_matches(hashes[name]) / self._n_rows**2 for name in kept]
        if len(kept) == 1 or n_matches > _BEYOND_CHANCE * self._n_rows**2 * math.prod(chances):
            columns = [each for each in self._most_varied if each.name in kept]
            yield from self._by_equal_values(columns, [steps[each.name] for each in columns])

    def _by_equal_values(self, columns: list[ColumnEncoder], steps: list[float]) -> Iterator[_Candidate]:
        values = [round_to(self._keys[each.name], step) for each, step in zip(columns, steps, strict=True)]
        order = np.lexsort(values[::-1])
        keys = _hashed(values)[order]
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        counts = np.diff(starts, append=self._n_rows)
        is_common = counts > _LARGEST_GROUP * self._n_rows
        if len(columns) == 1:
            is_common |= np.isnan(values[0][order[starts]])
        sizes = np.where(is_common, 1, counts).repeat(counts)
        is_related = sizes > 1
        share, size, n_groups = self._extent(sizes)
        if (
            share < LEAST_EFFECT
            or n_groups < FEWEST_GROUPS
            or self._agreement.are_classes(order[is_related], sizes[is_related])
        ):
            return

        places = np.flatnonzero((keys[1:] == keys[:-1]) & is_related[1:])
        related = Pairs(order[places], order[places + 1])
        alike = None
        if len(columns) > 1 or columns[0].name in self._ordered:
            onward = places + sizes[places]  # in the next group, or else the one before
            alike = Pairs(order[places], order[np.where(onward < self._n_rows, onward, places - sizes[places])])
        least = LEAST_FOR_CATEGORY if len(columns) == 1 and columns[0].is_categorical else LEAST_CORRELATION
        are_small = n_groups >= 2 * size
        if not (are_small or columns[0].is_used):  # such as a finer label, left out for giving the target away
            return
        effect = self._effect(related, alike, share, least, are_small)
        if effect and (are_small or self._are_subjects(related)):
            # Rounding parts the copies that lie astride a step, so it only shows that there are some.
            yield _Candidate(effect, size, columns, keys[starts[is_common]], is_exact=not any(steps))

    def _are_subjects(self, related: Pairs) -> bool:
        """Return whether large groups have one target each or their own measurements, unlike places or products."""
        if len(self._encoder.used) == 1:  # a lone column is meant to tell all
            return False
        return self._agreement.are_equal(related) or self._agreement.share_a_measurement(related)

    def by_distance(self) -> Iterator[_Candidate]:
        columns = self._most_varied
        search = NeighbourSearch.of(
            [self._keys[each.name] for each in columns], [each.is_categorical for each in columns]
        )
        probes = np.arange(min(self._n_rows, _MOST_PROBES, round(_N_PROBES * self._ratio)))
        neighbours, is_near = search.neighbours(probes)
        n_near = is_near.sum(axis=1)
        rows = np.flatnonzero(n_near)
        share, size, n_groups = self._extent(n_near + 1)
        if share < LEAST_EFFECT or n_groups < FEWEST_GROUPS or self._agreement.are_classes(rows, n_near[rows] + 1):
            return
        related = Pairs(rows, neighbours[rows, 0])
        alike = Pairs(rows, neighbours[rows, np.minimum(2 * n_near[rows], neighbours.shape[1] - 1)])
        effect = self._effect(related, alike, share, LEAST_CORRELATION, are_small=True)
        if effect:
            yield _Candidate(effect, size, columns, _NO_KEYS, is_exact=False)

    def _extent(self, sizes: Array) -> tuple[float, float, float]:
        """Return the table's share of related rows, and their groups' size and number, from some rows' groups here.

        The size is that of a random related row's group, so that a few large groups count for much.
        """
        is_related = sizes > 1
        if not is_related.any():
            return 0, 1, 0
        share = min(1, float(is_related.mean()) * self._ratio)
        size = 1 + float((sizes - 1).mean()) * self._ratio / share
        return share, size, share * self._n_rows * self._ratio / size

    def _effect(self, related: Pairs, alike: Pairs | None, share: float, least: float, are_small: bool) -> float:
        """Return how far these pairs would flatter a score, from 0 to 1. It is 0 where they would hardly."""
        correlation = excess_correlation(self._agreement.targets, related, alike)
        if correlation < CONSTANT_TARGET:
            correlation = excess_correlation(self._agreement.residuals, related, alike) if are_small else 0.0
        effect = correlation * share
        return effect if correlation >= least and effect >= LEAST_EFFECT else 0.0


def _keys(encoder: ColumnEncoder, column: Column, table: Table) -> Array:
    """Return a number for each row that is equal where the cells are, or NaN where one is missing."""
    if encoder.is_used:
        keys = encoder.sort_keys(encoder.parse(column, table))
    elif column.spellings is None:
        keys = seconds_of(column.values) if column.is_datetime else column.values
    else:
        categories, codes = column.categories()
        keys = hash_text(categories)[codes]
    if encoder.is_categorical or (column.spellings is not None and not encoder.is_used):
        return np.where(keys == hash_text([""]), np.nan, keys)
    return keys.astype(np.float64, copy=False)


def _hashed(columns: list[Array]) -> Array:
    return combine_hashes(np.zeros(len(columns[0]), np.uint64), columns)


def _count_distinct(keys: Array) -> int:
    ordered = np.sort(keys)
    return 1 + int(np.count_nonzero(ordered[1:] > ordered[:-1]))
