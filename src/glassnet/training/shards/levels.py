"""The levels of a large table's categories. Of many thousands, a sample misses some, and then all rows are asked."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from glassnet import limits
from glassnet.tables.dataset import Dataset
from glassnet.tables.features import FEWEST_OF_A_LEVEL
from glassnet.tables.kinds import Reading, read_levels
from glassnet.tables.sampling import B, Mapper, Part, Survey, read_again
from glassnet.tables.table import Column

_MOST_MISSED = 0.002  # of the rows
_MOST_COUNTED = 5 * limits.LEVELS.most  # at once; past that, those that have been rare so far are forgotten


class _Found(NamedTuple):
    spellings: dict[str, str]  # one for each level
    counts: Counter[str]


def find_levels(
    survey: Survey[B], sample: Dataset, readings: list[Reading], read: Callable[[B], Dataset], mapper: Mapper
) -> dict[str, dict[str, str]]:
    """For each category, its levels with a spelling of each."""
    categories = [each for each in readings if each.kind == "category"]
    sampled = {each.name: _found(sample.table.column(each.name), each) for each in categories}
    # Levels that a sample has once hold about as many rows as those that it lacks (Good, 1953).
    lacking = [each for each in categories if _singles(sampled[each.name]) > _MOST_MISSED * len(sample)]
    whole = {each.name: _Found({}, Counter()) for each in lacking if sample.table.stride > 1}
    for part in mapper(partial(_in_part, read, lacking), survey.pieces) if whole else []:
        for (name, so_far), found in zip(whole.items(), part, strict=True):
            so_far.counts.update(found.counts)
            so_far.spellings.update(found.spellings)
            if len(so_far.counts) > _MOST_COUNTED:
                whole[name] = _repeating(name, so_far)
    more = {name: _repeating(name, found).spellings for name, found in whole.items()}
    return {name: more.get(name, {}) | found.spellings for name, found in sampled.items()}


def _found(column: Column, reading: Reading) -> _Found:
    (levels, codes), (spellings, places) = read_levels(column, reading.keeps_case), column.text()
    present, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    names = [levels[code] for code in present]
    return _Found(
        {name: spellings[place] for name, place in zip(names, places[firsts], strict=True)},
        Counter(dict(zip(names, counts.tolist(), strict=True))),
    )


def _in_part(read: Callable[[B], Dataset], readings: list[Reading], part: Part[B], span: range) -> list[_Found]:
    data = read(read_again(part, span))
    table = data.table.take(np.flatnonzero(data.is_answered))
    return [_found(table.column(each.name), each) for each in readings]


def _singles(found: _Found) -> int:
    return sum(count == 1 for count in found.counts.values())


def _repeating(name: str, found: _Found) -> _Found:
    counts = Counter({level: count for level, count in found.counts.items() if count >= FEWEST_OF_A_LEVEL})
    limits.LEVELS.check(len(counts), f"column {name!r}")
    return _Found({level: found.spellings[level] for level in counts}, counts)
