"""Where a streamed table's partitions are read and its shards lie: the interface, and the backend for one process."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import IO, Any, Protocol, TypeVar

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.data.sampling import map_here
from glassnet.display import tracked
from glassnet.engines.contract import Engine, Loss
from glassnet.errors import GlassnetError, needing_extra, warn
from glassnet.options import as_typed
from glassnet.training.streaming.sharding import Sharding
from glassnet.training.streaming.tasks import EncodedShard, MemberState, ShardTask, train_on_shards, turn_of
from glassnet.training.tabular.config import TabularConfig
from glassnet.training.tabular.data import TrainEpoch
from glassnet.training.tabular.members import EnsembleMember

T = TypeVar("T")

_FIELD_BYTES = 8


class Shards(Protocol):
    def map(self, function: Callable[[Array], T]) -> Iterable[T]:
        """Call a function on each shard's records, in order."""

    def training(self, encode: Callable[[Array], EncodedShard]) -> AbstractContextManager[TrainEpoch]:
        """Give the function that takes members through a round, for as long as a fit lasts."""


class Backend(Protocol):
    def count_workers(self) -> int: ...

    def map(self, function: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> Iterable[T]:
        """Do as `itertools.starmap` does."""

    def shuffle(
        self,
        split: Callable[..., Array],
        arguments: Sequence[tuple[Any, ...]],
        shapes: Sequence[tuple[int, int, int]],
        sharding: Sharding,
    ) -> Shards:
        """Call `split` for each partition. It gives (shards, records, fields), and each shard gets its slice."""


def open_backend(
    config: TabularConfig, lifetime: ExitStack, is_dask_collection: bool, scheduler: str | None = None
) -> Backend:
    """Return the cluster at `scheduler`; or for a Dask collection, the current client's; or else this process."""
    if scheduler is None and not is_dask_collection:
        return DiskBackend(lifetime, config.progress)
    with needing_extra("dask", "training with Dask", "dask", "distributed"):
        from glassnet.training.streaming import cluster
    client = cluster.current_client() if scheduler is None else None
    if scheduler is None and not client:
        return DiskBackend(lifetime, config.progress)

    if config.device != "cpu":
        cure = "close the Dask client" if client else f"leave out {as_typed('scheduler')}"
        raise GlassnetError(f"a cluster trains on its workers' processors; {cure}, or use {as_typed('device', 'cpu')}")
    if scheduler is not None:
        client = lifetime.enter_context(cluster.connect(scheduler))
        if not client.nthreads():
            warn(f"{scheduler} has no workers yet. The work will wait for one.")
    return cluster.ClusterBackend(client, config)


class DiskBackend:
    """Shards in a file that lasts until `lifetime` closes. It has no name, so not even a kill leaves it behind."""

    def __init__(self, lifetime: ExitStack, progress: bool | str = False) -> None:
        self._lifetime = lifetime
        self._progress = progress

    def count_workers(self) -> int:
        return 1

    def map(self, function: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> Iterable[T]:
        return map_here(function, arguments, self._progress)

    def shuffle(
        self,
        split: Callable[..., Array],
        arguments: Sequence[tuple[Any, ...]],
        shapes: Sequence[tuple[int, int, int]],
        sharding: Sharding,
    ) -> "_DiskShards":
        n_shards, _, n_fields = shapes[0]
        n_records = sum(shape[1] for shape in shapes)  # in each shard
        record_bytes = n_fields * _FIELD_BYTES
        file = self._lifetime.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with limits.temporary_space(n_shards * n_records * record_bytes):
            first_record = 0
            for each in tracked(arguments, "Shuffling", self._progress):
                slices = split(*each)
                for shard, records in enumerate(slices):
                    file.seek((shard * n_records + first_record) * record_bytes)
                    file.write(records.data)
                first_record += slices.shape[1]
                del slices, records  # before the next partition is read
            file.flush()
        return _DiskShards(file, n_shards, (n_records, n_fields))


class _DiskShards:
    def __init__(self, file: IO[bytes], count: int, shape: tuple[int, int]) -> None:
        self._file = file
        self._count = count
        self._shape = shape
        self._reading = threading.Lock()

    def _records(self, shard: int) -> Array:
        size = self._shape[0] * self._shape[1] * _FIELD_BYTES
        with self._reading:
            self._file.seek(shard * size)
            return np.frombuffer(self._file.read(size)).reshape(self._shape)

    def map(self, function: Callable[[Array], T]) -> Iterator[T]:
        return (function(self._records(shard)) for shard in range(self._count))

    @contextmanager
    def training(self, encode: Callable[[Array], EncodedShard]) -> Iterator[TrainEpoch]:
        """Memory holds this round's shards, and the next round's, which are encoded meanwhile."""
        loader = ThreadPoolExecutor(1, "glassnet-shards")
        loaded: dict[int, Future[EncodedShard]] = {}

        def load(shard: int) -> EncodedShard:
            return encode(self._records(shard))

        def train_round(engine: Engine, members: Sequence[EnsembleMember]) -> list[Loss]:
            nonlocal loaded
            current = [turn_of(member, member.run.epoch) % self._count for member in members]
            following = [(shard + 1) % self._count for shard in current]
            wanted = dict.fromkeys(current + following)
            loaded = {shard: loaded.get(shard) or loader.submit(load, shard) for shard in wanted}
            runs = []
            for member, shard in zip(members, current, strict=True):
                task = ShardTask.of(member, member.run.epoch)
                runs.append(task.run_on(loaded[shard].result(), MemberState.of(member.run)))
            ends = train_on_shards(engine, runs)
            return [end.apply_to(member.run) for member, end in zip(members, ends, strict=True)]

        try:
            yield train_round
        finally:
            loader.shutdown(cancel_futures=True)
