"""Cutting delimited text into columns. `csv_rows.py` finds its delimiter, and `header.py` says which rows are data.

Polars cuts the bulk of the text. Python's `csv` does whatever needs a line's number. Text is held as
UTF-8, with \\n for a line end, so that an ordinary file's bytes reach Polars without a copy.
"""

import contextlib
import io
from dataclasses import dataclass
from itertools import islice

import polars as pl

from glassnet import limits
from glassnet.errors import GlassnetError, Notify, counted
from glassnet.io import utf8
from glassnet.io.csv_rows import (
    LITERAL_QUOTE,
    PADDING,
    checked_rows,
    find_table,
    hide_literal_quotes,
    lines_above_body,
    literal_quotes_cure,
    spaces_to_tabs,
)
from glassnet.io.header import Row, drop_extra_rows, drop_footnotes
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import check_names, numbered_name, tidy
from glassnet.options import as_typed

_DELIMITER_NAMES = {"\t": "tab"}
_ZLIB_MAGIC = b"x^", b"x\x01", b"x\xda"


@dataclass(frozen=True)
class CsvLayout:
    """What the top of a file showed, which is all that is needed to read its later partitions."""

    options: ReadOptions
    delimiter: str
    is_aligned: bool  # runs of spaces separate the cells; they are turned into tabs, which is then the delimiter
    is_padded: bool  # lines end in commas that are no part of a cell
    first_row: Row
    has_header: bool
    names: dict[int, str]  # of the columns that are in use, by their position in a row
    file_format: dict[str, str]

    def read_partition(self, text: bytes, lines_above: int, is_last: bool, notify: Notify) -> RawTable:
        """Read any partition but the first."""
        text = hide_literal_quotes(text, self.options)
        if self.is_aligned:
            text = spaces_to_tabs(text)
        if self.is_padded:
            text = PADDING.sub(b"", text)
        if is_last and self.first_row.width > 1:
            text = drop_footnotes(text, self.delimiter, notify)
        frame, may_have_zeros = _tokenise(text, 0, lines_above, self.delimiter, self.first_row, self.options, notify)
        frame = drop_extra_rows(
            frame, self.first_row, self.has_header, self.options, notify, is_first=False, is_last=is_last
        )
        for position in range(frame.width):
            if position not in self.names and _count_filled(frame, position):
                raise GlassnetError(
                    f"column {position + 1} has no name and begins empty, but has values after line {lines_above};"
                    " give it a name in a header, or remove them"
                )
        return self.raw_table(frame, may_have_zeros)

    def raw_table(self, frame: pl.DataFrame, may_have_leading_zeros: bool) -> RawTable:
        """Return the columns that are in use, from a frame of all the cells."""
        columns = [frame[:, position] for position in self.names]
        if self.options.quotes == "text":
            columns = [cells.str.replace_all(LITERAL_QUOTE, '"', literal=True) for cells in columns]
        names = list(self.names.values())
        n_empty = 0 if self.has_header else frame.width - len(columns)
        return RawTable(
            names,
            columns,
            self.options,
            self.file_format,
            self.delimiter,
            self.has_header,
            n_empty,
            may_have_leading_zeros=may_have_leading_zeros,
        )


def read_csv(text: bytes, options: ReadOptions, notify: Notify, is_last: bool = True) -> tuple[RawTable, CsvLayout]:
    """Read a file's whole text or, unless it `is_last`, its first partition. Return the table and its layout."""
    text, delimiter, is_aligned, is_padded, first_row, has_header = find_table(text, options, notify)
    file_format = {"separator": "spaces" if is_aligned else _DELIMITER_NAMES.get(delimiter, delimiter)}
    file_format["header"] = f"line {first_row.line}" if has_header else "none"
    if is_last and first_row.width > 1:
        text = drop_footnotes(text, delimiter, notify)
    lines_above = lines_above_body(first_row, has_header)
    frame, may_have_zeros = _tokenise(text, lines_above, lines_above, delimiter, first_row, options, notify)
    if has_header and not options.is_workbook and _spills_over(frame, first_row):
        first_row = Row(first_row.line, first_row.cells[: first_row.width])  # which makes those rows ragged
        frame, may_have_zeros = _tokenise(text, lines_above, lines_above, delimiter, first_row, options, notify)
    frame = drop_extra_rows(frame, first_row, has_header, options, notify, is_first=True, is_last=is_last)

    names = _names_in_header(frame, first_row) if has_header else _numbered_names(frame)
    layout = CsvLayout(options, delimiter, is_aligned, is_padded, first_row, has_header, names, file_format)
    return layout.raw_table(frame, may_have_zeros), layout


# The columns' names


def _names_in_header(frame: pl.DataFrame, header: Row) -> dict[int, str]:
    """Return the name of each column that has a name or a value, by its position."""
    names: dict[int, str] = {}
    for position, cell in enumerate(header.cells):
        name = tidy(cell).replace(LITERAL_QUOTE, '"')
        if name or _count_filled(frame, position):
            names[position] = name or f"Unnamed: {len(names)}"  # as pandas names it
    check_names(list(names.values()), f", or if line {header.line} is data, pass {as_typed('no_header', True)}")
    return names


def _numbered_names(frame: pl.DataFrame) -> dict[int, str]:
    """Return a name for each column up to the last that has a value, by its position."""
    width = frame.width
    while width and not _count_filled(frame, width - 1):
        width -= 1
    return {position: numbered_name(position + 1) for position in range(width)}


def _count_filled(frame: pl.DataFrame, position: int) -> int:
    return int((frame[:, position] != "").sum())


def _spills_over(frame: pl.DataFrame, header: Row) -> bool:
    """Return whether a few rows run on into the empty cell that a trailing delimiter makes."""
    if header.width >= frame.width or len(frame) < 2:
        return False
    return 0 < _count_filled(frame, header.width) <= max(1, len(frame) / 20)


# Cutting text into cells


def _tokenise(
    text: bytes, n_skipped: int, lines_above: int, delimiter: str, first_row: Row, options: ReadOptions, notify: Notify
) -> tuple[pl.DataFrame, bool]:
    """Return every cell after `n_skipped` lines, as text with no outer spaces, and whether any may have a leading zero.

    `lines_above` are all those before them in the file.
    """
    text = text.rstrip(b"\n") if text.endswith(b"\n\n") else text
    start = sum(map(len, islice(io.BytesIO(text), n_skipped)))
    body = memoryview(text)[start : len(text) - text.endswith(b"\n")]
    has_quotes = text.find(b'"', start) >= 0
    schema = {str(position): pl.String for position in range(len(first_row.cells))}
    n_lines = utf8.count(body, b"\n") + 1
    limits.CELLS.check(n_lines * len(schema), "it")

    # Polars cannot skip a ragged line or a space before a quote, and it refuses a quote inside a cell.
    frame = None
    if body and options.ragged != "skip" and not (has_quotes and utf8.count(body, f'{delimiter} "'.encode())):
        if text.startswith(_ZLIB_MAGIC):  # a header such as x^2, which Polars would try to unpack
            text = b"\n" + text
            n_skipped += 1
        with contextlib.suppress(pl.exceptions.PolarsError):
            quote = '"' if has_quotes else None
            frame = pl.read_csv(
                text, has_header=False, separator=delimiter, quote_char=quote, schema=schema, skip_lines=n_skipped
            )

    rows = checked_rows(body, lines_above, delimiter, first_row, options.ragged, notify)
    if frame is None:
        frame = pl.DataFrame(list(rows), schema, orient="row")
    elif frame[:, -1].has_nulls() and not _has_full_rows(body, frame, delimiter, has_quotes):
        for _ in rows:  # Polars may have padded a short line, which it does silently
            pass
    if len(frame) < n_lines and options.quotes is None:
        _refuse_stray_quotes(frame, delimiter)

    cells = pl.all().fill_null("")
    may_have_spaces, may_have_zeros = utf8.scan_cell_ends(body, delimiter.encode(), has_quotes)
    if may_have_spaces or len(frame) < n_lines or (has_quotes and delimiter.isspace()):  # quotes may hold others
        return frame.select(cells.str.strip_chars()), True
    return frame.select(cells), may_have_zeros


def _has_full_rows(body: memoryview, frame: pl.DataFrame, delimiter: str, has_quotes: bool) -> bool:
    """Return whether the text has a delimiter between every two cells of the frame, besides those within the cells."""
    n_spare = utf8.count(body, delimiter.encode()) - len(frame) * (frame.width - 1)
    if not has_quotes:
        return n_spare == 0
    within_cells = frame.select(pl.all().str.count_matches(delimiter, literal=True).sum())
    return n_spare == sum(within_cells.row(0)) and utf8.count(body, b'"') % 2 == 0


def _refuse_stray_quotes(frame: pl.DataFrame, delimiter: str) -> None:
    """Refuse a column in which two lone quotes have made one cell of all the rows between them."""
    if frame.width < 2:
        return
    for position, cells in enumerate(frame):
        multiline = cells.filter(cells.str.contains("\n", literal=True)).head(100)
        suspects = [cell for cell in multiline if _holds_whole_rows(cell, position, frame.width, delimiter)]
        if len(suspects) > len(multiline) / 2:
            first_line, *other_lines = suspects[0].split("\n")
            raise GlassnetError(
                f"a quote before {first_line[:30]!r} seems to take in {counted(len(other_lines), 'whole row')};"
                f" if that is one cell, pass {as_typed('quotes', 'enclose')}, {literal_quotes_cure()}"
            )


def _holds_whole_rows(cell: str, position: int, n_columns: int, delimiter: str) -> bool:
    """Return whether a cell's lines have just the delimiters of the rows from its column round to its column again."""
    first, *middle, last = (line.count(delimiter) for line in cell.split("\n"))
    per_row = n_columns - 1
    return first == per_row - position and last == position and all(count == per_row for count in middle)
