"""The one compiled entry point: a loop over batches that allocates nothing and holds no Python lock."""

from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.engines.compiled.activations import scramble
from glassnet.engines.compiled.jit import entry_point, source_digest, variable
from glassnet.engines.compiled.lazy import learn_lazily
from glassnet.engines.compiled.lookups import scatter
from glassnet.engines.compiled.machine import FLUSH_SUBNORMALS, float_mode, lanes, pointer_at, set_float_mode
from glassnet.engines.compiled.passes import backward, forward
from glassnet.engines.compiled.records import ADAM, DENSE, FORWARD, LAZY, TRAIN
from glassnet.engines.compiled.team import APART, claim, finish_phase, is_stopped
from glassnet.engines.compiled.tiles import ADD, REPLACE
from glassnet.engines.compiled.updates import (
    adam_corrections,
    find_gradient,
    gather_gradient,
    gradient_source,
    learn,
    refresh,
)

# A block's phases. Their tasks are strips of weights, chunks of rows, columns of the first layer, and strips again.
_PREPARE, _PASS, _SCATTER, _LEARN = range(4)
SCATTER_VECTORS = 8


def _define(digest: str) -> Any:
    # One function, because Numba optimises a kernel again inside each of its callers, which costs compile time.
    def run(jobs: Array, layers: Array, strips: Array, groups: Array, workspace: Array, thread: int) -> tuple[int, int]:
        """Each thread of the job calls this. Returns the optimiser's steps, and the rows that counted."""
        digest  # noqa: B018 (part of the cache's key)
        job, memory = jobs[0], pointer_at(workspace.ctypes.data, workspace)
        order, sample_weights = pointer_at(job.order, np.int64), pointer_at(job.sample_weights, memory)
        scratch, across = memory + (job.scratch + thread * job.scratch_size), SCATTER_VECTORS * lanes(memory)
        strip_scratch = scratch + 3 * layers[len(layers) - 1].width * lanes(memory)
        steps, rows_counted, phase, due, batch, seed_key = job.steps, 0, 0, 0, -1, scramble(job.seed)
        full_chunks = -(-job.block_size // job.chunk_size)
        callers_mode = float_mode()
        set_float_mode(callers_mode | FLUSH_SUBNORMALS)

        for batch_start in range(0, job.rows, job.batch_size):
            batch, batch_rows = batch + 1, min(job.batch_size, job.rows - batch_start)
            batch_weight = float(batch_rows)
            if job.sample_weights:
                batch_weight = 0.0
                for i in range(batch_start, batch_start + batch_rows):
                    batch_weight += sample_weights[order[i]]
                if batch_weight == 0:
                    continue
            inverse, key = 1 / batch_weight, scramble(seed_key + steps)
            steps, rows_counted, loss_factor = steps + 1, rows_counted + batch_rows, batch_rows * inverse
            rate = pointer_at(job.rates, np.float64)[batch] if job.operation == TRAIN else 0.0
            adam_factor, epsilon = adam_corrections(job, steps) if job.rule == ADAM else (1.0, 0.0)
            step = inverse if job.averages else 1.0, rate, adam_factor, epsilon

            in_batch = 0
            while in_batch < batch_rows:
                start, rows = batch_start + in_batch, min(job.block_size, batch_rows - in_batch)
                mode = variable(ADD if in_batch else REPLACE)
                for kind in range(_PASS if phase else _PREPARE, (_PASS if job.operation == FORWARD else _LEARN) + 1):
                    if is_stopped(job):
                        set_float_mode(callers_mode)
                        return steps - 1, rows_counted
                    tasks = len(strips)
                    if kind == _PASS:
                        tasks = full_chunks if rows == job.block_size else -(-rows // job.chunk_size)
                    elif kind == _SCATTER:
                        if not job.sparse_inputs:
                            continue
                        tasks = -(-layers[0].width // across)
                    phase, due, done = phase + 1, due + tasks, 0

                    for turn in range(tasks):
                        task = claim(job, thread, phase, turn, tasks)
                        if task < 0:
                            continue
                        done += 1
                        if kind == _PASS:
                            skipped, first = task * job.chunk_size, task * job.chunk_pitch
                            count = min(job.chunk_size, rows - skipped)
                            forward(job, layers, memory, start + skipped, first, count, key, in_batch + skipped)
                            if job.operation == FORWARD:
                                continue
                            backward(job, layers, memory, scratch, start + skipped, first, count, loss_factor)
                            for index in range(len(strips) if job.partial_size else 0):
                                own = memory + (job.gradient + task * job.partial_size)
                                find_gradient(
                                    layers[strips[index].layer], strips[index], memory, own, first, count, mode
                                )
                            continue
                        if kind == _SCATTER:
                            left, right = task * across, min(layers[0].width, (task + 1) * across)
                            scatter(job, layers[0], memory, start, rows, left, right)
                            continue
                        strip = strips[task]
                        layer = layers[strip.layer]
                        if strip.kind == LAZY:
                            if kind == _LEARN and in_batch + rows == batch_rows:
                                learn_lazily(job, groups, layer, strip, memory, batch, step)
                            continue
                        if kind == _LEARN:
                            source = gradient_source(job, layer, strip, memory, strip_scratch, start, rows, mode)
                            if in_batch + rows < batch_rows:
                                continue
                            if job.partial_size or layer.is_narrow:
                                chunks = -(-min(batch_rows, job.block_size) // job.chunk_size)
                                gather_gradient(job, layer, strip, memory, chunks)
                            penalty = learn(job, groups, layer, strip, memory, source, step)
                            pointer_at(job.penalties, np.float64)[APART * task] += penalty * loss_factor
                        has_copies = layer.transposed or layer.has_scale or strip.kind != DENSE
                        if (has_copies or layer.pair) and (kind == _PREPARE or job.operation == TRAIN):
                            refresh(job, layer, strip, memory)
                    finish_phase(job, done, due)
                in_batch += rows

        set_float_mode(callers_mode)
        return steps, rows_counted

    return entry_point(run)


run = _define(source_digest())
