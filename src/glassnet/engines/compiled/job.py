"""One operation on one member: fill a workspace, describe the work in a record, run, and read the results back."""

import math
import time
from functools import lru_cache
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.losses import smoothed
from glassnet.engines.compiled import records, team
from glassnet.engines.compiled.binned_rows import BinnedRows, binned
from glassnet.engines.compiled.layout import BLOCK_ROWS, Design, Layout
from glassnet.engines.compiled.run import run
from glassnet.engines.compiled.workspace import Workspace
from glassnet.engines.contract import Examples, Loss, Member

_GIVE_WAY = team.give_way_address()
# In multiply-adds: what a thread must get of each block to be worth waiting for, and what updating a parameter costs.
_SHARE_OF_BLOCK, _UPDATE_WORK = 300_000, 40
_LAZY_FROM = 4  # sparse inputs for each row of a batch; with fewer, it is quicker for all to take every step
_PROBED_STEPS = 256  # at a time, so that calls of about the same length share a layout

_layout = lru_cache(maxsize=64)(Layout)  # `partial_fit` asks for the same one at every call


def design_for(operation: int, member: Member, rows: int, threads: int, bfloat16: bool = False) -> Design:
    parameters = member.parameters
    batch_size = min(member.batch_size, rows) if operation == records.TRAIN else rows
    dense, sizes = member.examples.rows.dense.shape[1], parameters.sizes
    bins = _bins_of(member.examples)
    count = sum(weights.size for weights in parameters.weights)
    multiplied = count - (sizes[0] - (bins.plain.shape[1] if bins else dense)) * sizes[1]
    work = multiplied * min(batch_size, BLOCK_ROWS) * 3 + count * _UPDATE_WORK
    is_lazy = operation == records.TRAIN and _gains_by_waiting(member, batch_size, rows)
    return Design(
        parameters.dtype,
        batch_size,
        max(1, min(threads, work // _SHARE_OF_BLOCK)),
        operation != records.FORWARD,
        dense,
        tuple(sizes),
        tuple([layer.activation for layer in parameters.layers]),
        tuple([biases is not None for biases in parameters.biases]),
        parameters.input_scale is not None,
        tuple(member.dropout),
        bins.runs if bins else (),
        -(-rows // (batch_size * _PROBED_STEPS)) * _PROBED_STEPS if is_lazy else 0,
        bfloat16 and operation == records.TRAIN and parameters.dtype == np.float32,
    )


def _bins_of(examples: Examples) -> BinnedRows | None:
    return binned(examples.rows) if examples.has_bins else None


def _gains_by_waiting(member: Member, batch_size: int, rows: int) -> bool:
    """Return whether to be lazy. A penalty is a gradient for every weight, and with sample weights a step may lapse."""
    examples = member.examples
    if not member.is_lazy or any(member.objective.l2) or examples.weights is not None:
        return False
    width = examples.rows.sparse.width if examples.rows.sparse else 0
    # Each step moves the probes of all the steps before it, so very many cost more than the weights that they spare.
    return width > _LAZY_FROM * batch_size and width * member.parameters.sizes[1] > rows / batch_size


class Job:
    """All that stays the same from epoch to epoch. On small data, setting that up takes longer than running it.

    Call `begin`, then `work` once for each of the design's threads, and then `result`.
    """

    def __init__(self, operation: int, member: Member, design: Design) -> None:
        self.operation, self.design, self._workspace = operation, design, Workspace(layout := _layout(design))
        examples, objective, rule, sparse = member.examples, member.objective, member.rule, member.examples.rows.sparse
        self._state_parts = ("velocity", "squares") if rule.name == "adam" else ("velocity",)
        has_classes, loss_count = examples.targets.ndim == 1, layout.buffer_rows // layout.lanes
        tasks = len(layout.strips) + loss_count + layout.plans[0]["width"] // layout.lanes
        # What the threads write, a cache line apart: the stop flag, the tasks done, the claims, and then the totals.
        self._shared = np.zeros((3 + tasks + loss_count + len(layout.strips), team.APART), np.int64)[1:, 0]
        self.stop_flag, self._claims = self._shared[:1], self._shared[1 : 2 + tasks]
        self._totals = self._shared[2 + tasks :].view(np.float64)
        self._losses, self._penalties = self._totals[:loss_count], self._totals[loss_count:]
        bins = _bins_of(examples)
        by_row = np.zeros((3, layout.plans[0]["rows"] + design.threads if design.lazy_steps else 0), np.int32)
        self._arrays = {  # compiled code holds only their addresses, so this keeps them alive
            "dense": bins.plain if bins else examples.rows.dense,
            **{name: getattr(bins, name, None) for name in ("edges", "shares", "lows", "rises")},
            "sparse_starts": sparse.starts if sparse else None,
            "sparse_columns": sparse.columns if sparse else None,
            "sparse_values": sparse.values if sparse else None,
            "targets": None if has_classes else examples.targets,
            "classes": examples.targets if has_classes else None,
            "sample_weights": None if operation == records.FORWARD else examples.weights,
            "loss_weights": examples.loss_weights,
            "stop_flag": self.stop_flag,
            "claims": self._claims,
            "losses": self._losses,
            "penalties": self._penalties,
            **dict(zip(("steps_taken", "marks", "listed"), by_row, strict=True)),
        }
        fields = {
            **{name: 0 if array is None else array.ctypes.data for name, array in self._arrays.items()},
            **dict.fromkeys(("order", "rates", "nets_out", "rows", "steps"), 0),  # `begin` sets these
            **layout.fields,
            "operation": operation,
            "give_way": _GIVE_WAY,
            "loss": records.LOSS_CODES[objective.loss],
            "quantile": objective.quantile,
            "averages": objective.reduction == "mean",
            "target_share": 1 - objective.label_smoothing,
            "target_floor": smoothed(np.zeros(design.sizes[-1]), objective.label_smoothing, objective.loss)[0],
            "rule": records.RULE_CODES[rule.name],
            "momentum": rule.momentum,
            "beta1": rule.beta1,
            "beta2": rule.beta2,
            "epsilon": rule.epsilon,
            "epsilon_hat": rule.epsilon_hat,
            "seed": member.seed,
        }
        record = np.array([records.in_order(fields, records.JOB)], records.JOB)
        groups = np.array(list(zip(rule.rate_factor, objective.l2, rule.decay, strict=True)), records.GROUP)
        self._record, self._arguments = (
            record[0],
            (record, layout.layers, layout.strips, groups, self._workspace.memory),
        )

    def begin(self, member: Member, order: Array, rates: Array | None) -> None:
        self._member, record = member, self._record
        self._order = np.ascontiguousarray(order, np.int64)
        record["order"], record["rows"], record["steps"] = self._order.ctypes.data, len(order), member.state.steps
        if rates is not None:
            self._rates = np.ascontiguousarray(rates, np.float64)
            record["rates"] = self._rates.ctypes.data
            for part in self._state_parts:
                self._workspace.write(getattr(member.state, part), part)
        if self.operation == records.FORWARD:
            self._nets = np.empty((len(order), self.design.sizes[-1]), self.design.dtype)
            record["nets_out"] = self._nets.ctypes.data
        self._shared.fill(0)
        self._workspace.write(member.parameters)

    def work(self, thread: int) -> float:
        """Returns the processor time that it took."""
        start = time.thread_time()
        self._outcome = run(*self._arguments, thread)
        return time.thread_time() - start

    @property
    def may_be_reused(self) -> bool:
        """After a loss or a rate that overflowed, there may be NaNs in the workspace's padding."""
        return math.isfinite(sum(self._totals.tolist())) and (
            self.operation != records.TRAIN or self._rates.max() < 1e30
        )

    def result(self) -> Any:
        """What the engine's operation of this name returns."""
        if self.operation == records.FORWARD:
            return self._nets
        steps, rows = self._outcome
        penalty = sum(sorted(self._penalties.tolist()))  # the strips' own order depends on the threads
        loss = Loss(sum(self._losses.tolist()) / max(rows, 1), penalty / max(rows, 1))
        if self.operation == records.GRADIENT:
            gradient = self._member.parameters.map(np.empty_like if rows else np.zeros_like)
            if rows:
                self._workspace.read(gradient, "gradient")
            return loss, gradient
        state = self._member.state
        self._workspace.read(self._member.parameters)
        for part in self._state_parts:
            setattr(state, part, self._workspace.lend(getattr(state, part), part))
        state.steps = steps
        return loss
