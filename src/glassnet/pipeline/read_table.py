"""`glassnet.read_table`: a file as a Polars dataframe."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import polars as pl

from glassnet.data.from_file import to_series, to_table
from glassnet.data.roles import ColumnRoles
from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError, NoticeCollector, warn
from glassnet.io.epochs import is_date_name
from glassnet.io.partitions import Partitions
from glassnet.io.read_options import ReadOptions
from glassnet.options import NONE, check_option, document_options, instance
from glassnet.pipeline.reading import Data, open_data, path_of, read_options_from
from glassnet.preprocessing.category import CategoryEncoder, are_long_codes
from glassnet.preprocessing.date import DateEncoder
from glassnet.preprocessing.inference import categorical_names, infer_encoder
from glassnet.preprocessing.number import NumberEncoder


def read_table(data: Data, *, column_kinds: Mapping[str, str] | None = None, **options: Any) -> pl.DataFrame:
    """Read a CSV, Excel or Parquet file as people save them, and return a Polars dataframe.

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
    table = to_table(raw, categorical_names(kinds))
    columns = {}
    for cells, column in zip(raw.columns, table.columns, strict=True):
        columns[column.name] = _typed_series(cells, column, table, kinds.get(column.name))
    return pl.DataFrame(columns)


def _typed_series(cells: pl.Series, column: Column, table: Table, kind: str | None) -> pl.Series:
    """Return a column's cells as the numbers, booleans, dates or text that they stand for."""
    if cells.dtype != pl.String and kind != "date":  # a Parquet file has given it a type
        return cells
    encoder = infer_encoder(column, table, kind)
    if not encoder.is_used:  # personal data, which a model leaves out
        encoder = infer_encoder(column, table, "number" if column.is_numeric else "category")
    if kind is None and are_long_codes(column) and not column.has_leading_zeros():  # which Int64 may hold
        encoder = NumberEncoder.infer(column, table)
    if kind is None and isinstance(encoder, DateEncoder) and encoder.epoch:
        is_surely_dates = encoder.epoch == "excel" and is_date_name(column.name)
        encoder = encoder if is_surely_dates else NumberEncoder.infer(column, table)
    parsed = encoder.read(column, table) if isinstance(encoder, NumberEncoder) else encoder.parse(column, table)
    if column.holds_durations and column.parsed_durations.has_explicit and not encoder.is_categorical:
        parsed = replace(parsed, is_duration=True)
    if parsed.spellings is not None or parsed.values.ndim > 1:  # it is no single number or date, so it stays text
        not_missing = encoder.not_missing if isinstance(encoder, CategoryEncoder) else []
        return cells.replace(["", *table.missing_markers.difference(not_missing)], None)
    series = to_series(parsed).alias(cells.name)  # since Polars takes some names for patterns
    if parsed.zone or parsed.is_duration:
        return series
    if parsed.is_datetime:
        dates = series.cast(pl.Date)
        return dates if dates.cast(series.dtype).equals(series) else series

    written = cells.set(series.is_null(), None)
    if written.is_null().all():
        return series.cast(pl.Float64)
    if written.str.to_lowercase().is_in(["true", "false"]).all():
        return series.cast(pl.Boolean)
    if not written.str.contains(r"^[-+]?[0-9]+$").all():
        return series
    # Whole numbers are read again from the text, since long IDs would run together as floats.
    integers = written.cast(pl.Int64, strict=False)
    if integers.null_count() == written.null_count():
        return integers
    return series if kind == "number" else written


read_table.__doc__ = (read_table.__doc__ or "").format(read_options=document_options(ReadOptions))
