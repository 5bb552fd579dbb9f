"""Where a large table's parts are read and its shards lie."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeAlias, TypeVar

from glassnet.core import Array
from glassnet.engines.contract import Engine
from glassnet.training.shards.visits import Guest, Outcome, Prepared

T = TypeVar("T")
# Takes each guest to the shard of that number. The engine is this process's.
Tour: TypeAlias = Callable[[Engine, Sequence[Guest], Sequence[int]], list[Outcome]]


class Shards(Protocol):
    def __len__(self) -> int: ...

    def map(self, function: Callable[[Array], T]) -> Iterable[T]:
        """On each shard's records, in order."""

    def touring(self, prepare: Callable[[Array], Prepared]) -> AbstractContextManager[Tour]: ...


class Venue(Protocol):
    def map(self, function: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> Iterable[T]:
        """As `itertools.starmap`."""

    def shuffle(
        self, deal: Callable[..., Array], arguments: Sequence[tuple[Any, ...]], shapes: Sequence[tuple[int, int, int]]
    ) -> Shards:
        """Each call of `deal` gives an array of (shards, records, fields). A shard is its hand from every one."""
