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
from glassnet.data.targets import ClassTarget
from glassnet.errors import GlassnetError
from glassnet.model import Model, sigmoid_count
from glassnet.onnx_graph import OPSETS, Graph, Value
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.serialization.onnx import encoders
from glassnet.serialization.onnx.encoders import Inputs

_IR_VERSION = 8  # the oldest that has these operators, so that older runtimes load it


def build(model: Model) -> tuple[Any, list[str]]:
    """The graph works in float64, as `Model` does. Also returns what it leaves to its caller."""
    encoder, graph = model.encoder, Graph(model.encoder.names)
    if isinstance(encoder, TableEncoder):
        inputs, duties, dtype = encoders.table_inputs(graph, encoder), encoders.caveats(encoder), np.dtype(np.float64)
        names = encoders.input_names(encoder)
        columns = {names[each.name]: {"column": each.name, "kind": each.kind} for each in encoder.used}
    else:
        dtype, duties, columns = model.networks[0].dtype, [], {"X": {"columns": encoder.names}}  # type: ignore[dict-item]
        inputs = encoders.matrix_inputs(graph, encoder, dtype)
    if not graph.inputs:
        raise GlassnetError("this model reads no column, so a graph would have no input; train it with some")
    nets = [_last_nets(network, inputs, encoder.dense_width) for network in model.networks]
    described = _classes(model, inputs, nets, dtype) if model.class_counts else _quantities(model, nets, dtype)
    body = helper.make_graph(graph.nodes, "glassnet", graph.inputs, graph.outputs, graph.constants)
    opsets = [helper.make_opsetid(*pair) for pair in OPSETS.items()]
    proto = helper.make_model(
        body, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="glassnet", producer_version=__version__
    )
    metadata = {"inputs": columns, "targets": [each.name for each in model.targets], **described, "caller_must": duties}
    helper.set_model_props(proto, {name: json.dumps(value) for name, value in metadata.items()})
    return proto, duties


def _last_nets(network: Parameters, inputs: Inputs, dense_width: int) -> Value:
    first, terms = network.layers[0], []
    if inputs.dense:
        terms.append(inputs.dense @ first.weights[:dense_width])
    if inputs.active:
        table = np.pad(first.weights[dense_width:], [(0, 1), (0, 0)])  # an unseen level looks up the added zeros
        terms.append(inputs.active.graph.apply("Gather", table, inputs.active)("ReduceSum", [1], keepdims=0))
    net: Value = reduce(add, terms)
    for before, layer in zip([None, *network.layers], network.layers, strict=False):
        net = _activated(net, before.activation) @ layer.weights if before else net
        net = net if layer.biases is None else net + layer.biases
    return net


def _activated(net: Value, activation: Activation) -> Value:
    if activation.name == "silu":
        return net("Mul", net("Sigmoid"))
    if activation.name in ("relu", "leaky_relu"):
        return net("Max", 0 if activation.name == "relu" else net * activation.slope)
    return net(activation.name.capitalize())


def _mean_outputs(model: Model, nets: list[Value]) -> Value:
    shares = np.ones(len(nets)) if model.ensemble_weights is None else model.ensemble_weights
    outputs = (_activated(each, model.networks[0].layers[-1].activation) for each in nets)
    mean: Value = reduce(add, (each * float(share / shares.sum()) for each, share in zip(outputs, shares, strict=True)))
    return mean


def _quantities(model: Model, nets: list[Value], dtype: Any) -> dict[str, Any]:
    values, scaling, count = _mean_outputs(model, nets), model.output_scaling, len(model.targets)
    values = (values * scaling.spread + scaling.offset if scaling else values).cast(dtype)
    values.graph.output("prediction", values if count > 1 else values("Squeeze", [1]), dtype, [count] * (count > 1))
    return {}


def _classes(model: Model, inputs: Inputs, nets: list[Value], dtype: Any) -> dict[str, Any]:
    graph, targets = nets[0].graph, [each for each in model.targets if isinstance(each, ClassTarget)]
    labels = [each.labels.tolist() for each in targets]
    if model.gives_probabilities:
        parts = _probabilities(model, nets)
        choices = [part("ArgMax", axis=1) for part in parts]
        if len(parts) > 1 and all(each == [0, 1] for each in labels):
            name, scores, width = "probabilities", graph.joined([part.columns(1, 2) for part in parts]), len(parts)
        else:
            name, scores, width = "probabilities", graph.joined(parts), sum(model.class_counts)
    else:
        [layer], width = model.networks[0].layers, model.networks[0].sizes[-1]
        assert inputs.dense
        sizes = inputs.dense("Abs") @ np.abs(layer.weights) + np.abs(0.0 if layer.biases is None else layer.biases)
        name, scores = "nets", nets[0]("Abs")("LessOrEqual", sizes * TIE)("Where", 0, nets[0])
        choices = [scores("GreaterOrEqual", 0).cast(np.int64) if width == 1 else scores("ArgMax", axis=1)]
    kinds = {type(label) for each in labels for label in each}
    kind = (
        {bool: np.bool_, int: np.int64, float: np.float64}.get(next(iter(kinds)), object) if len(kinds) == 1 else object
    )
    tables: list[Any] = [np.array([str(label) for label in each] if kind is object else each, kind) for each in labels]
    chosen = graph.joined([graph.apply("Gather", *pair) for pair in zip(tables, choices, strict=True)])
    graph.output("label", chosen if labels[1:] else chosen("Squeeze", [1]), kind, [len(labels)] * bool(labels[1:]))
    graph.output(name, scores.cast(dtype), dtype, [width])
    return {"classes": labels if labels[1:] else labels[0]}


def _probabilities(model: Model, nets: list[Value]) -> list[Value]:
    """For each target, with a column for each class."""
    [first, *others], graph = model.class_counts, nets[0].graph
    if not others and model.networks[0].layers[-1].activation.name == "softmax":
        return [_mean_outputs(model, nets)]
    if not others and first > 2:  # through the sigmoids' logarithms, since they may all round to 0
        return [(nets[0]("Min", 0) - (nets[0]("Abs")("Neg")("Exp") + 1)("Log"))("Softmax")]
    outputs, parts, start = _mean_outputs(model, nets), list[Value](), 0
    for count in map(sigmoid_count, model.class_counts):
        part, start = outputs.columns(start, start + count)("Max", 1e-300), start + count
        parts.append(
            graph.joined([1 - part, part])
            if count == 1 and model.class_counts[len(parts)] == 2
            else part / part("ReduceSum", [1])
        )
    return parts
