"""Taking a group of like members through a timetable, a block of batches at a time."""

import numpy as np
import torch

from glassnet.engines.contract import Loss
from glassnet.engines.gpu import capture, fused
from glassnet.engines.gpu.data import DeviceExamples, upload
from glassnet.engines.gpu.plain import PlainTurns
from glassnet.engines.gpu.stack import Stack, Trees
from glassnet.engines.gpu.timetable import Design, Timetable

# Numbers in a step's parameters and neurons. A larger step hides its launches, and its graph would hold on to memory.
_MOST_CAPTURED = 2**23


class Workspace:
    """All that stays the same from call to call."""

    def __init__(self, design: Design, device: torch.device) -> None:
        self._design, architecture = design, design.architecture
        self._stack = Stack(architecture, design.members, design.parts, device)
        is_padding = np.ones(self._stack.flat.shape[-1], bool)
        for view in architecture.views(is_padding).arrays():
            view[...] = False
        self._is_padding = upload(is_padding, device)
        is_fused = fused.can_take(design, device)
        self._turns = (fused.FusedTurns if is_fused else PlainTurns)(design, self._stack.flat)
        numbers = design.members * (architecture.weight_count + design.rows * sum(architecture.sizes))
        is_captured = device.type == "cuda" and design.pieces == 1 and (is_fused or numbers <= _MOST_CAPTURED)
        self._replayed = capture.Replayed(self._turns.take, device) if is_captured else None
        self._is_as_read, self._may_guess = False, design.rule is not None

    def run(self, data: DeviceExamples, timetable: Timetable, start: Trees, end: Trees) -> list[Loss]:
        """From the numbers in `start` to those that it leaves in `end`, unless there is no turn to take."""
        length, totals = self._design.turns, np.empty((2, timetable.turns, self._design.members))
        for first in range(0, timetable.turns, length):
            turns = range(first, min(first + length, timetable.turns))
            self._turns.block.load(data, timetable, turns)
            if first:
                self._take(turns)
            else:
                self._begin(turns, start)
            # This waits for the card, so there is never more than a block for Ctrl-C to wait for.
            totals[:, first : turns.stop] = self._turns.block.totals(len(turns)).cpu().numpy()
        if timetable.turns:
            self._stack.read(end)
            self._is_as_read = True
        return timetable.losses(totals)

    def _begin(self, turns: range, start: Trees) -> None:
        """Most callers go on from where the last call ended. The card need not sit idle while that is checked."""
        is_guess, self._is_as_read = self._may_guess and self._is_as_read, False
        if is_guess:
            self._take(turns)
            if self._stack.last_read_equals(start):
                return
            self._may_guess = False
        self._stack.write(start)
        self._stack.flat.masked_fill_(self._is_padding, 0)  # each time, since an overflow leaves NaNs there
        self._take(turns)

    def _take(self, turns: range) -> None:
        self._turns.block.cursor.zero_()
        if self._replayed:
            self._replayed.repeat(len(turns))
            return
        assert isinstance(self._turns, PlainTurns)
        for turn in turns:
            piece = turn % self._design.pieces
            self._turns.take(is_first=piece == 0, is_last=piece == self._design.pieces - 1)
