"""Row orders that a later call can go on from, though none is stored.

As in scikit-learn, each epoch shuffles the last epoch's order, so an order follows from the generator's state before
the first shuffle and the number of shuffles since.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.core import Array

STATE_WORDS = 625


def state_of(random: np.random.RandomState) -> Array:
    """Return the Mersenne Twister's 624 words, then its position among them."""
    state: Any = random.get_state(legacy=False)
    if state["bit_generator"] != "MT19937":
        return state_of(np.random.RandomState(random.randint(2**31)))
    return np.append(state["state"]["key"], np.uint32(state["state"]["pos"]))


def generator_at(state: Array) -> np.random.RandomState:
    random = np.random.RandomState(0)
    random.set_state(("MT19937", state[:-1], min(int(state[-1]), len(state) - 1), 0, 0.0))
    return random


@dataclass(eq=False)
class Shuffles:
    """The order of the rows in each epoch."""

    origin: Array  # the generator's state
    rows: int = 0
    count: int = 0
    # The generator and the order as they now stand, to save replaying. Of several copies, the first to ask takes them.
    _ready: list[tuple[Array, Array]] = field(default_factory=list, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ready": []}

    def next(self, rows: int) -> Array:
        """Return the next order of range(rows). It holds until the one after is asked for."""
        from glassnet.engines.compiled.shuffle import shuffle  # loads Numba, which a saved model does without

        if self._ready:
            state, order = self._ready.pop()
        else:
            state = self.origin.astype(np.uint32)
            order = np.arange(self.rows, dtype=np.int64)
            for _ in range(self.count):
                shuffle(state, order)
        if rows != self.rows:
            self.origin = state.copy()
            self.rows = rows
            self.count = 0
            order = np.arange(rows, dtype=np.int64)
        shuffle(state, order)
        self.count += 1
        self._ready = [(state, order)]
        return order

    def forget(self) -> None:
        """Free the last order. A later call replays it."""
        self._ready.clear()
