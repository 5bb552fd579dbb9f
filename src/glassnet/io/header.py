"""Which of a file's first rows begins the table, and whether that row names the columns."""

from collections import Counter

import numpy as np

from glassnet.errors import GlassnetError
from glassnet.io.dates import date_share
from glassnet.io.numbers import ParsedNumbers
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import is_missing_value, normalize
from glassnet.io.tokens import Row

_MOST_NOTES, _JUDGED_COLUMNS, _JUDGED_CELLS = 30, 60, 20
_YEARS = range(1800, 2101)


def find_start(rows: list[Row], options: ReadOptions) -> tuple[int, bool]:
    """The place of the table's first row, and whether it is a header."""
    usual, _ = max(Counter(row.width for row in rows).items(), key=lambda pair: pair[::-1])
    first = next(index for index, row in enumerate(rows) if row.width >= usual)  # titles and notes are narrower
    if not options.no_header:
        if (known := _known_header(rows[: first + _MOST_NOTES], first, usual, options)) is not None:
            return known, True
        if (later := _header_under_notes(rows, first, usual)) is not None:
            return later, True
        if _is_header(rows[first:], options):
            return first, True
    start = first
    while start and _belongs(rows[start - 1], rows[first]):  # a row that ends in gaps, or a header that lacks a name
        start -= 1
    return start, not options.no_header and start < first and _is_header(rows[start:], options)


def _belongs(row: Row, full: Row) -> bool:
    if len(row.cells) == len(full.cells):
        return row.width > 1 or _share_of_values(row.cells[:1]) > 0
    return row.width > full.width / 2


def _known_header(rows: list[Row], first: int, usual: int, options: ReadOptions) -> int | None:
    """The row with most of the names that are expected. Numbers count only at the top, since data has them too."""
    keys = {normalize(name) for name in options.expected_names}

    def matches(index: int, row: Row) -> int:
        found = keys.intersection(map(normalize, row.cells)) if keys and row.width > usual / 2 else set()
        if ParsedNumbers.read(sorted(found)[-_JUDGED_COLUMNS:]).is_number.all():
            return len(found) * (index <= first and 2 * len(found) > len(keys))
        return len(found) * (row.width >= usual or len(found) > 1)

    counts = [matches(*pair) for pair in enumerate(rows)]
    return counts.index(max(counts)) if any(counts) else None


def _header_under_notes(rows: list[Row], first: int, usual: int) -> int | None:
    """A note may be as wide as the table, by its commas. But something sets it apart from the header."""
    for index in range(first + 1, min(len(rows) - 1, first + _MOST_NOTES)):
        above, row, votes = rows[index - 1], rows[index], _votes(rows[index:])
        if votes["value"] or votes["seen"]:
            break
        is_apart = row.line > above.line + 1 or len(above.cells) != len(row.cells) or above.cells[0].startswith("#")
        if votes["word"] and row.width >= usual and is_apart:
            return index
    return None


def _votes(rows: list[Row]) -> Counter[str]:
    """What the first row's cells are to the columns below them.

    Over numbers or dates, each is a "value" or a "word". Over text that repeats, it is "seen" there or "new".
    """
    [first, *others], votes = (row.cells for row in rows), Counter[str]()
    others = [cells for cells in others if cells != first]  # files that were joined repeat their header
    for place in {*range(len(first))[:_JUDGED_COLUMNS], *range(len(first))[-_JUDGED_COLUMNS:]}:
        cell, below = first[place], [cells[place] for cells in others if place < len(cells)]
        below = [each for each in below if not is_missing_value(each)]
        if is_missing_value(cell):
            continue
        if _share_of_values(below[-_JUDGED_CELLS:] or [cell]) > 0.7:
            votes["value" if _share_of_values([cell]) else "word"] += 1
        elif cell in below or 0 < len(set(below)) <= len(below) / 3:
            votes["seen" if cell in below else "new"] += 1
    return votes


def _share_of_values(cells: list[str]) -> float:
    return float(ParsedNumbers.read(cells).is_number.mean()) or date_share(cells)


def _is_header(rows: list[Row], options: ReadOptions) -> bool:
    first, votes = rows[0], _votes(rows)
    if votes["word"] >= max(1, votes["value"]):
        return True
    if (
        2 * (votes["value"] + (known := sum(normalize(cell) in options.known_categories for cell in first.cells)))
        > first.width
        and known
    ):
        return False
    if not votes["value"] and votes["seen"] <= votes["new"]:
        return True
    for_header, for_data = votes["word"] + votes["new"], votes["value"] + votes["seen"]
    if len(rows) > 1 and _counts_up(first) and not _counts_up(rows[1]):  # such as years, or pandas's 0, 1, 2
        numbered = [(at, cell) for at, cell in enumerate(first.cells) if cell.isdecimal()]
        if for_header or not all(any(row.cells[at : at + 1] == [cell] for row in rows[1:]) for at, cell in numbered):
            return True
        if len(numbered) < 3:
            return False
    elif not for_header or (not votes["word"] and votes["seen"] and for_data >= 3 * for_header):
        return False
    raise GlassnetError(
        f"line {first.line} may be a header or data; say which with --header {first.line} or --no-header"
    )


def _counts_up(row: Row) -> bool:
    numbers = ParsedNumbers.read(row.cells).point
    numbers = numbers[np.isfinite(numbers)]
    steps = np.unique(np.diff(numbers))
    if not len(steps) or steps[0] <= 0 or (numbers % 1).any():
        return False
    are_years = numbers[0] >= _YEARS.start and numbers[-1] < _YEARS.stop
    return bool(
        are_years
        or (len(steps) == 1 and (len(numbers) > 3 or (steps[0] == 1 and (numbers[0] <= 1 or len(numbers) > 2))))
    )
