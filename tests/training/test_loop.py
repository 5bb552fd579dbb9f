import numpy as np

from glassnet.core.schedules import Schedule
from glassnet.engines.compiled import CompiledEngine
from glassnet.training.loop import Run, descend
from tests.engines.cases import build

RANDOM = np.random.default_rng


def new_run(rate=0.1, **case):
    member, order = build(case)
    return Run(member, order, Schedule(rate), RANDOM(0).permutation)


def test_a_callback_stops_one_member():
    runs = [new_run(), new_run()]
    descend(CompiledEngine(), runs, 5, [lambda _: setattr(runs[0], "is_finished", len(runs[0].losses) >= 2)])
    assert [len(run.losses) for run in runs] == [2, 5]
    assert runs[0].losses == runs[1].losses[:2]
