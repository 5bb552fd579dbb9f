"""A `Table` from a file's `RawTable`. Plain numbers and dates are converted here by Polars, which is quick."""

import contextlib
import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from glassnet.data.from_frame import as_table
from glassnet.data.table import Column, Table
from glassnet.io.raw_table import DATAFRAME, RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import MISSING, find_names
from glassnet.io.time_zones import UTC

_MISSING_CELLS = sorted(MISSING | {"-"})
_PLAIN_DATE = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?$"
# For each decimal mark, the numbers in which it might instead separate thousands.
_MAYBE_THOUSANDS = {".": r"^[-+]?(\d+|[1-9]\d{0,2}\.\d{3})$", ",": r"^[-+]?(\d+|[1-9]\d{0,2},\d{3})$"}
_COMMA_THOUSANDS = re.compile(r"^[^\w\n]*\d+,\d{3}[^\w\n]*$", re.MULTILINE)
_ROUND_THOUSANDS = re.compile(r"^[^\w\n]*\d+\.\d\d0[^\w\n]*$", re.MULTILINE)
_NO_MARK = re.compile(r"^[^\w\n]*\d+[^\w\n]*$", re.MULTILINE)


def to_table(raw: RawTable, keep_text: Collection[str] = (), template: Table | None = None) -> Table:
    """Convert a file's columns. Those in `keep_text` keep their spelling even if they are numbers: 1.10 may be a label.

    A partition needs the `template` of its table's sample.
    """
    table = _from_typed_columns(raw) if raw.separator is None else _from_text_columns(raw, keep_text)
    return table.as_partition_of(template, keep_text) if template else table


def _from_typed_columns(raw: RawTable) -> Table:
    converted = as_table(pl.DataFrame(raw.columns)).columns
    columns = [replace(column, name=name) for name, column in zip(raw.names, converted, strict=True)]
    return Table(
        columns,
        raw.n_rows,
        raw.has_header,
        raw.row_numbers,
        is_dataframe=raw.file_format == DATAFRAME,
        decimal=raw.options.decimal_mark,
        day_first=raw.options.day_first,
        year_first=raw.options.dates == "year-first",
    )


def _from_text_columns(raw: RawTable, keep_text: Collection[str]) -> Table:
    kept = set(find_names(keep_text, raw.names))
    columns = []
    missing_markers: set[str] = set()
    for name, cells in zip(raw.names, raw.columns, strict=True):
        is_missing = cells.is_in(_MISSING_CELLS)
        present = cells.set(is_missing, None) if is_missing.any() else cells
        column = None if name in kept else _plain_numbers(name, present) or _plain_dates(name, present)
        column = column or _text_column(name, cells)
        columns.append(column)
        markers = set(cells.filter(is_missing).unique()) & MISSING - {""} if is_missing.any() else set()
        if markers and (column.spellings is None or column.holds_numbers()):
            missing_markers |= markers

    shown = _decimal_marks_shown(columns)
    default = _default_decimal_mark(columns, raw.separator)
    if not shown and default and raw.separator == ",":  # which rules out decimal commas, but for quoted ones
        shown = {default}
    return Table(
        columns,
        raw.n_rows,
        raw.has_header,
        raw.row_numbers,
        decimal=raw.options.decimal_mark or (min(shown) if len(shown) == 1 else None),
        default_decimal=None if shown else default,
        day_first=raw.options.day_first,
        year_first=raw.options.dates == "year-first",
        missing_markers=frozenset(missing_markers),
    )


def _plain_numbers(name: str, cells: pl.Series) -> Column | None:
    """Return the cells as numbers, unless anything about them is doubtful."""
    for mark, maybe_thousands in _MAYBE_THOUSANDS.items():
        if mark == "," and cells.str.contains(".", literal=True).any():
            break
        with_points = cells.str.replace(",", ".", literal=True) if mark == "," else cells
        numbers = with_points.cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count() or cells.str.contains(r"^0\d").any():
            continue
        integers = cells.cast(pl.Int64, strict=False)
        if integers.null_count() and (numbers.abs() >= 2**53).any() and cells.str.contains(r"^[-+]?\d+$").all():
            return None  # as floats, long codes would run together
        if integers.null_count() == cells.null_count():
            return Column(name, integers.to_numpy())
        if not cells.str.contains(maybe_thousands).all():
            return Column(name, numbers.to_numpy(), decimal=mark)
    return None


def _plain_dates(name: str, cells: pl.Series) -> Column | None:
    if cells.str.contains(_PLAIN_DATE).all():
        with contextlib.suppress(ValueError):  # such as the 30th of February, which will be named later
            return Column(name, np.array(cells.fill_null("NaT").to_list(), "datetime64[s]"))
    return None


def _text_column(name: str, cells: pl.Series) -> Column:
    spellings = cells.unique(maintain_order=True)
    codes = cells.replace_strict(spellings, np.arange(len(spellings)), return_dtype=pl.Int64)
    return Column(name, codes.to_numpy(), spellings.to_list())


def _decimal_marks_shown(columns: list[Column]) -> set[str]:
    marks: set[str] = set()
    for column in columns:
        if column.decimal and np.modf(np.nan_to_num(column.values))[0].any():
            marks.add(column.decimal)
        elif column.spellings is not None and not column.holds_durations and column.holds_numbers():
            marks.update(column.parsed_numbers.marks_shown())
    return marks


def _default_decimal_mark(columns: list[Column], separator: str | None) -> str | None:
    """Return the point, unless something makes it doubtful.

    Semicolons go with decimal commas. "3,750" could be either wherever it stands, and so could 12.500 beside 950.
    """
    if separator == ";":
        return None
    for column in columns:
        cells = "\n".join((column.spellings or [])[:1000])
        may_be_thousands = separator != "," and _ROUND_THOUSANDS.search(cells) and _NO_MARK.search(cells)
        if may_be_thousands or _COMMA_THOUSANDS.search(cells):
            return None
    return "."


def frame_as_raw_table(frame: Any, *, options: ReadOptions) -> RawTable:
    """Return a dataframe as a Parquet file of it would be read."""
    table = as_table(frame)
    columns = [to_series(column).alias(str(index)) for index, column in enumerate(table.columns)]
    return RawTable(table.names, columns, options, DATAFRAME)


def to_series(column: Column) -> pl.Series:
    """Return a column as Polars holds it, with null for NaN and NaT."""
    if column.spellings is not None:
        # It is named afterwards, since Polars takes some names for patterns.
        cells = pl.Series(column.spellings, dtype=pl.String).gather(column.values).alias(column.name)
        if column.order:
            return cells.cast(pl.Enum(column.order), strict=False)  # which makes an empty cell null
        return cells.cast(pl.Categorical) if column.is_categorical else cells
    if column.is_datetime:
        cells = pl.Series(column.name, column.values.astype("datetime64[us]"))
        return cells.dt.replace_time_zone(UTC).dt.convert_time_zone(column.zone) if column.zone else cells
    if column.is_duration:
        return pl.Series(column.name, np.round(column.values * 1e6).astype("timedelta64[us]"))
    cells = pl.Series(column.name, column.values, nan_to_null=True)
    return cells.cast(pl.Int64) if column.is_integer and cells.dtype.is_float() else cells
