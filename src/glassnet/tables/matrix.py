"""The encoder of a model that was fitted on a matrix of numbers: each column is one input."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.rows import Rows
from glassnet.scaling import Scaling
from glassnet.tables.kinds import refuse_words
from glassnet.tables.matching import match_columns
from glassnet.tables.table import Column, Notify, Table


@dataclass(frozen=True, eq=False)
class MatrixEncoder:
    dense_width: int
    given_names: list[str] | None
    scaling: Scaling | None = None
    sparse_width: ClassVar[int] = 0
    sparse_means: ClassVar[Array] = np.empty(0)
    levels: ClassVar[set[str]] = set()

    def __post_init__(self) -> None:
        if self.is_named and len(self.names) != self.dense_width:
            raise ValueError("there must be one name for each column")
        if self.scaling and not (self.scaling.fits(self.dense_width) and self.scaling.spread.all()):
            raise ValueError("the scaling does not fit the columns")

    @property
    def is_named(self) -> bool:
        return self.given_names is not None

    @property
    def names(self) -> list[str]:
        return self.given_names or [f"x{index}" for index in range(self.dense_width)]

    @property
    def kinds(self) -> dict[str, str]:
        return dict.fromkeys(self.names, "number")

    @property
    def owners(self) -> Array:
        return np.arange(self.dense_width)

    def only(self, index: int) -> "MatrixEncoder":
        scaling = self.scaling and Scaling(self.scaling.offset[[index]], self.scaling.spread[[index]])
        return MatrixEncoder(1, None, scaling)

    def describe(self) -> dict[str, str]:
        return self.kinds

    def encode(self, table: Table, dtype: type[np.floating[Any]], notify: Notify, block: int = 0) -> Iterator[Rows]:
        """The table's matrix, `block` rows at a time, or all at once."""
        found = match_columns(self.names, self.is_named, self.names, table, notify, takes_gaps=False)
        columns = [_numbers(column, table) for column in found]
        for start in range(0, table.rows, block or table.rows):
            raw = np.stack([column[start : start + (block or table.rows)] for column in columns], axis=1)
            yield Rows(self.scaling.apply(raw, dtype) if self.scaling else raw.astype(dtype))


def _numbers(column: Column, table: Table) -> Array:
    values, is_word = column.numbers(table.mark())
    refuse_words(column, table, is_word, "number", cure="mend those cells")
    if (is_gap := ~np.isfinite(values)).any():
        raise GlassnetError(
            f"column {column.name!r} has no finite number in {table.first_of(is_gap)}; this model needs one in"
            " every cell, though a model from `glassnet train` takes gaps"
        )
    return values
