"""Which of a file's first rows begins the table, and whether that row names the columns."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from glassnet.errors import GlassnetError
from glassnet.tables.dates import date_share
from glassnet.tables.numbers import Spelt
from glassnet.tables.text import is_missing_value, key

_MOST_NOTES, _JUDGED_COLUMNS, _JUDGED_CELLS = 30, 60, 20


class Row(NamedTuple):
    line: int  # its last
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last that holds something."""
        return next((count for count in range(len(self.cells), 0, -1) if self.cells[count - 1].strip()), 0)


def find_start(rows: list[Row], names: Collection[str], is_data: bool) -> tuple[int, bool]:
    """The place of the table's first row, and whether it is a header. `names` are columns that it should have."""
    usual, _ = max(Counter(row.width for row in rows).items(), key=lambda pair: pair[::-1])
    first = next(index for index, row in enumerate(rows) if row.width >= usual)  # titles and notes are narrower
    if first and rows[first - 1].width > usual / 2 and Spelt.read(rows[first].cells).is_number.mean() > 0.25:
        first -= 1  # that was data already, under a header that lacks a name or a row that ends in gaps
    if is_data:
        return first, False
    keys = {key(name) for name in names}
    matches = [
        _matches(row, keys) * (row.width >= rows[first].width or row.width >= usual) for row in rows[:_MOST_NOTES]
    ]
    if any(matches):
        return matches.index(max(matches)), True
    for index in range(first + 1, min(len(rows) - 1, _MOST_NOTES)):  # a note may be as wide, by its commas
        above, row, votes = rows[index - 1], rows[index], _votes(rows[index:])
        if votes["value"] or votes["seen"]:
            break
        is_apart = row.line > above.line + 1 or len(above.cells) != len(row.cells) or above.cells[0].startswith("#")
        if votes["word"] and row.width >= usual and is_apart:
            return index, True
    return first, _is_header(rows[first:])


def _matches(row: Row, keys: set[str]) -> int:
    found = keys.intersection(map(key, row.cells)) if keys else set()
    is_numbers = Spelt.read(list(found)[:_JUDGED_COLUMNS]).is_number.all()  # which may be positions, or data by chance
    return 0 if is_numbers and not (found == keys and len(keys) > 1) else len(found)


def _votes(rows: list[Row]) -> Counter[str]:
    """What the first row's cells are to the columns below them.

    Over numbers or dates, each is a "value" or a "word". Over text that repeats, it is "seen" there or "new".
    """
    [first, *others], votes = (row.cells for row in rows), Counter[str]()
    others = [cells for cells in others if cells != first]  # files that were joined repeat their header
    for place in {*range(len(first))[:_JUDGED_COLUMNS], *range(len(first))[-_JUDGED_COLUMNS:]}:
        cell, below = first[place], [cells[place] for cells in others if place < len(cells)]
        below = [each for each in below if not is_missing_value(each)]
        if is_missing_value(cell) or not below:
            continue
        if _share_of_values(below[-_JUDGED_CELLS:]) > 0.7:
            votes["value" if _share_of_values([cell]) else "word"] += 1
        elif cell in below or len(set(below)) <= len(below) / 3:
            votes["seen" if cell in below else "new"] += 1
    return votes


def _share_of_values(cells: list[str]) -> float:
    return float(Spelt.read(cells).is_number.mean()) or date_share(cells)


def _is_header(rows: list[Row]) -> bool:
    first, votes = rows[0], _votes(rows)
    if len(rows) == 1:
        return _share_of_values(first.cells) == 0
    for_header, for_data = votes["word"] + votes["new"], votes["value"] + votes["seen"]
    if votes["word"] >= max(1, votes["value"]) or (not votes["value"] and votes["seen"] <= first.width / 2):
        return True
    if _counts_up(first) and not _counts_up(rows[1]):  # such as years, or pandas's 0, 1, 2
        numbered = [(place, cell) for place, cell in enumerate(first.cells) if cell.isdecimal()]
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
    numbers = Spelt.read(row.cells).point
    numbers = numbers[np.isfinite(numbers)]
    steps = np.unique(np.diff(numbers))
    return bool(len(steps) == 1 and not (numbers % 1).any() and (steps[0] == 1 or (steps[0] > 0 and len(numbers) > 3)))
