"""A table that is too large for memory, as partitions that any process can read alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

from glassnet.core import Array
from glassnet.errors import Notify

CELL_BYTES = 10  # where text is long, so many bytes of it count as one cell


class RowBlock(Protocol):
    """Some rows in memory, before anything decides what they mean: a `RawTable`, or the arguments of `fit`."""

    @property
    def n_rows(self) -> int: ...

    def take(self, rows: Array) -> Self: ...

    def concatenate(self, others: Sequence[Self]) -> Self: ...

    def numbered(self, row_numbers: Array) -> Self:
        """Return it with these as its rows' positions in the whole table."""


B = TypeVar("B", bound=RowBlock)
B_co = TypeVar("B_co", bound=RowBlock, covariant=True)


class Partition(Protocol[B_co]):
    def read(self, notify: Notify) -> B_co: ...


@dataclass(frozen=True)
class Partitions(Generic[B]):
    each: Sequence[Partition[B]]
    estimated_rows: int
    cells_per_row: int
