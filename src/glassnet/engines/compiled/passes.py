"""The forward and the backward pass over a block of rows. `core.propagation` is the plain version.

The backward pass carries ∂loss/∂net, which is −δ, so that the last product is the gradient itself.
"""

import math

import numpy as np

from glassnet.engines import masks
from glassnet.engines.compiled.elementary import exp, sigmoid, tanh
from glassnet.engines.compiled.jit import inlined, kernel
from glassnet.engines.compiled.machine import (
    Pointer,
    Record,
    Vector,
    copy,
    count_from,
    lanes,
    largest,
    load,
    pointer_at,
    spread,
    store,
    total,
    where,
)
from glassnet.engines.compiled.products import dot
from glassnet.engines.compiled.records import EXP, LEAKY_RELU, RELU, SIGMOID, SILU, SOFTMAX, TANH

scramble = inlined(masks.scramble)


@kernel
def gather(job: Record, first: Record, memory: Pointer, order: Pointer, rows: int) -> None:
    """Copy the block's dense inputs side by side. The 1 after each row is there from the start."""
    dense, width = pointer_at(job.dense, memory), first.inputs - 1
    for i in range(rows):
        copy(memory + (first.input + i * first.input_stride), dense + order[i] * width, width)


@kernel
def sparse_product(job: Record, first: Record, memory: Pointer, order: Pointer, rows: int, backward: np.bool_) -> None:
    """Forward, add each entry's row of weights to the nets. Backward, add the nets' gradient to that row's."""
    starts, columns = pointer_at(job.sparse_starts, np.int64), pointer_at(job.sparse_columns, np.int32)
    values, width = pointer_at(job.sparse_values, memory), first.width
    table = memory + ((first.gradient if backward else first.weights) + first.inputs * width)
    for i in range(rows):
        net = memory + (first.net + i * first.stride)
        for entry in range(starts[order[i]], starts[order[i] + 1]):
            row, value = table + columns[entry] * width, values[entry]
            source, destination = (net, row) if backward else (row, net)
            for j in range(0, width, lanes(memory)):
                store(destination + j, load(destination + j) + load(source + j) * value)


@inlined
def _output_and_derivative(activation: int, slope: float, z: Vector) -> tuple[Vector, Vector]:
    one = spread(1.0, z)
    if activation == RELU:
        return where(z < 0.0, 0.0, z), where(z > 0.0, one, 0.0)  # written so that a NaN goes through
    if activation == LEAKY_RELU:
        derivative = where(z > 0.0, one, slope)
        return z * derivative, derivative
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
def _softmax(net: Pointer, output: Pointer, gain: Pointer, neurons: int) -> None:
    peaks = spread(-math.inf, net)
    for j in range(0, neurons, lanes(net)):
        z = where(count_from(j, net) < neurons, load(net + j), -math.inf)
        peaks = where(z > peaks, z, peaks)
    peak, sums = largest(peaks), spread(0.0, net)
    for j in range(0, neurons, lanes(net)):
        powers = where(count_from(j, net) < neurons, exp(load(net + j) - peak), 0.0)
        store(output + j, powers)
        sums += powers
    share = 1 / total(sums)
    for j in range(0, neurons, lanes(net)):
        o = load(output + j) * share
        store(output + j, o)
        store(gain + j, o)  # the backward pass needs the outputs from before dropout


@kernel
def activate(layer: Record, memory: Pointer, rows: int, drop_below: int, key: int, first_row: int) -> None:
    """Outputs and gains from the nets, with dropout. `first_row` is the block's place in its batch."""
    activation, slope, neurons, kept_factor = layer.activation, layer.slope, layer.neurons, layer.kept_factor
    for i in range(rows):
        net = memory + (layer.net + i * layer.stride)
        output, gain = net + (layer.output - layer.net), net + (layer.gain - layer.net)
        if activation == SOFTMAX:
            _softmax(net, output, gain, neurons)
        else:
            for j in range(0, neurons, lanes(net)):
                o, derivative = _output_and_derivative(activation, slope, load(net + j))
                store(output + j, o)
                store(gain + j, derivative)
        if drop_below:
            row_key = scramble(key + first_row + i)
            for j in range(0, neurons, lanes(net)):
                mask = where(scramble(count_from(row_key + j, net)) < drop_below, 0.0, spread(kept_factor, net))
                store(output + j, load(output + j) * mask)
                if activation != SOFTMAX:
                    store(gain + j, load(gain + j) * mask)
        output[neurons] = 1  # the next layer's bias input


@kernel
def back_through_activation(layer: Record, memory: Pointer, rows: int) -> None:
    """Turn ∂loss/∂output into ∂loss/∂net, in place. The padding is 0 before, and stays 0."""
    neurons = layer.neurons
    for i in range(rows):
        error = memory + (layer.net + i * layer.stride)
        output, gain = error + (layer.output - layer.net), error + (layer.gain - layer.net)
        if layer.activation == SOFTMAX:
            mean = dot(error, output, neurons)
            for j in range(0, neurons, lanes(error)):
                store(error + j, load(error + j) * load(output + j) - load(gain + j) * mean)
        else:
            for j in range(0, neurons, lanes(error)):
                store(error + j, load(error + j) * load(gain + j))
