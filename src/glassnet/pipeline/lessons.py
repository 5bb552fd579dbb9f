"""Reading homework, and writing a worked problem or a quiz sheet and its key."""

import logging
from pathlib import Path

from glassnet.errors import GlassnetError, prefixing_errors
from glassnet.lessons.output import formats
from glassnet.lessons.problem_file import read_keys
from glassnet.lessons.quiz import sheets
from glassnet.lessons.quiz.exercise import Exercise
from glassnet.lessons.quiz.homework import Homework
from glassnet.options import as_typed
from glassnet.serialization.destinations import as_path, check_destination, replacing

logger = logging.getLogger("glassnet")


def read_homework(name: str) -> Homework:
    """Return the problem in a file, or the built-in one of that name."""
    keys = read_keys(name)
    with prefixing_errors(name):
        return Homework(keys)


def write_text(text: str, out: Path) -> None:
    with replacing(out) as file:
        file.write(text.encode())
    logger.info(f"Wrote {out}.")


def write_problem(text: str, out: Path) -> None:
    if out.is_file():
        raise GlassnetError(f"{out} exists, and may be a problem of your own; give {as_typed('out')} another name")
    write_text(text, out)


def write_sheet(exercises: list[Exercise], command: str, sheet: Path) -> None:
    """Write the exercises, and their key beside them. `command` makes them again."""
    sheet = as_path(sheet)
    as_text = formats.WRITERS[formats.implied_by(sheet)]
    texts = {key_path(sheet): as_text(sheets.key(exercises, command)), sheet: as_text(sheets.sheet(exercises))}
    for path, text in texts.items():
        check_unchanged(path, text.encode())
    for path, text in texts.items():
        write_text(text, path)


def key_path(sheet: Path) -> Path:
    return sheet.with_stem(f"{sheet.stem}-key")


def check_unchanged(path: Path, content: bytes) -> None:
    """Refuse a file that cannot be written, or has other contents. It may be the only record of an exam that is set."""
    check_destination(path, [], "sheet")
    if path.is_file() and path.read_bytes() != content:
        raise GlassnetError(f"{path} exists, with other contents; remove it, or give {as_typed('sheet')} another name")
