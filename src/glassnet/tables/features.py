"""How one number or one category becomes a network's inputs."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from glassnet.core import Array

CLIP = 3.0
FEWEST_OF_A_LEVEL = 3  # a rarer one would only memorise its rows, unless those are a fair part of the table
RARE = "\uffff"  # no character; among a large table's levels, it stands for all that are too rare to be listed
_NUMBER = re.compile(r"0*(\d{1,30})(?:[.,](\d{1,30}?)0*)?")
_MEANS_FROM = 20_000  # rows, at least
LARGEST = 1e150  # differences and squares of numbers up to this are finite
LARGEST_SCALED = 1e6


@dataclass(frozen=True)
class NumberFeature:
    """A robustly scaled value, a ramp from 0 to 1 across each quantile bin, and a flag for gaps; all centred."""

    part: str  # what is read from the column: see `encoder.PARTS`
    median: float
    scale: float  # 1 / the interquartile range; 0 for a constant
    clip: float  # the scaled value bends smoothly toward ± this
    edges: list[float]  # the quantiles, lowest and highest value included
    flags_gaps: bool
    means: list[float]

    @classmethod
    def fit(cls, part: str, values: Array, bins: int) -> "NumberFeature":
        finite = values[np.isfinite(values)].clip(-LARGEST, LARGEST)
        ordered, levels = np.sort(finite if len(finite) else np.zeros(1)), np.linspace(0, 1, max(1, bins) + 1)
        places = np.append([0.25, 0.5, 0.75], levels) * (len(ordered) - 1)
        below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
        lower, median, upper, *quantiles = (below + (above - below) * (places % 1)).tolist()
        spread = upper - lower or (quantiles[-1] - quantiles[0]) / 2  # mostly one value: fall back on the range
        scale = 1 / spread if spread > 1 / LARGEST else 0.0
        feature = cls(part, median, scale, CLIP, np.unique(quantiles).tolist(), bool(np.isnan(values).any()), [])
        return replace(
            feature, means=feature._uncentred(values[:: max(1, len(values) // _MEANS_FROM)]).mean(axis=1).tolist()
        )

    @property
    def roles(self) -> list[str]:
        """What each of its inputs is."""
        return ["value", *["ramp"] * (len(self.edges) - 1 if len(self.edges) > 2 else 0), *["flag"] * self.flags_gaps]

    @property
    def width(self) -> int:
        return len(self.roles)

    @property
    def is_sound(self) -> bool:
        numbers = np.array([self.median, self.scale, *self.edges, *self.means], float)
        is_bounded = (np.abs(numbers) <= 2 * LARGEST).all() and 1e-3 < self.clip < 1e3
        return bool(self.edges and is_bounded and (np.diff(self.edges) > 0).all() and len(self.means) == self.width)

    def write(self, values: Array, out: Array) -> None:
        """Fill `out`, which is (rows, width)."""
        out[...] = (self._uncentred(values) - np.array(self.means)[:, None]).T

    def is_wild(self, values: Array) -> Array:
        """Which values lie further outside the training range than that range is long."""
        low, high = self.edges[0], self.edges[-1]
        return np.asarray(((values < 2 * low - high) | (values > 2 * high - low)) & (high > low))

    def _uncentred(self, values: Array) -> Array:
        """(width, rows)"""
        gaps = np.isnan(values)
        values = np.where(gaps, self.median, values).clip(-LARGEST, LARGEST)
        scaled = ((values - self.median) * self.scale).clip(-LARGEST_SCALED, LARGEST_SCALED)
        inputs = [(scaled / np.sqrt(1 + (scaled / self.clip) ** 2))[None]]
        if len(self.edges) > 2:  # a single ramp would only repeat the value
            low, high = np.array(self.edges[:-1])[:, None], np.array(self.edges[1:])[:, None]
            inputs.append((values.clip(low, high) - low) / (high - low))
        if self.flags_gaps:
            inputs.append(gaps[None])
        return np.concatenate(inputs)


@dataclass(frozen=True)
class CategoryFeature:
    """One-hot. A level that is not listed turns nothing on."""

    part: str
    levels: list[str]
    spellings: list[str] = field(default_factory=list)  # others that training had for them, for a graph that folds none
    shares: list[float] = field(default_factory=list)  # of the training rows, for each level

    @classmethod
    def fit(cls, part: str, levels: list[str], codes: Array, rows: Array | None = None) -> "CategoryFeature":
        """Each code stands for one row, or for its number of `rows`."""
        counts = np.bincount(codes, rows, len(levels))
        needed = FEWEST_OF_A_LEVEL if counts.sum() >= 60 else 1
        kept = [code for code in np.flatnonzero(counts >= needed) if levels[code] != RARE]
        shares = [float(f"{each:.4g}") for each in counts[kept] / counts.sum()]
        return cls(part, [levels[code] for code in kept], shares=shares)

    @property
    def width(self) -> int:
        return len(self.levels)

    def positions(self, levels: list[str], codes: Array) -> Array:
        """Each row's place among this feature's levels, or −1."""
        known = {level: position for position, level in enumerate(self.levels)}
        if not known.keys() >= set(levels):
            known = {plain: known[level] for plain, level in _as_spreadsheets_save(self.levels).items()} | known
        return np.array([known.get(level, -1) for level in levels], np.int32)[codes]


def _as_spreadsheets_save(levels: list[str]) -> dict[str, str]:
    """501 for 00501, and 1.5 or 1,5 for 1.50, wherever only one level could be meant."""
    meant: dict[str, list[str]] = {}
    for level in levels:
        if number := _NUMBER.fullmatch(level):
            for mark in ".," if number[2] else [""]:
                meant.setdefault(number[1] + mark + (number[2] or ""), []).append(level)
    return {plain: level for plain, [level, *others] in meant.items() if not others}
