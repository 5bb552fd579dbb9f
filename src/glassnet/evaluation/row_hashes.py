"""Recognising the rows that a model was trained on, by hashes of a few of them."""

import numpy as np

from glassnet.core import Array

MOST_HASHED = 128  # rows


def hash_matrix(matrix: Array) -> Array:
    """Return 32 bits for each row of numbers, the same in float32 and float64."""
    with np.errstate(over="ignore"):
        values = np.asarray(matrix, np.float32) + np.float32(0)  # one zero
    bits = np.where(np.isnan(values), np.float32(np.nan), values).view(np.uint32).astype(np.uint64)
    mixed = (bits + np.arange(1, bits.shape[1] + 1, dtype=np.uint64) * np.uint64(2**32)) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    total = (mixed * np.uint64(0xBF58476D1CE4E5B9)).sum(axis=1)
    return np.asarray(total >> np.uint64(32), np.int64)


def spread_rows(n_rows: int) -> Array:
    """Return the rows to hash, from all over the table. Steps of the golden ratio favour no stride, such as X[::2]."""
    if n_rows <= MOST_HASHED:
        return np.arange(n_rows)
    places = np.arange(MOST_HASHED) * 0.6180339887498949 % 1
    return np.unique((places * n_rows).astype(np.intp))
