"""How many threads to put on one member. When other programs hold the cores, a team only waits for itself."""

import time

_SAMPLE_SECONDS, _FIRST_REST, _LONGEST_REST = 0.015, 0.1, 5.0
_LEAST_SHARE = 0.7  # of a core, for each thread


class Headcount:
    """After a team has gone short of processor time, it is made smaller for a while, and then tried again."""

    def __init__(self) -> None:
        self._worked = self._elapsed = self._until = 0.0
        self._fewer, self._rest = 1, _FIRST_REST

    def allowed(self, threads: int) -> int:
        return min(threads, self._fewer) if time.perf_counter() < self._until else threads

    def record(self, team: int, worked: float, elapsed: float) -> None:
        """`worked` is the processor time of all the team, in a call that took `elapsed`."""
        self._worked, self._elapsed = self._worked + worked, self._elapsed + elapsed
        if self._elapsed < _SAMPLE_SECONDS:
            return
        cores, self._worked, self._elapsed = self._worked / self._elapsed, 0.0, 0.0
        if cores >= _LEAST_SHARE * team:
            self._rest = _FIRST_REST
        else:
            self._fewer, self._until = max(1, int(cores)), time.perf_counter() + self._rest
            self._rest = min(2 * self._rest, _LONGEST_REST)
