"""The networks, their average and the choice of a label, as a graph. `Model` is the plain version."""

import json
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from onnx import helper

from glassnet import __version__
from glassnet.core.activations import Activation
from glassnet.core.layers import Parameters
from glassnet.core.perceptron import TIE
from glassnet.data.labels import plain_labels
from glassnet.data.targets import ClassTarget, TargetSummary
from glassnet.errors import GlassnetError
from glassnet.model import Model, sigmoid_count
from glassnet.onnx_graph import Graph, Value
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.serialization.onnx import encoders
from glassnet.serialization.onnx.encoders import Inputs

_IR_VERSION = 8  # the oldest that has these operators, so that older runtimes load it
_LABEL_DTYPES: dict[type, Any] = {bool: np.bool_, int: np.int64, float: np.float64}


def build(model: Model) -> tuple[Any, list[str]]:
    """Return the `onnx.ModelProto`, and what it leaves to its caller. The graph works in float64, as `Model` does."""
    encoder = model.encoder
    graph = Graph(encoder.names)
    columns: dict[str, Any]
    if isinstance(encoder, TableEncoder):
        dtype = np.dtype(np.float64)
        inputs = encoders.table_inputs(graph, encoder)
        caveats = encoders.caveats(encoder)
        names = encoders.input_names(encoder)
        columns = {names[each.name]: {"column": each.name, "kind": each.kind} for each in encoder.used}
    else:
        dtype = model.networks[0].dtype
        inputs = encoders.matrix_inputs(graph, encoder, dtype)
        caveats = []
        columns = {"X": {"columns": encoder.names}}
    if not graph.inputs:
        raise GlassnetError("this model reads no column, so a graph would have no input; train it with some")

    metadata: dict[str, Any] = {"inputs": columns, "targets": [target.name for target in model.targets]}
    all_logits = [_logits(graph, network, inputs, encoder.dense_width) for network in model.networks]
    if model.class_counts:
        labels = [plain_labels(target.labels).tolist() for target in model.targets if isinstance(target, ClassTarget)]
        _add_class_outputs(model, labels, inputs, all_logits, dtype)
        metadata["classes"] = labels if len(labels) > 1 else labels[0]
        if isinstance(target := model.targets[0], ClassTarget) and target.threshold:
            label = labels[0][target.threshold.positive]
            metadata["threshold"] = {"label": label, "probability": target.threshold.probability}
    else:
        _add_output_by_target("prediction", _outputs(model, inputs, all_logits).cast(dtype), dtype, len(model.targets))
    metadata["caller_must"] = caveats

    body = helper.make_graph(graph.nodes, "glassnet", graph.inputs, graph.outputs, graph.constants)
    opsets = [helper.make_opsetid(domain, version) for domain, version in graph.opsets.items()]
    proto = helper.make_model(
        body, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="glassnet", producer_version=__version__
    )
    helper.set_model_props(proto, {name: json.dumps(value) for name, value in metadata.items()})
    return proto, caveats


def _logits(graph: Graph, network: Parameters, inputs: Inputs, dense_width: int) -> Value:
    first = network.layers[0]
    terms = []
    if inputs.dense:
        terms.append(inputs.dense @ first.weights[:dense_width])
    if inputs.active:
        table = np.pad(first.weights[dense_width:], [(0, 1), (0, 0)])  # an unknown category looks up the added zeros
        looked_up = inputs.active.graph.apply("Gather", table, inputs.active)
        terms.append(looked_up("ReduceSum", [1], keepdims=0))
    values: Value = reduce(add, terms) if terms else graph.constant(np.zeros_like(first.weights))
    for index, layer in enumerate(network.layers):
        if index > 0:
            values = _activated(values, network.layers[index - 1].activation) @ layer.weights
        if layer.biases is not None:
            values = values + layer.biases
    return values


def _activated(values: Value, activation: Activation) -> Value:
    if activation.name == "silu":
        # ONNX Runtime before 1.31 fuses x * Sigmoid(x) into an operator that it lacks for float64.
        return values("Div", values("Neg")("Exp") + 1)
    if activation.name == "relu":
        return values("Max", 0)
    if activation.name == "leaky_relu":
        return values("Max", values * activation.slope)
    return values(activation.name.capitalize())


def _outputs(model: Model, inputs: Inputs, all_logits: list[Value]) -> Value:
    """Return the weighted average of the networks' outputs, in the targets' own units."""
    activation = model.networks[0].layers[-1].activation
    weights = np.ones(len(all_logits)) if model.ensemble_weights is None else model.ensemble_weights
    pairs = zip(all_logits, weights / weights.sum(), strict=True)
    mean: Value = reduce(add, (_activated(logits, activation) * float(weight) for logits, weight in pairs))
    if model.output_scaling:
        mean = mean * model.output_scaling.spread + model.output_scaling.offset
    if model.extrapolation:
        mean = _extrapolated(model, inputs, mean)
    if np.isfinite(model.output_range).any():
        mean = mean.clip(*model.output_range)
    other = model.for_new_groups
    if other is None:
        return mean

    assert isinstance(model.encoder, TableEncoder)
    assert isinstance(other.encoder, TableEncoder)
    graph = mean.graph
    column = model.encoder.columns[model.encoder.names.index(str(model.group_column))]
    positions = inputs.parts[column.name, column.one_hot[0].part]
    of_new = model.positions_of_new_groups
    is_new = positions("Equal", np.array(of_new[0]))("Or", positions("Equal", np.array(of_new[-1])))
    its_inputs = encoders.table_inputs(graph, other.encoder)
    its_logits = [_logits(graph, network, its_inputs, other.encoder.dense_width) for network in other.networks]
    return is_new("Where", _outputs(other, its_inputs, its_logits), mean)


def _extrapolated(model: Model, inputs: Inputs, predictions: Value) -> Value:
    """Return the networks' predictions with the lines that go on past the training range."""
    assert model.extrapolation
    all_terms = []
    for place, index in enumerate(model.extrapolation.columns):
        column = model.encoder.columns[index]
        all_terms.append(model.extrapolation.to_onnx(place, inputs.parts[column.name, column.numeric[0].part]))
    terms: Value = reduce(add, all_terms)
    n_targets = len(model.targets)
    extended: Value = predictions + terms.columns(0, n_targets) + terms.columns(n_targets, 2 * n_targets) * predictions
    return extended


def _add_output_by_target(name: str, values: Value, dtype: Any, n_targets: int) -> None:
    """Add an output with a column for each target, or a vector for one."""
    if n_targets > 1:
        values.graph.output(name, values, dtype, [n_targets])
    else:
        values.graph.output(name, values("Squeeze", [1]), dtype, [])


def _add_class_outputs(
    model: Model, labels: list[list[Any]], inputs: Inputs, all_logits: list[Value], dtype: Any
) -> None:
    """Add the label, and then the probabilities or a perceptron's logits. `labels` has those of each target."""
    graph = all_logits[0].graph
    if model.gives_probabilities:
        name = "probabilities"
        parts = _probabilities(model, inputs, all_logits)
        choices = list(map(_chosen_classes, parts, model.targets))
        is_multilabel = len(labels) > 1 and all(each == [0, 1] for each in labels)
        if is_multilabel:
            parts = [part.columns(1, 2) for part in parts]
        scores = graph.joined(parts)
        width = len(labels) if is_multilabel else sum(model.class_counts)
    else:
        name = "nets"
        scores = _perceptron_logits(model.networks[0], inputs, all_logits[0])
        width = model.networks[0].sizes[-1]
        choices = [scores("GreaterOrEqual", 0).cast(np.int64) if width == 1 else scores("ArgMax", axis=1)]

    label_dtype = _label_dtype(labels)
    chosen = []
    for target_labels, positions in zip(labels, choices, strict=True):
        values = [str(label) for label in target_labels] if label_dtype is object else target_labels
        chosen.append(graph.apply("Gather", np.array(values, label_dtype), positions))
    _add_output_by_target("label", graph.joined(chosen), label_dtype, len(labels))
    graph.output(name, scores.cast(dtype), dtype, [width])


def _chosen_classes(probabilities: Value, target: TargetSummary) -> Value:
    if not isinstance(target, ClassTarget) or target.threshold is None:
        return probabilities("ArgMax", axis=1)
    positive = target.threshold.positive
    is_positive = probabilities.columns(positive, positive + 1)("GreaterOrEqual", target.threshold.probability)
    is_second = is_positive if positive else is_positive("Not")
    return is_second.cast(np.int64)


def _label_dtype(labels: list[list[Any]]) -> Any:
    """Return the dtype that all the labels share, or `object` to write them as text."""
    types = {type(label) for target_labels in labels for label in target_labels}
    return _LABEL_DTYPES.get(types.pop(), object) if len(types) == 1 else object


def _perceptron_logits(network: Parameters, inputs: Inputs, logits: Value) -> Value:
    """Return the logits with 0 where only rounding kept them from that, as `core.perceptron.rounded_nets` does."""
    [layer] = network.layers
    assert inputs.dense
    sizes = inputs.dense("Abs") @ np.abs(layer.weights) + np.abs(0.0 if layer.biases is None else layer.biases)
    is_tie = logits("Abs")("LessOrEqual", sizes * TIE)
    return is_tie("Where", 0, logits)


def _probabilities(model: Model, inputs: Inputs, all_logits: list[Value]) -> list[Value]:
    """Return each target's probabilities, with a column for each class."""
    if len(model.targets) == 1 and model.networks[0].layers[-1].activation.name == "softmax":
        return [_outputs(model, inputs, all_logits)]
    if len(model.targets) == 1 and model.class_counts[0] > 2:
        logits = all_logits[0]
        # Through the sigmoids' logarithms, since they may all round to 0.
        log_sigmoids = logits("Min", 0) - (logits("Abs")("Neg")("Exp") + 1)("Log")
        return [log_sigmoids("Softmax")]

    outputs = _outputs(model, inputs, all_logits)
    probabilities = []
    start = 0
    for n_classes in model.class_counts:
        stop = start + sigmoid_count(n_classes)
        part = outputs.columns(start, stop)("Max", 1e-300)
        if n_classes == 2:
            probabilities.append(outputs.graph.joined([1 - part, part]))
        else:
            probabilities.append(part / part("ReduceSum", [1]))
        start = stop
    return probabilities
