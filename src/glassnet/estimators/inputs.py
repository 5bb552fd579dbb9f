"""`y` as Python callers give it. Unlike a file's, these labels are taken exactly as they are."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import column_or_1d

from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.tables.frames import as_array, column_from_array
from glassnet.tables.table import Table
from glassnet.tables.targets import Answers, quantities


def _vector(y: Any, rows: int) -> tuple[str, Array, Array]:
    """The target's name, its values, and which of them are missing."""
    if y is None:
        raise GlassnetError("fit requires y to be passed, but the target y is None")
    series = nw.from_native(y, allow_series=True, pass_through=True)
    if isinstance(series, nw.DataFrame) and len(series.columns) == 1:
        series = series[:, 0]
    name = "y"
    if isinstance(series, nw.Series):
        name = name if series.name in (None, "") else str(series.name)
        # With a gap among them, to_numpy would turn whole numbers into floats.
        y = np.array(series.to_list(), object) if series.null_count() else series.to_numpy()
    values = as_array(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = column_or_1d(values, warn=True)
    if values.ndim != 1:
        raise GlassnetError(f"y should be a 1d array with one target for each row, but has the shape {values.shape}")
    if len(values) != rows:
        raise GlassnetError(f"X has {rows:,} rows, but y has {len(values):,}")
    if values.dtype.kind not in "OU":
        return name, values, values != values
    return name, values, np.array([_is_gap(each) for each in values.tolist()], bool)


def _is_gap(value: Any) -> bool:
    value = _python(value)
    return value is None or (value == value) is not True or value == ""  # pandas's NA is not even unequal to itself


def answered_rows(y: Any, rows: int) -> tuple[str, Array, Array]:
    """The target's name, its values that are not missing, and their row numbers."""
    name, values, is_missing = _vector(y, rows)
    present = values[~is_missing]
    if present.dtype.kind == "O" and all(isinstance(_python(each), int | float) for each in present):
        present = np.array(present.tolist())
    return name, present, np.flatnonzero(~is_missing)


def _python(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def class_answers(y: Any, table: Table) -> Answers:
    name, present, rows = answered_rows(y, table.rows)
    if present.dtype.kind == "f" and not (np.isfinite(present).all() and (present % 1 == 0).all()):
        raise GlassnetError(f"Unknown label type: {name!r} is continuous; use TabularRegressor, or give labels as text")
    try:
        labels, positions = np.unique(present, return_inverse=True)
    except TypeError:
        raise GlassnetError(f"the labels in {name!r} mix types; make them all text or all numbers") from None
    classes = np.full(table.rows, -1, np.int32)
    classes[rows] = positions
    return Answers(name, classes, labels)


def quantity_answers(y: Any, table: Table) -> Answers:
    name, values, _ = _vector(y, table.rows)
    return quantities(column_from_array(name, values), table)
