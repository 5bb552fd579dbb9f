"""Where everything lies in a workspace. Each row is padded with zeros to whole vectors."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import PerGroup
from glassnet.engines import masks
from glassnet.engines.compiled import records
from glassnet.engines.compiled.machine import VECTOR_BYTES
from glassnet.engines.contract import Member


class _Design(NamedTuple):
    """All that a layout depends on."""

    lanes: int
    block_size: int
    dense: int
    sizes: tuple[int, ...]
    activations: tuple[Activation, ...]
    has_biases: tuple[bool, ...]
    has_scale: bool
    dropout: tuple[float, ...]
    group_settings: tuple[PerGroup, PerGroup, PerGroup]  # rate factor, L2, decay


class Layout:
    """The parameters come first, and then the gradient, the velocity and the squares in the same arrangement."""

    def __init__(self, design: _Design) -> None:
        self._design, self.size = design, 0
        self.plans: list[dict[str, Any]] = []  # the fields of `records.LAYER`, and the "start" of its parameters
        for index, activation in enumerate(design.activations):
            rows, neurons = design.sizes[index : index + 2]
            plan = {"inputs": (rows if index else design.dense) + 1, "neurons": neurons, "width": self._padded(neurons)}
            self.plans.append(plan | {"start": self._reserve((rows + 1) * plan["width"])})
            self.plans[-1].update(activation=records.ACTIVATION_CODES[activation.name], slope=activation.slope)
        self.offsets = {"input_scale": self._reserve(design.sizes[0]) if design.has_scale else 0}
        parameters = self.size
        self.offsets |= {name: self._reserve(parameters) for name in ("gradient", "velocity", "squares")}
        self.layers = self._add_buffers()
        self.offsets["spare"] = self._reserve(max(plan["neurons"] * plan["input_stride"] for plan in self.plans))
        self.offsets["target_row"] = self._reserve(design.sizes[-1])
        self.segments = np.array(list(self._segments()), records.SEGMENT)

    def _padded(self, count: int) -> int:
        return -(-count // self._design.lanes) * self._design.lanes

    def _reserve(self, count: int) -> int:
        start = self.size
        self.size += self._padded(count)
        return start

    def _add_buffers(self) -> Array:
        design = self._design
        stride = self._padded(design.dense + 1)
        signal = self._reserve(design.block_size * stride)
        for index, plan in enumerate(self.plans):
            plan.update(input=signal, input_stride=stride, stride=self._padded(plan["neurons"] + 1))
            plan.update({name: self._reserve(design.block_size * plan["stride"]) for name in ("net", "output", "gain")})
            plan.update(weights=plan["start"], gradient=self.offsets["gradient"] + plan["start"])
            rate = design.dropout[index] if index < len(design.dropout) else 0.0
            plan.update(drop_below=masks.threshold(rate), kept_factor=1 / (1 - rate))
            signal, stride = plan["output"], plan["stride"]
        if design.has_scale:
            self.plans[0]["weights"] = self._reserve((design.sizes[0] + 1) * self.plans[0]["width"])
        return np.array([records.in_order(plan, records.LAYER) for plan in self.plans], records.LAYER)

    def _segments(self) -> Iterator[tuple[float, ...]]:
        design = self._design

        def segment(group: str, start: int, length: int) -> tuple[float, ...]:
            return start, start + length, *(getattr(setting, group) for setting in design.group_settings)

        for plan, has_biases in zip(self.plans, design.has_biases, strict=True):
            width, dense_length = plan["width"], (plan["inputs"] - 1) * plan["width"]
            yield segment("weights", plan["start"], dense_length)
            if has_biases:  # otherwise their row stays 0
                yield segment("biases", plan["start"] + dense_length, width)
            if plan is self.plans[0] and design.sizes[0] > design.dense:
                yield segment("weights", plan["start"] + dense_length + width, (design.sizes[0] - design.dense) * width)
        if design.has_scale:
            yield segment("input_scale", self.offsets["input_scale"], self._padded(design.sizes[0]))


_remembered = lru_cache(maxsize=64)(Layout)  # on a small table, working one out takes as long as a step


def layout_for(member: Member, block_size: int) -> Layout:
    parameters = member.parameters
    design = _Design(
        VECTOR_BYTES // parameters.dtype.itemsize,
        block_size,
        member.examples.rows.dense.shape[1],
        tuple(parameters.sizes),
        tuple(layer.activation for layer in parameters.layers),
        tuple(biases is not None for biases in parameters.biases),
        parameters.input_scale is not None,
        tuple(member.dropout),
        (member.rule.rate_factor, member.objective.l2, member.rule.decay),
    )
    return _remembered(design)
