"""`y`, sample weights, groups and times as an estimator gets them. Unlike a file's, labels are taken as they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import check_array, column_or_1d

from glassnet.core import Array
from glassnet.data.dataset import Dataset, read_groups, read_times
from glassnet.data.from_frame import as_array, as_table, column_from_array
from glassnet.data.labels import plain_labels
from glassnet.data.missing_codes import MissingValues, listed_codes
from glassnet.data.schema import InputSchema
from glassnet.data.table import Column, Table
from glassnet.data.targets import (
    ClassTarget,
    Targets,
    TargetSummary,
    read_numeric_targets,
    too_many_classes,
    without_words,
)
from glassnet.errors import GlassnetError, Notify, counted


class TargetVector(NamedTuple):
    """One column of `y`."""

    name: str
    values: Array
    is_missing: Array

    @property
    def present(self) -> Array:
        """The values that are not missing, as numbers if they all are."""
        present = self.values[~self.is_missing]
        if present.dtype.kind == "O" and all(isinstance(_as_python(each), int | float) for each in present):
            return np.array(present.tolist())
        return present

    def as_column(self) -> Column:
        """Return it as a table's column, where every kind of missing value is NaN or blank."""
        values = self.values
        if self.is_missing.any() and values.dtype.kind not in "fmM":
            values = np.where(self.is_missing, np.array(None), values)
        return column_from_array(self.name, values)

    def as_numbers(self, table: Table, missing_words: list[str] | None) -> Targets:
        return read_numeric_targets(without_words(self.as_column(), missing_words or []), table)

    def as_classes(self, is_only_target: bool) -> Targets:
        present = self.present
        if present.dtype.kind == "f" and not (np.isfinite(present).all() and (present % 1 == 0).all()):
            raise GlassnetError(
                f"Unknown label type: {self.name!r} is continuous; use TabularRegressor, or give labels as text"
            )
        try:
            labels, present_codes = np.unique(present, return_inverse=True)
        except TypeError:
            if len(set(map(type, present))) > 1:
                raise GlassnetError(
                    f"the labels in {self.name!r} mix types; make them all text or all numbers"
                ) from None
            # They have no order, as an enum's members have none.
            _, first_rows, present_codes = np.unique(plain_labels(present), return_index=True, return_inverse=True)
            labels = present[first_rows]
        if not is_only_target and labels.tolist() in ([0], [1]):  # among many tags, these rows may lack one
            labels = np.arange(2).astype(labels.dtype)
            present_codes = present.astype(np.intp)
        codes = np.full(len(self.values), -1, np.int32)
        codes[~self.is_missing] = present_codes
        return Targets(self.name, codes, labels)


def target_vectors(y: Any, n_rows: int) -> list[TargetVector]:
    if y is None:
        raise GlassnetError("fit requires y to be passed, but the target y is None")
    native = nw.from_native(y, allow_series=True, pass_through=True)
    if isinstance(native, nw.DataFrame | nw.Series):
        all_series = list(native.iter_columns()) if isinstance(native, nw.DataFrame) else [native]
        names = ["y" if series.name in (None, "") else str(series.name) for series in all_series]
        columns = [_series_values(series) for series in all_series]
    else:
        values = as_array(y.toarray() if hasattr(y, "toarray") else y)
        if values.ndim == 2 and values.shape[1] == 1:
            values = column_or_1d(values, warn=True)
        columns = list(values.T) if values.ndim == 2 else [values]
        names = [f"y{index}" for index in range(len(columns))] if values.ndim == 2 else ["y"]
    if not columns or columns[0].ndim != 1:
        raise GlassnetError(f"y should have a value or a row of values for each row, but has the shape {np.shape(y)}")
    if len(columns[0]) != n_rows:
        raise GlassnetError(f"X has {n_rows:,} rows, but y has {len(columns[0]):,}")
    return [TargetVector(name, values, _find_missing(values)) for name, values in zip(names, columns, strict=True)]


def _series_values(series: Any) -> Array:
    # With a missing value among them, to_numpy would turn whole numbers into floats.
    if series.null_count() and series.dtype != nw.Duration:
        return np.fromiter(series.to_list(), object, len(series))
    return np.asarray(series.to_numpy())


def target_vectors_for(targets: list[TargetSummary], y: Any, n_rows: int) -> list[TargetVector]:
    """Return the columns of `y` in a model's order: by name, if they have its names."""
    vectors = target_vectors(y, n_rows)
    names = [target.name for target in targets]
    if len(vectors) != len(names):
        raise GlassnetError(f"y has {counted(len(vectors), 'column')}, but the model has {len(names)}")
    by_name = {vector.name: vector for vector in vectors}
    return [by_name[name] for name in names] if sorted(by_name) == sorted(names) else vectors


def _find_missing(values: Array) -> Array:
    if values.dtype.kind not in "OU":
        return np.asarray(values != values)
    return np.array([_is_missing(each) for each in values.tolist()], bool)


def _is_missing(value: Any) -> bool:
    value = _as_python(value)
    return value is None or (value == value) is not True or value == ""  # pandas's NA is not even unequal to itself


def _as_python(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def sample_weights(given: Any, n_rows: int, name: str, is_partition: bool = False) -> Array | None:
    """Check sample weights, and return them as a vector."""
    if given is None:
        return None
    if np.isscalar(given):
        given = np.full(n_rows, given)
    weights: Array = check_array(given, ensure_2d=False, dtype=np.float64, input_name=name)
    if weights.shape != (n_rows,):
        raise GlassnetError(f"{name}.shape == {weights.shape}, expected {(n_rows,)}!")
    if (weights < 0).any():
        raise GlassnetError(f"{name} is negative in row {(weights < 0).argmax() + 1}; give 0 to leave a row out")
    if not (weights.any() or is_partition):
        raise GlassnetError(f"every weight in {name} is zero; at least one must be a non-zero number")
    return weights


def column_argument(name: str, given: Any, table: Table) -> Column | None:
    """Return the column for an argument that names one of the table's, or has a value for each row."""
    if given is None:
        return None
    if isinstance(given, str):
        return table.column(given)
    if np.ndim(given) != 1 or len(given) != table.n_rows:
        raise GlassnetError(f"{name} must name a column, or have a value for each of {table.n_rows:,} rows")
    is_series = isinstance(nw.from_native(given, allow_series=True, pass_through=True), nw.Series)
    [column] = as_table(given.to_frame() if is_series else {name: given}).columns
    [namesake] = table.find([column.name])
    if namesake is not None and np.array_equal(namesake.text()[1], column.text()[1]):
        return namesake
    return column


@dataclass(frozen=True, eq=False)
class FitArguments:
    """The arguments of a table estimator's `fit`, for all of the rows or for one partition. It is a `RowBlock`."""

    table: Table
    targets: list[TargetVector]
    weights: Array | None
    groups: Column | None
    times: Table | None  # of that one column, so that it can be read as a partition
    group_name: str | None  # if the groups are one of the table's columns

    @classmethod
    def of(
        cls, table: Table, y: Any, sample_weight: Any, groups: Any, times: Any, is_partition: bool = False
    ) -> "FitArguments":
        targets = target_vectors(y, table.n_rows)
        weights = sample_weights(sample_weight, table.n_rows, "sample_weight", is_partition)
        group = column_argument("groups", groups, table)
        time = column_argument("times", times, table)
        group_name = group.name if group and group in table.columns else None
        return cls(table, targets, weights, group, Table([time], table.n_rows) if time else None, group_name)

    def dataset(self, is_classification: bool, missing_values: MissingValues = None) -> Dataset:
        table = self.table
        if is_classification:
            targets = [each.as_classes(is_only_target=len(self.targets) == 1) for each in self.targets]
        else:
            targets = [each.as_numbers(table, listed_codes(missing_values, each.name).words) for each in self.targets]
        groups = read_groups(self.groups, table) if self.groups else None
        times = read_times(self.times.columns[0], table) if self.times else None
        return Dataset(table, targets, self.weights, groups, times)

    def templates(self) -> tuple[Table, Table | None]:
        return self.table.template(), self.times and self.times.template()

    @staticmethod
    def read_partition(
        templates: tuple[Table, Table | None], schema: InputSchema, known: Sequence[TargetSummary], part: "FitArguments"
    ) -> Dataset:
        """Read a partition as the sample was read, whose `templates` and `known` targets these are."""
        template, time_template = templates
        part = replace(part, table=part.table.as_partition_of(template, schema.categorical))
        if part.times and time_template:
            part = replace(part, times=part.times.as_partition_of(time_template, ()))
        missing_values = {each.name: each.missing_values or [] for each in known}
        data = part.dataset(isinstance(known[0], ClassTarget), missing_values)
        return replace(data, targets=[_as_in_sample(*pair) for pair in zip(known, data.targets, strict=True)])

    def target_table(self) -> Table:
        columns = [replace(each.as_column(), name=str(index)) for index, each in enumerate(self.targets)]
        return Table(columns, self.n_rows)

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    def read(self, notify: Notify) -> "FitArguments":
        return self

    def numbered(self, row_numbers: Array) -> "FitArguments":
        return replace(self, table=replace(self.table, row_numbers=row_numbers))

    def take(self, rows: Array) -> "FitArguments":
        return FitArguments(
            self.table.take(rows),
            [TargetVector(each.name, each.values[rows], each.is_missing[rows]) for each in self.targets],
            None if self.weights is None else self.weights[rows],
            self.groups and self.groups.take(rows),
            self.times and self.times.take(rows),
            self.group_name,
        )

    def concatenate(self, others: Sequence["FitArguments"]) -> "FitArguments":
        parts = [self, *others]
        return FitArguments(
            Table.concatenate([part.table for part in parts]),
            [_concatenate_vectors(each) for each in zip(*(part.targets for part in parts), strict=True)],
            None if self.weights is None else np.hstack([np.asarray(part.weights) for part in parts]),
            self.groups and Column.concatenate([part.groups for part in parts if part.groups]),
            self.times and Table.concatenate([part.times for part in parts if part.times]),
            self.group_name,
        )


def _concatenate_vectors(parts: Sequence[TargetVector]) -> TargetVector:
    """Join them, though one partition's missing values may have made its whole numbers floats, or objects."""
    names, values, is_missing = zip(*parts, strict=True)
    dtype_kinds = {"f" if each.dtype.kind in "iu" else each.dtype.kind for each in values}
    joined = np.concatenate(values, dtype=None if len(dtype_kinds) == 1 else object)
    return TargetVector(names[0], joined, np.concatenate(is_missing))


def _as_in_sample(known: TargetSummary, own: Targets) -> Targets:
    """Leave out what the sample did, and recode a partition's classes, of which it may have only some."""
    own = own.without(known.missing_values)
    if not isinstance(known, ClassTarget):
        return own.within(known.usual_range)
    assert own.labels is not None
    code_of = {label: code for code, label in enumerate(known.labels.tolist())}
    unknown = len(code_of)
    new_codes = [code_of.get(label, unknown) for label in own.labels.tolist()]
    codes = np.array([*new_codes, -1], np.int32)[own.values]
    if (codes == unknown).any():
        raise too_many_classes(own.name)
    return Targets(own.name, codes, known.labels)
