"""The engine for a GPU, with PyTorch as an array library and no autograd. Members that are alike share each product.

engine      the contract: sorts the members into groups, and keeps what the next call can use
device      finding the card, and having it to oneself for a call
data        examples that stay on the device
stack       a group's parameters and optimiser state, in one tensor
timetable   which rows each step takes, and with which coefficients
block       some steps' batches, gathered ahead
workspace   takes a group through a timetable, a block at a time
plain       a step in PyTorch's own operations
formulas    `core`'s mathematics on tensors

Those also run on CPU tensors. These need a card:

capture     replaying a step as a CUDA graph
fused       a step of the usual networks in a few launches of `kernels`, which are written in Triton
"""

from glassnet.engines.gpu.engine import TorchEngine

__all__ = ["TorchEngine"]
