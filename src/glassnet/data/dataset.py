"""A table with its rows' targets, weights, groups and times, which must be cut and ordered together."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.data.labels import numbering_advice
from glassnet.data.table import Column, Table
from glassnet.data.targets import Targets
from glassnet.errors import CountedNotice, GlassnetError, Notify, check_range, listed, warn
from glassnet.io.dates import date_share, seconds_of
from glassnet.io.text import is_missing_value
from glassnet.options import as_typed

_PERIOD = re.compile(r"(\d{4})[-/ ]?[QWMH]?(\d\d?)", re.IGNORECASE)  # 2024-03, 2024Q1 or 2024-W07
_MOST_ROW_COUNT = 1e15  # so that no sum overflows


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table  # the inputs
    targets: list[Targets]  # all classes, or all numeric
    weights: Array | None = None
    groups: Array | None = None  # a number for each row; rows that share one are never split up
    times: Array | None = None  # a number for each row, which rises with time

    def __len__(self) -> int:
        return self.table.n_rows

    @classmethod
    def concatenate(cls, parts: Sequence["Dataset"]) -> "Dataset":
        def joined(name: str) -> Array | None:
            arrays = [getattr(part, name) for part in parts]
            return None if arrays[0] is None else np.concatenate(arrays)

        table = Table.concatenate([part.table for part in parts])
        targets = [Targets.concatenate(each) for each in zip(*(part.targets for part in parts), strict=True)]
        return cls(table, targets, joined("weights"), joined("groups"), joined("times"))

    @property
    def task(self) -> str:
        return self.targets[0].task

    @property
    def has_groups_or_times(self) -> bool:
        return self.groups is not None or self.times is not None

    @property
    def is_labelled(self) -> Array:
        """Which rows have a value for every target."""
        return np.asarray(~np.any([each.is_missing for each in self.targets], axis=0))

    @property
    def row_counts(self) -> Array | None:
        return row_counts(self.weights)

    def take(self, rows: Array) -> "Dataset":
        if len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return self
        targets = [each.take(rows) for each in self.targets]
        by_row = (None if each is None else each[rows] for each in (self.weights, self.groups, self.times))
        return Dataset(self.table.take(rows), targets, *by_row)

    def without_inputs(self) -> "Dataset":
        return replace(self, table=replace(self.table, columns=[]))

    def usable_rows(self, notify: Notify) -> Array:
        """Return the rows that have every target and a weight above 0. Each must have any weight and time."""
        is_usable = self.is_labelled
        incomplete = [each.name for each in self.targets if each.is_missing.any()]
        if not is_usable.any() and not self.table.is_partition:
            names = listed(incomplete) if len(incomplete) == 1 else f"all of {listed(incomplete)}"
            raise GlassnetError(f"no row has a value for {names}")
        if incomplete:
            notify(unlabelled_notice(int((~is_usable).sum()), incomplete))
        if self.weights is not None:
            self._refuse_missing("weight", is_usable & np.isnan(self.weights))
            is_usable &= self.weights > 0
            if not is_usable.any() and not self.table.is_partition:
                raise GlassnetError("every row that has a target has a weight of zero; give some a weight")
        if self.times is not None:
            self._refuse_missing("time", is_usable & ~np.isfinite(self.times))
        return np.flatnonzero(is_usable)

    def _refuse_missing(self, role: str, is_missing: Array) -> None:
        if is_missing.any():
            raise GlassnetError(
                f"the {role} column has no value in {self.table.count_rows(is_missing)} with a target, such as"
                f" {self.table.name_first_row(is_missing)}; fill it in, or remove such rows"
            )

    def for_training(self, notify: Notify) -> "Dataset":
        """Return the usable rows. It is an error if they leave nothing to learn."""
        data = self.take(self.usable_rows(notify))
        first = data.targets[0]
        if first.labels is not None and len(data.targets) == 1 and not np.ptp(first.values):
            label = listed(first.labels[first.values[:1]])
            cause = ", with a weight above zero" if len(data) < self.is_labelled.sum() else ""
            raise GlassnetError(f"{first.name!r} has only one class, {label}{cause}; training needs two or more")
        if len(data) < 2:
            raise GlassnetError("training needs at least 2 rows, but got 1 sample")
        for targets in data.targets:
            limits.CLASSES.check(targets.n_classes, repr(targets.name))
        for role, values in (("group", data.groups), ("time", data.times)):
            if values is not None and values.min() == values.max():
                raise GlassnetError(
                    f"every row has the same {role}, so the rows cannot be split; choose another {role} column, or none"
                )
        return data

    def with_class_weights(self, class_weights: Array) -> "Dataset":
        """Return it with each row's weight multiplied by that of its class."""
        factors = class_weights[self.targets[0].values]
        return replace(self, weights=factors if self.weights is None else self.weights * factors)


def row_counts(weights: Array | None, among: Array | None = None) -> Array | None:
    """Return how many rows each weight stands for: itself, or if many are below 1, its ratio to the light ones.

    `among` has the table's weights, if `weights` are sums of some.
    """
    if weights is None:
        return None
    weights = np.nan_to_num(weights)
    if not weights.any():
        return weights
    among = weights if among is None else among
    unit = min(1, np.quantile(among[among > 0], 0.25))
    counts = np.minimum(weights, _MOST_ROW_COUNT * unit) / unit
    return np.asarray(counts.round(6))  # so that 0.003 / 0.001 is 3


def unlabelled_notice(n_rows: int, targets: list[str]) -> CountedNotice:
    names = listed(targets) if len(targets) == 1 else f"one of {listed(targets)}"
    return CountedNotice("Left out", n_rows, "row", f" with no value for {names}.")


def hash_text(words: list[str]) -> Array:
    """Return a number for each word, which is the same in any table and any process."""
    return np.array([zlib.crc32(word.encode(errors="replace")) for word in words], np.int64)


def read_groups(column: Column, table: Table) -> Array:
    """Return a number for each row's group: the row where it first appears. A row with no group is alone.

    In a streamed table the number is a hash instead, so that it is the same in every partition.
    """
    categories, codes = column.categories()
    is_missing = np.array([not each for each in categories])[codes]
    if table.is_streamed:
        return np.where(is_missing, -1 - table.positions, hash_text(categories)[codes])
    codes = np.where(is_missing, -1 - np.arange(len(codes)), codes)
    _, first_rows, groups = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(first_rows[groups])


def read_times(column: Column, table: Table) -> Array:
    """Return numbers that rise with time, from dates, numbers or periods such as 2024Q1. NaN is missing."""
    spellings = column.spellings
    if column.is_datetime or (spellings and date_share(spellings) > 0.5):
        clock, is_invalid, _ = column.dates(table.day_first, table.year_first)
        table.refuse_invalid(column, is_invalid, "date", "mend those cells")
        return seconds_of(column.instants(clock))
    if column.is_numeric and column.values.dtype == np.int64 and not table.is_streamed:
        return column.values  # as floats, nanoseconds would run together
    if spellings is None or (column.holds_numbers() and not column.has_leading_zeros()):  # 01022020 is in no order
        values, is_invalid = column.numbers(table.decimal_mark())
        table.refuse_invalid(column, is_invalid, "number", "mend those cells")
        return values
    periods = [_PERIOD.fullmatch(each.strip()) for each in spellings]
    words = [each for each, period in zip(spellings, periods, strict=True) if not (period or is_missing_value(each))]
    if words:
        raise GlassnetError(f"{column.name!r} cannot order the rows by {listed(words, 3)}; write dates like 2024-03-31")
    return np.array([100 * int(each[1]) + int(each[2]) if each else np.nan for each in periods])[column.values]


def read_weights(column: Column, table: Table) -> Array:
    """Return each row's sample weight. NaN is missing."""
    weights, is_invalid = column.numbers(table.decimal_mark())
    is_bad = is_invalid | (weights < 0) | np.isinf(weights)
    if is_bad.any():
        spellings, codes = column.text()
        raise GlassnetError(
            f"the weight column {column.name!r} has {spellings[codes[is_bad.argmax()]][:40]!r} in"
            f" {table.name_first_row(is_bad)}; a weight is a number of at least 0, and 0 leaves the row out"
        )
    return weights


def compute_class_weights(class_weight: Mapping[Any, float] | str, labels: Array, totals: Array) -> Array:
    """Return a weight for each class. `totals` are the sums of the classes' sample weights."""
    if isinstance(class_weight, str):  # "balanced"
        return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, np.inf))
    classes = labels.tolist()
    are_numbered = labels.dtype.kind == "i" and set(classes) <= set(range(len(class_weight)))
    if are_numbered and numbering_advice(labels, class_weight):
        numbers = {label: number for number, label in enumerate(sorted(class_weight))}
        warn(f"The classes are numbers, so class_weight's labels are read as scikit-learn numbers them: {numbers}.")
        class_weight = {number: class_weight[label] for label, number in numbers.items()}
    # A fold may lack a class. A stray key is a mistake only while some class has no weight.
    strays = class_weight.keys() - classes
    if strays and set(classes) - class_weight.keys():
        raise GlassnetError(
            f"{as_typed('class_weight')} has {sorted(strays, key=str)}, but the classes are {classes}"
            + numbering_advice(labels, class_weight)
        )
    for label, weight in class_weight.items():
        check_range(f"the class weight of {listed([label])}", weight)
    return np.array([class_weight.get(label, 1) for label in classes], float)
