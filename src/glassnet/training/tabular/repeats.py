"""Rows that repeat. Copies must stay on one side of a split, or each gives the other away.

But where columns have few values, rows repeat by chance, as new rows will too. Those are split like any others.
With classes, all rows with the same inputs go together: to hold out every "first class, female, survived" would leave
training with only those who did not.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import comparable
from glassnet.tables.kinds import Reading
from glassnet.tables.table import Table

_CHANCE_TWINS = 0.8  # for each row: if chance would give so many, most of the rows that there can be are there
_FEW_KINDS = 50  # of row
_MANY_DISAGREEING = 0.25  # rows with a second class, for each kind
_FEW_VALUES = 4


class Repeats(NamedTuple):
    rows: int  # that repeat an earlier one, answers and all
    copies: Array | None = None  # a number for each row, which its copies share; None if they repeat by chance
    often_disagree: bool = False


def find_repeats(data: Dataset, readings: list[Reading]) -> Repeats:
    inputs = row_hashes(data.table, readings)
    whole = mixed(inputs, (each.values for each in data.answers))
    distinct, has_classes = len(np.unique(whole)), bool(data.answers[0].classes)
    if distinct == len(data):
        return Repeats(0)
    _, firsts, kinds = np.unique(inputs if has_classes else whole, return_index=True, return_inverse=True)
    often_disagree = distinct / len(firsts) - 1 > _MANY_DISAGREEING
    is_few = often_disagree and len(firsts) < min(_FEW_KINDS, len(data) / 5)
    answers = [] if has_classes else [(each.values, "number") for each in data.answers]
    # Each row that a sample has only once stands for others that it missed.
    in_all = len(firsts) + float((np.bincount(kinds) == 1).sum()) * (data.table.stride - 1)
    if is_few or _fill_their_space(firsts, in_all, chain(_used(data.table, readings), answers)):
        return Repeats(len(data) - distinct)
    return Repeats(len(data) - distinct, firsts[kinds], often_disagree)


def _fill_their_space(distinct_rows: Array, in_all: float, columns: Iterable[tuple[Array, str]]) -> bool:
    twins = in_all
    for values, kind in columns:
        counts = _counts(values[distinct_rows])
        if not (kind == "category" and len(counts) > len(distinct_rows) / 10):  # such levels are learned from repeats
            twins *= _chance_of_a_match(counts)
        if twins < _CHANCE_TWINS:
            return False
    return True


def with_copies_grouped(data: Dataset, readings: list[Reading]) -> Dataset:
    """For the members' folds. Like rows that often differ in class are fresh evidence, which is worth learning by."""
    repeats = Repeats(0) if data.has_ties else find_repeats(data, readings)
    return data if repeats.copies is None or repeats.often_disagree else replace(data, groups=repeats.copies)


def row_hashes(table: Table, readings: list[Reading]) -> Array:
    """Equal for rows that a model would read alike, in any table with these columns."""
    return mixed(np.zeros(table.rows, np.uint64), (values for values, _ in _used(table, readings)))


def mixed(hashes: Array, columns: Iterable[Array]) -> Array:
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
