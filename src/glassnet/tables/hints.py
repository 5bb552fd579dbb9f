"""What the user or the command knows about a file, which settles what its text leaves open."""

from collections.abc import Collection
from dataclasses import dataclass

NO_HEADER = 0


@dataclass(frozen=True, kw_only=True)
class Hints:
    """None leaves it to the file."""

    names: Collection[str] = ()  # of columns that it should have
    levels: Collection[str] = ()  # words that a model knows as data, in lower case
    is_workbook: bool = False
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: int | None = None  # its line, from 1, or NO_HEADER
    ragged: str | None = None  # "pad" or "skip"
    quotes: str | None = None  # "enclose" or "text"
    has_no_totals: bool = False
    decimal: str | None = None
    day_first: bool | None = None
