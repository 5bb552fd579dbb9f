"""Opening a file or a dataframe, and going through its rows."""

import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from glassnet.data.dataset import Dataset
from glassnet.data.from_file import frame_as_raw_table
from glassnet.data.from_frame import is_dask_collection
from glassnet.data.roles import ColumnRoles
from glassnet.data.sampling import Mapper, Sample, map_here, read_again
from glassnet.data.table import Table
from glassnet.data.target_checks import training_rows
from glassnet.display import tracked
from glassnet.errors import (
    GlassnetError,
    NoticeCollector,
    Notify,
    closest,
    ignore,
    listed,
    needing_extra,
)
from glassnet.evaluation.metrics import FoldPredictions
from glassnet.evaluation.running_metrics import join_blocks
from glassnet.io.partitions import Partitions
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.reader import open_table
from glassnet.model import Model
from glassnet.options import FLAGS, as_typed
from glassnet.preprocessing.inference import categorical_names
from glassnet.serialization import model_file
from glassnet.serialization.destinations import STANDARD, as_path

Data: TypeAlias = str | os.PathLike[str] | Any  # a path, "-" for standard input, or a dataframe
OUTPUTS_AT_ONCE = 5_000_000
_MOST_WHOLE_BLOCKS = 10  # of those; with more, even a table in memory is scored a block at a time
_NAMES_ELSEWHERE = {"random_state": "seed", "sample_weight": "weight", "sep": "separator", "delimiter": "separator"}


def read_options_from(options: dict[str, Any], owner: str, other_names: tuple[str, ...] = ()) -> ReadOptions:
    """Return the options for reading among a function's keywords. Refuse any that is not those or `other_names`."""
    own = [each.name for each in fields(ReadOptions) if each.metadata]
    known = [*own, *other_names]
    unknown = [name for name in options if name not in known]
    if unknown:
        raise TypeError(f"{owner}() has no option {unknown[0]!r}; {_option_meant(unknown[0], known, owner)}")
    read_options = ReadOptions(**{name: options[name] for name in own if name in options})
    read_options.check(owner)
    return read_options


def _option_meant(name: str, known: list[str], owner: str) -> str:
    """Return advice on a keyword that is misspelt, or is a flag's name or another library's."""
    by_flag = {flag.removeprefix("--").replace("-", "_"): option for option, flag in FLAGS.items()}
    meant = _NAMES_ELSEWHERE.get(name) or by_flag.get(name)
    if meant not in known:
        meant = closest(name, known)
    return f"did you mean {meant!r}?" if meant else f"help(glassnet.{owner}) lists its options"


def path_of(data: Data) -> Path | None:
    """Return the path of a file, or None for a dataframe."""
    return as_path(data) if isinstance(data, str | os.PathLike) else None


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
    source: Sample[RawTable], roles: ColumnRoles, task: str | None, notify: Notify, outliers: str | None = None
) -> tuple[Dataset, Callable[..., Dataset], str]:
    """Return the source's usable rows, the function that reads a partition likewise, and the task in words."""
    categorical = categorical_names(roles.kinds)
    table = source.marked(roles.table(source.block, categorical))
    because = ""
    if task is None:
        task, reason = roles.infer_task(table)
        because = f", because {reason}" if len(roles.targets) == 1 else ""
        because += f" ({as_typed('task')} overrides this)"
    dataset = training_rows(roles.dataset(table, task, notify), source, roles.missing_values, outliers, notify)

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
            given = type(model).__name__
            raise GlassnetError(f"expected a glassnet estimator, such as `result.model`, or its path, not a {given}")
        contents: model_file.ModelFile = model._to_model_file()
        return contents
    model_file.check_exists(path)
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
    keeps_all: bool = False,
) -> FoldPredictions:
    """Predict every row of a labelled table. `sample` is what `read` made of the source's block, with no template.

    Of a very large table, only a sample of the predictions comes back, unless it `keeps_all`.
    """
    most_rows = rows_at_once(model)
    if source.is_whole and len(sample) <= _MOST_WHOLE_BLOCKS * most_rows:
        return FoldPredictions.of(model, sample, notify)
    notices = NoticeCollector()
    usable = sample.take(sample.usable_rows(notify if source.is_whole else ignore))
    datasets: Iterator[Dataset]
    if source.is_whole:
        datasets = map(usable.take, np.array_split(np.arange(len(usable)), math.ceil(len(usable) / most_rows)))
    else:
        template = sample.table.template()
        datasets = (read(raw, notices, template) for raw in blocks_of(source, most_rows, "Scoring", progress))
    blocks = (FoldPredictions.of(model, dataset, notices) for dataset in datasets)
    n_usable = math.ceil(source.n_rows * len(usable) / len(sample))  # as far as the sample shows
    predictions = join_blocks(model, blocks, n_usable, usable, keeps_all)
    notices.send_to(notify)
    return predictions
