"""The table in a file of any kind, which is told by its first bytes and not by its name, or in a folder."""

import gzip
import io
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

from glassnet import limits
from glassnet.decoding import decoded, encoding_of
from glassnet.errors import GlassnetError
from glassnet.spill import spilling
from glassnet.tables import parquet
from glassnet.tables.cells import Cells
from glassnet.tables.delimited import read_delimited
from glassnet.tables.faults import naming, text_faults
from glassnet.tables.hints import Hints
from glassnet.tables.sampling import Parts
from glassnet.tables.table import Notify
from glassnet.tables.text_parts import cut_text

_GZIP, _WORKBOOKS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLOCK_BYTES, _MARK_BYTES = 2**22, 4


def open_table(
    source: Path | IO[bytes], name: str, hints: Hints, notify: Notify, lifetime: ExitStack
) -> Cells | Parts[Cells]:
    """Its cells or, from a fixed size up, its parts. Those can be read until `lifetime` closes."""
    if isinstance(source, Path) and source.is_dir():
        return parquet.open_parquet(parquet.files_in(source, notify), name, hints, notify)
    with naming(name):
        plain = _unpacked(source, lifetime)
    if _mark(plain) == parquet.MARK:
        return parquet.open_parquet([parquet.File(plain, name, {})], name, hints, notify)
    with naming(name):
        table = _cells(plain, name, hints, notify)
    if isinstance(table, Cells) and not table.rows:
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
    with spilling(), path.open("wb") as copy:
        block = head.getvalue()
        while block:
            if packed_bytes:  # a small file can unpack to anything
                limits.SWELLING.check((copy.tell() + len(block)) // packed_bytes, "it")
            copy.write(block)
            block = stream.read(_BLOCK_BYTES)
    return path


def _cells(file: Path | bytes, name: str, hints: Hints, notify: Notify) -> Cells | Parts[Cells]:
    is_workbook = _mark(file).startswith(_WORKBOOKS)
    if isinstance(file, Path) and not is_workbook and _size(file) > limits.STREAMED_BYTES:
        return cut_text(file, name, hints)
    limits.BYTES.check(_size(file), "it")
    data = file if isinstance(file, bytes) else file.read_bytes()
    if is_workbook:
        from glassnet.tables.workbooks import sheet_as_csv

        sheet, text = sheet_as_csv(data, hints.sheet, notify)
        cells, _ = read_delimited(text, replace(hints, separator=",", quotes="enclose", is_workbook=True), notify)
        return replace(cells, facts={"sheet": sheet, "header": cells.facts["header"]})
    with text_faults(hints):
        encoding = hints.encoding or encoding_of(data)
        text = decoded(data, encoding)
    cells, _ = read_delimited(text, hints, notify)
    return replace(
        cells, facts={"encoding": "ASCII" if len(text) == len(data) and text.isascii() else encoding} | cells.facts
    )
