"""Dropout masks from a hash of (seed, step, layer, row of the batch, neuron).

With no generator to keep in step, any engine gets the same mask in any order, and a resumed run needs only its step
count. The compiled engine compiles `scramble` itself, for single numbers and for vectors.
"""

from typing import Any

import numpy as np

from glassnet.core import Array


def scramble(bits: Any) -> Any:
    """A 32-bit hash, with the shifts and multipliers of MurmurHash3's finaliser."""
    bits = bits & 0xFFFFFFFF
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B & 0xFFFFFFFF
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35 & 0xFFFFFFFF
    return bits ^ (bits >> 16)


def threshold(rate: float) -> int:
    """A neuron whose hash is below this is dropped."""
    return int(rate * 2**32)


def layer_key(seed: int, step: Any, layer: Any) -> Any:
    """All that a layer's mask depends on. `step` and `layer` may be arrays."""
    return scramble(scramble(scramble(int(seed)) + step) + layer)


def kept_at(key: Any, rows: Any, neurons: Any, rate: float) -> Any:
    """Whether these neurons stay on in these rows. The three broadcast, as arrays or tensors of 64-bit integers."""
    return scramble(scramble(key + rows) + neurons) >= threshold(rate)


def kept(seed: int, step: int, layer: int, shape: tuple[int, int], rate: float) -> Array:
    """Which neurons stay on, as booleans of shape (rows, neurons)."""
    rows, neurons = (np.arange(count, dtype=np.uint64) for count in shape)
    return np.asarray(kept_at(layer_key(seed, step, layer), rows[:, None], neurons, rate))
