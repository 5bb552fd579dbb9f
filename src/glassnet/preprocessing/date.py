"""Columns of dates and times. Each becomes a moment, a day of the year, a date, a weekday and an hour."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError
from glassnet.io.dates import date_share, seconds_of
from glassnet.preprocessing.base import AS_ASKED, Categories, ColumnEncoder, EncoderContext, Parts, trimmed_range
from glassnet.preprocessing.features import OneHotFeature

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

_HOUR = 3600
_DAY = 24 * _HOUR
_GRID_POINTS = 25
_MISSING_KEY = -(2**40)  # in an ONNX graph


@dataclass(frozen=True)
class DateEncoder(ColumnEncoder):
    kind = "date"
    numeric_parts = ("seconds", "day_of_year")
    categorical_parts = ("date", "weekday", "hour")
    file_keys: ClassVar[dict[str, str]] = {"day_first": "day_first", "words_missing": "words_are_missing"}
    is_temporal = True

    day_first: bool | None = None  # the order in training, for new text that leaves it open
    words_are_missing: bool = False  # otherwise they are an error

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self | None:
        if column.is_categorical:
            return None
        if column.spellings is None:
            is_date = column.is_datetime or _are_compact_dates(column)
        else:
            is_date = date_share(column.spellings) > 0.5
        if not is_date:
            return None
        _, _, day_first = column.dates(table.day_first)
        return cls(column.name, day_first=day_first)

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        moments, is_invalid, day_first = column.dates(table.day_first)
        if is_invalid.any() and np.isnat(moments).all():
            raise GlassnetError(f"nothing in column {column.name!r} reads as a date; write its values like 2024-03-31")
        return cls(column.name, AS_ASKED, day_first, words_are_missing=True)

    def parse(self, column: Column, table: Table) -> Column:
        moments, is_invalid, _ = column.dates(self.day_first if table.day_first is None else table.day_first)
        if not self.words_are_missing:
            self.refuse_invalid(column, table, is_invalid)
        return Column(column.name, moments)

    def split(self, parsed: Column) -> Parts:
        moments = parsed.values
        dates = moments.astype("datetime64[D]")
        seconds = seconds_of(moments)
        day_of_year = (dates - moments.astype("datetime64[Y]")) / np.timedelta64(1, "D")
        weekday = (np.floor(seconds / _DAY) + 3) % 7  # 1970 began on a Thursday
        hour = np.floor(seconds / _HOUR) % 24
        values = {"date": dates, "weekday": weekday, "hour": hour}
        categories = {part: Column(part, each).categories(keep_case=True) for part, each in values.items()}
        return {"seconds": seconds, "day_of_year": day_of_year}, categories

    def fit_one_hot(
        self, parsed: Column, categories: dict[str, Categories], context: EncoderContext
    ) -> list[OneHotFeature]:
        features = []
        for part, (names, codes) in categories.items():
            never_recurs = part == "date" and context.predicts_later_rows
            is_constant = len(names) == 1  # such as the hour of dates that have none
            if not (never_recurs or is_constant):
                features.append(OneHotFeature.fit(part, names, codes))
        return features

    def details(self) -> list[str]:
        phrases = super().details()
        if self.day_first is not None:
            phrases.append("day first" if self.day_first else "month first")
        return phrases

    def grid(self, parsed: Column) -> Column | None:
        present = parsed.values[~np.isnat(parsed.values)]
        if not len(present):
            return None
        low, high = trimmed_range(present.astype(np.int64))
        step = max(1, int(high - low) // _GRID_POINTS)
        step -= step % next(unit for unit in (7 * _DAY, _DAY, 1) if step >= unit)  # or weekdays would make it jagged
        return Column(self.name, np.arange(int(low), int(high) + 1, step).astype("datetime64[s]"))

    def split_onnx(self, given: "Value") -> "dict[str, Value]":
        seconds = given // 1
        days = seconds // _DAY
        values = {"date": days, "weekday": (days + 3) % 7, "hour": seconds // _HOUR % 24}
        keys = {part: given("IsNaN")("Where", _MISSING_KEY, each).cast(np.int64) for part, each in values.items()}
        return {"seconds": seconds, "day_of_year": _day_of_year_onnx(days)} | keys

    def onnx_keys(self, feature: OneHotFeature) -> tuple[list[int], Array]:
        dtype = "datetime64[D]" if feature.part == "date" else np.int64
        keys = [
            int(np.array(each).astype(dtype).astype(np.int64)) if each else _MISSING_KEY for each in feature.categories
        ]
        # A look-up may not be empty, so it gets a key that never occurs.
        return [*keys, _MISSING_KEY - 1], np.append(np.arange(len(keys)), -1)

    def onnx_caveat(self) -> str:
        return "The graph parses no dates. Give seconds since 1970 on the local clock, with NaN if missing, in {}."


def _are_compact_dates(column: Column) -> bool:
    """Return whether these numbers are dates such as 20240331."""
    present = column.values[column.values == column.values]
    if not (len(present) and 19e6 < float(present.min()) <= float(present.max()) < 21e6):
        return False
    return date_share(column.text()[0]) == 1


def _day_of_year_onnx(days: "Value") -> "Value":
    """Count years from March, in eras of 400, so that a leap day comes last."""
    day_of_era = (days + 719_468) % 146_097
    year = (day_of_era - day_of_era // 1460 + day_of_era // 36_524 - day_of_era // 146_096) // 365
    leap_days, earlier_leap_days = (each // 4 - each // 100 + each // 400 for each in (year, year - 1))
    from_march = day_of_era - year * 365 - leap_days
    before_january = from_march("Less", 306)
    day: Value = before_january("Where", from_march + 59 + leap_days - earlier_leap_days, from_march - 306)
    return day
