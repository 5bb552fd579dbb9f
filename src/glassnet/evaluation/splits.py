"""Which rows go to training, validation and testing. Groups and periods stay on one side of every split."""

import math
from dataclasses import replace
from functools import reduce
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.errors import GlassnetError
from glassnet.options import as_typed

N_FOLDS = 5
CROSS_VALIDATE_BELOW = 2000  # rows, of which one fold would give too noisy a score
_MANY_GROUPS = 100  # and so would fewer groups than this
FEWEST_TO_SCORE = 10  # rows; below this, a score would say more about the split than about the model
_FEWEST_PER_CLASS = 100  # rows, in a subsample
_PERIODS = 60  # of a dated table, which are dealt out to the validation folds
_MOST_UNUSED = 0.26  # of the rows, where all members are validated on one fold


class Split(NamedTuple):
    train: Array
    test: Array


def scoring_splits(data: Dataset, duplicates: Array | None, seed: int) -> list[Split]:
    """Return the splits to score on: every fold, one fold of a large table, or the latest rows of a dated one.

    `duplicates` has a number for each row, which its duplicates share.
    """
    if len(data) < FEWEST_TO_SCORE:
        return []
    grouped = data if data.has_groups_or_times else replace(data, groups=duplicates)
    folds = assign_folds(grouped, N_FOLDS, np.random.default_rng([seed, 1]))
    splits = [Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    if data.times is not None:
        if len(splits) < 2:
            cure = f"use {as_typed('time')} or {as_typed('group')}, but not both"
            raise GlassnetError(f"every group begins at the same time, so none is new and later; {cure}")
        latest = splits[-1].test
        splits = [Split(np.flatnonzero(data.times < data.times[latest].min()), latest)]
    elif len(data) >= CROSS_VALIDATE_BELOW and _is_representative(grouped, splits[0].test):
        splits = splits[:1]
    splits = [_without_duplicates_of_test(split, duplicates) for split in splits]
    return [split for split in splits if len(split.train)]


def later_rows_split(data: Dataset, times: Array, duplicates: Array | None) -> Split | None:
    """Return the split that tests on about the latest fifth of the rows, if these times allow. NaN is never late."""
    dated = replace(data, groups=None, times=np.where(np.isnan(times), -np.inf, times))
    folds = assign_folds(dated, N_FOLDS, np.random.default_rng(0))
    is_late = folds == folds.max()
    if not FEWEST_TO_SCORE <= is_late.sum() <= len(data) / 2:
        return None
    return _without_duplicates_of_test(Split(np.flatnonzero(~is_late), np.flatnonzero(is_late)), duplicates)


def _without_duplicates_of_test(split: Split, duplicates: Array | None) -> Split:
    """Leave out the training rows that repeat a test row, as they may in another group or period."""
    if duplicates is None:
        return split
    return Split(split.train[~np.isin(duplicates[split.train], duplicates[split.test])], split.test)


def _is_representative(data: Dataset, rows: Array) -> bool:
    has_many_groups = data.groups is None or len(np.unique(data.groups)) >= _MANY_GROUPS
    return has_many_groups and 0.75 < N_FOLDS * len(rows) / len(data) < 1.25


def validation_folds(data: Dataset, count: int, n_folds: int, fewest: int, random: np.random.Generator) -> list[Array]:
    """Return the rows of `count` folds, from as many k-fold splits as that takes.

    All are empty if fewer than `fewest` rows could be in one, or if groups are so few that some rows would train no
    member.
    """
    may_validate = _may_validate(data)
    folds = []
    for _ in range(0, count, n_folds):
        assigned = assign_folds(data, n_folds, random) if data.times is None else _dealt_periods(data, n_folds, random)
        assigned = np.where(may_validate, assigned, -1)
        folds += [np.flatnonzero(assigned == fold) for fold in range(n_folds)]
    if data.has_groups_or_times:  # there may be fewer groups than folds
        folds = [rows for rows in folds if len(rows)]
    chosen = list(islice(cycle(folds), count))

    is_usable = bool(may_validate.sum() >= fewest and chosen and all(map(len, chosen)))
    if is_usable and data.has_groups_or_times:
        never_trained_on = reduce(np.intersect1d, chosen)
        is_usable = len(never_trained_on) <= (_MOST_UNUSED * len(data) if count == 1 else 0)
    return chosen if is_usable else [np.empty(0, np.intp)] * count


def _dealt_periods(data: Dataset, n_folds: int, random: np.random.Generator) -> Array:
    """Return a fold for each row, by short periods in turn, so that every member learns from every stretch of time.

    A forecast starts from the latest period, so that one gets −1 if the folds can do without it.
    """
    _, periods = np.unique(assign_folds(data, max(_PERIODS, 2 * n_folds), random), return_inverse=True)
    is_spared = (periods == periods.max()) & (periods.max() >= n_folds)
    return np.where(is_spared, -1, periods % n_folds)


def _may_validate(data: Dataset) -> Array:
    """Return which rows may be left out of training: not a unit that is most of the rows, or has a whole class."""
    targets = data.targets[0]
    _, units = _units(data)
    may_validate = np.bincount(units) <= len(data) / 2
    if targets.n_classes:
        lowest = np.full(targets.n_classes, len(data))
        highest = np.full(targets.n_classes, -1)
        np.minimum.at(lowest, targets.values, units)
        np.maximum.at(highest, targets.values, units)
        may_validate[lowest[lowest == highest]] = False
    return np.asarray(may_validate[units])


def with_every_class(data: Dataset, validation_rows: Array) -> Array:
    """Add a training row for each class that these lack. Otherwise the best epoch would never predict that class."""
    targets = data.targets[0]
    if not (targets.n_classes and len(validation_rows)):
        return validation_rows
    present = np.flatnonzero(np.bincount(targets.values))
    absent = np.setdiff1d(present, targets.values[validation_rows])
    most_added = max(1, len(validation_rows) // 10)
    stand_ins = [(targets.values == label).argmax() for label in absent[:most_added]]
    return np.append(validation_rows, np.array(stand_ins, np.intp))


def assign_folds(data: Dataset, n_folds: int, random: np.random.Generator) -> Array:
    """Return a fold for each row, stratified by the first target's class or value. Dated rows are cut into periods."""
    values, units = _units(data)
    if data.times is not None:
        sizes = np.bincount(units)
        middles = np.cumsum(sizes) - sizes / 2
        return np.asarray((middles * n_folds // len(data)).astype(np.intp)[units])

    # In the order of their targets, each run of n_folds units has one in every fold.
    order = random.permutation(len(values))
    order = order[np.argsort(values[order], kind="stable")]
    runs = random.permuted(np.tile(np.arange(n_folds), (math.ceil(len(order) / n_folds), 1)), axis=1)
    if data.targets[0].n_classes:  # one sequence throughout, so that a class's rows never share a fold needlessly
        runs[:] = runs[0]
    folds = np.empty(len(order), np.intp)
    folds[order] = runs.ravel()[: len(order)]
    return folds[units]


def _units(data: Dataset) -> tuple[Array, Array]:
    """Return each unit's target, and each row's unit. A unit is what a split keeps whole.

    That is a row, a group, or with times, a moment and all the groups that begin at it.
    """
    values = data.targets[0].values
    keys = data.groups if data.times is None else data.times
    if keys is None:
        return values, np.arange(len(data))
    if data.groups is not None and data.times is not None:
        _, groups = np.unique(data.groups, return_inverse=True)
        first_times = np.full(groups.max() + 1, np.inf)
        np.minimum.at(first_times, groups, data.times)
        keys = first_times[groups]
    _, first_rows, units = np.unique(keys, return_index=True, return_inverse=True)
    return values[first_rows], units


def subsample(data: Dataset, n_rows: float, random: np.random.Generator) -> Dataset:
    """Return about this many rows. Rare classes keep more than their share, and weigh less for it."""
    targets = data.targets[0]
    chances = np.full(len(data), n_rows / len(data))
    if targets.n_classes:
        class_sizes = np.bincount(targets.values)[targets.values]
        chances = (_FEWEST_PER_CLASS / class_sizes).clip(chances, 1)
    weights = (1 if data.weights is None else data.weights) / chances
    return replace(data, weights=weights).take(np.flatnonzero(random.random(len(data)) < chances))


def classes_only_in_test(data: Dataset, splits: list[Split]) -> list[Array]:
    """Return, for each target, the labels that some split tests on and does not train on."""
    found = []
    for targets in data.targets:
        if targets.labels is not None:
            codes = [np.setdiff1d(targets.values[test], targets.values[train]) for train, test in splits]
            found.append(targets.labels[np.unique(np.concatenate(codes))])
    return found
