"""The one gradient-descent loop. Whatever watches or stops a run is a callback."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.core.schedules import Schedule
from glassnet.engines.contract import Engine, Member
from glassnet.errors import DivergenceError

# An epoch whose loss is this many times the starting loss has diverged, though it is still finite.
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
    start: "_Start | None" = field(default=None, init=False)


Callback: TypeAlias = Callable[[Sequence[Run]], None]  # called after each epoch, with the runs that took part


def descend(engine: Engine, runs: Sequence[Run], epochs: int, callbacks: Sequence[Callback] = ()) -> None:
    """Train the members side by side for up to `epochs` more epochs. Each run's `rows` end in their last order.

    Ctrl-C leaves the runs somewhere inside an epoch. What is to be resumed must be copied by a callback.
    """
    for _ in range(epochs):
        active = [run for run in runs if not run.is_finished]
        if not active:
            break
        for run in active:
            run.start = run.start or _Start(engine, run)
            run.rows = run.shuffle(run.rows)
        rates = [run.schedule.rates(len(run.losses), run.member.steps_for(run.rows)) for run in active]
        losses = engine.train([run.member for run in active], [run.rows for run in active], rates)
        for run, loss in zip(active, losses, strict=True):
            run.losses.append(loss.total)
            if not math.isfinite(loss.total):
                raise _diverged(run, "the loss is no longer finite")
            if run.start and run.start.is_far_below(loss.total):
                raise _diverged(run, f"the loss rose from {run.start.loss:.3g} to {loss.total:.3g}")
        for callback in callbacks:
            callback(active)
    for run in runs:  # no loss has seen the very last step
        if not all(np.isfinite(array).all() for array in run.member.parameters.arrays()):
            raise _diverged(run, "the weights are no longer finite")


class _Start:
    """A run's loss before its first step. A sample gives it cheaply, and all the rows confirm any alarm."""

    def __init__(self, engine: Engine, run: Run) -> None:
        self._engine, self._rows = engine, run.rows
        self._member = replace(run.member, parameters=run.member.parameters.map(np.copy))
        self.loss, self._is_exact = self._measure(run.rows[:: max(1, len(run.rows) // 256)]), False

    def is_far_below(self, loss: float) -> bool:
        if loss > _EXPLOSION * self.loss and not self._is_exact:
            self.loss, self._is_exact = self._measure(self._rows), True
        return loss > _EXPLOSION * self.loss

    def _measure(self, rows: Array) -> float:
        [(loss, _)] = self._engine.loss_and_gradient([self._member], [rows])
        return loss.total


def _diverged(run: Run, sign: str) -> DivergenceError:
    return DivergenceError(
        f"training diverged in epoch {len(run.losses)} with the learning rate {run.schedule.rate:g}: {sign};"
        " try a rate ten times smaller"
    )
