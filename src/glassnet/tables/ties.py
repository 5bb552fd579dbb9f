"""What ties rows together, so that a split must not part them: a group, such as a customer, or a moment."""

import re

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError, listed
from glassnet.tables.dates import date_share, read_dates, seconds_of
from glassnet.tables.kinds import holds_numbers, is_zero_padded, level_hashes, read_levels, refuse_words
from glassnet.tables.table import Column, Table
from glassnet.tables.text import is_missing_value

_PERIOD = re.compile(r"(\d{4})[-/ ]?[QWMH]?(\d\d?)", re.IGNORECASE)  # 2024-03, 2024Q1 or 2024-W07


def read_groups(column: Column, places: Array | None = None) -> Array:
    """A number for each row, in order of first appearance. A row with no group is alone.

    For rows that have `places` in a larger table, a group's number is the same wherever it turns up.
    """
    levels, codes = read_levels(column, keeps_case=False)
    is_gap = np.array([not level for level in levels])[codes]
    if places is not None:
        return np.where(is_gap, -1 - places, level_hashes(levels)[codes])
    _, firsts, groups = np.unique(np.where(is_gap, -1 - np.arange(len(codes)), codes), True, True)
    return np.asarray(firsts[groups])


def read_times(column: Column, table: Table) -> Array:
    """Numbers that rise with time, and NaN for gaps."""
    spellings = column.spellings
    if column.values.dtype.kind == "M" or (spellings and date_share(spellings) > 0.5):
        dates = read_dates(column, table.day_first)
        refuse_words(column, table, dates.is_word, "date", cure="mend those cells")
        return seconds_of(dates.moments)
    if spellings is None or (holds_numbers(column) and not is_zero_padded(column)):  # 01022020 is in no order
        values, is_word = column.numbers(table.mark())
        refuse_words(column, table, is_word, "number", cure="mend those cells")
        return values
    periods = [_PERIOD.fullmatch(each.strip()) for each in spellings]
    if odd := [each for each, period in zip(spellings, periods, strict=True) if not (period or is_missing_value(each))]:
        raise GlassnetError(f"{column.name!r} cannot order the rows by {listed(odd, 3)}; write dates like 2024-03-31")
    return np.array([100 * int(each[1]) + int(each[2]) if each else np.nan for each in periods])[column.values]


def refuse_gaps_in(times: Array | None, table: Table) -> None:
    if times is not None and (is_gap := ~np.isfinite(times)).any():
        raise GlassnetError(
            f"the time column has no value in {table.count_of(is_gap)} with a target; fill it in, or remove such rows"
        )


def check_ties(groups: Array | None, times: Array | None) -> None:
    for values, what in ((groups, "group"), (times, "time")):
        if values is not None and values.min() == values.max():
            raise GlassnetError(
                f"every row has the same {what}, so none can be held out; choose another {what} column, or none"
            )


def first_times(groups: Array, times: Array) -> Array:
    """For each row, when its group first appears."""
    _, groups = np.unique(groups, return_inverse=True)
    firsts = np.full(groups.max() + 1, np.inf)
    np.minimum.at(firsts, groups, times)
    return firsts[groups]
