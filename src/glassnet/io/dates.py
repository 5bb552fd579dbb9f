"""Dates as people write them. A time zone is dropped: the hour on the local clock is what predicts."""

import re
from datetime import datetime

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.io.text import is_missing_value, tidy
from glassnet.options import COMMAND, as_typed

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_PIVOT = 50  # years of two digits are from 1950 to 2049, as Windows reads them
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_TIME = (
    r"(?:,?[ t](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<am_pm>[ap]m)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:[a-z]{3,9},? )?"
_FORMATS = [
    re.compile(date + _TIME, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",  # 2024-03-31
        rf"(?P<day>\d\d?(?=\.\d\d?\.\d{{4}})|\d\d(?=\.\d\d))\.(?P<month>\d\d?)\.{_YEAR}",  # 31.3.2024, but not 1.2.10
        rf"(?P<one>\d\d?)[-/](?P<other>\d\d?)[-/]{_YEAR}",  # 03/04/2024, in either order
        rf"{_WEEKDAY}{_DAY}[- ]?(?P<month>[a-z]{{3,9}})\.?,?[- ]?{_YEAR}",  # 31 Mar 2024
        rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.? {_DAY},? {_YEAR}",  # March 31st, 2024
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:\.0)?",  # 20240331
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)(?P<day>)",  # 2024-03
        r"(?P<month>\d\d)/(?P<year>(?:19|20)\d\d)(?P<day>)",  # 03/2024
        r"(?P<month>[a-z]{3,9})\.?[- ](?P<year>\d{4})(?P<day>)",  # Mar 2024
    )
]


def parse_dates(name: str, spellings: list[str], day_first: bool | None) -> tuple[Array, Array, bool | None]:
    """Return each spelling as datetime64[s] or NaT, which are words, and the order used if any spelling needed one.

    `name` is the column's. `day_first` is the order to expect, if any; the spellings may show it too.
    """
    with_day_first, with_month_first, needs_order = zip(*map(_parse_both_ways, spellings), strict=True)
    by_day = np.array(with_day_first, "datetime64[s]")
    by_month = np.array(with_month_first, "datetime64[s]")
    day_first = _choose_order(name, spellings, by_day, by_month, day_first)
    moments = by_day if day_first else by_month
    _refuse_unclear_years(name, spellings, moments[~np.isnat(moments)])
    is_missing = np.array([is_missing_value(each) for each in spellings], bool)
    is_invalid = np.isnat(moments) & ~is_missing
    return moments, is_invalid, day_first if any(needs_order) else None


def date_share(spellings: list[str]) -> float:
    """Return the share of the spellings that are dates, in a sample of those that are not missing values."""
    step = max(1, len(spellings) // 200)
    sample = [each for each in spellings[::step] if not is_missing_value(each)]
    n_dates = sum(1 for by_day, by_month, _ in map(_parse_both_ways, sample) if by_day or by_month)
    return n_dates / max(1, len(sample))


def seconds_of(moments: Array) -> Array:
    """Return datetimes as seconds since 1970, with NaN for a missing value."""
    return np.asarray((moments - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _parse_both_ways(spelling: str) -> tuple[datetime | None, datetime | None, bool]:
    """Return the date with the day first and with the month first, and whether its format allows both orders."""
    spelling = tidy(spelling).lower()
    for pattern in _FORMATS:
        match = pattern.fullmatch(spelling)
        if not match:
            continue
        fields = match.groupdict()
        if "one" in fields:
            by_day = _to_datetime(fields, day=fields["one"], month=fields["other"])
            by_month = _to_datetime(fields, day=fields["other"], month=fields["one"])
            return by_day, by_month, True
        moment = _to_datetime(fields, fields["day"], fields["month"])
        return moment, moment, False
    return None, None, False


def _to_datetime(fields: dict[str, str], day: str, month: str) -> datetime | None:
    """Return the datetime with this day and month and the other fields of a match, or None if there is no such."""
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year += 1900 if year >= _PIVOT else 2000
    hour, minute, second = (int(fields[name] or 0) for name in ("hour", "minute", "second"))
    if fields["am_pm"]:
        hour %= 12
    if fields["am_pm"] == "pm":
        hour += 12
    try:
        return datetime(year, _MONTH_NUMBERS.get(month) or int(month), int(day or 1), hour, minute, second)
    except ValueError:
        return None


def _choose_order(
    name: str, spellings: list[str], by_day: Array, by_month: Array, day_first: bool | None
) -> bool | None:
    """Return whether the day is first, as the spellings show or else as expected. Refuse a doubt that matters."""
    shows_day_first = ~np.isnat(by_day) & np.isnat(by_month)
    shows_month_first = np.isnat(by_day) & ~np.isnat(by_month)
    if shows_day_first.any() and shows_month_first.any():
        raise GlassnetError(
            f"column {name!r} has the day first in {spellings[shows_day_first.argmax()]!r} and the month first in"
            f" {spellings[shows_month_first.argmax()]!r}; use one order throughout"
        )
    shows_order = shows_day_first | shows_month_first
    is_ambiguous = (by_day != by_month) & ~np.isnat(by_day) & ~np.isnat(by_month)
    if not shows_order.any():
        if is_ambiguous.any() and day_first is None:
            orders = f"{as_typed('dates', 'day-first')} or {as_typed('dates', 'month-first')}"
            raise GlassnetError(
                f"{spellings[is_ambiguous.argmax()]!r} in column {name!r} may have the day or the month first;"
                f" say which with {orders}{_estimators_cure()}"
            )
        return day_first

    shown = bool(shows_day_first.any())
    if is_ambiguous.any() and day_first not in (None, shown):  # one typing mistake must not turn all the others round
        expected = "day" if day_first else "month"
        other_order = "month-first" if day_first else "day-first"
        raise GlassnetError(
            f"column {name!r} should have the {expected} first, but {spellings[shows_order.argmax()]!r} does not;"
            f" mend it, or pass {as_typed('dates', other_order)}{_estimators_cure()}"
        )
    return shown


def _estimators_cure() -> str:
    """Return the end of a message for Python, where an estimator has no `dates` option."""
    return "" if COMMAND.get() else " (for an estimator, convert the column to dates)"


def _refuse_unclear_years(name: str, spellings: list[str], moments: Array) -> None:
    """Refuse two-digit years that run on past the pivot, or that are really the days of dates such as 24-03-15."""
    years = set((moments.astype("datetime64[Y]").astype(int) + 1970).tolist())
    days = set(((moments - moments.astype("datetime64[M]")).astype("timedelta64[D]").astype(int) + 1).tolist())
    first_year = 1900 + _PIVOT
    has_earliest = not years.isdisjoint(range(first_year, first_year + 5))
    has_latest = not years.isdisjoint(range(first_year + 95, first_year + 100))
    years_look_like_days = len(years) > 12 and years <= set(range(2001, 2032))
    days_look_like_years = len(days) <= 6 and days <= set(range(16, 28))
    is_unclear = (has_earliest and has_latest) or (years_look_like_days and days_look_like_years)
    if is_unclear and not any(re.search(r"\d{4}", each) for each in spellings):
        raise GlassnetError(
            f"the years in column {name!r} are unclear, as in {max(spellings)!r}; write them with four digits, or"
            f" leave it out with {as_typed('column_kinds', {name: 'ignore'})}"
        )
