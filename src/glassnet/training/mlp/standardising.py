"""When to standardise inside the model, by how much, and the weights that do the same for raw data."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.scaling import Scaling

# "auto" leaves data alone if its largest column's root mean square is between these, and no column is faint.
TINY = 0.1
LARGE = 10.0
# A column is faint if its range is under this, or its mean is over so many deviations and it is no fraction.
_FAINT_RANGE = 0.4
_MOST_INPUT_OFFSET = 8
_LARGEST_FRACTION = 1.001
# The outputs start near 0, and a small table's few steps move them only so far. So a target is held to more.
_LEAST_TARGET_DEVIATION = 0.2
_MOST_TARGET_OFFSET = 1.5  # deviations
_SAMPLE_ROWS = 1000
# So many columns between 0 and 1 may be pixels. Those may have a smaller range, and if mostly blank, of one shade.
_FEWEST_PIXELS = 64
_LEAST_BACKGROUND = 0.05
_LEAST_PIXEL = 1 / 256
# A stream's first rows show little of its spread when there are fewer than this.
FEW_ROWS = 32
_WIDENING_PER_ROW = 1.1
# Rows this long with tiny columns are small only for being many, as in TF-IDF or an embedding. Those columns share a
# unit, and their sizes mean something, so one factor serves them all.
_NORMALISED_LENGTH = 0.5
_FEWEST_NORMALISED = 20  # columns
_LARGEST_SQUARED = 1e140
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
    if tiny**2 <= np.max(squares) <= LARGE**2 and not _has_faint_column(matrix, weights):
        return unscaled
    scaling, is_constant = _measure(matrix, weights, has_few_rows)
    if scaling and np.max(squares) < TINY**2 and np.sum(squares) >= _NORMALISED_LENGTH**2:
        scaling = Scaling(scaling.offset, np.full_like(scaling.spread, scaling.spread.max()))
    return scaling, is_constant


def choose_target_scaling(targets: Array, weights: Array, scale: str | bool, has_few_rows: bool) -> Scaling | None:
    """Return the same for numeric targets."""
    if scale == "auto" and not has_few_rows:
        _, means, deviations = _dense_moments(targets, weights)
        is_narrow = deviations < _LEAST_TARGET_DEVIATION
        is_offset = (np.abs(means) - _LEAST_TARGET_DEVIATION) / _MOST_TARGET_OFFSET > deviations
        if (is_narrow | is_offset).any():
            scale = True
    scaling, _ = choose_scaling(targets, weights, scale, has_few_rows)
    return scaling


@np.errstate(over="ignore", under="ignore")
def _mean_squares(matrix: Any, weights: Array) -> Any:
    """Return each column's weighted mean square."""
    if sparse.issparse(matrix):
        return weights @ matrix.multiply(matrix)
    if weights.min() == weights.max():
        parts = (matrix[start : start + 2**14] for start in range(0, len(matrix), 2**14))  # to keep float32 exact
        return sum(np.einsum("ij,ij->j", part, part).astype(float) for part in parts) * weights[0]
    return sum(share.astype(rows.dtype) @ np.square(rows) for rows, share in _blocks(matrix, weights))


def _has_faint_column(matrix: Any, weights: Array) -> bool:
    """Return whether a column varies too little for a network to learn from it, by being tiny or by a large offset."""
    rows = np.flatnonzero(weights)
    sample = matrix[rows[:: math.ceil(len(rows) / _SAMPLE_ROWS)]]
    n_rows = sample.shape[0]
    if n_rows < 2 or _has_unit_rows(sample):
        return False
    lows = _as_vector(sample.min(axis=0))
    highs = _as_vector(sample.max(axis=0))
    ranges = highs - lows
    sizes = np.maximum(highs, -lows)
    varies = ranges > 8 * np.finfo(sample.dtype).eps * sizes  # by more than rounding
    # A few rows of an ordinary column may lie close by chance.
    caution = min(1, 1e-5 ** (1 / (n_rows - 1)) / _FAINT_RANGE)

    is_one_sided = np.sign(lows) == np.sign(highs)
    offset = _as_matrix(sample[:, np.flatnonzero(varies & is_one_sided & (sizes > _LARGEST_FRACTION))])
    if (_MOST_INPUT_OFFSET * offset.std(axis=0) < caution * np.abs(offset.mean(axis=0))).any():
        return True

    # A rare value is no sign of a small unit, so the limit is lower the fewer rows a column varies in.
    narrow = np.flatnonzero(varies & (ranges < _FAINT_RANGE))
    n_varying = _count_varying(sample[:, narrow])
    limits = caution * _FAINT_RANGE * (n_varying - 1) / n_rows
    if len(ranges) >= _FEWEST_PIXELS and lows.min() >= 0 and highs.max() <= _LARGEST_FRACTION:
        limits = np.minimum(limits, np.where(2 * n_varying < n_rows, _LEAST_PIXEL, _LEAST_BACKGROUND))
    is_faint = ranges[narrow] < limits
    if not is_faint.any():
        return False
    # The sample may have missed the far end of a skewed column, such as the 1 that min-max scaling gave it.
    columns = matrix[:, narrow[is_faint]][rows]
    return bool((_as_vector(columns.max(axis=0) - columns.min(axis=0)) < _FAINT_RANGE).any())


def _has_unit_rows(sample: Any) -> bool:
    """Return whether many columns were normalised together, as in TF-IDF, so that their sizes mean something."""
    if sample.shape[1] < _FEWEST_NORMALISED:
        return False
    squares = sample.multiply(sample).sum(axis=1) if sparse.issparse(sample) else np.einsum("ij,ij->i", sample, sample)
    lengths = _as_vector(squares)
    return bool((np.isclose(lengths, 1, 1e-3) | (lengths == 0)).all())


def _count_varying(sample: Any) -> Array:
    """Return how many rows differ from each column's median."""
    if not sparse.issparse(sample):
        return np.asarray((sample != np.median(sample, axis=0)).sum(axis=0))
    counts = _as_vector((sample != 0).sum(axis=0))
    filled = np.flatnonzero(counts >= sample.shape[0] / 2)
    counts[filled] = _count_varying(sample[:, filled].toarray())
    return counts


def _as_matrix(values: Any) -> Array:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, float)


def _as_vector(values: Any) -> Array:
    return _as_matrix(values).ravel()


def widened_for(matrix: Any, rows: Array, scaling: Scaling | None) -> Scaling | None:
    """Return a scaling that covers these rows too, if most of them lie far outside this one in some column."""
    if sparse.issparse(matrix):
        return None
    sample = matrix[rows[:: max(1, len(rows) // FEW_ROWS)]]
    if scaling is None:
        if np.abs(sample).max(initial=0) <= LARGE**2:
            return None
        # Data that began at unit scale is left alone for longer, to stay with scikit-learn.
        is_far_out = np.median(np.abs(sample), axis=0) > LARGE**2
        sample = sample * is_far_out
        scaling = Scaling(np.zeros(matrix.shape[1]), np.ones(matrix.shape[1]))
    distances = np.abs(sample - scaling.offset)
    has_drifted = 2 * (distances / LARGE > scaling.spread).sum(axis=0) > len(distances)
    if not has_drifted.any():
        return None
    wider = np.median(distances, axis=0)
    if len(rows) < FEW_ROWS:  # which may be outliers, so it takes many such calls to widen it much
        wider = np.minimum(wider, scaling.spread * _WIDENING_PER_ROW ** len(rows))
    return Scaling(scaling.offset, np.where(has_drifted, wider, scaling.spread))


def starting_log_means(counts: Array, weights: Array, scale: str | bool) -> Array | float:
    """Return what to add to a new Poisson network's last biases. They start near 0, which stands for a count of 1."""
    means = weights @ counts
    is_usual = ((means >= TINY) & (means <= LARGE)).all()
    if not scale or (scale == "auto" and is_usual):
        return 0.0
    return np.asarray(np.log(np.where(means > 0, means, 1)))


def _measure(matrix: Any, weights: Array, has_few_rows: bool) -> tuple[Scaling | None, Array]:
    moments = _sparse_moments if sparse.issparse(matrix) else _dense_moments
    size, offset, spread = moments(matrix, weights)
    if not size.any():
        return None, np.zeros(len(size), bool)
    is_constant = spread <= 4 * np.finfo(float).eps * size
    if has_few_rows:
        spread = np.maximum(spread, size / np.count_nonzero(weights))
    # Should a constant column vary later, the likeliest spread is its own size, or failing that the others'.
    guess = np.where(size > 0, size, 2 * np.median(size[size > 0] / 2))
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

    Counting the zeros would make rare columns huge once scaled. A column with no zeros is measured as a dense one,
    since centring it costs no room.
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
    offset = np.zeros(columns)
    spread = size * np.sqrt(squares / np.where(totals > 0, totals, 1))

    n_rows = np.count_nonzero(weights)
    full = np.flatnonzero(np.bincount(places, minlength=columns) == n_rows)
    if len(full) and n_rows >= FEW_ROWS:
        _, offset[full], spread[full] = _dense_moments(matrix[:, full].toarray(), weights)
    return size, offset, spread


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
    if makes_dense(scaling):
        return scaling.apply(matrix.toarray(), dtype)
    centred = np.flatnonzero(scaling.offset)
    if len(centred):
        n_rows = matrix.shape[0]
        entries = (
            np.tile(scaling.offset[centred], n_rows),
            np.tile(centred, n_rows),
            np.arange(n_rows + 1) * len(centred),
        )
        matrix = sparse.csr_array(matrix) - sparse.csr_array(entries, matrix.shape)
    values = (matrix.data / scaling.spread[matrix.indices]).astype(dtype)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def makes_dense(scaling: Scaling) -> bool:
    """Return whether it centres most columns, as when a model began on dense rows."""
    return bool(2 * np.count_nonzero(scaling.offset) > len(scaling.offset))


def loss_unit(output_scaling: Scaling | None) -> float:
    """Return the factor from a loss on scaled targets to one in their own units, or 1 if no float could hold that."""
    if output_scaling is None or not 1 / _LARGEST_SQUARED < output_scaling.spread.max() < _LARGEST_SQUARED:
        return 1.0
    return float(np.square(output_scaling.spread).mean())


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
