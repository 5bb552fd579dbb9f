"""A spreadsheet's sheet as CSV, so that its titles, totals and numbers are read by the same rules."""

import csv
import io
import re
import zipfile
from datetime import timedelta
from functools import reduce
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from glassnet import limits
from glassnet.errors import GlassnetError, Notify, listed, suggestion
from glassnet.io.text import normalize

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_OPEN_DOCUMENT = b"opendocument"  # whose merged cells calamine cannot give
_BLOCK_BYTES = 2**22


def sheet_as_csv(data: bytes, wanted: str | None, notify: Notify) -> tuple[str, str]:
    """The sheet's name, and a line for each of its rows."""
    has_merges = _OPEN_DOCUMENT not in data[:200]
    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        shown = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        names = shown if wanted is None else [_named(wanted, [each.name for each in sheets])]
        loaded = (book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in names)
        sheet = next((each for each in loaded if each.height), None)
    except GlassnetError:
        raise
    except (CalamineError, zipfile.BadZipFile, RuntimeError, OverflowError, ValueError) as error:
        raise GlassnetError(
            f"this is no workbook, or it is damaged or has a password ({error}); unzip it, or save it again"
        ) from None
    if sheet is None:
        raise GlassnetError("its sheets are empty" if wanted is None else f"its sheet {wanted!r} is empty")
    if others := names[names.index(sheet.name) + 1 :]:
        notify(f"Read the sheet {listed([sheet.name])}, and not {listed(others, 4)}; --sheet chooses another.")
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in (
        sheet.merged_cell_ranges if has_merges else []
    ):  # to the eye, each of its rows has the value
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    _, margin = sheet.start or (0, 0)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(_spelling, row[margin:]) for row in rows)
    return sheet.name, text.getvalue()


def _named(wanted: str, names: list[str]) -> str:
    by_spelling = {str(number): name for number, name in enumerate(names, 1)} | {
        normalize(name): name for name in names
    }
    if normalize(wanted) not in by_spelling:
        raise GlassnetError(f"there is no sheet {wanted!r}; {suggestion(wanted, names)}")
    return by_spelling[normalize(wanted)]


def _spelling(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        return _spelling(cell / timedelta(hours=1))
    if isinstance(cell, float):  # 1.125 gets a fourth decimal, or it might be taken for thousands
        return re.sub(r"\.\d{3}$", r"\g<0>0", repr(cell).removesuffix(".0"))
    return str(cell).replace("\r", "")


def _check_size(archive: zipfile.ZipFile) -> None:
    """calamine holds the whole rectangle up to the last value, and ends the process if that does not fit."""
    limits.BYTES.check(sum(part.file_size for part in archive.infolist()), "it")
    for part in archive.infolist():
        if part.filename.startswith("xl/worksheets/"):
            columns, rows = 0, 0
            with archive.open(part) as xml:
                while block := xml.read(_BLOCK_BYTES):
                    places = _FILLED_CELL.findall(block + xml.readline(200))
                    columns = max([columns, *map(_column_number, {letters for letters, _ in places})])
                    rows = max([rows, *(int(row) for _, row in places[-1:])])
            limits.SHEET_CELLS.check(columns * rows, "a sheet")


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
