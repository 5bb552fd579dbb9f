"""The encoder of an MLP or a perceptron, which were fitted on a matrix of numbers: each column is one input."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from glassnet.core import Array
from glassnet.data.schema import InputSchema
from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError, Notify
from glassnet.preprocessing.base import ColumnEncoder
from glassnet.preprocessing.crosses import Cross
from glassnet.preprocessing.number import NumberEncoder
from glassnet.rows import Rows
from glassnet.scaling import Scaling


@dataclass(frozen=True, eq=False)
class MatrixEncoder:
    """It has the attributes of `TableEncoder` that a fitted model uses."""

    dense_width: int
    given_names: list[str] | None
    scaling: Scaling | None = None
    sparse_width: ClassVar[int] = 0
    sparse_means: ClassVar[Array] = np.empty(0)
    crosses: ClassVar[list[Cross]] = []
    known_categories: ClassVar[set[str]] = set()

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

    @cached_property
    def columns(self) -> list[ColumnEncoder]:
        """Unfitted encoders, which can parse and describe each column."""
        return [NumberEncoder(name) for name in self.names]

    @cached_property
    def schema(self) -> InputSchema:
        return InputSchema(self.names, self.names, [], self.is_named, allows_missing=False)

    @property
    def source_of_input(self) -> Array:
        return np.arange(self.dense_width)

    def by_column(self, by_source: Array) -> Array:
        return by_source

    def describe(self) -> dict[str, str]:
        return dict.fromkeys(self.names, NumberEncoder.kind)

    def only(self, index: int) -> "MatrixEncoder":
        scaling = self.scaling and Scaling(self.scaling.offset[[index]], self.scaling.spread[[index]])
        return MatrixEncoder(1, None, scaling)

    def extract(self, table: Table, notify: Notify) -> list[Array]:
        """Find each column in a table, and return its numbers."""
        return [_finite_numbers(column, table) for column in self.schema.match(table, notify)]

    def encode(self, table: Table, dtype: type[np.floating[Any]], notify: Notify, block: int = 0) -> Iterator[Rows]:
        """Yield the table's matrix, `block` rows at a time, or all at once."""
        columns = self.extract(table, notify)
        step = block or table.n_rows
        for start in range(0, table.n_rows, step):
            raw = np.stack([column[start : start + step] for column in columns], axis=1)
            yield Rows(self.scaling.apply(raw, dtype) if self.scaling else raw.astype(dtype))


def _finite_numbers(column: Column, table: Table) -> Array:
    values, is_invalid = column.numbers(table.decimal_mark())
    table.refuse_invalid(column, is_invalid, "number", "mend those cells")
    is_missing = ~np.isfinite(values)
    if is_missing.any():
        raise GlassnetError(
            f"column {column.name!r} has no finite number in {table.name_first_row(is_missing)}; this model needs one"
            " in every cell, though a table model accepts missing values"
        )
    return values
