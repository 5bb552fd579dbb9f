"""A table of columns, before anything decides which kind each is."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count

import numpy as np

from glassnet.core import Array
from glassnet.data.distinct import distinct_and_codes
from glassnet.errors import GlassnetError, counted, listed
from glassnet.io import time_zones
from glassnet.io.dates import ParsedDates
from glassnet.io.durations import SECONDS_IN, ParsedDurations, are_durations
from glassnet.io.numbers import ParsedNumbers, looks_numeric
from glassnet.io.text import MISSING, check_names, find_names, no_such_column, normalize
from glassnet.io.units import PERCENT

_ZERO_PADDED = re.compile(r"\s*0\d+\s*")
_DIGIT = re.compile(r"\d")
_TEMPLATE_SPELLINGS = 100
_FEW_NUMBERS = 12  # distinct ones, which may be grades or sizes


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, datetimes or text. Text is held as codes into `spellings`, so that each spelling is parsed once."""

    name: str
    values: Array  # (rows,); once it is parsed, it may be (rows, any width)
    spellings: list[str] | None = None
    is_categorical: bool = False  # the dataframe's dtype says so
    is_integer: bool = False  # likewise, though missing values may have made its values floats
    decimal: str | None = None  # the mark that its numbers had in a file
    unit: str = ""  # that followed them, once it has been taken off
    is_duration: bool = False  # the dtype says so, and its numbers are seconds
    zone: str = ""  # of datetimes that have one. They are then held in UTC
    order: tuple[str, ...] = ()  # an ordered categorical's spellings from lowest to highest, used or not

    @classmethod
    def from_text(cls, name: str, cells: Iterable[object], is_categorical: bool = False) -> "Column":
        spelt = [cell if type(cell) is str else _spelling(cell) for cell in cells]
        known: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(known.__getitem__, spelt), np.intp, len(spelt))
        return cls(name, codes, list(known), is_categorical)

    @classmethod
    def concatenate(cls, parts: Sequence["Column"]) -> "Column":
        """Join the parts of a column. Where one has text and another has numbers, all become text."""
        parts = [part for part in parts if len(part.values)] or parts[:1]
        first = parts[0]
        if any(part.order != first.order for part in parts):
            first = replace(first, order=())
        if all(part.spellings is None and part._type == first._type for part in parts):
            return replace(first, values=np.concatenate([part.values for part in parts]))
        known: dict[str, int] = {}
        codes = []
        for part in parts:
            spellings, own_codes = part._text_with_unit()
            new_codes = np.array([known.setdefault(each, len(known)) for each in spellings], np.intp)
            codes.append(new_codes[own_codes])
        return replace(first, values=np.concatenate(codes), spellings=list(known), is_duration=False, zone="")

    @property
    def _type(self) -> tuple[bool, bool, bool]:
        return self.is_numeric, self.is_duration, bool(self.zone)

    def _text_with_unit(self) -> tuple[list[str], Array]:
        """Return `text` that still shows a duration's unit or a time's zone."""
        spellings, codes = self.text()
        suffix = " s" if self.is_duration else "Z" if self.zone else ""
        return [each if each in MISSING else each + suffix for each in spellings] if suffix else spellings, codes

    @property
    def is_datetime(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def is_numeric(self) -> bool:
        return self.spellings is None and not self.is_datetime

    def take(self, rows: Array) -> "Column":
        """Return these rows. Spellings that only other rows use are forgotten."""
        if self.spellings is None:
            return replace(self, values=self.values[rows])
        used, codes = distinct_and_codes(self.values[rows])
        return replace(self, values=codes, spellings=[self.spellings[code] for code in used.tolist()])

    def text(self) -> tuple[list[str], Array]:
        """Return the spellings and each row's code among them, whatever the column holds."""
        if self.spellings is not None:
            return self.spellings, self.values
        distinct, codes = distinct_and_codes(self.values)
        are_as_in_python = distinct.dtype.kind == "i" or distinct.dtype == np.float64  # which spells them sooner
        spellings = list(map(str, distinct.tolist() if are_as_in_python else distinct))
        return [each.removesuffix(".0") for each in spellings] if self.is_integer else spellings, codes

    def categories(self, keep_case: bool = False, missing: frozenset[str] = MISSING) -> tuple[list[str], Array]:
        """Return the sorted, normalized categories and each row's code among them. Those that are `missing` are "".

        They are remembered, so a caller must not change them.
        """
        if (keep_case, missing) not in self._known_categories:
            spellings, codes = self.text()
            keys = ["" if each.strip() in missing else normalize(each, keep_case) for each in spellings]
            new_codes = {category: code for code, category in enumerate(sorted(set(keys)))}
            by_spelling = np.fromiter(map(new_codes.__getitem__, keys), np.intp, len(keys))
            self._known_categories[keep_case, missing] = list(new_codes), by_spelling[codes]
        return self._known_categories[keep_case, missing]

    @cached_property
    def _known_categories(self) -> dict[tuple[bool, frozenset[str]], tuple[list[str], Array]]:
        return {}

    def numbers(self, decimal: str | None) -> tuple[Array, Array]:
        """Return each row's number or NaN, and which rows hold a word instead. Durations are in seconds."""
        if self.is_numeric:
            return self.values.astype(np.float64, copy=False), np.zeros(len(self.values), bool)
        _, codes = self.text()
        if self.holds_durations:
            return self.parsed_durations.values()[codes], self.parsed_durations.is_invalid[codes]
        return self.parsed_numbers.values(self.name, decimal)[codes], self.parsed_numbers.is_invalid[codes]

    def dates(self, day_first: bool | None, year_first: bool = False) -> tuple[Array, Array, bool | None]:
        """Return each row's datetime on its own clock or NaT, which rows hold a word, and whether the day is first."""
        if self.is_datetime:
            moments = self.values.astype("datetime64[us]")
            clock = time_zones.clock_times(moments, self.zone) if self.zone else moments
            return clock, np.zeros(len(self.values), bool), None
        _, codes = self.text()
        moments, is_invalid, day_first = self.parsed_dates.values(self.name, day_first, year_first)
        return moments[codes], is_invalid[codes], day_first

    def has_zone(self) -> Array:
        """Return which rows of dates have a time zone or an offset from UTC."""
        if self.is_datetime:
            return ~np.isnat(self.values) & bool(self.zone)
        return np.asarray(~np.isnat(self.parsed_dates.offsets)[self.text()[1]])

    def find_zone(self, clock: Array) -> str:
        """Return the time zone of the `dates`: their own, one that has their offsets, or "" if they have none."""
        if self.is_datetime or not self.has_zone().any():
            return self.zone
        offsets = self.parsed_dates.offsets[self.text()[1]]
        return time_zones.find_zone(clock - offsets, offsets)

    def instants(self, clock: Array, zone: str | None = None) -> Array:
        """Return the `dates` in UTC. Those with no zone are on the clock of `zone`, or else of the column's others."""
        if self.zone:
            return self.values.astype(clock.dtype)
        has_zone = self.has_zone()
        if (has_zone | np.isnat(clock)).all() and not self.is_datetime:
            local = clock
        else:
            local = time_zones.instants_at(clock, zone or self.find_zone(clock) or time_zones.UTC)
        if not has_zone.any():
            return local
        return np.where(has_zone, clock - self.parsed_dates.offsets[self.text()[1]], local)

    @cached_property
    def parsed_numbers(self) -> ParsedNumbers:
        """Each spelling as a number."""
        return ParsedNumbers.read(self.text()[0])

    @cached_property
    def parsed_dates(self) -> ParsedDates:
        return ParsedDates.read(self.text()[0])

    @cached_property
    def parsed_durations(self) -> ParsedDurations:
        return ParsedDurations.read(self.text()[0])

    def without_unit(self, unit: str) -> "Column":
        if self.spellings is None or unit in ("", PERCENT) or (unit in SECONDS_IN and self.holds_durations):
            return self
        return replace(self, spellings=[each.strip().removesuffix(unit) for each in self.spellings], unit=unit)

    @cached_property
    def holds_durations(self) -> bool:
        """Whether it has durations or times of day: only those, or many with a few words."""
        if self.spellings is None:
            return self.is_duration
        if not are_durations(self.spellings, self.values):
            return False
        is_invalid = self.parsed_durations.is_invalid
        return bool(not is_invalid.any() or (~is_invalid).sum() > _FEW_NUMBERS)

    def holds_numbers(self) -> bool:
        """Return whether its text is all numbers, or measurements with some words (unlike 1, 2, 3 and "4+")."""
        return self._holds_numbers

    @cached_property
    def _holds_numbers(self) -> bool:
        if self.holds_durations:
            return True
        spellings, codes = self.text()
        if not (looks_numeric(spellings) or _has_numbers_in_most_rows(spellings, codes)):
            return False
        parsed = self.parsed_numbers
        is_invalid = parsed.is_invalid
        is_number = parsed.is_number
        sizes = np.abs(np.fmax(parsed.point, parsed.comma)[is_number])
        has_fractions = (np.modf(sizes)[0] > 0).sum() > 2
        highest_grade = 99 if len(sizes) <= _FEW_NUMBERS else 20
        if sizes.max(initial=0) <= highest_grade and not has_fractions and parsed.may_be_grade.any():
            return False
        if not is_invalid.any():
            return bool(is_number.any())
        if is_number.sum() <= _FEW_NUMBERS and not has_fractions:
            return False
        has_few_words = is_invalid.sum() <= min(5, is_number.sum() / 2)
        words_per_number = is_invalid[codes].sum() / max(1, is_number[codes].sum())
        if has_few_words or words_per_number <= 1 / 20:
            return True
        # Codes such as 12a or V57 have digits. Notes have none, or stand among numbers that no code is like.
        n_with_digits = sum(bool(_DIGIT.search(word)) for word in compress(spellings, is_invalid))
        are_words = n_with_digits <= is_invalid.sum() / 2
        are_amounts = has_fractions or self.unit or parsed.symbols
        if are_words and are_amounts and is_number.sum() > max(_FEW_NUMBERS, is_invalid.sum()):
            return bool(words_per_number <= 3)
        return bool((are_words or are_amounts) and words_per_number <= 1 / 2)

    def has_leading_zeros(self) -> bool:
        return any(map(_ZERO_PADDED.fullmatch, self.spellings or []))


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    n_rows: int
    is_named: bool = True  # otherwise the names are made up, and columns are matched by position
    row_numbers: Array | None = None  # each row's position in the user's table, from 0; None is 0, 1, 2, …

    # How the file is written.
    is_dataframe: bool = False  # given to `train`, whose text labels stay text even if they spell numbers
    decimal: str | None = None  # the mark that the user named, or that the file shows
    default_decimal: str | None = "."  # the mark to assume when nothing else settles it
    day_first: bool | None = None  # the user's word on dates such as 03/04/2024
    year_first: bool = False  # and on those such as 17-03-09
    missing_markers: frozenset[str] = frozenset()  # what its number columns have for a missing value, such as NA

    # If these rows are from a streamed table.
    is_streamed: bool = False
    is_partition: bool = False  # what it lacks, another partition may have
    sampling_ratio: float = 1  # of a sample: how many of the table's labelled rows each row stands for

    def __post_init__(self) -> None:
        check_names(self.names)

    @classmethod
    def concatenate(cls, parts: Sequence["Table"]) -> "Table":
        first = parts[0]
        for part in parts:
            if part.names != first.names:
                raise GlassnetError(
                    f"one partition has the columns {listed(first.names)}, and another {listed(part.names)}"
                )
        columns = [Column.concatenate(each) for each in zip(*(part.columns for part in parts), strict=True)]
        row_numbers = np.concatenate([part.positions for part in parts])
        return replace(first, columns=columns, n_rows=len(row_numbers), row_numbers=row_numbers)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def positions(self) -> Array:
        """The `row_numbers`, written out."""
        return np.arange(self.n_rows) if self.row_numbers is None else self.row_numbers

    @property
    def is_sample(self) -> bool:
        return self.sampling_ratio > 1

    def decimal_mark(self, remembered: str | None = None) -> str | None:
        """Return the mark for a column such as 3.750, 4.250, which does not show its own. None means "ask"."""
        return self.decimal or remembered or self.default_decimal

    def find(self, names: Iterable[str]) -> list[Column | None]:
        by_name = {column.name: column for column in self.columns}
        return [None if name is None else by_name[name] for name in find_names(names, list(by_name))]

    def column(self, name: str) -> Column:
        [found] = self.find([name])
        if found is None:
            raise no_such_column(name, self.names)
        return found

    def without(self, *columns: Column) -> "Table":
        return replace(self, columns=[column for column in self.columns if column not in columns])

    def take(self, rows: Array) -> "Table":
        columns = [column.take(rows) for column in self.columns]
        row_numbers = rows if self.row_numbers is None else self.row_numbers[rows]
        return replace(self, columns=columns, n_rows=len(rows), row_numbers=row_numbers)

    def template(self) -> "Table":
        """Return a table with no rows that shows how this one is written, for `as_partition_of`."""
        columns = []
        for column in self.columns:
            if column.spellings:
                step = max(1, len(column.spellings) // _TEMPLATE_SPELLINGS)
                columns.append(Column(column.name, np.empty(0, np.intp), column.spellings[::step]))
        return replace(self, columns=columns, n_rows=0, row_numbers=None)

    def as_partition_of(self, template: "Table", keep_text: Collection[str]) -> "Table":
        """Return it set to be read as the whole table is, but for the columns in `keep_text`.

        In a file that is sorted by date, one partition may hold nothing but 03/04/2024. So the template's spellings
        join each column's own, in no row, and show the order of dates or the decimal mark.
        """
        examples = {column.name: column.spellings or [] for column in template.columns}
        unchanged = set(find_names(keep_text, self.names))
        columns = []
        for column in self.columns:
            if column.spellings is not None and column.name not in unchanged:
                spellings = dict.fromkeys(column.spellings + examples.get(column.name, []))
                column = replace(column, spellings=list(spellings))
            columns.append(column)
        return replace(
            self,
            columns=columns,
            decimal=template.decimal,
            default_decimal=template.default_decimal,
            missing_markers=template.missing_markers,
            is_streamed=True,
            is_partition=True,
        )

    def name_first_row(self, is_row: Array) -> str:
        """Return "row N" for the first such row, counting from 1."""
        return f"row {self.positions[is_row.argmax()] + 1}"

    def count_rows(self, is_row: Array) -> str:
        """Return "N rows" for such rows, or "at least N rows" if these are only some of the table's."""
        rows = counted(int(is_row.sum()), "row")
        return f"at least {rows}" if self.is_streamed else rows

    def refuse_invalid(self, column: Column, is_invalid: Array, kind: str, cure: str) -> None:
        """Raise an error that names the first row with a word in a column of numbers or dates, if there is one."""
        if not is_invalid.any():
            return
        spellings, codes = column.text()
        word = spellings[codes[is_invalid.argmax()]][:40]
        raise GlassnetError(
            f"column {column.name!r} holds {kind}s, but has something else in {self.count_rows(is_invalid)},"
            f" such as {word!r} in {self.name_first_row(is_invalid)}; {cure}"
        )


def _has_numbers_in_most_rows(spellings: list[str], codes: Array) -> bool:
    """Judge by a sample. A few notes that all differ may outnumber the spellings of the numbers."""
    cells = [spellings[code] for code in codes[:: max(1, len(codes) // 50)]]
    return bool(ParsedNumbers.read(cells).is_number.sum() > len(cells) / 2)


def _spelling(cell: object) -> str:
    """Return a cell as text. None, NaN, NaT and pandas' NA are empty, unlike the word "NA", which may be a class."""
    text = str(cell)
    is_null = cell is None or (text in MISSING and not isinstance(cell, str))
    return "" if is_null else text
