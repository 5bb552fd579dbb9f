"""`y`, groups and times as Python callers give them. Unlike a file's, these labels are taken exactly as they are."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import column_or_1d

from glassnet.core import Array
from glassnet.errors import GlassnetError, counted
from glassnet.tables.frames import as_array, as_table, column_from_array
from glassnet.tables.table import Column, Table
from glassnet.tables.targets import Answers, Target, quantities


class Vector(NamedTuple):
    """One target."""

    name: str
    values: Array
    is_gap: Array

    @property
    def present(self) -> Array:
        """The values that are not missing, as numbers if they all are."""
        present = self.values[~self.is_gap]
        if present.dtype.kind == "O" and all(isinstance(_python(each), int | float) for each in present):
            return np.array(present.tolist())
        return present

    def column(self, name: str) -> Column:
        """With each kind of gap as None, unless all are NaN."""
        has_odd_gaps = self.is_gap.any() and self.values.dtype.kind != "f"
        return column_from_array(
            name, np.where(self.is_gap, np.array(None), self.values) if has_odd_gaps else self.values
        )


def vectors(y: Any, rows: int) -> list[Vector]:
    if y is None:
        raise GlassnetError("fit requires y to be passed, but the target y is None")
    native = nw.from_native(y, allow_series=True, pass_through=True)
    if isinstance(native, nw.DataFrame | nw.Series):
        all_series = list(native.iter_columns()) if isinstance(native, nw.DataFrame) else [native]
        names = ["y" if series.name in (None, "") else str(series.name) for series in all_series]
        # With a gap among them, to_numpy would turn whole numbers into floats.
        columns = [np.array(each.to_list(), object) if each.null_count() else each.to_numpy() for each in all_series]
    else:
        values = as_array(y.toarray() if hasattr(y, "toarray") else y)
        if values.ndim == 2 and values.shape[1] == 1:
            values = column_or_1d(values, warn=True)
        columns = list(values.T) if values.ndim == 2 else [values]
        names = [f"y{index}" for index in range(len(columns))] if values.ndim == 2 else ["y"]
    if not columns or columns[0].ndim != 1:
        raise GlassnetError(f"y should have a value or a row of values for each row, but has the shape {np.shape(y)}")
    if len(columns[0]) != rows:
        raise GlassnetError(f"X has {rows:,} rows, but y has {len(columns[0]):,}")
    return [Vector(name, values, _gaps(values)) for name, values in zip(names, columns, strict=True)]


def vectors_for(targets: list[Target], y: Any, rows: int) -> list[Vector]:
    """In a model's order, by name where they have its names."""
    given, names = vectors(y, rows), [target.name for target in targets]
    if len(given) != len(names):
        raise GlassnetError(f"y has {counted(len(given), 'column')}, but the model has {len(names)}")
    by_name = {vector.name: vector for vector in given}
    return [by_name[name] for name in names] if sorted(by_name) == sorted(names) else given


def column_for(name: str, given: Any, table: Table) -> Column | None:
    """A parameter that is one of the table's columns by name, or a value for each row."""
    if given is None or isinstance(given, str):
        return None if given is None else table.column(given)
    if np.ndim(given) != 1 or len(given) != table.rows:
        raise GlassnetError(f"{name} must name a column, or have a value for each of {table.rows:,} rows")
    is_series = isinstance(nw.from_native(given, allow_series=True, pass_through=True), nw.Series)
    [column] = as_table(given.to_frame() if is_series else {name: given}).columns
    [namesake] = table.find([column.name])
    is_same = namesake is not None and np.array_equal(namesake.text()[1], column.text()[1])
    return namesake if is_same else column


def _gaps(values: Array) -> Array:
    if values.dtype.kind not in "OU":
        return np.asarray(values != values)
    return np.array([_is_gap(each) for each in values.tolist()], bool)


def _is_gap(value: Any) -> bool:
    value = _python(value)
    return value is None or (value == value) is not True or value == ""  # pandas's NA is not even unequal to itself


def _python(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def class_answers(vector: Vector, is_alone: bool) -> Answers:
    name, present = vector.name, vector.present
    if present.dtype.kind == "f" and not (np.isfinite(present).all() and (present % 1 == 0).all()):
        raise GlassnetError(f"Unknown label type: {name!r} is continuous; use TabularRegressor, or give labels as text")
    try:
        labels, positions = np.unique(present, return_inverse=True)
    except TypeError:
        raise GlassnetError(f"the labels in {name!r} mix types; make them all text or all numbers") from None
    if not is_alone and labels.tolist() in ([0], [1]):  # among many tags, these rows may lack one
        labels, positions = np.arange(2).astype(labels.dtype), present.astype(np.intp)
    classes = np.full(len(vector.values), -1, np.int32)
    classes[~vector.is_gap] = positions
    return Answers(name, classes, labels)


def quantity_answers(vector: Vector, table: Table) -> Answers:
    return quantities(column_from_array(vector.name, vector.values), table)
