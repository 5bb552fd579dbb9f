"""The forward and the backward pass. Each returns every value it worked out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Layer, Parameters


@dataclass(eq=False)
class ForwardPass:
    """Lists have an entry for each layer after the inputs, of shape (examples, neurons)."""

    inputs: Array
    nets: list[Array]
    outputs: list[Array]  # before dropout
    masks: list[Array | None]  # the dropout factor on each output
    signals: list[Array]  # what each layer received: the scaled inputs, or the outputs before it after dropout


def forward(parameters: Parameters, inputs: Array, masks: Sequence[Array | None] = ()) -> ForwardPass:
    """net_q = Σ_p w_pq·o_p + θ_q and o_q = f(net_q), layer by layer. `masks` apply to the first layers' outputs."""
    values = ForwardPass(inputs, [], [], [*masks, *[None] * (len(parameters.layers) - len(masks))], [])
    signal = inputs if parameters.input_scale is None else inputs * parameters.input_scale
    for layer, mask in zip(parameters.layers, values.masks, strict=True):
        net = signal @ layer.weights
        if layer.biases is not None:
            net += layer.biases
        output = layer.activation(net)
        values.signals.append(signal)
        values.nets.append(net)
        values.outputs.append(output)
        signal = output if mask is None else output * mask
    return values


def backward(parameters: Parameters, values: ForwardPass, output_delta: Array) -> list[Array]:
    """Every layer's deltas from the output layer's: δ_q = f′(net_q)·Σ_i w_qi·δ_i, over the neurons i above q."""
    deltas = [output_delta]
    for index in reversed(range(len(parameters.layers) - 1)):
        error = deltas[0] @ parameters.layers[index + 1].weights.T
        if (mask := values.masks[index]) is not None:
            error = error * mask
        deltas.insert(0, parameters.layers[index].activation.delta(values.nets[index], values.outputs[index], error))
    return deltas


def summed_gradient(parameters: Parameters, values: ForwardPass, deltas: list[Array]) -> Parameters:
    """∂loss/∂w_pq = −δ_q·o_p and ∂loss/∂θ_q = −δ_q, summed over the examples."""
    layers = [
        Layer(-signal.T @ delta, None if layer.biases is None else -delta.sum(axis=0), layer.activation)
        for layer, signal, delta in zip(parameters.layers, values.signals, deltas, strict=True)
    ]
    if parameters.input_scale is None:
        return Parameters(layers)
    input_error = deltas[0] @ parameters.layers[0].weights.T
    return Parameters(layers, -np.sum(input_error * values.inputs, axis=0))
