"""A `Table` from a dataframe of any kind, an array, a list of rows or a dict of columns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series, is_polars_dataframe, is_polars_series
from narwhals.exceptions import DuplicateError

from glassnet.core import Array
from glassnet.data.dask_order import refuse_varying_order
from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError
from glassnet.io import time_zones
from glassnet.limits import LARGEST_EXACT

_FEWEST_FACTORISED = 2000  # cells, below which a library's calls cost more than Python's loop


def is_dask_collection(data: Any) -> bool:
    """Return whether it is a Dask dataframe or array. To ask Dask would import it."""
    return hasattr(type(data), "__dask_graph__")


def as_table(data: Any) -> Table:
    """Convert any of the things that an estimator takes as `X`."""
    if is_dask_collection(data):
        refuse_varying_order(data)
        data = data.compute()
    try:
        frame = nw.from_native(data, pass_through=True)
    except DuplicateError as error:
        raise GlassnetError(f"give each column its own name: {' '.join(str(error).split())}") from None
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if is_pandas_dataframe(data):
        return Table([_from_pandas(str(name), series) for name, series in data.items()], len(data))
    if isinstance(frame, nw.DataFrame):
        return Table([_from_series(str(series.name), series) for series in frame.iter_columns()], len(frame))
    if hasattr(data, "toarray"):
        raise GlassnetError("a sparse matrix is not a table; pass a dataframe or a dense array")
    if isinstance(data, str | os.PathLike):
        raise GlassnetError(f"expected a table, not the path {str(data)!r}; read it with glassnet.read_table first")
    if isinstance(data, Mapping) and data and not any(map(_is_column, data.values())):
        data = [data]
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
    if isinstance(data, Mapping):
        return _from_mapping(data)
    return _from_matrix(as_array(data))


def only_row(data: Any, names: list[str], is_named: bool) -> dict[Any, Any] | None:
    """Return the cells of a table that has one row by their names, or None if there is no quick way to.

    A model that was trained with no names gives its own to a list or an array.
    """
    row = data[0] if type(data) is list and len(data) == 1 else None
    if not is_named:
        if type(data) is np.ndarray and data.shape[:-1] == (1,) and data.dtype.kind in "iufO":
            row = data[0].tolist()
        return _named(names, row) if isinstance(row, list | tuple) else None
    if type(row) is dict:
        return row
    if type(data) is dict:
        return data  # if it holds columns, its cells are lists, which no encoder takes
    if is_pandas_dataframe(data) and len(data) == 1:
        return _named(data.columns.tolist(), data.to_numpy(object)[0].tolist())
    if is_polars_dataframe(data) and len(data) == 1:
        return _named(data.columns, data.row(0))
    return None


def _named(names: list[Any], cells: Sequence[Any]) -> dict[Any, Any] | None:
    """Return the cells by name, if each has its own."""
    if not len(set(names)) == len(names) == len(cells):
        return None
    return dict(zip(names, cells, strict=True))


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    arrays = {str(name): as_array(cells) for name, cells in data.items()}
    shapes = list({cells.shape for cells in arrays.values()})
    if len(shapes) != 1 or len(shapes[0]) != 1:
        raise GlassnetError("a dict of columns needs a list for each, all of one length")
    return Table([column_from_array(name, cells) for name, cells in arrays.items()], shapes[0][0])


def _from_matrix(array: Array) -> Table:
    if array.ndim == 1 and any(isinstance(row, list | tuple) for row in array):
        raise GlassnetError(
            "the rows differ in length; give each the same number of values, with None if one is missing"
        )
    if array.ndim != 2:
        raise GlassnetError(
            f"expected a table with rows and columns, but got the shape {array.shape}."
            " Reshape your data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row"
        )
    columns = [column_from_array(f"x{index}", cells) for index, cells in enumerate(array.T)]
    return Table(columns, len(array), is_named=False)


def as_array(data: Any) -> Array:
    """Convert to an array, in which a list keeps its numbers beside its text, and a masked value is None."""
    array = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if array.dtype.names:
        raise GlassnetError("a structured array is not a table; make a dataframe of it")
    if np.ma.is_masked(data):
        return np.where(data.mask, np.array(None), array.astype(object))
    return array


def column_from_array(name: str, cells: Array) -> Column:
    if cells.dtype.kind == "c":
        raise GlassnetError(f"Complex data not supported: column {name!r}")
    if cells.dtype.kind == "O" and all(_is_exact_as_float(cell) for cell in cells):
        cells = np.array(cells.tolist())
    if cells.dtype.kind == "O" and _are_integers_or_none(cells):
        return Column(name, cells.astype(np.float64), is_integer=True)
    if cells.dtype.kind in "iufM":
        return Column(name, cells)
    if cells.dtype.kind == "m":
        return Column(name, cells / np.timedelta64(1, "s"), is_duration=True)
    return Column.from_text(name, cells.astype(str) if cells.dtype.kind == "S" else cells.tolist())


def _is_exact_as_float(cell: object) -> bool:
    return type(cell) is float or (type(cell) is int and abs(cell) < LARGEST_EXACT)


def _are_integers_or_none(cells: Array) -> bool:
    are_exact = all(cell is None or (type(cell) is int and abs(cell) < LARGEST_EXACT) for cell in cells)
    return are_exact and any(cell is not None for cell in cells)


def _from_pandas(name: str, series: Any) -> Column:
    """The commonest types skip Narwhals, whose questions take longer than predicting a few rows."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and (dtype.kind == "i" or dtype == np.float64):
        return Column(name, series.to_numpy(), is_integer=dtype.kind == "i")
    if dtype.type in (str, np.object_):
        return _from_cells(name, series)
    return _from_series(name, nw.from_native(series, series_only=True))


def _from_series(name: str, series: Any) -> Column:
    dtype = series.dtype
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128) and not series.null_count():
        return Column(name, series.to_numpy(), is_integer=True)
    # As floats, which missing values would make them, long codes and IDs would run together.
    is_whole = dtype.is_integer() or (dtype == nw.Decimal and not dtype.scale)
    if is_whole and (series.drop_nulls().cast(nw.Float64).abs() >= LARGEST_EXACT).any():
        pairs = zip(series.to_list(), series.is_null().to_list(), strict=True)
        return Column.from_text(name, (None if is_missing else cell for cell, is_missing in pairs))
    if dtype.is_float() and not series.null_count():
        return Column(name, series.to_numpy())
    if dtype.is_numeric():
        return Column(name, series.cast(nw.Float64).to_numpy().astype(np.float64), is_integer=dtype.is_integer())
    if dtype == nw.Datetime:
        return _from_datetimes(name, series)
    if dtype == nw.Duration:
        return column_from_array(name, series.to_numpy())
    if dtype in (nw.Categorical, nw.Enum):
        return _from_categorical(name, series)
    return _from_cells(name, series)


def _from_cells(name: str, series: Any) -> Column:
    cells, codes = _distinct_cells(series)
    column = column_from_array(name, np.fromiter(cells, object, len(cells)))
    return replace(column, values=column.values[codes])


def _distinct_cells(series: Any) -> tuple[list[Any], Array]:
    """Return cells in the order in which they first come, and each row's code among them. Some may come twice."""
    if len(series) >= _FEWEST_FACTORISED:
        series = nw.from_native(series, series_only=True)
        native = series.to_native()
        is_plain = series.dtype in (nw.String, nw.Boolean, nw.Categorical, nw.Enum)
        if is_plain and is_pandas_series(native):
            with suppress(TypeError):  # objects may be anything, such as lists, or True and 1, which are equal
                codes, distinct = native.factorize(use_na_sentinel=False)
                cells = distinct.tolist()
                if native.dtype != object or all(map(_is_text_or_missing, cells)):
                    return cells, codes
        if is_plain and is_polars_series(native):
            distinct = native.unique(maintain_order=True)
            return distinct.to_list(), native.replace_strict(distinct, np.arange(len(distinct))).to_numpy()
    return series.to_list(), np.arange(len(series))


def _is_text_or_missing(cell: object) -> bool:
    return type(cell) is str or cell is None or (type(cell) is float and cell != cell)


def _from_datetimes(name: str, series: Any) -> Column:
    zone = series.dtype.time_zone
    if zone is None:
        return Column(name, series.to_numpy())
    instants = series.dt.convert_time_zone(time_zones.UTC).dt.replace_time_zone(None).to_numpy()
    if not time_zones.is_zone(zone):  # such as a fixed offset, or a zone from dateutil
        zone = time_zones.find_zone(instants, series.dt.replace_time_zone(None).to_numpy() - instants)
    return Column(name, instants, zone=zone)


def _from_categorical(name: str, series: Any) -> Column:
    categories = series.dtype.categories if series.dtype == nw.Enum else series.cat.get_categories().to_list()
    own = {category: category for category in categories}  # beside a missing value, pandas makes integers floats
    cells, codes = _distinct_cells(series)
    column = Column.from_text(name, (own.get(cell, cell) for cell in cells), is_categorical=True)
    column = replace(column, values=column.values[codes])
    if not nw.is_ordered_categorical(series):
        return column
    return replace(column, order=tuple(dict.fromkeys(map(str, categories))))
