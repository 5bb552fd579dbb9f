"""The one gradient-descent loop. Whatever watches or stops a run is a callback."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.core.schedules import Schedule
from glassnet.engines.contract import Engine, Loss, Member
from glassnet.errors import DivergenceError


@dataclass(eq=False)
class Run:
    """One network in training: its rows, its learning rate schedule, and how far it has come."""

    member: Member
    rows: Array
    schedule: Schedule
    shuffle: Callable[[Array], Array]  # from the last epoch's order to the next
    epoch: int = 0  # how many are finished, with any from before this run
    schedule_start: int = 0  # how many were finished when the schedule began
    rate_factor: float = 1.0  # on the schedule's rates, for a callback to lower
    losses: list[Loss] = field(default_factory=list)  # one for each epoch of this run
    is_finished: bool = False  # a callback sets this to stop the member
    cure: str = "try a rate ten times smaller"  # should it diverge
    epochs_at_a_rate: int = 1  # that the schedule counts as one
    warm_up_steps: int = 0  # at the start of every epoch, over which the rate climbs to the schedule's

    @property
    def steps_per_epoch(self) -> int:
        return self.member.steps_for(self.rows)

    @property
    def has_spent_schedule(self) -> bool:
        """Whether the rate has come down to 0."""
        return self.schedule.name == "cosine" and self.epoch - self.schedule_start >= self.schedule.horizon

    def next_rates(self) -> Array:
        """Return the learning rate for each step of the next epoch."""
        epoch = (self.epoch - self.schedule_start) // self.epochs_at_a_rate
        rates = self.schedule.rates(epoch, self.steps_per_epoch) * self.rate_factor
        if self.warm_up_steps:
            rates *= np.minimum(1, np.arange(1, len(rates) + 1) / self.warm_up_steps)
        return rates

    def diverged(self, sign: str, epoch: int | None = None) -> DivergenceError:
        """Return the error to raise. `sign` says how the divergence showed."""
        where = f"in epoch {epoch or self.epoch} with the learning rate {self.schedule.rate:g}"
        return DivergenceError(f"training diverged {where}: {sign}; {self.cure}")


Callback: TypeAlias = Callable[[Sequence[Run]], None]  # called after each epoch, with the runs that took part
Epoch: TypeAlias = Callable[[Engine, Sequence[Run]], list[Loss]]


def train_epoch(engine: Engine, runs: Sequence[Run]) -> list[Loss]:
    """Shuffle each run's rows, train on them once, and return the losses."""
    for run in runs:
        run.rows = run.shuffle(run.rows)
    return engine.train([run.member for run in runs], [run.rows for run in runs], [run.next_rates() for run in runs])


def descend(
    engine: Engine, runs: Sequence[Run], epochs: int, callbacks: Sequence[Callback] = (), epoch: Epoch = train_epoch
) -> None:
    """Train the members side by side for up to `epochs` more epochs. Each run's `rows` end in their last order.

    Where the rows lie elsewhere, `epoch` takes the members to them, and calls `train_epoch` there.

    Ctrl-C leaves the runs somewhere inside an epoch. What is to be resumed must be copied by a callback.
    """
    for _ in range(epochs):
        active = [run for run in runs if not run.is_finished]
        if not active:
            break
        for run, loss in zip(active, epoch(engine, active), strict=True):
            run.epoch += 1
            run.losses.append(loss)
            if not math.isfinite(loss.total):
                raise run.diverged("the loss is no longer finite")
        for callback in callbacks:
            callback(active)
    for run in runs:  # no loss has seen the very last step
        if not all(np.isfinite(array).all() for array in run.member.parameters.arrays()):
            raise run.diverged("the weights are no longer finite")
