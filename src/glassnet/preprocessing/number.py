"""Columns of numbers or booleans, also as text such as 1.234,5 or $12 or 39.1 mm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Column, Table
from glassnet.data.targets import Targets
from glassnet.errors import GlassnetError, Notify
from glassnet.io.durations import SECONDS_IN
from glassnet.io.numbers import ParsedNumbers, common_unit, unit_of
from glassnet.io.units import PERCENT, is_known_unit, may_be_one, most_specific
from glassnet.preprocessing.base import AS_ASKED, ColumnEncoder, Extracted, IgnoredColumn, Parts, trimmed_range
from glassnet.preprocessing.features import FEWEST_PER_CATEGORY, LARGEST
from glassnet.preprocessing.row_numbers import numbers_the_rows

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

_NUMBER_TYPES = {float, int, np.float64, np.int64}
_GRID_POINTS = 25
_MOST_DISCRETE = 8  # values, which are then the grid themselves


@dataclass(frozen=True)
class NumberEncoder(ColumnEncoder):
    kind = "number"
    numeric_parts = ("value",)
    file_keys: ClassVar[dict[str, str]] = {
        "unit": "unit",
        "decimal": "decimal",
        "words_missing": "words_are_missing",
        "missing_codes": "missing_codes",
        "symbol": "symbol",
    }

    unit: str = ""  # may follow each number; any other unit is an error
    decimal: str | None = None  # the mark in training, for new text that leaves it open
    words_are_missing: bool = False  # otherwise they are an error
    missing_codes: list[float] = field(default_factory=list)  # numbers that stand for a missing value, such as -999
    # The currency or the percent sign in training, or "". A model of format 1 has None, and takes any, or a duration.
    symbol: str | None = None

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self:
        """Take any column, as the last of the kinds. If it has words, `parse` will say where."""
        spellings = column.spellings
        if spellings is None:
            return cls(column.name, decimal="," if column.decimal == "," else None, symbol="")
        unit = common_unit(spellings)
        numbers = column.without_unit(unit).parsed_numbers
        symbol = most_specific(numbers.symbols)
        if unit and symbol and not any(symbol in each and each.strip().endswith(unit) for each in spellings):
            symbol = ""  # $12 beside 12 kg is a mistake, unlike $12/hr
        if not unit and symbol == PERCENT:
            unit = PERCENT
        decimal = None
        if any("." in each or "," in each for each in spellings):
            decimal = next(iter(numbers.marks_shown()), table.decimal_mark())
        is_boolean = {each.casefold() for each in spellings} >= {"true", "false"}
        return cls(column.name, "true or false" if is_boolean else "", unit, decimal, symbol=symbol)

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        encoder = replace(cls.infer(column, table), reason=AS_ASKED, words_are_missing=True)
        values, is_invalid = column.without_unit(encoder.unit).numbers(table.decimal_mark())
        if is_invalid.any() and np.isnan(values).all():
            raise GlassnetError(f"nothing in column {column.name!r} reads as a number; write its values like 1.5")
        return encoder

    def parse(self, column: Column, table: Table) -> Column:
        parsed = self.read(column, table)
        is_missing = np.isinf(parsed.values)
        for code in self.missing_codes:
            is_missing |= parsed.values == code
        if not is_missing.any():
            return parsed
        return replace(parsed, values=np.where(is_missing, np.nan, parsed.values))

    def read(self, column: Column, table: Table) -> Column:
        """Return the column as numbers in the unit of training, with any infinity and missing-value code as it is."""
        if self.unit in SECONDS_IN and (column.is_duration or column.holds_durations):
            return self._from_durations(column, table)
        if column.is_duration and self.symbol is not None:
            raise GlassnetError(
                f"column {self.name!r} had plain numbers in training, but here has durations; give numbers in the"
                " same unit as then"
            )
        if column.is_numeric:
            return column

        spellings, codes = column.text()
        bare = Column(column.name, codes, spellings) if column.is_datetime else column.without_unit(self.unit)
        numbers = bare.parsed_numbers
        values = numbers.values(self.name, table.decimal_mark(self.decimal))
        self._refuse_other_units(numbers)
        is_invalid = numbers.is_invalid
        if self.symbol is not None:
            is_invalid = is_invalid | numbers.is_clock
        if self.numeric and self.numeric[0].quantiles[0] >= 0:
            is_invalid = is_invalid | numbers.may_be_grade
        if not self.words_are_missing:
            self.refuse_invalid(column, table, is_invalid[codes])
        return Column(column.name, np.where(is_invalid, np.nan, values)[codes], unit=self.unit)

    def _from_durations(self, column: Column, table: Table) -> Column:
        """Read durations where training had the likes of "5 days"."""
        seconds = column.values
        if not column.is_duration:
            durations = column.parsed_durations
            self.refuse_invalid(column, table, (durations.is_invalid | ~np.isnan(durations.short))[column.values])
            seconds = durations.explicit[column.values]
        return Column(column.name, seconds / SECONDS_IN[self.unit], unit=self.unit)

    def _refuse_other_units(self, numbers: ParsedNumbers) -> None:
        """Refuse another currency or unit than training's, even where words are read as missing."""
        known = self.symbol or self.unit
        others = [each for each in numbers.symbols if known and not may_be_one([known, each])]
        if self.words_are_missing:
            others += filter(is_known_unit, map(unit_of, compress(numbers.spellings, numbers.is_invalid)))
        if known and others:
            raise GlassnetError(
                f"column {self.name!r} is in {known}, but has values in {others[0]}; convert them to {known}"
            )
        had_fractions = self.numeric and np.abs(self.numeric[0].quantiles).max() <= 2
        if not known and had_fractions and numbers.symbols == [PERCENT]:
            raise GlassnetError(
                f"column {self.name!r} had fractions in training, such as {self.numeric[0].median:g}, but here has"
                " percentages; write them as then, with 0.4 for 40%"
            )

    def why_ignored(self, parsed: Column, table: Table, weights: Array | None = None) -> IgnoredColumn | None:
        """Also refuse a column whose numbers the features would clip. A few such may be mistakes or codes."""
        if parsed.values.dtype == np.float64 and len(np.unique(parsed.values[np.abs(parsed.values) > LARGEST])) > 3:
            raise GlassnetError(f"column {self.name!r} has numbers beyond {LARGEST:g}; divide it by a power of ten")
        return super().why_ignored(parsed, table, weights)

    def is_row_number(self, parsed: Column, table: Table, targets: Sequence[Targets]) -> bool:
        return not (parsed.unit or self.symbol) and numbers_the_rows(parsed, table, targets)

    def split(self, parsed: Column) -> Parts:
        return {"value": parsed.values.astype(np.float64, copy=False)}, {}

    def extract(self, column: Column, table: Table, notify: Notify) -> Extracted:
        if self.unit == PERCENT and column.is_numeric and not (column.unit or table.is_partition):
            self._refuse_fractions(self.parse(column, table))
        return super().extract(column, table, notify)

    def extract_cell(self, cell: Any) -> tuple[float] | None:
        low, high = self._ordinary_range
        if type(cell) in _NUMBER_TYPES and low <= cell <= high and cell not in self.missing_codes:
            return (float(cell),)
        return None

    @cached_property
    def _ordinary_range(self) -> tuple[float, float]:
        """The bare numbers that `extract` takes as they are, with no notice."""
        has_inexact_codes = any(code != float(np.float32(code)) for code in self.missing_codes if abs(code) < 1e38)
        if self.kind != NumberEncoder.kind or self.unit == PERCENT or has_inexact_codes:
            return math.inf, -math.inf
        return self.numeric[0].familiar_range

    def _refuse_fractions(self, column: Column) -> None:
        """A spreadsheet holds 40% as 0.4, and saves it to CSV as 40%."""
        median = self.numeric[0].median
        sizes = np.abs(column.values[np.isfinite(column.values)])
        if (sizes % 1).any() and sizes.max() <= 1 < median:
            raise GlassnetError(
                f"column {column.name!r} had percentages in training, such as {median:g}%, but here has fractions"
                f" such as {sizes.max():g}; multiply them by 100, or if they are percentages, write % after them"
            )

    def check(self) -> None:
        super().check()
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"column {self.name!r} has no such decimal mark")

    def details(self) -> list[str]:
        phrases = super().details()
        if self.unit or self.symbol:
            words = dict.fromkeys(filter(None, [self.symbol, self.unit]))
            phrases.append(f"in {' '.join(words)}")
        if self.decimal == ",":
            phrases.append("decimal commas")
        if self.missing_codes:
            phrases.append(" and ".join(f"{code:.10g}" for code in self.missing_codes) + " read as missing")
        return phrases

    def grid(self, parsed: Column) -> Column | None:
        present = parsed.values[np.isfinite(parsed.values)]
        distinct, counts = np.unique(present, return_counts=True)
        if len(distinct) <= _MOST_DISCRETE and (counts >= FEWEST_PER_CATEGORY).all():
            values = distinct.astype(float)
        else:
            low, high = trimmed_range(present)
            values = np.unique(np.linspace(low, high, _GRID_POINTS))
        return replace(parsed, values=values)

    def split_onnx(self, given: "Value") -> "dict[str, Value]":
        is_missing = given("IsInf")
        for code in self.missing_codes:
            is_missing = is_missing("Or", given("Equal", code))
        return {"value": is_missing("Where", np.nan, given)}

    def onnx_caveat(self) -> str | None:
        if not (self.reason or self.unit or self.symbol or self.decimal):
            return None
        return "The graph parses no numbers. Give them bare, with 40 for 40%, 1 for true and NaN if missing, in {}."
