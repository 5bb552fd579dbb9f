"""Each layer's gradient, idle neurons and weights, from the plain forward and backward pass."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.propagation import backward, forward
from glassnet.data.targets import Targets
from glassnet.model import Model, sigmoid_count, wanted_outputs
from glassnet.rows import Rows

_STEEPEST = {"sigmoid": 0.25, "tanh": 1.0}
_FLAT, _MOSTLY = 0.05, 0.9  # a neuron is saturated if its slope is under this share of the steepest, in so many rows
_SILENT_NET = {"relu": 0.0, "silu": -6.0}  # a neuron is dead if its net is never above this


@dataclass(frozen=True)
class LayerHealth:
    """A share is None where the activation cannot fail in that way."""

    activation: str
    neurons: int
    gradient: float  # the mean size of a neuron's delta for a row
    saturated: float | None
    dead: float | None
    weight_spread: float  # their standard deviation


@dataclass(frozen=True)
class StackHealth:
    """The mean over the networks that have one shape."""

    networks: int
    layers: list[LayerHealth]  # the output layer last


def health(model: Model, rows: Rows, answers: list[Targets] | None) -> list[StackHealth]:
    """With no answers, the outputs are given an error of about 1, which still shows how the layers pass it back."""
    alike: dict[Any, list[list[LayerHealth]]] = {}
    wanted = None if answers is None else _wanted(model, answers)
    for network in model.in_float64().networks:
        layers = _layers(network, rows, wanted)
        alike.setdefault(tuple((each.activation, each.neurons) for each in layers), []).append(layers)
    return [StackHealth(len(stacks), [_mean(each) for each in zip(*stacks, strict=True)]) for stacks in alike.values()]


def _wanted(model: Model, answers: list[Targets]) -> Array:
    if not model.class_counts:
        values = np.column_stack([each.values for each in answers])
        return model.output_scaling.apply(values, np.float64) if model.output_scaling else values
    counts = map(sigmoid_count, model.class_counts) if len(answers) > 1 else [model.networks[0].sizes[-1]]
    by_target = zip((each.values for each in answers), model.class_counts, counts, strict=True)
    return np.hstack([wanted_outputs(*each) for each in by_target], dtype=float)


@np.errstate(over="ignore", invalid="ignore")
def _layers(network: Parameters, rows: Rows, wanted: Array | None) -> list[LayerHealth]:
    values = forward(network, cast(Array, rows))  # it only multiplies them
    output = values.outputs[-1]
    error = np.random.default_rng(0).normal(size=output.shape) if wanted is None else wanted - output
    layers = []
    for layer, nets, outputs, deltas in zip(
        network.layers, values.nets, values.outputs, backward(network, values, error), strict=True
    ):
        name, saturated, dead = layer.activation.name, None, None
        if name in _STEEPEST and layer is not network.layers[-1]:
            is_flat = layer.activation.delta(nets, outputs, np.ones(1)) < _FLAT * _STEEPEST[name]
            saturated = float((is_flat.mean(axis=0) > _MOSTLY).mean())
        if name in _SILENT_NET:
            dead = float((nets.max(axis=0) <= _SILENT_NET[name]).mean())
        read = layer.weights[layer.weights.any(axis=1)]  # a member may pass over some inputs
        spread = float(read.std()) if read.size else 0.0
        layers.append(LayerHealth(name, nets.shape[1], float(np.abs(deltas).mean()), saturated, dead, spread))
    return layers


def _mean(layers: tuple[LayerHealth, ...]) -> LayerHealth:
    def mean(name: str) -> Any:
        return None if getattr(layers[0], name) is None else float(np.mean([getattr(each, name) for each in layers]))

    return LayerHealth(
        layers[0].activation, layers[0].neurons, *map(mean, ("gradient", "saturated", "dead", "weight_spread"))
    )
