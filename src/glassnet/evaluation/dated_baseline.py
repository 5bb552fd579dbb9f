"""The baseline for later rows: the better of the recent mean and last season's value, overall or by group.

These are the mean and the seasonal naive forecasts. The test rows choose among them, which is hardest on the model.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.targets import Targets
from glassnet.io.durations import DAY

_RECENT = 0.1  # of the training rows' moments
_SEASONS_IN_SECONDS = {"day": DAY, "week": 7 * DAY, "52 weeks": 364 * DAY, "year": 365.25 * DAY}
_SEASONS_IN_STEPS = 4, 7, 12, 24, 52
_PRIOR_ROWS = 2  # of the overall class frequencies, in a group's recent ones, so that no probability is 0
_MOST_GROUPINGS = 8
_MOST_CELLS = 10_000_000  # groups × classes


class DatedBaseline(NamedTuple):
    outputs: Array  # as a model's, for one target
    description: str  # of what it predicts


class Groups(NamedTuple):
    """A way to group the rows. The training rows come first, and then the test rows."""

    words: str
    codes: Array


def dated_baselines(earlier: Dataset, later: Dataset, categorical: list[str]) -> list[DatedBaseline]:
    """Return each target's baseline for the later rows. Any of the `categorical` columns may name groups."""
    all_groups = list(_groupings(earlier, later, categorical))
    weights = None if later.weights is None else later.weights / later.weights.max()
    baselines = []
    for known, actual in zip(earlier.targets, later.targets, strict=True):
        candidates = (each for groups in all_groups for each in _candidates(earlier, later, known, groups))
        unit = float(np.abs(known.values).max()) or 1.0
        baselines.append(min(candidates, key=lambda each: _loss(actual, each.outputs, weights, unit)))
    return baselines


def _loss(actual: Targets, outputs: Array, weights: Array | None, unit: float) -> float:
    if actual.n_classes:
        losses = -np.log(outputs[np.arange(len(outputs)), actual.values].clip(1e-15))
    else:
        losses = actual.loss.row_losses(actual.values / unit, outputs / unit)
    return float(np.average(losses, weights=weights))


def _groupings(earlier: Dataset, later: Dataset, categorical: list[str]) -> Iterator[Groups]:
    yield Groups("", np.zeros(len(earlier) + len(later), np.intp))
    if not later.table.columns:  # they were streamed
        return
    if earlier.groups is not None and later.groups is not None and not categorical:
        yield Groups(" of each group", _renumbered(np.append(earlier.groups, later.groups)))
    names = categorical[:_MOST_GROUPINGS]
    together = np.zeros(len(earlier) + len(later), np.intp)
    for name in names:
        texts = [each.table.column(name).text() for each in (earlier, later)]
        numbers = _renumbered(np.array([*texts[0][0], *texts[1][0]], object))
        codes = _renumbered(np.append(numbers[texts[0][1]], numbers[len(texts[0][0]) + texts[1][1]]))
        together = _renumbered(together * (codes.max() + 1) + codes)
        yield Groups(f" of each {name!r}", codes)
    if len(names) > 1:
        yield Groups(" of rows with the same categories", together)


def _renumbered(keys: Array) -> Array:
    return np.asarray(np.unique(keys, return_inverse=True)[1])


def _candidates(earlier: Dataset, later: Dataset, targets: Targets, groups: Groups) -> Iterator[DatedBaseline]:
    assert earlier.times is not None
    known_groups, later_groups = np.split(groups.codes, [len(earlier)])
    n_groups = groups.codes.max() + 1
    weights = np.ones(len(earlier)) if earlier.weights is None else earlier.weights / earlier.weights.max()
    moments = np.unique(earlier.times[np.isfinite(earlier.times)])
    is_recent = earlier.times >= moments[int((1 - _RECENT) * len(moments))]

    if targets.n_classes:
        if n_groups * targets.n_classes <= _MOST_CELLS:
            counts = np.zeros((n_groups, targets.n_classes))
            np.add.at(counts, (known_groups[is_recent], targets.values[is_recent]), weights[is_recent] / weights.mean())
            counts += _PRIOR_ROWS * np.bincount(targets.values, weights, targets.n_classes) / weights.sum()
            frequencies = counts / counts.sum(axis=1, keepdims=True)
            yield DatedBaseline(frequencies[later_groups], f"the recent class frequencies{groups.words}")
        return

    loss = targets.loss
    recent = np.full(n_groups, loss.best_constant(targets.values[is_recent], weights[is_recent]))
    rows = np.flatnonzero(is_recent)
    rows = rows[np.argsort(known_groups[rows], kind="stable")]
    for own in np.split(rows, np.flatnonzero(np.diff(known_groups[rows])) + 1):
        recent[known_groups[own[0]]] = loss.best_constant(targets.values[own], weights[own])
    yield DatedBaseline(recent[later_groups], f"the recent {loss.statistic}{groups.words}")

    if later.times is None or len(moments) < 2:
        return
    # A cell is a group at a moment.
    is_dated = np.isfinite(earlier.times)
    keys = known_groups[is_dated] * len(moments) + np.searchsorted(moments, earlier.times[is_dated])
    cells, codes = np.unique(keys, return_inverse=True)
    shares = weights[is_dated] / np.bincount(codes, weights[is_dated])[codes]
    means = np.bincount(codes, shares * targets.values[is_dated])
    for name, season in _seasons(moments):
        then = later.times - season * np.ceil((later.times - moments[-1]) / season - 0.01).clip(1)
        wanted = later_groups * len(moments) + np.searchsorted(moments[:-1] / 2 + moments[1:] / 2, then)
        places = np.searchsorted(cells, wanted).clip(max=len(cells) - 1)
        outputs = np.where(cells[places] == wanted, means[places], recent[later_groups])
        yield DatedBaseline(outputs, f"last season's value{groups.words} (a season being {name})")


def _seasons(moments: Array) -> Iterator[tuple[str, float]]:
    """Yield the lengths that a season may have. Times may be seconds, or in any other unit."""
    step = float(np.median(np.diff(moments)))
    seasons = {name if name[0].isdigit() else f"a {name}": length for name, length in _SEASONS_IN_SECONDS.items()}
    if moments[-1] - moments[0] < DAY:
        seasons = {f"{count} steps": count * step for count in _SEASONS_IN_STEPS}
        if step == 1 and (moments % 100 <= 53).all():  # periods such as 2024Q1, which are read as 202401
            seasons["a year"] = 100
    for name, length in seasons.items():
        if step < length <= moments[-1] - moments[0] + step:
            yield name, length
