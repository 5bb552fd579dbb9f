"""Points from a user's own CSV file: first what its columns could be, and then the chosen ones as points."""

import base64
import io
import re
from itertools import islice
from typing import Any, TypedDict

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError, Notify, counted, ignore
from glassnet.io.csv_rows import checked_rows, find_table, lines_above_body
from glassnet.io.files import OtherEncodingError, detect_encoding
from glassnet.io.header import TOTALS_LABEL, drop_footnotes
from glassnet.io.numbers import ParsedNumbers, common_unit
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import FEWEST_IN_BULK, MISSING, case_matters, normalize, numbered_name, tidy
from glassnet.io.utf8 import to_utf8
from glassnet.lab.datasets import MOST_POINTS

_MOST_COLUMNS = 200
_TOO_WIDE = f"it has more than {_MOST_COLUMNS} columns; save a copy with a line for each point, and fewer columns"
_MOST_CLASSES = 3
_FEWEST_FOR_VALIDATION = 20  # points
_EXTENT = 2.8  # of the scaled values, on either side of 0


class Column(TypedDict):
    """None in a list is a missing value."""

    name: str
    numbers: list[float | None] | None  # if it can be an input or a numeric target
    classes: list[str] | None  # if it has two or three
    labels: list[int | None] | None  # each row's place in `classes`


def csv_columns(name: str, content: str) -> dict[str, Any]:
    """Read a file, which is given in base64. Return the columns that are of use, and notices about the rest."""
    notices: list[str] = []
    try:
        text = _decoded(base64.b64decode(content), notices.append)
        names, rows, delimiter = _read_table(text, notices.append)
        columns = _useful_columns(names, _sampled(rows, notices.append), delimiter, notices.append)
    except GlassnetError as error:
        raise GlassnetError(f"{name}: {error}") from None
    return {"columns": columns, "notices": notices}


def csv_points(x: Column, y: Column, classes: Column | None = None) -> dict[str, Any]:
    """Return the page's points. With `classes`, x and y are both inputs; without, y is a curve's target."""
    chosen = [x, y, classes] if classes else [x, y]
    if any(chosen.count(column) > 1 for column in chosen):
        raise GlassnetError("one column is chosen twice; choose a different one for each")
    labels = classes["labels"] if classes else [0] * len(x["numbers"] or [])
    table = np.array([x["numbers"], y["numbers"], labels], float).T
    points = table[~np.isnan(table).any(axis=1)]
    if len(points) < 2:
        raise GlassnetError("fewer than two rows have a value in each of those columns; choose others")

    notices = [f"{counted(len(points), 'point')}."]
    if len(points) < len(table):
        notices.append(f"Left out {counted(len(table) - len(points), 'row')} with a missing value.")
    ranges = [_describe_range(column["name"], values) for column, values in zip([x, y], points.T, strict=False)]
    notices.append(f"{' and '.join(ranges)} are scaled to run from −{_EXTENT} to {_EXTENT}.")

    points = np.random.default_rng(0).permutation(points)
    n_validation = len(points) // 4 if len(points) >= _FEWEST_FOR_VALIDATION else 0
    rows = zip(_scaled(points[:, 0]), _scaled(points[:, 1]), points[:, 2].astype(int).tolist(), strict=True)
    return {
        "data": "own" if classes else "curve",
        "points": [[*row, int(index < n_validation)] for index, row in enumerate(rows)],
        "names": [x["name"], y["name"], *((classes and classes["classes"]) or [])],
        "notice": " ".join(notices),
    }


def _decoded(data: bytes, notify: Notify) -> bytes:
    try:
        try:
            encoding = detect_encoding(data)
        except OtherEncodingError as error:  # only names depend on it, and the user sees those
            encoding = error.likeliest
            notify(f"The text was read as {encoding}. If names look wrong, save the file as UTF-8.")
        return to_utf8(data, encoding)
    except UnicodeError:
        raise GlassnetError("this is not a CSV file; open it in a spreadsheet, and save it as CSV in UTF-8") from None


def _read_table(text: bytes, notify: Notify) -> tuple[list[str], list[list[str]], str]:
    """Return the columns' names, the rows and the delimiter."""
    longest_line = max(text.split(b"\n"), key=len)
    if len(re.split(rb"[\s;|,]", longest_line)) >= FEWEST_IN_BULK:  # so many cells are parsed with Polars
        raise GlassnetError(_TOO_WIDE)
    try:
        table = find_table(text, ReadOptions(), ignore)
        lines_above = lines_above_body(table.first_row, table.has_header)
        lines = io.BytesIO(drop_footnotes(table.text, table.delimiter, notify))
        body = memoryview(b"".join(islice(lines, lines_above, None)))
        rows = list(checked_rows(body, lines_above, table.delimiter, table.first_row, None, notify))
    except GlassnetError as error:  # whose cure would name options that the page does not have
        cause = str(error).partition("; ")[0]
        raise GlassnetError(f"{cause}; the lab needs one line of names, and then a line for each point") from None

    header = [tidy(cell) if table.has_header else "" for cell in table.first_row.cells]
    if len(header) > _MOST_COLUMNS:
        raise GlassnetError(_TOO_WIDE)
    rows = [row for row in rows if "".join(row).strip()]
    if table.has_header:  # which files that were joined repeat
        rows = [row for row in rows if tidy(row[0]) != header[0] or list(map(tidy, row)) != header]
    if not rows:
        raise GlassnetError("it has no rows of data; choose another file")
    _drop_totals(rows, notify)
    names = [name or numbered_name(position) for position, name in enumerate(header, 1)]
    return names, rows, table.delimiter


def _drop_totals(rows: list[list[str]], notify: Notify) -> None:
    """Remove any last rows that begin with a word such as "Total", which is no category of its column."""
    while len(rows) > 2:
        position, word = next((position, cell) for position, cell in enumerate(rows[-1]) if cell.strip())
        if not TOTALS_LABEL.fullmatch(normalize(word)) or any(row[position] == word for row in rows[:-1]):
            return
        rows.pop()
        notify(f"Left out the row {word!r}.")


def _sampled(rows: list[list[str]], notify: Notify) -> list[list[str]]:
    if len(rows) <= MOST_POINTS:
        return rows
    notify(f"Took {MOST_POINTS:,} of the {len(rows):,} rows at random.")
    chosen = np.random.default_rng(0).choice(len(rows), MOST_POINTS, replace=False)
    return [rows[index] for index in chosen]


def _useful_columns(names: list[str], rows: list[list[str]], delimiter: str, notify: Notify) -> list[Column]:
    all_cells = [list(map(tidy, cells)) for cells in zip(*rows, strict=True)]
    all_parsed = list(map(_parsed, all_cells))
    marks = {mark for parsed in all_parsed if parsed for mark in parsed.marks_shown()}
    if not marks and delimiter == ",":
        marks = {"."}
    decimal = marks.pop() if len(marks) == 1 else None

    columns: list[Column] = []
    refusals = []
    for name, cells, parsed in zip(names, all_cells, all_parsed, strict=True):
        numbers = None
        try:
            numbers = _numbers(name, parsed, decimal) if parsed else None
        except GlassnetError as error:
            refusals.append(str(error).partition("; ")[0])
        classes, labels = _classes(cells)
        if numbers or classes:
            columns.append({"name": name, "numbers": numbers, "classes": classes, "labels": labels})

    n_numeric = sum(column["numbers"] is not None for column in columns)
    if n_numeric < 2:
        cause = refusals[0] if refusals else f"it has {counted(n_numeric, 'column')} of numbers that vary"
        raise GlassnetError(f"{cause}; the lab needs two columns of plain numbers")
    for refusal in refusals:
        notify(f"A column is left out: {refusal}.")
    return columns


def _parsed(cells: list[str]) -> ParsedNumbers | None:
    """Return a column's numbers, without their unit, or None if many of its cells are words."""
    unit = common_unit(cells)
    parsed = ParsedNumbers.read([cell.removesuffix(unit) for cell in cells])
    return parsed if parsed.is_number.sum() > 4 * parsed.is_invalid.sum() else None


def _numbers(name: str, parsed: ParsedNumbers, decimal: str | None) -> list[float | None] | None:
    """Return a column's values, or None if they are all the same. A stray word or an infinity counts as missing."""
    values = parsed.values(name, decimal)
    is_finite = np.isfinite(values)
    if len(set(values[is_finite])) < 2:
        return None
    return [value if is_kept else None for value, is_kept in zip(values.tolist(), is_finite, strict=True)]


def _classes(cells: list[str]) -> tuple[list[str], list[int | None]] | tuple[None, None]:
    """Return a column's classes in order and each row's label, or None twice if it has too few or too many."""
    keep_case = case_matters(cells)
    keys = [None if cell in MISSING else normalize(cell, keep_case) for cell in cells]
    first_spellings: dict[str, str] = {}
    for key, cell in zip(keys, cells, strict=True):
        if key is not None:
            first_spellings.setdefault(key, cell)
    if not 2 <= len(first_spellings) <= _MOST_CLASSES:
        return None, None
    ordered = sorted(first_spellings)
    labels = [None if key is None else ordered.index(key) for key in keys]
    return [first_spellings[key] for key in ordered], labels


def _describe_range(name: str, values: Array) -> str:
    if values.min() == values.max():
        raise GlassnetError(f"{name!r} is the same in every row that has all of those columns; choose others")
    return f"{name} ({values.min():g} to {values.max():g})"


def _scaled(values: Array) -> list[float]:
    values = values / np.abs(values).max()  # or the range of the largest floats would overflow
    fractions = (values - values.min()) / np.ptp(values)
    return [round(value, 2) + 0.0 for value in (_EXTENT * (2 * fractions - 1)).tolist()]  # adding 0 turns −0 into 0
