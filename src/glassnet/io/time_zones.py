"""Time zones, by their IANA names. An instant is a datetime64 in UTC; a clock time is one on a zone's own clock."""

import re
import zoneinfo

import numpy as np

from glassnet.core import Array

UTC = "UTC"
# One zone for each common pair of offsets with daylight saving, and for common offsets that are no whole hour.
_COMMON_ZONES = (
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "Australia/Sydney",
    "Pacific/Auckland",
    "Asia/Kolkata",
)
_FIXED_ZONE = re.compile(r"Etc/GMT([-+]\d+)")  # whose sign is the opposite of the offset's
_HOUR = np.timedelta64(1, "h")
_MOST_SHIFT = 2 * _HOUR  # between one zone's offsets
_TRIED_INSTANTS = 50


def clock_times(instants: Array, zone: str) -> Array:
    """Return what the zone's clocks showed at these instants."""
    if zone == UTC:
        return instants
    import polars as pl

    in_utc = pl.Series(instants.astype("datetime64[us]")).dt.replace_time_zone(UTC)
    return in_utc.dt.convert_time_zone(zone).dt.replace_time_zone(None).to_numpy().astype(instants.dtype)


def instants_at(clock: Array, zone: str) -> Array:
    """Return when the zone's clocks showed these times. One that daylight saving repeats or skips gets a neighbour."""
    first_guess = clock - _offsets(clock, zone)
    return np.asarray(clock - _offsets(first_guess, zone))


def _offsets(instants: Array, zone: str) -> Array:
    return np.asarray(clock_times(instants, zone) - instants)


def is_zone(name: str) -> bool:
    if name == UTC:
        return True
    import polars as pl

    try:
        pl.Series(dtype=pl.Datetime).dt.replace_time_zone(name)
    except pl.exceptions.PolarsError:
        return False
    return name.isascii() and not name.startswith(("+", "-"))


def find_zone(instants: Array, offsets: Array) -> str:
    """Return a zone that had these offsets from UTC at these instants, or UTC if none did. NaT is passed over."""
    is_known = ~np.isnat(instants) & ~np.isnat(offsets)
    instants = instants[is_known]
    offsets = offsets[is_known]
    if not (offsets / _HOUR).any() or np.ptp(offsets) > _MOST_SHIFT:
        return UTC
    hours = offsets[0] / _HOUR
    if not np.ptp(offsets) and hours % 1 == 0 and -12 <= hours <= 14:
        return f"Etc/GMT{-int(hours):+}"

    def fits(zone: str) -> bool:
        few = slice(None, None, max(1, len(instants) // _TRIED_INSTANTS))
        return all(np.array_equal(_offsets(instants[rows], zone), offsets[rows]) for rows in (few, slice(None)))

    common = next(filter(fits, _COMMON_ZONES), None)
    return common or next(filter(fits, filter(is_zone, sorted(zoneinfo.available_timezones()))), UTC)


def zone_label(zone: str) -> str:
    """Return a zone's name for people."""
    fixed = _FIXED_ZONE.fullmatch(zone)
    return f"UTC{-int(fixed[1]):+03}:00" if fixed else zone
