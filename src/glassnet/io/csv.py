"""Reading delimited text: finding its delimiter, and cutting it into cells. `header.py` says which rows are data.

Polars cuts the bulk of the text. Python's `csv` does whatever needs a line's number. Text is held as
UTF-8, with \\n for a line end, so that an ordinary file's bytes reach Polars without a copy.
"""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from glassnet import limits
from glassnet.errors import CountedNotice, GlassnetError, Notify, counted
from glassnet.io import utf8
from glassnet.io.dates import date_share
from glassnet.io.header import Row, drop_extra_rows, drop_footnotes, find_first_row
from glassnet.io.numbers import ParsedNumbers
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import check_names, numbered_name, tidy
from glassnet.options import as_typed

DELIMITERS = "\t;|,"  # a tie goes to the first, since commas also turn up inside numbers and names
_DELIMITER_NAMES = {"\t": "tab", " ": "spaces"}
_SEP_LINE = re.compile(rb'"?sep=([^\n][\x80-\xbf]*)"?.*\n', re.IGNORECASE)  # Excel's way to name the delimiter
# A spreadsheet that has split a file at its decimal commas saves each line with commas up to one number of cells.
_PADDING = re.compile(rb",+$", re.MULTILINE)
_PADDED_DELIMITERS = "\t;|"
_DIGIT = re.compile(r"\d")
_DECIMAL_COMMA = re.compile(r"\d,\d")
_ALIGNED_CELL = re.compile(r'"[^"\n]*"|\S+')
_ZLIB_MAGIC = b"x^", b"x\x01", b"x\xda"

# Unicode keeps these two free for a program's own use.
_LITERAL_QUOTE = "\ufffe"  # stands in for quotes that are only text
_END = "\uffff"  # as an added last row, it shows whether a quote was left open

# How much of a file's top is sampled, to find its delimiter and its header.
_SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 100_000
_FEWEST_SAMPLE_ROWS = 10
_SAMPLE_CHARACTERS = 100_000
_MOST_SAMPLE_BYTES = 2**23


class _LongCellError(GlassnetError):
    """A cell is too long for Python's `csv`. The wrong delimiter can cause that too."""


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
        text = _hide_literal_quotes(text, self.options)
        if self.is_aligned:
            text = _spaces_to_tabs(text)
        if self.is_padded:
            text = _PADDING.sub(b"", text)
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
            columns = [cells.str.replace_all(_LITERAL_QUOTE, '"', literal=True) for cells in columns]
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
    sep_line = _SEP_LINE.match(text)
    if sep_line:
        text = text[sep_line.end() - 1 :]  # the line end stays, so that line numbers are still the file's
    text = _hide_literal_quotes(text, options)
    delimiter = options.delimiter or (sep_line[1].decode() if sep_line else _detect_delimiter(text))
    if delimiter in '"\n' or not delimiter.isascii():
        raise GlassnetError(f"{delimiter!r} cannot be a delimiter; name one with the {as_typed('separator')} option")
    file_format = {"separator": _DELIMITER_NAMES.get(delimiter, delimiter)}
    is_padded = delimiter in _PADDED_DELIMITERS and _is_padded(text)
    if is_padded:
        text = _PADDING.sub(b"", text)
    is_aligned = delimiter == " "
    if is_aligned:
        text = _spaces_to_tabs(text.removeprefix(b"# "))  # NumPy writes that before a header
        delimiter = "\t"
    if _lacks_name_for_row_names(text, delimiter):
        text = delimiter.encode() + text

    first_row, has_header = find_first_row(_sample_rows(text, delimiter, options.header or 1), options, notify)
    file_format["header"] = f"line {first_row.line}" if has_header else "none"
    if is_last and first_row.width > 1:
        text = drop_footnotes(text, delimiter, notify)
    lines_above = _lines_above_body(first_row, has_header)
    frame, may_have_zeros = _tokenise(text, lines_above, lines_above, delimiter, first_row, options, notify)
    if has_header and not options.is_workbook and _spills_over(frame, first_row):
        first_row = Row(first_row.line, first_row.cells[: first_row.width])  # which makes those rows ragged
        frame, may_have_zeros = _tokenise(text, lines_above, lines_above, delimiter, first_row, options, notify)
    frame = drop_extra_rows(frame, first_row, has_header, options, notify, is_first=True, is_last=is_last)

    names = _names_in_header(frame, first_row) if has_header else _numbered_names(frame)
    layout = CsvLayout(options, delimiter, is_aligned, is_padded, first_row, has_header, names, file_format)
    return layout.raw_table(frame, may_have_zeros), layout


def _hide_literal_quotes(text: bytes, options: ReadOptions) -> bytes:
    return text.replace(b'"', _LITERAL_QUOTE.encode()) if options.quotes == "text" else text


def _spaces_to_tabs(text: bytes) -> bytes:
    return "\n".join("\t".join(_ALIGNED_CELL.findall(line)) for line in text.decode().split("\n")).encode()


def _lines_above_body(first_row: Row, has_header: bool) -> int:
    """Return the number of lines above the first row of data."""
    if has_header:
        return first_row.line
    return first_row.line - 1 - sum(cell.count("\n") for cell in first_row.cells)


# The delimiter


def _detect_delimiter(text: bytes) -> str:
    """Return the delimiter that cuts the first rows most evenly, or a space if they are aligned with spaces."""
    regularity = {delimiter: _regularity(text, delimiter) for delimiter in DELIMITERS}
    best = max(regularity, key=regularity.__getitem__)
    if best == ",":
        best = next((each for each in _PADDED_DELIMITERS if _is_padded_table(text, each)), best)
    may_be_aligned = best == "\t" or regularity[best] < 0.5
    if may_be_aligned and _is_aligned(text, has_regular_tabs=regularity["\t"] == 1):
        return " "
    return best


def _regularity(text: bytes, delimiter: str) -> float:
    """Return the share of the first rows that a delimiter cuts into the usual number of cells, or 0 if that is one."""
    if text.find(delimiter.encode(), 0, _MOST_SAMPLE_BYTES) < 0:
        return 0.0
    try:
        lengths = Counter(len(row.cells) for row in _sample_rows(text, delimiter))
    except _LongCellError:
        return 0.0
    usual = max(lengths, key=lambda length: (lengths[length], length), default=0)
    return lengths[usual] / lengths.total() if usual > 1 else 0.0


def _is_padded(text: bytes) -> bool:
    """Return whether the first line ends in a comma, or another does and all have as many."""
    lines = _sample_lines(text)
    if not any(line.endswith(",") for line in lines):
        return False
    return lines[0].endswith(",") or len({line.count(",") for line in lines}) == 1


def _is_padded_table(text: bytes, delimiter: str) -> bool:
    """Return whether commas only pad a table that has another delimiter, and do not cut one that has it in a column.

    Then the first line with that delimiter is a header, or else no line without it has a comma but its padding.
    """
    if not _is_padded(text):
        return False
    lines = [line.rstrip(",") for line in _sample_lines(text) if line.strip(",")]
    counts = Counter(line.count(delimiter) for line in lines)
    usual = max(counts, key=counts.__getitem__, default=0)
    if not usual or counts[usual] <= len(lines) / 2:
        return False
    first = next(line for line in lines if line.count(delimiter) == usual)
    is_header = "," not in first or (not _DIGIT.search(first) and any(map(_DECIMAL_COMMA.search, lines)))
    return is_header or all(delimiter in line for line in lines if "," in line)


def _sample_lines(text: bytes) -> list[str]:
    """Return the first lines that are not blank."""
    sample = utf8.first_characters(text, _SAMPLE_CHARACTERS)
    lines = sample.split("\n")
    if len(sample) == _SAMPLE_CHARACTERS:
        lines.pop()  # it may have been cut short
    return [line for line in lines if line.strip()]


def _is_aligned(text: bytes, has_regular_tabs: bool) -> bool:
    """Return whether it is numbers that are aligned with spaces, or spaces and tabs, as many teaching data sets are."""
    lines = _sample_lines(text)
    if not lines or date_share(lines[-1:]):
        return False

    *counts, usual = (len(_ALIGNED_CELL.findall(line)) for line in lines)
    slack = 1 if usual > 2 else 0  # a header may lack a name, or begin with "#"
    if counts and abs(counts[0] - usual) > slack:
        return False
    if any(count != usual for count in counts[1:]):
        return False

    # Where tabs alone would do, spaces count only if they stand between numbers within one of those cells.
    words = _ALIGNED_CELL.findall(lines[-1].split("\t")[0] if has_regular_tabs else lines[-1])
    n_numbers = int(ParsedNumbers.read(words).is_number.sum())
    fewest = 3 if has_regular_tabs else 2
    return n_numbers >= max(fewest, len(words) / 4)


# The columns' names


def _lacks_name_for_row_names(text: bytes, delimiter: str) -> bool:
    """Return whether the header is one cell short, as R's `write.table` leaves it, with its names all in quotes."""
    if not text.startswith(b'"'):
        return False
    rows = _sample_rows(text, delimiter)
    if len(rows) < 2:
        return False
    header, *data = rows
    is_short = all(len(row.cells) == len(header.cells) + 1 for row in data) and data[0].cells[-1] != ""
    has_row_names = len({row.cells[0] for row in data}) == len(data)
    return is_short and has_row_names and header.width > 1


def _names_in_header(frame: pl.DataFrame, header: Row) -> dict[int, str]:
    """Return the name of each column that has a name or a value, by its position."""
    names: dict[int, str] = {}
    for position, cell in enumerate(header.cells):
        name = tidy(cell).replace(_LITERAL_QUOTE, '"')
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


def _rows(text: bytes, delimiter: str, lines_above: int = 0) -> Iterator[Row]:
    """Yield the rows as Python's `csv` reads them."""

    def lines() -> Iterator[str]:
        for line in map(bytes.decode, io.BytesIO(text)):
            limits.COLUMNS.check(line.count(delimiter) + 1, "a line")
            yield line

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield Row(lines_above + reader.line_num, cells)
    except csv.Error:
        raise _LongCellError(
            f"a cell that reaches line {lines_above + reader.line_num} has over {csv.field_size_limit():,} characters;"
            f" shorten it, close any quote that is left open, {_literal_quotes_cure()}"
        ) from None


def _sample_rows(text: bytes, delimiter: str, first_line: int = 1) -> list[Row]:
    """Return the first rows that are not blank, from a line on."""
    rows = []
    n_cells = 0
    for row in _rows(text, delimiter):
        if row.width and row.line >= first_line:
            rows.append(row)
            n_cells += len(row.cells)
            enough = _FEWEST_SAMPLE_ROWS if n_cells > _SAMPLE_CELLS else _SAMPLE_ROWS
            if len(rows) >= enough:
                break
    return rows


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

    checked_rows = _checked_rows(body, lines_above, delimiter, first_row, options.ragged, notify)
    if frame is None:
        frame = pl.DataFrame(list(checked_rows), schema, orient="row")
    elif frame[:, -1].has_nulls() and not _has_full_rows(body, frame, delimiter, has_quotes):
        for _ in checked_rows:  # Polars may have padded a short line, which it does silently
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


def _checked_rows(
    body: memoryview, lines_above: int, delimiter: str, first_row: Row, ragged: str | None, notify: Notify
) -> Iterator[list[str]]:
    """Yield as many cells for each row as the first has. Refuse an open quote, and a ragged line unless told not to."""
    fewest_cells = first_row.width
    n_cells = len(first_row.cells)
    previous_line = lines_above
    ragged_lines = []
    end = f'"{_END}"'.encode()
    text = b"\n".join([body, end]) if body else end
    for row in _rows(text, delimiter, lines_above):
        cells = row.cells
        if cells == [_END]:
            break
        if cells and _END in cells[-1]:
            raise GlassnetError(
                f"a quote that opens after line {previous_line} is never closed; close it, {_literal_quotes_cure()}"
            )
        previous_line = row.line
        is_short = len(cells) < fewest_cells and row.width > 0
        if is_short or row.width > n_cells:
            ragged_lines.append(row.line)
            if ragged == "skip":
                continue
            if not (is_short and ragged == "pad"):
                raise _ragged_line_error(row, first_row, is_short)
        yield (cells + [""] * n_cells)[:n_cells]
    if ragged_lines:
        done = "Skipped" if ragged == "skip" else "Padded"
        notify(CountedNotice(done, len(ragged_lines), "ragged line", f", the first being line {ragged_lines[0]}."))


def _ragged_line_error(row: Row, first_row: Row, is_short: bool) -> GlassnetError:
    if is_short:
        n_cells = len(row.cells)
        cure = f"{as_typed('ragged', 'pad')} fills it with missing values"
    else:
        n_cells = row.width
        cure = "put quotes around text that has the delimiter"
    return GlassnetError(
        f"line {row.line} has {counted(n_cells, 'cell')}, but line {first_row.line} has {first_row.width};"
        f" mend it, or {cure}, or {as_typed('ragged', 'skip')} leaves it out"
    )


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
                f" if that is one cell, pass {as_typed('quotes', 'enclose')}, {_literal_quotes_cure()}"
            )


def _holds_whole_rows(cell: str, position: int, n_columns: int, delimiter: str) -> bool:
    """Return whether a cell's lines have just the delimiters of the rows from its column round to its column again."""
    first, *middle, last = (line.count(delimiter) for line in cell.split("\n"))
    per_row = n_columns - 1
    return first == per_row - position and last == position and all(count == per_row for count in middle)


def _literal_quotes_cure() -> str:
    return f"or if quotes are only text in this file, pass {as_typed('quotes', 'text')}"
