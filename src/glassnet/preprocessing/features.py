"""How one number or one category becomes a network's inputs. Every kind of column is made of these two."""

import math
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from glassnet.core import Array
from glassnet.preprocessing.vocabulary import Vocabulary

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

CLIP = 3.0
LARGEST = 1e150  # differences and squares of numbers up to this are finite
LARGEST_SCALED = 1e6
_MOST_WILD = 2  # values at each end; more may mean something
_WILD_GAP = 5  # lengths of the others' range, between them and a wild value
ROWS_FOR_MEANS = 20_000  # at least
_FEWEST_SHARING = 20  # rows; a number that so many have is nobody's own,
_SHARED_DIGITS = 8  # and keeps this many digits, which are too few for a phone number

FEWEST_PER_CATEGORY = 3  # rows; a rarer category would only memorise them
SMALL_TABLE = 60  # rows, below which even one is a fair part of the table
RARE = "\uffff"  # no character; in a streamed table, it stands for all the categories that are too rare to list


@dataclass(frozen=True)
class NumericFeature:
    """A number as dense inputs, all centred: robustly scaled, piecewise-linear encoded, and a missing indicator.

    The piecewise-linear encoding (Gorishniy et al., 2022) has an input for each quantile bin, which rises from 0 to 1
    across it.
    """

    part: str  # of the column, as `ColumnEncoder.split` names it
    median: float  # which stands in for a missing value
    scale: float  # 1 / the interquartile range; 0 for a constant
    clip: float  # the scaled value bends smoothly toward ± this
    quantiles: list[float]  # the bins' edges, from the lowest value to the highest, rounded
    has_missing_indicator: bool
    means: list[float]  # of each input
    ends: list[float] = field(default_factory=list)  # if it has these two, a value beyond one is read as that end

    @classmethod
    def fit(cls, part: str, values: Array, n_bins: int) -> "NumericFeature":
        finite = values[np.isfinite(values)].clip(-LARGEST, LARGEST)
        ordered = np.sort(finite) if len(finite) else np.zeros(1)
        lower, median, upper = _quantiles(ordered, np.array([0.25, 0.5, 0.75])).tolist()
        edges = _quantiles(without_wild(ordered), np.linspace(0, 1, max(1, n_bins) + 1))
        edges = np.union1d(edges, ordered[[0, -1]]) if n_bins > 1 else ordered[[0, -1]]  # a wild value gets its own bin
        edges = np.unique(edges)
        gaps = np.diff(edges, prepend=-np.inf, append=np.inf)
        rooms = np.minimum(gaps[:-1], gaps[1:])
        quantiles = [_rounded(edge, room, ordered) for edge, room in zip(edges.tolist(), rooms.tolist(), strict=True)]
        median = _rounded(median, float(rooms[np.abs(edges - median).argmin()]), ordered)
        spread = upper - lower or (quantiles[-1] - quantiles[0]) / 2  # mostly one value: fall back on the range
        scale = 1 / spread if spread > 1 / LARGEST else 0.0
        feature = cls(part, median, scale, CLIP, quantiles, bool(np.isnan(values).any()), [])
        if len(values) >= 2 * ROWS_FOR_MEANS:  # a stride could fall in step with the hours of a day
            values = values[np.random.default_rng(0).integers(len(values), size=ROWS_FOR_MEANS)]
        return replace(feature, means=feature._uncentred(values).mean(axis=1).tolist())

    @cached_property
    def n_bins(self) -> int:
        """A single bin would only repeat the scaled value, so that counts as none."""
        return len(self.quantiles) - 1 if len(self.quantiles) > 2 else 0

    @cached_property
    def width(self) -> int:
        return 1 + self.n_bins + self.has_missing_indicator

    @property
    def missing_share(self) -> float:
        """The share of the training rows that had no value."""
        return self.means[-1] if self.has_missing_indicator else 0.0

    @property
    def is_valid(self) -> bool:
        numbers = np.array([self.median, self.scale, *self.quantiles, *self.means, *self.ends], float)
        is_bounded = (np.abs(numbers) <= 2 * LARGEST).all() and 1e-3 < self.clip < 1e3
        is_rising = bool(self.quantiles) and (np.diff(self.quantiles) > 0).all()
        return bool(is_bounded and is_rising and len(self.means) == self.width and len(self.ends) in (0, 2))

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest value that it tells apart."""
        low, high = self.ends or [-LARGEST, LARGEST]
        return low, high

    def write(self, values: Array, out: Array) -> None:
        """Write the inputs for these values into `out`, which is (rows, width)."""
        out[...] = (self._uncentred(values) - np.array(self.means)[:, None]).T

    @property
    def familiar_range(self) -> tuple[float, float]:
        """The training range, and as much again on each side. A constant has no limits."""
        low, high = self.quantiles[0], self.quantiles[-1]
        return (2 * low - high, 2 * high - low) if high > low else (-sys.float_info.max, sys.float_info.max)

    def is_far_out(self, values: Array) -> Array:
        """Return which values lie outside the `familiar_range`."""
        low, high = self.familiar_range
        return np.asarray((values < low) | (values > high))

    def _uncentred(self, values: Array) -> Array:
        """Return the inputs as (width, rows)."""
        is_missing = np.isnan(values)
        values = np.where(is_missing, self.median, values).clip(*self.limits)
        scaled = ((values - self.median) * self.scale).clip(-LARGEST_SCALED, LARGEST_SCALED)
        inputs = [(scaled / np.sqrt(1 + (scaled / self.clip) ** 2))[None]]
        if self.n_bins:
            edges = np.array(self.quantiles)[:, None]
            low, high = edges[:-1], edges[1:]
            inputs.append((values.clip(low, high) - low) / (high - low))
        if self.has_missing_indicator:
            inputs.append(is_missing[None])
        return np.concatenate(inputs)

    def to_onnx(self, given: "Value") -> "Value":
        """Return the graph of `write`."""
        is_missing = given("IsNaN")
        values = is_missing("Where", self.median, given).clip(*self.limits)
        scaled = ((values - self.median) * self.scale).clip(-LARGEST_SCALED, LARGEST_SCALED)
        inputs = [scaled / (scaled * scaled / self.clip**2 + 1)("Sqrt")]
        if self.n_bins:
            low, high = np.array(self.quantiles[:-1]), np.array(self.quantiles[1:])
            inputs.append(((values - low) / (high - low)).clip(0, 1))
        if self.has_missing_indicator:
            inputs.append(is_missing.cast(np.float64))
        centred: Value = given.graph.joined(inputs) - np.array(self.means, np.float64)
        return centred


def without_wild(ordered: Array) -> Array:
    """Return sorted values less a wild one or two at each end, which would hide where the range ends."""
    if len(ordered) < SMALL_TABLE:
        return ordered
    widest_gap = _WILD_GAP * (ordered[-1 - _MOST_WILD] - ordered[_MOST_WILD]) or np.inf
    gaps = np.flatnonzero(np.diff(ordered) > widest_gap) + 1
    start = gaps[gaps <= _MOST_WILD].max(initial=0)
    stop = gaps[gaps > _MOST_WILD].min(initial=len(ordered))
    return ordered[start:stop]


def _quantiles(ordered: Array, levels: Array) -> Array:
    """Return what `np.quantile` does for sorted values, but sooner."""
    positions = levels * (len(ordered) - 1)
    below = ordered[np.floor(positions).astype(int)]
    above = ordered[np.ceil(positions).astype(int)]
    return np.asarray(below + (above - below) * (positions % 1))


def _rounded(value: float, room: float, ordered: Array) -> float:
    """Return a quantile to within a twentieth of the room around it, so that it is no row's exact value."""
    magnitude = math.floor(math.log10(abs(value) or 1))
    decimals = 1 - (math.floor(math.log10(room)) if room < math.inf else magnitude)
    n_rows = ordered.searchsorted(value, "right") - ordered.searchsorted(value, "left")
    if n_rows >= _FEWEST_SHARING:
        decimals = max(decimals, _SHARED_DIGITS - 1 - magnitude)
    return round(value, decimals)


@dataclass(frozen=True)
class OneHotFeature(Vocabulary):
    """A category as sparse inputs, of which one is 1. A category that is not listed leaves them all 0."""

    part: str
    frequencies: list[float] = field(default_factory=list)  # each category's share of the training rows

    @classmethod
    def fit(
        cls, part: str, categories: list[str], codes: Array, weights: Array | None = None, n_rows: Array | None = None
    ) -> "OneHotFeature":
        """Each code stands for one row, or for its entry in `n_rows`. `weights` are from `row_counts`."""
        counts = np.bincount(codes, n_rows, len(categories))
        is_kept = counts >= (FEWEST_PER_CATEGORY if counts.sum() >= SMALL_TABLE else 1)
        if weights is not None:
            is_kept |= np.bincount(codes, weights, len(categories)) >= FEWEST_PER_CATEGORY
        kept = [code for code in np.flatnonzero(is_kept) if categories[code] != RARE]
        frequencies = [float(f"{each:.4g}") for each in counts[kept] / counts.sum()]
        return cls([categories[code] for code in kept], part, frequencies)

    @property
    def is_valid(self) -> bool:
        return super().is_valid and len(self.frequencies) in (0, self.width)
