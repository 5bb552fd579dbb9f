"""The arguments of a table estimator's `fit`, for all of the rows or for one partition of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.estimators.inputs import Vector, column_for, vectors
from glassnet.estimators.weights import sample_weights
from glassnet.tables.dataset import Dataset
from glassnet.tables.table import Notify, Table
from glassnet.tables.targets import Answers
from glassnet.tables.ties import read_groups, read_times


@dataclass(frozen=True, eq=False)
class Given:
    table: Table
    targets: list[Vector]
    weights: Array | None
    ties: Table  # the group's column and then the time's, where they are given
    has_group: bool
    group_name: str | None  # if that is one of the table's

    @classmethod
    def of(cls, table: Table, y: Any, sample_weight: Any, groups: Any, times: Any, is_part: bool = False) -> "Given":
        targets, weights = vectors(y, table.rows), sample_weights(sample_weight, table.rows, "sample_weight", is_part)
        group, time = column_for("groups", groups, table), column_for("times", times, table)
        ties = [replace(group, name="\0")] if group else []  # since both may have one name
        name = group.name if group and group in table.columns else None
        return cls(table, targets, weights, Table([*ties, *filter(None, [time])], table.rows), bool(group), name)

    def dataset(self, answers: list[Answers]) -> Dataset:
        ties = iter(self.ties.columns)
        groups, time = read_groups(next(ties), self.table.places) if self.has_group else None, next(ties, None)
        return Dataset(
            self.table,
            answers,
            self.weights,
            groups,
            read_times(time, replace(self.ties, places=self.table.places)) if time else None,
        )

    # The rest is for a table that comes in parts.

    @property
    def rows(self) -> int:
        return self.table.rows

    def read(self, notify: Notify) -> "Given":
        return self

    def at(self, places: Array, stride: float = 1) -> "Given":
        return replace(self, table=replace(self.table, places=places, stride=stride))

    def alone(self) -> "Given":
        """As if these rows had been given by themselves."""
        return replace(self, table=replace(self.table, places=None))

    def take(self, rows: Array) -> "Given":
        targets = [Vector(name, values[rows], is_gap[rows]) for name, values, is_gap in self.targets]
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, table=self.table.take(rows), targets=targets, weights=weights, ties=self.ties.take(rows))

    def followed_by(self, others: Sequence["Given"]) -> "Given":
        parts = [self, *others]
        targets = [_joined(each) for each in zip(*(part.targets for part in parts), strict=True)]
        weights = None if self.weights is None else np.hstack([np.asarray(part.weights) for part in parts])
        table, ties = Table.joined([part.table for part in parts]), Table.joined([part.ties for part in parts])
        return replace(self, table=table, targets=targets, weights=weights, ties=ties)

    def target_table(self) -> Table:
        return Table([target.column(str(at)) for at, target in enumerate(self.targets)], self.rows)


def _joined(parts: Sequence[Vector]) -> Vector:
    """One partition's gaps may have made its whole numbers floats, or objects."""
    names, values, is_gap = zip(*parts, strict=True)
    is_alike = len({"f" if each.dtype.kind in "iu" else each.dtype.kind for each in values}) == 1
    return Vector(names[0], np.concatenate(values, dtype=None if is_alike else object), np.concatenate(is_gap))
