"""How a table is shared among workers."""

import numpy as np
import pytest

from glassnet.training.streaming.sharding import MOST_SHARD_ROWS, plan_sharding
from glassnet.training.tabular.config import ResolvedConfig, TabularConfig


@pytest.mark.parametrize(
    ("rows", "workers", "options", "expected"),
    [
        (2_000_000, 0, {}, (20, 1, 1)),
        (2_000_000, 1, {}, (20, 1, 1)),
        (2_000_000, 2, {}, (20, 2, 2)),
        (2_000_000, 8, {}, (48, 8, 8)),
        (2_000_000, 7, {}, (42, 7, 7)),
        (800_000, 8, {}, (24, 8, 4)),  # too few steps for eight replicas, so each member has half of the workers
        (2_000_000, 32, {"effort": "fast"}, (32, 32, 1)),  # enough rounds would need tiny shards
        (260_000, 8, {}, (16, 8, 4)),
        (15_000, 8, {}, (1, 1, 1)),
        (2_000_000, 8, {"epochs": 1}, (24, 8, 1)),
        (2_000_000, 8, {"batch_size": 20_000}, (24, 8, 1)),
        (20_000, 8, {"batch_size": "full"}, (1, 1, 1)),
    ],
)
def test_shards_workers_and_replicas(rows, workers, options, expected):
    assert plan_sharding(rows, 20, TabularConfig(**options), workers) == expected


def test_workers_hold_equal_shares_and_replicas_together_take_the_planned_epochs():
    random = np.random.default_rng(0)
    for _ in range(500):
        rows, numbers, workers = (int(10 ** random.uniform(*span)) for span in [(3.4, 8.5), (0, 3.5), (0, 2.3)])
        config = TabularConfig(effort=random.choice(["fast", "default", "best"]))
        sharding = plan_sharding(rows, numbers, config, workers)
        assert sharding.n_replicas <= sharding.n_workers <= workers
        assert sharding.n_shards % sharding.n_workers == 0
        assert rows / sharding.n_shards <= MOST_SHARD_ROWS
        resolved = ResolvedConfig(config, rows, numbers, 1, sharding.n_shards, n_replicas=sharding.n_replicas)
        extra_shards = resolved.rounds * sharding.n_replicas - resolved.epochs * sharding.n_shards
        assert 0 <= extra_shards < sharding.n_replicas
