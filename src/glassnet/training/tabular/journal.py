"""How far a study has come: enough to go on from, and to make the best model so far after Ctrl-C."""

import time
from collections.abc import Callable

from glassnet.training.tabular.members import Wave

Waves = dict[tuple[int, int], Wave]  # by the number of the fit, and of the wave's first member

SECONDS_BETWEEN_NOTES, SECONDS_BETWEEN_SAVES = 0.25, 30.0
_MOST_OVERHEAD = 0.04  # of the time, for each of those


class Journal:
    """The latest state of each wave. All else follows from the data and the seed. With no `save`, it notes nothing."""

    def __init__(self, waves: Waves | None = None, save: Callable[[Waves], object] | None = None) -> None:
        self.waves, self.fit, self._save = waves or {}, 0, save
        self._next_note, self._next_save = 0.0, time.monotonic() + SECONDS_BETWEEN_SAVES

    @property
    def weight_bytes(self) -> int:
        networks = [each.network for wave in self.waves.values() for each in wave.trained]
        networks += [tree for wave in self.waves.values() for state in wave.states for tree in state.trees]
        return sum(array.nbytes for network in networks for array in network.arrays())

    def earlier(self, first_member: int) -> Wave | None:
        return self.waves.get((self.fit, first_member))

    def offer(self, first_member: int, describe: Callable[[], Wave]) -> None:
        """Note a wave that is under way, unless one was noted a moment ago."""
        if self._save and (began := time.monotonic()) >= self._next_note:
            wave = describe()
            self._next_note = _next_turn(began, SECONDS_BETWEEN_NOTES)
            self.note(first_member, wave)

    def note(self, first_member: int, wave: Wave) -> None:
        if self._save:
            self.waves[self.fit, first_member] = wave
            if (began := time.monotonic()) >= self._next_save:
                self._save(self.waves)
                self._next_save = _next_turn(began, SECONDS_BETWEEN_SAVES)


def _next_turn(began: float, least_seconds: float) -> float:
    now = time.monotonic()
    return now + max(least_seconds, (now - began) / _MOST_OVERHEAD)
