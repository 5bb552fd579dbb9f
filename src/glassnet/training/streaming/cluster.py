"""Shards on a Dask cluster's workers. Every task can be run again, so a lost worker costs only time."""

import logging
import operator
import pkgutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, KilledWorker

from glassnet import __version__
from glassnet.core import Array
from glassnet.display import tracked
from glassnet.errors import GlassnetError, Notify, counted
from glassnet.options import COMMAND
from glassnet.training.streaming.backend import T
from glassnet.training.streaming.cluster_training import ClusterTraining, workers_keep_dying
from glassnet.training.streaming.sharding import Sharding
from glassnet.training.streaming.tasks import EncodedShard
from glassnet.training.tabular.config import TabularConfig
from glassnet.training.tabular.data import TrainEpoch

logger = logging.getLogger("glassnet")

_SECONDS_TO_CONNECT = 15


@dataclass(frozen=True)
class DaskPartition:
    """A partition of a Dask collection. A cluster computes it as a part of the task that reads it."""

    delayed: Any

    def read(self, notify: Notify) -> Any:
        return self.delayed.compute()


def current_client() -> Any:
    """Return the client that `compute` would use, or None."""
    return getattr(dask.base.get_scheduler(), "__self__", None)


def connect(address: str) -> Client:
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GlassnetError(
            f"no Dask scheduler answers at {address!r} ({error}); give its address, as in tcp://HOST:8786"
        ) from None


class ClusterBackend:
    def __init__(self, client: Client, config: TabularConfig) -> None:
        self._client = client
        self._config = config
        self._n_workers_at_start = len(client.nthreads())
        _check_releases(client)

    def count_workers(self) -> int:
        """Count any that have died since the start too, so that a death does not change the model."""
        return max(self._n_workers_at_start, len(self._client.nthreads()))

    def map(self, function: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> Iterator[T]:
        with _translating_errors():
            futures = self._client.compute(_delayed_calls(function, arguments))
            for _ in tracked(arguments, "Sampling", self._config.progress):
                yield futures.pop(0).result()

    def shuffle(
        self,
        split: Callable[..., Array],
        arguments: Sequence[tuple[Any, ...]],
        shapes: Sequence[tuple[int, int, int]],
        sharding: Sharding,
    ) -> "_ClusterShards":
        workers = counted(self.count_workers(), "worker")
        logger.info(f"The cluster has {workers}. Each ensemble member trains on {sharding.n_replicas} at a time.")
        calls = _delayed_calls(split, arguments)
        slices = [da.from_delayed(call, shape, np.float64) for call, shape in zip(calls, shapes, strict=True)]
        with self._client.as_current(), _translating_errors():  # which lets Dask choose its peer-to-peer shuffle
            shards = da.concatenate(slices, axis=1).rechunk((1, -1, -1))
            futures = self._client.compute(shards.to_delayed().ravel().tolist())
        return _ClusterShards(self._client, self._config, sharding, futures)


class _ClusterShards:
    def __init__(self, client: Client, config: TabularConfig, sharding: Sharding, futures: list[Any]) -> None:
        self._client = client
        self._config = config
        self._sharding = sharding
        self._futures = futures

    def map(self, function: Callable[[Array], T]) -> Iterator[T]:
        with _translating_errors():
            results = self._client.map(partial(_on_records, function), self._futures, pure=False)
            while results:
                yield results.pop(0).result()

    @contextmanager
    def training(self, encode: Callable[[Array], EncodedShard]) -> Iterator[TrainEpoch]:
        with _translating_errors():
            training = ClusterTraining(
                self._client, self._config, self._sharding, self._futures, partial(_on_records, encode)
            )
            with closing(training):
                yield training


def _delayed_calls(function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
    shared = _delayed(partial(_call_for, COMMAND.get(), function))  # one task, and not a copy in each
    return [dask.delayed(operator.call)(shared, *map(_delayed, each)) for each in arguments]


def _call_for(command: str | None, function: Callable[..., T], *arguments: Any) -> T:
    """Call a function on a worker, so that its messages name options as the user would type them."""
    token = COMMAND.set(command)
    try:
        return function(*arguments)
    finally:
        COMMAND.reset(token)


def _delayed(value: Any) -> Any:
    """Wrap a value, which Dask would otherwise take apart and rebuild."""
    return value.delayed if isinstance(value, DaskPartition) else dask.delayed(value, traverse=False)


def _on_records(function: Callable[[Array], T], chunk: Array) -> T:
    return function(chunk[0])


def _check_releases(client: Client) -> None:
    """Refuse a cluster with another glassnet anywhere. The scheduler unpacks each task too."""
    ask = partial(pkgutil.resolve_name, "glassnet:__version__")
    cure = f"install glassnet {__version__} with its dask extra on the scheduler and on every worker"
    try:
        releases = {client.run_on_scheduler(ask), *client.run(ask).values()}
    except ImportError:
        raise GlassnetError(f"a part of the cluster lacks glassnet; {cure}") from None
    others = releases - {__version__}
    if others:
        raise GlassnetError(f"a part of the cluster has glassnet {min(others)}; {cure}")


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings():  # the first weights are in the graph, so that no worker's death loses them
            warnings.filterwarnings("ignore", "Sending large graph", UserWarning)
            yield
    except FileNotFoundError as error:
        raise GlassnetError(
            f"the workers cannot find {error.filename or error}; put the table, unpacked, where all have it at one path"
        ) from None
    except KilledWorker:
        raise workers_keep_dying() from None
    except CancelledError as error:
        reason = getattr(error, "reason", error)
        raise ConnectionError(f"the cluster gave up the work ({reason}); see its logs") from None
