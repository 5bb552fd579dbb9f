"""One member's round on one shard: all that travels to the shard, and all that returns."""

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

_NO_EXAMPLES = Examples(Rows(np.empty((0, 0), np.float32)), np.empty(0, np.int32))


@dataclass(frozen=True, eq=False)
class EncodedShard:
    """A shard as the members read it."""

    examples: Examples  # with every input
    # Half of the members read the inputs without the bins in every round, so those are kept ready.
    inputs_without_bins: Array
    rows_without_bins: Rows
    training_rows: list[Array]  # for each validation fold, the rows that are not in it

    def __sizeof__(self) -> int:
        """Dask goes by this in deciding what to spill, and what is too large to move."""
        rows = self.examples.rows
        arrays = [rows.dense, self.examples.targets, *self.training_rows]
        if self.rows_without_bins is not rows:
            arrays.append(self.rows_without_bins.dense)
        if rows.sparse:
            arrays += [rows.sparse.starts, rows.sparse.columns, rows.sparse.values]
        return sum(array.nbytes for array in arrays)

    def examples_with(self, selected_inputs: Array) -> Examples:
        if np.array_equal(selected_inputs, self.inputs_without_bins):
            return replace(self.examples, rows=self.rows_without_bins)
        return replace(self.examples, rows=self.examples.rows.only(selected_inputs))


@dataclass(frozen=True, eq=False)
class ShardTask:
    run: Run  # with no rows
    selected_inputs: Array
    fold: int
    shard: int

    @classmethod
    def of(cls, run: Run, selected_inputs: Array, fold: int, shard: int) -> "ShardTask":
        member = replace(run.member, examples=_NO_EXAMPLES)
        bare_run = replace(run, member=member, rows=run.rows[:0], shuffle=np.asarray, losses=[])
        return cls(bare_run, selected_inputs, fold, shard)

    def run_on(self, shard: EncodedShard) -> Run:
        """Return a run with copies of the weights and its own row order, so that a repeated task ends the same."""
        member = self.run.member
        state = self.run.member.state
        member = replace(
            member,
            parameters=member.parameters.map(np.copy),
            state=OptimiserState(state.velocity.map(np.copy), state.squares.map(np.copy), state.steps),
            examples=shard.examples_with(self.selected_inputs),
        )
        shuffle = np.random.default_rng([member.seed, self.run.epoch]).permutation
        return replace(self.run, member=member, rows=shard.training_rows[self.fold], shuffle=shuffle)


class TaskResult(NamedTuple):
    parameters: Parameters
    state: OptimiserState
    loss: Loss


def train_on_shards(engine: Engine, tasks: Sequence[ShardTask], shards: Sequence[EncodedShard]) -> list[TaskResult]:
    """Run tasks side by side, each on its own shard."""
    runs = [task.run_on(shard) for task, shard in zip(tasks, shards, strict=True)]
    busy = [run for run in runs if len(run.rows)]
    losses = dict(zip(busy, train_epoch(engine, busy), strict=True)) if busy else {}
    return [TaskResult(run.member.parameters, run.member.state, losses.get(run, Loss(0, 0))) for run in runs]
