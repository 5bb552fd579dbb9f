"""Rows kept out of training, and keeping each member's best epoch on them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.contract import Engine
from glassnet.tables.targets import Answers
from glassnet.training.loop import Run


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


@dataclass(eq=False)
class Holdout:
    """One member's held-out rows, its error on them after each epoch, and its best state."""

    rows: Array
    errors: list[float] = field(default_factory=list)
    best_epoch: int = 0  # from 1
    best: Parameters | None = None
    best_nets: Array | None = None


@dataclass(eq=False)
class KeepBest:
    """A callback. `error` takes the output layer's nets and the targets."""

    engine: Engine
    holdouts: dict[Run, Holdout]
    error: Callable[[Array, Array], float]

    def __call__(self, runs: Sequence[Run]) -> None:
        all_nets = self.engine.forward([run.member for run in runs], [self.holdouts[run].rows for run in runs])
        for run, nets in zip(runs, all_nets, strict=True):
            holdout = self.holdouts[run]
            with np.errstate(over="ignore", invalid="ignore"):  # the loop reports divergence
                error = self.error(nets.astype(np.float64), run.member.examples.targets[holdout.rows])
            holdout.errors.append(error)
            if error < (holdout.errors[holdout.best_epoch - 1] if holdout.best_epoch else math.inf):
                holdout.best_epoch, holdout.best_nets = len(holdout.errors), nets
                holdout.best = run.member.parameters.map(np.copy)
