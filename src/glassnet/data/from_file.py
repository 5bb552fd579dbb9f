"""A `Table` from a file's `RawTable`, with what the file as a whole shows about its numbers."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from glassnet.data.from_frame import as_table
from glassnet.data.plain_columns import PlainCells, plain_cells, text_column
from glassnet.data.table import Column, Table
from glassnet.io.raw_table import DATAFRAME, RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import MISSING, find_names
from glassnet.io.time_zones import UTC

T = TypeVar("T")

_FEWEST_SHARED_ROWS = 20_000  # for which threads are worth their start
_FIRST_NUMBERS = 100
_COMMA_THOUSANDS = re.compile(r"^[^\w\n]*\d+,\d{3}[^\w\n]*$", re.MULTILINE)
_ROUND_THOUSANDS = re.compile(r"^[^\w\n]*\d+\.\d\d0[^\w\n]*$", re.MULTILINE)
_NO_MARK = re.compile(r"^[^\w\n]*\d+[^\w\n]*$", re.MULTILINE)


def to_table(
    raw: RawTable, keep_text: Collection[str] = (), template: Table | None = None, unused: Collection[str] = ()
) -> Table:
    """Convert a file's columns. Those in `keep_text` keep their spelling even if they are numbers: 1.10 may be a label.

    A partition needs the `template` of its table's sample. The `unused` columns may come back as zeros.
    """
    zeros = pl.zeros(raw.n_rows if unused else 0, pl.Int8, eager=True)
    if raw.separator is None:
        columns = [zeros if name in unused else cells for name, cells in zip(raw.names, raw.columns, strict=True)]
        table = _from_typed_columns(replace(raw, columns=columns))
    else:
        kept = set(filter(None, find_names(keep_text, raw.names)))
        plain = plain_columns(raw, [name for name in raw.names if name not in kept and name not in unused])
        if template or all(plain.values()):
            plain |= dict.fromkeys(unused, PlainCells(zeros, set()))
        else:  # any column may show the decimal mark of one that is still text
            plain |= plain_columns(raw, [name for name in unused if name not in kept])
        table = from_text(raw, plain)
    return table.as_partition_of(template, keep_text) if template else table


def plain_columns(raw: RawTable, names: list[str]) -> dict[str, PlainCells | None]:
    """Return these columns of a text file as numbers or datetimes, or None where one is not plainly those."""

    def convert(name: str, cells: pl.Series) -> PlainCells | None:
        if name in raw.unquoted:
            return plain_cells(cells, may_have_leading_zeros=False, may_have_thousands=False)
        return plain_cells(cells, raw.may_have_leading_zeros)

    return dict(zip(names, map_columns(convert, raw, names, raw.select(names).columns), strict=True))


def _from_typed_columns(raw: RawTable) -> Table:
    columns = map_columns(_from_typed_cells, raw, raw.names, raw.columns)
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


def _from_typed_cells(name: str, cells: pl.Series) -> Column:
    if cells.dtype == pl.String and not cells.is_null().all():
        return text_column(name, cells.fill_null(""))
    [column] = as_table(cells.to_frame()).columns
    return replace(column, name=name)


def from_text(raw: RawTable, plain: Mapping[str, PlainCells | None]) -> Table:
    """Return the table of a text file that has these `plain_columns`. The others stay text."""

    def convert(name: str, cells: pl.Series) -> Column:
        converted = plain.get(name)
        return converted.column(name) if converted else text_column(name, cells)

    columns = map_columns(convert, raw, raw.names, raw.columns)
    missing_markers: set[str] = set()
    for column in columns:
        if converted := plain.get(column.name):
            missing_markers |= MISSING & converted.missing
        elif column.holds_numbers():
            missing_markers |= MISSING.intersection(column.text()[0])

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
        missing_markers=frozenset(missing_markers - {""}),
    )


def map_columns(function: Callable[..., T], raw: RawTable, *by_column: Iterable[Any]) -> list[T]:
    """Call a function for each of a table's columns, as `map` does. A long table uses as many threads as Polars."""
    n_threads = pl.thread_pool_size()
    if n_threads == 1 or raw.n_rows < _FEWEST_SHARED_ROWS:
        return list(map(function, *by_column))
    context = copy_context()  # which says how messages name options
    with ThreadPoolExecutor(n_threads, "glassnet") as pool:
        return list(pool.map(lambda *arguments: context.copy().run(function, *arguments), *by_column))


def _decimal_marks_shown(columns: list[Column]) -> set[str]:
    marks: set[str] = set()
    for column in columns:
        if column.decimal and column.decimal not in marks and _has_fractions(column):
            marks.add(column.decimal)
        elif column.spellings is not None and not column.holds_durations and column.holds_numbers():
            marks.update(column.parsed_numbers.marks_shown())
    return marks


def _has_fractions(numbers: Column) -> bool:
    parts = numbers.values[:_FIRST_NUMBERS], numbers.values
    return any((np.floor(values) < values).any() for values in parts)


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
