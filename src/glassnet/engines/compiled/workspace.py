"""One aligned block of memory with all that a member's steps touch.

Its padding depends on the processor, so it stays in here: parameters are copied in before a run and out after it.
"""

from collections.abc import Iterator

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.compiled.layout import layout_for
from glassnet.engines.compiled.machine import VECTOR_BYTES
from glassnet.engines.contract import Member


class Workspace:
    def __init__(self, member: Member, block_size: int) -> None:
        self.block_size, self.layout = block_size, layout_for(member, block_size)
        raw = np.zeros(self.layout.size + VECTOR_BYTES, member.parameters.dtype)
        self.memory = raw[-raw.ctypes.data % VECTOR_BYTES // raw.itemsize :]
        first = self.layout.plans[0]
        self._matrix(first["input"], block_size, first["input_stride"])[:, first["inputs"] - 1] = 1
        self.write(member.parameters)

    def write(self, tree: Parameters, part: str | None = None) -> None:
        """Copy in the parameters, or the named part that has their shape, such as "velocity"."""
        for plain, padded in self._pairs(tree, part):
            padded[...] = plain

    def read(self, tree: Parameters, part: str | None = None) -> None:
        for plain, padded in self._pairs(tree, part):
            plain[...] = padded

    def _matrix(self, offset: int, rows: int, stride: int) -> Array:
        return self.memory[offset : offset + rows * stride].reshape(rows, stride)

    def _pairs(self, tree: Parameters, part: str | None) -> Iterator[tuple[Array, Array]]:
        """Each piece of `tree` beside its place in memory."""
        offset = self.layout.offsets[part] if part else 0
        for plan, layer in zip(self.layout.plans, tree.layers, strict=True):
            bias_row, neurons = plan["inputs"] - 1, plan["neurons"]
            padded = self._matrix(offset + plan["start"], len(layer.weights) + 1, plan["width"])
            yield layer.weights[:bias_row], padded[:bias_row, :neurons]
            if layer.biases is not None:
                yield layer.biases, padded[bias_row, :neurons]
            if len(layer.weights) > bias_row:
                yield layer.weights[bias_row:], padded[bias_row + 1 :, :neurons]
        if tree.input_scale is not None:
            start = offset + self.layout.offsets["input_scale"]
            yield tree.input_scale, self.memory[start : start + len(tree.input_scale)]
