"""The largest tables and table models that are taken on. Past these, a refusal is kinder than hours of swapping.

They are fixed, so that neither a model nor a refusal depends on the machine's memory.
"""

from typing import NamedTuple

from glassnet.errors import GlassnetError


class Limit(NamedTuple):
    most: int
    unit: str
    cure: str

    def check(self, amount: int, subject: str) -> None:
        if amount > self.most:
            raise GlassnetError(f"{subject} has more than {self.most:,} {self.unit}, which is the limit; {self.cure}")


# Past these a table is streamed: the bytes of text, and the cells of Parquet.
STREAMED_BYTES, STREAMED_CELLS = 250_000_000, 30_000_000

BYTES = Limit(4_000_000_000, "bytes once it is unpacked", "save it as CSV or Parquet")  # of a workbook
SWELLING = Limit(200, "bytes for each packed one", "if it really is a table, unpack it first")
ROW = Limit(20_000_000, "characters", "check that it is a table, and close any quote that is left open")
CELLS = Limit(500_000_000, "cells", "remove its empty lines, or its empty columns")  # of text that is read at once
SHEET_CELLS = Limit(100_000_000, "cells up to its last value", "clear any stray cell far from the table, or use CSV")
COLUMNS = Limit(100_000, "columns", "leave some out, or check that each row has a line of its own")
CLASSES = Limit(2000, "classes", "merge the rare ones, or if they are numbers, choose regression")
LEVELS = Limit(200_000, "levels that repeat", "merge some, or set its kind to 'ignore' (--kind, column_kinds)")
PARAMETERS = Limit(250_000_000, "parameters in all", "choose smaller layers, fewer members or fewer columns")
