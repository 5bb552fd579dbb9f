"""Rows with a wild value or a target's missing-value code, which would leave the other rows all but equal."""

import math

import numpy as np
from scipy import sparse

from glassnet.core import Array
from glassnet.data.missing_codes import code_text, ends_in_a_code, find_codes
from glassnet.data.outliers import find_outliers, name_rows
from glassnet.data.table import Column, Table
from glassnet.errors import Notify
from glassnet.training.mlp.data import MatrixData
from glassnet.training.mlp.standardising import FEW_ROWS, LARGE

# Spread by the golden ratio, since at even steps they could all be wild, as where every hundredth row is.
_SAMPLE_PLACES = np.arange(40) * 0.618034 % 1


def without_wild_rows(data: MatrixData, has_numeric_targets: bool, notify: Notify) -> MatrixData:
    """Return the data without them, and name them."""
    if len(data) < FEW_ROWS:
        return data
    is_wild = np.zeros(len(data), bool)
    no_inputs = Table([], len(data))
    is_dense = not sparse.issparse(data.inputs)
    if is_dense:
        for column in _suspects(data.inputs):
            is_wild |= _outliers(f"column {column} of X", data.inputs[:, column], data.weights, no_inputs, notify)

    for values in data.targets.T if has_numeric_targets else []:
        is_wild |= _coded(values, no_inputs, notify)

    for column in _suspects(data.targets) if has_numeric_targets else []:
        # A target that an input accounts for is no mistake.
        columns = [Column(str(index), values) for index, values in enumerate(data.inputs.T)] if is_dense else []
        targets = np.where(is_wild, np.nan, data.targets[:, column])
        is_wild |= _outliers("y", targets, data.weights, Table(columns, len(data)), notify)

    if not is_wild.any():
        return data
    rows = np.flatnonzero(~is_wild)
    return MatrixData(data.inputs[rows], data.targets[rows], None if data.weights is None else data.weights[rows])


def _suspects(matrix: Array) -> list[int]:
    """Return the columns in which one value calls for scaling, and has more variance than all the usual ones."""
    root = math.sqrt(len(matrix))
    if max(matrix.max(), -matrix.min()) <= LARGE * root:
        return []
    lows = matrix.min(axis=0).astype(float) / root
    highs = matrix.max(axis=0).astype(float) / root
    sample = np.sort(matrix[(_SAMPLE_PLACES * len(matrix)).astype(int)], axis=0)
    tenth = len(sample) // 10
    usual_ranges = sample[-1 - tenth] / root - sample[tenth] / root
    is_suspect = (np.maximum(highs, -lows) > LARGE) & (usual_ranges > 0) & ((highs - lows) / root > usual_ranges)
    return [int(column) for column in np.flatnonzero(is_suspect)]


def _coded(targets: Array, rows: Table, notify: Notify) -> Array:
    """Return which targets are a code for a missing value, such as -999."""
    codes = find_codes(targets).certain if ends_in_a_code(targets) else []
    is_code = np.isin(targets, codes)
    if codes:
        notify(
            f"Left out {name_rows(rows, is_code)}, where y is {' or '.join(map(code_text, codes))}, as a missing value."
            " To train on every row, set scale=True."
        )
    return is_code


def _outliers(name: str, values: Array, weights: Array | None, inputs: Table, notify: Notify) -> Array:
    found = find_outliers(values.astype(float), weights, inputs)
    if found is None or not found.are_few:
        return np.zeros(len(values), bool)
    example = values[found.is_outlier.argmax()]
    notify(
        f"Left out {name_rows(inputs, found.is_outlier)}, where {name} is far beyond its other values ({example:g})."
        " To train on every row, set scale=True."
    )
    return found.is_outlier
