"""What a model needs of a table, and finding those columns in a new one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError, Notify, counted, listed

# How much of a table shows whether its columns are in their places.
CHECKED_ROWS = 200
_CHECKED_COLUMNS = 15  # at each end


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

    def matches_names(self, names: Sequence[str] | None) -> bool:
        """Return whether a table with these names goes by them. Made-up ones count only if they are the model's."""
        return names is not None and (self.is_named or list(names) in (self.names, self.without_roles))

    def match(self, table: Table, notify: Notify) -> list[Column]:
        """Return the table's column for each of those that are used: by name if both have names, else by position."""
        if _are_positions(table.names) and len(table.names) == len(self.names) and set(table.names) != set(self.names):
            table = replace(table, is_named=False)  # a dataframe that was made of an array
        if self.matches_names(table.names if table.is_named else None):
            found = table.find(self.names)
            by_name = {name: column for name, column in zip(self.names, found, strict=True) if column is not None}
        else:
            by_name = self._match_by_position(table, notify)

        absent = [name for name in self.used if name not in by_name]
        if not absent:
            return [by_name[name] for name in self.used]
        message = f"the data lacks {counted(len(absent), 'column')} that the model needs: {listed(absent)};"
        message += " add it" if len(absent) == 1 else " add them"
        if self.allows_missing:
            message += ", even if empty"
        matched = set(by_name.values())
        unused = [column.name for column in table.columns if column not in matched]
        if unused:
            message += f" (not used: {listed(unused, 4)})"
        raise GlassnetError(message)

    def _match_by_position(self, table: Table, notify: Notify) -> dict[str, Column]:
        names = self.names if len(table.columns) == len(self.names) else self.without_roles
        if len(table.columns) != len(names):
            raise GlassnetError(
                f"got {counted(len(table.columns), 'column')}, but the model was trained on {len(names)};"
                " where either has no column names, they are matched by position"
            )
        by_name = dict(zip(names, table.columns, strict=True))
        if self.is_named == table.is_named:
            return by_name

        side, known = ("training", names) if self.is_named else ("this table", table.names)
        if self.unfamiliar_share and not table.is_partition and table.n_rows:
            unfamiliar_share = self.unfamiliar_share
            rows = table.take(np.arange(min(table.n_rows, CHECKED_ROWS)))
            given = [by_name[name].name for name in self.used]
            self.check_places(given, lambda name, other: unfamiliar_share(name, rows.column(other), rows))
        if not all(map(str.isdecimal, known)):
            notify(f"Columns are matched by position, since only {side} had names: {listed(known, 4)}.")
        return by_name

    def check_places(self, given: Sequence[str], unfamiliar_share: Callable[[str, str], float]) -> None:
        """Refuse columns that are unlike training's where they stand, and like them at one another's places.

        `given` has a table's name for each used column. `unfamiliar_share` takes the model's name and the table's.
        """
        place_of = dict(zip(self.used, given, strict=True))
        misfits = [name for name in self.to_check(self.used) if unfamiliar_share(name, place_of[name]) > 0.5]
        if len(misfits) < 2:  # one may only have new values
            return
        places = [place_of[name] for name in misfits]
        moved = [name for name in misfits if any(unfamiliar_share(name, place) < 0.2 for place in places)]
        if len(moved) >= min(2, len(misfits) - 1):
            raise GlassnetError(
                "the columns are matched by position, but seem shifted or in another order: the values of"
                f" {listed(moved, 3)} stand elsewhere; put them in training's order with no others, or give them the"
                f" model's names ({listed(self.without_roles, 4)})"
            )

    @staticmethod
    def to_check(names: Sequence[str]) -> Sequence[str]:
        """Return enough of these columns to show a shift."""
        if len(names) <= 2 * _CHECKED_COLUMNS:
            return names
        return [*names[:_CHECKED_COLUMNS], *names[-_CHECKED_COLUMNS:]]


def _are_positions(names: Sequence[str]) -> bool:
    """Return whether they are 0, 1, 2 and so on, which pandas gives to columns that have no names."""
    return all(name == str(position) for position, name in enumerate(names))
