"""All that lasts from one call of `fit` or `partial_fit` to the next."""

import copy
import math
import zlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.updates import OptimiserState
from glassnet.scaling import Scaling
from glassnet.training.growth import Growth
from glassnet.training.history import LearningCurve
from glassnet.training.mlp.shuffles import Shuffles
from glassnet.training.mlp.standardising import for_raw_data, loss_unit
from glassnet.training.plateau import Plateau


@dataclass
class Counters:
    """How far training has come, and the few other values that a call leaves for the next."""

    epochs: int = 0
    epochs_of_call: int = 0
    validations: int = 0
    rows_seen: int = 0
    schedule_start: int = 0  # the epochs before the schedule began
    horizon: int = 0  # the schedule's length, unless `schedule_epochs` gives one
    rate_cuts: int = 0  # by the adaptive schedule
    start_loss: float | None = None  # what divergence is measured against
    mean_class_weight: float | None = None  # over the rows
    watched_options: dict[str, Any] = field(default_factory=dict)  # the last call's, to notice a change
    loss_fingerprint: int = 0  # of the data and the parameters that the losses depend on


@dataclass
class BestScores:
    """The best so far, among the epochs whose losses are comparable with the latest."""

    loss: float = math.inf
    validation_loss: float = math.inf
    validation_score: float = -math.inf
    epoch: int | None = None  # of that validation loss, from 1


@dataclass(eq=False)
class TrainingState:
    """An MLP's weights, optimiser and history. Weights and losses are for the scaled data, except in `curve`."""

    latest: Parameters
    optimiser: OptimiserState
    seed_state: Array  # the generator's, once the initial weights were drawn
    shuffles: Shuffles
    input_scaling: Scaling | None = None
    output_scaling: Scaling | None = None
    best: Parameters | None = None  # with early stopping or growth; replaced, never changed in place
    is_under_way: bool = False  # between the epochs of a call
    counters: Counters = field(default_factory=Counters)
    best_scores: BestScores = field(default_factory=BestScores)
    plateau: Plateau = field(default_factory=Plateau)
    growth: Growth | None = None
    curve: LearningCurve = field(default_factory=lambda: LearningCurve([], [], best_epoch=0))  # see `final_curve`
    class_weights: list[float] | None = None  # of the last call
    _exported: list[Array] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def begin(cls, network: Parameters, seed_state: Array) -> "TrainingState":
        return cls(network, OptimiserState.at_rest(network), seed_state, Shuffles(seed_state))

    @property
    def network(self) -> Parameters:
        """The weights that predict."""
        return self.latest if self.is_under_way or self.best is None else self.best

    @property
    def scalings(self) -> tuple[Scaling | None, Scaling | None]:
        return self.input_scaling, self.output_scaling

    @property
    def is_scaled(self) -> bool:
        return self.input_scaling is not None or self.output_scaling is not None

    @property
    def seed(self) -> int:
        """The seed for dropout and new neurons. It draws nothing, so the shuffles stay those of scikit-learn."""
        return zlib.crc32(self.seed_state.astype("<u4").tobytes())

    @property
    def loss_unit(self) -> float:
        """The factor from a loss on scaled targets to one in their own units."""
        return loss_unit(self.output_scaling)

    def export(self) -> Parameters:
        """Return a copy of the weights that predict, for raw data. `matches_export` tells whether it was edited."""
        raw = for_raw_data(self.network, *self.scalings) if self.is_scaled else self.network
        self._exported = raw.arrays()
        return raw.map(np.copy)

    def matches_export(self, raw: Parameters) -> bool:
        """Return whether these weights equal those that `export` last gave."""
        arrays = raw.arrays()
        if len(arrays) != len(self._exported) or arrays[0].dtype != self._exported[0].dtype:
            return False
        for now, then in zip(arrays, self._exported, strict=True):
            if now.shape != then.shape or np.count_nonzero(now != then):
                return False
        return True

    def final_curve(self) -> LearningCurve:
        """Return the learning curve, with the epoch whose weights are kept."""
        kept_epoch = self.best_scores.epoch if self.best else None
        return replace(self.curve, best_epoch=kept_epoch or len(self.curve.loss))

    def copy(self) -> "TrainingState":
        """Return a copy that shares the curve, or a long stream would take quadratic time. See `rewind`."""
        return replace(
            self,
            latest=self.latest.map(np.copy),
            optimiser=self.optimiser.copy(),
            shuffles=replace(self.shuffles),
            counters=replace(self.counters),
            best_scores=replace(self.best_scores),
            plateau=replace(self.plateau),
            growth=self.growth and copy.deepcopy(self.growth),
        )

    def rewind(self) -> None:
        """Drop the epochs that a later copy added to the curve."""
        del self.curve.loss[self.counters.epochs :]
        del self.curve.validation_loss[self.counters.validations :]
        del self.curve.validation_score[self.counters.validations :]

    def restart_from(self, network: Parameters) -> None:
        """Continue from these weights, with no earlier epoch to beat."""
        if network.sizes != self.latest.sizes or network.dtype != self.latest.dtype:
            self.optimiser = OptimiserState.at_rest(network)
        self.latest = network
        self.best = None
        self.best_scores = BestScores()
        self.plateau = Plateau()
        self.growth = None
