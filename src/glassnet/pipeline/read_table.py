"""`glassnet.read_table`: a file as a Polars dataframe."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, cast

import numpy as np
import polars as pl

from glassnet.data.from_file import from_text, map_columns, plain_columns, to_series, to_table
from glassnet.data.plain_columns import PlainCells, with_nulls
from glassnet.data.roles import ColumnRoles
from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError, NoticeCollector, warn
from glassnet.io.dates import date_share
from glassnet.io.epochs import epoch_by_size, is_date_name
from glassnet.io.numbers import ParsedNumbers, common_unit
from glassnet.io.partitions import Partitions
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import MISSING, is_missing_value
from glassnet.options import NONE, check_option, document_options, instance
from glassnet.pipeline.reading import Data, open_data, path_of, read_options_from
from glassnet.preprocessing.category import CategoryEncoder, are_long_codes
from glassnet.preprocessing.date import DateEncoder
from glassnet.preprocessing.inference import categorical_names, infer_encoder
from glassnet.preprocessing.number import NumberEncoder

_LEAST_DATE_OR_CODE = 10**7  # among plain numbers, such as 20240331
_FIRST_NUMBERS = 100
# How a long column shows that it holds words.
_FIRST_WORDS = 10_000
_SAMPLED_WORDS = 200
_FEWEST_WORDS = 10  # distinct ones
_STRAY_SHARE = 0.05  # of numbers or dates among them


def read_table(data: Data, *, column_kinds: Mapping[str, str] | None = None, **options: Any) -> pl.DataFrame:
    """Read a CSV, JSON, Excel or Parquet file as people save them, and return a Polars dataframe.

    It is the reader of `train` and of the commands. It finds the delimiter, the header and the encoding, and skips
    titles, notes and totals, each with a `DataWarning`. Text such as "1.234,5", "$12" or "31/03/2024" becomes numbers
    and dates, and a missing value becomes null. No column is left out. The whole table is read into memory.

    Values are as a model gets them: "40%" is 40, "14:30" is 14.5, "1:00:30" is a duration, and a time is to the second.
    Times with offsets get a time zone. Unix times stay numbers. Codes with leading zeros and IDs too long for Int64
    stay text. A Parquet column that is not text keeps its type, and codes such as -999 stay as they are.

    Parameters
    ----------
    data : path
        A file, which may be gzipped, a folder of Parquet files, or "-" for standard input.
    column_kinds : dict, optional
        Kinds by column: "number" or "date", where any words become null, or "category" or "ignore" to keep the text.
    {read_options}

    Examples
    --------
    >>> import glassnet
    >>> rows = glassnet.read_table("examples/penguins.csv")
    >>> rows.shape, rows["sex"].null_count(), rows["bill_length_mm"].dtype
    ((344, 8), 11, Float64)
    """
    if path_of(data) is None:
        raise GlassnetError(f"read_table needs the path of a file, not a {type(data).__name__}")
    check_option("column_kinds", column_kinds, instance(Mapping, "dict") | NONE, "read_table")
    read_options = read_options_from(options, "read_table", other_names=("column_kinds",))
    roles = ColumnRoles.given([], column_kinds)
    with ExitStack() as lifetime:
        raw = open_data(data, replace(read_options, expected_names=roles.expected_names), lifetime, warn)
        if isinstance(raw, Partitions):
            notices = NoticeCollector()
            first, *others = (partition.read(notices) for partition in raw.each)
            raw = first.concatenate(others)
            notices.send_to(warn)

    kinds = {name: "category" if kind == "ignore" else kind for name, kind in roles.found_in(raw).kinds.items()}
    return _from_typed_file(raw, kinds) if raw.separator is None else _from_text_file(raw, kinds)


def _from_text_file(raw: RawTable, kinds: dict[str, str]) -> pl.DataFrame:
    kept = categorical_names(kinds)
    plain = plain_columns(raw, [name for name in raw.names if name not in kept])

    def settle(name: str, cells: pl.Series) -> pl.Series | None:
        """Return the column if its kind is plain to see."""
        if name in kinds:
            return None
        if converted := plain[name]:
            return _plain_series(name, converted)
        return cells if _are_words(cells) else None

    # Where a column is settled, only its first rows bear on how the others are read.
    settled = map_columns(settle, raw, raw.names, raw.columns)
    first_cells = []
    for name, cells, series in zip(raw.names, raw.columns, settled, strict=True):
        first_cells.append(cells if series is None else cells.head(_FIRST_WORDS))
        if series is not None and (converted := plain[name]):
            plain[name] = converted._replace(series=converted.series.head(_FIRST_NUMBERS))
    table = replace(from_text(replace(raw, columns=first_cells), plain), n_rows=raw.n_rows)

    def typed(cells: pl.Series, column: Column, series: pl.Series | None) -> pl.Series:
        if series is None:
            return _typed_series(cells, column, table, kinds.get(column.name))
        return with_nulls(series, ["", *table.missing_markers]) if series.dtype == pl.String else series

    columns = map_columns(typed, raw, raw.columns, table.columns, settled)
    return pl.DataFrame(dict(zip(raw.names, columns, strict=True)))


def _from_typed_file(raw: RawTable, kinds: dict[str, str]) -> pl.DataFrame:
    """Return a Parquet file's columns. Those that are not text keep their types."""
    columns = dict(zip(raw.names, raw.columns, strict=True))
    names = [name for name, cells in columns.items() if cells.dtype == pl.String or kinds.get(name) == "date"]
    for name in names:
        cells = columns[name]
        if name not in kinds and _are_words(cells.fill_null("")):
            columns[name] = with_nulls(cells, [""])
        else:
            table = to_table(raw.select([name]))
            columns[name] = _typed_series(cells, table.columns[0], table, kinds.get(name))
    return pl.DataFrame(columns)


def _are_words(cells: pl.Series) -> bool:
    """Return whether a sample shows that a long column stays text, which spares going through its spellings."""
    if len(cells) <= _FIRST_WORDS:
        return False
    rows = np.random.default_rng(0).integers(len(cells), size=_SAMPLED_WORDS)  # even steps might follow a pattern
    sample = Column.from_text("", cells.gather(rows).to_list())
    spellings = [each for each in sample.text()[0] if not is_missing_value(each)]
    if len(spellings) < _FEWEST_WORDS or ParsedNumbers.read(spellings).is_number.mean() > _STRAY_SHARE:
        return False
    if date_share(spellings) > _STRAY_SHARE or sample.holds_durations or common_unit(spellings):
        return False
    return cells.filter(cells.is_in(list(MISSING))).n_unique() <= 1  # beside a blank, NA may be a word


def _plain_series(name: str, plain: PlainCells) -> pl.Series | None:
    """Return numbers or dates that Polars has converted, or None if they may yet stand for something else."""
    series = plain.series
    if series.dtype == pl.Datetime:
        if plain.unit == "us":
            series = (series.to_physical() // 10**6 * 10**6).cast(series.dtype)
        return _dates_or_times(series)
    if series.dtype.is_float():
        first = series.head(_FIRST_NUMBERS).to_numpy()
        if not (np.floor(first) < first).any():
            return None
        series = series.fill_nan(None) if series.is_nan().any() else series
    largest = cast(float | None, series.max())
    if largest is None or largest >= _LEAST_DATE_OR_CODE:
        return None
    return None if is_date_name(name) and epoch_by_size(np.array([largest])) else series


def _dates_or_times(times: pl.Series) -> pl.Series:
    """Return datetimes as dates, if they have no zone and all are at midnight."""
    if times.dtype != pl.Datetime("us", None):
        return times
    dates = times.cast(pl.Date)
    return dates if dates.cast(times.dtype).equals(times) else times


def _typed_series(cells: pl.Series, column: Column, table: Table, kind: str | None) -> pl.Series:
    """Return a column's cells as the numbers, booleans, dates or text that they stand for."""
    encoder = infer_encoder(column, table, kind)
    if not encoder.is_used:  # personal data, which a model leaves out
        encoder = infer_encoder(column, table, "number" if column.is_numeric else "category")
    if kind is None and are_long_codes(column) and not column.has_leading_zeros():  # which Int64 may hold
        encoder = NumberEncoder.infer(column, table)
    if kind is None and isinstance(encoder, DateEncoder) and encoder.epoch:
        is_surely_dates = encoder.epoch == "excel" and is_date_name(column.name)
        encoder = encoder if is_surely_dates else NumberEncoder.infer(column, table)
    if encoder.is_text and not encoder.is_categorical:
        return with_nulls(cells, ["", *table.missing_markers])
    parsed = encoder.read(column, table) if isinstance(encoder, NumberEncoder) else encoder.parse(column, table)
    if column.holds_durations and column.parsed_durations.has_explicit and not encoder.is_categorical:
        parsed = replace(parsed, is_duration=True)
    if parsed.spellings is not None or parsed.values.ndim > 1:  # it is no single number or date, so it stays text
        not_missing = encoder.not_missing if isinstance(encoder, CategoryEncoder) else []
        return with_nulls(cells, ["", *table.missing_markers.difference(not_missing)])
    series = to_series(parsed).alias(cells.name)  # since Polars takes some names for patterns
    if parsed.is_datetime or parsed.is_duration:
        return _dates_or_times(series)

    written = cells.set(series.is_null(), None)
    if written.is_null().all():
        return series.cast(pl.Float64)
    if series.is_between(0, 1).all() and written.unique().str.to_lowercase().is_in(["true", "false"]).all():
        return series.cast(pl.Boolean)
    if not written.str.contains(r"^[-+]?[0-9]+$").all():
        return series
    # Whole numbers are read again from the text, since long IDs would run together as floats.
    integers = written.cast(pl.Int64, strict=False)
    if integers.null_count() == written.null_count():
        return integers
    return series if kind == "number" else written


read_table.__doc__ = (read_table.__doc__ or "").format(read_options=document_options(ReadOptions))
