"""Run `core` on a problem, and record every value that it works out."""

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
# The epochs whose weights are kept, for the plot of the loss: as many as hold this many numbers, within these limits.
_HISTORY_NUMBERS = 2_000_000
_SHORTEST_HISTORY = 5
_LONGEST_HISTORY = 100


@dataclass(eq=False)
class Pass:
    """The values of a forward pass over some examples."""

    examples: Array  # their row numbers
    network: Parameters
    values: ForwardPass
    losses: Array | None = None

    @property
    def outputs(self) -> list[Array]:
        """Each layer's outputs, after any dropout."""
        return [*self.values.signals[1:], self.values.outputs[-1]]


@dataclass(eq=False)
class TracedStep:
    """One update of the weights, with the pass and the deltas that led to it."""

    epoch: int  # from 1
    rate: Number
    before: Pass
    deltas: list[Array]
    changes: Parameters
    after: Parameters


@dataclass(eq=False)
class CheckPass:
    """A perceptron's pass over every example after an epoch, which changes no weight."""

    run: Pass
    errors: Array  # (examples, neurons)

    @property
    def wrong(self) -> int:
        """The number of examples that some neuron gets wrong."""
        return int(self.errors.any(axis=1).sum())


@dataclass(eq=False)
class Trace:
    """The record of a whole run."""

    problem: Problem
    start: Parameters
    steps: list[TracedStep]  # the first few
    end: Parameters
    final: Pass  # every example, with the weights for testing
    epochs_run: int
    checks: list[CheckPass] = field(default_factory=list)  # one for each epoch that `steps` has whole
    converged: bool | None = None  # for a perceptron
    cycle: tuple[int, int] | None = None  # two epochs that ended with the same weights; 0 is the start
    history: dict[int, Parameters] = field(default_factory=dict)  # the weights after some epochs; 0 is the start

    @property
    def steps_run(self) -> int:
        return self.epochs_run * self.problem.steps_per_epoch


def epochs_to_keep(problem: Problem, epochs: int) -> set[int]:
    """Return evenly spaced epochs for a trace's history, with 0 and the last."""
    affordable = _HISTORY_NUMBERS // sum(layer.weights.size for layer in problem.layers)
    count = min(_LONGEST_HISTORY, max(_SHORTEST_HISTORY, affordable))
    return {epochs * part // count for part in range(count + 1)}


def rounded(values: Any, places: int | None) -> Any:
    """Round as a person does: a final 5 goes away from 0, even where floating point holds it as 4999…"""
    if places is None:
        return values
    return np.sign(values) * np.floor(np.abs(values) * 10**places + (0.5 + 1e-9)) / 10**places


@dataclass(frozen=True, repr=False)
class _RoundingActivation(Activation):
    """An activation, or a step or sign, that rounds what passes through it."""

    rounding: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Skip the base class's check of the name, which refuses step and sign."""

    def __call__(self, net: Array) -> Array:
        if net.dtype != object:  # in place, since the forward pass keeps this array
            net[np.abs(net) < NOISE] = 0
            net[...] = rounded(net, self.rounding.get("nets"))
        if self.name in THRESHOLDS:
            threshold = np.frompyfunc(THRESHOLDS[self.name], 1, 1)
            return np.asarray(threshold(net), net.dtype)
        return np.asarray(rounded(super().__call__(net), self.rounding.get("outputs")))

    def delta(self, net: Array, output: Array, error: Array) -> Array:
        return np.asarray(rounded(super().delta(net, output, error), self.rounding.get("deltas")))


def starting_network(problem: Problem) -> Parameters:
    """Return a copy of the problem's network, whose activations round as the problem asks."""
    layers = [
        Layer(layer.weights, layer.biases, _RoundingActivation(layer.activation, layer.slope, problem.rounding))
        for layer in problem.layers
    ]
    return Parameters(layers).map(np.copy)


@np.errstate(all="ignore")  # `_check_finite` reports what matters
def run_forward(problem: Problem, network: Parameters, examples: Array, step: int | None = None) -> Pass:
    """Run examples forward, with the dropout masks of `step`, counted from 0, or with none."""
    masks: list[Array | None] = []
    for layer in problem.layers:
        if step is None or layer.masks is None:
            masks.append(None)
        else:
            masks.append(layer.masks[step % len(layer.masks)][None])
    run = Pass(examples, network, forward(network, problem.inputs[examples], masks))
    if problem.has_loss:
        run.losses, _ = _loss_and_delta(problem, run)
    return run


def _loss_and_delta(problem: Problem, run: Pass) -> tuple[Array, Array]:
    """Return each example's loss, and the output layer's deltas."""
    assert problem.targets is not None
    layer = problem.layers[-1]
    output = run.values.outputs[-1]
    targets = problem.targets[run.examples]
    activation = Activation(layer.activation, layer.slope)
    losses, delta = LOSSES[problem.loss](run.values.nets[-1], output, targets, activation)
    if "outputs" in problem.rounding and problem.loss.endswith("cross_entropy"):
        # A person takes the logarithm of the rounded output, where `core` works from the net.
        log_likelihood = _log_likelihood(targets, output)
        if problem.loss == "binary_cross_entropy":
            log_likelihood += _log_likelihood(1 - targets, 1 - output)
        losses = np.where(np.isfinite(log_likelihood), -log_likelihood, losses)
    return losses, rounded(delta, problem.rounding.get("deltas"))


def _log_likelihood(targets: Array, outputs: Array) -> Array:
    """Return Σ t·ln(o) for each example, leaving out the terms whose t is 0."""
    logarithms = np.log(np.where(targets > 0, outputs, 1))
    return np.asarray((targets * logarithms).sum(axis=1))


@np.errstate(all="ignore")  # a loss that is not finite is reported
def trace_network(problem: Problem, keep: int) -> Trace:
    """Run gradient descent, or with no epochs a forward pass, and record the first `keep` steps."""
    start = starting_network(problem)
    network = start
    state = OptimiserState.at_rest(start)
    rule = UpdateRule("sgd", problem.momentum, rate_factor=PerGroup(1, problem.train_biases))
    examples = np.arange(len(problem.inputs))
    rate = problem.learning_rate
    steps: list[TracedStep] = []
    kept_epochs = epochs_to_keep(problem, problem.epochs)
    history = {0: start}
    for epoch in range(problem.epochs):
        if problem.decay and rate:
            schedule = time_based if problem.schedule == "time" else exponential
            rate = schedule(problem.learning_rate, problem.decay, epoch)
        for batch in batches(examples, problem.batch_size):
            before = run_forward(problem, network, batch, state.steps)
            _check_finite(before, problem, epoch + 1)
            _, output_deltas = _loss_and_delta(problem, before)
            deltas = backward(network, before.values, output_deltas)
            gradient = summed_gradient(network, before.values, deltas)
            if problem.reduction == "mean":
                for array in gradient.arrays():
                    array /= len(batch)
            changes, network = _apply_update(network, gradient, state, rule, rate, problem)
            if len(steps) < keep:
                steps.append(TracedStep(epoch + 1, rate, before, deltas, changes, network))
        if epoch + 1 in kept_epochs:
            history[epoch + 1] = network
    final = run_forward(problem, network_for_testing(problem, network), examples)
    _check_finite(final, problem, problem.epochs)
    return Trace(problem, start, steps, network, final, problem.epochs, history=history)


def _apply_update(
    network: Parameters, gradient: Parameters, state: OptimiserState, rule: UpdateRule, rate: float, problem: Problem
) -> tuple[Parameters, Parameters]:
    """Return the changes and an updated copy of the network, both rounded as the problem asks."""
    after = network.map(np.copy)
    changes = update(after, gradient, state, rule, rate)
    if problem.rounding:
        arrays = zip(network.grouped(), after.arrays(), changes.arrays(), state.velocity.arrays(), strict=True)
        for (group, old), new, change, velocity in arrays:
            change[...] = rounded(change, problem.rounding.get("changes"))
            velocity[...] = change
            if group == "weights" or problem.train_biases:
                new[...] = rounded(old + change, problem.rounding.get("weights"))
    return changes, after


def network_for_testing(problem: Problem, network: Parameters) -> Parameters:
    """Return the network to test with: the weights out of a layer with dropout are scaled down."""
    if not problem.has_dropout:
        return network
    rates = [layer.dropout for layer in problem.layers[:-1]]
    scaled = scaled_for_testing(network, rates)
    for layer, rate in zip(scaled.layers[1:], rates, strict=True):
        if rate:
            layer.weights = rounded(layer.weights, problem.rounding.get("weights"))
    return scaled


def _check_finite(run: Pass, problem: Problem, epoch: int) -> None:
    """Raise a DivergenceError if a net, an output or a loss has overflowed. Epoch 0 is a forward pass alone."""
    values = [*run.values.nets, *run.values.outputs]
    if run.losses is not None:
        values.append(run.losses)
    if problem.is_exact or all(np.isfinite(array).all() for array in values):
        return
    if not epoch:
        raise DivergenceError("the forward pass gives numbers too large to hold; lower 'inputs' or 'weights'")
    raise DivergenceError(
        f"training diverged in epoch {epoch} with the learning rate {problem.learning_rate:g}: the loss is no longer"
        " finite; lower 'learning_rate', or lower 'epochs' to watch it begin"
    )
