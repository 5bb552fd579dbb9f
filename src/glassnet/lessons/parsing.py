"""Check the keys of a problem file, and make a `Problem` of them. docs/explain.md lists them."""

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
    "title",
    "source",
    "inputs",
    "targets",
    "layers",
    "loss",
    "learning_rate",
    "schedule",
    "decay",
    "momentum",
    "epochs",
    "batch_size",
    "reduction",
    "train_biases",
    "rule",
    "round",
)
_LAYER_KEYS = ("activation", "weights", "biases", "slope", "dropout", "mask")
MOST_PLACES = 12
MOST_STEPS = 2_000_000  # a couple of minutes


def parse_problem(table: Mapping[str, Any]) -> Problem:
    """Return the problem that the keys describe, or raise an error that names the key at fault."""
    misplaced = table.keys() & set(_LAYER_KEYS)
    if misplaced:
        raise GlassnetError(f"{min(misplaced)!r} belongs to a layer; put it under a [[layers]] heading")
    top = Fields(table, KEYS)
    if str(table.get("loss")).lower() in ("mse", "squared_error"):
        raise top.error("loss", "could mean either; choose 'half_sse' for ½Σ(t − o)², or 'sse' for Σ(t − o)²")
    layer_fields = _layer_fields(top)
    activations = [fields.choice("activation", (*ACTIVATIONS, *THRESHOLDS)) for fields in layer_fields]
    is_exact = all(activation in THRESHOLDS for activation in activations)

    inputs = _read_inputs(top, layer_fields[0], is_exact)
    layers: list[ProblemLayer] = []
    width = inputs.shape[1]
    for fields, activation in zip(layer_fields, activations, strict=True):
        source = "neuron in the layer before" if layers else "input"
        layer = _read_layer(fields, activation, width, source, is_exact)
        layers.append(_with_dropout(layer, fields, is_last=fields is layer_fields[-1]))
        width = layer.weights.shape[1]

    epochs = top.integer("epochs", 1, low=0)
    if epochs and "targets" not in top:
        raise top.error("targets", "is missing; give a row for each example, or set epochs = 0 for a forward pass")
    rate = top.fraction("learning_rate", 1)
    problem = Problem(
        inputs=inputs,
        targets=_read_targets(top, len(inputs), width, is_exact) if "targets" in top else None,
        layers=layers,
        title=top.text("title", Problem.title),
        source=top.text("source", ""),
        loss=top.choice("loss", LOSSES, "half_sse"),
        learning_rate=rate if is_exact else float(rate),
        schedule=top.choice("schedule", ("constant", "time", "exponential"), "constant"),
        decay=top.number("decay", 0),
        momentum=top.number("momentum", 0, below=1),
        epochs=epochs,
        batch_size=_read_batch_size(top, len(inputs)),
        reduction=top.choice("reduction", REDUCTIONS, "sum"),
        train_biases=top.flag("train_biases", True),
        rule=top.choice("rule", RULES, "error"),
        rounding=_read_rounding(top),
    )
    if problem.is_perceptron:
        _check_perceptron(problem, top)
    else:
        _check_network(problem, top, layer_fields)
    return problem


def _layer_fields(top: Fields) -> list[Fields]:
    tables = top.table.get("layers")
    if not (isinstance(tables, list) and tables and all(isinstance(table, Mapping) for table in tables)):
        raise top.unexpected("layers", "one or more tables, each headed [[layers]]")
    return [Fields(table, _LAYER_KEYS, f"layer {number}: ") for number, table in enumerate(tables, start=1)]


def _read_inputs(top: Fields, first_layer: Fields, is_exact: bool) -> Array:
    """Return a row for each example. A flat list is one example, unless the network has one input."""
    inputs = top.array("inputs", "a list with a row of numbers for each example", is_exact)
    if inputs.ndim == 2:
        return inputs
    weights = first_layer.array("weights", "a list of rows, as [from][to]")
    if len(inputs) > 1 and weights.shape == (1, len(inputs)):
        raise top.error(
            "inputs",
            "could be one example or several; write a row for each, as [[1, 0]] or [[1], [0]]. Layer 1's 'weights'"
            " need a row for each input",
        )
    if weights.ndim == 2 and len(weights) == 1:
        return inputs.reshape(-1, 1)
    return inputs.reshape(1, -1)


def _read_layer(fields: Fields, activation: str, fan_in: int, source: str, is_exact: bool) -> ProblemLayer:
    """Return a layer with `fan_in` inputs. `source` says what each of those is, for the errors."""
    weights = fields.array("weights", "a list of rows, as [from][to]", is_exact)
    if weights.ndim < 2:  # one neuron's, or one input's
        weights = weights.reshape((1, -1) if fan_in == 1 else (-1, 1))
    rows, neurons = weights.shape
    if rows != fan_in:
        hint = "; swap its rows and columns" if neurons == fan_in else ""
        raise fields.error("weights", f"has {counted(rows, 'row')}, but needs {fan_in}: one for each {source}{hint}")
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
    """Return the layer with its masks and dropout rate, which by default is the share that the masks drop."""
    for key in ("mask", "dropout"):
        if key in fields and (is_last or layer.activation in ("softmax", *THRESHOLDS)):
            raise fields.error(key, "is for a hidden layer, and not one of softmax, step or sign")
    masks = None
    share_dropped = 0.0
    if "mask" in fields:
        neurons = layer.weights.shape[1]
        expected = f"a 1 (keep) or 0 (drop) for each of {counted(neurons, 'neuron')}, or such a list for each step"
        masks = np.atleast_2d(fields.array("mask", expected))
        if masks.shape[1] != neurons or not np.isin(masks, (0, 1)).all():
            raise fields.unexpected("mask", expected)
        if not masks.any() and "dropout" not in fields:
            raise fields.error("mask", "drops every neuron; a 1 keeps one")
        share_dropped = (masks == 0).mean()
    return replace(layer, masks=masks, dropout=fields.number("dropout", share_dropped, below=1))


def _read_targets(top: Fields, examples: int, outputs: int, is_exact: bool) -> Array:
    """Return a row of targets for each example."""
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


def _read_batch_size(top: Fields, examples: int) -> int:
    if top.table.get("batch_size") == "full":
        return examples
    return min(examples, top.integer("batch_size", 1, low=1, other=', or "full"'))


def _read_rounding(top: Fields) -> dict[str, int]:
    """Return the decimal places for each kind of value that is to be rounded."""
    if "round" not in top:
        return {}
    given = top.table["round"]
    if isinstance(given, Mapping):
        fields = Fields(given, ROUNDABLE, "'round': ")
        return {key: fields.integer(key, 0, low=0, high=MOST_PLACES) for key in ROUNDABLE if key in given}
    places = top.integer("round", 0, low=0, high=MOST_PLACES, other=", or a table such as {outputs = 3}")
    return dict.fromkeys(ROUNDABLE, places)


def _check_perceptron(problem: Problem, top: Fields) -> None:
    """Raise if a key does not apply to a perceptron, or a target is not one of its two outputs."""
    for key in ("loss", "momentum", "schedule", "decay", "batch_size", "reduction"):
        if getattr(problem, key) != getattr(Problem, key):
            raise top.error(key, "does not apply to a perceptron, which learns from one example at a time; remove it")
    activation = problem.layers[0].activation
    if problem.rule == "margin" and activation != "sign":
        raise top.error("rule", 'can be "margin" only with activation = "sign", and targets of -1 and 1')
    off = THRESHOLDS[activation](-1)
    if problem.targets is not None and not np.isin(problem.targets, (off, 1)).all():
        hint = ""
        if activation == "step" and -1 in problem.targets:
            hint = '; for -1 and 1, use activation = "sign"'
        raise top.error("targets", f"must be {off} or 1 for a {activation} neuron{hint}")


def _check_network(problem: Problem, top: Fields, layer_fields: list[Fields]) -> None:
    """Raise if the keys do not make a network that gradient descent can train."""
    if problem.rule != "error":
        raise top.error("rule", "is for a perceptron, which is a single step or sign layer")
    if problem.decay and problem.schedule == "constant":
        raise top.error("decay", 'needs schedule = "time" or "exponential"')
    if problem.schedule != "constant" and "decay" not in top:
        raise top.error("decay", f"is missing; the {problem.schedule} schedule needs its d, such as 0.1")
    for layer, fields in zip(problem.layers, layer_fields, strict=True):
        if problem.epochs and layer.activation in THRESHOLDS:
            raise fields.error(
                "activation", f"is {layer.activation}, which has no slope to learn by; use sigmoid, or set epochs = 0"
            )
        if problem.epochs and layer.dropout and layer.masks is None:
            raise fields.error("mask", "is missing; dropout needs a 1 (keep) or 0 (drop) for each neuron")
    _check_loss(problem, top)
    steps = problem.epochs * problem.steps_per_epoch
    if steps > MOST_STEPS:
        raise GlassnetError(f"'epochs' makes {steps:,} steps, and at most {MOST_STEPS:,} are worked; lower it")


def _check_loss(problem: Problem, top: Fields) -> None:
    """Raise if the loss does not suit the output layer's activation, or the targets."""
    if problem.loss not in OUTPUT_FOR_LOSS:  # squared errors suit any
        return
    output = problem.layers[-1].activation
    needed = OUTPUT_FOR_LOSS[problem.loss]
    if output != needed:
        suitable = next((loss for loss, name in OUTPUT_FOR_LOSS.items() if name == output), "half_sse")
        raise top.error("loss", f"is {problem.loss}, which needs {needed} outputs; with {output}, use {suitable!r}")
    if problem.targets is None:
        return
    if problem.loss == "poisson":
        if problem.targets.min() < 0:
            raise top.error("targets", "must be at least 0 for poisson")
    elif problem.targets.min() < 0 or problem.targets.max() > 1:
        raise top.error("targets", f"must be from 0 to 1 for {problem.loss}")
