"""A table with its answers and its rows' weights, which must be cut and ordered together."""

from dataclasses import dataclass

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.errors import GlassnetError, listed
from glassnet.tables.notices import Tally
from glassnet.tables.table import Notify, Table
from glassnet.tables.targets import Answers
from glassnet.tables.ties import check_ties, refuse_gaps_in


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    answers: list[Answers]  # one for each target: all classes, or all quantities
    weights: Array | None = None
    groups: Array | None = None  # a number for each row; rows that share one are never split up
    times: Array | None = None  # a number for each row, which rises with time

    def __len__(self) -> int:
        return self.table.rows

    @property
    def task(self) -> str:
        return self.answers[0].task

    @property
    def has_ties(self) -> bool:
        return self.groups is not None or self.times is not None

    @property
    def is_answered(self) -> Array:
        return np.asarray(~np.any([each.is_gap for each in self.answers], axis=0))

    def take(self, rows: Array) -> "Dataset":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        by_row = (None if each is None else each[rows] for each in (self.weights, self.groups, self.times))
        return Dataset(self.table.take(rows), [each.take(rows) for each in self.answers], *by_row)

    def answered_rows(self, notify: Notify) -> Array:
        """Those with a value for every target."""
        rows, names = np.flatnonzero(self.is_answered), [each.name for each in self.answers if each.is_gap.any()]
        if not (len(rows) or self.table.is_part):
            raise GlassnetError(f"no row has a value for {'all of ' * bool(names[1:])}{listed(names)}")
        if len(rows) < len(self):
            notify(left_out(len(self) - len(rows), names))
        return rows

    def learnable(self, notify: Notify) -> "Dataset":
        """The rows that have answers and a weight above 0. It is an error if they leave nothing to learn."""
        rows = self.answered_rows(notify)
        data = self.take(rows if self.weights is None else rows[self.weights[rows] > 0])
        if not len(data):
            raise GlassnetError("every row that has a target has a weight of zero; give some a weight")
        [first, *others] = data.answers
        if first.labels is not None and not others and not np.ptp(first.values):
            label = listed(first.labels[first.values[:1]])
            cause = ", with a weight above zero" * (len(data) < len(rows))
            raise GlassnetError(f"{first.name!r} has only one class, {label}{cause}; training needs two or more")
        if len(data) < 2:
            raise GlassnetError("training needs at least 2 rows, but got 1 sample")
        for answers in data.answers:
            limits.CLASSES.check(answers.classes, repr(answers.name))
        refuse_gaps_in(data.times, data.table)
        check_ties(data.groups, data.times)
        return data


def left_out(rows: int, targets: list[str]) -> Tally:
    return Tally("Left out", rows, "row", f" with no value for {'one of ' * bool(targets[1:])}{listed(targets)}.")
