"""Each layer's gradient, dead and saturated neurons, and weights, from the plain forward and backward pass."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from glassnet.core import Array, stuck_neurons
from glassnet.core.layers import Parameters
from glassnet.core.propagation import backward, forward
from glassnet.data.targets import Targets
from glassnet.model import Model, sigmoid_count, wanted_outputs
from glassnet.rows import Rows


@dataclass(frozen=True)
class LayerStats:
    """A layer's means over the ensemble members that have one architecture."""

    activation: str
    n_neurons: int
    n_networks: int
    gradient: float  # the mean size of a neuron's delta for a row
    saturated: float | None  # the share of its neurons; None if the activation cannot fail in that way
    dead: float | None
    weight_deviation: float


def layer_stats(model: Model, rows: Rows, targets: list[Targets] | None) -> list[list[LayerStats]]:
    """Return the layers of each architecture in the model, with the output layer last.

    With no targets, the outputs are given an error of about 1, which still shows how the layers pass it back.
    """
    wanted = None if targets is None else _wanted_outputs(model, targets)
    by_architecture: dict[object, list[list[LayerStats]]] = {}
    for network in model.in_float64().networks:
        layers = _measure(network, rows, wanted)
        architecture = tuple(layer.activation for layer in layers)  # pruning leaves them different widths
        by_architecture.setdefault(architecture, []).append(layers)
    return [[_mean(layers) for layers in zip(*networks, strict=True)] for networks in by_architecture.values()]


def _wanted_outputs(model: Model, targets: list[Targets]) -> Array:
    if not model.class_counts:
        values = np.column_stack([each.values for each in targets])
        return model.output_scaling.apply(values, np.float64) if model.output_scaling else values
    parts = []
    for each, n_classes in zip(targets, model.class_counts, strict=True):
        n_outputs = sigmoid_count(n_classes) if len(targets) > 1 else model.networks[0].sizes[-1]
        parts.append(wanted_outputs(each.values, n_classes, n_outputs))
    return np.hstack(parts, dtype=float)


@np.errstate(over="ignore", invalid="ignore")
def _measure(network: Parameters, rows: Rows, wanted: Array | None) -> list[LayerStats]:
    values = forward(network, cast(Array, rows))  # it only multiplies them
    output = values.outputs[-1]
    error = np.random.default_rng(0).normal(size=output.shape) if wanted is None else wanted - output
    all_deltas = backward(network, values, error)

    stats = []
    for layer, inputs, outputs, deltas in zip(network.layers, values.nets, values.outputs, all_deltas, strict=True):
        is_hidden = layer is not network.layers[-1]
        weights = layer.weights[layer.weights.any(axis=1)]  # an ensemble member may pass over some inputs
        stats.append(
            LayerStats(
                activation=layer.activation.name,
                n_neurons=outputs.shape[1],
                n_networks=1,
                gradient=float(np.abs(deltas).mean()),
                saturated=_share(stuck_neurons.saturated(layer.activation, inputs, outputs)) if is_hidden else None,
                dead=_share(stuck_neurons.dead(layer.activation, inputs)),
                weight_deviation=float(weights.std()) if weights.size else 0.0,
            )
        )
    return stats


def _share(neurons: Array | None) -> float | None:
    return None if neurons is None else float(neurons.mean())


def _mean(layers: tuple[LayerStats, ...]) -> LayerStats:
    saturated = [layer.saturated for layer in layers if layer.saturated is not None]
    dead = [layer.dead for layer in layers if layer.dead is not None]
    return LayerStats(
        activation=layers[0].activation,
        n_neurons=round(np.mean([layer.n_neurons for layer in layers])),
        n_networks=len(layers),
        gradient=float(np.mean([layer.gradient for layer in layers])),
        saturated=float(np.mean(saturated)) if saturated else None,
        dead=float(np.mean(dead)) if dead else None,
        weight_deviation=float(np.mean([layer.weight_deviation for layer in layers])),
    )
