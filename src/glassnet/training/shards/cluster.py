"""Shards on a Dask cluster's workers. Every task can be run again, so Dask's own retries make up for a lost worker."""

import math
import operator
import pkgutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, KilledWorker, as_completed

from glassnet import __version__
from glassnet.core import Array
from glassnet.engines.contract import Engine
from glassnet.errors import GlassnetError
from glassnet.progress import tracked
from glassnet.training.devices import engine_for
from glassnet.training.shards.venue import T, Tour
from glassnet.training.shards.visits import Guest, Outcome, Prepared, visit

_SECONDS_TO_CONNECT = 15


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GlassnetError(
            f"no Dask scheduler answers at {address!r} ({error}); give its address, as in tcp://HOST:8786"
        ) from None
    with client:
        yield client


class Cluster:
    """With no `n_jobs`, the members that are on a worker at once share its threads."""

    def __init__(self, client: Client, n_jobs: int | None, shows_progress: bool = False) -> None:
        self._client, self._n_jobs, self._shows_progress = client, n_jobs, shows_progress
        _check_releases(client)

    def map(self, function: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> Iterator[T]:
        with _faults_worded():
            futures = self._client.compute(_calls(function, arguments))
            for _ in tracked(arguments, "Sampling", self._shows_progress):
                yield futures.pop(0).result()

    def shuffle(
        self, deal: Callable[..., Array], arguments: Sequence[tuple[Any, ...]], shapes: Sequence[tuple[int, int, int]]
    ) -> "_Spread":
        hands = [da.from_delayed(*pair, np.float64) for pair in zip(_calls(deal, arguments), shapes, strict=True)]
        with self._client.as_current(), _faults_worded():  # which lets Dask choose its peer-to-peer shuffle
            shards = da.concatenate(hands, axis=1).rechunk((1, -1, -1))
            return _Spread(self._client, self._client.compute(shards.to_delayed().ravel().tolist()), self._n_jobs)


class _Spread:
    def __init__(self, client: Client, records: list[Any], n_jobs: int | None) -> None:
        self._client, self._records, self._n_jobs = client, records, n_jobs

    def __len__(self) -> int:
        return len(self._records)

    def map(self, function: Callable[[Array], T]) -> Iterator[T]:
        with _faults_worded():
            futures = self._client.map(partial(_on_shard, function), self._records, pure=False)
            while futures:
                yield futures.pop(0).result()

    @contextmanager
    def touring(self, prepare: Callable[[Array], Prepared]) -> Iterator[Tour]:
        """Members follow one another round the shards, so shards that are neighbours lie on different workers."""
        client, prepared = self._client, [None] * len(self)
        with _faults_worded():
            threads = client.nthreads() or {None: 1}
            for at, worker in enumerate(sorted(threads)[: len(self)]):
                where = {"workers": [worker], "allow_other_workers": True} if worker else {}
                records = self._records[at :: len(threads)]
                prepared[at :: len(threads)] = client.map(partial(_on_shard, prepare), records, pure=False, **where)

        def tour(_: Engine, guests: Sequence[Guest], shards: Sequence[int]) -> list[Outcome]:
            together = math.ceil(len(guests) / min(len(threads), len(self)))
            n_jobs = self._n_jobs or max(1, min(threads.values()) // together)
            with _faults_worded():
                visits = [
                    client.submit(partial(_visit, guest, n_jobs), prepared[shard], pure=False)
                    for guest, shard in zip(guests, shards, strict=True)
                ]
                # Each is fetched as it ends, while the slower ones are still at work.
                outcomes = {each: each.result() for each in as_completed(visits, loop=client.loop)}
            return [outcomes[each] for each in visits]

        try:
            yield tour
        finally:
            prepared.clear()  # which frees them


def _calls(function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
    """An argument may be one of Dask's own. The others are wrapped, or Dask would take them apart and rebuild them."""
    shared = _lazy(function)  # one task, and not a copy in each
    return [dask.delayed(operator.call)(shared, *map(_lazy, group)) for group in arguments]


def _lazy(value: Any) -> Any:
    return value if dask.is_dask_collection(value) else dask.delayed(value, traverse=False)


def _on_shard(function: Callable[[Array], T], chunk: Array) -> T:
    return function(chunk[0])


def _visit(guest: Guest, n_jobs: int, shard: Prepared) -> Outcome:
    [outcome] = visit(engine_for("cpu", n_jobs), [guest], [shard])
    return outcome


def _check_releases(client: Client) -> None:
    """The scheduler unpacks each task too."""
    ask = partial(pkgutil.resolve_name, "glassnet:__version__")
    cure = f"install glassnet {__version__} with its dask extra on the scheduler and on every worker"
    try:
        releases = {client.run_on_scheduler(ask), *client.run(ask).values()}
    except ImportError:
        raise GlassnetError(f"a part of the cluster lacks glassnet; {cure}") from None
    if others := releases - {__version__}:
        raise GlassnetError(f"a part of the cluster has glassnet {min(others)}; {cure}")


@contextmanager
def _faults_worded() -> Iterator[None]:
    try:
        with warnings.catch_warnings():  # weights are in the graph so that no worker's death can lose them
            warnings.filterwarnings("ignore", "Sending large graph", UserWarning)
            yield
    except FileNotFoundError as error:
        raise GlassnetError(
            f"the workers cannot find {error.filename or error}; put the table, unpacked, where all have it at one path"
        ) from None
    except KilledWorker:
        raise ConnectionError("one task has ended several workers in turn; give them more memory") from None
    except CancelledError as error:
        raise ConnectionError(
            f"the cluster gave up the work ({getattr(error, 'reason', error)}); see its logs"
        ) from None
