"""Some rows of a block, forward and back through every layer. `core.propagation` is the plain version.

The backward pass carries errors, ∂loss/∂net or −δ, so that the last product is the gradient itself.
"""

import numpy as np

from glassnet.core import Array
from glassnet.engines.compiled.activations import activate, finish_softmax_errors, scramble
from glassnet.engines.compiled.bfloat16 import ERRORS, INPUTS, NETS, multiply_pairs, pair
from glassnet.engines.compiled.jit import inlined, merged, variable
from glassnet.engines.compiled.lookups import look_up
from glassnet.engines.compiled.losses import measure
from glassnet.engines.compiled.machine import (
    VECTOR_BYTES,
    Pointer,
    Record,
    copy,
    lanes,
    load,
    pointer_at,
    prefetch,
    store,
)
from glassnet.engines.compiled.products import multiply_at, multiply_row
from glassnet.engines.compiled.records import FORWARD, SOFTMAX, TRAIN
from glassnet.engines.compiled.team import APART
from glassnet.engines.compiled.tiles import GATE, MULTIPLY, RECTIFY, REPLACE, dots

_SHORT_ROW = 512 // VECTOR_BYTES  # in vectors


@merged
def forward(
    job: Record, layers: Array, memory: Pointer, start: int, first: int, rows: int, key: int, in_batch: int
) -> None:
    """From `start` in the order to `first` in the block. It ends with the last layer's nets, unless that is narrow."""
    if job.partial_size:  # another thread has changed some of these few weights
        _fetch(memory + layers[0].weights, layers[0].inputs * layers[0].weight_stride)
    _gather_inputs(job, layers[0], memory, start, first, rows)
    for index in range(len(layers)):
        layer = layers[index]
        inputs, nets = (
            memory + (layer.input + first * layer.input_stride),
            memory + (layer.output + first * layer.stride),
        )
        weights = memory + layer.weights, layer.weight_stride
        if job.block_size == 1 and layer.width <= 4 * lanes(memory):
            multiply_row(nets, inputs, weights, layer.width, layer.inputs)
        elif not layer.is_narrow:
            left, size = (inputs, layer.input_stride, variable(1)), (rows, layer.width, layer.inputs)
            mode = variable(RECTIFY if layer.is_gated else REPLACE)
            if layer.pair:
                pair(layer.pair, layer, memory, INPUTS, first, rows)
                multiply_pairs(
                    layer.multiply_pairs, layer, memory, NETS, first, 0, (nets, layer.stride), size, mode, nets
                )
            else:
                multiply_at(layer.multiply, (nets, layer.stride), left, weights, size, mode, nets)
        if index == 0 and job.runs:
            look_up(job, layer, memory, start, first, rows, np.True_)
        if index == 0 and job.sparse_inputs:
            look_up(job, layer, memory, start, first, rows, np.False_)
        if layer.is_gated:
            _set_bias_column(layer, nets, rows, 1.0)
        elif index < len(layers) - 1:
            drop_below = layer.drop_below if job.operation == TRAIN else 0
            activate(layer, memory, first, rows, drop_below, scramble(key + index) + in_batch if drop_below else 0)
        elif job.operation == FORWARD:
            out = pointer_at(job.nets_out, memory) + start * layer.neurons
            for i in range(rows):
                copy(out + i * layer.neurons, nets + i * layer.stride, layer.neurons)


@merged
def backward(
    job: Record, layers: Array, memory: Pointer, scratch: Pointer, start: int, first: int, rows: int, loss_factor: float
) -> None:
    """Add the rows' losses to the job's, and leave every layer's errors."""
    order, totals = pointer_at(job.order, np.int64) + start, pointer_at(job.losses, np.float64)
    for i in range(0, rows, lanes(memory)):
        _fetch_ahead(job, layers, memory, start + i, min(lanes(memory), rows - i))
        loss = measure(
            job, layers[len(layers) - 1], memory, scratch, order + i, first + i, min(lanes(memory), rows - i)
        )
        totals[APART * ((first + i) // lanes(memory))] += loss * loss_factor
    for index in range(len(layers) - 1, -1, -1):
        layer = layers[index]
        if layer.pair:
            pair(layer.pair, layer, memory, ERRORS, first, rows)
        if index == 0:
            break
        below = layers[index - 1]
        errors, gains = memory + (layer.error + first * layer.stride), memory + (below.error + first * below.stride)
        if layer.transposed:
            weights, size = (memory + layer.transposed, layer.input_stride), (rows, below.width, layer.neurons)
            left, mode = (errors, layer.stride, variable(1)), variable(GATE if below.is_gated else MULTIPLY)
            factors = memory + (below.output + first * below.stride) if below.is_gated else gains
            out = gains, below.stride
            if layer.pair:
                multiply_pairs(layer.multiply_pairs, layer, memory, ERRORS, first, 0, out, size, mode, factors)
            else:
                multiply_at(layer.multiply, out, left, weights, size, mode, factors)
            if below.is_gated:
                _set_bias_column(below, gains, rows, 0.0)
        else:  # for a few rows, keeping a transposed copy would cost more than it saves
            for j in range(0, below.neurons, lanes(memory)):
                weight_rows = memory + (layer.weights + j * layer.weight_stride)
                for i in range(rows):
                    gain = gains + (i * below.stride + j)
                    store(
                        gain,
                        load(gain) * dots(errors + i * layer.stride, weight_rows, layer.weight_stride, layer.neurons),
                    )
        if below.activation == SOFTMAX:
            finish_softmax_errors(below, memory, first, rows)


@inlined
def _set_bias_column(layer: Record, matrix: Pointer, rows: int, value: float) -> None:
    """The next layer's constant input lies in the padding, where a product has written over it."""
    for i in range(rows if layer.neurons < layer.width else 0):
        matrix[i * layer.stride + layer.neurons] = value


@inlined
def _gather_inputs(job: Record, layer: Record, memory: Pointer, start: int, first: int, rows: int) -> None:
    """Copy the dense inputs side by side. The 1 after each row is there from the start."""
    order, dense, width = pointer_at(job.order, np.int64) + start, pointer_at(job.dense, memory), layer.inputs - 1
    inputs, stride = memory + (layer.input + first * layer.input_stride), layer.input_stride
    for i in range(rows):
        if width > _SHORT_ROW * lanes(memory) and i + 1 < rows:
            _fetch(dense + order[i + 1] * width, width)
        copy(inputs + i * stride, dense + order[i] * width, width)


@inlined
def _fetch(row: Pointer, length: int) -> None:
    for j in range(0, length, 64 * lanes(row) // VECTOR_BYTES):
        prefetch(row + j)
    prefetch(row + (length - 1))


@inlined
def _fetch_ahead(job: Record, layers: Array, memory: Pointer, start: int, rows: int) -> None:
    """Shuffled rows lie far apart, so the next block's are asked for a few at a time, while this one is worked on."""
    order, width, outputs = pointer_at(job.order, np.int64), layers[0].inputs - 1, layers[len(layers) - 1].neurons
    for i in range(start + job.block_size, min(job.rows, start + job.block_size + rows)):
        if width <= _SHORT_ROW * lanes(memory):
            _fetch(pointer_at(job.dense, memory) + order[i] * width, width)
        if job.classes:
            prefetch(pointer_at(job.classes, np.int32) + order[i])
        else:
            prefetch(pointer_at(job.targets, memory) + order[i] * outputs)
