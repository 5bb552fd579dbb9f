"""Columns of dates and times. Each becomes a moment, a day of the year, a date, a weekday, an hour and any holiday."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset, row_counts
from glassnet.data.distinct import distinct_and_codes
from glassnet.data.table import Column, Table
from glassnet.data.targets import Targets
from glassnet.errors import GlassnetError, Notify, counted
from glassnet.io.dates import date_share, seconds_of
from glassnet.io.durations import DAY, HOUR
from glassnet.io.epochs import EPOCHS, PLACEHOLDERS, epoch_by_size, infer_epoch, is_date_name, is_present
from glassnet.io.text import is_missing_value
from glassnet.io.time_zones import UTC, clock_times, is_zone, zone_label
from glassnet.preprocessing import holidays
from glassnet.preprocessing.base import (
    AS_ASKED,
    Categories,
    ColumnEncoder,
    EncoderContext,
    Extracted,
    Parts,
    trimmed_range,
)
from glassnet.preprocessing.features import NumericFeature, OneHotFeature
from glassnet.preprocessing.row_numbers import is_sorted_by_a_target
from glassnet.preprocessing.vocabulary import near_unique

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

_PLAIN_NUMBER = re.compile(r"\s*[1-9]\d{3,}(?:[.,]\d+)?\s*")
_ISO_TIME = r"(?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+](?:0\d|1[0-3]):[0-5]\d)?"
_ISO_MOMENT = re.compile(rf"\d{{4}}-\d\d-\d\d(?:[ T]{_ISO_TIME})?", re.ASCII)
_DAYS_TO_1970 = date(1970, 1, 1).toordinal()
_GRID_POINTS = 25
_ROWS_OF_A_BIRTHDAY = 5  # at most, in a table with several rows for each person
_MOST_YEARS = 20  # from training, of dates that are written another way
_BINS_A_YEAR = 2  # of the moment, in a forecast
_MOST_SERIES = 8  # targets or classes, in which to look for holidays
_ABOUT_A_YEAR = 400  # days
_DRIFT_PARTS = 10
_LEAST_DRIFT = 2  # standard deviations of those parts' means; a straight line has 3.1, and a yearly wave under 1
_MISSING_KEY = -(2**40)  # in an ONNX graph


@dataclass(frozen=True)
class DateEncoder(ColumnEncoder):
    kind = "date"
    numeric_parts = ("seconds", "day_of_year")
    categorical_parts = ("date", "weekday", "hour", "holiday")
    file_keys: ClassVar[dict[str, str]] = {
        "day_first": "day_first",
        "words_missing": "words_are_missing",
        "year_first": "year_first",
        "zone": "zone",
        "epoch": "epoch",
        "holidays": "holidays",
        "repeats_yearly": "repeats_yearly",
    }
    is_temporal = True

    day_first: bool | None = None  # the order in training, for new text that leaves it open
    words_are_missing: bool = False  # otherwise they are an error
    year_first: bool | None = False  # in text such as 17-03-09; None if training had no such text
    # The time zone in training, or "". A model of format 1 has None, and reads each time on its own clock.
    zone: str | None = None
    epoch: str = ""  # one of `EPOCHS`, if training had numbers
    holidays: list[str] = field(default_factory=list)  # the rules of the days on which a target stood out
    # If not, the day of the year counts on from 1970, since it would take a forecast back to where training began.
    repeats_yearly: bool = True

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self | None:
        if column.is_categorical or column.is_duration:
            return None
        if column.is_datetime or _are_written_dates(column):
            return cls._for_dates(column, table)
        numbers = _plain_numbers(column)
        epoch = "" if numbers is None else infer_epoch(column.name, numbers)
        return cls._for_epoch(column, epoch) if epoch else None

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        numbers = _plain_numbers(column)
        epoch = "" if numbers is None else epoch_by_size(numbers)
        if epoch:
            return replace(cls._for_epoch(column, epoch), reason=AS_ASKED, words_are_missing=True)
        moments, is_invalid, _ = column.dates(table.day_first, table.year_first)
        if is_invalid.any() and np.isnat(moments).all():
            raise GlassnetError(f"nothing in column {column.name!r} reads as a date; write its values like 2024-03-31")
        return replace(cls._for_dates(column, table), reason=AS_ASKED, words_are_missing=True)

    @classmethod
    def _for_dates(cls, column: Column, table: Table) -> Self:
        has_short_years = not column.is_datetime and column.parsed_dates.has_other_year.any()
        year_first = table.year_first if has_short_years else None
        clock, _, day_first = column.dates(table.day_first, bool(year_first))
        return cls(column.name, day_first=day_first, year_first=year_first, zone=column.find_zone(clock))

    @classmethod
    def _for_epoch(cls, column: Column, epoch: str) -> Self:
        return cls(column.name, year_first=None, zone=UTC if EPOCHS[epoch].is_unix else "", epoch=epoch)

    def parse(self, column: Column, table: Table) -> Column:
        """Return datetime64[s]: in UTC if training had a time zone, and otherwise as they are written."""
        dated, epoch = self._from_numbers(column, table)
        year_first = table.year_first or bool(self.year_first and table.day_first is None)
        clock, is_invalid, _ = dated.dates(self.day_first if table.day_first is None else table.day_first, year_first)
        if not self.words_are_missing:
            self.refuse_invalid(column, table, is_invalid)
        if self.numeric:
            self._refuse_other_zones(dated, clock, table)
            if epoch != self.epoch:
                self._refuse_other_epochs(clock)
            if not (dated.is_datetime or year_first) and self.year_first is None and table.day_first is None:
                self._refuse_other_years(dated, clock)
        moments = dated.instants(clock, self.zone) if self.zone else clock
        return Column(column.name, moments.astype("datetime64[s]"), zone=self.zone or "")

    def _from_numbers(self, column: Column, table: Table) -> tuple[Column, str]:
        """Return a column of Unix times or serial dates as datetimes, with its epoch. Any other stays as it is."""
        numbers = None if column.is_datetime or _are_written_dates(column) else _plain_numbers(column)
        if numbers is None:
            return column, ""
        epoch = epoch_by_size(numbers) or self.epoch
        if not epoch:
            return column, ""
        numbers = np.where(is_present(numbers), numbers.astype(np.float64), np.nan)
        moments = EPOCHS[epoch].moments(numbers)
        if not self.words_are_missing:
            is_word = column.parsed_numbers.is_invalid[column.values] if column.spellings else False
            self.refuse_invalid(column, table, (np.isnat(moments) & np.isfinite(numbers)) | is_word)
        return Column(column.name, moments, zone=UTC if EPOCHS[epoch].is_unix else ""), epoch

    def _refuse_other_zones(self, column: Column, clock: Array, table: Table) -> None:
        """Refuse times with a zone if training had none, since nothing says which clock that was."""
        if self.zone != "":
            return
        has_zone = column.has_zone()
        had_times = any(set(each.categories) - {"", "0"} for each in self.one_hot if each.part == "hour")
        is_unclear = has_zone if had_times else has_zone & (clock != clock.astype("datetime64[D]"))
        if is_unclear.any():
            raise GlassnetError(
                f"column {self.name!r} had no time zone in training, but here its times have one, first in"
                f" {table.name_first_row(is_unclear)}; write them as that clock showed them, with no zone, or train"
                " on times that have one"
            )

    def _years_from_training(self, moments: Array) -> float:
        """Return how far the middle one of these dates lies outside the range in training."""
        seconds = seconds_of(moments[~np.isnat(moments)])
        if not len(seconds):
            return 0
        quantiles = self.numeric[0].quantiles
        middle = np.median(seconds)
        return float(abs(middle - middle.clip(quantiles[0], quantiles[-1])) / (365 * DAY))

    def _refuse_other_epochs(self, clock: Array) -> None:
        """Programs count days from 1900, 1960 or 1970, so a number may not be the date that it was taken for."""
        if self._years_from_training(clock) > _MOST_YEARS:
            was = EPOCHS[self.epoch].label if self.epoch else "dates"
            raise GlassnetError(
                f"column {self.name!r} had {was} in training, and here is written otherwise, as dates far from those;"
                " write it as in training"
            )

    def _refuse_other_years(self, column: Column, clock: Array) -> None:
        """Refuse the likes of 17-03-09, which training did not have, if they are nearer to it with the year first."""
        dates = column.parsed_dates
        by_year = dates.by_year[column.text()[1]]
        if not dates.has_other_year.any() or np.isnat(by_year[~np.isnat(clock)]).any():
            return
        if self._years_from_training(by_year) < self._years_from_training(clock):
            raise dates.year_or_day_first(self.name)

    def extract(self, column: Column, table: Table, notify: Notify) -> Extracted:
        if self.zone and not (column.zone or self.epoch or column.is_numeric):
            is_dated = ~np.isnat(column.values) if column.is_datetime else ~np.isnat(column.parsed_dates.by_day)
            if is_dated.any() and not column.has_zone().any():
                notify(
                    f"Column {self.name!r} has no time zone, so it is read in {zone_label(self.zone)}, as in training."
                )
        return super().extract(column, table, notify)

    def extract_cell(self, cell: object) -> list[float] | None:
        moment = None if self.epoch else _plain_clock_time(cell, self.zone)
        if moment is None:
            return None
        days = moment.toordinal() - _DAYS_TO_1970
        seconds = days * DAY + moment.hour * HOUR + moment.minute * 60 + moment.second
        low, high = self.numeric[0].familiar_range
        if not low <= seconds <= high:
            return None
        day_of_year = moment.toordinal() - date(moment.year, 1, 1).toordinal() if self.repeats_yearly else days
        categories = {
            "date": date.isoformat(moment),
            "weekday": str(moment.weekday()),
            "hour": str(moment.hour),
            "holiday": self._holiday_on.get(days, ""),
        }
        return [float(seconds), float(day_of_year), *(each.position(categories[each.part]) for each in self.one_hot)]

    @cached_property
    def _holiday_on(self) -> dict[int, str]:
        """The names of its holidays, by the days since 1970."""
        if not self.holidays:
            return {}
        days, positions = holidays.calendar(tuple(self.holidays))
        return {day: self.holidays[position] for day, position in zip(days.tolist(), positions.tolist(), strict=True)}

    def is_row_number(self, parsed: Column, table: Table, targets: Sequence[Targets]) -> bool:
        """A counter may start at a number that is like a date."""
        if not self.epoch or is_date_name(self.name):
            return False
        seconds = seconds_of(parsed.values)
        rows = np.argsort(seconds)[: np.isfinite(seconds).sum()]
        return is_sorted_by_a_target(seconds, rows, targets)

    def _on_the_clock(self, parsed: Column) -> Array:
        return clock_times(parsed.values, parsed.zone) if parsed.zone else parsed.values

    def learn(self, parsed: Column, rows: Dataset) -> Self:
        days = np.floor(seconds_of(self._on_the_clock(parsed)) / DAY)
        series = _series_of(rows.targets)
        found = holidays.find_holidays(days, series, rows.weights)
        return replace(self, holidays=found, repeats_yearly=not _drifts_within_a_year(days, series))

    def split(self, parsed: Column) -> Parts:
        moments = self._on_the_clock(parsed)
        seconds = seconds_of(moments)
        dates, date_codes = distinct_and_codes(moments.astype("datetime64[D]"))
        days = seconds_of(dates) / DAY
        day_of_year = (dates - dates.astype("datetime64[Y]")) / np.timedelta64(1, "D") if self.repeats_yearly else days

        categories = {}
        is_fitted = bool(self.numeric)
        for part in [each.part for each in self.one_hot] if is_fitted else self.categorical_parts:
            if part == "date":
                spelt, codes = np.unique(np.where(np.isnat(dates), "", dates.astype(str)), return_inverse=True)
                categories[part] = spelt.tolist(), codes[date_codes]
            elif part == "weekday":
                names, codes = Column(part, (days + 3) % 7).categories(keep_case=True)  # 1970 began on a Thursday
                categories[part] = names, codes[date_codes]
            elif part == "hour":
                hours = np.floor(seconds / HOUR) - 24 * days[date_codes]
                categories[part] = Column(part, hours).categories(keep_case=True)
            elif self.holidays:
                categories[part] = ["", *self.holidays], holidays.holiday_positions(self.holidays, days)[date_codes] + 1
        return {"seconds": seconds, "day_of_year": day_of_year[date_codes]}, categories

    def fit(self, parsed: Column, context: EncoderContext) -> Self:
        """With fine bins for both, the moment could mimic the season and the season a moment, until training ends."""
        fitted = super().fit(parsed, context)
        quantiles = fitted.numeric[0].quantiles
        years = (quantiles[-1] - quantiles[0]) / (365 * DAY)
        if not context.predicts_later_rows or years <= 1 or not self.repeats_yearly:
            return fitted
        numbers, _ = self.split(parsed)
        counts = {"seconds": _BINS_A_YEAR * years, "day_of_year": max(12, 2 * _BINS_A_YEAR * years)}
        numeric = [NumericFeature.fit(part, numbers[part], int(min(n, context.n_bins))) for part, n in counts.items()]
        return replace(fitted, numeric=numeric)

    def fit_one_hot(
        self, parsed: Column, categories: dict[str, Categories], context: EncoderContext
    ) -> list[OneHotFeature]:
        features = []
        for part, (names, codes) in categories.items():
            never_recurs = part == "date" and context.predicts_later_rows
            is_constant = len(names) == 1  # such as the hour of dates that have none
            if part == "holiday":  # each was chosen for its effect, however few its rows
                frequencies = np.bincount(codes, minlength=len(names))[1:] / len(codes)
                features.append(OneHotFeature([*self.holidays], part, [float(f"{each:.4g}") for each in frequencies]))
            elif not (never_recurs or is_constant):
                feature = OneHotFeature.fit(part, names, codes, row_counts(context.weights))
                features.append(_hiding_rare_dates(feature, names, codes) if part == "date" else feature)
        return features

    def check(self) -> None:
        super().check()
        if (self.epoch and self.epoch not in EPOCHS) or (self.zone and not is_zone(self.zone)):
            raise ValueError(f"column {self.name!r} has no such epoch or time zone")
        listed = [name for feature in self.one_hot if feature.part == "holiday" for name in feature.categories]
        if listed != self.holidays or not all(name in holidays.rules() for name in listed):
            raise ValueError(f"column {self.name!r} has no such holidays")

    def summarize(self, parsed: Column) -> dict[str, Any]:
        return super().summarize(Column(self.name, self._on_the_clock(parsed)))

    def details(self) -> list[str]:
        phrases = super().details()
        if self.day_first is not None:
            phrases.append("day first" if self.day_first else "month first")
        if self.year_first:
            phrases.append("year first")
        if self.epoch:
            phrases.append(f"from {EPOCHS[self.epoch].label}")
        elif self.zone:
            phrases.append(f"in {zone_label(self.zone)}")
        if self.holidays:
            phrases.append(f"{counted(len(self.holidays), 'holiday')}, such as {self.holidays[0]}")
        return phrases

    def grid(self, parsed: Column) -> Column | None:
        present = self._on_the_clock(parsed)[~np.isnat(parsed.values)]
        if not len(present):
            return None
        low, high = trimmed_range(present.astype(np.int64))
        step = max(1, int(high - low) // _GRID_POINTS)
        step -= step % next(unit for unit in (7 * DAY, DAY, 1) if step >= unit)  # or weekdays would make it jagged
        return Column(self.name, np.arange(int(low), int(high) + 1, step).astype("datetime64[s]"))

    def split_onnx(self, given: "Value") -> "dict[str, Value]":
        seconds = given // 1
        if self.epoch:
            epoch = EPOCHS[self.epoch]
            given = given("IsInf")("Where", np.nan, given)
            for placeholder in PLACEHOLDERS:
                given = given("Equal", placeholder)("Where", np.nan, given)
            seconds = ((given - epoch.at_1970) * (DAY / epoch.per_day) + epoch.slack) // 1
        days = seconds // DAY
        values = {"date": days, "holiday": days, "weekday": (days + 3) % 7, "hour": seconds // HOUR % 24}
        keys = {part: given("IsNaN")("Where", _MISSING_KEY, each).cast(np.int64) for part, each in values.items()}
        return {"seconds": seconds, "day_of_year": _day_of_year_onnx(days) if self.repeats_yearly else days} | keys

    def onnx_keys(self, feature: OneHotFeature) -> tuple[list[int], Array]:
        if feature.part == "holiday":
            days, positions = holidays.calendar(tuple(self.holidays))
            return days.tolist(), positions
        dtype = "datetime64[D]" if feature.part == "date" else np.int64
        keys = [
            int(np.array(each).astype(dtype).astype(np.int64)) if each else _MISSING_KEY for each in feature.written
        ]
        # A look-up may not be empty, so it gets a key that never occurs.
        return [*keys, _MISSING_KEY - 1], np.array([*feature.written.values(), -1])

    def onnx_caveat(self) -> str:
        if self.epoch:
            return f"The graph parses no dates. Give {EPOCHS[self.epoch].label}, with NaN if missing, in {{}}."
        clock = f"the clock of {zone_label(self.zone)}" if self.zone else "the local clock"
        return f"The graph parses no dates. Give seconds since 1970 on {clock}, with NaN if missing, in {{}}."


def _plain_clock_time(cell: object, zone: str | None) -> datetime | None:
    """Return a date or a time on the clock of training, if that needs no table of time zones.

    It may be given as one, or as text such as 2024-03-31T14:30:00Z.
    """
    moment = None
    with suppress(ValueError, OverflowError):
        if type(cell) is str and _ISO_MOMENT.fullmatch(cell):
            moment = datetime.fromisoformat(cell)
        elif isinstance(cell, datetime):
            moment = cell if cell == cell else None  # pandas' NaT equals nothing
        elif isinstance(cell, date):
            moment = datetime(cell.year, cell.month, cell.day)
        if moment and moment.tzinfo is None:
            return moment if zone == "" else None
        if moment and zone == UTC:
            return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())
    return None


def _series_of(all_targets: Sequence[Targets]) -> list[Array]:
    """Return the first few numeric targets, or whether each row has one of the most frequent classes."""
    series = []
    for targets in all_targets[:_MOST_SERIES]:
        if targets.n_classes:
            by_frequency = np.argsort(-np.bincount(targets.values), kind="stable")[: targets.n_classes - 1]
            series += [(targets.values == label).astype(float) for label in by_frequency[:_MOST_SERIES]]
        else:
            series.append(targets.values)
    return series[:_MOST_SERIES]


def _drifts_within_a_year(days: Array, all_series: Sequence[Array]) -> bool:
    """Return whether the days cover about a year at most, and a series ends it far from where it began."""
    rows = np.argsort(days)[: np.isfinite(days).sum()]
    if len(rows) < _DRIFT_PARTS or np.ptp(trimmed_range(days[rows])) > _ABOUT_A_YEAR:
        return False
    for series in all_series:
        scaled = series[rows] / (np.abs(series).max() or 1)
        levels = np.array([part.mean() for part in np.array_split(scaled, _DRIFT_PARTS)])
        if abs(levels[-1] - levels[0]) > _LEAST_DRIFT * levels.std():
            return True
    return False


def _are_written_dates(column: Column) -> bool:
    return _are_compact_dates(column) if column.spellings is None else date_share(column.spellings) > 0.5


def _plain_numbers(column: Column) -> Array | None:
    """Return the column's numbers, or None if it holds something else. No date has a currency or a thousands mark."""
    if column.spellings is None:
        return column.values if column.is_numeric and not column.is_duration else None
    examples = [each for each in column.spellings[:20] if not is_missing_value(each)]
    if sum(bool(_PLAIN_NUMBER.fullmatch(each)) for each in examples) <= len(examples) / 2:
        return None
    return np.asarray(np.fmax(column.parsed_numbers.point, column.parsed_numbers.comma)[column.values])


def _are_compact_dates(column: Column) -> bool:
    """Return whether these numbers are dates such as 20240331."""
    present = column.values[column.values == column.values]
    if not (len(present) and 19e6 < float(present.min()) <= float(present.max()) < 21e6):
        return False
    return date_share(column.text()[0]) == 1


def _hiding_rare_dates(feature: OneHotFeature, dates: list[str], codes: Array) -> OneHotFeature:
    """Keep a date that may be one person's as a hash: of its text, and for a graph, of its days since 1970."""
    private = near_unique(dates, np.bincount(codes), _ROWS_OF_A_BIRTHDAY) & feature.written.keys()
    days = {str(np.datetime64(each).astype(np.int64)): feature.written[each] for each in private}
    return feature.hiding(private, days)


def _day_of_year_onnx(days: "Value") -> "Value":
    """Count years from March, in eras of 400, so that a leap day comes last."""
    day_of_era = (days + 719_468) % 146_097
    year = (day_of_era - day_of_era // 1460 + day_of_era // 36_524 - day_of_era // 146_096) // 365
    leap_days, earlier_leap_days = (each // 4 - each // 100 + each // 400 for each in (year, year - 1))
    from_march = day_of_era - year * 365 - leap_days
    before_january = from_march("Less", 306)
    day: Value = before_january("Where", from_march + 59 + leap_days - earlier_leap_days, from_march - 306)
    return day
