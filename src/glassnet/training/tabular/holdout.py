"""Keeping each member's best epoch, by its error on rows that it does not train on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.contract import Engine
from glassnet.training.loop import Run

AVERAGED_SHARE = 0.25  # of the epochs so far: about how far back the average of the weights reaches


@dataclass(eq=False)
class Holdout:
    """One member's held-out rows, its error on them after each epoch, and its best state."""

    rows: Array
    errors: list[float] = field(default_factory=list)
    average: Parameters | None = None  # of its recent weights, which is what is judged and kept
    best_epoch: int = 0  # from 1
    best: Parameters | None = None
    best_nets: Array = field(default_factory=lambda: np.empty((0, 0)))

    def take_in(self, run: Run) -> Parameters:
        """Averaging smooths away the noise of the steps (Izmailov et al., 2018)."""
        latest, share = run.member.parameters, 1 / (1 + AVERAGED_SHARE * (run.epoch - run.schedule_start - 1))
        self.average = self.average or latest.map(np.copy)
        for mean, array in zip(self.average.arrays(), latest.arrays(), strict=True):
            mean += share * (array - mean)
        return self.average


@dataclass(eq=False)
class KeepBest:
    """A callback, which also stops a member after `patience` epochs with no gain. `error` takes nets and their rows."""

    engine: Engine
    holdouts: dict[Run, Holdout]
    error: Callable[[Array, Array], float]
    patience: float = math.inf

    @np.errstate(over="ignore", invalid="ignore")  # the loop reports divergence
    def __call__(self, runs: Sequence[Run]) -> None:
        holdouts = [self.holdouts[run] for run in runs]
        members = [replace(run.member, parameters=self.holdouts[run].take_in(run)) for run in runs]
        all_nets = self.engine.forward(members, [holdout.rows for holdout in holdouts])
        for run, holdout, member, nets in zip(runs, holdouts, members, all_nets, strict=True):
            holdout.errors.append(error := self.error(nets, holdout.rows))
            if not holdout.best_epoch or error < holdout.errors[holdout.best_epoch - 1]:
                holdout.best_epoch, holdout.best_nets = len(holdout.errors), nets
                holdout.best = member.parameters.map(np.copy)
            run.is_finished |= len(holdout.errors) - holdout.best_epoch >= self.patience
