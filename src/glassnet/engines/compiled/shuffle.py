"""The shuffle of NumPy's `RandomState`, draw for draw. NumPy's own takes a fifth of a small network's epoch."""

from functools import cache

import numpy as np

from glassnet.core import Array
from glassnet.engines.compiled.jit import compile_for, entry_point, variable

_WORDS = 624


def shuffle(state: Array, order: Array) -> None:
    """`state` is the Mersenne Twister's words and then its position, as uint32. Both change in place."""
    if state.shape != (_WORDS + 1,) or len(order) > 2**32:
        raise ValueError("the generator's state must have 625 words, and the order fewer than 2³² rows")
    _compile()
    _shuffle(state, order)


@cache
def _compile() -> None:
    compile_for(_shuffle, np.empty(1, np.uint32), np.empty(1, np.int64))


@entry_point
def _shuffle(state: Array, order: Array) -> None:
    """Matsumoto and Nishimura's generator, and Fisher and Yates's swaps."""
    position, last, mask = variable(state[_WORDS]), len(order) - 1, 0xFFFFFFFF
    while last > 0:
        while last <= mask >> 1:
            mask >>= 1
        if position >= _WORDS:
            for i in range(_WORDS):
                joined = state[i] & 0x80000000 | state[i + 1 if i + 1 < _WORDS else 0] & 0x7FFFFFFF
                state[i] = state[i + 397 if i < 227 else i - 227] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF
            position = 0
        bits = variable(state[position])
        bits ^= bits >> 11
        bits ^= bits << 7 & 0x9D2C5680
        bits ^= bits << 15 & 0xEFC60000
        draw, position = (bits ^ bits >> 18) & mask, position + 1
        # A draw past the end is thrown away. As a swap that does nothing, it needs no branch.
        other = min(draw, last)
        order[last], order[other] = order[other], order[last]
        last -= draw <= last
    state[_WORDS] = position
