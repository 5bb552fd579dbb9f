"""The options that choose the network and its training by hand."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from glassnet.errors import GlassnetError


@Parameter(name="*", group=Group.create_ordered("Choosing the network"))
@dataclass(frozen=True, kw_only=True)
class NetworkOptions:
    hidden: Annotated[str | None, Parameter(metavar="SIZES")] = None
    """Neurons in each hidden layer, or "none". Default: two or three layers of 128, or of 256 on a large table."""
    grow_to: Annotated[int | None, Parameter(metavar="SIZE")] = None
    """Start from --hidden (default: 2) and double the layers, up to this size, while that helps on held-out rows."""
    activation: Annotated[str | None, Parameter(metavar="NAMES")] = None
    """silu, relu, leaky_relu, tanh, sigmoid or identity: one, or one for each hidden layer. Default: relu and silu."""
    leaky_slope: float | None = None
    """The gradient of leaky_relu below zero. Default: 0.01."""
    dropout: Annotated[str | None, Parameter(metavar="RATES")] = None
    """The share of hidden neurons switched off at each step: one for all layers, or one for each. Default: 0.05."""
    init: Literal["uniform", "xavier_normal", "xavier_uniform", "he"] | None = None
    """The starting weights. Default: xavier_uniform or he, with a last layer of zeros."""
    optimiser: Annotated[Literal["adamw", "adam", "sgd", "nesterov"] | None, Parameter(alias="--optimizer")] = None
    """Default: adamw."""
    rate: Annotated[float | None, Parameter(alias="--learning-rate")] = None
    """The starting learning rate. Default: 0.01."""
    schedule: Literal["cosine", "constant", "time", "exponential"] | None = None
    """How the rate falls. Default: cosine, after a short warm-up."""
    decay: float | None = None
    """d in the time and exponential schedules. Default: enough to end near a hundredth of the rate."""
    momentum: float | None = None
    """For sgd and nesterov. Default: 0.9."""
    weight_decay: float | None = None
    """Decoupled from the gradient. Default: 0.2 for adamw, or less on a large table, and otherwise 0."""
    batch: Annotated[str | None, Parameter(alias="--batch-size", metavar="ROWS")] = None
    """Rows for each step, or "full". Default: a tenth of the rows, from 8 to 160, and more on a large table."""
    epochs: int | None = None
    """Default: by the table's size, with early stopping. Each network keeps its best epoch."""
    members: int | None = None
    """How many networks are averaged. Default: 10, and fewer on a large table."""

    def as_params(self) -> dict[str, Any]:
        """The options that were given, under the estimators' names."""
        params = {
            "hidden_layer_sizes": () if self.hidden in ("none", "0") else _per_layer("--hidden", self.hidden, int),
            "grow_to": self.grow_to,
            "activation": _per_layer("--activation", self.activation, str),
            "leaky_slope": self.leaky_slope,
            "dropout": _per_layer("--dropout", self.dropout, float),
            "init": self.init,
            "solver": self.optimiser,
            "learning_rate": self.rate,
            "schedule": self.schedule,
            "schedule_decay": self.decay,
            "momentum": self.momentum,
            "weight_decay": self.weight_decay,
            "batch_size": int(self.batch) if self.batch and self.batch.isdecimal() else self.batch,
            "epochs": self.epochs,
            "n_members": self.members,
        }
        return {name: value for name, value in params.items() if value is not None}


def _per_layer(option: str, text: str | None, convert: Callable[[str], Any]) -> Any:
    """One value as itself, and several as a tuple."""
    if text is None:
        return None
    try:
        first, *rest = map(convert, re.split(r" *, *| +", text.strip()))
    except ValueError:
        example = {"--hidden": "64,32", "--activation": "relu,tanh", "--dropout": "0.2,0.1"}[option]
        raise GlassnetError(f"cannot read {option} {text!r}; write it like {example}") from None
    return (first, *rest) if rest else first
