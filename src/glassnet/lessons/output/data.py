"""A trace as JSON values. docs/explain.md describes them."""

from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.lessons.trace import Pass, Trace, TracedStep


def as_data(trace: Trace) -> dict[str, Any]:
    """Return the recorded steps and the final state as lists, dicts and numbers."""
    problem = trace.problem
    final = trace.final
    data = {
        "title": problem.title,
        "source": problem.source,
        "steps": [_step_data(step, problem.reduction) for step in trace.steps],
        "steps_left_out": trace.steps_run - len(trace.steps),
        "final": _parameter_data(trace.end) | _pass_data(final, problem.reduction),
        "epochs_run": trace.epochs_run,
    }
    if problem.has_dropout:
        data["test_weights"] = [_as_list(weights) for weights in final.network.weights]
    scaling = problem.model_info.output_scaling
    if scaling:
        data["predictions"] = _as_list(scaling.undo(final.outputs[-1]))
    if problem.is_perceptron:
        data["converged"] = trace.converged
        data["cycle"] = list(trace.cycle) if trace.cycle else None
        data["checks"] = [_pass_data(check.run, "sum") | {"wrong": check.wrong} for check in trace.checks]
    return data


def _step_data(step: TracedStep, reduction: str) -> dict[str, Any]:
    return {
        "epoch": step.epoch,
        "examples": (step.before.examples + 1).tolist(),
        "learning_rate": float(step.rate),
        **_pass_data(step.before, reduction),
        "deltas": _by_example(step.deltas),
        **_parameter_data(step.changes, "weight_changes", "bias_changes"),
        **_parameter_data(step.after),
    }


def _pass_data(run: Pass, reduction: str) -> dict[str, Any]:
    values: dict[str, Any] = {"nets": _by_example(run.values.nets), "outputs": _by_example(run.outputs)}
    if run.losses is not None:
        values["loss"] = float(run.losses.mean() if reduction == "mean" else run.losses.sum())
    return values


def _parameter_data(parameters: Parameters, weights_key: str = "weights", biases_key: str = "biases") -> dict[str, Any]:
    """Return the weights by layer, and the biases too unless no layer has any."""
    data = {weights_key: [_as_list(weights) for weights in parameters.weights]}
    if any(biases is not None for biases in parameters.biases):
        data[biases_key] = [_as_list(biases) for biases in parameters.biases]
    return data


def _by_example(by_layer: list[Array]) -> list[Any]:
    """Turn values indexed [layer][example][neuron] into lists indexed [example][layer][neuron]."""
    layers = [_as_list(array) for array in by_layer]
    return [list(example) for example in zip(*layers, strict=True)]


def _as_list(array: Array | None) -> Any:
    if array is None:
        return None
    return (array.astype(np.float64) + 0.0).tolist()  # + 0.0 turns −0 into 0
