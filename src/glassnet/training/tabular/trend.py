"""The slope at which a level will go on, chosen by forecasting its own past from a rolling origin (Tashman, 2000)."""

import numpy as np

from glassnet.core import Array

_FIRST_ORIGIN = 3  # periods
_HORIZON = 4  # periods
_HALF_LIFE = 0.15  # of the periods; an earlier forecast counts for less
_WINDOWS = 1, 0.5, 0.25  # the latest shares of the periods, each of which gives a slope
_PRIORS = np.array([1.0, 5.0, 1.0, 1.0])  # for no slope, and then those. A long trend that pauses mostly goes on.
_SHARPNESS = 8  # a forecast with a tenth more error gets under half the weight
_HARMONICS = np.array([1, 2])  # of the year
# Times the median deviation of the changes. Between these, a change comes to be a shift in the level, and no trend.
_SHIFT = np.array([4, 6])


def forecast_slope(times: Array, levels: Array) -> tuple[float, float]:
    """Return the slope to follow after these periods, and the standard deviation of the error at a time of 1 later.

    The slope is an average of several, by how well each would have predicted the periods from those before them.
    """
    if len(levels) < _FIRST_ORIGIN + 2:
        return 0.0, float(np.ptp(levels))
    levels = _without_shifts(times, levels)
    errors = []
    weights = []
    for origin in range(_FIRST_ORIGIN, len(levels)):
        ahead = slice(origin, origin + _HORIZON)
        steps = times[ahead] - times[origin - 1]
        forecasts = levels[origin - 1] + _slopes(times[:origin], levels[:origin])[:, None] * steps
        errors.append((levels[ahead] - forecasts) / np.sqrt(steps))  # as in a random walk
        weights.append(np.full(len(steps), 2 ** (origin / (_HALF_LIFE * len(levels)))))
    all_errors = np.hstack(errors)
    all_weights = np.concatenate(weights)

    sizes = np.average(np.abs(all_errors), axis=1, weights=all_weights).clip(1e-300)
    shares = _PRIORS * (sizes.min() / sizes) ** _SHARPNESS
    shares /= shares.sum()
    slope = (shares * _slopes(times, levels)).sum()
    variance = np.average((shares[:, None] * all_errors).sum(axis=0) ** 2, weights=all_weights)
    return float(slope), float(np.sqrt(variance))


def without_season(years: Array, levels: Array) -> Array:
    """Return levels less any yearly wave that is left in them, since a part of one would pass for a trend."""
    if np.ptp(years) < 1.5 or np.median(np.diff(years)) > 0.4:
        return levels
    angles = 2 * np.pi * years[:, None] * _HARMONICS
    waves = np.hstack([np.sin(angles), np.cos(angles)])
    # It is fitted to the changes, in which a wandering level is only noise.
    changes = np.diff(np.column_stack([waves, years]), axis=0)
    sizes, *_ = np.linalg.lstsq(changes, np.diff(levels, axis=0), rcond=0.01)
    return np.asarray(levels - waves @ sizes[:-1])


def _without_shifts(times: Array, levels: Array) -> Array:
    """Return the levels with a usual change in place of each sudden one."""
    changes = np.diff(levels)
    usual = np.median(changes / np.diff(times)) * np.diff(times)
    surprises = np.abs(changes - usual)
    shifts = np.interp(surprises, _SHIFT * max(1e-300, np.median(surprises)), [0, 1])
    return np.append(0, np.cumsum(changes + shifts * (usual - changes)))


def _slopes(times: Array, levels: Array) -> Array:
    """Return no slope, and then that of each window."""
    counts = [max(_FIRST_ORIGIN, int(share * len(times))) for share in _WINDOWS]
    return np.array([0, *(_least_squares(times[-count:], levels[-count:]) for count in counts)])


def _least_squares(times: Array, levels: Array) -> float:
    centred = times - times.mean()
    return float((centred * levels).sum() / (centred**2).sum())
