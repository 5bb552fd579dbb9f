"""The options for reading a file, which settle what its text leaves open."""

from collections.abc import Collection, Container
from dataclasses import dataclass

from glassnet.errors import GlassnetError
from glassnet.options import BOOLEAN, TEXT, Constraint, among, as_typed, integer, option, validate

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": " "}


def _is_separator(value: object) -> bool:
    return isinstance(value, str) and (value in _NAMED_SEPARATORS or (len(value) == 1 and value.isascii()))


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """None leaves a choice to the file."""

    sheet: str | None = option(
        None, TEXT | integer(), "A workbook's sheet, by name or number. Default: the first that is not empty."
    )
    header: int | None = option(None, integer(), "The line that names the columns, from 1, if the wrong one is found.")
    no_header: bool = option(False, BOOLEAN, "The first row is data, though it may not look it.")
    separator: str | None = option(
        None,
        Constraint('one ASCII character, "tab" or "space"', _is_separator),
        'The delimiter: a character, "tab" or "space". Needed only if the wrong one is found.',
    )
    decimal: str | None = option(
        None, among("point", "comma"), 'The decimal mark, "point" or "comma", where the file leaves it open: 3.750.'
    )
    dates: str | None = option(
        None,
        among("day-first", "month-first", "year-first"),
        '"day-first", "month-first" or "year-first", where dates leave it open: 03/04/24.',
    )
    ragged: str | None = option(
        None,
        among("pad", "skip"),
        '"pad" fills a line that has too few cells with missing values; "skip" drops any with too few or too many.',
    )
    quotes: str | None = option(
        None, among("enclose", "text"), '"enclose" if quotes enclose cells, as is usual; "text" if they are inch marks.'
    )
    no_totals: bool = option(False, BOOLEAN, 'Keep a first or last row that is labelled "Total" or the like.')
    encoding: str | None = option(None, TEXT, "The text's encoding, if it is not UTF-8, UTF-16 or Windows-1252.")

    # These are not the user's, but what the caller knows. The first two help to find the header.
    expected_names: Collection[str] = ()  # of columns that the file should have
    known_categories: Container[str] = ()  # words that a model knows as data, in lower case
    is_workbook: bool = False

    def check(self, owner: str) -> None:
        """Refuse a bad option. `owner` is the function that the user gave them to."""
        validate(self, owner)
        if self.header is not None and self.no_header:
            raise GlassnetError(f"{as_typed('header')} and {as_typed('no_header')} contradict each other; give one")

    @property
    def delimiter(self) -> str | None:
        """The separator, as one character."""
        return self.separator and _NAMED_SEPARATORS.get(self.separator, self.separator)

    @property
    def decimal_mark(self) -> str | None:
        return {"point": ".", "comma": ",", None: None}[self.decimal]

    @property
    def day_first(self) -> bool | None:
        return {"day-first": True, "month-first": False}.get(self.dates or "")
