"""Activation functions, each beside its derivative."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError, check_choice, check_range, counted


def sigmoid(net: Array) -> Array:
    """1 / (1 + e^−net)"""
    with np.errstate(over="ignore"):  # 1 / (1 + ∞) is the right answer
        return np.asarray(1 / (1 + np.exp(-net)))


def softmax(net: Array) -> Array:
    """e^net / Σ e^net, along each row. Taking off the largest net changes nothing and prevents overflow.

    >>> softmax(np.array([0.3, 0.8, 0.2])).round(4)
    array([0.2814, 0.464 , 0.2546])
    """
    powers = np.exp(net - net.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


# name: (output from the net z, derivative from the net z and the output o); a is the leaky slope
ELEMENTWISE: dict[str, tuple[Callable[[Array, float], Array], Callable[[Array, Array, float], Array]]] = {
    "identity": (lambda z, a: z, lambda z, o, a: np.ones_like(z)),
    "sigmoid": (lambda z, a: sigmoid(z), lambda z, o, a: o * (1 - o)),
    "tanh": (lambda z, a: np.tanh(z), lambda z, o, a: 1 - o**2),
    "relu": (lambda z, a: np.maximum(z, 0), lambda z, o, a: (z > 0).astype(z.dtype)),
    "leaky_relu": (lambda z, a: np.maximum(a * z, z), lambda z, o, a: np.where(z > 0, 1, a).astype(z.dtype)),
    "silu": (lambda z, a: z * sigmoid(z), lambda z, o, a: o + sigmoid(z) * (1 - o)),
    "exp": (lambda z, a: np.exp(z), lambda z, o, a: o),
}
ACTIVATIONS = (*ELEMENTWISE, "softmax")


@dataclass(frozen=True, repr=False)
class Activation:
    """One of `ACTIVATIONS`. `slope` is leaky ReLU's gradient below zero."""

    name: str
    slope: float = 0.01

    def __post_init__(self) -> None:
        check_choice("activation", self.name, ACTIVATIONS)
        check_range("the leaky slope", self.slope, below=1)

    def __call__(self, net: Array) -> Array:
        if self.name == "softmax":
            return softmax(net)
        function, _ = ELEMENTWISE[self.name]
        return function(net, float(self.slope))

    def delta(self, net: Array, output: Array, error: Array) -> Array:
        """The chain rule through this function: δ = f′(net)·error, where error is −∂loss/∂output."""
        if self.name == "softmax":  # every output depends on every net: ∂o_i/∂net_j = o_i·([i = j] − o_j)
            return np.asarray(output * (error - (error * output).sum(axis=-1, keepdims=True)))
        _, derivative = ELEMENTWISE[self.name]
        return np.asarray(derivative(net, output, float(self.slope)) * error)

    def __repr__(self) -> str:
        return f"leaky_relu({self.slope:g})" if self.name == "leaky_relu" else self.name


def one_per_layer(names: str | Sequence[str], layers: int, slope: float = 0.01) -> list[Activation]:
    """Activations from one name for all the layers, or from a name for each."""
    if isinstance(names, str) or not isinstance(names, Sequence):
        return [Activation(names, slope)] * layers
    if len(names) != layers:
        raise GlassnetError(
            f"got {counted(len(names), 'activation')} for {counted(layers, 'layer')}; give one, or one for each layer"
        )
    return [Activation(name, slope) for name in names]
