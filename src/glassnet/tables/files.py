"""A `Table` from a CSV or Parquet file."""

import gzip
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from glassnet.decoding import decoded
from glassnet.errors import GlassnetError
from glassnet.tables.delimited import read_delimited
from glassnet.tables.frames import as_table
from glassnet.tables.table import Notify, Table


def read_table(
    path: Path,
    notify: Notify,
    *,
    keep_text: Collection[str] = (),
    encoding: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
) -> Table:
    """The columns named in `keep_text` keep their spelling even if they hold numbers: 007 may be a label."""
    data = path.read_bytes()
    try:
        if data.startswith(b"PAR1"):
            table = as_table(pl.read_parquet(data))
        else:
            table = read_delimited(_text(data, encoding), notify, keep_text)
    except GlassnetError as error:
        raise GlassnetError(f"{path}: {error}") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GlassnetError(f"{path} is damaged or cut short ({str(error).splitlines()[0]})") from None
    if not table.rows:
        raise GlassnetError(f"{path} has no rows of data")
    return replace(table, decimal=decimal or table.decimal, day_first=day_first)


def _text(data: bytes, encoding: str | None) -> str:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    try:
        return decoded(data, encoding)
    except (UnicodeError, LookupError):
        if encoding is None:
            raise GlassnetError("this is not CSV or Parquet; save it as one of those, or name its --encoding") from None
        raise GlassnetError(f"cannot read it as {encoding}; name its --encoding, such as cp1251 or shift_jis") from None
