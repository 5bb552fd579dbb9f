"""A turn in PyTorch's own operations. It takes every option, and runs on any device."""

import numpy as np
import torch
from torch import Tensor

from glassnet.core.layers import PerGroup
from glassnet.engines.gpu import formulas
from glassnet.engines.gpu.block import Block
from glassnet.engines.gpu.data import upload
from glassnet.engines.gpu.timetable import Coefficients, Design
from glassnet.engines.masks import kept_at


class PlainTurns:
    """`flat` is a `Stack`'s. With no rule, a step leaves the gradient in place of the parameters."""

    def __init__(self, design: Design, flat: Tensor) -> None:
        self.block, self._design, self._flat = Block(design, flat, penalty_parts=1), design, flat
        self._gradient = torch.empty_like(flat[0])
        self._network, self._slopes = (design.architecture.views(each) for each in (flat[0], self._gradient))
        self._l2 = self._for_each_parameter(design.objective.l2)
        if rule := design.rule:
            self._rate_factor, self._decay = map(self._for_each_parameter, (rule.rate_factor, rule.decay))

    def take(self, is_first: bool = True, is_last: bool = True) -> None:
        """The turn at the cursor, which is the first piece of a batch, the last, both or neither."""
        block, design = self.block, self._design
        if not is_last:
            block.penalties.index_fill_(0, block.cursor, 0)  # a batch's penalty goes with its last piece
        if is_first:
            self._gradient.zero_()
        values = formulas.forward(self._network, self._now(block.inputs), self._masks())
        nets, activation = values.nets[-1], design.architecture.activations[-1]
        block.nets.index_copy_(0, block.cursor, nets[None])
        delta = formulas.output_delta(design.objective, activation, nets, self._now(block.targets))
        formulas.add_gradient(self._network, values, delta * self._now(block.factors)[..., None], self._slopes)
        if is_last:
            self._step(Coefficients(*self._now(block.coefficients).split(1, dim=1)))
        block.cursor += 1

    def _step(self, now: Coefficients) -> None:
        block, rule, parameters, gradient = self.block, self._design.rule, self._flat[0], self._gradient
        if any(self._design.objective.l2):
            pull = self._l2 * parameters
            block.penalties.index_copy_(0, block.cursor, (pull * parameters).sum(1, keepdim=True)[None] / 2)
            gradient += pull
        gradient /= now.divisor
        if not rule:
            parameters.copy_(gradient)
            return
        pace = now.pace * self._rate_factor
        change = formulas.change(rule, gradient, self._flat[1:], now.is_live, pace, now.epsilon)
        if any(rule.decay):
            change.addcmul_(now.rate * self._rate_factor * self._decay, parameters, value=-1)
        parameters += change

    def _now(self, by_turn: Tensor) -> Tensor:
        return by_turn.index_select(0, self.block.cursor)[0]

    def _masks(self) -> list[Tensor | None]:
        design, device = self._design, self._flat.device
        masks: list[Tensor | None] = [None] * len(design.dropout)
        for layer, rate in enumerate(design.dropout):
            if rate:
                key, rows = self._now(self.block.keys)[:, layer, None, None], torch.arange(design.rows, device=device)
                neurons = torch.arange(design.architecture.sizes[layer + 1], device=device)
                masks[layer] = kept_at(key, rows[:, None], neurons, rate).to(self._flat.dtype) / (1 - rate)
        return masks

    def _for_each_parameter(self, numbers: PerGroup) -> Tensor | float:
        if len(set(numbers)) == 1:
            return float(numbers.weights)
        architecture = self._design.architecture
        flat = np.zeros(self._flat.shape[-1], architecture.dtype)
        for group, view in architecture.views(flat).grouped():
            view[...] = getattr(numbers, group)
        return upload(flat, self._flat.device)
