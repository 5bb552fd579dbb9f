"""A run of training, which `core` takes forward one update at a time.

The order of the points and the dropout masks follow from the seed, the epoch and the update. So the page need only keep
the weights, their last changes and three counts, and any update can be made again.
"""

from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from glassnet.core import Array, perceptron
from glassnet.core.activations import one_per_layer
from glassnet.core.descent import BackwardPass, Objective, backpropagate
from glassnet.core.dropout import scaled_for_testing
from glassnet.core.initialisers import initialise, widened
from glassnet.core.layers import Layer, Parameters
from glassnet.core.schedules import Schedule
from glassnet.core.updates import OptimiserState, UpdateRule, update
from glassnet.errors import GlassnetError
from glassnet.lab.settings import Settings

LARGEST_LOSS = 1e6  # beyond it, a run has diverged
_COUNTS = ("epoch", "position", "updates")


class Run:
    """A network in training. `saved` is an earlier run's `save()`, which it goes on from if the layers allow."""

    def __init__(self, settings: Settings, saved: Mapping[str, Any] | None = None) -> None:
        self.settings = settings
        self.dataset = settings.dataset
        self.objective = Objective(settings.loss, settings.reduction)
        self.rule = UpdateRule("sgd", settings.momentum)
        self.has_diverged = False
        self.epoch = 0  # those that are complete
        self.position = 0  # the points that this epoch has used
        self.updates = 0
        self.is_new = saved is None or not self._restore(saved)
        if self.is_new:
            self.parameters = first_weights(settings, settings.init, [settings.seed])
            self.optimiser = OptimiserState.at_rest(self.parameters)
        if self.position and self.position >= len(self.dataset.inputs):  # points have been removed
            self.position = 0
            self.epoch += 1
        self._begin_epoch()

    def save(self) -> dict[str, Any]:
        """Return the state as plain data. Its arrays are each layer's weights, [from][to], and then its biases."""
        saved = {name: getattr(self, name) for name in _COUNTS}
        saved["parameters"] = [array.tolist() for array in self.parameters.arrays()]
        saved["changes"] = [array.tolist() for array in self.optimiser.velocity.arrays()]
        return saved

    @property
    def progress(self) -> float:
        """The epochs so far, with the share of the present one."""
        return self.epoch + self.position / max(1, len(self.order))

    @property
    def batch(self) -> Array:
        """The training points of the next update."""
        return self.order[self.position : self.position + self.settings.batch]

    @property
    def has_converged(self) -> bool:
        """Whether training is over. Only a perceptron's ever is."""
        return False

    @property
    def can_go_on(self) -> bool:
        return len(self.order) > 0 and not self.has_diverged and not self.has_converged

    def rate_in(self, epoch: int) -> float:
        """Return the learning rate of an epoch, counted from 0."""
        schedule = Schedule(self.settings.rate, self.settings.schedule, self.settings.decay)
        return float(schedule.rates(epoch, steps=1)[0])

    def masks(self) -> list[Array | None]:
        """Return the next update's dropout masks: for each hidden layer, 1 to keep a neuron and 0 to drop it."""
        if not self.settings.dropout:
            return [None] * len(self.settings.hidden)
        random = np.random.default_rng([self.settings.seed, 1, self.updates])
        return [(random.random((1, size)) >= self.settings.dropout).astype(float) for size in self.settings.hidden]

    def network_to_test(self) -> Parameters:
        """Return the network with no neuron dropped, and the weights scaled to make up for that."""
        return scaled_for_testing(self.parameters, [self.settings.dropout] * len(self.settings.hidden))

    def backpropagate(self) -> BackwardPass:
        """Run the next batch forward and backward. No weight moves."""
        batch = self.batch
        inputs = self.dataset.inputs[batch]
        return backpropagate(self.parameters, inputs, self.dataset.targets[batch], self.objective, masks=self.masks())

    def update(self) -> None:
        """Make the next update, unless its loss shows that the run has diverged."""
        values = self.backpropagate()
        if not values.loss < LARGEST_LOSS:
            self.has_diverged = True
            return
        update(self.parameters, values.gradient, self.optimiser, self.rule, self.rate)
        self._move_on()

    def _move_on(self) -> None:
        self.updates += 1
        self.position += self.settings.batch
        if self.position >= len(self.order):
            self.position = 0
            self.epoch += 1
            self._begin_epoch()

    def _begin_epoch(self) -> None:
        random = np.random.default_rng([self.settings.seed, 2, self.epoch])
        self.order = random.permutation(len(self.dataset.inputs))
        self.rate = self.rate_in(self.epoch)

    def _restore(self, saved: Mapping[str, Any]) -> bool:
        """Take up a saved run, adding or removing neurons as the settings ask. Return False if its layers differ."""
        try:
            parameters = _as_network(saved["parameters"])
            changes = _as_network(saved["changes"])
            counts = [int(saved[name]) for name in _COUNTS]
            if changes.sizes != parameters.sizes or not all(0 <= count < 10**9 for count in counts):
                raise ValueError
        except (ArithmeticError, LookupError, TypeError, ValueError):
            raise GlassnetError("the weights are damaged; start the run again") from None
        old = parameters.sizes
        new = self.settings.sizes
        if (len(old), old[0], old[-1]) != (len(new), new[0], new[-1]):
            return False

        self.epoch, self.position, self.updates = counts
        if old != new:
            # A neuron that began at zero would never differ from the next one that is added.
            drawn = first_weights(self.settings, "xavier_normal", [self.settings.seed, 3, self.updates])
            at_rest = drawn.map(np.zeros_like)
            parameters = _resized(parameters, drawn)
            changes = _resized(changes, at_rest)
        for layer, activation in zip(
            parameters.layers, one_per_layer(self.settings.activations, len(new) - 1), strict=True
        ):
            layer.activation = activation
        self.parameters = parameters
        self.optimiser = OptimiserState.at_rest(parameters)
        self.optimiser.velocity = changes
        return True


class PerceptronRun(Run):
    """A perceptron in training. It takes the points in their order, and works in exact fractions, as `explain` does."""

    @property
    def has_converged(self) -> bool:
        """Whether an epoch has just ended, and the check pass finds every point right."""
        if self.position or not self.epoch:
            return False
        return bool((self.outputs(self.dataset.inputs) == self.dataset.targets).all())

    def outputs(self, inputs: Array) -> Array:
        """Return 1 where the net is 0 or more, and otherwise 0."""
        if not len(inputs):
            return np.zeros((0, 1))
        weights, biases = self.parameters.arrays()
        return (perceptron.rounded_nets(inputs, weights, biases) >= 0).astype(float)

    def rate_in(self, epoch: int) -> float:
        return self.settings.rate

    def update(self) -> None:
        weights, biases = self.parameters.arrays()
        inputs = _as_typed(self.dataset.inputs[self.batch])
        targets = self.dataset.targets[self.batch, 0]
        after = perceptron.train(
            inputs, targets, _as_typed(weights[:, 0]), _as_typed(biases[0]), rate=_as_typed(self.rate), max_epochs=1
        )
        weights[:, 0] = after.weights
        biases[0] = after.bias
        self._move_on()

    def _begin_epoch(self) -> None:
        self.order = np.arange(len(self.dataset.inputs))
        self.rate = self.rate_in(self.epoch)


def make_run(settings: Settings, saved: Mapping[str, Any] | None = None) -> Run:
    return PerceptronRun(settings, saved) if settings.is_perceptron else Run(settings, saved)


def first_weights(settings: Settings, init: str, seed: list[int]) -> Parameters:
    """Draw a network, with weights short enough to work by hand."""
    activations = one_per_layer(settings.activations, len(settings.sizes) - 1)
    random = np.random.default_rng(seed)
    if init == "large":
        network = initialise(settings.sizes, activations, "uniform", random, bounds=(-5, 5))
    elif init == "zeros":
        network = initialise(settings.sizes, activations, "uniform", random).map(np.zeros_like)
    else:
        network = initialise(settings.sizes, activations, init, random)
    places = 1 if settings.is_perceptron else 2
    return network.map(lambda array: array.round(places) + 0.0)  # adding 0 turns −0 into 0


_as_typed = np.frompyfunc(lambda value: Fraction(str(value)), 1, 1)


def _as_network(lists: list[Any]) -> Parameters:
    """Return the network that `save` wrote, for now with no activations."""
    arrays = [np.array(each, float) for each in lists]
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError
    [identity] = one_per_layer("identity", 1)
    layers = [Layer(weights, biases, identity) for weights, biases in zip(arrays[::2], arrays[1::2], strict=True)]
    network = Parameters(layers)
    network.check_shapes()
    return network


def _resized(network: Parameters, drawn: Parameters) -> Parameters:
    """Return the network in the sizes of `drawn`. New neurons change nothing yet, and the last are removed first."""
    layers = []
    for layer, (inputs, neurons) in zip(network.layers, pairwise(drawn.sizes), strict=True):
        assert layer.biases is not None
        layers.append(Layer(layer.weights[:inputs, :neurons], layer.biases[:neurons], layer.activation))
    return widened(Parameters(layers), drawn)
