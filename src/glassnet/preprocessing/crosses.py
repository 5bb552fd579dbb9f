"""Target encoding (Micci-Barreca, 2001) of a feature cross: the mean target of the training rows in a row's cell.

A cell is one value of each of a few keys. A key is a category, or a number cut into equal steps. Numbers are cut by
several shifted grids whose cells are pooled (Scott, 1985), so that near rows count for more than far ones.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np

from glassnet.core import Array
from glassnet.preprocessing.base import N_CROSS_FITTING_FOLDS
from glassnet.preprocessing.features import CLIP, LARGEST, NumericFeature

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

PartValues: TypeAlias = Mapping[tuple[str, str], Array]  # by column and part: numbers, or one-hot positions
Integers = TypeVar("Integers", int, Array)

FEWEST_CELLS = 100  # a network learns fewer by itself
MOST_CELLS = 100_000  # of one cross; those with the fewest rows are left out
_MOST_GRIDS = 16
HASH_BITS = 31  # so that the hash's products fit in an int64
LARGEST_HASH = 2**HASH_BITS - 1
_MULTIPLIER = 1_103_515_245
_INCREMENT = 331_804_471  # which spreads small codes over all hashes
# A hash reads only a step's low bits, in which these are far from 0 and from each other.
_LAST_STEP = 2.0**52 - 2.0**29
MISSING_STEP = 2.0**30
_MOST_COUNT = 60_000  # which a float16 holds
_LEAST_NOISE = 0.25  # of the targets' standard deviation
_TRAINED_SHARE = 1 - 1 / N_CROSS_FITTING_FOLDS  # of the rows, in what a training row's values come from


@dataclass(frozen=True)
class Key:
    column: str
    part: str
    step: float = 0.0  # of a number's grid, or 0 for a category
    ends: list[float] = field(default_factory=list)  # the least and the greatest, if numbers beyond count as those

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest number that it tells apart."""
        farthest = _LAST_STEP * self.step
        low, high = (min(max(end, -farthest), farthest) for end in self.ends or [-math.inf, math.inf])
        return low, high

    def codes(self, values: Array, shifts: Array) -> Array:
        """Return each row's category or step on each grid, as (rows, grids) or for a category (rows, 1)."""
        if not self.step:
            return values.astype(np.int64)[:, None]
        steps = np.floor(values.clip(*self.limits)[:, None] / self.step + shifts)
        return np.where(np.isnan(steps), MISSING_STEP, steps).astype(np.int64)

    def codes_onnx(self, given: "Value", shifts: Array) -> "Value":
        if not self.step:
            return given
        steps = (given.clip(*self.limits) / self.step + shifts)("Floor")
        return given("IsNaN")("Where", MISSING_STEP, steps).cast(np.int64)


@dataclass(frozen=True, eq=False)
class CrossRows:
    """The training rows, as a cross learns from them."""

    targets: Array  # (rows, outputs), standardised
    weights: Array  # whose mean is 1
    is_original: Array  # and not a further copy of a weighted row
    folds: Array
    visible: Array  # (folds, folds): 1 where the first one's rows may learn from the second one's


@dataclass(frozen=True)
class Cross:
    """It gives each output's mean, drawn toward 0 by `smoothing` rows, and then how far that is the cell's own."""

    keys: list[Key]
    n_grids: int
    smoothing: float
    # Little-endian arrays: the cells' sorted int32 hashes, and for each, float16 means and then a count.
    hashes: bytes = b""
    statistics: bytes = b""
    numeric: list[NumericFeature] = field(default_factory=list)
    # The rest is only for training, and is not saved.
    is_smooth: bool = field(default=False, compare=False)  # it has steps of a number, and no code or moment
    # (folds, cells + 1, outputs + 1): what `cell_totals` is for the rows of each cross-fitting fold
    without_fold: Array | None = field(default=None, compare=False, repr=False)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(key.column for key in self.keys))

    @cached_property
    def cell_hashes(self) -> Array:
        return np.frombuffer(self.hashes, "<i4")

    @cached_property
    def cell_totals(self) -> Array:
        """Each cell's sums of the targets and its count, and last the zeros of an unknown cell."""
        return _as_totals(np.frombuffer(self.statistics, "<f2").reshape(len(self.cell_hashes), len(self.numeric)))

    def shifts(self, index: int) -> Array:
        """Return one key's shift on each grid. An odd multiple for each key spreads them (Parks and Militzer, 1991)."""
        return np.arange(self.n_grids) * (2 * index + 1) % self.n_grids / self.n_grids

    def _hash(self, parts: PartValues) -> Array:
        """Return the hash of each row's cell on each grid."""
        hashes = np.arange(self.n_grids, dtype=np.int64)
        for index, key in enumerate(self.keys):
            codes = key.codes(parts[key.column, key.part], self.shifts(index))
            hashes = mixed(hashes, codes)
        return hashes.astype(np.int32)

    def fit(self, parts: PartValues, rows: CrossRows, random: np.random.Generator) -> "Cross":
        """Return a copy that has learned from all of the rows, and also for each fold."""
        hashes, cells = np.unique(self._hash(parts).ravel(), return_inverse=True)
        n_folds = len(rows.visible)
        places = rows.folds.repeat(self.n_grids) * len(hashes) + cells
        summed = [*(rows.targets.T * rows.weights), rows.weights, rows.is_original]
        sums = [np.bincount(places, each.repeat(self.n_grids), n_folds * len(hashes)) for each in summed]
        by_fold = np.stack(sums, axis=1).reshape(n_folds, len(hashes), len(summed))
        whole = by_fold.sum(axis=0)

        deviations = _deviations_within(whole, cells.reshape(-1, self.n_grids)[:, 0], rows, self.smoothing)
        kept = np.sort(np.argsort(-whole[:, -1], kind="stable")[:MOST_CELLS])
        statistics = _blurred(whole[kept], deviations, random, _TRAINED_SHARE)
        without_fold = []
        for is_visible in rows.visible:
            visible = by_fold[is_visible > 0].sum(axis=0)
            without_fold.append(_as_totals(_blurred(visible[kept], deviations, random)).astype(np.float32))

        cross = replace(self, hashes=hashes[kept].astype("<i4").tobytes(), statistics=statistics.tobytes())
        cross = replace(cross, without_fold=np.stack(without_fold))
        names = [*(f"mean {index}" for index in range(rows.targets.shape[1])), "reliability"]
        positions = np.full(len(hashes), len(kept))
        positions[kept] = np.arange(len(kept))
        values = cross._values(positions[cells].reshape(-1, self.n_grids), rows.folds)
        return replace(cross, numeric=[_feature(name, each) for name, each in zip(names, values, strict=True)])

    def extract(self, parts: PartValues, folds: Array | None = None) -> list[Array]:
        """Return what each feature reads. Training rows give their `folds`, so that their own targets do not show."""
        hashes = self._hash(parts)
        cells = self.cell_hashes.searchsorted(hashes)
        cells[self.cell_hashes.take(cells, mode="clip") != hashes] = len(self.cell_hashes)
        return self._values(cells, folds)

    def _values(self, cells: Array, folds: Array | None) -> list[Array]:
        """Return what each feature reads, from the positions of each row's cell on each grid."""
        if folds is None:
            table = self.cell_totals
        else:
            assert self.without_fold is not None
            table = self.without_fold.reshape(-1, self.without_fold.shape[2])
            cells = cells + folds[:, None] * self.without_fold.shape[1]
        totals = sum(table.take(grid, axis=0).astype(np.float64, copy=False) for grid in cells.T)
        by_feature = np.transpose(totals)
        return list(by_feature / (by_feature[-1] + self.n_grids * self.smoothing))

    def encode(self, parts: PartValues) -> Array:
        """Return the networks' inputs, as (rows, features)."""
        all_values = self.extract(parts)
        inputs = np.empty((len(all_values[0]), len(all_values)))
        for index, (feature, values) in enumerate(zip(self.numeric, all_values, strict=True)):
            feature.write(values, inputs[:, index : index + 1])
        return inputs

    def to_onnx(self, parts: "Mapping[tuple[str, str], Value]") -> "list[Value]":
        """Return the graph of `extract`."""
        graph = next(iter(parts.values())).graph
        modulus = np.array(2**HASH_BITS, np.int64)
        hashes = graph.constant(np.arange(self.n_grids, dtype=np.int64))
        for index, key in enumerate(self.keys):
            codes = key.codes_onnx(parts[key.column, key.part], self.shifts(index))
            sums = (hashes * np.array(_MULTIPLIER, np.int64) + codes + np.array(_INCREMENT, np.int64))("Mod", modulus)
            hashes = (sums * (sums + sums + np.array(1, np.int64)))("Mod", modulus)
        n_cells = len(self.cell_hashes)
        cells = hashes.look_up(self.cell_hashes.tolist(), list(range(n_cells)), n_cells)
        exact = self.cell_totals.astype(np.float32)  # which holds the product of two float16s
        totals = graph.apply("Gather", exact, cells)("ReduceSum", [1], keepdims=0)
        width = len(self.numeric)
        values = totals / (totals.columns(width - 1, width) + self.n_grids * self.smoothing)
        return [values.columns(index, index + 1) for index in range(width)]

    def check(self) -> None:
        """Raise ValueError if it is malformed."""
        has_steps = bool(self.keys) and all(0 <= key.step <= LARGEST and len(key.ends) in (0, 2) for key in self.keys)
        has_steps &= all(math.isfinite(end) for key in self.keys for end in key.ends)
        has_sizes = 1 <= self.n_grids <= _MOST_GRIDS and 0 < self.smoothing <= LARGEST
        has_features = bool(self.numeric) and all(each.is_valid and each.width == 1 for each in self.numeric)
        gaps = np.diff(self.cell_hashes.astype(np.int64), prepend=-1)
        has_cells = len(self.cell_hashes) and (gaps > 0).all()
        if not (has_steps and has_sizes and has_features and has_cells):
            raise ValueError("a cross of its columns is malformed")
        if not (np.isfinite(self.cell_totals).all() and (self.cell_totals[:, -1] >= 0).all()):
            raise ValueError("a cross of its columns has malformed statistics")


def mixed(hashes: Integers, codes: Integers) -> Integers:
    """Return hashes that have taken in one more key's codes. x(2x + 1) is one-to-one in these bits."""
    sums = (hashes * _MULTIPLIER + codes + _INCREMENT) & LARGEST_HASH
    new_hashes: Integers = sums * (2 * sums + 1) & LARGEST_HASH
    return new_hashes


def _deviations_within(sums: Array, cells: Array, rows: CrossRows, smoothing: float) -> Array:
    """Return how far each output typically lies from what the other rows of its cell suggest, where there are any."""
    weights = rows.weights[:, None]
    others = sums[cells, :-2] - weights * rows.targets
    counts = (sums[cells, -2:-1] - weights).clip(0)
    errors = rows.targets - others / (counts + smoothing)
    reliabilities = counts[:, 0] / (counts[:, 0] + smoothing)
    variances = np.average(errors**2, axis=0, weights=rows.weights * (reliabilities + 1e-3))
    return np.asarray(np.sqrt(variances).clip(_LEAST_NOISE))


def _blurred(sums: Array, deviations: Array, random: np.random.Generator, share: float = 1.0) -> Array:
    """Return the means and this share of the counts, as float16. `sums` ends with the weights and the rows.

    Each cell's sum gets one row's typical error as noise, so that a cell of one row does not give its target away.
    """
    counts = sums[:, -2:-1]
    means = sums[:, :-2] / counts.clip(1e-300)
    means += deviations * random.standard_normal(means.shape) / sums[:, -1:].clip(1)
    return np.hstack([means, (share * counts).clip(max=_MOST_COUNT)]).astype("<f2")


@np.errstate(invalid="ignore")  # `check` refuses what is not finite
def _as_totals(statistics: Array) -> Array:
    totals = np.zeros((len(statistics) + 1, statistics.shape[1]))
    totals[:-1] = statistics
    totals[:, :-1] *= totals[:, -1:]
    return totals


def _feature(part: str, values: Array) -> NumericFeature:
    """Return a feature with no bins, by which a network could tell the folds apart, and so a row's own target."""
    mean = float(values.mean())
    scale = 0.75 / max(0.2, float(values.std()))
    return NumericFeature(part, mean, scale, CLIP, [mean - 1 / scale, mean + 1 / scale], False, [0.0])
