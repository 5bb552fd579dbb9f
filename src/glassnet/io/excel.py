"""Reading a workbook. Its sheet is written out as CSV, so that titles, totals and numbers follow the same rules."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from datetime import timedelta
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from glassnet import limits
from glassnet.errors import GlassnetError, Notify, listed, suggestion
from glassnet.io.csv import read_csv
from glassnet.io.durations import as_clock
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import normalize
from glassnet.options import as_typed

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')  # in a sheet's XML, with its column and its row
_BLOCK_BYTES = 2**22


def read_workbook(data: bytes, options: ReadOptions, notify: Notify) -> RawTable:
    """Read the sheet that the options name, or else the first that is visible and not empty."""
    sheet_name, text = _sheet_as_csv(data, None if options.sheet is None else str(options.sheet), notify)
    raw, _ = read_csv(text.encode(), replace(options, separator=",", quotes="enclose", is_workbook=True), notify)
    return replace(raw, file_format={"sheet": sheet_name, "header": raw.file_format["header"]})


def _sheet_as_csv(data: bytes, wanted: str | None, notify: Notify) -> tuple[str, str]:
    """Return a sheet's name, and a line of CSV for each of its rows."""
    with_merges = b"opendocument" not in data[:200]  # calamine cannot give that format's merged cells
    try:
        sheet = _load_sheet(data, wanted, with_merges, notify)
    except GlassnetError:
        raise
    except (CalamineError, zipfile.BadZipFile, RuntimeError, OverflowError, ValueError) as error:
        raise GlassnetError(
            f"this is no workbook, or it is damaged or has a password ({error}); unzip it, or save it again"
        ) from None

    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if with_merges:  # to the eye, each row of a merged cell has its value
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    _, first_column = sheet.start or (0, 0)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row[first_column:]) for row in rows)
    return sheet.name, text.getvalue()


def _load_sheet(data: bytes, wanted: str | None, with_merges: bool, notify: Notify) -> CalamineSheet:
    if data.startswith(b"PK"):
        _check_size(zipfile.ZipFile(io.BytesIO(data)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    else:
        names = [_find_sheet_name(wanted, [each.name for each in sheets])]
    for index, name in enumerate(names):
        sheet = book.get_sheet_by_name(name, load_merged_cells=with_merges)
        if sheet.height:
            others = names[index + 1 :]
            if others:
                cure = f"the {as_typed('sheet')} option chooses another"
                notify(f"Read the sheet {listed([name])}, and not {listed(others, 4)}; {cure}.")
            return sheet
    raise GlassnetError("its sheets are empty" if wanted is None else f"its sheet {wanted!r} is empty")


def _find_sheet_name(wanted: str, names: list[str]) -> str:
    """Return the exact name of a sheet that is given by its name or, failing that, by its position from 1."""
    known = {str(position): name for position, name in enumerate(names, 1)}
    known |= {normalize(name): name for name in names}
    if normalize(wanted) not in known:
        raise GlassnetError(f"there is no sheet {wanted!r}; {suggestion(wanted, names)}")
    return known[normalize(wanted)]


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if text[-4:-3] == "." else text  # or 1.125 might be taken for thousands
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        return as_clock(cell.total_seconds())
    return str(cell).replace("\r", "")


def _check_size(archive: zipfile.ZipFile) -> None:
    """Refuse a huge sheet. calamine holds every cell up to the last value, and ends the process if they do not fit."""
    members = archive.infolist()
    limits.BYTES.check(sum(member.file_size for member in members), "it")
    for member in members:
        if member.filename.startswith("xl/worksheets/"):
            limits.SHEET_CELLS.check(_count_cells(archive, member), "a sheet")


def _count_cells(archive: zipfile.ZipFile, sheet: zipfile.ZipInfo) -> int:
    """Return the size of the rectangle from A1 that holds all of a sheet's values."""
    n_columns = 0
    n_rows = 0
    with archive.open(sheet) as xml:
        while block := xml.read(_BLOCK_BYTES):
            addresses = _FILLED_CELL.findall(block + xml.readline(200))
            if addresses:
                columns = {letters for letters, _ in addresses}
                _, last_row = addresses[-1]
                n_columns = max(n_columns, *map(_column_number, columns))
                n_rows = max(n_rows, int(last_row))
    return n_columns * n_rows


def _column_number(letters: bytes) -> int:
    """Return 1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
