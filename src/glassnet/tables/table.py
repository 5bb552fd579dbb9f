"""Columns as they arrived, before anything decides what they mean."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.errors import GlassnetError, counted, listed, suggestion
from glassnet.tables.numbers import Spelt
from glassnet.tables.text import key

Notify: TypeAlias = Callable[[str], None]  # takes a one-line notice for the user


def unheard(notice: str) -> None:
    """For a second pass over rows whose notices have been given."""


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, datetimes or text. Text is held as positions in `spellings`, so each spelling is read once."""

    name: str
    values: Array
    spellings: list[str] | None = None
    is_categorical: bool = False  # the dataframe's dtype says so
    decimal: str | None = None  # the mark that its numbers had in a file
    unit: str = ""  # that followed them, once they have been read from text

    @classmethod
    def of_text(cls, name: str, cells: Iterable[object], is_categorical: bool = False) -> "Column":
        positions: dict[str, int] = {}
        codes = [positions.setdefault("" if cell is None else str(cell), len(positions)) for cell in cells]
        return cls(name, np.array(codes, np.intp), list(positions), is_categorical)

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        """Where one part has text and another has numbers, all are text."""
        first, *_ = parts = [part for part in parts if len(part.values)] or parts[:1]
        if all(part.spellings is None and part.is_numbers == first.is_numbers for part in parts):
            return replace(first, values=np.concatenate([part.values for part in parts]))
        known: dict[str, int] = {}
        codes = [
            np.array([known.setdefault(each, len(known)) for each in spellings], np.intp)[places]
            for spellings, places in (part.text() for part in parts)
        ]
        return replace(first, values=np.concatenate(codes), spellings=list(known))

    @property
    def is_numbers(self) -> bool:
        return self.spellings is None and self.values.dtype.kind != "M"

    def text(self) -> tuple[list[str], Array]:
        """The spellings, and each row's position among them, whatever the column holds."""
        if self.spellings is not None:
            return self.spellings, self.values
        distinct, codes = np.unique(self.values, return_inverse=True)
        return [str(value) for value in distinct], codes

    @cached_property
    def spelt(self) -> Spelt:
        return Spelt.read(self.text()[0])

    def without_unit(self, unit: str) -> "Column":
        if self.spellings is None or not unit:
            return self
        return replace(self, spellings=[each.strip().removesuffix(unit) for each in self.spellings])

    def numbers(self, decimal: str | None) -> tuple[Array, Array]:
        """Each row's number or NaN, and which rows hold a word instead."""
        if self.is_numbers:
            return self.values.astype(np.float64, copy=False), np.zeros(len(self.values), bool)
        _, codes = self.text()
        return self.spelt.values(self.name, decimal)[codes], self.spelt.is_word[codes]


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    rows: int
    is_named: bool = True  # otherwise the names are made up, and columns are matched by position
    decimal: str | None = None  # the mark that the user named, or that the file shows
    usual_decimal: str | None = "."  # the mark to assume when nothing else settles it
    day_first: bool | None = None  # the user's word on dates such as 03/04/2024
    gap_marks: frozenset[str] = frozenset()  # what a file writes in its number columns for "no value", such as NA
    places: Array | None = None  # of its rows, from 0, if they are a part or a sample of a larger table
    stride: float = 1  # how many of that table's rows with a target each of a sample's stands for
    is_part: bool = False  # so that what it lacks, the whole may have

    def __post_init__(self) -> None:
        check_names(self.names)

    @classmethod
    def joined(cls, parts: Sequence["Table"]) -> "Table":
        if odd := next((part.names for part in parts if part.names != parts[0].names), None):
            raise GlassnetError(f"one partition has the columns {listed(parts[0].names)}, and another {listed(odd)}")
        columns = [Column.joined(each) for each in zip(*(part.columns for part in parts), strict=True)]
        return replace(parts[0], columns=columns, rows=sum(part.rows for part in parts), places=None)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def first_of(self, is_row: Array) -> str:
        """The first such row, as the user would count it."""
        at = int(is_row.argmax())
        return f"row {(at if self.places is None else self.places[at]) + 1}"

    def count_of(self, is_row: Array) -> str:
        return "at least " * (self.places is not None) + counted(int(is_row.sum()), "row")

    def mark(self, remembered: str | None = None) -> str | None:
        """The decimal mark for a column such as 3.750, 4.250, which does not show its own. None is "ask"."""
        return self.decimal or remembered or self.usual_decimal

    def find(self, names: Iterable[str]) -> list[Column | None]:
        by_name = {column.name: column for column in self.columns}
        return [None if name is None else by_name[name] for name in find_names(names, self.names)]

    def column(self, name: str) -> Column:
        [found] = self.find([name])
        if found is None:
            raise no_such_column(name, self.names)
        return found

    def without(self, *columns: Column) -> "Table":
        return replace(self, columns=[column for column in self.columns if column not in columns])

    def take(self, rows: Array) -> "Table":
        """The numbered rows. Spellings that only other rows use are forgotten."""
        columns = []
        for column in self.columns:
            values, spellings = column.values[rows], column.spellings
            if spellings is not None:
                used, values = np.unique(values, return_inverse=True)
                spellings = [spellings[position] for position in used]
            columns.append(replace(column, values=values, spellings=spellings))
        return replace(self, columns=columns, rows=len(rows), places=None if self.places is None else self.places[rows])


def numbered_name(position: int) -> str:
    """Of a column in a file with no header. Positions are from 1."""
    return f"column_{position}"


def check_names(names: list[str], other_cure: str = "") -> None:
    limits.COLUMNS.check(len(names), "the table")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise GlassnetError(f"more than one column is named {listed(repeated)}; give each its own name{other_cure}")


def find_names(wanted: Iterable[str], names: list[str]) -> list[str | None]:
    """Each as it is spelt among `names`. Where nothing matches exactly, spaces and letter case may differ."""
    wanted, exact = list(wanted), set(names)
    loose: dict[str, str | None] = {}
    for name in () if exact.issuperset(wanted) else exact.difference(wanted):
        loose[key(name)] = None if key(name) in loose else name
    return [name if name in exact else loose.pop(key(name), None) for name in wanted]


def no_such_column(name: str, names: list[str]) -> GlassnetError:
    return GlassnetError(f"there is no column {name!r}; {suggestion(name, names)}")
