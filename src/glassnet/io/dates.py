"""Dates as people write them. A time zone is dropped: the hour on the local clock is what predicts."""

import re
from datetime import datetime

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.io.text import is_missing_value, tidy

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_PIVOT = 50  # years of two digits are from 1950 to 2049, as Windows reads them
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_TIME = (
    r"(?:,?[ t](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
_YEAR, _DAY, _WEEKDAY = r"(?P<year>\d{4}|\d\d)", r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?:[a-z]{3,9},? )?"
_FORMS = [
    re.compile(form + _TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<day>\d\d?(?=\.\d\d?\.\d{{4}})|\d\d(?=\.\d\d))\.(?P<month>\d\d?)\.{_YEAR}",  # and not version 1.2.10
        rf"(?P<one>\d\d?)[-/](?P<other>\d\d?)[-/]{_YEAR}",
        rf"{_WEEKDAY}{_DAY}[- ]?(?P<month>[a-z]{{3,9}})\.?,?[- ]?{_YEAR}",
        rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.? {_DAY},? {_YEAR}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:\.0)?",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)(?P<day>)",
        r"(?P<month>\d\d)/(?P<year>(?:19|20)\d\d)(?P<day>)",
        r"(?P<month>[a-z]{3,9})\.?[- ](?P<year>\d{4})(?P<day>)",
    )
]


def _moment(parts: dict[str, str], day: str, month: str) -> datetime | None:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= _PIVOT else 2000
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    try:
        return datetime(year, _MONTH_NUMBERS.get(month) or int(month), int(day or 1), hour, minute, second)
    except ValueError:
        return None


def _both_readings(spelling: str) -> tuple[datetime | None, datetime | None, bool]:
    """The moment with the day first and with the month first, and whether the spelling leaves that order open."""
    spelling = tidy(spelling).lower()
    for form in _FORMS:
        if match := form.fullmatch(spelling):
            parts = match.groupdict()
            if "one" in parts:
                return _moment(parts, parts["one"], parts["other"]), _moment(parts, parts["other"], parts["one"]), True
            moment = _moment(parts, parts["day"], parts["month"])
            return moment, moment, False
    return None, None, False


def seconds_of(moments: Array) -> Array:
    """Since 1970, with NaN for gaps."""
    return np.asarray((moments - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def date_share(spellings: list[str]) -> float:
    """The share of the spellings that are dates, among a sample of those that are not gaps."""
    sample = [each for each in spellings[:: max(1, len(spellings) // 200)] if not is_missing_value(each)]
    return sum(any(_both_readings(each)[:2]) for each in sample) / max(1, len(sample))


def parse_dates(name: str, spellings: list[str], day_first: bool | None) -> tuple[Array, Array, bool | None]:
    """Return each spelling as datetime64[s] or NaT, which are words, and the order used if any spelling needed one.

    `name` is the column's. `day_first` is the order to expect, if any; the spellings may show it too.
    """
    by_days, by_months, is_open = zip(*map(_both_readings, spellings), strict=True)
    days, months = np.array(by_days, "datetime64[s]"), np.array(by_months, "datetime64[s]")
    only_days, only_months = ~np.isnat(days) & np.isnat(months), np.isnat(days) & ~np.isnat(months)
    if only_days.any() and only_months.any():
        raise GlassnetError(
            f"column {name!r} has the day first in {spellings[only_days.argmax()]!r} and the month first in"
            f" {spellings[only_months.argmax()]!r}; use one order throughout"
        )
    unclear = (days != months) & ~np.isnat(days) & ~np.isnat(months)
    shown = bool(only_days.any()) if only_days.any() or only_months.any() else None
    if unclear.any() and shown is None and day_first is None:
        raise GlassnetError(
            f"{spellings[unclear.argmax()]!r} in column {name!r} may have the day or the month first; say which"
            " with --dates day-first or --dates month-first (in Python, convert the column to dates)"
        )
    if unclear.any() and {shown, day_first} == {True, False}:  # one typing mistake must not turn all the others round
        expected, other = ("day", "month") if day_first else ("month", "day")
        odd_one = spellings[(only_days | only_months).argmax()]
        raise GlassnetError(
            f"column {name!r} should have the {expected} first, but {odd_one!r} does not;"
            f" mend it, or pass --dates {other}-first (in Python, convert the column to dates)"
        )
    day_first = day_first if shown is None else shown
    moments = days if day_first else months
    _refuse_short_years(name, spellings, moments[~np.isnat(moments)])
    is_word = np.isnat(moments) & ~np.array([is_missing_value(each) for each in spellings], bool)
    return moments, is_word, day_first if any(is_open) else None


def _refuse_short_years(name: str, spellings: list[str], moments: Array) -> None:
    """Years that run on past the pivot, or that are really the days of dates such as 24-03-15."""
    years = set((moments.astype("datetime64[Y]").astype(int) + 1970).tolist())
    days = set(((moments - moments.astype("datetime64[M]")).astype("timedelta64[D]").astype(int) + 1).tolist())
    is_split = bool(
        years & set(range(1900 + _PIVOT, 1905 + _PIVOT)) and years & set(range(1995 + _PIVOT, 2000 + _PIVOT))
    )
    is_turned = len(years) > 12 and years <= set(range(2001, 2032)) and days <= set(range(16, 28)) and len(days) <= 6
    if (is_split or is_turned) and not any(re.search(r"\d{4}", each) for each in spellings):
        raise GlassnetError(
            f"the years in column {name!r} are unclear, as in {max(spellings)!r}; write them with four digits, or set"
            " its kind to 'ignore' (--kind, column_kinds)"
        )
