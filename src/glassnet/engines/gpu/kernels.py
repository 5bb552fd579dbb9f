"""Triton kernels for a float32 step. Each is a product with what comes after it, done while the tile is in registers.

A grid is (tiles, members). Signals are (rows, height of the slab that they enter), and end in a column of ones, so the
biases' gradient comes with the weights'. Deltas are (neurons, rows): Triton's products take twice as long when the
right-hand factor is transposed, and this way none is. Sums run in a fixed order, with no atomics and no TF32.

Every 16 is `stack.ALIGNMENT`, so a slab's biases are in row `height - 16`.
"""
# Triton has no types, and is there only beside a card.
# mypy: disable-error-code="import-not-found, import-untyped, untyped-decorator"

import triton
import triton.language as tl
from triton.language.extra import cuda, libdevice


@triton.jit
def _wait(EARLY: tl.constexpr) -> None:
    """From Hopper on, a kernel may be launched while the last one is still finishing. It must then wait for that.

    Letting it start earlier still is slower: its tiles crowd onto the few processors that are free.
    """
    if EARLY:
        cuda.gdc_wait()


@triton.jit
def _scramble(bits: tl.tensor) -> tl.tensor:
    """`masks.scramble`, on numbers that have 32 bits to begin with."""
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


@triton.jit
def _activate(z: tl.tensor, slope: tl.tensor, name: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The output and the derivative."""
    if name == "relu":
        o, derivative = tl.where(z < 0, 0.0, z), tl.where(z > 0, 1.0, 0.0)
    elif name == "leaky_relu":
        o, derivative = tl.where(z > 0, z, slope * z), tl.where(z > 0, 1.0, slope)
    elif name == "sigmoid":
        o = tl.sigmoid(z)
        derivative = o * (1 - o)
    elif name == "silu":
        o = z * tl.sigmoid(z)
        derivative = o + tl.sigmoid(z) * (1 - o)
    elif name == "tanh":
        o = libdevice.tanh(z)
        derivative = 1 - o * o
    elif name == "exp":
        o = tl.exp(z)
        derivative = o
    else:
        tl.static_assert(name == "identity")
        o, derivative = z, tl.full(z.shape, 1.0, tl.float32)
    return o, derivative


@triton.jit
def _place(tile: tl.tensor, columns: tl.tensor, TALL: tl.constexpr, WIDE: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """A tile's row numbers as a column, and its column numbers as a row."""
    across = tl.cdiv(columns, WIDE)
    down, along = tile // across * TALL, tile % across * WIDE
    return down + tl.arange(0, TALL)[:, None], along + tl.arange(0, WIDE)[None, :]


@triton.jit
def _product(
    left: tl.tensor, is_row: tl.tensor, right: tl.tensor, is_column: tl.tensor, stride: tl.tensor, depth: tl.tensor,
    TALL: tl.constexpr, WIDE: tl.constexpr, DEEP: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """`left` points to each row's start, and `right` to each column's top. A column's numbers are `stride` apart."""
    total = tl.zeros((TALL, WIDE), tl.float32)
    for start in range(0, depth, DEEP):
        k = start + tl.arange(0, DEEP)
        a = tl.load(left + k[None, :], is_row & (k[None, :] < depth), 0.0)
        b = tl.load(right + k[:, None] * stride, is_column & (k[:, None] < depth), 0.0)
        total = tl.dot(a, b, total, input_precision="ieee")
    return total


@triton.jit
def _nets(
    signals: tl.tensor, slab: tl.tensor, row: tl.tensor, neuron: tl.tensor, rows: tl.tensor, height: tl.tensor,
    width: tl.tensor, TALL: tl.constexpr, WIDE: tl.constexpr, DEEP: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    biases = tl.load(slab + (height - 16) * width + neuron, neuron < width, 0.0)
    left, right = signals + row * height, slab + neuron
    return _product(left, row < rows, right, neuron < width, width, height - 16, TALL, WIDE, DEEP) + biases


@triton.jit(do_not_specialize=["batch", "inputs"])
def fetch(
    cursor: tl.tensor, turn: tl.tensor, block_inputs: tl.tensor, scale: tl.tensor, signals: tl.tensor,
    scale_deltas: tl.tensor, flat_stride: tl.tensor, stride: tl.tensor, batch: tl.tensor, inputs: tl.tensor,
    rows: tl.tensor, height: tl.tensor, IS_SCALED: tl.constexpr, TALL: tl.constexpr, WIDE: tl.constexpr,
    EARLY: tl.constexpr,
) -> None:  # fmt: skip
    """Begin the turn at the cursor: note its number for the other kernels, and scale its inputs."""
    _wait(EARLY)
    member, now = tl.program_id(1).to(tl.int64), tl.load(cursor)
    tl.store(turn, now)
    row, column = _place(tl.program_id(0), height - 16, TALL, WIDE)
    source = block_inputs + ((now * tl.num_programs(1) + member) * batch + row) * inputs + column
    x, inside = tl.load(source, (row < batch) & (column < inputs), 0.0), (row < rows) & (column < height - 16)
    if IS_SCALED:
        tl.store(scale_deltas + member * stride + column * rows + row, x, inside)  # ∂(s·x)/∂s, for `backward`
        x *= tl.load(scale + member * flat_stride + column, column < inputs, 0.0)
    tl.store(signals + member * stride + row * height + column, x, inside)


@triton.jit(do_not_specialize=["neurons", "key_stride", "threshold"], do_not_specialize_on_alignment=["keys"])
def forward(
    turn: tl.tensor, signals: tl.tensor, slab: tl.tensor, outputs: tl.tensor, deltas: tl.tensor, keys: tl.tensor,
    flat_stride: tl.tensor, stride: tl.tensor, rows: tl.tensor, height: tl.tensor, width: tl.tensor, neurons: tl.tensor,
    slope: tl.tensor, key_stride: tl.tensor, threshold: tl.uint32, kept_factor: tl.tensor, ACTIVATION: tl.constexpr,
    DROPS: tl.constexpr, TALL: tl.constexpr, WIDE: tl.constexpr, DEEP: tl.constexpr, EARLY: tl.constexpr,
) -> None:  # fmt: skip
    """A hidden layer's outputs. Their derivatives wait in `deltas` for `backward` to multiply them by the error."""
    _wait(EARLY)
    member = tl.program_id(1).to(tl.int64)
    row, neuron = _place(tl.program_id(0), width, TALL, WIDE)
    if DROPS:
        key = tl.load(keys + (tl.load(turn) * tl.num_programs(1) + member) * key_stride)
    nets = _nets(
        signals + member * stride, slab + member * flat_stride, row, neuron, rows, height, width, TALL, WIDE, DEEP
    )
    output, derivative = _activate(nets, slope, ACTIVATION)
    if DROPS:
        bits = _scramble(_scramble((key + row).to(tl.uint32)) + neuron.to(tl.uint32))
        mask = tl.where(bits >= threshold, kept_factor, 0.0)
        output, derivative = output * mask, derivative * mask
    inside = (row < rows) & (neuron < width)
    tl.store(outputs + member * stride + row * (width + 16) + neuron, tl.where(neuron < neurons, output, 0.0), inside)
    tl.store(deltas + member * stride + neuron * rows + row, derivative, inside)


@triton.jit(do_not_specialize=["batch", "neurons"])
def head(
    turn: tl.tensor, signals: tl.tensor, slab: tl.tensor, deltas: tl.tensor, block_targets: tl.tensor,
    block_factors: tl.tensor, block_nets: tl.tensor, flat_stride: tl.tensor, stride: tl.tensor, rows: tl.tensor,
    height: tl.tensor, width: tl.tensor, batch: tl.tensor, neurons: tl.tensor, ACTIVATION: tl.constexpr,
    TALL: tl.constexpr, WIDE: tl.constexpr, DEEP: tl.constexpr, EARLY: tl.constexpr,
) -> None:  # fmt: skip
    """The output layer's nets and deltas, for a loss that makes δ = t − o. A tile spans all the outputs."""
    _wait(EARLY)
    member = tl.program_id(1).to(tl.int64)
    row, neuron = _place(tl.program_id(0), width, TALL, WIDE)
    example, is_real = (tl.load(turn) * tl.num_programs(1) + member) * batch + row, (row < batch) & (neuron < neurons)
    target = tl.load(block_targets + example * neurons + neuron, is_real, 0.0)
    factor = tl.load(block_factors + example, row < batch, 0.0)
    nets = _nets(
        signals + member * stride, slab + member * flat_stride, row, neuron, rows, height, width, TALL, WIDE, DEEP
    )
    tl.store(block_nets + example * neurons + neuron, nets, is_real)
    if ACTIVATION == "softmax":
        nets = tl.where(neuron < neurons, nets, -float("inf"))
        powers = tl.exp(nets - tl.max(nets, 1, keep_dims=True))
        output = powers / tl.sum(powers, 1, keep_dims=True) * tl.sum(target, 1, keep_dims=True)
    else:
        output, _ = _activate(nets, 0.0, ACTIVATION)
    delta = tl.where(is_real, (target - output) * factor, 0.0)
    tl.store(deltas + member * stride + neuron * rows + row, delta, (row < rows) & (neuron < width))


@triton.jit
def backward(
    slab: tl.tensor, deltas_above: tl.tensor, deltas: tl.tensor, flat_stride: tl.tensor, stride: tl.tensor,
    rows: tl.tensor, height: tl.tensor, width: tl.tensor, TALL: tl.constexpr, WIDE: tl.constexpr, DEEP: tl.constexpr,
    EARLY: tl.constexpr,
) -> None:  # fmt: skip
    """The deltas of the neurons that feed this slab."""
    _wait(EARLY)
    member = tl.program_id(1).to(tl.int64)
    neuron, row = _place(tl.program_id(0), rows, TALL, WIDE)
    own, is_neuron, is_row = deltas + member * stride + neuron * rows + row, neuron < height - 16, row < rows
    derivative = tl.load(own, is_neuron & is_row)
    weights, above = slab + member * flat_stride + neuron * width, deltas_above + member * stride + row
    tl.store(
        own, derivative * _product(weights, is_neuron, above, is_row, rows, width, TALL, WIDE, DEEP), is_neuron & is_row
    )


@triton.jit
def update(
    cursor: tl.tensor, turn: tl.tensor, tiles: tl.tensor, values: tl.tensor, flat: tl.tensor, groups: tl.tensor,
    block_coefficients: tl.tensor, block_penalties: tl.tensor, flat_stride: tl.tensor, stride: tl.tensor,
    rows: tl.tensor, momentum: tl.tensor, mean_share: tl.tensor, squares_share: tl.tensor, RULE: tl.constexpr,
    TALL: tl.constexpr, WIDE: tl.constexpr, DEEP: tl.constexpr, EARLY: tl.constexpr,
) -> None:  # fmt: skip
    """Every slab's gradient, which is never stored, and its step. `tiles` has a row of `fused._Entry` for each."""
    member, entry = tl.program_id(1).to(tl.int64), tiles + tl.program_id(0) * 7
    start, signals, deltas = tl.load(entry) * 16, tl.load(entry + 1) * 16, tl.load(entry + 2) * 16
    height, width = tl.load(entry + 3) * 16, tl.load(entry + 4) * 16
    neuron, source = _place(tl.load(entry + 5), height, TALL, WIDE)
    group = groups + 3 * tl.where(source < height - 16, 0, tl.load(entry + 6))
    l2, rate_factor, decay = tl.load(group), tl.load(group + 1), tl.load(group + 2)
    _wait(EARLY)  # those tables never change
    now = tl.load(turn)
    slot = now * tl.num_programs(1) + member
    row = block_coefficients + slot * 5  # of `Coefficients`
    is_live, divisor = tl.load(row).to(tl.int32), tl.load(row + 1)
    rate, pace, epsilon = tl.load(row + 2), tl.load(row + 3), tl.load(row + 4)

    left, right = values + member * stride + deltas + neuron * rows, values + member * stride + signals + source
    summed = _product(left, neuron < width, right, source < height, height, rows, TALL, WIDE, DEEP)
    own = flat + member * flat_stride + start + source * width + neuron
    part, inside = tl.num_programs(1).to(tl.int64) * flat_stride, (neuron < width * is_live) & (source < height)
    weights, velocity = tl.load(own, inside, 0.0), tl.load(own + part, inside, 0.0)
    if RULE == "adam":
        squares = tl.load(own + 2 * part, inside, 0.0)
    gradient = (l2 * weights - summed) / divisor
    if RULE == "adam":
        velocity += mean_share * (gradient - velocity)
        squares += squares_share * (gradient * gradient - squares)
        change = -pace * rate_factor * velocity / (tl.sqrt_rn(squares) + epsilon)
        tl.store(own + 2 * part, squares, inside)
    else:
        push = -pace * rate_factor * gradient
        velocity = momentum * velocity + push
        change = momentum * velocity + push if RULE == "nesterov" else velocity
    tl.store(own + part, velocity, inside)
    tl.store(own, weights + (change - rate * rate_factor * decay * weights), inside)
    tl.store(block_penalties + slot * tl.num_programs(0) + tl.program_id(0), tl.sum(l2 * weights * weights) / 2)
    tl.store(cursor, now + 1)
