"""Cutting a large CSV file between rows, into partitions that any process can read alone and in any order."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from glassnet import limits
from glassnet.errors import Notify, ignore
from glassnet.io.csv import CsvLayout, read_csv
from glassnet.io.csv_rows import DELIMITERS
from glassnet.io.files import decoding_errors, detect_encoding, naming_errors
from glassnet.io.partitions import CELL_BYTES, Partitions
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions

PARTITION_CHARACTERS = 16_000_000


@dataclass(frozen=True)
class CsvPartition:
    path: Path
    name: str  # the file's, for messages
    encoding: str
    options: ReadOptions
    n_characters: int
    start: int = 0  # from `tell`
    lines_above: int = 0
    is_last: bool = False
    layout: CsvLayout | None = None  # the first partition has none: it finds the layout, with the notices of that

    def read(self, notify: Notify) -> RawTable:
        with naming_errors(self.name), decoding_errors(self.options.encoding):
            with self.path.open(encoding=self.encoding) as file:
                file.seek(self.start)
                text = file.read(self.n_characters)
            if self.layout:
                return self.layout.read_partition(text.encode(), self.lines_above, self.is_last, notify)
            raw, _ = read_csv(text.removeprefix("\ufeff").encode(), self.options, notify, self.is_last)
        return replace(raw, file_format={"encoding": self.encoding} | raw.file_format)


def partition_csv(path: Path, name: str, options: ReadOptions) -> Partitions[RawTable]:
    """Go through a file once, and return its partitions."""
    with decoding_errors(options.encoding):
        encoding = options.encoding or detect_encoding(path)
        with path.open(encoding=encoding) as file:
            text = _read_whole_rows(file, options.delimiter or DELIMITERS, options)
            _, layout = read_csv(text.removeprefix("\ufeff").encode(), options, ignore, is_last=False)
            delimiters = " \t" if layout.is_aligned else layout.delimiter
            partitions = [CsvPartition(path, name, encoding, options, len(text))]
            n_lines = text.count("\n")
            while text:
                start = file.tell()
                text = _read_whole_rows(file, delimiters, options)
                if len(text) >= PARTITION_CHARACTERS:
                    partition = CsvPartition(path, name, encoding, options, len(text), start, n_lines, layout=layout)
                    partitions.append(partition)
                else:  # the last rows must have enough before them to be told from totals
                    partitions[-1] = replace(partitions[-1], n_characters=partitions[-1].n_characters + len(text))
                n_lines += text.count("\n")

    partitions[-1] = replace(partitions[-1], is_last=True)
    characters_per_line = sum(each.n_characters for each in partitions) // max(1, n_lines)
    cells_per_row = max(1, len(layout.names), characters_per_line // CELL_BYTES)
    return Partitions(partitions, n_lines, cells_per_row)


def _read_whole_rows(file: TextIO, delimiters: str, options: ReadOptions) -> str:
    """Read a partition's worth of text, up to a line end that is outside quotes.

    It does not end in a blank line, which reading the partition would drop.
    """
    text = file.read(PARTITION_CHARACTERS) + file.readline(limits.ROW.most + 1)
    quotes_enclose = options.quotes != "text"
    is_in_quotes = quotes_enclose and '"' in text and _ends_in_quotes(text, delimiters)
    is_blank = text.endswith("\n\n")
    row_length = len(text) - PARTITION_CHARACTERS
    limits.ROW.check(row_length, "a row")

    pieces = [text]
    while is_in_quotes or is_blank:
        line = file.readline(limits.ROW.most + 1)
        if not line:
            break
        pieces.append(line)
        row_length += len(line)
        limits.ROW.check(row_length, "a row")
        is_blank = line == "\n"
        if quotes_enclose and '"' in line:
            is_in_quotes = _ends_in_quotes('"' + line if is_in_quotes else line, delimiters)
    return "".join(pieces)


def _ends_in_quotes(text: str, delimiters: str) -> bool:
    """Return whether the text leaves a quote open. Only a quote that begins a cell opens one, unlike that in 5"."""
    ends = re.escape(delimiters) + "\n"
    cell = rf' *+(?:"[^"]*+(?:""[^"]*+)*+"|(?!"))[^{ends}]*+'
    return not re.fullmatch(rf"(?:{cell}[{ends}])*+{cell}", text)
