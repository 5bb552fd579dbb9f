"""Which of a file's columns plays which part in training."""

import re
from dataclasses import dataclass, replace

from glassnet.cli.printing import notify
from glassnet.cli.sources import Source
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

    def read(self, source: Source, task: str | None) -> tuple[Table, Dataset, str]:
        """Its whole table, the rows that can be learned from, and a notice of the task."""
        table = self.table(source.cells)
        task, because = (task, "") if task else self._task(table)
        if source.survey and task == "regression":
            table = self.table(source.survey.drawn)
        columns = list(map(table.column, self.targets))
        answers = [targets.read_answers(column, table, task, notify) for column in columns]
        classes = f" into {answers[0].classes:,} classes" if answers[0].classes and len(answers) == 1 else ""
        notice = f"Task: {task} of {listed(self.targets)}{classes}{because}."
        return table, self.tied(Dataset(table.without(*columns), answers), table).learnable(source.notify), notice

    def table(self, cells: Cells) -> Table:
        categories = [name for name, kind in self.kinds.items() if kind == "category"]
        return cells.table(keep_text=[*self.targets, *categories, *filter(None, [self.group])])

    def tied(self, data: Dataset, table: Table) -> Dataset:
        groups = None if self.group is None else read_groups(table.column(self.group), table.places)
        times = None if self.time is None else read_times(table.column(self.time), table)
        return replace(data, groups=groups, times=times)

    def _task(self, table: Table) -> tuple[str, str]:
        """And the words that give its reason."""
        tasks = dict(targets.infer_task(table.column(name), table) for name in self.targets)
        if len(tasks) > 1:
            raise GlassnetError(
                f"of {listed(self.targets)}, some look like classes and some like numbers; set --task, or train apart"
            )
        [(task, reason)] = tasks.items()
        return task, f", because {reason}" * (len(self.targets) == 1) + " (--task overrides this)"
