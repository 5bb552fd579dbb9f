"""Dates as people write them, with any time and its offset from UTC."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.io.text import FEWEST_IN_BULK, are_words, is_missing_value, tidy
from glassnet.options import COMMAND, as_typed

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_PIVOT = 50  # years of two digits are from 1950 to 2049, as Windows reads them
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
# Hours ahead of UTC. CST is America's, as in RFC 5322. IST is not here, since it is India's, Ireland's and Israel's.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONE_HOURS |= {"jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_TIME = (
    r"(?:,?[ t](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf" ?(?P<am_pm>[ap]m)? ?(?P<zone>{'|'.join(_ZONE_HOURS)})?"
    r"(?:(?P<offset_sign>[-+])(?P<offset_hours>\d\d?)(?::?(?P<offset_minutes>\d\d))?(?:\[[\w/+-]+\])?)?(?: utc)?)?"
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
        r"(?P<year>\d{4})[- ](?P<month>[a-z]{3,9})[- ](?P<day>\d\d?)",  # 2024-Mar-31
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",  # 2024年3月31日
        r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)/\d{4}-\d\d-\d\d",  # pandas's week, 2024-03-25/2024-03-31
    )
]

_QUARTER = re.compile(r"(?P<year>(?:19|20)\d\d)[-/ ]?q(?P<quarter>[1-4])", re.ASCII)  # 2024Q1
_QUARTER_FIRST = re.compile(r"q(?P<quarter>[1-4])[-/ ]?(?P<year>(?:19|20)\d\d)", re.ASCII)  # Q1 2024


class _Readings(NamedTuple):
    """A spelling's date with each field first. They differ only where its format allows that."""

    by_day: datetime | None = None
    by_month: datetime | None = None
    by_year: datetime | None = None
    needs_order: bool = False
    offset: int | None = None


@dataclass(frozen=True, eq=False)
class ParsedDates:
    """Each spelling's readings, as datetime64[us] on its own clock, and its offset from UTC. NaT is none."""

    spellings: list[str]
    by_day: Array
    by_month: Array
    by_year: Array
    needs_order: bool
    offsets: Array

    @classmethod
    def read(cls, spellings: list[str]) -> "ParsedDates":
        if len(spellings) < FEWEST_IN_BULK:
            return cls._read_each(spellings)
        from glassnet.io.in_bulk import without_clock_times

        distinct, codes, times = without_clock_times(spellings)
        days = cls._read_each(distinct)
        by_day, by_month, by_year = (each[codes] + times for each in (days.by_day, days.by_month, days.by_year))
        return cls(spellings, by_day, by_month, by_year, days.needs_order, days.offsets[codes])

    @classmethod
    def _read_each(cls, spellings: list[str]) -> "ParsedDates":
        readings = [_parse(each) for each in spellings]
        by_day = np.array([each.by_day for each in readings], "datetime64[us]")
        needs_order = any(each.needs_order for each in readings)
        by_month = by_day
        by_year = by_day
        if needs_order:
            by_month = np.array([each.by_month for each in readings], "datetime64[us]")
            by_year = np.array([each.by_year for each in readings], "datetime64[us]")
        offsets = np.array([each.offset for each in readings], "timedelta64[s]")
        return cls(spellings, by_day, by_month, by_year, needs_order, offsets)

    def values(self, name: str, day_first: bool | None, year_first: bool) -> tuple[Array, Array, bool | None]:
        """Return each spelling's datetime or NaT, which are words, and whether the day is first if any needed that.

        `name` is the column's. `day_first` is the order to expect, if any; the spellings may show it too.
        """
        if year_first:
            return self.by_year, are_words(self.spellings, np.isnat(self.by_year)), None
        if day_first is None and self._may_have_the_year_first():
            raise self.year_or_day_first(name)
        day_first = _choose_order(name, self.spellings, self.by_day, self.by_month, day_first)
        moments = self.by_day if day_first else self.by_month
        _refuse_unclear_years(name, self.spellings, moments[~np.isnat(moments)])
        return moments, are_words(self.spellings, np.isnat(moments)), day_first if self.needs_order else None

    @property
    def has_other_year(self) -> Array:
        """Which spellings are like 17-03-09, whose year may be first."""
        return np.asarray(~np.isnat(self.by_year) & (self.by_year != self.by_day) & (self.by_year != self.by_month))

    def _may_have_the_year_first(self) -> bool:
        """Return whether the first numbers are unlike days, which spread over a month or stand at one end."""
        is_date = ~(np.isnat(self.by_day) & np.isnat(self.by_month) & np.isnat(self.by_year))
        if not self.has_other_year.any() or np.isnat(self.by_year[is_date]).mean() > 0.05:
            return False
        if (np.isnat(self.by_day) & np.isnat(self.by_month))[is_date].mean() > 0.05:
            return True
        dates = np.unique(self.by_day[self.has_other_year & ~np.isnat(self.by_day)].astype("datetime64[D]"))
        months = dates.astype("datetime64[M]")
        if len(np.unique(months)) < 3 and len(np.unique(self.by_year[is_date].astype("datetime64[Y]"))) < 3:
            return False
        if not len(dates) or (dates.max() - dates.min()).astype(int) < len(dates) * 2:  # such as the days of one month
            return False
        days = (dates - months).astype(int) + 1
        if days.max() <= 4 or (days.max() >= 28 and not 4 < days.min() < 25):
            return False
        chance = len(days) * ((np.ptp(days) + 1) / 28) ** (len(days) - 1)  # of days that lie so close together
        return bool(chance < 0.01)

    def year_or_day_first(self, name: str) -> GlassnetError:
        orders = f"{as_typed('dates', 'year-first')} or {as_typed('dates', 'day-first')}"
        return GlassnetError(
            f"{self.spellings[self.has_other_year.argmax()]!r} in column {name!r} may have the year or the day first;"
            f" write years with four digits, or say which with {orders}{_estimators_cure()}"
        )


def date_share(spellings: list[str]) -> float:
    """Return the share of the spellings that are dates, in a sample of those that are not missing values."""
    step = max(1, len(spellings) // 200)
    sample = [each for each in spellings[::step] if not is_missing_value(each)]
    n_dates = sum(1 for each in map(_parse, sample) if each.by_day or each.by_month or each.by_year)
    return n_dates / max(1, len(sample))


def seconds_of(moments: Array) -> Array:
    """Return datetimes as seconds since 1970, with NaN for a missing value."""
    return np.asarray((moments - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _parse(spelling: str) -> _Readings:
    spelling = tidy(spelling).lower()
    if quarter := _QUARTER.fullmatch(spelling) or _QUARTER_FIRST.fullmatch(spelling):
        start = datetime(int(quarter["year"]), 3 * int(quarter["quarter"]) - 2, 1)
        return _Readings(start, start, start)
    match = next(filter(None, (pattern.fullmatch(spelling) for pattern in _FORMATS)), None)
    if not match:
        return _Readings()
    fields = match.groupdict()
    offset = _offset(fields)
    if "one" in fields:
        first, month = fields["one"], fields["other"]
        by_day = _to_datetime(fields, day=first, month=month)
        by_month = _to_datetime(fields, day=month, month=first)
    else:
        first, month = fields["day"], fields["month"]
        by_day = by_month = _to_datetime(fields, first, month)
    is_day_before_month = "one" in fields or match.start("day") < match.start("month")
    if len(fields["year"]) == 2 and is_day_before_month:
        by_year = _to_datetime(fields | {"year": first}, day=fields["year"], month=month) if len(first) == 2 else None
        return _Readings(by_day, by_month, by_year, True, offset)
    return _Readings(by_day, by_month, None if "one" in fields else by_day, "one" in fields, offset)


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
    microsecond = int((fields["fraction"] or "")[:6].ljust(6, "0"))
    try:
        return datetime(year, _MONTH_NUMBERS.get(month) or int(month), int(day or 1), hour, minute, second, microsecond)
    except ValueError:
        return None


def _offset(fields: dict[str, str]) -> int | None:
    """Return the seconds by which a match's clock is ahead of UTC, or None if it does not say."""
    if not fields["offset_sign"]:
        return 3600 * _ZONE_HOURS[fields["zone"]] if fields["zone"] else None
    seconds = 3600 * int(fields["offset_hours"]) + 60 * int(fields["offset_minutes"] or 0)
    return -seconds if fields["offset_sign"] == "-" else seconds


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
    """Refuse two-digit years that run on past the pivot."""
    bounds = [np.datetime64(str(1900 + _PIVOT + years)) for years in (0, 5, 95, 100)]
    has_earliest = ((moments >= bounds[0]) & (moments < bounds[1])).any()
    is_unclear = has_earliest and ((moments >= bounds[2]) & (moments < bounds[3])).any()
    if is_unclear and not any(re.search(r"\d{4}", each) for each in spellings):
        raise GlassnetError(
            f"the years in column {name!r} are unclear, as in {max(spellings)!r}; write them with four digits, or"
            f" leave it out with {as_typed('column_kinds', {name: 'ignore'})}"
        )
