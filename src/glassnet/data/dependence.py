"""Whether a target goes with the order of some rows, such as their order by one input."""

import numpy as np

from glassnet.core import Array

_PARTS = 5
_FEWEST_ROWS = 2 * _PARTS
_CHI_SQUARED = 18.5  # which four degrees of freedom pass once in a thousand


def goes_with_order(values: Array, are_classes: bool) -> bool:
    """Return whether a target differs between the fifths of its rows by more than chance, by a chi-squared test."""
    if len(values) < _FEWEST_ROWS:
        return False
    if are_classes:
        is_chosen = values == np.bincount(values).argmax()
    else:
        is_chosen = values > np.quantile(values, 0.5, method="lower")
    parts = np.array_split(is_chosen, _PARTS)
    squares = sum(len(part) * (part.mean() - is_chosen.mean()) ** 2 for part in parts)
    return bool(squares > _CHI_SQUARED * is_chosen.var())
