"""One pass over a table that lies in parts, for a sample that stands for the whole of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.progress import tracked
from glassnet.tables.notices import Notices
from glassnet.tables.table import Column, Notify, Table, unheard

SAMPLE_CELLS, FEWEST_SAMPLED, MOST_SAMPLED = 10_000_000, 5000, 200_000
CELL_BYTES = 10
_OF_EACH_LABEL = 2  # rows; so a label that the sample has once is alone in the table too
_MOST_LABELS = 2 * limits.CLASSES.most  # spellings; beyond this a target holds quantities, or will be refused

Mapper: TypeAlias = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], Iterable[Any]]  # as `starmap`


class Block(Protocol):
    """Some rows, before anything decides what they mean."""

    @property
    def rows(self) -> int: ...

    def take(self, rows: Array) -> Self: ...

    def followed_by(self, others: Sequence[Self]) -> Self: ...

    def at(self, places: Array, stride: float = 1) -> Self:
        """Knowing what `Table` does of the whole that they are from."""


B = TypeVar("B", bound=Block)
B_co = TypeVar("B_co", bound=Block, covariant=True)


class Part(Protocol[B_co]):
    def read(self, notify: Notify) -> B_co: ...


@dataclass(frozen=True)
class Parts(Generic[B]):
    """A table that is never in memory at once."""

    each: Sequence[Part[B]]
    rough_rows: int
    row_cells: int  # its columns or, where text is long, a cell for each `CELL_BYTES`


@dataclass(frozen=True, eq=False)
class Survey(Generic[B]):
    parts: Sequence[Part[B]]
    spans: list[range]  # the places of each part's rows
    sample: B  # in the table's order
    is_drawn: Array  # by chance; the sample's other rows are there for their rare labels
    answered: list[int]  # for each part, its rows with no target blank

    @property
    def rows(self) -> int:
        return self.spans[-1].stop

    @property
    def pieces(self) -> list[tuple[Part[B], range]]:
        """For `read_again`, less any with no rows."""
        return [(part, span) for part, span in zip(self.parts, self.spans, strict=True) if span]

    @property
    def drawn(self) -> B:
        """For quantities, which have no use for those. If no row has a target, the others show that."""
        return self.sample.take(np.flatnonzero(self.is_drawn)) if self.is_drawn.any() else self.sample


def one_by_one(
    function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]], shows_progress: bool = False
) -> Iterable[Any]:
    """The `Mapper` for this process."""
    return starmap(function, tracked(arguments, "Sampling", shows_progress))


def read_again(part: Part[B], span: range) -> B:
    block = part.read(unheard)
    if block.rows != len(span):
        raise changed_meanwhile()
    return block.at(np.arange(span.start, span.stop))


def changed_meanwhile() -> GlassnetError:
    return GlassnetError("the table changed while it was being read; try again when nothing is writing to it")


def survey(parts: Parts[B], targets_of: Callable[[B], Table] | None, notify: Notify, mapper: Mapper) -> Survey[B]:
    """Rows are drawn evenly from all those that have their targets. The same table always gives the same sample."""
    wanted = int(np.clip(SAMPLE_CELLS // parts.row_cells, FEWEST_SAMPLED, MOST_SAMPLED))
    found = _draw(parts.each, wanted / max(1, parts.rough_rows), targets_of, notify, mapper)
    answered = sum(found.answered)
    if found.is_drawn.sum() < answered < parts.rough_rows / 2:
        return _draw(parts.each, wanted / answered, targets_of, unheard, mapper)
    return found


class _Glimpse(NamedTuple):
    rows: int
    answered: int
    block: Any  # those that were drawn, and the first few with each label
    places: Array  # in the part
    is_drawn: Array
    labels: list[Column]
    notices: list[str]


def _glimpse(share: float, targets_of: Callable[[B], Table] | None, index: int, part: Part[B]) -> _Glimpse:
    notices = Notices()
    block = part.read(notices)
    targets = targets_of(block) if targets_of and block.rows else Table([], block.rows)
    is_answered, is_early, labels = np.ones(block.rows, bool), np.zeros(block.rows, bool), []
    for column in targets.columns:
        is_answered &= ~_is_blank(column)
    for column in targets.columns:
        distinct, codes = np.unique(column.values, return_inverse=True)
        if len(distinct) <= _MOST_LABELS:
            is_early |= _ranks(2 * codes + is_answered) < _OF_EACH_LABEL
            labels.append(column)
    is_drawn = is_answered & (np.random.default_rng(index).random(block.rows) < share)
    places = np.flatnonzero(is_drawn | is_early)
    labels = Table(labels, block.rows).take(places).columns
    answered = int(is_answered.sum())
    return _Glimpse(block.rows, answered, block.take(places), places, is_drawn[places], labels, list(notices))


def _is_blank(column: Column) -> Array:
    if column.spellings is None:
        return np.asarray(column.values != column.values)
    return np.array([not each for each in column.spellings], bool)[column.values]


def _ranks(codes: Array) -> Array:
    """How many rows before each have its code."""
    order, ranks = np.argsort(codes, kind="stable"), np.empty(len(codes), np.intp)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks


def _draw(
    parts: Sequence[Part[B]], share: float, targets_of: Callable[[B], Table] | None, notify: Notify, mapper: Mapper
) -> Survey[B]:
    spans, answered, notices, labels = list[range](), list[int](), Notices(), _Labels()
    blocks, places, is_drawn = [], [], []
    for glimpse in mapper(partial(_glimpse, share, targets_of), list(enumerate(parts))):
        first = spans[-1].stop if spans else 0
        spans.append(range(first, first + glimpse.rows))
        answered.append(glimpse.answered)
        for notice in glimpse.notices:
            notices(notice)
        kept = np.flatnonzero(glimpse.is_drawn | labels.note(glimpse, first))
        blocks.append(glimpse.block.take(kept))
        places.append(first + glimpse.places[kept])
        is_drawn.append(glimpse.is_drawn[kept])
    notices.give_to(notify)
    all_places, all_drawn = np.concatenate(places), np.concatenate(is_drawn)
    kept = np.flatnonzero(all_drawn | np.isin(all_places, labels.rare_places()))
    sample = (
        blocks[0]
        .followed_by(blocks[1:])
        .at(all_places, max(1, sum(answered) / max(1, int(all_drawn.sum()))))
        .take(kept)
    )
    return Survey(parts, spans, sample, all_drawn[kept], answered)


class _Labels:
    """For each target's labels: how often they were drawn, and a few rows that could stand in."""

    def __init__(self) -> None:
        self._drawn, self._spares = Counter[tuple[str, str]](), dict[tuple[str, str], list[int]]()
        self._met = Counter[str]()

    def note(self, glimpse: _Glimpse, first: int) -> Array:
        """Which of its rows became spares."""
        is_spare = np.zeros(len(glimpse.places), bool)
        for column in glimpse.labels:
            if self._met[column.name] > _MOST_LABELS:
                continue
            spellings, codes = column.text()
            for spelling, count in zip(spellings, np.bincount(codes, glimpse.is_drawn).tolist(), strict=True):
                self._met[column.name] += (column.name, spelling) not in self._drawn
                self._drawn[column.name, spelling] += int(count)
            for row in np.flatnonzero(~glimpse.is_drawn):
                spares = self._spares.setdefault((column.name, spellings[codes[row]]), [])
                if len(spares) < _OF_EACH_LABEL:
                    spares.append(first + glimpse.places[row])
                    is_spare[row] = True
        return is_spare

    def rare_places(self) -> list[int]:
        lacking = ((spares, _OF_EACH_LABEL - self._drawn[label]) for label, spares in self._spares.items())
        return [place for spares, count in lacking for place in spares[: max(0, count)]]
