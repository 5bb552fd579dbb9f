"""Standardising the columns that go into a network or come out of it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.core import Array

_BLOCK_NUMBERS = 2**16


def unit_of(*arrays: Array) -> float:
    """Return a power of two near the largest size in these. In that unit, squares neither overflow nor vanish."""
    size = max(float(np.abs(array).max(initial=0)) for array in arrays)
    return math.ldexp(0.5, math.frexp(size)[1])


@dataclass(frozen=True, eq=False)
class Scaling:
    """scaled = (raw − offset) / spread. It works in float64, so that a large offset costs no precision."""

    offset: Array  # (columns,)
    spread: Array  # (columns,); 0 for a target that never varied, and so is predicted exactly

    def apply(self, raw: Array, dtype: np.dtype[Any] | type[np.floating[Any]]) -> Array:
        """Return a matrix scaled. It goes a block at a time, so that no float64 copy of the whole is made."""
        scaled = np.empty(raw.shape, dtype)
        spread = np.where(self.spread == 0, 1, self.spread)
        step = max(1, _BLOCK_NUMBERS // raw.shape[1])
        for start in range(0, len(raw), step):
            np.divide(raw[start : start + step] - self.offset, spread, out=scaled[start : start + step])
        return scaled

    def undo(self, scaled: Array) -> Array:
        """Return scaled values in their own units."""
        return np.asarray(scaled * self.spread + self.offset)

    def fits(self, n_columns: int) -> bool:
        """Return whether it is for this many columns."""
        return self.offset.shape == self.spread.shape == (n_columns,)
