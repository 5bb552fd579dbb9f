"""Finding the delimiter and the rows of delimited text, with Python's `csv`.

The lab reads a user's file with this too, so importing it must not import Polars.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from glassnet import limits
from glassnet.errors import CountedNotice, GlassnetError, Notify, counted
from glassnet.io import utf8
from glassnet.io.dates import date_share
from glassnet.io.header import Row, find_first_row
from glassnet.io.numbers import ParsedNumbers
from glassnet.io.read_options import ReadOptions
from glassnet.options import as_typed

DELIMITERS = "\t;|,"  # a tie goes to the first, since commas also turn up inside numbers and names
_SEP_LINE = re.compile(rb'"?sep=([^\n][\x80-\xbf]*)"?.*\n', re.IGNORECASE)  # Excel's way to name the delimiter
# A spreadsheet that has split a file at its decimal commas saves each line with commas up to one number of cells.
PADDING = re.compile(rb",+$", re.MULTILINE)
_PADDED_DELIMITERS = "\t;|"
_DIGIT = re.compile(r"\d")
_DECIMAL_COMMA = re.compile(r"\d,\d")
_ALIGNED_CELL = re.compile(r'"[^"\n]*"|\S+')

# Unicode keeps these two free for a program's own use.
LITERAL_QUOTE = "\ufffe"  # stands in for quotes that are only text
_END = "\uffff"  # as an added last row, it shows whether a quote was left open

# How much of a file's top is sampled, to find its delimiter and its header.
_SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 100_000
_FEWEST_SAMPLE_ROWS = 10
_SAMPLE_CHARACTERS = 100_000
_MOST_SAMPLE_BYTES = 2**23


class _LongCellError(GlassnetError):
    """A cell is too long for Python's `csv`. The wrong delimiter can cause that too."""


class FoundTable(NamedTuple):
    text: bytes  # ready to be cut at the delimiter
    delimiter: str
    is_aligned: bool
    is_padded: bool
    first_row: Row
    has_header: bool


def find_table(text: bytes, options: ReadOptions, notify: Notify) -> FoundTable:
    """Find a text's delimiter, and the row where its table begins."""
    sep_line = _SEP_LINE.match(text)
    if sep_line:
        text = text[sep_line.end() - 1 :]  # the line end stays, so that line numbers are still the file's
    text = hide_literal_quotes(text, options)
    delimiter = options.delimiter or (sep_line[1].decode() if sep_line else _detect_delimiter(text))
    if delimiter in '"\n' or not delimiter.isascii():
        raise GlassnetError(f"{delimiter!r} cannot be a delimiter; name one with the {as_typed('separator')} option")
    is_padded = delimiter in _PADDED_DELIMITERS and _is_padded(text)
    if is_padded:
        text = PADDING.sub(b"", text)
    is_aligned = delimiter == " "
    if is_aligned:
        text = spaces_to_tabs(text.removeprefix(b"# "))  # NumPy writes that before a header
        delimiter = "\t"
    if _lacks_name_for_row_names(text, delimiter):
        text = delimiter.encode() + text

    first_row, has_header = find_first_row(_sample_rows(text, delimiter, options.header or 1), options, notify)
    return FoundTable(text, delimiter, is_aligned, is_padded, first_row, has_header)


def hide_literal_quotes(text: bytes, options: ReadOptions) -> bytes:
    return text.replace(b'"', LITERAL_QUOTE.encode()) if options.quotes == "text" else text


def spaces_to_tabs(text: bytes) -> bytes:
    return "\n".join("\t".join(_ALIGNED_CELL.findall(line)) for line in text.decode().split("\n")).encode()


def lines_above_body(first_row: Row, has_header: bool) -> int:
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


# Cutting text into rows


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
            f" shorten it, close any quote that is left open, {literal_quotes_cure()}"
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


def checked_rows(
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
                f"a quote that opens after line {previous_line} is never closed; close it, {literal_quotes_cure()}"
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


def literal_quotes_cure() -> str:
    return f"or if quotes are only text in this file, pass {as_typed('quotes', 'text')}"
