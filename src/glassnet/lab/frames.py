"""Train for a moment, and return all that the Train page then draws."""

import base64
import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from glassnet.core import Array, stuck_neurons
from glassnet.core.descent import Objective, backpropagate
from glassnet.core.layers import Parameters
from glassnet.core.propagation import ForwardPass, forward
from glassnet.errors import counted
from glassnet.lab.datasets import Dataset
from glassnet.lab.runs import LARGEST_LOSS, PerceptronRun, Run, make_run
from glassnet.lab.settings import settings_of_runs, unused_settings

_GRID = 49  # points along each side of the plot; a hidden neuron's heat map has every other one
_CURVE_GRID = 145
_LOSS_NAMES = {"half_sse": "Squared error", "cross_entropy": "Cross-entropy", "binary_cross_entropy": "Cross-entropy"}


@np.errstate(all="ignore")  # a run that overflows is reported as diverged
def frame(
    settings: Mapping[str, Any], saved: list[Any] | None = None, updates: int = 0, seconds: float = 0.02
) -> dict[str, Any]:
    """Make up to `updates` updates, for about `seconds` at most, and describe each run.

    `saved` has the state from an earlier frame. If a second run has none, it begins as a copy of the first.
    """
    runs = load_runs(settings, saved)
    _train(runs, updates, time.perf_counter() + min(seconds, 1))
    reply: dict[str, Any] = {"runs": [_describe(run) for run in runs], "is_new": runs[0].is_new}
    if not updates:  # the settings may have changed
        dataset = runs[0].dataset
        reply["unused"] = unused_settings(settings, dataset)
        reply["dataset"] = {
            "points": dataset.points.tolist(),
            "axes": dataset.axes,
            "classes": dataset.classes,
            "limits": dataset.limits,
        }
    return reply


def load_runs(settings: Mapping[str, Any], saved: list[Any] | None) -> list[Run]:
    states = saved or [None]
    return [
        make_run(each, states[min(index, len(states) - 1)]) for index, each in enumerate(settings_of_runs(settings))
    ]


def _train(runs: list[Run], updates: int, deadline: float) -> None:
    """Update the first run that can go on. The other keeps level with it in epochs, whatever its batches."""
    for _ in range(updates):
        active = [run for run in runs if run.can_go_on]
        if not active:
            return
        leader, *others = active
        leader.update()
        for run in others:
            while run.can_go_on and (run.epoch, run.position + len(run.batch)) <= (leader.epoch, leader.position):
                run.update()
        if time.perf_counter() > deadline:
            return


def _describe(run: Run) -> dict[str, Any]:
    settings = run.settings
    network = run.network_to_test()
    training = _score(run, network, is_validation=False)
    if training and training["loss"] >= LARGEST_LOSS:
        run.has_diverged = True
    return {
        "saved": run.save(),
        "progress": run.progress,
        "rate": run.rate,
        "updates_per_epoch": max(1, math.ceil(len(run.order) / settings.batch)),
        "stopped": _why_stopped(run),
        "has_diverged": run.has_diverged,
        "loss_name": "Share wrong" if settings.is_perceptron else _LOSS_NAMES[settings.loss],
        "training": training,
        "validation": _score(run, network, is_validation=True),
        "batch": run.batch.tolist() if len(run.batch) < len(run.order) else [],
        "layers": _describe_layers(run, network),
        **_pictures(run, network),
    }


def _why_stopped(run: Run) -> str:
    if not len(run.order):
        return "There is nothing to learn yet. Click on the plot to place points."
    if run.has_diverged:
        return "Training has diverged: the loss is over a million. Lower the rate, then rewind or start again."
    if run.has_converged:
        return f"Converged after {counted(run.epoch, 'epoch')}: the check pass finds every point right."
    return ""


def _score(run: Run, network: Parameters, is_validation: bool) -> dict[str, Any] | None:
    """Return the mean loss, and the share of points that are right. A perceptron's loss is the share that are wrong."""
    inputs, targets = run.dataset.examples(is_validation)
    if not len(inputs):
        return None
    if isinstance(run, PerceptronRun):
        right = float((run.outputs(inputs) == targets).mean())
        return {"loss": 1 - right, "accuracy": right}

    values = forward(network, inputs)
    losses, _ = run.objective.measure(values.nets[-1], values.outputs[-1], targets, network.layers[-1].activation)
    accuracy = None
    if not run.dataset.is_curve:
        accuracy = float((_classes(values.outputs[-1]) == _classes(targets)).mean())
    return {"loss": _finite(losses.mean()), "accuracy": accuracy}


def _classes(outputs: Array) -> Array:
    if outputs.shape[1] == 1:
        return outputs[:, 0] >= 0.5
    return np.asarray(outputs.argmax(axis=1))


def _finite(value: float) -> float:
    """Return a size that JSON can hold."""
    return float(value) if np.isfinite(value) else LARGEST_LOSS


def _describe_layers(run: Run, network: Parameters) -> list[dict[str, Any]]:
    """Return each layer's activation, the size of its weights' gradient, and its neurons that are not learning."""
    layers: list[dict[str, Any]] = []
    for name in run.settings.activations:
        layers.append({"activation": name, "gradient": None, "dead": [], "saturated": [], "dropped": []})
    if run.settings.is_perceptron:
        layers[0]["activation"] = "step"
    if run.settings.is_perceptron or not len(run.order):
        return layers

    values = backpropagate(network, run.dataset.inputs, run.dataset.targets, Objective(run.settings.loss, "mean"))
    for layer, gradient in zip(layers, values.gradient.weights, strict=True):
        layer["gradient"] = _finite(np.sqrt(np.mean(gradient**2)))
    for index, mask in enumerate(run.masks()):
        activation = network.layers[index].activation
        nets = values.forward.nets[index]
        layers[index]["dead"] = _positions(stuck_neurons.dead(activation, nets))
        layers[index]["saturated"] = _positions(
            stuck_neurons.saturated(activation, nets, values.forward.outputs[index])
        )
        layers[index]["dropped"] = _positions(None if mask is None else mask == 0)
    return layers


def _positions(neurons: Array | None) -> list[int]:
    return [] if neurons is None else np.flatnonzero(neurons).tolist()


def _pictures(run: Run, network: Parameters) -> dict[str, Any]:
    """Return `maps`, each layer's outputs over the plot from −1 to 1, and `surfaces`, which the plot's lines follow.

    A surface is the fitted curve, or is 0 where a class begins.
    """
    dataset = run.dataset
    grid = _grid(dataset)
    values = forward(network, grid)
    maps = [grid / dataset.limits[1]]
    maps += [outputs / np.maximum(1, np.abs(outputs).max(axis=0)) for outputs in values.outputs[:-1]]
    if not dataset.is_curve:
        maps = [each.reshape(_GRID, _GRID, -1)[::2, ::2].reshape(-1, each.shape[1]) for each in maps]
    maps.append(_output_map(run, values))

    surfaces = values.nets[-1]
    if len(dataset.classes) == 3:
        rivals = np.maximum(np.roll(surfaces, 1, axis=1), np.roll(surfaces, 2, axis=1))
        surfaces = surfaces - rivals
    return {
        "maps": [_encode(127 * np.clip(each, -1, 1), "i1") for each in maps],
        "surfaces": _encode(np.clip(surfaces, -1e30, 1e30), "<f4"),
    }


def _grid(dataset: Dataset) -> Array:
    """Return inputs that cover the plot, row by row from its top left."""
    if dataset.is_curve:
        return np.linspace(*dataset.limits, _CURVE_GRID)[:, None]
    side = np.linspace(*dataset.limits, _GRID)
    return np.column_stack([np.tile(side, _GRID), np.repeat(side[::-1], _GRID)])


def _output_map(run: Run, values: ForwardPass) -> Array:
    """Return the outputs as they are coloured. With two classes, class 0 is −1 and class 1 is +1."""
    outputs = values.outputs[-1]
    low, high = run.dataset.limits
    if run.dataset.is_curve:
        return np.asarray(outputs / high)
    if run.settings.is_perceptron:  # a step over one cell of the grid, which is drawn with no jagged edge
        rise = np.linalg.norm(run.parameters.weights[0]) * (high - low) / _GRID
        return np.asarray(0.6 * np.clip(outputs / rise, -1, 1))
    if outputs.shape[1] == 1:
        return np.asarray(2 * outputs - 1)
    return outputs


def _encode(columns: Array, dtype: str) -> str:
    """Return the columns' bytes, one column after another, in Base64."""
    return base64.b64encode(np.nan_to_num(columns.T).astype(dtype).tobytes()).decode()
