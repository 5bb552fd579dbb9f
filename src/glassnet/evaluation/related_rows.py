"""Finding rows that give away each other's targets, such as one patient's visits, from the data alone.

Each candidate is a way to group the rows: by one column's values, by all the columns that repeat, or as near
duplicates. It counts if it makes many small groups, whose rows agree on the target more than rows that are merely
alike.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress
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
from glassnet.preprocessing.codes import has_code_name, may_be_codes
from glassnet.preprocessing.encoder import TableEncoder

FEWEST_ROWS = 50
FEWEST_GROUPS = 20  # fewer are the categories of a feature, which new rows will have too
_FEWEST_SUBJECTS = 10  # may do, if they have measurements of their own
_MANY_GROUPS = 35
# Within the groups. It must be more where no category names them, since a model is then kept from learning them at all.
LEAST_CORRELATION = 0.5
LEAST_IF_SURE = 0.3
_SUSPICIOUS = 0.65  # with the nearest row, over that with one further off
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
_MOST_GAIN = 10  # times the matches, without a column that copies share
_NO_KEYS = np.empty(0, np.uint64)
_MOST_TREND = 0.2  # of codes: the correlation of a row's target with that of the next code
_AS_GOOD = 0.9  # of the best effect


@dataclass(frozen=True, eq=False)
class RelatedRows:
    """A rule that gives related rows one number, in any part of the table."""

    columns: list[ColumnEncoder]  # that related rows share or, with a search, nearly share
    common_keys: Array  # which relate nothing
    search: NeighbourSearch | None = None
    clusters: Array = field(default_factory=lambda: np.empty(0, np.intp))  # of the search's reference rows
    are_codes: bool = False  # the one column has whole numbers, which the model is to read as a category

    @property
    def name(self) -> str | None:
        """The column that names the groups, if one does."""
        return self.columns[0].name if len(self.columns) == 1 and self.search is None else None

    @property
    def is_named_by_input(self) -> bool:
        """Whether a model can tell a new group from a known one, as a category that it has not seen."""
        return self.name is not None and (self.columns[0].is_categorical or self.are_codes)

    def groups(self, table: Table) -> Array:
        """Return a number for each row. The table is as it was read, with at least the rule's columns."""
        columns = [_keys(encoder, table.column(encoder.name), table) for encoder in self.columns]
        if self.search:
            return np.asarray(self.clusters[self.search.nearest(columns)])
        keys = _hashed(columns)
        return np.where(np.isin(keys, self.common_keys), -1 - table.positions, (keys >> np.uint64(11)).astype(np.int64))


class _Extent(NamedTuple):
    share: float  # of the rows that have a related one, or that share averaged over the classes if it is more
    group_size: float  # of a random related row, so that a few large groups count for much
    n_groups: float


class _Candidate(NamedTuple):
    effect: float
    group_size: float
    columns: list[ColumnEncoder]
    common_keys: Array
    is_exact: bool  # otherwise related rows only nearly share those columns
    are_codes: bool = False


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
    if not chosen.is_exact:
        return _clustered(chosen.columns, parsed)
    return RelatedRows(chosen.columns, chosen.common_keys, are_codes=chosen.are_codes)


def _preference(candidate: _Candidate) -> tuple[bool, bool, int, float]:
    """Prefer a rule that is exact, then a category or a column that is no input, and then far larger groups."""
    first, *others = candidate.columns
    is_like_an_id = not others and (first.is_categorical or candidate.are_codes or not first.is_used)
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
        self._table = table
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
            if _FEWEST_SUBJECTS <= self._n_distinct[encoder.name] < self._n_rows and not encoder.is_temporal:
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
        chances = {name: count_matches(own) / self._n_rows**2 for name, own in hashes.items()}
        total = np.sum(list(hashes.values()), axis=0)
        n_matches = count_matches(total)
        # Without a column that is independent of the others, they would match 1 / its chance times as often.
        kept = []
        for name, own in hashes.items():
            n_without = count_matches(total - own)
            if len(hashes) == 1 or n_without <= n_matches * min(_MOST_GAIN, (1 + 1 / max(chances[name], 1e-9)) / 2):
                kept.append(name)
        if not kept:
            return
        n_matches = count_matches(np.sum([hashes[name] for name in kept], axis=0))
        by_chance = self._n_rows**2 * math.prod(chances[name] for name in kept)
        if n_matches >= 2 * FEWEST_GROUPS and (len(kept) == 1 or n_matches > _BEYOND_CHANCE * by_chance):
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
        extent = self._extent(order, sizes, np.ones(self._n_rows))
        # A category costs a model nothing, and measurements that nearly match in several columns are surely copies.
        is_sure = columns[0].is_categorical if len(columns) == 1 else any(steps)
        if extent.share < LEAST_EFFECT or extent.n_groups < (_FEWEST_SUBJECTS if is_sure else FEWEST_GROUPS):
            return
        if self._agreement.are_classes(order[is_related], sizes[is_related]):
            return
        are_small = extent.n_groups >= max(FEWEST_GROUPS, 2 * extent.group_size)
        if not (are_small or columns[0].is_used):  # such as a finer label, left out for giving the target away
            return

        places = np.flatnonzero((keys[1:] == keys[:-1]) & is_related[1:])
        related = Pairs(order[places], order[places + 1])
        alike = None
        if len(columns) > 1 or columns[0].name in self._ordered:
            onward = places + sizes[places]  # in the next group, or else the one before
            alike = Pairs(order[places], order[np.where(onward < self._n_rows, onward, places - sizes[places])])
        least = LEAST_IF_SURE if is_sure else LEAST_CORRELATION
        effect = self._effect(related, alike, extent.share, least, are_small)
        if effect and (are_small or self._are_subjects(related, extent.n_groups)):
            # Rounding parts the copies that lie astride a step, so it only shows that there are some.
            is_exact = not any(steps)
            are_codes = is_exact and len(columns) == 1 and self._are_codes(columns[0], related, alike)
            yield _Candidate(effect, extent.group_size, columns, keys[starts[is_common]], is_exact, are_codes)

    def _are_codes(self, encoder: ColumnEncoder, related: Pairs, alike: Pairs | None) -> bool:
        """Return whether a column's numbers only name the groups. A measurement must stay an input for new ones."""
        if alike is None or not may_be_codes(encoder, self._table.column(encoder.name)):
            return False
        if has_code_name(encoder.name):
            return True
        has_trend = excess_correlation(self._agreement.targets, alike, None) > _MOST_TREND
        is_one_of_several = self._agreement.count_shared_measurements(related) > 1
        return len(self._encoder.used) > 1 and not (has_trend or is_one_of_several)

    def _are_subjects(self, related: Pairs, n_groups: float) -> bool:
        """Return whether large groups that all but settle the target are like people, and not like places."""
        if len(self._encoder.used) == 1:  # a lone column is meant to tell all
            return False
        enough_groups = _MANY_GROUPS if self._agreement.classes is None else FEWEST_GROUPS
        return n_groups >= enough_groups or self._agreement.count_shared_measurements(related) > 0

    def by_distance(self, columns: list[ColumnEncoder] | None = None) -> Iterator[_Candidate]:
        """Try near duplicates in these columns. By default, try all, and then without any that seem to be noise."""
        is_first_try = columns is None
        columns = columns or self._most_varied
        keys = [self._keys[each.name] for each in columns]
        search = NeighbourSearch.of(keys, [each.is_categorical for each in columns])
        chances = self._agreement.class_weights / self._agreement.class_weights.sum() + 1 / self._n_rows
        chances = (chances * min(_MOST_PROBES, _N_PROBES * self._ratio) / 2).clip(max=1)
        probes = np.flatnonzero(np.random.default_rng(0).random(self._n_rows) < chances)
        neighbours, is_near = search.neighbours(probes)
        nearest = Pairs(probes, neighbours[:, 0])
        furthest = Pairs(probes, neighbours[:, -1])
        if is_first_try and excess_correlation(self._agreement.targets, nearest, furthest) >= _SUSPICIOUS:
            is_shared = search.are_shared(*nearest)
            if 1 < is_shared.sum() < len(columns):
                yield from self.by_distance(list(compress(columns, is_shared)))

        n_near = is_near.sum(axis=1)
        extent = self._extent(probes, n_near + 1, 1 / chances[probes])
        if extent.share < LEAST_EFFECT or extent.n_groups < FEWEST_GROUPS:
            return

        has_near = np.flatnonzero(n_near)
        rows = probes[has_near]
        neighbours = neighbours[has_near]
        classes = self._agreement.classes
        if classes is not None:
            n_alike = 1 + (classes[neighbours] == classes[rows, None]).sum(axis=1)
            if self._agreement.are_classes(rows, n_alike):
                return
        beyond = np.minimum(2 * n_near[has_near], neighbours.shape[1] - 1)
        related = Pairs(rows, neighbours[:, 0])
        alike = Pairs(rows, neighbours[np.arange(len(rows)), beyond])
        # What a straight line leaves of a curve is alike in any near rows, so alone it must be much more so.
        is_plain = excess_correlation(self._agreement.targets, related, alike) >= LEAST_CORRELATION
        least = LEAST_CORRELATION if is_plain else CONSTANT_TARGET
        effect = self._effect(related, alike, extent.share, least, are_small=True)
        if effect:
            yield _Candidate(effect, extent.group_size, columns, _NO_KEYS, is_exact=False)

    def _extent(self, rows: Array, sizes: Array, weights: Array) -> _Extent:
        """Estimate the whole table's groups from the sizes that some rows' groups have here."""
        is_related = sizes > 1
        if not is_related.any():
            return _Extent(0, 1, 0)
        share = min(1, np.average(is_related, weights=weights) * self._ratio)
        size = 1 + np.average(sizes - 1, weights=weights) * self._ratio / share
        share_by_class = np.average(is_related, weights=weights * self._agreement.class_weights[rows]) * self._ratio
        return _Extent(min(1, max(share, share_by_class)), size, round(share * self._n_rows * self._ratio / size))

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
