"""The choices that make a table model, with the defaults that need no tuning.

The ideas are from RealMLP (Holzmüller et al., 2024) and from piecewise-linear encoding (Gorishniy et al., 2022).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glassnet.core.activations import Activation, one_per_layer
from glassnet.core.dropout import rates_by_layer
from glassnet.core.initialisers import INITIALISERS, initialise
from glassnet.core.layers import Parameters, PerGroup
from glassnet.core.schedules import SCHEDULES, Schedule, default_decay
from glassnet.core.updates import UpdateRule
from glassnet.errors import GlassnetError, check_choice, check_count, check_range
from glassnet.training.growth import check_room

HIDDEN_ACTIVATIONS = ("silu", "relu", "leaky_relu", "tanh", "sigmoid", "identity")
SOLVERS = ("adamw", "adam", "sgd", "nesterov")


@dataclass(frozen=True)
class Recipe:
    """None leaves a choice to the table's size or to the other choices. `TabularClassifier` describes each."""

    hidden_layer_sizes: Sequence[int] | int = (128, 128, 128)
    activation: str | Sequence[str] = "silu"
    leaky_slope: float = 0.01
    dropout: float | Sequence[float] = 0.1
    init: str | None = None
    solver: str = "adamw"
    learning_rate: float | None = None
    schedule: str = "cosine"
    schedule_decay: float | None = None
    momentum: float | None = None
    weight_decay: float | None = None
    batch_size: int | str | None = None
    epochs: int | None = None
    n_members: int = 5
    grow_to: int | None = None

    def __post_init__(self) -> None:
        for size in self.hidden:
            check_count("a hidden layer's size", size)
        rates_by_layer(self.dropout, len(self.hidden))
        for name in np.atleast_1d(self.activation).tolist():
            check_choice("activation", name, HIDDEN_ACTIVATIONS)
        one_per_layer(self.activation, len(self.hidden), self.leaky_slope)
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
        return list(np.atleast_1d(self.hidden_layer_sizes).tolist())

    @property
    def dropout_rates(self) -> list[float]:
        return rates_by_layer(self.dropout, len(self.hidden))

    def batch_for(self, rows: int) -> int:
        if self.batch_size is None:
            return min(256, rows, max(8, math.ceil(rows / 8)))
        return rows if isinstance(self.batch_size, str) else min(rows, int(self.batch_size))

    def epochs_for(self, rows: int) -> int:
        return self.epochs or max(64, math.ceil(600 / math.ceil(rows / self.batch_for(rows))))

    def rule(self) -> UpdateRule:
        decay = self.weight_decay if self.weight_decay is not None else 0.2 if self.solver == "adamw" else 0.0
        check_range("weight decay", decay)
        if self.solver.startswith("adam"):
            # Input scales that learn quickly pick out the columns that matter.
            return UpdateRule("adam", beta2=0.95, rate_factor=PerGroup(1, 1, 6), decay=PerGroup(decay, 0, decay / 2))
        momentum = 0.9 if self.momentum is None else self.momentum
        return UpdateRule(self.solver, momentum, decay=PerGroup(decay, 0, decay / 2))

    def rate_schedule(self, epochs: int) -> Schedule:
        return Schedule(
            self.learning_rate or 0.01,
            self.schedule,
            default_decay(self.schedule, epochs) if self.schedule_decay is None else self.schedule_decay,
            horizon=epochs,
            warm_up=epochs / 20 if self.schedule == "cosine" else 0,
        )

    def network(self, sizes: Sequence[int], output: Activation, random: np.random.Generator) -> Parameters:
        activations = [*one_per_layer(self.activation, len(self.hidden), self.leaky_slope), output]
        parameters = initialise(sizes, activations, self.init or "xavier_uniform", random)
        if self.init is None:
            parameters.layers[-1].weights[...] = 0  # start from no opinion
        parameters.input_scale = np.ones(sizes[0])
        return parameters.map(lambda array: array.astype(np.float32))
