"""Which of a table's records are kept from training, as a rule that a shard can apply by itself."""

from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.training.shards.packing import PLACE, TIE, TIE_BITS, TIME


@dataclass(frozen=True, eq=False)
class Withheld:
    """Each rule that is given picks some rows. Training has none that any rule picks; scoring, those that all do."""

    places: Array | None = None
    ties: Array | None = None
    share: float | None = None  # of the ties
    turns: Array | None = None  # in time: a period begins at the first, ends at the second, and so on

    @classmethod
    def of_periods(cls, times: Array, rows: Array, ties: Array | None = None) -> "Withheld":
        """The periods of these rows. A moment that is not among the `times` goes with the one before it."""
        moments = np.unique(times)
        is_held = np.isin(moments, times[rows])
        turns = np.append(-np.inf, moments[1:])[np.diff(is_held, prepend=False)]
        return cls(ties=ties, turns=turns)

    def bars(self, records: Array) -> Array:
        return np.asarray(np.any([np.zeros(len(records), bool), *self._picks(records)], axis=0))

    def scores(self, records: Array) -> Array:
        return np.asarray(np.all(self._picks(records), axis=0))

    def _picks(self, records: Array) -> list[Array]:
        sets = (self.places, PLACE), (self.ties, TIE)
        picks = [np.isin(records[:, field], values) for values, field in sets if values is not None]
        if self.share is not None:
            picks.append(records[:, TIE] < self.share * 2**TIE_BITS)
        if self.turns is not None:
            picks.append(np.searchsorted(self.turns, records[:, TIME], "right") % 2 == 1)
        return picks
