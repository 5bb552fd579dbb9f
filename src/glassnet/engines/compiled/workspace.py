"""One aligned block of memory with all that a member's steps touch.

Its padding depends on the processor, so it stays in here: parameters are copied in before a run and out after it.
The optimiser's state, which nothing else works on, is left here between runs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.compiled.layout import Layout

_ALL = slice(None)


class Place(NamedTuple):
    """Where some rows of one of a tree's arrays lie."""

    array: int
    rows: slice
    view: Array
    view_rows: Array | slice = _ALL


class Workspace:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        raw = np.zeros(layout.size + 16, layout.design.dtype)
        self.memory = raw[-raw.ctypes.data % 64 // raw.itemsize :]
        self.memory[layout.fields["one"]] = 1
        for plan in layout.plans:  # the inputs that the biases multiply
            self._matrix(plan["input"], layout.buffer_rows, plan["input_stride"])[:, plan["inputs"] - 1] = 1
        self._places: dict[str | None, list[Place]] = {}

    def write(self, tree: Parameters, part: str | None = None) -> None:
        """Copy in the parameters, or the named part that has their shape, such as "velocity"."""
        arrays = tree.arrays()
        for index, rows, view, view_rows in self._places_of(part):
            if arrays[index] is not view:
                view[view_rows] = arrays[index][rows]

    def read(self, tree: Parameters, part: str | None = None) -> None:
        arrays = tree.arrays()
        for index, rows, view, view_rows in self._places_of(part):
            arrays[index][rows] = view[view_rows]

    def lend(self, tree: Parameters, part: str) -> Parameters:
        """Like `read`, but in the tree that it returns, each array that lies here in one piece is a view."""
        arrays = tree.arrays()
        for index, rows, view, view_rows in self._places_of(part):
            if view_rows is _ALL and view.shape == arrays[index].shape:
                arrays[index] = view
            else:
                arrays[index][rows] = view[view_rows]
        return tree.with_arrays(arrays)

    def _matrix(self, offset: int, rows: int, stride: int) -> Array:
        return self.memory[offset : offset + rows * stride].reshape(rows, stride)

    def _places_of(self, part: str | None) -> list[Place]:
        if part not in self._places:
            self._places[part] = [
                each for each in self._find(self.layout.fields[part] if part else 0) if each.view.size
            ]
        return self._places[part]

    def _find(self, offset: int) -> Iterator[Place]:
        layout, index = self.layout, 0
        matrices = [self._matrix(offset + each["start"], each["rows"], each["weight_stride"]) for each in layout.plans]
        for plan, matrix in zip(layout.plans, matrices, strict=True):
            weights, bias_row = matrix[:, : plan["neurons"]], plan["inputs"] - 1
            if index:
                yield Place(index, _ALL, weights[:bias_row])
            else:
                yield from self._find_by_input(index, weights)
            if plan["has_biases"]:
                yield Place(index + 1, _ALL, weights[bias_row])
            index += 1 + plan["has_biases"]
        if layout.design.has_scale:
            yield from self._find_by_input(index, matrices[0][:, layout.plans[0]["width"]])

    def _find_by_input(self, index: int, view: Array) -> Iterator[Place]:
        """For an array with an entry for each input, where `view` has one for each row of the first weights."""
        layout, dense = self.layout, self.layout.design.dense
        if layout.design.runs:
            yield Place(index, slice(dense), view[: layout.first_sparse], layout.dense_rows())
        else:
            yield Place(index, slice(dense), view[:dense])
        yield Place(index, slice(dense, None), view[layout.first_sparse :])
