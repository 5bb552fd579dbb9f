"""What may flatter a score: a column that predicts the target alone, or a test set's overlap."""

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.table import Column
from glassnet.data.targets import Targets
from glassnet.preprocessing.encoder import TableEncoder

_SAMPLE_CELLS = 2_000_000
_FEWEST_SAMPLED = 300
_MOST_SAMPLED = 50_000
# Of what a column of noise would leave: changes of class between neighbours, or squared differences of rank.
_CLASS_SHARE = 0.03
_RANK_SHARE = 0.003
_LEAST_EVIDENCE = 7  # changes that noise would give


def leaking_columns(data: Dataset, encoder: TableEncoder) -> dict[str, list[str]]:
    """Return, by target, the columns that each predict it almost exactly: made from it, or known only afterwards."""
    if len(encoder.used) < 2:  # a lone column is meant to tell all
        return {}
    rows = np.random.default_rng(0).permutation(len(data))  # so that equal values do not keep a sorted file's order
    if data.groups is not None:
        _, first_of_group = np.unique(data.groups[rows], return_index=True)
        rows = rows[np.sort(first_of_group)]
    rows = rows[: int(np.clip(_SAMPLE_CELLS // len(encoder.used), _FEWEST_SAMPLED, _MOST_SAMPLED))]
    all_targets = [_ranked(each.take(rows)) for each in data.targets]

    found: dict[str, list[str]] = {}
    for keys, column in encoder.sort_keys(data.table.take(rows)):
        for targets in all_targets:
            if _neighbours_agree(keys, column.is_categorical, targets):
                found.setdefault(targets.name, []).append(column.name)
    return found


def _ranked(targets: Targets) -> Targets:
    """Replace a numeric target by its ranks, in which its logarithm leaks it as plainly as a copy does."""
    if targets.n_classes:
        return targets
    return Targets(targets.name, np.searchsorted(np.sort(targets.values), targets.values).astype(float))


def _neighbours_agree(keys: Array, is_categorical: bool, targets: Targets) -> bool:
    """Return whether rows that are neighbours in this column have the same target. Missing values are neighbours."""
    order = np.argsort(keys, kind="stable")
    steps = np.diff(targets.values[order])
    if is_categorical:
        steps = steps[np.diff(keys[order]) == 0]
    if len(steps) < len(keys) / 2:
        return False
    if not targets.n_classes:
        by_chance = 2 * targets.values.var() * len(steps)
        return bool(len(steps) >= 3 * _LEAST_EVIDENCE and np.square(steps).sum() < _RANK_SHARE * by_chance)
    counts = np.bincount(targets.values)
    borders = 0 if is_categorical else np.count_nonzero(counts) - 1
    by_chance = (1 - np.square(counts / counts.sum()).sum()) * len(steps) - borders
    return bool(by_chance >= _LEAST_EVIDENCE and np.count_nonzero(steps) - borders <= _CLASS_SHARE * by_chance)


def shares_group(test: Column, train: Column) -> Array:
    """Return which test rows are of a group that training has."""
    known, _ = train.categories()
    categories, codes = test.categories()
    known_groups = set(known) - {""}
    return np.array([each in known_groups for each in categories])[codes]
