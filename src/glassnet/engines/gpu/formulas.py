"""`core`'s mathematics on tensors, with the members along a first axis. `core` has the equations."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from glassnet.core.activations import Activation
from glassnet.core.descent import Objective
from glassnet.core.updates import UpdateRule

# name: (output from the net z, derivative from the net z and the output o); a is the leaky slope
_ELEMENTWISE: dict[str, tuple[Callable[[Tensor, float], Tensor], Callable[[Tensor, Tensor, float], Any]]] = {
    "identity": (lambda z, a: z, lambda z, o, a: 1),
    "sigmoid": (lambda z, a: z.sigmoid(), lambda z, o, a: o * (1 - o)),
    "tanh": (lambda z, a: z.tanh(), lambda z, o, a: 1 - o**2),
    "relu": (lambda z, a: z.relu(), lambda z, o, a: z > 0),
    "leaky_relu": (functional.leaky_relu, lambda z, o, a: torch.full_like(z, a).masked_fill_(z > 0, 1)),
    "silu": (lambda z, a: functional.silu(z), lambda z, o, a: o + z.sigmoid() * (1 - o)),
    "exp": (lambda z, a: z.exp(), lambda z, o, a: o),
}

# name: the terms of a row's loss, from the nets z, the outputs o and the targets t
_LOSS_TERMS: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "half_sse": lambda z, o, t: (t - o) ** 2 / 2,
    "sse": lambda z, o, t: (t - o) ** 2,
    "cross_entropy": lambda z, o, t: -t * z.log_softmax(-1),
    "binary_cross_entropy": lambda z, o, t: z.relu() - t * z + (-z.abs()).exp().log1p(),
    "poisson": lambda z, o, t: t * (torch.where(t > 0, t, 1).log() - z) - t + o,
}


def activate(activation: Activation, net: Tensor) -> Tensor:
    if activation.name == "softmax":
        return net.softmax(-1)
    return _ELEMENTWISE[activation.name][0](net, float(activation.slope))


def _delta(activation: Activation, net: Tensor, output: Tensor, error: Tensor) -> Tensor:
    if activation.name == "softmax":
        return output * (error - (error * output).sum(-1, keepdim=True))
    return error.mul(_ELEMENTWISE[activation.name][1](net, output, float(activation.slope)))


def _pinball_slope(error: Tensor, quantile: float) -> Tensor:
    return torch.zeros_like(error).masked_fill_(error > 0, quantile).masked_fill_(error < 0, quantile - 1)


def loss_terms(objective: Objective, activation: Activation, net: Tensor, target: Tensor) -> Tensor:
    output = activate(activation, net)
    if objective.loss == "pinball":
        error = target - output
        return _pinball_slope(error, objective.quantile) * error
    return _LOSS_TERMS[objective.loss](net, output, target)


def output_delta(objective: Objective, activation: Activation, net: Tensor, target: Tensor) -> Tensor:
    loss = objective.loss
    output = activate(activation, net)
    if loss == "pinball":
        return _delta(activation, net, output, _pinball_slope(target - output, objective.quantile))
    if loss == "cross_entropy":
        return target - output * target.sum(-1, keepdim=True)
    if loss in ("binary_cross_entropy", "poisson"):
        return target - output
    delta = _delta(activation, net, output, target - output)
    return 2 * delta if loss == "sse" else delta


def _product(left: Tensor, right: Tensor) -> Tensor:
    """The process may have let PyTorch round float32 factors, to TF32 for one. It never rounds float64."""
    backend: Any = torch.backends.cuda if left.is_cuda else torch.backends.mkldnn
    if backend.matmul.fp32_precision in ("none", "ieee"):
        return torch.bmm(left, right)
    return torch.bmm(left.double(), right.double()).to(left.dtype)


class ForwardPass(NamedTuple):
    """As in `core`, with tensors of shape (members, rows, neurons). The last layer has nets but no outputs."""

    inputs: Tensor
    nets: list[Tensor]
    outputs: list[Tensor]
    masks: Sequence[Tensor | None]
    signals: list[Tensor]


def forward(network: Any, inputs: Tensor, masks: Sequence[Tensor | None] = ()) -> ForwardPass:
    """`network` is `Parameters` that hold tensors."""
    values = ForwardPass(inputs, [], [], masks or [None] * (len(network.layers) - 1), [])
    signal = inputs if network.input_scale is None else inputs * network.input_scale[:, None]
    for index, layer in enumerate(network.layers):
        net = _product(signal, layer.weights)
        if layer.biases is not None:
            net += layer.biases[:, None]
        values.signals.append(signal)
        values.nets.append(net)
        if index < len(values.masks):
            values.outputs.append(output := activate(layer.activation, net))
            signal = output if (mask := values.masks[index]) is None else output * mask
    return values


def add_gradient(network: Any, values: ForwardPass, delta: Tensor, gradient: Any) -> None:
    """Run the output layer's deltas backward, and add these rows' gradient to `gradient`."""
    for index in reversed(range(len(network.layers))):
        weights, slopes = network.layers[index].weights, gradient.layers[index]
        slopes.weights.sub_(_product(values.signals[index].mT, delta))
        if slopes.biases is not None:
            slopes.biases.sub_(delta.sum(1))
        if index:
            error, mask = _product(delta, weights.mT), values.masks[index - 1]
            below = network.layers[index - 1].activation, values.nets[index - 1], values.outputs[index - 1]
            delta = _delta(*below, error if mask is None else error * mask)
        elif network.input_scale is not None:
            gradient.input_scale.sub_((_product(delta, weights.mT) * values.inputs).sum(1))


def change(rule: UpdateRule, gradient: Tensor, state: Tensor, is_live: Tensor, pace: Tensor, epsilon: Tensor) -> Tensor:
    """Δw before any decay. `state` moves, except that of a member whose `is_live` and `pace` are 0.

    `pace` is the rate and, like `epsilon`, includes Adam's corrections for the step.
    """
    if rule.name == "adam":
        mean, squares = state
        mean.lerp_(gradient, is_live * (1 - rule.beta1))
        squares.lerp_(gradient.square(), is_live * (1 - rule.beta2))
        return (-pace * mean).div_(squares.sqrt().add_(epsilon))
    velocity, push = state[0], -pace * gradient
    velocity.mul_(is_live * rule.momentum + (1 - is_live)).add_(push)
    return push.add_(velocity * is_live, alpha=rule.momentum) if rule.name == "nesterov" else velocity * is_live
