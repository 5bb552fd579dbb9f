"""A dataset as a matrix of float64 with one record for each row, and back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.tables.dataset import Dataset
from glassnet.tables.dates import seconds_of
from glassnet.tables.encoder import settled_column
from glassnet.tables.features import RARE
from glassnet.tables.kinds import Reading, read_levels
from glassnet.tables.table import Column, Table
from glassnet.tables.targets import Answers
from glassnet.tables.ties import refuse_gaps_in
from glassnet.training.tabular import repeats

# A record's first fields. The targets follow, and then the inputs.
PLACE, TIE, TIME, WEIGHT = range(_MARKS := 4)
TIE_BITS = 53  # which a float64 holds exactly
_CURE = "mend those cells, or set the column's kind (--kind, column_kinds), which reads them as missing"


class _Levels(NamedTuple):
    codes: dict[str, int]
    spellings: list[str]  # one for each code, and the last for any other level


@dataclass(frozen=True, eq=False)
class Packing:
    readings: list[Reading]
    is_named: bool
    levels: dict[str, _Levels]  # by column
    targets: list[Answers]  # with no rows
    tied_by: str  # what the rows that must stay on one side of a split share: "group", "cells", or only their "place"
    is_timed: bool
    is_weighted: bool
    class_weights: Array | None = None  # which multiply the weights in unpacking

    @classmethod
    def for_sample(cls, sample: Dataset, readings: list[Reading], spellings: dict[str, dict[str, str]]) -> "Packing":
        """`spellings` has one for each level of each category."""
        levels = {
            name: _Levels({level: code for code, level in enumerate(each)}, [*each.values(), RARE])
            for name, each in spellings.items()
        }
        found = repeats.find_repeats(sample, readings)
        tied_by = "group" if sample.groups is not None else "place" if found.rows and found.copies is None else "cells"
        targets = [each.take(np.arange(0)) for each in sample.answers]
        is_timed, is_weighted = sample.times is not None, sample.weights is not None
        return cls(readings, sample.table.is_named, levels, targets, tied_by, is_timed, is_weighted)

    @property
    def used(self) -> list[Reading]:
        return [each for each in self.readings if each.kind != "ignore"]

    @property
    def fields(self) -> int:
        return _MARKS + len(self.targets) + len(self.used)

    def pack(self, data: Dataset) -> Array:
        """Its table needs the columns that are used, and its places. A row with no target or no weight gets none."""
        rows = np.flatnonzero(data.is_answered)
        data = data.take(rows if data.weights is None else rows[data.weights[rows] > 0])
        records, table = np.empty((self.fields, len(data))), data.table
        if not len(data):
            return records.T
        refuse_gaps_in(data.times, table)
        by_name = dict(zip(table.names, table.columns, strict=True))
        columns = [settled_column(by_name[each.name], each, table, _CURE) for each in self.used]
        records[PLACE], records[TIME] = table.places, 0 if data.times is None else data.times
        records[TIE] = self._ties(data, Table(columns, table.rows)) >> np.uint64(64 - TIE_BITS)
        records[WEIGHT] = 1 if data.weights is None else data.weights
        inputs = (self._numbers(*pair) for pair in zip(columns, self.used, strict=True))
        for field, values in zip(records[_MARKS:], (*(each.values for each in data.answers), *inputs), strict=True):
            field[...] = values
        return records.T

    def _ties(self, data: Dataset, inputs: Table) -> Array:
        """Evenly spread, so that a range of them is a fair share of the rows. Copies are as in `repeats`."""
        hashes, stirring = np.zeros(len(data), np.uint64), [np.zeros(len(data))] * 2
        if self.tied_by == "cells":
            hashes = repeats.row_hashes(inputs, self.used)
            return repeats.mixed(hashes, [*(each.values for each in data.answers if not each.classes), *stirring])
        shared = data.groups if self.tied_by == "group" else data.table.places
        return repeats.mixed(hashes, [np.asarray(shared), *stirring])

    def _numbers(self, column: Column, reading: Reading) -> Array:
        if reading.kind != "category":
            return seconds_of(column.values) if reading.kind == "date" else column.values
        (levels, codes), known = read_levels(column, reading.keeps_case), self.levels[reading.name].codes
        return np.array([known.get(level, len(known)) for level in levels])[codes]

    def codes(self, records: Array) -> list[Array]:
        """Of each category."""
        fields = zip(records[:, self.fields - len(self.used) :].T, self.used, strict=True)
        return [values.astype(np.int32) for values, reading in fields if reading.kind == "category"]

    def unpack(self, records: Array) -> Dataset:
        fields = iter(np.ascontiguousarray(records[:, _MARKS:].T))
        answers = [Answers(each.name, next(fields).astype(each.values.dtype), each.labels) for each in self.targets]
        blank = np.zeros(len(records), np.int8)
        columns = [
            Column(each.name, blank) if each.kind == "ignore" else self._column(each, next(fields))
            for each in self.readings
        ]
        weights = records[:, WEIGHT].copy() if self.is_weighted else None
        if self.class_weights is not None:
            weights = records[:, WEIGHT] * self.class_weights[answers[0].values]
        groups = records[:, TIE].astype(np.int64) if self.tied_by == "group" else None
        times = records[:, TIME].copy() if self.is_timed else None
        return Dataset(Table(columns, len(records), self.is_named), answers, weights, groups, times)

    def _column(self, reading: Reading, values: Array) -> Column:
        if reading.kind == "number":
            return Column(reading.name, values, unit=reading.unit)
        if reading.kind == "date":
            return Column(reading.name, values.astype("datetime64[s]"))
        used, codes = np.unique(values.astype(np.intp), return_inverse=True)
        return Column(reading.name, codes, [self.levels[reading.name].spellings[code] for code in used])
