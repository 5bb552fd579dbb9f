"""The options for reading a table, and the checks on where results go."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cyclopts import Group, Parameter

from glassnet.cli.printing import notify
from glassnet.errors import GlassnetError

if TYPE_CHECKING:
    from glassnet.tables.table import Table

READING = Group.create_ordered("Reading the file")


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class FileOptions:
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where the file leaves it open, as in 3.750."""
    dates: Literal["day-first", "month-first"] | None = None
    """The order in dates that leave it open, as in 03/04/2024."""
    encoding: str | None = None
    """Needed only if it is not UTF-8, UTF-16 or Windows-1252."""

    def read(self, path: Path, keep_text: Collection[str]) -> "Table":
        from glassnet.tables.files import read_table

        if not path.exists():
            raise GlassnetError(f"there is no file {str(path)!r}; check its name and folder")
        return read_table(
            path,
            notify,
            keep_text=keep_text,
            encoding=self.encoding,
            decimal={"point": ".", "comma": ",", None: None}[self.decimal],
            day_first=None if self.dates is None else self.dates == "day-first",
        )


def check_destination(out: Path, *inputs: Path) -> None:
    """Find out now, and not after an hour's work, that the result has nowhere to go."""
    folder = out.resolve().parent
    if out.is_dir():
        raise GlassnetError(f"{out} is a folder; give --out a file name")
    if out.exists() and any(source.exists() and out.samefile(source) for source in inputs):
        raise GlassnetError(f"{out} is also an input; give --out another name")
    if out.exists() and not out.is_file():  # a pipe or a device
        return
    if not folder.is_dir():
        raise GlassnetError(f"there is no folder {str(out.parent)!r}; make it, or give --out another place")
    if not os.access(folder, os.W_OK) or (out.exists() and not os.access(out, os.W_OK)):
        raise GlassnetError(f"you may not write {out}; give --out another place")
