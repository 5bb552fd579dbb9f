"""A step of the usual float32 networks in two launches for each layer and one more. The rest take `PlainTurns`."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from glassnet.core.layers import PerGroup
from glassnet.core.losses import OUTPUT_FOR_LOSS
from glassnet.engines.gpu.block import Block
from glassnet.engines.gpu.data import upload
from glassnet.engines.gpu.stack import ALIGNMENT, Slab, padded
from glassnet.engines.gpu.timetable import Design
from glassnet.engines.masks import threshold

_HEADS = {*OUTPUT_FOR_LOSS.items(), ("half_sse", "identity")}  # those with δ = t − o
_MOST_OUTPUTS = 128  # that one tile spans
_MOST_ROWS = 2**14  # in a batch, which each tile of the gradient sums from end to end
_MOST_NUMBERS = 2**30  # in a member's slabs, whose places are 32-bit integers


class Tile(NamedTuple):
    """The part of a product that one block of threads works out, and how much of each sum it takes at a time."""

    rows: int
    columns: int
    depth: int  # 0 where there is no product
    warps: int = 4
    stages: int = 3

    def count_in(self, rows: int, columns: int) -> int:
        return -(-rows // self.rows) * -(-columns // self.columns)


# By the fewest results, of all the members, that each is for. Small tiles spread a small product over the whole card,
# and large ones load fewer numbers for each that they work out. Measured on an H100.
TILES = {2**21: Tile(64, 64, 32), 2**17: Tile(16, 32, 32, warps=2, stages=4), 0: Tile(16, 32, 64)}


class _Entry(NamedTuple):
    """A row of the table that `kernels.update` reads. The first five count in units of `ALIGNMENT`."""

    start: Any  # of its slab
    signals: Any  # their start in `values`
    deltas: Any
    height: Any
    width: Any
    number: Any  # within its slab
    bias_group: Any  # the place in `PerGroup` of what its slab's row of biases holds


def can_take(design: Design, device: torch.device) -> bool:
    architecture = design.architecture
    *hidden, output = (activation.name for activation in architecture.activations)
    return (
        device.type == "cuda"
        and architecture.dtype == np.float32
        and design.rule is not None
        and design.pieces == 1
        and design.rows <= _MOST_ROWS
        and (design.objective.loss, output) in _HEADS
        and "softmax" not in hidden
        and architecture.sizes[-1] <= _MOST_OUTPUTS
        and architecture.slabs()[-1].end <= _MOST_NUMBERS
        and has_triton(device)
    )


@cache
def has_triton(device: torch.device) -> bool:
    """PyTorch brings Triton on Linux alone, and it needs a C compiler, Python's headers and a recent enough card."""
    try:
        from glassnet.engines.gpu import kernels

        square = torch.zeros(ALIGNMENT**2, dtype=torch.float32, device=device)
        sizes = 0, 0, ALIGNMENT, 2 * ALIGNMENT, ALIGNMENT
        _launcher(kernels.backward, 1, 1, TILES[0])(square, square, square, *sizes)
    except Exception as error:  # each thing that is missing raises its own kind
        logging.getLogger(__name__).info("Training without Triton's kernels, which is slower: %s", error)
        return False
    return True


class FusedTurns:
    """`flat` is a `Stack`'s."""

    def __init__(self, design: Design, flat: Tensor) -> None:
        self._design, self._flat, self._rows = design, flat, padded(design.rows)
        self._slabs = slabs = design.architecture.slabs()
        # Each slab's signals and then its deltas, for one member in each row.
        starts = np.cumsum([0, *(self._rows * size for slab in slabs for size in (slab.height, slab.width))]).tolist()
        self._values = flat.new_zeros((design.members, starts[-1]))
        self._signals, self._deltas = starts[:-1:2], starts[1::2]
        for slab, start, has_biases in zip(slabs, self._signals, [*design.architecture.has_biases, True], strict=False):
            self._values[:, start + slab.bias_row : start + self._rows * slab.height : slab.height] = has_biases
        self._update_tile = self._tile(sum(slab.height * slab.width for slab in slabs))
        self._tiles = self._tile_table()
        self.block = Block(design, flat, penalty_parts=len(self._tiles))
        self._turn = torch.empty_like(self.block.cursor)  # no kernel may move a number that its other tiles still read
        self._launches = [*self._forward(), *self._backward()]

    def take(self) -> None:
        """The turn at the cursor."""
        for launch in self._launches:
            launch()

    def _forward(self) -> list[Callable[[], None]]:
        from glassnet.engines.gpu import kernels

        design, block, rows, turn = self._design, self.block, self._rows, self._turn
        (*hidden, output), first = design.architecture.activations, self._slabs[0]
        signals, deltas, weights = self._pointers()
        strides = self._flat.stride(1), self._values.stride(0)
        tensors = block.cursor, turn, block.inputs, weights[-1], signals[0], deltas[-1]
        sizes: tuple[int, ...] = design.rows, first.inputs, rows, first.height
        fetch = self._over(kernels.fetch, rows, first.bias_row, Tile(16, 32, depth=0))
        launches = [partial(fetch, *tensors, *strides, *sizes, design.architecture.has_scale)]
        for index, (slab, activation) in enumerate(zip(self._slabs, hidden, strict=False)):
            rate = design.dropout[index] if design.dropout else 0
            keys = block.keys.view(-1)[index:] if rate else turn
            tensors = turn, signals[index], weights[index], signals[index + 1], deltas[index], keys
            sizes = rows, slab.height, slab.width, slab.neurons
            numbers = float(activation.slope), len(hidden), threshold(rate), 1 / (1 - rate)
            forward = self._over(kernels.forward, rows, slab.width, self._tile(rows * slab.width))
            launches.append(partial(forward, *tensors, *strides, *sizes, *numbers, activation.name, rate > 0))
        last, slab = len(hidden), self._slabs[len(hidden)]
        span = 1 << (slab.width - 1).bit_length()
        head = self._over(kernels.head, rows, slab.width, Tile(8, span, 16 * _MOST_OUTPUTS // span))
        arguments = turn, signals[last], weights[last], deltas[last], block.targets, block.factors, block.nets, *strides
        sizes = rows, slab.height, slab.width, design.rows, slab.neurons
        return [*launches, partial(head, *arguments, *sizes, output.name)]

    def _backward(self) -> list[Callable[[], None]]:
        from glassnet.engines.gpu import kernels

        design, block, rows, rule = self._design, self.block, self._rows, self._design.rule
        assert rule
        (_, deltas, weights), launches = self._pointers(), []
        strides = self._flat.stride(1), self._values.stride(0)
        # The input scale's slab is the last, so it is the one "before" the first layer's.
        for index in reversed(range(not design.architecture.has_scale, len(design.architecture.activations))):
            slab = self._slabs[index]
            backward = self._over(kernels.backward, slab.bias_row, rows, self._tile(slab.bias_row * rows))
            tensors = weights[index], deltas[index], deltas[index - 1]
            launches.append(partial(backward, *tensors, *strides, rows, slab.height, slab.width))
        groups = upload(np.array([design.objective.l2, rule.rate_factor, rule.decay], np.float32).T, self._flat.device)
        arguments = block.cursor, self._turn, self._tiles, self._values, self._flat, groups, block.coefficients
        constants = float(rule.momentum), float(1 - rule.beta1), float(1 - rule.beta2), rule.name
        update = _launcher(kernels.update, len(self._tiles), design.members, self._update_tile)
        return [*launches, partial(update, *arguments, block.penalties, *strides, rows, *constants)]

    def _pointers(self) -> tuple[list[Tensor], ...]:
        """To the first member's signals, deltas and weights, for each slab."""
        values, flat = self._values[0], self._flat[0, 0]
        signals, deltas = ([values[start:] for start in starts] for starts in (self._signals, self._deltas))
        return signals, deltas, [flat[slab.start :] for slab in self._slabs]

    def _tile(self, results: int) -> Tile:
        return next(tile for fewest, tile in TILES.items() if results * self._design.members >= fewest)

    def _over(self, kernel: Any, rows: int, columns: int, tile: Tile) -> Callable[..., None]:
        return _launcher(kernel, tile.count_in(rows, columns), self._design.members, tile)

    def _tile_table(self) -> Tensor:
        def tiles(slab: Slab, signals: int, deltas: int) -> _Entry:
            sizes = [size // ALIGNMENT for size in (slab.start, signals, deltas, slab.height, slab.width)]
            group = PerGroup._fields.index("biases" if slab.inputs else "input_scale")
            return _Entry._make([*sizes, np.arange(self._update_tile.count_in(slab.width, slab.height)), group])

        by_slab = [np.broadcast_arrays(*each) for each in map(tiles, self._slabs, self._signals, self._deltas)]
        return upload(np.concatenate(by_slab, axis=1).T.astype(np.int32), self._flat.device)


def _launcher(kernel: Any, tiles: int, members: int, tile: Tile) -> Callable[..., None]:
    shape = {"TALL": tile.rows, "WIDE": tile.columns} | ({"DEEP": tile.depth} if tile.depth else {})
    is_early = torch.version.hip is None and torch.cuda.get_device_capability() >= (9, 0)
    options = {"EARLY": is_early, "launch_pdl": is_early, "num_warps": tile.warps, "num_stages": tile.stages}
    return partial(kernel[tiles, members], **shape, **options)
