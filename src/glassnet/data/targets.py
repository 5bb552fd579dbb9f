"""What a model predicts: a class or a number. Also how a file's target column is read."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.data.labels import label_key, numbering_advice, plain_labels
from glassnet.data.missing_codes import as_option, code_text, find_codes
from glassnet.data.outliers import find_outliers, name_rows
from glassnet.data.regression_loss import RegressionLoss
from glassnet.data.table import Column, Table
from glassnet.data.threshold import Threshold
from glassnet.errors import CountedNotice, GlassnetError, Notify, listed, suggestion
from glassnet.io import text
from glassnet.io.durations import SECONDS_IN
from glassnet.io.numbers import common_unit, unit_of
from glassnet.io.units import may_be_one, most_specific
from glassnet.options import COMMAND, as_typed

TASKS = ("classification", "regression")
_FEWEST_ROWS_TO_DOUBT = 20  # with fewer, a class with one row is nothing unusual
_FEWEST_PROPORTIONS = 50  # rows, for all of them to be within 0 and 1 by more than chance
_FEWEST_AT_CEILING = 5  # rows
# The Poisson loss predicts through an exponential, which a wild input could take anywhere.
_MOST_GROWTH = 10  # times the highest target in training
_LEAST_SHARE = 1e-6  # of the mean, since a prediction of 0 would make any count impossible
_ANY_NUMBER = -math.inf, math.inf
_ABBREVIATION = re.compile(r"[A-Z][A-Z&/-]{1,5}")
_ANSWERS = {"yes", "no", "y", "n", "true", "false", "t", "f"}


@dataclass(frozen=True, eq=False)
class ClassTarget:
    name: str
    labels: Array
    priors: list[float]  # each class's share of the training rows, which the baseline predicts
    missing_values: list[float | str] = field(default_factory=list)  # codes and words that stood for one in training
    threshold: Threshold | None = None  # of two classes; with none, the likeliest is predicted

    def position_of(self, label: object) -> int:
        """Return the position of a class that the user names, by its label or by that label's text."""
        for position, each in enumerate(self.labels.tolist()):
            if each == label:
                return position
        names = [str(each) for each in plain_labels(self.labels)]
        if str(label) in names:
            return names.index(str(label))
        keys = [label_key(name) for name in names]
        if label_key(str(label)) in keys:
            return keys.index(label_key(str(label)))
        cure = suggestion(str(label), names)
        if COMMAND.get() is None:
            cure += numbering_advice(self.labels, [label])
        raise GlassnetError(f"{self.name!r} has no class {listed([label])}; {cure}")


@dataclass(frozen=True, eq=False)
class NumericTarget:
    name: str
    mean: float  # in training
    # No prediction goes beyond these, such as 0 for a target that was never negative.
    lower: float = -math.inf
    upper: float = math.inf
    # None if training looked for codes and found none, so that other rows may still have some.
    missing_values: list[float | str] | None = field(default_factory=list)
    usual_range: tuple[float, float] = _ANY_NUMBER  # training leaves out the rows beyond it; it is not saved
    unit: str = ""  # or currency, if training had one; "s" for durations
    loss: RegressionLoss = RegressionLoss()
    at_quantile: float | None = None  # its value in training at the loss's quantile, if there is one

    @property
    def baseline(self) -> float:
        """The constant that had the least loss in training."""
        return self.mean if self.at_quantile is None else self.at_quantile

    @property
    def least_prediction(self) -> float:
        return _LEAST_SHARE * self.mean if self.loss.name == "poisson" else self.lower


TargetSummary: TypeAlias = ClassTarget | NumericTarget  # what a model keeps of a target


@dataclass(frozen=True, eq=False)
class Targets:
    """One target's value in every row: a code into `labels`, or a number if there are none. −1 or NaN is missing."""

    name: str
    values: Array
    labels: Array | None = None
    # What has been read as missing, so that other rows can be read likewise.
    missing_values: list[float | str] | None = field(default_factory=list)
    usual_range: tuple[float, float] = _ANY_NUMBER
    unit: str = ""
    loss: RegressionLoss = RegressionLoss()  # of a numeric target
    threshold: Threshold | None = None  # of the model that is scored on these rows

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

    @property
    def numbers(self) -> Array:
        """Each row's number, or its label if that is one, or else NaN."""
        if self.labels is None:
            return self.values
        return np.asarray(np.append(_as_numbers(self.labels), np.nan)[self.values])

    def take(self, rows: Array) -> "Targets":
        return replace(self, values=self.values[rows])

    def without(self, missing_values: list[float | str] | None) -> "Targets":
        """Return it with the codes among these missing, and any labels among their words."""
        if not missing_values:
            return self
        codes = [each for each in missing_values if not isinstance(each, str)]
        if self.labels is None:
            values = np.where(np.isin(self.values, codes), np.nan, self.values)
            return replace(self, values=values, missing_values=missing_values)
        words = [each for each in missing_values if isinstance(each, str)]
        is_word = np.array(list(map(_is_among(words), map(str, self.labels))), bool)
        is_kept = ~np.isin(_as_numbers(self.labels), codes) & ~is_word
        new_codes = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1).astype(np.int32)
        return replace(self, values=new_codes[self.values], labels=self.labels[is_kept], missing_values=missing_values)

    def within(self, usual_range: tuple[float, float]) -> "Targets":
        """Return a numeric target with the values outside a range missing."""
        low, high = usual_range
        values = np.where((self.values < low) | (self.values > high), np.nan, self.values)
        return replace(self, values=values, usual_range=usual_range)

    def with_loss(self, loss: RegressionLoss, table: Table) -> "Targets":
        """Return a numeric target that is to be learned or scored by this loss. `table` has its rows."""
        if loss.name == "poisson" and (self.values < 0).any():
            raise _negative_count(self.name, table.name_first_row(self.values < 0))
        return replace(self, loss=loss)

    @classmethod
    def concatenate(cls, parts: Sequence["Targets"]) -> "Targets":
        """Join parts that have no missing values. Each may have labels of its own, after those that all have."""
        first = parts[0]
        if first.labels is None:
            return cls(first.name, np.concatenate([part.values for part in parts]), loss=first.loss)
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
            return ClassTarget(self.name, self.labels, (totals / totals.sum()).tolist(), self.missing_values or [])
        means, _ = mean_and_deviation(self.values[:, None], weights)
        lower, upper = _bounds(self.values)
        summary = NumericTarget(
            self.name, float(means[0]), lower, upper, self.missing_values, self.usual_range, self.unit, self.loss
        )
        if self.loss.quantile is not None:
            return replace(summary, at_quantile=self.loss.best_constant(self.values, weights))
        if self.loss.name == "poisson":
            if lower < 0:  # which the sample of a streamed table may have lacked
                raise _negative_count(self.name, "some rows")
            return replace(summary, upper=min(upper, _MOST_GROWTH * float(self.values.max()) or upper))
        return summary


def _negative_count(name: str, rows: str) -> GlassnetError:
    return GlassnetError(
        f"the poisson loss needs targets of 0 or more, but {name!r} is negative in {rows}; mend or empty that, or train"
        f" with {as_typed('loss', 'squared_error')}"
    )


def _as_numbers(labels: Array) -> Array:
    """Return the labels if they are numbers, and otherwise NaN for each."""
    return labels.astype(float) if labels.dtype.kind in "iuf" else np.full(len(labels), np.nan)


def _bounds(values: Array) -> tuple[float, float]:
    """Return the bounds that a target keeps to: its sign, 1 for proportions, and 100 where percentages pile up."""
    lowest = values.min()
    highest = values.max()
    if lowest < 0:
        return -math.inf, 0.0 if highest <= 0 else math.inf
    if highest <= 1 and len(values) >= _FEWEST_PROPORTIONS:
        return 0.0, 1.0
    if highest == 100 and lowest < highest:
        _, counts = np.unique(values, return_counts=True)
        if counts[-1] >= max(_FEWEST_AT_CEILING, 2 * counts[-2]):
            return 0.0, 100.0
    return 0.0, math.inf


def mean_and_deviation(columns: Array, weights: Array | None) -> tuple[Array, Array]:
    """Return each column's weighted mean and standard deviation."""
    size = np.abs(columns).max(axis=0)
    scaled = columns / np.where(size > 0, size, 1)  # so that squares neither overflow nor vanish
    mean = np.average(scaled, axis=0, weights=weights)
    variance = np.average((scaled - mean) ** 2, axis=0, weights=weights)
    return mean * size, np.sqrt(variance) * size


def read_targets(
    column: Column,
    table: Table,
    task: str,
    notify: Notify,
    row_counts: Array | None = None,
    missing_words: list[str] | None = None,
) -> Targets:
    """Read a file's target column for training. `missing_words` are those that the user listed, if any."""
    if task == "regression":
        return read_numeric_targets(without_words(column, missing_words or []), table)
    targets = _read_labels(column, table, notify, missing_words)
    assert targets.labels is not None
    is_present = ~targets.is_missing
    own_counts = None if row_counts is None else np.maximum(row_counts[is_present], 1)
    counts = np.bincount(targets.values[is_present], own_counts, targets.n_classes).astype(np.int64)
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


def read_numeric_targets(column: Column, table: Table, known_unit: str = "") -> Targets:
    """Read numbers. A few rows may not show their unit, so `known_unit` is that of the others."""
    unit = common_unit(column.spellings or []) or _if_written(known_unit, column)
    column = column.without_unit(unit)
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
    if not unit and column.holds_durations:
        unit = "s"
    elif not unit and spellings is not None:
        unit = most_specific(column.parsed_numbers.symbols)
    return Targets(column.name, values, unit=unit)


def _if_written(unit: str, column: Column) -> str:
    """Return the unit if it follows every number in a column's text, or else nothing."""
    present = [each for each in column.spellings or [] if not text.is_missing_value(each)]
    return unit if unit and present and all(unit_of(each) == unit for each in present) else ""


def without_unit(column: Column) -> Column:
    return column.without_unit(common_unit(column.spellings or []))


def without_words(column: Column, missing_values: Sequence[float | str]) -> Column:
    """Return a column with the words among these blank."""
    words = [each for each in missing_values if isinstance(each, str)]
    if not (words and column.spellings):
        return column
    is_listed = _is_among(words)
    return replace(column, spellings=["" if is_listed(each) else each for each in column.spellings])


def _is_among(words: list[str]) -> Callable[[str], bool]:
    keys = {text.normalize(word) for word in words}
    return lambda spelling: bool(keys) and text.normalize(spelling) in keys


def _read_labels(column: Column, table: Table, notify: Notify, missing_words: list[str] | None) -> Targets:
    """Read classes. Spellings of one word are one class, named by the commonest."""
    spellings, codes = column.text()
    missing = missing_spellings(column, table, missing_words)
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
    if doubtful and missing_words is None:
        option = as_option(column.name, doubtful)
        notify(f"Read {listed(doubtful)} as a class of {column.name!r}. If it is a missing value, set {option}.")

    names = [max(sorted(counts), key=counts.__getitem__) for counts in counts_by_class.values()]
    may_be_numbers = column.spellings is None or not table.is_dataframe
    labels, label_codes = np.unique(_typed_labels(names, may_be_numbers), return_inverse=True)
    code_of = dict(zip(counts_by_class, label_codes.tolist(), strict=True))
    new_codes = [-1 if each in missing else code_of[text.normalize(each, keep_case)] for each in spellings]
    return Targets(column.name, np.array(new_codes, np.int32)[codes], labels)


def missing_spellings(column: Column, table: Table, listed_words: list[str] | None = None) -> set[str]:
    """Return the spellings that mean a missing label. The user's `listed_words` settle any doubt.

    A word such as NULL is missing among numbers, or if the file writes missing numbers so.
    """
    spellings, _ = column.text()
    is_listed = _is_among(listed_words or [])
    if column.spellings is None or without_words(column, listed_words or []).holds_numbers():
        return {each for each in spellings if text.is_missing_value(each) or is_listed(each)}
    missing = {each for each in spellings if not each.strip() or is_listed(each)} | {"NaN", "#N/A", "<NA>"}
    if listed_words is not None:
        return missing
    missing |= table.missing_markers
    if "NA" in missing and "NA" in spellings and _is_na_a_class(column, missing):
        missing.remove("NA")
    return missing


def _is_na_a_class(column: Column, missing: set[str]) -> bool:
    """Return whether NA is a label, such as North America, in a file whose missing numbers are NA too.

    It is if it is written like the other labels and is about as common, and it is not if it is neither.
    """
    spellings, codes = column.text()
    counts = dict(zip(spellings, np.bincount(codes, minlength=len(spellings)).tolist(), strict=True))
    others = {label: count for label, count in counts.items() if label not in missing and count}
    if {text.normalize(label) for label in others} <= _ANSWERS:
        return False
    is_alike = 2 * sum(bool(_ABBREVIATION.fullmatch(label)) for label in others) >= len(others)
    is_common = 3 * counts["NA"] >= np.median(list(others.values()))
    if is_alike == is_common or len(codes) < _FEWEST_ROWS_TO_DOUBT:
        return is_alike
    name = column.name
    raise GlassnetError(
        f"'NA' in {name!r} may be a class, or a missing value as it is among this file's numbers; say that it is"
        f" missing with {as_option(name, ['NA'])}, or a class with {as_option(name, [])}"
    )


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
        return _read_test_numbers(target, column, table, notify)
    names = [str(label) for label in plain_labels(target.labels)]
    keep_case = len({label_key(name) for name in names}) < len(names)
    code_of = {label_key(name, keep_case): code for code, name in enumerate(names)}
    code_of |= {name: code for code, name in enumerate(names)}
    if names == ["0", "1"]:  # which is how an MLP keeps several targets of true and false
        code_of |= {"false": 0, "true": 1}

    spellings, codes = column.text()
    codes_and_words = [each if isinstance(each, str) else code_text(each) for each in target.missing_values]
    missing = missing_spellings(column, table, codes_and_words) | text.MISSING
    if Column.from_text(target.name, names).holds_numbers():  # though all of these rows may be missing
        missing |= set(filter(text.is_missing_value, spellings))
    missing -= set(names)
    new_codes = []
    for spelling in spellings:
        key = spelling if spelling in code_of else label_key(spelling, keep_case)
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
        # A report shows this, so it quotes no cell.
        cause = f" of a class that training never saw, first in {table.name_first_row(is_unknown)}."
        notify(CountedNotice("Counted as wrong:", is_unknown.sum(), "row", cause))
    return Targets(column.name, values, np.array(names, object))


def read_known_numbers(target: NumericTarget, column: Column, table: Table) -> Targets:
    """Read a model's numeric target in other rows, in training's unit and with its codes for a missing value."""
    column = without_words(column, target.missing_values or [])
    targets = read_numeric_targets(column, table, target.unit).without(target.missing_values)
    if not (target.unit and targets.unit) or may_be_one([target.unit, targets.unit]):
        return targets
    if target.unit in SECONDS_IN and targets.unit in SECONDS_IN:
        factor = SECONDS_IN[targets.unit] / SECONDS_IN[target.unit]
        return replace(targets, values=targets.values * factor, unit=target.unit)
    raise GlassnetError(
        f"{column.name!r} was in {target.unit} in training, but here is in {targets.unit}; convert it to {target.unit}"
    )


def _read_test_numbers(target: NumericTarget, column: Column, table: Table, notify: Notify) -> Targets:
    """Read test rows' numbers. Outliers are only named, since to leave them out is to choose rows by their errors."""
    targets = read_known_numbers(target, column, table)
    codes = find_codes(targets.values).certain if target.missing_values is None else []
    if codes:
        notify(f"Read {' and '.join(map(code_text, codes))} in {column.name!r} as a missing value.")
        targets = targets.without([*codes])
    found = find_outliers(targets.values, None, table.without(column))
    if found:
        rows = name_rows(table, found.is_outlier)
        rest = f" far beyond its others, in {rows}. The scores count every row, so mend or empty any mistake."
        notify(CountedNotice(f"{targets.name!r} has", found.is_outlier.sum(), "value", rest))
    return targets.with_loss(target.loss, table)


def too_many_classes(name: str) -> GlassnetError:
    """Return the error for a label that a table's sample lacks. A sample has all of any reasonable number."""
    return GlassnetError(f"{name!r} has too many different values to learn as classes; {limits.CLASSES.cure}")
