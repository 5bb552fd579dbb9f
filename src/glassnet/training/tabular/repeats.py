"""Rows that repeat. Copies must stay on one side of a split, or each gives the other away.

But where columns have few values, rows repeat by chance, as new rows will too. Those are split like any others: to
hold out every "first class, female, survived" would leave training with only those who did not.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from glassnet.core import Array
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import comparable
from glassnet.tables.kinds import Reading
from glassnet.tables.table import Table

# Twins that chance would give a row. Repeats are copies if there are fewer, or if they always agree, not many more.
_CHANCE_TWINS, _CHANCE_TWINS_THAT_AGREE = 0.05, 0.8
_MOST_DISAGREEING = 0.25  # of the distinct rows: beyond this, the classes of like rows differ by chance
_FEW_VALUES = 4


def with_copies_grouped(data: Dataset, readings: list[Reading]) -> Dataset:
    """Copies already share any group or time that they have."""
    if data.has_ties:
        return data
    inputs = row_hashes(data.table, readings)
    _, firsts, groups = np.unique(_mixed(inputs, (each.values for each in data.answers)), True, True)
    if len(firsts) == len(data):
        return data
    disagreeing = len(firsts) / len(np.unique(inputs)) - 1
    if data.answers[0].classes and disagreeing > _MOST_DISAGREEING:
        return data
    twins = float(len(firsts))
    for values, kind in _used(data.table, readings):
        counts = _counts(values[firsts])
        if not (kind == "category" and len(counts) > len(firsts) / 10):  # such levels are learned only from repeats
            twins *= _chance_of_a_match(counts)
        if twins < _CHANCE_TWINS:
            break
    if disagreeing:
        twins *= math.prod(_chance_of_a_match(_counts(each.values[firsts])) for each in data.answers)
    are_copies = twins < (_CHANCE_TWINS if disagreeing else _CHANCE_TWINS_THAT_AGREE)
    return replace(data, groups=firsts[groups]) if are_copies else data


def row_hashes(table: Table, readings: list[Reading]) -> Array:
    """Equal for rows that a model would read alike, in any table with these columns."""
    return _mixed(np.zeros(table.rows, np.uint64), (values for values, _ in _used(table, readings)))


def _mixed(hashes: Array, columns: Iterable[Array]) -> Array:
    for values in columns:
        plain = np.where(values == values, values.astype(np.float64) + 0.0, np.nan)  # one zero, and one NaN
        hashes = (hashes ^ plain.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return hashes


def without_repeats(data: Dataset, readings: list[Reading]) -> Dataset:
    """Each distinct row once, in sorted order, with its copies' weights."""
    keys = [values for values, _ in _used(data.table, readings)] + [each.values for each in data.answers]
    ranks = np.column_stack([np.unique(key, return_inverse=True)[1] for key in keys])
    _, firsts, places = np.unique(ranks, axis=0, return_index=True, return_inverse=True)
    return replace(data.take(firsts), weights=np.bincount(places, data.weights).astype(float))


def is_truth_table(data: Dataset, readings: list[Reading]) -> bool:
    """Whether the rows are most of the cases that there can be, so that the task is to remember them."""
    columns = [(_counts(values), kind) for values, kind in _used(data.table, readings)]
    is_discrete = all(kind == "category" or len(counts) <= _FEW_VALUES for counts, kind in columns)
    return is_discrete and len(data) * math.prod(_chance_of_a_match(counts) for counts, _ in columns) >= 0.5


def _used(table: Table, readings: list[Reading]) -> Iterator[tuple[Array, str]]:
    for column, reading in zip(table.columns, readings, strict=True):
        if reading.kind != "ignore":
            yield comparable(column, reading, table), reading.kind


def _counts(values: Array) -> Array:
    return np.unique(values, return_counts=True)[1]


def _chance_of_a_match(counts: Array) -> float:
    return float(np.square(counts / counts.sum()).sum())
