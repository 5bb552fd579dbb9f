"""The categories of a streamed table's columns. Of many thousands a sample misses some, and then all rows are read."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.data.dataset import Dataset, row_counts
from glassnet.data.sampling import Mapper, Sample, read_again
from glassnet.errors import ignore
from glassnet.io.partitions import B, Partition
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import FEWEST_PER_CATEGORY

_MOST_MISSED = 0.002  # of the rows
_MOST_COUNTED = 5 * limits.CATEGORIES.most  # at once; past that, those that have been rare so far are forgotten


class _Vocabulary(NamedTuple):
    spellings: dict[str, str]  # one for each category
    counts: Counter[str]  # of rows
    weights: defaultdict[str, float]  # the sums of their sample weights, if they have any


def find_categories(
    source: Sample[B], sample: Dataset, encoder: TableEncoder, read: Callable[[B], Dataset], mapper: Mapper
) -> dict[str, dict[str, str]]:
    """Return each categorical column's categories, with a spelling of each."""
    columns = [column for column in encoder.columns if isinstance(column, CategoryEncoder)]
    sampled = {column.name: _vocabulary(sample, column) for column in columns}
    # The categories that a sample has once hold about as many rows as those that it lacks (Good, 1953).
    incomplete = [each for each in columns if _n_singletons(sampled[each.name]) > _MOST_MISSED * len(sample)]
    if sample.weights is not None:  # a few rows that the sample lacks may have much of the weight
        incomplete = columns
    if not (incomplete and sample.table.is_sample):
        return {name: vocabulary.spellings for name, vocabulary in sampled.items()}

    whole = {column.name: _Vocabulary({}, Counter(), defaultdict(float)) for column in incomplete}
    for vocabularies in mapper(partial(_partition_vocabularies, read, incomplete), source.partitions):
        for name, found in vocabularies.items():
            whole[name].counts.update(found.counts)
            whole[name].spellings.update(found.spellings)
            for category, weight in found.weights.items():
                whole[name].weights[category] += weight
            if len(whole[name].counts) > _MOST_COUNTED:
                whole[name] = _without_rare(name, whole[name], sample.weights)
    frequent = {name: _without_rare(name, found, sample.weights).spellings for name, found in whole.items()}
    return {name: frequent.get(name, {}) | vocabulary.spellings for name, vocabulary in sampled.items()}


def _vocabulary(data: Dataset, encoder: CategoryEncoder) -> _Vocabulary:
    column = encoder.parse(data.table.column(encoder.name), data.table)
    categories, codes = encoder.categories(column)
    spellings, spelling_codes = column.text()
    present, first_rows, counts = np.unique(codes, return_index=True, return_counts=True)
    names = [categories[code] for code in present]
    first_spellings = [spellings[code] for code in spelling_codes[first_rows]]
    counts_by_name = dict(zip(names, counts.tolist(), strict=True))
    weights: defaultdict[str, float] = defaultdict(float)
    if data.weights is not None:
        weights.update(zip(names, np.bincount(codes, data.weights)[present].tolist(), strict=True))
    return _Vocabulary(dict(zip(names, first_spellings, strict=True)), Counter(counts_by_name), weights)


def _partition_vocabularies(
    read: Callable[[B], Dataset], encoders: list[CategoryEncoder], partition: Partition[B], row_numbers: range
) -> dict[str, _Vocabulary]:
    data = read(read_again(partition, row_numbers))
    usable = data.take(data.usable_rows(ignore))
    return {encoder.name: _vocabulary(usable, encoder) for encoder in encoders}


def _n_singletons(vocabulary: _Vocabulary) -> int:
    return sum(count == 1 for count in vocabulary.counts.values())


def _without_rare(name: str, vocabulary: _Vocabulary, sample_weights: Array | None) -> _Vocabulary:
    frequent = {each for each, count in vocabulary.counts.items() if count >= FEWEST_PER_CATEGORY}
    if sample_weights is not None:
        counts = row_counts(np.array(list(vocabulary.weights.values())), sample_weights)
        frequent.update(compress(vocabulary.weights, np.asarray(counts) >= FEWEST_PER_CATEGORY))
    limits.CATEGORIES.check(len(frequent), f"column {name!r}")
    kept = [each for each in vocabulary.counts if each in frequent]
    return _Vocabulary(
        {each: vocabulary.spellings[each] for each in kept},
        Counter({each: vocabulary.counts[each] for each in kept}),
        defaultdict(float, {each: vocabulary.weights[each] for each in kept}),
    )
