"""How `train` gets its scores: the split or the test file, and what might flatter them."""

from dataclasses import replace

import numpy as np

from glassnet.cli.needs import Needs
from glassnet.cli.printing import notify
from glassnet.cli.roles import Roles
from glassnet.errors import GlassnetError, counted, listed
from glassnet.tables.cells import Cells
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import settled
from glassnet.tables.kinds import Reading, is_named_as_id, read_levels
from glassnet.tables.matching import match_columns
from glassnet.tables.table import Table
from glassnet.tables.ties import read_times
from glassnet.training.tabular.repeats import row_hashes, with_copies_grouped
from glassnet.training.tabular.scoring import Split, scoring_splits

_FEWEST_GROUPS_HINTED = 20


def plan_splits(data: Dataset, readings: list[Reading], roles: Roles, seed: int) -> tuple[list[Split], str]:
    """The splits, and their method in words."""
    tied = with_copies_grouped(data, readings)
    splits = scoring_splits(tied, seed)
    if roles.time:
        return splits, f"the latest by {roles.time!r}" + f", of new {roles.group!r} groups" * bool(roles.group)
    if tied.groups is not None and not roles.group and splits:
        copies = counted(len(data) - len(np.unique(tied.groups)), "row")
        notify(f"Found {copies} that repeat others. Copies stay on one side of each split.")
    method = f"{len(splits)}-fold cross-validation" if len(splits) > 1 else "a held-out fifth"
    return splits, method + f", with each {roles.group!r} on one side" * bool(roles.group)


def split_hints(table: Table, readings: list[Reading], roles: Roles) -> list[str]:
    """A random split cannot be known to flatter, but some columns make it likely."""
    hints = []
    for column in table.columns if not (roles.group or roles.time) else []:
        if is_named_as_id(column.name) and _FEWEST_GROUPS_HINTED <= len(np.unique(column.values)) < 0.7 * table.rows:
            hints = [f"Values of {column.name!r} repeat. If new rows will have new ones, score that with --group."]
            break
    if not roles.time and (dates := [each.name for each in readings if each.kind == "date"]):
        hints.append(f"Rows are dated by {listed(dates, 2)}. If the model is for later rows, score that with --time.")
    return hints


def read_test(cells: Cells, source: str, data: Dataset, readings: list[Reading], roles: Roles) -> Dataset:
    """Any mistake in the file shows now, and not after training. `data` is not yet settled."""
    names, used = data.table.names, [each for each in readings if each.kind != "ignore"]
    kinds = {each.name: "category" if each.name == roles.group else each.kind for each in readings}
    needs = Needs(kinds, data.table.is_named, [each.summary(data.weights) for each in data.answers])
    test = needs.dataset(cells, source)

    def aligned(table: Table, wanted: list[str]) -> Table:
        found = match_columns(names, data.table.is_named, wanted, table, lambda notice: None, takes_gaps=True)
        return replace(table, columns=found)

    try:
        test.answered_rows(lambda notice: None)
        ours, theirs = (settled(aligned(each.table, [each.name for each in used]), used) for each in (data, test))
        overlaps = {"have the inputs of a training row": np.isin(row_hashes(theirs, used), row_hashes(ours, used))}
        group, time = test.table.find([roles.group or "", roles.time or ""])
        if roles.group and group:
            known = set(read_levels(data.table.column(roles.group), keeps_case=False)[0]) - {""}
            levels, codes = read_levels(group, keeps_case=False)
            overlaps[f"share their {roles.group!r} with training"] = np.array([each in known for each in levels])[codes]
        if data.times is not None and time:
            overlaps["are no later than training's last"] = read_times(time, test.table) <= data.times.max()
    except GlassnetError as error:
        raise GlassnetError(f"{source}: {error}") from None
    for overlap, rows in overlaps.items():
        if rows.any():
            notify(
                f"In {source}, {rows.sum():,} of {counted(len(test), 'row')} {overlap}. That may flatter the scores."
            )
    return test
