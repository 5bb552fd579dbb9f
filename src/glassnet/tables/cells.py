"""A file's columns as they are spelt, and the `Table` that they make."""

import contextlib
import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.tables.conventions import Conventions
from glassnet.tables.frames import as_table
from glassnet.tables.hints import Hints
from glassnet.tables.kinds import holds_numbers
from glassnet.tables.sampling import Parts
from glassnet.tables.table import Column, Notify, Table, find_names, no_such_column, numbered_name
from glassnet.tables.text import MISSING

_CELLS_OF_A_PART = 2_000_000
_GAP_MARKS = sorted(MISSING | {"-"})
_PLAIN_DATE = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?$"
_COMMA_THOUSANDS, _ROUND_THOUSANDS, _NO_MARK = (
    re.compile(rf"^[^\w\n]*{form}[^\w\n]*$", re.MULTILINE) for form in (r"\d+,\d{3}", r"\d+\.\d\d0", r"\d+")
)
_PLAIN_FORMS = {".": r"^[-+]?(\d+|[1-9]\d{0,2}\.\d{3})$", ",": r"^[-+]?(\d+|[1-9]\d{0,2},\d{3})$"}  # may be thousands


@dataclass(frozen=True, eq=False)
class Cells:
    names: list[str]
    columns: list[pl.Series]  # under other names, since Polars takes some for patterns
    hints: Hints
    facts: dict[str, str]  # how the file was read, for the user
    separator: str | None = None  # None if the file gave each column a type
    has_header: bool = True
    empty_columns: int = 0  # after these: from trailing separators, or from gaps in every row
    places: Array | None = None  # as in `Table`
    stride: float = 1
    conventions: Conventions | None = None  # of the whole file, if these are a part of it

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def take(self, rows: Array) -> "Cells":
        # Polars's text would otherwise keep all of the old cells alive.
        columns = [_compact(cells.gather(rows)) for cells in self.columns]
        return replace(self, columns=columns, places=None if self.places is None else self.places[rows])

    def followed_by(self, others: Sequence["Cells"]) -> "Cells":
        by_column = zip(self.columns, *(each.columns for each in others), strict=True)
        return replace(self, columns=[pl.concat(each, rechunk=True) for each in by_column], places=None)

    def at(self, places: Array, stride: float = 1) -> "Cells":
        return replace(self, places=places, stride=stride)

    def read(self, notify: Notify) -> "Cells":
        """Cells that are in memory are a part, too."""
        return self

    def in_parts(self) -> Parts["Cells"]:
        rows = np.array_split(np.arange(self.rows), math.ceil(self.rows * len(self.names) / _CELLS_OF_A_PART))
        return Parts(list(map(self.take, rows)), self.rows, len(self.names))

    def only(self, names: Sequence[str]) -> "Cells":
        by_name = dict(zip(self.names, self.columns, strict=True))
        return replace(self, names=list(names), columns=[by_name[name] for name in names])

    def padded(self, width: int) -> "Cells":
        """With as many of its empty columns as bring it to this width, if they do."""
        added = range(len(self.names) + 1, width + 1)
        if not 0 < len(added) <= self.empty_columns:
            return self
        columns = [pl.repeat("", self.rows, eager=True)] * len(added)
        return replace(self, names=[*self.names, *map(numbered_name, added)], columns=self.columns + columns)

    def name_of(self, given: str) -> str:
        """A user may give a column's name, its position from 1 or from −1, or "last"."""
        [name], names = find_names([given], self.names), self.names
        if name is not None:
            return name
        if not re.fullmatch(r"-?\d{1,9}|last", given):
            raise no_such_column(given, names)
        position = -1 if given == "last" else int(given)
        if not 1 <= abs(position) <= len(names):
            raise GlassnetError(
                f"there is no column {given!r}; positions go from 1 to {len(names)}, and -1 is the last"
            )
        return names[position - (position > 0)]

    def as_written(self, name: str) -> pl.Series:
        cells = self.columns[self.names.index(name)]
        return cells if self.separator is None else cells.replace("", None)

    def table(self, keep_text: Collection[str] = ()) -> Table:
        """The columns named in `keep_text` keep their spelling even if they hold numbers: 1.10 may be a label."""
        table = self._typed() if self.separator is None else self._spelt(keep_text)
        table = replace(table, places=self.places, stride=self.stride)
        return self.conventions.applied(table, keep_text) if self.conventions else table

    def _typed(self) -> Table:
        typed = zip(self.names, as_table(pl.DataFrame(self.columns)).columns, strict=True)
        columns = [replace(column, name=name) for name, column in typed]
        return Table(columns, self.rows, decimal=self.hints.decimal, day_first=self.hints.day_first)

    def _spelt(self, keep_text: Collection[str]) -> Table:
        kept, columns, gap_marks = set(find_names(keep_text, self.names)), [], set()
        for name, cells in zip(self.names, self.columns, strict=True):
            is_gap = cells.is_in(_GAP_MARKS)
            columns.append(column := _column(name, cells, is_gap, name in kept))
            marks = set(cells.filter(is_gap).unique()) & MISSING - {""} if is_gap.any() else set()
            if marks and (column.spellings is None or holds_numbers(column)):
                gap_marks |= marks
        shown, usual = _marks_shown(columns), _usual_mark(columns, self.separator)
        if not shown and usual and self.separator == ",":  # which rules out decimal commas, but for quoted ones
            shown = {usual}
        return Table(
            columns,
            self.rows,
            self.has_header,
            self.hints.decimal or (min(shown) if len(shown) == 1 else None),
            None if shown else usual,
            self.hints.day_first,
            frozenset(gap_marks),
        )


def _compact(cells: pl.Series) -> pl.Series:
    return cells + "" if cells.dtype == pl.String else cells


def _column(name: str, cells: pl.Series, is_gap: pl.Series, keep_text: bool) -> Column:
    """Plainly written numbers and dates are converted here, where it is quick. Anything doubtful stays text."""
    present = cells.set(is_gap, None) if is_gap.any() else cells
    for mark, may_be_thousands in () if keep_text else _PLAIN_FORMS.items():
        if mark == "," and present.str.contains(".", literal=True).any():
            break
        pointed = present.str.replace(",", ".", literal=True) if mark == "," else present
        numbers = pointed.cast(pl.Float64, strict=False)
        if numbers.null_count() == present.null_count() and not present.str.contains(r"^0\d").any():
            whole = present.cast(pl.Int64, strict=False)
            if whole.null_count() == present.null_count():
                return Column(name, whole.to_numpy())
            if not present.str.contains(may_be_thousands).all():
                return Column(name, numbers.to_numpy(), decimal=mark)
    if not keep_text and present.str.contains(_PLAIN_DATE).all():
        with contextlib.suppress(ValueError):  # such as the 30th of February, which will be named later
            return Column(name, np.array(present.fill_null("NaT").to_list(), "datetime64[s]"))
    spellings = cells.unique(maintain_order=True)
    codes = cells.replace_strict(spellings, np.arange(len(spellings)), return_dtype=pl.Int64)
    return Column(name, codes.to_numpy(), spellings.to_list())


def _marks_shown(columns: list[Column]) -> set[str]:
    marks: set[str] = set()
    for column in columns:
        if column.decimal and np.modf(np.nan_to_num(column.values))[0].any():
            marks.add(column.decimal)
        elif column.spellings is not None and holds_numbers(column):
            marks.update(column.spelt.marks_shown())
    return marks


def _usual_mark(columns: list[Column], separator: str | None) -> str | None:
    """Semicolons go with decimal commas. "3,750" could be either wherever it stands, and so could 12.500 beside 950."""
    if separator == ";":
        return None
    for column in columns:
        cells = "\n".join((column.spellings or [])[:1000])
        may_be_thousands = separator != "," and _ROUND_THOUSANDS.search(cells) and _NO_MARK.search(cells)
        if may_be_thousands or _COMMA_THOUSANDS.search(cells):
            return None
    return "."
