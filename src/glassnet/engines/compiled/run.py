"""The one compiled entry point: a loop over batches that allocates nothing and holds no Python lock."""

from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.engines.compiled.jit import entry_point, source_digest
from glassnet.engines.compiled.losses import measure
from glassnet.engines.compiled.machine import (
    FLUSH_SUBNORMALS,
    copy,
    float_mode,
    is_raised,
    lanes,
    pointer_at,
    set_float_mode,
    store,
)
from glassnet.engines.compiled.passes import activate, back_through_activation, gather, scramble, sparse_product
from glassnet.engines.compiled.products import compute_gradient, compute_nets, pass_errors_down
from glassnet.engines.compiled.records import ADAM, FORWARD, HALF_SSE, SSE, TRAIN
from glassnet.engines.compiled.updates import adam_corrections, scale_weights, split_scaled_gradient, update


def _define(digest: str) -> Any:
    # One function, because Numba optimises a kernel again inside each of its callers, which costs compile time.
    def run(jobs: Array, layers: Array, segments: Array, workspace: Array) -> None:
        digest  # noqa: B018 (part of the cache's key)
        job, first, last = jobs[0], layers[0], layers[len(layers) - 1]
        memory, training = pointer_at(workspace.ctypes.data, workspace), job.operation == TRAIN
        order, sample_weights = pointer_at(job.order, np.int64), pointer_at(job.sample_weights, memory)
        callers_mode = float_mode()
        set_float_mode(callers_mode | FLUSH_SUBNORMALS)

        for batch_start in range(0, job.rows, job.batch_size):
            batch_rows = min(job.batch_size, job.rows - batch_start)
            batch_weight = float(batch_rows)
            if job.sample_weights:
                batch_weight = 0.0
                for i in range(batch_start, batch_start + batch_rows):
                    batch_weight += sample_weights[order[i]]
                if batch_weight == 0:
                    continue
            if job.input_scale:
                scale_weights(job, first, memory)
            step_key = scramble(scramble(job.seed) + job.steps)
            loss = 0.0

            for block_start in range(0, batch_rows, job.block_size):
                if is_raised(pointer_at(job.stop_flag, np.uint8)):
                    set_float_mode(callers_mode)
                    return
                rows, block = min(job.block_size, batch_rows - block_start), order + (batch_start + block_start)

                # Forward.
                gather(job, first, memory, block, rows)
                for index in range(len(layers)):
                    layer = layers[index]
                    compute_nets(job, layer, memory, rows)
                    if index == 0 and job.sparse_inputs:
                        sparse_product(job, first, memory, block, rows, np.False_)
                    drop_below = layer.drop_below if training else 0
                    activate(layer, memory, rows, drop_below, scramble(step_key + index), block_start)
                if job.operation == FORWARD:
                    out = pointer_at(job.nets_out, memory) + block_start * last.neurons
                    for i in range(rows):
                        copy(out + i * last.neurons, memory + (last.net + i * last.stride), last.neurons)
                    continue

                # Backward, adding to the gradient of the batch's earlier blocks.
                loss += measure(job, last, memory, block, rows)
                for index in range(len(layers) - 1, -1, -1):
                    layer = layers[index]
                    if index < len(layers) - 1 or job.loss == HALF_SSE or job.loss == SSE:
                        back_through_activation(layer, memory, rows)
                    compute_gradient(job, layer, memory, rows, block_start > 0)
                    if index > 0:
                        pass_errors_down(job, layer, layers[index - 1], memory, rows)
                if job.sparse_inputs:
                    if block_start == 0:
                        table = memory + (first.gradient + first.inputs * first.width)
                        for j in range(0, job.sparse_inputs * first.width, lanes(memory)):
                            store(table + j, 0.0)
                    sparse_product(job, first, memory, block, rows, np.True_)
            if job.operation == FORWARD:
                continue

            # Update.
            if job.input_scale:
                split_scaled_gradient(job, first, memory)
            job.steps += 1
            rate = pointer_at(job.rates, np.float64)[batch_start // job.batch_size] if training else 0.0
            corrections = adam_corrections(job) if job.rule == ADAM else (1.0, 0.0)
            penalty, divisor = 0.0, batch_weight if job.averages else 1.0
            for index in range(len(segments)):
                penalty += update(job, segments[index], memory, divisor, rate, corrections)
            job.rows_counted += batch_rows
            job.loss_total += loss / batch_weight * batch_rows
            job.penalty_total += penalty / batch_weight * batch_rows

        set_float_mode(callers_mode)

    return entry_point(run)


run = _define(source_digest())
