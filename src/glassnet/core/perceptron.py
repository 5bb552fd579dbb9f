"""The perceptron: one neuron, a step, and a rule that learns from each mistake.

`train` never rounds, so `fractions.Fraction` inputs give exact answers. That matters for hand-sized problems, where a
net of exactly 0 is common and floating point can put it on either side.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from glassnet.core import Array
from glassnet.errors import GlassnetError, check_choice, check_count

Number: TypeAlias = Any  # int, float or Fraction


def step(net: Number) -> int:
    """1 when net ≥ 0, and otherwise 0. So step(0) = 1."""
    return 1 if net >= 0 else 0


def sign(net: Number) -> int:
    """+1 when net ≥ 0, and otherwise −1."""
    return 1 if net >= 0 else -1


THRESHOLDS = {"step": step, "sign": sign}
RULES = ("error", "margin")


def error_of(target: int, net: Number, activation: str = "step", rule: str = "error") -> int:
    """e = t − a. The margin rule, for targets of ±1, has e = t where t·net ≤ 0: on the line itself is wrong too."""
    if rule == "margin":
        return target if target * net <= 0 else 0
    return target - THRESHOLDS[activation](net)


# In floating point, a sum that has cancelled to within this share of its terms is taken for exactly 0.
TIE = 1e-12


def rounded_nets(inputs: Array, weights: Array, biases: Array) -> Array:
    """Nets in floating point, with a tie where exact arithmetic has one. `weights` is (inputs, neurons).

    >>> 0.3 - 0.1 - 0.2, rounded_nets(np.ones((1, 2)), np.array([[0.3], [-0.1]]), np.array([-0.2])).item()
    (-2.7755575615628914e-17, 0.0)
    """
    nets: Array = inputs @ weights + biases
    # Only a net that is tiny beside the most that any terms could add up to needs a look at its own.
    most_terms = max(inputs.max(), -inputs.min()) * abs(weights).sum(axis=0) + abs(biases)
    if (abs(nets) > TIE * most_terms.max()).all():
        return nets
    terms = abs(inputs) @ abs(weights) + abs(biases)
    return np.where(abs(nets) <= TIE * terms, 0.0, nets)


@dataclass(eq=False)
class Presentation:
    """One example shown to the perceptron. The weights and bias are those after it."""

    epoch: int  # from 1
    net: Number
    output: int
    error: int
    weights: Array
    bias: Number


@dataclass(eq=False)
class Training:
    weights: Array
    bias: Number
    epochs: int
    converged: bool
    presentations: list[Presentation]


def check_pass(inputs: Array, targets: Array, weights: Array, bias: Number, activation: str, rule: str) -> bool:
    """Whether every example is right. It moves no weight, and does not count as an epoch."""
    return not any(error_of(t, x @ weights + bias, activation, rule) for x, t in zip(inputs, targets, strict=True))


def train(
    inputs: ArrayLike,
    targets: ArrayLike,
    weights: ArrayLike,
    bias: Number = 0,
    *,
    rate: Number = 1,
    max_epochs: int = 100,
    train_bias: bool = True,
    activation: str = "step",
    rule: str = "error",
) -> Training:
    """After each example, w ← w + η·e·x and b ← b + η·e, where e = t − a. A check pass follows each epoch.

    >>> run = train([[1, 0, 0], [1, 0, 1], [1, 1, 0]], [0, 1, 0], weights=[0.3, 0.2, 0.4], bias=0.1, max_epochs=1)
    >>> run.weights, run.bias, run.converged
    (array([-0.7, -0.8,  1.4]), -0.9, False)
    """
    inputs, targets, weights = np.asarray(inputs), np.asarray(targets), np.asarray(weights)
    check_count("max_epochs", max_epochs)
    if weights.ndim != 1 or targets.ndim != 1 or inputs.shape != (len(targets), len(weights)):
        raise GlassnetError("a perceptron needs one row of inputs for each target, and one weight for each input")
    check_choice("activation", activation, ("sign",) if rule == "margin" else THRESHOLDS)
    check_choice("rule", rule, RULES)
    fire = THRESHOLDS[activation]
    if not np.isin(targets, (fire(-1), 1)).all():
        raise GlassnetError(f"a perceptron's targets must be {fire(-1)} or 1")
    presentations = []
    for epoch in range(1, max_epochs + 1):
        for x, target in zip(inputs, targets, strict=True):
            net = x @ weights + bias
            error = error_of(int(target), net, activation, rule)
            weights = np.asarray(weights + rate * error * x)
            if train_bias:
                bias = bias + rate * error
            presentations.append(Presentation(epoch, net, fire(net), error, weights, bias))
        if converged := check_pass(inputs, targets, weights, bias, activation, rule):
            break
    return Training(weights, bias, epoch, converged, presentations)
