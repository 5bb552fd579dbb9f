"""Callbacks that any run may have: one that notices divergence, and one that keeps to a time limit."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from glassnet.core import Array
from glassnet.core.losses import smoothed
from glassnet.engines.contract import Engine, Member
from glassnet.training.loop import Run

EXPLOSION = 100  # times the starting loss
# A first row or two may happen to have almost no loss. Ordinary noise must not then count as an explosion.
LEAST_START = 0.01

_COOLING_SHARE = 0.4  # of a time limit: at the end, the rate falls toward 0 whatever the schedule has reached
_RESERVE = 0.05  # of a time limit, for all that follows training


class DivergenceCheck:
    """Notices a loss that has exploded but is still finite. The loop itself notices one that is not.

    Make one before a run's first step. `start` is None for new weights, and else the starting loss so far.

    Losses come cheaply from a sample of the rows, and all the rows confirm any alarm.
    """

    def __init__(self, engine: Engine, run: Run, start: float | None = None) -> None:
        self._engine = engine
        self._run = run
        self._before = replace(run.member, parameters=run.member.parameters.map(np.copy))
        self._is_first = start is None
        self._is_confirmed = False
        self.start = start or max(LEAST_START, self._loss(self._before, self._sample()))

    def check_epoch(self, _: Sequence[Run]) -> None:
        """Raise if the last epoch's loss exploded, however briefly. It is a callback."""
        loss = self._run.losses[-1].total
        if self._has_exploded(loss):
            raise self._run.diverged(f"the loss rose from {self.start:.3g} to {loss:.3g}")

    def check_round(self, runs: Sequence[Run]) -> None:
        """Do the same for a run that has trained on other rows than its own, where one outlier is no explosion."""
        if self._has_exploded(self._run.losses[-1].total) and self._has_exploded_on_sample():
            self.check_epoch(runs)

    def check_end(self, curve: Sequence[float], unit: float, is_thorough: bool) -> None:
        """Raise if the loss is still exploded at the end. `curve` has every epoch's loss so far, times `unit`.

        Only a thorough check sees what the last steps did to an epoch that had looked well.
        """
        run = self._run
        is_suspect = self._has_exploded(run.losses[-1].total) or (is_thorough and self._has_exploded_on_sample())
        if not is_suspect:
            return
        before = self._loss(self._before, run.rows)
        after = self._loss(run.member, run.rows)
        n_exploded = len(list(takewhile(lambda loss: loss > EXPLOSION * self.start * unit, reversed(curve))))
        # New rows may have a large loss of their own, so this run must also have made theirs worse.
        allowed = before if n_exploded >= 3 else before * EXPLOSION
        if self._has_exploded(after) and not after <= allowed:
            sign = f"the loss rose from {self.start * unit:.3g} to {after * unit:.3g}"
            raise run.diverged(sign, epoch=run.epoch - max(0, n_exploded - 1))

    def _has_exploded(self, loss: float) -> bool:
        """Return whether a loss is far above the starting loss, or is NaN."""
        if loss <= EXPLOSION * self.start:
            return False
        if not self._is_confirmed:
            reference = self._before
            if not self._is_first:  # new rows may be harder, and to be as bad as zeros on them is no explosion
                reference = replace(reference, parameters=reference.parameters.map(np.zeros_like))
            self.start = max(self.start, self._loss(reference, self._run.rows))
            self._is_confirmed = True
        return not loss <= EXPLOSION * self.start

    def _has_exploded_on_sample(self) -> bool:
        return self._has_exploded(self._loss(self._run.member, self._sample()))

    def _sample(self) -> Array:
        return self._run.rows[:: max(1, len(self._run.rows) // 256)]

    @np.errstate(over="ignore", invalid="ignore")
    def _loss(self, member: Member, rows: Array) -> float:
        """Return the loss as `Engine.train` would report it, from the logits alone. A gradient would cost far more."""
        examples = member.examples
        objective = member.objective
        [logits] = self._engine.forward([member], [rows])
        logits = logits.astype(float)
        activation = member.parameters.layers[-1].activation
        targets = smoothed(examples.target_matrix(rows, logits.shape[1]), objective.label_smoothing, objective.loss)
        losses, _ = objective.measure(logits, activation(logits), targets, activation)

        weights = np.ones(len(rows)) if examples.weights is None else examples.weights[rows].astype(float)
        loss_weights = weights if examples.loss_weights is None else weights * examples.loss_weights[rows]
        total = float((loss_weights * losses).sum())
        for group, array in member.parameters.grouped():
            l2 = getattr(objective.l2, group)
            if l2:  # an epoch has the penalty once for each batch
                total += l2 / 2 * float(np.einsum("i,i->", array.ravel(), array.ravel())) * member.steps_for(rows)
        return total / weights.sum() if weights.any() else 0.0


def deadline_after(seconds: float | None, began: float) -> float:
    """Return when a time limit ends. Reading the data and loading the engine may use up half of it, but no more."""
    return math.inf if seconds is None else max(began + seconds, time.monotonic() + seconds / 2)


class TimeLimit:
    """A callback that stops the runs before an epoch that would end after the deadline."""

    def __init__(self, deadline: float) -> None:
        self._began = time.monotonic()
        self._last_call = self._began
        self._seconds = (deadline - self._began) * (1 - _RESERVE)
        self.has_run_out = False

    def __call__(self, runs: Sequence[Run]) -> None:
        now = time.monotonic()
        seconds_left = self._began + self._seconds - now
        epoch_seconds = now - self._last_call
        self._last_call = now
        for run in runs:
            if seconds_left < 1.5 * epoch_seconds:
                self.has_run_out |= not (run.is_finished or run.has_spent_schedule)
                run.is_finished = True
            elif seconds_left < _COOLING_SHARE * self._seconds:
                run.rate_factor = seconds_left / (_COOLING_SHARE * self._seconds)

    def has_time_for_another(self) -> bool:
        """Return whether there is time for as much again as it has timed."""
        return 2 * (time.monotonic() - self._began) < self._seconds
