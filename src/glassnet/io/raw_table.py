"""A table's columns as its file has them, before anything decides what they mean."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glassnet.core import Array
from glassnet.errors import GlassnetError, Notify
from glassnet.io.partitions import Partitions
from glassnet.io.read_options import ReadOptions
from glassnet.io.text import find_names, no_such_column, numbered_name

PARTITION_CELLS = 2_000_000

DATAFRAME = {"format": "dataframe"}


@dataclass(frozen=True, eq=False)
class RawTable:
    names: list[str]
    columns: list[pl.Series]  # under other names, since Polars takes some names for patterns
    options: ReadOptions
    file_format: dict[str, str]  # how the file was read, for the user
    separator: str | None = None  # None if the file gave each column a type. JSON's cells are as if cut at commas
    has_header: bool = True
    n_empty_columns: int = 0  # after these: from trailing separators, or from a missing value in every row
    row_numbers: Array | None = None  # as in `Table`
    may_have_leading_zeros: bool = True  # unless reading its text showed that no cell is like 007
    unquoted: frozenset[str] = frozenset()  # the columns in which JSON has nothing but numbers, booleans and null

    @property
    def is_json(self) -> bool:
        return self.file_format.get("format") == "JSON"

    @property
    def n_rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def take(self, rows: Array) -> "RawTable":
        columns = [_compact(cells.gather(rows)) for cells in self.columns]
        row_numbers = rows if self.row_numbers is None else self.row_numbers[rows]
        return replace(self, columns=columns, row_numbers=row_numbers)

    def concatenate(self, others: Sequence["RawTable"]) -> "RawTable":
        by_column = zip(self.columns, *(each.columns for each in others), strict=True)
        columns = [_concatenate(parts) for parts in by_column]
        return replace(self, columns=columns, row_numbers=None, may_have_leading_zeros=True)

    def numbered(self, row_numbers: Array) -> "RawTable":
        return replace(self, row_numbers=row_numbers)

    def read(self, notify: Notify) -> "RawTable":
        """Return itself, so that rows in memory can serve as a partition."""
        return self

    def partitioned(self) -> Partitions["RawTable"]:
        count = math.ceil(self.n_rows * len(self.names) / PARTITION_CELLS)
        parts = [self.take(rows) for rows in np.array_split(np.arange(self.n_rows), count)]
        return Partitions(parts, self.n_rows, len(self.names))

    def select(self, names: Sequence[str]) -> "RawTable":
        by_name = dict(zip(self.names, self.columns, strict=True))
        return replace(self, names=list(names), columns=[by_name[name] for name in names])

    def padded(self, width: int) -> "RawTable":
        """Return it with as many of its empty columns as bring it to this width, or unchanged if they cannot."""
        positions = range(len(self.names) + 1, width + 1)
        if not 0 < len(positions) <= self.n_empty_columns:
            return self
        names = [numbered_name(position) for position in positions]
        columns = [pl.repeat("", self.n_rows, eager=True)] * len(positions)
        return replace(self, names=self.names + names, columns=self.columns + columns)

    def find_name(self, given: str) -> str:
        """Return the exact name of a column that is given by its name, its position from 1 or from −1, or "last"."""
        [name] = find_names([given], self.names)
        if name is not None:
            return name
        # Where a dataframe's columns are named 0, 1 and 3, a 2 is a mistake and no position.
        is_like_a_name = given.isdecimal() and self.file_format == DATAFRAME and any(map(str.isdecimal, self.names))
        if is_like_a_name or not re.fullmatch(r"-?\d{1,9}|last", given):
            raise no_such_column(given, self.names)
        position = -1 if given == "last" else int(given)
        if not 1 <= abs(position) <= len(self.names):
            raise GlassnetError(
                f"there is no column {given!r}; positions go from 1 to {len(self.names)}, and -1 is the last"
            )
        return self.names[position - 1 if position > 0 else position]

    def as_written(self, name: str) -> pl.Series:
        """Return a column's cells, with null for an empty one."""
        cells = self.columns[self.names.index(name)]
        return cells if self.separator is None else cells.replace("", None)

    def with_own_type(self, name: str) -> pl.Series:
        """Return a column as it is written, but with JSON's numbers and booleans as those, if one type holds them."""
        cells = self.as_written(name)
        if name not in self.unquoted:
            return cells
        present = cells.drop_nulls()
        if present.is_in(["True", "False"]).all():
            return cells == "True"
        has_long_integers = present.str.contains(r"^-?[0-9]{16,}$").any()  # which floats would round
        for dtype in [pl.Int64, pl.UInt64] if has_long_integers else [pl.Int64, pl.Float64]:
            numbers = cells.cast(dtype, strict=False)
            if numbers.null_count() == cells.null_count():
                return numbers
        return cells


def _compact(cells: pl.Series) -> pl.Series:
    """Copy text, which would otherwise keep all of the cells that it was taken from alive."""
    return cells + "" if cells.dtype == pl.String else cells


def _concatenate(parts: Sequence[pl.Series]) -> pl.Series:
    """Join the parts of a column. In a dataframe's partitions, missing values may have changed its type."""
    frames = [part.to_frame("") for part in parts]
    return pl.concat(frames, how="vertical_relaxed", rechunk=True).to_series().alias(parts[0].name)
