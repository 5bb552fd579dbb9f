"""What `train` scores on: splits of the table, or a test file. Also the notices of what may flatter those scores."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset, read_times
from glassnet.data.new_rows import NewRowReader
from glassnet.data.roles import ColumnRoles
from glassnet.data.sampling import Sample
from glassnet.data.table import Column, Table
from glassnet.errors import Notify, counted, ignore, listed, prefixing_errors
from glassnet.evaluation import leakage, splits
from glassnet.evaluation.dated_baseline import dated_baselines
from glassnet.evaluation.duplicates import Duplicates, hash_rows
from glassnet.evaluation.grouping import Grouping
from glassnet.evaluation.metrics import FoldPredictions, Scores, is_clearly_worse
from glassnet.evaluation.related_rows import RelatedRows
from glassnet.evaluation.splits import Split
from glassnet.io.raw_table import RawTable
from glassnet.model import Model
from glassnet.pipeline.reading import predict_test_rows
from glassnet.preprocessing.base import EncoderContext
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.training.tabular.data import TrainingData, ValidationPlan

_MOST_UNDATED = 0.2  # of the rows
_YEAR_NAMES = "year", "yr", "date", "time"


@dataclass(frozen=True, eq=False)
class SplitChoice:
    """The splits to score on. Where the score depends on what new rows will be, there are splits for each kind."""

    main: list[Split] = field(default_factory=list)  # by the user's times, or else keeping any groups whole
    # If groups were found: splits that part them or, beside the user's times, that keep them whole.
    other: list[Split] = field(default_factory=list)
    later: Split | None = None
    date_column: str = ""  # that `later` goes by

    @property
    def every_split(self) -> list[Split]:
        return [*self.main, *self.other, *([self.later] if self.later else [])]


class Test(NamedTuple):
    """Holdouts that stand for one kind of new rows."""

    new_rows: str  # that kind, in words
    method: str
    data: TrainingData[Any]  # set to fit only the ensemble that those rows need
    holdouts: list[Any]
    date_column: str = ""


def choose_splits(
    parsed: Dataset, encoder: TableEncoder, grouping: Grouping, finds_dates: bool, seed: int, caution: Notify
) -> SplitChoice:
    duplicates = grouping.duplicates
    rows_for_main = parsed
    rows_for_other = replace(parsed, groups=None)
    if grouping.related and parsed.times is not None:
        rows_for_main = rows_for_other
        rows_for_other = replace(parsed, times=None)
    main = splits.scoring_splits(rows_for_main, duplicates.groups, seed)
    if not main:
        return SplitChoice()
    for notice in _split_notices(rows_for_main, main, duplicates):
        caution(notice)

    choice = SplitChoice(main)
    if grouping.related:
        choice = replace(choice, other=splits.scoring_splits(rows_for_other, duplicates.groups, seed))
    if finds_dates and parsed.times is None:
        for name, times in _dates_by_recency(parsed.table, encoder):
            if later := splits.later_rows_split(parsed, times, duplicates.groups):
                return replace(choice, later=later, date_column=name)
    return choice


def _dates_by_recency(table: Table, encoder: TableEncoder) -> list[tuple[str, Array]]:
    """Return the date columns that most rows have. The latest comes first: an order's date, before a date of birth."""
    columns = [each for each in encoder.used if each.is_temporal]
    columns = columns or [each for each in encoder.used if _holds_years(table.column(each.name))]
    dates = [(each.name, each.sort_keys(table.column(each.name)).astype(float)) for each in columns]
    usable = [(name, times) for name, times in dates if np.isnan(times).mean() <= _MOST_UNDATED]
    return sorted(usable, key=lambda each: -np.nanmedian(each[1]))


def _holds_years(column: Column) -> bool:
    """Return whether it is the rows' own year, such as 2019 or 2019.25, and not a year of birth or of building."""
    if not (column.is_numeric and column.values.ndim == 1 and column.name.casefold() in _YEAR_NAMES):
        return False
    years = np.unique(column.values[np.isfinite(column.values)])
    return bool(len(years) >= splits.N_FOLDS and years[0] >= 1800 and years[-1] <= 2100)


def plan_tests(
    choice: SplitChoice, data: TrainingData[Any], dataset: Dataset, roles: ColumnRoles, related: RelatedRows | None
) -> tuple[list[Test], bool]:
    """Return the main test and then the others, and whether the main one needs fits of its own.

    `dataset` is the rows as they were read.
    """
    for_known = data.for_known_groups() if data.group_column else data
    for_new = data.for_new_groups() if data.group_column else data
    has_other = bool(related and choice.other)
    if choice.main and roles.time:
        plan = for_known.plan_validation(choice.main)
        method = _describe_latest(choice.main[0], dataset, roles.time)
        if roles.group:
            method += f", in new {roles.group!r} groups"
        tests = [Test("later rows" if has_other else "", method, data, plan.holdouts)]
        if related and has_other:
            tests.append(_test_on_new_groups(for_new, for_new.plan_validation(choice.other), related))
        return tests, plan.refits

    plan = data.plan_validation(choice.main)
    if related and has_other:
        known_rows = f"rows with a known {related.name!r}" if related.name else "near duplicates of training rows"
        method = _describe_holdouts(len(choice.other), None if data.sample.table.is_sample else 1 / splits.N_FOLDS)
        known_test = Test(known_rows, method, for_known, data.across_groups(choice.other))
        tests = [_test_on_new_groups(for_new, plan, related), known_test]
    else:
        method = _describe_holdouts(len(plan.holdouts), plan.test_share)
        if roles.group:
            method += f", grouped by {roles.group!r}"
        tests = [Test("rows from the same period" if choice.later else "", method, data, plan.holdouts)]
    if choice.later:
        name = choice.date_column
        new_rows = "later rows, of known groups too" if related else "later rows"
        method = f"the latest {len(choice.later.test) / len(data.sample):.0%} by {name!r}"
        tests.append(Test(new_rows, method, data, [data.later_rows(choice.later, name)], name))
    return tests, plan.refits


def _test_on_new_groups(data: TrainingData[Any], plan: ValidationPlan[Any], related: RelatedRows) -> Test:
    method = _describe_holdouts(len(plan.holdouts), plan.test_share)
    if related.name is None:
        return Test("rows unlike any in training", f"{method}, with near duplicates together", data, plan.holdouts)
    return Test(f"rows with a new {related.name!r}", f"{method}, grouped by {related.name!r}", data, plan.holdouts)


def _describe_holdouts(count: int, test_share: float | None) -> str:
    if count > 1:
        return f"{count}-fold cross-validation"
    return f"a {100 * test_share:.2g}% test split" if test_share else "a test split"


def _describe_latest(split: Split, dataset: Dataset, time: str) -> str:
    assert dataset.times is not None
    first_row = split.test[dataset.times[split.test].argmin()]
    spellings, codes = dataset.table.column(time).text()
    first_time = re.sub(r"(T00:00:00|(?<=:\d\d))(\.0+)?$", "", spellings[codes[first_row]])
    return f"{time!r} from {first_time}"


def scores_for(test: Test, folds: list[FoldPredictions], encoder: TableEncoder) -> Scores:
    """Return a test's scores. Later rows get a dated baseline, and their times, since a period's err together."""
    if not test.date_column and test.data.sample.times is None:
        return Scores(test.new_rows, test.method, folds)
    [fold] = folds
    earlier = test.data.without(test.holdouts[0]).sample
    later = fold.data
    if test.date_column:
        column = encoder.columns[encoder.names.index(test.date_column)]
        earlier = replace(earlier, times=column.sort_keys(earlier.table.column(column.name)))
        if later.table.columns:
            later = replace(later, times=column.sort_keys(later.table.column(column.name)))
    categorical = [each.name for each in encoder.used if each.is_categorical]
    baselines = dated_baselines(earlier, later, categorical)
    return Scores(test.new_rows, test.method, [replace(fold, data=later, dated_baselines=baselines)])


def is_more_cautious(later: Scores, main: Scores) -> bool:
    """Return whether the scores on later rows are so much worse that they should lead."""
    return any(map(is_clearly_worse, later.pooled, main.pooled))


def _split_notices(parsed: Dataset, chosen: list[Split], duplicates: Duplicates) -> Iterator[str]:
    is_sample = parsed.table.is_sample
    if duplicates.n_rows and (duplicates.groups is not None or parsed.groups is None):
        found = counted(duplicates.n_rows, "duplicate row") + (" in the sample" if is_sample else "")
        if duplicates.groups is None:
            done = "They repeat by chance, as new rows will, so they are split like any others."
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


def prepare_test_table(
    source: Sample[RawTable],
    name: str,
    dataset: Dataset,
    parsed: Dataset,
    encoder: TableEncoder,
    roles: ColumnRoles,
    grouping: Grouping,
    caution: Notify,
) -> Callable[[Model, Notify, bool | str, bool], FoldPredictions]:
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
        group = grouping.related.name if grouping.related else roles.group
        overlaps = _find_overlaps(test, dataset, parsed, encoder, replace(roles, group=group))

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

    def predict_test(model: Model, notify: Notify, progress: bool | str, keeps_all: bool) -> FoldPredictions:
        return predict_test_rows(model, source, test, read, notify, progress, keeps_all)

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
    # Some mistakes in numbers and dates show only beside training's own, so read those as the model will.
    for each, trained, tested in zip(used.columns, train_table.columns, columns, strict=True):
        if not (each.is_categorical or each.is_text):
            fitted = each.learn(trained, parsed.without_inputs()).fit(trained, EncoderContext(n_bins=0))
            fitted.extract(tested, test_table, ignore)

    overlaps = {"have the inputs of a training row": np.isin(hash_rows(test_table, used), hash_rows(train_table, used))}
    if group := _if_in(test.table, roles.group):
        is_shared = leakage.shares_group(test.table.column(group), dataset.table.column(group))
        overlaps[f"share their {group!r} with training"] = is_shared
    if dataset.times is not None and (time := _if_in(test.table, roles.time)):
        test_times = read_times(test.table.column(time), test.table)
        overlaps["are no later than training's last"] = test_times <= dataset.times.max()
    return overlaps
