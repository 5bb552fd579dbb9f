"""Writing a sheet for each student in a roster, their keys, and one CSV of answers."""

import logging
import re
from pathlib import Path

import polars as pl

from glassnet.display import tracked
from glassnet.errors import GlassnetError, counted
from glassnet.io.read_options import ReadOptions
from glassnet.lessons.output import formats
from glassnet.lessons.quiz import sheets
from glassnet.lessons.quiz.booklet import booklet
from glassnet.lessons.quiz.exercise import Exercise
from glassnet.lessons.quiz.variants import variants
from glassnet.limits import temporary_folder
from glassnet.options import as_typed
from glassnet.pipeline.lessons import check_unchanged, key_path
from glassnet.pipeline.roster import Roster, read_roster
from glassnet.serialization import predictions
from glassnet.serialization.destinations import as_path, check_destination, numbered, replacing

logger = logging.getLogger("glassnet")
_MOST_NAME_CHARACTERS = 40  # of up to four bytes each, in a file name of at most 255


def write_class_sheets(
    topics: list[str],
    seed: int,
    count: int | None,
    *,
    roster_path: Path,
    columns: list[str],
    options: ReadOptions,
    command: str,
    sheet: Path,
) -> None:
    """Write all the students' sheets to print, and beside that their keys, their answers and a file for each.

    `command` makes them again. Nothing is written if any file would replace other contents.
    """
    sheet = as_path(sheet)
    format = formats.implied_by(sheet)
    answers_path = sheet.with_name(f"{sheet.stem}-answers.csv")
    folder = sheet.with_name(f"{sheet.stem}-students")
    for path in sheet, key_path(sheet), answers_path:
        check_destination(path, [as_path(roster_path)], "sheet")
    if folder.exists() and not folder.is_dir():
        raise GlassnetError(f"{folder} is a file, and a folder belongs there; give {as_typed('sheet')} another name")

    roster = read_roster(roster_path, columns, options, logger.info)
    # Sorted, so that the roster's order does not decide who draws again.
    students = tracked(sorted(roster.students, key=str.casefold), "Making variants", "auto")
    made = variants(topics, seed, count, students, logger.info)
    write = formats.WRITERS[format]
    own_sheets = [write(sheets.sheet(made[student], student)) for student in roster.students]
    own_keys = [write(sheets.key(made[student], command, student)) for student in roster.students]
    own_paths = _own_paths(roster, folder, sheet.suffix)
    contents = {
        key_path(sheet): booklet(sheets.KEY_TITLE, own_keys, format).encode(),
        answers_path: _answers_csv(roster, own_paths, made),
        sheet: booklet(sheets.SHEET_TITLE, own_sheets, format).encode(),
    }
    contents |= {path: text.encode() for path, text in zip(own_paths, own_sheets, strict=True)}

    for path, content in contents.items():
        if path.parent.is_dir():
            check_unchanged(path, content)
    folder.mkdir(exist_ok=True)
    for path, content in contents.items():
        with replacing(path) as file:
            file.write(content)
    logger.info(f"Wrote {sheet} to print, and {counted(len(own_paths), 'sheet')} to send in {folder}.")
    logger.info(f"Wrote {key_path(sheet)} and {answers_path}, which have the answers.")


def _own_paths(roster: Roster, folder: Path, suffix: str) -> list[Path]:
    """Return a file for each student, whose name any system allows, and tells from the others whatever the case."""
    paths = []
    taken = set()
    for label in roster.students:
        words = "-".join(re.findall(r"\w+", label))
        # Without a prefix, a student called Con or Aux would be a device on Windows.
        wanted = folder / f"sheet-{words[:_MOST_NAME_CHARACTERS]}{suffix}"
        path = next(each for each in numbered(wanted) if each.name.casefold() not in taken)
        taken.add(path.name.casefold())
        paths.append(path)
    return paths


def _answers_csv(roster: Roster, own_paths: list[Path], made: dict[str, list[Exercise]]) -> bytes:
    """Return a row for each student: their cells in the roster, their file, and each question's answer."""
    cells_by_column = zip(*roster.students.values(), strict=True)
    before = {name: pl.Series(cells) for name, cells in zip(roster.columns, cells_by_column, strict=True)}
    rows = []
    for student, path in zip(roster.students, own_paths, strict=True):
        rows.append({"file": path.name} | sheets.answers(made[student]))
    frame = predictions.with_columns(before, pl.DataFrame(rows), {})
    with temporary_folder() as scratch:
        draft = Path(scratch, "answers.csv")
        predictions.write([frame], draft, logger.info)
        return draft.read_bytes().decode("utf-8-sig").encode("utf-8-sig")  # without the mark, Excel garbles accents
