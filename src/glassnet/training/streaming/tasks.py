"""One member's round on one shard: what to do, the weights to start from, and how they end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.updates import OptimiserState
from glassnet.engines.contract import Engine, Examples, Loss
from glassnet.rows import Rows
from glassnet.training.loop import Run, train_epoch
from glassnet.training.tabular.members import EnsembleMember

_NO_EXAMPLES = Examples(Rows(np.empty((0, 0), np.float32)), np.empty(0, np.int32))
_NO_WEIGHTS = Parameters([])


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
class MemberState:
    """A member between two rounds. Tasks never change one, so that they can be repeated."""

    parameters: Parameters
    optimiser: OptimiserState | None  # or else it is at rest
    loss: Loss = Loss(0, 0)  # in the round before

    @classmethod
    def of(cls, run: Run) -> "MemberState":
        return cls(run.member.parameters, run.member.state)

    def __sizeof__(self) -> int:
        stacks = {self.parameters}
        if self.optimiser:
            stacks |= {self.optimiser.velocity, self.optimiser.squares}
        return sum(array.nbytes for stack in stacks for array in stack.arrays())

    def apply_to(self, run: Run) -> Loss:
        """Give a run these weights, and return the loss."""
        run.member.parameters = self.parameters
        run.member.state = self.optimiser or OptimiserState.at_rest(self.parameters)
        return self.loss


@dataclass(frozen=True, eq=False)
class ShardTask:
    run: Run  # with no rows and no weights
    selected_inputs: Array
    fold: int

    @classmethod
    def of(cls, member: EnsembleMember, epoch: int) -> "ShardTask":
        """Return the member's task for the round that follows so many."""
        run = member.run
        at_rest = OptimiserState.at_rest(_NO_WEIGHTS)
        settings = replace(run.member, parameters=_NO_WEIGHTS, state=at_rest, examples=_NO_EXAMPLES)
        bare_run = replace(run, member=settings, rows=run.rows[:0], shuffle=np.asarray, epoch=epoch, losses=[])
        return cls(bare_run, member.selected_inputs, member.fold)

    def run_on(self, shard: EncodedShard, start: MemberState) -> Run:
        """Return a run with copies of the weights and its own row order, so that a repeated task ends the same."""
        member = replace(
            self.run.member,
            parameters=start.parameters.map(np.copy),
            state=start.optimiser.copy() if start.optimiser else OptimiserState.at_rest(start.parameters),
            examples=shard.examples_with(self.selected_inputs),
        )
        shuffle = np.random.default_rng([member.seed, self.run.epoch]).permutation
        return replace(self.run, member=member, rows=shard.training_rows[self.fold], shuffle=shuffle)


def turn_of(member: EnsembleMember, epoch: int) -> int:
    """Return how far round the shards a member is after so many rounds. Each is one ahead of the member before it."""
    return epoch + member.number


def train_on_shards(engine: Engine, runs: Sequence[Run]) -> list[MemberState]:
    """Take runs side by side, each through its own shard, which may have no rows for it."""
    busy = [run for run in runs if len(run.rows)]
    losses = dict(zip(busy, train_epoch(engine, busy), strict=True)) if busy else {}
    return [MemberState(run.member.parameters, run.member.state, losses.get(run, Loss(0, 0))) for run in runs]
