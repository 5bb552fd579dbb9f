"""Columns that give the target away by themselves. Such a column is often made from it, or known only afterwards."""

import numpy as np

from glassnet.core import Array
from glassnet.errors import listed
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import comparable
from glassnet.tables.kinds import Reading
from glassnet.tables.targets import Answers

_SAMPLE_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 2_000_000, 300, 50_000
# Of what a column of noise would leave: changes of class between neighbours, or squared differences of rank.
_CLASS_SHARE, _RANK_SHARE = 0.03, 0.003
_LEAST_EVIDENCE = 7  # changes that noise would give


def giveaway_notices(data: Dataset, readings: list[Reading]) -> list[str]:
    used = [(index, each) for index, each in enumerate(readings) if each.kind != "ignore"]
    if len(used) < 2:  # a lone column is meant to tell all
        return []
    rows = np.random.default_rng(0).permutation(len(data))  # so that equal values do not keep a sorted file's order
    if data.groups is not None:
        rows = rows[np.sort(np.unique(data.groups[rows], return_index=True)[1])]
    rows = rows[: int(np.clip(_SAMPLE_CELLS // len(used), _FEWEST_SAMPLED, _MOST_SAMPLED))]
    table, targets = data.table.take(rows), [_ranked(each.take(rows)) for each in data.answers]
    found: dict[str, list[str]] = {}
    for index, reading in used:
        values = comparable(table.columns[index], reading, table)
        for answers in targets:
            if _gives_away(values, reading.kind == "category", answers):
                found.setdefault(answers.name, []).append(reading.name)
    return [
        f"{listed(names, 4)} {'each give' if names[1:] else 'gives'} {listed([target])} away almost exactly. Set a"
        " column's kind to 'ignore' (--kind, column_kinds) if it will not be known when you predict."
        for target, names in found.items()
    ]


def _ranked(answers: Answers) -> Answers:
    """In ranks, a target's logarithm gives it away as plainly as a copy does."""
    if answers.classes:
        return answers
    return Answers(answers.name, np.searchsorted(np.sort(answers.values), answers.values).astype(float))


def _gives_away(values: Array, is_category: bool, answers: Answers) -> bool:
    """Whether rows that are neighbours in this column have the same answer. Gaps are each other's neighbours."""
    order = np.argsort(values, kind="stable")
    steps = np.diff(answers.values[order])
    if is_category:
        steps = steps[np.diff(values[order]) == 0]
    if len(steps) < len(values) / 2:
        return False
    if not answers.classes:
        by_chance = 2 * answers.values.var() * len(steps)
        return bool(len(steps) >= 3 * _LEAST_EVIDENCE and np.square(steps).sum() < _RANK_SHARE * by_chance)
    counts = np.bincount(answers.values)
    borders = 0 if is_category else np.count_nonzero(counts) - 1
    by_chance = (1 - np.square(counts / counts.sum()).sum()) * len(steps) - borders
    return bool(by_chance >= _LEAST_EVIDENCE and np.count_nonzero(steps) - borders <= _CLASS_SHARE * by_chance)
