"""Row orders that a later call can go on from, though none is stored.

As in scikit-learn, each epoch shuffles the last epoch's order, so an order follows from the generator's state before
the first shuffle and the number of shuffles since.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.core import Array


def state_of(random: np.random.RandomState) -> Array:
    """The Mersenne Twister's 624 words, then its position among them."""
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
    origin: Array  # the generator's state
    rows: int = 0
    count: int = 0
    # The generator and the order as they now stand, to save replaying. Of several copies, the first to ask takes them.
    _ready: list[tuple[np.random.RandomState, Array]] = field(default_factory=list, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ready": []}

    def next(self, rows: int) -> Array:
        """The next order of range(rows). It holds until the one after is asked for."""
        random, order = self._ready.pop() if self._ready else self._replay()
        if rows != self.rows:
            self.origin, self.rows, self.count, order = state_of(random), rows, 0, np.arange(rows)
        random.shuffle(order)
        self.count += 1
        self._ready = [(random, order)]
        return order

    def forget(self) -> None:
        self._ready.clear()

    def _replay(self) -> tuple[np.random.RandomState, Array]:
        random, order = generator_at(self.origin), np.arange(self.rows)
        for _ in range(self.count):
            random.shuffle(order)
        return random, order
