"""How the prediction moves with one column (Friedman, 2001), or over the plane of a model's only two."""

from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Column
from glassnet.inspection.column_swapper import ColumnSwapper

_SURFACE_POINTS = 70  # along each axis


@dataclass(frozen=True, eq=False)
class PartialDependence:
    """The mean output when every row is given each value of one column in turn."""

    name: str
    values: Array  # numbers, datetimes, or categories as objects
    outputs: list[Array]  # for each target, (values,) or (values, classes)


@dataclass(frozen=True, eq=False)
class DecisionSurface:
    """The outputs over the plane of a model's two columns."""

    names: list[str]
    axes: list[Array]
    outputs: list[Array]  # for each target, (y, x) or (y, x, classes)
    points: list[Array]  # the rows' x and y


def plottable_grid(swapper: ColumnSwapper, index: int) -> Column | None:
    """Return the values that a column's encoder offers to plot over, if they fit on one axis."""
    if index not in swapper.used:
        return None
    grid = swapper.model.encoder.columns[index].grid(swapper.parsed(index))
    return grid if grid is not None and grid.values.ndim == 1 else None


@np.errstate(over="ignore", invalid="ignore")  # what overflows is not drawn
def partial_dependence(swapper: ColumnSwapper, weights: Array | None, index: int, grid: Column) -> PartialDependence:
    """Return one column's partial dependence over a grid, averaged over the swapper's rows."""
    values = grid.values
    if grid.spellings is not None:
        values = np.array(grid.spellings, object)[grid.values]
    means = []
    for outputs in swapper.model.by_target(swapper.outputs_with(index, grid)):
        by_value = outputs.reshape(len(values), swapper.table.n_rows, *outputs.shape[1:])
        means.append(np.average(by_value, axis=1, weights=weights))
    return PartialDependence(swapper.names[index], values, means)


@np.errstate(over="ignore", invalid="ignore")
def decision_surface(swapper: ColumnSwapper) -> DecisionSurface | None:
    """Return None unless the model reads just two columns, and each can be plotted as one number."""
    if len(swapper.used) != 2:
        return None
    points = []
    axes = []
    terms = []
    swapped = {}
    places = np.divmod(np.arange(_SURFACE_POINTS**2), _SURFACE_POINTS)[::-1]  # of each point, along x and along y
    for index, along in zip(swapper.used, places, strict=True):
        parsed = swapper.parsed(index)
        if not parsed.is_numeric or parsed.values.ndim != 1 or plottable_grid(swapper, index) is None:
            return None
        values = parsed.values.astype(float)
        axis = _axis_around(values)
        points.append(values)
        axes.append(axis)
        column = replace(parsed, values=axis)
        terms.append(swapper.terms(index, column))
        swapped[index] = column, along

    products = [(x + y[:, None]).reshape(_SURFACE_POINTS**2, -1) for x, y in zip(*terms, strict=True)]
    swapper.add_crosses(products, swapped)
    by_target = swapper.model.by_target(swapper.outputs_from(products))
    outputs = [each.reshape(_SURFACE_POINTS, _SURFACE_POINTS, *each.shape[1:]) for each in by_target]
    return DecisionSurface([swapper.names[index] for index in swapper.used], axes, outputs, points)


def _axis_around(values: Array) -> Array:
    present = values[np.isfinite(values)]
    low, high = np.quantile(present, [0.005, 0.995]) if len(present) else (0, 0)
    margin = (high - low) / 8 or max(1, abs(high))
    return np.linspace(low - margin, high + margin, _SURFACE_POINTS)
