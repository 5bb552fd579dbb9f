"""Shards in a temporary file, for one process."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from typing import IO, Any

import numpy as np

from glassnet.core import Array
from glassnet.engines.contract import Engine
from glassnet.progress import tracked
from glassnet.spill import spilling
from glassnet.tables.sampling import one_by_one
from glassnet.training.shards.venue import T, Tour
from glassnet.training.shards.visits import Guest, Outcome, Prepared, visit

_FIELD_BYTES = 8


class Disk:
    """Its files last until `lifetime` closes. They have no name, so not even a kill leaves one behind."""

    def __init__(self, lifetime: ExitStack, shows_progress: bool = False) -> None:
        self._lifetime, self._shows_progress = lifetime, shows_progress

    def map(self, function: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> Iterable[T]:
        return one_by_one(function, arguments, self._shows_progress)

    def shuffle(
        self, deal: Callable[..., Array], arguments: Sequence[tuple[Any, ...]], shapes: Sequence[tuple[int, int, int]]
    ) -> "_File":
        (count, _, fields), (*firsts, records) = shapes[0], accumulate((shape[1] for shape in shapes), initial=0)
        file = self._lifetime.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with spilling(count * records * fields * _FIELD_BYTES):
            for first, each in zip(firsts, tracked(arguments, "Shuffling", self._shows_progress), strict=True):
                for shard, hand in enumerate(deal(*each)):
                    file.seek((shard * records + first) * fields * _FIELD_BYTES)
                    file.write(hand.data)
            file.flush()
        return _File(file, count, (records, fields))


class _File:
    def __init__(self, file: IO[bytes], count: int, shape: tuple[int, int]) -> None:
        self._file, self._count, self._shape, self._reading = file, count, shape, threading.Lock()

    def __len__(self) -> int:
        return self._count

    def _records(self, shard: int) -> Array:
        size = self._shape[0] * self._shape[1] * _FIELD_BYTES
        with self._reading:
            self._file.seek(shard * size)
            return np.frombuffer(self._file.read(size)).reshape(self._shape)

    def map(self, function: Callable[[Array], T]) -> Iterator[T]:
        return (function(self._records(shard)) for shard in range(self._count))

    @contextmanager
    def touring(self, prepare: Callable[[Array], Prepared]) -> Iterator[Tour]:
        """Memory holds the shards of this round, and of the next, which are prepared meanwhile."""
        loader, loaded = ThreadPoolExecutor(1, "glassnet-shards"), dict[int, Future[Prepared]]()

        def load(shard: int) -> Prepared:
            return prepare(self._records(shard))

        def tour(engine: Engine, guests: Sequence[Guest], shards: Sequence[int]) -> list[Outcome]:
            nonlocal loaded
            soon = dict.fromkeys([*shards, *((shard + 1) % self._count for shard in shards)])
            loaded = {shard: loaded.get(shard) or loader.submit(load, shard) for shard in soon}
            return visit(engine, guests, [loaded[shard].result() for shard in shards])

        try:
            yield tour
        finally:
            loader.shutdown(cancel_futures=True)
