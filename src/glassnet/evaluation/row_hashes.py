"""Recognising the rows that a model was trained on, by hashes of a few of them."""

import math

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.errors import ignore
from glassnet.evaluation import duplicates
from glassnet.evaluation.splits import FEWEST_TO_SCORE
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.matrix import MatrixEncoder

MOST_HASHED = 128  # rows
MANY_TRAINED = 0.3  # of some rows, from which their scores are no test
SOME_TRAINED = 0.05
SOME_TRAINED_NOTICE = "Some of these rows have the inputs of a training row. That may flatter the scores."
_CHANCE_MATCHES = 0.1  # for each row


def hash_matrix(matrix: Array) -> Array:
    """Return 32 bits for each row of an MLP's matrix, the same in float32 and float64. It is quick for a wide one."""
    with np.errstate(over="ignore"):
        values = np.asarray(matrix, np.float32) + np.float32(0)  # one zero
    bits = np.where(np.isnan(values), np.float32(np.nan), values).view(np.uint32).astype(np.uint64)
    mixed: Array = (bits + np.arange(1, bits.shape[1] + 1, dtype=np.uint64) * np.uint64(2**32)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    mixed ^= mixed >> np.uint64(32)
    return _shortened((mixed * np.uint64(0xBF58476D1CE4E5B9)).sum(axis=1))


def spread_rows(n_rows: int) -> Array:
    """Return the rows to hash, from all over the table. Steps of the golden ratio favour no stride, such as X[::2]."""
    if n_rows <= MOST_HASHED:
        return np.arange(n_rows)
    places = np.arange(MOST_HASHED) * 0.6180339887498949 % 1
    return np.unique((places * n_rows).astype(np.intp))


def some_row_hashes(input_hashes: Array) -> tuple[int, list[int]]:
    """Return how many distinct rows of inputs a table has, and the hashes of a few of those."""
    distinct = np.unique(input_hashes)
    return len(distinct), _shortened(distinct[spread_rows(len(distinct))]).tolist()


def _shortened(hashes: Array) -> Array:
    return np.asarray(hashes >> np.uint64(32), np.int64)


def trained_share(encoder: TableEncoder | MatrixEncoder, n_trained: int, hashes: list[int], data: Dataset) -> float:
    """Return a low estimate of the share of these rows that a model was trained on, from its history's `hashes`.

    It is 0 where new rows would have the inputs of training rows anyway.
    """
    if not hashes or len(data) < FEWEST_TO_SCORE:
        return 0.0
    pairs = zip(
        (each for each in encoder.columns if each.is_used), encoder.schema.match(data.table, ignore), strict=True
    )
    columns = [each.sort_keys(each.parse(column, data.table)) for each, column in pairs]
    if isinstance(encoder, TableEncoder):
        given = _shortened(duplicates.combine_hashes(np.zeros(len(data), np.uint64), columns))
    else:
        with np.errstate(over="ignore"):
            columns = [each.astype(np.float32) for each in columns]
        given = hash_matrix(np.column_stack(columns))
    n_found = int(np.isin(np.unique(hashes), given).sum())
    if not n_found:
        return 0.0

    n_distinct = len(np.unique(given))
    with_targets = duplicates.combine_hashes(given.astype(np.uint64), (each.values for each in data.targets))
    by_chance = n_trained * math.prod(duplicates.count_matches(keys) / len(data) ** 2 for keys in columns)
    if by_chance > _CHANCE_MATCHES or duplicates.often_disagree(len(np.unique(with_targets)), n_distinct):
        return 0.0
    found_share = n_found / len(set(hashes))
    error = math.sqrt(n_found * (1 - found_share) * max(0, 1 - len(hashes) / n_trained)) / len(hashes)
    return float(np.clip((found_share - 2 * error) * n_trained / n_distinct, 0, 1))
