"""A `Column` from a file's cells. Plain numbers and dates are converted by Polars, which is quick.

Anything doubtful stays text, for `io.numbers` and `io.dates`. Each check tries the first cells before all the others.
"""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple, cast

import numpy as np
import polars as pl

from glassnet.core import Array
from glassnet.data.table import Column
from glassnet.io.text import MISSING
from glassnet.io.time_zones import UTC, find_zone
from glassnet.limits import LARGEST_EXACT

_MISSING_CELLS = MISSING | {"-"}
_FIRST_CELLS = 1000
# For each decimal mark, the numbers in which it might instead separate thousands.
_MAYBE_THOUSANDS = {".": r"^[-+]?(\d+|[1-9]\d{0,2}\.\d{3})$", ",": r"^[-+]?(\d+|[1-9]\d{0,2},\d{3})$"}

_DATE = "[12][0-9]{3}-[0-9]{2}-[0-9]{2}"
_CLOCK = "[0-9]{2}:[0-9]{2}"
_OFFSET = "[-+][01][0-9]:[0-5][0-9]"
_SECONDS = r":[0-5][0-9](?:\.[0-9]{1,9})?"
_TIMESTAMP = re.compile(rf"{_DATE}(?:(?P<space>[ T]){_CLOCK}(?P<seconds>{_SECONDS})?(?P<zone>Z| UTC|{_OFFSET})?)?")
_MIXED_DATES = rf"^{_DATE}([ T]{_CLOCK}(:[0-9]{{2}})?)?$"


class PlainCells(NamedTuple):
    """A column's numbers or datetimes."""

    series: pl.Series
    missing: set[str]  # the spellings of its missing values, which show how the file writes those
    decimal: str | None = None  # the mark, unless they are integers
    unit: Literal["s", "us"] = "s"  # to which datetimes were written

    def column(self, name: str) -> Column:
        values = self.series.to_numpy()
        if not isinstance(self.series.dtype, pl.Datetime):
            return Column(name, values, decimal=self.decimal)
        return Column(name, values.astype(f"datetime64[{self.unit}]"), zone=self.series.dtype.time_zone or "")


def text_column(name: str, cells: pl.Series) -> Column:
    """Return cells with no null as text, whose spellings are in the order in which they first come."""
    spellings, codes = _spellings_and_codes(cells)
    return Column(name, codes, spellings.to_list())


def _spellings_and_codes(cells: pl.Series) -> tuple[pl.Series, Array]:
    labels = cells.cast(pl.Categorical(pl.Categories.random())).to_physical()  # in an order that threads may vary
    first_rows = labels.arg_unique().sort()
    own_labels = labels.to_numpy()
    code_by_label = np.zeros(own_labels.max(initial=0) + 1, np.intp)
    code_by_label[own_labels[first_rows.to_numpy()]] = np.arange(len(first_rows))
    return cells.gather(first_rows), code_by_label[own_labels]


def plain_cells(cells: pl.Series, may_have_leading_zeros: bool, may_have_thousands: bool = True) -> PlainCells | None:
    """Return the cells as numbers or datetimes, unless anything about them is doubtful."""
    first = _first(cells)
    marks: list[str | None] = [mark for mark in ".," if mark in first]
    for mark in marks or [None, ".", ","]:
        if len(cells) > _FIRST_CELLS and _numbers(cells.head(_FIRST_CELLS), mark) is None:
            continue
        if numbers := _numbers(cells, mark):
            may_be_thousands = may_have_thousands and mark and _missing_among(cells, _MAYBE_THOUSANDS[mark]) is not None
            are_codes = _are_too_long(cells, numbers.series) or (may_have_leading_zeros and _has_leading_zeros(cells))
            return None if may_be_thousands or are_codes else numbers
    return _dates(cells)


def _first(cells: pl.Series) -> str:
    return str(cells[0]) if len(cells) else ""


def _numbers(cells: pl.Series, mark: str | None) -> PlainCells | None:
    """Return the cells as numbers with this decimal mark, or with none as integers, if none is a word."""
    with_points = cells
    if mark == ",":
        if cells.str.contains(".", literal=True).any():
            return None
        with_points = cells.str.replace(",", ".", literal=True)
    numbers = with_points.cast(pl.Float64 if mark else pl.Int64, strict=False)
    missing = _missing_spellings(cells.filter(numbers.is_null())) if numbers.has_nulls() else set()
    if missing is None:
        return None
    if mark and (is_nan := numbers.is_nan()).any():
        missing |= _MISSING_CELLS.intersection(cells.filter(is_nan).unique())
    return PlainCells(numbers, missing, mark)


def _missing_spellings(cells: pl.Series) -> set[str] | None:
    """Return how these cells are spelt, or None unless all are missing values."""
    spellings = set(cells.unique().head(len(_MISSING_CELLS) + 1))
    return spellings if spellings <= _MISSING_CELLS else None


def _missing_among(cells: pl.Series, pattern: str) -> set[str] | None:
    """Return the spellings of the missing values, or None unless all the other cells match a pattern."""
    first = _first(cells)
    if first not in _MISSING_CELLS and not re.match(pattern, first):
        return None
    if len(cells) > _FIRST_CELLS and _missing_among(cells.head(_FIRST_CELLS), pattern) is None:
        return None
    return _missing_spellings(cells.filter(~cells.str.contains(pattern)))


def _has_leading_zeros(numbers: pl.Series) -> bool:
    return bool(((numbers >= "00") & (numbers < "0:")).any())  # a colon comes next after the digits


def _are_too_long(cells: pl.Series, numbers: pl.Series) -> bool:
    """Return whether these numbers are whole, and too long for the floats that would hold them."""
    are_floats = numbers.dtype.is_float() or numbers.has_nulls()
    if not are_floats or max(cast(float, numbers.max() or 0), -cast(float, numbers.min() or 0)) < LARGEST_EXACT:
        return False
    return _missing_among(cells, r"^[-+]?\d+$") is not None


def _dates(cells: pl.Series) -> PlainCells | None:
    """Return the cells as datetimes, if they are all as ISO 8601 writes them."""
    first = next((cell for cell in cells.head(_FIRST_CELLS).to_list() if cell not in _MISSING_CELLS), None)
    if first is None:
        first = cells.filter(~cells.is_in(list(_MISSING_CELLS))).first()
    form = _TIMESTAMP.fullmatch(str(first))
    if not form:
        return None
    codes = None
    if len(cells) > _FIRST_CELLS and cells.head(_FIRST_CELLS).n_unique() < _FIRST_CELLS / 4:  # so each is read once
        cells, codes = _spellings_and_codes(cells)
    try:
        dates = _dates_in_one_form(cells, form) or _mixed_dates(cells)
    except (ValueError, pl.exceptions.InvalidOperationError):  # such as 30 February, which will be named later
        return None
    return dates if dates is None or codes is None else dates._replace(series=dates.series.gather(codes))


def _dates_in_one_form(cells: pl.Series, form: re.Match[str]) -> PlainCells | None:
    """Return the cells as datetimes, if all have the fields that this one has."""
    zone = form["zone"] or ""
    has_offset = zone.startswith(("+", "-"))
    pattern = _DATE
    layout = "%Y-%m-%d"
    if form["space"]:
        pattern += form["space"] + _CLOCK
        layout += form["space"] + "%H:%M"
    if form["seconds"]:
        pattern += _SECONDS
        layout += ":%S"
    missing = _missing_among(cells, f"^{pattern}{_OFFSET if has_offset else zone}$")
    if missing is None:
        return None

    present = with_nulls(cells, missing)
    written = present.str.head(-len(zone)) if has_offset else present
    has_fractions = "." in form[0] or present.str.len_bytes().max() != len(form[0])
    layout += "%.f" if has_fractions else ""
    layout += "" if has_offset else zone
    times = written.str.to_datetime(layout, time_unit="us", cache=False).dt.replace_time_zone(None)
    unit: Literal["s", "us"] = "us" if has_fractions else "s"
    if zone or has_fractions:  # only numbers and the simplest dates show how the file writes missing values
        missing = set()
    if not has_offset:
        return PlainCells(times.dt.replace_time_zone(UTC) if zone else times, missing, unit=unit)

    offsets = _offsets(present.str.tail(len(zone)))
    instants = times.to_numpy() - offsets
    zone = find_zone(instants, offsets)
    if zone == UTC and (np.abs(offsets) > np.timedelta64(0, "s")).any():  # so no zone has them
        return None
    return PlainCells(pl.Series(instants).dt.replace_time_zone(UTC).dt.convert_time_zone(zone), missing, unit=unit)


def _offsets(cells: pl.Series) -> Array:
    """Return the likes of -05:00 as timedelta64[s], with NaT for null."""
    column = text_column("", cells.fill_null(""))
    minutes = [60 * int(each[:3]) + int(each[0] + each[4:]) if each else None for each in column.text()[0]]
    return np.asarray(np.array(minutes, "timedelta64[m]").astype("timedelta64[s]")[column.values])


def _mixed_dates(cells: pl.Series) -> PlainCells | None:
    """Return the cells as datetimes, if they differ only in how much of the time they give."""
    missing = _missing_among(cells, _MIXED_DATES)
    if missing is None:
        return None
    times = np.array(with_nulls(cells, missing).fill_null("NaT").to_list(), "datetime64[us]")
    return PlainCells(pl.Series(times), missing)


def with_nulls(cells: pl.Series, missing: Collection[str]) -> pl.Series:
    """Return the cells with null for these spellings."""
    if not missing:
        return cells
    is_missing = cells.is_in(list(missing)).fill_null(False)
    return cells.set(is_missing, None) if is_missing.any() else cells
