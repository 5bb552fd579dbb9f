"""Holidays, learned from the data: days that recur by a rule of the calendar, and on which a target stands out.

No country's list is built in. Days are counted from 1970, and a rule is known by its name, such as "Nov 4th Thu +1".
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from glassnet.core import Array

YEARS = np.arange(1900, 2200)  # no other year has holidays
_MONTHS = "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"
_MONTH_DAYS = 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31
_WEEKDAYS = "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"
_WEEKS = {"1st": 0, "2nd": 7, "3rd": 14, "4th": 21, "last": -7}  # each begins so many days from a month's first
# The days by which a holiday is moved off a weekend, for each weekday that it may fall on.
_MOVES = {"": (0,) * 7, " or nearest weekday": (0, 0, 0, 0, 0, -1, 1), " or next weekday": (0, 0, 0, 0, 0, 2, 1)}
_FROM_EASTER = (
    -48,
    -47,
    -46,
    *range(-7, 8),
    39,
    40,
    49,
    50,
    60,
)  # carnival, Holy Week, Ascension, Whitsun, Corpus Christi
_NEIGHBOURS = -21, -14, -7, 7, 14, 21  # days, which show what is usual for a weekday at that time

_LEAST_GAIN = 16  # times the variance. Of some 3,000 rules, noise seldom takes one so far.
_PLAIN_BONUS = 1.1  # over a rule with a move or an offset, which a few years may not tell from a plain one
_MOST_HOLIDAYS = 60
_FEWEST_DAYS = 50
_MOST_YEARS = 40  # the latest, that are searched


class Rule(NamedTuple):
    """A day of each year, or of each month."""

    month: int = -1  # from 0; 12 is the next January, −1 every month, and −2 counts from Easter
    day: int = 0  # from that month's first
    moves: tuple[int, ...] = (0,) * 7  # then on by so many days, by the weekday that was reached
    is_plain: bool = True


@cache
def rules() -> dict[str, Rule]:
    """Return every rule by its name."""
    found = {}
    for month, (name, n_days) in enumerate(zip(_MONTHS, _MONTH_DAYS, strict=True)):
        for day in range(n_days):
            for words, moves in _MOVES.items():
                found[f"{name} {day + 1}{words}"] = Rule(month, day, moves, is_plain=not words)
        for week, first in _WEEKS.items():
            for weekday, weekday_name in enumerate(_WEEKDAYS):
                for offset in (0, 1, -1, -2):
                    steps = tuple((weekday - reached) % 7 + offset for reached in range(7))
                    words = f" {offset:+}" if offset else ""
                    found[f"{name} {week} {weekday_name}{words}"] = Rule(month + (first < 0), first, steps, not offset)
    for offset in _FROM_EASTER:
        found[f"Easter {offset:+}" if offset else "Easter"] = Rule(-2, offset)
    for day in range(28):
        found[f"day {day + 1}"] = Rule(-1, day)
    found["last day"] = Rule(-1, -1)
    return found


def easter(years: Array) -> Array:
    """Return the day of Western Easter in each year, by the anonymous Gregorian algorithm."""
    golden = years % 19
    century, year = np.divmod(years, 100)
    moon = (19 * golden + century - century // 4 - (century - (century + 8) // 25 + 1) // 3 + 15) % 30
    to_sunday = (32 + 2 * (century % 4) + 2 * (year // 4) - moon - year % 4) % 7
    correction = (golden + 11 * moon + 22 * to_sunday) // 451
    return np.asarray(_first_days(12 * years + 2) + 21 + moon + to_sunday - 7 * correction)


def _first_days(months: Array) -> Array:
    """Return the first day of each month, which is counted from the year 0."""
    return (months - 12 * 1970).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def _days_of(chosen: Sequence[Rule], years: Array) -> tuple[Array, Array]:
    """Return all the days of these rules in these years, and the position of each one's rule."""
    firsts = _first_days(12 * years + np.arange(13)[:, None])
    starts = np.vstack([firsts, easter(years), firsts[0]])  # so that the months −2 and −1 are the last two
    months = np.array([rule.month for rule in chosen], np.intp)
    positions = np.arange(len(chosen)).repeat(np.where(months == -1, 12, 1))
    months = months[positions]
    months[months == -1] = np.arange((months == -1).sum()) % 12
    days = starts[months] + np.array([rule.day for rule in chosen])[positions, None]
    days += np.array([rule.moves for rule in chosen])[positions[:, None], (days + 3) % 7]
    return days.ravel(), positions.repeat(len(years))


@lru_cache(maxsize=32)
def calendar(names: tuple[str, ...]) -> tuple[Array, Array]:
    """Return the days of these holidays in order, and each one's position among them. A shared day is the first's."""
    days, positions = _days_of([rules()[name] for name in names], YEARS)
    distinct, firsts = np.unique(days, return_index=True)
    return distinct, positions[firsts]


def holiday_positions(names: Sequence[str], days: Array) -> Array:
    """Return which of these holidays each day is, or −1."""
    holidays, positions = calendar(tuple(names))
    places = np.searchsorted(holidays, days).clip(max=len(holidays) - 1)
    return np.where(holidays[places] == days, positions[places], -1)


def find_holidays(days: Array, series: Sequence[Array], weights: Array | None) -> list[str]:
    """Return the rules on whose days one of the series is unusual, year after year. A missing day is NaN."""
    first, last = _first_days(12 * YEARS[[0, -1]])
    is_used = (days >= first) & (days < last)
    if not is_used.any():
        return []
    is_used &= days > days[is_used].max() - 365 * _MOST_YEARS
    start = int(days[is_used].min())
    places = (days[is_used] - start).astype(np.intp)
    if places.max() < 360:  # so no holiday has come twice
        return []
    shares = np.ones(len(places)) if weights is None else weights[is_used] / weights.max()
    totals = np.bincount(places, shares)
    totals[totals == 0] = np.nan

    names: list[str] = []
    for values in series:
        scaled = values[is_used] / (np.abs(values).max() or 1)
        surprises = _surprises(np.bincount(places, shares * scaled) / totals)
        known = surprises[~np.isnan(surprises)]
        # Where most days are alike, as with a rare class, any two others would seem to be a rule.
        if len(known) >= _FEWEST_DAYS and (np.abs(known) > 1e-12).mean() > 0.6:
            names += _choose_rules(surprises, start)
    return list(dict.fromkeys(names))[:_MOST_HOLIDAYS]


def _surprises(means: Array) -> Array:
    """Return how far each day's mean is from the median of the same weekday in the weeks around it."""
    reach = max(_NEIGHBOURS)
    padded = np.pad(means, reach, constant_values=np.nan)
    neighbours = np.sort([padded[reach + step :][: len(means)] for step in _NEIGHBOURS], axis=0)
    counts = (~np.isnan(neighbours)).sum(axis=0)
    middle = np.take_along_axis(neighbours, np.array([(counts - 1) // 2, counts // 2]), axis=0).mean(axis=0)
    return np.where(counts >= 3, means - middle, np.nan)


def _choose_rules(surprises: Array, start: int) -> list[str]:
    """Take rule after rule: the one that best predicts each of its days from its others. They begin on `start`."""
    names = list(rules())
    first, last = np.array([start, start + len(surprises)], "datetime64[D]").astype("datetime64[Y]").astype(int)
    days, positions = _days_of(list(rules().values()), 1970 + np.arange(first - 1, last + 2))
    bonuses = np.array([_PLAIN_BONUS if rule.is_plain else 1 for rule in rules().values()])
    is_inside = (days >= start) & (days < start + len(surprises))
    places = days[is_inside] - start
    positions = positions[is_inside]

    left = surprises.copy()  # NaN once a rule has the day
    chosen: list[str] = []
    while len(chosen) < _MOST_HOLIDAYS:
        is_open = ~np.isnan(left[places])
        values = left[places[is_open]]
        counts, sums, squares = (np.bincount(positions[is_open], values**power, len(names)) for power in range(3))
        # The leave-one-out error of a mean is n / (n − 1) times its residual.
        errors = (squares - sums**2 / counts.clip(1)) * (counts / (counts - 1).clip(1)) ** 2
        gains = (squares - errors) * (counts - 1).clip(0) / counts.clip(1)  # two or three days may agree by chance
        best = int((gains * bonuses).argmax())
        left[places[positions == best]] = np.nan
        others = left[~np.isnan(left)]
        if not len(others) or gains[best] <= _LEAST_GAIN * np.mean(others**2):
            break
        chosen.append(names[best])
    return chosen
