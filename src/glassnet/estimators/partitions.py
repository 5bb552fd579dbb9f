"""A Dask dataframe or array, which is only ever read a partition at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import dask
import dask.array as da
import distributed
import narwhals.stable.v2 as nw
import numpy as np

from glassnet.core import Array
from glassnet.errors import DataWarning, GlassnetError
from glassnet.estimators.given import Given
from glassnet.model import Model
from glassnet.tables.frames import as_table
from glassnet.tables.matching import match_columns
from glassnet.tables.sampling import CELL_BYTES, Parts
from glassnet.tables.table import Notify, Table, unheard
from glassnet.training.shards.cluster import Cluster
from glassnet.training.shards.disk import Disk
from glassnet.training.shards.venue import Venue

_NAMES = "y", "sample_weight", "groups", "times"


@contextmanager
def opened(X: Any, arguments: tuple[Any, ...], device: str, n_jobs: int | None) -> Iterator[tuple[Parts[Given], Venue]]:
    """`arguments` are those of `fit` after X. The venue is the current client's cluster, or else this machine."""
    tables, columns = _partitions(X), len(_heading(X).columns)
    lengths, sizes = np.array(dask.compute(*map(dask.delayed(_measured), tables))).T.tolist()
    if not (sum(lengths) and columns):
        raise GlassnetError(f"X has {sum(lengths):,} rows and {columns} columns, and needs at least one of each")
    by_argument = [_alongside(name, each, lengths) for name, each in zip(_NAMES, arguments, strict=True)]
    parts = [dask.delayed(_given)(*each) for length, *each in zip(lengths, tables, *by_argument, strict=True) if length]
    row_cells = max(columns, sum(sizes) // (CELL_BYTES * sum(lengths)))
    if client := _current_client():
        if device != "cpu":
            raise GlassnetError(
                "a cluster trains on its workers' processors; close the Dask client, or set device='cpu'"
            )
        yield Parts(parts, sum(lengths), row_cells), Cluster(client, n_jobs)
    else:
        with ExitStack() as lifetime:
            yield Parts(list(map(_Computed, parts)), sum(lengths), row_cells), Disk(lifetime)


def _measured(partition: Any) -> tuple[int, int]:
    """Its rows and its bytes."""
    is_array = isinstance(partition, np.ndarray)
    return len(partition), int(partition.nbytes if is_array else partition.memory_usage(index=False, deep=True).sum())


def _heading(X: Any) -> Table:
    """Its columns, with no rows."""
    if X.ndim != 2:
        raise GlassnetError("expected a table with rows and columns; for one column, use to_frame() or reshape(-1, 1)")
    return as_table(np.empty((0, X.shape[1])) if isinstance(X, da.Array) else {name: [] for name in X.columns})


def _current_client() -> Any:
    """The one that `compute` would use."""
    return getattr(dask.base.get_scheduler(), "__self__", None)


def _partitions(collection: Any) -> list[Any]:
    """Not optimised, so that X and y share the tasks that they come from. Run twice, a shuffle may give two orders."""
    if not isinstance(collection, da.Array):
        return list(collection.to_delayed(optimize_graph=False))
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(whole_rows.to_delayed(optimize_graph=False).ravel())


def _alongside(name: str, given: Any, lengths: list[int]) -> list[Any]:
    """Its values for each of X's partitions."""
    if given is None or np.isscalar(given):
        return [given] * len(lengths)
    is_lazy = dask.is_dask_collection(given)
    rows = given.shape[0] if isinstance(given, da.Array) else np.nan if is_lazy else len(given)
    if rows == rows and rows != sum(lengths):
        raise GlassnetError(f"X has {sum(lengths):,} rows, but {name} has {rows:,}")
    if not is_lazy:
        by_position = getattr(given, "iloc", given)
        spans = pairwise(accumulate(lengths, initial=0))
        return [dask.delayed(by_position[first:end], traverse=False) for first, end in spans]
    partitions = _partitions(given.rechunk({0: tuple(lengths)}) if rows == rows else given)
    if len(partitions) != len(lengths):
        raise _unaligned(name)
    return partitions


def _unaligned(name: str) -> GlassnetError:
    return GlassnetError(f"X and {name} are not cut into the same partitions; take both from one Dask dataframe")


def _given(X: Any, *arguments: Any) -> Given:
    for name, each in zip(_NAMES, arguments, strict=True):
        if not (each is None or np.isscalar(each)) and len(each) != len(X):
            raise _unaligned(name)
    y, sample_weight, groups, times = arguments
    return Given.of(as_table(X), y, sample_weight, groups, times, is_part=True)


@dataclass(frozen=True)
class _Computed:
    lazy: Any

    def read(self, notify: Notify) -> Given:
        given: Given = self.lazy.compute()
        return given


def lazily(model: Model, X: Any, finish: Callable[[Model, Array], Any], names: list[Any]) -> Any:
    """What `finish` makes of the model's outputs, partition by partition. `names` are for a dataframe's columns.

    Where that is a list, so are the names and the result.
    """
    encoder = model.encoder  # a column that is missing shows now, and not when the result is computed
    needed = [name for name, kind in encoder.kinds.items() if kind != "ignore"]
    match_columns(encoder.names, encoder.is_named, needed, _heading(X), unheard, takes_gaps=True)
    nothing = np.empty((0, model.networks[0].sizes[-1]))
    example = finish(model, nothing if model.class_counts or model.targets[1:] else nothing[:, 0])
    if not isinstance(example, list):
        return _mapped(X, partial(_predicted, model, finish, example), example, names)
    return [
        _mapped(X, partial(_predicted, model, partial(_one_of, finish, at), like), like, names[at])
        for at, like in enumerate(example)
    ]


def _one_of(finish: Callable[[Model, Array], Any], index: int, model: Model, outputs: Array) -> Any:
    return finish(model, outputs)[index]


def _mapped(X: Any, function: Callable[[Any], Array], like: Array, names: list[str]) -> Any:
    if not isinstance(X, da.Array):  # after a shuffle, Dask cannot put an array back beside its dataframe
        return X.map_partitions(partial(_indexed, function, names), meta=_indexed(function, names, X._meta))
    axes = {"drop_axis": 1, "new_axis": list(range(1, like.ndim)), "chunks": (X.chunks[0], *like.shape[1:])}
    return X.rechunk({1: -1}).map_blocks(function, meta=like, **axes)


def _indexed(function: Callable[[Any], Array], names: list[str], partition: Any) -> Any:
    values, pandas = function(partition), nw.get_native_namespace(partition)
    dtype = object if values.dtype.kind in "US" else values.dtype
    if values.ndim == 1:
        return pandas.Series(values, partition.index, dtype, *names)
    return pandas.DataFrame(values.reshape(len(values), len(names)), partition.index, names, dtype)


def _predicted(model: Model, finish: Callable[[Model, Array], Any], nothing: Array | None, partition: Any) -> Any:
    return finish(model, model.outputs(as_table(partition), _warn_client)) if len(partition) else nothing


def _warn_client(notice: str) -> None:
    distributed.warn(notice, DataWarning)  # which a worker passes on to its clients


def gathered(model: Model, X: Any, *values: Any) -> tuple[Any, ...]:
    """The predictions and these others, from one computation, so that their rows are in one order."""
    predict = dask.delayed(partial(_predicted, model, Model.decide, None), traverse=False)
    lazy = [
        _partitions(each) if dask.is_dask_collection(each) else dask.delayed(each, traverse=False) for each in values
    ]
    predictions, *results = dask.compute(list(map(predict, _partitions(X))), *lazy)
    others = (_joined(got) if dask.is_dask_collection(each) else got for each, got in zip(values, results, strict=True))
    return np.concatenate([each for each in predictions if each is not None]), *others


def _joined(partitions: list[Any]) -> Any:
    if isinstance(partitions[0], np.ndarray):
        return np.concatenate(partitions)
    return nw.get_native_namespace(partitions[0]).concat(partitions)
