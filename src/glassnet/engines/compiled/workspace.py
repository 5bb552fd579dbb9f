"""One aligned block of memory with all that a member's steps touch.

Its padding depends on the processor, so it stays in here: parameters are copied in before a run and out after it.
The optimiser's state, which nothing else works on, is left here between runs.
"""

from collections.abc import Iterator

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.compiled.layout import Layout


class Workspace:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        raw = np.zeros(layout.size + 16, layout.design.dtype)
        self.memory = raw[-raw.ctypes.data % 64 // raw.itemsize :]
        self.memory[layout.fields["one"]] = 1
        for plan in layout.plans:  # the inputs that the biases multiply
            self._matrix(plan["input"], layout.buffer_rows, plan["input_stride"])[:, plan["inputs"] - 1] = 1
        self._places: dict[str | None, list[tuple[int, slice, Array]]] = {}

    def write(self, tree: Parameters, part: str | None = None) -> None:
        """Copy in the parameters, or the named part that has their shape, such as "velocity"."""
        arrays = tree.arrays()
        for index, rows, place in self._places_of(part):
            if arrays[index] is not place:
                place[...] = arrays[index][rows]

    def read(self, tree: Parameters, part: str | None = None) -> None:
        arrays = tree.arrays()
        for index, rows, place in self._places_of(part):
            arrays[index][rows] = place

    def lend(self, tree: Parameters, part: str) -> Parameters:
        """Like `read`, but in the tree that it returns, each array that lies here in one piece is a view."""
        arrays = tree.arrays()
        for index, rows, place in self._places_of(part):
            if place.shape == arrays[index].shape:
                arrays[index] = place
            else:
                arrays[index][rows] = place
        return tree.with_arrays(arrays)

    def _matrix(self, offset: int, rows: int, stride: int) -> Array:
        return self.memory[offset : offset + rows * stride].reshape(rows, stride)

    def _places_of(self, part: str | None) -> list[tuple[int, slice, Array]]:
        if part not in self._places:
            self._places[part] = [each for each in self._find(self.layout.fields[part] if part else 0) if each[2].size]
        return self._places[part]

    def _find(self, offset: int) -> Iterator[tuple[int, slice, Array]]:
        """Which rows of which of a tree's arrays lie where."""
        layout, index = self.layout, 0
        dense = layout.design.dense
        for plan in layout.plans:
            bias_row = plan["inputs"] - 1
            matrix = self._matrix(offset + plan["start"], plan["rows"], plan["weight_stride"])[:, : plan["neurons"]]
            yield index, slice(bias_row), matrix[:bias_row]
            if plan is layout.plans[0]:
                yield index, slice(dense, None), matrix[layout.sparse_start :]
            if plan["has_biases"]:
                yield index + 1, slice(None), matrix[bias_row]
            index += 1 + plan["has_biases"]
        if layout.design.has_scale:
            scales = self.memory[offset + layout.fields["input_scale"] :][: layout.plans[0]["rows"]]
            yield index, slice(dense), scales[:dense]
            yield index, slice(dense, None), scales[layout.sparse_start :]
