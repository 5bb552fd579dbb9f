"""The largest tables and table models that are taken on. Past these, a refusal is kinder than hours of swapping."""

from typing import NamedTuple

from glassnet.errors import GlassnetError


class Limit(NamedTuple):
    most: int
    unit: str
    cure: str

    def check(self, amount: int, subject: str) -> None:
        if amount > self.most:
            raise GlassnetError(f"{subject} has more than {self.most:,} {self.unit}, which is the limit; {self.cure}")


BYTES = Limit(4_000_000_000, "bytes once it is unpacked", "use a part of it")
CELLS = Limit(500_000_000, "cells", "use a part of it")
SHEET_CELLS = Limit(100_000_000, "cells up to its last value", "clear any stray cell far from the table, or use CSV")
COLUMNS = Limit(100_000, "columns", "leave some out, or check that each row has a line of its own")
CLASSES = Limit(2000, "classes", "merge the rare ones, or if they are numbers, choose regression")
LEVELS = Limit(200_000, "levels that repeat", "merge some, or set its kind to 'ignore' (--kind, column_kinds)")
PARAMETERS = Limit(250_000_000, "parameters in all", "choose smaller layers, fewer members or fewer columns")
