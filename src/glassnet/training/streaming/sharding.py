"""How many shards a table is cut into, and how many workers train one member at once.

That follows from the table, the options and the number of workers alone, so that with a seed they give one model.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from glassnet.errors import GlassnetError
from glassnet.training.tabular.config import FEWEST_ROUND_STEPS, ResolvedConfig, TabularConfig

FEWEST_SHARD_ROWS = 20_000
MOST_SHARD_ROWS = 100_000
MOST_SHARD_INPUTS = 20_000_000
_USUAL_SHARDS = 8  # between those sizes

FEWEST_TASK_ROWS = 10_000  # with fewer, a task takes less time than sending it
# With more replicas, or fewer steps or rounds for each, a member learns less than it would alone.
USUAL_REPLICAS = 8  # there are more only once the members have workers of their own
MOST_REPLICAS = 16
FEWEST_REPLICA_STEPS = 6000
STEPS_PER_REPLICA = 1000  # that each must take, if that is more
FEWEST_ROUNDS = 48  # for the usual replicas or fewer, and in proportion for more


class Sharding(NamedTuple):
    n_shards: int
    n_workers: int = 1  # that hold them, as many each
    n_replicas: int = 1


def plan_sharding(n_rows: int, n_numeric: int, config: TabularConfig, n_workers: int) -> Sharding:
    """Return shards that fit in memory, with as many replicas as the workers and the length of training allow."""
    alone = ResolvedConfig(config, n_rows, n_numeric, n_outputs=1, n_shards=1)
    n_shards = _count_shards(alone)
    n_workers = max(1, min(n_workers, n_rows // max(FEWEST_TASK_ROWS, 2 * alone.batch_size)))
    most_replicas = min(MOST_REPLICAS, max(USUAL_REPLICAS, n_workers // 2))
    for n_teams in range(1, n_workers // 2 + 1):  # of workers, which each train one member at a time
        n_replicas = min(most_replicas, n_workers // n_teams)
        rounds = FEWEST_ROUNDS * max(1, n_replicas / USUAL_REPLICAS)
        for_rounds = math.ceil(rounds * n_replicas / alone.epochs)
        shared = replace(alone, n_shards=_round_up(max(n_shards, for_rounds), n_workers), n_replicas=n_replicas)
        if _is_enough_for_replicas(shared):
            return Sharding(shared.n_shards, n_workers, n_replicas)
    return Sharding(_round_up(n_shards, n_workers), n_workers)


def _is_enough_for_replicas(config: ResolvedConfig) -> bool:
    shard_rows = config.n_rows // config.n_shards
    round_steps = shard_rows // config.batch_size
    fewest_steps = max(FEWEST_REPLICA_STEPS, STEPS_PER_REPLICA * config.n_replicas)
    return (
        shard_rows >= FEWEST_TASK_ROWS
        and round_steps >= FEWEST_ROUND_STEPS
        and round_steps * config.rounds >= fewest_steps
    )


def _count_shards(config: ResolvedConfig) -> int:
    n_rows = config.n_rows
    most_rows = min(MOST_SHARD_ROWS, MOST_SHARD_INPUTS // max(1, config.n_numeric * (config.n_bins + 2)))
    shard_rows = min(most_rows, max(FEWEST_SHARD_ROWS, n_rows // _USUAL_SHARDS))
    count = math.ceil(n_rows / max(1, shard_rows))
    if count > 1 and config.given.batch_size is not None and config.batch_size > n_rows // count:
        raise GlassnetError(f"this table is read {n_rows // count:,} rows at a time; choose a batch of at most that")
    return count


def _round_up(count: int, step: int) -> int:
    return math.ceil(count / step) * step
