"""Update rules: how a gradient g and a learning rate η become a change Δw."""

from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters, PerGroup
from glassnet.errors import check_choice, check_range

RULES = ("sgd", "nesterov", "adam")


@dataclass(frozen=True)
class UpdateRule:
    """One of `RULES` and its constants. AdamW is "adam" with a `decay`."""

    name: str = "sgd"
    momentum: float = 0.0  # μ, for "sgd" and "nesterov"
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    epsilon_hat: bool = False  # add ε before the bias correction, as scikit-learn does; PyTorch adds it after
    rate_factor: PerGroup = PerGroup(1.0, 1.0, 1.0)  # multiplies η; 0 freezes a group
    decay: PerGroup = PerGroup()  # λ: each step also takes off η·λ·w (Loshchilov and Hutter, 2019)

    def __post_init__(self) -> None:
        check_choice("update rule", self.name, RULES)
        for name in ("momentum", "beta1", "beta2"):
            check_range(name, getattr(self, name), below=1)
        check_range("epsilon", self.epsilon, low=1e-30)
        for factor, decay in zip(self.rate_factor, self.decay, strict=True):
            check_range("a rate factor", factor)
            check_range("weight decay", decay)


@dataclass(eq=False)
class OptimiserState:
    """What an update rule remembers between steps."""

    velocity: Parameters  # the previous change, or Adam's running mean of g
    squares: Parameters  # Adam's running mean of g²
    steps: int = 0

    @classmethod
    def at_rest(cls, parameters: Parameters) -> "OptimiserState":
        velocity, squares = (parameters.map(lambda array: np.zeros(array.shape, array.dtype)) for _ in range(2))
        return cls(velocity, squares)

    def copy(self) -> "OptimiserState":
        return OptimiserState(self.velocity.map(np.copy), self.squares.map(np.copy), self.steps)


def momentum_change(gradient: Array, velocity: Array, rate: float, momentum: float) -> Array:
    """Δw(t) = −η·g + μ·Δw(t − 1) (Rumelhart, Hinton and Williams, 1986). With μ = 0, plain gradient descent.

    The whole previous change is carried, its rate included. PyTorch carries gradients instead, which is the same
    only while η is constant.

    >>> momentum_change(np.array([-12.0]), velocity=np.array([-16.0]), rate=0.8, momentum=0.1)
    array([8.])
    """
    velocity[...] = momentum * velocity - rate * gradient
    return velocity.copy()


def nesterov_change(gradient: Array, velocity: Array, rate: float, momentum: float) -> Array:
    """v ← μ·v − η·g, then Δw = μ·v − η·g: momentum that looks one step ahead (Sutskever et al., 2013).

    >>> nesterov_change(np.array([2.0]), velocity=np.zeros(1), rate=0.1, momentum=0.5)
    array([-0.3])
    """
    return momentum * momentum_change(gradient, velocity, rate, momentum) - rate * gradient


def adam_change(gradient: Array, mean: Array, squares: Array, rate: float, step: int, rule: UpdateRule) -> Array:
    """Δw = −η·m̂ / (√v̂ + ε), where m̂ and v̂ are running means of g and g² (Kingma and Ba, 2015).

    Both means start at 0, and dividing by 1 − β^step undoes that. So the first change is ±η, however large g is:

    >>> adam_change(np.array([50.0]), np.zeros(1), np.zeros(1), rate=0.1, step=1, rule=UpdateRule("adam"))
    array([-0.1])
    """
    mean[...] = rule.beta1 * mean + (1 - rule.beta1) * gradient
    squares[...] = rule.beta2 * squares + (1 - rule.beta2) * gradient**2
    mean_share, squares_share = 1 - rule.beta1**step, 1 - rule.beta2**step
    epsilon = rule.epsilon / squares_share**0.5 if rule.epsilon_hat else rule.epsilon
    return np.asarray(-rate * (mean / mean_share) / (np.sqrt(squares / squares_share) + epsilon))


def update(
    parameters: Parameters, gradient: Parameters, state: OptimiserState, rule: UpdateRule, rate: float
) -> Parameters:
    """Move the parameters and the state one step, in place. Returns the changes."""
    state.steps += 1
    changes = parameters.map(np.empty_like)
    alongside = (tree.arrays() for tree in (gradient, state.velocity, state.squares, changes))
    for (group, values), slope, velocity, squares, change in zip(parameters.grouped(), *alongside, strict=True):
        group_rate = float(rate * getattr(rule.rate_factor, group))
        if rule.name == "adam":
            change[...] = adam_change(slope, velocity, squares, group_rate, state.steps, rule)
        elif rule.name == "nesterov":
            change[...] = nesterov_change(slope, velocity, group_rate, rule.momentum)
        else:
            change[...] = momentum_change(slope, velocity, group_rate, rule.momentum)
        change -= group_rate * getattr(rule.decay, group) * values
        values += change
    return changes
