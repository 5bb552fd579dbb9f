"""A fit's rounds on a Dask cluster. Each round's tasks read the weights that the last round left on the workers."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from distributed import Client, Future

from glassnet.core import Array
from glassnet.engines.contract import Engine, Loss
from glassnet.training.devices import engine_for
from glassnet.training.loop import Run
from glassnet.training.streaming import local_sgd
from glassnet.training.streaming.backend import T
from glassnet.training.streaming.sharding import Sharding
from glassnet.training.streaming.tasks import EncodedShard, MemberState, ShardTask, train_on_shards, turn_of
from glassnet.training.tabular.config import TabularConfig
from glassnet.training.tabular.members import EnsembleMember

_SECONDS_BETWEEN_CHECKS = 1.0  # of which workers there are
_MOST_DEATHS = 3  # in one round, beyond one for each worker
_COMBINING_SLOT = 0
_FIRST = 1  # as a priority; training tasks have 0 and less, in the order that they were submitted


@dataclass(frozen=True)
class _Round:
    """A member's round that has been submitted."""

    position: tuple[int, int, float]  # in its schedule
    end: Future


class ClusterTraining:
    """Takes members through rounds, as a `TrainEpoch`. The workers go on to the next while this process validates one.

    Should a callback stop or change a member, that next round is dropped, so running ahead never changes the model.
    """

    def __init__(
        self,
        client: Client,
        config: TabularConfig,
        sharding: Sharding,
        records: Sequence[Future],
        encode: Callable[[Array], EncodedShard],
    ) -> None:
        self._client = client
        self._config = config
        self._sharding = sharding
        self._records = records
        self._encode = client.submit(partial(receive, encode), pure=False)  # once, and not with each shard
        self._workers: list[str | None] = [None] * sharding.n_workers  # in each slot; Dask places an empty one's tasks
        self._threads = 1  # on each
        self._shards: dict[int, Future] = {}  # encoded
        self._ahead: dict[EnsembleMember, _Round] = {}
        self._priorities = count(0, -1)
        self._fetcher = ThreadPoolExecutor(thread_name_prefix="glassnet-fetch")

    def __call__(self, engine: Engine, members: Sequence[EnsembleMember]) -> list[Loss]:
        self._update_workers()
        ends = self._submit_rounds(members)
        losses: list[Loss] = []
        # Dask limits the deaths that one task may cause, but a round that is submitted again has new tasks.
        changes_left = 2 * (len(self._workers) + _MOST_DEATHS)  # a worker goes, and another comes
        for member in members:
            while (state := self._fetch(ends[member])) is None:
                changes_left -= 1
                if not changes_left:
                    raise workers_keep_dying()
                ends = self._submit_rounds(members[len(losses) :])
            losses.append(state.apply_to(member.run))
        return losses

    def close(self) -> None:
        """Free the encoded shards, and drop any rounds that are still to run."""
        self._ahead.clear()
        self._shards.clear()
        self._encode.release()
        self._fetcher.shutdown(wait=False)

    def _fetch(self, end: Future) -> MemberState | None:
        """Return a round's result, or None if the workers change before it has arrived."""
        fetching = self._fetcher.submit(end.result)
        try:
            while not wait([fetching], _SECONDS_BETWEEN_CHECKS).done:
                if self._update_workers():
                    return None
            state: MemberState = fetching.result()
            return state
        finally:
            if not fetching.done():
                end.cancel()  # which frees the thread

    def _update_workers(self) -> bool:
        """Give the slots of workers that have gone to any that have none, and return whether anything changed.

        The rounds under way are then dropped, to be submitted again with this process's weights. Dask would repeat
        every round that led to lost ones. Nor does it give a new worker a task that waits for one that has gone.
        """
        threads = self._client.nthreads()
        self._threads = min(threads.values(), default=1)
        spare = sorted(threads.keys() - set(self._workers), reverse=True)
        has_changed = False
        for slot, worker in enumerate(self._workers):
            if worker in threads or (worker is None and not spare):
                continue
            self._workers[slot] = spare.pop() if spare else None
            self._ahead.clear()
            for shard in range(slot, len(self._records), len(self._workers)):
                self._shards.pop(shard, None)
            has_changed = True
        return has_changed

    def _submit_rounds(self, members: Sequence[EnsembleMember]) -> dict[EnsembleMember, Future]:
        """Submit the members' rounds that are due, unless they are under way, and the next. Return the first's ends."""
        tasks_per_worker = math.ceil(len(members) * self._sharding.n_replicas / len(self._workers))
        n_jobs = self._config.n_jobs or max(1, self._threads // tasks_per_worker)
        ends = {}
        for member in members:
            run = member.run
            due = self._ahead.get(member)
            if not (due and due.position == _position(run, run.epoch)):
                # As a task, and not as scattered data, which Dask could not make again.
                start = self._submit(partial(receive, MemberState.of(run)), [], _COMBINING_SLOT, _FIRST)
                due = self._submit_round(member, run.epoch, n_jobs, start)
            ends[member] = due.end
        self._ahead = {
            member: self._submit_round(member, member.run.epoch + 1, n_jobs, end)
            for member, end in ends.items()
            if _may_run_ahead(member.run)
        }
        return ends

    def _submit_round(self, member: EnsembleMember, epoch: int, n_jobs: int, start: Future) -> _Round:
        n_replicas = self._sharding.n_replicas
        task = ShardTask.of(member, epoch)
        priority = next(self._priorities)
        ends = []
        for replica in range(n_replicas):
            shard = (turn_of(member, epoch) * n_replicas + replica) % len(self._records)
            slot = shard % len(self._workers)
            train = partial(train_on_shard, task, replica if n_replicas > 1 else None, n_jobs, self._config.precision)
            ends.append(self._submit(train, [self._encoded(shard, slot, priority), start], slot, priority))
        end = ends[0]
        if n_replicas > 1:
            combine = partial(local_sgd.combine, is_first_round=epoch == member.run.schedule_start)
            # A worker cannot break off a task to combine. If it is always the same one, the others keep step with it.
            end = self._submit(combine, [start, *ends], _COMBINING_SLOT, _FIRST)
        return _Round(_position(member.run, epoch), end)

    def _encoded(self, shard: int, slot: int, priority: int) -> Future:
        """Return a shard, which is encoded when it is first needed."""
        if shard not in self._shards:
            self._shards[shard] = self._submit(encode_shard, [self._encode, self._records[shard]], slot, priority)
        return self._shards[shard]

    def _submit(self, function: Callable[..., Any], inputs: list[Future], slot: int, priority: int) -> Future:
        """Submit a task, by preference to the worker in a slot."""
        worker = self._workers[slot]
        where = {"workers": [worker], "allow_other_workers": True} if worker else {}
        future: Future = self._client.submit(function, *inputs, pure=False, priority=priority, **where)
        return future


def workers_keep_dying() -> ConnectionError:
    return ConnectionError("the workers keep dying; see their logs, and if it is for lack of memory, give them more")


def _position(run: Run, epoch: int) -> tuple[int, int, float]:
    return epoch, run.schedule_start, run.rate_factor


def _may_run_ahead(run: Run) -> bool:
    """Return whether another round is planned, at rates that are known. A time limit lowers them after each round."""
    return run.epoch + 1 - run.schedule_start < run.schedule.horizon and run.rate_factor == 1


# These run on the workers, and Dask's dashboard shows their names.


def receive(value: T) -> T:
    return value


def encode_shard(encode: Callable[[Array], EncodedShard], records: Array) -> EncodedShard:
    return encode(records)


def train_on_shard(
    task: ShardTask, replica: int | None, n_jobs: int, precision: str, shard: EncodedShard, start: MemberState
) -> MemberState:
    """Take one replica through a shard or, if there are none, the member itself."""
    engine = engine_for("cpu", n_jobs, precision=precision)
    if replica is not None:
        return local_sgd.train_replica(engine, task, replica, shard, start)
    [end] = train_on_shards(engine, [task.run_on(shard, start)])
    return end
