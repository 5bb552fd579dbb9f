"""A trace as JSON values. docs/explain.md describes them."""

from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.lessons.trace import Pass, Trace, TracedStep


def as_data(trace: Trace) -> dict[str, Any]:
    problem, final = trace.problem, trace.final
    data = {
        "title": problem.title,
        "source": problem.source,
        "steps": [_step(step, trace) for step in trace.steps],
        "steps_left_out": trace.steps_run - len(trace.steps),
        "final": _parameters(trace.end) | _pass(final, problem.reduction),
        "epochs_run": trace.epochs_run,
    }
    if problem.has_dropout:
        data["test_weights"] = list(map(_plain, final.network.weights))
    if scaling := problem.origin.output_scaling:
        data["predictions"] = _plain(scaling.undo(final.outputs[-1]))
    if problem.is_perceptron:
        data["converged"], data["cycle"] = trace.converged, trace.cycle and list(trace.cycle)
        data["checks"] = [
            _pass(check.run, "sum") | {"wrong": int(check.errors.any(axis=1).sum())} for check in trace.checks
        ]
    return data


def _step(step: TracedStep, trace: Trace) -> dict[str, Any]:
    return {
        "epoch": step.epoch,
        "examples": (step.before.examples + 1).tolist(),
        "learning_rate": float(step.rate),
        **_pass(step.before, trace.problem.reduction),
        "deltas": _by_example(step.deltas),
        **_parameters(step.changes, "weight_changes", "bias_changes"),
        **_parameters(step.after),
    }


def _pass(run: Pass, reduction: str) -> dict[str, Any]:
    values: dict[str, Any] = {"nets": _by_example(run.values.nets), "outputs": _by_example(run.outputs)}
    if run.losses is not None:
        values["loss"] = float(run.losses.mean() if reduction == "mean" else run.losses.sum())
    return values


def _parameters(tree: Parameters, weights: str = "weights", biases: str = "biases") -> dict[str, Any]:
    values = {weights: list(map(_plain, tree.weights)), biases: list(map(_plain, tree.biases))}
    return {key: by_layer for key, by_layer in values.items() if any(each is not None for each in by_layer)}


def _by_example(by_layer: list[Array]) -> list[Any]:
    return [list(layers) for layers in zip(*map(_plain, by_layer), strict=True)]


def _plain(array: Array | None) -> Any:
    return None if array is None else (array.astype(np.float64) + 0.0).tolist()  # + 0.0 turns −0 into 0
