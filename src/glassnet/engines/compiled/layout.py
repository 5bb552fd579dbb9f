"""Where everything lies in a workspace, and how the work is cut into tasks. Rows are padded to whole vectors."""

import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.engines import masks
from glassnet.engines.compiled import bfloat16, records
from glassnet.engines.compiled.binned_rows import MOST_BINS, plain_columns
from glassnet.engines.compiled.machine import VECTOR_BYTES
from glassnet.engines.compiled.products import multiply_address
from glassnet.engines.compiled.tiles import TILE_ROWS

STRIP_ROWS = 48  # whole tiles, and whole vectors
BLOCK_ROWS, CHUNK_ROWS = 384, 144  # at most
# With fewer rows in a block, keeping the weights transposed costs more than it saves: in a small layer, a wide one.
_TRANSPOSE_FROM = 8, 24
# A task should have at least about this many multiply-adds.
_LEAST_TASK = 200_000
# With fewer rows in a block, inputs or neurons, rounding and pairing a layer's operands costs about what it saves.
_BFLOAT16_FROM = 32, 48, 48


class Design(NamedTuple):
    """All that a layout depends on."""

    dtype: np.dtype[Any]
    batch_size: int
    threads: int
    goes_back: bool
    dense: int
    sizes: tuple[int, ...]
    activations: tuple[Activation, ...]
    has_biases: tuple[bool, ...]
    has_scale: bool
    dropout: tuple[float, ...]
    runs: tuple[range, ...]  # of the dense columns, those that are looked up as bins
    lazy_steps: int  # the most in a call, or 0 if every sparse input takes every step
    bfloat16: bool  # for the products of large layers


class Layout:
    """The parameters come first, and then the velocity, the squares and the gradient in the same arrangement."""

    def __init__(self, design: Design) -> None:
        self.design, self.size, self.lanes = design, 0, VECTOR_BYTES // design.dtype.itemsize
        self.block_size = min(design.batch_size, self._even_part(design.batch_size, BLOCK_ROWS))
        bins, sparse = sum(map(len, design.runs)), design.sizes[0] - design.dense
        self.first_sparse = design.dense + 1
        self.plans: list[dict[str, Any]] = []  # the fields of `records.LAYER`
        for index, activation in enumerate(design.activations):
            inputs, neurons = (design.sizes[index] if index else design.dense - bins) + 1, design.sizes[index + 1]
            has_scale = design.has_scale and index == 0
            plan = {"inputs": inputs, "neurons": neurons, "width": self._padded(neurons), "has_scale": has_scale}
            plan["weight_stride"] = self._stride(self._padded(neurons) + has_scale)
            plan["rows"] = design.sizes[index] + 1
            plan["start"] = plan["weights"] = self._reserve(self._padded(plan["rows"]) * plan["weight_stride"])
            settings = {"activation": records.ACTIVATION_CODES[activation.name], "slope": activation.slope}
            self.plans.append(plan | settings | {"has_biases": design.has_biases[index]})
        first = self.plans[0]
        self.fields = {"probes": self._reserve(4 * design.lazy_steps * design.threads)}  # of `records.JOB`
        parameters = self.size * design.goes_back
        self.fields |= {name: self._reserve(parameters) for name in ("velocity", "squares", "gradient")}
        last = self.plans[-1]
        may_be_narrow = last["neurons"] * 4 <= self.lanes
        last["transposed_gradient"] = (
            self._reserve(self.lanes * self._stride(last["inputs"]) * may_be_narrow) - self.fields["gradient"]
        )
        self._cut_into_chunks(parameters, has_lookups=bins + sparse > 0)
        if design.has_scale:
            first["weights"] = self._reserve(first["inputs"] * first["weight_stride"])
        self.layers = self._add_buffers()
        self.strips = np.array(sorted(self._strips(), key=self._turn_of), records.STRIP)
        widest = max(plan["weight_stride"] for plan in self.plans)
        scratch_rows = STRIP_ROWS + (MOST_BINS + 1 if bins else 0)
        scratch_size = (3 * self.plans[-1]["width"] * self.lanes + scratch_rows * widest) * design.goes_back
        self.fields |= {
            "touched": self._reserve(first["rows"]),
            "edge_values": self._reserve((bins + len(design.runs)) * first["weight_stride"]),
            "one": self._reserve(1),
            "scratch": self._reserve(scratch_size * design.threads),
            "scratch_size": scratch_size,
            "runs": len(design.runs),
            "first_sparse": self.first_sparse,
            "lazy_steps": design.lazy_steps,
            "sparse_inputs": sparse,
            "threads": design.threads,
            "batch_size": design.batch_size,
            "block_size": self.block_size,
        }

    def dense_rows(self) -> Array:
        """Return each dense input's row of the first weights. The bins' come after the biases'."""
        design = self.design
        plain = plain_columns(design.runs, design.dense)
        places = np.argsort(np.concatenate([plain, *design.runs]))
        return np.asarray(places + (places >= len(plain)))

    def _cut_into_chunks(self, parameters: int, has_lookups: bool) -> None:
        """A small network's chunks each add up a gradient, so that their number must not depend on the threads."""
        block, neurons = self.block_size, sum(plan["width"] for plan in self.plans)
        count = 2 if block <= 2 * CHUNK_ROWS else 4
        size, partial_size = -(-block // count), self.size - self.fields["gradient"]
        if size >= STRIP_ROWS and 0 < parameters <= size * neurons and not has_lookups:
            self._reserve(partial_size * (count - 1))
        else:
            size, partial_size = self._even_part(-(-block // self.design.threads), CHUNK_ROWS), 0
        self.fields |= {"chunk_size": size, "chunk_pitch": self._padded(size), "partial_size": partial_size}
        self.buffer_rows = self._padded(size) * -(-block // size)

    def _padded(self, count: int) -> int:
        return -(-count // self.lanes) * self.lanes

    def _even_part(self, rows: int, most: int) -> int:
        return self._padded(-(-rows // -(-rows // most)))

    def _stride(self, count: int) -> int:
        """Rows that lie a large power of two apart would crowd into a few of the cache's sets."""
        line = 64 // self.design.dtype.itemsize
        return self._padded(count) + (line if self._padded(count) % (8 * line) == 0 else 0)

    def _reserve(self, count: int) -> int:
        start = self.size
        self.size += -(-count // 16) * 16  # whole cache lines
        return start

    def _add_buffers(self) -> Array:
        design, rows = self.design, self.buffer_rows
        stride = self._stride(self.plans[0]["inputs"])
        signal = self._reserve(rows * stride)
        for index, plan in enumerate(self.plans):
            plan.update(input=signal, input_stride=stride, stride=self._stride(plan["neurons"] + 1))
            buffers = ("output", "error", "undropped")[: 3 if plan["activation"] == records.SOFTMAX else 2]
            plan.update({"undropped": 0} | {name: self._reserve(rows * plan["stride"]) for name in buffers})
            is_transposed = (
                index > 0 and design.goes_back and self.block_size >= _TRANSPOSE_FROM[plan["neurons"] >= 256]
            )
            plan["is_narrow"] = is_transposed and plan is self.plans[-1] and plan["neurons"] * 4 <= self.lanes <= stride
            plan["transposed"] = self._reserve(plan["width"] * stride) if is_transposed else 0
            plan.setdefault("transposed_gradient", 0)
            plan["multiply"] = multiply_address(design.dtype)
            rate = design.dropout[index] if index < len(design.dropout) else 0.0
            plan.update(drop_below=masks.threshold(rate), kept_factor=1 / (1 - rate))
            signal, stride = plan["output"], plan["stride"]
        for plan, above in zip(self.plans, [*self.plans[1:], None], strict=True):
            is_plain = plan["activation"] == records.RELU and not plan["drop_below"] and self.block_size > 1
            is_product = plan is not self.plans[0] or plan["inputs"] == plan["rows"]
            plan["is_gated"] = bool(is_plain and is_product and above and (above["transposed"] or not design.goes_back))
        self._add_paired_buffers()
        return np.array([records.in_order(plan, records.LAYER) for plan in self.plans], records.LAYER)

    def _add_paired_buffers(self) -> None:
        """Give the layers that gain from bfloat16 their operands. The choice must not depend on the threads."""
        design, large = self.design, []
        has_plain_inputs = self.plans[0]["inputs"] == self.plans[0]["rows"] and not design.has_scale
        for plan in self.plans:
            plan.update(dict.fromkeys(records.BFLOAT16_FIELDS, 0))
            sizes = self.block_size, plan["inputs"] - 1, plan["neurons"]
            is_large = all(map(operator.ge, sizes, _BFLOAT16_FROM))
            if design.bfloat16 and is_large and (has_plain_inputs or plan is not self.plans[0]):
                large.append(plan)
        if not large:
            return
        stride = self._stride(max(max(plan["input_stride"], plan["stride"]) for plan in large) // 2)
        columns = self._reserve(self.buffer_rows * stride)
        for plan in large:
            plan.update(bfloat16.addresses(), paired_columns=columns, paired_stride=stride)
            plan["paired_weights"] = self._reserve(self._padded(plan["inputs"]) // 2 * plan["weight_stride"])
            plan["paired_input"] = self._reserve(self.buffer_rows // 2 * plan["input_stride"])
            plan["paired_error"] = self._reserve(self.buffer_rows // 2 * plan["stride"])

    def _turn_of(self, strip: tuple[int, ...]) -> tuple[int, int]:
        """Each thread starts on its own part of every layer. The smallest strips come last, to even out the end."""
        index, first, stop, *_ = strip
        plan = self.plans[index]
        start, rows = (0, plan["inputs"]) if first < plan["inputs"] else (plan["inputs"], plan["rows"])
        return ((first + stop) // 2 - start) * self.design.threads // (rows - start), (first - stop) * plan["width"]

    def _strips(self) -> Iterator[tuple[int, ...]]:
        for index, plan in enumerate(self.plans):
            height = STRIP_ROWS
            if not (
                plan["transposed"] or self.design.has_scale or self.fields["partial_size"]
            ):  # a layer with few inputs must still be shared out
                tiles = max(
                    plan["inputs"] // (4 * TILE_ROWS), _LEAST_TASK // (TILE_ROWS * plan["width"] * self.block_size)
                )
                height = min(STRIP_ROWS, TILE_ROWS * max(1, tiles))
            yield from _cut(index, range(plan["inputs"]), height, records.DENSE)
        first = self.plans[0]
        row = first["inputs"]
        for number, run in enumerate(self.design.runs):
            yield 0, row, row + len(run), records.BINS, number
            row += len(run)
        rows = range(self.first_sparse, first["rows"])
        if self.design.lazy_steps:  # each such strip goes through all of a batch's entries
            yield from _cut(0, rows, -(-len(rows) // self.design.threads), records.LAZY)
        else:
            yield from _cut(0, rows, STRIP_ROWS * max(1, 256 // first["width"]), records.SPARSE)


def _cut(layer: int, rows: range, height: int, kind: int) -> Iterator[tuple[int, ...]]:
    for number, first in enumerate(rows[::height]):
        yield layer, first, min(first + height, rows.stop), kind, number
