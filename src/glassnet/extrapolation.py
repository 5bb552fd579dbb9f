"""Predictions past the training range. The networks read a number only as far as its ends, and a line goes on.

The distance d past an end is measured in lengths of the range. It adds min(d, 1) × (slope + growth × the networks'
prediction), so one wild cell has a bounded effect.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from glassnet.core import Array

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

ARRAY_NAMES = "ends", "lengths", "slopes", "growths", "deviations"
_FARTHEST = 10  # lengths of the range, beyond which intervals widen no more


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """The lines that go on from the lower and the upper end of some columns. Each reads its column's first number."""

    columns: list[int]  # positions among the encoder's
    ends: Array  # (columns, 2)
    lengths: Array  # (columns,): of the range, short of its few most extreme values
    slopes: Array  # (columns, 2, targets), as are the next two
    growths: Array
    deviations: Array  # the standard deviation of the line's error, at a distance of 1

    @property
    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ARRAY_NAMES}

    def fits(self, n_targets: int) -> bool:
        """Return whether its arrays fit together, and so many targets."""
        count = len(self.columns)
        shapes = [array.shape for array in self.arrays.values()]
        return shapes == [(count, 2), (count,), *[(count, 2, n_targets)] * 3] and bool((self.lengths > 0).all())

    @np.errstate(over="ignore")
    def distances(self, place: int, values: Array) -> Array:
        """Return how far one of the `columns` is below and above its range, as (rows, 2). A missing value is inside."""
        low, high = self.ends[place]
        return np.asarray(np.fmax(np.column_stack([low - values, values - high]) / self.lengths[place], 0))

    def terms(self, place: int, values: Array) -> Array:
        """Return what one of the `columns` adds to each target and then to its factor, as (rows, 2 × targets)."""
        distances = self.distances(place, values).clip(max=1)
        below, above = self._coefficients[place]
        return np.asarray(distances[:, :1] * below + distances[:, 1:] * above)

    @cached_property
    def _coefficients(self) -> Array:
        return np.concatenate([self.slopes, self.growths], axis=2)

    def total_terms(self, all_values: Sequence[Array]) -> Array:
        """Return the sum of the `terms` of all the `columns`."""
        total = np.zeros((len(all_values[0]), 2 * self.slopes.shape[2]))
        for place, rows in self._rows_outside(all_values):
            total[rows] += self.terms(place, all_values[place][rows])
        return total

    def row_terms(self, values: Sequence[float]) -> Array | None:
        """Return `total_terms` for one row, or None if it is inside every range."""
        total = None
        for place, (value, (low, high)) in enumerate(zip(values, self.ends.tolist(), strict=True)):
            if value < low or value > high:
                distance = max(low - value, value - high) / self.lengths.item(place)
                terms = min(distance, 1) * self._coefficients[place, None, int(value > high)]
                total = terms if total is None else total + terms
        return total

    def total_deviations(self, all_values: Sequence[Array], predictions: Array) -> Array:
        """Return the standard deviation of the error that all the `columns` add to (rows, targets) predictions."""
        total = np.zeros(predictions.shape)
        for place, rows in self._rows_outside(all_values):
            distances = self.distances(place, all_values[place][rows]).clip(max=_FARTHEST)[:, :, None]
            # Near the range, errors add up as in a random walk. Far off, the line stops and the truth may not.
            drifts = self.deviations[place] * np.maximum(np.sqrt(distances), distances)
            slopes = self.slopes[place] + self.growths[place] * predictions[rows, None]
            shortfalls = slopes * (distances - 1).clip(0)
            total[rows] = np.hypot(total[rows], np.hypot(drifts, shortfalls).sum(axis=1))
        return total

    def _rows_outside(self, all_values: Sequence[Array]) -> Iterator[tuple[int, Array]]:
        """Yield the place of each column that has values outside its range, and their rows."""
        for place, (values, (low, high)) in enumerate(zip(all_values, self.ends.tolist(), strict=True)):
            rows = np.flatnonzero((values < low) | (values > high))
            if len(rows):
                yield place, rows

    def to_onnx(self, place: int, given: "Value") -> "Value":
        """Return the graph of `terms`."""
        values = given("IsNaN")("Where", float(self.ends[place, 0]), given)
        distances = (values - self.ends[place]) * (np.array([-1, 1]) / self.lengths[place])
        terms: Value = distances.clip(0, 1) @ self._coefficients[place]
        return terms


def changes(terms: Array, predictions: Array) -> Array:
    """Return what `Extrapolation.terms`, or a sum of them, add to the networks' (rows, targets) predictions."""
    n_targets = predictions.shape[1]
    return np.asarray(terms[:, :n_targets] + terms[:, n_targets:] * predictions)
