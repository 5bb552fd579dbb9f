"""A column's distinct values, by counting where that is quicker than sorting."""

import numpy as np

from glassnet.core import Array
from glassnet.limits import LARGEST_EXACT

_FEWEST_COUNTED = 500  # values; fewer are sorted sooner
_MOST_SPREAD = 4  # the range of the values, for each of them


def distinct_and_codes(values: Array) -> tuple[Array, Array]:
    """Return the sorted distinct values and each value's position among them, as `np.unique` does."""
    slots = _slots(values) if len(values) >= _FEWEST_COUNTED else None
    if slots is None:
        return np.unique(values, return_inverse=True)
    is_used = np.zeros(slots.max() + 1, bool)
    is_used[slots] = True
    by_slot = np.empty(len(is_used), values.dtype)
    by_slot[slots] = values
    return by_slot[is_used], slots if is_used.all() else (is_used.cumsum() - 1)[slots]


def _slots(values: Array) -> Array | None:
    """Return each value's distance from the lowest, if they are whole and lie close. A missing value comes last."""
    if values.ndim > 1 or values.dtype.kind not in "ifM":
        return None
    is_missing = values != values
    has_missing = is_missing.any()
    present = values[~is_missing] if has_missing else values
    numbers = present.view(np.int64) if values.dtype.kind == "M" else present
    if not len(numbers):
        return None
    lowest = numbers.min().item()
    highest = numbers.max().item()
    if not (highest - lowest < _MOST_SPREAD * len(values) and abs(lowest) < LARGEST_EXACT):
        return None
    whole = numbers.astype(np.intp)
    if values.dtype.kind == "f" and (whole != numbers).any():
        return None
    whole -= int(lowest)
    if not has_missing:
        return whole
    slots = np.full(len(values), int(highest - lowest) + 1)
    slots[~is_missing] = whole
    return slots
