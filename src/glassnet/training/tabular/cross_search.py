"""Finding the feature crosses whose out-of-fold target means explain what single columns leave of the targets.

It is forward selection. Each round takes the best pair or single key, and adds, drops or refines keys while that helps.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.data.distinct import distinct_and_codes
from glassnet.io.durations import DAY
from glassnet.preprocessing.crosses import FEWEST_CELLS, Cross, CrossRows, Key
from glassnet.preprocessing.features import NumericFeature

MOST_KEYS = 4
N_GRIDS = 4
_MOST_CROSSED = 12  # parts; pairs are made of those that say most by themselves
_FEWEST_CODES = 300  # values of a key, which no bins could tell apart
_MOST_OUTPUTS = 3
_FIRST_STEPS = 12  # across a number's range
_MOST_GRIDS_OF_A_PART = 24
_LEAST_GAIN = 0.002  # of the squared error
_LEAST_TOTAL_GAIN = 0.001  # of the targets' variance; a smooth relation's steps leave less
_LEAST_FIRST_Z = 4.0  # since hundreds are tried, and noise must get none
_LEAST_Z = 2.8
_LEAST_Z_ALONE = 2.5
_LEAST_IMPROVEMENT = 1.05
_MOST_FAILURES = 3
_ADDITIVE_SWEEPS = 3
_ADDITIVE_SMOOTHING = 20
_SMOOTHING_RANGE = 0.3, 1000.0
_MOST_REMEMBERED = 64  # grids, whose codes take as much memory as a column each
_N_SLOTS = 4_194_301  # a prime

Candidate: TypeAlias = tuple[tuple[int, int], ...]  # sorted pairs of a part and one of its grids


class Grid(NamedTuple):
    key: Key
    codes: Array  # of the part's distinct values, from 0
    is_exact: bool  # each of those has its own

    @property
    def size(self) -> int:
        return int(self.codes[-1]) + 1


@dataclass(frozen=True, eq=False)
class Part:
    """A number or a category that may be a key."""

    grids: list[Grid]  # from coarse to fine
    inverse: Array  # each row's distinct value
    is_input: bool  # the networks read it anyway

    @classmethod
    def of_category(cls, column: str, part: str, positions: Array, is_input: bool) -> "Part":
        distinct, inverse = distinct_and_codes(positions)
        return cls([Grid(Key(column, part), np.arange(len(distinct)), True)], inverse, is_input)

    @classmethod
    def of_number(cls, column: str, feature: NumericFeature, values: Array, is_moment: bool) -> "Part":
        """Steps are powers of two, of days for a moment, so that whole numbers come to have a cell each."""
        unit = DAY if is_moment else 1
        distinct, inverse = distinct_and_codes(values)
        finite = values[np.isfinite(values)].clip(-1e100, 1e100)
        span = 0.0
        if len(finite):
            span = float(np.ptp(np.quantile(finite, [0.02, 0.98])) or np.ptp(finite))
        step = unit * 2.0 ** round(math.log2(max(span, 1e-100) / unit / _FIRST_STEPS)) if span else unit
        grids: list[Grid] = []
        for _ in range(_MOST_GRIDS_OF_A_PART):
            key = Key(column, feature.part, step)
            steps = key.codes(distinct, np.zeros(1))[:, 0]
            codes = np.append(0, np.cumsum(steps[1:] != steps[:-1]))
            grid = Grid(key, codes, bool(codes[-1] + 1 == len(distinct)))
            if not (grid.is_exact or is_moment):  # a new code or a later day is unknown, and not like the last one
                grid = grid._replace(key=replace(key, ends=[feature.quantiles[0], feature.quantiles[-1]]))
            if grids and grid.size > len(values) / 2 and not grid.is_exact:
                break
            if not grids or grid.size > grids[-1].size:
                grids.append(grid)
            if grid.is_exact:
                break
            step /= 2
        return cls(grids, inverse, True)

    def codes(self, grid: int) -> Array:
        return np.asarray(self.grids[grid].codes[self.inverse])


class Score(NamedTuple):
    gain: float = 0.0  # as a share of the squared error
    z: float = 0.0
    smoothing: float = 0.0


class CrossSearch:
    def __init__(self, parts: list[Part], rows: CrossRows) -> None:
        self._parts = [part for part in parts if part.grids[-1].size > 1]
        self._rows = rows
        self._roots = np.sqrt(rows.weights)
        self._slots = np.empty(_N_SLOTS, np.int32)
        self._codes = lru_cache(_MOST_REMEMBERED)(Part.codes)
        residuals, strengths = self._additive_residuals(rows.targets.T[:_MOST_OUTPUTS].copy())
        self._weighted = residuals * rows.weights
        self._variance = float((self._weighted * residuals).mean())
        self._crossed = sorted(np.argsort(-strengths, kind="stable")[:_MOST_CROSSED].tolist())
        # What the chosen crosses leave, and an orthonormal basis of their means. Both are flat, and weighted.
        self._errors = (residuals * self._roots).ravel()
        self._basis = np.empty((0, len(self._errors)))
        self._scores: dict[Candidate, Score] = {}

    def _additive_residuals(self, residuals: Array) -> tuple[Array, Array]:
        """Backfit an effect for each of the networks' inputs. Return the residuals, and each part's variance."""
        weights = self._rows.weights
        effects: dict[int, Array] = {}
        strengths = np.full(len(self._parts), np.inf)
        for _ in range(_ADDITIVE_SWEEPS):
            for index, part in enumerate(self._parts):
                if not part.is_input:
                    continue
                codes = self._codes(part, min(2, len(part.grids) - 1))
                counts = np.bincount(codes, weights)
                old = effects.get(index, np.zeros((len(residuals), len(counts))))
                sums = np.array([np.bincount(codes, each * weights) for each in residuals]) + old * counts
                effects[index] = sums / (counts + _ADDITIVE_SMOOTHING)
                residuals -= (effects[index] - old)[:, codes]
                strengths[index] = (effects[index] ** 2 * counts).sum()
        return residuals, strengths

    def run(self, most_crosses: int) -> list[Cross]:
        """Return the crosses that pay, not yet fitted."""
        if not self._variance:
            return []
        starts: list[Candidate] = [((first, 0), (second, 0)) for first, second in combinations(self._crossed, 2)]
        starts += [self._finer(pair) for pair in starts if all(len(self._parts[index].grids) > 4 for index, _ in pair)]
        for index, part in enumerate(self._parts):
            finest_first = range(len(part.grids) - 1, -1, -2)
            starts += [((index, number),) for number in finest_first if part.grids[number].size >= FEWEST_CELLS]
        last_gains = {start: self._score(start).gain for start in starts}

        # However many there are, categories that the networks do not read must each have a chance.
        chosen: dict[Candidate, Cross] = {}
        for index, part in enumerate(self._parts):
            if not part.is_input and self._score(((index, 0),)).z >= _LEAST_Z_ALONE:
                chosen[((index, 0),)] = self._choose(((index, 0),))

        most = len(chosen) + most_crosses
        n_failures = 0
        while last_gains and len(chosen) < most and n_failures < _MOST_FAILURES:
            start = max(last_gains, key=last_gains.__getitem__)
            if start not in self._scores:  # gains mostly fall, so only the best one need be brought up to date
                last_gains[start] = self._score(start).gain
                continue
            candidate = self._climb(start)
            score = self._score(candidate)
            least_gain = max(_LEAST_GAIN, _LEAST_TOTAL_GAIN / float(np.mean(self._errors**2)))
            least_z = _LEAST_Z if chosen else _LEAST_FIRST_Z
            if score.gain < least_gain or score.z < least_z or candidate in chosen:
                n_failures += 1
                del last_gains[start]
                continue
            chosen[candidate] = self._choose(candidate)
        return [cross for candidate, cross in chosen.items() if self._is_beyond_the_networks(candidate)]

    def _is_beyond_the_networks(self, candidate: Candidate) -> bool:
        """A statistic of what a network can tell apart anyway would let it work out a row's own target."""
        first = self._parts[candidate[0][0]]
        if len(candidate) == 1 and not first.grids[0].key.step:
            return not first.is_input
        return len(np.unique(self._cells(candidate)[0])) >= FEWEST_CELLS

    def _climb(self, candidate: Candidate) -> Candidate:
        """Return the candidate that small changes lead to, while each is clearly better."""
        while True:
            best = max([candidate, *self._neighbours(candidate)], key=lambda each: self._score(each).gain)
            if self._score(best).gain <= _LEAST_IMPROVEMENT * self._score(candidate).gain:
                return candidate
            candidate = best

    def _finer(self, candidate: Candidate) -> Candidate:
        return tuple((index, min(number + 2, len(self._parts[index].grids) - 1)) for index, number in candidate)

    def _neighbours(self, candidate: Candidate) -> list[Candidate]:
        grids = dict(candidate)
        changed = [dict(self._finer(candidate))]
        for index, number in candidate:
            n_grids = len(self._parts[index].grids)
            changed += [
                grids | {index: other} for other in (number - 1, number + 1, number + 2) if 0 <= other < n_grids
            ]
            if len(candidate) > 1:
                changed.append({other: grid for other, grid in candidate if other != index})
        if len(candidate) < MOST_KEYS:
            changed += [grids | {index: 0} for index in self._crossed if index not in grids]
        return [tuple(sorted(each.items())) for each in changed]

    def _cells(self, candidate: Candidate) -> tuple[Array, int]:
        """Return a number for each row's cell, and a bound on those that is at most the number of rows."""
        (index, number), *others = candidate
        cells = self._codes(self._parts[index], number)
        size = self._parts[index].grids[number].size
        for index, number in others:
            part = self._parts[index]
            cells = cells * part.grids[number].size + self._codes(part, number)
            size *= part.grids[number].size
            if size > len(cells):  # one of a cell's rows comes to name it, which needs no sorting
                slots = cells % _N_SLOTS if size > _N_SLOTS else cells
                self._slots[slots] = np.arange(len(cells), dtype=np.int32)
                cells = self._slots.take(slots).astype(np.intp)
                size = len(cells)
        return cells, size

    def _new_means(self, candidate: Candidate) -> tuple[Array, float] | None:
        """Return what is new in the residuals' out-of-fold means, and their smoothing; or None if they say nothing."""
        rows = self._rows
        cells, size = self._cells(candidate)
        places = rows.folds * size + cells

        def visible_sums(values: Array) -> Array:
            by_fold = np.bincount(places, values, len(rows.visible) * size).reshape(-1, size)
            return np.asarray((rows.visible @ by_fold).take(places))

        counts = visible_sums(rows.weights)
        sums = np.array([visible_sums(each) for each in self._weighted])
        # The variance between cells, by the method of moments. Large cells must not drown the others.
        shares = 1 / (counts + 5)
        covariance = float(np.vdot(self._weighted, sums * shares)) / len(sums)
        if covariance <= 0:
            return None
        between = covariance / float((counts * shares) @ rows.weights)
        smoothing = float(np.clip(self._variance / between - 1, *_SMOOTHING_RANGE))
        means = (sums * (self._roots / (counts + smoothing))).ravel()
        if len(self._basis):
            means -= (self._basis @ means) @ self._basis
        return means, smoothing

    def _score(self, candidate: Candidate) -> Score:
        if candidate not in self._scores:
            self._scores[candidate] = Score()
            if found := self._new_means(candidate):
                means, smoothing = found
                by_row = (self._errors * means).reshape(len(self._weighted), -1).sum(axis=0)
                product = float(by_row.sum())
                if product > 1e-6:
                    gain = product**2 / float((means @ means) * (self._errors @ self._errors))
                    # Two rows of a cell each count the other, unless one is earlier.
                    repeats = 1 + self._rows.visible[0, 1]
                    z = product / math.sqrt(repeats * float(by_row @ by_row))
                    self._scores[candidate] = Score(gain, z, smoothing)
        return self._scores[candidate]

    def _choose(self, candidate: Candidate) -> Cross:
        """Return the candidate's cross, and take what it explains out of the errors."""
        found = self._new_means(candidate)
        assert found
        means, smoothing = found
        direction = means / np.linalg.norm(means)
        self._errors -= (self._errors @ direction) * direction
        self._basis = np.vstack([self._basis, direction])
        self._scores.clear()
        grids = [self._parts[index].grids[number] for index, number in candidate]
        n_grids = 1 if all(grid.is_exact for grid in grids) else N_GRIDS
        has_code = any(grid.size >= _FEWEST_CODES and not grid.key.ends for grid in grids)
        return Cross([grid.key for grid in grids], n_grids, smoothing, is_smooth=n_grids > 1 and not has_code)
