"""Columns of durations or times of day. Each becomes a number of seconds, however it is written."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError
from glassnet.io.durations import HOUR, SHORT_FORMS, ParsedDurations, as_clock
from glassnet.preprocessing.base import AS_ASKED
from glassnet.preprocessing.number import NumberEncoder

_UNKNOWN = "unknown"  # the short form, where training had nothing but the likes of 14:30


@dataclass(frozen=True)
class DurationEncoder(NumberEncoder):
    """If training never showed whether 14:30 is hours or minutes, that is 14.5 of either, and not seconds."""

    kind = "duration"
    file_keys: ClassVar[dict[str, str]] = NumberEncoder.file_keys | {"short_form": "short_form", "extent": "extent"}

    short_form: str = ""  # what 59:30 was in training: "h:mm", "m:ss", "unknown", or "" if it had none
    extent: list[float] = field(default_factory=list)  # roughly the least and the greatest size in training, but for 0

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self | None:  # type: ignore[override]
        return cls._for(column) if column.holds_durations and not column.is_categorical else None

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        encoder = cls._for(column)
        if not (encoder.extent or column.is_duration):
            raise GlassnetError(f"nothing in column {column.name!r} reads as a duration; write its values like 1:00:30")
        return replace(encoder, reason=AS_ASKED, words_are_missing=True)

    @classmethod
    def _for(cls, column: Column) -> Self:
        values = column.values
        short_form = ""
        if not column.is_duration:
            durations = column.parsed_durations
            values = durations.values()
            short_form = durations.short_form() if durations.has_explicit else _UNKNOWN
        sizes = _sizes(values)
        extent = [float(f"{each:.2g}") for each in (sizes.min(), sizes.max())] if len(sizes) else []
        return cls(column.name, short_form=short_form, extent=extent)

    def read(self, column: Column, table: Table) -> Column:
        if column.is_numeric and column.unit == self.kind:
            return column
        if column.is_duration:
            no_rows = np.zeros(len(column.values), bool)
            values = self._values(ParsedDurations(column.values, np.full(len(no_rows), np.nan), no_rows))
        elif self._are_bare_numbers(column):
            values = self._from_bare_numbers(column, table)
        else:
            _, codes = column.text()
            if not self.words_are_missing:
                self.refuse_invalid(column, table, column.parsed_durations.is_invalid[codes])
            values = self._values(column.parsed_durations)[codes]
        return Column(column.name, values, unit=self.kind)

    def _are_bare_numbers(self, column: Column) -> bool:
        if column.is_numeric:
            return True
        durations = column.parsed_durations
        return not (durations.has_explicit or durations.has_short) and column.holds_numbers()

    def _from_bare_numbers(self, column: Column, table: Table) -> Array:
        """Take 14.5 for 14:30, as `read_table` gives it. Otherwise a number may be seconds, hours or days."""
        values, _ = column.numbers(table.decimal_mark())
        sizes = _sizes(values)
        if not len(sizes):
            return values
        if self.short_form == _UNKNOWN:
            are_days = sizes.max() < 1 and (len(sizes) > 5 or self._misfit(sizes) > 0) and self.extent[1] > 2
            if not are_days and np.median(sizes) < 10 * self.extent[1]:
                return values
        raise GlassnetError(
            f"column {self.name!r} had durations in training, but here has numbers with no unit, such as"
            f" {sizes[0]:g}; write them like 1:00:30 or 90 min, or give them a duration type"
        )

    def _values(self, durations: ParsedDurations) -> Array:
        if self.short_form == _UNKNOWN:
            readings = {form: durations.explicit / seconds for form, seconds in SHORT_FORMS.items()}
            are_whole_minutes = not np.nan_to_num(durations.explicit % 60).any()
            form = self._likelier(readings, are_whole_minutes, "write them as in training, like 14:30")
            return np.where(np.isnan(durations.short), readings[form], durations.short)
        form = self.short_form or durations.short_form()
        if not form:
            readings = {form: durations.short * seconds for form, seconds in SHORT_FORMS.items()}
            ran_for_hours = bool(self.extent) and self.extent[1] > 12 * HOUR
            form = self._likelier(readings, ran_for_hours, "write them like 0:59:30 or 59:30:00")
        return durations.seconds(form)

    def _likelier(self, readings: dict[str, Array], suggests_hours: bool, cure: str) -> str:
        """Return the short form whose reading is more like training. The two are 60 times apart."""
        as_hours = _sizes(readings["h:mm"])
        if not (len(as_hours) and self.extent):
            return "h:mm"
        misfits = {form: self._misfit(_sizes(values)) for form, values in readings.items()}
        if any(misfits.values()):
            return min(misfits, key=misfits.__getitem__)
        if suggests_hours:
            return "h:mm"
        raise GlassnetError(
            f"column {self.name!r} is written otherwise than in training, and a value with one colon may be hours and"
            f" minutes, or minutes and seconds; {cure}"
        )

    def _misfit(self, sizes: Array) -> float:
        """Return how far the sizes lie outside the range in training, as a mean of logarithms."""
        least, greatest = self.extent
        return float(np.abs(np.log(sizes / sizes.clip(least / 1.5, greatest * 1.5))).mean())

    def check(self) -> None:
        super().check()
        has_extent = len(self.extent) == 2 and 0 < self.extent[0] <= self.extent[1]
        if self.short_form not in ("", _UNKNOWN, *SHORT_FORMS) or not (has_extent or not self.extent):
            raise ValueError(f"column {self.name!r} has no such way to write durations")

    def details(self) -> list[str]:
        phrases = super().details()
        phrases.append("with 14:30 as 14.5" if self.short_form == _UNKNOWN else "in seconds")
        if self.short_form in SHORT_FORMS:
            phrases.append(f"with one colon as {self.short_form}")
        return phrases

    def summarize(self, parsed: Column) -> dict[str, Any]:
        summary = super().summarize(parsed)
        if self.short_form == _UNKNOWN:
            return summary
        return summary | {"range": [as_clock(float(end)) for end in summary["range"]]}

    def onnx_caveat(self) -> str:
        if self.short_form == _UNKNOWN:
            return "The graph parses no times. Give 14.5 for 14:30, with NaN if missing, in {}."
        return "The graph parses no durations. Give seconds, with NaN if missing, in {}."


def _sizes(values: Array) -> Array:
    """Return the absolute values, without the missing ones and zero."""
    return np.asarray(np.abs(values[np.isfinite(values) & (values != 0)]))
