"""Running `core` on a problem, and keeping what it worked out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.descent import batches
from glassnet.core.dropout import scaled_for_testing
from glassnet.core.layers import Layer, Parameters, PerGroup
from glassnet.core.losses import LOSSES
from glassnet.core.perceptron import THRESHOLDS, Number
from glassnet.core.propagation import ForwardPass, backward, forward, summed_gradient
from glassnet.core.schedules import exponential, time_based
from glassnet.core.updates import OptimiserState, UpdateRule, update
from glassnet.errors import DivergenceError
from glassnet.lessons.problem import Problem

# A sum of hand-sized decimals that is smaller than this is exactly 0 on paper. At a ReLU or a step, that matters.
NOISE = 1e-14


@dataclass(eq=False)
class Pass:
    """Some examples, run forward."""

    examples: Array  # their row numbers
    network: Parameters
    values: ForwardPass
    losses: Array | None = None

    @property
    def outputs(self) -> list[Array]:
        """By layer, after any dropout."""
        return [*self.values.signals[1:], self.values.outputs[-1]]


@dataclass(eq=False)
class TracedStep:
    epoch: int  # from 1
    rate: Number
    before: Pass
    deltas: list[Array]
    changes: Parameters
    after: Parameters


@dataclass(eq=False)
class Check:
    """A perceptron's check pass."""

    run: Pass
    errors: Array  # (examples, neurons)


@dataclass(eq=False)
class Trace:
    problem: Problem
    start: Parameters
    steps: list[TracedStep]  # the first few
    end: Parameters
    final: Pass  # every example, with the weights for testing
    epochs_run: int
    checks: list[Check] = field(default_factory=list)  # one for each epoch that `steps` has whole
    converged: bool | None = None  # for a perceptron
    cycle: tuple[int, int] | None = None  # two epochs that ended with the same weights; 0 is the start

    @property
    def steps_run(self) -> int:
        return self.epochs_run * self.problem.steps_per_epoch


def rounded(values: Any, places: int | None) -> Any:
    """As a person does: a final 5 goes away from 0, even where floating point holds it as 4999…"""
    if places is None:
        return values
    return np.sign(values) * np.floor(np.abs(values) * 10**places + (0.5 + 1e-9)) / 10**places


@dataclass(frozen=True, repr=False)
class _ByHand(Activation):
    """An activation, or a step or sign, that rounds what passes through it."""

    rounding: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        pass

    def __call__(self, net: Array) -> Array:
        if net.dtype != object:  # in place, since the forward pass keeps this array
            net[...] = rounded(np.where(np.abs(net) < NOISE, 0, net), self.rounding.get("nets"))
        if self.name in THRESHOLDS:
            return np.asarray(np.frompyfunc(THRESHOLDS[self.name], 1, 1)(net), net.dtype)
        return np.asarray(rounded(super().__call__(net), self.rounding.get("outputs")))

    def delta(self, net: Array, output: Array, error: Array) -> Array:
        return np.asarray(rounded(super().delta(net, output, error), self.rounding.get("deltas")))


def starting_network(problem: Problem) -> Parameters:
    layers = [
        Layer(layer.weights, layer.biases, _ByHand(layer.activation, layer.slope, problem.rounding))
        for layer in problem.layers
    ]
    return Parameters(layers).map(np.copy)


@np.errstate(all="ignore")  # `_check_finite` reports what matters
def run_forward(problem: Problem, network: Parameters, examples: Array, step: int | None = None) -> Pass:
    """With the dropout masks of a step, counted from 0, or with none."""
    masks = [
        None if step is None or layer.masks is None else layer.masks[step % len(layer.masks)][None]
        for layer in problem.layers
    ]
    run = Pass(examples, network, forward(network, problem.inputs[examples], masks))
    if problem.has_loss:
        run.losses, _ = _loss_and_delta(problem, run)
    return run


def _loss_and_delta(problem: Problem, run: Pass) -> tuple[Array, Array]:
    assert problem.targets is not None
    last, net, output = problem.layers[-1], run.values.nets[-1], run.values.outputs[-1]
    targets, activation = problem.targets[run.examples], Activation(last.activation, last.slope)
    losses, delta = LOSSES[problem.loss](net, output, targets, activation)
    if "outputs" in problem.rounding and problem.loss.endswith("cross_entropy"):
        # A person takes the logarithm of the rounded output, where `core` works from the net.
        sides = [(targets, output), (1 - targets, 1 - output)][: 1 if last.activation == "softmax" else 2]
        by_hand = -sum((t * np.log(np.where(t > 0, o, 1))).sum(axis=1) for t, o in sides)
        losses = np.where(np.isfinite(by_hand), by_hand, losses)
    return losses, rounded(delta, problem.rounding.get("deltas"))


@np.errstate(all="ignore")  # a loss that is not finite is reported
def trace_network(problem: Problem, keep: int) -> Trace:
    """Gradient descent, or with no epochs a forward pass. The first `keep` steps are kept."""
    start = network = starting_network(problem)
    state, steps = OptimiserState.at_rest(start), list[TracedStep]()
    rule = UpdateRule("sgd", problem.momentum, rate_factor=PerGroup(1, problem.train_biases))
    everything, rate = np.arange(len(problem.inputs)), problem.learning_rate
    for epoch in range(problem.epochs):
        if problem.decay and rate:
            schedule = time_based if problem.schedule == "time" else exponential
            rate = schedule(problem.learning_rate, problem.decay, epoch)
        for batch in batches(everything, problem.batch_size):
            before = run_forward(problem, network, batch, state.steps)
            _check_finite(before, problem, epoch + 1)
            deltas = backward(network, before.values, _loss_and_delta(problem, before)[1])
            gradient = summed_gradient(network, before.values, deltas)
            if problem.reduction == "mean":
                for array in gradient.arrays():
                    array /= len(batch)
            changes, network = _updated(network, gradient, state, rule, rate, problem)
            if len(steps) < keep:
                steps.append(TracedStep(epoch + 1, rate, before, deltas, changes, network))
    tested = network
    if problem.has_dropout:
        tested = scaled_for_testing(network, [layer.dropout for layer in problem.layers[:-1]])
        for layer, below in zip(tested.layers[1:], problem.layers, strict=False):
            layer.weights = rounded(layer.weights, problem.rounding.get("weights") if below.dropout else None)
    final = run_forward(problem, tested, everything)
    _check_finite(final, problem, problem.epochs)
    return Trace(problem, start, steps, network, final, problem.epochs)


def _updated(
    network: Parameters, gradient: Parameters, state: OptimiserState, rule: UpdateRule, rate: float, problem: Problem
) -> tuple[Parameters, Parameters]:
    """The changes, and a new network."""
    after = network.map(np.copy)
    changes = update(after, gradient, state, rule, rate)
    if problem.rounding:
        alongside = (tree.arrays() for tree in (after, changes, state.velocity))
        for (group, old), new, change, velocity in zip(network.grouped(), *alongside, strict=True):
            change[...] = velocity[...] = rounded(change, problem.rounding.get("changes"))
            if group == "weights" or problem.train_biases:
                new[...] = rounded(old + change, problem.rounding.get("weights"))
    return changes, after


def _check_finite(run: Pass, problem: Problem, epoch: int) -> None:
    values = [*run.values.nets, *run.values.outputs, *([] if run.losses is None else [run.losses])]
    if problem.is_exact or all(np.isfinite(array).all() for array in values):
        return
    if not epoch:
        raise DivergenceError("the forward pass gives numbers too large to hold; lower 'inputs' or 'weights'")
    raise DivergenceError(
        f"training diverged in epoch {epoch} with the learning rate {problem.learning_rate:g}: the loss is no longer"
        " finite; lower 'learning_rate', or lower 'epochs' to watch it begin"
    )
