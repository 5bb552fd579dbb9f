"""Durations and times of day as people write them: 1:00:30 or 7 days 15:45:35 or 1h 30m or PT1H30M or 2:30 PM."""

import re
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.io.text import FROM_FULL_WIDTH, is_missing_value

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
SHORT_FORMS = {"h:mm": HOUR, "m:ss": MINUTE}  # what 59:30 may be, with the seconds in its first field

_UNIT_NAMES = {
    7 * DAY: "w wk wks week weeks",
    DAY: "d day days",
    HOUR: "h hr hrs hour hours",
    MINUTE: "m min mins minute minutes",
    1: "s sec secs second seconds",
    1e-3: "ms millisecond milliseconds",
    1e-6: "us µs microsecond microseconds",
    1e-9: "ns nanosecond nanoseconds",
}
SECONDS_IN = {name: seconds for seconds, names in _UNIT_NAMES.items() for name in names.split()}

_AMOUNT = r"\d{1,20}(?:\.\d+)?"
_FRACTION = r"(?P<fraction>[.,]\d+)?"
_SHORT = re.compile(r"(?P<sign>-?)(?P<first>\d{1,4}):(?P<second>[0-5]\d)", re.ASCII)
_CLOCK = re.compile(
    r"(?P<sign>-?)(?:(?P<days>\d{1,7})(?: days?,? \+?| ?d |[.:](?=\d\d:\d\d:)))?"
    rf"(?:(?P<hours>\d{{1,7}}):)?(?P<minutes>\d\d?):(?P<seconds>[0-5]\d){_FRACTION}",
    re.ASCII,
)
_AM_PM = re.compile(rf"(1[0-2]|0?\d)(?::([0-5]\d)(?::([0-5]\d){_FRACTION})?)? ?([ap])\.?m\.?", re.ASCII | re.IGNORECASE)
_ISO = re.compile(rf"(-?)P(?:({_AMOUNT})W)?(?:({_AMOUNT})D)?(?:T(?:({_AMOUNT})H)?(?:({_AMOUNT})M)?(?:({_AMOUNT})S)?)?")
_TERM = re.compile(rf"({_AMOUNT}) ?([A-Za-zµ]+)", re.ASCII)
_TERMS = re.compile(rf"-?(?:{_TERM.pattern}(?:,? (?:and )?)?){{1,6}}", re.ASCII)
_SAMPLE = 60  # spellings


@dataclass(frozen=True, eq=False)
class ParsedDurations:
    """Each spelling's value. NaN is no such duration."""

    explicit: Array  # in seconds, where the spelling shows its unit
    short: Array  # where it is like 59:30, which is 59.5 hours or minutes
    is_invalid: Array  # neither of those, nor a missing value

    @classmethod
    def read(cls, spellings: list[str]) -> "ParsedDurations":
        explicit, short = np.array([_parse(each) for each in spellings]).reshape(-1, 2).T
        is_missing = np.array([is_missing_value(each) for each in spellings], bool)
        return cls(explicit, short, np.isnan(explicit) & np.isnan(short) & ~is_missing)

    @property
    def has_explicit(self) -> bool:
        """Whether any shows its unit. Zero is the same in all."""
        return bool(np.nan_to_num(self.explicit).any())

    @property
    def has_short(self) -> bool:
        return bool(np.nan_to_num(self.short).any())

    def short_form(self) -> str:
        """Return what the likes of 59:30 are beside the explicit durations, or "" unless there are both.

        They are hours and minutes only if that puts them among the others, as with 14:30 and 14:30:15.
        """
        if not (self.has_explicit and self.has_short):
            return ""
        hours = np.nanmedian(np.abs(self.explicit)) / HOUR
        shortest = np.nanmin(np.abs(self.short))
        longest = np.nanmax(np.abs(self.short))
        are_among_them = shortest / 2 <= hours <= 2 * longest and longest < hours * 60**0.5
        return "h:mm" if are_among_them else "m:ss"

    def seconds(self, short_form: str) -> Array:
        return np.where(np.isnan(self.short), self.explicit, self.short * SHORT_FORMS[short_form])

    def values(self) -> Array:
        """Return seconds or, if nothing shows the unit, numbers such as 14.5 for 14:30."""
        seconds = self.seconds(self.short_form() or "h:mm")
        return seconds if self.has_explicit else seconds / HOUR


def are_durations(spellings: list[str], codes: Array) -> bool:
    """Return whether most rows hold durations, by a sample. The likes of "5 min", in one unit, are numbers."""
    rows = codes[:: max(1, len(codes) // _SAMPLE)]
    cells = [spellings[code].strip() for code in rows if not is_missing_value(spellings[code])]
    if not cells:  # so most rows are empty
        cells = [each.strip() for each in spellings[:_SAMPLE] if not is_missing_value(each)]
    is_duration = {cell: cell != "0" and not np.isnan(_parse(cell)).all() for cell in set(cells)}
    if sum(is_duration[cell] for cell in cells) <= sum(cell != "0" for cell in cells) / 2:
        return False
    units = set()
    for spelling in spellings:
        if spelling.strip() != "0" and not np.isnan(_parse(spelling)).all():
            term = _TERM.fullmatch(spelling.strip().removeprefix("-"))
            units.add(term[2] if term else "")
            if not term or term[2].lower() not in SECONDS_IN:
                return True
    may_be_months = "m" in units and units.isdisjoint({"h", "s"})
    return len(units) > 1 and not may_be_months


def as_clock(seconds: float) -> str:
    """Return a duration as hours, minutes and seconds, such as 183:45:35."""
    minutes, microseconds = divmod(round(abs(seconds) * 1e6), MINUTE * 10**6)
    clock = f"{minutes // 60}:{minutes % 60:02}:{microseconds / 1e6:09.6f}".rstrip("0").removesuffix(".")
    return "-" + clock if seconds < 0 else clock


def _parse(spelling: str) -> tuple[float, float]:
    """Return a spelling's seconds if it shows its unit, and its value if it is like 59:30. The other is NaN."""
    spelling = " ".join(spelling.translate(FROM_FULL_WIDTH).replace("−", "-").split())
    if short := _SHORT.fullmatch(spelling):
        value = int(short["first"]) + int(short["second"]) / 60
        return np.nan, -value if short["sign"] else value
    return _explicit_seconds(spelling), np.nan


def _explicit_seconds(spelling: str) -> float:
    if spelling == "0":
        return 0
    if clock := _CLOCK.fullmatch(spelling):
        return _clock_seconds(clock)
    if am_pm := _AM_PM.fullmatch(spelling):
        hours, minutes, seconds, fraction, half = am_pm.groups("0")
        hour = int(hours) % 12 + (12 if half in "pP" else 0)
        return hour * HOUR + int(minutes) * MINUTE + int(seconds) + float(fraction.replace(",", "."))
    if (iso := _ISO.fullmatch(spelling)) and spelling[-1] not in "PT":
        sign, *amounts = iso.groups("0")
        total = sum(float(amount) * SECONDS_IN[unit] for amount, unit in zip(amounts, "wdhms", strict=True))
        return -total if sign else total
    if len(spelling) < 80 and _TERMS.fullmatch(spelling):
        # Capitals alone are more often codes or sizes: 3D, 5M.
        terms = [(amount, unit.lower() if len(unit) > 2 else unit) for amount, unit in _TERM.findall(spelling)]
        total = sum(float(amount) * SECONDS_IN.get(unit, np.nan) for amount, unit in terms)
        return -total if spelling.startswith("-") else total
    return np.nan


def _clock_seconds(clock: re.Match[str]) -> float:
    fields = clock.groupdict("0")
    if clock["hours"] and int(fields["minutes"]) >= 60:
        return np.nan
    seconds = int(fields["minutes"]) * MINUTE + int(fields["seconds"]) + float(fields["fraction"].replace(",", "."))
    if clock["days"] and not clock["hours"]:  # "2 days 03:30" has hours and minutes
        seconds *= 60
    seconds += int(fields["hours"]) * HOUR
    days = int(fields["days"]) * DAY
    if not clock["sign"]:
        return days + seconds
    return seconds - days if "day" in clock[0] else -days - seconds  # Python writes −1 hour as "-1 day, 23:00:00"
