"""What members read in training: the encoder's columns, rescaled, beside a decorrelated copy of the numbers.

That is a linear function of the encoder's matrix, so afterwards it is folded into the first layer's weights.
"""

import math
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.rows import Rows, SparseRows
from glassnet.tables.encoder import Encoder
from glassnet.tables.features import CLIP
from glassnet.tables.table import Table, unheard
from glassnet.training.tabular import screening
from glassnet.training.tabular.goal import Goal
from glassnet.training.threads import one_blas_thread

MOST_DECORRELATED = 256  # number columns
RAMP_HEIGHT = 8**0.5  # over the root of the number of bins, so that more bins do not drown the rest
_DECORRELATED_SIZE, _LEAST_SHRINKAGE = 0.7, 0.01
_GRID_BITS = (53 - MOST_DECORRELATED.bit_length()) // 2
_BLOCK_NUMBERS, _SAMPLE_ROWS = 2**20, 20_000


class View(NamedTuple):
    """Some of the dense inputs, with all the sparse ones."""

    rows: Rows
    used: Array


class Inputs:
    def __init__(self, encoder: Encoder, table: Table, bins: int, whitening: Array | None = None) -> None:
        """More rows for the same members take the `whitening` that the first ones gave."""
        roles = np.array(encoder.dense_roles, str)
        self._values, self._width = np.flatnonzero(roles == "value"), len(roles)
        self._factors = np.where(roles == "ramp", min(1, RAMP_HEIGHT / math.sqrt(max(1, bins))), 1)
        most = min(MOST_DECORRELATED, (table.rows - 40) // 3)  # few rows show only chance correlations
        extra = len(self._values) if 2 <= len(self._values) <= most else 0
        extra = extra if whitening is None else whitening.shape[1]
        dense, sparse_parts, at = np.empty((table.rows, self._width + extra), np.float32), [], 0
        for rows in encoder.encode(table, np.float32, unheard, max(1024, _BLOCK_NUMBERS // (self._width + 1))):
            np.multiply(rows.dense, self._factors.astype(np.float32), out=dense[at : at + len(rows), : self._width])
            sparse_parts += [rows.sparse] if rows.sparse else []
            at += len(rows)
        self.whitening = np.empty((len(self._values), 0)) if whitening is None else whitening
        if extra and whitening is None:
            with one_blas_thread():  # or the last bits would depend on the threads
                self.whitening = _whitening(dense[:: math.ceil(len(dense) / _SAMPLE_ROWS), self._values])
            self.whitening = _on_grid(self.whitening, float(np.abs(self.whitening).max()))
        step = _BLOCK_NUMBERS // MOST_DECORRELATED
        for start in range(0, len(dense) if extra else 0, step):
            block = dense[start : start + step]
            block[:, self._width :] = _on_grid(block[:, self._values], 2 * CLIP) @ self.whitening
        self._rows = Rows(dense, SparseRows.joined(sparse_parts) if sparse_parts else None)
        self._is_ramp = np.append(roles == "ramp", np.zeros(extra, bool))
        self._owners = np.append(np.cumsum(roles == "value") - 1, np.arange(extra))

    def whole(self, has_ramps: bool) -> View:
        return self._view(~self._is_ramp | has_ramps)

    def needs_screening(self, rows: int) -> bool:
        return screening.needs_screening(rows, len(self._values))

    def screened(self, rows: Array, goal: Goal) -> View:
        """The inputs of the columns that tell something in these rows."""
        rows = screening.sample_of(rows)
        return self._view(
            screening.telling_columns(self._rows.dense, self._owners, rows, goal.truth(rows))[self._owners]
        )

    def _view(self, is_used: Array) -> View:
        return View(self._rows.only(used := np.flatnonzero(is_used)), used)

    def for_encoder(self, network: Parameters, used: Array) -> Parameters:
        """A plain stack that computes from the encoder's own matrix what `network` does from a view's `used` inputs."""
        network = network.folded()
        first = network.layers[0]
        dense = np.zeros((len(self._is_ramp), first.weights.shape[1]))
        dense[used] = first.weights[: len(used)]
        own = dense[: self._width] * self._factors[:, None]
        own[self._values] += np.einsum("ij,jk->ik", self.whitening, dense[self._width :])
        first.weights = np.concatenate([own.astype(np.float32), first.weights[len(used) :]])
        return network


def _on_grid(values: Array, largest: float) -> Array:
    """Rounded so that float64 holds a row's products and their sum exactly, in whatever order BLAS takes them.

    Shards are encoded on other threads and in other processes, where its threads cannot be limited.
    """
    step = 2.0 ** (math.frexp(largest)[1] - _GRID_BITS)
    return np.asarray(np.rint(values.astype(float) / step) * step)


def _whitening(values: Array) -> Array:
    """The symmetric matrix that decorrelates these columns. Small differences between like columns often matter."""
    variances, directions = np.linalg.eigh(np.cov(values.astype(float), rowvar=False, ddof=0))
    # With few rows for each column, the directions that vary least do so by chance.
    floor = max(_LEAST_SHRINKAGE, values.shape[1] / len(values) / 2) * (variances.mean() or 1)
    return np.asarray(_DECORRELATED_SIZE * directions / np.sqrt(variances.clip(0) + floor) @ directions.T)
