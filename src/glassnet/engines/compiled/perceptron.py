"""One perceptron's epochs. `core.perceptron` is the plain version, without the pocket (Gallant, 1990)."""

from functools import cache
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.perceptron import TIE
from glassnet.engines.compiled.jit import compile_for, entry_point, inlined, kernel, source_digest
from glassnet.engines.compiled.machine import (
    Pointer,
    Record,
    absolute,
    copy,
    lanes,
    load,
    load_as_float64,
    pointer_at,
    spread,
    store,
    total,
    where,
)
from glassnet.engines.compiled.records import in_order
from glassnet.rows import Rows

_ADDRESSES = ("values", "starts", "columns", "targets", "order", "weights", "pocket", "survivor")
_COUNTS = ("rows", "inputs", "tries_every_update", "pocket_mistakes", "updates")
_JOB = np.dtype(
    [
        *((name, np.intp) for name in _ADDRESSES),
        *((name, np.int64) for name in _COUNTS),
        *((name, np.float64) for name in ("rate", "bias_rate")),
    ]
)
# Trying new weights on every row costs a pass over the data. It is done at every update if that is about this cheap.
_CHEAP_EPOCH = 4_000_000


class CompiledPerceptron:
    """`weights` ends with the bias, and changes in place. The pocket has the best weights that were tried.

    On large data, those tried are each epoch's last, and the ones that were right for longest in it.
    """

    def __init__(
        self, rows: Rows, targets: Array, weights: Array, rate: float, bias_rate: float, keeps_best: bool
    ) -> None:
        sparse = rows.sparse
        if targets.shape != (len(rows),) or weights.shape != (rows.width + 1,) or (sparse and rows.dense.size):
            raise ValueError("the rows must be all dense or all sparse, and match the targets and the weights")
        self.weights, self.pocket = weights.astype(np.float64), weights.astype(np.float64)
        self._arrays = {  # compiled code holds only their addresses, so this keeps them alive
            "values": sparse.values if sparse else rows.dense,
            "starts": sparse.starts if sparse else None,
            "columns": sparse.columns if sparse else None,
            "targets": targets.astype(np.uint8),
            "order": (order := np.arange(len(rows), dtype=np.int64)),
            "weights": self.weights,
            "pocket": self.pocket,
            "survivor": np.empty_like(self.weights),
        }
        one_pass = (len(sparse.values) if sparse else rows.dense.size) + 8 * len(rows) + rows.width
        fields = {
            **{name: 0 if array is None else array.ctypes.data for name, array in self._arrays.items()},
            "rows": len(rows),
            "inputs": rows.width,
            "tries_every_update": keeps_best and len(rows) * one_pass <= _CHEAP_EPOCH,
            "pocket_mistakes": len(rows) + 1 if keeps_best else 0,
            "updates": 0,
            "rate": rate,
            "bias_rate": bias_rate,
        }
        self._order, self._job = order, np.array([in_order(fields, _JOB)], _JOB)
        self._like = _compiled_for(rows.dense.dtype)

    @property
    def pocket_mistakes(self) -> int:
        return int(self._job["pocket_mistakes"][0])

    def epoch(self, random: np.random.Generator | None) -> tuple[int, bool]:
        """The number of updates, and whether the check pass then finds every row right. `random` shuffles the rows."""
        if random:
            self._order[:] = random.permutation(len(self._order))
        is_right = _epoch(self._job, self._like)
        return int(self._job["updates"][0]), bool(is_right)


@cache
def _compiled_for(dtype: np.dtype[Any]) -> Array:
    like = np.empty(1, dtype)
    compile_for(_epoch, np.empty(1, _JOB), like)
    return like


@inlined
def _error(job: Record, values: Pointer, weights: Pointer, row: int) -> int:
    """t − step(net)"""
    net, terms = 0.0, 0.0
    if job.starts:
        starts, columns = pointer_at(job.starts, np.int64), pointer_at(job.columns, np.int32)
        for entry in range(starts[row], starts[row + 1]):
            term = values[entry] * weights[columns[entry]]
            net, terms = net + term, terms + abs(term)
    else:
        inputs, whole = values + row * job.inputs, job.inputs & -lanes(weights)
        nets = sizes = spread(0.0, weights)
        for j in range(0, whole, lanes(weights)):
            products = load_as_float64(inputs + j) * load(weights + j)
            nets, sizes = nets + products, sizes + absolute(products)
        net, terms = total(nets), total(sizes)
        for j in range(whole, job.inputs):
            term = inputs[j] * weights[j]
            net, terms = net + term, terms + abs(term)
    bias = weights[job.inputs]
    return int(pointer_at(job.targets, np.uint8)[row]) - int(net + bias >= -TIE * (terms + abs(bias)))


@inlined
def _add(weights: Pointer, j: int, change: float) -> None:
    weight = weights[j] + change
    weights[j] = 0.0 if abs(weight) < TIE * abs(change) else weight


@kernel
def _try_for_pocket(job: Record, values: Pointer, weights: Pointer) -> bool:
    """Whether these weights get every row right."""
    mistakes = 0
    for row in range(job.rows):
        mistakes += _error(job, values, weights, row) != 0
        if mistakes > job.pocket_mistakes:
            return False
    job.pocket_mistakes = mistakes
    copy(pointer_at(job.pocket, weights), weights, job.inputs + 1)
    return mistakes == 0


def _define(digest: str) -> Any:
    def epoch(jobs: Array, like: Array) -> bool:
        digest  # noqa: B018 (part of the cache's key)
        job = jobs[0]
        values, order = pointer_at(job.values, like), pointer_at(job.order, np.int64)
        weights, survivor = pointer_at(job.weights, np.float64), pointer_at(job.survivor, np.float64)
        starts, columns = pointer_at(job.starts, np.int64), pointer_at(job.columns, np.int32)
        if job.pocket_mistakes > job.rows:  # the pocket is empty
            _try_for_pocket(job, values, weights)
        job.updates, streak, longest = 0, 0, 0
        for i in range(job.rows):
            row = order[i]
            error = _error(job, values, weights, row)
            if not error:
                streak += 1
                continue
            if streak > longest:
                longest = streak
                copy(survivor, weights, job.inputs + 1)
            job.updates, streak = job.updates + 1, 0
            if job.starts:
                for entry in range(starts[row], starts[row + 1]):
                    _add(weights, columns[entry], job.rate * error * values[entry])
            else:
                inputs, whole = values + row * job.inputs, job.inputs & -lanes(weights)
                for j in range(0, whole, lanes(weights)):
                    change = load_as_float64(inputs + j) * (job.rate * error)
                    moved = load(weights + j) + change
                    store(weights + j, where(absolute(moved) < absolute(change) * TIE, 0.0, moved))
                for j in range(whole, job.inputs):
                    _add(weights, j, job.rate * error * inputs[j])
            _add(weights, job.inputs, job.bias_rate * error)
            if job.tries_every_update:
                _try_for_pocket(job, values, weights)
        if longest and not job.tries_every_update:
            _try_for_pocket(job, values, survivor)
        return _try_for_pocket(job, values, weights)

    return entry_point(epoch)


_epoch = _define(source_digest() + str(TIE))
