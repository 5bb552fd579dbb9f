"""Duplicate rows. They must stay on one side of a split, or each leaks the other's target.

But where columns have few values, rows repeat by chance, as new rows will too. Those are split like any others.
With classes, all rows with the same inputs go together: to test on every "first class, female, survived" would leave
training with only those who did not.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.table import Table
from glassnet.preprocessing.encoder import TableEncoder

_CHANCE_MATCHES = 0.8  # for each row: if chance would give so many, most of the rows that there can be are there
_MANY_DISAGREEING = 0.25  # rows with a second class, for each distinct row of inputs
_FEW_VALUES = 4


class Duplicates(NamedTuple):
    n_rows: int  # that repeat an earlier one, targets and all
    groups: Array | None = None  # a number for each row, which its duplicates share; None if they are no copies


def find_duplicates(data: Dataset, encoder: TableEncoder, input_hashes: Array) -> Duplicates:
    """Find them in a parsed dataset, which has these `hash_rows`."""
    row_hashes = combine_hashes(input_hashes, (each.values for each in data.targets))
    n_distinct = len(np.unique(row_hashes))
    if n_distinct == len(data):
        return Duplicates(0)

    has_classes = bool(data.targets[0].n_classes)
    hashes = input_hashes if has_classes else row_hashes
    _, first_rows, codes = np.unique(hashes, return_index=True, return_inverse=True)
    # Each row that a sample has only once stands for others that it missed.
    n_in_table = len(first_rows) + float((np.bincount(codes) == 1).sum()) * (data.table.sampling_ratio - 1)
    columns = ((keys, column.is_categorical) for keys, column in encoder.sort_keys(data.table))
    numeric_targets = [] if has_classes else [(each.values, False) for each in data.targets]
    if often_disagree(n_distinct, len(first_rows)) or _would_repeat_by_chance(
        first_rows, n_in_table, chain(columns, numeric_targets)
    ):
        return Duplicates(len(data) - n_distinct)
    return Duplicates(len(data) - n_distinct, first_rows[codes])


def often_disagree(n_distinct_rows: int, n_distinct_inputs: int) -> bool:
    """Return whether rows with the same inputs often have other targets. Those are fresh evidence, and no copies."""
    return n_distinct_rows > (1 + _MANY_DISAGREEING) * n_distinct_inputs


def _would_repeat_by_chance(distinct_rows: Array, n_in_table: float, columns: Iterable[tuple[Array, bool]]) -> bool:
    matches = n_in_table
    for values, is_categorical in columns:
        counts = _value_counts(values[distinct_rows])
        is_like_an_id = is_categorical and len(counts) > len(distinct_rows) / 10  # which is learned from duplicates
        if not is_like_an_id:
            matches *= _chance_of_a_match(counts)
        if matches < _CHANCE_MATCHES:
            return False
    return True


def merge_duplicates(data: Dataset, encoder: TableEncoder) -> Dataset:
    """Return each distinct row once, in sorted order, with the weight of all its duplicates."""
    columns = [keys for keys, _ in encoder.sort_keys(data.table)] + [each.values for each in data.targets]
    ranks = np.column_stack([np.unique(keys, return_inverse=True)[1] for keys in columns])
    _, first_rows, codes = np.unique(ranks, axis=0, return_index=True, return_inverse=True)
    return replace(data.take(first_rows), weights=np.bincount(codes, data.weights).astype(float))


def is_truth_table(data: Dataset, encoder: TableEncoder) -> bool:
    """Return whether the task is to remember the rows."""
    return covers_most_cases((keys, column.is_categorical) for keys, column in encoder.sort_keys(data.table))


def covers_most_cases(columns: Iterable[tuple[Array, bool]]) -> bool:
    """Return whether the rows are most of the cases that there can be. Each column says if it is categorical."""
    n_rows = 0
    chances = []
    for keys, is_categorical in columns:
        counts = _value_counts(keys)
        if not is_categorical and len(counts) > _FEW_VALUES:
            return False
        n_rows = len(keys)
        chances.append(_chance_of_a_match(counts))
    return n_rows * math.prod(chances) >= 0.5


def hash_rows(table: Table, encoder: TableEncoder) -> Array:
    """Return hashes that are equal for rows that a model would read alike, in any parsed table with these columns."""
    return combine_hashes(np.zeros(table.n_rows, np.uint64), (keys for keys, _ in encoder.sort_keys(table)))


def combine_hashes(hashes: Array, columns: Iterable[Array]) -> Array:
    """Mix columns of numbers into the rows' hashes."""
    for values in columns:
        canonical = np.where(values == values, values.astype(np.float64) + 0.0, np.nan)  # one zero, and one NaN
        hashes = (hashes ^ canonical.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return hashes


def _value_counts(values: Array) -> Array:
    return np.unique(values, return_counts=True)[1]


def _chance_of_a_match(counts: Array) -> float:
    return float(np.square(counts / counts.sum()).sum())


def count_matches(keys: Array) -> float:
    """Return how many ordered pairs of rows have the same key."""
    counts = _value_counts(keys).astype(float)
    return float((counts * (counts - 1)).sum())
