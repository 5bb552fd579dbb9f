"""Which of a file's lines are its table: the header and the data, without titles, units, totals and footnotes.

The lab finds a header with this too, so importing it must not import Polars.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import filterfalse, islice, zip_longest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.errors import CountedNotice, GlassnetError, Notify, counted, listed
from glassnet.io.dates import date_share
from glassnet.io.numbers import ParsedNumbers
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import MISSING, is_missing_value, normalize
from glassnet.io.utf8 import last_characters
from glassnet.options import as_typed

if TYPE_CHECKING:
    import polars as pl

_MOST_NOTES = 30  # rows between the first that is as wide as the table and the header
_VOTING_COLUMNS = 60  # at each end of a row
_VOTING_CELLS = 20  # of a column, which show whether it holds numbers or dates
_YEARS = range(1800, 2101)
_YEAR = re.compile(r"(\d{4})(\.0|[/–-]\d\d|[/–-]\d{4})?")  # or a season, such as 2023/24

_FOOTNOTE_CHARACTERS = 5000  # at the end of a file, in which to look for footnotes
_FOOTNOTE_BEGINS = re.compile(r"(sources?|notes?|quelle)\b.*:|[#*©]", re.IGNORECASE)
_PROSE = re.compile(r"[^\W\d]{2}[ :]")

_MEASUREMENT = re.compile(r"[<>≤≥~]|(?!10*[ ^/])\d")  # such as <5 or 39.1 mm, unlike the units 1/s and 1000 t

TOTALS_LABEL = re.compile(
    r"((grand |column )?(totals?|sum|average|mean)|summe|gesamt|totaal|totale|somme|合計|合计):?( \(.*\))?"
)
_AVERAGE_LABEL = re.compile("average|mean", re.IGNORECASE)
_MOST_TOTALS = 4  # rows under a table
_MANY_SUMMED = 20  # rows; no row of data is as large as so many others together


class Row(NamedTuple):
    line: int  # the number of its last line, from 1
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last that holds something."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width


# The header, and what stands above it


def find_first_row(rows: list[Row], options: ReadOptions, notify: Notify) -> tuple[Row, bool]:
    """Return the table's first row, and whether it is a header.

    `rows` are the file's first that are not blank, from the header's line on if the user gave that.
    """
    if options.header:
        if not rows:
            raise GlassnetError(f"there is nothing from line {options.header} on")
        return rows[0], True
    if not rows:
        raise GlassnetError("the file is empty")
    n_above, has_header = _find_start(rows, options)
    first_row = rows[n_above]
    if not options.no_header and (joined := _two_row_header(rows, n_above, has_header)):
        n_above, first_row = joined
        has_header = True
        notify(f"Joined the header's two rows, into the names {listed(first_row.cells, 4)}.")
    if n_above:
        notify(f"Skipped {counted(n_above, 'line')} above the {'header' if has_header else 'table'}.")
    if not has_header and not options.no_header:
        cure = f"If it is a header, pass {as_typed('header', first_row.line)}."
        notify(f"Line {first_row.line} is data, so the columns are numbered. {cure}")
    return first_row, has_header


def _find_start(rows: list[Row], options: ReadOptions) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether it is a header."""
    widths = Counter(row.width for row in rows)
    usual_width = max(widths, key=lambda width: (widths[width], width))
    first_full = next(index for index, row in enumerate(rows) if row.width >= usual_width)  # titles are narrower
    if not options.no_header:
        header = _header_with_expected_names(rows, first_full, usual_width, options)
        if header is None:
            header = _header_under_notes(rows, first_full, usual_width)
        if header is not None:
            return header, True
        if _is_header(rows[first_full:], options):
            return first_full, True

    start = first_full
    while start and _belongs_to_table(rows[start - 1], rows[first_full]):
        start -= 1
    if options.no_header or start == first_full:
        return start, False
    return start, _is_header(rows[start:], options)


def _belongs_to_table(row: Row, full_row: Row) -> bool:
    """Return whether a narrow row is no title, but data that ends in missing values or a header that lacks a name."""
    if len(row.cells) == len(full_row.cells):
        return row.width > 1 or _share_of_values(row.cells[:1]) > 0
    return row.width > full_row.width / 2


def _header_with_expected_names(rows: list[Row], first_full: int, usual_width: int, options: ReadOptions) -> int | None:
    """Return the index of the row that has most of the names that the caller expects, if any has some."""
    expected = {normalize(name) for name in options.expected_names}
    if not expected:
        return None
    best = None
    most_found = 0
    for index, row in enumerate(rows[: first_full + _MOST_NOTES]):
        if row.width <= usual_width / 2:
            continue
        found = expected.intersection(map(normalize, row.cells))
        if len(found) <= most_found:
            continue
        if ParsedNumbers.read(sorted(found)[-_VOTING_COLUMNS:]).is_number.all():  # which data may have too
            is_convincing = index <= first_full and len(found) > len(expected) / 2
        else:
            is_convincing = row.width >= usual_width or len(found) > 1
        if is_convincing:
            best = index
            most_found = len(found)
    return best


def _header_under_notes(rows: list[Row], first_full: int, usual_width: int) -> int | None:
    """Return the index of a header under notes that their commas make as wide as the table, if it is set apart."""
    for index in range(first_full + 1, min(len(rows) - 1, first_full + _MOST_NOTES)):
        votes = _votes(rows[index:])
        if votes["value"] or votes["recurring"]:
            return None
        above, row = rows[index - 1 : index + 1]
        is_apart = row.line > above.line + 1 or len(above.cells) != len(row.cells) or above.cells[0].startswith("#")
        if votes["word"] and row.width >= usual_width and is_apart:
            return index
    return None


def _two_row_header(rows: list[Row], start: int, has_header: bool) -> tuple[int, Row] | None:
    """Return the index of a header that has years under its names, and its two rows as one.

    `start` is where the table seemed to begin, which may be either row. It is an error if the years may be data.
    """
    first = rows[start]
    below = rows[start + 1 :]
    if has_header and len(below) > 1:
        second = below[0]
        has_only_years = _is_row_of_years(below, first)
        are_years_unlike_data = _differ_from_columns(below)
        if _has_spanning_name(first, second) and (has_only_years or (are_years_unlike_data and _has_no_value(second))):
            return start, _join(first, second)
        may_be_header = are_years_unlike_data and (has_only_years or _has_only_close_years(second))
        if may_be_header or _only_divides_names(below, first):
            raise GlassnetError(
                f"line {second.line} may be a second row of the header, or data; make the header one row, or if that"
                f" line is data, pass {as_typed('header', first.line)}"
            )
    names = [cell for cell in first.cells if cell.strip()]
    needs_more = not has_header or len(set(names)) < len(names)
    if start and needs_more and _is_row_of_years(rows[start:], rows[start - 1]) and _differ_from_columns(rows[start:]):
        return start - 1, _join(rows[start - 1], first)
    return None


def _is_year(cell: str) -> bool:
    year = _YEAR.fullmatch(cell.strip())
    return year is not None and int(year[1]) in _YEARS


def _has_no_value(row: Row) -> bool:
    """Return whether a row has no number or date but years."""
    return not any(_share_of_values([cell]) for cell in row.cells if not _is_year(cell))


def _has_only_close_years(row: Row) -> bool:
    """Return whether a row's only values are several years, closer together than amounts would be by chance."""
    years = [int(cell.strip()[:4]) for cell in row.cells if _is_year(cell)]
    if len(years) < 2 or not any(year % 50 for year in years):  # round amounts are often equal
        return False
    return max(years) - min(years) <= 1 + 10 * (len(years) - 2) and _has_no_value(row)


def _only_divides_names(rows: list[Row], above: Row) -> bool:
    """Return whether the first row has values, such as months, under merged names, and is blank under all others."""
    names = [name.strip() for name in above.cells]
    is_merged = [False] * len(names)
    for position in range(1, min(len(names), rows[0].width)):
        if not names[position] and (names[position - 1] or is_merged[position - 1]):
            is_merged[position - 1] = True
            is_merged[position] = True
    if not any(is_merged):
        return False
    cells = dict(enumerate(cell.strip() for cell in rows[0].cells))
    merged = [cells.get(position, "") for position in range(len(names)) if is_merged[position]]
    others = [position for position, name in enumerate(names) if name and not is_merged[position]]
    are_others_blank = all(cells.get(each, "") in ("", names[each]) and _column_under(rows, each) for each in others)
    return bool(others) and are_others_blank and all(merged) and _share_of_values(merged) == 1


def _column_under(rows: list[Row], position: int) -> list[str]:
    """Return the first cells that are not missing in a column, below the first of these rows."""
    cells = [row.cells[position] for row in rows[1 : 1 + _VOTING_CELLS] if position < len(row.cells)]
    return [cell for cell in cells if not is_missing_value(cell)]


def _is_row_of_years(rows: list[Row], above: Row) -> bool:
    """Return whether the first row has years, and nothing else that could be data."""
    if len(rows) < 2:
        return False
    cells = rows[0].cells
    n_years = sum(map(_is_year, cells))
    if not n_years or (n_years == 1 and len(cells) < 3):
        return False
    for position, (cell, name) in enumerate(zip_longest(cells, above.cells, fillvalue="")):
        if _is_year(cell) or cell.strip() in ("", name.strip()):  # a name that is merged down stands in both rows
            continue
        below = _column_under(rows, position)
        if is_missing_value(cell) or _share_of_values([cell]) or cell in below:
            return False
        if name.strip() and not (below and _share_of_values(below) > 0.7):
            return False
    return True


def _differ_from_columns(rows: list[Row]) -> bool:
    """Return whether the years in the first row stand over columns that hold few such numbers."""
    positions = [position for position, cell in enumerate(rows[0].cells) if _is_year(cell)]
    below = [cell for position in positions for cell in _column_under(rows, position)]
    return sum(map(_is_year, below)) < len(below) / 4


def _has_spanning_name(upper: Row, lower: Row) -> bool:
    """Return whether a name stands over several years: blank after its first cell, as merged cells are, or repeated."""
    cells = zip_longest(upper.cells, lower.cells, fillvalue="")
    names = [name.strip() for name, cell in cells if _is_year(cell)]
    return "" in names[1:] or len(set(names)) < len(names)


def _join(upper: Row, lower: Row) -> Row:
    """Return one header from two rows. A year takes the name that is over it, or else the last to its left."""
    names = []
    last_name = ""
    for name, cell in zip_longest(map(str.strip, upper.cells), map(str.strip, lower.cells), fillvalue=""):
        last_name = name or last_name
        cell = cell.removesuffix(".0")
        prefix = last_name if _is_year(cell) else name
        names.append(cell if prefix == cell else f"{prefix} {cell}".strip())
    return Row(lower.line, names)


def _votes(rows: list[Row]) -> Counter[str]:
    """Count the first row's cells by how they compare with the columns below them.

    Over numbers or dates, a cell is a "value" or a "word". Over text, it is "recurring" if it stands below too, and
    "new" if it does not though the others repeat. Words and new cells suggest a header; the other two suggest data.
    """
    first = rows[0].cells
    others = [row.cells for row in rows[1:] if row.cells != first]  # files that were joined repeat their header
    positions = range(len(first))
    votes = Counter[str]()
    for position in {*positions[:_VOTING_COLUMNS], *positions[-_VOTING_COLUMNS:]}:
        cell = first[position]
        if is_missing_value(cell):
            continue
        below = [cells[position] for cells in others if position < len(cells)]
        last = list(islice(filterfalse(is_missing_value, reversed(below)), _VOTING_CELLS))
        if _share_of_values(last or [cell]) > 0.7:
            votes["value" if _share_of_values([cell]) else "word"] += 1
            continue
        below = list(filterfalse(is_missing_value, below))
        if cell in below:
            votes["recurring"] += 1
        elif 0 < len(set(below)) <= len(below) / 3:
            votes["new"] += 1
    return votes


def _share_of_values(cells: list[str]) -> float:
    """Return the share of the cells that are numbers or, if none is, dates."""
    return float(ParsedNumbers.read(cells).is_number.mean()) or date_share(cells)


def _is_header(rows: list[Row], options: ReadOptions) -> bool:
    """Return whether the first of these rows is a header. It is an error if that is unclear."""
    first = rows[0]
    votes = _votes(rows)
    if votes["word"] >= max(1, votes["value"]):
        return True
    n_categories = sum(normalize(cell) in options.known_categories for cell in first.cells)
    if n_categories and n_categories + votes["value"] > first.width / 2:
        return False
    if not votes["value"] and votes["recurring"] <= votes["new"]:
        if n_categories:  # it may be a row to predict, with new categories beside those
            raise _header_or_data_error(first)
        return True

    for_header = votes["word"] + votes["new"]
    for_data = votes["value"] + votes["recurring"]
    if len(rows) > 1 and _counts_up(first) and not _counts_up(rows[1]):
        if votes["word"] or _is_unlike_rows_below(rows, bool(for_header)):
            return True
        numbers = {position: cell for position, cell in enumerate(first.cells) if cell.isdecimal()}
        all_recur = all(_is_in_column(cell, position, rows[1:]) for position, cell in numbers.items())
        are_years = all(map(_is_year, numbers.values()))
        if not for_header and (are_years or (all_recur and len(numbers) < 3)):
            return False
    elif not for_header or (not votes["word"] and votes["recurring"] and for_data >= 3 * for_header):
        return False
    raise _header_or_data_error(first)


def _header_or_data_error(first: Row) -> GlassnetError:
    return GlassnetError(
        f"line {first.line} may be a header or data;"
        f" say which with {as_typed('header', first.line)} or {as_typed('no_header', True)}"
    )


def _is_unlike_rows_below(rows: list[Row], has_new_word: bool) -> bool:
    """Return whether a first row of rising numbers is years, or pandas's 0, 1, 2, over cells that are unlike those."""
    first = rows[0]
    if any(map(_is_year, first.cells)):
        return _differ_from_columns(rows)
    cells = [cell for cell in first.cells if cell]
    if cells != [str(position) for position in range(len(cells))]:
        return False
    has_fractions = any(not cell.isdecimal() for row in rows[1:_VOTING_CELLS] for cell in row.cells if cell)
    return has_new_word or has_fractions or len(cells) > 4


def _is_in_column(cell: str, position: int, rows: list[Row]) -> bool:
    return any(position < len(row.cells) and row.cells[position] == cell for row in rows)


def _counts_up(row: Row) -> bool:
    """Return whether a row's numbers look like columns' names: years, or even steps such as pandas's 0, 1, 2."""
    numbers = ParsedNumbers.read(row.cells).point
    numbers = numbers[np.isfinite(numbers)]
    steps = np.unique(np.diff(numbers))
    if not len(steps) or steps[0] <= 0 or (numbers % 1).any():
        return False
    if numbers[0] >= _YEARS.start and numbers[-1] < _YEARS.stop:
        return True
    if len(steps) > 1:
        return False
    if len(numbers) > 3:
        return True
    return bool(steps[0] == 1 and (numbers[0] <= 1 or len(numbers) == 3))  # so few could easily be chance


# What stands among the data, or under it


def drop_footnotes(text: bytes, delimiter: str, notify: Notify) -> bytes:
    """Return the text without its footnotes: words in the first cell alone, from a blank row or a "Source:" on."""
    tail = last_characters(text, _FOOTNOTE_CHARACTERS)
    lines = tail.rstrip("\n").split("\n")[1:]  # the first may have been cut short
    end = len(text) - len(tail) + len(tail.rstrip("\n"))  # of the text before the line in hand
    n_lines_of_prose = 0
    table_end = 0
    n_footnotes = 0
    for line in reversed(lines):
        row = Row(0, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        has_open_quote = line.count('"') % 2 == 1
        if row.width > 1 or has_open_quote or (row.width and not _PROSE.search(row.cells[0])):
            break
        end -= len(line.encode()) + 1
        if row.width:
            n_lines_of_prose += 1
        if not row.width or _FOOTNOTE_BEGINS.match(row.cells[0]):
            table_end = end
            n_footnotes = n_lines_of_prose
    if not n_footnotes or n_lines_of_prose > n_footnotes:  # then the table itself has such rows
        return text
    notify(f"Skipped {counted(n_footnotes, 'line')} of notes under the table.")
    return text[:table_end]


def drop_extra_rows(
    frame: pl.DataFrame,
    first_row: Row,
    has_header: bool,
    options: ReadOptions,
    notify: Notify,
    *,
    is_first: bool,
    is_last: bool,
) -> pl.DataFrame:
    """Return a partition's cells without blank rows, repeated headers, units and totals.

    A whole file is both the first partition and the last.
    """
    if first_row.width <= 1:  # in a lone column, a blank line is a row with a missing value
        return frame
    is_extra = _rows_equal_to(frame, [""] * frame.width)
    if is_extra.any():
        notify(CountedNotice("Skipped", is_extra.sum(), "empty row"))
    if has_header:
        is_repeat = _rows_equal_to(frame, [cell.strip() for cell in first_row.cells])
        if is_repeat.any():
            notify(CountedNotice("Skipped", is_repeat.sum(), "line", " where the header stands again."))
        is_extra |= is_repeat
    if is_extra.any():
        frame = frame.filter(~is_extra)
    if is_first and has_header and len(frame) > 2 and _begins_with_units(frame):
        notify("Skipped the row of units under the header.")
        frame = frame[1:]
    if options.no_totals or len(frame) < 3:
        return frame

    n_above = int(is_first and _has_totals_label(frame, 0, options) and _is_totals(frame.row(0), frame[1:]))
    n_below = _count_totals_below(frame[n_above:], options) if is_last else 0
    if n_above or n_below:
        cure = f"If there are none, pass {as_typed('no_totals', True)}."
        notify(f"Left out {counted(n_above + n_below, 'row')} of totals. {cure}")
    return frame[n_above : len(frame) - n_below]


def _rows_equal_to(frame: pl.DataFrame, row: list[str]) -> Array:
    """Return which rows have these cells. Where files were joined, one may begin with a byte order mark."""
    is_equal = np.ones(len(frame), bool)
    for cells, cell in zip(frame, row, strict=True):
        matches = (cells == cell) | (cells == "\ufeff" + cell)
        if not matches.any():
            return np.zeros(len(frame), bool)
        is_equal &= matches.to_numpy()
        if not is_equal.any():
            break
    return is_equal


def _begins_with_units(frame: pl.DataFrame) -> bool:
    """Return whether the first row has several words over numbers, and nothing else."""
    n_units = 0
    for cells in frame:
        if not cells[0]:
            continue
        is_number = ParsedNumbers.read(cells.head(3).to_list()).is_number
        if cells[0] in MISSING or _MEASUREMENT.match(cells[0]) or is_number.tolist() != [False, True, True]:
            return False
        n_units += not is_missing_value(cells[0])  # a dash may mean that there is no unit
    return n_units > 1


def _count_totals_below(frame: pl.DataFrame, options: ReadOptions) -> int:
    """Return how many of the last rows are totals. They need both a label and numbers that bear it out."""
    n_labelled = 0
    while n_labelled < min(_MOST_TOTALS, len(frame) - 2) and _has_totals_label(frame, -1 - n_labelled, options):
        n_labelled += 1
    for count in range(n_labelled, 0, -1):
        if _is_totals(frame.row(-count), frame[:-n_labelled]):
            return count
    return 0


def _has_totals_label(frame: pl.DataFrame, index: int, options: ReadOptions) -> bool:
    """Return whether a row begins with a word such as "Total", which is no category of its column."""
    cells = next(cells for cells in frame if cells[index])
    word = normalize(cells[index])
    if not TOTALS_LABEL.fullmatch(word) or word in options.known_categories:
        return False
    return bool((cells == cells[index]).sum() == 1)


def _is_totals(row: tuple[str, ...], data: pl.DataFrame) -> bool:
    """Return whether a row that is labelled as totals is so, and not the firm Total or the grade Average.

    It is an error if that is unclear.
    """
    (label, under_label), *filled = [(cell, cells) for cell, cells in zip(row, data, strict=True) if cell]
    if _share_of_values(under_label.tail(_VOTING_CELLS).to_list()) == 1:  # where no word is data
        return True
    n_numbers = 0
    n_means = 0
    n_out_of_range = 0
    for cell, cells in filled:
        readings = list(_as_numbers(cell, cells))
        if any(_is_sum(number, others) for number, others in readings):
            return True
        if readings:
            n_numbers += 1
            n_means += any(abs(number - others.mean()) <= 0.05 * others.std() for number, others in readings)
            n_out_of_range += all(not others.min() <= number <= others.max() for number, others in readings)
    if n_means > n_numbers / 2:
        return True
    if _AVERAGE_LABEL.search(label) or n_out_of_range <= n_numbers / 2:
        return False
    if any(not cell and (cells != "").all() for cell, cells in zip(row, data, strict=True)):
        return True
    raise GlassnetError(
        f"the row {label!r} may be totals or data; remove it, or if it is data, pass {as_typed('no_totals', True)}"
    )


def _is_sum(number: float, others: Array) -> bool:
    """Return whether a number is the sum of these. Where they are many, it may also count rows in other partitions."""
    total = others.sum()
    if np.count_nonzero(others) < 2:
        return False
    if len(others) >= _MANY_SUMMED and number >= total > 2 * abs(others).max():
        return True
    return bool(np.isclose(number, total, rtol=0.01, atol=0))


def _as_numbers(cell: str, cells: pl.Series) -> Iterator[tuple[float, Array]]:
    """Yield a cell's number and those of its column, for each decimal mark with which both have some."""
    import polars as pl

    bare = pl.concat([pl.Series(cells.name, [cell]), cells]).str.replace_all(r"[$€£%\s]", "")
    for decimal, thousands in (".", ","), (",", "."):
        plain = bare.str.replace_all(thousands, "", literal=True).str.replace(decimal, ".", literal=True)
        numbers = plain.cast(pl.Float64, strict=False).to_numpy()
        is_number = np.abs(numbers) < 1e150
        if is_number[0] and is_number[1:].any():
            yield numbers[0], numbers[is_number][1:]
