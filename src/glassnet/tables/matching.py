"""Finding a model's columns in a new table."""

from glassnet.errors import GlassnetError, counted, listed
from glassnet.tables.table import Column, Notify, Table


def match_columns(
    names: list[str], is_named: bool, needed: list[str], table: Table, notify: Notify, *, takes_gaps: bool
) -> list[Column]:
    """The table's column for each of the `needed` among a model's `names`: by name where both have names."""
    found: list[Column | None] = list(table.columns)
    if is_named and table.is_named:
        found = table.find(names)
    elif len(found) != len(names):
        raise GlassnetError(
            f"got {counted(len(found), 'column')}, but the model was trained on {len(names)};"
            " where either has no column names, they are matched by position"
        )
    elif is_named != table.is_named:
        side, given = ("training", names) if is_named else ("this table", table.names)
        notify(f"Columns are matched by position, since only {side} had names: {listed(given, 4)}.")
    by_name = {name: column for name, column in zip(names, found, strict=True) if column is not None}
    if missing := [name for name in needed if name not in by_name]:
        matched = set(found)
        unused = [column.name for column in table.columns if column not in matched]
        raise GlassnetError(
            f"the data lacks {counted(len(missing), 'column')} that the model needs: {listed(missing)};"
            f" add {'it' if len(missing) == 1 else 'them'}{', even if empty' * takes_gaps}"
            + (f" (not used: {listed(unused, 4)})" if unused else "")
        )
    return [by_name[name] for name in needed]
