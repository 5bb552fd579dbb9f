"""What the networks read in training: the encoder's matrix, rescaled, beside a whitened copy of its numbers.

That is a linear function of the encoder's matrix, so afterwards it is folded into the first layer's weights.
"""

import math
from collections.abc import Sequence

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.preprocessing.base import Extracted
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import CLIP
from glassnet.rows import Rows, SparseRows
from glassnet.threads import one_blas_thread
from glassnet.training.tabular import feature_selection
from glassnet.training.tabular.target_transform import TargetTransform

MOST_WHITENED = 256  # numeric features
BIN_HEIGHT = 8**0.5  # over the root of the number of bins, so that more bins do not drown the rest
FEWEST_FOR_SELECTION = 100  # numeric features
_ROWS_PER_FEATURE = 100  # with more, a network finds the features that matter by itself
_WHITENED_SIZE = 0.7
_LEAST_SHRINKAGE = 0.01
_GRID_BITS = (53 - MOST_WHITENED.bit_length()) // 2
_BLOCK_NUMBERS = 2**20
_SAMPLE_ROWS = 20_000


class NetworkInputs:
    """`rows` has every input. A member reads all the sparse ones, and the dense ones that it selects by position."""

    def __init__(
        self,
        encoder: TableEncoder,
        extracted: Sequence[Extracted],
        n_rows: int,
        n_bins: int,
        folds: Array | None = None,
        whitening: Array | None = None,
    ) -> None:
        """`folds` are for cross-fitting. More rows for the same members must take the first rows' `whitening`."""
        self.encoder = encoder
        self.n_bins = n_bins
        features = encoder.numeric_features
        widths = np.array([feature.width for feature in features], np.intp)
        firsts = np.cumsum(widths) - widths
        n_own = sum(len(column.numeric) for column in encoder.columns)
        self._scaled_values = firsts[:n_own]  # the first input of each of the columns' own features
        is_bin = np.zeros(encoder.dense_width, bool)
        for first, feature in zip(firsts, features, strict=True):
            is_bin[first + 1 : first + 1 + feature.n_bins] = True
        self._factors = np.where(is_bin, min(1, BIN_HEIGHT / math.sqrt(max(1, n_bins))), 1)

        if whitening is None:
            most = min(MOST_WHITENED, (n_rows - 40) // 3)  # few rows show only chance correlations
            n_whitened = n_own if 2 <= n_own <= most else 0
        else:
            n_whitened = whitening.shape[1]
        self.rows = self._encode(extracted, n_rows, folds, n_whitened)
        self.whitening = self._fit_whitening(n_whitened) if whitening is None else whitening
        self._write_whitened()
        self._is_bin = np.append(is_bin, np.zeros(n_whitened, bool))
        smooth = [source for source, each in enumerate(encoder.crosses, len(encoder.columns)) if each.is_smooth]
        is_smooth_cross = np.isin(encoder.source_of_input[: encoder.dense_width], smooth)
        self._is_smooth_cross = np.append(is_smooth_cross, np.zeros(n_whitened, bool))
        self._feature_of_input = np.append(np.arange(len(features)).repeat(widths), np.arange(n_whitened))

    def _encode(self, extracted: Sequence[Extracted], n_rows: int, folds: Array | None, n_whitened: int) -> Rows:
        """Return the rescaled matrix, with room after its dense inputs for the whitened ones."""
        width = self.encoder.dense_width
        dense = np.empty((n_rows, width + n_whitened), np.float32)
        factors = self._factors.astype(np.float32)
        sparse_blocks = []
        start = 0
        block_rows = max(1024, _BLOCK_NUMBERS // (width + 1))
        for block in self.encoder.assemble(extracted, n_rows, np.float32, block_rows, folds):
            np.multiply(block.dense, factors, out=dense[start : start + len(block), :width])
            if block.sparse:
                sparse_blocks.append(block.sparse)
            start += len(block)
        return Rows(dense, SparseRows.joined(sparse_blocks) if sparse_blocks else None)

    def _fit_whitening(self, n_whitened: int) -> Array:
        if not n_whitened:
            return np.empty((len(self._scaled_values), 0))
        dense = self.rows.dense
        with one_blas_thread():  # or the last bits would depend on the threads
            whitening = _whitening(dense[:: math.ceil(len(dense) / _SAMPLE_ROWS), self._scaled_values])
        return _on_grid(whitening, float(np.abs(whitening).max()))

    def _write_whitened(self) -> None:
        if not self.whitening.size:
            return
        step = _BLOCK_NUMBERS // MOST_WHITENED
        for start in range(0, len(self.rows), step):
            block = self.rows.dense[start : start + step]
            block[:, self.encoder.dense_width :] = _on_grid(block[:, self._scaled_values], 2 * CLIP) @ self.whitening

    def select(self, with_bins: bool) -> Array:
        """Return the positions of the dense inputs with the piecewise-linear encoding, or else the smooth crosses.

        Those are two ways to the same detail, and either may be the better. A network with both would use the crosses.
        """
        return np.flatnonzero(~self._is_smooth_cross if with_bins else ~self._is_bin)

    def needs_feature_selection(self, n_rows: int) -> bool:
        n_features = len(self._scaled_values)
        return n_features >= FEWEST_FOR_SELECTION and n_rows < _ROWS_PER_FEATURE * n_features

    def select_informative(self, rows: Array, targets: TargetTransform) -> Array:
        """Return the positions of the inputs of those features that go with a target in these rows."""
        rows = rows[:: math.ceil(len(rows) / _SAMPLE_ROWS)]
        is_kept = feature_selection.select_features(self.rows.dense, self._feature_of_input, rows, targets.wanted(rows))
        return np.flatnonzero(is_kept[self._feature_of_input])

    def fold_into(self, network: Parameters, selected: Array) -> Parameters:
        """Return a network that computes from the encoder's own matrix what this one does from the selected inputs."""
        network = network.folded()
        first = network.layers[0]
        width = self.encoder.dense_width
        dense = np.zeros((len(self._is_bin), first.weights.shape[1]))
        dense[selected] = first.weights[: len(selected)]
        own = dense[:width] * self._factors[:, None]
        own[self._scaled_values] += np.einsum("ij,jk->ik", self.whitening, dense[width:])
        first.weights = np.concatenate([own.astype(np.float32), first.weights[len(selected) :]])
        return network


def _on_grid(values: Array, largest: float) -> Array:
    """Round values so that float64 holds a row's products and their sum exactly, in whatever order BLAS takes them.

    Shards are encoded on other threads and in other processes, where its threads cannot be limited.
    """
    step = 2.0 ** (math.frexp(largest)[1] - _GRID_BITS)
    return np.asarray(np.rint(values.astype(float) / step) * step)


def _whitening(values: Array) -> Array:
    """Return the symmetric matrix that decorrelates these columns. Small differences between like ones often matter."""
    variances, directions = np.linalg.eigh(np.cov(values.astype(float), rowvar=False, ddof=0))
    # With few rows for each column, the directions that vary least do so by chance.
    floor = max(_LEAST_SHRINKAGE, values.shape[1] / len(values) / 2) * (variances.mean() or 1)
    return np.asarray(_WHITENED_SIZE * directions / np.sqrt(variances.clip(0) + floor) @ directions.T)
