"""Lines that stand among a file's data but are not data: blank ones, units, the header again, totals and notes."""

import re

import numpy as np
import polars as pl

from glassnet.core import Array
from glassnet.errors import CountedNotice, Notify, counted
from glassnet.io.numbers import ParsedNumbers
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import MISSING, normalize
from glassnet.io.tokens import Row, rows_of

_TOTALS = re.compile(
    r"((grand |column )?(totals?|sum|average|mean)|summe|gesamt|totaal|totale|somme|合計|合计):?( \(.*\))?"
)
_NOTE_BEGINS = re.compile(r"(sources?|notes?|quelle)\b.*:|[#*©]", re.IGNORECASE)
_TAIL = 5000  # characters in which to look for notes
_FEWEST_SUMMED, _MOST_TOTALS, _DWARFING = 5, 4, 100


def without_notes(text: str, separator: str, notify: Notify) -> str:
    """Notes are a few words in the first cell, after a blank row or a word such as "Source:"."""
    lines, end, notes, cut = text[-_TAIL:].rstrip("\n").split("\n")[1:], len(text.rstrip("\n")), 0, (0, 0)
    for line in reversed(lines):
        row, end = next(rows_of(line + "\n", separator)), end - len(line) - 1
        if row.width > 1 or line.count('"') % 2 or (row.width and not re.search(r"[^\W\d]{2}[ :]", row.cells[0])):
            break
        notes += row.width
        cut = (notes, end) if not row.width or _NOTE_BEGINS.match(row.cells[0]) else cut
    if cut[0]:
        notify(f"Skipped {counted(cut[0], 'line')} of notes under the table.")
    return text[: cut[1]] if cut[0] else text


def data_rows(
    frame: pl.DataFrame,
    start: Row,
    is_header: bool,
    options: ReadOptions,
    notify: Notify,
    *,
    is_first: bool,
    is_last: bool,
) -> pl.DataFrame:
    """Of a whole file, which is both first and last, or of one of its parts."""
    if start.width <= 1:  # in a lone column, a blank line is a row with its value missing
        return frame
    is_blank = _equals(frame, [""] * frame.width)
    if is_blank.any():
        notify(CountedNotice("Skipped", is_blank.sum(), "empty row"))
    is_repeat = _equals(frame, [cell.strip() for cell in start.cells]) & is_header
    if is_repeat.any():
        notify(CountedNotice("Skipped", is_repeat.sum(), "line", " where the header stands again."))
    if (is_extra := is_blank | is_repeat).any():
        frame = frame.filter(~is_extra)
    if is_first and is_header and len(frame) > 2 and _is_units(frame):
        notify("Skipped the row of units under the header.")
        frame = frame[1:]
    if options.no_totals or len(frame) < 3:
        return frame
    is_whole = is_first and is_last
    above = int(is_first and _label(frame, 0, options) and _sums_up(frame[1:], frame.row(0), 1, is_whole))
    below = _totals_below(frame[above:], options, is_whole) if is_last else 0
    if above or below:
        notify(f"Left out {counted(above + below, 'row')} of totals. If there are none, pass --no-totals.")
    return frame[above : len(frame) - below]


def _equals(frame: pl.DataFrame, row: list[str]) -> Array:
    is_equal = np.ones(len(frame), bool)
    for cells, cell in zip(frame, row, strict=True):
        is_equal &= (cells.str.strip_prefix("\ufeff") == cell).to_numpy()
        if not is_equal.any():
            break
    return is_equal


def _is_units(frame: pl.DataFrame) -> bool:
    """Whether the first row has words over numbers, and nothing else."""
    filled = [cells for cells in frame if cells[0]]
    return len(filled) > 1 and all(
        cells[0] not in MISSING
        and ParsedNumbers.read(cells.head(3).to_list()).is_number.tolist() == [False, True, True]
        for cells in filled
    )


def _label(frame: pl.DataFrame, row: int, options: ReadOptions) -> bool:
    """Whether the row begins with a word such as "Total", which is no level of its column."""
    cells = next(cells for cells in frame if cells[row])
    word = normalize(cells[row])
    return bool(_TOTALS.fullmatch(word)) and word not in options.known_categories and (cells == cells[row]).sum() == 1


def _totals_below(frame: pl.DataFrame, options: ReadOptions, is_whole: bool) -> int:
    """Rows with such a label count if their numbers are unlike a row's. With none, the numbers must be sums."""
    labelled = 0
    while labelled < min(_MOST_TOTALS, len(frame) - 2) and _label(frame, -1 - labelled, options):
        labelled += 1
    if not labelled:
        return int(_sums_up(frame[:-1], frame.row(-1), 1 if "" in frame.row(-1) else 2, is_whole))
    body = frame[:-labelled]
    return next((count for count in range(labelled, 0, -1) if _stands_out(body, frame.row(-count))), 0)


def _numbers(cells: pl.Series) -> Array:
    """A quick reading, which may miss some that the columns' own reading finds."""
    plain = cells.str.replace_all(r"[$€£%\s]", "").str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.abs(numbers) < 1e300, numbers, np.nan)


def _sums_up(body: pl.DataFrame, row: tuple[str, ...], fewest_columns: int, is_whole: bool) -> bool:
    """Whether each of the row's numbers is the sum of several in its column, and none of its words stands there.

    Where most of the rows are in other parts, each number must instead be beyond these, and some far beyond.
    """
    sums = 0
    for cells, cell, number in zip(body, row, _numbers(pl.Series(row)), strict=True):
        if np.isnan(number):
            if cell and (cells == cell).any():
                return False
            continue
        others = np.nan_to_num(_numbers(cells))
        largest = abs(others).max()
        if is_whole:
            if not np.isclose(number, others.sum(), rtol=1e-4):
                return False
            sums += bool(np.count_nonzero(others) >= _FEWEST_SUMMED and abs(number) > largest)
        elif largest:
            if abs(number) <= largest:
                return False
            sums += abs(number) > _DWARFING * largest
    return sums >= fewest_columns


def _stands_out(body: pl.DataFrame, row: tuple[str, ...]) -> bool:
    """Whether it has no more words than its label, and has gaps, a number beyond its column's, or the mean of one."""
    spelt = ParsedNumbers.read(list(row))
    if spelt.is_word.sum() > 1 or not spelt.is_number.any():
        return False
    for cells, cell, number in zip(body, row, _numbers(pl.Series(row)), strict=True):
        others = _numbers(cells)
        others = others[~np.isnan(others)]
        if not cell and (cells != "").mean() > 0.5:  # type: ignore[operator]
            return True
        if len(others) and not np.isnan(number):
            if not others.min() <= number <= others.max() or np.isclose(number, others.mean(), 0, 0.02 * others.std()):
                return True
        elif ParsedNumbers.read([cell]).is_number.any():
            return True
    return False
