"""Steps for only those sparse inputs that a batch has. The others take all that they missed when next they are needed.

With no gradient, a step is linear in the weight and in its direction, which is the velocity or Adam's m / (√v + ε). So
two probes are started at each step, and take every later one with no gradient: a weight of 1 at rest, and a weight of 0
whose velocity and squares are 1. They show what any weight that has been idle since then has missed. That is exact,
except that it has Adam's ε shrink with √v meanwhile.
"""

import numpy as np

from glassnet.core import Array
from glassnet.engines.compiled.jit import inlined, kernel, variable
from glassnet.engines.compiled.lookups import entries_of, fetch_entries
from glassnet.engines.compiled.machine import Pointer, Record, lanes, load, pointer_at, prefetch, sqrt, store
from glassnet.engines.compiled.records import ADAM, INPUT_SCALE, WEIGHTS
from glassnet.engines.compiled.updates import Step, split_scaled_gradient, update

_ROWS_AHEAD = 3  # of a list: how early their weights are asked for


@kernel
def learn_lazily(
    job: Record, groups: Array, layer: Record, strip: Record, memory: Pointer, batch: int, step: Step
) -> None:
    """Take this batch's step in a strip's rows, and then bring up to date those that the next batch has, or all."""
    steps_taken = pointer_at(job.steps_taken, np.int32)
    listed = pointer_at(job.listed, np.int32) + (strip.first + strip.number)
    stride, width, now, one = layer.weight_stride, layer.width, batch + 1, variable(1)
    count = _list_rows(job, strip, memory, listed, batch)
    for index in range(count):
        steps_taken[listed[index]] = now
        at = layer.start + listed[index] * stride
        gradient = memory + (job.gradient + at)
        if layer.has_scale:
            split_scaled_gradient(layer, memory + at, gradient, one)
            source = gradient + width, stride, memory + job.one, variable(0)
            update(job, groups[INPUT_SCALE], memory, (at + width, one, one, stride), source, step)
        source = gradient, stride, memory + job.one, variable(0)
        update(job, groups[WEIGHTS], memory, (at, one, width, stride), source, step)
        for j in range(0, width, lanes(memory)):
            store(gradient + j, 0.0)

    probes = job.probes + 4 * job.lazy_steps * strip.number
    scale_probes = probes + 2 * job.lazy_steps
    _advance(job, groups[WEIGHTS], memory, probes, batch, step)
    _advance(job, groups[INPUT_SCALE], memory, scale_probes, batch, step)

    is_last = now * job.batch_size >= job.rows
    count = strip.stop - strip.first if is_last else _list_rows(job, strip, memory, listed, now)
    for index in range(count):
        row = strip.first + index if is_last else listed[index]
        if not is_last:
            _fetch_row(job, layer, memory, listed[min(index + _ROWS_AHEAD, count - 1)])
        if steps_taken[row] < now:
            at = layer.start + row * stride
            _catch_up(job, memory, at, width, probes + 2 * steps_taken[row], step[3])
            if layer.has_scale:
                _catch_up(job, memory, at + width, one, scale_probes + 2 * steps_taken[row], step[3])
        steps_taken[row] = 0 if is_last else now


@kernel
def _list_rows(job: Record, strip: Record, memory: Pointer, listed: Pointer, batch: int) -> int:
    """List once each of the strip's rows that a batch has, and return how many. It may write one more."""
    columns, marks, count = pointer_at(job.sparse_columns, np.int32), pointer_at(job.marks, np.int32), 0
    for place in range(batch * job.batch_size, min((batch + 1) * job.batch_size, job.rows)):
        fetch_entries(job, memory, place)
        begin, stop = entries_of(job, place)
        for entry in range(begin, stop):
            row = job.first_sparse + columns[entry]
            if strip.first <= row < strip.stop:
                listed[count] = row
                count += 1 - marks[row]
                marks[row] = 1
    for index in range(count):
        marks[listed[index]] = 0
    return count


@inlined
def _fetch_row(job: Record, layer: Record, memory: Pointer, row: int) -> None:
    start = layer.start + row * layer.weight_stride
    for at in range(start, start + layer.width + layer.has_scale, lanes(memory)):
        prefetch(memory + at)
        prefetch(memory + (job.velocity + at))
        prefetch(memory + (job.squares + at))
        prefetch(memory + (job.gradient + at))


@inlined
def _advance(job: Record, group: Record, memory: Pointer, probes: int, batch: int, step: Step) -> None:
    """Start this step's pair of probes, and take the step in all so far."""
    for is_moving in range(2):
        at = probes + 2 * batch + is_moving
        memory[at] = 1 - is_moving
        memory[job.velocity + at] = is_moving
        memory[job.squares + at] = 1
    no_gradient = memory, variable(0), memory + (job.one + 1), variable(0)
    update(job, group, memory, (probes, variable(1), 2 * batch + 2, variable(0)), no_gradient, step)


@inlined
def _catch_up(job: Record, memory: Pointer, start: int, count: int, pair: int, epsilon: float) -> None:
    """Do to some parameters what their idle steps have done to a pair of probes."""
    velocity, squares, is_adam = memory + job.velocity, memory + job.squares, job.rule == ADAM
    kept, moved, velocity_kept, squares_kept = memory[pair], memory[pair + 1], velocity[pair + 1], squares[pair + 1]
    for at in range(start, start + count, lanes(memory)):
        direction = load(velocity + at)
        store(velocity + at, direction * velocity_kept)
        if is_adam:
            direction = direction / (sqrt(load(squares + at)) + epsilon)
            store(squares + at, load(squares + at) * squares_kept)
        store(memory + at, load(memory + at) * kept + direction * moved)
