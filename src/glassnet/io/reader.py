"""Opening a table of any format, which is told by the file's first bytes and not by its name."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

from glassnet import limits
from glassnet.errors import GlassnetError, Notify
from glassnet.io import arff, files, json_table, parquet
from glassnet.io.csv import read_csv
from glassnet.io.csv_partitions import partition_csv
from glassnet.io.json_partitions import partition_json
from glassnet.io.partitions import Partitions
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.utf8 import to_utf8

_WORKBOOK_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # a zip archive, and the older .xls
_HEAD_BYTES = 2**18  # that tell a format of text, since comments may come before ARFF's header


def open_table(
    source: Path | IO[bytes], name: str, options: ReadOptions, notify: Notify, lifetime: ExitStack
) -> RawTable | Partitions[RawTable]:
    """Return a table whole or, if it is large, as partitions that can be read until `lifetime` closes.

    `source` is a file, a folder of Parquet files or a stream. `name` is what messages call it.
    """
    if isinstance(source, Path) and source.is_dir():
        return parquet.open_parquet(parquet.files_in(source, notify), name, options, notify)
    with files.naming_errors(name):
        file = files.unpack(source, lifetime)
    magic = files.magic_bytes(file)
    if magic == parquet.MAGIC:
        return parquet.open_parquet([parquet.ParquetFile(file, name, {})], name, options, notify)

    with files.naming_errors(name):
        head = files.magic_bytes(file, _HEAD_BYTES)
        is_json_lines = json_table.begins_with_object(head)
        is_json_list = json_table.begins_with_list(head)
        if magic in _WORKBOOK_MAGIC:
            from glassnet.io.excel import read_workbook

            raw = read_workbook(files.read_bytes(file), options, notify)
        elif arff.is_arff(head):
            text, _ = _as_utf8(files.read_bytes(file), options)
            raw = arff.read_arff(text.decode(), options)
        elif isinstance(file, Path) and files.size_of(file) > limits.STREAMED_BYTES and not is_json_list:
            return partition_json(file, name, options) if is_json_lines else partition_csv(file, name, options)
        elif is_json_lines or is_json_list:
            text, encoding = _as_utf8(files.read_bytes(file), options)
            raw = json_table.read_json(text, options, encoding)
        else:
            raw = _read_text(files.read_bytes(file), options, notify)
    if not raw.n_rows:
        raise GlassnetError(f"{name} has no rows of data")
    return raw


def _as_utf8(data: bytes, options: ReadOptions) -> tuple[bytes, str]:
    """Return a whole file's text, and its encoding."""
    with files.decoding_errors(options.encoding):
        encoding = options.encoding or files.detect_encoding(data)
        text = to_utf8(data, encoding)
    return text, "ASCII" if len(text) == len(data) and text.isascii() else encoding


def _read_text(data: bytes, options: ReadOptions, notify: Notify) -> RawTable:
    """Decode a whole CSV file and read it."""
    text, encoding = _as_utf8(data, options)
    raw, _ = read_csv(text, options, notify)
    return replace(raw, file_format={"encoding": encoding} | raw.file_format)
