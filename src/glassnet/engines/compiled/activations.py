"""A hidden layer's outputs from its nets, with dropout. `core.activations` is the plain version.

A neuron's gain is ∂output/∂net. It waits in the layer's errors, for the backward pass to multiply.
"""

import math

from glassnet.engines import masks
from glassnet.engines.compiled.elementary import exp, sigmoid, tanh
from glassnet.engines.compiled.jit import inlined, kernel, variable
from glassnet.engines.compiled.machine import (
    Pointer,
    Record,
    Vector,
    count_from,
    lanes,
    largest,
    load,
    spread,
    store,
    total,
    where,
)
from glassnet.engines.compiled.records import EXP, LEAKY_RELU, RELU, SIGMOID, SILU, SOFTMAX, TANH

scramble = inlined(masks.scramble)


@inlined
def output_and_gain(activation: int, slope: float, z: Vector) -> tuple[Vector, Vector]:
    one = spread(1.0, z)
    if activation == RELU:  # a NaN goes through, and adding 0 prevents a masked store, which some processors crawl at
        return where(z < 0.0, 0.0, z) + 0.0, where(z > 0.0, one, 0.0)
    if activation == LEAKY_RELU:
        gain = where(z > 0.0, one, slope)
        return z * gain, gain
    if activation == SILU or activation == SIGMOID:  # noqa: SIM109 (`in` would compile a loop)
        s = sigmoid(z)
        return (z * s, z * s + s * (1.0 - z * s)) if activation == SILU else (s, s * (1.0 - s))
    if activation == TANH:
        o = tanh(z)
        return o, 1.0 - o * o
    if activation == EXP:
        o = exp(z)
        return o, o
    return z, one


@inlined
def _softmax(output: Pointer, gain: Pointer, undropped: Pointer, neurons: int) -> None:
    peaks = spread(-math.inf, output)
    for j in range(0, neurons, lanes(output)):
        z = where(count_from(j, output) < neurons, load(output + j), -math.inf)
        peaks = where(z > peaks, z, peaks)
    peak, sums = largest(peaks), spread(0.0, output)
    for j in range(0, neurons, lanes(output)):
        powers = where(count_from(j, output) < neurons, exp(load(output + j) - peak), 0.0)
        store(output + j, powers)
        sums += powers
    share = 1 / total(sums)
    for j in range(0, neurons, lanes(output)):
        o = load(output + j) * share
        store(output + j, o)
        store(gain + j, o)
        store(undropped + j, o)


@inlined
def _activate_row(
    activation: int, slope: float, output: Pointer, gain: Pointer, neurons: int, dropout: tuple[int, int, float]
) -> None:
    """A softmax has its outputs and gains already."""
    drop_below, row_key, kept_factor = dropout
    for j in range(0, neurons, lanes(output)):
        z = load(output + j)
        o, g = (z, load(gain + j)) if activation == SOFTMAX else output_and_gain(activation, slope, z)
        if drop_below:
            mask = where(scramble(count_from(row_key + j, output)) < drop_below, 0.0, spread(kept_factor, output))
            o, g = o * mask, g * mask
        store(output + j, o)
        store(gain + j, g)


@kernel
def activate(layer: Record, memory: Pointer, first: int, rows: int, drop_below: int, key: int) -> None:
    """For rows from `first` in the block. `key` is the first's, for dropout."""
    activation, slope, neurons, stride = layer.activation, layer.slope, layer.neurons, layer.stride
    kept_factor, last = layer.kept_factor, layer.width - lanes(memory)
    outputs, gains = memory + (layer.output + first * stride), memory + (layer.error + first * stride)
    is_neuron = where(count_from(last, memory) < neurons, spread(1.0, memory), 0.0)
    for i in range(rows):
        output, gain = outputs + i * stride, gains + i * stride
        dropout = drop_below, scramble(key + i) if drop_below else 0, kept_factor
        if activation == RELU:  # the commonest get loops with no choice of activation in them
            _activate_row(variable(RELU), slope, output, gain, neurons, dropout)
        elif activation == SILU:
            _activate_row(variable(SILU), slope, output, gain, neurons, dropout)
        else:
            if activation == SOFTMAX:
                _softmax(output, gain, memory + (layer.undropped + (first + i) * stride), neurons)
            _activate_row(activation, slope, output, gain, neurons, dropout)
        # The padding begins with the next layer's bias input, and passes no error back.
        store(output + last, load(output + last) * is_neuron + (1.0 - is_neuron))
        store(gain + last, load(gain + last) * is_neuron)


@kernel
def finish_softmax_errors(layer: Record, memory: Pointer, first: int, rows: int) -> None:
    """Every output depends on every net, so from each error goes its output's share of their sum."""
    for i in range(first, first + rows):
        error, output = memory + (layer.error + i * layer.stride), memory + (layer.undropped + i * layer.stride)
        sums = spread(0.0, memory)
        for j in range(0, layer.neurons, lanes(memory)):
            sums += load(error + j)
        for j in range(0, layer.neurons, lanes(memory)):
            store(error + j, load(error + j) - load(output + j) * total(sums))
