"""The table in a Parquet file, or in a folder of them, whose own folders may name values as in year=2024."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from glassnet import limits
from glassnet.errors import CountedNotice, GlassnetError, Notify, ignore, listed
from glassnet.io.faults import naming
from glassnet.io.partitions import CELL_BYTES, Partitions
from glassnet.io.raw_table import PARTITION_CELLS, RawTable
from glassnet.io.read_options import ReadOptions

MARK = b"PAR1"
_MEASURED_ROWS = 1000
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_LOGS = "_delta_log", ".hoodie", "metadata/*.metadata.json"  # of formats that keep outdated files beside current ones


class File(NamedTuple):
    source: Path | bytes
    name: str
    given: dict[str, str | None]  # by its folders' names

    def scan(self) -> pl.LazyFrame:
        scan = pl.scan_parquet(self.source, glob=False, hive_partitioning=False)
        own = scan.collect_schema().names()
        return scan.with_columns(
            pl.lit(value, pl.String).alias(name) for name, value in self.given.items() if name not in own
        )


@dataclass(frozen=True)
class ParquetPartition:
    slices: list[tuple[File, int, int]]  # each with its first row and its length
    types: dict[str, pl.DataType]
    options: ReadOptions

    def read(self, notify: Notify) -> RawTable:
        frames = []
        for file, first, length in self.slices:
            with naming(file.name):
                frame = file.scan().slice(first, length).collect()
                pairs = enumerate(self.types.items())
                frames.append(pl.DataFrame([frame[name].cast(kind).alias(str(at)) for at, (name, kind) in pairs]))
        return RawTable(list(self.types), pl.concat(frames).get_columns(), self.options, {"format": "Parquet"})


def is_parquet(path: Path) -> bool:
    """Or is named so, in which case to pass it over would lose its rows unnoticed."""
    if path.suffix.lower() == ".parquet" or not path.is_file():
        return path.suffix.lower() == ".parquet"
    with path.open("rb") as file:
        return file.read(len(MARK)) == MARK


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Also through links, unless one leads back."""
    for path in () if folder.resolve() in above else folder.iterdir():
        if not path.name.startswith((".", "_")):
            yield from visible_files(path, (*above, folder.resolve())) if path.is_dir() else [path]


def files_in(folder: Path, notify: Notify) -> list[File]:
    """In the order of their names, with part-2 before part-10."""
    if any(any(folder.glob(log)) for log in _LOGS):
        raise GlassnetError(
            f"{folder} is a Delta, Iceberg or Hudi table, whose files may hold outdated rows; export it to Parquet"
        )
    visible, files, others = [path.relative_to(folder) for path in visible_files(folder)], [], []
    for path in sorted(visible, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(30), path.as_posix())):
        if not (folder / path).exists():
            raise GlassnetError(f"{folder / path} is a link that leads nowhere; mend it, or remove it")
        if not is_parquet(folder / path):
            others.append(path)
            continue
        pairs = (map(unquote, name.split("=", 1)) for name in path.parent.parts if "=" in name)
        given = {name: None if value == _NO_VALUE else value for name, value in pairs}
        files.append(File((folder / path).resolve(), str(folder / path), given))
    if not files:
        raise GlassnetError(f"{folder} is a folder with no Parquet files; name a file, or a folder of Parquet files")
    if others:
        notify(
            CountedNotice("Passed over", len(others), "file", f" of another kind than Parquet: {listed(others, 3)}.")
        )
    return files


def open_parquet(
    files: Sequence[File], name: str, options: ReadOptions, notify: Notify
) -> RawTable | Partitions[RawTable]:
    types, lengths = dict[str, pl.DataType](), []
    for file in files:
        with naming(file.name):
            scan = file.scan()
            limits.COLUMNS.check(len(schema := scan.collect_schema()), "it")
            lengths.append(length := scan.select(pl.len()).collect().item())
            types = _in_common(types, dict(schema), files[0].name) if length and types else types
            types = types or (dict(schema) if length else {})
    if not types:
        raise GlassnetError(f"{name} has no rows of data")
    wholes = [(file, 0, length) for file, length in zip(files, lengths, strict=True) if length]
    row_cells = max(
        len(types), _text_bytes(ParquetPartition(next(_cut(wholes, _MEASURED_ROWS)), types, options)) // CELL_BYTES
    )
    if sum(lengths) * row_cells <= limits.STREAMED_CELLS:
        return ParquetPartition(wholes, types, options).read(notify)
    parts = [ParquetPartition(slices, types, options) for slices in _cut(wholes, max(1, PARTITION_CELLS // row_cells))]
    return Partitions(parts, sum(lengths), row_cells)


def _text_bytes(part: ParquetPartition) -> int:
    """In a row. A list counts as the text that it will become."""
    cells = part.read(ignore)
    texts = (each for each in cells.columns if each.dtype in (pl.String, pl.Binary) or each.dtype.is_nested())
    return sum(len(str(cell)) for each in texts for cell in each.to_list()) // cells.n_rows


def _in_common(types: dict[str, pl.DataType], new: dict[str, pl.DataType], first: str) -> dict[str, pl.DataType]:
    """A column may be whole numbers in one file and have fractions, or nothing but gaps, in another."""
    if odd := sorted(types.keys() ^ new.keys()):
        raise GlassnetError(f"it and {first} differ in the columns {listed(odd, 4)}; keep one table in a folder")
    for name in [name for name in types if types[name] != new[name]]:
        try:
            pair = [pl.DataFrame(schema={"": each[name]}) for each in (types, new)]
            types = types | {name: pl.concat(pair, how="vertical_relaxed").dtypes[0]}
        except pl.exceptions.PolarsError:
            raise GlassnetError(
                f"its column {name!r} is {new[name]}, and {types[name]} in earlier files; give it one type throughout"
            ) from None
    return types


def _cut(wholes: list[tuple[File, int, int]], rows: int) -> Iterator[list[tuple[File, int, int]]]:
    """Partitions of this many rows, wherever the files begin and end."""
    slices, room = [], rows
    for file, first, left in wholes:
        while left:
            slices.append((file, first, length := min(left, room)))
            first, left, room = first + length, left - length, room - length
            if not room:
                yield slices
                slices, room = [], rows
    if slices:
        yield slices
