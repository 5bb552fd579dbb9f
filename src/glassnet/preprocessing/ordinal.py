"""Ordered categoricals. A grade's rank is a number. It is a category too, and a rare grade takes the nearest's."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError, Notify, counted, ignore
from glassnet.io.text import MISSING
from glassnet.preprocessing.base import AS_ASKED, Categories, EncoderContext, Extracted, Parts
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.features import OneHotFeature
from glassnet.preprocessing.vocabulary import Vocabulary

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

_FEWEST_GRADES = 3  # two have no neighbours to follow


@dataclass(frozen=True)
class OrdinalEncoder(CategoryEncoder):
    """The one-hot feature's categories are ranks. They count from 1, and 0 is a missing value."""

    kind = "ordinal"
    numeric_parts = ("rank",)
    categorical_parts = ("grade",)
    file_keys: ClassVar[dict[str, str]] = CategoryEncoder.file_keys | {"grades": "grades"}

    grades: Vocabulary = field(default_factory=lambda: Vocabulary([""]))  # by rank

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self | None:
        return cls._in_order(column, table, "") if len(column.order) >= _FEWEST_GRADES else None

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        if not column.order:
            raise GlassnetError(
                f"column {column.name!r} has no order; make it an ordered categorical, or write it as numbers"
            )
        return cls._in_order(column, table, AS_ASKED)

    @classmethod
    def _in_order(cls, column: Column, table: Table, reason: str) -> Self:
        encoder = cls.for_column(Column.from_text(column.name, column.order), table, reason)
        encoder = replace(encoder, not_missing=sorted(MISSING.intersection(column.order) - {""}))
        return replace(encoder, grades=Vocabulary([*dict.fromkeys(["", *encoder.normalized(column.order)])]))

    @property
    def vocabulary(self) -> Vocabulary:
        return self.grades

    @cached_property
    def _inputs(self) -> Array:
        """The one-hot position of each rank, and last that of an unknown grade."""
        [feature] = self.one_hot
        positions = {int(rank): position for rank, position in feature.written.items()}
        missing = positions.pop(0, -1)
        if not positions:
            return np.array([missing] + [-1] * self.grades.width)
        ranks = sorted(positions)
        midpoints = np.add(ranks[:-1], ranks[1:]) / 2
        nearest = midpoints.searchsorted(np.arange(1, self.grades.width))
        return np.array([missing, *(positions[ranks[index]] for index in nearest), -1])

    def split(self, parsed: Column) -> Parts:
        return {"rank": _as_numbers(self.positions(parsed, ignore))}, {}

    def fit(self, parsed: Column, context: EncoderContext) -> Self:
        return replace(super().fit(parsed, context), grades=self.safe_to_store(self.grades, parsed, context))

    def fit_one_hot(
        self, parsed: Column, categories: dict[str, Categories], context: EncoderContext
    ) -> list[OneHotFeature]:
        whole, weights, n_rows = self.whole_column(parsed, context)
        names = [str(rank) for rank in range(self.grades.width)]
        return [OneHotFeature.fit("grade", names, self.positions(whole, ignore).clip(0), weights, n_rows)]

    def extract(self, column: Column, table: Table, notify: Notify) -> Extracted:
        ranks = self.positions(column, notify)
        return [_as_numbers(ranks)], [self._inputs[ranks].astype(np.int32)]

    def check(self) -> None:
        super().check()
        has_ranks = all(rank is not None and rank.isdecimal() for rank in self.one_hot[0].categories)
        if not (has_ranks and self.grades.is_valid and self.grades.categories[:1] == [""]):
            raise ValueError(f"column {self.name!r} has malformed grades")

    def describe(self) -> str:
        return ", ".join([self.kind, *self.details(), counted(self.grades.width - 1, "category") + " in order"])

    def grid(self, parsed: Column) -> Column | None:
        commonest = super().grid(parsed)
        return commonest and commonest.take(np.argsort(self.positions(commonest, ignore)))

    def split_onnx(self, given: "Value") -> "dict[str, Value]":
        grades = self.grades
        ranks = grades.to_onnx(given, *self.graph_spellings(), np.arange(grades.width + 1))
        numbers = np.array([np.nan, *range(1, grades.width), np.nan])
        return {"rank": given.graph.apply("Gather", numbers, ranks), "grade": ranks}

    def onnx_keys(self, feature: OneHotFeature) -> tuple[list[int], Array]:
        return list(range(len(self._inputs))), self._inputs


def _as_numbers(ranks: Array) -> Array:
    return np.where(ranks > 0, ranks, np.nan)
