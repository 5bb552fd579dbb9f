"""When to standardise inside the model, by how much, and the weights that do the same for raw data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.scaling import Scaling

# "auto" leaves data alone if its largest column's root mean square is between these.
TINY = 0.1
LARGE = 10.0
# A stream's first rows show little of its spread when there are fewer than this.
FEW_ROWS = 32
# Rows this long with tiny columns are small only for being many, as in TF-IDF or an embedding. Those columns share a
# unit, and their sizes mean something, so one factor serves them all.
_NORMALISED_LENGTH = 0.5
_BLOCK_NUMBERS = 2**16


def choose_scaling(matrix: Any, weights: Array, scale: str | bool, has_few_rows: bool) -> tuple[Scaling | None, Array]:
    """Return the scaling that `scale` asks for, if any, and which columns are 0 in every row once it is applied.

    `weights` sum to 1, and are 0 for the rows to leave out.
    """
    unscaled = None, np.zeros(matrix.shape[1], bool)
    if scale != "auto":
        return _measure(matrix, weights, has_few_rows) if scale else unscaled

    squares = _mean_squares(matrix, weights)
    tiny = TINY
    if has_few_rows:
        # One value in twelve from a standard normal is under 0.1, but few in a row are, and hardly any is under 10⁻⁵.
        tiny = min(TINY, 1e-5 ** (1 / np.count_nonzero(weights)))
    if tiny**2 <= np.max(squares) <= LARGE**2:
        return unscaled
    scaling, is_constant = _measure(matrix, weights, has_few_rows)
    if scaling and np.max(squares) < TINY**2 and np.sum(squares) >= _NORMALISED_LENGTH**2:
        scaling = Scaling(scaling.offset, np.full_like(scaling.spread, scaling.spread.max()))
    return scaling, is_constant


@np.errstate(over="ignore", under="ignore")
def _mean_squares(matrix: Any, weights: Array) -> Any:
    """Return each column's weighted mean square."""
    if sparse.issparse(matrix):
        return weights @ matrix.multiply(matrix)
    if weights.min() == weights.max():
        parts = (matrix[start : start + 2**14] for start in range(0, len(matrix), 2**14))  # to keep float32 exact
        return sum(np.einsum("ij,ij->j", part, part).astype(float) for part in parts) * weights[0]
    return sum(share.astype(rows.dtype) @ np.square(rows) for rows, share in _blocks(matrix, weights))


def has_drifted(scaled_matrix: Array) -> bool:
    """Return whether most rows have a column far outside what the scaling was measured on."""
    if len(scaled_matrix) < FEW_ROWS:
        return False
    sample = scaled_matrix[:: len(scaled_matrix) // FEW_ROWS]
    return bool(((np.abs(sample) > LARGE).mean(axis=0) > 0.5).any())


def _measure(matrix: Any, weights: Array, has_few_rows: bool) -> tuple[Scaling | None, Array]:
    moments = _sparse_moments if sparse.issparse(matrix) else _dense_moments
    size, offset, spread = moments(matrix, weights)
    if not size.any():
        return None, np.zeros(len(size), bool)
    is_constant = spread <= 4 * np.finfo(float).eps * size
    if has_few_rows:
        spread = np.maximum(spread, size / np.count_nonzero(weights))
    # Should a constant column vary later, the likeliest spread is its own size, or failing that the others'.
    guess = np.where(size > 0, size, np.median(size[size > 0]))
    return Scaling(offset, np.where(is_constant, guess, spread)), is_constant & (not has_few_rows)


def _dense_moments(matrix: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return each column's largest size, its mean and its standard deviation."""
    size = np.max([np.abs(rows).max(axis=0) for rows, _ in _blocks(matrix, weights)], axis=0).astype(float)
    # In powers of two near the size, squares neither overflow nor vanish. From a real row, a constant is exactly 0.
    unit = np.ldexp(0.5, np.frexp(size)[1])
    origin = matrix[weights.argmax()] / unit
    shift = sum(share @ (rows / unit - origin) for rows, share in _blocks(matrix, weights))
    mean = origin + shift
    variance = sum(share @ np.square(rows / unit - mean) for rows, share in _blocks(matrix, weights))
    return size, mean * unit, np.sqrt(variance) * unit


def _sparse_moments(matrix: Any, weights: Array) -> tuple[Array, Array, Array]:
    """Return each column's largest size, an offset of 0, and the root mean square of its entries that are not 0.

    Counting the zeros would make rare columns huge once scaled.
    """
    entries = matrix.tocoo()
    columns = matrix.shape[1]
    is_used = (weights[entries.row] > 0) & (entries.data != 0)
    values = entries.data[is_used].astype(float)
    places = entries.col[is_used]
    shares = weights[entries.row[is_used]]
    size = np.zeros(columns)
    np.maximum.at(size, places, np.abs(values))
    squares = np.bincount(places, shares * np.square(values / size[places]), columns)
    totals = np.bincount(places, shares, columns)
    return size, np.zeros(columns), size * np.sqrt(squares / np.where(totals > 0, totals, 1))


def _blocks(matrix: Array, weights: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the rows whose weight is not 0, with their weights, a block at a time."""
    step = max(16, _BLOCK_NUMBERS // matrix.shape[1])
    for start in range(0, len(matrix), step):
        rows = matrix[start : start + step]
        share = weights[start : start + step]
        if share.all():
            yield rows, share
        elif share.any():
            yield rows[share > 0], share[share > 0]


def scaled(matrix: Any, scaling: Scaling | None, dtype: np.dtype[Any]) -> Any:
    """Return an array or a CSR matrix as the network sees it."""
    if scaling is None:
        return matrix.astype(dtype, copy=False)
    if not sparse.issparse(matrix):
        return scaling.apply(matrix, dtype)
    if scaling.offset.any():  # the model began on dense rows
        return scaling.apply(matrix.toarray(), dtype)
    values = (matrix.data / scaling.spread[matrix.indices]).astype(dtype)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def for_raw_data(inner: Parameters, inputs: Scaling | None, outputs: Scaling | None) -> Parameters:
    """Return a copy of a network for scaled data, with the scalings folded into its weights."""
    return _folded(inner, inputs, outputs) if inputs or outputs else inner.map(np.copy)


def for_scaled_data(raw: Parameters, inputs: Scaling | None, outputs: Scaling | None) -> Parameters:
    """Return the network for scaled data that `for_raw_data` would turn into `raw`."""
    inverses = (each and Scaling(-each.offset / each.spread, 1 / each.spread) for each in (inputs, outputs))
    return for_raw_data(raw, *inverses)


@np.errstate(over="ignore")  # float32 may not hold the raw weights, but prediction does without them
def _folded(network: Parameters, inputs: Scaling | None, outputs: Scaling | None) -> Parameters:
    folded = network.map(lambda array: array.astype(np.float64))
    first = folded.layers[0]
    last = folded.layers[-1]
    if inputs:
        first.weights /= inputs.spread[:, None]
        first.biases = first.biases - inputs.offset @ first.weights
    if outputs and last.biases is not None:
        last.weights *= outputs.spread
        last.biases = outputs.undo(last.biases)
    return folded.map(lambda array: array.astype(network.dtype, copy=False))
