"""Where a function of two inputs is 0 or more, as SVG paths, from its values on a grid."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from glassnet.core import Array

Corner: TypeAlias = tuple[float, float]


def region(values: Array) -> tuple[str, str]:
    """Return the region's area and its boundary, in a square of side 100. `values` is indexed [down][across].

    The function is taken to be linear along each side of a cell, so a single cell gives a perceptron's line exactly.
    """
    size = 100 / (len(values) - 1)
    is_inside = (values >= 0).astype(int)
    corners_inside = is_inside[:-1, :-1] + is_inside[:-1, 1:] + is_inside[1:, :-1] + is_inside[1:, 1:]
    area = []
    boundary = []
    for row, counts in enumerate(corners_inside):
        is_whole = counts == 4
        ends_of_runs = np.flatnonzero(np.diff(is_whole, prepend=False, append=False))
        for left, right in ends_of_runs.reshape(-1, 2).tolist():
            area.append(path(_rectangle(left, right, row), size) + "z")
        for column in np.flatnonzero(counts % 4):
            polygon, crossings = _cut_cell(values, row, int(column))
            area.append(path(polygon, size) + "z")
            boundary += [path(crossings[first : first + 2], size) for first in range(0, len(crossings), 2)]
    return "".join(area), "".join(boundary)


def path(corners: Iterable[Corner], scale: float = 1) -> str:
    """Return the SVG path through some points."""
    return "M" + " ".join(f"{round(x * scale, 1):g} {round(y * scale, 1):g}" for x, y in corners)


def _rectangle(left: int, right: int, row: int) -> list[tuple[int, int]]:
    return [(left, row), (right, row), (right, row + 1), (left, row + 1)]


def _cut_cell(values: Array, row: int, column: int) -> tuple[list[Corner], list[Corner]]:
    """Return the part of a cell that is inside, and in pairs the points where the boundary crosses the cell's sides."""
    corners = _rectangle(column, column + 1, row)
    # Going round from a corner that is inside pairs each way out with the next way in.
    first = next(index for index, (x, y) in enumerate(corners) if values[y, x] >= 0)
    corners = corners[first:] + corners[:first]
    polygon: list[Corner] = []
    crossings: list[Corner] = []
    for (x, y), (next_x, next_y) in pairwise([*corners, corners[0]]):
        here = float(values[y, x])
        there = float(values[next_y, next_x])
        if here >= 0:
            polygon.append((x, y))
        if (here >= 0) != (there >= 0):
            share = here / (here - there)
            crossing = (x + share * (next_x - x), y + share * (next_y - y))
            polygon.append(crossing)
            crossings.append(crossing)
    return polygon, crossings
