"""Cutting a large JSON Lines file between records, into partitions that any process can read alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from glassnet import limits
from glassnet.errors import Notify
from glassnet.io import csv_partitions
from glassnet.io.files import decoding_errors, detect_encoding, naming_errors
from glassnet.io.json_records import SAVE_AS_RECORDS
from glassnet.io.json_table import Keys, read_lines
from glassnet.io.partitions import CELL_BYTES, Partitions
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions


@dataclass(frozen=True)
class JsonPartition:
    path: Path
    name: str  # the file's, for messages
    encoding: str
    options: ReadOptions
    keys: Keys  # of the whole file
    start: int  # from `tell`
    n_characters: int
    lines_above: int

    def read(self, notify: Notify) -> RawTable:
        with naming_errors(self.name), decoding_errors(self.options.encoding):
            with self.path.open(encoding=self.encoding) as file:
                file.seek(self.start)
                text = file.read(self.n_characters)
            return self.keys.table(read_lines(text.encode(), self.lines_above), self.options, self.encoding)


def partition_json(path: Path, name: str, options: ReadOptions) -> Partitions[RawTable]:
    """Read all of a file, since any record may have a new key, and return its partitions."""
    keys = Keys()
    partitions = []
    n_lines = 0
    n_cell_bytes = 0.0
    with decoding_errors(options.encoding):
        encoding = options.encoding or detect_encoding(path)
        with path.open(encoding=encoding) as file:
            start = file.tell()
            while text := _read_whole_records(file):
                blocks = read_lines(text.encode(), n_lines)
                keys.add(blocks)
                partitions.append(JsonPartition(path, name, encoding, options, keys, start, len(text), n_lines))
                n_cell_bytes += sum(cells.estimated_size() for block in blocks for cells in block.cells.values())
                n_lines += text.count("\n")
                start = file.tell()
    cells_per_row = max(1, len(keys.names()), int(n_cell_bytes) // keys.n_rows // CELL_BYTES)
    return Partitions(partitions, keys.n_rows, cells_per_row)


def _read_whole_records(file: TextIO) -> str:
    """Read a partition's worth of text, up to a line that begins with { after one that ends with }."""
    limit = limits.ROW._replace(cure=SAVE_AS_RECORDS)
    pieces = [file.read(csv_partitions.PARTITION_CHARACTERS), file.readline(limit.most + 1)]
    record_length = len(pieces[1])
    is_closed = (pieces[1].rstrip() or pieces[0].rstrip()).endswith("}")
    while True:
        limit.check(record_length, "a record")
        start = file.tell()
        line = file.readline(limit.most + 1)
        if not line or (is_closed and line.lstrip().startswith("{")):
            file.seek(start)
            return "".join(pieces)
        pieces.append(line)
        record_length += len(line)
        if line.strip():
            is_closed = line.rstrip().endswith("}")
