"""Opening a file or a dataframe, and going through its rows."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from glassnet.data.dataset import Dataset
from glassnet.data.from_file import frame_as_raw_table, to_series, to_table
from glassnet.data.from_frame import is_dask_collection
from glassnet.data.roles import ColumnRoles
from glassnet.data.sampling import Mapper, Sample, map_here, read_again
from glassnet.data.table import Column, Table
from glassnet.display import tracked
from glassnet.errors import GlassnetError, NoticeCollector, Notify, ignore, listed, needing_extra, suggestion, warn
from glassnet.evaluation.metrics import FoldPredictions
from glassnet.io.partitions import Partitions
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.reader import open_table
from glassnet.model import Model
from glassnet.options import FLAGS, NONE, as_typed, check_option, document_options, instance
from glassnet.preprocessing.inference import categorical_names, infer_encoder
from glassnet.serialization import model_file
from glassnet.serialization.destinations import STANDARD

Data: TypeAlias = str | os.PathLike[str] | Any  # a path, "-" for standard input, or a dataframe
OUTPUTS_AT_ONCE = 5_000_000


def read_table(data: Data, *, column_kinds: Mapping[str, str] | None = None, **options: Any) -> pl.DataFrame:
    """Read a CSV, Excel or Parquet file as people save them, and return a Polars dataframe.

    It is the reader of `train` and of the commands. It finds the delimiter, the header and the encoding, and skips
    titles, notes and totals, each with a `DataWarning`. Text such as "1.234,5", "$12" or "31/03/2024" becomes numbers
    and dates, and a missing value becomes null. No column is left out. The whole table is read into memory.

    Values are as a model gets them: "40%" is 40, "14:30" is 14.5, and a time is to the second, with no time zone. Codes
    with leading zeros and IDs too long for Int64 stay text. A Parquet column that is not text keeps its type.

    Parameters
    ----------
    data : path
        A file, which may be gzipped, a folder of Parquet files, or "-" for standard input.
    column_kinds : dict, optional
        Kinds by column: "number" or "date", where any words become null, or "category" or "ignore" to keep the text.
    {read_options}

    Examples
    --------
    >>> import glassnet
    >>> rows = glassnet.read_table("examples/penguins.csv")
    >>> rows.shape, rows["sex"].null_count(), rows["bill_length_mm"].dtype
    ((344, 8), 11, Float64)
    """
    if path_of(data) is None:
        raise GlassnetError(f"read_table needs the path of a file, not a {type(data).__name__}")
    check_option("column_kinds", column_kinds, instance(Mapping, "dict") | NONE, "read_table")
    read_options = read_options_from(options, "read_table", other_names=("column_kinds",))
    roles = ColumnRoles.given([], column_kinds)
    with ExitStack() as lifetime:
        raw = open_data(data, replace(read_options, expected_names=roles.expected_names), lifetime, warn)
        if isinstance(raw, Partitions):
            notices = NoticeCollector()
            first, *others = (partition.read(notices) for partition in raw.each)
            raw = first.concatenate(others)
            notices.send_to(warn)

    kinds = {name: "category" if kind == "ignore" else kind for name, kind in roles.found_in(raw).kinds.items()}
    table = to_table(raw, categorical_names(kinds))
    columns = {}
    for cells, column in zip(raw.columns, table.columns, strict=True):
        columns[column.name] = _typed_series(cells, column, table, kinds.get(column.name))
    return pl.DataFrame(columns)


def _typed_series(cells: pl.Series, column: Column, table: Table, kind: str | None) -> pl.Series:
    """Return a column's cells as the numbers, booleans, dates or text that they stand for."""
    if cells.dtype != pl.String and kind != "date":  # a Parquet file has given it a type
        return cells
    parsed = infer_encoder(column, table, kind).parse(column, table)
    if parsed.spellings is not None or parsed.values.ndim > 1:  # it is no single number or date, so it stays text
        return cells.replace(["", *table.missing_markers], None)
    series = to_series(parsed).alias(cells.name)  # since Polars takes some names for patterns
    if parsed.is_datetime:
        dates = series.cast(pl.Date)
        return dates if dates.cast(series.dtype).equals(series) else series

    written = cells.set(series.is_null(), None)
    if written.is_null().all():
        return series.cast(pl.Float64)
    if written.str.to_lowercase().is_in(["true", "false"]).all():
        return series.cast(pl.Boolean)
    if not written.str.contains(r"^[-+]?[0-9]+$").all():
        return series
    # Whole numbers are read again from the text, since long IDs would run together as floats.
    integers = written.cast(pl.Int64, strict=False)
    if integers.null_count() == written.null_count():
        return integers
    return series if kind == "number" else written


def read_options_from(options: dict[str, Any], owner: str, other_names: tuple[str, ...] = ()) -> ReadOptions:
    """Return the options for reading among a function's keywords. Refuse any that is not those or `other_names`."""
    own = [each.name for each in fields(ReadOptions) if each.metadata]
    known = [*own, *other_names]
    python_names = {flag.removeprefix("--").replace("-", "_"): name for name, flag in FLAGS.items() if name in known}
    if "seed" in known:
        python_names["random_state"] = "seed"
    for name in options.keys() - known:
        cure = f"in Python it is {python_names[name]!r}" if name in python_names else suggestion(name, known)
        raise TypeError(f"{owner}() has no option {name!r}; {cure}")
    read_options = ReadOptions(**{name: options[name] for name in own if name in options})
    read_options.check(owner)
    return read_options


def path_of(data: Data) -> Path | None:
    """Return the path of a file, or None for a dataframe."""
    return Path(data) if isinstance(data, str | os.PathLike) else None


def name_of(data: Data) -> str:
    """Return what to call a table in a message."""
    path = path_of(data)
    if path is None:
        return "the dataframe"
    return "standard input" if path == STANDARD else str(path)


def open_data(data: Data, options: ReadOptions, lifetime: ExitStack, notify: Notify) -> RawTable | Partitions[RawTable]:
    """Return a table whole or, if it is large, as partitions that can be read until `lifetime` closes."""
    path = path_of(data)
    if is_dask_collection(data):
        with needing_extra("dask", "a Dask collection", "dask", "distributed"):
            from glassnet.estimators.dask import partitions_of
        return partitions_of(data, partial(frame_as_raw_table, options=options))
    if path is None:
        raw = frame_as_raw_table(data, options=options)
        if not raw.n_rows:
            raise GlassnetError("the dataframe has no rows of data")
        return raw
    if path == STANDARD:
        if sys.stdin is None or sys.stdin.isatty():
            raise GlassnetError("- stands for standard input, and nothing is piped in; pipe a table, or name a file")
        return open_table(sys.stdin.buffer, name_of(path), options, notify, lifetime)
    if not path.exists():
        raise GlassnetError(f"there is no file {str(path)!r}; check its name and folder")
    return open_table(path, str(path), options, notify, lifetime)


def sample_of(
    table: RawTable | Partitions[RawTable], name: str, roles: ColumnRoles, notify: Notify, mapper: Mapper
) -> Sample[RawTable]:
    sample = roles.sample(table, notify, mapper)
    if not sample.n_rows:
        raise GlassnetError(f"{name} has no rows of data")
    return sample


def read_dataset(
    source: Sample[RawTable], roles: ColumnRoles, task: str | None, notify: Notify
) -> tuple[Dataset, Callable[..., Dataset], str]:
    """Return the source's usable rows, the function that reads a partition likewise, and the task in words."""
    categorical = categorical_names(roles.kinds)
    table = source.marked(roles.table(source.block, categorical))
    because = ""
    if task is None:
        task, reason = roles.infer_task(table)
        because = f", because {reason}" if len(roles.targets) == 1 else ""
        because += f" ({as_typed('task')} overrides this)"
    if task == "regression" and not source.is_whole:
        table = source.marked(roles.table(source.random_rows, categorical))
    dataset = roles.dataset(table, task, notify).for_training(source.for_counts(notify))

    summary = f"Task: {task} of {listed(roles.targets)}"
    if task == "classification" and len(roles.targets) == 1:
        summary += f" into {dataset.targets[0].n_classes:,} classes"
    return dataset, partial(roles.read_partition, table.template()), f"{summary}{because}."


def open_new_rows(
    data: Data, options: ReadOptions, lifetime: ExitStack, notify: Notify, progress: bool | str
) -> Sample[RawTable]:
    """Open a table that is to be predicted. If it is large, a sample shows how it is written."""
    table = open_data(data, options, lifetime, notify)
    return sample_of(table, name_of(data), ColumnRoles([]), notify, partial(map_here, progress=progress))


def open_model(model: Any, notify: Notify) -> model_file.ModelFile:
    """Return the contents of a model file, or of a fitted estimator."""
    path = path_of(model)
    if path is None:
        if not hasattr(model, "_to_model_file"):
            raise GlassnetError(f"expected a glassnet estimator or the path of one, not a {type(model).__name__}")
        contents: model_file.ModelFile = model._to_model_file()
        return contents
    if not path.exists():
        raise GlassnetError(f"there is no model {str(path)!r}; check its name, or make it with `glassnet train`")
    return model_file.read(path, notify)


def options_for(model: Model, options: ReadOptions) -> ReadOptions:
    """Add what a model knows of a new file, which helps to find its header."""
    encoder = model.encoder
    names = [*encoder.names, *(target.name for target in model.targets)] if encoder.is_named else []
    return replace(options, expected_names=names, known_categories=encoder.known_categories)


def rows_at_once(model: Model) -> int:
    return max(1, OUTPUTS_AT_ONCE // model.networks[0].sizes[-1])


def blocks_of(source: Sample[RawTable], most_rows: int, label: str, progress: bool | str) -> Iterator[RawTable]:
    """Yield all of a table's rows, in order, in blocks of at most so many."""
    partitions = source.partitions or [(source.block, range(source.n_rows))]
    for partition, row_numbers in tracked(partitions, label, progress):
        raw = read_again(partition, row_numbers)
        if raw.n_rows <= most_rows:
            yield raw
        else:
            yield from map(raw.take, np.array_split(np.arange(raw.n_rows), math.ceil(raw.n_rows / most_rows)))


def predict_test_rows(
    model: Model,
    source: Sample[RawTable],
    sample: Dataset,
    read: Callable[[RawTable, Notify, Table | None], Dataset],
    notify: Notify,
    progress: bool | str,
) -> FoldPredictions:
    """Predict every row of a labelled table. `sample` is what `read` made of the source's block, with no template."""
    if source.is_whole:
        return FoldPredictions.of(model, sample, notify)
    notices = NoticeCollector()
    template = sample.table.template()
    parts = []
    for raw in blocks_of(source, rows_at_once(model), "Scoring", progress):
        parts.append(FoldPredictions.of(model, read(raw, notices, template), notices).without_inputs())
    notices.send_to(notify)
    return FoldPredictions.from_parts(model, parts, sample.take(sample.usable_rows(ignore)))


read_table.__doc__ = (read_table.__doc__ or "").format(read_options=document_options(ReadOptions))
