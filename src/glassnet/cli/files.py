"""The options for reading a table, and the checks on where results go."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from glassnet.cli.printing import notify
from glassnet.errors import GlassnetError, check_count

if TYPE_CHECKING:
    from glassnet.cli.sources import Source
    from glassnet.tables.cells import Cells
    from glassnet.tables.sampling import Parts

READING = Group.create_ordered("Reading the file")
STANDARD = Path("-")  # input or output
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": " "}


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class FileOptions:
    sheet: Annotated[str | None, Parameter(metavar="NAME")] = None
    """A workbook's sheet, by name or number. Default: the first that is not empty."""
    header: Annotated[int | None, Parameter(metavar="LINE")] = None
    """The line that names the columns, if the wrong one is found."""
    no_header: bool = False
    """The first row is data, though it may not look it."""
    separator: Annotated[str | None, Parameter(metavar="CHARACTER")] = None
    """Or "tab" or "space". Needed only if the wrong one is found."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where the file leaves it open, as in 3.750."""
    dates: Literal["day-first", "month-first"] | None = None
    """The order in dates that leave it open, as in 03/04/2024."""
    ragged: Literal["pad", "skip"] | None = None
    """Fill a line that has too few cells with gaps, or leave out any line with too few or too many."""
    quotes: Literal["enclose", "text"] | None = None
    """Whether quotes enclose cells, as is usual, or are only text, as in 5" or a ditto mark."""
    no_totals: bool = False
    """Keep rows that look like totals."""
    encoding: str | None = None
    """Needed only if it is not UTF-8, UTF-16 or Windows-1252."""

    def source(
        self,
        path: Path,
        lifetime: ExitStack,
        names: Collection[str],
        levels: Collection[str] = (),
        targets: Sequence[str] = (),
    ) -> "Source":
        from glassnet.cli.sources import Source

        return Source.of(name_of(path), self.open(path, lifetime, names, levels), targets)

    def open(
        self, path: Path, lifetime: ExitStack, names: Collection[str], levels: Collection[str] = ()
    ) -> "Cells | Parts[Cells]":
        """`names` are columns that it should have, and `levels` words in its data. Both help to find its header."""
        from glassnet.tables.files import open_table
        from glassnet.tables.hints import NO_HEADER, Hints

        separator = self.separator and _SEPARATORS.get(self.separator, self.separator)
        if separator is not None and not (len(separator) == 1 and separator.isascii()):
            raise GlassnetError(f'--separator must be one ASCII character, "tab" or "space", not {separator!r}')
        if self.header is not None:
            check_count("--header, the number of a line,", self.header)
            if self.no_header:
                raise GlassnetError("--header and --no-header contradict each other; give one")
        hints = Hints(
            names=names,
            levels=levels,
            quotes=self.quotes,
            sheet=self.sheet,
            encoding=self.encoding,
            separator=separator,
            header=NO_HEADER if self.no_header else self.header,
            ragged=self.ragged,
            has_no_totals=self.no_totals,
            decimal={"point": ".", "comma": ",", None: None}[self.decimal],
            day_first=None if self.dates is None else self.dates == "day-first",
        )
        if path == STANDARD:
            if sys.stdin is None or sys.stdin.isatty():
                raise GlassnetError(
                    "- stands for standard input, and nothing is piped in; pipe a table, or name a file"
                )
            return open_table(sys.stdin.buffer, name_of(path), hints, notify, lifetime)
        if not path.exists():
            raise GlassnetError(f"there is no file {str(path)!r}; check its name and folder")
        return open_table(path, str(path), hints, notify, lifetime)


def name_of(data: Path) -> str:
    return "standard input" if data == STANDARD else str(data)


def check_destination(out: Path, *inputs: Path, option: str = "--out") -> None:
    """Find out now, and not after an hour's work, that the result has nowhere to go."""
    folder = out.resolve().parent
    if out.is_dir():
        raise GlassnetError(f"{out} is a folder; give {option} a file name")
    if out.is_file() and any(_is_same_file(out, source) for source in inputs):
        raise GlassnetError(f"{out} is also an input; give {option} another name")
    if inside := [source for source in inputs if source.is_dir() and _would_be_read(out, source)]:
        raise GlassnetError(f"{out} would be a part of the table in {inside[0]}; give {option} another place")
    if out.exists() and not out.is_file():  # a pipe or a device
        return
    if not folder.is_dir():
        raise GlassnetError(f"there is no folder {str(out.parent)!r}; make it, or give {option} another place")
    if not os.access(folder, os.W_OK) or (out.exists() and not os.access(out, os.W_OK)):
        raise GlassnetError(f"you may not write {out}; give {option} another place")


def _would_be_read(out: Path, folder: Path) -> bool:
    from glassnet.tables.parquet import is_parquet, visible_files

    if not is_parquet(out):
        return False
    return folder.resolve() in out.resolve().parents or out.resolve() in map(Path.resolve, visible_files(folder))


def _is_same_file(out: Path, source: Path) -> bool:
    try:
        return os.path.samestat(out.stat(), os.fstat(0) if source == STANDARD else source.stat())
    except OSError:
        return False


def numbered(path: Path) -> Iterator[Path]:
    """Itself, and then NAME-2, NAME-3 and so on."""
    return (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
