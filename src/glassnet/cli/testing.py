"""How `train` gets its scores: the split or the test file, and what might flatter them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from glassnet.cli.needs import Needs
from glassnet.cli.printing import notify
from glassnet.cli.roles import Roles
from glassnet.cli.sources import Source
from glassnet.errors import GlassnetError, counted, listed
from glassnet.model import Model
from glassnet.tables.cells import Cells
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import Encoder, settled
from glassnet.tables.kinds import Reading, is_named_as_id, read_levels
from glassnet.tables.matching import match_columns
from glassnet.tables.table import Column, Notify, Table, unheard
from glassnet.tables.ties import read_groups, read_times
from glassnet.training.tabular.repeats import find_repeats, row_hashes
from glassnet.training.tabular.scoring import Split, Trial, scoring_splits

_FEWEST_GROUPS_HINTED = 20


@dataclass(frozen=True, eq=False)
class Testing:
    data: Dataset  # settled
    method: str  # in words
    splits: list[Split]
    test: Callable[[Model], Trial] | None
    hints: list[str]  # at a more honest split


def plan_testing(data: Dataset, readings: list[Reading], roles: Roles, test: Source | None, seed: int) -> Testing:
    ready = replace(data, table=settled(data.table, readings))
    if test:
        return Testing(ready, test.name, [], _read_test(test, data, ready.table, readings, roles), [])
    splits, method = _plan_splits(ready, readings, roles, data.table.column(roles.time) if roles.time else None, seed)
    return Testing(ready, method, splits, None, _split_hints(data.table, readings, roles))


def _plan_splits(
    data: Dataset, readings: list[Reading], roles: Roles, time: Column | None, seed: int
) -> tuple[list[Split], str]:
    """The splits, and their method in words. `time` is that column as the file has it."""
    repeats = find_repeats(data, readings)
    splits = scoring_splits(data, repeats.copies, seed)
    if not splits:
        return [], ""
    is_sample = data.table.stride > 1
    if repeats.rows:
        done = "Copies stay on one side of each split."
        if repeats.copies is None:
            done = "The columns have so few values that new rows will repeat too, so these are split like any others."
        notify(f"Found {counted(repeats.rows, 'repeated row')}{' in the sample' * is_sample}. {done}")
    if (fewest := min(len(split.seen) for split in splits)) < len(data) / 2:
        rows = f"{fewest:,} of {len(data):,} {'sampled ' * is_sample}rows"
        notify(f"The split is uneven: scoring trains on only {rows}, and may be too harsh.")
    for answers in [] if is_sample else data.answers:
        unmet = [np.setdiff1d(answers.values[unseen], answers.values[seen]) for seen, unseen in splits]
        if answers.labels is not None and data.has_ties and len(labels := np.unique(np.concatenate(unmet))):
            notify(f"Counted as wrong: {listed(answers.labels[labels], 3)}, where it lies on the scored side alone.")
    if time and data.times is not None:
        spellings, codes = time.text()
        first = splits[0].unseen[data.times[splits[0].unseen].argmin()]
        method = f"{time.name!r} from {spellings[codes[first]].removesuffix('T00:00:00')}"
        return splits, method + (f", in new {roles.group!r} groups" if roles.group else "")
    method = f"{len(splits)}-fold cross-validation" if len(splits) > 1 else "a held-out fifth"
    return splits, method + (f", with each {roles.group!r} on one side" if roles.group else "")


def _split_hints(table: Table, readings: list[Reading], roles: Roles) -> list[str]:
    """A random split cannot be known to flatter, but some columns make it likely."""
    hints = []
    for column in table.columns if not (roles.group or roles.time) else []:
        if is_named_as_id(column.name) and _FEWEST_GROUPS_HINTED <= len(np.unique(column.values)) < 0.7 * table.rows:
            hints = [f"Values of {column.name!r} repeat. If new rows will have new ones, score that with --group."]
            break
    if not roles.time and (dates := [each.name for each in readings if each.kind == "date"]):
        hints.append(f"Rows are dated by {listed(dates, 2)}. If the model is for later rows, score that with --time.")
    return hints


def _read_test(
    file: Source, data: Dataset, ready: Table, readings: list[Reading], roles: Roles
) -> Callable[[Model], Trial]:
    """Any mistake in the file shows now, and not after training. `ready` is the training table, settled."""
    names, used = data.table.names, [each for each in readings if each.kind != "ignore"]
    kinds = {each.name: "category" if each.name == roles.group else each.kind for each in readings}
    needs = Needs(kinds, data.table.is_named, [each.summary(data.weights) for each in data.answers])
    source = file.name

    def read(cells: Cells, hear: Notify) -> Dataset:
        test = needs.dataset(cells, hear, source)
        [group] = test.table.find([roles.group or ""])
        return replace(test, groups=read_groups(group, cells.places)) if roles.group and group else test

    test = read(file.cells, file.notify)

    def aligned(table: Table) -> Table:
        found = match_columns(names, ready.is_named, [each.name for each in used], table, unheard, takes_gaps=True)
        return replace(table, columns=found)

    try:
        test.answered_rows(unheard)
        ours, theirs = aligned(ready), settled(aligned(test.table), used)
        # Some mistakes show only beside training's own values, so encode a row as the model will.
        next(Encoder.fit(ours, used, bins=0).encode(theirs, np.float64, unheard, block=1))
        overlaps = {"have the inputs of a training row": np.isin(row_hashes(theirs, used), row_hashes(ours, used))}
        group, time = test.table.find([roles.group or "", roles.time or ""])
        if unchecked := [name for name, found in ((roles.group, group), (roles.time, time)) if name and not found]:
            notify(f"{source} lacks {listed(unchecked)}, so its overlap with training is unknown.")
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
            count = f"{rows.sum():,} of {counted(len(test), 'sampled row' if file.survey else 'row')}"
            notify(f"In {source}, {'at least ' * (ready.stride > 1)}{count} {overlap}. That may flatter the scores.")
    return lambda model: file.trial(model, test, read)
