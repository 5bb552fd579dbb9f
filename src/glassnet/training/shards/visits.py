"""A round of training for members that are away from their run: all that travels to a shard, and all that returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.updates import OptimiserState
from glassnet.engines.contract import Engine, Examples, Loss
from glassnet.rows import Rows
from glassnet.training.loop import Run, train_epoch
from glassnet.training.tabular.inputs import View

_NO_EXAMPLES = Examples(Rows(np.empty((0, 0), np.float32)), np.empty(0, np.int32))


@dataclass(frozen=True, eq=False)
class Prepared:
    """A shard as members read it."""

    examples: Examples
    plain: View  # less the ramps, as half of the members read it at every visit
    rows_by_fold: list[Array]  # that a member which holds out the fold may learn from

    def __sizeof__(self) -> int:
        """Dask goes by this in deciding what to spill, and what is too large to move."""
        rows = self.examples.rows
        sparse = [rows.sparse.starts, rows.sparse.columns, rows.sparse.values] if rows.sparse else []
        dense = [rows.dense] if self.plain.rows is rows else [rows.dense, self.plain.rows.dense]
        return sum(array.nbytes for array in (*dense, self.examples.targets, *sparse, *self.rows_by_fold))

    def only(self, used: Array) -> Examples:
        rows = self.plain.rows if np.array_equal(used, self.plain.used) else self.examples.rows.only(used)
        return replace(self.examples, rows=rows)


@dataclass(frozen=True, eq=False)
class Guest:
    run: Run  # with no rows
    used: Array  # of the dense inputs
    fold: int

    @classmethod
    def of(cls, run: Run, used: Array, fold: int) -> "Guest":
        member = replace(run.member, examples=_NO_EXAMPLES)
        return cls(replace(run, member=member, rows=run.rows[:0], shuffle=np.asarray, losses=[]), used, fold)

    def arrived_at(self, shard: Prepared) -> Run:
        """It has copies of the weights and its own row order, so that a visit which is repeated ends the same."""
        member, state = self.run.member, self.run.member.state
        member = replace(
            member,
            parameters=member.parameters.map(np.copy),
            state=OptimiserState(state.velocity.map(np.copy), state.squares.map(np.copy), state.steps),
            examples=shard.only(self.used),
        )
        shuffle = np.random.default_rng([member.seed, self.run.epoch]).permutation
        return replace(self.run, member=member, rows=shard.rows_by_fold[self.fold], shuffle=shuffle)


class Outcome(NamedTuple):
    parameters: Parameters
    state: OptimiserState
    loss: Loss


def visit(engine: Engine, guests: Sequence[Guest], shards: Sequence[Prepared]) -> list[Outcome]:
    runs = [guest.arrived_at(shard) for guest, shard in zip(guests, shards, strict=True)]
    busy = [run for run in runs if len(run.rows)]
    losses = dict(zip(busy, train_epoch(engine, busy) if busy else [], strict=True))
    return [Outcome(run.member.parameters, run.member.state, losses.get(run, Loss(0, 0))) for run in runs]
