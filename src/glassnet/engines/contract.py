"""What every engine takes and returns. Policy and randomness stay with the caller."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from glassnet.core import Array
from glassnet.core.descent import Objective
from glassnet.core.layers import Parameters
from glassnet.core.losses import check_output
from glassnet.core.updates import OptimiserState, UpdateRule
from glassnet.errors import check_count, check_range
from glassnet.rows import Rows


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows with their answers. Members share one of these and pick from it by row number.

    An engine may keep a copy for as long as this lives, so other data needs another `Examples`.
    """

    rows: Rows
    targets: Array  # (rows, outputs) in the rows' dtype, or (rows,) int32 classes that stand for one-hot rows
    weights: Array | None = None  # (rows,) in the rows' dtype
    # Like weights, but left out of a batch's total, so that it counts even for a row alone in its batch.
    loss_weights: Array | None = None
    has_bins: bool = False  # a hint: the dense columns are worth searching for piecewise-linear encodings

    def __post_init__(self) -> None:
        dtype = self.rows.dense.dtype
        if (self.targets.ndim, self.targets.dtype) not in ((1, np.int32), (2, dtype)):
            raise ValueError("targets must be a vector of int32 classes, or a matrix in the rows' dtype")
        factors = [array for array in (self.weights, self.loss_weights) if array is not None]
        if any((array.ndim, array.dtype) != (1, dtype) for array in factors):
            raise ValueError("sample weights must be a vector in the rows' dtype")
        if any(len(array) != len(self.rows) or not array.flags.c_contiguous for array in (self.targets, *factors)):
            raise ValueError("targets and sample weights must be contiguous, with one entry for each row")
        if not all((np.isfinite(array) & (array >= 0)).all() for array in factors):
            raise ValueError("sample weights must be finite and not negative")

    def target_matrix(self, rows: Array, outputs: int) -> Array:
        """These rows' targets, with classes written out as one-hot rows."""
        targets = self.targets[rows]
        return targets if targets.ndim == 2 else (targets[:, None] == np.arange(outputs)).astype(self.rows.dense.dtype)


@dataclass(eq=False)
class Member:
    """One network in training, with all that its steps depend on."""

    parameters: Parameters
    state: OptimiserState
    examples: Examples
    objective: Objective
    rule: UpdateRule
    batch_size: int
    dropout: Sequence[float] = ()  # a rate for each hidden layer, or empty for none
    seed: int = 0  # for the dropout masks, below 2³²
    # Whether an engine may put off the steps of a sparse input until a batch has it, and then take them all at once.
    # The result is the same, but for the effect of Adam's ε on them.
    is_lazy: bool = False

    def steps_for(self, order: Array) -> int:
        return -(-len(order) // self.batch_size)

    def check(self, order: Array, rates: Array | None = None) -> None:
        """Refuse whatever does not fit together, before compiled code would read out of bounds."""
        parameters, examples = self.parameters, self.examples
        parameters.check_shapes()
        check_output(self.objective.loss, parameters.layers[-1].activation)
        check_count("the batch size", self.batch_size)
        check_range("the dropout seed", self.seed, below=2**32)
        for rate in self.dropout:
            check_range("dropout", rate, below=1)
        inputs, *hidden, outputs = parameters.sizes
        if len(self.dropout) not in (0, len(hidden)):
            raise ValueError("dropout needs one rate for each hidden layer")
        if examples.rows.width != inputs or any(a.dtype != examples.rows.dense.dtype for a in parameters.arrays()):
            raise ValueError("the rows' width or dtype is not the network's")
        targets = examples.targets
        if not (_within(targets, outputs) if targets.ndim == 1 else targets.shape[1] == outputs):
            raise ValueError("the targets do not match the network's outputs")
        trees = (parameters, self.state.velocity, self.state.squares)
        if rates is not None and len({tuple(array.shape for array in tree.arrays()) for tree in trees}) > 1:
            raise ValueError("the optimiser's state must have the parameters' shapes")
        self.check_call(order, rates)

    def check_call(self, order: Array, rates: Array | None) -> None:
        """The part of `check` that changes from one epoch to the next."""
        if order.ndim != 1 or order.dtype.kind not in "iu" or not _within(order, len(self.examples.rows)):
            raise ValueError("the order must be a vector of row numbers, and not empty")
        if rates is not None and rates.shape != (self.steps_for(order),):
            raise ValueError("there must be one rate for each batch")


def _within(indices: Array, count: int) -> bool:
    return bool(len(indices) and indices.min() >= 0 and indices.max() < count)


class Loss(NamedTuple):
    """Both parts are per unit of sample weight, whatever the reduction, so that they compare across batch sizes."""

    data: float
    penalty: float

    @property
    def total(self) -> float:
        return self.data + self.penalty


class Engine(Protocol):
    """Three operations. Each takes several members, with a vector of row numbers for each."""

    def forward(self, members: Sequence[Member], orders: Sequence[Array]) -> list[Array]:
        """The last layer's nets, (rows, outputs), with no dropout. Nets keep what a saturated output would lose."""

    def loss_and_gradient(self, members: Sequence[Member], orders: Sequence[Array]) -> list[tuple[Loss, Parameters]]:
        """The objective over these rows as one batch, with no dropout. Rows that all weigh 0 give zeros."""

    def train(self, members: Sequence[Member], orders: Sequence[Array], rates: Sequence[Array]) -> list[Loss]:
        """Take the rows in batches, a step at each rate, changing each member's parameters in place.

        Its state changes too, and may be given arrays that the engine owns. Copy those to keep them.

        The loss is the mean of the batches' losses before their steps, each counted by its number of rows. A batch
        whose sample weights are all 0 is passed over: it uses up its rate and counts for nothing else.
        """
