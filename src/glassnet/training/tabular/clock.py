"""Keeping to a time limit."""

import math
import time
from collections.abc import Sequence

from glassnet.training.loop import Run

_COOLING_SHARE = 0.4  # of the time: at the end, the rate falls toward 0 whatever the schedule has reached
_RESERVE = 0.05  # of the time, for all that follows training


def deadline_after(seconds: float | None, began: float) -> float:
    """Call it once the engine is ready. Reading the data and loading that may use up half of the time, but no more."""
    return math.inf if seconds is None else max(began + seconds, time.monotonic() + seconds / 2)


class Clock:
    """A callback that stops the runs before an epoch that would end too late."""

    def __init__(self, deadline: float) -> None:
        self._began = self._last = time.monotonic()
        self._seconds, self.has_run_out = (deadline - self._began) * (1 - _RESERVE), False

    def __call__(self, runs: Sequence[Run]) -> None:
        now = time.monotonic()
        left, epoch, self._last = self._began + self._seconds - now, now - self._last, now
        for run in runs:
            if left < 1.5 * epoch:
                self.has_run_out |= not (run.is_finished or run.has_spent_schedule)
                run.is_finished = True
            elif left < _COOLING_SHARE * self._seconds:
                run.rate_factor = left / (_COOLING_SHARE * self._seconds)

    def has_time_for_another(self) -> bool:
        """For as much again as it has timed."""
        return 2 * (time.monotonic() - self._began) < self._seconds
