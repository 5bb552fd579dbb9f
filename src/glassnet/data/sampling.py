"""One pass over a table's partitions, for a sample that stands for the whole of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import starmap
from typing import Any, Generic, NamedTuple, TypeAlias

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.data.outliers import REFERENCE_RANKS, rough_numbers
from glassnet.data.table import Column, Table
from glassnet.data.targets import without_unit
from glassnet.display import tracked
from glassnet.errors import GlassnetError, NoticeCollector, Notify, ignore
from glassnet.io.partitions import B, Partition, Partitions

SAMPLE_CELLS = 10_000_000
FEWEST_SAMPLED = 5000
MOST_SAMPLED = 200_000
FEWEST_STREAMED = 2000  # labelled rows; fewer are not worth it, and training has rules of its own for them
_ROWS_PER_LABEL = 2  # at least; so a label that the sample has once is alone in the table too
_MOST_LABELS = 2 * limits.CLASSES.most  # spellings; beyond this a target is numeric, or will be refused
_FEWEST_FOR_EXTREMES = 100  # distinct values of a target in a partition; fewer are all kept, as labels
_N_EXTREMES = 2 * REFERENCE_RANKS  # rows at each end of a target, among which to look for outliers

Mapper: TypeAlias = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], Iterable[Any]]  # as `starmap`


@dataclass(frozen=True, eq=False)
class Sample(Generic[B]):
    """The rows of a table that are in memory: all of them or, if it has `partitions`, a sample in the table's order."""

    block: B
    n_rows: int  # of the whole table
    partitions: list[tuple[Partition[B], range]] = field(default_factory=list)  # with the numbers of their rows
    n_labelled: list[int] = field(default_factory=list)  # for each partition, its rows with no blank target
    is_random: Array | None = (
        None  # which rows were drawn by chance; the others are there for their rare or extreme targets
    )
    sampling_ratio: float = 1

    @classmethod
    def whole(cls, block: B) -> "Sample[B]":
        return cls(block, block.n_rows)

    @property
    def is_streamed(self) -> bool:
        """Whether the work must go through the partitions. A few labelled rows are simply kept in memory."""
        return self.sampling_ratio > 1 or sum(self.n_labelled) >= FEWEST_STREAMED

    @property
    def is_whole(self) -> bool:
        """Whether the block is the whole table, and is all that the work needs."""
        return self.block.n_rows == self.n_rows and not self.is_streamed

    @property
    def random_rows(self) -> B:
        """The block without the rows that are there for their rare or extreme targets."""
        if self.is_whole or self.is_random is None or not self.is_random.any():
            return self.block
        return self.block.take(np.flatnonzero(self.is_random))

    def marked(self, table: Table) -> Table:
        """Return a table that was made of the block, with a note of what it stands for."""
        return replace(table, is_streamed=self.is_streamed, sampling_ratio=self.sampling_ratio)

    def for_counts(self, notify: Notify) -> Notify:
        """Return where notices that count the block's rows go. A sample's are dropped, as their counts are short."""
        return notify if self.is_whole else ignore


def map_here(
    function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]], progress: bool | str = False
) -> Iterable[Any]:
    """Call a function on each partition in turn. It is the `Mapper` for one process."""
    return starmap(function, tracked(arguments, "Sampling", progress))


def read_again(partition: Partition[B], row_numbers: range) -> B:
    """Read a partition once its notices have been given."""
    block = partition.read(ignore)
    if block.n_rows != len(row_numbers):
        raise table_changed()
    return block.numbered(np.arange(row_numbers.start, row_numbers.stop))


def table_changed() -> GlassnetError:
    return GlassnetError("the table changed while it was being read; try again when nothing is writing to it")


def draw_sample(
    partitions: Partitions[B], targets_of: Callable[[B], Table] | None, notify: Notify, mapper: Mapper
) -> Sample[B]:
    """Draw rows evenly from all those that have their targets. The same table always gives the same sample."""
    wanted = int(np.clip(SAMPLE_CELLS // partitions.cells_per_row, FEWEST_SAMPLED, MOST_SAMPLED))
    sample = _draw(partitions.each, wanted / max(1, partitions.estimated_rows), targets_of, notify, mapper)
    n_labelled = sum(sample.n_labelled)
    has_missed_some = np.sum(sample.is_random) < n_labelled  # type: ignore[arg-type]
    if has_missed_some and n_labelled < partitions.estimated_rows / 2:  # so the share was far too small
        return _draw(partitions.each, wanted / n_labelled, targets_of, ignore, mapper)
    return sample


class _PartitionSample(NamedTuple):
    n_rows: int
    n_labelled: int
    block: Any  # the random rows, the first few with each label, and those with extreme targets
    rows: Array  # their positions in the partition
    is_random: Array
    labels: list[Column]
    numbers: dict[str, Array]  # of each target that has many, in those rows
    notices: list[str]


def _sample_partition(
    share: float, targets_of: Callable[[B], Table] | None, index: int, partition: Partition[B]
) -> _PartitionSample:
    notices = NoticeCollector()
    block = partition.read(notices)
    targets = targets_of(block).columns if targets_of and block.n_rows else []
    is_labelled = np.ones(block.n_rows, bool)
    for column in targets:
        is_labelled &= ~_is_blank(column)

    is_first_of_label = np.zeros(block.n_rows, bool)
    is_extreme = np.zeros(block.n_rows, bool)
    labels = []
    numbers = {}
    for column in targets:
        distinct, codes = np.unique(column.values, return_inverse=True)
        if len(distinct) <= _MOST_LABELS:
            is_first_of_label |= _occurrences(2 * codes + is_labelled) < _ROWS_PER_LABEL
            labels.append(column)
        if len(distinct) >= _FEWEST_FOR_EXTREMES and not column.is_datetime:
            numbers[column.name] = np.where(is_labelled, _rough_numbers(column), np.nan)
            is_extreme[_extreme_rows(numbers[column.name])] = True

    is_random = is_labelled & (np.random.default_rng(index).random(block.n_rows) < share)
    rows = np.flatnonzero(is_random | is_first_of_label | is_extreme)
    labels = [column.take(rows) for column in labels]
    numbers = {name: values[rows] for name, values in numbers.items()}
    n_labelled = int(is_labelled.sum())
    return _PartitionSample(
        block.n_rows, n_labelled, block.take(rows), rows, is_random[rows], labels, numbers, list(notices)
    )


def _rough_numbers(column: Column) -> Array:
    """Return a target's numbers, well enough to rank them. A word is NaN."""
    numbers = rough_numbers(without_unit(column))
    return np.full(len(column.values), np.nan) if numbers is None else numbers


def _extreme_rows(values: Array) -> Array:
    """Return the positions of the lowest and the highest values."""
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) <= 2 * _N_EXTREMES:
        return rows
    ranked = rows[np.argsort(values[rows], kind="stable")]
    return np.append(ranked[:_N_EXTREMES], ranked[-_N_EXTREMES:])


def _is_blank(column: Column) -> Array:
    if column.spellings is None:
        return np.asarray(column.values != column.values)
    return np.array([not each for each in column.spellings], bool)[column.values]


def _occurrences(codes: Array) -> Array:
    """Return, for each row, how many earlier rows have its code."""
    order = np.argsort(codes, kind="stable")
    counts = np.empty(len(codes), np.intp)
    counts[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return counts


def _draw(
    partitions: Sequence[Partition[B]],
    share: float,
    targets_of: Callable[[B], Table] | None,
    notify: Notify,
    mapper: Mapper,
) -> Sample[B]:
    notices = NoticeCollector()
    rare_labels = _RareLabels()
    extremes = _Extremes()
    n_rows = 0
    nonempty = []
    n_labelled = []
    blocks = []
    numbers_by_block = []
    random_by_block = []
    parts = mapper(partial(_sample_partition, share, targets_of), list(enumerate(partitions)))
    for index, part in enumerate(parts):
        for notice in part.notices:
            notices(notice)
        kept = np.flatnonzero(part.is_random | rare_labels.add(part, n_rows) | extremes.add(part, n_rows))
        blocks.append(part.block.take(kept))
        numbers_by_block.append(n_rows + part.rows[kept])
        random_by_block.append(part.is_random[kept])
        if part.n_rows:
            nonempty.append((partitions[index], range(n_rows, n_rows + part.n_rows)))
            n_labelled.append(part.n_labelled)
        n_rows += part.n_rows
    notices.send_to(notify)

    row_numbers = np.concatenate(numbers_by_block)
    is_random = np.concatenate(random_by_block)
    kept = np.flatnonzero(is_random | np.isin(row_numbers, rare_labels.needed_rows() + extremes.rows()))
    block = blocks[0].concatenate(blocks[1:]).numbered(row_numbers).take(kept)
    ratio = max(1, sum(n_labelled) / max(1, int(is_random.sum())))
    return Sample(block, n_rows, nonempty, n_labelled, is_random[kept], ratio)


class _Extremes:
    """Keeps the rows that have each target's lowest and highest values, since a random sample would miss an outlier."""

    def __init__(self) -> None:
        self._by_target: dict[str, tuple[Array, Array]] = {}  # the values, and their rows

    def add(self, part: _PartitionSample, first_row: int) -> Array:
        """Take in a partition's rows. Return which of them are among the extremes so far."""
        own_rows = first_row + part.rows
        for name, own_values in part.numbers.items():
            values, rows = self._by_target.get(name, (own_values[:0], own_rows[:0]))
            values = np.append(values, own_values)
            rows = np.append(rows, own_rows)
            kept = _extreme_rows(values)
            self._by_target[name] = values[kept], rows[kept]
        return np.isin(own_rows, self.rows())

    def rows(self) -> list[int]:
        return [row for _, rows in self._by_target.values() for row in rows.tolist()]


class _RareLabels:
    """Counts how often each target's labels were drawn, and keeps a few spare rows of each in case that is too few."""

    def __init__(self) -> None:
        self._n_drawn: Counter[tuple[str, str]] = Counter()  # by target and label
        self._spare_rows: dict[tuple[str, str], list[int]] = {}
        self._n_labels: Counter[str] = Counter()

    def add(self, part: _PartitionSample, first_row: int) -> Array:
        """Count a partition's labels. Return which of its rows became spares."""
        is_spare = np.zeros(len(part.rows), bool)
        for column in part.labels:
            if self._n_labels[column.name] > _MOST_LABELS:
                continue
            spellings, codes = column.text()
            for spelling, count in zip(spellings, np.bincount(codes, part.is_random).tolist(), strict=True):
                if (column.name, spelling) not in self._n_drawn:
                    self._n_labels[column.name] += 1
                self._n_drawn[column.name, spelling] += int(count)
            for row in np.flatnonzero(~part.is_random):
                spares = self._spare_rows.setdefault((column.name, spellings[codes[row]]), [])
                if len(spares) < _ROWS_PER_LABEL:
                    spares.append(first_row + part.rows[row])
                    is_spare[row] = True
        return is_spare

    def needed_rows(self) -> list[int]:
        needed = []
        for label, spares in self._spare_rows.items():
            needed += spares[: max(0, _ROWS_PER_LABEL - self._n_drawn[label])]
        return needed
