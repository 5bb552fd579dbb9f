"""How each column is read, and why."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError, check_choice, listed
from glassnet.tables import text
from glassnet.tables.dates import date_share, read_dates
from glassnet.tables.numbers import Spelt, common_unit, looks_numeric
from glassnet.tables.table import Column, Table

KINDS = ("number", "category", "date", "ignore")

# With fewer rows than this, values that never repeat are no sign of anything.
_ENOUGH_TO_JUDGE = 20
_FEWEST_STEPS = 3  # of a counter that has a counter's name
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|key)|id[\W_].*|row[\W_]?(names?|no|num|number)?|unnamed.*"
    r"|(customer|user|client|order|row|record|patient|subject|employee|product|session)id)|.*[a-z]I[dD]"
)
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")  # what pandas's index becomes in a file
_SERIAL_NAME = re.compile(r"(.*[\W_])?(no|nr|num|number)\.?|#", re.IGNORECASE)
_TIME_NAME = re.compile(r"(?<![a-z])(year|month|week|day|date|hour|minute|second|time|age)", re.IGNORECASE)
_NAMES_GROUPS = "it names the groups"
_ZERO_PADDED = re.compile(r"0\d+")


@dataclass(frozen=True)
class Reading:
    name: str
    kind: str
    reason: str = ""  # why it is ignored, or is not what it seems
    words_are_gaps: bool = False  # among numbers or dates; otherwise they are an error
    unit: str = ""  # may follow each number; any other unit is an error
    decimal: str | None = None  # how the training text was written, for new text that leaves it open
    keeps_case: bool = False
    day_first: bool | None = None

    @property
    def may_surprise(self) -> bool:
        """Whether the column is left out though it seems to hold something."""
        return self.kind == "ignore" and self.reason not in ("as asked", "empty", "always the same", _NAMES_GROUPS)


def infer_readings(
    table: Table, kinds: Mapping[str, str] | None = None, doubts: dict[str, str] | None = None, group: str | None = None
) -> list[Reading]:
    """A reading for each column. `kinds` overrides by name. The target plays no part.

    A column that is unclear is an error, unless there are `doubts` to put its message in. The column that names the
    `group` is left out, since the rows to predict will have new ones.
    """
    if not isinstance(kinds, Mapping | None):
        raise GlassnetError(f"column_kinds must map names to kinds, as in {{'zip': 'category'}}, not {kinds!r}")
    given = {}
    for name, kind in (kinds or {}).items():
        check_choice("column kind", kind, KINDS)
        given[table.column(str(name)).name] = kind

    def read(column: Column) -> Reading:
        try:
            if column.name in given:
                return _as_given(column, table, given[column.name])
            return Reading(column.name, "ignore", _NAMES_GROUPS) if column.name == group else _inferred(column, table)
        except GlassnetError as error:
            if doubts is None:
                raise
            doubts[column.name] = str(error)
            return Reading(column.name, "ignore", "unclear")

    readings = list(map(read, table.columns))
    for index, reading in enumerate(readings if table.stride > 1 else []):
        if reading.reason in ("empty", "always the same"):
            readings[index] = replace(reading, reason=f"{reading.reason} in the sample")
    counters = [
        index
        for index, (column, reading) in enumerate(zip(table.columns, readings, strict=True))
        if reading.kind == "number" and column.name not in given and _numbers_the_rows(column, table)
    ]
    if len(counters) < sum(reading.kind != "ignore" for reading in readings):  # a lone 0, 1, 2, … is the input
        for index in counters:
            readings[index] = Reading(readings[index].name, "ignore", "it numbers the rows")
    return readings


def _as_given(column: Column, table: Table, kind: str) -> Reading:
    if kind == "ignore":
        return Reading(column.name, kind, "as asked")
    if kind == "category":
        return _category(column, "as asked")
    reading, values, is_word = (_date if kind == "date" else _number)(column, table)
    if is_word.any() and np.isnan(values).all():
        example = "2024-03-31" if kind == "date" else "1.5"
        raise GlassnetError(f"nothing in column {column.name!r} reads as a {kind}; write its values like {example}")
    return replace(reading, reason="as asked", words_are_gaps=True)


def _date(column: Column, table: Table) -> tuple[Reading, Array, Array]:
    """The reading, the values, and which rows hold words."""
    dates = read_dates(column, table.day_first)
    return Reading(column.name, "date", day_first=dates.day_first), dates.moments, dates.is_word


def _number(column: Column, table: Table) -> tuple[Reading, Array, Array]:
    if column.spellings is None:
        return Reading(column.name, "number", decimal="," if column.decimal == "," else None), *column.numbers(None)
    unit = common_unit(column.spellings) or "%" * any(each.endswith("%") for each in column.spellings[:100])
    bare = column.without_unit(unit)
    values, is_word = bare.numbers(table.mark())
    has_marks = any("." in spelling or "," in spelling for spelling in column.spellings)
    decimal = next(iter(bare.spelt.marks_shown()), table.mark()) if has_marks else None
    is_boolean = {each.casefold() for each in column.spellings} >= {"true", "false"}
    return Reading(column.name, "number", "true or false" * is_boolean, unit=unit, decimal=decimal), values, is_word


def _category(column: Column, reason: str = "") -> Reading:
    return Reading(column.name, "category", reason, keeps_case=text.case_matters(column.text()[0]))


def _inferred(column: Column, table: Table) -> Reading:
    if column.is_categorical:
        return _inferred_category(column)
    if column.spellings is None:
        is_date = column.values.dtype.kind == "M" or _are_compact_dates(column)
    elif not (is_date := date_share(column.spellings) > 0.5):
        bare = column.without_unit(common_unit(column.spellings))
        is_numbers = holds_numbers(bare)
        if not is_numbers or is_zero_padded(bare):
            reading = _inferred_category(column, "codes with leading zeros" if is_numbers else _few_words(bare))
            if not (reading.may_surprise and _has_fractions(bare)):  # measurements are never taken for names
                return reading
    reading, values, is_word = (_date if is_date else _number)(column, table)
    refuse_words(column, table, is_word, reading.kind)
    return _unless_constant(reading, values)


def _are_compact_dates(column: Column) -> bool:
    """As in 20240331."""
    present = column.values[column.values == column.values]
    return bool(len(present) and 19e6 < present.min() <= present.max() < 21e6 and date_share(column.text()[0]) == 1)


def _has_fractions(column: Column) -> bool:
    spellings = column.text()[0]
    sample = Spelt.read(spellings[:: max(1, len(spellings) // 200)])
    return bool((np.modf(np.fmax(sample.point, sample.comma))[0] != 0)[sample.is_number].sum() > len(sample.point) / 2)


def _few_words(column: Column) -> str:
    """A reason for a category that may be small numbers with a typing mistake."""
    spellings, codes = column.text()
    if not looks_numeric(spellings) or not 0 < (is_word := column.spelt.is_word[codes]).mean() <= 0.05:
        return ""
    word = listed([spellings[codes[is_word.argmax()]]])
    return f"for {word} among its numbers (--kind COLUMN=number makes that a gap)" * bool(column.spelt.is_number.any())


def holds_numbers(column: Column) -> bool:
    """Whether text is numbers throughout, or measurements with a few words among them (unlike 1, 2, 3, "4+")."""
    spellings, codes = column.text()
    if not looks_numeric(spellings):
        return False
    spelt = column.spelt
    is_word, is_number = spelt.is_word, spelt.is_number
    if not is_word.any():
        return bool(is_number.any())
    are_measurements = is_number.sum() > 12 or (np.modf(np.fmax(spelt.point, spelt.comma))[0] > 0).sum() > 2
    words_are_few = is_word.sum() <= min(5, is_number.sum() / 2) or is_word[codes].sum() <= is_number[codes].sum() / 20
    return bool(are_measurements and words_are_few)


def is_zero_padded(column: Column) -> bool:
    return any(_ZERO_PADDED.fullmatch(spelling.strip()) for spelling in column.spellings or [])


def refuse_words(column: Column, table: Table, is_word: Array, kind: str, cure: str = "") -> None:
    if is_word.any():
        spellings, codes = column.text()
        cure = cure or f"mend them, or set the column's kind (--kind, column_kinds): {kind!r} reads them as missing"
        raise GlassnetError(
            f"column {column.name!r} holds {kind}s, but has something else in {table.count_of(is_word)},"
            f" such as {spellings[codes[is_word.argmax()]][:40]!r} in {table.first_of(is_word)}; {cure}"
        )


def _unless_constant(reading: Reading, values: Array) -> Reading:
    present = values[~np.isnan(values)]
    if not len(present):
        return Reading(reading.name, "ignore", "empty")
    if len(present) == len(values) and present.min() == present.max():
        return Reading(reading.name, "ignore", "always the same")
    return reading


def _inferred_category(column: Column, reason: str = "") -> Reading:
    reading = _category(column, reason)
    levels, codes = read_levels(column, reading.keeps_case)
    counts = np.bincount(codes)[[level != "" for level in levels]]
    if len(levels) == 1:
        return Reading(column.name, "ignore", "always the same" if len(counts) else "empty")
    if counts.sum() >= max(_ENOUGH_TO_JUDGE, len(codes) / 2) and (counts == 1).sum() > 0.9 * counts.sum():
        return Reading(column.name, "ignore", "its values almost never repeat, like names or IDs")
    return reading


def read_levels(column: Column, keeps_case: bool) -> tuple[list[str], Array]:
    """The column's categories, sorted, and each row's position among them. A gap is the category ""."""
    spellings, codes = column.text()
    keys = ["" if spelling.strip() in text.MISSING else text.key(spelling, keeps_case) for spelling in spellings]
    positions = {level: position for position, level in enumerate(sorted(set(keys)))}
    return list(positions), np.array([positions[key] for key in keys], np.intp)[codes]


def level_hashes(levels: list[str]) -> Array:
    return np.array([zlib.crc32(level.encode(errors="replace")) for level in levels], np.int64)


def is_named_as_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def _numbers_the_rows(column: Column, table: Table) -> bool:
    """In a file sorted by its target, a row number predicts the target perfectly, and means nothing for new rows."""
    values, _ = column.numbers(table.mark())
    steps = 1 if table.places is None else np.diff(table.places[np.isfinite(values)])
    values = values[np.isfinite(values)]
    if (values % 1).any():
        return False
    if _INDEX_NAME.fullmatch(column.name) and len(np.unique(values)) >= min(len(values), _ENOUGH_TO_JUDGE):
        return True
    counts_up = (np.diff(values) == steps).sum() >= max(_FEWEST_STEPS, 0.95 * (len(values) - 1))  # it may start again
    if counts_up and (is_named_as_id(column.name) or _SERIAL_NAME.fullmatch(column.name)):
        return True
    # A sample has both of two equal values only so often.
    if len(values) < _ENOUGH_TO_JUDGE or len(np.unique(values)) < (1 - 0.05 / table.stride) * len(values):
        return False
    if is_named_as_id(column.name):
        return True
    # Measurements that filled so much of their range would repeat. The quartiles pass over a mistyped number.
    lower, upper = np.quantile(values, [0.25, 0.75])
    is_in_order = abs(np.sign(np.diff(values)).mean()) > 0.8
    most_room = table.stride * (2 if len(values) >= (50 if is_in_order else 200) else 1.05)
    fills_its_range = 2 * (upper - lower) < len(values) * most_room
    return bool(fills_its_range and not _TIME_NAME.search(column.name))
