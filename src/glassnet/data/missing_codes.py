"""Numbers that stand for a missing value, such as -999: those that the user lists, and those that a column shows."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.data.outliers import FEW_ROWS, MOST_SHARE_OF_MISTAKES
from glassnet.errors import listed
from glassnet.io.text import find_names, no_such_column
from glassnet.options import COMMAND, Constraint, as_command_line, as_typed

Codes: TypeAlias = Sequence[float | str] | float | str
MissingValues: TypeAlias = Codes | Mapping[str, Codes] | None  # the option

_NINES = [10.0**digits - 1 for digits in range(2, 13)] + [99.9, 999.9, 9999.9, 99.99, 999.99, 9999.99, 999.25]
_LIMITS = [2.0**15 - 1, 2.0**16 - 1, 2.0**31 - 1, 2.0**32 - 1, -(2.0**15), 1 - 2.0**15, -(2.0**31), 1 - 2.0**31]
_CODES = np.array([-1, -9, *_NINES, *np.negative(_NINES), *_LIMITS])
# Surveys put these beside a code of nines, for other reasons that an answer is missing.
_OTHER_REASONS = [77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998, 99997, 99998]
_COMPANIONS = np.array([-7, -8, *_OTHER_REASONS, *np.negative(_OTHER_REASONS)], float)

_NEIGHBOURS = 20  # distinct values, which show how common and how far apart values are near a code
_FEWEST_IN_SPIKE = 5  # rows
_SPIKE = 3  # times the rows of any neighbour
_GAP = 5  # times the step between the neighbours


def _are_codes(value: Any) -> bool:
    codes = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(code, str | Real) for code in codes)


def _is_option(value: Any) -> bool:
    return all(map(_are_codes, value.values())) if isinstance(value, Mapping) else _are_codes(value)


MISSING_VALUES = Constraint("a list such as [-999, 'NA'], 'none', or a dict of those by column", _is_option)


class ListedCodes(NamedTuple):
    """What the user has said of one column. None leaves it to the column's own values."""

    numbers: list[float] | None
    words: list[str] | None


def listed_codes(missing_values: MissingValues, name: str) -> ListedCodes:
    """Return what the option says of a column."""
    if isinstance(missing_values, Mapping):
        found = find_names(map(str, missing_values), [name])
        missing_values = dict(zip(found, missing_values.values(), strict=True)).get(name)
    if missing_values is None:
        return ListedCodes(None, None)
    codes = [missing_values] if isinstance(missing_values, str | float | int | Real) else list(missing_values)
    if codes in ([], ["none"]):
        return ListedCodes([], [])
    numbers = [float(code) for code in codes if _is_number(code)]
    words = [str(code) for code in codes if not _is_number(code)]
    return ListedCodes(numbers or None, words or None)


def _is_number(code: Any) -> bool:
    try:
        return math.isfinite(float(code))
    except ValueError:
        return False


def check_column_names(missing_values: MissingValues, names: list[str]) -> None:
    """Refuse codes for a column that the table lacks."""
    if isinstance(missing_values, Mapping):
        for name in map(str, missing_values):
            if find_names([name], names) == [None]:
                raise no_such_column(name, names)


def as_option(name: str, codes: Sequence[float | str]) -> str:
    """Return the option that gives a column these codes, or none, as the user would type it."""
    if COMMAND.get():
        by_code = [f"{name}={code_text(code)}" for code in codes or ["none"]]
        return as_typed("missing_values", as_command_line([",".join(by_code)]))
    shown = [int(code) if isinstance(code, float) and repr(code).endswith(".0") else code for code in codes]
    return as_typed("missing_values", {name: shown or "none"})


def codes_notice(names: list[str], codes: Sequence[float]) -> str:
    """Return the notice that some columns' codes were found, and not listed by the user."""
    found = " and ".join(map(code_text, codes))
    return f"Read {found} in {listed(names)} as a missing value. If it is real, set {as_option(names[0], [])}."


def code_text(code: float | str) -> str:
    """Return a code with every digit that is needed to read it back."""
    return str(code).removesuffix(".0")


def ends_in_a_code(values: Array) -> bool:
    """Return whether the lowest or highest value is a customary code, which is quicker to tell than `find_codes`."""
    return bool(np.isin([values.min(), values.max()], _CODES).any())


class FoundCodes(NamedTuple):
    certain: list[float]
    likely: list[float]  # such as -1 or 99, which real values can look like


@np.errstate(over="ignore")  # a distance too great for a float is still greater than any other
def find_codes(values: Array, row_counts: Array | None = None) -> FoundCodes:
    """Return the codes that stand apart from a column's other values."""
    is_present = np.isfinite(values)
    distinct, counts = np.unique(values[is_present].astype(float), return_counts=True)
    if row_counts is not None:
        counts = np.bincount(np.searchsorted(distinct, values[is_present]), row_counts[is_present])
    found = _customary_codes(distinct, counts)
    is_left = ~np.isin(distinct, found.certain + found.likely)
    return FoundCodes(found.certain, sorted(found.likely + _other_codes(distinct[is_left], counts[is_left])))


def _other_codes(distinct: Array, counts: Array) -> list[float]:
    """Return the lowest or highest value, such as -200, if many rows have it and all others are far from it."""
    if len(distinct) <= _NEIGHBOURS:
        return []
    most_outliers = max(FEW_ROWS, MOST_SHARE_OF_MISTAKES * counts.sum())
    spread = distinct[-2] - distinct[1]
    return [
        float(distinct[end])
        for end, neighbour in ((0, 1), (-1, -2))
        if distinct[end] and counts[end] > most_outliers and abs(distinct[end] - distinct[neighbour]) > 2 * spread
    ]


def _customary_codes(distinct: Array, counts: Array) -> FoundCodes:
    is_code = np.isin(distinct, _CODES)
    if not is_code.any():
        return FoundCodes([], [])
    is_companion = np.isin(distinct, _COMPANIONS)
    is_other = ~is_code & ~is_companion
    if is_other.sum() < 2:
        return FoundCodes([], [])
    others = _OtherValues(distinct[is_other], counts[is_other])

    certain = []
    likely = []
    for code, count in zip(distinct[is_code].tolist(), counts[is_code].tolist(), strict=True):
        if code > 0 and others.are_prices():
            continue
        if others.rule_out(code, count):
            certain.append(code)
        elif others.cast_doubt_on(code, count):
            likely.append(code)
    if certain or likely:
        companions = [code for code in distinct[is_companion].tolist() if others.are_far_from(code)]
        (certain or likely).extend(companions)
    return FoundCodes(sorted(certain), sorted(likely))


class _OtherValues(NamedTuple):
    """A column's distinct values that are no customary code, in order, and how many rows have each."""

    values: Array
    counts: Array

    def rule_out(self, code: float, count: float) -> bool:
        """Return whether a code cannot be one of them."""
        if code <= -99:
            return self.are_far_from(code) or self._is_spike(code, count)
        return code >= 999 and self.are_far_from(code)

    def cast_doubt_on(self, code: float, count: float) -> bool:
        """Return whether a code is unlikely to be one of them."""
        if count < 2:
            return False
        if code == -1:
            return self._cast_doubt_on_minus_one(count)
        if self.are_far_from(code):
            return True
        if self._distance_to(code):
            values, counts = self._nearest(code)
            step = np.ptp(values) / (len(values) - 1)
            return bool(self._distance_to(code) > _GAP * step and count >= max(_FEWEST_IN_SPIKE, np.median(counts)))
        seldom_repeat = np.median(self.counts) < 2
        return bool(code >= 999 and seldom_repeat and self._is_spike(code, count))

    def _cast_doubt_on_minus_one(self, count: float) -> bool:
        lowest, second = self.values[:2]
        if lowest < 0 or (len(self.values) < 5 and self.values[-1] <= 3):  # a short scale, such as -1, 0, 1
            return False
        if lowest < 10 and count < _FEWEST_IN_SPIKE and not (self.values % 1).any():  # a tail may end so by chance
            return False
        is_next_step = lowest + 1 == second - lowest  # as below 0, 1, 2
        is_below_counts = count >= _FEWEST_IN_SPIKE and self.counts[0] > _SPIKE * count and self.counts.argmax() == 0
        return bool(not is_next_step or is_below_counts or self._is_spike(-1, count))

    def are_far_from(self, code: float) -> bool:
        """Return whether a code is negative where none of them is, or lies further from them than they spread."""
        return bool(code < 0 <= self.values[0] or self._distance_to(code) > np.ptp(self.values))

    def are_prices(self) -> bool:
        """Return whether many end in 9, so that 99 or 999 is one more."""
        some = self.values[:: math.ceil(len(self.values) / 100)]
        return 2 * sum(f"{value:.6g}".endswith("9") for value in some) > len(some)

    def _distance_to(self, code: float) -> float:
        return float(max(self.values[0] - code, code - self.values[-1], 0))

    def _is_spike(self, code: float, count: float) -> bool:
        _, counts = self._nearest(code)
        return bool(count >= max(_FEWEST_IN_SPIKE, _SPIKE * counts.max()))

    def _nearest(self, code: float) -> tuple[Array, Array]:
        nearest = np.argsort(np.abs(self.values - code))[:_NEIGHBOURS]
        return self.values[nearest], self.counts[nearest]
