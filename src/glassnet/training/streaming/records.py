"""A dataset as a float64 matrix with one record for each row, so that rows can be shuffled whatever their columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.table import Column, Table
from glassnet.data.targets import Targets
from glassnet.errors import ignore
from glassnet.evaluation import duplicates
from glassnet.io.dates import seconds_of
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import RARE

# A record's first fields. The targets follow, and then each column that is used, in as many fields as it is wide.
ROW_NUMBER, SPLIT_KEY, TIME, WEIGHT = range(4)
_N_FIRST_FIELDS = 4
_KEY_BITS = 53  # which a float64 holds exactly


@dataclass(frozen=True, eq=False)
class RecordLayout:
    encoder: TableEncoder  # of the columns that are used, not yet fitted
    columns: list[Column]  # for each of those, parsed and with no rows; if it is text, with a spelling for each code
    category_codes: dict[str, dict[str, int]]  # by column; any other category has the code after these
    targets: list[Targets]  # with no rows
    split_by: str  # what the rows that must stay on one side of a split share: a "group", their "values", or a "row"
    has_times: bool
    has_weights: bool

    @classmethod
    def for_sample(
        cls, sample: Dataset, encoder: TableEncoder, spellings: dict[str, dict[str, str]], found: duplicates.Duplicates
    ) -> "RecordLayout":
        """`spellings` has one for each category of each categorical column."""
        no_rows = np.arange(0)
        columns = []
        for column_encoder, column in zip(encoder.columns, sample.table.columns, strict=True):
            if column.name in spellings:
                columns.append(Column(column.name, no_rows, [*spellings[column.name].values(), RARE]))
            elif column_encoder.is_used:
                columns.append(column.take(no_rows))
        codes = {name: {category: code for code, category in enumerate(each)} for name, each in spellings.items()}

        split_by = "group"
        if sample.groups is None:
            split_by = "row" if found.n_rows and found.groups is None else "values"
        targets = [each.take(no_rows) for each in sample.targets]
        used = replace(encoder, columns=encoder.used)
        return cls(used, columns, codes, targets, split_by, sample.times is not None, sample.weights is not None)

    @property
    def n_fields(self) -> int:
        return _N_FIRST_FIELDS + len(self.targets) + sum(_width(column) for column in self.columns)

    def pack(self, data: Dataset) -> Array:
        """Return a record for each usable row. The table needs only the columns that are used, parsed or not."""
        data = data.take(data.usable_rows(ignore))
        records = np.empty((self.n_fields, len(data))).T  # so that each field is contiguous
        if not len(data):
            return records
        by_name = dict(zip(data.table.names, data.table.columns, strict=True))
        parsed = [encoder.parse(by_name[encoder.name], data.table) for encoder in self.encoder.columns]

        records[:, ROW_NUMBER] = data.table.positions
        records[:, SPLIT_KEY] = self._split_keys(data, Table(parsed, len(data))) >> np.uint64(64 - _KEY_BITS)
        records[:, TIME] = 0 if data.times is None else data.times
        records[:, WEIGHT] = 1 if data.weights is None else data.weights
        for index, targets in enumerate(data.targets):
            records[:, _N_FIRST_FIELDS + index] = targets.values
        for encoder, column, fields in zip(self.encoder.columns, parsed, self.column_fields(records), strict=True):
            if isinstance(encoder, CategoryEncoder):
                known = self.category_codes[encoder.name]
                categories, codes = encoder.categories(column)
                fields[...] = np.array([known.get(each, len(known)) for each in categories])[codes]
            else:
                fields[...] = seconds_of(column.values) if column.is_datetime else column.values
        return records

    def _split_keys(self, data: Dataset, parsed: Table) -> Array:
        """Return a hash that rows share if they must stay together. A range of hashes is a fair share of the rows."""
        if self.split_by == "values":  # as `find_duplicates` groups them
            hashes = duplicates.hash_rows(parsed, self.encoder)
            shared = [each.values for each in data.targets if not each.n_classes]
        else:
            hashes = np.zeros(len(data), np.uint64)
            shared = [data.table.positions if data.groups is None else data.groups]
        more_mixing = [np.zeros(len(data))] * 2
        return duplicates.combine_hashes(hashes, [*shared, *more_mixing])

    def column_fields(self, records: Array) -> Iterator[Array]:
        """Yield a view of each column's fields, shaped as its parsed values."""
        start = _N_FIRST_FIELDS + len(self.targets)
        for column in self.columns:
            yield records[:, start] if column.values.ndim == 1 else records[:, start : start + _width(column)]
            start += _width(column)

    def field_of(self, name: str) -> int:
        """Return the position of a column's first field."""
        before = self.columns[: [column.name for column in self.columns].index(name)]
        return _N_FIRST_FIELDS + len(self.targets) + sum(map(_width, before))

    def unpack_columns(self, records: Array) -> list[Column]:
        """Return the parsed columns that are used. A categorical one keeps its codes, with all of their spellings."""
        columns = []
        for column, fields in zip(self.columns, self.column_fields(records), strict=True):
            dtype = np.float64 if column.is_numeric else column.values.dtype
            columns.append(replace(column, values=fields.astype(dtype)))
        return columns

    def unpack_targets(self, records: Array) -> Dataset:
        """Return the records as a dataset with no inputs."""
        targets = [
            replace(each, values=records[:, _N_FIRST_FIELDS + index].astype(each.values.dtype))
            for index, each in enumerate(self.targets)
        ]
        return Dataset(
            Table([], len(records), row_numbers=records[:, ROW_NUMBER].astype(np.intp), is_partition=True),
            targets,
            records[:, WEIGHT].copy() if self.has_weights else None,
            records[:, SPLIT_KEY].astype(np.int64) if self.split_by == "group" else None,
            records[:, TIME].copy() if self.has_times else None,
        )


def _width(column: Column) -> int:
    return math.prod(column.values.shape[1:])


def without_padding(records: Array) -> Array:
    """Return a shard's records, less the blank ones that fill it up."""
    return np.asarray(records[~np.isnan(records[:, ROW_NUMBER])])


@dataclass(frozen=True, eq=False)
class RowFilter:
    """Rules that pick records, which a shard can apply by itself. Training has none that any rule picks."""

    row_numbers: Array | None = None
    split_keys: Array | None = None
    share: float | None = None  # of the split keys
    time_boundaries: Array | None = None  # a period begins at the first, ends at the second, and so on
    most_tested: float = math.inf  # rows; past this, an even share of them is predicted
    time_field: int = TIME

    @classmethod
    def for_periods(cls, times: Array, rows: Array) -> "RowFilter":
        """Pick the periods of these rows. A moment that is not among the `times` goes with the one before it."""
        moments = np.unique(times)
        is_picked = np.isin(moments, times[rows])
        starts = np.append(-np.inf, moments[1:])
        return cls(time_boundaries=starts[np.diff(is_picked, prepend=False)])

    def allows_training(self, records: Array) -> Array:
        return np.asarray(~np.any([np.isnan(records[:, ROW_NUMBER]), *self._picks(records)], axis=0))

    def is_for_testing(self, records: Array) -> Array:
        """Return the records that every rule picks."""
        return np.asarray(np.all(self._picks(records), axis=0))

    def _picks(self, records: Array) -> list[Array]:
        picks = []
        if self.row_numbers is not None:
            picks.append(np.isin(records[:, ROW_NUMBER], self.row_numbers))
        if self.split_keys is not None:
            picks.append(np.isin(records[:, SPLIT_KEY], self.split_keys))
        if self.share is not None:
            picks.append(records[:, SPLIT_KEY] < self.share * 2**_KEY_BITS)
        if self.time_boundaries is not None:
            picks.append(np.searchsorted(self.time_boundaries, records[:, self.time_field], "right") % 2 == 1)
        return picks
