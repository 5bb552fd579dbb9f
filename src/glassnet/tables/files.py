"""The cells of a file of any kind, which is told by its first bytes and not by its name."""

import gzip
import io
import zlib
from dataclasses import replace
from typing import BinaryIO

import polars as pl

from glassnet import limits
from glassnet.decoding import decoded, encoding_of
from glassnet.errors import GlassnetError
from glassnet.tables.cells import Cells
from glassnet.tables.delimited import read_delimited
from glassnet.tables.hints import Hints
from glassnet.tables.table import Notify

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLOCK_BYTES = 2**22


def read_cells(file: BinaryIO, name: str, hints: Hints, notify: Notify) -> Cells:
    try:
        cells = _cells(_unpacked(file), hints, notify)
    except GlassnetError as error:
        raise GlassnetError(f"{name}: {error}") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GlassnetError(f"{name} is damaged or cut short ({str(error).splitlines()[0]})") from None
    if not cells.rows:
        raise GlassnetError(f"{name} has no rows of data")
    return cells


def _unpacked(file: BinaryIO) -> bytes:
    if file.seekable():
        start = file.tell()
        limits.BYTES.check(file.seek(0, io.SEEK_END) - start, "it")
        file.seek(start)
    whole = io.BytesIO()
    while block := file.read(_BLOCK_BYTES):
        whole.write(block)
        limits.BYTES.check(whole.tell(), "it")
    data = whole.getvalue()
    if not data.startswith(_GZIP):
        return data
    with gzip.open(io.BytesIO(data)) as packed:
        while packed.read(_BLOCK_BYTES):  # measured before any is kept, since a small file can unpack to anything
            limits.BYTES.check(packed.tell(), "it")
        packed.seek(0)
        return packed.read()


def _cells(data: bytes, hints: Hints, notify: Notify) -> Cells:
    if data.startswith(_WORKBOOKS):
        from glassnet.tables.workbooks import sheet_as_csv

        sheet, text = sheet_as_csv(data, hints.sheet, notify)
        cells = read_delimited(text, replace(hints, separator=",", quotes="enclose", is_workbook=True), notify)
        return replace(cells, facts={"sheet": sheet, "header": cells.facts["header"]})
    if data.startswith(_PARQUET):
        return _parquet(data, hints)
    try:
        encoding = hints.encoding or encoding_of(data)
        text = decoded(data, encoding)
    except (UnicodeError, LookupError):
        raise GlassnetError(
            f"cannot read it as {hints.encoding}; name its --encoding, such as cp1251 or shift_jis"
            if hints.encoding
            else "this is not CSV, Parquet or Excel; save it as one of those, or name its --encoding"
        ) from None
    cells = read_delimited(text, hints, notify)
    return replace(
        cells, facts={"encoding": "ASCII" if len(text) == len(data) and text.isascii() else encoding} | cells.facts
    )


def _parquet(data: bytes, hints: Hints) -> Cells:
    scan = pl.scan_parquet(data)
    names = scan.collect_schema().names()
    limits.COLUMNS.check(len(names), "it")
    limits.CELLS.check(len(names) * scan.select(pl.len()).collect().item(), "it")
    return Cells(names, [cells.alias(str(at)) for at, cells in enumerate(scan.collect())], hints, {"format": "Parquet"})
