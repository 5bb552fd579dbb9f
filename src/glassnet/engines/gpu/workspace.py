"""Taking a group of like members through a timetable, a block of batches at a time."""

from collections.abc import Callable

import numpy as np
import torch

from glassnet.engines.contract import Loss
from glassnet.engines.gpu import capture, fused
from glassnet.engines.gpu.data import DeviceExamples
from glassnet.engines.gpu.plain import PlainTurns
from glassnet.engines.gpu.stack import Stack
from glassnet.engines.gpu.timetable import Design, Timetable

# Numbers in a step's parameters and neurons. A larger step hides its launches, and its graph would hold on to memory.
_MOST_CAPTURED = 2**23


class Workspace:
    """All that stays the same from call to call. Write the members into `stack`, `run`, and read them back."""

    def __init__(self, design: Design, device: torch.device) -> None:
        self._design, architecture = design, design.architecture
        parts = 1 if not design.rule else 3 if design.rule.name == "adam" else 2
        self.stack = Stack(architecture, design.members, parts, device)
        is_fused = fused.can_take(design, device)
        self._turns = (fused.FusedTurns if is_fused else PlainTurns)(design, self.stack.flat)
        self._whole_step: Callable[[], None] = self._turns.take
        numbers = design.members * (architecture.weight_count + design.rows * sum(architecture.sizes))
        if device.type == "cuda" and (is_fused or numbers <= _MOST_CAPTURED):
            self._whole_step = capture.Replayed(self._turns.take, device)

    def run(self, data: DeviceExamples, timetable: Timetable) -> list[Loss]:
        block, pieces, length = self._turns.block, self._design.pieces, self._design.turns
        totals = np.empty((2, timetable.turns, self._design.members))
        for start in range(0, timetable.turns, length):
            turns = range(start, min(start + length, timetable.turns))
            block.load(data, timetable, turns)
            for turn in turns:
                if pieces == 1:
                    self._whole_step()
                else:
                    assert isinstance(self._turns, PlainTurns)
                    self._turns.take(is_first=turn % pieces == 0, is_last=(turn + 1) % pieces == 0)
            # This waits for the card, so there is never more than a block for Ctrl-C to wait for.
            totals[:, start : turns.stop] = block.totals(len(turns)).cpu().numpy()
        return timetable.losses(totals)
