"""Columns as they arrived, before anything decides what they mean."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError, listed, suggestion
from glassnet.tables.numbers import Spelt
from glassnet.tables.text import key

Notify: TypeAlias = Callable[[str], None]  # takes a one-line notice for the user


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, datetimes or text. Text is held as positions in `spellings`, so each spelling is read once."""

    name: str
    values: Array
    spellings: list[str] | None = None
    is_categorical: bool = False  # the dataframe's dtype says so

    @classmethod
    def of_text(cls, name: str, cells: Iterable[object], is_categorical: bool = False) -> "Column":
        positions: dict[str, int] = {}
        codes = [positions.setdefault("" if cell is None else str(cell), len(positions)) for cell in cells]
        return cls(name, np.array(codes, np.intp), list(positions), is_categorical)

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
        if self.spellings is None and self.values.dtype.kind != "M":
            return self.values.astype(np.float64, copy=False), np.zeros(len(self.values), bool)
        _, codes = self.text()
        return self.spelt.values(self.name, decimal)[codes], self.spelt.is_word[codes]


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    rows: int
    is_named: bool = True  # an array's columns have made-up names, and are matched by position
    decimal: str | None = None  # the mark that the user named, or that the file shows
    is_text_file: bool = False
    day_first: bool | None = None  # the user's word on dates such as 03/04/2024
    gap_marks: frozenset[str] = frozenset()  # what a file writes in its number columns for "no value", such as NA

    def __post_init__(self) -> None:
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise GlassnetError(f"more than one column is named {listed(repeated)}; give each its own name")

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def mark(self, remembered: str | None = None) -> str | None:
        """The decimal mark for a column such as 3.750, 4.250, which does not show its own. None is "ask"."""
        return self.decimal or remembered or (None if self.is_text_file else ".")

    def find(self, names: Iterable[str]) -> list[Column | None]:
        """Columns by name. Where nothing matches exactly, spaces and letter case may differ."""
        names = list(names)
        exact = {column.name: column for column in self.columns}
        loose: dict[str, Column | None] = {}
        for name in exact.keys() - set(names):
            loose[key(name)] = None if key(name) in loose else exact[name]
        return [exact.get(name) or loose.pop(key(name), None) for name in names]

    def column(self, name: str) -> Column:
        [found] = self.find([name])
        if found is None:
            raise GlassnetError(f"there is no column {name!r}; {suggestion(name, self.names)}")
        return found

    def without(self, column: Column) -> "Table":
        return replace(self, columns=[other for other in self.columns if other is not column])

    def take(self, rows: Array) -> "Table":
        """The numbered rows. Spellings that only other rows use are forgotten."""
        columns = []
        for column in self.columns:
            values, spellings = column.values[rows], column.spellings
            if spellings is not None:
                used, values = np.unique(values, return_inverse=True)
                spellings = [spellings[position] for position in used]
            columns.append(replace(column, values=values, spellings=spellings))
        return replace(self, columns=columns, rows=len(rows))
