"""The settings that compiled code reads. They are run-time values, so kernels specialise on dtype alone.

An "offset" counts numbers from the start of the workspace's memory. An "address" is of an array that the caller owns,
or 0 for none: passing the array itself would compile again for each read-only or memory-mapped one.
"""

from typing import Any

import numpy as np

IDENTITY, SIGMOID, TANH, RELU, LEAKY_RELU, SILU, EXP, SOFTMAX = range(8)
ACTIVATION_CODES = {
    "identity": IDENTITY,
    "sigmoid": SIGMOID,
    "tanh": TANH,
    "relu": RELU,
    "leaky_relu": LEAKY_RELU,
    "silu": SILU,
    "exp": EXP,
    "softmax": SOFTMAX,
}

HALF_SSE, SSE, CROSS_ENTROPY, BINARY_CROSS_ENTROPY, POISSON = range(5)
LOSS_CODES = {
    "half_sse": HALF_SSE,
    "sse": SSE,
    "cross_entropy": CROSS_ENTROPY,
    "binary_cross_entropy": BINARY_CROSS_ENTROPY,
    "poisson": POISSON,
}

SGD, NESTEROV, ADAM = range(3)
RULE_CODES = {"sgd": SGD, "nesterov": NESTEROV, "adam": ADAM}

FORWARD, GRADIENT, TRAIN = range(3)

# A bias is the weight from one more input that is always 1, so the products deal with both at once. A weight matrix
# has a row for each dense input, then the biases, then (in the first layer) a row for each sparse input.
LAYER = np.dtype(
    [
        ("inputs", np.int64),  # dense ones, counting the 1
        ("neurons", np.int64),
        ("width", np.int64),  # the neurons rounded up to whole vectors: the row length of the weights
        ("stride", np.int64),  # the row length of net, output and gain
        ("input", np.int64),  # offset of the layer before's output
        ("input_stride", np.int64),
        ("weights", np.int64),  # offset of the weights that the forward pass uses
        ("gradient", np.int64),  # offset
        ("net", np.int64),  # offset; the backward pass puts ∂loss/∂net here
        ("output", np.int64),  # offset
        ("gain", np.int64),  # offset of ∂output/∂net, with the dropout factor in it
        ("activation", np.int64),
        ("slope", np.float64),
        ("drop_below", np.int64),  # the hash under which a neuron is dropped
        ("kept_factor", np.float64),
    ]
)

# A run of parameters that share a rate and a decay.
SEGMENT = np.dtype(
    [
        ("start", np.int64),
        ("stop", np.int64),
        ("rate_factor", np.float64),
        ("l2", np.float64),
        ("decay", np.float64),
    ]
)

JOB = np.dtype(
    [
        ("operation", np.int64),
        # Addresses.
        ("dense", np.intp),
        ("sparse_starts", np.intp),
        ("sparse_columns", np.intp),
        ("sparse_values", np.intp),
        ("targets", np.intp),
        ("classes", np.intp),
        ("sample_weights", np.intp),
        ("emphasis", np.intp),
        ("order", np.intp),
        ("rates", np.intp),
        ("nets_out", np.intp),
        ("stop_flag", np.intp),
        ("gemm", np.intp),
        # Offsets. The parameters start at 0, and the gradient, velocity and squares are laid out like them.
        ("gradient", np.int64),
        ("velocity", np.int64),
        ("squares", np.int64),
        ("input_scale", np.int64),  # 0 for none
        ("spare", np.int64),  # room for any layer's weights, transposed
        ("target_row", np.int64),
        # Sizes.
        ("sparse_inputs", np.int64),
        ("rows", np.int64),
        ("batch_size", np.int64),
        ("block_size", np.int64),  # the rows that the buffers hold; a larger batch goes through in parts
        # The objective and the update rule.
        ("loss", np.int64),
        ("averages", np.int64),
        ("target_share", np.float64),  # label smoothing: t ← share·t + floor
        ("target_floor", np.float64),
        ("rule", np.int64),
        ("momentum", np.float64),
        ("beta1", np.float64),
        ("beta2", np.float64),
        ("epsilon", np.float64),
        ("epsilon_hat", np.int64),
        ("seed", np.int64),
        # Written by the run.
        ("steps", np.int64),
        ("rows_counted", np.int64),
        ("loss_total", np.float64),
        ("penalty_total", np.float64),
    ]
)


def in_order(fields: dict[str, Any], record: np.dtype[np.void]) -> tuple[Any, ...]:
    """A record's values. A field left out is an error here, where NumPy would leave it 0."""
    return tuple([fields[name] for name in record.names or ()])
