"""Keeping snapshots of the members as they train: to resume from, and for the best model so far after Ctrl-C.

A fit's encoder, folds, initial weights and row orders all follow from the data and the seed, so they need not be kept.
"""

import time
from collections.abc import Callable, Sequence
from typing import TypeAlias

from glassnet.training.tabular.members import EnsembleMember, MemberSnapshot

# Each group of members, by the number of its fit and of its first member.
Checkpoint: TypeAlias = dict[tuple[int, int], list[MemberSnapshot]]

SECONDS_BETWEEN_SNAPSHOTS = 0.25
SECONDS_BETWEEN_SAVES = 30.0
MOST_OVERHEAD = 0.04  # of the time, for each of those


class Checkpointer:
    def __init__(self, checkpoint: Checkpoint, save: Callable[[Checkpoint], object]) -> None:
        self.checkpoint = checkpoint
        self._save = save
        self._next_snapshot = 0.0
        self._next_save = time.monotonic() + SECONDS_BETWEEN_SAVES

    @property
    def weight_bytes(self) -> int:
        snapshots = [snapshot for group in self.checkpoint.values() for snapshot in group]
        networks = [network for snapshot in snapshots for network in (snapshot.network, *snapshot.state)]
        return sum(array.nbytes for network in networks for array in network.arrays())

    def after_epoch(self, key: tuple[int, int], members: Sequence[EnsembleMember]) -> None:
        """Take snapshots of a group that is under way, unless some were taken a moment ago."""
        began = time.monotonic()
        if began >= self._next_snapshot:
            snapshots = [member.snapshot(is_final=False) for member in members]
            self._next_snapshot = _next_time(began, SECONDS_BETWEEN_SNAPSHOTS)
            self.keep(key, snapshots)

    def keep(self, key: tuple[int, int], snapshots: list[MemberSnapshot]) -> None:
        """Keep a group's snapshots, and save the checkpoint if that is due."""
        self.checkpoint[key] = snapshots
        began = time.monotonic()
        if began >= self._next_save:
            self.save()
            self._next_save = _next_time(began, SECONDS_BETWEEN_SAVES)

    def save(self) -> None:
        if self.checkpoint:
            self._save(self.checkpoint)


def _next_time(began: float, least_seconds: float) -> float:
    """Return when to repeat work that has just ended: later if it was slow."""
    now = time.monotonic()
    return now + max(least_seconds, (now - began) / MOST_OVERHEAD)
