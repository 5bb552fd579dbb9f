"""The engine contract on PyTorch tensors."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.contract import Examples, Loss, Member
from glassnet.engines.gpu import formulas
from glassnet.engines.gpu.data import DeviceExamples, upload
from glassnet.engines.gpu.device import find_device, working_on
from glassnet.engines.gpu.stack import Architecture, Stack
from glassnet.engines.gpu.timetable import Design, Timetable, most_rows
from glassnet.engines.gpu.workspace import Workspace

Result = TypeVar("Result")


class _Group(NamedTuple):
    """Members that differ only in their numbers, their seeds and the rows that they take."""

    architecture: Architecture
    data: DeviceExamples
    members: list[Member]
    orders: list[Array]
    rates: list[Any]

    @property
    def longest(self) -> int:
        return max(map(len, self.orders))


class TorchEngine:
    """`device` is "cuda", "cuda:N" or, to test the engine without a card, "cpu"."""

    def __init__(self, device: str = "cuda") -> None:
        self.device, self._device = device, find_device(device)
        self._resident: WeakKeyDictionary[Examples, DeviceExamples] = WeakKeyDictionary()
        self._workspaces: dict[Design, Workspace] = {}  # least recently used first
        self._most_workspaces = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.device,)

    def forward(self, members: Sequence[Member], orders: Sequence[Array]) -> list[Array]:
        return self._by_group(self._nets, members, orders, [None] * len(members))

    def loss_and_gradient(self, members: Sequence[Member], orders: Sequence[Array]) -> list[tuple[Loss, Parameters]]:
        return self._by_group(self._gradients, members, orders, [None] * len(members))

    def train(self, members: Sequence[Member], orders: Sequence[Array], rates: Sequence[Array]) -> list[Loss]:
        return self._by_group(self._train, members, orders, rates)

    def _by_group(
        self,
        operation: Callable[[_Group], list[Result]],
        members: Sequence[Member],
        orders: Sequence[Array],
        rates: Sequence[Array | None],
    ) -> list[Result]:
        groups: dict[Hashable, _Group] = {}
        with working_on(self._device):
            places = [self._join(groups, *each) for each in zip(members, orders, rates, strict=True)]
            self._most_workspaces = len(groups) + 2
            results = {kind: operation(group) for kind, group in groups.items()}
        return [results[kind][index] for kind, index in places]

    def _join(
        self, groups: dict[Hashable, _Group], member: Member, order: Array, rates: Array | None
    ) -> tuple[Hashable, int]:
        """Check a member and add it to its group. Returns the group's key, and the member's place in it."""
        if member.examples not in self._resident:
            self._resident[member.examples] = DeviceExamples(member.examples, self._device)
        data, architecture = self._resident[member.examples], Architecture.of(member.parameters)
        settings = architecture, member.objective, member.rule, member.batch_size, tuple(member.dropout)
        if (subject := (settings, member.seed, rates is None)) in data.checked:
            member.check_call(order, rates)
        else:
            member.check(order, rates)
            data.checked.add(subject)
        group = groups.setdefault((settings, data), _Group(architecture, data, [], [], []))
        group.members.append(member)
        group.orders.append(order)
        group.rates.append(rates)
        return (settings, data), len(group.members) - 1

    def _workspace(self, design: Design) -> Workspace:
        workspace = self._workspaces.pop(design, None)
        while len(self._workspaces) >= self._most_workspaces:
            del self._workspaces[next(iter(self._workspaces))]
        self._workspaces[design] = workspace or Workspace(design, self._device)
        return self._workspaces[design]

    def _nets(self, group: _Group) -> list[Array]:
        architecture, count = group.architecture, len(group.members)
        stack = Stack(architecture, count, 1, self._device)
        stack.write([[member.parameters] for member in group.members])
        network, length = architecture.views(stack.flat[0]), most_rows(architecture, count)
        rows = np.zeros((count, group.longest), np.int64)
        for own, order in zip(rows, group.orders, strict=True):
            own[: len(order)] = order
        nets = np.empty((*rows.shape, architecture.sizes[-1]), architecture.dtype)
        for start in range(0, group.longest, length):
            piece = upload(rows[:, start : start + length], self._device)
            inputs = stack.flat.new_empty((*piece.shape, architecture.sizes[0]))
            group.data.gather_inputs(piece.flatten(), inputs.flatten(0, 1))
            nets[:, start : start + length] = formulas.forward(network, inputs).nets[-1].cpu().numpy()
        # Copies, or whoever kept one member's nets would keep them all.
        return [own[: len(order)].copy() for own, order in zip(nets, group.orders, strict=True)]

    def _gradients(self, group: _Group) -> list[tuple[Loss, Parameters]]:
        members = group.members
        design = Design(group.architecture, len(members), group.longest, members[0].objective, rule=None, dropout=())
        timetable = Timetable(design, members, group.orders, rates=[np.ones(1)] * len(members))
        gradients = [member.parameters.map(np.empty_like) for member in members]
        start, end = [[member.parameters] for member in members], [[gradient] for gradient in gradients]
        losses = self._workspace(design).run(group.data, timetable, start, end)
        return [
            (loss, gradient if steps else gradient.map(np.zeros_like))
            for loss, gradient, steps in zip(losses, gradients, timetable.steps, strict=True)
        ]

    def _train(self, group: _Group) -> list[Loss]:
        members, first = group.members, group.members[0]
        batch_size = min(int(first.batch_size), group.longest)
        dropout = tuple(map(float, first.dropout)) if any(first.dropout) else ()
        design = Design(group.architecture, len(members), batch_size, first.objective, first.rule, dropout)
        timetable = Timetable(design, members, group.orders, group.rates)
        trees = [(member.parameters, member.state.velocity, member.state.squares)[: design.parts] for member in members]
        losses = self._workspace(design).run(group.data, timetable, start=trees, end=trees)
        for member, steps in zip(members, timetable.steps, strict=True):
            member.state.steps += steps
        return losses
