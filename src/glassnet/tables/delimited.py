"""Cutting a text file into cells: its separator, and which lines are the table."""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from glassnet import limits
from glassnet.errors import GlassnetError, counted
from glassnet.tables.cells import Cells
from glassnet.tables.extras import data_rows
from glassnet.tables.header import Row, find_start
from glassnet.tables.hints import NO_HEADER, Hints
from glassnet.tables.numbers import Spelt
from glassnet.tables.table import Notify, check_names, numbered_name
from glassnet.tables.text import tidy

_SEPARATORS = "\t;|,"  # a tie goes to the first, since commas also turn up inside numbers and names
_SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_SAMPLED = 1000, 100_000, 10
_TAIL = 5000  # characters in which to look for notes
_END = "\uffff"  # no character; as an added last row, it shows whether a quote was left open


def read_delimited(text: str, hints: Hints, notify: Notify) -> Cells:
    declared = re.match(r'"?sep=(.)"?.*\n', text, re.IGNORECASE)  # Excel's way to name the separator
    if declared:
        text = text[declared.end() - 1 :]  # the line end stays, so that line numbers are still the file's
    separator = hints.separator or (declared[1] if declared else _separator(text))
    if separator in '"\n':
        raise GlassnetError(f"{separator!r} cannot separate cells; name the --separator")
    facts = {"separator": {"\t": "tab", " ": "spaces"}.get(separator, separator)}
    if separator == " ":
        text, separator = re.sub(r'("[^"]*")|(?<=\S)[ \t]+(?=\S)', lambda run: run[1] or "\t", text), "\t"
    start, header = _start(text, separator, hints, notify)
    names = [tidy(cell) for cell in start.cells] if header else []
    if start.width > 2:
        text = _without_notes(text, separator, notify)
    frame = data_rows(_tokenise(text, separator, start, header, hints.ragged, notify), start, header, hints, notify)
    if header:
        used = [at for at, name in enumerate(names) if name or _is_used(frame, at)]
        named = [(names[at] or f"Unnamed: {place}", frame[:, at]) for place, at in enumerate(used)]  # as pandas does
    else:
        width = next((at + 1 for at in reversed(range(frame.width)) if _is_used(frame, at)), 0)
        named = [(numbered_name(at + 1), frame[:, at]) for at in range(width)]
    check_names([name for name, _ in named])
    facts["header"] = f"line {start.line}" if header else "none"
    return Cells([cells.alias(name) for name, cells in named], hints, facts, separator, header)


def _is_used(frame: pl.DataFrame, at: int) -> bool:
    return bool((frame[:, at] != "").any())


def _separator(text: str) -> str:
    shares = {candidate: _regularity(text, candidate) for candidate in _SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    if shares[best] < (1 if best == "\t" else 0.5):  # many teaching data sets line numbers up with spaces and tabs
        lines = [line.split() for line in text[:20_000].split("\n")[:-1] if line.strip()]
        if len(set(map(len, lines))) == 1 and len(lines[0]) > 2 and Spelt.read(lines[-1]).is_number.mean() > 0.5:
            return " "
    return best


def _regularity(text: str, separator: str) -> float:
    """The share of the first rows that the separator cuts into the usual number of cells."""
    lengths = []
    with contextlib.suppress(_OpenQuoteError):
        lengths = [len(row.cells) for row in _sample(text, separator)]
    usual, count = max(Counter(lengths).items(), key=lambda pair: pair[::-1], default=(0, 0))
    return count / len(lengths) if usual > 1 else 0.0


class _OpenQuoteError(GlassnetError):
    """Or the wrong separator is being tried."""


def _rows(text: str, separator: str) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        for line in re.finditer(r"[^\n]*\n|[^\n]+", text):
            limits.COLUMNS.check(text.count(separator, *line.span()) + 1, "a line")
            yield line[0]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        yield from (Row(reader.line_num, cells) for cells in reader)
    except csv.Error:
        raise _OpenQuoteError(
            f"a cell that reaches line {reader.line_num} has over {csv.field_size_limit():,} characters;"
            " close any quote that is left open, or shorten it"
        ) from None


def _sample(text: str, separator: str, first_line: int = 1) -> list[Row]:
    """The first rows that are not blank."""
    rows, cells = list[Row](), 0
    for row in _rows(text, separator):
        if row.width and row.line >= first_line:
            rows.append(row)
            cells += len(row.cells)
            if len(rows) >= (_FEWEST_SAMPLED if cells > _SAMPLE_CELLS else _SAMPLE_ROWS):
                break
    return rows


def _start(text: str, separator: str, hints: Hints, notify: Notify) -> tuple[Row, bool]:
    """The table's first row, and whether it is a header."""
    sample = _sample(text, separator, hints.header or 1)
    if not sample:
        raise GlassnetError(f"there is nothing from line {hints.header} on" if hints.header else "the file is empty")
    if hints.header:
        return sample[0], True
    above, has_header = find_start(sample, hints.names, is_data=hints.header == NO_HEADER)
    if above:
        notify(f"Skipped {counted(above, 'line')} above the {'header' if has_header else 'table'}.")
    if not has_header and hints.header is None:
        notify(f"Line {sample[above].line} is data, so the columns are numbered. If it is a header, pass --header.")
    return sample[above], has_header


def _without_notes(text: str, separator: str, notify: Notify) -> str:
    """Notes follow a blank row, and are a few words in the first cell."""
    lines, end, notes, cut = text[-_TAIL:].rstrip("\n").split("\n")[1:], len(text.rstrip("\n")), 0, (0, 0)
    for line in reversed(lines):
        row, end = next(_rows(line + "\n", separator)), end - len(line) - 1
        if row.width > 1 or line.count('"') % 2 or (row.width and not re.search(r"[^\W\d]{2}[ :]", row.cells[0])):
            break
        notes += row.width
        cut = cut if row.width else (notes, end)
    if cut[0]:
        notify(f"Skipped {counted(cut[0], 'line')} of notes under the table.")
    return text[: cut[1]] if cut[0] else text


def _tokenise(
    text: str, separator: str, start: Row, is_header: bool, ragged: str | None, notify: Notify
) -> pl.DataFrame:
    """Every cell of the table but its header, as text with no outer spaces."""
    schema = {str(index): pl.String for index in range(len(start.cells))}
    above = start.line if is_header else start.line - 1 - sum(cell.count("\n") for cell in start.cells)
    body = "".join(text.split("\n", above)[above:]).rstrip("\n")
    limits.CELLS.check(body.count("\n") * len(schema), "it")
    frame = None
    if body and f'{separator} "' not in body and ragged != "skip":
        with contextlib.suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
    # Polars pads a short row silently, refuses a quote inside a cell, and cannot name the line at fault.
    if frame is None or (len(schema) > 1 and frame[:, -1].has_nulls()):
        rows = _checked_rows(body, separator, above, start, ragged, notify)
        if frame is None:
            frame = pl.DataFrame(list(rows), schema, orient="row")
        else:
            for _ in rows:
                pass
    return frame.select(pl.all().fill_null("").str.strip_chars())


def _checked_rows(
    body: str, separator: str, above: int, start: Row, ragged: str | None, notify: Notify
) -> Iterator[list[str]]:
    named, width, previous_line, odd_lines = start.width, len(start.cells), above, []
    for row in _rows("\n" * above + body + "\n" * bool(body) + f'"{_END}"', separator):
        line, cells = row
        if cells == [_END]:
            break
        if line <= above:
            continue
        if cells and _END in cells[-1]:
            raise GlassnetError(f"a quote that opens after line {previous_line} is never closed; close or remove it")
        previous_line, is_short = line, len(cells) < named and row.width > 0
        if is_short or row.width > width:
            odd_lines.append(line)
            if ragged == "skip":
                continue
            if not (is_short and ragged == "pad"):
                cure = (
                    "--ragged pad fills it with gaps" if is_short else f"put quotes around text that has {separator!r}"
                )
                raise GlassnetError(
                    f"line {line} has {counted(len(cells), 'cell')}, but line {start.line} has {named}; mend it, or"
                    f" {cure}, or --ragged skip leaves it out"
                )
        yield (cells + [""] * width)[:width]
    if odd_lines:
        done = "Skipped" if ragged == "skip" else "Filled up"
        notify(f"{done} {counted(len(odd_lines), 'ragged line')}, the first being line {odd_lines[0]}.")
