"""Cutting text into cells. Polars does the bulk, and Python's reader does what needs a line's number."""

import contextlib
import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from glassnet import limits
from glassnet.errors import CountedNotice, GlassnetError, Notify, counted
from glassnet.io.read_options import ReadOptions

_SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_SAMPLED = 1000, 100_000, 10
_END = "\uffff"  # no character; as an added last row, it shows whether a quote was left open
_QUOTE_CURE = "or if quotes are only text in this file, pass --quotes text"


class Row(NamedTuple):
    line: int  # its last
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last that holds something."""
        return next((count for count in range(len(self.cells), 0, -1) if self.cells[count - 1].strip()), 0)


class LongCellError(GlassnetError):
    """Which the wrong separator can also cause."""


def rows_of(text: str, separator: str, lines_above: int = 0) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        for line in re.finditer(r"[^\n]*\n|[^\n]+", text):
            limits.COLUMNS.check(text.count(separator, *line.span()) + 1, "a line")
            yield line[0]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        yield from (Row(lines_above + reader.line_num, cells) for cells in reader)
    except csv.Error:
        raise LongCellError(
            f"a cell that reaches line {lines_above + reader.line_num} has over {csv.field_size_limit():,} characters;"
            f" shorten it, close any quote that is left open, {_QUOTE_CURE}"
        ) from None


def first_rows(text: str, separator: str, first_line: int = 1) -> list[Row]:
    """Of those that are not blank."""
    rows, cells = list[Row](), 0
    for row in rows_of(text, separator):
        if row.width and row.line >= first_line:
            rows.append(row)
            cells += len(row.cells)
            if len(rows) >= (_FEWEST_SAMPLED if cells > _SAMPLE_CELLS else _SAMPLE_ROWS):
                break
    return rows


def body_of(text: str, start: Row, is_header: bool) -> tuple[str, int]:
    """The text from the table's first row of data, and the number of lines above that."""
    above = start.line if is_header else start.line - 1 - sum(cell.count("\n") for cell in start.cells)
    return "".join(text.split("\n", above)[above:]).rstrip("\n"), above


def tokenise(body: str, above: int, separator: str, start: Row, options: ReadOptions, notify: Notify) -> pl.DataFrame:
    """Every cell, as text with no outer spaces. `body` has no line end after its last row."""
    schema = {str(index): pl.String for index in range(len(start.cells))}
    lines = body.count("\n") + 1
    limits.CELLS.check(lines * len(schema), "it")
    frame = None
    if body and f'{separator} "' not in body and options.ragged != "skip":
        with contextlib.suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
    # Polars pads a short row silently, refuses a quote inside a cell, and cannot name the line at fault.
    rows = _checked_rows(body, separator, above, start, options.ragged, notify)
    if frame is None:
        frame = pl.DataFrame(list(rows), schema, orient="row")
    elif frame[:, -1].has_nulls() and ('"' in body or body.count(separator) != lines * (len(schema) - 1)):
        for _ in rows:
            pass
    if len(frame) < lines and options.quotes is None:
        _refuse_stray_quotes(frame, separator)
    return frame.select(pl.all().fill_null("").str.strip_chars())


def _checked_rows(
    body: str, separator: str, above: int, start: Row, ragged: str | None, notify: Notify
) -> Iterator[list[str]]:
    named, width, previous_line, odd_lines = start.width, len(start.cells), above, []
    for row in rows_of(body + "\n" * bool(body) + f'"{_END}"', separator, above):
        line, cells = row
        if cells == [_END]:
            break
        if cells and _END in cells[-1]:
            raise GlassnetError(
                f"a quote that opens after line {previous_line} is never closed; close it, {_QUOTE_CURE}"
            )
        previous_line, is_short = line, len(cells) < named and row.width > 0
        if is_short or row.width > width:
            odd_lines.append(line)
            if ragged == "skip":
                continue
            if not (is_short and ragged == "pad"):
                cure = (
                    "--ragged pad fills it with gaps" if is_short else "put quotes around text that has the separator"
                )
                raise GlassnetError(
                    f"line {line} has {counted(len(cells) if is_short else row.width, 'cell')}, but line {start.line}"
                    f" has {named}; mend it, or {cure}, or --ragged skip leaves it out"
                )
        yield (cells + [""] * width)[:width]
    if odd_lines:
        done = "Skipped" if ragged == "skip" else "Filled up"
        notify(CountedNotice(done, len(odd_lines), "ragged line", f", the first being line {odd_lines[0]}."))


def _refuse_stray_quotes(frame: pl.DataFrame, separator: str) -> None:
    """Two lone quotes in one column make a cell of all the rows between them."""
    for at, cells in enumerate(frame if frame.width > 1 else []):
        long_cells = [cell.split("\n") for cell in cells.filter(cells.str.contains("\n", literal=True)).head(100)]
        swallowing = [
            lines
            for lines in long_cells
            if [line.count(separator) for line in lines]
            == [frame.width - 1 - at, *[frame.width - 1] * (len(lines) - 2), at]
        ]
        if len(swallowing) > len(long_cells) / 2:
            first, *others = swallowing[0]
            raise GlassnetError(
                f"a quote before {first[:30]!r} seems to take in {counted(len(others), 'whole row')};"
                f" if that is one cell, pass --quotes enclose, {_QUOTE_CURE}"
            )
