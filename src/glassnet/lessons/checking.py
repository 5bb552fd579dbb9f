"""A `Problem` from the keys of a problem file. docs/explain.md lists them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import ACTIVATIONS
from glassnet.core.descent import REDUCTIONS
from glassnet.core.losses import LOSSES, OUTPUT_FOR_LOSS
from glassnet.core.perceptron import RULES, THRESHOLDS
from glassnet.errors import GlassnetError, counted
from glassnet.lessons.fields import Fields
from glassnet.lessons.problem import ROUNDABLE, Problem, ProblemLayer

KEYS = (
    *("title", "source", "inputs", "targets", "layers", "loss", "learning_rate", "schedule", "decay", "momentum"),
    *("epochs", "batch_size", "reduction", "train_biases", "rule", "round"),
)
_LAYER_KEYS = ("activation", "weights", "biases", "slope", "dropout", "mask")
MOST_PLACES = 12
MOST_STEPS = 2_000_000  # a couple of minutes


def problem_from(table: Mapping[str, Any]) -> Problem:
    if misplaced := table.keys() & set(_LAYER_KEYS):
        raise GlassnetError(f"{min(misplaced)!r} belongs to a layer; put it under a [[layers]] heading")
    top = Fields(table, KEYS)
    if str(table.get("loss")).lower() in ("mse", "squared_error"):
        raise top.error("loss", "could mean either; choose 'half_sse' for ½Σ(t − o)², or 'sse' for Σ(t − o)²")
    tables = table.get("layers")
    if not (isinstance(tables, list) and tables and all(isinstance(each, Mapping) for each in tables)):
        raise top.unexpected("layers", "one or more tables, each headed [[layers]]")
    fields = [Fields(each, _LAYER_KEYS, f"layer {number}: ") for number, each in enumerate(tables, start=1)]
    names = [each.choice("activation", (*ACTIVATIONS, *THRESHOLDS)) for each in fields]
    is_exact = all(name in THRESHOLDS for name in names)

    inputs = _inputs(top, fields[0], is_exact)
    layers: list[ProblemLayer] = []
    for each, name in zip(fields, names, strict=True):
        before = layers[-1].weights.shape[1] if layers else inputs.shape[1]
        layer = _layer(each, name, before, "neuron in the layer before" if layers else "input", is_exact)
        layers.append(_with_dropout(layer, each, is_last=each is fields[-1]))

    epochs = top.whole("epochs", 1, low=0)
    if epochs and "targets" not in top:
        raise top.error("targets", "is missing; give a row for each example, or set epochs = 0 for a forward pass")
    rate, is_full = top.exact("learning_rate", 1), table.get("batch_size") == "full"
    problem = Problem(
        inputs,
        _targets(top, len(inputs), layers[-1].weights.shape[1], is_exact) if "targets" in top else None,
        layers,
        top.text("title", Problem.title),
        top.text("source", ""),
        top.choice("loss", LOSSES, "half_sse"),
        rate if is_exact else float(rate),
        top.choice("schedule", ("constant", "time", "exponential"), "constant"),
        top.number("decay", 0),
        top.number("momentum", 0, below=1),
        epochs,
        len(inputs) if is_full else min(len(inputs), top.whole("batch_size", 1, low=1, other=', or "full"')),
        top.choice("reduction", REDUCTIONS, "sum"),
        top.flag("train_biases", True),
        top.choice("rule", RULES, "error"),
        _rounding(top),
    )
    (_check_perceptron if problem.is_perceptron else _check_network)(problem, top, fields)
    return problem


def _inputs(top: Fields, first_layer: Fields, is_exact: bool) -> Array:
    inputs = top.array("inputs", "a list with a row of numbers for each example", is_exact)
    if inputs.ndim == 2:
        return inputs
    weights = first_layer.array("weights", "a list of rows, as [from][to]")  # one example, or one input
    if weights.shape == (1, len(inputs)) != (1, 1):
        raise top.error(
            "inputs",
            "could be one example or several; write a row for each, as [[1, 0]] or [[1], [0]]. Layer 1's 'weights'"
            " need a row for each input",
        )
    return inputs.reshape(-1, 1) if weights.ndim == 2 and len(weights) == 1 else inputs.reshape(1, -1)


def _layer(fields: Fields, activation: str, before: int, source: str, is_exact: bool) -> ProblemLayer:
    weights = fields.array("weights", "a list of rows, as [from][to]", is_exact)
    if weights.ndim < 2:  # one neuron's, or one input's
        weights = weights.reshape((1, -1) if before == 1 else (-1, 1))
    rows, neurons = weights.shape
    if rows != before:
        hint = "; swap its rows and columns" * (neurons == before)
        raise fields.error("weights", f"has {counted(rows, 'row')}, but needs {before}: one for each {source}{hint}")
    biases = None
    if "biases" in fields:
        biases = fields.array("biases", "a list with a number for each neuron", is_exact).reshape(-1)
        if len(biases) != neurons:
            raise fields.error(
                "biases", f"has {counted(len(biases), 'number')}, but needs {neurons}: one for each column of 'weights'"
            )
    if "slope" in fields and activation != "leaky_relu":
        raise fields.error("slope", f"is for leaky_relu, not {activation}")
    if activation == "softmax" and neurons == 1:
        raise fields.error("activation", "cannot be softmax for one neuron, which would always give 1; use sigmoid")
    return ProblemLayer(weights, biases, activation, fields.number("slope", 0.01, below=1))


def _with_dropout(layer: ProblemLayer, fields: Fields, is_last: bool) -> ProblemLayer:
    masks, neurons = None, layer.weights.shape[1]
    for key in ("mask", "dropout"):
        if key in fields and (is_last or layer.activation in ("softmax", *THRESHOLDS)):
            raise fields.error(key, "is for a hidden layer, and not one of softmax, step or sign")
    if "mask" in fields:
        expected = f"a 1 (keep) or 0 (drop) for each of {counted(neurons, 'neuron')}, or such a list for each step"
        masks = np.atleast_2d(fields.array("mask", expected))
        if masks.shape[1] != neurons or not np.isin(masks, (0, 1)).all():
            raise fields.unexpected("mask", expected)
        if not masks.any() and "dropout" not in fields:
            raise fields.error("mask", "drops every neuron; a 1 keeps one")
    return replace(layer, masks=masks, dropout=fields.number("dropout", 0 if masks is None else (masks == 0).mean(), 1))


def _targets(top: Fields, examples: int, outputs: int, is_exact: bool) -> Array:
    targets = top.array("targets", "a list with a row of numbers for each example", is_exact)
    if targets.ndim < 2:  # one output, or one example
        targets = targets.reshape((1, -1) if examples == 1 else (-1, 1))
    if len(targets) != examples:
        raise top.error(
            "targets", f"has {counted(len(targets), 'row')}, but needs {examples}: one for each of 'inputs'"
        )
    if targets.shape[1] != outputs:
        given = counted(targets.shape[1], "number")
        raise top.error("targets", f"has {given} in a row, but needs {outputs}: one for each neuron of the last layer")
    return targets


def _rounding(top: Fields) -> dict[str, int]:
    if "round" not in top:
        return {}
    if isinstance(given := top.table["round"], Mapping):
        fields = Fields(given, ROUNDABLE, "'round': ")
        return {key: fields.whole(key, 0, 0, MOST_PLACES) for key in ROUNDABLE if key in given}
    return dict.fromkeys(ROUNDABLE, top.whole("round", 0, 0, MOST_PLACES, ", or a table such as {outputs = 3}"))


def _check_perceptron(problem: Problem, top: Fields, _: list[Fields]) -> None:
    for key in ("loss", "momentum", "schedule", "decay", "batch_size", "reduction"):
        if getattr(problem, key) != getattr(Problem, key):
            raise top.error(key, "does not apply to a perceptron, which learns from one example at a time; remove it")
    activation = problem.layers[0].activation
    if problem.rule == "margin" and activation != "sign":
        raise top.error("rule", 'can be "margin" only with activation = "sign", and targets of -1 and 1')
    off = THRESHOLDS[activation](-1)
    if problem.targets is not None and not np.isin(problem.targets, (off, 1)).all():
        other = '; for -1 and 1, use activation = "sign"' * (activation == "step" and -1 in problem.targets)
        raise top.error("targets", f"must be {off} or 1 for a {activation} neuron{other}")


def _check_network(problem: Problem, top: Fields, fields: list[Fields]) -> None:
    if problem.rule != "error":
        raise top.error("rule", "is for a perceptron, which is a single step or sign layer")
    if problem.decay and problem.schedule == "constant":
        raise top.error("decay", 'needs schedule = "time" or "exponential"')
    if problem.schedule != "constant" and "decay" not in top:
        raise top.error("decay", f"is missing; the {problem.schedule} schedule needs its d, such as 0.1")
    for layer, its_fields in zip(problem.layers, fields, strict=True):
        if problem.epochs and layer.activation in THRESHOLDS:
            raise its_fields.error(
                "activation", f"is {layer.activation}, which has no slope to learn by; use sigmoid, or set epochs = 0"
            )
        if problem.epochs and layer.dropout and layer.masks is None:
            raise its_fields.error("mask", "is missing; dropout needs a 1 (keep) or 0 (drop) for each neuron")
    output = problem.layers[-1].activation
    if (needed := OUTPUT_FOR_LOSS.get(problem.loss, output)) != output:
        fitting = next((loss for loss, name in OUTPUT_FOR_LOSS.items() if name == output), "half_sse")
        raise top.error("loss", f"is {problem.loss}, which needs {needed} outputs; with {output}, use {fitting!r}")
    if problem.targets is not None and problem.loss in OUTPUT_FOR_LOSS:
        is_share = problem.loss != "poisson"
        if (problem.targets < 0).any() or (is_share and (problem.targets > 1).any()):
            raise top.error("targets", f"must be {'from 0 to 1' if is_share else 'at least 0'} for {problem.loss}")
    if (steps := problem.epochs * problem.steps_per_epoch) > MOST_STEPS:
        raise GlassnetError(f"'epochs' makes {steps:,} steps, and at most {MOST_STEPS:,} are worked; lower it")
