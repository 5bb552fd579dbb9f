"""Reading a class list: a name or an ID on each line, or a table from a learning platform."""

import re
import unicodedata
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from glassnet.errors import GlassnetError, Notify, counted, ignore, listed, prefixing_errors
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import tidy
from glassnet.options import as_typed
from glassnet.pipeline.reading import open_data

# A student is labelled by one column of each kind: the first of its headings that the table has, and has filled in.
_HEADINGS = {
    "name": "surname lastname last familyname nachname nom apellidos fullname studentname name names student students",
    "given name": "firstname first givenname givennames given forename vorname prénom nombre name",
    "ID": "studentid studentnumber studentno sid idnumber sisuserid orgdefinedid matrikelnummer candidatenumber id"
    " userid username login emailaddress email",
}
_KNOWN_HEADINGS = frozenset(" ".join(_HEADINGS.values()).split())
_CANVAS_ROW = re.compile(r'\W*(Points Possible|Student, Test)("|[,;\t]|$)')  # in its exports, but no student's
# A person types a space after the comma in "Surname, Given", and a program that separates cells does not.
_SIGN_OF_A_TABLE = re.compile(r'^"|[;\t|]|,(?! )')
_CELL_END = re.compile(r'[;\t|]|(?<="),|,(?! )')
_WHOLE_LINES: dict[str, Any] = {"separator": "\x1f", "quotes": "text"}  # a separator that no text has
_MOST_TITLE_LINES = 20
_MOST_STUDENTS = 5000


@dataclass(frozen=True)
class Roster:
    columns: list[str]  # those that name a student
    students: dict[str, list[str]]  # each student's cells in them, by a label that no other has


def read_roster(path: Path, columns: list[str], options: ReadOptions, notify: Notify) -> Roster:
    """Return the students, in the file's order. They are named by `columns`, or else by those with known headings."""
    options = replace(options, sheet="1", no_totals=True)
    options = _with_layout(path, columns, options)
    table = _read(path, options, notify)
    with prefixing_errors(str(path)):
        columns = list(dict.fromkeys(map(table.find_name, columns))) or _naming_columns(table)

    rows = [row for row in _rows(table.select(columns)) if not _CANVAS_ROW.match("\t".join(row))]
    named = [row for row in rows if any(row)]
    if not named:
        raise GlassnetError(f"{path} has no student in {listed(columns)}; add some, or name another column")
    if len(named) > _MOST_STUDENTS:
        raise GlassnetError(f"{path} has {len(named):,} students, and the most is {_MOST_STUDENTS:,}; split it")
    if len(named) < len(rows) and len(table.names) > 1:
        notify(f"Skipped {counted(len(rows) - len(named), 'row')} with nothing in {listed(columns)}.")

    students = _labelled(named, notify)
    source = f", by {listed(columns)}" if table.has_header else ""
    notify(f"Read {counted(len(students), 'student')}{source}: {listed(students, 2)}.")
    return Roster(columns if table.has_header or len(columns) > 1 else ["student"], students)


def _read(path: Path, options: ReadOptions, notify: Notify) -> RawTable:
    with ExitStack() as lifetime:
        table = open_data(path, options, lifetime, notify)
    if not isinstance(table, RawTable):
        raise GlassnetError(f"{path} is too large to be a roster; give a file with a row for each student")
    return table


def _rows(table: RawTable) -> list[list[str]]:
    return [list(map(_as_text, row)) for row in zip(*table.columns, strict=True)]


def _as_text(cell: object) -> str:
    """Return a cell on one line, with no control characters."""
    text = "" if cell is None else tidy(str(cell))
    return "".join(character for character in text if unicodedata.category(character) != "Cc")


def _as_heading(text: str) -> str:
    """Return the form that "Student ID", "student_id" and "StudentID" share."""
    return re.sub(r"[\W_]", "", tidy(text).casefold())


def _with_layout(path: Path, columns: list[str], options: ReadOptions) -> ReadOptions:
    """Settle what the user left open: whether there is a header, and whether a comma is part of a name.

    The reader would take a list's first name for a header, since nothing but its words tells them apart.
    """
    whole = _read(path, replace(options, header=None, no_header=True, **_WHOLE_LINES), ignore)
    if whole.has_header:  # in a format such as Parquet, which always has
        return options
    lines = ["\t".join(row) for row in zip(*whole.columns, strict=True)]
    is_table = any(map(_SIGN_OF_A_TABLE.search, lines))
    wanted = {_as_heading(column) for column in columns if not column.lstrip("-").isdecimal()}
    headings = _KNOWN_HEADINGS | wanted
    top = [line for line in lines[:_MOST_TITLE_LINES] if not _CANVAS_ROW.match(line)]
    header = []
    if is_table and not options.no_header:
        header = _table_header(top, headings)
    elif not options.no_header:
        with prefixing_errors(str(path)):
            header = _list_header(top, headings, is_certain=bool(options.header))

    if header:
        options = replace(options, expected_names=header)
    elif not options.header and not wanted:
        options = replace(options, no_header=True)
    if is_table or len(header) > 1 or options.separator:
        return options
    return replace(options, **_WHOLE_LINES)


def _table_header(lines: list[str], headings: frozenset[str]) -> list[str]:
    """Return the cells of the first line that has one of these headings, or none."""
    for line in lines:
        cells = [cell.strip(' "') for cell in _CELL_END.split(line)]
        if headings.intersection(map(_as_heading, cells)):
            return cells
    return []


def _list_header(lines: list[str], headings: frozenset[str], is_certain: bool) -> list[str]:
    """Return the headings over a typed list, or none. More is asked of them, since Sid and Given are names too."""
    for position, line in enumerate(lines):
        parts = [part.strip(' "') for part in line.split(",")]
        found = sum(_as_heading(part) in headings for part in parts)
        is_set_apart = position == 0 or not lines[position - 1]
        if found > 1 or (found == len(parts) and is_set_apart) or (found and is_certain):
            return parts
        if found and position == 0:
            raise GlassnetError(
                f"{line!r} may be a header or a student; say which with {as_typed('header', 1)} or"
                f" {as_typed('no_header', True)}"
            )
    return []


def _naming_columns(table: RawTable) -> list[str]:
    """Return the only column, or else those that have a student's name and ID."""
    if len(table.names) == 1:
        return table.names
    filled = [name for name, cells in zip(table.names, table.columns, strict=True) if any(map(_as_text, cells))]
    by_heading = {_as_heading(name): name for name in filled}
    columns: list[str] = []
    for headings in _HEADINGS.values():
        found = [by_heading[heading] for heading in headings.split() if heading in by_heading]
        if found and found[0] not in columns:  # "Name" is the given name only beside a surname
            columns.append(found[0])
    if columns:
        return columns
    first_row = table.names if table.has_header else _rows(table)[0]
    raise GlassnetError(
        f"cannot tell which of {listed(first_row)} name a student; pass {as_typed('student')} for each, with its"
        " heading, or with its position if there is no header"
    )


def _labelled(rows: list[list[str]], notify: Notify) -> dict[str, list[str]]:
    """Return the rows by their labels. Where two would have the same one, the later gets a number."""
    students = {}
    taken = set()
    numbered = []
    for row in rows:
        plain = ", ".join(filter(None, row))
        label = plain
        number = 1
        while label.casefold() in taken:
            number += 1
            label = f"{plain} ({number})"
        if number > 1:
            numbered.append(label)
        taken.add(label.casefold())
        students[label] = row
    if numbered:
        notify(f"Some students are listed alike, and get a number and a sheet each: {listed(numbered, 3)}.")
    return students
