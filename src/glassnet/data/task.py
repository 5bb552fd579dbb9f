"""Whether a file's target column holds classes or numbers."""

import re

import numpy as np

from glassnet.core import Array
from glassnet.data.missing_codes import ListedCodes, find_codes
from glassnet.data.table import Column, Table
from glassnet.data.targets import read_numeric_targets, without_unit, without_words
from glassnet.errors import GlassnetError, counted
from glassnet.options import as_typed

# Whole numbers with more values than this are counts or amounts, more often than classes.
_MOST_NUMBERED_CLASSES = 10
_MOST_COUNT = 30  # so few values that reach further are no counts
_LEAST_DISPERSION = 0.6  # the variance over the mean, which is 1 for Poisson's counts and less for most ratings
# Of the rows, the most that surely uncapped counts have at their highest value, by how many values they have.
_MOST_AT_HIGHEST = {3: 0, 4: 0.005, 5: 0.015}
_MOST_AT_HIGHEST_OF_MANY = 0.03
_MOSTLY = 0.6  # of the rows
_CLASS_WORD = re.compile(
    "category|class(es)?|cluster|code|digit|grade|group|id|kind|labels?|level|rating|segment|species|stage|status|type"
)
_COUNT_WORD = re.compile(
    "cnt|counts?|qty|quantity|children|(n|num)?(accident|call|claim|defect|event|failure|goal|incident|order|visit)s"
)
_COUNT_PREFIXES = {"n", "nb", "nr", "num", "number"}


def infer_task(
    column: Column, table: Table, row_counts: Array | None = None, listed: ListedCodes | None = None
) -> tuple[str, str]:
    """Return the task that a target column suggests, and the reason. It is an error if that is unclear."""
    listed = listed or ListedCodes(None, None)
    column = without_unit(without_words(column, listed.words or []))
    is_words = column.spellings is not None and not column.holds_numbers()
    if column.is_categorical or column.has_leading_zeros() or is_words:
        return "classification", "it holds labels"
    values = read_numeric_targets(column, table).values
    codes = listed.numbers
    if codes is None:
        found = find_codes(values, row_counts)
        codes = found.certain + found.likely
    is_present = ~np.isnan(values) & ~np.isin(values, codes)
    if row_counts is not None:
        is_present &= row_counts > 0
    distinct, positions = np.unique(values[is_present], return_inverse=True)
    if len(distinct) <= 2:
        return "classification", f"it has only {counted(len(distinct), 'value')}"

    counts = np.bincount(positions, None if row_counts is None else row_counts[is_present])
    if len(distinct) > min(_MOST_NUMBERED_CLASSES, counts.sum() / 2) or (distinct % 1).any():
        count = f"at least {len(distinct):,}" if table.is_sample else f"{len(distinct):,}"
        return "regression", f"it holds {count} different numbers"
    if _are_counts(column.name, distinct, counts):
        return "regression", "it holds counts"
    return "classification", f"it holds only {len(distinct)} different whole numbers"


def _are_counts(name: str, distinct: Array, n_rows: Array) -> bool:
    """Return whether a few whole numbers are counts, by their name or else by how many rows have each."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    is_class_word = [bool(_CLASS_WORD.fullmatch(word)) for word in words]
    if distinct[0] < 0 or any(is_class_word[-1:]):
        return False
    if any(map(_COUNT_WORD.fullmatch, words)) or (len(words) > 1 and words[0] in _COUNT_PREFIXES):
        return True
    if any(is_class_word):
        return False

    shares = n_rows / n_rows.sum()
    starts_at_zero = distinct[0] == 0
    if distinct[-1] <= _MOST_COUNT and _has_tail_of_counts(distinct, n_rows):
        if starts_at_zero and shares[-1] <= _MOST_AT_HIGHEST.get(len(distinct), _MOST_AT_HIGHEST_OF_MANY):
            return True
    elif not (starts_at_zero and shares[0] >= _MOSTLY and distinct[-1] > 2):  # as capped counts or fixed amounts are
        return False
    raise GlassnetError(
        f"{name!r} holds {len(distinct)} whole numbers from {distinct[0]:g} to {distinct[-1]:g}, the higher ones rare,"
        f" which may be counts or classes; say which with {as_typed('task', 'regression')} or"
        f" {as_typed('task', 'classification')}"
    )


def _has_tail_of_counts(distinct: Array, n_rows: Array) -> bool:
    """Return whether the numbers grow steadily rarer beyond one peak, and are as spread out as counts are."""
    lowest = int(distinct[0])
    by_value = np.bincount(distinct.astype(np.intp) - lowest, n_rows)
    roots = 2 * np.sqrt(by_value)  # whose noise is about 1
    peak = int(by_value.argmax())
    if lowest > 1 or roots[peak] - roots[-1] < 4 or 3 * by_value[-1] > by_value[peak]:
        return False
    if lowest == 1 and (peak > 0 or len(distinct) < 5):  # ratings and class numbers start at 1 more often than counts
        return False
    if len(by_value) == 3 and by_value[2] ** 2 > 10 * by_value[1]:  # at this rate, ten rows would have had a 3
        return False
    mean = np.average(distinct, weights=n_rows)
    if lowest == 0 and np.average((distinct - mean) ** 2, weights=n_rows) < _LEAST_DISPERSION * mean:
        return False
    beyond_first = roots[1:]  # since there may be any number of extra zeros
    falling = beyond_first[beyond_first.argmax() :]
    rises_again = (falling - np.minimum.accumulate(falling)).max() > 3.5
    return bool(not rises_again and by_value[-1] < 0.6 * by_value[1:].max())
