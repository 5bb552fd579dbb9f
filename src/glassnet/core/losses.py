"""Losses. Each gives every example's loss and the output layer's deltas, δ = −∂loss/∂net.

The logarithmic ones work from the net, never from a rounded output, so they need no clipping at extreme values.
"""

from collections.abc import Callable

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.errors import GlassnetError


def half_sse(net: Array, output: Array, target: Array, activation: Activation) -> tuple[Array, Array]:
    """½ Σ (t − o)². With a sigmoid output, δ = (t − o)·o·(1 − o)."""
    error = target - output
    return (error**2).sum(axis=-1) / 2, activation.delta(net, output, error)


def sse(net: Array, output: Array, target: Array, activation: Activation) -> tuple[Array, Array]:
    """Σ (t − o)²"""
    loss, delta = half_sse(net, output, target, activation)
    return 2 * loss, 2 * delta


def log_softmax(net: Array) -> Array:
    shifted = net - net.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def cross_entropy(net: Array, output: Array, target: Array, activation: Activation) -> tuple[Array, Array]:
    """−Σ t·ln o, for softmax outputs. When the targets sum to 1, δ = t − o."""
    return -(target * log_softmax(net)).sum(axis=-1), target - output * target.sum(axis=-1, keepdims=True)


def binary_cross_entropy(net: Array, output: Array, target: Array, activation: Activation) -> tuple[Array, Array]:
    """−Σ [t·ln o + (1 − t)·ln(1 − o)], for sigmoid outputs. δ = t − o."""
    loss = np.maximum(net, 0) - target * net + np.log1p(np.exp(-np.abs(net)))
    return loss.sum(axis=-1), target - output


def poisson(net: Array, output: Array, target: Array, activation: Activation) -> tuple[Array, Array]:
    """Σ [t·ln(t / o) − t + o], half the Poisson deviance, for outputs o = e^net. δ = t − o."""
    log_target = np.log(np.where(target > 0, target, 1))
    return (target * (log_target - net) - target + output).sum(axis=-1), target - output


def pinball(net: Array, output: Array, target: Array, activation: Activation, quantile: float) -> tuple[Array, Array]:
    """Σ q·(t − o) where t > o, and (1 − q)·(o − t) elsewhere. It is least when o is the targets' quantile q.

    At q = ½ it is half the absolute error. With an identity output, δ is q or q − 1, and 0 where t = o.
    """
    error = target - output
    slope = np.where(error > 0, quantile, np.where(error < 0, quantile - 1, 0)).astype(error.dtype)
    return (slope * error).sum(axis=-1), activation.delta(net, output, slope)


# Those that need no setting. An `Objective` also takes "pinball", with its quantile.
LOSSES: dict[str, Callable[[Array, Array, Array, Activation], tuple[Array, Array]]] = {
    loss.__name__: loss for loss in (half_sse, sse, cross_entropy, binary_cross_entropy, poisson)
}
OUTPUT_FOR_LOSS = {"cross_entropy": "softmax", "binary_cross_entropy": "sigmoid", "poisson": "exp"}


def check_output(loss: str, activation: Activation) -> None:
    """Refuse a loss whose formula does not hold for this output layer."""
    needed = OUTPUT_FOR_LOSS.get(loss, activation.name)
    if activation.name != needed:
        fitting = next((name for name, output in OUTPUT_FOR_LOSS.items() if output == activation.name), "half_sse")
        raise GlassnetError(f"the {loss} loss needs {needed} outputs; with {activation} outputs, use {fitting!r}")


def smoothed(target: Array, amount: float, loss: str) -> Array:
    """Label smoothing: share `amount` of each target equally among the classes."""
    classes = target.shape[-1] if loss == "cross_entropy" else 2
    return (1 - amount) * target + amount / classes
