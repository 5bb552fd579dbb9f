"""The option `by`: reading its columns for the test rows, which may have come from any partition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.data.from_file import to_table
from glassnet.data.roles import check_is_name
from glassnet.data.sampling import Mapper, Sample, map_here, read_again
from glassnet.data.table import Table
from glassnet.errors import GlassnetError
from glassnet.evaluation.metrics import Scores
from glassnet.inspection.subgroups import Subgroup, encoder_for, score_subgroups
from glassnet.io.partitions import Partition
from glassnet.io.raw_table import RawTable
from glassnet.options import as_typed
from glassnet.preprocessing.base import ColumnEncoder


def column_names(by: Any) -> list[str]:
    """Check the option, which is no column, one or several."""
    if by is None:
        return []
    names = list(by) if isinstance(by, list | tuple) else [by]
    for name in names:
        check_is_name("by", name)
    return list(map(str, names))


@dataclass(frozen=True, eq=False)
class SubgroupReader:
    source: Sample[RawTable]  # with only the columns of subgroups in its block
    template: Table  # which shows how the table is written
    encoders: list[ColumnEncoder]
    mapper: Mapper

    @classmethod
    def of(
        cls,
        by: list[str],
        source: Sample[RawTable],
        model_columns: Sequence[ColumnEncoder],
        target_names: list[str],
        mapper: Mapper = map_here,
    ) -> "SubgroupReader | None":
        """Find the columns and their kinds, so that a mistake shows before any long work."""
        names = list(dict.fromkeys(map(source.block.find_name, by)))
        if not names:
            return None
        table = source.marked(to_table(source.block, [each.name for each in model_columns if each.is_categorical]))
        for target in table.find(target_names):
            if target and target.name in names:
                raise GlassnetError(f"{target.name!r} is the target; give {as_typed('by')} another column")

        found = zip(table.find(each.name for each in model_columns), model_columns, strict=True)
        known = {column.name: each for column, each in found if column and source.block.has_header}
        encoders = []
        for column in map(table.column, names):
            encoder = replace(encoder_for(column, table, known.get(column.name)), name=column.name)
            encoder.parse(column, table)
            encoders.append(encoder)
        return cls(replace(source, block=source.block.select(names)), table.template(), encoders, mapper)

    def score(self, scores: Scores) -> dict[str, list[Subgroup]]:
        """Return each column's subgroups of these test rows."""
        if not scores.folds:
            return {}
        cells = self._cells_at(np.concatenate([fold.data.table.positions for fold in scores.folds]))
        table = to_table(cells, [each.name for each in self.encoders if each.is_categorical], self.template)
        subgroups = {}
        for encoder, column in zip(self.encoders, table.columns, strict=True):
            subgroups[encoder.name] = score_subgroups(encoder, replace(table, columns=[column]), scores.pooled)
        return subgroups

    def _cells_at(self, positions: Array) -> RawTable:
        block = self.source.block
        if block.n_rows == self.source.n_rows:
            return block.take(positions)
        wanted, order = np.unique(positions, return_inverse=True)
        arguments = []
        for partition, row_numbers in self.source.partitions:
            start, stop = wanted.searchsorted([row_numbers.start, row_numbers.stop])
            if start < stop:
                arguments.append((partition, row_numbers, wanted[start:stop] - row_numbers.start))
        first, *others = self.mapper(partial(_read_cells, block.names), arguments)
        cells: RawTable = first.concatenate(others)
        return cells.numbered(wanted).take(order)


def _read_cells(names: list[str], partition: Partition[RawTable], row_numbers: range, rows: Array) -> RawTable:
    return read_again(partition, row_numbers).select(names).take(rows)
