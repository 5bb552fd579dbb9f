"""What a model predicts: a class or a number. Also how a file's target column is read."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.data.table import Column, Table
from glassnet.errors import CountedNotice, GlassnetError, Notify, counted, listed
from glassnet.io import text
from glassnet.io.numbers import common_unit
from glassnet.options import as_typed

TASKS = ("classification", "regression")
# Whole numbers with more values than this are counts or amounts, more often than classes.
_MOST_NUMBERED_CLASSES = 10
_FEWEST_ROWS_TO_DOUBT = 20  # with fewer, a class with one row is nothing unusual


@dataclass(frozen=True, eq=False)
class ClassTarget:
    name: str
    labels: Array
    priors: list[float]  # each class's share of the training rows, which the baseline predicts


@dataclass(frozen=True, eq=False)
class NumericTarget:
    name: str
    mean: float  # in training, which the baseline predicts
    # No prediction goes beyond these, such as 0 for a target that was never negative.
    lower: float = -math.inf
    upper: float = math.inf


TargetSummary: TypeAlias = ClassTarget | NumericTarget  # what a model keeps of a target


@dataclass(frozen=True, eq=False)
class Targets:
    """One target's value in every row: a code into `labels`, or a number if there are none. −1 or NaN is missing."""

    name: str
    values: Array
    labels: Array | None = None

    @property
    def task(self) -> str:
        return "regression" if self.labels is None else "classification"

    @property
    def is_missing(self) -> Array:
        return np.isnan(self.values) if self.labels is None else self.values < 0

    @property
    def n_classes(self) -> int:
        """0 for a numeric target."""
        return 0 if self.labels is None else len(self.labels)

    def take(self, rows: Array) -> "Targets":
        return Targets(self.name, self.values[rows], self.labels)

    @classmethod
    def concatenate(cls, parts: Sequence["Targets"]) -> "Targets":
        """Join parts that have no missing values. Each may have labels of its own, after those that all have."""
        first = parts[0]
        if first.labels is None:
            return cls(first.name, np.concatenate([part.values for part in parts]))
        known: dict[object, int] = {}
        codes = []
        for part in parts:
            assert part.labels is not None
            new_codes = np.array([known.setdefault(label, len(known)) for label in part.labels], np.int32)
            codes.append(new_codes[part.values])
        return cls(first.name, np.concatenate(codes), np.array(list(known), first.labels.dtype))

    def summarize(self, weights: Array | None) -> TargetSummary:
        if self.labels is not None:
            totals = np.bincount(self.values, weights, self.n_classes)
            return ClassTarget(self.name, self.labels, (totals / totals.sum()).tolist())
        means, _ = mean_and_deviation(self.values[:, None], weights)
        return NumericTarget(self.name, float(means[0]))


def mean_and_deviation(columns: Array, weights: Array | None) -> tuple[Array, Array]:
    """Return each column's weighted mean and standard deviation."""
    size = np.abs(columns).max(axis=0)
    scaled = columns / np.where(size > 0, size, 1)  # so that squares neither overflow nor vanish
    mean = np.average(scaled, axis=0, weights=weights)
    variance = np.average((scaled - mean) ** 2, axis=0, weights=weights)
    return mean * size, np.sqrt(variance) * size


def infer_task(column: Column, table: Table) -> tuple[str, str]:
    """Return the task that a target column suggests, and the reason."""
    column = _without_unit(column)
    is_words = column.spellings is not None and not column.holds_numbers()
    if column.is_categorical or column.has_leading_zeros() or is_words:
        return "classification", "it holds labels"
    values = read_numeric_targets(column, table).values
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= 2:
        return "classification", f"it has only {counted(len(distinct), 'value')}"
    if len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(values) / 2) and (distinct % 1 == 0).all():
        return "classification", f"it holds only {len(distinct)} different whole numbers"
    count = f"at least {len(distinct):,}" if table.is_sample else f"{len(distinct):,}"
    return "regression", f"it holds {count} different numbers"


def read_targets(column: Column, table: Table, task: str, notify: Notify) -> Targets:
    """Read a file's target column for training."""
    if task == "regression":
        return read_numeric_targets(column, table)
    targets = _read_labels(column, table, notify)
    assert targets.labels is not None
    counts = np.bincount(targets.values[~targets.is_missing])
    is_alone = counts == 1
    if counts.sum() < _FEWEST_ROWS_TO_DOUBT or not is_alone.any():
        return targets
    if is_alone.sum() > counts.sum() / 2:
        cure = f", or {as_typed('task', 'regression')}" if column.holds_numbers() else ""
        raise GlassnetError(
            f"{column.name!r} has {len(counts):,} different values in {counts.sum():,} rows, too few of each to learn"
            f" as classes; choose another target{cure}"
        )
    notify(f"Only one row has each of these classes, which may be typing mistakes: {listed(targets.labels[is_alone])}.")
    return targets


def read_numeric_targets(column: Column, table: Table) -> Targets:
    column = _without_unit(column)
    spellings = column.spellings
    if column.is_datetime:
        raise GlassnetError(f"regression needs numbers, but {column.name!r} holds dates; predict a number of days")
    if spellings is not None and not column.holds_numbers() and not all(map(text.is_missing_value, spellings)):
        raise GlassnetError(f"regression needs numbers, but {column.name!r} holds {listed(spellings, 3)}")
    values, is_invalid = column.numbers(table.decimal_mark())
    table.refuse_invalid(column, is_invalid, "number", "mend those cells, or empty them")
    if np.isinf(values).any():
        row = table.name_first_row(np.isinf(values))
        raise GlassnetError(f"{column.name!r} is infinite in {row}; mend or empty that")
    return Targets(column.name, values)


def _without_unit(column: Column) -> Column:
    return column.without_unit(common_unit(column.spellings or []))


def _read_labels(column: Column, table: Table, notify: Notify) -> Targets:
    """Read classes. Spellings of one word are one class, named by the commonest."""
    spellings, codes = column.text()
    missing = missing_spellings(column, table)
    keep_case = text.case_matters(spellings)
    counts_by_class: dict[str, Counter[str]] = {}
    for spelling, count in zip(spellings, np.bincount(codes).tolist(), strict=True):
        if spelling not in missing:
            counts = counts_by_class.setdefault(text.normalize(spelling, keep_case), Counter())
            counts[text.tidy(spelling)] += count

    merged = [counts for counts in counts_by_class.values() if len(counts) > 1]
    if merged:
        others = ", and others likewise" if len(merged) > 1 else ""
        notify(f"Read {listed(merged[0])} as one class{others}.")
    doubtful = sorted((set(spellings) - missing) & text.MISSING)
    if doubtful:
        notify(f"Read {listed(doubtful)} as a class of {column.name!r}. If it is a missing value, empty those cells.")

    names = [max(sorted(counts), key=counts.__getitem__) for counts in counts_by_class.values()]
    may_be_numbers = column.spellings is None or not table.is_dataframe
    labels, label_codes = np.unique(_typed_labels(names, may_be_numbers), return_inverse=True)
    code_of = dict(zip(counts_by_class, label_codes.tolist(), strict=True))
    new_codes = [-1 if each in missing else code_of[text.normalize(each, keep_case)] for each in spellings]
    return Targets(column.name, np.array(new_codes, np.int32)[codes], labels)


def missing_spellings(column: Column, table: Table) -> set[str]:
    """Return the spellings that mean a missing label.

    NA can be a label, such as North America. It is missing among numbers, or if the file writes missing numbers so.
    """
    spellings, _ = column.text()
    if column.spellings is None or column.holds_numbers():
        return set(filter(text.is_missing_value, spellings))
    blanks = {each for each in spellings if not each.strip()}
    return blanks | table.missing_markers | {"NaN", "#N/A", "<NA>"}


def _typed_labels(names: list[str], may_be_numbers: bool) -> Array:
    """Return labels as the numbers or booleans that they spell, where those print the same."""
    converters: list[Any] = [int, float] if may_be_numbers else []
    for convert in [*converters, {"True": True, "False": False}.__getitem__]:
        try:
            values = [convert(name) for name in names]
        except (ValueError, KeyError):
            continue
        if list(map(str, values)) == names and np.array(values).dtype.kind in "ifb":
            return np.array(values)
    return np.array(names, object)


def read_known_targets(target: TargetSummary, column: Column, table: Table, notify: Notify) -> Targets:
    """Read a model's target in new rows. A label that it has never seen gets a code past its own."""
    if isinstance(target, NumericTarget):
        return read_numeric_targets(column, table)
    names = [str(label) for label in target.labels]
    keep_case = len({text.normalize(name) for name in names}) < len(names)
    code_of = {text.normalize(name, keep_case): code for code, name in enumerate(names)}
    code_of |= {name: code for code, name in enumerate(names)}
    if names == ["0", "1"]:  # which is how an MLP keeps several targets of true and false
        code_of |= {"false": 0, "true": 1}

    spellings, codes = column.text()
    missing = missing_spellings(column, table) | text.MISSING
    if Column.from_text(target.name, names).holds_numbers():  # though all of these rows may be missing
        missing |= set(filter(text.is_missing_value, spellings))
    missing -= set(names)
    new_codes = []
    for spelling in spellings:
        key = spelling if spelling in code_of else text.normalize(spelling, keep_case)
        if spelling not in missing and key not in code_of:
            code_of[key] = len(names)
            names.append(spelling)
        new_codes.append(-1 if spelling in missing else code_of[key])
    values = np.array(new_codes, np.int32)[codes]

    unknown = names[len(target.labels) :]
    if unknown:
        is_unknown = values >= len(target.labels)
        if not table.is_partition and (is_unknown | (values < 0)).all():
            known = listed(target.labels)
            raise GlassnetError(f"{column.name!r} holds {listed(unknown, 3)}, but the model knows {known}")
        cause = f" of a class that training never saw ({listed(unknown, 3)})."
        notify(CountedNotice("Counted as wrong:", is_unknown.sum(), "row", cause))
    return Targets(column.name, values, np.array(names, object))


def too_many_classes(name: str) -> GlassnetError:
    """Return the error for a label that a table's sample lacks. A sample has all of any reasonable number."""
    return GlassnetError(f"{name!r} has too many different values to learn as classes; {limits.CLASSES.cure}")
