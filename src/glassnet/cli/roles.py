"""Which of a file's columns plays which part: in training, and for a model that is already trained."""

from collections.abc import Sequence
from dataclasses import dataclass

from glassnet.cli.printing import notify
from glassnet.errors import GlassnetError, listed
from glassnet.tables import targets
from glassnet.tables.cells import Cells
from glassnet.tables.dataset import Dataset
from glassnet.tables.table import Table, find_names, numbered_name
from glassnet.tables.targets import Classes, Target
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
        return [*self.targets, *self.kinds, *filter(None, [self.group, self.time])]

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


@dataclass(frozen=True)
class Needs:
    """What a model asks of a new file."""

    names: list[str]
    is_named: bool
    category_names: list[str]
    targets: Sequence[Target]

    @property
    def header_names(self) -> list[str]:
        return [*self.names, *(target.name for target in self.targets)] if self.is_named else []

    def inputs(self, cells: Cells, carried: Sequence[str] = ()) -> Table:
        """Where columns are matched by position, any targets and carried columns may stand among them."""
        spare = [name for name in self._answer_names(cells) if name is not None]
        spare += carried if len(cells.names) > len(self.names) + len(spare) else []
        return self._read(cells, spare, keep_text=[])[0]

    def dataset(self, cells: Cells, source: str, target: str | None = None) -> Dataset:
        """`target` is the column with the answers, if it is not the one that training had."""
        names = []
        for learned, name in zip(
            self.targets, [cells.name_of(target)] if target else self._answer_names(cells), strict=True
        ):
            if name is None:
                cure = ", or name it with --target" * (len(self.targets) == 1)
                raise GlassnetError(f"{source} has no column {learned.name!r} with the answers; add it{cure}")
            names.append(name)
        inputs, whole = self._read(cells, names, keep_text=names if isinstance(self.targets[0], Classes) else [])
        pairs = zip(self.targets, map(whole.column, names), strict=True)
        return Dataset(inputs, [targets.answers_for(learned, column, whole, notify) for learned, column in pairs])

    def _answer_names(self, cells: Cells) -> list[str | None]:
        names = [target.name for target in self.targets]
        if not self.is_named and len(cells.names) == len(self.names) + len(names):  # laid out as in training
            places = {numbered_name(at): name for at, name in enumerate(cells.names, 1)}
            if all(name in places for name in names):
                return [places[name] for name in names]
        return find_names([*names, *self.names], cells.names)[: len(names)] if cells.has_header else [None] * len(names)

    def _read(self, cells: Cells, spare: list[str], keep_text: list[str]) -> tuple[Table, Table]:
        """The columns to predict from, and all of them."""
        if self.is_named and cells.has_header:
            whole = cells.table([*keep_text, *self.category_names])
            return whole, whole
        categories, inputs = set(self.category_names), [name for name in cells.names if name not in spare]
        whole = cells.table(
            keep_text + [new for old, new in zip(self.names, inputs, strict=False) if old in categories]
        )
        return whole.without(*map(whole.column, spare)), whole
