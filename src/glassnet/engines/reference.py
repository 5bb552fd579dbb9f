"""The reference engine: `core`, batch by batch. It defines the right answer for the other engines."""

from collections.abc import Sequence

import numpy as np

from glassnet.core import Array
from glassnet.core.descent import backpropagate, batches
from glassnet.core.dropout import inverted_mask
from glassnet.core.layers import Parameters
from glassnet.core.propagation import forward
from glassnet.core.updates import update
from glassnet.engines.contract import Loss, Member
from glassnet.engines.masks import kept


class ReferenceEngine:
    def forward(self, members: Sequence[Member], orders: Sequence[Array]) -> list[Array]:
        return [_nets(member, order) for member, order in zip(members, orders, strict=True)]

    def loss_and_gradient(self, members: Sequence[Member], orders: Sequence[Array]) -> list[tuple[Loss, Parameters]]:
        return [_whole_gradient(member, order) for member, order in zip(members, orders, strict=True)]

    def train(self, members: Sequence[Member], orders: Sequence[Array], rates: Sequence[Array]) -> list[Loss]:
        return [_train(*job) for job in zip(members, orders, rates, strict=True)]


def _nets(member: Member, order: Array) -> Array:
    member.check(order)
    return forward(member.parameters, member.examples.rows.matrix(order)).nets[-1]


def _whole_gradient(member: Member, order: Array) -> tuple[Loss, Parameters]:
    member.check(order)
    return _batch_gradient(member, order, masks=()) or (Loss(0.0, 0.0), member.parameters.map(np.zeros_like))


@np.errstate(over="ignore", invalid="ignore")  # divergence shows in the loss, which the caller judges
def _train(member: Member, order: Array, rates: Array) -> Loss:
    member.check(order, rates)
    totals, rows = np.zeros(2), 0
    for batch, rate in zip(batches(order, member.batch_size), rates, strict=True):
        if result := _batch_gradient(member, batch, _masks(member, len(batch))):
            loss, gradient = result
            update(member.parameters, gradient, member.state, member.rule, rate)
            totals += np.multiply(loss, len(batch))
            rows += len(batch)
    return Loss(*(totals / max(rows, 1)).tolist())


def _masks(member: Member, rows: int) -> list[Array]:
    masks = []
    for layer, rate in enumerate(member.dropout):
        on = kept(member.seed, member.state.steps, layer, (rows, member.parameters.sizes[layer + 1]), rate)
        masks.append(inverted_mask(on, rate).astype(member.parameters.dtype))
    return masks


def _batch_gradient(member: Member, batch: Array, masks: Sequence[Array]) -> tuple[Loss, Parameters] | None:
    """None when the batch has no weight."""
    examples, parameters = member.examples, member.parameters
    weights = None if examples.weights is None else examples.weights[batch]
    total_weight = len(batch) if weights is None else float(weights.sum(dtype=np.float64))
    if total_weight == 0:
        return None
    targets = examples.target_matrix(batch, parameters.sizes[-1])
    loss_weights = None if examples.loss_weights is None else examples.loss_weights[batch]
    values = backpropagate(
        parameters, examples.rows.matrix(batch), targets, member.objective, weights, masks, loss_weights
    )
    divisor = total_weight if member.objective.reduction == "sum" else 1
    return Loss(values.loss / divisor, values.penalty / divisor), values.gradient
