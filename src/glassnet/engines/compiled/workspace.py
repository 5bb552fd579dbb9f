"""One aligned block of memory with all that a member's steps touch, each row padded with zeros to whole vectors.

The padding depends on the processor, so it stays in here: parameters are copied in before a run and out after it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines import masks
from glassnet.engines.compiled import records
from glassnet.engines.compiled.machine import VECTOR_BYTES
from glassnet.engines.contract import Member


class Workspace:
    def __init__(self, member: Member, block_size: int) -> None:
        parameters = member.parameters
        self._lanes = VECTOR_BYTES // parameters.dtype.itemsize
        self.block_size = block_size
        self._used = 0
        self._dense = member.examples.rows.dense.shape[1]
        self._sparse = parameters.sizes[0] - self._dense

        self._plans: list[dict[str, Any]] = []
        for index, layer in enumerate(parameters.layers):
            rows, neurons = layer.weights.shape
            width = self._padded(neurons)
            self._plans.append(
                {
                    "inputs": (rows if index else self._dense) + 1,
                    "neurons": neurons,
                    "width": width,
                    "stride": self._padded(neurons + 1),
                    "start": self._reserve((rows + 1) * width),
                    "activation": records.ACTIVATION_CODES[layer.activation.name],
                    "slope": layer.activation.slope,
                }
            )
        self._scale = 0 if parameters.input_scale is None else self._reserve(parameters.sizes[0])
        size = self._used
        self.offsets = {name: self._reserve(size) for name in ("gradient", "velocity", "squares")}
        self.offsets["input_scale"] = self._scale
        self.offsets["target_row"] = self._reserve(parameters.sizes[-1])
        pairs = zip(self._plans, self._plans[1:], strict=False)
        self.offsets["transposed"] = self._reserve(max((a["width"] * b["neurons"] for a, b in pairs), default=0))
        self.layers = self._lay_out_buffers(member, block_size)
        self.segments = np.array(list(self._segments(member)), records.SEGMENT)

        raw = np.zeros(self._used + self._lanes, parameters.dtype)
        skip = -raw.ctypes.data % VECTOR_BYTES // raw.itemsize
        self.memory = raw[skip : skip + self._used]
        first = self._plans[0]
        self._matrix(first["input"], block_size, first["input_stride"])[:, self._dense] = 1

    def write(self, tree: Parameters, offset: int = 0) -> None:
        for plain, padded in self._pairs(tree, offset):
            padded[...] = plain

    def read(self, tree: Parameters, offset: int = 0) -> None:
        for plain, padded in self._pairs(tree, offset):
            plain[...] = padded

    def _padded(self, count: int) -> int:
        return -(-count // self._lanes) * self._lanes

    def _reserve(self, count: int) -> int:
        start = self._used
        self._used += self._padded(count)
        return start

    def _matrix(self, offset: int, rows: int, stride: int) -> Array:
        return self.memory[offset : offset + rows * stride].reshape(rows, stride)

    def _lay_out_buffers(self, member: Member, block_size: int) -> Array:
        stride = self._padded(self._dense + 1)
        signal = self._reserve(block_size * stride)
        for index, plan in enumerate(self._plans):
            plan.update({name: self._reserve(block_size * plan["stride"]) for name in ("net", "output", "gain")})
            plan.update(input=signal, input_stride=stride)
            plan.update(weights=plan["start"], gradient=self.offsets["gradient"] + plan["start"])
            rate = member.dropout[index] if index < len(member.dropout) else 0.0
            plan.update(drop_below=masks.threshold(rate), kept_factor=1 / (1 - rate))
            signal, stride = plan["output"], plan["stride"]
        if self._scale:
            first = self._plans[0]
            first["weights"] = self._reserve((first["inputs"] + self._sparse) * first["width"])
        return np.array([as_record(plan, records.LAYER) for plan in self._plans], records.LAYER)

    def _segments(self, member: Member) -> Iterator[tuple[int, int, float, float, float]]:
        def segment(group: str, start: int, length: int) -> tuple[int, int, float, float, float]:
            settings = (member.rule.rate_factor, member.objective.l2, member.rule.decay)
            rate_factor, l2, decay = (getattr(setting, group) for setting in settings)
            return start, start + length, rate_factor, l2, decay

        for plan, layer in zip(self._plans, member.parameters.layers, strict=True):
            width, dense_length = plan["width"], (plan["inputs"] - 1) * plan["width"]
            yield segment("weights", plan["start"], dense_length)
            if layer.biases is not None:  # otherwise their row stays 0
                yield segment("biases", plan["start"] + dense_length, width)
            if plan is self._plans[0] and self._sparse:
                yield segment("weights", plan["start"] + dense_length + width, self._sparse * width)
        if self._scale:
            yield segment("input_scale", self._scale, self._padded(self._dense + self._sparse))

    def _pairs(self, tree: Parameters, offset: int) -> Iterator[tuple[Array, Array]]:
        """Each part of `tree` beside its place in memory."""
        for plan, layer in zip(self._plans, tree.layers, strict=True):
            bias_row = plan["inputs"] - 1
            padded = self._matrix(offset + plan["start"], len(layer.weights) + 1, plan["width"])[:, : plan["neurons"]]
            yield layer.weights[:bias_row], padded[:bias_row]
            if layer.biases is not None:
                yield layer.biases, padded[bias_row]
            if len(layer.weights) > bias_row:
                yield layer.weights[bias_row:], padded[bias_row + 1 :]
        if tree.input_scale is not None:
            yield tree.input_scale, self.memory[offset + self._scale :][: len(tree.input_scale)]


def as_record(fields: dict[str, Any], dtype: np.dtype[np.void]) -> tuple[Any, ...]:
    return tuple(fields[name] for name in dtype.names or ())
