"""The largest tables and table models that are accepted. Past these, a refusal is kinder than hours of swapping.

They are fixed, so that neither a model nor a refusal depends on the machine's memory.
"""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from glassnet.errors import GlassnetError


class Limit(NamedTuple):
    most: int
    unit: str
    cure: str

    def check(self, amount: int, subject: str) -> None:
        if amount > self.most:
            raise GlassnetError(f"{subject} has more than {self.most:,} {self.unit}, which is the limit; {self.cure}")


LARGEST_EXACT = 2**53  # of the whole numbers that a float holds; larger codes and IDs would run together

# Past these, a table is streamed.
STREAMED_BYTES = 250_000_000  # of text
STREAMED_CELLS = 30_000_000  # of Parquet

BYTES = Limit(4_000_000_000, "bytes once it is unpacked", "save it as CSV or Parquet")  # of a workbook
COMPRESSION = Limit(200, "bytes for each compressed one", "if it really is a table, unpack it first")
ROW = Limit(20_000_000, "characters", "check that it is a table, and close any quote that is left open")
CELLS = Limit(500_000_000, "cells", "remove its empty lines, or its empty columns")  # of text that is read at once
SHEET_CELLS = Limit(100_000_000, "cells up to its last value", "clear any stray cell far from the table, or use CSV")
COLUMNS = Limit(100_000, "columns", "leave some out, or check that each row has a line of its own")
CLASSES = Limit(2000, "classes", "merge the rare ones, or if they are numbers, choose regression")
CATEGORIES = Limit(200_000, "categories that repeat", "merge some, or set the column's kind to 'ignore'")
PARAMETERS = Limit(250_000_000, "parameters in all", "choose smaller layers, fewer ensemble members or fewer columns")


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """Windows removes no file that is still open or mapped, which is no reason to give up finished work."""
    return tempfile.TemporaryDirectory(prefix="glassnet-", ignore_cleanup_errors=True)


@contextmanager
def temporary_space(needed_bytes: int = 0) -> Iterator[None]:
    """Say what to do if the temporary files that the block writes have too little room."""
    folder = tempfile.gettempdir()
    cure = "free some, or set TMPDIR to a folder on a larger disk"
    free = shutil.disk_usage(folder).free
    if free < needed_bytes:
        raise GlassnetError(
            f"a table this large needs {needed_bytes / 1e9:,.1f} GB of room in {folder}, which has {free / 1e9:,.1f};"
            f" {cure}"
        )
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise GlassnetError(f"a table this large needs more room in {folder}; {cure}") from None
