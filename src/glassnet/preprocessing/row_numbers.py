"""Telling a column that only numbers the rows from a measurement that is as regular, such as a dose of 1 to 30.

In a file that is sorted by its target, a row number predicts the target perfectly, and says nothing of new rows. So a
column that looks like a counter is one if the table was sorted along it, and is an input if the target follows a curve.
"""

import re
from collections.abc import Sequence

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Column, Table
from glassnet.data.targets import Targets
from glassnet.io.text import is_id_name, name_words

_FEWEST_DISTINCT = 20  # with fewer rows, values that never repeat are no sign of anything
_FEWEST_STEPS = 3  # of a counter that has a counter's name
_SOME_ROWS = 50  # from which it shows that the rows come in stretches
_MANY_ROWS = 200  # from which a measurement's effect on the target shows
_MOST_ROWS = 20_000  # that a curve is fitted to
_MOST_CLASSES = 10  # likewise
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|level_0|__index_level_\d+__")  # what pandas's index becomes in a file
_SERIAL_NAME = re.compile(
    r"(.*[\W_])?(no|nr|num|number)\.?|#|obs|observation|seq|serial|record|case|sample", re.IGNORECASE
)
_MEASURED_INDEX_NAME = re.compile(r"(?!row[\W_]).+[\W_]index", re.IGNORECASE)  # a price index, or a sample index
_TIME_NAME = re.compile(r"\b(year|month|week|day|date|hour|minute|second|time|age)")
# A dose that splits two classes is just like the counter of a file that was sorted by class. Only a name can tell.
_MEASURE_NAME = re.compile(
    r"\b(dos(e|age|is)|concentration|temp(erature)?|pressure|voltage|speed|distance|size|length|width|height"
    r"|depth|weight|mass|volume|level|score|rate|percent|price|cost|income|amount|quantity|units|mg|ml|kg)s?\b"
)


def names_a_quantity(name: str) -> bool:
    """Return whether a column's name suggests numbers whose order matters, as `price_index` and `yearID` do."""
    words = name_words(name)
    return bool(_MEASURED_INDEX_NAME.fullmatch(words) or _TIME_NAME.search(words) or _MEASURE_NAME.search(words))


def numbers_the_rows(column: Column, table: Table, targets: Sequence[Targets]) -> bool:
    """Return whether a column of numbers is a row number or an ID. `table` is parsed, and has the same rows."""
    rows = np.flatnonzero(np.isfinite(column.values))
    values = column.values[rows].astype(np.float64, copy=False)
    if (values % 1).any():
        return False
    n_distinct = len(np.unique(values))
    if _INDEX_NAME.fullmatch(column.name) and n_distinct >= min(len(values), _FEWEST_DISTINCT):
        return True
    is_index = bool(_MEASURED_INDEX_NAME.fullmatch(column.name))
    has_id_name = is_id_name(column.name) and not is_index
    has_serial_name = bool(_SERIAL_NAME.fullmatch(column.name))
    if _MEASURE_NAME.search(name_words(column.name)) and not (has_id_name or has_serial_name):
        return False
    # A sample has both of two equal values only so often.
    repeats = n_distinct < (1 - 0.05 / table.sampling_ratio) * len(values)

    # A counter may start again. It either counts the rows that were left out or does not.
    steps = np.diff(values)
    is_counting = (steps == np.diff(table.positions[rows])) | ((steps == 1) & (not table.is_sample))
    counts_up = is_counting.sum() >= max(_FEWEST_STEPS, 0.95 * len(steps))
    if counts_up and (has_id_name or has_serial_name or (is_index and repeats)):
        return True
    if len(values) < _FEWEST_DISTINCT or repeats:
        return False
    is_in_order = abs(np.sign(steps).mean()) > 0.8
    if has_id_name or (has_serial_name and _fills_its_range(values, is_in_order, table)):
        return True
    if _TIME_NAME.search(name_words(column.name)):
        return False

    rows = rows[np.argsort(values)]
    if _fills_its_range(values, is_in_order, table):
        return _is_no_measurement(column, rows, is_in_order, table, targets)
    has_even_steps = np.quantile(np.abs(steps), 0.95) <= 2.2 * np.abs(steps).mean()
    may_count = len(values) >= _SOME_ROWS and (is_index or (is_in_order and has_even_steps))
    return bool(may_count and is_sorted_by_a_target(column.values, rows, targets))


def _fills_its_range(values: Array, is_in_order: bool, table: Table) -> bool:
    """Chance measurements that filled so much of their range would repeat. The quartiles pass over a mistyped one."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    has_many_rows = len(values) >= (_SOME_ROWS if is_in_order else _MANY_ROWS)
    most_room = table.sampling_ratio * (2 if has_many_rows else 1.05)
    return bool(2 * (upper - lower) < len(values) * most_room)


def _is_no_measurement(
    column: Column, rows: Array, is_in_order: bool, table: Table, targets: Sequence[Targets]
) -> bool:
    """Judge a column that looks like a counter by what goes with it. `rows` are in the order of its values."""
    if is_sorted_by_a_target(column.values, rows, targets):
        return True
    if len(rows) < _SOME_ROWS:
        return False
    curves = [curve for each in targets for curve in _curves(rows, each)]
    if is_in_order:
        labels = (each.values[rows] for each in table.columns if each.spellings is not None)
        if any(map(_is_in_runs, labels)) or any(wanders for _, wanders in curves):
            return True
    return len(rows) >= _MANY_ROWS and not any(follows for follows, _ in curves)


def is_sorted_by_a_target(values: Array, rows: Array, targets: Sequence[Targets]) -> bool:
    """Return whether some target is sorted along the `rows`, which are in the order of the values."""
    for target in targets:
        known = rows[~target.is_missing[rows]]
        if len(known) < _FEWEST_DISTINCT:
            continue
        ordered = target.values[known]
        if _is_in_runs(ordered) if target.n_classes else _rises_by_chance_steps(values[known], ordered):
            return True
    return False


def _is_in_runs(codes: Array) -> bool:
    """Return whether each label's rows stand together, but for a few."""
    counts = np.bincount(codes)
    n_labels = np.count_nonzero(counts)
    n_changes = np.count_nonzero(np.diff(codes))
    n_by_chance = len(codes) * (1 - np.square(counts / len(codes)).sum())
    return bool(0 < n_changes < n_labels + n_by_chance // 25 and n_changes < n_by_chance / 2)


def _rises_by_chance_steps(x: Array, y: Array) -> bool:
    """Return whether y only rises or only falls, as unevenly as sorted values do."""
    x = (x - x[0]).astype(np.float64)
    y = y / max(np.abs(y).max(), 1)
    steps = np.diff(y)
    n_rises = np.count_nonzero(steps > 0)
    n_falls = np.count_nonzero(steps < 0)
    if not steps.any() or min(n_rises, n_falls) > (n_rises + n_falls) // 100:
        return False
    # Steps of chance sizes add up, and stray further from a curve than noise can without ever turning back.
    powers = np.vander(x / max(x[-1], 1), 3)
    errors = y - powers @ np.linalg.lstsq(powers, y)[0]
    strays = errors.std() > np.abs(steps).mean() / 2
    gaps = np.maximum(np.diff(x), 1)
    return bool(strays and not _is_smooth(steps / gaps, gaps.mean() / gaps.min()))


def _is_smooth(slopes: Array, rows_per_step: float = 1) -> bool:
    """Return whether each slope is much like the next.

    Between sorted values they differ by half of their sum, and by less if rows are missing between them.
    """
    sums = np.abs(slopes[1:]) + np.abs(slopes[:-1])
    changes = np.abs(np.diff(slopes))[sums > 0] / sums[sums > 0]
    return not len(changes) or bool(changes.mean() < 0.33 / rows_per_step**0.5)


def _curves(rows: Array, target: Targets) -> list[tuple[bool, bool]]:
    """Fit a polynomial to the target, or to each common class. Return whether each follows it, and whether it wanders.

    A target wanders if neighbouring rows err alike, as in a random walk or in stretches of one group's rows.
    """
    rows = rows[~target.is_missing[rows]]
    rows = rows[:: max(1, len(rows) // _MOST_ROWS)]
    if len(rows) < _SOME_ROWS:
        return []
    y = target.values[rows]
    if target.n_classes:
        y = y[:, None] == np.argsort(-np.bincount(y))[:_MOST_CLASSES]
    y = y.reshape(len(rows), -1) / max(np.abs(y).max(), 1)
    y = y - y.mean(axis=0)
    degree = min(int(len(rows) ** 0.5), 20)
    basis, _ = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, len(rows)), degree))
    weights = basis.T @ y
    errors = y - basis @ weights
    squared_error = np.square(errors).sum(axis=0)
    noise = squared_error / (len(rows) - degree - 1)
    follows = (np.square(weights[1]) > 9 * noise) | (np.square(weights[1:]).mean(axis=0) > 2.5 * noise)
    # The ratio is 2 for independent noise (Durbin and Watson, 1950).
    wanders = np.square(np.diff(errors, axis=0)).sum(axis=0) < 1.4 * squared_error
    wanders &= squared_error > 0.002 * np.square(y).sum(axis=0)  # or it is only the polynomial that falls short
    wanders &= not _is_smooth(np.diff(y[:, 0]))
    return list(zip(follows.tolist(), wanders.tolist(), strict=True))
