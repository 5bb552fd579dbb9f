"""Whether a file's target column holds classes or numbers."""

import re

import numpy as np

from glassnet.core import Array
from glassnet.data.missing_codes import ListedCodes, find_codes
from glassnet.data.outliers import rough_numbers
from glassnet.data.table import Column, Table
from glassnet.data.targets import read_numeric_targets, without_unit, without_words
from glassnet.errors import GlassnetError, counted
from glassnet.io.text import name_words
from glassnet.options import as_typed

# Whole numbers with more values than this are counts or amounts, more often than classes.
_MOST_NUMBERED_CLASSES = 10
_MOST_COUNT = 30  # so few values that reach further are no counts
_LEAST_DISPERSION = 0.6  # the variance over the mean, which is 1 for Poisson's counts and less for most ratings
# Of the rows, the most that surely uncapped counts have at their highest value, by how many values they have.
_MOST_AT_HIGHEST = {3: 0, 4: 0.005, 5: 0.015}
_MOST_AT_HIGHEST_OF_MANY = 0.03
_MOSTLY = 0.6  # of the rows
_MOST_STEPS_OF_A_SCALE = 20  # an input with more values repeats them less by chance
_STANDARD_ERRORS = 4.5  # between two values' means of an input, for one to be clearly the higher
_STANDARD_ERRORS_OF_MANY = 3  # values, of which half are less often out of line by chance
_ROUNDING = 1e-24  # as a variance
_UNORDERED_WORD = re.compile("category|class|cluster|code|digit|group|id|kind|segment|species|status|type")
# These may also name an amount, or a long scale.
_CLASS_WORD = re.compile(f"{_UNORDERED_WORD.pattern}|classes|grade|labels?|level|rating|stage")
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
    count = f"at least {len(distinct):,}" if table.is_sample else f"{len(distinct):,}"
    if column.holds_durations or len(distinct) > counts.sum() / 2 or (distinct % 1).any():
        return "regression", f"it holds {count} different numbers"

    words = name_words(column.name).split()
    is_numbering = distinct[0] in (0, 1) and distinct[-1] <= 1.2 * len(distinct)
    if is_numbering and not _names_a_count(words) and _have_no_order(positions, is_present, table.without(column)):
        return "classification", f"it holds {count} class numbers"
    if len(distinct) > _MOST_NUMBERED_CLASSES:
        if words and _UNORDERED_WORD.fullmatch(words[-1]) and not {"by", "in", "of", "per"} & set(words):
            return "classification", f"it holds {count} class numbers"
        return "regression", f"it holds {count} different numbers"
    if _are_counts(column.name, distinct, counts):
        return "regression", "it holds counts"
    return "classification", f"it holds only {len(distinct)} different whole numbers"


def _names_a_count(words: list[str]) -> bool:
    return any(map(_COUNT_WORD.fullmatch, words)) or (len(words) > 1 and words[0] in _COUNT_PREFIXES)


def _have_no_order(positions: Array, is_present: Array, inputs: Table) -> bool:
    """Return whether the rows of at least half of the inner values clearly do not lie between their neighbours'.

    Rows with a count of 2 lie between those with 1 and 3. Pictures of the digit 2 do not.
    """
    n_values = positions.max() + 1
    are_many = n_values > _MOST_NUMBERED_CLASSES
    least_step = _STANDARD_ERRORS_OF_MANY if are_many else _STANDARD_ERRORS
    is_out_of_line = np.zeros(n_values - 2, bool)
    for column in inputs.columns:
        numbers = rough_numbers(column)
        if numbers is None or np.isin(numbers, (0, 1)).all():  # a category's indicator peaks at its mean count
            continue
        means, errors = _means_by_value(numbers[is_present], positions, n_values)
        if are_many and _has_trend(means, errors):
            return False
        steps = np.diff(means)
        is_clear = np.abs(steps) > least_step * np.hypot(errors[:-1], errors[1:])
        directions = np.where(is_clear, np.sign(steps), 0)
        is_out_of_line |= directions[:-1] * directions[1:] < 0
    return bool(is_out_of_line.mean() >= 0.5)


@np.errstate(all="ignore")
def _means_by_value(numbers: Array, positions: Array, n_values: int) -> tuple[Array, Array]:
    """Return an input's mean over each value's rows, and its standard error. Both are NaN where it has no number."""
    is_known = np.isfinite(numbers)
    positions = positions[is_known]
    numbers = numbers[is_known] / np.abs(numbers[is_known]).max(initial=0)
    n_rows = np.bincount(positions, minlength=n_values)
    means = np.bincount(positions, numbers, n_values) / n_rows
    squares = np.bincount(positions, np.square(numbers - means[positions]), n_values)
    pooled = squares.sum() / (n_rows.sum() - np.count_nonzero(n_rows))
    variances = np.maximum(squares / n_rows, max(pooled, _ROUNDING))
    # Rows that repeat one person's number are no more evidence than one of them.
    n_distinct = len(np.unique(numbers))
    repeats = len(numbers) / n_distinct if n_distinct > _MOST_STEPS_OF_A_SCALE else 1
    return means, np.sqrt(variances * repeats / n_rows)


@np.errstate(all="ignore")
def _has_trend(means: Array, errors: Array) -> bool:
    """Return whether the means rise or fall along the values by more than a chance order would, by a t-test."""
    known = np.flatnonzero(np.isfinite(errors))
    if len(known) <= _MOST_NUMBERED_CLASSES:
        return False
    covariance = np.cov(known, means[known], aweights=errors[known] ** -2, bias=True)
    r_squared = covariance[0, 1] ** 2 / (covariance[0, 0] * covariance[1, 1])
    return bool(r_squared * (len(known) - 2) > _STANDARD_ERRORS**2 * (1 - r_squared))


def _are_counts(name: str, distinct: Array, n_rows: Array) -> bool:
    """Return whether a few whole numbers are counts, by their name or else by how many rows have each."""
    words = name_words(name).split()
    is_class_word = [bool(_CLASS_WORD.fullmatch(word)) for word in words]
    if distinct[0] < 0 or any(is_class_word[-1:]):
        return False
    if _names_a_count(words):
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
    # Where rows repeat, the noise is larger, so a rise must also be large beside the peak.
    rises_again = (falling - np.minimum.accumulate(falling)).max() > max(3.5, roots[peak] / 4)
    return bool(not rises_again and by_value[-1] < 0.6 * by_value[1:].max())
