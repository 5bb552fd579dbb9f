"""A table's cells as a person would write them, to show beside a reason or to name a subgroup."""

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Column

_LONGEST_TEXT = 80  # characters
_FLOAT32_CHARACTERS = 15  # at most


def cell_texts(column: Column, rows: Array) -> list[str]:
    """Return these rows' cells, with "" for an empty one, and with long text cut short."""
    column = column.take(rows)
    if column.spellings is not None:
        spellings = list(map(_shortened, column.spellings))
        return [spellings[code] for code in column.values.tolist()]
    if column.is_datetime:
        clock, _, _ = column.dates(None)
        return [_moment(each) for each in np.datetime_as_string(clock).tolist()]
    unit = " s" if column.is_duration else ""
    distinct, codes = np.unique(column.values, return_inverse=True)
    texts = [_number(each) + unit if each == each else "" for each in distinct.tolist()]
    return [texts[code] for code in codes.tolist()]


def commonest_text(column: Column, rows: Array) -> str:
    """Return how most of these rows write their cell."""
    _, firsts, counts = np.unique(column.values[rows], return_index=True, return_counts=True)
    [text] = cell_texts(column, rows[firsts[[counts.argmax()]]])
    return text.strip()


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def _moment(text: str) -> str:
    """Return a time that is written to the microsecond, less the parts at its end that are zero."""
    if text == "NaT":
        return ""
    day, time = text.split("T")
    time = time.rstrip("0").removesuffix(".").removesuffix(":00")
    return day if time == "00:00" else f"{day} {time}"


def _number(number: float) -> str:
    text = str(number)
    # The float32 that was written as 0.1 is 0.10000000149011612 as a float64.
    if len(text) > _FLOAT32_CHARACTERS and not float(number).is_integer() and float(np.float32(number)) == number:
        return str(np.float32(number))
    return text.removesuffix(".0")
