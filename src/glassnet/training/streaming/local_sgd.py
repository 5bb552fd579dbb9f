"""Several replicas of one member train at once, each on its own shard, and are combined after each round.

This is local SGD (Stich, 2019), with Nesterov's momentum on the combined change, as in DiLoCo (Douillard et al., 2023).
The member's optimiser state is that momentum. A replica's own starts at rest in each round, and so never travels.
"""

from dataclasses import replace

import numpy as np

from glassnet.core.updates import OptimiserState, nesterov_change
from glassnet.engines.contract import Engine, Loss
from glassnet.training.streaming.tasks import EncodedShard, MemberState, ShardTask, train_on_shards

WARM_UP_STEPS = 10  # since from rest, Adam first moves every weight by the whole rate
MOST_MOMENTUM = 0.9  # with more, a change would take too many of the rounds to be felt


def train_replica(
    engine: Engine, task: ShardTask, replica: int, shard: EncodedShard, start: MemberState
) -> MemberState:
    """Take one replica through its shard."""
    run = task.run_on(shard, replace(start, optimiser=None))
    run.warm_up_steps = WARM_UP_STEPS
    # Steps count from 0 again, so only the seed can give it dropout masks of its own.
    run.member.seed = int(np.random.default_rng([run.member.seed, run.epoch, replica]).integers(2**32))
    [end] = train_on_shards(engine, [run])
    return replace(end, optimiser=None)


@np.errstate(over="ignore", invalid="ignore")  # the loop reports divergence
def combine(start: MemberState, *replicas: MemberState, is_first_round: bool = False) -> MemberState:
    """Step from the start to the replicas' mean, with momentum.

    The mean has only the progress of one replica. The momentum makes up for the others', where rounds agree.
    The first round has none, since its long step from random weights is not one to go further with.
    """
    assert start.optimiser
    momentum = min(MOST_MOMENTUM, len(replicas) / (len(replicas) + 1))
    velocity = start.optimiser.velocity.map(np.copy)
    arrays = []
    for before, its_velocity, first, *others in zip(
        start.parameters.arrays(), velocity.arrays(), *(each.parameters.arrays() for each in replicas), strict=True
    ):
        total = first.copy()
        for other in others:
            total += other
        mean = total / len(replicas)
        arrays.append(mean if is_first_round else before + nesterov_change(before - mean, its_velocity, 1.0, momentum))
    optimiser = OptimiserState(velocity, velocity)  # this rule reads no squares, and one array is sent only once
    loss = Loss(*np.mean([each.loss for each in replicas], axis=0).tolist())
    return MemberState(start.parameters.with_arrays(arrays), optimiser, loss)
