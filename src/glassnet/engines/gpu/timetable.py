"""Which rows each step takes and with which coefficients, worked out in NumPy ahead of the steps.

A turn is what the device does at once: a batch of every member, or one piece of batches that are too large for that.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.descent import Objective
from glassnet.core.updates import UpdateRule
from glassnet.engines.contract import Loss, Member
from glassnet.engines.gpu.stack import Architecture
from glassnet.engines.masks import layer_key

# The most numbers in a turn's rows and neurons, and in a block's inputs and targets.
TURN_NUMBERS, BLOCK_NUMBERS = 2**26, 2**25
# In multiply-adds of the forward pass: the most between two chances for Ctrl-C, and what updating a weight counts as.
_MOST_WORK, _UPDATE_WORK = 2**36, 100
MOST_TURNS = 2048


class Coefficients(NamedTuple):
    """What changes from step to step, in the order of the last axis of `Timetable.coefficients`."""

    is_live: Any  # 1, or 0 for a member that has run out of batches before the others
    divisor: Any  # of the gradient
    rate: Any
    pace: Any  # the rate, with Adam's corrections
    epsilon: Any  # likewise


class Design(NamedTuple):
    """All that a workspace is built for. The examples are no part of it, so new ones need no new graph."""

    architecture: Architecture
    members: int
    batch_size: int
    objective: Objective
    rule: UpdateRule | None  # None to find a gradient and take no step
    dropout: tuple[float, ...]

    @property
    def parts(self) -> int:
        """Of its `Stack`."""
        return 1 if not self.rule else 3 if self.rule.name == "adam" else 2

    @property
    def pieces(self) -> int:
        """Turns in a step."""
        return -(-self.batch_size // most_rows(self.architecture, self.members))

    @property
    def rows(self) -> int:
        """Of each member in a turn."""
        return -(-self.batch_size // self.pieces)

    @property
    def turns(self) -> int:
        """In a block."""
        sizes, rows = self.architecture.sizes, self.rows
        numbers = self.members * rows * (sizes[0] + 2 * sizes[-1])
        work = self.members * (rows + _UPDATE_WORK) * self.architecture.weight_count
        return max(1, min(MOST_TURNS if self.rule else self.pieces, BLOCK_NUMBERS // numbers, _MOST_WORK // work))


def most_rows(architecture: Architecture, members: int) -> int:
    """That each member may have in a turn."""
    return max(1, min(TURN_NUMBERS // sum(architecture.sizes), _MOST_WORK // architecture.weight_count) // members)


class Timetable:
    """Arrays are indexed [turn][member]. Short batches, and members with fewer, are filled with rows that count 0."""

    def __init__(
        self, design: Design, members: Sequence[Member], orders: Sequence[Array], rates: Sequence[Array]
    ) -> None:
        self._design, dtype, pieces, rows = design, design.architecture.dtype, design.pieces, design.rows
        shape = max(map(len, rates)), pieces, len(members)
        self.rows: Array = np.empty((*shape, rows), np.int64)
        self.factors: Array = np.zeros((*shape, rows), dtype)
        self.coefficients: Array = np.empty((*shape, len(Coefficients._fields)), dtype)
        self.coefficients[...] = Coefficients(is_live=0, divisor=1, rate=0, pace=0, epsilon=1)
        self.keys: Array = np.zeros((*shape, len(design.dropout)), np.int64)  # for the dropout masks
        self._shares: Array = np.zeros(shape)  # of each batch's totals in the call's loss
        self.steps = [self._enter(index, *each) for index, each in enumerate(zip(members, orders, rates, strict=True))]
        self.turns = max(self.steps) * pieces
        self.rows, self.factors, self.coefficients, self.keys, self._shares = (
            array.reshape(shape[0] * pieces, *array.shape[2:])[: self.turns]
            for array in (self.rows, self.factors, self.coefficients, self.keys, self._shares)
        )

    def losses(self, totals: Array) -> list[Loss]:
        """From the loss and the penalty that each turn found, as (2, turns, members)."""
        sums = np.einsum("ktm,tm->mk", np.where(self._shares > 0, totals, 0), self._shares)
        return [Loss(*pair) for pair in sums.tolist()]

    @np.errstate(over="ignore")  # a rate that overflows shows in the loss, which the caller judges
    def _enter(self, index: int, member: Member, order: Array, rates: Array) -> int:
        """Returns the member's number of steps."""
        design, examples = self._design, member.examples
        weights = np.ones(len(order), self.factors.dtype) if examples.weights is None else examples.weights[order]
        factors = weights if examples.loss_weights is None else weights * examples.loss_weights[order]
        starts = np.arange(0, len(order), design.batch_size)
        sizes = np.minimum(design.batch_size, len(order) - starts)
        totals = sizes if examples.weights is None else np.add.reduceat(weights, starts, dtype=np.float64)
        taken = np.flatnonzero(totals)  # a batch with no weight is passed over
        sizes, totals, rates, steps = sizes[taken], totals[taken], rates[taken].astype(float), len(taken)
        kept = taken if steps < len(starts) else slice(None)  # a slice makes no copy

        self.rows[:steps, :, index] = self._in_pieces(order, order[-1])[kept]
        self.rows[steps:, :, index] = order[-1]
        self.factors[:steps, :, index] = self._in_pieces(factors, 0)[kept]
        self._shares[:steps, :, index] = (sizes / totals / sizes.sum())[:, None]

        counts = member.state.steps + np.arange(steps)  # of the steps before each
        boost, epsilon = _adam_corrections(member.rule, counts + 1)
        divisor = totals if design.objective.reduction == "mean" else 1
        for column, values in enumerate(Coefficients(1, divisor, rates, rates * boost, epsilon)):
            self.coefficients[:steps, -1, index, column] = values
        if design.dropout:
            keys = layer_key(member.seed, counts[:, None, None], np.arange(len(design.dropout)))
            self.keys[:steps, :, index] = keys + np.arange(design.pieces)[:, None] * design.rows
        return steps

    def _in_pieces(self, values: Array, filler: float) -> Array:
        """As (batches, pieces, rows)."""
        size, (_, pieces, _, rows) = self._design.batch_size, self.rows.shape
        whole, rest = divmod(len(values), size)
        grid = np.empty((whole + (rest > 0), pieces * rows), values.dtype)
        grid[:whole, size:] = grid[whole:] = filler
        grid[:whole, :size] = values[: whole * size].reshape(whole, size)
        grid[whole:, :rest] = values[whole * size :]
        return grid.reshape(-1, pieces, rows)


def _adam_corrections(rule: UpdateRule, steps: Array) -> tuple[Array | float, Array | float]:
    """The factor b and the ε′ for which `core`'s η·m̂ / (√v̂ + ε) is η·b·m / (√v + ε′)."""
    if rule.name != "adam":
        return 1, 1
    root = np.sqrt(1 - float(rule.beta2) ** steps)
    return root / (1 - float(rule.beta1) ** steps), rule.epsilon * (1 if rule.epsilon_hat else root)
