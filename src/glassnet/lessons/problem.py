"""A problem to work by hand: examples, a network, and how to train it."""

import math
from dataclasses import dataclass, field
from typing import Any

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.perceptron import THRESHOLDS, Number
from glassnet.scaling import Scaling

# What may be rounded before it is used again.
ROUNDABLE = ("nets", "outputs", "deltas", "changes", "weights")


@dataclass(frozen=True, eq=False)
class ProblemLayer:
    """One layer's starting weights, activation and dropout."""

    weights: Array  # [from][to]
    biases: Array | None
    activation: str
    slope: float = 0.01
    dropout: float = 0.0
    masks: Array | None = None  # (steps, neurons), taken in turn


@dataclass(frozen=True, eq=False)
class ModelInfo:
    """Notes on the fitted model that a problem came from, and its scaling, which is already applied."""

    notes: list[str]
    input_names: list[str] | None = None
    raw_inputs: Array | None = None
    input_scaling: Scaling | None = None
    output_scaling: Scaling | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """A checked problem. Its numbers are Fractions if every layer is a step or a sign, and otherwise floats."""

    inputs: Array
    targets: Array | None
    layers: list[ProblemLayer]
    title: str = "A worked example"
    source: str = ""
    loss: str = "half_sse"
    learning_rate: Number = 1
    schedule: str = "constant"
    decay: float = 0.0
    momentum: float = 0.0
    epochs: int = 1
    batch_size: int = 1
    reduction: str = "sum"
    train_biases: bool = True
    rule: str = "error"
    rounding: dict[str, int] = field(default_factory=dict)  # decimal places, for some of `ROUNDABLE`
    model_info: ModelInfo = field(default_factory=lambda: ModelInfo([]))

    @property
    def sizes(self) -> list[int]:
        """The number of neurons in each layer, inputs first."""
        return [self.inputs.shape[1], *(layer.weights.shape[1] for layer in self.layers)]

    @property
    def is_exact(self) -> bool:
        """Whether the arithmetic is in fractions."""
        return all(layer.activation in THRESHOLDS for layer in self.layers)

    @property
    def is_perceptron(self) -> bool:
        return self.is_exact and len(self.layers) == 1

    @property
    def has_loss(self) -> bool:
        return self.targets is not None and self.layers[-1].activation not in THRESHOLDS

    @property
    def has_dropout(self) -> bool:
        return any(layer.dropout for layer in self.layers)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.inputs) / self.batch_size)


def layer_keys(network: Parameters) -> list[dict[str, Any]]:
    """Return a network's layers as a problem file would give them."""
    tables = []
    for layer in network.layers:
        table: dict[str, Any] = {"weights": layer.weights, "biases": layer.biases, "activation": layer.activation.name}
        if layer.activation.name == "leaky_relu":
            table["slope"] = layer.activation.slope
        tables.append(table)
    return tables
