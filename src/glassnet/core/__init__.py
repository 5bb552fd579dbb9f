"""The mathematics, in plain NumPy. Read it in this order:

    perceptron      one neuron and its learning rule
    activations     each function beside its derivative
    layers          the weights, as plain data
    losses          how wrong an output is, and the output layer's deltas
    propagation     the forward and the backward pass
    updates         gradient descent, momentum and Adam
    descent         one whole training step on a batch
    schedules, initialisers, dropout, stuck_neurons

`glassnet.Network`, in `lessons/network.py`, puts these together.

A neuron's `net` is its weighted sum, its `output` is the activation of that, and its `delta` is −∂loss/∂net, so that
Δw = η·δ·o. Arrays have one row per example, and weights are indexed [from][to].
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
