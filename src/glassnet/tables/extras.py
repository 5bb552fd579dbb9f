"""Rows that stand among a file's data but are not data: blank ones, the header again, and totals."""

import math
import re

import numpy as np
import polars as pl

from glassnet.errors import counted
from glassnet.tables.header import Row
from glassnet.tables.hints import Hints
from glassnet.tables.numbers import Spelt
from glassnet.tables.table import Notify

_TOTALS = re.compile(r"((grand |column )?(totals?|sum|average|mean)|summe|gesamt|totaal|totale|somme|合計|合计):?")
_FEWEST_SUMMED = 5


def data_rows(frame: pl.DataFrame, start: Row, is_header: bool, hints: Hints, notify: Notify) -> pl.DataFrame:
    if start.width > 1:  # in a lone column, a blank line is a row with its value missing
        is_blank = _equals(frame, [""] * frame.width)
        if between_rows := np.trim_zeros(~is_blank, "b").size - (~is_blank).sum():
            notify(f"Skipped {counted(between_rows, 'empty row')}.")
        is_repeat = _equals(frame, [cell.strip() for cell in start.cells]) & is_header
        if is_repeat.any():
            notify(f"Skipped {counted(is_repeat.sum(), 'line')} where the header stands again.")
        if (is_extra := is_blank | is_repeat).any():
            frame = frame.filter(~is_extra)
    if not hints.has_no_totals and len(frame) >= 3 and (_is_named_totals(frame) or _is_sums(frame)):
        notify("Left out the last row, which holds totals. If it is data, pass --no-totals.")
        return frame[:-1]
    return frame


def _equals(frame: pl.DataFrame, row: list[str]) -> np.ndarray:
    is_equal = np.ones(len(frame), bool)
    for cells, cell in zip(frame, row, strict=True):
        is_equal &= (cells.str.strip_prefix("\ufeff") == cell).to_numpy()
        if not is_equal.any():
            break
    return is_equal


def _is_named_totals(frame: pl.DataFrame) -> bool:
    last = frame.row(-1)
    label = next((index for index, cell in enumerate(last) if cell), 0)
    if not _TOTALS.fullmatch(last[label].lower()) or (frame[:, label] == last[label]).sum() > 1:
        return False
    rest = Spelt.read(list(last[label + 1 :]))
    return bool(rest.is_number.any() and not rest.is_word.any())


def _is_sums(frame: pl.DataFrame) -> bool:
    """Whatever its label: each of its numbers is the sum of several above it, and none of its words stands above."""
    sums = 0
    for cells in frame:
        if cells[-1]:
            numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
            last, above = numbers[-1], np.nan_to_num(numbers[:-1], posinf=0, neginf=0).clip(-1e300, 1e300)
            if (cells[:-1] == cells[-1]).any() if np.isnan(last) else not math.isclose(last, above.sum(), rel_tol=1e-4):
                return False
            sums += bool(
                not np.isnan(last) and np.count_nonzero(above) >= _FEWEST_SUMMED and abs(last) > abs(above).max()
            )
    return sums >= (1 if "" in frame.row(-1) else 2)
