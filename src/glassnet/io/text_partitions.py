"""A large text file, cut between rows into parts that can each be read alone, in any order and by any process."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from glassnet import limits
from glassnet.errors import Notify, ignore
from glassnet.io.decoding import encoding_of_large
from glassnet.io.delimited import Layout, read_delimited
from glassnet.io.faults import naming, text_faults
from glassnet.io.partitions import CELL_BYTES, Partitions
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions

PARTITION_CHARACTERS = 16_000_000
_SEPARATORS = "\t;|,"  # until the file's own is known


@dataclass(frozen=True)
class TextPartition:
    path: Path
    name: str
    encoding: str
    options: ReadOptions
    start: int = 0  # from `tell`
    characters: int = 0
    lines_above: int = 0
    is_last: bool = False
    layout: Layout | None = None  # the first part has its own

    def read(self, notify: Notify) -> RawTable:
        with naming(self.name), text_faults(self.options), self.path.open(encoding=self.encoding) as file:
            file.seek(self.start)
            text = file.read(self.characters)
            if self.layout:
                return self.layout.read_more(text, self.lines_above, self.is_last, notify)
            cells, _ = read_delimited(text.removeprefix("\ufeff"), self.options, notify, self.is_last)
        return replace(cells, file_format={"encoding": self.encoding} | cells.file_format)


def cut_text(path: Path, name: str, options: ReadOptions) -> Partitions[RawTable]:
    with text_faults(options):
        with path.open("rb") as raw:
            blank = TextPartition(path, name, options.encoding or encoding_of_large(raw), options)
        with path.open(encoding=blank.encoding) as file:
            head = _whole_rows(file, options.delimiter or _SEPARATORS, options)
            cells, layout = read_delimited(head.removeprefix("\ufeff"), options, ignore, is_last=False)
            parts, lines = [replace(blank, characters=len(head))], head.count("\n")
            for start, text in _rest(file, layout):
                if (
                    len(text) < PARTITION_CHARACTERS
                ):  # the last rows must have enough before them to be told from totals
                    parts[-1] = replace(parts[-1], characters=parts[-1].characters + len(text))
                else:
                    parts.append(replace(blank, start=start, characters=len(text), lines_above=lines, layout=layout))
                lines += text.count("\n")
    row_cells = max(1, len(cells.names), sum(part.characters for part in parts) // (CELL_BYTES * max(1, lines)))
    return Partitions([*parts[:-1], replace(parts[-1], is_last=True)], lines, row_cells)


def _rest(file: TextIO, layout: Layout) -> Iterator[tuple[int, str]]:
    while True:
        start = file.tell()
        if not (text := _whole_rows(file, " \t" if layout.is_lined_up else layout.separator, layout.options)):
            return
        yield start, text


def _whole_rows(file: TextIO, separators: str, options: ReadOptions) -> str:
    """A part's worth, up to a line end that is outside quotes. It ends in no blank line, which reading would drop."""
    text = file.read(PARTITION_CHARACTERS) + file.readline(limits.ROW.most + 1)
    has_quotes = options.quotes != "text"
    is_open = has_quotes and '"' in text and _ends_in_quotes(text, separators)
    lines, length, is_blank = [text], len(text) - PARTITION_CHARACTERS, text.endswith("\n\n")
    while True:
        limits.ROW.check(length, "a row")
        if not (is_open or is_blank) or not (line := file.readline(limits.ROW.most + 1)):
            return "".join(lines)
        lines.append(line)
        length, is_blank = length + len(line), line == "\n"
        if has_quotes and '"' in line:
            is_open = _ends_in_quotes('"' * is_open + line, separators)


def _ends_in_quotes(text: str, separators: str) -> bool:
    """Only a quote that begins a cell opens one, unlike that in 5"."""
    ends = re.escape(separators) + "\n"
    cell = rf' *+(?:"[^"]*+(?:""[^"]*+)*+"|(?!"))[^{ends}]*+'
    return not re.fullmatch(rf"(?:{cell}[{ends}])*+{cell}", text)
