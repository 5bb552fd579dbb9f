"""The table encoder: an encoder for each column, and the matrix that they make together."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.schema import InputSchema
from glassnet.data.table import Table
from glassnet.errors import Notify, listed
from glassnet.io.text import check_names
from glassnet.preprocessing.base import ColumnEncoder, EncoderContext, Extracted, IgnoredColumn
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.crosses import Cross, PartValues
from glassnet.preprocessing.familiarity import unfamiliar_share
from glassnet.preprocessing.features import NumericFeature, OneHotFeature
from glassnet.preprocessing.vocabulary import KnownWords
from glassnet.rows import Rows, SparseRows


@dataclass(frozen=True)
class TableEncoder:
    """The matrix has every numeric feature's inputs, which are dense, and then every one-hot feature's.

    An input comes from a source: a column, or a cross of several. The crosses follow the columns.
    """

    columns: list[ColumnEncoder]
    is_named: bool
    crosses: list[Cross] = field(default_factory=list)

    def learn(self, parsed: Dataset, folds: Array | None = None) -> "TableEncoder":
        """Return a copy whose columns have learned from the training rows. With `folds`, they are cross-fitted."""
        rows = parsed.without_inputs()
        columns = []
        for encoder, column in zip(self.columns, parsed.table.columns, strict=True):
            if encoder.uses_targets and folds is not None:
                columns.append(encoder.cross_fit(column, rows, folds))
            else:
                columns.append(encoder.learn(column, rows))
        return TableEncoder(columns, self.is_named)

    def fit(self, parsed: Table, context: EncoderContext) -> "TableEncoder":
        """Return a copy whose features are fitted on the rows that it has learned from."""
        pairs = zip(self.columns, parsed.columns, strict=True)
        return TableEncoder([encoder.fit(column, context) for encoder, column in pairs], self.is_named)

    def check(self) -> None:
        """Raise ValueError if it is malformed."""
        check_names(self.names)
        for column in self.columns:
            column.check()
        numbers = {(column.name, each.part) for column in self.used for each in column.numeric}
        categories = {(column.name, each.part) for column in self.used for each in column.one_hot}
        for cross in self.crosses:
            cross.check()
            if not all((key.column, key.part) in (numbers if key.step else categories) for key in cross.keys):
                raise ValueError("a cross has a key that is none of its columns")

    @property
    def uses_targets(self) -> bool:
        return any(column.uses_targets for column in self.columns)

    @property
    def n_numeric_parts(self) -> int:
        return sum(len(column.numeric_parts) for column in self.columns)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def used(self) -> list[ColumnEncoder]:
        return [column for column in self.columns if column.is_used]

    @cached_property
    def schema(self) -> InputSchema:
        used = [column.name for column in self.used]
        categorical = [column.name for column in self.columns if column.is_categorical or column.is_text]
        with_role = [column.name for column in self.columns if isinstance(column, IgnoredColumn) and column.has_role]
        unfamiliar = partial(unfamiliar_share, {column.name: column for column in self.used})
        return InputSchema(
            self.names, used, categorical, self.is_named, with_role=with_role, unfamiliar_share=unfamiliar
        )

    @property
    def _sources(self) -> list[ColumnEncoder | Cross]:
        return [*self.columns, *self.crosses]

    @property
    def numeric_features(self) -> list[NumericFeature]:
        return [feature for source in self._sources for feature in source.numeric]

    @property
    def one_hot_features(self) -> list[OneHotFeature]:
        return [feature for column in self.columns for feature in column.one_hot_inputs]

    @cached_property
    def dense_width(self) -> int:
        width = sum(feature.width for feature in self.numeric_features)
        # With nothing else to read, one input that is always 0 lets a network learn the average.
        return width if width or self.sparse_width else 1

    @cached_property
    def sparse_width(self) -> int:
        return sum(feature.width for feature in self.one_hot_features)

    @property
    def source_of_input(self) -> Array:
        """For each input, the position of its source. The input that is always 0 has −1."""
        dense_widths = [sum(each.width for each in source.numeric) for source in self._sources]
        sparse_widths = [sum(each.width for each in column.one_hot_inputs) for column in self.columns]
        dense = np.arange(len(dense_widths)).repeat(dense_widths)
        sparse = np.arange(len(sparse_widths)).repeat(sparse_widths)
        return np.append(dense if len(dense) else np.full(self.dense_width, -1), sparse)

    def by_column(self, by_source: Array) -> Array:
        """Return amounts by source, along the last axis, as amounts by column. A cross's is shared equally."""
        amounts = by_source[..., : len(self.columns)].copy()
        for source, cross in enumerate(self.crosses, len(self.columns)):
            for name in cross.columns:
                amounts[..., self.names.index(name)] += by_source[..., source] / len(cross.columns)
        return amounts

    @property
    def sparse_means(self) -> Array:
        """The sparse inputs' means in training. The dense inputs are centred."""
        means = [each.frequencies or [0.0] * each.width for each in self.one_hot_features]
        return np.concatenate([[], *means])

    @property
    def known_categories(self) -> Container[str]:
        """The categories of all categorical columns, in lower case."""
        return KnownWords([column.vocabulary for column in self.columns if isinstance(column, CategoryEncoder)])

    def describe(self) -> dict[str, str]:
        return {column.name: column.describe() + self._describe_crosses(column) for column in self.columns}

    def _describe_crosses(self, column: ColumnEncoder) -> str:
        crosses = [cross for cross in self.crosses if column.name in cross.columns]
        if not crosses:
            return ", not read, since it did not help" if column.one_hot and not column.one_hot_inputs else ""
        others = dict.fromkeys(name for cross in crosses for name in cross.columns if name != column.name)
        return f", target-encoded with {listed(others)}" if others else ", target-encoded"

    def only(self, index: int) -> "TableEncoder":
        """Return the encoder of a table that has just one of the columns, and so no cross."""
        return TableEncoder([self.columns[index]], is_named=False)

    def sort_keys(self, table: Table) -> Iterator[tuple[Array, ColumnEncoder]]:
        """Yield each used column's `sort_keys` and its encoder, from a parsed table with all of the columns."""
        for encoder, column in zip(self.columns, table.columns, strict=True):
            if encoder.is_used:
                yield encoder.sort_keys(column), encoder

    def encode(self, table: Table, dtype: type[np.floating[Any]], notify: Notify, block: int = 0) -> Iterator[Rows]:
        """Yield the table's matrix, `block` rows at a time, or all at once."""
        return self.assemble(self.extract(table, notify), table.n_rows, dtype, block)

    def extract(self, table: Table, notify: Notify) -> list[Extracted]:
        """Find each used column in a table, and return what its features read."""
        pairs = zip(self.used, self.schema.match(table, notify), strict=True)
        return [encoder.extract(column, table, notify) for encoder, column in pairs]

    @property
    def part_keys(self) -> list[tuple[str, str]]:
        """The column's name and the part's, for each of the arrays that `extract` gives."""
        return [key for column in self.used for key in column.part_keys]

    def part_values(self, extracted: Sequence[Extracted]) -> PartValues:
        """Return what was extracted from the used columns, by column and part."""
        arrays = [each for values, positions in extracted for each in values + positions]
        return dict(zip(self.part_keys, arrays, strict=True))

    def extract_training_rows(self, parsed: Table, folds: Array | None) -> list[Extracted]:
        """Do as `extract` does for the rows that it was fitted on, whose own targets must not show."""
        pairs = zip(self.columns, parsed.columns, strict=True)
        return [encoder.extract_training_rows(column, parsed, folds) for encoder, column in pairs if encoder.is_used]

    def assemble(
        self,
        extracted: Sequence[Extracted],
        n_rows: int,
        dtype: type[np.floating[Any]],
        block: int = 0,
        folds: Array | None = None,
    ) -> Iterator[Rows]:
        """Yield the matrix from what was extracted from each used column. Training rows give their `folds`."""
        all_values = [values for column_values, _ in extracted for values in column_values]
        if self.crosses:
            parts = self.part_values(extracted)
            all_values += [values for cross in self.crosses for values in cross.extract(parts, folds)]
        numeric = list(zip(self.numeric_features, all_values, strict=True))
        all_positions = []
        for column, (_, column_positions) in zip(self.used, extracted, strict=True):
            if column.one_hot_inputs:
                all_positions += column_positions
        active = []
        offset = 0
        for feature, positions in zip(self.one_hot_features, all_positions, strict=True):
            active.append(np.where(positions < 0, -1, positions + offset))
            offset += feature.width

        step = block or n_rows
        for start in range(0, n_rows, step):
            stop = min(n_rows, start + step)
            dense = np.zeros((stop - start, self.dense_width), dtype)
            first = 0
            for number, values in numeric:
                number.write(values[start:stop], dense[:, first : first + number.width])
                first += number.width
            sparse = None
            if self.sparse_width:
                stacked = np.stack([each[start:stop] for each in active], axis=1)
                sparse = SparseRows.one_hot(stacked, self.sparse_width, dense.dtype)
            yield Rows(dense, sparse)
