"""Rows kept out of training, and keeping each member's best epoch on them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.contract import Engine
from glassnet.errors import GlassnetError
from glassnet.tables.targets import Answers
from glassnet.training.loop import Run

# With fewer rows, each is worth more for learning than for choosing an epoch.
FEWEST_FOR_HOLDOUT = 50
AVERAGED_SHARE = 0.25  # of the epochs so far: about how far back the average of the weights reaches


def deal(answers: Answers, folds: int, random: np.random.Generator) -> Array:
    """A fold for each row, dealt like cards: every fold has its share of each class, or of each size of value."""
    order = random.permutation(len(answers.values))
    order = order[np.argsort(answers.values[order], kind="stable")]
    hands = random.permuted(np.tile(np.arange(folds), (math.ceil(len(order) / folds), 1)), axis=1)
    if answers.labels is not None:  # one sequence throughout, so that a class's rows never share a fold needlessly
        hands[:] = hands[0]
    dealt = np.empty(len(order), np.intp)
    dealt[order] = hands.ravel()[: len(order)]
    return dealt


def held_out_rows(
    answers: Answers, count: int, folds: int, is_needed: bool, random: np.random.Generator
) -> list[Array]:
    """`count` folds, from as many deals as that takes. A class's only row stays in training."""
    may_leave = np.ones(len(answers.values), bool)
    if answers.labels is not None:
        may_leave = np.bincount(answers.values)[answers.values] > 1
    if may_leave.sum() < FEWEST_FOR_HOLDOUT and not is_needed:
        return [np.empty(0, np.intp)] * count
    deals = [deal(answers, folds, random) for _ in range(0, count, folds)]
    held_out = [np.flatnonzero((deals[index // folds] == index % folds) & may_leave) for index in range(count)]
    if not all(map(len, held_out)):
        raise GlassnetError(f"growth is judged on held-out rows, and {len(may_leave)} are too few; choose a fixed size")
    return held_out


@dataclass(eq=False)
class Holdout:
    """One member's held-out rows, its error on them after each epoch, and its best state."""

    rows: Array
    errors: list[float] = field(default_factory=list)
    average: Parameters | None = None  # of its recent weights, which is what is judged and kept
    best_epoch: int = 0  # from 1
    best: Parameters | None = None
    best_nets: Array | None = None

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
