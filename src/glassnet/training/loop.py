"""The one gradient-descent loop. Whatever watches or stops a run is a callback."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.core.schedules import Schedule
from glassnet.engines.contract import Engine, Member
from glassnet.errors import DivergenceError

# A loss that ends this many times above its start has diverged, though it is still finite.
_EXPLOSION = 100


@dataclass(eq=False)
class Run:
    """A member, with the rows that it learns from and how far it has come."""

    member: Member
    rows: Array
    schedule: Schedule
    shuffle: Callable[[Array], Array]  # from the last epoch's order to the next
    losses: list[float] = field(default_factory=list)  # one for each finished epoch
    is_finished: bool = False  # a callback sets this to stop the member


Callback: TypeAlias = Callable[[Sequence[Run]], None]  # called after each epoch, with the runs that took part


def descend(engine: Engine, runs: Sequence[Run], epochs: int, callbacks: Iterable[Callback] = ()) -> None:
    """Train the members side by side for up to `epochs` more epochs. Each run's `rows` end in their last order."""
    samples = [run.rows[:: max(1, len(run.rows) // 256)] for run in runs]
    starts = [loss.total for loss, _ in engine.loss_and_gradient([run.member for run in runs], samples)]
    for _ in range(epochs):
        active = [run for run in runs if not run.is_finished]
        if not active:
            break
        for run in active:
            run.rows = run.shuffle(run.rows)
        rates = [run.schedule.rates(len(run.losses), run.member.steps_for(run.rows)) for run in active]
        losses = engine.train([run.member for run in active], [run.rows for run in active], rates)
        for run, loss in zip(active, losses, strict=True):
            run.losses.append(loss.total)
            if not math.isfinite(loss.total):
                raise _diverged(run, "the loss is no longer finite")
        for callback in callbacks:
            callback(active)
    for run, start in zip(runs, starts, strict=True):
        if not all(np.isfinite(array).all() for array in run.member.parameters.arrays()):
            raise _diverged(run, "the weights are no longer finite")
        if run.losses and run.losses[-1] > _EXPLOSION * max(start, 0.01):  # a sample's loss can be 0 by luck
            raise _diverged(run, f"the loss rose from {start:.3g} to {run.losses[-1]:.3g}")


def _diverged(run: Run, sign: str) -> DivergenceError:
    return DivergenceError(
        f"training diverged by epoch {len(run.losses)} with the learning rate {run.schedule.rate:g}: {sign};"
        " try a rate ten times smaller"
    )
