"""What a large file's sample shows of how it is written, so that each part is read as it would be in the whole.

In a file that is sorted by date, one part may hold nothing but 03/04/2024.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from glassnet.tables.table import Column, Table, find_names

_EXAMPLES = 100


@dataclass(frozen=True)
class Conventions:
    decimal: str | None
    usual_decimal: str | None
    gap_marks: frozenset[str]
    examples: dict[str, list[str]]  # of each text column's spellings, from all over the file

    @classmethod
    def of(cls, sample: Table) -> "Conventions":
        examples = {
            column.name: column.spellings[:: max(1, len(column.spellings) // _EXAMPLES)]
            for column in sample.columns
            if column.spellings
        }
        return cls(sample.decimal, sample.usual_decimal, sample.gap_marks, examples)

    def applied(self, part: Table, labels: Collection[str]) -> Table:
        """A decimal mark or an order of dates is told from a column's spellings. The examples join those, in no row."""
        as_they_are = set(find_names(labels, part.names))

        def widened(column: Column) -> Column:
            if column.spellings is None or column.name in as_they_are:
                return column
            return replace(column, spellings=[*dict.fromkeys(column.spellings + self.examples.get(column.name, []))])

        part = replace(part, columns=list(map(widened, part.columns)), is_part=True)
        return replace(part, decimal=self.decimal, usual_decimal=self.usual_decimal, gap_marks=self.gap_marks)
