import numpy as np
import pytest

from glassnet.core.schedules import Schedule
from glassnet.engines.compiled import CompiledEngine
from glassnet.errors import DivergenceError
from glassnet.training.callbacks import DivergenceCheck
from glassnet.training.loop import Run, descend
from tests.engines.cases import build

RANDOM = np.random.default_rng


def new_run(rate=0.1, **case):
    member, order = build(case)
    return Run(member, order, Schedule(rate), RANDOM(0).permutation)


def test_a_loss_that_explodes_but_stays_finite_stops_the_run_at_once():
    run = new_run(5, head=("sse", "identity"), hidden=())
    with pytest.raises(DivergenceError, match="epoch 1 with the learning rate 5: the loss rose"):
        descend(CompiledEngine(), [run], 50, [DivergenceCheck(CompiledEngine(), run).check_epoch])


def test_rare_large_targets_are_not_taken_for_divergence():
    member, _ = build({"head": ("sse", "identity"), "hidden": ()}, rows=1024)
    member.examples.targets[1::64] = 1000  # between the rows that are sampled
    run = Run(member, np.arange(1024), Schedule(1e-5), RANDOM(0).permutation)
    descend(CompiledEngine(), [run], 2, [DivergenceCheck(CompiledEngine(), run).check_epoch])
    assert run.losses[-1].total > 10_000
