"""A strip of a layer's weights: its gradient, and then its step. `core.updates` is the plain version.

The step follows at once, while the gradient is still in the nearest cache.
"""

import math
from typing import TypeAlias

from glassnet.core import Array
from glassnet.engines.compiled import bfloat16
from glassnet.engines.compiled.jit import inlined, kernel, merged, variable
from glassnet.engines.compiled.layout import STRIP_ROWS
from glassnet.engines.compiled.lookups import find_run_gradient, tabulate
from glassnet.engines.compiled.machine import (
    Pointer,
    Record,
    count_from,
    lanes,
    load,
    spread,
    sqrt,
    store,
    total,
    where,
)
from glassnet.engines.compiled.products import multiply_at, transpose
from glassnet.engines.compiled.records import (
    ADAM,
    BIASES,
    BINS,
    DENSE,
    FORWARD,
    GRADIENT,
    INPUT_SCALE,
    NESTEROV,
    SGD,
    SPARSE,
    TRAIN,
    WEIGHTS,
)

_NO_STEP = -1

# 1 / the batch's divisor, the rate, Adam's factor on that, and Adam's ε.
Step: TypeAlias = tuple[float, float, float, float]
# An offset, rows, their width and their stride.
Place: TypeAlias = tuple[int, int, int, int]
# Row i's gradient is the numbers at (first + i·stride) times the factor at (factors + i·factor_stride).
Source: TypeAlias = tuple[Pointer, int, Pointer, int]


@inlined
def adam_corrections(job: Record, steps: int) -> tuple[float, float]:
    """The factor on η, and the ε, with which m / (√v + ε) equals the bias-corrected step."""
    mean_share = 1 - math.pow(job.beta1, steps)
    root_share = math.sqrt(1 - math.pow(job.beta2, steps))
    return root_share / mean_share, job.epsilon if job.epsilon_hat else job.epsilon * root_share


@merged
def find_gradient(
    layer: Record, strip: Record, memory: Pointer, gradients: Pointer, first: int, rows: int, mode: int
) -> None:
    """inputsᵀ·errors for some rows of the block, into `gradients`, or added to them if `mode` says so."""
    count, stride = strip.stop - strip.first, layer.weight_stride
    inputs = memory + (layer.input + first * layer.input_stride + strip.first), layer.input_stride
    errors = memory + (layer.error + first * layer.stride), layer.stride
    out = gradients + (layer.start + strip.first * stride), stride
    left, right, size = inputs, errors, (count, layer.width, rows)
    if layer.is_narrow:  # transposed, with vectors along the inputs, which fill them
        out = gradients + (layer.transposed_gradient + strip.first), layer.input_stride
        left, right, size = errors, inputs, (layer.neurons, -(-count // lanes(memory)) * lanes(memory), rows)
    if layer.pair:
        bfloat16.multiply_pairs(
            layer.multiply_pairs, layer, memory, bfloat16.GRADIENT, first, strip.first, out, size, mode, memory
        )
    else:
        multiply_at(layer.multiply, out, (left[0], variable(1), left[1]), right, size, mode, memory)


@merged
def gradient_source(
    job: Record, layer: Record, strip: Record, memory: Pointer, scratch: Pointer, start: int, rows: int, mode: int
) -> Source:
    """A strip's gradient, up to the end of this block. It is written to its own place only if it must last."""
    gradients, stride = memory + job.gradient, layer.weight_stride
    place, factors, factor_stride = layer.start + strip.first * stride, memory + job.one, 0
    is_passing = job.operation == TRAIN and job.batch_size <= job.block_size
    if job.partial_size:  # the chunks have found it already
        pass
    elif strip.kind == SPARSE:  # and so have the sparse inputs
        factors, factor_stride = memory + (job.touched + strip.first), 1
    elif is_passing and job.block_size == 1 and strip.kind == DENSE and not layer.has_scale:
        # Each row of it is the errors times one input.
        gradients, place, stride, factors, factor_stride = (
            memory,
            layer.error,
            0,
            memory + (layer.input + strip.first),
            1,
        )
    else:
        # A base from which the strip's place is the start of the scratch.
        gradients = scratch + -place if is_passing and not layer.is_narrow else gradients
        if strip.kind == BINS:
            sums = scratch + STRIP_ROWS * stride
            find_run_gradient(job, layer, strip, gradients + place, memory, sums, (start, rows, mode))
        else:
            find_gradient(layer, strip, memory, gradients, variable(0), rows, mode)
    return gradients + place, variable(stride), factors, variable(factor_stride)


@kernel
def gather_gradient(job: Record, layer: Record, strip: Record, memory: Pointer, chunks: int) -> None:
    """Add up the chunks' own gradients, if they have them, and turn a narrow layer's the right way round."""
    count, gradients = strip.stop - strip.first, memory + job.gradient
    own = gradients + (layer.start + strip.first * layer.weight_stride), layer.weight_stride
    turned = gradients + (layer.transposed_gradient + strip.first), layer.input_stride
    (first, stride), rows, width = (turned, layer.neurons, count) if layer.is_narrow else (own, count, layer.width)
    for chunk in range(1, chunks if job.partial_size else 0):
        for i in range(rows):
            for j in range(i * stride, i * stride + width, lanes(memory)):
                store(first + j, load(first + j) + load(first + (chunk * job.partial_size + j)))
    if layer.is_narrow:
        transpose(own, turned, layer.neurons, count)


@merged
def learn(
    job: Record, groups: Array, layer: Record, strip: Record, memory: Pointer, source: Source, step: Step
) -> float:
    """Finish the gradient and, in training, take the step. Returns the L2 penalty from before it."""
    first, count, stride = strip.first, strip.stop - strip.first, layer.weight_stride
    start, weight_rows, penalty = layer.start + first * stride, count - (strip.stop == layer.inputs), 0.0
    numbers, numbers_stride, factors, factor_stride = source
    if layer.has_scale:
        split_scaled_gradient(layer, memory + start, numbers, weight_rows)
        place = start + layer.width, weight_rows, variable(1), stride
        scales = numbers + layer.width, numbers_stride, factors, factor_stride
        penalty += update(job, groups[INPUT_SCALE], memory, place, scales, step)
    penalty += update(job, groups[WEIGHTS], memory, (start, weight_rows, layer.width, stride), source, step)
    if weight_rows < count and layer.has_biases:
        last = (
            numbers + weight_rows * numbers_stride,
            numbers_stride,
            factors + weight_rows * factor_stride,
            factor_stride,
        )
        place = start + weight_rows * stride, variable(1), layer.width, stride
        penalty += update(job, groups[BIASES], memory, place, last, step)
    return penalty


@kernel
def update(job: Record, group: Record, memory: Pointer, place: Place, source: Source, step: Step) -> float:
    """Do what `learn` does, for some parameters of one group."""
    # Each rule is given as a constant, and so gets a loop with no choices in it.
    if job.operation == GRADIENT:
        return _update_by(variable(_NO_STEP), job, group, memory, place, source, step)
    if job.rule == ADAM:
        return _update_by(variable(ADAM), job, group, memory, place, source, step)
    if job.rule == NESTEROV:
        return _update_by(variable(NESTEROV), job, group, memory, place, source, step)
    return _update_by(variable(SGD), job, group, memory, place, source, step)


@inlined
def _update_by(
    rule: int, job: Record, group: Record, memory: Pointer, place: Place, source: Source, step: Step
) -> float:
    (start, rows, width, stride), (numbers, numbers_stride, factors, factor_stride) = place, source
    gradient, velocity, squares = memory + job.gradient, memory + job.velocity, memory + job.squares
    rate = step[1] * group.rate_factor
    scale = step[0] if (rule == _NO_STEP) | (rule == ADAM) else -rate * step[0]  # momentum needs only −η·g
    l2, shrink, momentum, beta1, beta2 = group.l2 * scale, rate * group.decay, job.momentum, job.beta1, job.beta2
    adam_rate, epsilon, sizes = rate * step[2], step[3], spread(0.0, memory)
    # The longer direction is the inner loop. Each has a count, and a step in the weights, the numbers and the factors.
    outer = rows, stride, numbers_stride, factor_stride
    inner = (width + lanes(memory) - 1) // lanes(memory), lanes(memory), lanes(memory), 0
    if inner[0] <= 4 < rows:
        outer, inner = inner, outer
    for i in range(outer[0]):
        at, number, factor = start + i * outer[1], numbers + i * outer[2], factors + i * outer[3]
        stop = at + inner[0] * inner[1]
        if inner[3] == 0 and factor[0] == 0:  # any numbers will do, so take some that must be fetched anyway
            number = memory + at
        while at < stop:
            w = load(memory + at)
            g = load(number) * factor[0] * scale + w * l2
            sizes += w * w
            if rule == _NO_STEP:
                store(gradient + at, g)
            else:
                if rule == ADAM:
                    mean = load(velocity + at) * beta1 + g * (1 - beta1)
                    square = load(squares + at) * beta2 + g * g * (1 - beta2)
                    store(velocity + at, mean)
                    store(squares + at, square)
                    change = mean * -adam_rate / (sqrt(square) + epsilon)
                else:
                    change = load(velocity + at) * momentum + g
                    store(velocity + at, change)
                    if rule == NESTEROV:
                        change = change * momentum + g
                store(memory + at, w + (change - w * shrink))
            at, number, factor = at + inner[1], number + inner[2], factor + inner[3]
    return float(group.l2 * total(sizes) / 2) if group.l2 else 0.0


# With a learned scale s on each input, the forward pass uses the first layer's weights as s·w. All kinds of input are
# then treated alike, and the scale's gradient needs no product of its own. The row of biases has no scale.


@kernel
def split_scaled_gradient(layer: Record, weights: Pointer, gradient: Pointer, rows: int) -> None:
    """From the gradient g of s·w: ∂/∂s = Σ g·w along the row, and ∂/∂w = g·s."""
    stride, width = layer.weight_stride, layer.width
    for row in range(0, rows * stride, stride):
        scale, sums = weights[row + width], spread(0.0, weights)
        for j in range(row, row + width, lanes(weights)):
            sums += load(gradient + j) * load(weights + j)
            store(gradient + j, load(gradient + j) * scale)
        store(gradient + (row + width), where(count_from(0, weights) < 1, spread(total(sums), weights), 0.0))


@kernel
def refresh(job: Record, layer: Record, strip: Record, memory: Pointer) -> None:
    """Make what the next pass needs from a strip's weights: copies, a run's edges' values, or an empty gradient."""
    first, stride, width = strip.first, layer.weight_stride, layer.width
    weights = memory + layer.start
    if strip.kind == BINS:
        tabulate(job, layer, strip, memory)
    if strip.kind == DENSE and layer.has_scale:
        scaled = memory + layer.weights
        for i in range(first, strip.stop):
            scale = memory[job.one] if i == layer.inputs - 1 else weights[i * stride + width]
            for j in range(i * stride, i * stride + width, lanes(memory)):
                store(scaled + j, load(weights + j) * scale)
    if layer.pair:
        bfloat16.pair(layer.pair, layer, memory, bfloat16.WEIGHTS, first, strip.stop - first)
    elif layer.transposed:
        turned = memory + (layer.transposed + first), layer.input_stride
        transpose(turned, (weights + first * stride, stride), strip.stop - first, layer.neurons)
    if strip.kind == SPARSE and job.operation != FORWARD:
        for i in range(first, strip.stop):
            is_used = memory[job.touched + i] != 0 or job.operation == GRADIENT  # which leaves the penalty's in each
            for j in range(i * stride, i * stride + (width if is_used else 0), lanes(memory)):
                store(weights + (job.gradient + j), 0.0)
            memory[job.touched + i] = 0
