"""What a model needs of a table, and finding those columns in a new one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError, Notify, counted, listed


@dataclass(frozen=True)
class InputSchema:
    names: list[str]  # of all the input columns in training, in order
    used: Sequence[str]  # those that the model reads
    categorical: Sequence[str]  # those that it reads as they are spelt, even if they look like numbers
    is_named: bool
    allows_missing: bool = True
    with_role: Sequence[str] = ()  # those that held the weights or the groups, which new rows need not have
    # Given a used column's name, the share of some rows in which a column is unlike that one was in training.
    unfamiliar_share: Callable[[str, Column, Table], float] | None = None

    @property
    def without_roles(self) -> list[str]:
        return [name for name in self.names if name not in self.with_role]

    def match(self, table: Table, notify: Notify) -> list[Column]:
        """Return the table's column for each of those that are used: by name if both have names, else by position."""
        found: list[Column | None] = list(table.columns)
        if self.is_named and table.is_named:
            found = table.find(self.names)
        elif len(found) != len(self.names):
            raise GlassnetError(
                f"got {counted(len(found), 'column')}, but the model was trained on {len(self.names)};"
                " where either has no column names, they are matched by position"
            )
        elif self.is_named != table.is_named:
            side, names = ("training", self.names) if self.is_named else ("this table", table.names)
            notify(f"Columns are matched by position, since only {side} had names: {listed(names, 4)}.")

        by_name = {name: column for name, column in zip(self.names, found, strict=True) if column is not None}
        absent = [name for name in self.used if name not in by_name]
        if not absent:
            return [by_name[name] for name in self.used]
        message = f"the data lacks {counted(len(absent), 'column')} that the model needs: {listed(absent)};"
        message += " add it" if len(absent) == 1 else " add them"
        if self.allows_missing:
            message += ", even if empty"
        matched = set(found)
        unused = [column.name for column in table.columns if column not in matched]
        if unused:
            message += f" (not used: {listed(unused, 4)})"
        raise GlassnetError(message)
