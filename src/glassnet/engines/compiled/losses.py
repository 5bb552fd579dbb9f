"""A block's loss, and its gradient at the output layer. `core.losses` is the plain version."""

import math

import numpy as np

from glassnet.engines.compiled.jit import kernel
from glassnet.engines.compiled.machine import Pointer, Record, pointer_at
from glassnet.engines.compiled.records import BINARY_CROSS_ENTROPY, CROSS_ENTROPY, POISSON, SSE


@kernel
def measure(job: Record, last: Record, memory: Pointer, order: Pointer, rows: int) -> float:
    """The weighted sum of the rows' losses. Leaves ∂loss/∂net over the nets, or for squared error ∂loss/∂output."""
    loss, neurons, share, floor = job.loss, last.neurons, job.target_share, job.target_floor
    targets, classes = pointer_at(job.targets, memory), pointer_at(job.classes, np.int32)
    weights, target = pointer_at(job.sample_weights, memory), memory + job.target_row
    loss_sum = 0.0
    for i in range(rows):
        row = order[i]
        net, output = memory + (last.net + i * last.stride), memory + (last.output + i * last.stride)
        weight = weights[row] if job.sample_weights else 1.0
        if job.emphasis:
            weight *= pointer_at(job.emphasis, memory)[row]
        target_sum, peak, peak_output = 0.0, -math.inf, 0.0
        for j in range(neurons):
            target[j] = share * (targets[row * neurons + j] if job.targets else j == classes[row]) + floor
            target_sum += target[j]
            peak, peak_output = max(net[j], peak), max(output[j], peak_output)
        # ln Σ e^net, from the largest output, which cannot have underflowed.
        log_sum = peak - math.log(peak_output) if loss == CROSS_ENTROPY else 0.0
        row_loss = 0.0
        for j in range(neurons):
            z, o, t = net[j], output[j], target[j]
            slope = o - t
            if loss == CROSS_ENTROPY:
                row_loss += t * (log_sum - z)
                slope = o * target_sum - t
            elif loss == BINARY_CROSS_ENTROPY:
                row_loss += max(z, 0.0) - t * z - math.log(o if z > 0 else 1 - o)  # the one that is at least ½
            elif loss == POISSON:
                row_loss += (t * (math.log(t) - z) if t > 0 else 0.0) - t + o
            elif loss == SSE:
                row_loss += slope * slope
                slope = slope * 2
            else:
                row_loss += slope * slope / 2
            net[j] = slope * weight
        loss_sum += weight * row_loss
    return loss_sum
