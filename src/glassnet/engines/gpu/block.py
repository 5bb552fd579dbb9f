"""Some turns' batches, gathered ahead into tensors that never move, which is what lets a graph be replayed on them."""

import numpy as np
import torch
from torch import Tensor

from glassnet.core.losses import smoothed
from glassnet.engines.gpu import formulas
from glassnet.engines.gpu.data import DeviceExamples
from glassnet.engines.gpu.timetable import Coefficients, Design, Timetable


class Block:
    """Tensors are indexed [turn][member]. A turn reads its place from `cursor`, and fills in `nets` and `penalties`."""

    def __init__(self, design: Design, like: Tensor, penalty_parts: int) -> None:
        self._design, shape, rows = design, (design.turns, design.members), design.rows
        inputs, *_, outputs = design.architecture.sizes
        self.inputs, self.factors = like.new_empty((*shape, rows, inputs)), like.new_empty((*shape, rows))
        self.targets, self.nets = like.new_empty((*shape, rows, outputs)), like.new_empty((*shape, rows, outputs))
        self.coefficients = like.new_empty((*shape, len(Coefficients._fields)))
        self.rows = like.new_empty((*shape, rows), dtype=torch.int64)
        self.keys = like.new_empty((*shape, len(design.dropout)), dtype=torch.int64)
        self.penalties = like.new_zeros((*shape, penalty_parts))
        self.cursor = like.new_empty(1, dtype=torch.int64)

    def load(self, data: DeviceExamples, timetable: Timetable, turns: range) -> None:
        objective, count = self._design.objective, len(turns)
        for name in ("rows", "factors", "coefficients", *["keys"] * bool(self._design.dropout)):
            table = torch.from_numpy(getattr(timetable, name)[turns.start : turns.stop])
            getattr(self, name)[:count].copy_(table, non_blocking=True)
        rows = self.rows[:count].view(-1)
        data.gather_inputs(rows, self.inputs[:count].view(len(rows), -1))
        data.gather_targets(rows, targets := self.targets[:count].view(len(rows), -1))
        if amount := objective.label_smoothing:
            targets.mul_(1 - amount).add_(smoothed(np.zeros(targets.shape[-1]), amount, objective.loss)[0])

    def totals(self, count: int) -> Tensor:
        """The first turns' losses and penalties, as (2, turns, members). No step has to wait for its loss."""
        nets, activation = self.nets[:count], self._design.architecture.activations[-1]
        losses = formulas.loss_terms(self._design.objective, activation, nets, self.targets[:count]).sum(-1)
        parts = losses * self.factors[:count], self.penalties[:count]
        return torch.stack([part.sum(-1, dtype=torch.float64) for part in parts])
