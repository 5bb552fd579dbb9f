"""All that lasts from one call of `fit` or `partial_fit` to the next. Weights and losses are for the scaled data."""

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
from glassnet.training.mlp.shuffles import Shuffles
from glassnet.training.plateau import Plateau


@dataclass
class History:
    """By epoch, in the units that are reported."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_score: list[float] = field(default_factory=list)


@dataclass
class Tally:
    epochs: int = 0
    epochs_of_call: int = 0
    validations: int = 0
    rows_seen: int = 0
    schedule_start: int = 0  # the epochs before the schedule began
    horizon: int = 0  # its length, unless the settings give one
    rate_cuts: int = 0  # by the adaptive policy
    start_loss: float | None = None  # what divergence is judged against
    emphasis_unit: float | None = None  # the rows' mean class weight
    settings: dict[str, Any] = field(default_factory=dict)  # the last call's, of those whose change needs an answer
    subject: int = 0  # a fingerprint of what the losses are of


@dataclass
class Records:
    """The best so far, among the epochs whose losses compare with the latest."""

    loss: float = math.inf
    validation_loss: float = math.inf
    validation_score: float = -math.inf
    epoch: int | None = None  # of that validation loss, from 1


@dataclass(eq=False)
class Course:
    latest: Parameters
    optimiser: OptimiserState
    seed_state: Array  # the generator's, once the first weights were drawn
    shuffles: Shuffles
    input_scaling: Scaling | None = None
    output_scaling: Scaling | None = None
    best: Parameters | None = None  # with early stopping or growth; replaced, never changed in place
    is_under_way: bool = False  # between the epochs of a call
    tally: Tally = field(default_factory=Tally)
    records: Records = field(default_factory=Records)
    plateau: Plateau = field(default_factory=Plateau)
    growth: Growth | None = None
    history: History = field(default_factory=History)

    @classmethod
    def begin(cls, network: Parameters, seed_state: Array) -> "Course":
        return cls(network, OptimiserState.at_rest(network), seed_state, Shuffles(seed_state))

    @property
    def network(self) -> Parameters:
        """The weights that predict."""
        return self.latest if self.is_under_way or self.best is None else self.best

    @property
    def scalings(self) -> tuple[Scaling | None, Scaling | None]:
        return self.input_scaling, self.output_scaling

    @property
    def seed(self) -> int:
        """For dropout and new neurons. It draws nothing, so the shuffles stay those of scikit-learn."""
        return zlib.crc32(self.seed_state.astype("<u4").tobytes())

    @property
    def loss_unit(self) -> float:
        """From a loss on scaled targets to one in their own units."""
        with np.errstate(over="ignore"):
            return float(np.square(self.output_scaling.spread).mean()) if self.output_scaling else 1.0

    def copy(self) -> "Course":
        """The history is shared, or a long stream would take quadratic time. Go back to a copy with `rewind`."""
        state = self.optimiser
        return replace(
            self,
            latest=self.latest.map(np.copy),
            optimiser=OptimiserState(state.velocity.map(np.copy), state.squares.map(np.copy), state.steps),
            shuffles=replace(self.shuffles),
            tally=replace(self.tally),
            records=replace(self.records),
            plateau=replace(self.plateau),
            growth=self.growth and copy.deepcopy(self.growth),
        )

    def rewind(self) -> None:
        """Drop the history that a later copy added."""
        del self.history.loss[self.tally.epochs :]
        del self.history.validation_loss[self.tally.validations :]
        del self.history.validation_score[self.tally.validations :]

    def go_on_from(self, network: Parameters) -> None:
        """Continue from these weights, with no earlier epoch to beat."""
        if (network.sizes, network.dtype) != (self.latest.sizes, self.latest.dtype):
            self.optimiser = OptimiserState.at_rest(network)
        self.latest, self.best, self.records, self.plateau, self.growth = network, None, Records(), Plateau(), None
