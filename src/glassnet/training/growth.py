"""Growing the hidden layers: double them each time the error levels off, until that is no help.

That is the validation error or, where no row can be spared, the training error.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from glassnet.core.initialisers import widened
from glassnet.core.layers import Parameters
from glassnet.core.updates import OptimiserState
from glassnet.errors import GlassnetError
from glassnet.training.loop import Run
from glassnet.training.plateau import Plateau, patience

GAIN = 0.01  # the share of the error that more epochs, or more neurons, must take off
MISSES = 2  # doublings in a row that may fail to
FEWEST_STEPS = 300  # at each size, since new neurons start with no say


@dataclass
class Stage:
    """The epochs at one size."""

    hidden_layer_sizes: list[int]
    first_epoch: int  # from 1
    error: float = math.inf  # its least


@dataclass
class Growth:
    """The sizes that a run has tried, and which of them to keep."""

    stages: list[Stage] = field(default_factory=list)
    kept: int = 0  # the last stage that helped
    plateau: Plateau = field(default_factory=Plateau)

    def begin(self, run: Run) -> None:
        """Start a stage at the run's present size."""
        self.stages.append(Stage(run.member.parameters.sizes[1:-1], run.epoch + 1))
        self.plateau = Plateau()

    def record(self, error: float, least_gain: float = 0.0) -> bool:
        """Record an epoch's error, and return whether its weights are now the ones to keep."""
        stage = self.stages[-1]
        kept_stage = self.stages[self.kept]
        gain = max(GAIN * error, least_gain)
        self.plateau.record(error, gain, adds_up=True)
        margin = 0 if stage is kept_stage else gain  # a larger network must earn its size
        is_best = error + margin < kept_stage.error
        stage.error = min(stage.error, error)
        if is_best:
            self.kept = len(self.stages) - 1
        return is_best

    def has_levelled_off(self, run: Run, epochs: float = 10) -> bool:
        """Return whether the error has stopped falling at this size. `epochs` is the patience."""
        if run.schedule.name == "cosine":  # the error settles only as the rate does
            return run.has_spent_schedule
        steps = self._epochs_at_size(run) * run.steps_per_epoch
        return steps >= FEWEST_STEPS and self.plateau.stalls > patience(epochs, run.steps_per_epoch)

    def is_out_of_time(self, run: Run) -> bool:
        """Return whether this size has had all its epochs. A few neurons can creep down for thousands."""
        return self._epochs_at_size(run) >= run.schedule.horizon

    def _epochs_at_size(self, run: Run) -> int:
        return run.epoch + 1 - self.stages[-1].first_epoch

    def next_sizes(self, run: Run, limit: int, is_fitted: bool | None = None) -> list[int] | None:
        """Return every layer's size at the next stage, inputs first, or None if growth is over.

        Growth on the training error says whether the rows are fitted, and goes on until they are. On a table such as
        parity, no size helps until one is large enough.
        """
        inputs, *hidden, outputs = run.member.parameters.sizes
        has_stopped_helping = len(self.stages) - 1 - self.kept >= MISSES
        is_over = has_stopped_helping if is_fitted is None else is_fitted
        if is_over or min(hidden) >= limit:
            return None
        return [inputs, *(max(size, min(2 * size, int(limit))) for size in hidden), outputs]

    def describe(self, unit: float = 1.0) -> list[dict[str, Any]]:
        """Return the stages as `growth_` shows them, with their errors multiplied by `unit`."""
        return [
            asdict(stage) | {"error": stage.error * unit, "is_kept": index == self.kept}
            for index, stage in enumerate(self.stages)
        ]


def check_room(hidden: Sequence[int], limit: int) -> None:
    """Refuse hidden layers that cannot grow."""
    if not hidden or min(hidden) >= limit:
        raise GlassnetError(
            f"hidden layers of {list(hidden)} cannot grow to {limit} neurons; start from a small layer, such as 2"
        )


def count_sizes(hidden: Sequence[int], limit: int | None) -> int:
    """Return the most stages that there can be."""
    if not limit:
        return 1
    doublings = math.ceil(math.log2(limit / min(hidden)))
    return 1 + max(0, doublings)


def grow(run: Run, larger: Parameters) -> None:
    """Continue a run in a larger network, with its optimiser and its schedule reset."""
    member = run.member
    member.parameters = widened(member.parameters, larger)
    member.state = OptimiserState.at_rest(member.parameters)
    run.schedule_start = run.epoch
    run.is_finished = False
