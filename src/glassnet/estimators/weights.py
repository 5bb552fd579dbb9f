"""`sample_weight` and `class_weight`, as every estimator takes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from glassnet.core import Array
from glassnet.errors import GlassnetError, check_range, listed


def sample_weights(given: Any, rows: int, name: str, is_part: bool = False) -> Array | None:
    if given is None:
        return None
    given = np.full(rows, given) if np.isscalar(given) else given
    weights: Array = check_array(given, ensure_2d=False, dtype=np.float64, input_name=name)
    if weights.shape != (rows,):
        raise GlassnetError(f"{name}.shape == {weights.shape}, expected {(rows,)}!")
    if (weights < 0).any():
        raise GlassnetError(f"{name} is negative in row {(weights < 0).argmax() + 1}; give 0 to leave a row out")
    if not (weights.any() or is_part):
        raise GlassnetError(f"every weight in {name} is zero; at least one must be a non-zero number")
    return weights


def class_weights(given: Any, classes: Array, totals: Array) -> Array:
    """A weight for each class. `totals` is the sum of its rows' sample weights."""
    if isinstance(given, str) and given == "balanced":
        return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, np.inf))
    if not isinstance(given, Mapping):
        raise GlassnetError(f"class_weight must be 'balanced' or a dict from labels to weights, not {given!r}")
    labels = classes.tolist()
    # A fold may lack a class. A stray key is a mistake only while some class has no weight.
    if (strays := given.keys() - labels) and set(labels) - given.keys():
        raise GlassnetError(f"class_weight has {sorted(strays, key=str)}, but the classes are {labels}")
    for label, weight in given.items():
        check_range(f"the class weight of {listed([label])}", weight)
    return np.array([given.get(label, 1) for label in labels], float)
