"""What a model predicts: one of some classes, or a quantity."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.errors import GlassnetError, check_choice, counted, listed
from glassnet.tables import text
from glassnet.tables.kinds import holds_numbers, is_zero_padded, refuse_words
from glassnet.tables.notices import Tally
from glassnet.tables.numbers import common_unit
from glassnet.tables.table import Column, Notify, Table

TASKS = ("classification", "regression")
# Whole numbers with more values than this are counts or amounts, more often than classes.
_MOST_NUMBERED_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Classes:
    name: str
    labels: Array
    shares: list[float]  # in training: the baseline's guess


@dataclass(frozen=True, eq=False)
class Quantity:
    name: str
    mean: float  # in training: the baseline's guess


Target: TypeAlias = Classes | Quantity


@dataclass(frozen=True, eq=False)
class Answers:
    """Every row's target: a position in `labels`, or a quantity when there are none."""

    name: str
    values: Array
    labels: Array | None = None

    @property
    def task(self) -> str:
        return "regression" if self.labels is None else "classification"

    @property
    def is_gap(self) -> Array:
        """Which rows have no target. They hold −1 or NaN."""
        return np.isnan(self.values) if self.labels is None else self.values < 0

    @property
    def classes(self) -> int:
        return 0 if self.labels is None else len(self.labels)

    def take(self, rows: Array) -> "Answers":
        return Answers(self.name, self.values[rows], self.labels)

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        """A later part may have labels of its own, after those that all have."""
        first, known = parts[0], dict[object, int]()
        if first.labels is None:
            return cls(first.name, np.concatenate([part.values for part in parts]))
        values = [
            np.array([known.setdefault(label, len(known)) for label in part.labels], np.int32)[part.values]
            for part in parts
            if part.labels is not None
        ]
        return cls(first.name, np.concatenate(values), np.array(list(known), first.labels.dtype))

    def summary(self, weights: Array | None) -> Target:
        if self.labels is not None:
            totals = np.bincount(self.values, weights, self.classes)
            return Classes(self.name, self.labels, (totals / totals.sum()).tolist())
        return Quantity(self.name, float(mean_and_deviation(self.values[:, None], weights)[0][0]))


def mean_and_deviation(columns: Array, weights: Array | None) -> tuple[Array, Array]:
    size = np.abs(columns).max(axis=0)
    scaled = columns / np.where(size > 0, size, 1)  # so that squares neither overflow nor vanish
    mean = np.average(scaled, axis=0, weights=weights)
    return mean * size, np.sqrt(np.average((scaled - mean) ** 2, axis=0, weights=weights)) * size


def infer_task(column: Column, table: Table) -> tuple[str, str]:
    """The task, and the reason."""
    column = _bare(column)
    if column.is_categorical or is_zero_padded(column) or not (column.spellings is None or holds_numbers(column)):
        return "classification", "it holds labels"
    values = quantities(column, table).values
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= 2:
        return "classification", f"it has only {counted(len(distinct), 'value')}"
    if len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(values) / 2) and (distinct % 1 == 0).all():
        return "classification", f"it holds only {len(distinct)} different whole numbers"
    return "regression", f"it holds {'at least ' * (table.stride > 1)}{len(distinct):,} different numbers"


def read_answers(column: Column, table: Table, task: str, notify: Notify) -> Answers:
    check_choice("task", task, TASKS)
    if task == "regression":
        return quantities(column, table)
    answers = _labels(column, table, notify)
    counts = np.bincount(answers.values[~answers.is_gap])
    if counts.sum() >= 20 and (counts == 1).sum() > counts.sum() / 2:
        raise GlassnetError(
            f"{column.name!r} has {len(counts):,} different values in {counts.sum():,} rows, too few of each to learn"
            " as classes; choose another target" + (", or --task regression" if holds_numbers(column) else "")
        )
    if counts.sum() >= 20 and answers.labels is not None and (counts == 1).any():
        lone = listed(answers.labels[counts == 1])
        notify(f"Only one row has each of these classes, which may be typing mistakes: {lone}.")
    return answers


def too_many_classes(name: str) -> GlassnetError:
    """For a label that a table's sample lacks, which has all of any reasonable number."""
    return GlassnetError(f"{name!r} has too many different values to learn as classes; {limits.CLASSES.cure}")


def _bare(column: Column) -> Column:
    return column.without_unit(common_unit(column.spellings or []))


def quantities(column: Column, table: Table) -> Answers:
    column = _bare(column)
    if (
        column.spellings is not None
        and not holds_numbers(column)
        and not all(map(text.is_missing_value, column.spellings))
    ):
        raise GlassnetError(f"regression needs numbers, but {column.name!r} holds {listed(column.spellings, 3)}")
    values, is_word = column.numbers(table.mark())
    refuse_words(column, table, is_word, "number", cure="mend those cells, or empty them")
    if np.isinf(values).any():
        raise GlassnetError(f"{column.name!r} is infinite in {table.first_of(np.isinf(values))}; mend or empty that")
    return Answers(column.name, values)


def _labels(column: Column, table: Table, notify: Notify) -> Answers:
    """Classes from a file's column. Spellings of one word are one class, named by the commonest."""
    spellings, codes = column.text()
    gaps = gap_spellings(column, table)
    keep_case = text.case_matters(spellings)
    spellings_by_key: dict[str, Counter[str]] = {}
    for spelling, count in zip(spellings, np.bincount(codes).tolist(), strict=True):
        if spelling not in gaps:
            spellings_by_key.setdefault(text.key(spelling, keep_case), Counter())[text.tidy(spelling)] += count
    if merged := [each for each in spellings_by_key.values() if len(each) > 1]:
        notify(f"Read {listed(merged[0])} as one class" + (", and others likewise." if merged[1:] else "."))
    if doubtful := sorted((set(spellings) - gaps) & text.MISSING):
        notify(f"Read {listed(doubtful)} as a class of {column.name!r}. If it means no value, empty those cells.")

    names = [max(sorted(each), key=each.__getitem__) for each in spellings_by_key.values()]
    labels, places = np.unique(_typed(names), return_inverse=True)
    place_of_key = dict(zip(spellings_by_key, places.tolist(), strict=True))
    positions = [-1 if each in gaps else place_of_key[text.key(each, keep_case)] for each in spellings]
    return Answers(column.name, np.array(positions, np.int32)[codes], labels)


def gap_spellings(column: Column, table: Table) -> set[str]:
    """NA can be a label, such as North America. It is a gap among numbers, or where the file writes gaps that way."""
    spellings, _ = column.text()
    if column.spellings is None or holds_numbers(column):
        return set(filter(text.is_missing_value, spellings))
    return {each for each in spellings if not each.strip()} | (table.gap_marks | {"NaN", "#N/A", "<NA>"})


def _typed(names: list[str]) -> Array:
    """Labels as the numbers or booleans that they spell, where those print the same."""
    kind: Any
    for kind in (int, float, {"True": True, "False": False}.__getitem__):
        try:
            values = [kind(name) for name in names]
        except (ValueError, KeyError):
            continue
        if list(map(str, values)) == names and np.array(values).dtype.kind in "ifb":
            return np.array(values)
    return np.array(names, object)


def answers_for(target: Target, column: Column, table: Table, notify: Notify) -> Answers:
    """A model's target in new rows. A label that it has never seen gets a position past its own."""
    if isinstance(target, Quantity):
        return quantities(column, table)
    names = [str(label) for label in target.labels]
    keep_case = len({text.key(name) for name in names}) < len(names)
    places = {text.key(name, keep_case): place for place, name in enumerate(names)}
    places |= {name: place for place, name in enumerate(names)}
    if names == ["0", "1"]:  # which is how an MLP keeps several targets of true and false
        places |= {"false": 0, "true": 1}
    spellings, codes = column.text()
    gaps = gap_spellings(column, table) | text.MISSING
    if holds_numbers(Column.of_text(target.name, names)):  # though these rows may have nothing but gaps
        gaps |= set(filter(text.is_missing_value, spellings))
    gaps -= set(names)
    positions = []
    for spelling in spellings:
        key = spelling if spelling in places else text.key(spelling, keep_case)
        if spelling not in gaps and key not in places:
            places[key] = len(names)
            names.append(spelling)
        positions.append(-1 if spelling in gaps else places[key])
    values, new = np.array(positions, np.int32)[codes], names[len(target.labels) :]
    if new:
        if not (table.is_part or ((values >= 0) & (values < len(target.labels))).any()):
            raise GlassnetError(f"{column.name!r} holds {listed(new, 3)}, but the model knows {listed(target.labels)}")
        rows = (values >= len(target.labels)).sum()
        notify(Tally("Counted as wrong:", rows, "row", f" of a class that training never saw ({listed(new, 3)})."))
    return Answers(column.name, values, np.array(names, object))
