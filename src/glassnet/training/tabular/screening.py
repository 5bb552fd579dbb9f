"""Finding the few columns that matter among very many. A network would fit the others' noise before it found them."""

import math

import numpy as np

from glassnet.core import Array
from glassnet.training.threads import one_blas_thread

FEWEST_SCREENED = 100  # number columns
_ROWS_PER_COLUMN = 100  # with more, the network manages by itself
_FEWEST_KEPT, _SAMPLE_ROWS, _BLOCK_COLUMNS = 10, 20_000, 256


def needs_screening(rows: int, columns: int) -> bool:
    return columns >= FEWEST_SCREENED and rows < _ROWS_PER_COLUMN * columns


def sample_of(rows: Array) -> Array:
    return rows[:: math.ceil(len(rows) / _SAMPLE_ROWS)]


def telling_columns(inputs: Array, owners: Array, rows: Array, truth: Array) -> Array:
    """Which columns have an input that, or whose square, goes with a target in these rows beyond chance.

    `owners` gives each input's column. This is sure independence screening (Fan and Lv, 2008).
    """
    truth, strengths = _unit_columns(truth), np.zeros(owners.max() + 1)
    with one_blas_thread():
        for start in range(0, inputs.shape[1], _BLOCK_COLUMNS):
            block = inputs[rows, start : start + _BLOCK_COLUMNS].astype(float)
            for values in (block, block**2):
                squares = np.square(_unit_columns(values).T @ truth).max(axis=1) * len(rows)  # each is χ² by chance
                np.maximum.at(strengths, owners[start : start + _BLOCK_COLUMNS], squares)
    beyond_chance = 2 * math.log(inputs.shape[1] * truth.shape[1] / 4)  # which lets a few through
    return np.asarray(strengths >= min(beyond_chance, np.sort(strengths)[-_FEWEST_KEPT]))


def _unit_columns(matrix: Array) -> Array:
    centred = matrix - matrix.mean(axis=0)
    return np.asarray(centred / np.linalg.norm(centred, axis=0).clip(1e-6))
