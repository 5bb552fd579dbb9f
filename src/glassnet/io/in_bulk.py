"""The ordinary cases of `numbers` and `dates`, for many spellings at once. It is apart since it imports Polars."""

import re

import numpy as np
import polars as pl

from glassnet.core import Array
from glassnet.io.units import ONE_LETTER_SYMBOLS

_DIGITS = "0123456789"
_SYMBOL = f"[{ONE_LETTER_SYMBOLS}]"
_WITH_CLOCK = r"^[^:]*[ Tt]([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.,][0-9]+)?)?([ A-Za-z+-].*)?$"
_LONGEST_NUMBER = 50  # characters


def as_cells(spellings: list[str], replacements: dict[int, str] | None = None) -> pl.Series:
    """Return spellings as Polars holds them. If one is no valid Unicode, all are empty, and so none is ordinary."""
    try:
        cells = pl.Series(spellings, dtype=pl.String)
    except UnicodeError:
        return pl.repeat("", len(spellings), eager=True)
    return cells.str.replace_many({chr(code): new for code, new in replacements.items()}) if replacements else cells


def amounts(cells: pl.Series, number: re.Pattern[str], decimal: str, thousands: str) -> Array:
    """Return the value of each cell that is such a number, with or without a symbol such as $, and otherwise NaN."""
    pattern = rf"^ *(-?{_SYMBOL} ?)?(?-u:{number.pattern})( ?{_SYMBOL})? *$"
    is_amount = cells.str.contains(pattern) & (cells.str.len_bytes() <= _LONGEST_NUMBER)
    replacements = dict.fromkeys(ONE_LETTER_SYMBOLS + thousands, "") | {decimal: "."}
    values = np.full(len(cells), np.nan)
    plain = cells.filter(is_amount).str.replace_many(replacements)
    values[is_amount.to_numpy()] = plain.cast(pl.Float64, strict=False).to_numpy()
    return values


def without_clock_times(spellings: list[str]) -> tuple[list[str], Array, Array]:
    """Return the distinct spellings once each time is set to 0:00, each one's code among them, and what was taken off.

    So "3/4/24 2:30 PM" is "3/4/24 0:00 PM" and two and a half hours. Where times all differ, few dates do.
    """
    cells = as_cells(spellings)
    has_clock = cells.str.contains(_WITH_CLOCK)
    if not has_clock.any():
        return spellings, np.arange(len(spellings)), np.zeros(len(spellings), "timedelta64[us]")

    before, after = cells.filter(has_clock).str.splitn(":", 2).struct.unnest()
    date = before.str.strip_chars_end(_DIGITS)
    ending = after.str.strip_chars_start(_DIGITS + ":.,")  # such as PM, or a time zone
    clock = after.str.strip_suffix(ending)

    hours = before.str.strip_prefix(date).cast(pl.Int64).to_numpy()
    hours = np.where(ending.str.contains(r"^\s*[AaPp][Mm]").to_numpy(), hours % 12, hours)
    minutes = clock.str.slice(0, 2).cast(pl.Int64).to_numpy()
    seconds = clock.str.slice(3, 2).str.pad_end(2, "0").cast(pl.Int64).to_numpy()
    microseconds = clock.str.slice(6, 6).str.pad_end(6, "0").cast(pl.Int64).to_numpy()
    times = np.zeros(len(cells), "timedelta64[us]")
    times[has_clock.to_numpy()] = ((hours * 60 + minutes) * 60 + seconds) * 10**6 + microseconds

    at_midnight = cells.scatter(has_clock.arg_true(), date + "0:00" + ending)
    distinct = at_midnight.unique()
    return distinct.to_list(), at_midnight.cast(pl.Enum(distinct)).to_physical().to_numpy(), times
