"""Which of a file's columns plays which part in training."""

import re
from dataclasses import dataclass

from glassnet.cli.printing import notify
from glassnet.errors import GlassnetError, listed
from glassnet.tables import targets
from glassnet.tables.cells import Cells
from glassnet.tables.dataset import Dataset
from glassnet.tables.table import Table
from glassnet.tables.ties import read_groups, read_times


@dataclass(frozen=True)
class Roles:
    """Columns as the user gave them or, once they are `found_in` a file, by their exact names."""

    targets: list[str]
    kinds: dict[str, str]
    group: str | None = None
    time: str | None = None

    @classmethod
    def parse(cls, targets: list[str], kinds: list[str], group: str | None = None, time: str | None = None) -> "Roles":
        if malformed := [each for each in kinds if "=" not in each]:
            raise GlassnetError(f"cannot read --kind {malformed[0]!r}; write it like zip=category")
        return cls(targets, {name: kind for name, _, kind in (each.rpartition("=") for each in kinds)}, group, time)

    @property
    def names(self) -> list[str]:
        """Those that cannot be positions."""
        given = [*self.targets, *self.kinds, *filter(None, [self.group, self.time])]
        return [each for each in given if not re.fullmatch(r"-?\d{1,3}|last", each)]

    def found_in(self, cells: Cells) -> "Roles":
        group, time = (None if each is None else cells.name_of(each) for each in (self.group, self.time))
        kinds = {cells.name_of(name): kind for name, kind in self.kinds.items()}
        found = Roles(list(dict.fromkeys(map(cells.name_of, self.targets))), kinds, group, time)
        for name in found.targets:
            if name in kinds:
                raise GlassnetError(f"{name!r} is the target; use --task for it, not --kind")
            if name in (group, time):
                raise GlassnetError(f"{name!r} is the target; give --{'group' if name == group else 'time'} another")
        return found

    def table(self, cells: Cells) -> Table:
        categories = [name for name, kind in self.kinds.items() if kind == "category"]
        return cells.table(keep_text=[*self.targets, *categories, *filter(None, [self.group])])

    def dataset(self, table: Table, task: str | None) -> tuple[Dataset, str]:
        """The rows that can be learned from, and a notice of the task."""
        columns, because = list(map(table.column, self.targets)), ""
        if task is None:
            tasks = dict(targets.infer_task(column, table) for column in columns)
            if len(tasks) > 1:
                raise GlassnetError(
                    f"of {listed(self.targets)}, some look like classes and some like numbers;"
                    " set --task, or train apart"
                )
            [(task, reason)] = tasks.items()
            because = f", because {reason}" * (len(columns) == 1) + " (--task overrides this)"
        answers = [targets.read_answers(column, table, task, notify) for column in columns]
        groups = None if self.group is None else read_groups(table.column(self.group))
        times = None if self.time is None else read_times(table.column(self.time), table)
        classes = f" into {answers[0].classes:,} classes" if answers[0].classes and len(answers) == 1 else ""
        notice = f"Task: {task} of {listed(self.targets)}{classes}{because}."
        return Dataset(table.without(*columns), answers, groups=groups, times=times).learnable(notify), notice
