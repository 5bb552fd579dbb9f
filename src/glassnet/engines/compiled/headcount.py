"""How many threads to put on one member. When other programs hold the cores, a team only waits for itself."""

import sys
import time

# Windows counts a thread's time in whole ticks, though `time.get_clock_info` claims better.
_TICK_SECONDS = 1 / 64 if sys.platform == "win32" else 0.0
_SAMPLE_SECONDS, _SAMPLE_TICKS = 0.015, 32
_FIRST_REST, _LONGEST_REST = 0.1, 5.0
_LEAST_SHARE = 0.7  # of a core, for each thread


class Headcount:
    """After a team has gone short of processor time, it is made smaller for a while, and then tried again."""

    def __init__(self, tick_seconds: float = _TICK_SECONDS) -> None:
        self._sample_seconds = max(_SAMPLE_SECONDS, _SAMPLE_TICKS * tick_seconds)
        self._first_rest = max(_FIRST_REST, self._sample_seconds)
        self._worked = self._wanted = self._elapsed = self._until = 0.0
        self._fewer, self._rest = 1, self._first_rest
        self._was_smaller = False  # at any time in this sample

    def allowed(self, threads: int) -> int:
        return min(threads, self._fewer) if time.perf_counter() < self._until else threads

    def record(self, team: int, worked: float, elapsed: float) -> None:
        """`worked` is the processor time of all the team, in a call that took `elapsed`."""
        self._worked += worked
        self._wanted += team * elapsed
        self._elapsed += elapsed
        self._was_smaller |= time.perf_counter() < self._until
        if self._elapsed < self._sample_seconds:
            return
        if self._worked < _LEAST_SHARE * self._wanted:
            self._fewer = max(1, int(self._worked / self._elapsed))
            self._until = time.perf_counter() + self._rest
            self._rest = min(2 * self._rest, _LONGEST_REST)
        elif not self._was_smaller:
            self._rest = self._first_rest
        self._worked = self._wanted = self._elapsed = 0.0
        self._was_smaller = False
