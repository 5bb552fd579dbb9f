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

HALF_SSE, SSE, CROSS_ENTROPY, BINARY_CROSS_ENTROPY, POISSON, PINBALL = range(6)
LOSS_CODES = {
    "half_sse": HALF_SSE,
    "sse": SSE,
    "cross_entropy": CROSS_ENTROPY,
    "binary_cross_entropy": BINARY_CROSS_ENTROPY,
    "poisson": POISSON,
    "pinball": PINBALL,
}

SGD, NESTEROV, ADAM = range(3)
RULE_CODES = {"sgd": SGD, "nesterov": NESTEROV, "adam": ADAM}

FORWARD, GRADIENT, TRAIN = range(3)

# A bias is the weight from one more input that is always 1, so the products deal with both at once. A weight matrix
# has a row for each dense input, then the biases, and in the first layer the bins' and the sparse inputs'.
# An input's scale lies in its row, in a vector of its own after the weights.
LAYER = np.dtype(
    [
        ("inputs", np.int64),  # those that are multiplied, counting the 1
        ("neurons", np.int64),
        ("width", np.int64),  # the neurons rounded up to whole vectors
        ("has_biases", np.int64),
        ("has_scale", np.int64),
        ("is_narrow", np.int64),  # a last layer with too few neurons to fill a vector
        ("is_gated", np.int64),  # a ReLU that the products apply, with its outputs in place of gains
        ("weight_stride", np.int64),
        ("stride", np.int64),  # the row length of output, error and undropped
        ("input_stride", np.int64),  # and of the transposed matrices
        # Offsets.
        ("start", np.int64),  # of the weights
        ("weights", np.int64),  # those that the forward pass multiplies by, with any input scale in them
        ("transposed", np.int64),  # a copy of them, or 0 if none is kept
        ("transposed_gradient", np.int64),  # if the layer is narrow; from the gradient's start, like `start`
        ("input", np.int64),  # the layer before's output
        ("output", np.int64),  # first the nets, then the outputs
        ("error", np.int64),  # first ∂output/∂net, with the dropout factor in it, then ∂loss/∂net
        ("undropped", np.int64),  # a hidden softmax's outputs before dropout
        ("multiply", np.intp),  # the address of that kernel
        # Only for products in bfloat16: offsets of its operands, and addresses of its kernels.
        ("paired_weights", np.int64),  # by rows, like the next two. The transposed copy then holds pairs too
        ("paired_input", np.int64),
        ("paired_error", np.int64),
        ("paired_columns", np.int64),  # the inputs or the errors, for one product. All layers share this place
        ("paired_stride", np.int64),  # and its row length
        ("pair", np.intp),
        ("multiply_pairs", np.intp),
        ("activation", np.int64),
        ("slope", np.float64),
        ("drop_below", np.int64),  # the hash under which a neuron is dropped
        ("kept_factor", np.float64),
    ]
)

BFLOAT16_FIELDS = [name for name in LAYER.names or () if "pair" in name]

# Some rows of a layer's weights, which one thread finds the gradient of and updates.
STRIP = np.dtype([(name, np.int64) for name in ("layer", "first", "stop", "kind", "number")])  # among those of its kind
DENSE, BINS, SPARSE, LAZY = range(4)

# The settings of each group of parameters, in the order of `PerGroup`.
GROUP = np.dtype([("rate_factor", np.float64), ("l2", np.float64), ("decay", np.float64)])
WEIGHTS, BIASES, INPUT_SCALE = range(3)

JOB = np.dtype(
    [
        ("operation", np.int64),
        # Addresses.
        ("dense", np.intp),
        ("sparse_starts", np.intp),
        ("sparse_columns", np.intp),
        ("sparse_values", np.intp),
        ("edges", np.intp),  # this and the next three are those of `BinnedRows`
        ("shares", np.intp),
        ("lows", np.intp),
        ("rises", np.intp),
        ("targets", np.intp),
        ("classes", np.intp),
        ("sample_weights", np.intp),
        ("loss_weights", np.intp),
        ("order", np.intp),
        ("rates", np.intp),
        ("nets_out", np.intp),
        ("stop_flag", np.intp),
        ("give_way", np.intp),  # the system's call that lets another thread run
        ("claims", np.intp),  # see `team`
        ("losses", np.intp),  # float64 totals, one for each vector of rows in a block, so that none has two writers
        ("penalties", np.intp),  # and one for each strip
        ("steps_taken", np.intp),  # see `lazy`; this and the next two have an int32 for each row of the first weights
        ("marks", np.intp),
        ("listed", np.intp),
        # Offsets. The parameters start at 0, and the gradient, velocity and squares are laid out like them.
        ("gradient", np.int64),
        ("velocity", np.int64),
        ("squares", np.int64),
        ("edge_values", np.int64),  # a row for each edge of the bins, as long as one of the first weights
        ("probes", np.int64),  # see `lazy`; they lie among the parameters
        ("touched", np.int64),  # for each row of the first weights: 1 if a sparse entry has added to its gradient
        ("one", np.int64),  # the number 1, and then 0
        ("scratch", np.int64),
        # Sizes.
        ("runs", np.int64),  # of bins
        ("first_sparse", np.int64),  # row of the first weights
        ("sparse_inputs", np.int64),
        ("lazy_steps", np.int64),  # that there are probes for
        ("threads", np.int64),
        ("scratch_size", np.int64),  # for each thread
        ("rows", np.int64),
        ("batch_size", np.int64),
        ("block_size", np.int64),  # the rows that the buffers hold; a larger batch goes through in parts
        ("chunk_size", np.int64),  # the rows of a block that one thread takes through the network
        ("chunk_pitch", np.int64),  # and the rows that it has in the buffers
        # Passing a small network's activations between threads would cost more than its products. So each chunk finds
        # a gradient of its own, this far from the last one's. It is 0 for a larger network.
        ("partial_size", np.int64),
        # The objective and the update rule.
        ("loss", np.int64),
        ("quantile", np.float64),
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
        ("steps", np.int64),  # before this run
    ]
)


def in_order(fields: dict[str, Any], record: np.dtype[np.void]) -> tuple[Any, ...]:
    """A record's values. A field left out is an error here, where NumPy would leave it 0."""
    return tuple([fields[name] for name in record.names or ()])
