"""The last layer: its outputs, the loss and its errors. `core.losses` is the plain version.

A vector here holds one neuron of several rows, so that a layer of one or two neurons still fills it.
"""

import math

import numpy as np

from glassnet.engines.compiled.activations import output_and_gain
from glassnet.engines.compiled.elementary import exp, log
from glassnet.engines.compiled.jit import inlined, kernel
from glassnet.engines.compiled.machine import (
    Pointer,
    Record,
    Vector,
    count_from,
    lanes,
    load,
    pointer_at,
    spread,
    store,
    total,
    where,
)
from glassnet.engines.compiled.products import transpose
from glassnet.engines.compiled.records import BINARY_CROSS_ENTROPY, CROSS_ENTROPY, PINBALL, POISSON, SOFTMAX, SSE
from glassnet.engines.compiled.tiles import dots


@kernel
def measure(
    job: Record, last: Record, memory: Pointer, scratch: Pointer, order: Pointer, first: int, rows: int
) -> float:
    """The weighted sum of the losses of up to a vector of rows, from `first` in the block. Leaves their ∂loss/∂net."""
    loss, activation, neurons, size = job.loss, last.activation, last.neurons, lanes(memory)
    errors, nets, targets = scratch, scratch + last.width * size, scratch + 2 * last.width * size
    weights, target_sum = _gather(job, order, rows, targets, neurons)
    if last.is_narrow:
        inputs = memory + (last.input + first * last.input_stride)
        for j in range(neurons):
            row = memory + (last.transposed + j * last.input_stride)
            store(nets + j * size, dots(row, inputs, last.input_stride, last.inputs))
    else:
        transpose((nets, size), (memory + (last.output + first * last.stride), last.stride), rows, neurons)

    peak, sums = spread(-math.inf, memory), spread(0.0, memory)
    if activation == SOFTMAX:
        for j in range(0, neurons * size, size):
            peak = where(load(nets + j) > peak, load(nets + j), peak)
        for j in range(0, neurons * size, size):
            store(errors + j, exp(load(nets + j) - peak))
            sums += load(errors + j)
    share, half = 1.0 / sums, 1.0 if loss == SSE else 0.5
    losses, pull = spread(0.0, memory), spread(0.0, memory)
    for j in range(0, neurons * size, size):
        z, t = load(nets + j), load(targets + j)
        if activation == SOFTMAX:
            o = gain = load(errors + j) * share
        else:
            o, gain = output_and_gain(activation, last.slope, z)
        error = o - t
        if loss == CROSS_ENTROPY:
            losses, error = losses + t * (peak - z), o * target_sum - t
        elif loss == BINARY_CROSS_ENTROPY:  # the logarithm is of whichever is at least ½
            losses += where(z > 0.0, z, 0.0) - t * z - log(where(z > 0.0, o, 1.0 - o))
        elif loss == POISSON:
            losses += where(t > 0.0, t * (log(t) - z), 0.0) + error
        else:
            if loss == PINBALL:
                slope = where(error < 0.0, -job.quantile, where(error > 0.0, spread(1.0 - job.quantile, z), 0.0))
                losses, error = losses + slope * error, slope * gain
            else:
                losses, error = losses + error * error * half, error * (2 * half) * gain
            pull += error
            store(nets + j, o)
        store(errors + j, error * weights)
    if loss == CROSS_ENTROPY:
        losses += target_sum * log(sums)
    elif activation == SOFTMAX:
        for j in range(0, neurons * size, size):
            store(errors + j, load(errors + j) - load(nets + j) * pull * weights)
    transpose((memory + (last.error + first * last.stride), last.stride), (errors, size), neurons, rows)
    return float(total(where(count_from(0, memory) < rows, losses * weights, 0.0)))


@inlined
def _gather(job: Record, order: Pointer, rows: int, targets: Pointer, neurons: int) -> tuple[Vector, Vector]:
    """Fills in the smoothed targets. Returns the rows' weights, and their targets' sums."""
    size, weights = lanes(targets), spread(1.0, targets)
    for address in (job.sample_weights, job.loss_weights):
        if address:
            for i in range(rows):
                targets[i] = pointer_at(address, targets)[order[i]]
            weights *= load(targets)
    matrix, classes = pointer_at(job.targets, targets), pointer_at(job.classes, np.int32)
    has_classes, share, floor = job.classes != 0, job.target_share, job.target_floor
    for i in range(rows):
        if has_classes:
            targets[i] = classes[order[i]]
        else:
            for j in range(neurons):
                targets[j * size + i] = matrix[order[i] * neurons + j]
    own, sums = load(targets), spread(0.0, targets)
    for j in range(neurons):
        t = where((own - j) * (own - j) < 0.5, spread(1.0, own), 0.0) if has_classes else load(targets + j * size)
        store(targets + j * size, t * share + floor)
        sums += t * share + floor
    return weights, sums
