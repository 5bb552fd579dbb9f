"""From a batch's summed gradient to new parameters. `core.updates` is the plain version."""

import math

from glassnet.engines.compiled.jit import kernel
from glassnet.engines.compiled.machine import Pointer, Record, lanes, load, spread, sqrt, store, total
from glassnet.engines.compiled.products import dot
from glassnet.engines.compiled.records import ADAM, GRADIENT, NESTEROV

# With a learned scale s on each input, the forward pass uses the first layer's weights as s·w. Dense and sparse inputs
# are then treated alike, and the scale's gradient needs no product of its own. That layer starts the memory, and its
# row of biases has no scale.


@kernel
def scale_weights(job: Record, first: Record, memory: Pointer) -> None:
    width, scaled, bias_row = first.width, memory + first.weights, first.inputs - 1
    for i in range(first.inputs + job.sparse_inputs):
        scale = 1.0 if i == bias_row else memory[job.input_scale + i - (i > bias_row)]
        for j in range(i * width, (i + 1) * width, lanes(memory)):
            store(scaled + j, load(memory + j) * scale)


@kernel
def split_scaled_gradient(job: Record, first: Record, memory: Pointer) -> None:
    """From the gradient g of s·w: ∂/∂s = Σ g·w along the row, and ∂/∂w = g·s."""
    width, gradient, bias_row = first.width, memory + job.gradient, first.inputs - 1
    for k in range(bias_row + job.sparse_inputs):
        row, scale = (k + (k >= bias_row)) * width, memory[job.input_scale + k]
        gradient[job.input_scale + k] = dot(gradient + row, memory + row, width)
        for j in range(row, row + width, lanes(memory)):
            store(gradient + j, load(gradient + j) * scale)


@kernel
def adam_corrections(job: Record) -> tuple[float, float]:
    """The factor on η, and the ε, with which m / (√v + ε) equals the bias-corrected step."""
    mean_share = 1 - math.pow(job.beta1, job.steps)
    root_share = math.sqrt(1 - math.pow(job.beta2, job.steps))
    return root_share / mean_share, job.epsilon if job.epsilon_hat else job.epsilon * root_share


@kernel
def update(
    job: Record, segment: Record, memory: Pointer, divisor: float, rate: float, corrections: tuple[float, float]
) -> float:
    """Finish a segment's gradient and, in training, take the step. Returns its L2 penalty from before the step."""
    gradient, velocity, squares = memory + job.gradient, memory + job.velocity, memory + job.squares
    rule, only_gradient = job.rule, job.operation == GRADIENT
    rate *= segment.rate_factor
    inverse, l2, shrink = 1 / divisor, segment.l2, rate * segment.decay
    momentum, beta1, beta2 = job.momentum, job.beta1, job.beta2
    adam_rate, epsilon = rate * corrections[0], corrections[1]
    sizes = spread(0.0, memory)
    for j in range(segment.start, segment.stop, lanes(memory)):
        w = load(memory + j)
        g = (load(gradient + j) + w * l2) * inverse
        sizes += w * w
        if only_gradient:
            store(gradient + j, g)
            continue
        if rule == ADAM:
            mean = load(velocity + j) * beta1 + g * (1 - beta1)
            square = load(squares + j) * beta2 + g * g * (1 - beta2)
            store(velocity + j, mean)
            store(squares + j, square)
            change = mean * -adam_rate / (sqrt(square) + epsilon)
        else:
            change = load(velocity + j) * momentum - g * rate
            store(velocity + j, change)
            if rule == NESTEROV:
                change = change * momentum - g * rate
        store(memory + j, w + (change - w * shrink))
    return float(l2 * total(sizes) / 2) if l2 else 0.0
