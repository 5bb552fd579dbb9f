"""The encoder: all that was learned about a table's columns, and the matrix that it makes of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.errors import GlassnetError, counted, listed
from glassnet.rows import Rows, SparseRows
from glassnet.tables.dates import read_dates, seconds_of
from glassnet.tables.features import CategoryFeature, NumberFeature
from glassnet.tables.kinds import Reading, level_hashes, read_levels, refuse_words
from glassnet.tables.matching import match_columns
from glassnet.tables.notices import Tally
from glassnet.tables.table import Column, Notify, Table
from glassnet.tables.text import MISSING

# kind: (the parts of a column that are numbers, the parts that are categories)
PARTS = {
    "number": (("value",), ()),
    "category": ((), ("value",)),
    "date": (("seconds", "day_of_year"), ("date", "weekday", "hour")),
    "ignore": ((), ()),
}

_MEND = "mend those cells, or empty them"

Levels: TypeAlias = tuple[list[str], Array]
Counts: TypeAlias = dict[str, tuple[list[str], Array]]  # by column: some spellings, and the number of rows with each


@dataclass(frozen=True)
class EncodedColumn:
    reading: Reading
    numbers: list[NumberFeature]
    categories: list[CategoryFeature]

    def check(self) -> None:
        number_parts, category_parts = PARTS[self.reading.kind]
        if (
            tuple(each.part for each in self.numbers) != number_parts
            or not all(each.is_sound for each in self.numbers)
            or any(
                each.part not in category_parts or len(each.shares) not in (0, each.width) for each in self.categories
            )
            or self.reading.decimal not in (None, ".", ",")
        ):
            raise ValueError(f"column {self.reading.name!r} has features that do not fit it")

    def describe(self) -> str:
        """What was done with the column, in a few words."""
        reading, details = self.reading, [self.reading.reason, self.reading.unit and f"in {self.reading.unit}"]
        if reading.kind == "ignore":
            return f"left out: {reading.reason}"
        if reading.kind == "category":
            levels = [level for feature in self.categories for level in feature.levels]
            details += [counted(len(set(levels) - {""}), "level"), "gaps are a level too" * ("" in levels)]
            details.append("letter case counts" * reading.keeps_case)
        elif reading.day_first is not None:
            details.append("day first" if reading.day_first else "month first")
        details.append("gaps are filled and flagged" * any(feature.flags_gaps for feature in self.numbers))
        return ", ".join([reading.kind, *filter(None, details)])


@dataclass(frozen=True)
class Encoder:
    columns: list[EncodedColumn]
    is_named: bool

    @classmethod
    def fit(
        cls, table: Table, readings: list[Reading], bins: int, is_for_later: bool = False, counts: Counts | None = None
    ) -> "Encoder":
        """A model that `is_for_later` rows will never meet one of these dates again, so it does not learn them.

        Where the table is a sample, its categories go by the `counts` in the whole.
        """
        columns = []
        for column, reading in zip(table.columns, readings, strict=True):
            numbers, levels = _parts(column, reading, table)
            if is_for_later:
                levels.pop("date", None)
            number_features = [NumberFeature.fit(part, values, bins) for part, values in numbers.items()]
            if reading.kind == "category":
                category_features = [_category(column, reading, levels["value"], counts)]
            else:
                category_features = [CategoryFeature.fit(part, *values) for part, values in levels.items()]
            limits.LEVELS.check(sum(feature.width for feature in category_features), f"column {column.name!r}")
            if reading.kind == "date":  # the hour of dates that have none, for one
                category_features = [feature for feature in category_features if len(levels[feature.part][0]) > 1]
            columns.append(EncodedColumn(reading, number_features, category_features))
        return cls(columns, table.is_named)

    @property
    def names(self) -> list[str]:
        return [column.reading.name for column in self.columns]

    def describe(self) -> dict[str, str]:
        return {column.reading.name: column.describe() for column in self.columns}

    @property
    def kinds(self) -> dict[str, str]:
        return {column.reading.name: column.reading.kind for column in self.columns}

    @property
    def levels(self) -> set[str]:
        """Of all its categories, in lower case."""
        features = (feature for column in self.columns for feature in column.categories if feature.part == "value")
        return {level.casefold() for feature in features for level in feature.levels if level}

    @property
    def owners(self) -> Array:
        """For each input, its column's place. The input that is always 0 has −1."""
        dense = [at for at, column in enumerate(self.columns) for each in column.numbers for _ in range(each.width)]
        sparse = [sum(each.width for each in column.categories) for column in self.columns]
        return np.append(np.array(dense or [-1] * self.dense_width, np.intp), np.repeat(np.arange(len(sparse)), sparse))

    @property
    def sparse_means(self) -> Array:
        """Of those inputs in training. The dense ones are centred."""
        features = (each for column in self.columns for each in column.categories)
        return np.array([share for each in features for share in each.shares or [0] * each.width], float)

    def only(self, index: int) -> "Encoder":
        return Encoder([self.columns[index]], is_named=False)

    @property
    def dense_roles(self) -> list[str]:
        roles = [role for column in self.columns for feature in column.numbers for role in feature.roles]
        # With nothing else to read, one input that is always 0 lets a network learn the average.
        return roles or ["flag"] * (not self.sparse_width)

    @property
    def dense_width(self) -> int:
        return len(self.dense_roles)

    @property
    def sparse_width(self) -> int:
        return sum(feature.width for column in self.columns for feature in column.categories)

    def encode(self, table: Table, dtype: type[np.floating[Any]], notify: Notify, block: int = 0) -> Iterator[Rows]:
        """The table's matrix, `block` rows at a time, or all at once."""
        numbers: list[tuple[NumberFeature, Array]] = []
        active, offset = [], 0
        used = [column for column in self.columns if column.reading.kind != "ignore"]
        found = match_columns(
            self.names, self.is_named, [each.reading.name for each in used], table, notify, takes_gaps=True
        )
        for encoded, column in zip(used, found, strict=True):
            values, levels = _parts(column, encoded.reading, table)
            numbers += [(feature, values[feature.part]) for feature in encoded.numbers]
            if encoded.numbers:
                _notice_numbers(column, encoded.numbers[0], values[encoded.numbers[0].part], table, notify)
            if encoded.reading.unit == "%" and column.is_numbers and not (column.unit or table.is_part):
                _refuse_fractions(column, encoded.numbers[0])
            for feature in encoded.categories:
                positions = feature.positions(*levels[feature.part])
                active.append(np.where(positions < 0, -1, positions + offset))
                offset += feature.width
                if encoded.reading.kind == "category":
                    _notice_levels(column, levels[feature.part], positions < 0, notify)

        dense_width = self.dense_width
        for start in range(0, table.rows, block or table.rows):
            rows = slice(start, min(table.rows, start + (block or table.rows)))
            dense, at = np.zeros((rows.stop - start, dense_width), dtype), 0
            for number_feature, cells in numbers:
                number_feature.write(cells[rows], dense[:, at : at + number_feature.width])
                at += number_feature.width
            fields = [each[rows] for each in active]
            yield Rows(dense, SparseRows.one_hot(np.stack(fields, 1), offset, dense.dtype) if offset else None)


def _category(column: Column, reading: Reading, levels: Levels, counts: Counts | None) -> CategoryFeature:
    spelt = [(column, levels)]
    if counts:
        whole = Column.of_text(column.name, counts[column.name][0])
        spelt.append((whole, read_levels(whole, reading.keeps_case)))
    feature = CategoryFeature.fit("value", *spelt[-1][1], counts[column.name][1] if counts else None)
    known = set[str]()
    for each, its_levels in spelt:
        spellings, codes = each.text()
        known.update(spellings[code] for code in np.unique(codes[feature.positions(*its_levels) >= 0]))
    return replace(feature, spellings=sorted(known - {*feature.levels, *MISSING}))


def settled(table: Table, readings: list[Reading]) -> Table:
    """The table with its numbers and dates read from their text once and for all, and ignored columns emptied."""
    return replace(table, columns=[settled_column(*pair, table) for pair in zip(table.columns, readings, strict=True)])


def settled_column(column: Column, reading: Reading, table: Table, cure: str = _MEND) -> Column:
    if reading.kind == "ignore":
        return Column(column.name, np.zeros(table.rows, np.int8))
    if reading.kind == "category" or (reading.kind == "number" and column.is_numbers):
        return column
    if reading.kind == "number":
        values, is_word = column.without_unit(reading.unit).numbers(table.mark(reading.decimal))
    else:
        dates = read_dates(column, reading.day_first if table.day_first is None else table.day_first)
        values, is_word = dates.moments, dates.is_word
    if not reading.words_are_gaps:
        refuse_words(column, table, is_word, reading.kind, cure)
    return Column(column.name, values, unit=reading.unit)


def comparable(column: Column, reading: Reading, table: Table) -> Array:
    """Numbers that are equal where the cells mean the same, however they are spelt and in whichever table."""
    if reading.kind == "category":
        levels, codes = read_levels(column, reading.keeps_case)
        return level_hashes(levels)[codes]
    values = settled_column(column, reading, table).values
    return seconds_of(values) if reading.kind == "date" else values


def _parts(column: Column, reading: Reading, table: Table) -> tuple[dict[str, Array], dict[str, Levels]]:
    """The column's `PARTS`, by name."""
    if reading.kind == "ignore":
        return {}, {}
    if reading.kind == "category":
        return {}, {"value": read_levels(column, reading.keeps_case)}
    values = settled_column(column, reading, table).values
    return _date_parts(values) if reading.kind == "date" else ({"value": values.astype(np.float64, copy=False)}, {})


def _date_parts(moments: Array) -> tuple[dict[str, Array], dict[str, Levels]]:
    days, one_day = moments.astype("datetime64[D]"), np.timedelta64(1, "D")
    seconds = seconds_of(moments)
    numbers = {"seconds": seconds, "day_of_year": (days - moments.astype("datetime64[Y]")) / one_day}
    day_count = np.floor(seconds / 86400)  # from a Thursday
    categories = {"date": days, "weekday": (day_count + 3) % 7, "hour": np.floor(seconds / 3600) % 24}
    return numbers, {part: read_levels(Column(part, values), keeps_case=True) for part, values in categories.items()}


def _notice_numbers(column: Column, feature: NumberFeature, values: Array, table: Table, notify: Notify) -> None:
    subject = f"Column {column.name!r} has"
    if (is_wild := feature.is_wild(values)).any():
        more = f" far outside the range seen in training, first in {table.first_of(is_wild)}. The effect is capped."
        notify(Tally(subject, is_wild.sum(), "value", more))
    if not feature.flags_gaps and (gaps := np.isnan(values).sum()):
        notify(Tally(subject, gaps, "gap", ", and had none in training. The median stands in."))


def _refuse_fractions(column: Column, feature: NumberFeature) -> None:
    """A spreadsheet holds 40% as 0.4, and saves it to CSV as 40%."""
    sizes = np.abs(column.values[np.isfinite(column.values)])
    if (sizes % 1).any() and sizes.max() <= 1 < feature.median:
        raise GlassnetError(
            f"column {column.name!r} had percentages in training, such as {feature.median:g}%, but here has fractions"
            f" such as {sizes.max():g}; multiply them by 100, or if they are percentages, write % after them"
        )


def _notice_levels(column: Column, levels: Levels, is_unknown: Array, notify: Notify) -> None:
    if is_unknown.any():
        names, codes = levels
        unknown = listed((names[code] or "(empty)" for code in np.unique(codes[is_unknown])), 3)
        more = f" with a value that training saw rarely or never: {unknown}. The column is passed over for those."
        notify(Tally(f"Column {column.name!r} has", is_unknown.sum(), "row", more))
