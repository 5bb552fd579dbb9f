"""Rows that repeat. Copies must stay on one side of a split, or each gives the other away.

But where columns have few values, rows repeat by chance, as new rows will too. Those are split like any others.
"""

import math
from dataclasses import replace

import numpy as np

from glassnet.core import Array
from glassnet.tables.dataset import Dataset
from glassnet.tables.kinds import Reading

_CHANCE_TWINS = 0.05  # for each row: if fewer are to be expected, then repeats are copies
_FEW_VALUES = 4


def with_copies_grouped(data: Dataset, readings: list[Reading]) -> Dataset:
    columns = [(values, kind == "category") for values, kind in _used(data, readings)]
    columns += [(each.values, each.labels is not None) for each in data.answers]
    hashes = np.zeros(len(data), np.uint64)
    for values, _ in columns:
        hashes = (hashes ^ values.astype(np.float64).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    if len(firsts) == len(data):
        return data
    twins = float(len(firsts))
    for values, is_category in columns:
        counts = _counts(values[firsts])
        if not (is_category and len(counts) > len(firsts) / 10):  # such levels can be learned only from their repeats
            twins *= _chance_of_a_match(counts)
        if twins < _CHANCE_TWINS:
            return replace(data, groups=groups)
    return data


def without_repeats(data: Dataset, readings: list[Reading]) -> Dataset:
    """Each distinct row once, in sorted order, with its copies' weights."""
    texts = (column.text() for column, each in zip(data.table.columns, readings, strict=True) if each.kind != "ignore")
    keys = [np.array(spellings)[codes] for spellings, codes in texts] + [each.values for each in data.answers]
    ranks = np.column_stack([np.unique(key, return_inverse=True)[1] for key in keys])
    _, firsts, places = np.unique(ranks, axis=0, return_index=True, return_inverse=True)
    return replace(data.take(firsts), weights=np.bincount(places, data.weights).astype(float), groups=None)


def is_truth_table(data: Dataset, readings: list[Reading]) -> bool:
    """Whether the rows are most of the cases that there can be, so that the task is to remember them."""
    columns = [(_counts(values), kind) for values, kind in _used(data, readings)]
    is_discrete = all(kind == "category" or len(counts) <= _FEW_VALUES for counts, kind in columns)
    return is_discrete and len(data) * math.prod(_chance_of_a_match(counts) for counts, _ in columns) >= 0.5


def _used(data: Dataset, readings: list[Reading]) -> list[tuple[Array, str]]:
    pairs = zip(data.table.columns, readings, strict=True)
    return [(column.values, reading.kind) for column, reading in pairs if reading.kind != "ignore"]


def _counts(values: Array) -> Array:
    return np.unique(values, return_counts=True)[1]


def _chance_of_a_match(counts: Array) -> float:
    return float(np.square(counts / counts.sum()).sum())
