"""Which of a file's columns plays which role in training, and reading a dataset by those roles."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.data import targets as target_reading
from glassnet.data.dataset import Dataset, read_groups, read_times, read_weights, row_counts
from glassnet.data.from_file import to_table
from glassnet.data.missing_codes import MissingValues, listed_codes
from glassnet.data.sampling import Mapper, Sample, draw_sample
from glassnet.data.schema import InputSchema
from glassnet.data.table import Column, Table
from glassnet.data.targets import ClassTarget, NumericTarget, TargetSummary
from glassnet.data.task import infer_task
from glassnet.errors import GlassnetError, Notify, ignore, listed
from glassnet.io.partitions import Partitions
from glassnet.io.raw_table import RawTable
from glassnet.io.text import is_missing_value
from glassnet.options import as_typed

_MOST_WASTED = 0.25  # of a sample, on rows whose target turns out to be missing


def check_is_name(role: str, name: Any) -> None:
    """Refuse a column's values where its name or position is wanted."""
    if not isinstance(name, str | Integral):
        raise GlassnetError(
            f"{role} must name a column of the table, but its type is {type(name).__name__}; put the values in the"
            " table, and give that column's name"
        )


@dataclass(frozen=True)
class ColumnRoles:
    """Columns as the user gave them or, once they are `found_in` a file, by their exact names."""

    targets: list[str]
    kinds: dict[str, str] = field(default_factory=dict)  # that the user set
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    missing_values: MissingValues = None  # the option

    @classmethod
    def given(
        cls, target: Any, kinds: Mapping[Any, str] | None = None, missing_values: MissingValues = None, **by_role: Any
    ) -> "ColumnRoles":
        """Check the user's arguments. `target` is one column or several; `by_role` has the group, time and weight."""
        targets = list(target) if isinstance(target, list | tuple) else [target]
        by_role = {role: name for role, name in by_role.items() if name is not None}
        for name in targets:
            check_is_name("target", name)
        for role, name in by_role.items():
            check_is_name(role, name)
        by_role = {role: str(name) for role, name in by_role.items()}
        kinds = {str(name): kind for name, kind in (kinds or {}).items()}
        return cls(list(map(str, targets)), kinds, missing_values=missing_values, **by_role)

    @property
    def _by_role(self) -> dict[str, str]:
        named = {"group": self.group, "time": self.time, "weight": self.weight}
        return {role: name for role, name in named.items() if name is not None}

    @property
    def expected_names(self) -> list[str]:
        """The columns that were given by name, and not by position. They help to find the header."""
        given = [*self.targets, *self.kinds, *self._by_role.values()]
        return [each for each in given if not re.fullmatch(r"-?\d{1,3}|last", each)]

    def found_in(self, raw: RawTable) -> "ColumnRoles":
        targets = list(dict.fromkeys(map(raw.find_name, self.targets)))
        kinds = {raw.find_name(name): kind for name, kind in self.kinds.items()}
        by_role = {role: raw.find_name(name) for role, name in self._by_role.items()}
        for name in targets:
            if name in kinds:
                cure = f"use {as_typed('task')} for it, not {as_typed('column_kinds')}"
                raise GlassnetError(f"{name!r} is the target; {cure}")
        for role, name in by_role.items():
            if name in targets:
                raise GlassnetError(f"{name!r} is the target; give {as_typed(role)} another column")
        return ColumnRoles(targets, kinds, missing_values=self.missing_values, **by_role)

    def sample(self, table: RawTable | Partitions[RawTable], notify: Notify, mapper: Mapper) -> Sample[RawTable]:
        """Return a small table whole, or a sample of a large one's labelled rows that has every class."""
        if isinstance(table, RawTable):
            return Sample.whole(table)
        if not self.targets:
            return draw_sample(table, None, notify, mapper)
        sample = draw_sample(table, partial(self._target_table, {}), notify, mapper)
        missing = self._common_missing_spellings(sample.random_rows)
        if missing:
            return draw_sample(table, partial(self._target_table, missing), ignore, mapper)
        return sample

    def _target_table(self, missing: dict[str, set[str]], raw: RawTable) -> Table:
        """Return the target columns, with the `missing` spellings blank. Too many values for labels are numbers."""
        raw = raw.select(list(dict.fromkeys(map(raw.find_name, self.targets))))
        pairs = zip(raw.names, raw.columns, strict=True)
        table = to_table(raw, [name for name, cells in pairs if cells.n_unique() <= 2 * limits.CLASSES.most])
        columns = []
        for column in table.columns:
            blanked = missing.get(column.name)
            if blanked and column.spellings:
                column = replace(column, spellings=["" if each in blanked else each for each in column.spellings])
            columns.append(column)
        return replace(table, columns=columns)

    def _common_missing_spellings(self, sample: RawTable) -> dict[str, set[str]]:
        """Return how each target writes a missing value, if many sampled rows have one. No partition can tell alone."""
        if not sample.n_rows:
            return {}
        targets = self._target_table({}, sample)
        if not any(is_missing_value(each) for column in targets.columns for each in column.spellings or []):
            return {}
        table = to_table(sample, targets.names)
        missing = {}
        is_missing = np.zeros(sample.n_rows, bool)
        for column in map(table.column, targets.names):
            missing[column.name] = target_reading.missing_spellings(column, table, self._missing_words(column))
            spellings, codes = column.text()
            is_missing |= np.array([each in missing[column.name] for each in spellings])[codes]
        return missing if is_missing.mean() > _MOST_WASTED else {}

    def _missing_words(self, column: Column) -> list[str] | None:
        return listed_codes(self.missing_values, column.name).words

    def _row_counts(self, table: Table) -> Array | None:
        return None if self.weight is None else row_counts(read_weights(table.column(self.weight), table))

    def table(self, raw: RawTable, categorical: Sequence[str]) -> Table:
        """Convert a file's columns. Those that may hold labels keep their spelling."""
        groups = [] if self.group is None else [self.group]
        return to_table(raw, keep_text=[*self.targets, *categorical, *groups])

    def infer_task(self, table: Table) -> tuple[str, str]:
        """Return the task that the targets suggest, and the reason."""
        counts = self._row_counts(table)
        reasons = dict(
            infer_task(table.column(name), table, counts, listed_codes(self.missing_values, name))
            for name in self.targets
        )
        if len(reasons) > 1:
            raise GlassnetError(
                f"of {listed(self.targets)}, some look like classes and some like numbers; set {as_typed('task')},"
                " or train a model for each"
            )
        [(task, reason)] = reasons.items()
        return task, reason

    def dataset(self, table: Table, task: str, notify: Notify) -> Dataset:
        """Split a table into its inputs and its targets, weights, groups and times."""
        columns = [table.column(name) for name in self.targets]
        counts = self._row_counts(table)
        targets = [
            target_reading.read_targets(column, table, task, notify, counts, self._missing_words(column))
            for column in columns
        ]
        return self.with_roles(Dataset(table.without(*columns), targets), table)

    def read_partition(
        self, template: Table, schema: InputSchema, targets: Sequence[TargetSummary], raw: RawTable
    ) -> Dataset:
        """Read a partition as the sample was read. Only the columns that are needed are converted."""
        needed = dict.fromkeys([*schema.used, *self.targets, *self._by_role.values()])
        keep_text = [*schema.categorical, *(each.name for each in targets if isinstance(each, ClassTarget))]
        if self.group is not None:
            keep_text.append(self.group)
        table = to_table(raw.select(list(needed)), keep_text, template)
        values = []
        for target in targets:
            column = table.column(target.name)
            if isinstance(target, NumericTarget):
                values.append(target_reading.read_known_numbers(target, column, table).within(target.usual_range))
                continue
            values.append(target_reading.read_known_targets(target, column, table, ignore))
            if values[-1].n_classes > len(target.labels):
                raise target_reading.too_many_classes(target.name)
        return self.with_roles(Dataset(table, values), table)

    def with_roles(self, data: Dataset, table: Table) -> Dataset:
        """Return a dataset with the weights, groups and times that are in a table of the same rows."""

        def column(name: str | None) -> Column | None:
            return None if name is None else table.column(name)

        weight = column(self.weight)
        group = column(self.group)
        time = column(self.time)
        return replace(
            data,
            weights=read_weights(weight, table) if weight else None,
            groups=read_groups(group, table) if group else None,
            times=read_times(time, table) if time else None,
        )
