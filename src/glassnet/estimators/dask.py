"""A Dask dataframe or array as the input of `fit` or `predict`. It is only ever read a partition at a time."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import dask
import dask.array as da
import distributed
import narwhals.stable.v2 as nw
import numpy as np

from glassnet.core import Array
from glassnet.data.dask_order import is_renumbered, order_varies, varying_order_error
from glassnet.data.from_frame import as_table
from glassnet.data.table import Table
from glassnet.errors import DataWarning, GlassnetError, ignore
from glassnet.io.partitions import CELL_BYTES, B, Partitions
from glassnet.model import Model
from glassnet.training.streaming.cluster import DaskPartition

Finish: TypeAlias = Callable[[Model, Array, Table | None], Any]  # makes a method's result of a model's outputs


def partitions_of(X: Any, make_block: Callable[..., B], **arguments: Any) -> Partitions[B]:
    """Return X's partitions. `make_block` gets each one, and the same rows of the other `arguments`."""
    _check_one_order(X, *arguments.values())
    frames = _delayed_partitions(X)
    n_columns = len(_empty_table(X).columns)
    lengths, sizes = zip(*dask.compute(*map(dask.delayed(_length_and_bytes), frames)), strict=True)
    n_rows = sum(lengths)
    if not (n_rows and n_columns):
        raise GlassnetError(f"X has {n_rows:,} rows and {n_columns} columns, and needs at least one of each")

    aligned = {name: _align(name, values, lengths) for name, values in arguments.items()}
    make_delayed = dask.delayed(partial(_make_block, make_block), traverse=False)
    partitions = []
    for index, frame in enumerate(frames):
        if lengths[index]:
            own = {name: values[index] for name, values in aligned.items()}
            partitions.append(DaskPartition(make_delayed(frame, **own)))
    return Partitions(partitions, n_rows, max(n_columns, sum(sizes) // (CELL_BYTES * n_rows)))


def _check_one_order(*arguments: Any) -> None:
    """Refuse rows whose order varies, unless all are dataframes and series, which can share one shuffle."""
    with_rows = [each for each in arguments if not (each is None or np.isscalar(each))]
    are_all_frames = all(dask.is_dask_collection(each) and not isinstance(each, da.Array) for each in with_rows)
    if not are_all_frames and any(map(order_varies, with_rows)):
        raise varying_order_error()


def _length_and_bytes(partition: Any) -> tuple[int, int]:
    if isinstance(partition, np.ndarray):
        return len(partition), partition.nbytes
    return len(partition), int(partition.memory_usage(index=False, deep=True).sum())


def _empty_table(X: Any) -> Table:
    if X.ndim != 2:
        raise GlassnetError("expected a table with rows and columns; for one column, use to_frame() or reshape(-1, 1)")
    return as_table(np.empty((0, X.shape[1])) if isinstance(X, da.Array) else {name: [] for name in X.columns})


def _delayed_partitions(collection: Any) -> list[Any]:
    """Leave the graph unoptimised, so that X and y share their tasks. Run twice, a shuffle may give two orders."""
    if not isinstance(collection, da.Array):
        return list(collection.to_delayed(optimize_graph=False))
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(whole_rows.to_delayed(optimize_graph=False).ravel())


def _align(name: str, values: Any, lengths: tuple[int, ...]) -> list[Any]:
    """Return an argument's values for each of X's partitions."""
    if values is None or np.isscalar(values):
        return [values] * len(lengths)
    if not dask.is_dask_collection(values):
        _check_length(name, len(values), sum(lengths))
        by_position = getattr(values, "iloc", values)
        spans = pairwise(accumulate(lengths, initial=0))
        return [dask.delayed(by_position[start:stop], traverse=False) for start, stop in spans]
    if isinstance(values, da.Array) and not np.isnan(values.shape[0]):
        _check_length(name, values.shape[0], sum(lengths))
        values = values.rechunk({0: lengths})
    partitions = _delayed_partitions(values)
    if len(partitions) != len(lengths):
        raise _unaligned(name)
    return partitions


def _check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise GlassnetError(f"X has {n_rows:,} rows, but {name} has {length:,}")


def _unaligned(name: str) -> GlassnetError:
    return GlassnetError(f"X and {name} are not cut into the same partitions; take both from one Dask dataframe")


def _make_block(make_block: Callable[..., B], frame: Any, **arguments: Any) -> B:
    for name, values in arguments.items():
        if not (values is None or np.isscalar(values)) and len(values) != len(frame):
            raise _unaligned(name)
    return make_block(frame, **arguments)


def predict_lazily(model: Model, X: Any, finish: Finish, names: list[Any]) -> Any:
    """Return what `finish` makes of the model's outputs, as a Dask collection. `names` are for a dataframe's columns.

    Where `finish` gives a list, so are the names and the result.
    """
    model.encoder.schema.match(_empty_table(X), ignore)  # an absent column shows now, and not on computing
    if order_varies(X) and (isinstance(X, da.Array) or is_renumbered(X)):
        raise varying_order_error()
    no_outputs = np.empty((0, model.networks[0].sizes[-1]))
    if not model.class_counts and len(model.targets) == 1:
        no_outputs = no_outputs[:, 0]
    empty = finish(model, no_outputs, None)
    if not isinstance(empty, list):
        return _map_partitions(X, partial(_predict, model, finish, empty), empty, names)
    return [
        _map_partitions(X, partial(_predict, model, partial(_item, finish, index), each), each, names[index])
        for index, each in enumerate(empty)
    ]


def _item(finish: Finish, index: int, model: Model, outputs: Array, table: Table | None) -> Any:
    return finish(model, outputs, table)[index]


def _map_partitions(X: Any, function: Callable[[Any], Array], empty: Array, names: list[str]) -> Any:
    if not isinstance(X, da.Array):  # after a shuffle, Dask cannot put an array back beside its dataframe
        with_index = partial(_with_index, function, names, order_varies(X))
        return X.map_partitions(with_index, meta=with_index(X._meta))
    new_axes = list(range(1, empty.ndim))
    chunks = (X.chunks[0], *empty.shape[1:])
    return X.rechunk({1: -1}).map_blocks(function, meta=empty, drop_axis=1, new_axis=new_axes, chunks=chunks)


def _with_index(function: Callable[[Any], Array], names: list[str], needs_unique_index: bool, partition: Any) -> Any:
    if needs_unique_index and not partition.index.is_unique:  # only the index can put the result beside its rows
        raise varying_order_error()
    values = function(partition)
    pandas = nw.get_native_namespace(partition)
    dtype = object if values.dtype.kind in "US" else values.dtype
    if values.ndim == 1:
        return pandas.Series(values, partition.index, dtype, *names)
    return pandas.DataFrame(values.reshape(len(values), len(names)), partition.index, names, dtype)


def _predict(model: Model, finish: Finish, empty: Array | None, partition: Any) -> Any:
    if not len(partition):
        return empty
    table = as_table(partition)
    outputs = model.outputs(table, _warn_client)
    return model.by_group(table, lambda each: finish(each, outputs, table))


def _warn_client(notice: str) -> None:
    distributed.warn(notice, DataWarning)  # which a worker passes on to its clients


def gather_predictions(model: Model, X: Any, *others: Any) -> tuple[Any, ...]:
    """Return the predictions and these other arguments, from one computation, so that their rows are in one order."""
    _check_one_order(X, *others)
    predict = dask.delayed(
        partial(_predict, model, lambda each, outputs, _: each.decide(outputs), None), traverse=False
    )
    is_lazy = [dask.is_dask_collection(each) for each in others]
    delayed = [
        _delayed_partitions(each) if lazy else dask.delayed(each, traverse=False)
        for each, lazy in zip(others, is_lazy, strict=True)
    ]
    predictions, *computed = dask.compute([predict(each) for each in _delayed_partitions(X)], *delayed)
    gathered = [_concatenate(each) if lazy else each for each, lazy in zip(computed, is_lazy, strict=True)]
    return np.concatenate([each for each in predictions if each is not None]), *gathered


def _concatenate(partitions: list[Any]) -> Any:
    if isinstance(partitions[0], np.ndarray):
        return np.concatenate(partitions)
    return nw.get_native_namespace(partitions[0]).concat(partitions)
