"""Columns of numbers or booleans, also as text such as 1.234,5 or $12 or 39.1 mm."""

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError, Notify
from glassnet.io.numbers import common_unit
from glassnet.io.text import is_id_name
from glassnet.preprocessing.base import AS_ASKED, ColumnEncoder, Extracted, Parts, trimmed_range
from glassnet.preprocessing.features import FEWEST_PER_CATEGORY

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

_FEWEST_DISTINCT = 20  # with fewer rows, values that never repeat are no sign of anything
_FEWEST_STEPS = 3  # of a counter that has a counter's name
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")  # what pandas's index becomes in a file
_SERIAL_NAME = re.compile(r"(.*[\W_])?(no|nr|num|number)\.?|#", re.IGNORECASE)
_TIME_NAME = re.compile(r"(?<![a-z])(year|month|week|day|date|hour|minute|second|time|age)", re.IGNORECASE)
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
    }

    unit: str = ""  # may follow each number; any other unit is an error
    decimal: str | None = None  # the mark in training, for new text that leaves it open
    words_are_missing: bool = False  # otherwise they are an error
    missing_codes: list[float] = field(default_factory=list)  # numbers that stand for a missing value, such as -999

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self:
        """Take any column, as the last of the kinds. If it has words, `parse` will say where."""
        spellings = column.spellings
        if spellings is None:
            return cls(column.name, decimal="," if column.decimal == "," else None)
        unit = common_unit(spellings)
        if not unit and any(each.endswith("%") for each in spellings[:100]):
            unit = "%"
        decimal = None
        if any("." in each or "," in each for each in spellings):
            shown = column.without_unit(unit).parsed_numbers.marks_shown()
            decimal = next(iter(shown), table.decimal_mark())
        is_boolean = {each.casefold() for each in spellings} >= {"true", "false"}
        return cls(column.name, "true or false" if is_boolean else "", unit, decimal)

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        encoder = replace(cls.infer(column, table), reason=AS_ASKED, words_are_missing=True)
        values, is_invalid = column.without_unit(encoder.unit).numbers(table.decimal_mark())
        if is_invalid.any() and np.isnan(values).all():
            raise GlassnetError(f"nothing in column {column.name!r} reads as a number; write its values like 1.5")
        return encoder

    def parse(self, column: Column, table: Table) -> Column:
        parsed = column if column.is_numeric else self._parse_text(column, table)
        is_missing = np.isinf(parsed.values)
        for code in self.missing_codes:
            is_missing |= parsed.values == code
        if not is_missing.any():
            return parsed
        return replace(parsed, values=np.where(is_missing, np.nan, parsed.values))

    def _parse_text(self, column: Column, table: Table) -> Column:
        values, is_invalid = column.without_unit(self.unit).numbers(table.decimal_mark(self.decimal))
        if not self.words_are_missing:
            self.refuse_invalid(column, table, is_invalid)
        return Column(column.name, values, unit=self.unit)

    def is_row_number(self, parsed: Column, table: Table) -> bool:
        """In a file sorted by its target, a row number predicts the target perfectly, and says nothing of new rows."""
        is_present = np.isfinite(parsed.values)
        values = parsed.values[is_present].astype(np.float64, copy=False)
        if self.unit or (values % 1).any():
            return False
        n_distinct = len(np.unique(values))
        if _INDEX_NAME.fullmatch(self.name) and n_distinct >= min(len(values), _FEWEST_DISTINCT):
            return True

        # A counter may start again. It either counts the rows that were left out or does not.
        steps = np.diff(values)
        is_counting = (steps == np.diff(table.positions[is_present])) | ((steps == 1) & (not table.is_sample))
        counts_up = is_counting.sum() >= max(_FEWEST_STEPS, 0.95 * len(steps))
        if counts_up and (is_id_name(self.name) or _SERIAL_NAME.fullmatch(self.name)):
            return True

        # A sample has both of two equal values only so often.
        if len(values) < _FEWEST_DISTINCT or n_distinct < (1 - 0.05 / table.sampling_ratio) * len(values):
            return False
        if is_id_name(self.name):
            return True

        # Measurements that filled so much of their range would repeat. The quartiles pass over a mistyped number.
        lower, upper = np.quantile(values, [0.25, 0.75])
        is_in_order = abs(np.sign(steps).mean()) > 0.8
        has_many_rows = len(values) >= (50 if is_in_order else 200)
        most_room = table.sampling_ratio * (2 if has_many_rows else 1.05)
        fills_its_range = 2 * (upper - lower) < len(values) * most_room
        return bool(fills_its_range and not _TIME_NAME.search(self.name))

    def split(self, parsed: Column) -> Parts:
        return {"value": parsed.values.astype(np.float64, copy=False)}, {}

    def extract(self, column: Column, table: Table, notify: Notify) -> Extracted:
        if self.unit == "%" and column.is_numeric and not (column.unit or table.is_partition):
            self._refuse_fractions(self.parse(column, table))
        return super().extract(column, table, notify)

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
        if self.unit:
            phrases.append(f"in {self.unit}")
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
        return Column(self.name, values, unit=self.unit)

    def split_onnx(self, given: "Value") -> "dict[str, Value]":
        is_missing = given("IsInf")
        for code in self.missing_codes:
            is_missing = is_missing("Or", given("Equal", code))
        return {"value": is_missing("Where", np.nan, given)}

    def onnx_caveat(self) -> str | None:
        if not (self.reason or self.unit or self.decimal):
            return None
        return "The graph parses no numbers. Give them bare, with 40 for 40%, 1 for true and NaN if missing, in {}."
