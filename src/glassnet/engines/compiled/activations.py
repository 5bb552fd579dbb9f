"""A hidden layer's outputs from its nets, with dropout. `core.activations` is the plain version.

A neuron's gain is ∂output/∂net. It waits in the layer's errors, for the backward pass to multiply.
"""

import math

from glassnet.engines import masks
from glassnet.engines.compiled.elementary import exp, sigmoid, tanh
from glassnet.engines.compiled.jit import inlined, kernel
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


@kernel
def activate(layer: Record, memory: Pointer, first: int, rows: int, drop_below: int, key: int) -> None:
    """For rows from `first` in the block. `key` is the first's, for dropout."""
    activation, slope, neurons, stride = layer.activation, layer.slope, layer.neurons, layer.stride
    kept_factor, last = layer.kept_factor, layer.width - lanes(memory)
    outputs, gains = memory + (layer.output + first * stride), memory + (layer.error + first * stride)
    is_neuron = where(count_from(last, memory) < neurons, spread(1.0, memory), 0.0)
    for i in range(rows):
        output, gain = outputs + i * stride, gains + i * stride
        if activation == SOFTMAX:
            _softmax(output, gain, memory + (layer.undropped + (first + i) * stride), neurons)
        elif activation == RELU:  # the commonest gets a loop with no choices in it
            for j in range(0, neurons, lanes(memory)):
                o, g = output_and_gain(RELU, slope, load(output + j))
                store(output + j, o)
                store(gain + j, g)
        else:
            for j in range(0, neurons, lanes(memory)):
                o, g = output_and_gain(activation, slope, load(output + j))
                store(output + j, o)
                store(gain + j, g)
        if drop_below:
            row_key = scramble(key + i)
            for j in range(0, neurons, lanes(memory)):
                mask = where(scramble(count_from(row_key + j, memory)) < drop_below, 0.0, spread(kept_factor, memory))
                store(output + j, load(output + j) * mask)
                store(gain + j, load(gain + j) * mask)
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
