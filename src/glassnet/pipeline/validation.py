"""What `train` scores on: splits of the table, or a test file. Also the notices of what may flatter those scores."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset, read_times
from glassnet.data.new_rows import NewRowReader
from glassnet.data.roles import ColumnRoles
from glassnet.data.sampling import Sample
from glassnet.data.table import Table
from glassnet.errors import Notify, counted, ignore, listed, prefixing_errors
from glassnet.evaluation import leakage, splits
from glassnet.evaluation.duplicates import Duplicates, find_duplicates, hash_rows
from glassnet.evaluation.metrics import FoldPredictions
from glassnet.evaluation.splits import Split
from glassnet.io.raw_table import RawTable
from glassnet.model import Model
from glassnet.options import as_typed
from glassnet.pipeline.reading import predict_test_rows
from glassnet.preprocessing.base import EncoderContext
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.training.tabular.data import ValidationPlan


def choose_splits(
    dataset: Dataset, parsed: Dataset, encoder: TableEncoder, roles: ColumnRoles, seed: int, caution: Notify
) -> list[Split]:
    """Return the splits to score on. `dataset` is the rows as they were read, and `parsed` is the same rows."""
    duplicates = find_duplicates(parsed, encoder)
    chosen = splits.scoring_splits(parsed, duplicates.groups, seed)
    if chosen:
        for notice in [*_split_notices(parsed, chosen, duplicates), *_suggestions(dataset.table, encoder, roles)]:
            caution(notice)
    return chosen


def describe_splits(chosen: list[Split], plan: ValidationPlan[Any], dataset: Dataset, roles: ColumnRoles) -> str:
    """Return how the test rows were chosen, in words."""
    if chosen and roles.time and dataset.times is not None:
        test_rows = chosen[0].test
        first_row = test_rows[dataset.times[test_rows].argmin()]
        spellings, codes = dataset.table.column(roles.time).text()
        first_time = re.sub(r"(T00:00:00|(?<=:\d\d))(\.0+)?$", "", spellings[codes[first_row]])
        method = f"{roles.time!r} from {first_time}"
        return f"{method}, in new {roles.group!r} groups" if roles.group else method
    if len(plan.holdouts) > 1:
        method = f"{len(plan.holdouts)}-fold cross-validation"
    elif plan.test_share:
        method = f"a {100 * plan.test_share:.2g}% test split"
    else:
        method = "a test split"
    return f"{method}, grouped by {roles.group!r}" if roles.group else method


def _split_notices(parsed: Dataset, chosen: list[Split], duplicates: Duplicates) -> Iterator[str]:
    is_sample = parsed.table.is_sample
    if duplicates.n_rows:
        found = counted(duplicates.n_rows, "duplicate row") + (" in the sample" if is_sample else "")
        if duplicates.groups is None:
            done = "The columns have so few values that new rows will repeat too, so these are split like any others."
        else:
            done = "Duplicates stay on one side of each split."
        yield f"Found {found}. {done}"
    fewest = min(len(split.train) for split in chosen)
    if fewest < len(parsed) / 2:
        rows = f"{fewest:,} of {len(parsed):,} {'sampled rows' if is_sample else 'rows'}"
        yield f"The split is uneven: scoring trains on only {rows}, and may be too harsh."
    if parsed.has_groups_or_times and not is_sample:
        for labels in splits.classes_only_in_test(parsed, chosen):
            if len(labels):
                yield f"Counted as wrong: {listed(labels, 3)}, where only the test rows have it."


def _suggestions(table: Table, encoder: TableEncoder, roles: ColumnRoles) -> Iterator[str]:
    """A random split cannot be known to flatter, but some columns make it likely."""
    if roles.time:
        return
    name = None if roles.group else leakage.repeating_id(table)
    if name:
        yield f"Values of {name!r} repeat. If new rows will have new ones, score that with {as_typed('group', name)}."
    dates = [column.name for column in encoder.columns if column.is_temporal]
    if dates:
        option = as_typed("time", dates[0])
        yield f"Rows are dated by {listed(dates, 2)}. If the model is for later rows, score that with {option}."


def prepare_test_table(
    source: Sample[RawTable],
    name: str,
    dataset: Dataset,
    parsed: Dataset,
    encoder: TableEncoder,
    roles: ColumnRoles,
    caution: Notify,
) -> Callable[[Model, Notify, bool | str], FoldPredictions]:
    """Check a test table now, and not after training. Return the function that predicts it with a model."""
    schema = encoder.schema
    if roles.group:
        schema = replace(schema, categorical=[*schema.categorical, roles.group])
    reader = NewRowReader(schema, [each.summarize(parsed.weights) for each in parsed.targets])

    def read(raw: RawTable, notify: Notify, template: Table | None) -> Dataset:
        test = replace(reader, template=template).dataset(raw, notify, name)
        present = ColumnRoles([], group=_if_in(test.table, roles.group), weight=_if_in(test.table, roles.weight))
        with prefixing_errors(name):
            return present.with_roles(test, test.table)

    test = read(source.block, source.for_counts(caution), None)
    with prefixing_errors(name):
        test.usable_rows(ignore)
        overlaps = _find_overlaps(test, dataset, parsed, encoder, roles)

    absent = [each for each in (roles.group, roles.time) if each and not _if_in(test.table, each)]
    if absent:
        caution(f"{name} lacks {listed(absent)}, so its overlap with training is unknown.")
    if roles.weight and test.weights is None:
        caution(f"{name} lacks {roles.weight!r}, so its rows weigh the same in the scores.")
    for overlap, is_overlapping in overlaps.items():
        if is_overlapping.any():
            count = f"{is_overlapping.sum():,} of {counted(len(test), 'row' if source.is_whole else 'sampled row')}"
            if parsed.table.is_sample:
                count = f"at least {count}"
            caution(f"In {name}, {count} {overlap}. That may flatter the scores.")

    def predict_test(model: Model, notify: Notify, progress: bool | str) -> FoldPredictions:
        return predict_test_rows(model, source, test, read, notify, progress)

    return predict_test


def _if_in(table: Table, name: str | None) -> str | None:
    """Return the name, if the table has such a column."""
    return name if name and table.find([name])[0] else None


def _find_overlaps(
    test: Dataset, dataset: Dataset, parsed: Dataset, encoder: TableEncoder, roles: ColumnRoles
) -> dict[str, Array]:
    """Return which test rows have something in common with training, by the words for it."""
    used = replace(encoder, columns=encoder.used)
    train_table = replace(parsed.table, columns=encoder.schema.match(parsed.table, ignore))
    pairs = zip(used.columns, encoder.schema.match(test.table, ignore), strict=True)
    columns = [replace(each.parse(column, test.table), name=each.name) for each, column in pairs]
    test_table = replace(test.table, columns=columns, is_named=encoder.is_named)
    # Some mistakes show only beside training's own values, so read the columns as the model will.
    fitted = used.learn(replace(parsed, table=train_table)).fit(train_table, EncoderContext(n_bins=0))
    fitted.extract(test_table, ignore)

    overlaps = {"have the inputs of a training row": np.isin(hash_rows(test_table, used), hash_rows(train_table, used))}
    if group := _if_in(test.table, roles.group):
        is_shared = leakage.shares_group(test.table.column(group), dataset.table.column(group))
        overlaps[f"share their {group!r} with training"] = is_shared
    if dataset.times is not None and (time := _if_in(test.table, roles.time)):
        test_times = read_times(test.table.column(time), test.table)
        overlaps["are no later than training's last"] = test_times <= dataset.times.max()
    return overlaps
