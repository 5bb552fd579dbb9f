"""The table in a file of any kind, which is told by its first bytes and not by its name, or in a folder."""

import gzip
import io
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

from glassnet import limits
from glassnet.errors import GlassnetError, Notify
from glassnet.io import parquet
from glassnet.io.decoding import decoded, encoding_of
from glassnet.io.delimited import read_delimited
from glassnet.io.faults import naming, text_faults
from glassnet.io.partitions import Partitions
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text_partitions import cut_text

_GZIP, _WORKBOOKS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLOCK_BYTES, _MARK_BYTES = 2**22, 4


def open_table(
    source: Path | IO[bytes], name: str, options: ReadOptions, notify: Notify, lifetime: ExitStack
) -> RawTable | Partitions[RawTable]:
    """Its cells or, from a fixed size up, its parts. Those can be read until `lifetime` closes."""
    if isinstance(source, Path) and source.is_dir():
        return parquet.open_parquet(parquet.files_in(source, notify), name, options, notify)
    with naming(name):
        plain = _unpacked(source, lifetime)
    if _mark(plain) == parquet.MARK:
        return parquet.open_parquet([parquet.File(plain, name, {})], name, options, notify)
    with naming(name):
        table = _cells(plain, name, options, notify)
    if isinstance(table, RawTable) and not table.n_rows:
        raise GlassnetError(f"{name} has no rows of data")
    return table


def _mark(file: Path | bytes) -> bytes:
    with _opened(file) as stream:
        return stream.read(_MARK_BYTES)


def _opened(file: Path | bytes) -> IO[bytes]:
    return io.BytesIO(file) if isinstance(file, bytes) else file.open("rb")


def _size(file: Path | bytes) -> int:
    return len(file) if isinstance(file, bytes) else file.stat().st_size


def _unpacked(source: Path | IO[bytes], copies: ExitStack) -> Path | bytes:
    """Something that can be read more than once."""
    if isinstance(source, Path) and source.is_file():
        file: Path | bytes = source.resolve()
    else:
        file = _copied(copies.enter_context(source.open("rb")) if isinstance(source, Path) else source, copies)
    if not _mark(file).startswith(_GZIP):
        return file
    with _opened(file) as stream, gzip.open(stream) as packed:
        return _copied(packed, copies, packed_bytes=_size(file))  # type: ignore[arg-type]


def _copied(stream: IO[bytes], copies: ExitStack, packed_bytes: int = 0) -> Path | bytes:
    """Into memory or, once it is large, into a temporary file."""
    head = io.BytesIO()
    while head.tell() <= limits.STREAMED_BYTES:
        if not head.write(stream.read(_BLOCK_BYTES)):
            return head.getvalue()
    path = Path(copies.enter_context(tempfile.TemporaryDirectory(prefix="glassnet-")), "table")
    with limits.temporary_space(), path.open("wb") as copy:
        block = head.getvalue()
        while block:
            if packed_bytes:  # a small file can unpack to anything
                limits.COMPRESSION.check((copy.tell() + len(block)) // packed_bytes, "it")
            copy.write(block)
            block = stream.read(_BLOCK_BYTES)
    return path


def _cells(file: Path | bytes, name: str, options: ReadOptions, notify: Notify) -> RawTable | Partitions[RawTable]:
    is_workbook = _mark(file).startswith(_WORKBOOKS)
    if isinstance(file, Path) and not is_workbook and _size(file) > limits.STREAMED_BYTES:
        return cut_text(file, name, options)
    limits.BYTES.check(_size(file), "it")
    data = file if isinstance(file, bytes) else file.read_bytes()
    if is_workbook:
        from glassnet.io.excel import sheet_as_csv

        sheet, text = sheet_as_csv(data, options.sheet and str(options.sheet), notify)
        cells, _ = read_delimited(text, replace(options, separator=",", quotes="enclose", is_workbook=True), notify)
        return replace(cells, file_format={"sheet": sheet, "header": cells.file_format["header"]})
    with text_faults(options):
        encoding = options.encoding or encoding_of(data)
        text = decoded(data, encoding)
    cells, _ = read_delimited(text, options, notify)
    return replace(
        cells,
        file_format={"encoding": "ASCII" if len(text) == len(data) and text.isascii() else encoding}
        | cells.file_format,
    )
