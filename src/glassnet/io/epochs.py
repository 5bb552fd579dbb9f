"""Dates that are written as numbers: Unix times, and a spreadsheet's serial dates."""

import re
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.io.durations import DAY
from glassnet.io.text import is_id_name, name_words

_YEAR = 365.25 * DAY
_FURTHEST = 8000 * _YEAR  # from 1970
_BEATS = [60, 300, 600, 900, 1800, 3600, *(days * DAY for days in (1, 7, 28, 30, 31))]
_FEWEST_DISTINCT = 20  # values, to be known as dates with no name to say so
_DATE_NAME = re.compile(
    r"\b(\w*date(?<!candidate)(?<!mandate)|\w*datum|fecha|datetime|\w*timestamp|dob|birthday|dt)\b|\w (at|on)$"
)
_TIME_NAME = re.compile(r"\b(\w*time|unix\w*|epoch|ts|utc|created|updated|modified|when|day|week|month|period)\b")
_OTHER_NAME = re.compile(
    r"\b(no|nr|num|number|code|zip\w*|post\w*code|plz|\w*phone|account|serial$|sku"
    r"|population|amount|price|cost|revenue|sales|salary|income|bytes|size|mileage|odometer|distance|weight)\b"
)
_SPAN_NAME = re.compile(r"\b(response|reaction|elapsed|duration|latency|runtime|uptime|lifetime|cpu|wait\w*)\b")
PLACEHOLDERS = (0, -1)  # for a date that is missing


class Epoch(NamedTuple):
    """A way to count time."""

    label: str
    per_day: int
    at_1970: int = 0
    slack: float = 1e-5  # seconds that are added before rounding down, since floats may fall short of a whole one

    @property
    def is_unix(self) -> bool:
        return not self.at_1970

    @np.errstate(over="ignore")
    def seconds(self, numbers: Array) -> Array:
        """Return seconds since 1970."""
        return np.asarray((numbers - self.at_1970) * (DAY / self.per_day))

    def moments(self, numbers: Array) -> Array:
        """Return datetime64[s], with NaT where a number is missing or is no date."""
        seconds = np.floor(self.seconds(numbers) + self.slack)
        return np.where(np.abs(seconds) < _FURTHEST, seconds, np.nan).astype("datetime64[s]")


EPOCHS = {
    "excel": Epoch("Excel serial dates", 1, at_1970=25_569, slack=0.5),
    "s": Epoch("Unix times in seconds", DAY),
    "ms": Epoch("Unix times in milliseconds", DAY * 10**3),
    "us": Epoch("Unix times in microseconds", DAY * 10**6),
    "ns": Epoch("Unix times in nanoseconds", DAY * 10**9),
}


def is_present(numbers: Array) -> Array:
    is_number = np.isfinite(numbers)
    for placeholder in PLACEHOLDERS:
        is_number &= numbers != placeholder
    return np.asarray(is_number)


def epoch_by_size(numbers: Array) -> str:
    """Return the epoch in which all of these numbers are likely dates, or "". No two overlap."""
    present = numbers[is_present(numbers)]
    if not len(present):
        return ""
    ends = np.array([present.min(), present.max()], np.float64)
    for name, epoch in EPOCHS.items():
        if _are_between(epoch.seconds(ends), 1973 if epoch.is_unix else 1910, 2100):
            return "" if epoch.is_unix and _begin_with_year_and_month(present) else name
    return ""


def _begin_with_year_and_month(numbers: Array) -> bool:
    """Return whether they are all like 2024033117, which as a Unix time would be in 2034."""
    first_six = numbers // 10 ** (np.floor(np.log10(float(numbers.max()))) - 5)
    years, months = np.divmod(first_six, 100)
    return bool(((years >= 1990) & (years < 2040) & (months >= 1) & (months <= 12)).all())


def infer_epoch(name: str, numbers: Array) -> str:
    """Return the epoch of a column whose name or values show that it holds dates, or ""."""
    found = epoch_by_size(numbers)
    if not found or is_id_name(name):
        return ""
    epoch = EPOCHS[found]
    seconds = epoch.seconds(numbers[is_present(numbers)].astype(np.float64))
    if np.ptp(seconds) < 60:  # dates are read to the second
        return ""
    words = name_words(name)
    if _DATE_NAME.search(words):
        return found
    if not epoch.is_unix and _SPAN_NAME.search(words):  # such as 45,000 milliseconds
        return ""
    if _TIME_NAME.search(words) and (epoch.is_unix or _are_between(seconds, 1995, 2040)):
        return found
    return found if not _OTHER_NAME.search(words) and _look_like_dates(seconds, epoch) else ""


def is_date_name(name: str) -> bool:
    words = name_words(name)
    return bool(_DATE_NAME.search(words) or _TIME_NAME.search(words))


def _are_between(seconds: Array, first_year: int, last_year: int) -> bool:
    return bool(first_year <= 1970 + seconds.min() / _YEAR and 1970 + seconds.max() / _YEAR < last_year)


def _look_like_dates(seconds: Array, epoch: Epoch) -> bool:
    """Few amounts stay within the Unix times of these years. Many are the size of serial dates, but have no beat."""
    if not _are_between(seconds, 1990, 2040):
        return False
    distinct = np.unique(seconds.round())
    if len(distinct) < _FEWEST_DISTINCT:
        return False
    gaps = np.diff(distinct)
    steps = np.diff(seconds)
    is_in_order = max((steps >= 0).mean(), (steps <= 0).mean()) > 0.9
    if _are_between(seconds, 2005, 2035) and len(distinct) > len(seconds) / 2:  # codes repeat more
        # An amount with two decimals is a multiple of 864 seconds.
        are_to_the_second = np.allclose(seconds, seconds.round(), rtol=0, atol=0.01) and (seconds.round() % 864).any()
        lie_close = np.ptp(seconds) < 3 * _YEAR or (is_in_order and np.median(gaps) <= 7 * DAY)
        if epoch.is_unix or are_to_the_second or lie_close:
            return True
    is_on_the_beat = gaps % 60 == 0 if epoch.is_unix else np.isin(gaps, _BEATS)
    has_beat = is_on_the_beat.mean() > 0.7
    counts = np.unique(seconds, return_counts=True)[1]
    return bool(has_beat and (is_in_order or counts.min() == counts.max()))
