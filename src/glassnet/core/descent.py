"""From a batch of examples to the loss and gradient that an update follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Parameters, PerGroup
from glassnet.core.losses import LOSSES, pinball, smoothed
from glassnet.core.propagation import ForwardPass, backward, forward, summed_gradient
from glassnet.errors import GlassnetError, check_choice, check_range

REDUCTIONS = ("sum", "mean")


@dataclass(frozen=True)
class Objective:
    """What a step minimises: Σ weight·loss + ½·l2·Σ w², over a batch.

    With `reduction="mean"` the whole of that, penalty included, is divided by the batch's total weight.
    """

    loss: str = "half_sse"
    reduction: str = "sum"
    label_smoothing: float = 0.0
    l2: PerGroup = PerGroup()
    quantile: float = 0.5  # of the pinball loss

    def __post_init__(self) -> None:
        check_choice("loss", self.loss, [*LOSSES, "pinball"])
        check_range("the quantile", self.quantile, below=1)
        check_choice("reduction", self.reduction, REDUCTIONS)
        check_range("label smoothing", self.label_smoothing, below=1)
        if self.label_smoothing and not self.loss.endswith("cross_entropy"):
            raise GlassnetError(f"label smoothing needs a cross-entropy loss, not {self.loss!r}")
        for strength in self.l2:
            check_range("the L2 penalty", strength)

    def measure(self, net: Array, output: Array, target: Array, activation: Activation) -> tuple[Array, Array]:
        """Return every example's loss, and the output layer's deltas."""
        if self.loss == "pinball":
            return pinball(net, output, target, activation, self.quantile)
        return LOSSES[self.loss](net, output, target, activation)


@dataclass(eq=False)
class BackwardPass:
    forward: ForwardPass
    deltas: list[Array]  # by layer, (examples, neurons)
    gradient: Parameters  # of loss + penalty
    loss: float  # summed or averaged, as the objective says
    penalty: float


def batches(order: Array, size: int) -> Iterator[Array]:
    """One epoch's batches. Size 1 updates after every example, and size `len(order)` is full-batch descent.

    >>> [batch.tolist() for batch in batches(np.arange(5), 2)]
    [[0, 1], [2, 3], [4]]
    """
    return (order[start : start + size] for start in range(0, len(order), size))


def backpropagate(
    parameters: Parameters,
    inputs: Array,
    targets: Array,
    objective: Objective,
    sample_weights: Array | None = None,
    masks: Sequence[Array | None] = (),
    loss_weights: Array | None = None,
) -> BackwardPass:
    """Run a batch forward, measure its loss, and run the error backward. No weight moves.

    `loss_weights` is one more factor on each example's loss, which the batch's total weight leaves out.
    """
    if sample_weights is None:
        sample_weights = np.ones(len(inputs), parameters.dtype)
    factors = sample_weights if loss_weights is None else sample_weights * loss_weights
    values = forward(parameters, inputs, masks)
    targets = smoothed(targets, objective.label_smoothing, objective.loss)
    activation = parameters.layers[-1].activation
    losses, output_delta = objective.measure(values.nets[-1], values.outputs[-1], targets, activation)
    deltas = backward(parameters, values, output_delta * factors[:, None])
    gradient = summed_gradient(parameters, values, deltas)

    divisor = float(sample_weights.sum(dtype=np.float64)) if objective.reduction == "mean" else 1.0
    penalty = 0.0
    for (group, array), slope in zip(parameters.grouped(), gradient.arrays(), strict=True):
        if l2 := getattr(objective.l2, group):
            penalty += l2 * float(np.sum(array**2, dtype=np.float64)) / 2
            slope += l2 * array
        slope /= divisor
    loss = float(np.sum(losses * factors, dtype=np.float64))
    return BackwardPass(values, deltas, gradient, loss / divisor, penalty / divisor)
