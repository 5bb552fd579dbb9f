"""The table in a text file: its separator, its first row and its columns."""

import contextlib
import re
from collections import Counter
from dataclasses import dataclass

import polars as pl

from glassnet.errors import GlassnetError, Notify, counted
from glassnet.io.dates import date_share
from glassnet.io.extras import data_rows, without_notes
from glassnet.io.header import find_start
from glassnet.io.numbers import ParsedNumbers
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import check_names, numbered_name, tidy
from glassnet.io.tokens import LongCellError, Row, body_of, first_rows, tokenise

_SEPARATORS = "\t;|,"  # a tie goes to the first, since commas also turn up inside numbers and names
_PLAIN_QUOTE = "\ufffe"  # no character; it stands in for quotes that are only text
_WORD = re.compile(r'"[^"\n]*"|\S+')


@dataclass(frozen=True)
class Layout:
    """What the top of a file showed, which is all that its later rows need."""

    options: ReadOptions
    separator: str
    is_lined_up: bool
    start: Row
    has_header: bool
    names: dict[int, str]  # by the place in a row, of the columns that are in use
    file_format: dict[str, str]

    def read_more(self, text: str, lines_above: int, is_last: bool, notify: Notify) -> RawTable:
        text = _regular(text, self.options, self.is_lined_up)
        text = without_notes(text, self.separator, notify) if is_last and self.start.width > 1 else text
        frame = tokenise(text.rstrip("\n"), lines_above, self.separator, self.start, self.options, notify)
        frame = data_rows(frame, self.start, self.has_header, self.options, notify, is_first=False, is_last=is_last)
        if strays := [at for at in range(frame.width) if at not in self.names and _filled(frame, at)]:
            raise GlassnetError(
                f"column {strays[0] + 1} has no name and begins empty, but has values after line {lines_above};"
                " give it a name in a header, or remove them"
            )
        return self.cells(frame)

    def cells(self, frame: pl.DataFrame) -> RawTable:
        columns = [frame[:, at] for at in self.names]
        if self.options.quotes == "text":
            columns = [cells.str.replace_all(_PLAIN_QUOTE, '"', literal=True) for cells in columns]
        names, empty = list(self.names.values()), 0 if self.has_header else frame.width - len(columns)
        return RawTable(names, columns, self.options, self.file_format, self.separator, self.has_header, empty)


def read_delimited(text: str, options: ReadOptions, notify: Notify, is_last: bool = True) -> tuple[RawTable, Layout]:
    """A file's whole text, or its first part."""
    declared = re.match(r'"?sep=(.)"?.*\n', text, re.IGNORECASE)  # Excel's way to name the separator
    if declared:
        text = text[declared.end() - 1 :]  # the line end stays, so that line numbers are still the file's
    text = _regular(text, options, is_lined_up=False)
    separator = options.delimiter or (declared[1] if declared else _separator(text))
    if separator in '"\n' or not separator.isascii():
        raise GlassnetError(f"{separator!r} cannot separate cells; name the --separator")
    file_format = {"separator": {"\t": "tab", " ": "spaces"}.get(separator, separator)}
    if is_lined_up := separator == " ":
        text, separator = _regular(text.removeprefix("# "), options, is_lined_up), "\t"  # NumPy marks a header so
    text = _with_name_for_row_names(text, separator)
    start, has_header = _start(text, separator, options, notify)
    text = without_notes(text, separator, notify) if is_last and start.width > 1 else text
    frame = tokenise(*body_of(text, start, has_header), separator, start, options, notify)
    if has_header and not options.is_workbook and _spills_over(frame, start):
        start = Row(start.line, start.cells[: start.width])
        frame = tokenise(*body_of(text, start, has_header), separator, start, options, notify)
    frame = data_rows(frame, start, has_header, options, notify, is_first=True, is_last=is_last)
    file_format["header"] = f"line {start.line}" if has_header else "none"
    layout = Layout(options, separator, is_lined_up, start, has_header, _names(frame, start, has_header), file_format)
    return layout.cells(frame), layout


def _regular(text: str, options: ReadOptions, is_lined_up: bool) -> str:
    text = text.replace('"', _PLAIN_QUOTE) if options.quotes == "text" else text
    return "\n".join("\t".join(_WORD.findall(line)) for line in text.split("\n")) if is_lined_up else text


def _names(frame: pl.DataFrame, start: Row, has_header: bool) -> dict[int, str]:
    if not has_header:
        width = next((at + 1 for at in reversed(range(frame.width)) if _filled(frame, at)), 0)
        return {at: numbered_name(at + 1) for at in range(width)}
    given = [tidy(cell).replace(_PLAIN_QUOTE, '"') for cell in start.cells]
    used = [at for at, name in enumerate(given) if name or _filled(frame, at)]
    names = {at: given[at] or f"Unnamed: {place}" for place, at in enumerate(used)}  # as pandas does
    check_names(list(names.values()), f", or if line {start.line} is data, pass --no-header")
    return names


def _filled(frame: pl.DataFrame, at: int) -> int:
    return int((frame[:, at] != "").sum())


def _spills_over(frame: pl.DataFrame, header: Row) -> bool:
    """Whether a few rows run on into the empty cell that a trailing separator makes."""
    return header.width < frame.width and 0 < _filled(frame, header.width) <= max(1, len(frame) / 20) < len(frame)


def _separator(text: str) -> str:
    shares = {candidate: _regularity(text, candidate) for candidate in _SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    return " " if (best == "\t" or shares[best] < 0.5) and _is_lined_up(text, shares["\t"] == 1) else best


def _regularity(text: str, separator: str) -> float:
    """The share of the first rows that the separator cuts into the usual number of cells."""
    lengths = []
    with contextlib.suppress(LongCellError):
        lengths = [len(row.cells) for row in first_rows(text, separator)]
    usual, count = max(Counter(lengths).items(), key=lambda pair: pair[::-1], default=(0, 0))
    return count / len(lengths) if usual > 1 else 0.0


def _is_lined_up(text: str, has_regular_tabs: bool) -> bool:
    """Many teaching data sets are numbers that are lined up with spaces, or with spaces and tabs."""
    lines = [line for line in (text[:100_000] + "\n" * (len(text) < 100_000)).split("\n")[:-1] if line.strip()]
    if not lines or date_share(lines[-1:]):
        return False
    *counts, usual = (len(_WORD.findall(line)) for line in lines)
    first_cell = _WORD.findall(lines[-1].split("\t")[0] if has_regular_tabs else lines[-1])
    numbers = int(ParsedNumbers.read(first_cell).is_number.sum())
    is_regular = set(counts[1:]) <= {usual} and all(abs(count - usual) <= (usual > 2) for count in counts[:1])
    return is_regular and numbers >= max(3 if has_regular_tabs else 2, len(first_cell) / 4)


def _with_name_for_row_names(text: str, separator: str) -> str:
    """R's `write.table` leaves it out of a header whose names are all in quotes."""
    if text.startswith('"') and len(rows := first_rows(text, separator)) > 1:
        is_short = {len(row.cells) for row in rows[1:]} == {len(rows[0].cells) + 1} and rows[1].cells[-1] != ""
        if is_short and len({row.cells[0] for row in rows[1:]}) == len(rows) - 1 and rows[0].width > 1:
            return separator + text
    return text


def _start(text: str, separator: str, options: ReadOptions, notify: Notify) -> tuple[Row, bool]:
    """The table's first row, and whether it is a header."""
    sample = first_rows(text, separator, options.header or 1)
    if not sample:
        raise GlassnetError(
            f"there is nothing from line {options.header} on" if options.header else "the file is empty"
        )
    if options.header:
        return sample[0], True
    above, has_header = find_start(sample, options)
    if above:
        notify(f"Skipped {counted(above, 'line')} above the {'header' if has_header else 'table'}.")
    if not has_header and not options.no_header:
        line = sample[above].line
        notify(f"Line {line} is data, so the columns are numbered. If it is a header, pass --header {line}.")
    return sample[above], has_header
