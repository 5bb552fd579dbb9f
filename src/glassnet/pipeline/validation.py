"""What `train` scores on: splits of the table, or a test file. Also the notices of what may flatter those scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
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


@dataclass(frozen=True)
class Scoring:
    """Where the scores come from: either splits of the training table's sample, or a test file."""

    roles: ColumnRoles
    splits: list[Split] = field(default_factory=list)
    first_test_time: str | None = None  # as the file has it
    test_name: str | None = None
    predict_test: Callable[[Model], FoldPredictions] | None = None

    def describe(self, plan: ValidationPlan[Any]) -> str:
        """Return how the test rows were chosen, in words."""
        group = self.roles.group
        if self.test_name:
            return self.test_name
        if self.first_test_time:
            method = f"{self.roles.time!r} from {self.first_test_time}"
            return f"{method}, in new {group!r} groups" if group else method
        if len(plan.holdouts) > 1:
            method = f"{len(plan.holdouts)}-fold cross-validation"
        elif plan.test_share:
            method = f"a {100 * plan.test_share:.2g}% test split"
        else:
            method = "a test split"
        return f"{method}, grouped by {group!r}" if group else method


def score_by_splits(
    dataset: Dataset, sample: Dataset, encoder: TableEncoder, roles: ColumnRoles, seed: int, notify: Notify
) -> Scoring:
    """Choose the splits. `dataset` is the rows as they were read, and `sample` is the same rows parsed."""
    duplicates = find_duplicates(sample, encoder)
    chosen = splits.scoring_splits(sample, duplicates.groups, seed)
    if not chosen:
        return Scoring(roles)
    for notice in [*_split_notices(sample, chosen, duplicates), *_suggestions(dataset.table, encoder, roles)]:
        notify(notice)
    if roles.time is None or dataset.times is None:
        return Scoring(roles, chosen)
    test_rows = chosen[0].test
    first_row = test_rows[dataset.times[test_rows].argmin()]
    spellings, codes = dataset.table.column(roles.time).text()
    return Scoring(roles, chosen, spellings[codes[first_row]].removesuffix("T00:00:00"))


def _split_notices(sample: Dataset, chosen: list[Split], duplicates: Duplicates) -> Iterator[str]:
    is_sample = sample.table.is_sample
    if duplicates.n_rows:
        found = counted(duplicates.n_rows, "duplicate row") + (" in the sample" if is_sample else "")
        if duplicates.groups is None:
            done = "The columns have so few values that new rows will repeat too, so these are split like any others."
        else:
            done = "Duplicates stay on one side of each split."
        yield f"Found {found}. {done}"
    fewest = min(len(split.train) for split in chosen)
    if fewest < len(sample) / 2:
        rows = f"{fewest:,} of {len(sample):,} {'sampled rows' if is_sample else 'rows'}"
        yield f"The split is uneven: scoring trains on only {rows}, and may be too harsh."
    if sample.has_groups_or_times and not is_sample:
        for labels in splits.classes_only_in_test(sample, chosen):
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


def score_by_test_file(
    dataset: Dataset,
    sample: Dataset,
    encoder: TableEncoder,
    roles: ColumnRoles,
    source: Sample[RawTable],
    name: str,
    caution: Notify,
    notify: Notify,
    progress: bool | str,
) -> Scoring:
    """Check a test file now, and not after training. `caution` gets the notices that bear on the scores."""
    schema = encoder.schema
    if roles.group:
        schema = replace(schema, categorical=[*schema.categorical, roles.group])
    reader = NewRowReader(schema, [each.summarize(sample.weights) for each in sample.targets])

    def read(raw: RawTable, notify: Notify, template: Table | None) -> Dataset:
        test = replace(reader, template=template).dataset(raw, notify, name)
        group, weight = test.table.find([roles.group or "", roles.weight or ""])
        present = ColumnRoles([], group=roles.group if group else None, weight=roles.weight if weight else None)
        with prefixing_errors(name):
            return present.with_roles(test, test.table)

    test = read(source.block, source.for_counts(caution), None)
    with prefixing_errors(name):
        test.usable_rows(ignore)
        overlaps = _find_overlaps(test, dataset, sample, encoder, roles)

    wanted = [each for each in (roles.group, roles.time) if each]
    absent = [each for each, found in zip(wanted, test.table.find(wanted), strict=True) if not found]
    if absent:
        caution(f"{name} lacks {listed(absent)}, so its overlap with training is unknown.")
    if roles.weight and test.weights is None:
        caution(f"{name} lacks {roles.weight!r}, so its rows weigh the same in the scores.")
    for overlap, is_overlapping in overlaps.items():
        if is_overlapping.any():
            count = f"{is_overlapping.sum():,} of {counted(len(test), 'row' if source.is_whole else 'sampled row')}"
            if sample.table.is_sample:
                count = f"at least {count}"
            caution(f"In {name}, {count} {overlap}. That may flatter the scores.")

    def predict_test(model: Model) -> FoldPredictions:
        return predict_test_rows(model, source, test, read, notify, progress)

    return Scoring(roles, test_name=name, predict_test=predict_test)


def _find_overlaps(
    test: Dataset, dataset: Dataset, sample: Dataset, encoder: TableEncoder, roles: ColumnRoles
) -> dict[str, Array]:
    """Return which test rows have something in common with training, by the words for it."""
    used = replace(encoder, columns=encoder.used)
    train_table = replace(sample.table, columns=encoder.schema.match(sample.table, ignore))
    pairs = zip(used.columns, encoder.schema.match(test.table, ignore), strict=True)
    columns = [replace(each.parse(column, test.table), name=each.name) for each, column in pairs]
    test_table = replace(test.table, columns=columns, is_named=encoder.is_named)
    # Some mistakes show only beside training's own values, so read the columns as the model will.
    fitted = used.learn(replace(sample, table=train_table)).fit(train_table, EncoderContext(n_bins=0))
    fitted.extract(test_table, ignore)

    overlaps = {"have the inputs of a training row": np.isin(hash_rows(test_table, used), hash_rows(train_table, used))}
    group, time = test.table.find([roles.group or "", roles.time or ""])
    if roles.group and group:
        is_shared = leakage.shares_group(group, dataset.table.column(roles.group))
        overlaps[f"share their {roles.group!r} with training"] = is_shared
    if dataset.times is not None and time:
        overlaps["are no later than training's last"] = read_times(time, test.table) <= dataset.times.max()
    return overlaps
