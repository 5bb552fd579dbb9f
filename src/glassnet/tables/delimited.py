"""Finding the table in a text file: its separator, its header, and which lines are data."""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
import polars as pl

from glassnet.errors import GlassnetError, counted
from glassnet.tables.kinds import holds_numbers
from glassnet.tables.numbers import Spelt
from glassnet.tables.table import Column, Notify, Table
from glassnet.tables.text import MISSING, key, tidy

_SEPARATORS = "\t;|,"  # a tie goes to the first, since commas also turn up inside numbers and names
_SAMPLE_ROWS = 200
_END = "\uffff"  # no character; as an added last row, it shows whether a quote was left open
_TOTALS = re.compile(r"(grand )?(totals?|sum|average|mean):?")


def read_delimited(text: str, notify: Notify, keep_text: Collection[str]) -> Table:
    declared = re.match(r'"?sep=(.)"?.*\n', text, re.IGNORECASE)  # Excel's way to name the separator
    if declared:
        text = text[declared.end() - 1 :]  # the line end stays, so that line numbers are still the file's
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    sample = list(islice(_rows(text, separator), _SAMPLE_ROWS))
    if not sample:
        raise GlassnetError("the file is empty")
    above = _lines_above_header([cells for _, cells in sample])
    if above:
        notify(f"Skipped {counted(above, 'line')} above the header.")
    header_line, header = sample[above]
    frame = _tokenise(text, separator, header_line, header)

    if _width(header) > 1:  # in a lone column, a blank line is a row with its value missing
        is_blank = frame.select(pl.all_horizontal(pl.all() == "")).to_series()
        frame = frame.filter(~is_blank)
        if between_rows := np.trim_zeros(~is_blank.to_numpy(), "b").size - len(frame):
            notify(f"Skipped {counted(between_rows, 'empty row')}.")
    if _ends_in_totals(frame):
        frame = frame[:-1]
        notify("Left out the last row, which holds totals.")
    kept_keys = {key(name) for name in keep_text}
    columns: list[Column] = []
    gap_marks: set[str] = set()
    for number, (name, cells) in enumerate(zip(map(tidy, header), frame, strict=True), start=1):
        if name or (cells != "").any():
            columns.append(_column(name or f"Unnamed: {number - 1}", cells, key(name) in kept_keys))
            if marks := set(cells.filter(cells.is_in(MISSING - {""})).unique()):
                gap_marks |= marks if columns[-1].spellings is None or holds_numbers(columns[-1]) else set()
    return Table(
        columns,
        len(frame),
        decimal=_decimal_mark(columns, separator),
        is_text_file=True,
        gap_marks=frozenset(gap_marks),
    )


def _decimal_mark(columns: list[Column], separator: str) -> str | None:
    """The file's mark, or None if nothing settles it."""
    marks: set[str] = set()
    for column in columns:
        if column.spellings is None:
            marks.update("." * bool(np.modf(np.nan_to_num(column.values))[0].any()))
        elif holds_numbers(column):
            marks.update(column.spelt.marks_shown())
    if marks:
        return marks.pop() if len(marks) == 1 else None
    cells = (cell for column in columns for cell in (column.spellings or [])[:1000])
    # Semicolons go with decimal commas, and "3,750" could be either wherever it stands.
    return None if separator == ";" or any(re.fullmatch(r"\W*\d+,\d{3}\W*", cell) for cell in cells) else "."


def _rows(text: str, separator: str, blank_too: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of its last line."""
    lines = (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if blank_too or _width(cells))
    except csv.Error:
        raise GlassnetError(f"a cell that reaches line {reader.line_num} is too long; is a quote left open?") from None


def _width(cells: list[str]) -> int:
    """The number of cells up to the last that holds something."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1].strip()), 0)


def _regularity(text: str, separator: str) -> float:
    """The share of the first rows that the separator cuts into the usual number of cells."""
    lengths = []
    with contextlib.suppress(GlassnetError):
        lengths = [len(cells) for _, cells in islice(_rows(text, separator), _SAMPLE_ROWS)]
    usual, count = max(Counter(lengths).items(), key=lambda pair: pair[::-1], default=(0, 0))
    return count / len(lengths) if usual > 1 else 0.0


def _lines_above_header(rows: list[list[str]]) -> int:
    """Titles and notes are narrower than the table."""
    usual, _ = max(Counter(map(_width, rows)).items(), key=lambda pair: pair[::-1])
    first = next(index for index, cells in enumerate(rows) if _width(cells) >= usual)
    if first and _width(rows[first - 1]) > usual / 2 and Spelt.read(rows[first]).is_number.mean() > 0.25:
        return first - 1  # that was data already, under a header that lacks a name
    return first


def _tokenise(text: str, separator: str, header_line: int, header: list[str]) -> pl.DataFrame:
    """Every cell under the header, as text with no outer spaces."""
    schema = {str(index): pl.String for index in range(len(header))}
    body = "".join(text.split("\n", header_line)[header_line:]).rstrip("\n")
    frame = None
    if body and f'{separator} "' not in body:
        with contextlib.suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
    # Polars pads a short row silently, refuses a quote inside a cell, and cannot name the line at fault.
    if frame is None or (len(header) > 1 and frame[:, -1].has_nulls()):
        rows = _checked_rows(text.rstrip("\n"), separator, header_line, header)
        if frame is None:
            frame = pl.DataFrame(list(rows), schema, orient="row")
        else:
            for _ in rows:
                pass
    return frame.select(pl.all().fill_null("").str.strip_chars())


def _checked_rows(text: str, separator: str, header_line: int, header: list[str]) -> Iterator[list[str]]:
    named, previous_line = _width(header), header_line
    for line, cells in _rows(f'{text}\n"{_END}"', separator, blank_too=True):
        if cells == [_END]:
            return
        if line > header_line:
            if cells and _END in cells[-1]:
                break
            if (len(cells) < named and _width(cells)) or _width(cells) > len(header):
                raise GlassnetError(
                    f"line {line} has {counted(len(cells), 'cell')}, but the header has {named}; mend or remove"
                    f" that line, and put quotes around any text that contains {separator!r}"
                )
            yield (cells + [""] * len(header))[: len(header)]
            previous_line = line
    raise GlassnetError(f"a quote that opens after line {previous_line} is never closed")


def _ends_in_totals(frame: pl.DataFrame) -> bool:
    if len(frame) < 3:
        return False
    last = frame.row(-1)
    label = next((index for index, cell in enumerate(last) if cell), 0)
    rest = Spelt.read(list(last[label + 1 :]))
    is_unique = (frame[:, label] == last[label]).sum() == 1
    return bool(
        _TOTALS.fullmatch(last[label].lower()) and is_unique and rest.is_number.any() and not rest.is_word.any()
    )


def _column(name: str, cells: pl.Series, keep_text: bool) -> Column:
    """Plainly written numbers are converted here, because Polars is quick. Anything doubtful stays text."""
    if not keep_text:
        present = cells.set(cells.is_in(MISSING), None)
        numbers = present.cast(pl.Float64, strict=False)
        if numbers.null_count() == present.null_count() and not present.str.contains(r"^0\d").any():
            whole = present.cast(pl.Int64, strict=False)
            if whole.null_count() == present.null_count():
                return Column(name, whole.to_numpy())
            if not present.str.contains(r"^[-+]?(\d+|[1-9]\d{0,2}\.\d{3})$").all():  # 3.750 may be thousands
                return Column(name, numbers.to_numpy())
    return Column.of_text(name, cells.to_list())
