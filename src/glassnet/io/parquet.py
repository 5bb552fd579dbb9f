"""Reading a Parquet file, or a folder of them. Its own folders may give a column's value, as in year=2024."""

import base64
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote

import polars as pl

from glassnet import limits
from glassnet.errors import CountedNotice, GlassnetError, Notify, ignore, listed
from glassnet.io.files import File, magic_bytes, naming_errors
from glassnet.io.partitions import CELL_BYTES, Partitions
from glassnet.io.raw_table import PARTITION_CELLS, RawTable
from glassnet.io.read_options import ReadOptions

MAGIC = b"PAR1"
_MEASURED_ROWS = 1000  # which show how long the text is
_HIVE_MISSING = "__HIVE_DEFAULT_PARTITION__"
_ODD_OFFSET = re.compile(rb"\x06\0\0\0([-+]\d\d:(?!00)\d\d)\0")  # as a string in an Arrow schema, after its length
_TABLE_LOGS = "_delta_log", ".hoodie", "metadata/*.metadata.json"  # of formats that keep outdated files beside current


class ParquetFile(NamedTuple):
    source: File
    name: str  # for messages
    hive_values: dict[str, str | None]  # the columns that its folders' names give

    def scan(self) -> pl.LazyFrame:
        """Return its own columns, and those of its folders that it lacks."""
        frame = pl.scan_parquet(self.source, glob=False, hive_partitioning=False)
        own = frame.collect_schema().names()
        added = [pl.lit(value, pl.String).alias(name) for name, value in self.hive_values.items() if name not in own]
        return frame.with_columns(added)

    def check_zones(self) -> None:
        """Refuse times with a fixed offset that is no whole hour, on which Polars panics."""
        try:
            schema = base64.b64decode(pl.read_parquet_metadata(self.source).get("ARROW:schema", ""))
        except ValueError:  # it is damaged, as reading it will say
            return
        if offset := _ODD_OFFSET.search(schema):
            raise GlassnetError(
                f"it has times with the fixed offset {offset[1].decode()}, which is not read from Parquet; convert them"
                " to a named time zone, such as Asia/Kolkata or UTC"
            )

    def orders(self) -> dict[str, list[str]]:
        """Return the categories of each ordered categorical that pandas wrote. Polars drops their order."""
        metadata = json.loads(pl.read_parquet_metadata(self.source).get("pandas", "{}"))
        details = {each.get("field_name"): each.get("metadata") or {} for each in metadata.get("columns", [])}
        sizes = {name: each["num_categories"] for name, each in details.items() if each.get("ordered")}
        if not (sizes and find_spec("pyarrow")):
            return {}
        import pyarrow.parquet

        source = io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source
        with pyarrow.parquet.ParquetFile(source) as file:
            first_row = next(file.iter_batches(batch_size=1, columns=list(sizes)))
        orders = {}
        for name, size in sizes.items():
            cells = first_row[name]
            if pyarrow.types.is_dictionary(cells.type) and len(cells.dictionary) == size:
                orders[name] = cells.dictionary.to_pylist()
        return orders


Slice: TypeAlias = tuple[ParquetFile, int, int]  # a file, a first row in it, and a number of rows
Dtypes: TypeAlias = dict[str, pl.DataType]  # by column


@dataclass(frozen=True)
class ParquetPartition:
    slices: list[Slice]
    dtypes: Dtypes  # of the whole table
    options: ReadOptions

    def read(self, notify: Notify) -> RawTable:
        frames = []
        for file, start, n_rows in self.slices:
            with naming_errors(file.name):
                frame = file.scan().slice(start, n_rows).collect()
                columns = [frame[name].cast(dtype) for name, dtype in self.dtypes.items()]
                frames.append(pl.DataFrame({str(position): cells for position, cells in enumerate(columns)}))
        return RawTable(list(self.dtypes), pl.concat(frames).get_columns(), self.options, {"format": "Parquet"})


def open_parquet(
    files: Sequence[ParquetFile], name: str, options: ReadOptions, notify: Notify
) -> RawTable | Partitions[RawTable]:
    """Return the table that these files make together, whole or, if it is large, as partitions."""
    dtypes: Dtypes = {}
    whole_files: list[Slice] = []
    for file in files:
        with naming_errors(file.name):
            file.check_zones()
            frame = file.scan()
            own_dtypes = dict(frame.collect_schema())
            limits.COLUMNS.check(len(own_dtypes), "it")
            n_rows = frame.select(pl.len()).collect().item()
            if n_rows:
                orders = file.orders() if pl.Categorical in own_dtypes.values() else {}
                own_dtypes |= {name: pl.Enum(order) for name, order in orders.items()}
                dtypes = _common_dtypes(dtypes, own_dtypes, files[0].name) if dtypes else own_dtypes
                whole_files.append((file, 0, n_rows))
    if not dtypes:
        raise GlassnetError(f"{name} has no rows of data")

    head = ParquetPartition(next(_cut(whole_files, _MEASURED_ROWS)), dtypes, options).read(ignore)
    cells_per_row = max(len(dtypes), _text_length_per_row(head) // CELL_BYTES)
    total_rows = sum(n_rows for _, _, n_rows in whole_files)
    if total_rows * cells_per_row <= limits.STREAMED_CELLS:
        return ParquetPartition(whole_files, dtypes, options).read(notify)
    partition_rows = max(1, PARTITION_CELLS // cells_per_row)
    partitions = [ParquetPartition(slices, dtypes, options) for slices in _cut(whole_files, partition_rows)]
    return Partitions(partitions, total_rows, cells_per_row)


def _text_length_per_row(raw: RawTable) -> int:
    """Return the mean length of a row's text. A list counts as the text that it will become."""
    length = 0
    for cells in raw.columns:
        if cells.dtype in (pl.String, pl.Binary) or cells.dtype.is_nested():
            length += sum(len(str(cell)) for cell in cells.to_list())
    return length // raw.n_rows


def _common_dtypes(earlier: Dtypes, new: Dtypes, first_file: str) -> Dtypes:
    """Return types that hold both. A column may be integers in one file, and floats or all missing in another."""
    unmatched = sorted(earlier.keys() ^ new.keys())
    if unmatched:
        raise GlassnetError(
            f"it and {first_file} differ in the columns {listed(unmatched, 4)}; keep one table in a folder"
        )
    common = dict(earlier)
    for name, dtype in earlier.items():
        if dtype == new[name]:
            continue
        if pl.Enum in (dtype, new[name]):  # the files agree on no order
            common[name] = pl.Categorical()
            continue
        try:
            frames = [pl.DataFrame(schema={"": each}) for each in (dtype, new[name])]
            common[name] = pl.concat(frames, how="vertical_relaxed").dtypes[0]
        except pl.exceptions.PolarsError:
            raise GlassnetError(
                f"its column {name!r} is {new[name]}, and {dtype} in earlier files; give it one type throughout"
            ) from None
    return common


def _cut(whole_files: list[Slice], partition_rows: int) -> Iterator[list[Slice]]:
    """Yield the slices of each partition, which has so many rows wherever the files begin and end."""
    slices = []
    room = partition_rows
    for file, _, file_rows in whole_files:
        start = 0
        while start < file_rows:
            n_rows = min(file_rows - start, room)
            slices.append((file, start, n_rows))
            start += n_rows
            room -= n_rows
            if not room:
                yield slices
                slices = []
                room = partition_rows
    if slices:
        yield slices


def files_in(folder: Path, notify: Notify) -> list[ParquetFile]:
    """Return the Parquet files in a folder and below it, in the order of their names."""
    if any(any(folder.glob(log)) for log in _TABLE_LOGS):
        raise GlassnetError(
            f"{folder} is a Delta, Iceberg or Hudi table, whose files may hold outdated rows; export it to Parquet"
        )
    files = []
    others = []
    for relative in sorted((path.relative_to(folder) for path in visible_files(folder)), key=_natural_order):
        path = folder / relative
        if not path.exists():
            raise GlassnetError(f"{path} is a link that leads nowhere; mend it, or remove it")
        if is_parquet(path):
            files.append(ParquetFile(path.resolve(), str(path), _hive_values(relative)))
        else:
            others.append(relative)
    if not files:
        raise GlassnetError(f"{folder} is a folder with no Parquet files; name a file, or a folder of Parquet files")
    if others:
        notify(CountedNotice("Skipped", len(others), "file", f" of another format than Parquet: {listed(others, 3)}."))
    return files


def visible_files(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files in a folder and below it that are not hidden. Links are followed, unless one leads back."""
    resolved = folder.resolve()
    if resolved in ancestors:
        return
    for path in folder.iterdir():
        if path.name.startswith((".", "_")):
            continue
        if path.is_dir():
            yield from visible_files(path, (*ancestors, resolved))
        else:
            yield path


def is_parquet(path: Path) -> bool:
    """Return whether a file is Parquet, or is named so: to skip a damaged one would lose its rows unnoticed."""
    return path.suffix.lower() == ".parquet" or (path.is_file() and magic_bytes(path) == MAGIC)


def _natural_order(path: Path) -> str:
    """Return a key that sorts part-2 before part-10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(30), path.as_posix())


def _hive_values(relative: Path) -> dict[str, str | None]:
    """Return the values that a file's folders give its columns, as in year=2024."""
    values = {}
    for folder in relative.parent.parts:
        if "=" in folder:
            name, value = map(unquote, folder.split("=", 1))
            values[name] = None if value == _HIVE_MISSING else value
    return values
