"""The user's choices for a table model. `plan` settles the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassnet.core.activations import one_per_layer
from glassnet.core.dropout import rates_by_layer
from glassnet.core.initialisers import INITIALISERS
from glassnet.core.layers import PerGroup
from glassnet.core.schedules import SCHEDULES, Schedule, default_decay
from glassnet.core.updates import UpdateRule
from glassnet.errors import GlassnetError, check_choice, check_count, check_range
from glassnet.training.growth import check_room

HIDDEN_ACTIVATIONS = ("silu", "relu", "leaky_relu", "tanh", "sigmoid", "identity")
SOLVERS = ("adamw", "adam", "sgd", "nesterov")
USUAL_RATE, USUAL_DECAY = 0.01, 0.2
SCALE_RATE = 15  # times the weights'. Input scales that learn quickly pick out the columns that matter.


class Effort(NamedTuple):
    members: int
    folds: int
    room: int  # networks are sized as for this many times the rows
    length: float  # a factor on the epochs


EFFORTS = {"fast": Effort(2, 5, 1, 0.6), "default": Effort(10, 5, 1, 1), "best": Effort(20, 10, 5, 1.5)}


@dataclass(frozen=True)
class Recipe:
    """None leaves a choice to the table's size or to the other choices. `TabularClassifier` describes each."""

    hidden_layer_sizes: Sequence[int] | int | None = None
    activation: str | Sequence[str] | None = None
    leaky_slope: float = 0.01
    dropout: float | Sequence[float] = 0.05
    init: str | None = None
    solver: str = "adamw"
    learning_rate: float | None = None
    schedule: str = "cosine"
    schedule_decay: float | None = None
    momentum: float | None = None
    weight_decay: float | None = None
    batch_size: int | str | None = None
    epochs: int | None = None
    n_members: int | None = None
    grow_to: int | None = None
    effort: str = "default"
    time_limit: float | None = None

    def __post_init__(self) -> None:
        for size in self.hidden:
            check_count("a hidden layer's size", size)
        layers = (self.layers or 1) if self.hidden_layer_sizes is None else len(self.hidden)
        self.dropout_for(layers)
        names = "silu" if self.activation is None else self.activation
        for name in np.atleast_1d(names).tolist():
            check_choice("activation", name, HIDDEN_ACTIVATIONS)
        one_per_layer(names, layers, self.leaky_slope)
        check_choice("effort", self.effort, EFFORTS)
        if self.time_limit is not None:
            check_range("the time limit, in seconds,", self.time_limit, low=0.01)
        if self.init is not None:
            check_choice("initialisation", self.init, INITIALISERS)
        check_choice("solver", self.solver, SOLVERS)
        check_choice("schedule", self.schedule, SCHEDULES)
        if self.learning_rate is not None:
            check_range("the learning rate", self.learning_rate, low=1e-12)
        if self.batch_size not in (None, "full"):
            check_count("the batch size, unless it is 'full',", self.batch_size)
        if self.epochs is not None:
            check_count("the number of epochs", self.epochs)
        if self.n_members is not None:
            check_count("the number of members", self.n_members)
        if self.grow_to is not None:
            check_count("the size to grow to", self.grow_to)
            check_room(self.hidden, self.grow_to)
        # A choice that would do nothing is a mistake.
        if self.momentum is not None and self.solver.startswith("adam"):
            raise GlassnetError(f"{self.solver} takes no momentum; choose the solver 'sgd' or 'nesterov' with it")
        if self.weight_decay is not None and self.solver == "adam":
            raise GlassnetError("adam takes no weight decay; choose the solver 'adamw' with it")
        if self.schedule_decay is not None and self.schedule not in ("time", "exponential"):
            raise GlassnetError(f"the {self.schedule} schedule takes no decay; choose 'time' or 'exponential' with it")
        self.rule()
        self.rate_schedule(epochs=1)

    @property
    def hidden(self) -> list[int]:
        """The layers that were asked for. Growth starts from two neurons."""
        if self.hidden_layer_sizes is None:
            return [2] * (self.layers or 1) if self.grow_to else []
        return list(np.atleast_1d(self.hidden_layer_sizes).tolist())

    @property
    def layers(self) -> int | None:
        """How many hidden layers there are, if a value was given for each."""
        arrays = np.asarray(self.activation), np.asarray(self.dropout)
        return next((each.size for each in arrays if each.ndim), None)

    def dropout_for(self, layers: int) -> list[float]:
        return rates_by_layer(self.dropout, layers)

    def rule(self, usual_decay: float = USUAL_DECAY) -> UpdateRule:
        decay = self.weight_decay if self.weight_decay is not None else usual_decay if self.solver == "adamw" else 0.0
        check_range("weight decay", decay)
        decays = PerGroup(decay, 0, decay / 2)
        if self.solver.startswith("adam"):
            return UpdateRule("adam", beta2=0.95, rate_factor=PerGroup(1, 1, SCALE_RATE), decay=decays)
        momentum = 0.9 if self.momentum is None else self.momentum
        return UpdateRule(self.solver, momentum, decay=decays)

    def rate_schedule(self, epochs: int) -> Schedule:
        return Schedule(
            self.learning_rate or USUAL_RATE,
            self.schedule,
            default_decay(self.schedule, epochs) if self.schedule_decay is None else self.schedule_decay,
            horizon=epochs,
            warm_up=epochs / 20 if self.schedule == "cosine" else 0,
        )
